#include "tests/unit/unit.h"

#include "alloc.h"
#include "analyze/assemble/merge/merge.h"
#include "analyze/model/factor.h"
#include "analyze/readers/reader.h"
#include "units.h"

#define EPOCH_US (INT64_C(1700000000) * US_PER_S)

/* A run of 2 clients with `tps` transactions each second, which take from `least_us` up. */
static struct run run_of(double start_s, int seconds, int tps, int64_t least_us)
{
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    struct moments moments = {0};
    struct histogram histogram = {.precision = PRECISION_RUN};
    for (int second = 0; second < seconds; second++) {
        series_append(&run.slices, (struct point){.start_s = second, .length_s = 1});
        struct histogram *slice = latencies_open(series_latencies(&run.slices, (size_t)second));
        for (int i = 0; i < tps; i++) {
            moments_add(&moments, least_us + i);
            histogram_add(&histogram, least_us + i, 1);
            histogram_add(slice, least_us + i, 1);
        }
        double sum_us = tps * ((double)least_us + (tps - 1) / 2.0);
        struct sums latency = {sum_us, NAN, NAN, (double)(least_us + tps - 1)};
        series_append(&run.points, (struct point){second, 1, .successes = tps, .latency = latency,
                                                  .lag = SUMS_UNKNOWN});
    }
    run.label = xformat("from %g", start_s);
    run.source = xstrdup(run.label);
    run.coverage.start_unix_us = EPOCH_US + (int64_t)(start_s * US_PER_S);
    run.coverage.duration_s = seconds;
    factor_set_count(&run, FACTOR_CLIENT, 2);
    run.counts.transactions = moments.count;
    run.throughput.tps = tps;
    run.sampling.rate = 1;
    run.measures[MEASURE_LATENCY] = distribution_of(&moments, &histogram);
    return run;
}

static void runs_side_by_side_add_up_exactly(void **state)
{
    (void)state;
    struct run parts[] = {run_of(1.2, 10, 10, 101), run_of(0, 10, 100, 1)};
    merge_runs(parts, 2, &INPUT_OPTIONS_DEFAULT);
    const struct run *run = parts;
    const struct distribution *latency = &run->measures[MEASURE_LATENCY];
    assert_string_equal(run->label, "from 1.2");
    assert_int_equal(run->coverage.start_unix_us, EPOCH_US);
    assert_int_equal(factor_count(run, FACTOR_CLIENT), 4);
    assert_int_equal(run->counts.transactions, 1100);
    assert_int_equal(run->counts.failed, UNKNOWN);
    assert_int_equal(run->warnings.count, 0);
    assert_near(run->coverage.duration_s, 11.2, 1e-9);
    assert_near(run->throughput.tps, 1100 / 11.2, 1e-9);
    /* Each of 1 to 110, ten times. */
    assert_near(latency->mean_us, 55.5, 1e-9);
    assert_near(latency->stddev_us, sqrt((110 * 110 - 1) / 12.0), 1e-9);
    assert_near(distribution_percentile_us(latency, 90), 99, 0);
    assert_true(latency->min_us == 1 && latency->max_us == 110);
    assert_true(isnan(run->measures[MEASURE_LAG].mean_us));
    assert_int_equal(run->points.count, 11);
    assert_int_equal(run->slices.count, 11);
    for (size_t i = 0; i < 11; i++) {
        int expected = (i < 10 ? 100 : 0) + (i > 0 ? 10 : 0);
        assert_near(series_at(&run->points, i).successes, expected, 0);
        struct histogram slice = series_histogram(&run->slices, i);
        assert_int_equal(slice.total, expected);
        histogram_free(&slice);
    }
    assert_near(point_latency_mean_us(series_at(&run->points, 5)), 55.5, 1e-9);
    run_free(parts);
}

static void runs_a_year_apart_follow_each_other(void **state)
{
    (void)state;
    struct run parts[] = {run_of(0, 400, 10, 1), run_of(31536000.4, 200, 40, 1)};
    merge_runs(parts, 2, &INPUT_OPTIONS_DEFAULT);
    assert_int_equal(factor_count(parts, FACTOR_CLIENT), 2);
    assert_near(parts->coverage.duration_s, 600, 1e-6);
    assert_near(parts->throughput.tps, 20, 1e-6);
    assert_int_equal(parts->points.count, 601);
    assert_near(series_at(&parts->points, 399).successes, 10, 0);
    struct point pause = series_at(&parts->points, 400);
    assert_true(pause.partial && pause.start_s == 400 && point_end_s(pause) == 31536000);
    assert_near(series_at(&parts->points, 401).start_s, 31536000, 0);
    assert_near(series_at(&parts->points, 401).successes, 40, 0);
    assert_int_equal(parts->slices.count, 300);
    assert_contains(parts->warnings.items[0].message, "one after another");
    run_free(parts);
}

static void a_denser_sample_does_not_outweigh_a_thinner_one(void **state)
{
    (void)state;
    struct run parts[] = {run_of(0, 10, 100, 1), run_of(0, 10, 10, 1001)};
    parts[1].counts.transactions *= 10;
    parts[1].sampling.rate = 0.1;
    parts[1].sampling.distributions_sampled = true;
    merge_runs(parts, 2, &INPUT_OPTIONS_DEFAULT);
    const struct distribution *latency = &parts->measures[MEASURE_LATENCY];
    assert_near(latency->mean_us, (50.5 + 1005.5) / 2, 1e-9);
    assert_near(distribution_percentile_us(latency, 25), 50, 0);
    assert_near(distribution_percentile_us(latency, 75), 1005, 0);
    run_free(parts);
}

static void what_one_part_cannot_tell_is_unknown(void **state)
{
    (void)state;
    struct run parts[2] = {run_of(0, 10, 100, 1)};
    run_init(&parts[1], &saved_output_reader.kind);
    parts[1].throughput.tps = 50;
    merge_runs(parts, 2, &INPUT_OPTIONS_DEFAULT);
    assert_near(parts->throughput.tps, 150, 0);
    assert_int_equal(parts->counts.transactions, UNKNOWN);
    assert_int_equal(parts->points.count + parts->slices.count, 0);
    assert_true(isnan(distribution_percentile_us(&parts->measures[MEASURE_LATENCY], 50)));
    assert_true(isnan(parts->measures[MEASURE_LATENCY].max_us));
    assert_true(warnings_have(&parts->warnings, WARNING_ASSUMED));
    run_free(parts);
}

static void server_samples_and_the_slowest_move_along(void **state)
{
    (void)state;
    struct run parts[] = {run_of(0, 10, 1, 1), run_of(2, 10, 1, 1)};
    parts[1].server.sampled = true;
    events_add(&parts[1].events, (struct event){EVENT_CHECKPOINT, .span = {1, 3}});
    for (int64_t i = 0; i < 4; i++)
        APPEND(parts[i % 2].slowest, parts[i % 2].slowest_count)->latency_us = 40 - 10 * i;
    struct input_options options = INPUT_OPTIONS_DEFAULT;
    options.slowest_count = 2;
    merge_runs(parts, 2, &options);
    assert_near(parts->events.items[0].span.start_s, 3, 0);
    assert_int_equal(parts->slowest_count, 2);
    assert_int_equal(parts->slowest[1].latency_us, 30);
    run_free(parts);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_side_by_side_add_up_exactly),
        cmocka_unit_test(runs_a_year_apart_follow_each_other),
        cmocka_unit_test(a_denser_sample_does_not_outweigh_a_thinner_one),
        cmocka_unit_test(what_one_part_cannot_tell_is_unknown),
        cmocka_unit_test(server_samples_and_the_slowest_move_along),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
