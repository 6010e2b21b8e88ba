#include "tests/unit/unit.h"

#include <inttypes.h>
#include <stdio.h>

#include "error.h"
#include "runner/script/value.h"

static void assert_spelling(struct value value, const char *expected)
{
    char spelling[VALUE_SPELLING_SIZE];
    size_t length = value_spell(&value, spelling);
    assert_string_equal(spelling, expected);
    assert_int_equal(length, strlen(expected));
}

static void assert_integer_like_printf(int64_t integer)
{
    char expected[64];
    snprintf(expected, sizeof expected, "%" PRId64, integer);
    assert_spelling(value_integer(integer), expected);
}

static void assert_double_like_printf(double real)
{
    char expected[64];
    snprintf(expected, sizeof expected, "%.15g", real);
    assert_spelling(value_double(real), expected);
}

static void integers_are_spelled_as_by_printf(void **state)
{
    (void)state;
    assert_integer_like_printf(INT64_MIN);
    assert_integer_like_printf(INT64_MAX);
    for (int64_t nines = 0, digits = 0; digits < 18; digits++, nines = nines * 10 + 9) {
        assert_integer_like_printf(nines);
        assert_integer_like_printf(-nines - 1);
    }
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++)
        assert_integer_like_printf((int64_t)test_random(&seed) >> i % 64);
}

static void doubles_are_spelled_as_by_printf(void **state)
{
    (void)state;
    for (int exponent = -7; exponent <= 17; exponent++) {
        double real = pow(10, exponent) * (1 - 1e-14);
        for (int step = 0; step < 200; step++) {
            assert_double_like_printf(real);
            real = nextafter(real, INFINITY);
        }
    }
    uint64_t seed = 2;
    for (int i = 0; i < 100000; i++) {
        assert_double_like_printf((test_uniform(&seed) - 0.5) * pow(10, i % 24 - 6));
        /* Short binary fractions include the exact ties. */
        assert_double_like_printf(ldexp((double)(test_random(&seed) >> (14 + i % 49)), -(i % 23)));
    }
}

static void text_is_typed_as_by_pgbench(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"+1", "1"},     {" 007", "7"},   {"1.50", "1.5"},
        {"0x10", "16"},  {"nan", "NaN"},  {"TR", "true"},
        {"y", "true"},   {"on", "true"},  {"n", "false"},
        {"of", "false"}, {"f", "false"},  {"Null", "NULL"},
        {"o", NULL},     {"nul", NULL},   {"1 ", NULL},
        {" t", NULL},    {"", NULL},      {"-", NULL},
        {"1e400", NULL}, {"truer", NULL}, {"9223372036854775808", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct value value;
        assert_int_equal(value_from_text(cases[i][0], &value), cases[i][1] != NULL);
        if (cases[i][1] != NULL)
            assert_spelling(value, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_are_spelled_as_by_printf),
        cmocka_unit_test(doubles_are_spelled_as_by_printf),
        cmocka_unit_test(text_is_typed_as_by_pgbench),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
