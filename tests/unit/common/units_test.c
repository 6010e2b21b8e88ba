#include "tests/unit/unit.h"

#include "units.h"

static void durations_take_a_unit_or_the_default(void **state)
{
    (void)state;
    const struct {
        const char *text;
        int64_t us;
    } cases[] = {{"7", 7000},       {"250us", 250},       {"1.5ms", 1500}, {"0.1s", 100000},
                 {"2m", 120000000}, {"12h", 43200000000}, {"0", 0}};
    struct error error;
    int64_t us = 0;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_true(parse_duration(cases[i].text, US_PER_MS, &us, &error));
        assert_int_equal(us, cases[i].us);
    }
    const char *const bad[] = {"", "h", "-1s", "1d", "1h30m", "1,5s", "nan", "inf", "1e30"};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_false(parse_duration(bad[i], US_PER_S, &us, &error));
        assert_contains(error.message, bad[i]);
    }
}

static void shares_are_fractions_or_percentages(void **state)
{
    (void)state;
    struct error error;
    double share = 0;
    assert_true(parse_share("5%", &share, &error));
    assert_near(share, 0.05, 0);
    assert_true(parse_share("0.25", &share, &error));
    assert_near(share, 0.25, 0);
    const char *const bad[] = {"5", "101%", "-0.1", "%", "5%%"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(parse_share(bad[i], &share, &error));
}

static void integers_stay_in_range(void **state)
{
    (void)state;
    struct error error;
    int64_t value = 0;
    assert_true(parse_integer("10", 1, 10, &value, &error));
    assert_int_equal(value, 10);
    assert_false(parse_integer("11", 1, 10, &value, &error));
    assert_false(parse_integer("1.5", 1, 10, &value, &error));
    assert_false(parse_integer("9223372036854775808", 0, INT64_MAX, &value, &error));
}

static void figures_read_well(void **state)
{
    (void)state;
    assert_string_equal(format_duration(0.25).text, "0.25 s");
    assert_string_equal(format_duration(750).text, "12 min 30 s");
    assert_string_equal(format_duration(3599.9).text, "1 h");
    assert_string_equal(format_duration(45000).text, "12 h 30 min");
    assert_string_equal(format_count(15003211).text, "15,003,211");
    assert_string_equal(format_count(-100).text, "-100");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(durations_take_a_unit_or_the_default),
        cmocka_unit_test(shares_are_fractions_or_percentages),
        cmocka_unit_test(integers_stay_in_range),
        cmocka_unit_test(figures_read_well),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
