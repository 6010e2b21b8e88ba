/* A column of latencies, alone or in a table, and with the time of each if the table has that. */
#include <ctype.h>
#include <stdlib.h>

#include "analyze/readers/table/table.h"

#define FEWEST_TO_SUM 5 /* fewer add up by chance */
#define PLAIN_DIGITS 9  /* so many seconds fit 63 bits as nanoseconds */
#define QUOTED_BYTES 40
#define TOTAL_WORDS " total sum mean average "
#define LETTERS(a, b, c) ((a) << 16 | (b) << 8 | (c))

/* The rows of one thread's block. Each has a cache line of its own. */
struct list_batch {
    _Alignas(64) struct row *rows;
    size_t count;
    size_t capacity;
};

struct list_reader {
    const struct input_options *options;
    const char *path;
    const struct table_layout *layout;
    struct list_columns columns;
    struct row_tally *tally;
    struct list_batch batches[MAX_LANES];

    /* For the thread whose turn it is: */
    int64_t rows;
    int64_t first_us;
    int64_t sum_us;
    int64_t latest_us; /* the last row's latency */
    struct bad_rows bad_rows;
    struct warnings warnings;
};

/* The fields of a row that have a meaning. Those that the table lacks are not looked at. */
struct list_fields {
    struct field latency;
    struct field time;
    struct field success;
};

/* Starts a reading of the file, which may be its second. */
static bool begin_list(void *context, const struct table_layout *layout, struct error *error)
{
    struct list_reader *reader = context;
    const struct list_columns *columns = &reader->columns;
    reader->layout = layout;
    reader->rows = reader->bad_rows.count = reader->sum_us = 0;
    if (!list_columns_choose(layout, reader->options, &reader->columns, &reader->warnings, error))
        return false;
    const char *grouped = table_doubtful_point(layout, columns->latency);
    if (grouped != NULL)
        warnings_add(&reader->warnings, WARNING_ASSUMED,
                     "the point in %.40s was taken to mark decimals; if it marks thousands, save "
                     "the file without such marks",
                     grouped);
    bool has_time = columns->time != NO_COLUMN;
    if (reader->tally == NULL)
        reader->tally = row_tally_new(
            reader->options,
            (struct row_traits){.has_time = has_time,
                                .has_unix_time = has_time && columns->time_unit_ns == 0});
    return true;
}

/* How much of a field a message shows. */
static int shown(struct field field)
{
    return field.length < QUOTED_BYTES ? (int)field.length : QUOTED_BYTES;
}

/* Reads a number such as 12 or 0.815 much faster than delimited_number. Each decimal is worth a
 * tenth of the one before, and those below a nanosecond are worth nothing. */
static bool parse_plain_number(struct field field, char decimal_mark, int64_t unit_ns,
                               int64_t *value_us)
{
    const char *at = field.text;
    const char *end = at + field.length;
    uint64_t ns = 0;
    while (at < end && is_digit(*at))
        ns = ns * 10 + (uint64_t)(*at++ - '0');
    if (at == field.text || at - field.text > PLAIN_DIGITS || unit_ns == 0)
        return false;
    uint64_t place_ns = (uint64_t)unit_ns;
    ns *= place_ns;
    if (at < end && *at == (decimal_mark != 0 ? decimal_mark : '.'))
        for (at++; at < end && is_digit(*at); at++)
            ns += (uint64_t)(*at - '0') * (place_ns /= 10);
    *value_us = (int64_t)((ns + NS_PER_US / 2) / NS_PER_US);
    return at == end && *value_us <= MAX_SPAN_S * US_PER_S;
}

/* A unit after the value replaces the column's. */
static bool parse_any_number(struct field field, char decimal_mark, int64_t unit_ns,
                             int64_t *value_us, struct error *error)
{
    char text[128];
    const char *rest;
    double value;
    if (field.length >= sizeof text || memchr(field.text, '\0', field.length) != NULL)
        return FAIL(error, "\"%.*s\" is not a number", shown(field), field.text);
    *(char *)mempcpy(text, field.text, field.length) = '\0';
    if (!delimited_number(text, decimal_mark, &value, &rest, error))
        return false;
    if (*rest != '\0')
        unit_ns = strpbrk(rest, "0123456789 ") == NULL ? unit_ns_named_in(rest) : 0;
    if (unit_ns == 0)
        return FAIL(error, "\"%.*s\" is no number of ns, us, ms or s", shown(field), field.text);
    value *= (double)unit_ns / NS_PER_US;
    if (value < 0 || value > (double)(MAX_SPAN_S * US_PER_S))
        return FAIL(error, "%.*s is %s", shown(field), field.text,
                    value < 0 ? "negative" : "over 100 days");
    *value_us = llround(value);
    return true;
}

static bool parse_microseconds(struct field field, char decimal_mark, int64_t unit_ns,
                               int64_t *value_us, struct error *error)
{
    return parse_plain_number(field, decimal_mark, unit_ns, value_us) ||
           parse_any_number(field, decimal_mark, unit_ns, value_us, error);
}

static bool parse_time(const struct list_reader *reader, struct field field, int64_t *time_us,
                       struct error *error)
{
    if (reader->columns.time_unit_ns > 0)
        return parse_microseconds(field, reader->layout->decimal_mark, reader->columns.time_unit_ns,
                                  time_us, error);
    struct timestamp timestamp;
    if (!timestamp_parse(field.text, field.length, &timestamp) || timestamp.unix_us < 0)
        return FAIL(error, "\"%.*s\" is not a time", shown(field), field.text);
    *time_us = timestamp.unix_us;
    return true;
}

static bool parse_outcome(struct field success, uint8_t *outcome, struct error *error)
{
    static const char *const words[] = {"true", "false", "t", "f", "1", "0", "yes", "no"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (field_is(success, words[i])) {
            *outcome = i % 2 == 0 ? OUTCOME_SUCCESS : OUTCOME_OTHER;
            return true;
        }
    }
    return FAIL(
        error,
        "\"%.*s\" does not tell whether it succeeded, as true, false, t, f, 1, 0, yes or no "
        "would",
        shown(success), success.text);
}

/* A failure needs no latency. */
static bool parse_latency(const struct list_reader *reader, const struct list_fields *fields,
                          struct row *row, struct error *error)
{
    *row = (struct row){.outcome = OUTCOME_SUCCESS};
    if (fields->latency.length == 0 && reader->columns.success != NO_COLUMN &&
        parse_outcome(fields->success, &row->outcome, error) && row->outcome != OUTCOME_SUCCESS)
        return true;
    return parse_microseconds(fields->latency, reader->layout->decimal_mark,
                              reader->columns.unit_ns, &row->latency_us, error);
}

static bool parse_ending(const struct list_reader *reader, const struct list_fields *fields,
                         struct row *row, struct error *error)
{
    const struct list_columns *columns = &reader->columns;
    if (columns->time != NO_COLUMN) {
        if (!parse_time(reader, fields->time, &row->end_us, error))
            return false;
        row->end_us += columns->time_is_start ? row->latency_us : 0;
    }
    return columns->success == NO_COLUMN || parse_outcome(fields->success, &row->outcome, error);
}

/* False if its time is too far from the first row's. */
static bool add_row(struct list_reader *reader, int lane, const struct row *row)
{
    struct list_batch *batch = &reader->batches[lane];
    if (reader->rows == 0)
        reader->first_us = row->end_us;
    if (reader->columns.time_unit_ns == 0 &&
        llabs(row->end_us - reader->first_us) > MAX_SPAN_S * US_PER_S / 2)
        return false;
    MAKE_ROOM(batch->rows, batch->count, batch->capacity);
    batch->rows[batch->count] = *row;
    batch->rows[batch->count++].number = ++reader->rows;
    reader->latest_us = row->latency_us;
    reader->sum_us += reader->sum_us < INT64_MAX / 2 ? row->latency_us : 0;
    return true;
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
    if (reader->columns.latency > 0 && name_has_word(fields->fields[0], TOTAL_WORDS))
        return is_sparser || adds_up || isdigit((unsigned char)*usual->fields[0]);
    return is_sparser && *fields->fields[0] == '\0' && adds_up;
}

static struct field field_of(const struct delimited_row *row, size_t column)
{
    const char *text = delimited_field(row, column);
    return (struct field){text, strlen(text)};
}

static bool add_any_row(struct list_reader *reader, int lane, const struct delimited_row *split,
                        struct error *error)
{
    const struct list_columns *columns = &reader->columns;
    const struct table_layout *layout = reader->layout;
    /* A delimiter too many or too few shifts the columns. */
    size_t count = split->count;
    while (count > layout->columns && *split->fields[count - 1] == '\0')
        count--;
    if (count > layout->columns && count > layout->names.count)
        return FAIL(error, "the row has %zu fields, and the table %zu", count, layout->columns);
    struct list_fields fields = {field_of(split, columns->latency), field_of(split, columns->time),
                                 field_of(split, columns->success)};
    struct row row;
    if (!parse_latency(reader, &fields, &row, error))
        return false;
    if (is_total(reader, split, row.latency_us))
        return FAIL(error, "the row sums up the others");
    return parse_ending(reader, &fields, &row, error) &&
           (add_row(reader, lane, &row) ||
            FAIL(error, "%.40s is over 50 days from the first row's time", fields.time.text));
}

static bool take_row(void *context, int lane, const struct delimited_row *fields, bool ended,
                     struct error *error)
{
    struct list_reader *reader = context;
    const struct list_columns *columns = &reader->columns;
    const char *name = table_column_name(reader->layout, columns->latency);
    const char *latency = delimited_field(fields, columns->latency);
    bool is_of_other_metric =
        columns->metric != NO_COLUMN && fields->count > columns->latency &&
        strcmp(delimited_field(fields, columns->metric), columns->wanted_metric) != 0;
    if (delimited_is_filler(fields) || (*name != '\0' && strcmp(latency, name) == 0) ||
        is_of_other_metric || add_any_row(reader, lane, fields, error))
        return true;
    /* Leaving out rows such as "1,234" would drop all the large values. */
    if (reader->layout->decimal_mark == 0 && strchr(latency, ',') != NULL)
        return FAIL_AT(error, reader->path, fields->line_number);
    if (!ended && reader->rows > 0)
        warnings_add(&reader->warnings, WARNING_TRUNCATED, TORN_LINE, reader->path,
                     fields->line_number);
    else
        bad_rows_add(&reader->bad_rows, 1, (struct place){reader->path, fields->line_number},
                     error->message);
    return bad_rows_allowed(&reader->bad_rows, reader->options, error);
}

/* Whether a first field might make its row a filler or a total. It may err towards true, so it
 * looks only for the first three letters of TOTAL_WORDS. */
static bool may_be_no_row(struct field first)
{
    if (first.length == 0 || (unsigned char)*first.text <= ' ' || *first.text == '#' ||
        *first.text == '(' || *first.text == '"' ||
        blank_length(first.text, first.text + first.length) > 0)
        return true;
    uint32_t letters = 0; /* the last three, in lower case */
    for (size_t i = 0; i < first.length; i++) {
        letters = (letters << 8 | (unsigned char)first.text[i] | ' ') & 0xffffff;
        if (letters == LETTERS('t', 'o', 't') || letters == LETTERS('s', 'u', 'm') ||
            letters == LETTERS('m', 'e', 'a') || letters == LETTERS('a', 'v', 'e'))
            return true;
    }
    return false;
}

/* Whatever it takes, take_row would take the same way. It marks a row of another metric as skipped,
 * which no row of a list is. */
static bool parse_plain_row(const void *context, struct plain_fields plain, struct row *row)
{
    const struct list_reader *reader = context;
    const struct list_columns *columns = &reader->columns;
    if (columns->metric != NO_COLUMN) {
        struct field metric = plain_field(plain, columns->metric);
        size_t length = strlen(columns->wanted_metric);
        row->outcome = OUTCOME_SKIPPED;
        if (memmem(metric.text, metric.length, columns->wanted_metric, length) == NULL)
            return true;
        if (metric.length != length)
            return false;
    }
    if (columns->latency != 0 && columns->time != 0 && may_be_no_row(plain_field(plain, 0)))
        return false;
    struct list_fields fields = {plain_field(plain, columns->latency),
                                 plain_field(plain, columns->time),
                                 plain_field(plain, columns->success)};
    struct error unused;
    return parse_latency(reader, &fields, row, &unused) &&
           parse_ending(reader, &fields, row, &unused);
}

static bool take_plain_row(void *context, int lane, const struct row *row)
{
    return row->outcome == OUTCOME_SKIPPED || add_row(context, lane, row);
}

static void tally_batch(void *context, int lane)
{
    struct list_reader *reader = context;
    struct list_batch *batch = &reader->batches[lane];
    row_tally_add(reader->tally, lane, batch->rows, batch->count);
    batch->count = 0;
}

static bool report_list(struct list_reader *reader, struct run *run, struct error *error)
{
    run->source = xstrdup(reader->path);
    if (reader->rows == 0 && reader->bad_rows.count == 0 && reader->columns.metric != NO_COLUMN)
        return FAIL(error, "%s has no rows of the metric %s; choose another with --column",
                    reader->path, reader->columns.wanted_metric);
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
    run->provenance.form = reader->columns.description;
    if (reader->rows > FEWEST_TO_SUM &&
        sums_up(reader->latest_us, reader->sum_us - reader->latest_us, reader->rows - 1, false))
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "the last row counts as a latency, but equals the sum of the others; remove "
                     "it if it is a total");
    run->sampling.rows = reader->rows;
    bad_rows_warn(&reader->bad_rows, &run->warnings);
    warnings_add_all(&run->warnings, &reader->warnings);
    if (run->measures[MEASURE_LATENCY].mean_us < 10 && reader->columns.unit_ns != NS_PER_US)
        warnings_add(&run->warnings, WARNING_METHOD,
                     "latencies are rounded to whole microseconds, which is coarse for these");
    return true;
}

static bool read_latency_list(const struct read_request *request, struct runs *runs,
                              struct error *error)
{
    static const struct table_visitor visitor = {begin_list, take_row, parse_plain_row,
                                                 take_plain_row, tally_batch};
    const struct source *file = request->files[0];
    struct list_reader reader = {.options = request->options, .path = file->path};
    const char *cut = NULL;
    bool ok;
    do
        ok = table_read(file, &visitor, &reader, request->options->threads, &cut, error);
    while (ok && !row_tally_settle(reader.tally, source_can_reopen(file)));
    for (int lane = 0; lane < MAX_LANES; lane++)
        xfree(reader.batches[lane].rows);
    ok = ok && report_list(&reader, runs_add(runs, &latency_list_reader.kind), error);
    if (ok)
        reader_note_cut(runs, runs->count - 1, cut);
    row_tally_free(reader.tally);
    return ok;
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
