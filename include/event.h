/* Something that happened during a run, and its line in a run directory's RUN_EVENTS_FILE: one JSON
 * object, appended with a single write, so that several threads can share the file. An event that
 * goes on is written again, and the last line with its kind, start and subject counts. */
#ifndef PGTALLY_EVENT_H
#define PGTALLY_EVENT_H

#include <stdint.h>

#include "alloc.h"

/* Each has a row in the table in event.c. */
enum event_kind {
    EVENT_CHECKPOINT,
    EVENT_AUTOVACUUM,  /* the subject is the table */
    EVENT_LOCK,        /* the subject is who held it, and `count` the most that waited */
    EVENT_SERVER_DOWN, /* an outage or a restart */
    EVENT_PAUSE,       /* the runner itself was not running */
    EVENT_ERROR,       /* `count` errors whose SQLSTATE is the subject; the text is one message */
    EVENT_ABORT,       /* `count` clients stopped for good */
    EVENT_KIND_COUNT,
};

/* Subjects of EVENT_ERROR that the runner gives where the server gave none. The last one comes on
 * top of the error that caused it. */
#define SQLSTATE_CANNOT_CONNECT "08001"
#define SQLSTATE_CONNECTION_LOST "08006"
#define SQLSTATE_CANCELLED "57014"
#define SQLSTATE_COMMIT_UNKNOWN "08007"

/* In seconds from the run's start. */
struct span {
    double start_s;
    double end_s;
};

/* Owns its strings, either of which may be NULL. Neither holds a secret. */
struct event {
    enum event_kind kind;
    struct span span;
    int64_t count;
    char *subject;
    char *text;
};

/* "checkpoint", "server-down", ... */
const char *event_kind_name(enum event_kind kind);

/* The line, with its end. The caller frees it. */
char *event_format(const struct event *event) NEVER_NULL;

/* False for a damaged line. A kind of a later version is EVENT_KIND_COUNT: pass over it. */
bool event_parse(const char *line, size_t length, struct event *event);

/* Whether a lock was held by a client of the benchmark. Its subject is "pid 812 (APPLICATION)". */
bool event_lock_is_own(const struct event *lock);

void event_free(struct event *event);

#endif
