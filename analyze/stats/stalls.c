#include "analyze/stats/stalls.h"

#include <math.h>

#include "alloc.h"
#include "analyze/stats/series.h"

/* How many points on each side of a gap set the rate that it is judged by. */
#define NEIGHBOURS 60

/* The accepted chance that a run without a stall is said to have one. */
#define FALSE_ALARM_CHANCE 0.001

static double completions(const struct point *point)
{
    return point->transactions + (point->failed > 0 ? point->failed : 0);
}

static bool is_empty(const struct point *point)
{
    return !point->partial && completions(point) == 0;
}

/* The chance that random arrivals, at the rate seen among these neighbours, leave such a gap. It
 * allows for that rate being an estimate, and so is never small beside a few transactions. */
static double gap_chance(const struct point *neighbours, size_t count, double gap_s,
                         double seen_share)
{
    double seen = 0;
    double length_s = 0;
    for (size_t i = 0; i < count; i++) {
        seen += completions(&neighbours[i]) * seen_share;
        length_s += neighbours[i].length_s;
    }
    return count > 0 ? pow(length_s / (length_s + gap_s), seen) : 0;
}

/* The quieter side decides, so that the start of a slow phase is not taken for a stall. */
static bool is_stall(const struct result *result, size_t first, size_t end, double gap_s)
{
    bool sampled = result->distributions_sampled && result->sampling_rate > 0;
    double seen_share = sampled ? result->sampling_rate : 1;
    struct series series = series_of(result);
    size_t before = first < NEIGHBOURS ? first : NEIGHBOURS;
    size_t after = series.count - end < NEIGHBOURS ? series.count - end : NEIGHBOURS;
    double chance = fmax(gap_chance(series.points + first - before, before, gap_s, seen_share),
                         gap_chance(series.points + end, after, gap_s, seen_share));
    return before + after > 0 && chance * (double)series.count < FALSE_ALARM_CHANCE;
}

static void add_stall(struct stalls *stalls, struct span span)
{
    double length_s = span.end_s - span.start_s;
    *APPEND(stalls->items, stalls->count) = span;
    stalls->total_s += length_s;
    if (length_s > stalls->longest.end_s - stalls->longest.start_s)
        stalls->longest = span;
}

struct stalls stalls_find(const struct result *result)
{
    struct stalls stalls = {0};
    struct series series = series_of(result);
    for (size_t first = 0, end; first < series.count; first = end + 1) {
        for (end = first; end < series.count && is_empty(&series.points[end]);)
            end++;
        if (end == first)
            continue;
        const struct point *last = &series.points[end - 1];
        struct span gap = {series.points[first].start_s, last->start_s + last->length_s};
        if (is_stall(result, first, end, gap.end_s - gap.start_s))
            add_stall(&stalls, gap);
    }
    return stalls;
}

static double badness_us(const struct point *point)
{
    return isnan(point->latency_max_us) ? point->latency_mean_us : point->latency_max_us;
}

static void consider_slowest(struct worst_points *worst, const struct point *point)
{
    size_t place = worst->count;
    for (; place > 0 && badness_us(worst->slowest[place - 1]) < badness_us(point); place--)
        if (place < WORST_POINTS)
            worst->slowest[place] = worst->slowest[place - 1];
    if (place < WORST_POINTS)
        worst->slowest[place] = point;
    worst->count += worst->count < WORST_POINTS;
}

struct worst_points worst_points_of(const struct result *result)
{
    struct worst_points worst = {0};
    for (size_t i = 0; i < result->point_count; i++) {
        const struct point *point = &result->points[i];
        if (!isnan(badness_us(point)))
            consider_slowest(&worst, point);
        if (point->partial)
            continue;
        if (worst.lowest_tps == NULL || point_tps(point) < point_tps(worst.lowest_tps))
            worst.lowest_tps = point;
        if (worst.highest_tps == NULL || point_tps(point) > point_tps(worst.highest_tps))
            worst.highest_tps = point;
    }
    return worst;
}
