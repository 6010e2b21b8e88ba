/* The expected values are what pgbench 18 prints for the same expressions. */
#include "tests/unit/runner/script/trace.h"

static void assert_value(const char *expression, const char *expected)
{
    char *script = xformat("\\set x %s\n:x", expression);
    char *trace = xformat("[%s]", expected);
    assert_trace(script, trace);
    xfree(trace);
    xfree(script);
}

static void assert_failure(const char *expression, const char *when, const char *message)
{
    char *script = xformat("\\set x %s\n", expression);
    char *trace = trace_script(script, NULL);
    assert_contains(trace, when);
    assert_contains(trace, message);
    xfree(trace);
    xfree(script);
}

static void values_are_those_of_pgbench(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"1 + 2 * 3 - 4 / 3", "6"},
        {"1 | 2 & 4", "0"},
        {"~1 + 1", "-3"},
        {"2 * ~1 + 1", "-6"},
        {"~1 | 2", "-2"},
        {"1 --1", "2"},
        {"1 << 64", "1"},
        {"-8 >> 1", "-4"},
        {"-7 % 3", "-1"},
        {"5.5 % 2", "0"},
        {"-9223372036854775808 % -1", "0"},
        {"- 9223372036854775808 * 1", "-9223372036854775808"},
        {"int(2.5) * 10 + int(3.7)", "24"},
        {"1.0 / 0", "Infinity"},
        {"sqrt(-1)", "NaN"},
        {"-0.0", "0"},
        {"0.0 * -1", "-0"},
        {"1.e2 + .5", "100.5"},
        {"PI()", "3.14159265358979"},
        {"least(1, sqrt(-1))", "NaN"},
        {"greatest(sqrt(-1), 1)", "1"},
        {"least(true, 1, null)", "NULL"},
        {"least(5, 4, 3, 2.1)", "2.1"},
        {"null or true", "NULL"},
        {"null and 1 / 0", "NULL"},
        {"true or 1 / 0", "true"},
        {"true and null", "NULL"},
        {"not 1 is null", "true"},
        {"1 = 1 is null is false", "true"},
        {"5 is true", "false"},
        {"null is not false", "true"},
        {"1 notnull", "true"},
        {"2 > 1 and 2 >= 2 and 1 != 2", "true"},
        {"case when null then 1 when 0.0 then 2 end", "NULL"},
        {"case when 0 then 1 / 0 when 2 then 3 else 1 / 0 end + 1", "4"},
        {"1 + \\\n 2 + \\\r\n 3", "6"},
        {":scale + :client_id + :random_seed", "45"},
        {"hash(1, 2)", "-3827666828038376880"},
        {"hash_fnv1a(1, 2)", "-4052466453699787802"},
        {"hash_fnv1a(-1, 2)", "-742179784301483393"},
        {"hash(7) = hash_murmur2(7, :default_seed)", "true"},
        {"random(1, 100000)", "83532"},
        {"random(5, 5) * 0 + random(1, 100000)", "83532"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_value(cases[i][0], cases[i][1]);
}

static void greater_than_draws_its_right_side_first(void **state)
{
    (void)state;
    assert_value("random(1, 100000) * 0 + 83532 > random(1, 100000) - 1", "true");
    assert_value("random(1, 100000) * 0 + 83532 > random(1, 100000)", "false");
    assert_value("random(1, 100000) * 0 + 83532 >= random(1, 100000)", "true");
}

static void bad_values_abort(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"1 / 0", "s.sql:1:10: division by zero"},
        {"5 % 0.2", "division by zero"},
        {"9223372036854775807 + 1", "9223372036854775807 + 1 is out of range"},
        {"-9223372036854775808 / -1", "overflow"},
        {"4294967296 * 4294967296", "overflow"},
        {"int(9.3e18)", "fits a 64-bit integer"},
        {"int(sqrt(-1))", "the value is NaN"},
        {"1 + true", "expected a number, but the value is true"},
        {"5 or true", "expected a boolean"},
        {"true and 5", "expected a boolean"},
        {"not 1", "expected a boolean"},
        {":nothing", "undefined variable \"nothing\""},
        {"random(2, 1)", "empty"},
        {"random(0, 9223372036854775807)", "too large"},
        {"random_exponential(1, 2, 0)", "above 0"},
        {"random_exponential(1, 2, sqrt(-1))", "above 0"},
        {"random_gaussian(1, 2, 1.99)", "2 or more"},
        {"random_gaussian(1, 2, 1.0 / 0)", "finite"},
        {"random_zipfian(1, 2, 1)", "from 1.001 to 1000"},
        {"permute(1, 0)", "size above 0"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_failure(cases[i][0], "aborted", cases[i][1]);
}

static void bad_syntax_is_refused_at_its_column(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "1:8: syntax error: expected a value, but the line ends"},
        {"1 2", "1:10: syntax error"},
        {"1;", "1:9: syntax error"},
        {"(1", "1:10: syntax error"},
        {"1)", "1:9: syntax error"},
        {"1 < 2 = 1", "1:14: syntax error: comparisons do not chain"},
        {"1 is 1", "1:13: syntax error: expected NULL, TRUE or FALSE"},
        {"case 1", "expected WHEN"},
        {"case when 1 then 2", "WHEN, ELSE or END"},
        {"case when 1 then 2 else 3 else 4 end", "1:34"},
        {"least(1,)", "1:16"},
        {"pi", "expected \"(\""},
        {"scale", "takes a colon"},
        {"randon(1, 2)", "1:8: unknown function \"randon\"; did you mean random?"},
        {"hash(1, 2, 3)", "hash takes 1 or 2 arguments, not 3"},
        {"least()", "takes 1 to 16 arguments, not 0"},
        {"least(1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17)", "not 17"},
        {"9223372036854775808", "out of range"},
        {"1 -9223372036854775808", "out of range"},
        {"1e400", "out of range"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_failure(cases[i][0], "refused", cases[i][1]);
}

static void assert_nested_value(const char *before, const char *middle, const char *after,
                                const char *expected)
{
    enum {
        DEPTH = 100000
    };
    struct text expression = {0};
    for (int i = 0; i < DEPTH; i++)
        text_add(&expression, before);
    text_add(&expression, middle);
    for (int i = 0; i < DEPTH; i++)
        text_add(&expression, after);
    assert_value(expression.data, expected);
    text_free(&expression);
}

static void depth_has_no_limit(void **state)
{
    (void)state;
    assert_nested_value("(", "7", ")", "7");
    assert_nested_value("", "0", "+1", "100000");
    assert_nested_value("1+(", "0", ")", "100000");
    assert_nested_value("abs(-", "7", ")", "7");
    assert_nested_value("not ", "true", "", "true");
    assert_nested_value("case when ", "1", ">0 then 1 end", "1");
}

static void a_variable_can_be_its_own_operand(void **state)
{
    (void)state;
    assert_trace("\\set x 5\n:x;\\set x (:x + 1) * :x\n:x;\\set x case when :x then -:x end\n:x",
                 "[5;][30;][-30]");
    assert_trace("\\set x false\n\\set x not :x and :x\n:x", "[false]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_those_of_pgbench),
        cmocka_unit_test(greater_than_draws_its_right_side_first),
        cmocka_unit_test(bad_values_abort),
        cmocka_unit_test(bad_syntax_is_refused_at_its_column),
        cmocka_unit_test(depth_has_no_limit),
        cmocka_unit_test(a_variable_can_be_its_own_operand),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
