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

/* A figure that the input cannot tell is NAN; without percentiles, the histogram is empty. */
struct distribution {
    double mean_us;
    double stddev_us;
    double min_us;
    double max_us;
    struct histogram histogram; /* owned; counts what was seen, never scaled up for sampling */
};

struct distribution distribution_unknown(void);

/* Takes over the histogram's memory and leaves it empty. `histogram` may be NULL. */
struct distribution distribution_of(const struct moments *moments, struct histogram *histogram);

/* The nearest-rank percentile, never outside min and max; NAN without a histogram. */
double distribution_percentile_us(const struct distribution *distribution, double percent);

#endif
