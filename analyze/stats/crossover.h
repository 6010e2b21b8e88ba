/* Finds where the latency CDFs of two sides cross by more than chance. */
#ifndef PGTALLY_ANALYZE_STATS_CROSSOVER_H
#define PGTALLY_ANALYZE_STATS_CROSSOVER_H

#include "analyze/stats/sides.h"

struct crossover {
    double latency_ms;
    double percent;
    bool candidate_faster_above;
};

struct crossovers {
    struct crossover *items; /* by rising latency; the caller frees it */
    size_t count;
    bool within_runs; /* a side has one run, so this is known of these runs only */
};

struct crossovers crossovers_find(const struct side *baseline, const struct side *candidate);

#endif
