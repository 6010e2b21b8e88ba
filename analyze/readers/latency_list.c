#include "analyze/readers/latency_list.h"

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
    int64_t bad_rows;
    struct error first_bad_row;
    struct warnings warnings;
};

static bool choose_columns(void *context, const struct table_layout *layout, struct error *error)
{
    struct list_reader *reader = context;
    const struct input_options *options = reader->options;
    struct list_columns *columns = &reader->columns;
    reader->layout = layout;
    reader->rows = reader->bad_rows = reader->sum_us = 0;
    if (!list_columns_choose(layout, options, columns, &reader->warnings, error))
        return false;
    reader->form = list_columns_describe(layout, columns);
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
        return false; /* leaving out such rows would drop all the large values */
    } else if (!ended && reader->rows > 0) {
        warnings_add(&reader->warnings, WARNING_TRUNCATED, TORN_LINE, reader->path,
                     fields->line_number);
    } else if (!reader->options->skip_bad_rows) {
        return FAIL(error, BAD_ROW, error->message);
    } else if (reader->bad_rows++ == 0) {
        error_set(&reader->first_bad_row, "%s, line %" PRId64 ": %s", reader->path,
                  fields->line_number, error->message);
    }
    return true;
}

static bool report_list(struct list_reader *reader, struct run *run, struct error *error)
{
    run->source = xstrdup(reader->path);
    if (reader->rows == 0)
        return FAIL(error, "no row could be read; the first: %s", reader->first_bad_row.message);
    if (!row_tally_finish(reader->tally, 1, run, error))
        return FAIL_IN(error, "%s", reader->path);
    bool knows_failures = reader->columns.success != NO_COLUMN;
    run->counts.skipped = UNKNOWN;
    run->counts.failed = knows_failures ? run->counts.failed : UNKNOWN;
    for (size_t i = 0; i < run->script_count; i++) {
        run->scripts[i].skipped = UNKNOWN;
        run->scripts[i].failed = run->counts.failed;
    }
    run->load.may_pause = true;
    run->provenance.form = reader->form;
    if (reader->rows > FEWEST_TO_SUM &&
        sums_up(reader->latest_us, reader->sum_us - reader->latest_us, reader->rows - 1, false))
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "the last row counts as a latency, but equals the sum of the others; remove "
                     "it if it is a total");
    run->sampling.rows = reader->rows;
    warn_of_bad_rows(&run->warnings, reader->bad_rows, reader->first_bad_row.message);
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
    ok = ok && report_list(&reader, runs_add(runs, KIND_LATENCY_LIST), error);
    if (ok)
        reader_note_cut(runs, runs->count - 1, cut);
    if (reader.tally != NULL)
        row_tally_free(reader.tally);
    return ok;
}

static void split_head(const struct sniffing *sniffing, struct words *lines)
{
    const char *end = sniffing->head + sniffing->length;
    for (const char *at = sniffing->head; at < end && lines->count < TABLE_HEAD_LINES;) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        if (line_end == NULL && sniffing->length == HEAD_BYTES)
            break;
        size_t length = (size_t)((line_end != NULL ? line_end : end) - at);
        struct text line = {0};
        text_add_bytes(&line, at, length - (length > 0 && at[length - 1] == '\r'));
        table_blank_out_nuls(line.data, line.length);
        words_add(lines, "%s", line.data);
        text_free(&line);
        at += length + (line_end != NULL);
    }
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
    struct words lines = {0};
    struct table_layout layout = {0};
    split_head(sniffing, &lines);
    bool is_other = table_layout_find(&lines, &layout);
    if (is_other &&
        layout.names.count == 0) /* A log of three columns has no Unix times, nor --unit. */
        is_other = layout.columns == 3 &&
                   (sniffing->options->unit_ns > 0 || has_unix_times(&layout.rows[0]));
    else if (is_other)
        is_other = layout.delimiter != ' ' && layout.names.count > 1 &&
                   strcasecmp(table_column_name(&layout, 0), "client") != 0 &&
                   !name_has_word(table_column_name(&layout, 1),
                                  " transaction txn tx xact no number seq ");
    table_layout_free(&layout);
    words_free(&lines);
    return is_other;
}

/* Rows without a header may as well be a damaged log of pgbench's, so that reason stays. */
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
    struct words lines = {0};
    struct table_layout layout = {0};
    split_head(sniffing, &lines);
    bool is_named = sniffing->source->parent == NULL;
    bool is_list = false;
    size_t column;
    struct error problem;
    if (table_layout_find(&lines, &layout)) {
        if (options->column != NULL) {
            is_list = is_named || table_find_column(&layout, options->column, &column, &problem);
        } else if (layout.columns == 1) {
            is_list = is_named || (layout.row_count > 1 &&
                                   (layout.names.count > 0 ? list_latency_likeness(&layout, 0) > 0
                                                           : options->unit_ns > 0));
        } else {
            is_list = list_find_latencies(&layout, &column, &problem) &&
                      (is_named || !same_text(table_column_name(&layout, 3), "end_unix_us"));
            if (!is_list && is_named)
                refuse_table(sniffing, &layout, problem.message);
        }
    }
    table_layout_free(&layout);
    words_free(&lines);
    return is_list ? LIKENESS_SOME : LIKENESS_NONE;
}

const struct reader latency_list_reader = {
    .name = "list of latencies",
    .role = ROLE_INCIDENTAL,
    .sniff = sniff_latency_list,
    .read = read_latency_list,
};
