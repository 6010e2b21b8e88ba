/* Finds the episodes; evidence.c explains them. */
#include "analyze/stats/episodes.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/stats/estimate.h"

#define FEWEST_POINTS 4

/* How many times slower than usual, and how many deviations from it, a point must be to start an
 * episode. At a set rate the server is often idle, and its service time is then less steady. */
#define BAD_RATIO 1.5
#define BAD_RATIO_AT_A_RATE 2.0
#define BAD_DEVIATIONS 5.0

/* However restless the run, a service time of 4.5 times the usual is that far out. */
#define WIDEST_DEVIATION 0.3

/* A point that is half as far out is poor. Poor points in a row make an episode if, taken together,
 * they go as far beyond that half as a bad one does, or if there are so many. */
#define POOR 0.5
#define POOR_STREAK 8

/* The least part of a point's length that its transactions must lose together. */
#define LEAST_LOSS 0.05

/* A few slow transactions can meet by chance, so an episode must lose more time than so many of the
 * usual slowest take. Stalls that keep coming would hide each other that way: a loss is also enough
 * if it is this long, and so many times the slowest of a typical point. Both grow with the root of
 * the number of points. */
#define SLOWEST_BY_CHANCE 5
#define SURE_LOSS_US (500.0 * US_PER_MS)

/* One transaction that takes so long, and so many times the usual slowest, is an episode. */
#define OUTLIER_US (200.0 * US_PER_MS)
#define OUTLIER_RATIO 10

/* With so much mean lag, the next second starts with a backlog. */
#define BACKLOG_US (50.0 * US_PER_MS)

struct judge {
    const struct run *run;
    struct stretch points;
    bool throttled;
    double seen_share; /* of the transactions, in a sample */
    struct usual log_service;
    struct usual log_tps;
    double usual_service_us;
    double usual_tps;
    struct usual slowest_us; /* of each point, as in slowest_bound_us */
};

/* A backlog outlives its cause, so the time spent in it does not count. */
static double service_mean_us(struct point point)
{
    double lag_us = point_lag_mean_us(point);
    double mean_us = point_latency_mean_us(point) - (isnan(lag_us) ? 0 : lag_us);
    return mean_us < 1 ? 1 : mean_us;
}

/* No service time in the point is longer. */
static double slowest_bound_us(struct point point)
{
    return point.latency.max_us - (isnan(point.lag.min_us) ? 0 : point.lag.min_us);
}

static double lost_us(const struct judge *judge, struct point point)
{
    return point.successes * (service_mean_us(point) - judge->usual_service_us);
}

static double bad_service_ratio(const struct judge *judge)
{
    return judge->throttled ? BAD_RATIO_AT_A_RATE : BAD_RATIO;
}

/* Whether this point and a neighbour are both far slower than what was so far thought usual. */
static bool is_suspect(const struct judge *judge, size_t index)
{
    double limit_us = judge->usual_service_us * bad_service_ratio(judge);
    size_t slow = 0;
    for (size_t i = index > 0 ? index - 1 : 0; i <= index + 1 && i < judge->points.count; i++)
        slow += service_mean_us(stretch_at(judge->points, i)) > limit_us;
    return slow >= 2 && service_mean_us(stretch_at(judge->points, index)) > limit_us;
}

static bool learn_usual(struct judge *judge)
{
    size_t step = judge->points.count / USUAL_MOST_VALUES + 1;
    size_t room = judge->points.count / step + 1;
    double *values = xcalloc(3 * room, sizeof *values);
    size_t count = 0;
    for (size_t i = 0; i < judge->points.count; i += step) {
        struct point point = stretch_at(judge->points, i);
        if (point.partial || !(point.successes > 0) || is_suspect(judge, i))
            continue;
        values[count] = log(service_mean_us(point));
        values[room + count] = log(point_tps(point));
        values[2 * room + count++] = point.lag.min_us >= BACKLOG_US ? NAN : slowest_bound_us(point);
    }
    judge->log_service = usual_of(values, count, 0);
    judge->log_tps = usual_of(values + room, count, 0);
    judge->slowest_us = usual_of(values + 2 * room, count, count / 50 > 3 ? count / 50 : 3);
    judge->usual_service_us = exp(judge->log_service.median);
    judge->usual_tps = exp(judge->log_tps.median);
    xfree(values);
    return count >= FEWEST_POINTS;
}

/* How far out a point is, where 1 is just enough to be bad. NAN if it cannot be told. */
static double excess(double log_ratio, double bad_ratio, double deviations)
{
    return isnan(log_ratio) ? NAN : fmin(log_ratio / log(bad_ratio), deviations / BAD_DEVIATIONS);
}

static double service_excess(const struct judge *judge, struct point point)
{
    double log_ratio = log(service_mean_us(point)) - judge->log_service.median;
    double length_us = point.length_s * US_PER_S;
    double by_ratio = excess(log_ratio, bad_service_ratio(judge),
                             log_ratio / fmin(judge->log_service.deviation, WIDEST_DEVIATION));
    return isnan(by_ratio) ? NAN : fmin(by_ratio, lost_us(judge, point) / (LEAST_LOSS * length_us));
}

/* In deviations of a count of random arrivals. */
static double shortfall(const struct judge *judge, struct point point)
{
    double usual = judge->usual_tps * point.length_s;
    return 2 * (sqrt(usual * judge->seen_share) - sqrt(point.successes * judge->seen_share));
}

/* At a set rate or with real users, fewer successes are their doing unless the others were lost. */
static double tps_excess(const struct judge *judge, struct point point)
{
    if ((judge->throttled || judge->run->load.may_pause) &&
        !(fmax(point.failed, 0) + fmax(point.skipped, 0) > point.successes / 2))
        return NAN;
    double log_ratio = judge->log_tps.median - log(point_tps(point));
    return excess(log_ratio, BAD_RATIO,
                  fmin(log_ratio / judge->log_tps.deviation, shortfall(judge, point)));
}

/* The service time of a transaction that is far slower than `usual_us`, or else 0. */
static double outlier_us(const struct judge *judge, struct point point, double usual_us)
{
    double slowest_us = slowest_bound_us(point);
    if (judge->throttled && lost_us(judge, point) < slowest_us)
        slowest_us = lost_us(judge, point);
    return slowest_us >= OUTLIER_US && slowest_us >= OUTLIER_RATIO * usual_us ? slowest_us : 0;
}

/* A server that works off a backlog has all clients at once, which slows each of them. */
static bool is_catching_up(const struct judge *judge, size_t index)
{
    return judge->throttled && index > 0 &&
           point_lag_mean_us(stretch_at(judge->points, index - 1)) >= BACKLOG_US &&
           shortfall(judge, stretch_at(judge->points, index)) < 2;
}

/* Most points can be seen not to be poor without any logarithm. */
static bool is_ordinary(const struct judge *judge, struct point point)
{
    const double poor_ratio = pow(BAD_RATIO, POOR);
    return service_mean_us(point) < judge->usual_service_us * poor_ratio &&
           point_tps(point) * poor_ratio > judge->usual_tps && slowest_bound_us(point) < OUTLIER_US;
}

/* As in `excess`, by whichever sign is worst. */
static double badness(const struct judge *judge, size_t index)
{
    struct point point = stretch_at(judge->points, index);
    if (point.partial || is_ordinary(judge, point) || is_catching_up(judge, index))
        return 0;
    return fmax(fmax(service_excess(judge, point), tps_excess(judge, point)),
                outlier_us(judge, point, judge->slowest_us.high) > 0 ? 1 : 0);
}

/* A transaction counts when it ends, but its trouble began when it did. */
static double onset_s(const struct judge *judge, size_t index)
{
    struct point point = stretch_at(judge->points, index);
    double longest_s = outlier_us(judge, point, judge->slowest_us.median) / US_PER_S;
    while (index > 0 && stretch_at(judge->points, index).start_s > point_end_s(point) - longest_s)
        index--;
    if (longest_s > 0 && index > 0 && shortfall(judge, stretch_at(judge->points, index - 1)) > 3)
        index--;
    return stretch_at(judge->points, index).start_s;
}

/* Transactions that never succeeded have no service time, so the gap that they left counts too. */
static double lost_s(const struct judge *judge, struct span span)
{
    struct stretch points = series_window(&judge->run->points, span);
    double by_service_s = 0;
    double by_gaps_s = 0;
    for (size_t i = 0; i < points.count; i++) {
        struct point point = stretch_at(points, i);
        by_service_s += fmax(0, lost_us(judge, point) / US_PER_S);
        if (!judge->run->load.may_pause && (!judge->throttled || point.successes == 0))
            by_gaps_s += fmax(0, point.length_s - point.successes / judge->usual_tps);
    }
    return fmax(by_service_s, by_gaps_s * fmax(1, factor_number(judge->run, FACTOR_CLIENT)));
}

static bool is_chance(const struct judge *judge, struct span span)
{
    double chance_us = fmin(SLOWEST_BY_CHANCE * judge->slowest_us.high,
                            fmax(SURE_LOSS_US, SLOWEST_BY_CHANCE * judge->slowest_us.median));
    return !isnan(judge->slowest_us.median) &&
           lost_s(judge, span) * US_PER_S * judge->seen_share <
               chance_us * sqrt((double)series_window(&judge->run->points, span).count);
}

static void add_span(struct episodes *episodes, struct span span)
{
    APPEND(episodes->items, episodes->count)->span = span;
}

static void add_slow_points(const struct judge *judge, struct episodes *episodes)
{
    for (size_t first = 0, end; first < judge->points.count; first = end + 1) {
        double beyond_poor = 0;
        bool any_outlier = false;
        double start_s = INFINITY;
        double bad;
        for (end = first; end < judge->points.count && (bad = badness(judge, end)) >= POOR; end++) {
            beyond_poor += bad - POOR;
            any_outlier |=
                outlier_us(judge, stretch_at(judge->points, end), judge->slowest_us.high) > 0;
            start_s = fmin(start_s, onset_s(judge, end));
        }
        if (beyond_poor < 1 - POOR && end - first < POOR_STREAK)
            continue;
        struct span span = {start_s, point_end_s(stretch_at(judge->points, end - 1))};
        if (any_outlier || !is_chance(judge, span))
            add_span(episodes, span);
    }
}

static int by_start(const void *left, const void *right)
{
    const struct episode *a = left, *b = right;
    return ORDER_OF(a->span.start_s, b->span.start_s);
}

static int by_falling_loss(const void *left, const void *right)
{
    const struct episode *a = left, *b = right;
    return ORDER_OF(b->lost_s, a->lost_s) ?: by_start(a, b);
}

static void sort(struct episodes *episodes, int (*order)(const void *, const void *))
{
    if (episodes->count > 1)
        qsort(episodes->items, episodes->count, sizeof *episodes->items, order);
}

static void join_neighbours(struct episodes *episodes)
{
    sort(episodes, by_start);
    size_t kept = 0;
    for (size_t i = 0; i < episodes->count; i++) {
        struct span span = episodes->items[i].span;
        if (kept > 0 && span.start_s <= episodes->items[kept - 1].span.end_s + EPISODE_GAP_S)
            episodes->items[kept - 1].span.end_s =
                fmax(episodes->items[kept - 1].span.end_s, span.end_s);
        else
            episodes->items[kept++].span = span;
    }
    episodes->count = kept;
}

struct episodes episodes_find(const struct run *run)
{
    struct judge judge = {.run = run,
                          .points = series_whole(&run->points),
                          .throttled = run_is_throttled(run),
                          .seen_share = run_seen_share(run),
                          .usual_service_us = NAN};
    struct episodes episodes = {.judged = learn_usual(&judge)};
    if (episodes.judged) {
        /* Again, without the suspects: in a short run they widen the spread that they are judged
         * by. */
        learn_usual(&judge);
        add_slow_points(&judge, &episodes);
    }
    struct stalls stalls = stalls_find(run);
    for (size_t i = 0; i < stalls.count; i++)
        add_span(&episodes, stalls.items[i]);
    xfree(stalls.items);
    for (size_t i = 0; i < run->events.count; i++)
        if (is_absence(&run->events.items[i]))
            add_span(&episodes, run->events.items[i].span);

    join_neighbours(&episodes);
    episodes.found = episodes.count;
    episodes.judged |= episodes.count > 0;
    for (size_t i = 0; i < episodes.count; i++)
        episodes.items[i].lost_s = lost_s(&judge, episodes.items[i].span);
    if (episodes.count > MAX_EPISODES) {
        sort(&episodes, by_falling_loss);
        episodes.count = MAX_EPISODES;
        sort(&episodes, by_start);
    }
    if (episodes.count > 0)
        episodes_explain(run, &episodes);
    sort(&episodes, by_falling_loss);
    return episodes;
}

const struct episode *episodes_at(const struct episodes *episodes, struct span span)
{
    for (size_t i = 0; i < episodes->count; i++)
        if (spans_overlap_s(episodes->items[i].span, span) > 0)
            return &episodes->items[i];
    return NULL;
}
