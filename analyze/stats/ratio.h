/* Compares one metric between two sides, from one value a run. Pure functions. */
#ifndef PGTALLY_ANALYZE_STATS_RATIO_H
#define PGTALLY_ANALYZE_STATS_RATIO_H

#include <stdbool.h>

#include "analyze/stats/student.h"

enum verdict {
    VERDICT_INCONCLUSIVE,
    VERDICT_EQUIVALENT,
    VERDICT_BETTER,
    VERDICT_WORSE,
};

/* At least one value a side, none negative. */
struct ratio_input {
    const double *baseline;
    size_t baseline_count;
    const double *candidate;
    size_t candidate_count;
    bool paired; /* the counts are equal, and values with one index come from one round */
    bool higher_is_better;
    double
        baseline_resolution; /* the step that the values are rounded to; 0 if too fine to matter */
    double candidate_resolution;
    double noise;  /* run-to-run deviation as a share, for a side of one run; 0 if unknown */
    double margin; /* a change within this share counts as none */
};

struct ratio {
    double baseline; /* geometric means; arithmetic if any value is 0 */
    double candidate;
    struct estimate estimate; /* candidate / baseline; INFINITY over a baseline of 0 */
    double worst_case;        /* the candidate's worst run over the baseline's best */
    enum verdict verdict;
    int runs_needed; /* a side, to settle an inconclusive verdict; 0 if that cannot be told */
};

struct ratio ratio_of(const struct ratio_input *input);

/* "inconclusive", "equivalent", "better", "worse" */
const char *verdict_name(enum verdict verdict);

#endif
