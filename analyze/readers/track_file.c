#include "analyze/readers/reader.h"

#include <stdlib.h>

#include "analyze/readers/table/table.h"

#define MAX_TRACKS 10000
#define MAX_SAMPLES 10000000

/* Rows this far outside all runs are not kept. */
#define MARGIN_US (3600 * US_PER_S)

/* sadf's first columns. */
enum {
    SADF_HOST,
    SADF_INTERVAL,
    SADF_TIME,
    SADF_DEVICE,
};

struct track_sample {
    double end_s;    /* from the reader's origin */
    double length_s; /* NAN if the file does not say */
    double value;
};

struct track_samples {
    struct track_sample *items;
    size_t count;
};

struct track_reader {
    const char *path;
    int64_t origin_us; /* all runs lie between these two times */
    int64_t end_us;
    char decimal_mark;
    struct words names; /* of the columns, under the last header */
    bool is_sadf;
    size_t time;
    bool *is_key; /* for each column: it tells apart the rows of one time */
    struct name_index index;
    struct track_samples *tracks;
    size_t track_count;
    size_t sample_count;
    struct time_range range;
    struct text name;
    struct warnings warnings;
};

static bool is_sadf_header(const struct words *names)
{
    return names->count > SADF_DEVICE && strcmp(names->items[SADF_HOST], "hostname") == 0 &&
           strcmp(names->items[SADF_INTERVAL], "interval") == 0;
}

static bool is_capitals(const char *name)
{
    return *name != '\0' && name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")] == '\0';
}

/* sadf names in capitals the columns that say which CPU or device a row is of. */
static bool take_sadf_header(struct track_reader *reader, struct error *error)
{
    reader->is_key = xrealloc(reader->is_key, reader->names.count, sizeof *reader->is_key);
    for (size_t i = 0; i < reader->names.count; i++) {
        const char *name = reader->names.items[i];
        if (strstr(name, "[...]") != NULL)
            return FAIL(error, "it has all CPUs or devices in one row; run sadf -d without -h");
        reader->is_key[i] = is_capitals(name) && (i == SADF_DEVICE || strcmp(name, "DEVICE") == 0);
    }
    reader->time = SADF_TIME;
    return true;
}

static bool read_number(const struct track_reader *reader, const char *field, double *value)
{
    const char *rest;
    struct error unused;
    return delimited_number(field, reader->decimal_mark, value, &rest, &unused) &&
           (*rest == '\0' || strcmp(rest, "%") == 0);
}

static bool repeats_a_time(const struct table_layout *layout, size_t column)
{
    for (size_t i = 1; i < layout->row_count; i++)
        for (size_t j = 0; j < i; j++)
            if (strcmp(delimited_field(&layout->rows[i], column),
                       delimited_field(&layout->rows[j], column)) == 0)
                return true;
    return false;
}

/* Where a time comes several times, columns of text and of identifiers tell its rows apart. */
static void find_keys(struct track_reader *reader, const struct table_layout *layout)
{
    reader->is_key = xcalloc(reader->names.count, sizeof *reader->is_key);
    if (!repeats_a_time(layout, reader->time))
        return;
    for (size_t i = 0; i < reader->names.count; i++) {
        const char *first = delimited_field(&layout->rows[0], i);
        double value;
        bool is_identifier = first[strspn(first, "0123456789")] == '\0' &&
                             name_has_word(reader->names.items[i], " id pid cpu core node ") &&
                             !name_has_word(reader->names.items[i], " pct percent usage time ");
        reader->is_key[i] = i != reader->time && *first != '\0' &&
                            (is_identifier || !read_number(reader, first, &value));
    }
}

static bool take_layout(void *context, const struct table_layout *layout, struct error *error)
{
    struct track_reader *reader = context;
    if (layout->names.count == 0)
        return FAIL(error, "it has no header to name the tracks");
    for (size_t i = 0; i < layout->names.count; i++)
        words_add(&reader->names, "%s", layout->names.items[i]);
    reader->decimal_mark = layout->decimal_mark;
    reader->is_sadf = is_sadf_header(&reader->names);
    if (reader->is_sadf)
        return take_sadf_header(reader, error);
    reader->time = table_find_timestamps(layout);
    if (reader->time == NO_COLUMN)
        return FAIL(error, "it has no column of times such as 2026-01-31 14:02:11, nor one of Unix "
                           "times that is named time or timestamp");
    find_keys(reader, layout);
    return true;
}

/* "vda await", "CPU 0 %user"; sadf's CPU -1 is all of them. */
static const char *track_name(struct track_reader *reader, const struct delimited_row *row,
                              size_t column)
{
    text_clear(&reader->name);
    for (size_t i = 0; i < reader->names.count; i++) {
        const char *key = delimited_field(row, i);
        if (!reader->is_key[i] || (reader->is_sadf && strcmp(key, "-1") == 0))
            continue;
        if (key[strspn(key, "0123456789")] == '\0')
            text_printf(&reader->name, "%s ", reader->names.items[i]);
        text_add(&reader->name, key);
        text_add_char(&reader->name, ' ');
    }
    text_add(&reader->name, reader->names.items[column]);
    return reader->name.data;
}

static bool take_values(struct track_reader *reader, const struct delimited_row *row,
                        struct track_sample sample, struct error *error)
{
    for (size_t i = reader->is_sadf ? SADF_DEVICE : 0; i < reader->names.count; i++) {
        const char *field = delimited_field(row, i);
        if (i == reader->time || reader->is_key[i] || *reader->names.items[i] == '\0')
            continue;
        if (!read_number(reader, field, &sample.value)) {
            const char *rest;
            /* Any other text is a value that is missing, but a number must not go astray. */
            if (reader->decimal_mark == 0 &&
                delimited_number(field, ',', &sample.value, &rest, error) && *rest == '\0')
                return delimited_number(field, 0, &sample.value, &rest, error);
            if (*field >= '0' && *field <= '9' && reader->warnings.count == 0)
                warnings_add(&reader->warnings, WARNING_LEFT_OUT,
                             "%s, line %" PRId64
                             ": values such as \"%.40s\" are no plain numbers, and are left out",
                             reader->path, row->line_number, field);
            continue;
        }
        size_t number = name_index_add(&reader->index, track_name(reader, row, i));
        if (number >= MAX_TRACKS || ++reader->sample_count > MAX_SAMPLES)
            return FAIL(
                error, "it has over %d tracks or %d values within the runs; leave out some columns",
                MAX_TRACKS, MAX_SAMPLES);
        if (number == reader->track_count)
            *APPEND(reader->tracks, reader->track_count) = (struct track_samples){0};
        struct track_samples *track = &reader->tracks[number];
        *APPEND(track->items, track->count) = sample;
    }
    return true;
}

static bool take_row(void *context, int lane, const struct delimited_row *row, bool ended,
                     struct error *error)
{
    struct track_reader *reader = context;
    (void)lane;
    if (reader->is_sadf && row->count > SADF_DEVICE && strcmp(row->fields[0], "# hostname") == 0) {
        words_free(&reader->names);
        for (size_t i = 0; i < row->count; i++)
            words_add(&reader->names, "%s", row->fields[i]);
        return take_sadf_header(reader, error) || FAIL_AT(error, reader->path, row->line_number);
    }
    const char *time = delimited_field(row, reader->time);
    if (delimited_is_filler(row) || strcmp(time, reader->names.items[reader->time]) == 0)
        return true;
    double length_s = NAN;
    /* Restarts and comments have no interval. */
    if (reader->is_sadf &&
        !(read_number(reader, delimited_field(row, SADF_INTERVAL), &length_s) && length_s > 0))
        return true;
    struct timestamp timestamp;
    bool has_time = timestamp_parse(time, strlen(time), &timestamp);
    if (!ended && (!has_time || row->count < reader->names.count)) {
        warnings_add(&reader->warnings, WARNING_TRUNCATED, TORN_LINE, reader->path,
                     row->line_number);
        return true;
    }
    if (!has_time)
        return FAIL(error, "%s, line %" PRId64 ": \"%.40s\" is not a time", reader->path,
                    row->line_number, time);
    time_range_add(&reader->range, timestamp);
    if (timestamp.unix_us < reader->origin_us - MARGIN_US ||
        timestamp.unix_us > reader->end_us + MARGIN_US)
        return true;
    double end_s = (double)(timestamp.unix_us - reader->origin_us) / US_PER_S;
    return take_values(reader, row, (struct track_sample){end_s, length_s, 0}, error) ||
           FAIL_AT(error, reader->path, row->line_number);
}

static int by_time(const void *left, const void *right)
{
    const struct track_sample *a = left;
    const struct track_sample *b = right;
    return ORDER_OF(a->end_s, b->end_s);
}

/* Orders the samples and averages those of one time. Each then covers the time since the one
 * before, unless that is much longer than its neighbours' and so a gap. */
static void settle(struct track_samples *track)
{
    struct track_sample *items = track->items;
    qsort(items, track->count, sizeof *items, by_time);
    size_t kept = 0;
    for (size_t first = 0, end = 0; first < track->count; first = end) {
        double sum = 0;
        for (; end < track->count && items[end].end_s == items[first].end_s; end++)
            sum += items[end].value;
        items[kept] = items[first];
        items[kept++].value = sum / (double)(end - first);
    }
    track->count = kept;
    for (size_t i = 0; i < kept; i++) {
        double before_s = i > 0 ? items[i].end_s - items[i - 1].end_s : INFINITY;
        double usual_s = fmax(i > 1 ? items[i - 1].end_s - items[i - 2].end_s : NAN,
                              i + 1 < kept ? items[i + 1].end_s - items[i].end_s : NAN);
        if (isnan(usual_s))
            usual_s = isfinite(before_s) ? before_s : 1;
        if (!isnan(items[i].length_s))
            usual_s = items[i].length_s;
        items[i].length_s = before_s <= 3 * usual_s ? before_s : usual_s;
    }
}

static void lay_over(const struct track_reader *reader, const char *file_name, struct run *run)
{
    double shift_s = (double)(reader->origin_us - run->coverage.start_unix_us) / US_PER_S;
    struct span window = {run->coverage.from_s, run->coverage.from_s + run->coverage.duration_s};
    size_t own_tracks = run->tracks.count;
    for (size_t i = 0; i < reader->track_count; i++) {
        const char *plain = reader->index.names[i];
        bool is_taken = tracks_find(&(struct tracks){run->tracks.items, own_tracks}, plain) != NULL;
        const char *name = is_taken ? xformat("%s (%s)", plain, file_name) : plain;
        struct track *track = NULL;
        double end_s = window.start_s;
        for (size_t k = 0; k < reader->tracks[i].count && end_s < window.end_s; k++) {
            struct track_sample sample = reader->tracks[i].items[k];
            struct span span = {fmax(sample.end_s + shift_s - sample.length_s, end_s),
                                fmin(sample.end_s + shift_s, window.end_s)};
            if (span.end_s <= span.start_s)
                continue;
            if (track == NULL && (track = tracks_open(&run->tracks, name, NULL))->count > 0)
                break;
            track_add(track, (struct reading){span, sample.value});
            end_s = span.end_s;
        }
    }
}

bool track_file_lay_over(const struct source *file, struct runs *runs, struct error *error)
{
    if (file->is_folder)
        return FAIL(error, "%s is a folder or an archive; name one file", file->path);
    struct track_reader reader = {.path = file->path};
    for (size_t i = 0; i < runs->count; i++) {
        const struct coverage *coverage = &runs->items[i].coverage;
        if (coverage->start_unix_us == UNKNOWN)
            continue;
        int64_t end_us = coverage->start_unix_us +
                         llround(fmin(coverage->from_s + coverage->duration_s, 1e9) * US_PER_S);
        if (reader.end_us == 0 || coverage->start_unix_us < reader.origin_us)
            reader.origin_us = coverage->start_unix_us;
        if (end_us > reader.end_us)
            reader.end_us = end_us;
    }
    static const struct table_visitor visitor = {.begin = take_layout, .take = take_row};
    const char *cut = NULL;
    bool ok = table_read(file, &visitor, &reader, 1, &cut, error) &&
              (reader.range.any || FAIL(error, "%s has no row with a time", file->path));
    for (size_t i = 0; ok && i < reader.track_count; i++)
        settle(&reader.tracks[i]);
    for (size_t i = 0; ok && i < runs->count; i++) {
        struct run *run = &runs->items[i];
        size_t had = run->tracks.count;
        if (run->coverage.start_unix_us != UNKNOWN)
            lay_over(&reader, file->name, run);
        /* A row covers time before its own, so it may meet a run that the range of times misses. */
        if (run->tracks.count == had && time_range_meets_run(&reader.range, file->path, run))
            warnings_add(
                &run->warnings, WARNING_LEFT_OUT,
                "%s has no new numbers for the time of this run; check its dates and its time zone",
                file->path);
    }
    if (cut != NULL)
        warnings_add(&reader.warnings, WARNING_TRUNCATED, "%s: its compressed data ends early",
                     cut);
    warnings_add_all(&runs->warnings, &reader.warnings);
    for (size_t i = 0; i < reader.track_count; i++)
        xfree(reader.tracks[i].items);
    return ok;
}
