/* What differs between two sides besides their speed. Results point into the sides' runs. */
#ifndef PGTALLY_ANALYZE_STATS_DIFFERENCES_H
#define PGTALLY_ANALYZE_STATS_DIFFERENCES_H

#include "analyze/stats/sides.h"

/* Warns "mismatch" if the side's runs are not repeats of one workload. */
void mismatches_within(const struct side *side, const char *name, struct warnings *warnings);

/* Warns "mismatch" if the sides differ in workload, clients, rate, scale or duration. */
void mismatches_between(const struct side *baseline, const struct side *candidate,
                        struct warnings *warnings);

struct setting_change {
    const char *name;
    const char *baseline; /* NULL for the server's default */
    const char *candidate;
};

/* The server settings that differ, the version first, as far as both sides recorded them.
 * The caller frees the array. */
struct setting_change *setting_changes(const struct side *baseline, const struct side *candidate,
                                       size_t *count);

struct wait_change {
    const char *event;
    double baseline_share; /* of the samples of active backends, averaged over the runs */
    double candidate_share;
};

/* The wait events of either side, the one that moved most first; none unless both sides sampled
 * them. The caller frees the array. */
struct wait_change *wait_changes(const struct side *baseline, const struct side *candidate,
                                 size_t *count);

#endif
