#include "histogram.h"

#include <math.h>

/* A printed figure may come from a bucket 2% wide, and be rounded to a hundredth of a millisecond.
 */
#define PRINTED_SHARE 0.02
#define PRINTED_US 10

void moments_merge(struct moments *into, const struct moments *from)
{
    if (from->count == 0)
        return;
    if (from->min_us < into->min_us || into->count == 0)
        into->min_us = from->min_us;
    if (from->max_us > into->max_us)
        into->max_us = from->max_us;
    into->count += from->count;
    into->sum_us += from->sum_us;
    into->sum_squares += from->sum_squares;
}

double moments_mean_us(const struct moments *moments)
{
    return moments->count > 0 ? moments->sum_us / (double)moments->count : NAN;
}

double moments_stddev_us(const struct moments *moments)
{
    if (moments->count == 0)
        return NAN;
    double mean = moments_mean_us(moments);
    return sqrt(fmax(moments->sum_squares / (double)moments->count - mean * mean, 0));
}

struct distribution distribution_unknown(void)
{
    return (struct distribution){NAN, NAN, NAN, NAN, {.precision = PRECISION_RUN}, {0}};
}

struct distribution distribution_of(const struct moments *moments, struct histogram *histogram)
{
    struct distribution distribution = distribution_unknown();
    if (moments->count > 0) {
        distribution.mean_us = moments_mean_us(moments);
        distribution.stddev_us = moments_stddev_us(moments);
        distribution.min_us = (double)moments->min_us;
        distribution.max_us = (double)moments->max_us;
    }
    if (histogram != NULL) {
        distribution.histogram = *histogram;
        *histogram = (struct histogram){.precision = histogram->precision};
    }
    return distribution;
}

static double stated_us(const struct stated_percentiles *stated, double percent)
{
    for (size_t i = 0; i < stated->count; i++)
        if (fabs(stated->items[i].percent - percent) < 1e-9)
            return stated->items[i].value_us;
    return NAN;
}

double distribution_percentile_us(const struct distribution *distribution, double percent)
{
    const struct histogram *histogram = &distribution->histogram;
    bool is_stated = histogram->total == 0;
    if (!is_stated && histogram_rank(histogram->total, percent) == histogram->total &&
        !isnan(distribution->max_us))
        return distribution->max_us;
    double value_us = is_stated ? stated_us(&distribution->stated, percent)
                                : (double)histogram_percentile(histogram, percent);
    return isnan(value_us) ? NAN : fmin(fmax(value_us, distribution->min_us), distribution->max_us);
}

/* False if either is unknown. */
static bool is_surely_above(double a_us, double b_us)
{
    return a_us > b_us * (1 + PRINTED_SHARE) + PRINTED_US;
}

bool distribution_may_hold(const struct distribution *distribution, double value_us)
{
    return !is_surely_above(distribution->min_us, value_us) &&
           !is_surely_above(value_us, distribution->max_us);
}

/* If 95% of the values are at most 1 ms and none is above 21 ms, the mean is at most 2 ms. The same
 * goes from below. Programs round a percentile's rank differently, so one value is left open. */
static bool fits_the_mean(const struct distribution *all, struct stated_percentile stated)
{
    double one = all->stated.total > 0 ? 1 / (double)all->stated.total : 1;
    double below = fmax(stated.percent / 100 - one, 0);
    double above = fmax(1 - stated.percent / 100 - one, 0);
    return !is_surely_above(all->mean_us, below * stated.value_us + (1 - below) * all->max_us) &&
           !is_surely_above(above * stated.value_us + (1 - above) * all->min_us, all->mean_us);
}

bool distribution_forget_impossible(struct distribution *distribution)
{
    if (distribution->histogram.total > 0)
        return false;
    /* Nothing tells which of the three is wrong. */
    bool disagree = !distribution_may_hold(distribution, distribution->mean_us);
    if (disagree)
        distribution->mean_us = distribution->min_us = distribution->max_us = NAN;
    struct stated_percentiles *stated = &distribution->stated;
    size_t printed = stated->count;
    stated->count = 0;
    for (size_t i = 0; i < printed; i++)
        if (distribution_may_hold(distribution, stated->items[i].value_us) &&
            fits_the_mean(distribution, stated->items[i]))
            stated->items[stated->count++] = stated->items[i];
    if (stated->count == 0)
        stated->total = 0;
    return disagree || stated->count < printed;
}

uint64_t distribution_ranked_count(const struct distribution *distribution)
{
    uint64_t total = distribution->histogram.total;
    return total > 0 ? total : distribution->stated.total;
}

bool bucket_walk_on(struct bucket_walk *walk)
{
    const struct distribution *distribution = walk->distribution;
    const struct histogram *histogram = &distribution->histogram;
    if (walk->seen == histogram->total)
        return false;
    while (histogram->counts[walk->next] == 0)
        walk->next++;
    double middle_us = (double)histogram_bucket_middle(histogram->precision,
                                                       histogram_bucket_at(histogram, walk->next));
    walk->count = histogram->counts[walk->next++];
    walk->seen += walk->count;
    walk->middle_us = fmin(fmax(middle_us, distribution->min_us), distribution->max_us);
    bool has_max = walk->seen == histogram->total && !isnan(distribution->max_us);
    walk->value_us = has_max ? distribution->max_us : walk->middle_us;
    return true;
}
