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

static void a_cut_keeps_what_tells_texts_apart(void **state)
{
    (void)state;
    struct words builds = words_copy((char *[]){"postgres-built-with-O2-and-no-assertions",
                                                "postgres-built-with-O3-and-no-assertions", NULL});
    assert_owned_equal(typeset_fitted(builds.items[1], &builds, MONOSPACE, 40), builds.items[1]);
    assert_owned_equal(typeset_fitted(builds.items[1], &builds, MONOSPACE, 19),
                       "postg\u2026th-O3-and-no\u2026");
    assert_owned_equal(typeset_fitted(builds.items[1], NULL, MONOSPACE, 9), "postgres\u2026");
    assert_owned_equal(typeset_fitted(builds.items[1], &builds, MONOSPACE, 27),
                       "postgres-built-with-O3-and\u2026");
    struct words statements = words_copy(
        (char *[]){"7: SELECT one, two, three FROM a", "12: SELECT one, two, three FROM b", NULL});
    assert_owned_equal(typeset_fitted(statements.items[0], &statements, MONOSPACE, 17),
                       "7: SELECT\u2026 FROM a");
}

static void long_text_wraps_and_then_loses_its_end(void **state)
{
    (void)state;
    assert_owned_equal(typeset_wrapped("one two three", MONOSPACE, 7, 5), "one two\nthree");
    assert_owned_equal(typeset_wrapped("abcdefgh", MONOSPACE, 3, 5), "abc\ndef\ngh");
    assert_owned_equal(typeset_wrapped("runs/of/today/a1", MONOSPACE, 7, 1), "runs/o\u2026");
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
        cmocka_unit_test(a_cut_keeps_what_tells_texts_apart),
        cmocka_unit_test(long_text_wraps_and_then_loses_its_end),
        cmocka_unit_test(quoting_leaves_nothing_for_gnuplot_to_run),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
