#include "analyze/readers/reader.h"

#include <math.h>

#include "units.h"

/* -P lines come a little late, and their times are rounded to a tenth of a second. */
#define EDGE_TOLERANCE_S 0.15

bool options_have_window(const struct input_options *options)
{
    return options->from_us != 0 || options->from_origin != ORIGIN_START ||
           options->to_us != INT64_MAX;
}

static struct span span_of(struct stretch stretch)
{
    return (struct span){stretch_at(stretch, 0).start_s,
                         point_end_s(stretch_at(stretch, stretch.count - 1))};
}

bool intervals_select(struct run *run, const struct input_options *options, struct error *error)
{
    if (!options_have_window(options))
        return true;
    struct span asked = {(double)options->from_us / US_PER_S, (double)options->to_us / US_PER_S};
    struct span all = span_of(series_all(&run->points));
    struct stretch chosen = series_window(&run->points, asked);
    if (chosen.count == 0)
        return FAIL(error,
                    "no interval lies between --from and --to; the input covers %g s to %g s in "
                    "steps of %s",
                    all.start_s, all.end_s,
                    format_duration(series_at(&run->points, 0).length_s).text);
    struct span kept = span_of(chosen);
    if (fabs(kept.start_s - asked.start_s) > EDGE_TOLERANCE_S ||
        fabs(kept.end_s - fmin(asked.end_s, all.end_s)) > EDGE_TOLERANCE_S)
        warnings_add(&run->warnings, WARNING_ASSUMED,
                     "the input's intervals cannot be split, so the window is %g s to %g s",
                     kept.start_s, kept.end_s);
    series_keep(&run->points, chosen);
    return true;
}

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
    struct span span = span_of(all);
    intervals_report_tally(stretch_total(all), run);
    run->coverage.from_s = span.start_s;
    run->coverage.duration_s = span.end_s - span.start_s;
    run->throughput.tps = stretch_tps(all);
}
