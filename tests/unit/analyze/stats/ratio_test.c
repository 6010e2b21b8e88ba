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
#ifndef GRID_CELLS
#define GRID_CELLS 48
#endif
#define CORRELATION 0.5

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

/* `shared` is the part of each run's noise that all cells of a grid have in common, or NULL. */
static struct ratio simulate_cell(const struct experiment *experiment, double shared[][2],
                                  uint64_t *random)
{
    double baseline[MOST_RUNS];
    double candidate[MOST_RUNS];
    for (size_t i = 0; i < experiment->baseline_runs || i < experiment->candidate_runs; i++) {
        double round = experiment->paired ? 0.2 * model_normal(random) : 0;
        double noise[2] = {model_normal(random), model_normal(random)};
        for (int side = 0; shared != NULL && side < 2; side++)
            noise[side] = sqrt(1 - CORRELATION) * noise[side] + sqrt(CORRELATION) * shared[i][side];
        baseline[i] = exp(round + experiment->baseline_deviation * noise[0]);
        candidate[i] =
            experiment->true_ratio * exp(round + experiment->candidate_deviation * noise[1]);
    }
    return TPS(baseline, experiment->baseline_runs, candidate, experiment->candidate_runs,
               .paired = experiment->paired, .noise = experiment->noise);
}

static struct ratio simulate(const struct experiment *experiment, uint64_t *random)
{
    return simulate_cell(experiment, NULL, random);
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

static void judge(struct ratio *ratios, size_t count, size_t family)
{
    struct ratio *members[GRID_CELLS];
    for (size_t i = 0; i < count; i++)
        members[i] = &ratios[i];
    ratios_judge(members, count, family, 0.02);
}

/* Shares, over many grids. */
struct grid_rates {
    double alarms;      /* of the grids: an unchanged cell is said to differ */
    double false_share; /* of the cells that are said to differ */
    double found;       /* of the changed cells */
    double found_by_bonferroni;
};

/* The first `changed` cells have the experiment's true ratio. */
static struct grid_rates simulate_grids(struct experiment experiment, size_t changed,
                                        bool correlated)
{
    uint64_t random = 3;
    struct grid_rates rates = {0};
    double true_ratio = experiment.true_ratio;
    for (int grid = 0; grid < GRIDS; grid++) {
        struct ratio cells[GRID_CELLS];
        double shared[MOST_RUNS][2], right = 0, wrong = 0;
        for (size_t i = 0; i < MOST_RUNS; i++)
            for (int side = 0; side < 2; side++)
                shared[i][side] = model_normal(&random);
        for (size_t i = 0; i < GRID_CELLS; i++) {
            experiment.true_ratio = i < changed ? true_ratio : 1;
            cells[i] = simulate_cell(&experiment, correlated ? shared : NULL, &random);
        }
        judge(cells, GRID_CELLS, GRID_CELLS);
        for (size_t i = 0; i < GRID_CELLS; i++) {
            *(i < changed ? &right : &wrong) +=
                cells[i].corrected_direction != VERDICT_INCONCLUSIVE;
            if (i < changed && ratio_among(&cells[i], GRID_CELLS).low > 1)
                rates.found_by_bonferroni += 1.0 / GRIDS / (double)changed;
        }
        rates.alarms += (wrong > 0) / (double)GRIDS;
        rates.false_share += wrong / fmax(right + wrong, 1) / GRIDS;
        rates.found += right / fmax((double)changed, 1) / GRIDS;
    }
    return rates;
}

static void a_grid_of_identical_builds_raises_an_alarm_one_time_in_twenty(void **state)
{
    (void)state;
    static const struct experiment experiments[] = {
        {"2 runs a side", 2, 2, 0.05, 0.05, false, 0, 1},
        {"3 runs a side", 3, 3, 0.05, 0.05, false, 0, 1},
        {"10 runs a side", 10, 10, 0.05, 0.05, false, 0, 1},
        {"2 runs against 10", 2, 10, 0.05, 0.05, false, 0, 1},
        {"2 runs varying by 9% against 10 by 3%", 2, 10, 0.09, 0.03, false, 0, 1},
        {"3 runs varying by 9% against 10 by 3%", 3, 10, 0.09, 0.03, false, 0, 1},
        {"3 runs a side, varying by 3% and 9%", 3, 3, 0.03, 0.09, false, 0, 1},
        {"5 runs a side, varying by 3% and 9%", 5, 5, 0.03, 0.09, false, 0, 1},
        {"2 paired rounds", 2, 2, 0.05, 0.05, true, 0, 1},
        {"10 paired rounds", 10, 10, 0.05, 0.05, true, 0, 1},
    };
    for (size_t i = 0; i < COUNT_OF(experiments); i++) {
        double apart = simulate_grids(experiments[i], 0, false).alarms;
        double correlated = simulate_grids(experiments[i], 0, true).alarms;
        print_message("grids with an alarm, %s: %.1f%%; of correlated cells, %.1f%%\n",
                      experiments[i].name, 100 * apart, 100 * correlated);
        /* 5%, and two standard errors of so many grids. */
        assert_true(fmax(apart, correlated) <= 0.05 + 2 * sqrt(0.05 * 0.95 / GRIDS));
    }
}

static void stepping_up_decides_more_cells_than_bonferroni(void **state)
{
    (void)state;
    static const struct experiment experiments[] = {
        {"3 runs a side", 3, 3, 0.03, 0.03, false, 0, 1.2},
        {"5 runs a side", 5, 5, 0.03, 0.03, false, 0, 1.1},
        {"5 paired rounds", 5, 5, 0.03, 0.03, true, 0, 1.1},
    };
    for (size_t i = 0; i < COUNT_OF(experiments); i++) {
        struct grid_rates rates = simulate_grids(experiments[i], GRID_CELLS * 5 / 8, false);
        print_message("%s: found %.1f%%, by Bonferroni %.1f%%; %.1f%% of findings are false\n",
                      experiments[i].name, 100 * rates.found, 100 * rates.found_by_bonferroni,
                      100 * rates.false_share);
        assert_true(rates.found > 0.65 && rates.found > rates.found_by_bonferroni + 0.3);
        assert_true(rates.false_share <= 0.05);
    }
}

/* Two paired rounds. With one degree of freedom, t is the cotangent of p times a right angle. */
static struct ratio ratio_with_p_value(double change, double p)
{
    double error = change * tan(p * M_PI / 2);
    return TPS(VALUES(1, 1), VALUES(exp(change - error), exp(change + error)), .paired = true);
}

/* The textbook's form of the rule: the largest k whose k-th smallest p is under 0.05 k / m. */
static void stepping_up_agrees_with_sorted_p_values(void **state)
{
    (void)state;
    uint64_t random = 4;
    for (int trial = 0; trial < 200; trial++) {
        size_t count = 1 + test_random(&random) % GRID_CELLS, family = count + trial % 3, k = 0;
        struct ratio ratios[GRID_CELLS];
        double p = 0;
        for (size_t i = 0; i < count; i++) {
            p += -log(test_uniform(&random)) * 0.05 / (double)family;
            k = p < 0.05 * (double)(i + 1) / (double)family ? i + 1 : k;
            ratios[count - 1 - i] = ratio_with_p_value(0.4, p);
        }
        judge(ratios, count, family);
        for (size_t i = 0; i < count; i++)
            assert_int_equal(ratios[count - 1 - i].corrected_verdict,
                             i < k ? VERDICT_BETTER : VERDICT_INCONCLUSIVE);
    }
}

static void only_other_differences_help_a_difference(void **state)
{
    (void)state;
    struct ratio cells[GRID_CELLS] = {TPS(VALUES(987, 1013), VALUES(1480, 1520))};
    assert_estimate(cells[0], 1.5, 1.384, 1.625);
    for (size_t i = 1; i < GRID_CELLS; i++)
        cells[i] = TPS(VALUES(1000, 1002, 1004), VALUES(1004, 1000, 1002));
    judge(cells, GRID_CELLS, GRID_CELLS);
    assert_int_equal(cells[0].corrected_verdict, VERDICT_INCONCLUSIVE);
    assert_int_equal(cells[1].corrected_verdict, VERDICT_EQUIVALENT);

    for (size_t i = 1; i < GRID_CELLS / 2; i++)
        cells[i] = ratio_with_p_value(0.4, 0.001);
    judge(cells, GRID_CELLS, GRID_CELLS);
    assert_int_equal(cells[0].corrected_verdict, VERDICT_BETTER);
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
        cmocka_unit_test(stepping_up_decides_more_cells_than_bonferroni),
        cmocka_unit_test(stepping_up_agrees_with_sorted_p_values),
        cmocka_unit_test(only_other_differences_help_a_difference),
        cmocka_unit_test(the_runs_needed_settle_it),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
