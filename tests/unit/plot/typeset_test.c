#include "tests/unit/unit.h"

#include <stdlib.h>

#include "plot/plot.h"

static void assert_owned_equal(char *actual, const char *expected)
{
    assert_string_equal(actual, expected);
    xfree(actual);
}

static void control_characters_are_spelt_out(void **state)
{
    (void)state;
    assert_owned_equal(typeset_visible("a\nb\033c\xc2\x9b"), "a\\nb\\x1bc\\x9b");
    assert_owned_equal(typeset_visible("\xff"), "\xef\xbf\xbd");
}

static void a_cut_end_has_three_dots(void **state)
{
    (void)state;
    assert_owned_equal(typeset_start("SELECT t.name", 10), "SELECT t\xe2\x80\xa6");
    assert_owned_equal(typeset_start("SELECT 1.", 20), "SELECT 1.");
}

static void long_text_wraps_and_then_loses_its_middle(void **state)
{
    (void)state;
    assert_owned_equal(typeset_wrapped("one two three", MONOSPACE, 7, 5), "one two\nthree");
    assert_owned_equal(typeset_wrapped("abcdefgh", MONOSPACE, 3, 5), "abc\ndef\ngh");
    assert_owned_equal(typeset_wrapped("runs/of/today/a1", MONOSPACE, 7, 1), "run\xe2\x80\xa6/a1");
}

static void quoting_leaves_nothing_for_gnuplot_to_run(void **state)
{
    (void)state;
    assert_owned_equal(typeset_quoted("`a`@b\"1\\\n"), "\"\\140a\\140\\100b\\\"1\\134\\n\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(control_characters_are_spelt_out),
        cmocka_unit_test(a_cut_end_has_three_dots),
        cmocka_unit_test(long_text_wraps_and_then_loses_its_middle),
        cmocka_unit_test(quoting_leaves_nothing_for_gnuplot_to_run),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
