#include "tests/unit/unit.h"

#include "alloc.h"
#include "analyze/stats/metric.h"
#include "tests/unit/analyze/stats/model.h"

#define P(percent) METRIC_PERCENTILE(MEASURE_LATENCY, percent)
#define TRIALS 300

static void tps_interval_is_that_of_batch_means(void **state)
{
    (void)state;
    /* Twenty batches of two seconds alternate between 90 and 110 tps. */
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    model_add_second(run, 1, 1000);
    model_mark_partial(run);
    for (int second = 0; second < 40; second++)
        model_add_second(run, second / 2 % 2 ? 90 : 110, 1000);
    run->throughput.tps = 100;
    struct estimate tps = within_estimate(run, METRIC_TPS);
    double half_width = 2.09302405 * sqrt(20 * 100.0 / 19 / 20);
    assert_near(tps.low, 100 - half_width, 1e-6);
    assert_near(tps.high, 100 + half_width, 1e-6);
    runs_free(&runs);
}

static void correlated_batches_are_merged(void **state)
{
    (void)state;
    /* A ramp stays correlated down to five batches, of 8 tps more each, and empty seconds count. */
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    for (int second = 0; second < 40; second++)
        model_add_second(run, second, 1000);
    run->throughput.tps = 19.5;
    assert_near(within_estimate(run, METRIC_TPS).high, 19.5 + 2.77644511 * sqrt(160.0 / 5), 1e-6);
    runs_free(&runs);
}

static void too_little_gives_no_interval(void **state)
{
    (void)state;
    uint64_t random = 1;
    struct runs runs = {0};
    struct run *run = model_add_run(&runs, "a", &(struct model){4, 1000, 2000, 0.5, 0}, &random);
    assert_true(isnan(within_estimate(run, METRIC_TPS).low));
    assert_true(isnan(within_estimate(run, P(50)).low));
    run = model_add_run(&runs, "b", &(struct model){100, 10, 2000, 0.5, 0}, &random);
    assert_false(isnan(within_estimate(run, P(99)).low));
    assert_true(isnan(within_estimate(run, P(99.1)).low));
    assert_false(isnan(within_estimate(run, P(99.1)).value));
    assert_true(isnan(within_estimate(model_add_empty_run(&runs, "c"), P(50)).value));
    runs_free(&runs);
}

static void no_interval_is_narrower_than_the_rounding(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    struct histogram whole = {.precision = PRECISION_RUN};
    struct moments moments = {0};
    for (int second = 0; second < 20; second++) {
        series_append(&run->slices, (struct point){.start_s = second, .length_s = 1});
        struct histogram *slice = latencies_open(series_latencies(&run->slices, (size_t)second));
        histogram_add(slice, 4100, 100);
        histogram_merge(&whole, slice);
        moments_add(&moments, 4096 + 3 * second);
    }
    run->measures[MEASURE_LATENCY] = distribution_of(&moments, &whole);
    run->sampling.coarse_windows = true;
    struct estimate median = within_estimate(run, P(50));
    assert_true(median.value > 4.12 && median.low < 4.1);
    runs_free(&runs);
}

static bool covers(struct estimate estimate, double truth)
{
    return estimate.low <= truth && truth <= estimate.high;
}

static void check_coverage(struct model model, int least_percent, int most_percent)
{
    static const double percents[] = {50, 99};
    uint64_t random = 3;
    int covered[3] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        struct runs runs = {0};
        struct run *run = model_add_run(&runs, "a", &model, &random);
        covered[2] += covers(within_estimate(run, METRIC_TPS), MODEL_MEAN_TPS);
        for (size_t i = 0; i < COUNT_OF(percents); i++)
            covered[i] += covers(within_estimate(run, P(percents[i])),
                                 model_percentile_us(&model, percents[i]) / 1000);
        runs_free(&runs);
    }
    print_message("coverage over %d s: tps %.0f%%, p50 %.0f%%, p99 %.0f%%\n", model.seconds,
                  100.0 * covered[2] / TRIALS, 100.0 * covered[0] / TRIALS,
                  100.0 * covered[1] / TRIALS);
    for (size_t i = 0; i < COUNT_OF(covered); i++)
        assert_in_range(covered[i], TRIALS * least_percent / 100, TRIALS * most_percent / 100);
}

static void intervals_cover_the_truth(void **state)
{
    (void)state;
    check_coverage((struct model){43200, 1, 2000, 0.5, 0}, 92, 98);
    check_coverage((struct model){3600, 5, 2000, 0.5, 0}, 90, 100);
    check_coverage((struct model){600, 20, 2000, 0.5, 0}, 85, 100);
    /* A minute sees only part of a checkpoint cycle, and cannot know what it missed. */
    check_coverage((struct model){60, 200, 2000, 0.5, 0}, 30, 80);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tps_interval_is_that_of_batch_means),
        cmocka_unit_test(correlated_batches_are_merged),
        cmocka_unit_test(too_little_gives_no_interval),
        cmocka_unit_test(no_interval_is_narrower_than_the_rounding),
        cmocka_unit_test(intervals_cover_the_truth),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
