/* pgbench's aggregated logs (--aggregate-interval): the thread files of a run in any order, or
 * their concatenation. Checks each line, sums the rows by time, and splits them into runs. */
#include <stdlib.h>

#include "analyze/readers/aggregate/aggregate.h"
#include "analyze/readers/log/log.h"
#include "analyze/readers/reader.h"

#define MAX_INTERVALS 3000000
#define MAX_STEP_S 86400
#define MAX_RUNS 1000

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

    int64_t bad_rows;
    struct error first_bad_row;
    struct warnings torn_lines;
};

/* `error` holds what is wrong with the row. Fails unless bad rows are to be skipped. */
static bool reject_row(struct aggregate_reader *reader, struct place place, struct error *error)
{
    error_add_context(error, "%s, line %" PRId64, place.path, place.line);
    if (!reader->options->skip_bad_rows)
        return FAIL(error, BAD_ROW, error->message);
    if (reader->bad_rows++ == 0)
        reader->first_bad_row = *error;
    return true;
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

static int32_t least(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

/* `next` is the row that follows in the file, or NULL. */
static void release_held_row(struct aggregate_reader *reader, const struct aggregate_row *next)
{
    const struct placed_row *held = &reader->held;
    int32_t before_s =
        reader->has_previous ? step_between(&reader->previous, &held->row) : STEP_UNKNOWN;
    int32_t after_s = next != NULL ? step_between(held, next) : STEP_UNKNOWN;
    buckets_add(&reader->buckets, &held->row, least(before_s, after_s), reader->file,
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

/* Going by the minimum and maximum latency. */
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
    if (!reader_feed_lines(file, take_line, reader, cut, error))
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
    return (a > b) - (a < b);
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
        struct run *run = runs_add(runs, KIND_AGGREGATE_LOG);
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
        warn_of_bad_rows(&runs[i].warnings, reader->bad_rows, reader->first_bad_row.message);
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
    bool ok = true;
    for (; ok && reader.file < request->count; reader.file++)
        ok = read_file(&reader, &cut, error);
    if (ok)
        buckets_sort(&reader.buckets);
    ok = ok && report_runs(&reader, runs, error);
    if (ok)
        add_file_warnings(&reader, runs->items + first, runs->count - first);
    reader_note_cut(runs, first, cut);
    buckets_free(&reader.buckets);
    warnings_free(&reader.torn_lines);
    return ok;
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
    .role = ROLE_LOGS,
    .sniff = sniff_aggregate_log,
    .read = read_aggregate_log,
};
