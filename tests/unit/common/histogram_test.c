#include "tests/unit/unit.h"

#include <stdlib.h>

#include "error.h"
#include "histogram.h"

static int by_value(const void *a, const void *b)
{
    int64_t left = *(const int64_t *)a;
    int64_t right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static void buckets_tile_all_values(void **state)
{
    (void)state;
    const struct precision precisions[] = {PRECISION_ROWS, PRECISION_RUN, PRECISION_SLICE};
    const double errors[] = {0.00007, 0.0005, 0.008};
    for (size_t i = 0; i < COUNT_OF(precisions); i++) {
        struct precision precision = precisions[i];
        int64_t high = -1;
        for (uint32_t bucket = 0; high < INT64_MAX; bucket++) {
            int64_t low = histogram_bucket_low(precision, bucket);
            assert_int_equal(low, high + 1);
            high = histogram_bucket_high(precision, bucket);
            assert_int_equal(histogram_bucket(precision, low), bucket);
            assert_int_equal(histogram_bucket(precision, high), bucket);
            int64_t middle = histogram_bucket_middle(precision, bucket);
            assert_near(middle, low, errors[i] * (double)low);
            assert_near(middle, high, errors[i] * (double)high);
        }
    }
}

static void ranks_are_exact_for_decimal_percentages(void **state)
{
    (void)state;
    assert_int_equal(histogram_rank(1000, 99.9), 999);
    assert_int_equal(histogram_rank(1001, 99.9), 1000);
    assert_int_equal(histogram_rank(100, 7), 7);
    assert_int_equal(histogram_rank(5, 0), 1);
    assert_int_equal(histogram_rank(5, 100), 5);
    assert_int_equal(histogram_rank(UINT64_C(30000000000000), 99.99), UINT64_C(29997000000000));
}

static void merged_percentiles_match_sorting(void **state)
{
    (void)state;
    static int64_t values[10000];
    uint64_t seed = 1;
    struct histogram halves[2] = {{.precision = PRECISION_ROWS}, {.precision = PRECISION_ROWS}};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = (int64_t)exp(20 * test_uniform(&seed));
        histogram_add(&halves[i % 2], values[i], 1);
    }
    histogram_merge(&halves[0], &halves[1]);
    struct histogram coarse = {.precision = PRECISION_SLICE};
    histogram_merge(&coarse, &halves[0]);
    qsort(values, COUNT_OF(values), sizeof values[0], by_value);
    for (int percent = 1; percent <= 100; percent++) {
        double expected = (double)values[percent * 100 - 1];
        assert_near(histogram_percentile(&halves[0], percent), expected,
                    expected < 65536 ? 0 : expected * 0.0001);
        assert_near(histogram_percentile(&coarse, percent), expected, expected * 0.008);
    }
    histogram_free(&halves[0]);
    histogram_free(&halves[1]);
    histogram_free(&coarse);
}

static void a_distribution_keeps_exact_moments(void **state)
{
    (void)state;
    const int64_t values[] = {2000, 4000, 4000, 4000, 5000, 5000, 7000, 9001};
    struct moments parts[2] = {{0}};
    struct histogram histogram = {.precision = PRECISION_SLICE};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        moments_add(&parts[i < 3], values[i]);
        histogram_add(&histogram, values[i], 1);
    }
    moments_merge(&parts[0], &parts[1]);
    struct distribution distribution = distribution_of(&parts[0], &histogram);
    assert_near(distribution.mean_us, 5000.125, 0);
    assert_near(distribution.stddev_us, 2000.25, 0.001);
    assert_near(distribution.min_us, 2000, 0);
    assert_near(distribution_percentile_us(&distribution, 99), 9001, 0);
    histogram_free(&distribution.histogram);
    assert_true(isnan(distribution_percentile_us(&distribution, 50)));
}

static void a_shrunk_histogram_gives_the_same_answers(void **state)
{
    (void)state;
    uint64_t seed = 5;
    struct histogram plain = {.precision = PRECISION_ROWS};
    struct histogram shrunk = {.precision = PRECISION_ROWS};
    for (int i = 0; i < 300; i++) {
        int64_t value = (int64_t)(test_random(&seed) % 100000);
        histogram_add(&plain, value, 2);
        histogram_add(&shrunk, value, 2);
        if (i % 50 != 49)
            continue;
        histogram_shrink(&shrunk);
        assert_in_range(shrunk.length, 1, i + 1);
        for (int percent = 0; percent <= 100; percent++)
            assert_int_equal(histogram_percentile(&shrunk, percent),
                             histogram_percentile(&plain, percent));
    }
    for (uint32_t i = 0; i < plain.length; i++)
        assert_int_equal(histogram_count_in(&shrunk, plain.first + i), plain.counts[i]);
    histogram_free(&plain);
    histogram_free(&shrunk);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_shrunk_histogram_gives_the_same_answers),
        cmocka_unit_test(buckets_tile_all_values),
        cmocka_unit_test(ranks_are_exact_for_decimal_percentages),
        cmocka_unit_test(merged_percentiles_match_sorting),
        cmocka_unit_test(a_distribution_keeps_exact_moments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
