#include "analyze/report/describe.h"

#include <string.h>

/* Longer names would push a table of figures off an email's page. */
#define LONGEST_HEADING 9

struct short_text format_fixed(double value, int decimals)
{
    if (isnan(value))
        return format_short("-");
    return fabs(value) >= 1e9 ? format_short("%.2g", value) : format_short("%.*f", decimals, value);
}

struct short_text format_ms(double duration_us)
{
    return format_fixed(duration_us / US_PER_MS, 3);
}

struct short_text format_ns(double ns, bool with_sign)
{
    double size = fabs(ns);
    return format_short("%s%s",
                        ns <= -0.05 ? "-"
                        : with_sign ? "+"
                                    : "",
                        size < 9.95 || size > 1e17 ? format_fixed(size, 1).text
                                                   : format_count(llround(size)).text);
}

struct short_text format_ns_interval(struct estimate ns)
{
    return isnan(ns.low) ? format_short("-")
                         : format_short("[%s, %s]", format_ns(ns.low, true).text,
                                        format_ns(ns.high, true).text);
}

struct short_text format_tps(double tps)
{
    return format_fixed(tps, tps < 1000 ? 2 : 1);
}

int decimals_for(double value)
{
    return value >= 1000 ? 0 : value >= 100 ? 1 : value >= 10 ? 2 : 3;
}

struct short_text format_figure(double value)
{
    return format_fixed(value, decimals_for(value));
}

struct short_text format_grouped(double value)
{
    return value >= 999.95 && value < 1e15 ? format_count(llround(value)) : format_figure(value);
}

struct estimate_text format_estimate(struct estimate estimate, int decimals)
{
    struct estimate_text out = {format_fixed(estimate.value, decimals), {"-"}};
    if (!isnan(estimate.low) && !estimate_says_nothing(estimate))
        out.interval = format_short("[%s, %s]", format_fixed(estimate.low, decimals).text,
                                    format_fixed(estimate.high, decimals).text);
    return out;
}

static struct short_text format_factor(double factor, int decimals, const char *unit)
{
    if (isnan(factor))
        return format_short("-");
    if (factor >= 1e5)
        return format_short("%.0e%s", factor, isinf(factor) ? "" : unit);
    return format_short("%.*f%s", factor >= 100 ? 0 : factor >= 10 ? 1 : decimals, factor, unit);
}

static bool looks_like_one(double factor)
{
    return factor != 1 && fabs(factor - 1) < 0.005;
}

static bool needs_third_decimal(struct estimate ratio)
{
    if (isnan(ratio.low))
        return ratio.value < 0.1 || looks_like_one(ratio.value);
    bool small_and_sure = ratio.low > 0.95 && ratio.high < 1.05;
    bool narrow = ratio.low < ratio.high && ratio.high - ratio.low < 0.02;
    return ratio.value < 0.1 || small_and_sure || narrow || looks_like_one(ratio.low) ||
           looks_like_one(ratio.high);
}

bool ratio_is_too_wide(struct estimate ratio)
{
    return estimate_says_nothing(ratio) && !estimate_excludes(ratio, 1);
}

struct estimate_text format_ratio(struct estimate ratio)
{
    int decimals = needs_third_decimal(ratio) ? 3 : 2;
    struct estimate_text out = {format_factor(ratio.value, decimals, "x"), {"-"}};
    if (!isnan(ratio.low) && !ratio_is_too_wide(ratio))
        out.interval = format_short("[%s, %s]", format_factor(ratio.low, decimals, "").text,
                                    format_factor(ratio.high, decimals, "").text);
    return out;
}

struct short_text format_bare_ratio(double ratio)
{
    return format_ratio(estimate_without_interval(ratio)).value;
}

char *ratio_text(struct estimate ratio)
{
    struct estimate_text words = format_ratio(ratio);
    return joined(words.value.text, " ", words.interval.text[0] == '[' ? words.interval.text : "");
}

/* How far a ratio is from 1, without the direction. If the `width` of its interval is small, it
 * gets a decimal, so that the ends can be told apart. */
static struct short_text format_percent(double ratio, double width)
{
    double percent = 100 * fabs(ratio - 1);
    int decimals = percent > 0 && percent < 0.095 ? 2 : percent < 9.95 || width < 0.02;
    /* Only zero is 100% lower. */
    if (ratio > 0 && ratio < 0.01)
        decimals = (int)ceil(-log10(100 * ratio));
    return format_short("%.*f%%", decimals, percent);
}

static char *size_in_words(double ratio, double width, enum change_of kind)
{
    static const char *const words[][3] = {[CHANGE_OF_SPEED] = {"slower", "faster", "as fast"},
                                           [CHANGE_OF_SLOWNESS] = {"faster", "slower", "as slow"},
                                           [CHANGE_OF_LEVEL] = {"lower", "higher", "as high"}};
    if (isinf(ratio))
        return xformat("far %s", words[kind][1]);
    if (ratio >= 2)
        return xformat("%s times %s", format_factor(ratio, 2, "").text, words[kind][2]);
    return xformat("%s %s", format_percent(ratio, width).text, words[kind][ratio >= 1]);
}

char *change_in_words(struct estimate ratio, enum change_of kind, const char *baseline)
{
    /* "99.9% slower" hides whether that is 700 or 2,000 times. */
    if (kind == CHANGE_OF_SPEED && ratio.value < 0.1) {
        ratio = (struct estimate){1 / ratio.value, 1 / ratio.high, 1 / ratio.low};
        kind = CHANGE_OF_SLOWNESS;
    }
    double width = ratio.high - ratio.low;
    bool holds_one = ratio.low <= 1 && ratio.high >= 1;
    if (ratio.value == 1 && !(width > 0))
        return xstrdup("the same");
    if (holds_one && isfinite(width) && !estimate_says_nothing(ratio))
        return xformat("between %s and %s", size_in_words(ratio.low, width, kind),
                       size_in_words(ratio.high, width, kind));
    bool in_times = ratio.value >= 2 && isfinite(ratio.value);
    char *size = size_in_words(ratio.value, width, kind);
    if (baseline != NULL)
        size = xformat("%s %s %s", size, in_times ? "as" : "than", baseline);
    if (holds_one || !isfinite(width))
        return size;
    double near = ratio.value < 1 ? ratio.high : ratio.low;
    double far = ratio.value < 1 ? ratio.low : ratio.high;
    return xformat("%s (%s to %s)", size,
                   (in_times ? format_factor(near, 2, "") : format_percent(near, width)).text,
                   (in_times ? format_factor(far, 2, "") : format_percent(far, width)).text);
}

char *capacity_words(const struct side *side, double tps)
{
    bool client_is_limit = false;
    for (size_t i = 0; i < side->run_count; i++)
        client_is_limit |= side->runs[i]->capacity.client_is_limit;
    return xformat("%s%s tps", client_is_limit ? "at least " : "", format_grouped(tps).text);
}

char *joined(const char *first, const char *separator, const char *second)
{
    first = first != NULL ? first : "";
    second = second != NULL ? second : "";
    return xformat("%s%s%s", first, *first != '\0' && *second != '\0' ? separator : "", second);
}

char *first_few(const char *const *texts, size_t count, size_t most)
{
    char *list = "";
    most += count == most + 1;
    for (size_t i = 0; i < count && i < most; i++)
        list = joined(list, "; ", texts[i]);
    return count > most ? xformat("%s; and %zu more", list, count - most) : list;
}

void word_names(struct text *text, const char *opening, const struct name_index *names, size_t most)
{
    if (names->count > 0)
        text_printf(text, " %s %s.", opening, first_few(names->names, names->count, most));
}

bool names_fit_headings(const char *baseline, const char *candidate)
{
    return strlen(baseline) + strlen(candidate) <= 2 * LONGEST_HEADING;
}

struct table *document_add_cell_table(struct document *document, const struct name_index *factors)
{
    struct table *table = document_add_table(document, "", true);
    table->key_columns = factors->count;
    for (size_t i = 0; i < factors->count; i++)
        table_add_column(table, 'l', factors->names[i]);
    return table;
}

void table_add_cell_row(struct table *table, const struct name_index *factors,
                        const struct pairs *cell)
{
    table_add_row(table);
    for (size_t i = 0; i < factors->count; i++) {
        const char *value = pairs_get(cell, factors->names[i]);
        table_add_cell(table, value != NULL ? value : "-");
    }
}

struct short_text format_share(double share)
{
    int decimals = share > 0 && share < 0.001 ? (int)ceil(-log10(100 * share)) : 1;
    return isnan(share) ? format_short("-") : format_short("%.*f%%", decimals, 100 * share);
}

struct short_text format_offset(double seconds)
{
    return format_short("%.10gs", round(seconds) + 0.0);
}

struct short_text format_moment(const struct run *run, double seconds)
{
    struct short_text out = format_offset(seconds);
    run_time_of_day(run, seconds, &out);
    return out;
}

struct short_text format_fine_moment(const struct run *run, double time_s, int decimals)
{
    return run->coverage.show_clock ? format_moment(run, time_s)
                                    : format_short("%.*fs", decimals, time_s);
}

struct short_text format_when(const struct run *run, struct span span)
{
    struct short_text start = format_fine_moment(run, span.start_s, 1);
    if (span_length_s(span) < 0.1)
        return format_short("at %s", start.text);
    return format_short("%s to %s", start.text, format_fine_moment(run, span.end_s, 1).text);
}
