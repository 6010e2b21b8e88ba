#include "tests/unit/unit.h"

#include "experiment/arm.h"

#define NO_LIE 0

/* Searches a server that holds up to `capacity` and does `top` at full speed. The trial with index
 * `lie` comes out the wrong way. */
static struct capacity_step search(double capacity, double top, size_t lie, size_t *count)
{
    static struct sweep_trial trials[CAPACITY_MAX_TRIALS];
    struct capacity_step step;
    for (*count = 0; (step = capacity_next(trials, *count, 10)).finding == CAPACITY_TRY; ++*count) {
        assert_true(*count < CAPACITY_MAX_TRIALS && (step.rate > 0) == (*count > 0));
        trials[*count] = (struct sweep_trial){.rate = step.rate,
                                              .tps = *count == 0 ? top : step.rate,
                                              .holds = (step.rate <= capacity) != (*count == lie)};
    }
    return step;
}

static void assert_found(struct capacity_step step, double capacity)
{
    assert_int_equal(step.finding, CAPACITY_FOUND);
    assert_true(step.rate <= capacity && capacity < step.rate * 1.03);
    assert_true(step.held->holds && step.held->rate == step.rate && !step.broke->holds);
}

static void it_comes_within_three_percent_in_about_ten_trials(void **state)
{
    (void)state;
    uint64_t seed = 1;
    size_t count, total = 0;
    for (int i = 0; i < 1000; i++) {
        double top = 100 * pow(10000, test_uniform(&seed));
        double capacity = top * (0.2 + 0.8 * test_uniform(&seed));
        assert_found(search(capacity, top, NO_LIE, &count), capacity);
        assert_in_range(count, 5, 12);
        total += count;
    }
    assert_in_range(total, 8000, 10500);
}

static void no_single_wrong_trial_changes_the_answer(void **state)
{
    (void)state;
    uint64_t seed = 2;
    size_t count;
    for (int i = 0; i < 200; i++) {
        double capacity = 5000 * (0.02 + 0.98 * test_uniform(&seed));
        for (size_t lie = 1; lie < 14; lie++)
            assert_found(search(capacity, 5000, lie, &count), capacity);
    }
}

static void nor_does_a_slow_first_trial(void **state)
{
    (void)state;
    size_t count;
    assert_found(search(4000, 1500, NO_LIE, &count), 4000);
}

static void a_limit_that_never_holds_ends_at_the_lowest_rate(void **state)
{
    (void)state;
    size_t count;
    struct capacity_step step = search(0, 5000, NO_LIE, &count);
    assert_int_equal(step.finding, CAPACITY_NONE);
    assert_near(step.rate, 50, 0);
    assert_int_equal(count, 6);
    assert_int_equal(search(0, 0, NO_LIE, &count).finding, CAPACITY_NONE);
    assert_int_equal(search(INFINITY, 5000, NO_LIE, &count).finding, CAPACITY_UNSTEADY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_comes_within_three_percent_in_about_ten_trials),
        cmocka_unit_test(no_single_wrong_trial_changes_the_answer),
        cmocka_unit_test(nor_does_a_slow_first_trial),
        cmocka_unit_test(a_limit_that_never_holds_ends_at_the_lowest_rate),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
