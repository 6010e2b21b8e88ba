/* --aggregate-interval: one worker's rows of pgbench's aggregated log. One thread at a time. */
#ifndef PGTALLY_RUNNER_OUTPUT_INTERVALS_H
#define PGTALLY_RUNNER_OUTPUT_INTERVALS_H

#include "runner/settings.h"
#include "tally.h"
#include "text.h"

struct intervals {
    const struct settings *settings;
    int64_t start_unix_us; /* of the open interval */
    struct tally open;     /* without histograms */
    struct text rows;      /* of the intervals closed since the caller last took them */
};

/* As in pgbench, the first interval starts on the whole second before the run. */
void intervals_init(struct intervals *intervals, const struct settings *settings,
                    int64_t run_start_unix_us);

/* Takes transactions in order of time. */
void intervals_add(struct intervals *intervals, const struct record *record);

/* Closes the intervals that have ended by this time. */
void intervals_advance(struct intervals *intervals, int64_t unix_us);

/* Closes the interval in which the run ends too, which pgbench drops. */
void intervals_finish(struct intervals *intervals, int64_t end_unix_us);

#endif
