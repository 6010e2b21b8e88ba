#include "histogram.h"

#include <math.h>
#include <stdbool.h>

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
    if (histogram->total == 0)
        return stated_us(&distribution->stated, percent);
    bool is_last = histogram_rank(histogram->total, percent) == histogram->total;
    if (is_last && !isnan(distribution->max_us))
        return distribution->max_us;
    double value_us = (double)histogram_percentile(histogram, percent);
    return fmin(fmax(value_us, distribution->min_us), distribution->max_us);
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
