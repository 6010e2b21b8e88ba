#include "analyze/stats/estimate.h"

#include "alloc.h"

#define NORMAL_975 1.959963984540054
#define NORMAL_FREEDOM 1e5 /* with so many, t is as good as normal */

/* How many times too often Welch's test can find a difference at the level of a large grid. */
#define WELCH_ALLOWANCE 3

/* The estimate of runs needed aims to settle the question four times in five. */
#define POWER 0.8
#define NORMAL_POWER 0.8416212335729143
#define MOST_RUNS_NEEDED 1000

/* Both sides' values on the scale that they are compared on: logarithms, unless one is 0. */
struct scaled {
    bool logarithmic;
    struct mean baseline;
    struct mean candidate;
    struct mean difference;
};

static double smallest(const double *values, size_t count)
{
    double least = INFINITY;
    for (size_t i = 0; i < count; i++)
        least = fmin(least, values[i]);
    return least;
}

static double largest(const double *values, size_t count)
{
    double most = 0;
    for (size_t i = 0; i < count; i++)
        most = fmax(most, values[i]);
    return most;
}

static double divide(double candidate, double baseline)
{
    return candidate == baseline ? 1 : baseline > 0 ? candidate / baseline : INFINITY;
}

static double *scaled_copy(const double *values, size_t count, bool logarithmic)
{
    double *copy = xcalloc(count, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = logarithmic ? log(values[i]) : values[i];
    return copy;
}

/* A single value has no degrees of freedom, unless its own run tells how it varies. */
static struct mean with_error_within(struct mean mean, struct mean within, double noise)
{
    if (mean.freedom > 0 || within.freedom == 0)
        return mean;
    return (struct mean){mean.value, hypot(within.standard_error, noise), within.freedom};
}

static struct scaled scale(const struct ratio_input *input, bool logarithmic)
{
    struct scaled scaled = {.logarithmic = logarithmic};
    double *baseline = scaled_copy(input->baseline, input->baseline_count, scaled.logarithmic);
    double *candidate = scaled_copy(input->candidate, input->candidate_count, scaled.logarithmic);
    scaled.baseline = mean_of(baseline, input->baseline_count);
    scaled.candidate = mean_of(candidate, input->candidate_count);
    if (scaled.logarithmic) {
        scaled.baseline = with_error_within(scaled.baseline, input->baseline_within, input->noise);
        scaled.candidate =
            with_error_within(scaled.candidate, input->candidate_within, input->noise);
    }
    scaled.difference = mean_difference(scaled.baseline, scaled.candidate);
    if (input->paired) {
        for (size_t i = 0; i < input->candidate_count; i++)
            candidate[i] -= baseline[i];
        scaled.difference = mean_of(candidate, input->candidate_count);
    }
    xfree(baseline);
    xfree(candidate);
    return scaled;
}

/* A lag of 5, 5, 5 us against 6, 6, 6 us has no variance, yet may be 5.49 against 5.51. More runs
 * do not average that away, so no interval is narrower than rounding alone would make it. */
static double rounding_half_width(const struct ratio_input *input, const struct scaled *scaled)
{
    if (!scaled->logarithmic)
        return (input->baseline_resolution + input->candidate_resolution) / 2;
    return (input->baseline_resolution / exp(scaled->baseline.value) +
            input->candidate_resolution / exp(scaled->candidate.value)) /
           2;
}

static struct uncertainty uncertainty_of(const struct ratio_input *input,
                                         const struct scaled *scaled)
{
    struct uncertainty uncertainty = {scaled->difference.standard_error, scaled->difference.freedom,
                                      .least_half_width = rounding_half_width(input, scaled)};
    double fewest = fmin(scaled->baseline.freedom, scaled->candidate.freedom);
    if (fewest > 0) {
        uncertainty.welch_freedom = input->paired ? 0 : 2 * fewest;
        return uncertainty;
    }
    double level = scaled->logarithmic ? 1 : fmax(scaled->baseline.value, scaled->candidate.value);
    double share = sqrt(1 / (double)input->baseline_count + 1 / (double)input->candidate_count);
    uncertainty.standard_error = input->noise > 0 ? input->noise * level * share : NAN;
    uncertainty.freedom = NORMAL_FREEDOM;
    return uncertainty;
}

static double half_width_among(struct uncertainty uncertainty, double among)
{
    if (isnan(uncertainty.standard_error))
        return NAN;
    /* Far out in the tail, Welch's formula trusts a few runs that agree by luck: with 2 runs
     * against 10, most grids would raise an alarm. So the larger side counts for no more than the
     * smaller. Even so, a side that varies much more than the other would multiply the alarms.
     * The allowance for that grows from none among 1 to its full size among 2. */
    if (among > 1 && uncertainty.welch_freedom > 0) {
        uncertainty.freedom = fmin(uncertainty.freedom, uncertainty.welch_freedom);
        among *= fmin(2 * among - 1, WELCH_ALLOWANCE);
    }
    double errors = among <= 1 && uncertainty.freedom == NORMAL_FREEDOM
                        ? NORMAL_975
                        : student_quantile(1 - 0.025 / fmax(among, 1), uncertainty.freedom);
    return fmax(errors * uncertainty.standard_error, uncertainty.least_half_width);
}

struct estimate ratio_among(const struct ratio *ratio, double among)
{
    double half_width = half_width_among(ratio->uncertainty, among);
    if (ratio->logarithmic)
        return (struct estimate){exp(ratio->change), exp(ratio->change - half_width),
                                 exp(ratio->change + half_width)};
    /* With a zero among the values, the interval of the difference is restated as a ratio. */
    double baseline = ratio->baseline, candidate = ratio->candidate;
    if (isnan(half_width))
        return estimate_without_interval(divide(candidate, baseline));
    if (baseline == 0 && candidate == 0)
        return (struct estimate){1, 1, 1};
    if (baseline == 0)
        return (struct estimate){INFINITY, candidate > half_width ? INFINITY : 0, INFINITY};
    return (struct estimate){candidate / baseline, fmax(candidate - half_width, 0) / baseline,
                             (candidate + half_width) / baseline};
}

static bool is_within(struct estimate ratio, double margin)
{
    return ratio.low >= 1 - margin && ratio.high <= 1 + margin;
}

/* Only the first digits of such an estimate mean anything. */
static int rounded_up(int runs)
{
    int step = runs <= 20 ? 1 : runs <= 100 ? 5 : 50;
    return (runs + step - 1) / step * step;
}

/* The fewest runs a side that would show the difference seen, or else show it to be within the
 * margin, if they varied as these did. */
static int runs_needed(const struct ratio_input *input, const struct scaled *scaled)
{
    double baseline_count = (double)input->baseline_count;
    double candidate_count = (double)input->candidate_count;
    double deviation = hypot(scaled->baseline.standard_error * sqrt(baseline_count),
                             scaled->candidate.standard_error * sqrt(candidate_count));
    if (input->paired)
        deviation = scaled->difference.standard_error * sqrt(candidate_count);
    if (isnan(deviation))
        deviation = input->noise * M_SQRT2;
    double change = fabs(scaled->difference.value);
    double room = fmax(change, log1p(input->margin) - change);
    if (!scaled->logarithmic || deviation == 0 || room <= rounding_half_width(input, scaled))
        return 0;
    /* The normal distribution needs fewer than t does, so the search can start from its answer. */
    double fewest = pow((NORMAL_975 + NORMAL_POWER) * deviation / room, 2);
    if (fewest > MOST_RUNS_NEEDED)
        return 0;
    int runs = (int)fmax(ceil(fewest), fmin(baseline_count, candidate_count) + 1);
    for (; runs <= MOST_RUNS_NEEDED; runs++) {
        double freedom = (input->paired ? 1 : 2) * (runs - 1);
        double spread = student_quantile(0.975, freedom) + student_quantile(POWER, freedom);
        if (spread * deviation / sqrt(runs) <= room)
            return rounded_up(runs);
    }
    return 0;
}

static double worst_round(const struct ratio_input *input)
{
    double worst = NAN;
    for (size_t i = 0; i < input->candidate_count; i++) {
        double ratio = divide(input->candidate[i], input->baseline[i]);
        worst = input->higher_is_better ? fmin(worst, ratio) : fmax(worst, ratio);
    }
    return worst;
}

/* Runs of different rounds differ by the machine's drift, so pairs are never taken apart. */
static double worst_case(const struct ratio_input *input)
{
    if (input->paired)
        return worst_round(input);
    if (input->higher_is_better)
        return divide(smallest(input->candidate, input->candidate_count),
                      largest(input->baseline, input->baseline_count));
    return divide(largest(input->candidate, input->candidate_count),
                  smallest(input->baseline, input->baseline_count));
}

struct ratio ratio_of(const struct ratio_input *input)
{
    struct scaled scaled = scale(input, smallest(input->baseline, input->baseline_count) > 0 &&
                                            smallest(input->candidate, input->candidate_count) > 0);
    struct ratio ratio = {
        .baseline = scaled.logarithmic ? exp(scaled.baseline.value) : scaled.baseline.value,
        .candidate = scaled.logarithmic ? exp(scaled.candidate.value) : scaled.candidate.value,
        .worst_case = worst_case(input),
        .logarithmic = scaled.logarithmic,
        .change = scaled.difference.value,
        .uncertainty = uncertainty_of(input, &scaled),
    };
    ratio.estimate = ratio_among(&ratio, 1);
    if (estimate_excludes(ratio.estimate, 1))
        ratio.direction =
            (ratio.estimate.low > 1) == input->higher_is_better ? VERDICT_BETTER : VERDICT_WORSE;
    ratio.verdict = is_within(ratio.estimate, input->margin) ? VERDICT_EQUIVALENT : ratio.direction;
    ratio.corrected_verdict = ratio.verdict;
    ratio.corrected_direction = ratio.direction;
    bool of_one_run = input->baseline_within.freedom > 0 || input->candidate_within.freedom > 0;
    if (ratio.verdict == VERDICT_INCONCLUSIVE && !isnan(ratio.estimate.low) && !of_one_run)
        ratio.runs_needed = runs_needed(input, &scaled);
    return ratio;
}

struct difference difference_of(const struct ratio_input *input, double least_error, double among)
{
    struct scaled scaled = scale(input, false);
    scaled.difference.standard_error = fmax(scaled.difference.standard_error, least_error);
    double half_width = half_width_among(uncertainty_of(input, &scaled), among);
    double change = scaled.difference.value;
    return (struct difference){scaled.baseline.value,
                               scaled.candidate.value,
                               {change, change - half_width, change + half_width}};
}

/* A finding that fails at one level fails at every stricter one. So dropping such findings until
 * the rest hold arrives at the largest k. */
double step_up(finding_test *holds, const void *members, size_t count, size_t family)
{
    bool *is_dropped = xcalloc(count, sizeof *is_dropped);
    double size = fmax((double)family, (double)count);
    size_t left = count;
    for (size_t k = 0; left > 0 && left != k;) {
        k = left;
        for (size_t i = 0; i < count; i++)
            if (!is_dropped[i] && !holds(members, i, size / (double)k)) {
                is_dropped[i] = true;
                left--;
            }
    }
    xfree(is_dropped);
    return size / fmax((double)left, 1);
}

struct family {
    struct ratio **ratios;
    double margin;
};

static bool differs(const void *family, size_t index, double among)
{
    const struct ratio *ratio = ((const struct family *)family)->ratios[index];
    return ratio->direction != VERDICT_INCONCLUSIVE &&
           estimate_excludes(ratio_among(ratio, among), 1);
}

static bool is_equivalent(const void *members, size_t index, double among)
{
    const struct family *family = members;
    const struct ratio *ratio = family->ratios[index];
    return ratio->verdict == VERDICT_EQUIVALENT &&
           is_within(ratio_among(ratio, among), family->margin);
}

/* Differences and equivalences step up apart. Otherwise the many equivalent cells of equal builds
 * would lower the bar for an alarm in the others. */
void ratios_judge(struct ratio **ratios, size_t count, size_t family, double margin)
{
    struct family members = {ratios, margin};
    double among_different = step_up(differs, &members, count, family);
    double among_equivalent = step_up(is_equivalent, &members, count, family);
    for (size_t i = 0; i < count; i++) {
        struct ratio *ratio = ratios[i];
        bool is_different = differs(&members, i, among_different);
        bool stands = ratio->verdict == VERDICT_EQUIVALENT
                          ? is_equivalent(&members, i, among_equivalent)
                          : is_different;
        ratio->corrected_direction = is_different ? ratio->direction : VERDICT_INCONCLUSIVE;
        ratio->corrected_verdict = stands ? ratio->verdict : VERDICT_INCONCLUSIVE;
    }
}

const char *verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"inconclusive", "equivalent", "better", "worse"};
    return names[verdict];
}
