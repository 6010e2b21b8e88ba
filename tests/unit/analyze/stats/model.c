#include "tests/unit/unit.h"

#include "alloc.h"
#include "analyze/readers/reader.h"
#include "tests/unit/analyze/stats/model.h"

#include <stdlib.h>

#define CYCLE_S 280
#define CHECKPOINT_S 70
#define WANDER 0.05
#define WANDER_MEMORY_S 20.0
#define SLOW_SHARE 0.02
#define SLOW_SHARE_IN_CHECKPOINT 0.08
#define SLOW_FACTOR 10

double model_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(test_uniform(state)));
    return radius * cos(2 * M_PI * test_uniform(state));
}

double model_poisson(uint64_t *state, double mean)
{
    double count = 0;
    double elapsed = -log(test_uniform(state));
    while (elapsed < mean) {
        count++;
        elapsed -= log(test_uniform(state));
    }
    return count;
}

struct run *model_add_empty_run(struct runs *runs, const char *label)
{
    struct run *run = runs_add(runs, &run_directory_reader.kind);
    run->label = xstrdup(label);
    run->source = xstrdup(label);
    return run;
}

void model_add_second(struct run *run, double transactions, double latency_mean_us)
{
    series_append(&run->points,
                  (struct point){
                      .start_s = (double)run->points.count,
                      .length_s = 1,
                      .successes = transactions,
                      .latency = {latency_mean_us * transactions, NAN, NAN, latency_mean_us},
                      .lag = SUMS_UNKNOWN,
                  });
}

void model_mark_partial(struct run *run)
{
    struct point last = series_at(&run->points, run->points.count - 1);
    last.partial = true;
    series_set(&run->points, run->points.count - 1, last);
}

static struct histogram *slice_for(struct run *run, int second, int seconds)
{
    int length_s = (seconds + MAX_SLICES - 1) / MAX_SLICES;
    if (second % length_s == 0)
        series_append(&run->slices, (struct point){.start_s = second, .length_s = length_s});
    return latencies_open(series_latencies(&run->slices, run->slices.count - 1));
}

struct run *model_add_run(struct runs *runs, const char *label, const struct model *model,
                          uint64_t *state)
{
    struct run *run = model_add_empty_run(runs, label);
    struct histogram latencies = {.precision = PRECISION_RUN};
    histogram_reach(&latencies, 0);
    struct moments moments = {0};
    const double kept = exp(-1 / WANDER_MEMORY_S);
    double level = model->run_variation * model_normal(state);
    double wander = WANDER * model_normal(state);
    int phase = (int)(test_random(state) % CYCLE_S);
    double transactions = 0;
    for (int second = 0; second < model->seconds; second++) {
        bool checkpoint = (second + phase) % CYCLE_S < CHECKPOINT_S;
        double slow_share = checkpoint ? SLOW_SHARE_IN_CHECKPOINT : SLOW_SHARE;
        wander = kept * wander + sqrt(1 - kept * kept) * WANDER * model_normal(state);
        double tps = (checkpoint ? 800 : 1000) * (1 - wander) * exp(-level);
        model_add_second(run, tps, NAN);
        transactions += tps;
        struct histogram *slice = slice_for(run, second, model->seconds);
        for (int row = 0; row < model->rows_per_second; row++) {
            double median_us =
                model->median_us * (test_uniform(state) < slow_share ? SLOW_FACTOR : 1);
            int64_t latency_us =
                llround(median_us * exp(level + wander + model->sigma * model_normal(state)));
            histogram_add(slice, latency_us, 1);
            histogram_add(&latencies, latency_us, 1);
            moments_add(&moments, latency_us);
        }
    }
    run->coverage.duration_s = model->seconds;
    run->throughput.tps = transactions / model->seconds;
    run->measures[MEASURE_LATENCY] = distribution_of(&moments, &latencies);
    return run;
}

double model_percentile_us(const struct model *model, double percent)
{
    double slow = SLOW_SHARE + (SLOW_SHARE_IN_CHECKPOINT - SLOW_SHARE) * CHECKPOINT_S / CYCLE_S;
    double scale = hypot(model->sigma, WANDER) * M_SQRT2;
    double low = -20;
    double high = 20;
    for (int i = 0; i < 60; i++) {
        double middle = (low + high) / 2;
        double below = (1 - slow) * erfc(-middle / scale) / 2 +
                       slow * erfc((log(SLOW_FACTOR) - middle) / scale) / 2;
        *(below < percent / 100 ? &low : &high) = middle;
    }
    return model->median_us * exp(low);
}

void model_add_wait(struct run *run, const char *event, double backends)
{
    char *name = xformat(WAIT_TRACK_PREFIX "%s", event);
    track_add(tracks_open(&run->tracks, name, NULL), (struct reading){{0, 1}, backends});
    run->server.sampled = true;
    xfree(name);
}
