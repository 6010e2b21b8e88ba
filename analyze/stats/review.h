/* Judging a single run: whether it was steady, and how it bore its load. */
#ifndef PGTALLY_ANALYZE_STATS_REVIEW_H
#define PGTALLY_ANALYZE_STATS_REVIEW_H

#include "analyze/model/run.h"
#include "analyze/stats/metric.h"

/* ---- review.c ----
 * Adds the warnings that come from looking at a run's figures rather than from reading them. */

/* Adds "assertions", "client-bound", "overloaded", "drift" and "stall" where they apply, and
 * "small-sample" for those of `percentiles` that too few values support. `percentiles` may be NULL.
 */
void runs_review(struct runs *runs, const struct percentiles *percentiles);

/* The warnings of all the results in one list, each starting with the name of its run. A warning
 * that several runs share appears once. */
struct warnings runs_warnings(const struct runs *runs);

/* For people: many warnings that say the same of different runs become one, with a count.
 * Those of VOICE_NONE are left out. */
struct warnings warnings_folded(const struct warnings *warnings);

/* ---- steady.c ----
 * Whether a run was in a steady state. It judges tps or, where a schedule fixes that, mean
 * latency. */

struct steadiness {
    struct metric metric;
    double warm_up_end_s; /* a suggestion for --from; NAN if no warm-up shows */
    double warm_up_ratio; /* the metric before that time over the metric after it */
    double drift;         /* the fitted change from start to end over the mean; NAN if too short */
    double drift_p_value;
    double early, late; /* the metric in the first and the last fifth of the run */
    bool drifts;        /* by more than chance, and enough to matter */
};

struct steadiness steadiness_of(const struct run *run);

/* ---- outages.c ----
 * When the server was down, and how soon throughput recovered. */

/* Points into the run. */
struct outage {
    struct span span;
    const char *host_before; /* NULL if not known, like the next */
    const char *host_after;
    bool ended;
    /* From its end until throughput was RECOVERED_SHARE of that before. INFINITY if it never was,
     * and NAN if the run cannot tell. */
    double recovery_s;
};

#define RECOVERED_SHARE 0.9

/* In order of time; those that overlap, as of several shards, are one. */
struct outage *outages_find(const struct run *run, size_t *count);

#endif
