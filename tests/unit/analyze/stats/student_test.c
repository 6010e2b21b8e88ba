#include "tests/unit/unit.h"

#include "analyze/stats/estimate.h"
#include "error.h"

static void matches_the_closed_forms(void **state)
{
    (void)state;
    for (int per_mille = 500; per_mille < 1000; per_mille += 7) {
        double p = per_mille / 1000.0;
        assert_near(student_quantile(p, 1), tan(M_PI * (p - 0.5)), 1e-7);
        assert_near(student_quantile(p, 2), (2 * p - 1) / sqrt(2 * p * (1 - p)), 1e-8);
    }
    assert_near(student_p_value(0, 5), 1, 0);
    assert_near(student_p_value(-1, 1), 0.5, 1e-12);
    assert_near(student_p_value(INFINITY, 5), 0, 0);
    assert_near(student_quantile(0.975, 1e6), 1.959964, 1e-5);
}

/* From Simpson's rule on the density. For whole degrees they agree with printed tables. */
static void matches_numerical_integration(void **state)
{
    (void)state;
    static const struct {
        double freedom, t_975, t_80, p_of_3;
    } cases[] = {
        {1.5, 6.01666310, 1.15336438, 0.1335477543}, {2.07, 4.16618504, 1.05186417, 0.0915767723},
        {3, 3.18244631, 0.97847231, 0.0576688856},   {4, 2.77644511, 0.94096458, 0.0399419681},
        {9, 2.26215716, 0.88340386, 0.0149563639},   {19, 2.09302405, 0.86095055, 0.0073617242},
        {120, 1.97993041, 0.84462684, 0.0032839017}, {2000, 1.96115083, 0.84180099, 0.0027331438},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_near(student_quantile(0.975, cases[i].freedom), cases[i].t_975, 1e-7);
        assert_near(student_quantile(0.8, cases[i].freedom), cases[i].t_80, 1e-7);
        assert_near(student_p_value(3, cases[i].freedom), cases[i].p_of_3, 1e-9);
    }
}

static void means_and_their_difference(void **state)
{
    (void)state;
    struct mean a = mean_of((double[]){1, 2, 3}, 3);
    struct mean b = mean_of((double[]){2, 4, 6, 8}, 4);
    struct mean difference = mean_difference(a, b);
    assert_near(difference.value, 3, 1e-12);
    assert_near(difference.standard_error, sqrt(1.0 / 3 + 5.0 / 3), 1e-12);
    assert_near(difference.freedom, 4 / (1.0 / 18 + 25.0 / 27), 1e-12);
    assert_true(isnan(mean_half_width(mean_of((double[]){1}, 1))));
    assert_near(mean_half_width(mean_of((double[]){0.1, 0.1, 0.1}, 3)), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_the_closed_forms),
        cmocka_unit_test(matches_numerical_integration),
        cmocka_unit_test(means_and_their_difference),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
