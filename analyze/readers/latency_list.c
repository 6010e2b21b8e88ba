/* A column of latencies, alone or in a table, and with the time of each if the table has that. The
 * table's first lines and the options tell which columns those are; in doubt, the user is asked. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "analyze/readers/parsing.h"
#include "analyze/readers/reader.h"
#include "analyze/readers/rows.h"

#define BATCH_ROWS 256
#define UNIX_DIGITS 10
#define FEWEST_TO_SUM 5 /* fewer add up by chance */
#define RIVAL_TIMES_US (600 * US_PER_S)

#define LATENCY_WORDS " latency latencies lat duration elapsed rtt rt took responsetime "
#define TIMING_WORDS " response resp request exec execution query service "
#define TIME_WORDS " time timestamp ts t epoch date datetime offset start end "

/* Columns named so hold no single latencies, or give them weights. */
#define SUMMARY_WORDS " mean avg average median min max stddev total sum p50 p90 p95 p99 p999 "
#define WEIGHT_WORDS                                                                               \
    " percentile percent quantile cumulative count share fraction frequency freq weight "

/* A column that the table lacks is NO_COLUMN. */
struct list_columns {
    size_t latency;
    int64_t unit_ns; /* 0 if each value must have its own */
    size_t time;
    int64_t time_unit_ns; /* for times that count from anywhere; 0 for timestamps */
    bool time_is_start;
    size_t success; /* a column of true and false */
};

struct list_reader {
    const struct input_options *options;
    const char *path;
    const struct table_layout *layout;
    struct list_columns columns;
    struct row_tally *tally;
    struct row batch[BATCH_ROWS];
    size_t batch_count;
    int64_t rows;
    int64_t first_us;
    int64_t sum_us;
    int64_t latest_us; /* the last row's latency */
    char *form;
    struct bad_rows bad_rows;
    struct warnings warnings;
};

/* The unit that a name ends in, or 0. */
static int64_t unit_ns_named_in(const char *name)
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
    if (column == table_find_timestamps(layout) || table_first_number(layout, column) == NULL ||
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
    *column = 0;
    if (layout->columns == 1)
        return true;
    struct text best = {0};
    size_t count = 0;
    int most = 1;
    const char *summary = NULL;
    for (size_t i = 0; i < layout->names.count; i++) {
        const char *name = table_column_name(layout, i);
        int likeness = latency_likeness(layout, i);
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
static bool find_times(struct list_reader *reader, struct error *error)
{
    const struct table_layout *layout = reader->layout;
    const char *asked = reader->options->time_column;
    struct list_columns *columns = &reader->columns;
    columns->time = table_find_timestamps(layout);
    if (asked != NULL && !table_find_column(layout, asked, &columns->time, error))
        return FAIL_IN(error, "--time-column");
    if (asked == NULL && columns->time != NO_COLUMN && !has_no_rival(layout, columns->time, error))
        return false;
    for (size_t i = 0; columns->time == NO_COLUMN && i < layout->names.count; i++) {
        const char *name = layout->names.items[i];
        if (i != columns->latency && name_has_word(name, TIME_WORDS) && !names_latency(name) &&
            (i == 0 || unit_ns_named_in(name) == 0 || strncasecmp(name, "time", 4) == 0))
            columns->time = i;
    }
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
    warnings_add(&reader->warnings, WARNING_ASSUMED, "times are left out: %s", error->message);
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

static const char *column_title(const struct table_layout *layout, size_t column)
{
    const char *name = table_column_name(layout, column);
    return *name != '\0' ? utf8_repaired(name) : xformat("column %zu", column + 1);
}

/* "latency_ms by timestamp", or NULL if there was no choice. */
static char *describe_columns(const struct table_layout *layout, const struct list_columns *columns)
{
    if (layout->columns == 1)
        return NULL;
    const char *latency = column_title(layout, columns->latency);
    return columns->time != NO_COLUMN
               ? xformat("%s by %s", latency, column_title(layout, columns->time))
               : xformat("%s, no times", latency);
}

/* Starts a reading of the file, which may be its second. */
static bool choose_columns(void *context, const struct table_layout *layout, struct error *error)
{
    struct list_reader *reader = context;
    const struct input_options *options = reader->options;
    struct list_columns *columns = &reader->columns;
    reader->layout = layout;
    reader->rows = reader->bad_rows.count = reader->sum_us = 0;
    if (options->column != NULL
            ? !table_find_column(layout, options->column, &columns->latency, error)
            : !find_latencies(layout, &columns->latency, error))
        return false;
    const char *name = table_column_name(layout, columns->latency);
    int64_t named_ns = unit_ns_named_in(name);
    columns->unit_ns = named_ns > 0 ? named_ns : options->unit_ns;
    if (options->unit_ns > 0 && options->unit_ns != columns->unit_ns)
        warnings_add(&reader->warnings, WARNING_ASSUMED,
                     "--unit is not applied, since the header gives a unit: \"%s\"", name);
    const char *first = table_first_number(layout, columns->latency);
    if (first == NULL)
        return FAIL(error, "column %zu holds no numbers", columns->latency + 1);
    if (columns->unit_ns == 0 && unit_ns_named_in(first + strspn(first, "0123456789.,")) == 0)
        return FAIL(error, "nothing tells the unit of its latencies; give --unit ns, us, ms or s");
    if (!find_times(reader, error))
        return false;
    if (columns->time == NO_COLUMN && scope_has_window(&options->scope))
        return FAIL(error,
                    "it has no column of times, which --from and --to need; see --time-column");
    if (layout->columns == 1 && layout->names.count == 0 && strcmp(first, "0") == 0)
        warnings_add(&reader->warnings, WARNING_ASSUMED,
                     "the 0 on the first line counts as a latency; remove it if it is a header");
    columns->success = find_successes(layout);
    reader->form = describe_columns(layout, columns);
    if (reader->tally == NULL)
        reader->tally = row_tally_new(
            options, (struct row_traits){.has_time = columns->time != NO_COLUMN,
                                         .has_unix_time = columns->time != NO_COLUMN &&
                                                          columns->time_unit_ns == 0});
    return true;
}

/* A unit after the value goes before the column's. */
static bool parse_microseconds(const char *field, char decimal_mark, int64_t unit_ns,
                               int64_t *value_us, struct error *error)
{
    double value;
    const char *rest;
    if (!delimited_number(field, decimal_mark, &value, &rest, error))
        return false;
    if (*rest != '\0')
        unit_ns = strpbrk(rest, "0123456789 ") == NULL ? unit_ns_named_in(rest) : 0;
    if (unit_ns == 0)
        return FAIL(error, "\"%.40s\" is no number of ns, us, ms or s", field);
    value *= (double)unit_ns / NS_PER_US;
    if (value < 0 || value > (double)(MAX_SPAN_S * US_PER_S))
        return FAIL(error, "%.40s is %s", field, value < 0 ? "negative" : "over 100 days");
    *value_us = llround(value);
    return true;
}

static bool parse_time(const struct list_reader *reader, const char *field, int64_t *time_us,
                       struct error *error)
{
    if (reader->columns.time_unit_ns > 0)
        return parse_microseconds(field, reader->layout->decimal_mark, reader->columns.time_unit_ns,
                                  time_us, error);
    struct timestamp timestamp;
    if (!timestamp_parse(field, strlen(field), &timestamp) || timestamp.unix_us < 0)
        return FAIL(error, "\"%.40s\" is not a time", field);
    *time_us = timestamp.unix_us;
    return reader->rows == 0 || llabs(*time_us - reader->first_us) <= MAX_SPAN_S * US_PER_S / 2 ||
           FAIL(error, "%.40s is over 50 days from the first row's time", field);
}

/* Whether a value is the sum or the mean of the rows so far, each of which was rounded. */
static bool sums_up(int64_t value_us, int64_t sum_us, int64_t rows, bool or_mean)
{
    return rows > 1 && (llabs(value_us - sum_us) <= rows / 2 + 1 ||
                        (or_mean && llabs(value_us - sum_us / rows) <= 1));
}

/* A spreadsheet's last row has a word where the others have a number, or nothing. */
static bool is_total(const struct list_reader *reader, const struct delimited_row *fields,
                     int64_t latency_us)
{
    const struct delimited_row *usual = &reader->layout->rows[0];
    bool is_sparser = fields->filled < usual->filled;
    bool adds_up = sums_up(latency_us, reader->sum_us, reader->rows, is_sparser);
    if (reader->columns.latency > 0 && name_has_word(fields->fields[0], " total sum mean average "))
        return is_sparser || adds_up || isdigit((unsigned char)*usual->fields[0]);
    return is_sparser && *fields->fields[0] == '\0' && adds_up;
}

static bool parse_row(const struct list_reader *reader, const struct delimited_row *fields,
                      struct row *row, struct error *error)
{
    const struct list_columns *columns = &reader->columns;
    const struct table_layout *layout = reader->layout;
    /* A delimiter too many or too few shifts the columns. */
    size_t count = fields->count;
    while (count > layout->columns && *fields->fields[count - 1] == '\0')
        count--;
    if (count > layout->columns && count > layout->names.count)
        return FAIL(error, "the row has %zu fields, and the table %zu", count, layout->columns);
    *row = (struct row){.number = reader->rows + 1, .outcome = OUTCOME_SUCCESS};
    if (!parse_microseconds(delimited_field(fields, columns->latency), layout->decimal_mark,
                            columns->unit_ns, &row->latency_us, error))
        return false;
    if (is_total(reader, fields, row->latency_us))
        return FAIL(error, "the row sums up the others");
    if (columns->time != NO_COLUMN &&
        !parse_time(reader, delimited_field(fields, columns->time), &row->end_us, error))
        return false;
    row->end_us += columns->time != NO_COLUMN && columns->time_is_start ? row->latency_us : 0;
    if (strcasecmp(delimited_field(fields, columns->success), "false") == 0) {
        row->outcome = OUTCOME_OTHER;
        row->latency_us = 0;
    }
    return true;
}

static bool take_row(void *context, const struct delimited_row *fields, bool ended,
                     struct error *error)
{
    struct list_reader *reader = context;
    const char *name = table_column_name(reader->layout, reader->columns.latency);
    const char *latency = delimited_field(fields, reader->columns.latency);
    if (delimited_is_filler(fields) || (*name != '\0' && strcmp(latency, name) == 0))
        return true;
    struct row *row = &reader->batch[reader->batch_count];
    if (parse_row(reader, fields, row, error)) {
        if (reader->rows++ == 0)
            reader->first_us = row->end_us;
        reader->latest_us = row->latency_us;
        reader->sum_us += reader->sum_us < INT64_MAX / 2 ? row->latency_us : 0;
        if (++reader->batch_count == BATCH_ROWS) {
            row_tally_add(reader->tally, reader->batch, BATCH_ROWS);
            reader->batch_count = 0;
        }
    } else if (reader->layout->decimal_mark == 0 && strchr(latency, ',') != NULL) {
        /* Leaving out rows such as "1,234" would drop all the large values. */
        return FAIL_AT(error, reader->path, fields->line_number);
    } else if (!ended && reader->rows > 0) {
        warnings_add(&reader->warnings, WARNING_TRUNCATED, TORN_LINE, reader->path,
                     fields->line_number);
    } else {
        bad_rows_add(&reader->bad_rows, 1, (struct place){reader->path, fields->line_number},
                     error->message);
    }
    return bad_rows_allowed(&reader->bad_rows, reader->options, error);
}

static bool report_list(struct list_reader *reader, struct run *run, struct error *error)
{
    run->source = xstrdup(reader->path);
    if (reader->rows == 0)
        return FAIL(error, "no row could be read; the first: %s", reader->bad_rows.first);
    if (!row_tally_finish(reader->tally, 1, run, error))
        return FAIL_IN(error, "%s", reader->path);
    bool knows_failures = reader->columns.success != NO_COLUMN;
    run->counts.skipped = UNKNOWN;
    run->counts.failed = knows_failures ? run->counts.failed : UNKNOWN;
    for (size_t i = 0; i < run->breakdowns[BY_SCRIPT].count; i++) {
        run->breakdowns[BY_SCRIPT].items[i].skipped = UNKNOWN;
        run->breakdowns[BY_SCRIPT].items[i].failed = run->counts.failed;
    }
    run->load.may_pause = true;
    run->provenance.form = reader->form;
    if (reader->rows > FEWEST_TO_SUM &&
        sums_up(reader->latest_us, reader->sum_us - reader->latest_us, reader->rows - 1, false))
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "the last row counts as a latency, but equals the sum of the others; remove "
                     "it if it is a total");
    run->sampling.rows = reader->rows;
    bad_rows_warn(&reader->bad_rows, &run->warnings);
    warnings_add_all(&run->warnings, &reader->warnings);
    if (run->measures[MEASURE_LATENCY].mean_us < 10 && reader->columns.unit_ns != NS_PER_US)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "latencies are rounded to whole microseconds, which is coarse for these");
    return true;
}

static bool read_latency_list(const struct read_request *request, struct runs *runs,
                              struct error *error)
{
    const struct source *file = request->files[0];
    struct list_reader reader = {.options = request->options, .path = file->path};
    const struct table_visitor visitor = {choose_columns, take_row, &reader};
    const char *cut = NULL;
    bool ok;
    do {
        ok = table_read(file, &visitor, &cut, error);
        if (ok)
            row_tally_add(reader.tally, reader.batch, reader.batch_count);
        reader.batch_count = 0;
    } while (ok && !row_tally_settle(reader.tally, source_can_reopen(file)));
    ok = ok && report_list(&reader, runs_add(runs, &latency_list_reader.kind), error);
    if (ok)
        reader_note_cut(runs, runs->count - 1, cut);
    if (reader.tally != NULL)
        row_tally_free(reader.tally);
    return ok;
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
    /* An old pgbench's log has three columns, but no Unix times, and needs no --unit. */
    if (is_other && layout.names.count == 0)
        is_other = layout.columns == 3 &&
                   (sniffing->options->unit_ns > 0 || has_unix_times(&layout.rows[0]));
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
static enum likeness sniff_latency_list(struct sniffing *sniffing)
{
    const struct input_options *options = sniffing->options;
    struct table_layout layout = {0};
    bool is_named = sniffing->source->parent == NULL;
    bool is_list = false;
    size_t column;
    struct error problem;
    if (table_layout_find(head_lines(sniffing), &layout)) {
        if (options->column != NULL) {
            is_list = is_named || table_find_column(&layout, options->column, &column, &problem);
        } else if (layout.columns == 1) {
            is_list = is_named || (layout.row_count > 1 &&
                                   (layout.names.count > 0 ? latency_likeness(&layout, 0) > 0
                                                           : options->unit_ns > 0));
        } else {
            is_list = find_latencies(&layout, &column, &problem) &&
                      (is_named || !same_text(table_column_name(&layout, 3), "end_unix_us"));
            if (!is_list && is_named)
                refuse_table(sniffing, &layout, problem.message);
        }
    }
    table_layout_free(&layout);
    return is_list ? LIKENESS_SOME : LIKENESS_NONE;
}

const struct reader latency_list_reader = {
    .name = "list of latencies",
    .kind = {.name = "latency-list",
             .title = "list of latencies",
             .detail = 1,
             .sources = {[NEED_MANY_LATENCIES] = "a longer list",
                         [NEED_LATENCIES_OVER_TIME] = "a list with a column of times",
                         [NEED_POINTS] = "a list with a column of times",
                         [NEED_SEVERAL_POINTS] =
                             "a list with a column of times over some seconds"}},
    .role = ROLE_INCIDENTAL,
    .sniff = sniff_latency_list,
    .read = read_latency_list,
};
