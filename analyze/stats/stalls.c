#include "analyze/stats/episodes.h"

/* How many points on each side of a gap set the rate that it is judged by. */
#define NEIGHBOURS 60

/* The accepted chance that a run without a stall is said to have one. */
#define FALSE_ALARM_CHANCE 0.001

static double completions(struct point point)
{
    return point.successes + (point.failed > 0 ? point.failed : 0);
}

static bool is_empty(struct point point)
{
    return !point.partial && completions(point) == 0;
}

/* The chance that random arrivals, at the rate seen among these neighbours, leave such a gap. It
 * allows for that rate being an estimate, and so is never small beside a few transactions. */
static double gap_chance(struct stretch neighbours, double gap_s, double seen_share)
{
    double seen = 0;
    double length_s = 0;
    for (size_t i = 0; i < neighbours.count; i++) {
        struct point point = stretch_at(neighbours, i);
        seen += completions(point) * seen_share;
        length_s += point.length_s;
    }
    return neighbours.count > 0 ? pow(length_s / (length_s + gap_s), seen) : 0;
}

/* The quieter side decides, so that the start of a slow phase is not taken for a stall. */
static bool is_stall(const struct run *run, size_t first, size_t end, double gap_s)
{
    double seen_share = run_seen_share(run);
    struct stretch series = series_whole(&run->points);
    size_t before = first < NEIGHBOURS ? first : NEIGHBOURS;
    size_t after = series.count - end < NEIGHBOURS ? series.count - end : NEIGHBOURS;
    double chance =
        fmax(gap_chance(stretch_within(series, first - before, before), gap_s, seen_share),
             gap_chance(stretch_within(series, end, after), gap_s, seen_share));
    return before + after > 0 && chance * (double)series.count < FALSE_ALARM_CHANCE;
}

/* Whether a transaction that ended soon after the gap was under way for most of it. */
static bool was_waited_out(struct stretch series, size_t end, struct span gap)
{
    double least_s = fmax(span_length_s(gap) / 2, 1);
    for (size_t i = end; i < series.count && i < end + NEIGHBOURS; i++) {
        struct point point = stretch_at(series, i);
        if (point.latency.max_us / US_PER_S >= point.start_s - gap.end_s + least_s)
            return true;
    }
    return false;
}

static void add_stall(struct stalls *stalls, struct span span)
{
    *APPEND(stalls->items, stalls->count) = span;
    stalls->total_s += span_length_s(span);
    if (span_length_s(span) > span_length_s(stalls->longest))
        stalls->longest = span;
}

struct stalls stalls_find(const struct run *run)
{
    struct stalls stalls = {0};
    struct stretch series = series_whole(&run->points);
    for (size_t first = 0, end; first < series.count; first = end + 1) {
        for (end = first; end < series.count && is_empty(stretch_at(series, end));)
            end++;
        if (end == first)
            continue;
        struct span gap = stretch_span(stretch_within(series, first, end - first));
        if (is_stall(run, first, end, span_length_s(gap)) &&
            (!run->load.may_pause ||
             was_waited_out(series_all(&run->points), series.first + end, gap)))
            add_stall(&stalls, gap);
    }
    return stalls;
}

static double badness_us(struct point point)
{
    return isnan(point.latency.max_us) ? point_latency_mean_us(point) : point.latency.max_us;
}

static void consider_slowest(struct worst_points *worst, struct point point)
{
    size_t place = worst->count;
    for (; place > 0 && badness_us(worst->slowest[place - 1]) < badness_us(point); place--)
        if (place < WORST_POINTS)
            worst->slowest[place] = worst->slowest[place - 1];
    if (place < WORST_POINTS)
        worst->slowest[place] = point;
    worst->count += worst->count < WORST_POINTS;
}

struct worst_points worst_points_of(const struct run *run)
{
    struct worst_points worst = {0};
    for (size_t i = 0; i < run->points.count; i++) {
        struct point point = series_at(&run->points, i);
        if (!isnan(badness_us(point)))
            consider_slowest(&worst, point);
        if (point.partial)
            continue;
        if (worst.lowest_tps.length_s == 0 || point_tps(point) < point_tps(worst.lowest_tps))
            worst.lowest_tps = point;
        if (worst.highest_tps.length_s == 0 || point_tps(point) > point_tps(worst.highest_tps))
            worst.highest_tps = point;
    }
    return worst;
}
