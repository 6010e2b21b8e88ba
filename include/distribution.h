/* What is known about a set of durations. One thread at a time. */
#ifndef PGTALLY_DISTRIBUTION_H
#define PGTALLY_DISTRIBUTION_H

#include "histogram.h"

enum measure {
    MEASURE_LATENCY,
    MEASURE_SERVICE,
    MEASURE_LAG,
    MEASURE_CONNECT,
    MEASURE_COUNT,
};

/* Exact sums over durations, gathered one at a time. Zero is empty. */
struct moments {
    int64_t count;
    int64_t min_us;
    int64_t max_us;
    double sum_us; /* exact up to 2^53 us, or 285 years */
    double sum_squares;
};

static inline void moments_add(struct moments *moments, int64_t value_us)
{
    if (value_us < moments->min_us || moments->count == 0)
        moments->min_us = value_us;
    if (value_us > moments->max_us)
        moments->max_us = value_us;
    moments->count++;
    moments->sum_us += (double)value_us;
    moments->sum_squares += (double)value_us * (double)value_us;
}

void moments_merge(struct moments *into, const struct moments *from);

/* NAN when empty. The standard deviation is the population's, as in pgbench. */
double moments_mean_us(const struct moments *moments);
double moments_stddev_us(const struct moments *moments);

#define MAX_STATED_PERCENTILES 8

/* Percentiles that were printed, where there is no histogram to take others from. Zero is none. */
struct stated_percentiles {
    uint64_t total; /* of the values that they are of; 0 if not known */
    size_t count;
    double percents[MAX_STATED_PERCENTILES];
    double values_us[MAX_STATED_PERCENTILES];
};

/* A figure that the input cannot tell is NAN; without percentiles, the histogram is empty. */
struct distribution {
    double mean_us;
    double stddev_us;
    double min_us;
    double max_us;
    struct histogram histogram; /* owned; counts what was seen, never scaled up for sampling */
    struct stated_percentiles stated;
};

struct distribution distribution_unknown(void);

/* Takes over the histogram's memory and leaves it empty. `histogram` may be NULL. */
struct distribution distribution_of(const struct moments *moments, struct histogram *histogram);

/* The nearest-rank percentile, never outside min and max; NAN if it is not known. */
double distribution_percentile_us(const struct distribution *distribution, double percent);

/* How many values the percentiles are of; 0 if there are none. */
uint64_t distribution_ranked_count(const struct distribution *distribution);

#endif
