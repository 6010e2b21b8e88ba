/* Warnings: a code that scripts can match on, and a sentence for people. They only tell. Whatever
 * the code needs to know is a fact in the model, and the warning is worded from that. */
#ifndef PGTALLY_WARNING_H
#define PGTALLY_WARNING_H

#include "collections.h"
#include "error.h"

/* Each has a row in the table in warning.c, and one in docs/json.md. */
enum warning_code {
    WARNING_ABORTED,
    WARNING_ASSERTIONS,
    WARNING_ASSUMED,
    WARNING_BAD_ROWS,
    WARNING_CLIENT_BOUND,
    WARNING_CLOCK,
    WARNING_CORRECTED,
    WARNING_DAMAGED,
    WARNING_DRIFT,
    WARNING_DUPLICATE,
    WARNING_DUPLICATE_SHARD,
    WARNING_FAILED_RUN,
    WARNING_IDLE_ARM_BUSY,
    WARNING_INCOMPLETE,
    WARNING_LATE_START,
    WARNING_LEFT_OUT,
    WARNING_LOST_TRANSACTIONS,
    WARNING_MISMATCH,
    WARNING_MISSING_SHARD,
    WARNING_NO_CHARTS,
    WARNING_OUTAGE,
    WARNING_OVERLOADED,
    WARNING_OVERRUN,
    WARNING_PAUSED,
    WARNING_RUNNER, /* one of a later runner, whose code we do not know */
    WARNING_SERVER_STATS,
    WARNING_SLOW_OUTPUT,
    WARNING_SMALL_SAMPLE,
    WARNING_SPLIT,
    WARNING_STALL,
    WARNING_TRUNCATED,
    WARNING_UNFAIR,
    WARNING_UNFINISHED,
    WARNING_UNMATCHED,
    WARNING_UNPINNED,
    WARNING_WRITE_FAILED,
    WARNING_COUNT,
};

/* A sweep says this before it starts, and the analysis afterwards. */
#define ASSERTIONS_ADVICE                                                                          \
    "the server was built with assertions, which make it much slower, and unevenly so; measure a " \
    "build without --enable-cassert"

struct warning_kind {
    const char *name; /* "client-bound" */
    bool routine; /* a large sweep can earn it in every run, with figures that differ a little */
};

extern const struct warning_kind warning_kinds[WARNING_COUNT];

static inline const char *warning_name(enum warning_code code)
{
    return warning_kinds[code].name;
}

/* WARNING_RUNNER for a name that is none of ours. */
enum warning_code warning_code_named(const char *name);

struct warning {
    enum warning_code code;
    char *message;
};

/* Zero is the empty list. It owns its strings. One thread at a time. */
struct warnings {
    struct warning *items;
    size_t count;
    struct name_index index; /* private: finds a repeat without a walk through the list */
};

/* Adds a warning, unless the list already holds the same one. */
void warnings_add(struct warnings *list, enum warning_code code, const char *format, ...)
    PRINTF_LIKE(3);
void warnings_add_all(struct warnings *list, const struct warnings *more);
bool warnings_have(const struct warnings *list, enum warning_code code);
void warnings_free(struct warnings *list);

#endif
