/* Every transaction here costs the same, however the samples fall. */
#include "tests/unit/unit.h"

#include "analyze/readers/reader.h"
#include "analyze/stats/metric.h"

#define COST 1000.0

static struct run run_of(const double *transactions, size_t seconds)
{
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    run.coverage.reaches_end = true;
    run.coverage.duration_s = (double)seconds;
    for (size_t i = 0; i < seconds; i++)
        series_append(&run.points, (struct point){(double)i, 1, .successes = transactions[i]});
    return run;
}

static void add_sample(struct run *run, double start_s, double end_s, double transactions)
{
    track_add(tracks_open(&run->tracks, TRACK_WAL, NULL),
              (struct reading){{start_s, end_s}, COST * transactions / (end_s - start_s)});
}

static void a_late_last_sample_holds_the_runs_work(void **state)
{
    (void)state;
    struct run run = run_of((double[]){200, 200}, 2);
    add_sample(&run, 0, 1, 200);
    add_sample(&run, 1, 2.9, 200);
    assert_near(per_transaction(&run, TRACK_WAL), COST, 1e-3);
    run_free(&run);
}

static void a_sample_that_outlasts_the_window_is_left_out(void **state)
{
    (void)state;
    struct run run = run_of((double[]){200, 200, 20}, 3);
    run.coverage.reaches_end = false;
    add_sample(&run, 0, 1, 200);
    add_sample(&run, 1, 2, 200);
    add_sample(&run, 2, 3.5, 300);
    assert_near(per_transaction(&run, TRACK_WAL), COST, 1e-3);
    run_free(&run);
}

static void seconds_that_were_sampled_in_part_are_left_out(void **state)
{
    (void)state;
    struct run run = run_of((double[]){200, 200, 200, 50, 0, 200, 200}, 7);
    add_sample(&run, 0.7, 1, 10);
    add_sample(&run, 1, 2, 200);
    add_sample(&run, 2, 3, 200);
    add_sample(&run, 3, 4.4, 50);
    add_sample(&run, 5, 6, 200);
    add_sample(&run, 6, 7, 200);
    assert_near(per_transaction(&run, TRACK_WAL), COST, 1e-3);
    run_free(&run);
}

static void a_sample_within_a_burst_is_no_place_to_start(void **state)
{
    (void)state;
    struct run run = run_of((double[]){0, 400, 200, 200, 200, 200}, 6);
    struct point burst = series_at(&run.points, 1);
    burst.lag.max_us = 1e6;
    series_set(&run.points, 1, burst);
    add_sample(&run, 1.02, 2, 250);
    for (int i = 2; i < 6; i++)
        add_sample(&run, i, i + 1, 200);
    assert_near(per_transaction(&run, TRACK_WAL), COST, 1e-3);
    run_free(&run);
}

static void half_of_the_whole_seconds_is_enough(void **state)
{
    (void)state;
    struct run run = run_of((double[]){200, 200, 200, 200}, 4);
    series_append(&run.points, (struct point){4, 0.025, true, .successes = 6});
    run.coverage.duration_s = 4.025;
    add_sample(&run, 2, 3, 200);
    add_sample(&run, 3, 4, 200);
    assert_near(per_transaction(&run, TRACK_WAL), COST, 1e-3);
    run_free(&run);
}

static void too_little_in_common_is_unknown(void **state)
{
    (void)state;
    struct run run = run_of((double[]){200, 200}, 2);
    add_sample(&run, 0.6, 1.7, 150);
    assert_true(isnan(per_transaction(&run, TRACK_WAL)));
    run_free(&run);
}

static void samples_that_are_all_late_serve_a_longer_run(void **state)
{
    (void)state;
    struct run run = run_of((double[]){200, 200, 200, 200, 200, 200, 200, 200}, 8);
    for (int i = 0; i < 7; i++)
        add_sample(&run, i + 0.15, i + 1.15, 200);
    assert_near(per_transaction(&run, TRACK_WAL), COST, 1e-3);
    run_free(&run);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_last_sample_holds_the_runs_work),
        cmocka_unit_test(a_sample_that_outlasts_the_window_is_left_out),
        cmocka_unit_test(seconds_that_were_sampled_in_part_are_left_out),
        cmocka_unit_test(a_sample_within_a_burst_is_no_place_to_start),
        cmocka_unit_test(half_of_the_whole_seconds_is_enough),
        cmocka_unit_test(too_little_in_common_is_unknown),
        cmocka_unit_test(samples_that_are_all_late_serve_a_longer_run),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
