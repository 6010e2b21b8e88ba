/* pgbench's aggregated logs (--aggregate-interval): the thread files of a run in any order, or
 * their concatenation. Checks each line, sums the rows by time, and splits them into runs. */
#include <stdlib.h>

#include "analyze/readers/aggregate/aggregate.h"
#include "analyze/readers/log/log.h"

#define MAX_INTERVALS 3000000
#define MAX_STEP_S 86400
#define MAX_RUNS 1000
#define SNIFFED_LINES (MAX_HEADINGS + 64)
#define LAST_UNIX_TIME_S 1e11
#define LARGEST_COUNT 1e15
#define LARGEST_SUM 1e36

/* Spreadsheets round large sums to three digits. */
#define SUM_TOLERANCE 0.01

enum aggregate_column {
    AT_START,
    AT_COUNT,
    AT_LATENCY, /* each set of sums is: sum, sum of squares, minimum, maximum */
    AT_LAG = AT_LATENCY + 4,
    AT_SKIPPED = AT_LAG + 4,
    AT_RETRIED,
    AT_RETRIES,
    AT_SERIALIZATION,
    AT_DEADLOCK,
    AT_OTHER,
    ROW_COLUMNS,
};

/* pgbench 9.3 to 14 write 6 columns, 10 under -R, and 11 under -R and -L, where the count includes
 * the skips. Versions 15 to 18 write 15 columns and count only successes, and 19 adds a 16th. */
static bool is_layout(size_t width)
{
    return width == 6 || width == 10 || width == 11 || width == 15 || width == 16;
}

static bool read_columns(const struct fields *fields, double *columns, struct error *error)
{
    for (size_t i = 0; i < fields->count; i++) {
        struct field field = fields->items[i];
        bool is_sum = i >= AT_LATENCY && i < AT_SKIPPED && (i - AT_LATENCY) % 4 < 2;
        int64_t whole = 0;
        if (field_integer(field, &whole))
            columns[i] = (double)whole;
        else if (!is_sum || !field_number(field, &columns[i]))
            columns[i] = -1;
        if (columns[i] < 0 || columns[i] > (is_sum ? LARGEST_SUM : LARGEST_COUNT))
            return FAIL(error, "column %zu, \"%.*s\", is not a whole number in range", i + 1,
                        field.length < 40 ? (int)field.length : 40, field.text);
    }
    return true;
}

static struct sums sums_at(const double *columns)
{
    return (struct sums){columns[0], columns[1], columns[2], columns[3]};
}

static bool sums_agree(const struct sums *sums, double count)
{
    if (count == 0)
        return sums->sum_us == 0;
    double slack = 1 + SUM_TOLERANCE;
    return sums->min_us <= sums->max_us && sums->min_us * count <= sums->sum_us * slack &&
           sums->sum_us <= sums->max_us * count * slack;
}

/* Fails unless the fields are a row, and its figures agree with each other. */
static bool aggregate_row_parse(const struct fields *fields, struct aggregate_row *row,
                                struct error *error)
{
    double columns[ROW_COLUMNS] = {0};
    if (!is_layout(fields->count))
        return FAIL(error, "it has %zu columns, and an aggregated log has 6, 10, 11, 15 or 16",
                    fields->count);
    if (!read_columns(fields, columns, error))
        return false;
    if (columns[AT_START] > LAST_UNIX_TIME_S)
        return FAIL(error, "%.0f is not a time in seconds", columns[AT_START]);
    *row = (struct aggregate_row){
        .start_s = (int64_t)columns[AT_START],
        .width = (int)fields->count,
        .ends_in_zero = columns[fields->count - 1] == 0,
        .tally =
            {
                .successes = columns[AT_COUNT],
                .skipped = columns[AT_SKIPPED],
                .failed = columns[AT_SERIALIZATION] + columns[AT_DEADLOCK] + columns[AT_OTHER],
                .retried = columns[AT_RETRIED],
                .retries = columns[AT_RETRIES],
                .latency = sums_at(columns + AT_LATENCY),
                .lag = sums_at(columns + AT_LAG),
            },
    };
    /* Up to pgbench 14, the count includes skips. */
    if (row->width == 11)
        row->tally.successes -= row->tally.skipped;
    if (row->tally.successes < 0)
        return FAIL(error, "it has more skips than transactions");
    return sums_agree(&row->tally.latency, row->tally.successes) ||
           FAIL(error, "its count and sum give a mean latency outside its minimum and maximum");
}

/* The largest value that `count` values with these sums can have (Samuelson's inequality). */
static double highest_possible_us(const struct sums *sums, double count)
{
    double mean_us = sums->sum_us / count;
    double spread = sums->sum_squares * (1 + SUM_TOLERANCE) - mean_us * sums->sum_us;
    return mean_us + sqrt(spread);
}

/* Whether its last field cannot have lost a digit, because one more would contradict the others. */
static bool aggregate_row_is_surely_whole(const struct aggregate_row *row)
{
    const struct point *tally = &row->tally;
    /* A field that is "0" is whole, since no longer number starts with 0. */
    if (row->ends_in_zero)
        return true;
    if (row->width == 11)
        return 10 * tally->skipped > tally->successes + tally->skipped;
    const struct sums *last = row->width == 6 ? &tally->latency : &tally->lag;
    return row->width <= 10 && 10 * last->max_us > highest_possible_us(last, tally->successes);
}

static bool recognise_row(const char *line, size_t length, int64_t *start_s)
{
    struct fields fields;
    struct aggregate_row row;
    struct error ignored;
    fields_split(line, length, &fields);
    if (!aggregate_row_parse(&fields, &row, &ignored))
        return false;
    *start_s = row.start_s;
    if (row.width > 6 || row.start_s >= FIRST_UNIX_S)
        return true;
    /* A per-transaction row has its script's number where this has the sum of squares. */
    const struct sums *latency = &row.tally.latency;
    return latency->min_us > 0 && latency->sum_squares > UINT16_MAX &&
           latency->sum_squares * row.tally.successes >= latency->sum_us * latency->sum_us;
}

size_t aggregate_rows_in_head(const struct sniffing *sniffing, int64_t *first_s)
{
    struct line_walk lines = lines_in(sniffing->head, sniffing->length);
    size_t rows = 0;
    for (struct line line; lines.number < SNIFFED_LINES && line_walk_next(&lines, &line);) {
        int64_t start_s;
        if (line.ended && recognise_row(line.text, line.length, &start_s) && rows++ == 0)
            *first_s = start_s;
    }
    return rows;
}

struct placed_row {
    struct aggregate_row row;
    struct place place;
    int32_t missing_next;
};

struct aggregate_reader {
    const struct input_options *options;
    const struct source *const *files;
    size_t file; /* the current one */
    struct place place;
    struct headings headings; /* of the current file */
    struct buckets buckets;

    /* A row is held back until the next one shows whether its time is in line. */
    bool holding;
    struct placed_row held;
    bool has_previous;
    struct placed_row previous;
    int64_t previous_step_s; /* from the row before that; 0 if there was none */

    struct bad_rows bad_rows;
    struct warnings torn_lines;
};

/* `error` holds what is wrong with the row. Fails unless bad rows are to be skipped. */
static bool reject_row(struct aggregate_reader *reader, struct place place, struct error *error)
{
    bad_rows_add(&reader->bad_rows, 1, place, error->message);
    return bad_rows_allowed(&reader->bad_rows, reader->options, error);
}

/* The interval's length if `later` follows `earlier` in one thread's log. */
static int32_t step_between(const struct placed_row *earlier, const struct aggregate_row *later)
{
    int64_t distance_s = later->start_s - earlier->row.start_s;
    if (distance_s <= 0 || distance_s > MAX_STEP_S || later->width != earlier->row.width)
        return STEP_UNKNOWN;
    /* What was left out in between may have been a row, or only a stray line. */
    return earlier->missing_next == 0 ? (int32_t)distance_s : STEP_UNKNOWN;
}

/* `next` is the row that follows in the file, or NULL. */
static void release_held_row(struct aggregate_reader *reader, const struct aggregate_row *next)
{
    const struct placed_row *held = &reader->held;
    int32_t before_s =
        reader->has_previous ? step_between(&reader->previous, &held->row) : STEP_UNKNOWN;
    int32_t after_s = next != NULL ? step_between(held, next) : STEP_UNKNOWN;
    buckets_add(&reader->buckets, &held->row, (int32_t)min_int64(before_s, after_s), reader->file,
                held->place.line);
    buckets_note_missing(&reader->buckets, held->missing_next);
    reader->previous = *held;
    reader->previous_step_s = before_s != STEP_UNKNOWN ? before_s : 0;
    reader->has_previous = true;
    reader->holding = false;
}

/* Whether the rows on both sides of the held one are in step, and it is not. */
static bool held_row_is_stray(const struct aggregate_reader *reader,
                              const struct aggregate_row *next)
{
    const struct aggregate_row *previous = &reader->previous.row;
    const struct aggregate_row *held = &reader->held.row;
    int64_t step_s = reader->previous_step_s;
    if (!reader->has_previous || next->width != previous->width)
        return false;
    if (held->width != previous->width)
        return true;
    return step_s > 0 && next->start_s == previous->start_s + 2 * step_s &&
           (held->start_s < previous->start_s || held->start_s > next->start_s);
}

static bool drop_stray_row(struct aggregate_reader *reader, struct error *error)
{
    const struct aggregate_row *previous = &reader->previous.row;
    const struct aggregate_row *held = &reader->held.row;
    if (held->width != previous->width)
        error_set(error, "it has %d columns, and the rows around it have %d", held->width,
                  previous->width);
    else
        error_set(error, "its time is %" PRId64 ", but the rows around it leave room for %" PRId64,
                  held->start_s, previous->start_s + reader->previous_step_s);
    reader->previous.missing_next += 1 + reader->held.missing_next;
    buckets_note_missing(&reader->buckets, reader->previous.missing_next);
    reader->holding = false;
    return reject_row(reader, reader->held.place, error);
}

static bool take_row(struct aggregate_reader *reader, const struct aggregate_row *row,
                     struct error *error)
{
    if (reader->holding && held_row_is_stray(reader, row) && !drop_stray_row(reader, error))
        return false;
    if (reader->holding)
        release_held_row(reader, row);
    reader->held = (struct placed_row){*row, reader->place, 0};
    reader->holding = true;
    return reader->buckets.sums.count <= MAX_INTERVALS ||
           FAIL(error, "%s, line %" PRId64 ": a log may have at most %d intervals; split it",
                reader->place.path, reader->place.line, MAX_INTERVALS);
}

/* Whether the header gives the minimum and maximum latency a unit other than microseconds, as in
 * "min_ms max_ms". */
static bool names_another_unit(const struct fields *header)
{
    double unit_us = header->count >= 6 ? field_unit_us(header->items[4]) : 0;
    return unit_us > 0 && unit_us != 1 && field_unit_us(header->items[5]) == unit_us;
}

static bool take_line(void *context, const struct line *line, struct error *error)
{
    struct aggregate_reader *reader = context;
    reader->place.line = line->number;
    struct fields fields;
    fields_split(line->text, line->length, &fields);
    if (headings_excuse(&reader->headings, &fields))
        return true;
    if (!reader->holding && headings_add(&reader->headings, &fields))
        return !names_another_unit(&fields) ||
               FAIL(
                   error,
                   "%s, line %" PRId64
                   ": the header names another unit, but an aggregated log must be in microseconds",
                   reader->place.path, line->number);
    struct aggregate_row row;
    bool sound = aggregate_row_parse(&fields, &row, error);
    bool surely_whole = sound && reader->holding && row.width == reader->held.row.width &&
                        aggregate_row_is_surely_whole(&row);
    if (!line->ended && !surely_whole) {
        warnings_add(&reader->torn_lines, WARNING_CUT_SHORT, TORN_LINE, reader->place.path,
                     reader->place.line);
        return true;
    }
    if (sound)
        return take_row(reader, &row, error);
    if (reader->holding && reader->held.missing_next < MAX_INTERVALS)
        reader->held.missing_next++;
    return reject_row(reader, reader->place, error);
}

static bool read_file(struct aggregate_reader *reader, const char **cut, struct error *error)
{
    const struct source *file = reader->files[reader->file];
    reader->place.path = file->path;
    reader->headings.count = 0;
    reader->has_previous = false;
    if (!lines_feed(file, take_line, reader, cut, error))
        return false;
    if (reader->holding)
        release_held_row(reader, NULL);
    return true;
}

/* One row with no neighbour in time or layout, in a log that has others. */
static bool is_lone_row(const struct buckets *buckets, size_t first, size_t length)
{
    return length == 1 && buckets->sums.count > 2 &&
           bucket_fact(buckets, first, BUCKET_ROWS) == 1 &&
           bucket_fact(buckets, first, BUCKET_STEP_S) == STEP_UNKNOWN;
}

static int compare_starts(const void *left, const void *right)
{
    int64_t a = ((const struct run *)left)->coverage.start_unix_us;
    int64_t b = ((const struct run *)right)->coverage.start_unix_us;
    return ORDER_OF(a, b);
}

static bool report_runs(struct aggregate_reader *reader, struct runs *runs, struct error *error)
{
    struct buckets *buckets = &reader->buckets;
    size_t first_run = runs->count;
    size_t length = 0;
    for (size_t first = 0; first < buckets->sums.count; first += length) {
        struct place place = {reader->files[bucket_fact(buckets, first, BUCKET_FILE)]->path,
                              bucket_fact(buckets, first, BUCKET_LINE)};
        length = buckets_run_length(buckets, first);
        if (is_lone_row(buckets, first, length)) {
            error_set(error, "its time, %" PRId64 ", or its layout fits no other row",
                      bucket_fact(buckets, first, BUCKET_START_S));
            if (!reject_row(reader, place, error))
                return false;
            continue;
        }
        if (runs->count - first_run == MAX_RUNS)
            return FAIL(error, "%s: its times fall into more than %d runs; are rows missing?",
                        reader->files[0]->path, MAX_RUNS);
        struct run *run = runs_add(runs, &aggregate_log_reader.kind);
        run->source = xstrdup(place.path);
        if (!buckets_report_run(buckets, first, length, reader->options, run, error))
            return FAIL_IN(error, "%s", run->source);
    }
    if (runs->count == first_run)
        return FAIL(error,
                    "%s: the log has no whole row; a run shorter than --aggregate-interval "
                    "leaves none",
                    reader->files[0]->path);
    qsort(runs->items + first_run, runs->count - first_run, sizeof *runs->items, compare_starts);
    return true;
}

static void add_file_warnings(const struct aggregate_reader *reader, struct run *runs, size_t count)
{
    warnings_add_all(&runs[count - 1].warnings, &reader->torn_lines);
    for (size_t i = 0; i < count; i++) {
        bad_rows_warn(&reader->bad_rows, &runs[i].warnings);
        if (count > 1)
            warnings_add(&runs[i].warnings, WARNING_SPLIT,
                         "%s holds %zu runs, going by gaps in time and changes of layout; this is "
                         "run %zu",
                         runs[i].source, count, i + 1);
    }
}

static bool read_aggregate_log(const struct read_request *request, struct runs *runs,
                               struct error *error)
{
    if (request->options->scope.script != UNKNOWN)
        return FAIL(error, "%s: an aggregated log does not tell scripts apart; leave out --script",
                    request->files[0]->path);
    struct aggregate_reader reader = {.options = request->options, .files = request->files};
    size_t first = runs->count;
    const char *cut = NULL;
    for (; reader.file < request->count; reader.file++)
        if (!read_file(&reader, &cut, error))
            return false;
    buckets_sort(&reader.buckets);
    if (!report_runs(&reader, runs, error))
        return false;
    add_file_warnings(&reader, runs->items + first, runs->count - first);
    reader_note_cut(runs, first, cut);
    buckets_free(&reader.buckets);
    return true;
}

static enum likeness sniff_aggregate_log(struct sniffing *sniffing)
{
    size_t rows = aggregate_rows_in_head(sniffing, &sniffing->early_s);
    if (rows == 0)
        return LIKENESS_NONE;
    struct log_head head;
    log_head_read(sniffing->head, sniffing->length, &head);
    if (rows * 2 >= head.other_lines)
        return LIKENESS_SURE;
    return sniffing->is_expected ? LIKENESS_SOME : LIKENESS_NONE;
}

const struct reader aggregate_log_reader = {
    .name = "pgbench log",
    .kind = {.name = "aggregate-log",
             .title = "aggregated log",
             .detail = 6,
             .is_of_pgbench = true,
             .is_pgbench_log = true,
             .sums_intervals = true,
             .counts_seconds = true},
    .role = ROLE_LOGS,
    .sniff = sniff_aggregate_log,
    .read = read_aggregate_log,
};
