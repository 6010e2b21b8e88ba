#include "tests/unit/unit.h"

#include "collections.h"

/* Sorts the names from every rotation of their order, forwards and backwards. */
static void assert_order(const char *const *expected, size_t count)
{
    for (size_t turn = 0; turn < 2 * count; turn++) {
        const char *names[16];
        for (size_t i = 0; i < count; i++)
            names[turn < count ? i : count - 1 - i] = expected[(i + turn) % count];
        sort_names(names, count);
        for (size_t i = 0; i < count; i++)
            assert_string_equal(names[i], expected[i]);
    }
}

#define ASSERT_ORDER(...)                                                                          \
    assert_order((const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})))

static void numbers_come_by_size_and_before_text(void **state)
{
    (void)state;
    ASSERT_ORDER("-1", "0", "3e45f1", "007", "8", "8GB", "64", "1e3", "", "inf", "off", "pg9",
                 "pg10");
}

static void a_dot_is_a_decimal_point(void **state)
{
    (void)state;
    ASSERT_ORDER("1.25", "1.5");
    ASSERT_ORDER("0.05", "0.10", "0.5", "1.1", "1.15", "1.2", "12.25", "12.5", "13");
    ASSERT_ORDER("1.25.txt", "1.5.txt");
}

static void one_value_that_looks_like_a_version_makes_versions(void **state)
{
    (void)state;
    ASSERT_ORDER("9.6", "14.9", "14.10");
    ASSERT_ORDER("8.4", "14.9", "14.11", "15", "17beta1", "master");
    ASSERT_ORDER("5.4", "5.15");
    ASSERT_ORDER("1.9", "1.10", "1.25");
    ASSERT_ORDER("1.2.3", "1.15.1", "2.0");
    ASSERT_ORDER("0.25", "0.5", "4.9", "4.10");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_come_by_size_and_before_text),
        cmocka_unit_test(a_dot_is_a_decimal_point),
        cmocka_unit_test(one_value_that_looks_like_a_version_makes_versions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
