/* Simulates sweeps under --precision, with the intervals that compare gives. */
#include "tests/unit/unit.h"

#include "analyze/stats/estimate.h"
#include "experiment/plan.h"

#define SWEEPS 10000
#define DEVIATION 0.01 /* of the logarithm of one round's ratio */

static double normal(uint64_t *seed)
{
    double radius = sqrt(-2 * log(test_uniform(seed)));
    return radius * cos(2 * M_PI * test_uniform(seed));
}

/* The share of sweeps whose last interval covers the truth. A hasty one stops at the first interval
 * that is narrow enough. */
static double coverage(double target, bool hasty)
{
    double quantiles[DEFAULT_MOST_ROUNDS + 1], logs[DEFAULT_MOST_ROUNDS];
    for (int rounds = 2; rounds <= DEFAULT_MOST_ROUNDS; rounds++)
        quantiles[rounds] = student_quantile(0.975, rounds - 1);
    uint64_t seed = 1;
    int covered = 0;
    for (int i = 0; i < SWEEPS; i++) {
        struct mean mean;
        double half;
        int rounds = 1, streak = 0;
        logs[0] = DEVIATION * normal(&seed);
        do {
            logs[rounds++] = DEVIATION * normal(&seed);
            mean = mean_of(logs, (size_t)rounds);
            half = quantiles[rounds] * mean.standard_error;
        } while (rounds < DEFAULT_MOST_ROUNDS &&
                 !(hasty ? expm1(half) <= target
                         : precision_is_reached(target, rounds, expm1(half), &streak)));
        covered += fabs(mean.value) <= half;
    }
    return (double)covered / SWEEPS;
}

static void intervals_still_cover_whatever_the_precision(void **state)
{
    (void)state;
    static const double targets[] = {0.02, 0.012, 0.009, 0.007, 0.0055, 0.0045, 0.003};
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        assert_near(coverage(targets[i], false), 0.941, 0.016);
}

static void stopping_at_the_first_narrow_interval_would_not(void **state)
{
    (void)state;
    assert_near(coverage(0.006, true), 0.88, 0.01);
}

static void no_interval_is_not_a_narrow_one(void **state)
{
    (void)state;
    int streak = 0;
    for (int round = 1; round < 20; round++)
        assert_false(precision_is_reached(0.01, round, round % 3 == 0 ? NAN : 0, &streak));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intervals_still_cover_whatever_the_precision),
        cmocka_unit_test(stopping_at_the_first_narrow_interval_would_not),
        cmocka_unit_test(no_interval_is_not_a_narrow_one),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
