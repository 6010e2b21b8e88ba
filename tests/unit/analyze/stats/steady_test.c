#include "tests/unit/unit.h"

#include <stdlib.h>

#include "analyze/model/factor.h"
#include "analyze/stats/episodes.h"
#include "analyze/stats/review.h"
#include "tests/unit/analyze/stats/model.h"

static double noisy(double level, uint64_t *random)
{
    return level * (1 + 0.05 * model_normal(random));
}

static void suggests_where_a_warm_up_ends(void **state)
{
    (void)state;
    uint64_t random = 1;
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    for (int second = 0; second < 600; second++)
        model_add_second(run, noisy(second < 60 ? 400 + 10 * second : 1000, &random), 1000);
    struct steadiness steadiness = steadiness_of(run);
    /* MSER also cuts any batches just after the warm-up that are far from the mean by chance. */
    double cut_s = steadiness.warm_up_end_s;
    assert_in_range(lround(cut_s), 55, 85);
    assert_near(steadiness.warm_up_ratio, (695 * 60 + 1000 * (cut_s - 60)) / cut_s / 1000, 0.02);
    runs_free(&runs);
}

static void under_a_rate_latency_shows_the_warm_up(void **state)
{
    (void)state;
    uint64_t random = 2;
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    for (int second = 0; second < 300; second++)
        model_add_second(run, noisy(500, &random), noisy(second < 40 ? 9000 : 2000, &random));
    assert_true(isnan(steadiness_of(run).warm_up_end_s));
    factor_set_number(run, FACTOR_RATE, 500);
    assert_in_range(lround(steadiness_of(run).warm_up_end_s), 40, 65);
    runs_free(&runs);
}

static void measures_a_steady_decline(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    for (int second = 0; second < 100; second++)
        model_add_second(run, 1049.5 - second, 1000);
    struct steadiness steadiness = steadiness_of(run);
    assert_true(steadiness.drifts);
    assert_near(steadiness.drift, -0.1, 1e-9);
    assert_true(isnan(steadiness.warm_up_end_s));

    run = model_add_empty_run(&runs, "sure but small");
    for (int second = 0; second < 100; second++)
        model_add_second(run, 10000 - second, 1000);
    assert_false(steadiness_of(run).drifts);

    run = model_add_empty_run(&runs, "constant");
    for (int second = 0; second < 100; second++)
        model_add_second(run, 1000, 1000);
    assert_false(steadiness_of(run).drifts);
    assert_true(isnan(steadiness_of(run).warm_up_end_s));
    runs_free(&runs);
}

static void steady_runs_are_seldom_flagged(void **state)
{
    (void)state;
    uint64_t random = 3;
    int cut = 0;
    int drifted = 0;
    for (int trial = 0; trial < 1000; trial++) {
        struct runs runs = {0};
        struct run *run = model_add_empty_run(&runs, "a");
        for (int second = 0; second < 120; second++)
            model_add_second(run, noisy(1000, &random), 1000);
        cut += !isnan(steadiness_of(run).warm_up_end_s);
        drifted += steadiness_of(run).drifts;
        runs_free(&runs);
    }
    print_message("steady runs: %.1f%% get a cut, %.1f%% drift\n", cut / 10.0, drifted / 10.0);
    assert_in_range(cut, 0, 20);
    assert_in_range(drifted, 0, 60);
}

static size_t count_stalls(const struct run *run)
{
    struct stalls stalls = stalls_find(run);
    xfree(stalls.items);
    return stalls.count;
}

static void finds_stalls_and_the_worst_seconds(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    model_add_second(run, 0, NAN);
    model_mark_partial(run);
    for (int second = 1; second < 100; second++)
        model_add_second(run, second == 20 || (second >= 50 && second < 53) ? 0 : 100, second);
    struct point slow = series_at(&run->points, 53);
    slow.latency.max_us = 3e6;
    series_set(&run->points, 53, slow);
    series_set(&run->points, 70, (struct point){.start_s = 70, .length_s = 1, .failed = 100});

    struct stalls stalls = stalls_find(run);
    assert_int_equal(stalls.count, 2);
    assert_near(stalls.total_s, 4, 0);
    assert_near(stalls.longest.start_s, 50, 0);
    assert_near(stalls.longest.end_s, 53, 0);
    xfree(stalls.items);

    struct worst_points worst = worst_points_of(run);
    static const double starts_s[WORST_POINTS] = {53, 99, 98, 97, 96};
    for (size_t i = 0; i < WORST_POINTS; i++)
        assert_near(worst.slowest[i].start_s, starts_s[i], 0);
    assert_near(worst.lowest_tps.start_s, 20, 0);
    runs_free(&runs);
}

static void chance_gaps_are_no_stalls(void **state)
{
    (void)state;
    static const double rows_per_second[] = {0.05, 0.5, 2, 5, 8, 12};
    uint64_t random = 4;
    int alarms = 0;
    for (size_t trial = 0; trial < 600; trial++) {
        struct runs runs = {0};
        struct run *run = model_add_empty_run(&runs, "a");
        run->sampling.distributions_sampled = trial / COUNT_OF(rows_per_second) % 2;
        run->sampling.rate = run->sampling.distributions_sampled ? 0.001 : 1;
        double rate = rows_per_second[trial % COUNT_OF(rows_per_second)];
        for (int second = 0; second < 1800; second++)
            model_add_second(run, model_poisson(&random, rate) / run->sampling.rate, 1000);
        alarms += count_stalls(run) > 0;
        runs_free(&runs);
    }
    print_message("false stalls: %d of 600 runs\n", alarms);
    assert_in_range(alarms, 0, 3);
}

static void a_long_gap_is_a_stall_even_in_a_thin_sample(void **state)
{
    (void)state;
    uint64_t random = 5;
    struct runs runs = {0};
    struct run *run = model_add_empty_run(&runs, "a");
    run->sampling.distributions_sampled = true;
    run->sampling.rate = 0.01;
    for (int second = 0; second < 600; second++)
        model_add_second(run, second / 20 == 9 ? 0 : 100 * model_poisson(&random, 2), 1000);
    assert_int_equal(count_stalls(run), 1);
    runs_free(&runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(suggests_where_a_warm_up_ends),
        cmocka_unit_test(under_a_rate_latency_shows_the_warm_up),
        cmocka_unit_test(measures_a_steady_decline),
        cmocka_unit_test(steady_runs_are_seldom_flagged),
        cmocka_unit_test(finds_stalls_and_the_worst_seconds),
        cmocka_unit_test(chance_gaps_are_no_stalls),
        cmocka_unit_test(a_long_gap_is_a_stall_even_in_a_thin_sample),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
