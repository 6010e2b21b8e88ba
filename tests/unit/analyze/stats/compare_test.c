#include "tests/unit/unit.h"

#include <stdlib.h>

#include "alloc.h"
#include "analyze/assemble/assemble.h"
#include "analyze/stats/gate.h"
#include "tests/unit/analyze/stats/model.h"

struct fixture {
    struct runs runs;
    struct sides sides;
    struct comparisons comparisons;
};

static struct run *add(struct fixture *fixture, const char *label, double tps)
{
    struct run *run = model_add_empty_run(&fixture->runs, label);
    run->throughput.tps = tps;
    return run;
}

static struct run *add_round(struct fixture *fixture, const char *label, const char *clients,
                             int round, double tps)
{
    struct run *run = add(fixture, label, tps);
    run->design.sweep = xstrdup("sweep");
    run->design.round = round;
    pairs_set(&run->design.cell, "client", clients);
    return run;
}

static const struct comparison *compare(struct fixture *fixture)
{
    cells_assign(&fixture->runs);
    fixture->sides = sides_group(&fixture->runs);
    fixture->comparisons = comparisons_of(&fixture->sides, &COMPARE_OPTIONS_DEFAULT);
    assert_true(fixture->comparisons.count > 0);
    return fixture->comparisons.items;
}

static const char *warning(const struct fixture *fixture, enum warning_code code)
{
    const struct warnings *warnings = &fixture->comparisons.warnings;
    for (size_t i = 0; i < warnings->count; i++)
        if (warnings->items[i].code == code)
            return warnings->items[i].message;
    return "";
}

static void finish(struct fixture *fixture)
{
    runs_free(&fixture->runs);
}

static void a_sweep_pairs_the_rounds_that_both_arms_have(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    add_round(&fixture, "a", "8", 1, 100);
    add_round(&fixture, "a", "8", 2, 5000);
    add_round(&fixture, "a", "8", 3, 200);
    add_round(&fixture, "b", "8", 3, 220);
    add_round(&fixture, "b", "8", 1, 110);
    add_round(&fixture, "a", "16", 1, 100);
    const struct comparison *comparison = compare(&fixture);
    assert_int_equal(fixture.comparisons.count, 1);
    assert_true(comparison->paired);
    assert_int_equal(comparison->baseline_runs, 2);
    assert_near(comparison->metrics[0].ratio.estimate.low, 1.1, 1e-9);
    assert_contains(warning(&fixture, WARNING_UNMATCHED), "a at client=16");

    struct gate gate;
    assert_true(gate_parse("tps>-3%", &gate, &(struct error){""}));
    struct gate_results results = gates_check(&(struct gates){&gate, 1}, &fixture.comparisons);
    assert_true(results.items[0].slack > 0);
    assert_int_equal(results.outcome, GATE_INCONCLUSIVE);
    finish(&fixture);
}

static void rounds_of_two_sweeps_are_not_pairs(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    for (int round = 1; round <= 2; round++) {
        add_round(&fixture, "a", "8", round, 100 * round);
        add_round(&fixture, "b", "8", round, 110 * round)->design.sweep[0] = 'S';
    }
    assert_false(compare(&fixture)->paired);
    finish(&fixture);
}

static void a_zero_makes_a_cells_mean_arithmetic(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    add(&fixture, "a", 0);
    add(&fixture, "a", 400);
    add(&fixture, "b", 100);
    add(&fixture, "b", 400);
    compare(&fixture);
    struct cell_table table = cell_table_of(&fixture.sides);
    assert_near(table.rows[0].tps.value, (0 + 400) / 2.0, 1e-9);
    assert_near(table.rows[1].tps.value, sqrt(100 * 400), 1e-9);
    xfree(table.rows);
    finish(&fixture);
}

static void one_arm_compares_its_cells(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    for (int round = 1; round <= 3; round++) {
        factor_set_count(add_round(&fixture, "a", "1", round, 100 << round), FACTOR_CLIENT, 1);
        factor_set_count(add_round(&fixture, "a", "4", round, 400 << round), FACTOR_CLIENT, 4);
        warnings_add(&add_round(&fixture, "a", "9", round, 300)->warnings, WARNING_CLIENT_BOUND,
                     "it was busy");
    }
    const struct comparison *comparison = compare(&fixture);
    assert_string_equal(comparison->candidate_name, "client=4");
    assert_string_equal(warning(&fixture, WARNING_MISMATCH), "");

    /* Only the first cell has a run of 200 tps. */
    struct gate gate;
    assert_true(gate_parse("tps>250", &gate, &(struct error){""}));
    struct gate_results results = gates_check(&(struct gates){&gate, 1}, &fixture.comparisons);
    assert_int_equal(results.outcome, GATE_FAILED);
    assert_string_equal(results.items[0].side_name, "client=1");

    struct cell_table table = cell_table_of(&fixture.sides);
    assert_int_equal(table.count, 3);
    assert_near(table.rows[0].tps.value, 400, 1e-9);
    assert_near(table.rows[0].tps.high, 400 * pow(2, 4.30265273 / sqrt(3)), 1e-3);
    assert_true(
        isnan(side_estimate(table.rows[0].side, METRIC_PERCENTILE(MEASURE_LATENCY, 99)).value));
    /* The best, from 286 up, reaches both the first cell and the last, which is always 300. */
    assert_int_equal(table.rows[1].close_rivals, 2);
    for (size_t i = 0; i < table.count; i++) {
        assert_int_equal(table.rows[i].best, i == 1);
        assert_int_equal(table.rows[i].client_bound, i == 2);
    }
    xfree(table.rows);
    finish(&fixture);
}

static void incomplete_runs_yield_to_complete_ones(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    warnings_add(&add(&fixture, "a", 1)->warnings, WARNING_INCOMPLETE, "it was killed");
    add(&fixture, "a", 100);
    warnings_add(&add(&fixture, "b", 200)->warnings, WARNING_INCOMPLETE, "it was killed");
    assert_near(compare(&fixture)->metrics[0].ratio.estimate.value, 2, 1e-12);
    assert_contains(warning(&fixture, WARNING_INCOMPLETE), "a is incomplete; it is left out");
    assert_int_equal(fixture.comparisons.warnings.count, 2);
    finish(&fixture);
}

static void a_metric_uses_the_runs_that_know_it(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    add(&fixture, "a", 100)->measures[MEASURE_LATENCY].mean_us = 1000;
    add(&fixture, "a", 101)->measures[MEASURE_LAG].mean_us = 10;
    add(&fixture, "b", 102)->measures[MEASURE_LATENCY].mean_us = 2000;
    add(&fixture, "b", 103)->measures[MEASURE_LATENCY].mean_us = 8000;
    const struct comparison *comparison = compare(&fixture);
    const struct metric_comparison *mean =
        comparison_metric(comparison, METRIC_MEAN(MEASURE_LATENCY));
    assert_int_equal(comparison->metric_count, 2);
    assert_int_equal(mean->baseline_runs, 1);
    assert_near(mean->ratio.estimate.value, 4, 1e-12);
    assert_true(isnan(mean->ratio.estimate.low));
    finish(&fixture);
}

/* Half the latencies are each of two values, rounded as in a window of a run directory. */
static void add_window(struct fixture *fixture, const char *label, int64_t fast_us, int64_t slow_us)
{
    struct histogram coarse = {.precision = PRECISION_SLICE};
    struct histogram fine = {.precision = PRECISION_RUN};
    histogram_add(&coarse, fast_us, 50000);
    histogram_add(&coarse, slow_us, 50000);
    histogram_merge(&fine, &coarse);
    histogram_free(&coarse);
    struct moments moments = {0};
    moments_add(&moments, 1);
    moments_add(&moments, 100000);
    struct run *run = add(fixture, label, NAN);
    run->sampling.coarse_windows = true;
    run->measures[MEASURE_LATENCY] = distribution_of(&moments, &fine);
}

static void neighbouring_buckets_show_no_difference(void **state)
{
    (void)state;
    /* The sides differ by a microsecond, across the edges of buckets that are 1.6% wide. */
    struct fixture fixture = {0};
    for (int run = 0; run < 3; run++) {
        add_window(&fixture, "a", 4159, 8320);
        add_window(&fixture, "b", 4160, 8319);
    }
    const struct comparison *comparison = compare(&fixture);
    assert_int_equal(comparison->crossovers.count, 0);
    struct estimate median =
        comparison_metric(comparison, METRIC_PERCENTILE(MEASURE_LATENCY, 50))->ratio.estimate;
    assert_true(median.value > 1.015);
    assert_true(median.low < 4160.0 / 4159);
    finish(&fixture);
}

static void names_what_was_set_up_differently(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    for (int i = 0; i < 2; i++) {
        struct run *run = add(&fixture, i ? "b" : "a", 100 + i);
        factor_set_count(run, FACTOR_CLIENT, 8 << i);
        run->coverage.duration_s = i ? 60 : 600;
        run->counts.transactions = 1000;
        run->counts.failed = 1000 * i;
        run->provenance.scripts = xstrdup(i ? "SELECT 1" : "SELECT 2");
        factor_set_text(run, FACTOR_WORKLOAD, "my.sql");
        factor_set_count(run, FACTOR_SCALE, i ? 10 : UNKNOWN);
        factor_set_number(run, FACTOR_RATE, 500 * i);
        factor_set_number(run, FACTOR_TIME, run->coverage.duration_s);
        factor_set_count(run, FACTOR_CONNECT, 0);
    }
    compare(&fixture);
    assert_string_equal(warning(&fixture, WARNING_MISMATCH),
                        "a and b differ in workload (the scripts' text or weights), clients (8 "
                        "against 16), rate (none against 500/s), duration (10 min against 60 s)");
    assert_contains(warning(&fixture, WARNING_LOST_TRANSACTIONS), "50.00% of b");
    finish(&fixture);
}

static void a_last_transaction_that_outlasts_the_run_is_no_mismatch(void **state)
{
    (void)state;
    for (int overran = 0; overran <= 1; overran++) {
        struct fixture fixture = {0};
        for (int i = 0; i < 2; i++) {
            struct run *run = add(&fixture, i ? "b" : "a", 100 + i);
            factor_set_number(run, FACTOR_TIME, 10);
            run->coverage.duration_s = i ? 15 : 10;
            if (i && overran)
                warnings_add(&run->warnings, WARNING_OVERRUN, "it ended late");
        }
        compare(&fixture);
        assert_string_equal(warning(&fixture, WARNING_MISMATCH),
                            overran ? "" : "a and b differ in duration (10 s against 15 s)");
        finish(&fixture);
    }
}

static void equal_work_in_less_time_is_no_mismatch(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    for (int i = 1; i <= 2; i++) {
        struct run *run = add(&fixture, i == 1 ? "a" : "b", 10 * i);
        run->counts.transactions = 1000;
        run->coverage.duration_s = 100.0 / i;
    }
    compare(&fixture);
    assert_int_equal(fixture.comparisons.warnings.count, 0);
    finish(&fixture);
}

static void lists_how_the_servers_differ(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    for (int i = 0; i < 2; i++) {
        struct run *run = add(&fixture, i ? "b" : "a", 100 + i);
        run->provenance.server_version = xstrdup("18.0");
        run->provenance.knows_settings = true;
        pairs_set(&run->provenance.server_settings, "port", i ? "5433" : "5432");
        pairs_set(&run->provenance.server_settings, "fsync", "off");
        pairs_set(&run->provenance.server_settings, i ? "jit" : "work_mem", i ? "off" : "1GB");
        model_add_wait(run, "CPU", i ? 0.7 : 0.4);
        model_add_wait(run, i ? "IO:WALSync" : "Lock:tuple", i ? 0.3 : 0.6);
    }
    model_add_wait(add(&fixture, "b", 102), "CPU", 1);
    const struct comparison *comparison = compare(&fixture);
    assert_int_equal(comparison->setting_count, 2);
    assert_string_equal(comparison->settings[0].baseline, "1GB");
    assert_null(comparison->settings[0].candidate);
    assert_string_equal(comparison->settings[1].name, "jit");
    const struct entry_changes *waits = &comparison->changes[BY_WAIT_EVENT];
    assert_int_equal(waits->count, 3);
    assert_string_equal(waits->items[0].entry->name, "Lock:tuple");
    assert_near(waits->items[0].candidate, 0, 0);
    assert_near(waits->items[1].candidate, 0.85, 1e-12);
    finish(&fixture);
}

static void waits_match_across_versions_and_their_changes_have_intervals(void **state)
{
    (void)state;
    struct fixture fixture = {0};
    const double shares[] = {0.5, 0.6, 0.7, 0.2, 0.3, 0.4};
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        struct run *run = add(&fixture, i < 3 ? "a" : "b", 100);
        model_add_wait(run, i < 3 ? "IO:WALSync" : "IO:WalSync", shares[i]);
        model_add_wait(run, i < 3 ? "LWLock:BufferIO" : "IPC:BufferIo", 1 - shares[i]);
    }
    const struct comparison *comparison = compare(&fixture);
    const struct entry_changes *waits = &comparison->changes[BY_WAIT_EVENT];
    assert_int_equal(waits->count, 2);
    assert_true(same_wait_event("BufferPin:BufferPin", "Buffer:BufferCleanup"));
    const struct entry_change *sync = &waits->items[waits->items[0].entry->name[0] != 'I'];
    /* Each side has a deviation of 0.1, and t is 2.776 for 4 degrees of freedom. */
    assert_near(sync->difference.low, -0.3 - 2.776 * 0.1 * sqrt(2.0 / 3), 1e-3);
    assert_near(sync->difference.high, -0.3 + 2.776 * 0.1 * sqrt(2.0 / 3), 1e-3);
    finish(&fixture);
}

static void reads_gates(void **state)
{
    (void)state;
    struct gate gate;
    struct error error;
    assert_true(gate_parse(" lag_p99.9 <= +10 %", &gate, &error));
    assert_true(metric_equals(gate.metric, METRIC_PERCENTILE(MEASURE_LAG, 99.9)));
    assert_false(gate.above);
    assert_near(gate.limit, 1.1, 1e-12);
    assert_true(gate_parse("p99<1500us", &gate, &error));
    assert_int_equal(gate.kind, GATE_ON_FIGURE);
    assert_near(gate.limit, 1.5, 1e-12);
    static const char *const bad[] = {
        "",          "tps",       "tps>",      "tps>+3",     "p99<10",   "p99<-1ms",   "tps>3ms",
        "failed<1",  "failed>1%", "failed<0%", "failed<+1%", "tps=3%",   "tps>nan%",   "tps>3%x",
        "tps>-100%", "p0<1%",     "p101<1%",   "p<1%",       "speed>1%", "lag_tps>1%", "p9.9.9<1%"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(gate_parse(bad[i], &gate, &error));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_pairs_the_rounds_that_both_arms_have),
        cmocka_unit_test(rounds_of_two_sweeps_are_not_pairs),
        cmocka_unit_test(a_zero_makes_a_cells_mean_arithmetic),
        cmocka_unit_test(one_arm_compares_its_cells),
        cmocka_unit_test(incomplete_runs_yield_to_complete_ones),
        cmocka_unit_test(a_metric_uses_the_runs_that_know_it),
        cmocka_unit_test(neighbouring_buckets_show_no_difference),
        cmocka_unit_test(names_what_was_set_up_differently),
        cmocka_unit_test(a_last_transaction_that_outlasts_the_run_is_no_mismatch),
        cmocka_unit_test(equal_work_in_less_time_is_no_mismatch),
        cmocka_unit_test(lists_how_the_servers_differ),
        cmocka_unit_test(waits_match_across_versions_and_their_changes_have_intervals),
        cmocka_unit_test(reads_gates),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
