#include "analyze/report/describe.h"

#include <stdio.h>
#include <string.h>

/* Longer names would push a table of figures off an email's page. */
#define LONGEST_HEADING 9

struct short_text format_fixed(double value, int decimals)
{
    struct short_text out = {"-"};
    if (fabs(value) >= 1e9)
        snprintf(out.text, sizeof out.text, "%.2g", value);
    else if (!isnan(value))
        snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    return out;
}

struct short_text format_ms(double duration_us)
{
    return format_fixed(duration_us / US_PER_MS, 3);
}

struct short_text format_tps(double tps)
{
    return format_fixed(tps, tps < 1000 ? 2 : 1);
}

int decimals_for(double value)
{
    return value >= 1000 ? 0 : value >= 100 ? 1 : value >= 10 ? 2 : 3;
}

static struct short_text format_interval(struct short_text low, struct short_text high)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "[%.20s, %.20s]", low.text, high.text);
    return out;
}

struct estimate_text format_estimate(struct estimate estimate, int decimals)
{
    struct estimate_text out = {format_fixed(estimate.value, decimals), {"-"}};
    if (!isnan(estimate.low) && !estimate_says_nothing(estimate))
        out.interval = format_interval(format_fixed(estimate.low, decimals),
                                       format_fixed(estimate.high, decimals));
    return out;
}

static struct short_text format_factor(double factor, int decimals, const char *unit)
{
    struct short_text out = {"-"};
    if (factor >= 1e5)
        snprintf(out.text, sizeof out.text, "%.0e%s", factor, isinf(factor) ? "" : unit);
    else if (!isnan(factor))
        snprintf(out.text, sizeof out.text, "%.*f%s",
                 factor >= 100  ? 0
                 : factor >= 10 ? 1
                                : decimals,
                 factor, unit);
    return out;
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

struct estimate_text format_ratio(struct estimate ratio)
{
    int decimals = needs_third_decimal(ratio) ? 3 : 2;
    struct estimate_text out = {format_factor(ratio.value, decimals, "x"), {"-"}};
    if (ratio.low > 1 || ratio.high < 1 || (!isnan(ratio.low) && !estimate_says_nothing(ratio)))
        out.interval = format_interval(format_factor(ratio.low, decimals, ""),
                                       format_factor(ratio.high, decimals, ""));
    return out;
}

struct short_text format_bare_ratio(double ratio)
{
    return format_ratio(estimate_without_interval(ratio)).value;
}

void text_add_ratio(struct text *text, struct estimate ratio)
{
    struct estimate_text words = format_ratio(ratio);
    text_add(text, words.value.text);
    if (words.interval.text[0] == '[')
        text_printf(text, " %s", words.interval.text);
}

char *joined(const char *first, const char *separator, const char *second)
{
    first = first != NULL ? first : "";
    second = second != NULL ? second : "";
    return xformat("%s%s%s", first, *first != '\0' && *second != '\0' ? separator : "", second);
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
        table_add_cell(table, "%s", value != NULL ? value : "-");
    }
}

struct short_text format_share(double share)
{
    struct short_text out = {"-"};
    if (share > 0 && share < 0.001)
        snprintf(out.text, sizeof out.text, "%.*f%%", (int)ceil(-log10(100 * share)), 100 * share);
    else if (!isnan(share))
        snprintf(out.text, sizeof out.text, "%.1f%%", 100 * share);
    return out;
}

struct short_text format_offset(double seconds)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.10gs", round(seconds) + 0.0);
    return out;
}

struct short_text format_moment(const struct run *run, double seconds)
{
    struct short_text out = format_offset(seconds);
    run_time_of_day(run, seconds, &out);
    return out;
}

struct short_text format_fine_moment(const struct run *run, double time_s, int decimals)
{
    struct short_text moment;
    snprintf(moment.text, sizeof moment.text, "%.*fs", decimals, time_s);
    return run->coverage.show_clock ? format_moment(run, time_s) : moment;
}

struct short_text format_when(const struct run *run, struct span span)
{
    struct short_text when;
    if (span_length_s(span) < 0.1)
        snprintf(when.text, sizeof when.text, "at %.20s",
                 format_fine_moment(run, span.start_s, 1).text);
    else
        snprintf(when.text, sizeof when.text, "%.20s to %.20s",
                 format_fine_moment(run, span.start_s, 1).text,
                 format_fine_moment(run, span.end_s, 1).text);
    return when;
}
