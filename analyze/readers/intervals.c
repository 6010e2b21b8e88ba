#include "analyze/readers/reader.h"

#include <math.h>

struct distribution distribution_of_sums(const struct sums *sums, double count)
{
    struct distribution distribution = distribution_unknown();
    if (count > 0) {
        distribution.mean_us = sums->sum_us / count;
        double variance = sums->sum_squares / count - distribution.mean_us * distribution.mean_us;
        distribution.stddev_us = variance < 0 ? 0 : sqrt(variance);
        distribution.min_us = sums->min_us;
        distribution.max_us = sums->max_us;
    }
    return distribution;
}

void intervals_report_tally(struct point total, struct run *run)
{
    run->counts.transactions = count_from_double(total.successes);
    run->counts.skipped = count_from_double(total.skipped);
    run->counts.failed = count_from_double(total.failed);
    run->counts.retried = count_from_double(total.retried);
    run->counts.retries = count_from_double(total.retries);
    struct distribution *measures = run->measures;
    measures[MEASURE_LATENCY] = distribution_of_sums(&total.latency, total.successes);
    measures[MEASURE_LAG] = distribution_of_sums(&total.lag, total.successes);
    double service_us = measures[MEASURE_LATENCY].mean_us - measures[MEASURE_LAG].mean_us;
    measures[MEASURE_SERVICE].mean_us = service_us >= 0 ? service_us : NAN;
}

void intervals_report_totals(struct run *run)
{
    struct stretch all = series_all(&run->points);
    intervals_report_tally(stretch_total(all), run);
    coverage_set(&run->coverage, stretch_span(all));
    run->throughput.tps = stretch_tps(all);
}
