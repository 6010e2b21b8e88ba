/* Optimal partitioning (Jackson and others, 2005) of logarithms that a running median has cleared
 * of outliers. Each segment is a level or a straight line, whichever costs less. */
#include "analyze/stats/history.h"

#define FALSE_ALARMS 0.05
#define FALSE_DEPARTURES 0.02
#define WINDOW (2 * SHORTEST_LEVEL - 1)
#define SHORTEST_DRIFT 10
#define SHORT_HISTORY 15
#define LEAST_NOISE 1e-5

/* Now and then the farthest values of a steady history are set aside, and the rest understate its
 * noise. That makes the variance less certain, so only this share of its freedom counts. */
#define TRUSTED_FREEDOM (2.0 / 3)

/* In standard deviations from the running median. */
#define CLIPPED_BEYOND 2.5
#define OUTLIER_BEYOND 4.5

/* In variances. A drift costs a little more than a step, so a close call is a step. The second is
 * the 95% point of the likelihood ratio for the place of a change. */
#define DRIFT_SURCHARGE 2
#define PLACE_MARGIN 7.35

/* Over the values before a place. */
struct running_sums {
    double y, yy, xy;
};

struct segment {
    size_t start, end;
    double mean;
    double slope; /* 0 for a level */
    double squares;
    double cost; /* the squares, and the penalty for a slope */
};

struct partition {
    size_t count;
    size_t outlier_count;
    struct running_sums *sums;
    double variance;
    double freedom;
    double penalty; /* for each change, in variances */
    struct segment *segments;
    size_t segment_count;
};

/* The sum of the squared distances of so many places from their middle. */
static double spread_of(double length)
{
    return length * (length * length - 1) / 12;
}

static inline struct segment segment_of(const struct partition *all, size_t start, size_t end)
{
    const struct running_sums *from = &all->sums[start], *to = &all->sums[end];
    double length = (double)(end - start), sum = to->y - from->y, mean = sum / length;
    double squares = to->yy - from->yy - sum * mean;
    double xy = to->xy - from->xy - sum * (double)(start + end - 1) / 2;
    double price = (all->penalty + DRIFT_SURCHARGE) * all->variance;
    if (end - start < SHORTEST_DRIFT || xy * xy <= price * spread_of(length))
        return (struct segment){start, end, mean, 0, squares, squares};
    double slope = xy / spread_of(length);
    squares -= slope * xy;
    return (struct segment){start, end, mean, slope, squares, squares + price};
}

/* The fitted logarithm at a place. */
static struct mean fitted_at(const struct partition *all, const struct segment *segment,
                             size_t place)
{
    double length = (double)(segment->end - segment->start);
    double x = (double)place - (double)(segment->start + segment->end - 1) / 2;
    double share = 1 / length + (segment->slope != 0 ? x * x / spread_of(length) : 0);
    return (struct mean){segment->mean + segment->slope * x, sqrt(all->variance * share),
                         all->freedom};
}

/* Finds the segments that cost least, and then takes the variance from what they leave. */
static void divide(struct partition *all, double least_noise)
{
    double *costs = xcalloc(all->count + 1, sizeof *costs);
    size_t *starts = xcalloc(all->count + 1, sizeof *starts);
    double price = all->penalty * all->variance;
    for (size_t end = 1; end <= all->count; end++) {
        double least = segment_of(all, 0, end).cost;
        for (size_t start = SHORTEST_LEVEL; start + SHORTEST_LEVEL <= end; start++) {
            double cost = costs[start] + price + segment_of(all, start, end).cost;
            if (cost < least) {
                least = cost;
                starts[end] = start;
            }
        }
        costs[end] = least;
    }
    all->segment_count = 0;
    for (size_t end = all->count; end > 0; end = starts[end])
        all->segment_count++;
    all->segments = xcalloc(all->segment_count, sizeof *all->segments);
    double squares = 0;
    all->freedom = (double)(all->count - all->outlier_count) + 1;
    for (size_t end = all->count, i = all->segment_count; end > 0; end = starts[end]) {
        all->segments[--i] = segment_of(all, starts[end], end);
        squares += all->segments[i].squares;
        all->freedom -= all->segments[i].slope != 0 ? 3 : 2;
    }
    all->freedom = fmax(all->freedom, 1);
    all->variance = fmax(squares / all->freedom, least_noise * least_noise);
}

/* From the differences of neighbours, which a change of level hardly touches. Their median sets a
 * limit that keeps outliers from their mean square. */
static double noise_of(const double *logs, size_t count)
{
    double *sizes = xcalloc(count, sizeof *sizes);
    for (size_t i = 1; i < count; i++)
        sizes[i - 1] = fabs(logs[i] - logs[i - 1]);
    double limit = 5 * usual_of(sizes, count - 1, 0).median, squares = 0;
    for (size_t i = 1; i < count; i++)
        squares += pow(fmin(fabs(logs[i] - logs[i - 1]), limit), 2);
    return sqrt(squares / (2 * fmax((double)count - 1, 1)));
}

/* The median of the neighbourhood of a place. With too few values for one, the value itself. */
static double median_at(const double *logs, size_t count, size_t place)
{
    if (count < WINDOW)
        return logs[place];
    double window[WINDOW];
    size_t first = place < WINDOW / 2 ? 0 : place - WINDOW / 2;
    memcpy(window, logs + (first + WINDOW > count ? count - WINDOW : first), sizeof window);
    return usual_of(window, WINDOW, 0).median;
}

/* In a short history an outlier would hide in the noise that it makes. So the two farthest values
 * are taken out in turn and judged by the noise of the rest, the more strictly the fewer remain. */
static double short_noise_of(const double *logs, size_t count)
{
    double *rest = memcpy(xcalloc(count, sizeof *logs), logs, count * sizeof *logs);
    double noise = noise_of(logs, count);
    for (size_t taken = 1; taken < SHORTEST_LEVEL && count > FEWEST_TO_JUDGE; taken++) {
        size_t farthest = 0;
        double most = 0;
        for (size_t i = 0; i < count; i++) {
            double distance = fabs(rest[i] - median_at(rest, count, i));
            farthest = distance > most ? i : farthest;
            most = fmax(most, distance);
        }
        count--;
        memmove(rest + farthest, rest + farthest + 1, (count - farthest) * sizeof *rest);
        if (most > OUTLIER_BEYOND * (1 + 3 / (double)count) * noise_of(rest, count))
            noise = noise_of(rest, count);
    }
    return noise;
}

/* An outlier gives way to the median of its neighbourhood, and a value in a tail is pulled in. */
static void sum_cleaned(struct partition *all, const double *logs, double noise, bool *is_outlier)
{
    struct running_sums *sums = all->sums = xcalloc(all->count + 1, sizeof *sums);
    for (size_t i = 0; i < all->count; i++) {
        double median = median_at(logs, all->count, i), reach = CLIPPED_BEYOND * noise;
        is_outlier[i] = fabs(logs[i] - median) > OUTLIER_BEYOND * noise;
        all->outlier_count += is_outlier[i];
        double y = is_outlier[i] ? median : fmin(fmax(logs[i], median - reach), median + reach);
        sums[i + 1] =
            (struct running_sums){sums[i].y + y, sums[i].yy + y * y, sums[i].xy + (double)i * y};
    }
}

static struct mean jump_to(const struct partition *all, const struct segment *new)
{
    struct mean jump =
        mean_difference(fitted_at(all, new - 1, new->start - 1), fitted_at(all, new, new->start));
    jump.freedom = all->freedom;
    return jump;
}

/* The gentle start or end of a drift is fitted as a small jump, which belongs to the drift. */
static bool starts_with_step(const struct partition *all, const struct segment *new)
{
    struct mean jump = jump_to(all, new);
    double least = fmax(sqrt(all->penalty) * jump.standard_error, 2 * sqrt(all->variance));
    return (new[-1].slope == 0 && new->slope == 0) || fabs(jump.value) > least;
}

static void add_step(struct levels *levels, const struct partition *all, const struct segment *old,
                     const struct segment *new)
{
    size_t place = new->start;
    struct level_change step = {false, place, place - 1,
                                place, place, estimate_of_logs(jump_to(all, new))};
    double limit = old->cost + new->cost + PLACE_MARGIN * all->variance;
    for (size_t other = old->start + 1; other < new->end; other++) {
        if (segment_of(all, old->start, other).cost + segment_of(all, other, new->end).cost > limit)
            continue;
        step.earliest = other < step.earliest ? other : step.earliest;
        step.latest = other > step.latest ? other : step.latest;
    }
    *APPEND(levels->changes, levels->change_count) = step;
}

static void add_drift(struct levels *levels, const struct partition *all,
                      const struct segment *drift)
{
    size_t first = drift->start, last = drift->end - 1;
    double steps = (double)(last - first);
    struct mean rise = {drift->slope * steps, steps * sqrt(all->variance / spread_of(steps + 1)),
                        all->freedom};
    for (const struct segment *edge = drift; edge <= drift + 1; edge++) {
        if (edge == all->segments || edge == all->segments + all->segment_count ||
            starts_with_step(all, edge) || (edge > drift && edge->slope != 0))
            continue;
        struct mean jump = jump_to(all, edge);
        rise.value += jump.value;
        rise.standard_error = hypot(rise.standard_error, jump.standard_error);
        first -= edge == drift;
        last += edge > drift;
    }
    *APPEND(levels->changes, levels->change_count) =
        (struct level_change){true, last, first, first, last, estimate_of_logs(rise)};
}

/* The result has room for the fresh values that may follow. */
static struct levels fit(const double *values, size_t count, double least_noise, size_t series)
{
    struct levels levels = {.fitted = xcalloc(count + SHORTEST_LEVEL, sizeof(double)),
                            .is_outlier = xcalloc(count + SHORTEST_LEVEL, sizeof(bool))};
    double *logs = xcalloc(count, sizeof *logs);
    for (size_t i = 0; i < count; i++)
        logs[i] = log(values[i] / values[0]);
    least_noise = fmax(least_noise, LEAST_NOISE);
    bool is_short = count <= SHORT_HISTORY;
    double noise =
        fmax(is_short ? short_noise_of(logs, count) : noise_of(logs, count), least_noise);
    /* A change must pass a t-test that allows for every place in every series. */
    double chance = FALSE_ALARMS / (double)(count * series);
    double t = student_quantile(1 - chance / 2, fmax(((double)count - 2) * TRUSTED_FREEDOM, 1));
    /* A step inflates the first noise of a short history, so an extra pass assumes less. */
    struct partition all = {count, .variance = noise * noise / (is_short ? 2 : 1),
                            .penalty = t * t};
    sum_cleaned(&all, logs, noise, levels.is_outlier);
    for (int pass = 0; pass < (is_short ? 3 : 2); pass++)
        divide(&all, least_noise);

    for (size_t i = 0; i < all.segment_count; i++) {
        const struct segment *segment = &all.segments[i];
        if (i > 0 && starts_with_step(&all, segment))
            add_step(&levels, &all, segment - 1, segment);
        if (segment->slope != 0)
            add_drift(&levels, &all, segment);
        for (size_t place = segment->start; place < segment->end; place++)
            levels.fitted[place] = values[0] * exp(fitted_at(&all, segment, place).value);
        levels.next = fitted_at(&all, segment, segment->end - 1);
    }
    levels.noise = count > 1 ? sqrt(all.variance) : NAN;
    levels.next.value += log(values[0]);
    levels.next.standard_error = hypot(levels.next.standard_error, levels.noise);
    return levels;
}

/* Whether the values all lie on one side of the range that is expected of them. */
static bool all_depart(const double *values, size_t count, struct mean expected, size_t series)
{
    double reach = expected.standard_error *
                   student_quantile(1 - FALSE_DEPARTURES / (double)series / 2, expected.freedom);
    size_t above = 0, below = 0;
    for (size_t i = 0; i < count; i++) {
        above += log(values[i]) > expected.value + reach;
        below += log(values[i]) < expected.value - reach;
    }
    return above == count || below == count;
}

struct levels levels_of(const double *values, size_t count, double least_noise, size_t series)
{
    struct levels levels = fit(values, count, least_noise, series);
    for (size_t fresh = SHORTEST_LEVEL - 1; fresh > 0; fresh--) {
        if (count < FEWEST_TO_JUDGE + fresh)
            continue;
        struct levels before = fit(values, count - fresh, least_noise, series);
        if (before.change_count < levels.change_count ||
            !all_depart(values + count - fresh, fresh, before.next, series))
            continue;
        before.fresh = fresh;
        for (size_t i = count - fresh; i < count; i++) {
            before.fitted[i] = before.fitted[i - 1];
            before.is_outlier[i] = true;
        }
        levels = before;
        break;
    }
    levels.next.freedom *= TRUSTED_FREEDOM;
    return levels;
}
