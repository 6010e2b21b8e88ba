#include "tests/unit/unit.h"

#include "experiment/plan.h"

/* Two cells, two rounds: the runs are in cells 0, 1, 1, 0. */
static double time_left_s(double *planned_s, const double *elapsed_s, size_t done, size_t first)
{
    struct sweep_run runs[] = {{.cell = 0}, {.cell = 1}, {.cell = 1}, {.cell = 0}};
    for (size_t i = 0; i < done; i++) {
        runs[i].state = SWEEP_DONE;
        runs[i].elapsed_s = elapsed_s[i];
    }
    struct sweep_design design = {
        .manifest = {.cells = json_pack("[{}, {}]"), .runs = runs, .run_count = COUNT_OF(runs)},
        .planned_s = planned_s};
    double left_s = sweep_time_left_s(&design, first);
    json_decref(design.manifest.cells);
    return left_s;
}

static void timed_runs_learn_what_hooks_add(void **state)
{
    (void)state;
    double planned_s[] = {10, 60}, elapsed_s[] = {13, 65};
    assert_near(time_left_s(planned_s, elapsed_s, 0, 0), 140, 0);
    assert_near(time_left_s(planned_s, elapsed_s, 1, 0), 63 + 63 + 13, 0);
    assert_near(time_left_s(planned_s, elapsed_s, 2, 0), 65 + 13, 0);
    assert_near(time_left_s(planned_s, elapsed_s, 2, 3), 13, 0);
}

static void counted_runs_are_unknown_until_one_is_done(void **state)
{
    (void)state;
    double planned_s[] = {NAN, NAN}, elapsed_s[] = {4, 20};
    assert_true(isnan(time_left_s(planned_s, elapsed_s, 0, 0)));
    assert_near(time_left_s(planned_s, elapsed_s, 1, 0), 12, 0);
    assert_near(time_left_s(planned_s, elapsed_s, 2, 0), 24, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(timed_runs_learn_what_hooks_add),
        cmocka_unit_test(counted_runs_are_unknown_until_one_is_done),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
