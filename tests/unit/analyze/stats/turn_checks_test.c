#include "tests/unit/unit.h"

#include <stdio.h>

#include "analyze/readers/reader.h"
#include "analyze/stats/comparisons.h"

static const struct turn_taking calm = {
    .arms = 2, .rounds = 1, .duration_s = 2, .idle_cpu_s = 0.001};

struct checked {
    char warning[400]; /* empty if there is none */
    bool unlike;
    bool may_be_placement;
};

/* Side b has `ratio` times a's tps, give or take 0.3%. */
static struct checked check(struct turn_taking b_turns, double ratio, const char *checksum)
{
    struct run runs[2];
    struct side sides[2];
    const struct run *pointers[] = {&runs[0], &runs[1]};
    for (int i = 0; i < 2; i++) {
        run_init(&runs[i], &run_directory_reader.kind);
        runs[i].turns = i == 0 ? calm : b_turns;
        pairs_set(&runs[i].provenance.server_build, "sha256", i == 0 ? "aa" : checksum);
        sides[i] = (struct side){.runs = &pointers[i], .run_count = 1};
    }
    struct metric_comparison tps = {
        .metric = METRIC_TPS,
        .ratio.estimate = {.value = ratio, .low = ratio - 0.003, .high = ratio + 0.003}};
    struct comparison comparison = {.baseline = &sides[0],
                                    .candidate = &sides[1],
                                    .baseline_name = "a",
                                    .candidate_name = "b",
                                    .metrics = &tps,
                                    .metric_count = 1};
    struct warnings warnings = {0};
    struct checked checked = {.may_be_placement = turns_may_show_code_placement(&comparison)};
    turns_check_idle_arms(&comparison, &warnings);
    if (warnings_have(&warnings, WARNING_IDLE_ARM_BUSY))
        snprintf(checked.warning, sizeof checked.warning, "%s", warnings.items[0].message);
    turns_check_alike(&comparison, &warnings);
    checked.unlike = warnings_have(&warnings, WARNING_MISMATCH);
    run_free(&runs[0]);
    run_free(&runs[1]);
    return checked;
}

static void test_idle_work_matters_only_against_the_difference(void **state)
{
    (void)state;
    struct turn_taking busy = calm;
    assert_string_equal(check(busy, 1.01, "aa").warning, "");
    busy.idle_cpu_s = 0.04;
    assert_contains(check(busy, 1.03, "aa").warning, "server of b used 2.0% of a processor");
    assert_contains(check(busy, 1, "aa").warning, "make or hide");
    assert_string_equal(check(busy, 1.3, "aa").warning, "");
}

static void test_a_remote_server_is_judged_by_its_counts(void **state)
{
    (void)state;
    struct turn_taking remote = {.arms = 2, .rounds = 1, .duration_s = 2, .idle_cpu_s = NAN};
    assert_string_equal(check(remote, 1.02, "aa").warning, "");
    remote.pages_written = 3000;
    assert_contains(check(remote, 1.02, "aa").warning, "b wrote 3000 pages");
    remote.pages_written = UNKNOWN;
    remote.autovacuums = 1;
    assert_contains(check(remote, 1.02, "aa").warning, "b ran autovacuum");
    assert_string_equal(check(remote, 1.001, "aa").warning, "");
}

static void test_the_totals_of_merged_rounds_are_given_per_round(void **state)
{
    (void)state;
    struct turn_taking merged = {
        .arms = 2, .rounds = 4, .duration_s = 8, .idle_cpu_s = NAN, .pages_written = 12000};
    assert_contains(check(merged, 1.02, "aa").warning, "b wrote 3000 pages a round");
    merged.pages_written = UNKNOWN;
    merged.autovacuums = 6;
    assert_contains(check(merged, 1.02, "aa").warning, "autovacuum 1.5 times a round");
    merged.autovacuums = 1;
    assert_string_equal(check(merged, 1.02, "aa").warning, "");
}

static void test_code_placement_explains_only_small_differences_of_two_programs(void **state)
{
    (void)state;
    assert_true(check(calm, 0.99, "bb").may_be_placement);
    assert_true(check(calm, 0.99, NULL).may_be_placement);
    assert_false(check(calm, 0.99, "aa").may_be_placement);
    assert_false(check(calm, 0.999, "bb").may_be_placement);
    assert_false(check(calm, 0.8, "bb").may_be_placement);
}

static void test_turns_against_an_ordinary_run_are_a_mismatch(void **state)
{
    (void)state;
    assert_true(check((struct turn_taking){0}, 1, "aa").unlike);
    assert_false(check(calm, 1, "aa").unlike);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_idle_work_matters_only_against_the_difference),
        cmocka_unit_test(test_a_remote_server_is_judged_by_its_counts),
        cmocka_unit_test(test_the_totals_of_merged_rounds_are_given_per_round),
        cmocka_unit_test(test_code_placement_explains_only_small_differences_of_two_programs),
        cmocka_unit_test(test_turns_against_an_ordinary_run_are_a_mismatch),
    };
    return cmocka_run_group_tests_name("turn_checks", tests, open_memory, close_memory);
}
