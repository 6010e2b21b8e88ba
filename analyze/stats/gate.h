/* Conditions for use in CI: on a change, such as tps>-3%, or on a figure, such as p99<20ms. */
#ifndef PGTALLY_ANALYZE_STATS_GATE_H
#define PGTALLY_ANALYZE_STATS_GATE_H

#include "analyze/stats/comparisons.h"

enum gate_kind {
    GATE_ON_CHANGE, /* tps>-3%: the limit is a ratio, 0.97 */
    GATE_ON_FIGURE, /* p99<20ms: the limit is in the metric's unit */
    GATE_ON_LOSSES, /* failed<1%: the limit is a share, 0.01, and there is no metric */
};

struct gate {
    const char *expression; /* as given; not owned */
    enum gate_kind kind;
    struct metric metric;
    bool each;     /* each:mean<+50% holds for every script and statement */
    bool above;    /* the value must be above the limit, not below */
    bool or_equal; /* or at it */
    double limit;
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

/* ---- gate_parse.c ---- */

bool gate_parse(const char *expression, struct gate *gate, struct error *error);

/* The limits within which the run's capacity was found; none if it has no capacity. */
struct gates gates_of_capacity(const struct run *run);

/* Adds the percentiles that the gates name. */
bool gates_add_percentiles(const struct gates *gates, struct percentiles *percentiles,
                           struct error *error);

/* ---- gate.c ---- */

/* What a gate that is not on a change looks at, in the unit of its limit; NAN if unknown. */
double gate_figure(const struct gate *gate, const struct run *run);

/* Whether one run keeps such a gate's limit, whatever else happened in it. It is inconclusive if
 * the run lacks the figure, or has too few values for the percentile. */
enum gate_outcome gate_check_run(const struct gate *gate, const struct run *run);

/* A script or statement that keeps an each: gate from passing. */
struct gate_finding {
    const struct match *match;
    enum gate_outcome outcome;
    const char *reason;
};

/* How one side fared at one gate. */
struct gate_result {
    const struct gate *gate;
    const struct side *side;
    const char *side_name;
    enum gate_outcome outcome;
    double slack; /* how far inside the limit it stayed, for finding the closest; may be NAN */
    const char *reason; /* a few words */
    const char *detail; /* a sentence, if something other than the limit decided; else NULL */
    struct gate_finding *findings;
    size_t finding_count;
    size_t excused; /* entries that are undecided, but add too little time to matter */
};

struct gate_results {
    struct gate_result *items; /* by comparison or side, then by gate */
    size_t count;
    size_t gate_count;
    enum gate_outcome outcome; /* the worst */
};

/* A change passes or fails only if its whole interval lies on one side of the limit. Any other
 * limit must hold in every run. Besides, nothing passes if a warning blocks gates (see warning.h),
 * or if the side lost more transactions than the baseline, or than a failed< gate allows. Without a
 * baseline, that allowance is none. */
struct gate_results gates_check(const struct gates *gates, const struct comparisons *all);

/* The same for sides on their own. No gate may be on a change. */
struct gate_results gates_check_sides(const struct gates *gates, const struct sides *sides);

/* A change that was measured without a comparison. */
struct gate_change {
    struct estimate ratio;
    const char *lacking; /* why there is no ratio, or NULL */
};

/* Adds the results of one side, given a change for each gate; a limit heeds only its `lacking`.
 * `list` has the warnings that belong to no run. `baseline` may be NULL. */
void gates_check_point(struct gate_results *results, const struct gates *gates,
                       const struct warnings *list, const struct side *side,
                       const struct side *baseline, const struct gate_change *changes);

/* "passed", "inconclusive", "failed" */
const char *gate_outcome_name(enum gate_outcome outcome);

#endif
