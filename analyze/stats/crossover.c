/* Follows the shift between the sides, ln Qb(p) - ln Qa(p), along a grid of percentiles. A bare
 * change of its sign is mostly noise, so a crossover needs a clear shift on each side of it. */
#include "analyze/stats/comparisons.h"

#define GRID_POINTS 25
#define LOWEST_PERCENT 5
#define HIGHEST_PERCENT 99.9
#define SMALLEST_SHIFT 0.01
#define SEARCH_STEPS 64

static double logit(double percent)
{
    return log(percent / (100 - percent));
}

/* Positions run from 0 to GRID_POINTS - 1, evenly on the logit scale. */
static double percent_at(double position)
{
    double step = (logit(HIGHEST_PERCENT) - logit(LOWEST_PERCENT)) / (GRID_POINTS - 1);
    return 100 / (1 + exp(-logit(LOWEST_PERCENT) - position * step));
}

static double log_percentile(const struct run *run, double percent)
{
    return log(fmax(metric_value(run, METRIC_PERCENTILE(MEASURE_LATENCY, percent)), RESOLUTION_MS));
}

/* The mean over the runs; if `partners` is not NULL, of each run's excess over its partner. */
static struct mean across_runs(const struct run **runs, const struct run **partners, size_t count,
                               double percent)
{
    double *logs = xcalloc(count, sizeof *logs);
    for (size_t i = 0; i < count; i++)
        logs[i] = log_percentile(runs[i], percent) -
                  (partners != NULL ? log_percentile(partners[i], percent) : 0);
    struct mean mean = mean_of(logs, count);
    xfree(logs);
    return mean;
}

/* A point that some run has too few values beyond gets no standard error, and so no mark. */
static void side_curve(const struct run **runs, size_t count, const double *percents,
                       struct mean *logs)
{
    if (count == 1) {
        within_log_percentiles(runs[0], percents, GRID_POINTS, logs);
        return;
    }
    for (size_t point = 0; point < GRID_POINTS; point++) {
        logs[point] = across_runs(runs, NULL, count, percents[point]);
        for (size_t i = 0; i < count; i++)
            if (!percentile_is_supported(&runs[i]->measures[MEASURE_LATENCY].histogram,
                                         percents[point]))
                logs[point].standard_error = NAN;
    }
}

/* A gap of one such step may be only rounding. */
static double rounding_step_ms(const struct compared_runs *runs, double percent)
{
    struct metric metric = METRIC_PERCENTILE(MEASURE_LATENCY, percent);
    return (metric_resolution(runs->baseline, runs->baseline_count, metric) +
            metric_resolution(runs->candidate, runs->candidate_count, metric)) /
           2;
}

/* For each point of the grid: 1 if the candidate is clearly slower, -1 if faster, else 0. */
static void mark_grid(const struct compared_runs *runs, int *marks)
{
    double percents[GRID_POINTS];
    struct mean baseline[GRID_POINTS];
    struct mean candidate[GRID_POINTS];
    for (int point = 0; point < GRID_POINTS; point++)
        percents[point] = percent_at(point);
    side_curve(runs->baseline, runs->baseline_count, percents, baseline);
    side_curve(runs->candidate, runs->candidate_count, percents, candidate);
    for (int point = 0; point < GRID_POINTS; point++) {
        struct mean shift = mean_difference(baseline[point], candidate[point]);
        if (runs->paired && !isnan(shift.standard_error))
            shift = across_runs(runs->candidate, runs->baseline, runs->candidate_count,
                                percents[point]);
        double gap_ms = fabs(exp(candidate[point].value) - exp(baseline[point].value));
        bool clear = fabs(shift.value) > SMALLEST_SHIFT &&
                     gap_ms > 1.5 * rounding_step_ms(runs, percents[point]) &&
                     fabs(shift.value) > mean_half_width(shift);
        marks[point] = !clear ? 0 : shift.value > 0 ? 1 : -1;
    }
}

/* The curves of just two runs touch here and there by chance, which makes a narrow interval. */
static void drop_lone_marks(int *marks)
{
    for (int point = 0; point < GRID_POINTS; point++)
        if ((point == 0 || marks[point - 1] != marks[point]) &&
            (point + 1 == GRID_POINTS || marks[point + 1] != marks[point]))
            marks[point] = 0;
}

/* Both curves at one percentile. */
struct cut {
    double percent;
    double baseline_log;
    double candidate_log;
};

static struct cut cut_at(const struct compared_runs *runs, double position)
{
    double percent = percent_at(position);
    return (struct cut){percent,
                        across_runs(runs->baseline, NULL, runs->baseline_count, percent).value,
                        across_runs(runs->candidate, NULL, runs->candidate_count, percent).value};
}

static double shift_of(struct cut cut)
{
    return cut.candidate_log - cut.baseline_log;
}

/* The zero of the shift between two marks. If noise gives it several, the area under the shift
 * peaks at the one that divides the two signs best. */
static struct crossover locate(const struct compared_runs *runs, int from, int to, int first_sign)
{
    struct cut cuts[SEARCH_STEPS + 1];
    for (int i = 0; i <= SEARCH_STEPS; i++)
        cuts[i] = cut_at(runs, from + (double)(to - from) * i / SEARCH_STEPS);
    double area = 0;
    double peak = -INFINITY;
    int last_before = 0;
    for (int i = 0; i < SEARCH_STEPS; i++) {
        area += first_sign * shift_of(cuts[i]);
        if (area > peak) {
            peak = area;
            last_before = i;
        }
    }
    struct cut before = cuts[last_before];
    struct cut after = cuts[last_before + 1];
    double part = shift_of(before) / (shift_of(before) - shift_of(after));
    return (struct crossover){
        .latency_ms = exp(before.baseline_log + part * (after.baseline_log - before.baseline_log)),
        .percent = before.percent + part * (after.percent - before.percent),
        .candidate_faster_above = first_sign > 0,
    };
}

/* The last point with the same mark, going down (-1) or up (1) without a break. */
static int end_of_marks(const int *marks, int point, int step)
{
    while (point + step >= 0 && point + step < GRID_POINTS && marks[point + step] == marks[point])
        point += step;
    return point;
}

struct crossovers crossovers_find(const struct side *baseline, const struct side *candidate)
{
    struct compared_runs runs =
        compared_runs_of(baseline, candidate, METRIC_PERCENTILE(MEASURE_LATENCY, 50));
    struct crossovers found = {.within_runs = runs.baseline_count < 2 || runs.candidate_count < 2};
    int marks[GRID_POINTS] = {0};
    /* The curve of a log with several statements also moves with how often each was called. */
    if (runs.baseline_count > 0 && runs.candidate_count > 0 &&
        runs.baseline[0]->breakdowns[BY_LOGGED_STATEMENT].count < 2 &&
        runs.candidate[0]->breakdowns[BY_LOGGED_STATEMENT].count < 2)
        mark_grid(&runs, marks);
    if (runs.baseline_count == 2 || runs.candidate_count == 2)
        drop_lone_marks(marks);
    for (int point = 0, previous = 0; point < GRID_POINTS; point++) {
        if (marks[point] == 0)
            continue;
        if (marks[point] == -marks[previous]) {
            struct crossover crossover = locate(&runs, previous, point, marks[previous]);
            crossover.from_percent = percent_at(end_of_marks(marks, previous, -1));
            crossover.to_percent = percent_at(end_of_marks(marks, point, 1));
            *APPEND(found.items, found.count) = crossover;
        }
        previous = point;
    }
    return found;
}
