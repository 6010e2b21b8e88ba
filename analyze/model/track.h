/* What else was recorded during a run: tracks, each a named value over time, and events. Charts and
 * exports loop over them, so a new one needs no code there. One thread at a time. */
#ifndef PGTALLY_ANALYZE_MODEL_TRACK_H
#define PGTALLY_ANALYZE_MODEL_TRACK_H

#include "analyze/model/series.h"
#include "run_directory.h"

static inline double span_length_s(struct span span)
{
    return span.end_s - span.start_s;
}

static inline double span_middle_s(struct span span)
{
    return (span.start_s + span.end_s) / 2;
}

static inline double spans_overlap_s(struct span a, struct span b)
{
    return fmax(0, fmin(a.end_s, b.end_s) - fmax(a.start_s, b.start_s));
}

/* A level or a rate, as its mean over a stretch of time. */
struct reading {
    struct span span;
    double value;
};

struct track {
    char *name; /* a column of `export tracks`: "wal_bytes_per_s" */
    char *unit; /* for people: "bytes/s"; may be NULL */
    size_t count;
    struct column starts_s; /* private, like the next two */
    struct column lengths_s;
    struct column values;
};

/* Zero is the empty list. */
struct tracks {
    struct track *items;
    size_t count;
};

/* The track with this name, or NULL. */
const struct track *tracks_find(const struct tracks *tracks, const char *name);

/* The same, but it adds one that is missing. That may move the others. */
struct track *tracks_open(struct tracks *tracks, const char *name, const char *unit);
void tracks_shift(struct tracks *tracks, double by_s);

/* Frees the readings. */
void tracks_free(struct tracks *tracks);

/* Readings come in time order. A time of which nothing is known has none. */
void track_add(struct track *track, struct reading reading);
struct reading track_at(const struct track *track, size_t index);
void track_set_value(struct track *track, size_t index, double value);

/* The first reading that ends after this time, or the count. */
size_t track_index_after(const struct track *track, double time_s);

/* Weighted by time, over what is known of the span; NAN if nothing is. */
double track_mean(const struct track *track, struct span span);

/* Each wait event is a track of the mean number of backends in it, named as "wait:Lock:tuple". A
 * stretch without any is one reading of 0. TRACK_ACTIVE is their sum, with a reading for each
 * sample. */
#define WAIT_TRACK_PREFIX "wait:"
#define TRACK_ACTIVE "active_backends"

/* The wait event's name, or NULL for another kind of track. */
const char *track_wait_event(const struct track *track);

/* The time that backends were seen to spend in a wait event, summed over the backends. */
double wait_track_backend_s(const struct track *track);

/* A few wait events were renamed between versions of PostgreSQL. */
const char *wait_event_latest_name(const char *event);

/* Allows for that, and for the capitals that PostgreSQL 17 changed: IO:WALSync is IO:WalSync. */
bool same_wait_event(const char *a, const char *b);

/* Zero is the empty list. Events are in order of their start. */
struct events {
    struct event *items;
    size_t count;
};

/* Takes over the event's strings. It replaces one with the same kind, start and subject. */
void events_add(struct events *events, struct event event);

/* The same, but it replaces none. */
void events_insert(struct events *events, struct event event);

/* For how long within the span the server was down. */
double events_downtime_s(const struct events *events, struct span span);

/* Those of one kind. */
struct span *events_spans(const struct events *events, enum event_kind kind, size_t *count);

#endif
