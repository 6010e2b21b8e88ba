#include "analyze/model/track.h"

#include <strings.h>

/* A sample is longer than a second only if polls went unanswered, and then says little about most
 * of its time. */
#define MAX_WAIT_WEIGHT_S 2.0

const struct track *tracks_find(const struct tracks *tracks, const char *name)
{
    for (size_t i = 0; i < tracks->count; i++)
        if (strcmp(tracks->items[i].name, name) == 0)
            return &tracks->items[i];
    return NULL;
}

struct track *tracks_open(struct tracks *tracks, const char *name, const char *unit)
{
    const struct track *found = tracks_find(tracks, name);
    if (found != NULL)
        return &tracks->items[found - tracks->items];
    struct track *track = APPEND(tracks->items, tracks->count);
    track->name = xstrdup(name);
    track->unit = xstrdup_or_null(unit);
    return track;
}

void tracks_shift(struct tracks *tracks, double by_s)
{
    for (size_t i = 0; i < tracks->count; i++) {
        struct track *track = &tracks->items[i];
        for (size_t j = 0; j < track->count; j++)
            column_set(&track->starts_s, track->count, j, column_at(&track->starts_s, j) + by_s);
    }
}

void tracks_free(struct tracks *tracks)
{
    for (size_t i = 0; i < tracks->count; i++) {
        struct track *track = &tracks->items[i];
        column_free(&track->starts_s);
        column_free(&track->lengths_s);
        column_free(&track->values);
    }
    *tracks = (struct tracks){0};
}

void track_add(struct track *track, struct reading reading)
{
    size_t end = track->count++;
    column_set(&track->starts_s, end, end, reading.span.start_s);
    column_set(&track->lengths_s, end, end, span_length_s(reading.span));
    column_set(&track->values, end, end, reading.value);
}

struct reading track_at(const struct track *track, size_t index)
{
    double start_s = column_at(&track->starts_s, index);
    return (struct reading){{start_s, start_s + column_at(&track->lengths_s, index)},
                            column_at(&track->values, index)};
}

void track_set_value(struct track *track, size_t index, double value)
{
    column_set(&track->values, track->count, index, value);
}

size_t track_index_after(const struct track *track, double time_s)
{
    size_t first = 0;
    for (size_t end = track->count; first < end;) {
        size_t middle = (first + end) / 2;
        if (track_at(track, middle).span.end_s <= time_s)
            first = middle + 1;
        else
            end = middle;
    }
    return first;
}

double track_mean(const struct track *track, struct span span)
{
    size_t first = track_index_after(track, span.start_s);
    double sum = 0;
    double known_s = 0;
    for (size_t i = first; i < track->count && track_at(track, i).span.start_s < span.end_s; i++) {
        struct reading reading = track_at(track, i);
        double overlap_s = spans_overlap_s(reading.span, span);
        sum += reading.value * overlap_s;
        known_s += overlap_s;
    }
    return known_s > 0 ? sum / known_s : NAN;
}

const char *track_wait_event(const struct track *track)
{
    if (!starts_with(track->name, WAIT_TRACK_PREFIX))
        return NULL;
    return track->name + strlen(WAIT_TRACK_PREFIX);
}

double wait_track_backend_s(const struct track *track)
{
    double backend_s = 0;
    for (size_t i = 0; i < track->count; i++)
        backend_s +=
            column_at(&track->values, i) * fmin(column_at(&track->lengths_s, i), MAX_WAIT_WEIGHT_S);
    return backend_s;
}

const char *wait_event_latest_name(const char *event)
{
    static const char *const renamed[][2] = {
        {"LWLock:BufferIO", "IPC:BufferIO"},
        {"BufferPin:BufferPin", "Buffer:BufferCleanup"},
        {"IPC:HashGrowBatchesAllocate", "IPC:HashGrowBatchesReallocate"},
        {"IPC:HashGrowBucketsAllocate", "IPC:HashGrowBucketsReallocate"},
        {"IO:RelationMapSync", "IO:RelationMapReplace"},
    };
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(event, renamed[i][0]) == 0)
            return renamed[i][1];
    return event;
}

bool same_wait_event(const char *a, const char *b)
{
    return strcasecmp(wait_event_latest_name(a), wait_event_latest_name(b)) == 0;
}

static size_t place_after(const struct events *events, double start_s)
{
    size_t place = events->count;
    while (place > 0 && events->items[place - 1].span.start_s > start_s)
        place--;
    return place;
}

void events_add(struct events *events, struct event event)
{
    size_t place = place_after(events, event.span.start_s);
    for (size_t i = place; i > 0 && events->items[i - 1].span.start_s == event.span.start_s; i--) {
        struct event *old = &events->items[i - 1];
        if (old->kind == event.kind && same_text(old->subject, event.subject)) {
            event_free(old);
            *old = event;
            return;
        }
    }
    events_insert(events, event);
}

void events_insert(struct events *events, struct event event)
{
    size_t place = place_after(events, event.span.start_s);
    events->items = array_grow(events->items, events->count, sizeof event);
    memmove(&events->items[place + 1], &events->items[place],
            (events->count++ - place) * sizeof event);
    events->items[place] = event;
}

double events_downtime_s(const struct events *events, struct span span)
{
    double total_s = 0;
    for (size_t i = 0; i < events->count; i++) {
        if (events->items[i].kind != EVENT_SERVER_DOWN)
            continue;
        total_s += spans_overlap_s(events->items[i].span, span);
        /* Several shards, or the server's log, may tell of the same outage. */
        span.start_s = fmax(span.start_s, events->items[i].span.end_s);
    }
    return total_s;
}

struct span *events_spans(const struct events *events, enum event_kind kind, size_t *count)
{
    struct span *spans = NULL;
    *count = 0;
    for (size_t i = 0; i < events->count; i++)
        if (events->items[i].kind == kind)
            *APPEND(spans, *count) = events->items[i].span;
    return spans;
}
