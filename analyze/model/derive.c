#include "analyze/model/run.h"

#include "analyze/model/factor.h"
#include "analyze/model/scope.h"

void run_derive_offered_rate(struct run *run)
{
    const struct rate_plan *plan = run->load.plan;
    if (plan == NULL)
        return;
    factor_set_text(run, FACTOR_RATE, rate_plan_text(plan));
    /* A merged run may have taken over one part's track. */
    struct track *track = tracks_open(&run->tracks, TRACK_OFFERED_RATE, "tps");
    double end_s = (double)plan->duration_us / US_PER_S;
    bool is_new = track->count == 0;
    for (size_t i = 0; is_new && i < run->points.count; i++) {
        struct point point = series_at(&run->points, i);
        if (point.start_s < end_s)
            track_add(track, (struct reading){{point.start_s, fmin(point_end_s(point), end_s)}, 0});
    }
    for (size_t i = 0; i < track->count; i++) {
        struct span span = track_at(track, i).span;
        track_set_value(track, i,
                        rate_plan_between(plan, span.start_s * US_PER_S, span.end_s * US_PER_S));
    }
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

void run_derive_from_total(struct point total, struct run *run)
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

void run_derive_from_points(struct run *run)
{
    struct stretch all = series_all(&run->points);
    run_derive_from_total(stretch_total(all), run);
    coverage_set(&run->coverage, stretch_span(all));
    run->throughput.tps = stretch_tps(all);
}
