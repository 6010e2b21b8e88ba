#include "analyze/readers/table/table.h"

#include <stdlib.h>
#include <strings.h>

#define UNIX_DIGITS 10
#define RIVAL_TIMES_US (600 * US_PER_S)

#define LATENCY_WORDS " latency latencies lat duration elapsed rtt rt took responsetime "
#define TIMING_WORDS " response resp request exec execution query service "
#define TIME_WORDS " time timestamp ts t epoch date datetime offset start end "

/* Columns named so hold no single latencies, or give them weights. */
#define SUMMARY_WORDS " mean avg average median min max stddev total sum p50 p90 p95 p99 p999 "
#define WEIGHT_WORDS                                                                               \
    " percentile percent quantile cumulative count share fraction frequency freq weight "

/* What another tool's manual says of its CSV files, and their headers do not. A table is the tool's
 * if it has the columns that come first here. */
static const struct tool {
    const char *latency;
    const char *time;
    const char *other; /* may be NULL */
    int64_t unit_ns;
    int64_t time_unit_ns; /* 0 for timestamps */
    bool time_is_start;
    const char *success;
    const char *metric; /* if set, `other` names each row's metric, and this one is the latency */
} tools[] = {
    /* JMeter, whose jmeter.properties come with sampleresult.timestamp.start=true. */
    {"elapsed", "timeStamp", NULL, .unit_ns = NS_PER_US * US_PER_MS, .time_is_start = true},
    /* k6 run --out csv */
    {"metric_value", "timestamp", "metric_name", .unit_ns = NS_PER_US * US_PER_MS,
     .success = "expected_response", .metric = "http_req_duration"},
    /* hey -o csv */
    {"response-time", "offset", "status-code", .unit_ns = NS_PER_S, .time_unit_ns = NS_PER_S,
     .time_is_start = true},
};

/* Here case counts, since only that tells JMeter's timeStamp from anybody's timestamp. */
static bool has_column(const struct table_layout *layout, const char *name)
{
    return same_text(table_column_name(layout, table_column_named(layout, name)), name);
}

/* For any other table, it gives a tool of which nothing is known. */
static const struct tool *tool_of(const struct table_layout *layout)
{
    static const struct tool unknown;
    for (const struct tool *tool = tools; tool < tools + COUNT_OF(tools); tool++)
        if (has_column(layout, tool->latency) && has_column(layout, tool->time) &&
            (tool->other == NULL || has_column(layout, tool->other)))
            return tool;
    return &unknown;
}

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

/* 2 if a column is named as a latency, 1 if its name only has a unit of time, and otherwise 0. */
static int latency_likeness(const struct table_layout *layout, size_t column)
{
    const char *name = table_column_name(layout, column);
    if ((layout->row_count > 0 && table_first_number(layout, column) == NULL) ||
        name_has_word(name, SUMMARY_WORDS " per "))
        return 0;
    if (names_latency(name))
        return name_has_word(name, " elapsed ") && always_rises(layout, column) ? 1 : 2;
    return unit_ns_named_in(name) > 0 && strchr(name, '/') == NULL &&
           !name_has_word(name, TIME_WORDS);
}

/* Finds the one column that is named as latencies are. */
static bool find_latencies(const struct table_layout *layout, size_t *column, struct error *error)
{
    *column = layout->columns == 1 ? 0 : table_column_named(layout, tool_of(layout)->latency);
    if (*column != NO_COLUMN)
        return true;
    size_t timestamps = table_find_timestamps(layout);
    struct text best = {0};
    size_t count = 0;
    int most = 1;
    const char *summary = NULL;
    for (size_t i = 0; i < layout->names.count; i++) {
        const char *name = table_column_name(layout, i);
        int likeness = i != timestamps ? latency_likeness(layout, i) : 0;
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
    return summary == NULL && count == 1;
}

/* Fails if a later column holds quite different dates, since either could be the time of the row.
 * Two that are close, such as a start and an end, are fine. */
static bool has_no_rival(const struct table_layout *layout, size_t column, struct error *error)
{
    for (size_t other = column + 1; other < layout->names.count; other++) {
        for (const struct delimited_row *row = layout->rows;
             row < END_OF(layout->rows, layout->row_count); row++) {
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

static bool find_times(const struct table_layout *layout, const char *asked,
                       struct list_columns *columns, struct error *error)
{
    columns->time = table_column_named(layout, tool_of(layout)->time);
    if (asked != NULL) {
        if (!table_find_column(layout, asked, &columns->time, error))
            return FAIL_IN(error, "--time-column");
    } else if (columns->time == NO_COLUMN) {
        columns->time = table_find_timestamps(layout);
        if (columns->time != NO_COLUMN && !has_no_rival(layout, columns->time, error))
            return false;
    }
    for (size_t i = 0; columns->time == NO_COLUMN && i < layout->names.count; i++) {
        const char *name = layout->names.items[i];
        if (i != columns->latency && name_has_word(name, TIME_WORDS) && !names_latency(name) &&
            (i == 0 || unit_ns_named_in(name) == 0 || strncasecmp(name, "time", 4) == 0))
            columns->time = i;
    }
    if (columns->time == columns->latency)
        columns->time = NO_COLUMN;
    return columns->time != NO_COLUMN || asked == NULL ||
           FAIL(error, "--time-column names the column of latencies");
}

/* A unit in the column's name goes before the option's, and that before the tool's. */
static int64_t unit_ns_of(const char *name, const char *option, int64_t given_ns, int64_t tools_ns,
                          struct warnings *warnings)
{
    int64_t named_ns = unit_ns_named_in(name);
    if (named_ns > 0 && given_ns > 0 && named_ns != given_ns)
        warnings_add(warnings, WARNING_ASSUMED,
                     "%s is not applied, since the header gives a unit: \"%s\"", option, name);
    return named_ns > 0 ? named_ns : given_ns > 0 ? given_ns : tools_ns;
}

/* Times are timestamps, or else offsets, which need a unit. 150000000 would pass for Unix time in
 * seconds, but is an offset in a column of nanoseconds. */
static bool choose_time_unit(const struct table_layout *layout, const struct input_options *options,
                             struct list_columns *columns, struct warnings *warnings,
                             struct error *error)
{
    const struct tool *tool = tool_of(layout);
    const char *name = table_column_name(layout, columns->time);
    const char *value = delimited_field(&layout->rows[0], columns->time);
    bool is_tools = same_text(name, tool->time);
    columns->time_is_start =
        is_tools ? tool->time_is_start : name_has_word(name, " start started begin sent ");
    int64_t unit_ns = unit_ns_of(name, "--time-unit", options->time_unit_ns,
                                 is_tools ? tool->time_unit_ns : 0, warnings);
    double number;
    const char *rest;
    bool is_offset = unit_ns > 0 &&
                     delimited_number(value, layout->decimal_mark, &number, &rest, error) &&
                     *rest == '\0' && number * (double)unit_ns < (double)FIRST_UNIX_S * NS_PER_S;
    if (!is_offset && timestamp_parse(value, strlen(value), &(struct timestamp){0}))
        return true;
    columns->time_unit_ns = unit_ns;
    return unit_ns > 0 ||
           FAIL(error,
                "\"%.40s\" in column %zu is neither a Unix time nor one like 2026-01-31 14:02:11; "
                "if it is an offset, give --time-unit ns, us, ms or s",
                value, columns->time + 1);
}

static bool choose_times(const struct table_layout *layout, const struct input_options *options,
                         struct list_columns *columns, struct warnings *warnings,
                         struct error *error)
{
    if (!find_times(layout, options->time_column, columns, error))
        return false;
    if (columns->time == NO_COLUMN && options->time_unit_ns > 0)
        warnings_add(
            warnings, WARNING_ASSUMED,
            "--time-unit is not applied, since no column is named as times are; choose one "
            "with --time-column");
    if (columns->time != NO_COLUMN &&
        !choose_time_unit(layout, options, columns, warnings, error)) {
        if (options->time_column != NULL)
            return false;
        warnings_add(warnings, WARNING_ASSUMED, "times are left out: %s", error->message);
        columns->time = NO_COLUMN;
    }
    return columns->time != NO_COLUMN || !scope_has_window(&options->scope) ||
           FAIL(error, "it has no column of times, which --from and --to need; see --time-column");
}

/* The text that all of the first rows have in a column, or NULL. */
static const char *only_value(const struct table_layout *layout, size_t column)
{
    const char *first = delimited_field(&layout->rows[0], column);
    for (size_t i = 1; i < layout->row_count; i++)
        if (strcmp(delimited_field(&layout->rows[i], column), first) != 0)
            return NULL;
    return xstrdup(first);
}

/* Where each row names its metric, --column may name one of those in the place of a column. It
 * need not if the user has already picked out the rows of one. */
static bool choose_latencies(const struct table_layout *layout, const char *asked,
                             struct list_columns *columns, struct error *error)
{
    const struct tool *tool = tool_of(layout);
    bool names_column = asked != NULL && table_find_column(layout, asked, &columns->latency, error);
    if (tool->metric == NULL)
        return asked != NULL ? names_column : find_latencies(layout, &columns->latency, error);
    columns->metric = table_column_named(layout, tool->other);
    const char *chosen = names_column ? only_value(layout, columns->metric) : asked;
    columns->wanted_metric = chosen != NULL ? chosen : tool->metric;
    return names_column || find_latencies(layout, &columns->latency, error);
}

static const char *column_title(const struct table_layout *layout, size_t column)
{
    const char *name = table_column_name(layout, column);
    return *name != '\0' ? utf8_repaired(name) : xformat("column %zu", column + 1);
}

static char *describe_columns(const struct table_layout *layout, const struct list_columns *columns)
{
    if (layout->columns == 1)
        return NULL;
    const char *latency = columns->wanted_metric != NULL ? utf8_repaired(columns->wanted_metric)
                                                         : column_title(layout, columns->latency);
    return columns->time != NO_COLUMN
               ? xformat("%s by %s", latency, column_title(layout, columns->time))
               : xformat("%s, no times", latency);
}

bool list_columns_choose(const struct table_layout *layout, const struct input_options *options,
                         struct list_columns *columns, struct warnings *warnings,
                         struct error *error)
{
    *columns = (struct list_columns){.metric = NO_COLUMN};
    if (!choose_latencies(layout, options->column, columns, error))
        return false;
    const struct tool *tool = tool_of(layout);
    const char *name = table_column_name(layout, columns->latency);
    bool is_tools =
        same_text(name, tool->latency) && same_text(columns->wanted_metric, tool->metric);
    columns->unit_ns =
        unit_ns_of(name, "--unit", options->unit_ns, is_tools ? tool->unit_ns : 0, warnings);
    const char *first = table_first_number(layout, columns->latency);
    if (first == NULL)
        return FAIL(error, "column %zu holds no numbers", columns->latency + 1);
    if (columns->unit_ns == 0 && unit_ns_named_in(first + strspn(first, "0123456789.,")) == 0)
        return FAIL(error, "nothing tells the unit of its latencies; give --unit ns, us, ms or s");
    if (!choose_times(layout, options, columns, warnings, error))
        return false;
    if (layout->columns == 1 && layout->names.count == 0 && strcmp(first, "0") == 0)
        warnings_add(warnings, WARNING_ASSUMED,
                     "the 0 on the first line counts as a latency; remove it if it is a header");
    columns->success =
        table_column_named(layout, is_tools && tool->success != NULL ? tool->success : "success");
    columns->description = describe_columns(layout, columns);
    return true;
}

/* The lines of a file's head, without a last one that goes on beyond it. */
static struct line_walk head_lines(const struct sniffing *sniffing)
{
    size_t length = sniffing->length;
    while (sniffing->length == HEAD_BYTES && length > 0 && sniffing->head[length - 1] != '\n')
        length--;
    return lines_in(sniffing->head, length);
}

static bool has_unix_times(const struct delimited_row *row)
{
    return strspn(delimited_field(row, 0), "0123456789") >= UNIX_DIGITS ||
           strspn(delimited_field(row, 1), "0123456789") >= UNIX_DIGITS;
}

bool is_other_table(const struct sniffing *sniffing, bool has_unix_time)
{
    if (sniffing->source->parent == NULL && sniffing->options->column != NULL)
        return true;
    if (has_unix_time)
        return false;
    struct table_layout layout = {0};
    bool is_other = table_layout_find(head_lines(sniffing), &layout);
    /* An old pgbench's log has three columns, but no Unix times, and needs no --unit. Wider
     * rows without them, such as fio's "3, 110100, 0, 512, 214528, 0", are too easily something
     * else, and so must be parted by spaces, as pgbench writes them. */
    if (is_other && layout.names.count == 0)
        is_other = layout.columns == 3
                       ? sniffing->options->unit_ns > 0 || has_unix_times(&layout.rows[0])
                       : layout.delimiter != ' ';
    else if (is_other)
        is_other = layout.delimiter != ' ' && layout.names.count > 1 &&
                   strcasecmp(table_column_name(&layout, 0), "client") != 0 &&
                   !name_has_word(table_column_name(&layout, 1),
                                  " transaction txn tx xact no number seq ");
    table_layout_free(&layout);
    return is_other;
}

/* Rows without a header may also be a damaged log of pgbench's, so that reader's refusal is kept.
 */
static void refuse_table(struct sniffing *sniffing, const struct table_layout *layout,
                         const char *problem)
{
    char *earlier = sniffing->refusal;
    if (earlier == NULL)
        sniffing->refusal = xformat("is a table, but %s", problem);
    else if (strstr(earlier, "pgbench log") != NULL)
        sniffing->refusal =
            xformat("%s; if it is another table, %s", earlier,
                    layout->names.count > 0 ? problem : "choose its latencies with --column");
}

/* In a folder, a file must show by its header or by the options that it is meant, and not be what
 * `export slowest` made of another. */
enum likeness sniff_latency_list(struct sniffing *sniffing)
{
    const struct input_options *options = sniffing->options;
    struct table_layout layout = {0};
    bool is_named = sniffing->source->parent == NULL;
    bool is_list = false;
    size_t column;
    struct error problem;
    if (table_layout_find(head_lines(sniffing), &layout)) {
        if (options->column != NULL) {
            is_list = is_named || tool_of(&layout)->metric != NULL ||
                      table_find_column(&layout, options->column, &column, &problem);
        } else if (layout.columns == 1) {
            is_list = is_named || (layout.row_count > 1 &&
                                   (layout.names.count > 0 ? table_find_timestamps(&layout) != 0 &&
                                                                 latency_likeness(&layout, 0) > 0
                                                           : options->unit_ns > 0));
        } else {
            is_list = find_latencies(&layout, &column, &problem) &&
                      (is_named || !same_text(table_column_name(&layout, 3), "end_unix_us"));
            if (!is_list && is_named)
                refuse_table(sniffing, &layout, problem.message);
        }
    } else if (layout.names.count > 0) {
        /* Reading will say that it has no rows. */
        is_list = layout.columns == 1 ? strchr(layout.names.items[0], ' ') == NULL &&
                                            latency_likeness(&layout, 0) > 0
                                      : find_latencies(&layout, &column, &problem);
        if (is_named && layout.columns > 1 && sniffing->refusal == NULL)
            sniffing->refusal = xstrdup("has one line, which may be a header, but no rows");
    }
    table_layout_free(&layout);
    return is_list ? LIKENESS_SOME : LIKENESS_NONE;
}
