/* Conditions on a comparison, such as tps>-3% or p99<+10%, for use in CI. */
#ifndef PGTALLY_ANALYZE_STATS_GATE_H
#define PGTALLY_ANALYZE_STATS_GATE_H

#include "analyze/stats/compare.h"

struct gate {
    const char *expression; /* as given; not owned */
    struct metric metric;
    bool above;   /* the ratio must be above the limit, not below */
    double limit; /* a ratio: 0.97 for -3% */
};

struct gates {
    struct gate *items;
    size_t count;
};

/* From best to worst. */
enum gate_outcome {
    GATE_PASSED,
    GATE_INCONCLUSIVE,
    GATE_FAILED,
};

bool gate_parse(const char *expression, struct gate *gate, struct error *error);

/* Passes or fails only if the whole interval lies on one side of the limit. */
enum gate_outcome gate_check(const struct gate *gate, const struct comparison *comparison);

/* The worst outcome of any gate in any comparison. */
enum gate_outcome gates_check(const struct gates *gates, const struct comparisons *comparisons);

/* "passed", "inconclusive", "failed" */
const char *gate_outcome_name(enum gate_outcome outcome);

#endif
