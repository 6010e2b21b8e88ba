/* Estimates with intervals from plain lists of numbers. Nothing here knows a run. */
#ifndef PGTALLY_ANALYZE_STATS_ESTIMATE_H
#define PGTALLY_ANALYZE_STATS_ESTIMATE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* ---- student.c ----
 * Student's t distribution, and the estimates built on it. Pure functions. */

/* A figure and its 95% interval. What cannot be told is NAN. */
struct estimate {
    double value;
    double low;
    double high;
};

static inline struct estimate estimate_without_interval(double value)
{
    return (struct estimate){value, NAN, NAN};
}

static inline bool estimate_excludes(struct estimate estimate, double value)
{
    return estimate.low > value || estimate.high < value;
}

/* Whether the interval is too wide to be worth showing, such as [0, 2.2e+10]. */
static inline bool estimate_says_nothing(struct estimate estimate)
{
    return estimate.high > 10 * estimate.value ? estimate.low < estimate.value / 10
                                               : isinf(estimate.high) && estimate.low == 0;
}

/* A mean and how well it is known. */
struct mean {
    double value;
    double standard_error; /* NAN from a single value */
    double freedom;        /* degrees of freedom; need not be whole */
};

/* The chance that |t| is at least this large. */
double student_p_value(double t, double freedom);

/* The t below which `probability`, from 0.5 to under 1, of the distribution lies. */
double student_quantile(double probability, double freedom);

/* The mean of independent values; NAN of none. */
struct mean mean_of(const double *values, size_t count);

/* b - a for independent means, with Welch's degrees of freedom. */
struct mean mean_difference(struct mean a, struct mean b);

/* Half the width of the 95% interval; NAN if the standard error is. */
double mean_half_width(struct mean mean);

/* The figure and interval that a mean of logarithms stands for. */
struct estimate estimate_of_logs(struct mean logs);

/* ---- ratio.c ----
 * Compares one metric between two sides, from one value a run. Pure functions. */

enum verdict {
    VERDICT_INCONCLUSIVE,
    VERDICT_EQUIVALENT,
    VERDICT_BETTER,
    VERDICT_WORSE,
    VERDICT_COUNT,
};

static inline bool is_proven_change(enum verdict verdict)
{
    return verdict == VERDICT_BETTER || verdict == VERDICT_WORSE;
}

/* At least one value a side, none negative. */
struct ratio_input {
    const double *baseline;
    size_t baseline_count;
    const double *candidate;
    size_t candidate_count;
    bool paired; /* the counts are equal, and values with one index come from one round */
    bool higher_is_better;
    double baseline_resolution; /* the step that values are rounded to; 0 if too fine to matter */
    double candidate_resolution;
    double noise;  /* run-to-run deviation as a share, for a side of one run; 0 if unknown */
    double margin; /* a change within this share counts as none */
    /* For a side of one value: how well its logarithm is known from within its run, or zero. */
    struct mean baseline_within;
    struct mean candidate_within;
};

/* What it takes to give a difference an interval at any level. */
struct uncertainty {
    double standard_error; /* NAN if there can be no interval */
    double freedom;
    double welch_freedom;    /* the most that Welch's test is trusted with; 0 for other tests */
    double least_half_width; /* from rounding */
};

struct ratio {
    double baseline; /* geometric means; arithmetic if any value is 0 */
    double candidate;
    struct estimate estimate; /* candidate / baseline; INFINITY over a baseline of 0 */
    double worst_case;        /* the worst pair; else the worst run over the baseline's best */
    enum verdict verdict;
    enum verdict direction; /* the verdict if there were no margin: an equivalent side may differ */
    /* The same two once ratios_judge has allowed for other ratios. That can only make them
     * inconclusive. */
    enum verdict corrected_verdict;
    enum verdict corrected_direction;
    int runs_needed; /* a side, to settle an inconclusive verdict; 0 if that cannot be told */
    /* The rest is for ratio_among. */
    bool logarithmic;
    double change;
    struct uncertainty uncertainty;
};

struct ratio ratio_of(const struct ratio_input *input);

/* Whether the change is real, but so small that the sides count as equivalent. */
static inline bool ratio_is_slight(const struct ratio *ratio)
{
    return ratio->verdict == VERDICT_EQUIVALENT && is_proven_change(ratio->direction);
}

/* The estimate with an interval that is wrong only 1 time in 20 x `among`. */
struct estimate ratio_among(const struct ratio *ratio, double among);

/* Whether a finding about one member of a family holds with an interval widened for `among`. */
typedef bool finding_test(const void *members, size_t index, double among);

/* Benjamini and Hochberg's step-up rule, which keeps the share of false findings to 5% on average.
 * In a family of m, it looks for the largest k such that k findings hold among m / k. It returns
 * that m / k, or m if none holds. The family may have further members, of which nothing is found.
 */
double step_up(finding_test *holds, const void *members, size_t count, size_t family);

/* Sets the corrected verdicts and directions of ratios that belong to a family of this size. */
void ratios_judge(struct ratio **ratios, size_t count, size_t family, double margin);

struct difference {
    double baseline; /* arithmetic means */
    double candidate;
    struct estimate estimate; /* candidate - baseline */
};

/* Uses only the values and `paired`. The standard error is at least `least_error`, and the interval
 * is widened as by ratio_among. */
struct difference difference_of(const struct ratio_input *input, double least_error, double among);

/* "inconclusive", "equivalent", "better", "worse" */
const char *verdict_name(enum verdict verdict);

/* ---- usual.c ----
 * What is usual among values of which some may be far out. Pure functions. */

/* This many values are enough for an estimate. Callers take them evenly from a longer series. */
#define USUAL_MOST_VALUES 4000

/* All are NAN if no value is known. */
struct usual {
    double median;
    double deviation; /* the standard deviation that the median distance from the median implies */
    double low;
    double high;
};

/* Passes over NAN, and overwrites the values. `beyond` of them, but never half, lie below `low`,
 * and as many above `high`. */
struct usual usual_of(double *values, size_t count, size_t beyond);

#endif
