#include "tests/unit/unit.h"

#include "analyze/stats/estimate.h"
#include "tests/unit/analyze/stats/model.h"

#define VALUES(...) (const double[]){__VA_ARGS__}, sizeof((double[]){__VA_ARGS__}) / sizeof(double)
#define TPS(...)                                                                                   \
    ratio_of(&(struct ratio_input){__VA_ARGS__, .higher_is_better = true, .margin = 0.02})
#define TIME(...)                                                                                  \
    ratio_of(&(struct ratio_input){__VA_ARGS__, .baseline_resolution = 1,                          \
                                   .candidate_resolution = 1, .margin = 0.02})

#define TRIALS 20000
#define MOST_RUNS 100
#ifndef GRIDS
#define GRIDS 250
#endif
#define GRID_CELLS 100

static void assert_estimate(struct ratio ratio, double value, double low, double high)
{
    assert_near(ratio.estimate.value, value, 0.0005);
    assert_near(ratio.estimate.low, low, 0.0005);
    assert_near(ratio.estimate.high, high, 0.0005);
}

static void gives_the_worked_examples(void **state)
{
    (void)state;
    struct ratio clear = TPS(VALUES(680.353897, 636.112682, 639.838757),
                             VALUES(3196.091843, 3227.762847, 3204.070466));
    assert_estimate(clear, 4.924, 4.499, 5.389);
    assert_near(clear.baseline, 651.8, 0.05);
    assert_near(clear.worst_case, 4.698, 0.0005);
    assert_int_equal(clear.verdict, VERDICT_BETTER);

    struct ratio unclear = TPS(VALUES(7725, 6790), VALUES(8000, 8122));
    assert_estimate(unclear, 1.113, 0.513, 2.415);
    assert_near(unclear.worst_case, 1.036, 0.0005);
    assert_int_equal(unclear.verdict, VERDICT_INCONCLUSIVE);
    assert_in_range(unclear.runs_needed, 6, 8);
}

static void pairing_removes_what_rounds_share(void **state)
{
    (void)state;
    struct ratio paired =
        TPS(VALUES(100, 120, 90, 110), VALUES(103, 123.1, 93, 113), .paired = true);
    assert_estimate(paired, 1.02911, 1.02387, 1.03437);
    assert_int_equal(paired.verdict, VERDICT_BETTER);
    assert_near(paired.worst_case, 123.1 / 120, 1e-12);
    assert_near(TIME(VALUES(10, 40, 20), VALUES(11, 41, 19), .paired = true).worst_case, 1.1,
                1e-12);
    assert_int_equal(TPS(VALUES(100, 120, 90, 110), VALUES(103, 123.1, 93, 113)).verdict,
                     VERDICT_INCONCLUSIVE);
}

static void more_time_is_worse(void **state)
{
    (void)state;
    struct ratio slower = TIME(VALUES(1000, 1010, 990), VALUES(2000, 2020, 1980));
    assert_int_equal(slower.verdict, VERDICT_WORSE);
    assert_near(slower.worst_case, 2020.0 / 990, 1e-12);
}

static void a_sure_but_small_change_is_equivalent(void **state)
{
    (void)state;
    struct ratio ratio = TPS(VALUES(1000, 1001, 999), VALUES(1010, 1011, 1009));
    assert_true(ratio.estimate.low > 1);
    assert_int_equal(ratio.verdict, VERDICT_EQUIVALENT);
}

static void one_run_needs_the_noise(void **state)
{
    (void)state;
    struct ratio alone = TPS(VALUES(100), VALUES(500, 501, 502));
    assert_true(isnan(alone.estimate.low) && isnan(alone.estimate.high));
    assert_int_equal(alone.verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(alone.runs_needed, 0);

    struct ratio informed = TPS(VALUES(100), VALUES(120), .noise = 0.05);
    double factor = exp(1.96 * sqrt(2) * 0.05);
    assert_estimate(informed, 1.2, 1.2 / factor, 1.2 * factor);
    assert_int_equal(informed.verdict, VERDICT_BETTER);
}

static void rounding_is_no_difference(void **state)
{
    (void)state;
    struct ratio step = TIME(VALUES(5, 5, 5), VALUES(6, 6, 6));
    assert_int_equal(step.verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(step.runs_needed, 0);
    assert_int_equal(TIME(VALUES(5, 5, 5), VALUES(9, 9, 9)).verdict, VERDICT_WORSE);
    assert_int_equal(TIME(VALUES(500, 500), VALUES(500, 500)).verdict, VERDICT_EQUIVALENT);
}

static void zeros_have_verdicts_too(void **state)
{
    (void)state;
    struct ratio both = TIME(VALUES(0, 0), VALUES(0, 0));
    assert_estimate(both, 1, 1, 1);
    assert_int_equal(both.verdict, VERDICT_EQUIVALENT);
    assert_int_equal(TIME(VALUES(0), VALUES(0)).verdict, VERDICT_INCONCLUSIVE);

    struct ratio appeared = TIME(VALUES(0, 0, 0), VALUES(500, 510, 490));
    assert_true(isinf(appeared.estimate.value));
    assert_near(appeared.candidate, 500, 1e-9);
    assert_int_equal(appeared.verdict, VERDICT_WORSE);

    assert_int_equal(TIME(VALUES(500, 510, 490), VALUES(0, 0, 0)).verdict, VERDICT_BETTER);
    assert_int_equal(TIME(VALUES(0, 0, 0), VALUES(0, 3, 0)).verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(TIME(VALUES(0, 0, 0), VALUES(1, 1, 1)).verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(TPS(VALUES(900, 910), VALUES(0, 0)).verdict, VERDICT_WORSE);
}

struct experiment {
    const char *name;
    size_t baseline_runs, candidate_runs;
    double baseline_deviation, candidate_deviation;
    bool paired;
    double noise;
    double true_ratio;
};

static struct ratio simulate_cell(const struct experiment *experiment, size_t cells,
                                  uint64_t *random)
{
    double baseline[MOST_RUNS];
    double candidate[MOST_RUNS];
    for (size_t i = 0; i < experiment->baseline_runs || i < experiment->candidate_runs; i++) {
        double round = experiment->paired ? 0.2 * model_normal(random) : 0;
        baseline[i] = exp(round + experiment->baseline_deviation * model_normal(random));
        candidate[i] = experiment->true_ratio *
                       exp(round + experiment->candidate_deviation * model_normal(random));
    }
    return TPS(baseline, experiment->baseline_runs, candidate, experiment->candidate_runs,
               .paired = experiment->paired, .noise = experiment->noise, .cells = cells);
}

static struct ratio simulate(const struct experiment *experiment, uint64_t *random)
{
    return simulate_cell(experiment, 1, random);
}

static bool calls_different(struct ratio ratio)
{
    return ratio.verdict == VERDICT_BETTER || ratio.verdict == VERDICT_WORSE;
}

static void identical_builds_differ_one_time_in_twenty(void **state)
{
    (void)state;
    static const struct experiment experiments[] = {
        {"2 runs a side", 2, 2, 0.05, 0.05, false, 0, 1},
        {"3 runs a side", 3, 3, 0.05, 0.05, false, 0, 1},
        {"5 runs a side", 5, 5, 0.05, 0.05, false, 0, 1},
        {"10 runs a side", 10, 10, 0.05, 0.05, false, 0, 1},
        {"5 runs a side, one three times as noisy", 5, 5, 0.03, 0.09, false, 0, 1},
        {"3 paired rounds", 3, 3, 0.05, 0.05, true, 0, 1},
        {"1 run a side with --noise", 1, 1, 0.05, 0.05, false, 0.05, 1},
    };
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(experiments); i++) {
        int different = 0;
        for (int trial = 0; trial < TRIALS; trial++)
            different += calls_different(simulate(&experiments[i], &random));
        print_message("called different, %s: %.1f%%\n", experiments[i].name,
                      100.0 * different / TRIALS);
        assert_in_range(different, TRIALS * 2 / 100, TRIALS * 56 / 1000);
    }
}

static void a_grid_of_identical_builds_raises_an_alarm_one_time_in_twenty(void **state)
{
    (void)state;
    static const struct experiment experiments[] = {
        {"3 runs a side", 3, 3, 0.05, 0.05, false, 0, 1},
        {"10 runs a side", 10, 10, 0.05, 0.05, false, 0, 1},
        {"3 runs against 10", 3, 10, 0.05, 0.05, false, 0, 1},
        {"3 runs a side, varying by 3% and 9%", 3, 3, 0.03, 0.09, false, 0, 1},
        {"5 runs a side, varying by 3% and 9%", 5, 5, 0.03, 0.09, false, 0, 1},
        {"5 paired rounds", 5, 5, 0.05, 0.05, true, 0, 1},
    };
    uint64_t random = 3;
    for (size_t i = 0; i < COUNT_OF(experiments); i++) {
        int alarms = 0;
        int uncorrected_alarms = 0;
        for (int grid = 0; grid < GRIDS; grid++) {
            bool alarm = false;
            bool uncorrected_alarm = false;
            for (int cell = 0; cell < GRID_CELLS; cell++) {
                struct ratio ratio = simulate_cell(&experiments[i], GRID_CELLS, &random);
                alarm |= ratio.corrected_verdict == VERDICT_BETTER ||
                         ratio.corrected_verdict == VERDICT_WORSE;
                uncorrected_alarm |= calls_different(ratio);
            }
            alarms += alarm;
            uncorrected_alarms += uncorrected_alarm;
        }
        print_message("grids with an alarm, %s: %.1f%%; uncorrected, %.1f%%\n", experiments[i].name,
                      100.0 * alarms / GRIDS, 100.0 * uncorrected_alarms / GRIDS);
        /* 5%, and two standard errors of so many grids. */
        assert_true(alarms <= 0.05 * GRIDS + 2 * sqrt(0.05 * 0.95 * GRIDS));
        assert_true(uncorrected_alarms > GRIDS * 9 / 10);
    }
}

static void the_runs_needed_settle_it(void **state)
{
    (void)state;
    /* Three values this far apart have a deviation of exactly 5%, and the sides differ by 5%. */
    const double step = exp(0.05);
    int runs = TPS(VALUES(1 / step, 1, step), VALUES(1, step, step * step)).runs_needed;
    assert_int_equal(runs, 17); /* the textbook size for 80% power at one standard deviation */
    struct experiment experiment = {"", runs, runs, 0.05, 0.05, false, 0, step};
    uint64_t random = 2;
    int found = 0;
    for (int trial = 0; trial < 2000; trial++)
        found += simulate(&experiment, &random).verdict == VERDICT_BETTER;
    assert_in_range(found, 1540, 1700);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_worked_examples),
        cmocka_unit_test(pairing_removes_what_rounds_share),
        cmocka_unit_test(more_time_is_worse),
        cmocka_unit_test(a_sure_but_small_change_is_equivalent),
        cmocka_unit_test(one_run_needs_the_noise),
        cmocka_unit_test(rounding_is_no_difference),
        cmocka_unit_test(zeros_have_verdicts_too),
        cmocka_unit_test(identical_builds_differ_one_time_in_twenty),
        cmocka_unit_test(a_grid_of_identical_builds_raises_an_alarm_one_time_in_twenty),
        cmocka_unit_test(the_runs_needed_settle_it),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
