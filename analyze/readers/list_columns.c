#include "analyze/readers/latency_list.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"

#define RIVAL_TIMES_US (600 * US_PER_S)

#define LATENCY_WORDS " latency latencies lat duration elapsed rtt rt took responsetime "
#define TIMING_WORDS " response resp request exec execution query service "
#define TIME_WORDS " time timestamp ts t epoch date datetime offset start end "

/* Columns named so hold no single latencies, or give them weights. */
#define SUMMARY_WORDS " mean avg average median min max stddev total sum p50 p90 p95 p99 p999 "
#define WEIGHT_WORDS                                                                               \
    " percentile percent quantile cumulative count share fraction frequency freq weight "

int64_t unit_ns_named_in(const char *name)
{
    return llround(field_unit_us((struct field){name, strlen(name)}) * NS_PER_US);
}

static bool names_latency(const char *name)
{
    return name_has_word(name, LATENCY_WORDS) ||
           (name_has_word(name, TIMING_WORDS) && name_has_word(name, " time "));
}

/* A clock, such as elapsed_s, rises in every row. */
static bool always_rises(const struct table_layout *layout, size_t column)
{
    double before = -INFINITY;
    for (size_t i = 0; i < layout->row_count; i++) {
        double value;
        const char *rest;
        struct error ignored;
        if (!delimited_number(delimited_field(&layout->rows[i], column), layout->decimal_mark,
                              &value, &rest, &ignored) ||
            value <= before)
            return false;
        before = value;
    }
    return layout->row_count > 2;
}

int list_latency_likeness(const struct table_layout *layout, size_t column)
{
    const char *name = table_column_name(layout, column);
    if (column == table_find_timestamps(layout) || table_first_number(layout, column) == NULL ||
        name_has_word(name, SUMMARY_WORDS " per "))
        return 0;
    if (names_latency(name))
        return name_has_word(name, " elapsed ") && always_rises(layout, column) ? 1 : 2;
    return unit_ns_named_in(name) > 0 && strchr(name, '/') == NULL &&
           !name_has_word(name, TIME_WORDS);
}

bool list_find_latencies(const struct table_layout *layout, size_t *column, struct error *error)
{
    *column = 0;
    if (layout->columns == 1)
        return true;
    struct text best = {0};
    size_t count = 0;
    int most = 1;
    const char *summary = NULL;
    for (size_t i = 0; i < layout->names.count; i++) {
        const char *name = table_column_name(layout, i);
        int likeness = list_latency_likeness(layout, i);
        if (likeness > most) {
            text_clear(&best);
            count = 0;
            most = likeness;
        }
        if (likeness == most) {
            text_printf(&best, "%s%s", count++ > 0 ? ", " : "", name);
            *column = i;
        }
        bool is_weight = name_has_word(name, WEIGHT_WORDS) && strpbrk(name, "_ ") == NULL;
        if (is_weight || strcasecmp(name, "tps") == 0 ||
            (name_has_word(name, SUMMARY_WORDS) &&
             (unit_ns_named_in(name) > 0 || names_latency(name))))
            summary = name;
    }
    if (summary != NULL)
        error_set(error,
                  "with its column %s, it seems to hold summaries and not single latencies; if a "
                  "column does hold those, name it with --column",
                  summary);
    else if (count > 1)
        error_set(error, "several columns may be the latency (%s); choose one with --column",
                  best.data);
    else if (count == 0)
        error_set(error, "none of its %zu columns is named as a latency; choose one with --column",
                  layout->columns);
    text_free(&best);
    return summary == NULL && count == 1;
}

/* Another column of dates is no rival if it tells much the same, as a start beside an end does. */
static bool has_no_rival(const struct table_layout *layout, size_t column, struct error *error)
{
    for (size_t other = column + 1; other < layout->names.count; other++) {
        for (const struct delimited_row *row = layout->rows; row < layout->rows + layout->row_count;
             row++) {
            const char *ours = delimited_field(row, column);
            const char *theirs = delimited_field(row, other);
            struct timestamp a;
            struct timestamp b;
            if (timestamp_parse(ours, strlen(ours), &a) &&
                timestamp_take(theirs, strchr(theirs, 0), &b) != NULL &&
                llabs(a.unix_us - b.unix_us) > RIVAL_TIMES_US)
                return FAIL(error, "%s and %s hold different times; choose one with --time-column",
                            table_column_name(layout, column), table_column_name(layout, other));
        }
    }
    return true;
}

/* Times that are no timestamps need their unit in the header. */
static bool find_times(const struct table_layout *layout, const char *asked,
                       struct list_columns *columns, struct warnings *warnings, struct error *error)
{
    columns->time = table_find_timestamps(layout);
    if (asked != NULL && !table_find_column(layout, asked, &columns->time, error))
        return FAIL_IN(error, "--time-column");
    if (asked == NULL && columns->time != NO_COLUMN && !has_no_rival(layout, columns->time, error))
        return false;
    for (size_t i = 0; columns->time == NO_COLUMN && i < layout->names.count; i++)
        if (i != columns->latency && name_has_word(table_column_name(layout, i), TIME_WORDS) &&
            !names_latency(table_column_name(layout, i)) &&
            (i == 0 || unit_ns_named_in(table_column_name(layout, i)) == 0 ||
             strncasecmp(table_column_name(layout, i), "time", 4) == 0))
            columns->time = i;
    if (columns->time == columns->latency)
        columns->time = NO_COLUMN;
    if (columns->time == NO_COLUMN)
        return asked == NULL || FAIL(error, "--time-column names the column of latencies");
    const char *name = table_column_name(layout, columns->time);
    const char *value = delimited_field(&layout->rows[0], columns->time);
    columns->time_is_start = name_has_word(name, " start started begin sent ");
    struct timestamp timestamp;
    if (timestamp_parse(value, strlen(value), &timestamp))
        return true;
    columns->time_unit_ns = unit_ns_named_in(name);
    if (columns->time_unit_ns > 0)
        return true;
    error_set(error,
              "\"%.40s\" in column %zu is neither a Unix time nor one like 2026-01-31 14:02:11, "
              "and the header gives it no unit, as time_s would",
              value, columns->time + 1);
    if (asked != NULL)
        return false;
    warnings_add(warnings, WARNING_ASSUMED, "times are left out: %s", error->message);
    columns->time = NO_COLUMN;
    return true;
}

static size_t find_successes(const struct table_layout *layout)
{
    size_t column;
    struct error ignored;
    if (!table_find_column(layout, "success", &column, &ignored))
        return NO_COLUMN;
    const char *value = delimited_field(&layout->rows[0], column);
    return strcasecmp(value, "true") == 0 || strcasecmp(value, "false") == 0 ? column : NO_COLUMN;
}

static void add_column(struct text *text, const struct table_layout *layout, size_t column)
{
    if (*table_column_name(layout, column) != '\0')
        text_add(text, table_column_name(layout, column));
    else
        text_printf(text, "column %zu", column + 1);
}

char *list_columns_describe(const struct table_layout *layout, const struct list_columns *columns)
{
    if (layout->columns == 1)
        return NULL;
    struct text form = {0};
    add_column(&form, layout, columns->latency);
    text_add(&form, columns->time != NO_COLUMN ? " by " : ", no times");
    if (columns->time != NO_COLUMN)
        add_column(&form, layout, columns->time);
    char *repaired = utf8_repaired(form.data);
    text_free(&form);
    return repaired;
}

bool list_columns_choose(const struct table_layout *layout, const struct input_options *options,
                         struct list_columns *columns, struct warnings *warnings,
                         struct error *error)
{
    if (options->column != NULL
            ? !table_find_column(layout, options->column, &columns->latency, error)
            : !list_find_latencies(layout, &columns->latency, error))
        return false;
    const char *name = table_column_name(layout, columns->latency);
    int64_t named_ns = unit_ns_named_in(name);
    columns->unit_ns = named_ns > 0 ? named_ns : options->unit_ns;
    if (options->unit_ns > 0 && options->unit_ns != columns->unit_ns)
        warnings_add(warnings, WARNING_ASSUMED,
                     "--unit is not applied, since the header gives a unit: \"%s\"", name);
    const char *first = table_first_number(layout, columns->latency);
    if (first == NULL)
        return FAIL(error, "column %zu holds no numbers", columns->latency + 1);
    if (columns->unit_ns == 0 && unit_ns_named_in(first + strspn(first, "0123456789.,")) == 0)
        return FAIL(error, "nothing tells the unit of its latencies; give --unit ns, us, ms or s");
    if (!find_times(layout, options->time_column, columns, warnings, error))
        return false;
    if (columns->time == NO_COLUMN && scope_has_window(&options->scope))
        return FAIL(error,
                    "it has no column of times, which --from and --to need; see --time-column");
    if (layout->columns == 1 && layout->names.count == 0 && strcmp(first, "0") == 0)
        warnings_add(warnings, WARNING_ASSUMED,
                     "the 0 on the first line counts as a latency; remove it if it is a header");
    columns->success = find_successes(layout);
    return true;
}
