/* Warnings, and the one answer to "can this result be trusted?".
 *
 * A warning is a code that scripts can match on, and a sentence for people. Each code stands for a
 * flaw, or for none. Whatever drops, doubts or cuts data says so by adding a warning to the run or
 * to the list of runs; there are no flags to set besides. Gates, the cautions of a verdict and the
 * word "incomplete" all come from the flaws of those warnings. */
#ifndef PGTALLY_WARNING_H
#define PGTALLY_WARNING_H

#include "collections.h"
#include "error.h"

/* In the order in which a verdict names them. Each has a row in flaw_kinds. */
enum flaw {
    FLAW_NONE,
    FLAW_RESULTS_DIFFER,
    FLAW_MISMATCH,
    FLAW_CONTRADICTION,
    FLAW_INCOMPLETE, /* the run did not go as planned to its end, or its end cannot be read */
    FLAW_DATA_MISSING,
    FLAW_LEFT_OUT,
    FLAW_DISTORTED, /* something other than the server changed the figures */
    FLAW_UNMATCHED,
    FLAW_DUPLICATE,
    FLAW_STILL_GOING, /* the run has not ended, but the window that was asked for is whole */
    FLAW_CLIENT_BOUND,
    FLAW_OVERLOADED,
    FLAW_UNEQUAL_LOSSES,
    FLAW_IDLE_ARM_BUSY,
    FLAW_COUNT,
};

struct flaw_kind {
    const char *caution;     /* what a verdict says of it */
    const char *gate_reason; /* why no gate passes; NULL if gates may pass */
};

extern const struct flaw_kind flaw_kinds[FLAW_COUNT];

/* How people are told; JSON has every code alike. A warning means that the reader should do
 * something, so what asks for nothing is a note. Whatever blocks gates must be a warning. */
enum voice {
    VOICE_WARNING,
    VOICE_ROUTINE, /* a warning that every run of a sweep can earn, with figures that differ */
    VOICE_NOTE,    /* called a note, except in a pipe */
    VOICE_NONE,    /* the output itself shows it */
};

/* The table of warnings: the code, the name that users see, the flaw, and the voice.
 * A row without a flaw does not compile. Where cases of one name differ in their flaw, each has a
 * code, and the general one comes first. Each name is also in docs/json.md. */
#define EACH_WARNING(ROW)                                                                          \
    ROW(WARNING_ABORTED, "aborted", FLAW_INCOMPLETE, VOICE_WARNING)                                \
    ROW(WARNING_ASSERTIONS, "assertions", FLAW_NONE, VOICE_WARNING)                                \
    ROW(WARNING_ASSUMED, "assumed", FLAW_NONE, VOICE_WARNING)                                      \
    ROW(WARNING_METHOD, "assumed", FLAW_NONE, VOICE_NOTE)                                          \
    ROW(WARNING_BAD_ROWS, "bad-rows", FLAW_DATA_MISSING, VOICE_WARNING)                            \
    ROW(WARNING_CLIENT_BOUND, "client-bound", FLAW_CLIENT_BOUND, VOICE_ROUTINE)                    \
    ROW(WARNING_CLOCK, "clock", FLAW_DISTORTED, VOICE_WARNING)                                     \
    ROW(WARNING_CLOCK_APART, "clock", FLAW_NONE, VOICE_WARNING)                                    \
    ROW(WARNING_CORRECTED, "corrected", FLAW_NONE, VOICE_NOTE)                                     \
    ROW(WARNING_DAMAGED, "damaged", FLAW_DATA_MISSING, VOICE_WARNING)                              \
    ROW(WARNING_DAMAGED_TOTALS, "damaged", FLAW_INCOMPLETE, VOICE_WARNING)                         \
    ROW(WARNING_DAMAGED_PROFILE, "damaged", FLAW_NONE, VOICE_WARNING)                              \
    ROW(WARNING_DRIFT, "drift", FLAW_NONE, VOICE_ROUTINE)                                          \
    ROW(WARNING_DUPLICATE, "duplicate", FLAW_DUPLICATE, VOICE_WARNING)                             \
    ROW(WARNING_DUPLICATE_SHARD, "duplicate-shard", FLAW_NONE, VOICE_WARNING)                      \
    ROW(WARNING_FAILED_RUN, "failed-run", FLAW_LEFT_OUT, VOICE_WARNING)                            \
    ROW(WARNING_IDLE_ARM_BUSY, "idle-arm-busy", FLAW_IDLE_ARM_BUSY, VOICE_WARNING)                 \
    ROW(WARNING_INCOMPLETE, "incomplete", FLAW_INCOMPLETE, VOICE_WARNING)                          \
    ROW(WARNING_ONLY_WARMUP, "incomplete", FLAW_INCOMPLETE, VOICE_WARNING)                         \
    ROW(WARNING_INCOMPLETE_LOGS, "incomplete", FLAW_DATA_MISSING, VOICE_WARNING)                   \
    ROW(WARNING_LATE_START, "late-start", FLAW_NONE, VOICE_WARNING)                                \
    ROW(WARNING_LEFT_OUT, "left-out", FLAW_NONE, VOICE_WARNING)                                    \
    ROW(WARNING_PASSED_OVER, "left-out", FLAW_NONE, VOICE_NOTE)                                    \
    ROW(WARNING_LEFT_OUT_UNASKED, "left-out", FLAW_LEFT_OUT, VOICE_WARNING)                        \
    ROW(WARNING_LOST_TRANSACTIONS, "lost-transactions", FLAW_UNEQUAL_LOSSES, VOICE_WARNING)        \
    ROW(WARNING_MISMATCH, "mismatch", FLAW_MISMATCH, VOICE_WARNING)                                \
    ROW(WARNING_CONTRADICTION, "mismatch", FLAW_CONTRADICTION, VOICE_WARNING)                      \
    ROW(WARNING_MISSING_SHARD, "missing-shard", FLAW_INCOMPLETE, VOICE_WARNING)                    \
    ROW(WARNING_NO_CHARTS, "no-charts", FLAW_NONE, VOICE_WARNING)                                  \
    ROW(WARNING_NO_SYMBOLS, "no-symbols", FLAW_NONE, VOICE_ROUTINE)                                \
    ROW(WARNING_OUTAGE, "outage", FLAW_NONE, VOICE_NOTE)                                           \
    ROW(WARNING_SERVER_GONE, "outage", FLAW_INCOMPLETE, VOICE_WARNING)                             \
    ROW(WARNING_OVERLOADED, "overloaded", FLAW_OVERLOADED, VOICE_ROUTINE)                          \
    ROW(WARNING_RAMP_OVERLOADED, "overloaded", FLAW_OVERLOADED, VOICE_NOTE)                        \
    ROW(WARNING_OVERRUN, "overrun", FLAW_NONE, VOICE_NOTE)                                         \
    ROW(WARNING_PAUSED, "paused", FLAW_DISTORTED, VOICE_WARNING)                                   \
    ROW(WARNING_PLAN_DIFFERS, "plan-differs", FLAW_NONE, VOICE_NONE)                               \
    ROW(WARNING_PROFILED, "profiled", FLAW_DISTORTED, VOICE_ROUTINE)                               \
    ROW(WARNING_RESULTS_DIFFER, "results-differ", FLAW_RESULTS_DIFFER, VOICE_WARNING)              \
    ROW(WARNING_QUERY_FAILS, "query-fails", FLAW_INCOMPLETE, VOICE_WARNING)                        \
    ROW(WARNING_RUNNER, "runner", FLAW_DISTORTED, VOICE_WARNING)                                   \
    ROW(WARNING_SERVER_STATS, "server-stats", FLAW_NONE, VOICE_WARNING)                            \
    ROW(WARNING_SAMPLING_GAP, "server-stats", FLAW_NONE, VOICE_NOTE)                               \
    ROW(WARNING_SLOW_OUTPUT, "slow-output", FLAW_DISTORTED, VOICE_WARNING)                         \
    ROW(WARNING_SMALL_SAMPLE, "small-sample", FLAW_NONE, VOICE_ROUTINE)                            \
    ROW(WARNING_SPLIT, "split", FLAW_NONE, VOICE_NOTE)                                             \
    ROW(WARNING_STALL, "stall", FLAW_NONE, VOICE_NOTE)                                             \
    ROW(WARNING_TRUNCATED, "truncated", FLAW_DATA_MISSING, VOICE_WARNING)                          \
    ROW(WARNING_CUT_SHORT, "truncated", FLAW_INCOMPLETE, VOICE_WARNING)                            \
    ROW(WARNING_STILL_GOING, "truncated", FLAW_INCOMPLETE, VOICE_WARNING)                          \
    ROW(WARNING_LIVE_WINDOW, "truncated", FLAW_STILL_GOING, VOICE_NOTE)                            \
    ROW(WARNING_UNCACHED, "uncached", FLAW_DISTORTED, VOICE_ROUTINE)                               \
    ROW(WARNING_UNCACHED_ALIKE, "uncached", FLAW_NONE, VOICE_ROUTINE)                              \
    ROW(WARNING_UNFAIR, "unfair", FLAW_NONE, VOICE_ROUTINE)                                        \
    ROW(WARNING_UNFINISHED, "unfinished", FLAW_DATA_MISSING, VOICE_WARNING)                        \
    ROW(WARNING_UNMATCHED, "unmatched", FLAW_UNMATCHED, VOICE_WARNING)                             \
    ROW(WARNING_UNPAIRED, "unpaired", FLAW_NONE, VOICE_WARNING)                                    \
    ROW(WARNING_UNPINNED, "unpinned", FLAW_NONE, VOICE_ROUTINE)                                    \
    ROW(WARNING_WRITE_FAILED, "write-failed", FLAW_DATA_MISSING, VOICE_WARNING)

#define WARNING_CODE(code, name, flaw, voice) code,
enum warning_code {
    EACH_WARNING(WARNING_CODE) WARNING_COUNT,
};

/* A sweep says this before it starts, and the analysis afterwards. */
#define ASSERTIONS_ADVICE                                                                          \
    "the server was built with assertions, which make it much slower, and unevenly so; measure a " \
    "build without --enable-cassert"

/* Likewise, with the amount. */
#define UNCACHED_WORDS "read %.1f MB from the disk that should have been in the kernel's cache"

/* The runner says this of a whole run, and the analysis of a window. */
#define OUTAGE_WORDS "no transaction was served for %.2f s%s; the figures include that time"

/* The runner says this of an outage that lasted to the end, in run.json and in its summary. */
#define SERVER_GONE_WORDS "the server was not back at the end"

/* The warning and the opening of a summary both say this of a run. */
#define ONLY_WARMUP_WORDS "was interrupted or aborted during its warm-up, and measured nothing"

struct warning_kind {
    const char *name; /* "client-bound" */
    enum flaw flaw;
    enum voice voice;
};

extern const struct warning_kind warning_kinds[WARNING_COUNT];

static inline const char *warning_name(enum warning_code code)
{
    return warning_kinds[code].name;
}

static inline bool warning_needs_action(enum warning_code code)
{
    return warning_kinds[code].voice <= VOICE_ROUTINE;
}

/* The general code of a name, or WARNING_RUNNER if only a later runner knows it. */
enum warning_code warning_code_named(const char *name);

/* A run directory keeps only the text of a sampler's warning, so the code is found from the words
 * in runner/samplers/link.c. A gap, which any restart of the server leaves, gets its own code
 * because the reader need do nothing about it. */
enum warning_code warning_code_of_sampler(const char *message);

struct warning {
    enum warning_code code;
    char *message;
    size_t subject_length; /* of the name of a run at the start of the message; else 0 */
};

/* Zero is the empty list. It owns its strings. One thread at a time. */
struct warnings {
    struct warning *items;
    size_t count;
    bool flaws[FLAW_COUNT];  /* of all the items */
    struct name_index index; /* private: finds a repeat without a walk through the list */
};

/* Adds a warning, unless the list already holds the same one. */
void warnings_add(struct warnings *list, enum warning_code code, const char *format, ...)
    PRINTF_LIKE(3);
/* Adds a copy that begins with the name of the run that it is about. */
void warnings_add_about(struct warnings *list, const char *subject, const struct warning *warning);
void warnings_add_all(struct warnings *list, const struct warnings *more);
/* The first warning with this code, or NULL. */
const struct warning *warnings_find(const struct warnings *list, enum warning_code code);
static inline bool warnings_have(const struct warnings *list, enum warning_code code)
{
    return warnings_find(list, code) != NULL;
}
/* The first warning from `first` on whose flaw keeps gates from passing, or NULL. */
const struct warning *warnings_blocking(const struct warnings *list, size_t first);

struct json_t;

/* Whether the "warnings" of a run.json have one of this code's name. */
bool run_json_has_warning(const struct json_t *run, enum warning_code code);

#endif
