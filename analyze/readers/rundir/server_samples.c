#include "analyze/readers/rundir/rundir.h"

#include <ctype.h>
#include <stdlib.h>

#define MAX_WARNINGS 20
#define MAX_NAME_LENGTH 200
#define TIME_SLACK_S 1e-6
#define LONGEST_SAMPLE_MS 3600000

/* How long after a checkpoint its count of buffers may still arrive. */
#define COUNT_DELAY_S 1.0

struct share {
    uint16_t event;
    float backends;
};

/* The backends of one sample, by wait event. */
struct server_point {
    struct span span;
    size_t first_share;
    size_t share_count;
};

struct server_reader {
    const char *name; /* of the file */
    const struct scope *scope;
    struct run *run;
    int64_t damaged_lines;
    int64_t first_damaged_line;
    double last_end_s; /* 0 before the first sample */
    int64_t last_checkpoint;

    char *names[SERVER_STATS_MAX_EVENTS];
    struct server_point *points;
    size_t point_count;
    struct share *shares;
    size_t share_count;
    struct span *checkpoints;
    size_t checkpoint_count;
    struct tracks tracks;
    size_t track_places[TRACKS_FILE_MAX_TRACKS]; /* by number, from 1; 0 until it is named */
    struct events events;
    struct warnings warnings;
};

struct cursor {
    const char *next;
    const char *end;
};

static bool take(struct cursor *cursor, const char *text)
{
    size_t length = strlen(text);
    if ((size_t)(cursor->end - cursor->next) < length || memcmp(cursor->next, text, length) != 0)
        return false;
    cursor->next += length;
    return true;
}

static bool take_count(struct cursor *cursor, const char *before, int64_t *count)
{
    if (!take(cursor, before))
        return false;
    const char *first = cursor->next;
    for (*count = 0; cursor->next < cursor->end && isdigit((unsigned char)*cursor->next);) {
        if (cursor->next - first == 15)
            return false;
        *count = *count * 10 + (*cursor->next++ - '0');
    }
    return cursor->next > first;
}

static bool take_figure(struct cursor *cursor, double *figure)
{
    int64_t count = 0;
    *figure = NAN;
    if (take(cursor, " -"))
        return true;
    bool ok = take_count(cursor, " ", &count);
    *figure = (double)count;
    return ok;
}

static char *rest_of(const struct cursor *cursor)
{
    return xstrndup(cursor->next, (size_t)(cursor->end - cursor->next));
}

static bool read_event(struct server_reader *reader, struct cursor *cursor)
{
    int64_t number = 0;
    if (!take_count(cursor, " ", &number) || number >= SERVER_STATS_MAX_EVENTS ||
        !take(cursor, " ") || reader->names[number] != NULL ||
        cursor->end - cursor->next > MAX_NAME_LENGTH)
        return false;
    reader->names[number] = rest_of(cursor);
    return true;
}

static bool read_shares(struct cursor *cursor, int64_t polls, struct share *shares, size_t *count)
{
    for (*count = 0; cursor->next < cursor->end; (*count)++) {
        int64_t event = 0;
        int64_t backends = 0;
        if (*count == SERVER_STATS_MAX_EVENTS || polls == 0 || !take_count(cursor, " ", &event) ||
            event >= SERVER_STATS_MAX_EVENTS || !take_count(cursor, ":", &backends))
            return false;
        shares[*count] = (struct share){(uint16_t)event, (float)backends / (float)polls};
    }
    return true;
}

static bool take_span(struct cursor *cursor, struct span *span)
{
    int64_t start_ms = 0;
    int64_t end_ms = 0;
    bool sound = take_count(cursor, " ", &start_ms) && take_count(cursor, " ", &end_ms);
    *span = (struct span){(double)start_ms / 1000, (double)end_ms / 1000};
    return sound && end_ms > start_ms && end_ms - start_ms <= LONGEST_SAMPLE_MS;
}

/* Notes a sound sample, and tells whether it is in the window. */
static bool accept_span(struct server_reader *reader, struct span span)
{
    reader->last_end_s = fmax(reader->last_end_s, span.end_s);
    return scope_has_time(reader->scope, (span.start_s + span.end_s) / 2);
}

static void add_known(struct tracks *tracks, const char *name, const char *unit, struct span span,
                      double value)
{
    if (!isnan(value))
        track_add(tracks_open(tracks, name, unit), (struct reading){span, value});
}

static bool read_sample(struct server_reader *reader, struct cursor *cursor)
{
    struct span span;
    int64_t polls = 0;
    double wal_bytes, buffers, workers;
    struct share shares[SERVER_STATS_MAX_EVENTS];
    size_t count;
    if (!take_span(cursor, &span) || span.start_s < reader->last_end_s ||
        !take_count(cursor, " ", &polls) || !take_figure(cursor, &wal_bytes) ||
        !take_figure(cursor, &buffers) || !take_figure(cursor, &workers) ||
        !read_shares(cursor, polls, shares, &count))
        return false;
    /* Only the first file that has samples gives them. */
    if (!accept_span(reader, span) || reader->run->server.sampled)
        return true;
    *APPEND(reader->points, reader->point_count) =
        (struct server_point){span, reader->share_count, count};
    double active = 0;
    for (size_t i = 0; i < count; i++) {
        *APPEND(reader->shares, reader->share_count) = shares[i];
        active += shares[i].backends;
    }
    struct tracks *tracks = &reader->run->tracks;
    add_known(tracks, TRACK_ACTIVE, "backends", span, active);
    add_known(tracks, TRACK_WAL, "bytes/s", span, wal_bytes / span_length_s(span));
    add_known(tracks, TRACK_BUFFERS_WRITTEN, "buffers/s", span, buffers / span_length_s(span));
    add_known(tracks, TRACK_AUTOVACUUM, "workers", span, polls > 0 ? workers / (double)polls : NAN);
    return true;
}

static bool read_track(struct server_reader *reader, struct cursor *cursor)
{
    int64_t number = 0;
    if (!take_count(cursor, " ", &number) || number >= TRACKS_FILE_MAX_TRACKS ||
        !take(cursor, " ") || reader->track_places[number] != 0 ||
        cursor->end - cursor->next > MAX_NAME_LENGTH)
        return false;
    char *name = rest_of(cursor);
    char *unit = strchr(name, ' ');
    if (unit != NULL)
        *unit++ = '\0';
    if (tracks_find(&reader->tracks, name) != NULL)
        return false;
    tracks_open(&reader->tracks, name, unit);
    reader->track_places[number] = reader->tracks.count;
    return true;
}

static bool take_value(struct cursor *cursor, double *value)
{
    char word[32];
    size_t length = 0;
    while (cursor->next < cursor->end && *cursor->next != ' ' && length < sizeof word - 1)
        word[length++] = *cursor->next++;
    word[length] = '\0';
    char *end;
    *value = strtod(word, &end);
    return length > 0 && end == word + length && fabs(*value) < 1e18;
}

static bool read_values(struct server_reader *reader, struct cursor *cursor)
{
    struct span span;
    double values[TRACKS_FILE_MAX_TRACKS];
    for (size_t i = 0; i < reader->tracks.count; i++)
        values[i] = NAN;
    if (!take_span(cursor, &span))
        return false;
    for (int64_t number = 0; cursor->next < cursor->end;) {
        if (!take_count(cursor, " ", &number) || number >= TRACKS_FILE_MAX_TRACKS ||
            reader->tracks.count == 0 || reader->track_places[number] == 0)
            return false;
        size_t place = reader->track_places[number] - 1;
        const struct track *track = &reader->tracks.items[place];
        if (!take(cursor, ":") || !take_value(cursor, &values[place]) ||
            track_index_after(track, span.start_s + TIME_SLACK_S) < track->count)
            return false;
    }
    bool wanted = accept_span(reader, span);
    for (size_t i = 0; wanted && i < reader->tracks.count; i++)
        if (!isnan(values[i]))
            track_add(&reader->tracks.items[i], (struct reading){span, values[i]});
    return true;
}

static bool read_event_line(struct server_reader *reader, const struct cursor *cursor)
{
    struct event event;
    if (!event_parse(cursor->next, (size_t)(cursor->end - cursor->next), &event))
        return false;
    if (event.kind == EVENT_KIND_COUNT)
        event_free(&event);
    else
        events_add(&reader->events, event);
    return true;
}

static bool read_checkpoint(struct server_reader *reader, struct cursor *cursor)
{
    int64_t number = 0;
    int64_t start_ms = 0;
    int64_t end_ms = 0;
    if (!take_count(cursor, " ", &number) || !take_count(cursor, " ", &start_ms) ||
        !take_count(cursor, " ", &end_ms) || cursor->next != cursor->end || end_ms < start_ms)
        return false;
    if (reader->checkpoint_count == 0 || number != reader->last_checkpoint)
        APPEND(reader->checkpoints, reader->checkpoint_count)->start_s = 0;
    reader->last_checkpoint = number;
    reader->checkpoints[reader->checkpoint_count - 1] =
        (struct span){(double)start_ms / 1000, (double)end_ms / 1000};
    return true;
}

static bool read_record(struct server_reader *reader, struct cursor *cursor)
{
    if (take(cursor, "sample"))
        return read_sample(reader, cursor);
    if (take(cursor, "checkpoint"))
        return read_checkpoint(reader, cursor);
    if (take(cursor, "event"))
        return read_event(reader, cursor);
    if (take(cursor, "track"))
        return read_track(reader, cursor);
    if (take(cursor, "values"))
        return read_values(reader, cursor);
    if (cursor->next < cursor->end && *cursor->next == '{')
        return read_event_line(reader, cursor);
    if (!take(cursor, "warning "))
        return cursor->next == cursor->end;
    if (reader->warnings.count < MAX_WARNINGS) {
        const char *message = rest_of(cursor);
        warnings_add(&reader->warnings, warning_code_of_sampler(message), "%s", message);
    }
    return true;
}

/* Wait events with the same name share a track. That includes all whose name was lost to damage. */
static const char *name_of(const struct server_reader *reader, size_t event)
{
    return reader->names[event] != NULL ? reader->names[event] : "unknown";
}

static void report_wait(const struct server_reader *reader, const char *name, struct track *track)
{
    bool is_named[SERVER_STATS_MAX_EVENTS];
    for (size_t event = 0; event < SERVER_STATS_MAX_EVENTS; event++)
        is_named[event] = strcmp(name_of(reader, event), name) == 0;
    struct reading open = {0};
    for (size_t i = 0; i < reader->point_count; i++) {
        const struct server_point *point = &reader->points[i];
        struct reading reading = {point->span, 0};
        for (size_t j = point->first_share; j < point->first_share + point->share_count; j++)
            reading.value += is_named[reader->shares[j].event] ? reader->shares[j].backends : 0;
        if (i > 0 && reading.value == 0 && open.value == 0 &&
            open.span.end_s == reading.span.start_s)
            reading.span.start_s = open.span.start_s;
        else if (i > 0)
            track_add(track, open);
        open = reading;
    }
    track_add(track, open);
}

static void report_waits(const struct server_reader *reader, struct tracks *tracks)
{
    bool seen[SERVER_STATS_MAX_EVENTS] = {0};
    for (size_t i = 0; i < reader->share_count; i++)
        seen[reader->shares[i].event] |= reader->shares[i].backends > 0;
    for (size_t event = 0; event < SERVER_STATS_MAX_EVENTS; event++) {
        if (!seen[event])
            continue;
        char *name = xformat(WAIT_TRACK_PREFIX "%s", name_of(reader, event));
        if (tracks_find(tracks, name) == NULL)
            report_wait(reader, name_of(reader, event), tracks_open(tracks, name, "backends"));
    }
}

/* When checkpoints follow each other without a pause, only the later one's start tells where the
 * earlier one ended. */
static void report_checkpoints(const struct server_reader *reader, struct events *events)
{
    double earliest_s = 0;
    for (size_t i = 0; i < reader->checkpoint_count; i++) {
        const struct span *checkpoint = &reader->checkpoints[i];
        struct span span = scope_clip(reader->scope, *checkpoint);
        span.start_s = fmax(span.start_s, earliest_s);
        if (i + 1 < reader->checkpoint_count && checkpoint[1].start_s > checkpoint->start_s)
            span.end_s = fmin(span.end_s, checkpoint[1].start_s);
        if (span.end_s > span.start_s) {
            events_add(events, (struct event){EVENT_CHECKPOINT, .span = span});
            earliest_s = span.end_s;
        }
    }
}

static void report_events(struct server_reader *reader, struct events *events)
{
    for (size_t i = 0; i < reader->events.count; i++) {
        struct event *event = &reader->events.items[i];
        struct span span = scope_clip(reader->scope, event->span);
        bool is_moment = event->span.start_s == event->span.end_s;
        if (is_moment ? !scope_has_time(reader->scope, event->span.start_s)
                      : span.start_s >= span.end_s)
            continue;
        /* Two events may have the same start once they are cut to the window, and events_add
         * would then keep only one. */
        event->span = span;
        events_insert(events, *event);
    }
}

/* Spreads the count of reading `last` over those from `first` on, which had none. */
static void spread_count(struct track *own, struct track *all, size_t first, size_t last,
                         struct span checkpoint)
{
    struct reading lump = track_at(own, last);
    double buffers = lump.value * span_length_s(lump.span);
    double total_s = 0;
    for (size_t i = first; i <= last; i++)
        total_s += spans_overlap_s(track_at(own, i).span, checkpoint);
    for (size_t i = first; total_s > 0 && i <= last; i++) {
        struct reading old = track_at(own, i);
        double value =
            buffers * spans_overlap_s(old.span, checkpoint) / total_s / span_length_s(old.span);
        size_t same = track_index_after(all, (old.span.start_s + old.span.end_s) / 2);
        track_set_value(own, i, value);
        if (same < all->count)
            track_set_value(all, same, fmax(0, track_at(all, same).value + value - old.value));
    }
}

/* The checkpointer reports its writes only when it pauses. A fast checkpoint never pauses, so its
 * whole count arrives at the end, and would look like a burst of writes. */
static void spread_late_counts(struct run *run)
{
    if (tracks_find(&run->tracks, TRACK_CHECKPOINT_BUFFERS) == NULL ||
        tracks_find(&run->tracks, TRACK_BUFFERS_WRITTEN) == NULL)
        return;
    struct track *own = tracks_open(&run->tracks, TRACK_CHECKPOINT_BUFFERS, NULL);
    struct track *all = tracks_open(&run->tracks, TRACK_BUFFERS_WRITTEN, NULL);
    size_t count;
    struct span *checkpoints = events_spans(&run->events, EVENT_CHECKPOINT, &count);
    for (const struct span *span = checkpoints; count > 0; span++, count--) {
        size_t first = track_index_after(own, span->start_s);
        for (size_t i = first;
             i < own->count && track_at(own, i).span.start_s < span->end_s + COUNT_DELAY_S; i++) {
            if (track_at(own, i).value == 0)
                continue;
            if (i > first)
                spread_count(own, all, first, i, *span);
            first = i + 1;
        }
    }
}

static void report_tracks(struct server_reader *reader, struct run *run)
{
    for (size_t i = 0; i < reader->tracks.count; i++) {
        struct track *track = &reader->tracks.items[i];
        if (track->count > 0 && tracks_find(&run->tracks, track->name) == NULL)
            *APPEND(run->tracks.items, run->tracks.count) = *track;
    }
    if (reader->tracks.count > 0)
        spread_late_counts(run);
}

static bool take_line(void *context, const struct line *line, struct error *error)
{
    (void)error;
    struct server_reader *reader = context;
    struct cursor cursor = {line->text, line->text + line->length};
    if (!line->ended)
        warnings_add(&reader->warnings, WARNING_TRUNCATED,
                     "%s ends within a line, which was left out", reader->name);
    else if (!read_record(reader, &cursor) && reader->damaged_lines++ == 0)
        reader->first_damaged_line = line->number;
    return true;
}

void server_samples_read(const struct source *file, const struct scope *scope, bool expects_samples,
                         struct run *run)
{
    struct server_reader *reader =
        &(struct server_reader){.name = file->name, .scope = scope, .run = run};
    const char *cut;
    struct error problem;
    if (!lines_feed(file, take_line, reader, &cut, &problem))
        warnings_add(&run->warnings, WARNING_DAMAGED, "%s", problem.message);
    warnings_add_all(&run->warnings, &reader->warnings);
    if (reader->damaged_lines > 0)
        warnings_add(&run->warnings, WARNING_DAMAGED,
                     "%s, line %" PRId64 ": damaged; left out %" PRId64 " such line%s", file->name,
                     reader->first_damaged_line, reader->damaged_lines,
                     reader->damaged_lines == 1 ? "" : "s");
    if (expects_samples && reader->last_end_s == 0 && reader->warnings.count == 0 &&
        reader->damaged_lines == 0)
        warnings_add(&run->warnings, WARNING_SERVER_STATS, "%s has no samples of the server",
                     file->name);
    if (reader->point_count > 0) {
        run->server.sampled = true;
        report_waits(reader, &run->tracks);
        report_checkpoints(reader, &run->events);
    }
    report_tracks(reader, run);
    report_events(reader, &run->events);
    xfree(reader->points);
    xfree(reader->shares);
}
