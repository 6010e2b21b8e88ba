#include "analyze/report/describe.h"

#include <stdlib.h>
#include <string.h>

#define BUILTIN_PREFIX "<builtin: "
#define STATEMENT_CHARACTERS 100

/* A figure's range over the runs that know it; NAN if none does. */
struct figure_range {
    double low;
    double high;
};

/* A text, and whether the runs that know it disagree on it. */
struct shared_text {
    const char *text;
    bool differs;
};

static void widen(struct figure_range *range, double value)
{
    if (value >= 0)
        *range = (struct figure_range){fmin(range->low, value), fmax(range->high, value)};
}

static struct shared_text shared_value(const struct run **runs, size_t count, const char *factor)
{
    struct shared_text shared = {0};
    for (size_t i = 0; i < count; i++) {
        const char *text = factor_text(runs[i], factor);
        if (shared.text == NULL)
            shared.text = text;
        else if (text != NULL && strcmp(shared.text, text) != 0)
            shared.differs = true;
    }
    return shared;
}

static struct short_text format_amount(double amount)
{
    return amount >= 100 && amount < 1e15 ? format_count(llround(amount))
                                          : format_short("%g", amount);
}

static struct short_text format_run_time(double seconds)
{
    return format_duration(seconds >= 10 ? round(seconds) : seconds);
}

void list_add(struct text *list, const char *format, ...)
{
    if (list->length > 0)
        text_add(list, ", ");
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(list, format, arguments);
    va_end(arguments);
}

static void add_range(struct text *list, const char *before, struct figure_range range,
                      struct short_text (*format)(double), const char *after)
{
    if (!(range.high > 0))
        return;
    struct short_text low = format(range.low);
    struct short_text high = format(range.high);
    list_add(list, "%s%s", before, low.text);
    if (strcmp(low.text, high.text) != 0)
        text_printf(list, " to %s", high.text);
    text_add(list, after);
}

static bool is_plain_number(const char *text)
{
    char *end;
    strtod(text, &end);
    return *end == '\0' || strcmp(text, "off") == 0;
}

/* A script of the user's own gets scale 1 by default, which says nothing about its tables. */
static bool has_real_scale(const struct run *run)
{
    const char *workload = factor_text(run, FACTOR_WORKLOAD);
    return factor_number(run, FACTOR_SCALE) != 1 || workload == NULL ||
           script_is_called(workload, "tpcb-like") || script_is_called(workload, "select-only") ||
           script_is_called(workload, "simple-update");
}

void list_add_factor(struct text *list, const struct factor_kind *kind, const struct run **runs,
                     size_t count)
{
    struct shared_text shared = shared_value(runs, count, kind->name);
    struct figure_range range = {NAN, NAN};
    bool is_rate = strcmp(kind->name, FACTOR_RATE) == 0;
    bool all_throttled = is_rate && count > 0;
    bool tells = strcmp(kind->name, FACTOR_SCALE) != 0;
    for (size_t i = 0; i < count; i++) {
        widen(&range, factor_number(runs[i], kind->name));
        all_throttled = all_throttled && run_is_throttled(runs[i]);
        tells = tells || has_real_scale(runs[i]);
    }
    if (shared.text == NULL && all_throttled)
        list_add(list, "at a set rate");
    if (shared.text == NULL || kind->before == NULL || !tells)
        return;
    if (kind->type == FACTOR_IS_SWITCH) {
        if (range.low == 1)
            list_add(list, "%s", kind->before);
    } else if (kind->type == FACTOR_IS_TEXT || !is_plain_number(shared.text)) {
        if (!shared.differs)
            list_add(list, "%s%s%s", kind->before, shared.text, kind->after);
    } else if (range.low > 0) {
        add_range(list, kind->before, range, format_amount, kind->after);
        if (kind->type == FACTOR_IS_COUNT && kind->after[0] != '\0' && range.high != 1)
            text_add_char(list, 's');
    } else if (is_rate && range.high > 0) {
        list_add(list, "unthrottled or rate up to %s%s", format_amount(range.high).text,
                 kind->after);
    }
}

/* Runs of one planned length differ by fractions of a second, which is not worth a range. */
static double nominal_duration_s(const struct run *run)
{
    double actual_s = run->coverage.duration_s, planned_s = factor_number(run, FACTOR_TIME);
    if (fabs(actual_s - planned_s) < fmin(0.5, planned_s / 4))
        return planned_s;
    return fabs(actual_s - round(actual_s)) < actual_s / 10 ? round(actual_s) : actual_s;
}

static void add_coverage(struct text *list, const struct run **runs, size_t count)
{
    struct figure_range duration_s = {NAN, NAN};
    struct figure_range from_s = {NAN, NAN};
    for (size_t i = 0; i < count; i++) {
        widen(&duration_s, nominal_duration_s(runs[i]));
        widen(&from_s, runs[i]->coverage.from_s);
    }
    add_range(list, "", duration_s, format_run_time, "");
    if (from_s.high - from_s.low >= 1)
        list_add(list, "in windows that start at different times");
    else if (from_s.high > 0)
        list_add(list, "from %s on", format_run_time(from_s.high).text);
    if (count == 0 || runs[0]->coverage.only_script == UNKNOWN)
        return;
    const struct entry *script = run_find_script(runs[0], runs[0]->coverage.only_script);
    if (script != NULL && run_script_kind(runs[0]) == BY_LOGGED_STATEMENT)
        list_add(list, "only the statement \"%s\"", shortened(script->name, STATEMENT_CHARACTERS));
    else
        list_add(list, "script %d only", runs[0]->coverage.only_script);
}

static char *workload_name(const struct run **runs, size_t count)
{
    struct name_index workloads = {0};
    for (size_t i = 0; i < count; i++)
        if (factor_text(runs[i], FACTOR_WORKLOAD) != NULL)
            name_index_add(&workloads, factor_text(runs[i], FACTOR_WORKLOAD));
    if (workloads.count != 1)
        return workloads.count > 1 ? xformat("%zu workloads", workloads.count) : xstrdup("");
    const char *name = workloads.names[0];
    size_t length = strlen(name);
    if (starts_with(name, BUILTIN_PREFIX) && name[length - 1] == '>') {
        name += strlen(BUILTIN_PREFIX);
        length -= strlen(BUILTIN_PREFIX) + 1;
    }
    return xstrndup(name, length);
}

struct setup_words setup_words_of(const struct run **runs, size_t count)
{
    struct text details = {0};
    for (const struct factor_kind *kind = factor_kinds; kind->name != NULL; kind++)
        if (strcmp(kind->name, FACTOR_WORKLOAD) != 0)
            list_add_factor(&details, kind, runs, count);
    /* A query's run lasts as long as its executions happen to take. */
    if (count == 0 || runs[0]->provenance.query == NULL)
        add_coverage(&details, runs, count);
    return (struct setup_words){workload_name(runs, count), text_take(&details)};
}

char *setup_of_sides(const struct side *const *sides, size_t side_count)
{
    const struct run **runs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < side_count; i++)
        for (size_t run = 0; run < sides[i]->run_count; run++)
            *APPEND(runs, count) = sides[i]->runs[run];
    struct setup_words words = setup_words_of(runs, count);
    return joined(words.workload, ", ", words.details);
}

void describe_setup(struct document *document, const struct sides *sides)
{
    char *setup = setup_of_sides(sides->by_cell, sides->count);
    if (*setup != '\0')
        document_add(document, BLOCK_PARAGRAPH, "Set-up: %s", setup);
}
