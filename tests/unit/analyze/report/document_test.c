#include "tests/unit/unit.h"

#include <stdlib.h>

#include "analyze/report/describe.h"
#include "text.h"

static char *render(struct document *document, void (*print)(const struct document *, FILE *))
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&text, &length);
    print(document, out);
    fclose(out);
    return text;
}

static struct document small_table(const char *name)
{
    struct document document = {0};
    struct table *table = document_add_table(&document, "lrl", true);
    TABLE_ADD_ROW(table, "name", "n", "");
    TABLE_ADD_ROW(table, name, "100", "best");
    TABLE_ADD_ROW(table, "A title wider than its column");
    TABLE_ADD_ROW(table, "b", "2", "");
    return document;
}

static void columns_line_up(void **state)
{
    (void)state;
    struct document document = small_table("é日本\033");
    char *text = render(&document, document_print_text);
    assert_string_equal(text, "name      n\n"
                              "é日本\xef\xbf\xbd  100  best\n"
                              "\n"
                              "A title wider than its column\n"
                              "b         2\n");
    free(text);
}

static void only_a_name_that_is_too_long_gets_its_own_line(void **state)
{
    (void)state;
    struct document document = {0};
    struct table *table = document_add_table(&document, "lr", true);
    table->has_long_names = true;
    char *figures = xformat("%066d", 1);
    TABLE_ADD_ROW(table, "name", figures);
    TABLE_ADD_ROW(table, "short", figures);
    TABLE_ADD_ROW(table, "longer", figures);
    TABLE_ADD_ROW(table, "b", figures);
    char *text = render(&document, document_print_text);
    assert_contains(text, xformat("short %s\nlonger\n      %s\nb     0", figures, figures));
    free(text);
}

static void a_wide_table_of_cells_can_be_cut_short(void **state)
{
    (void)state;
    struct document document = {.audience = AUDIENCE_TERMINAL};
    struct table *table = document_add_table(&document, "llr", true);
    table->key_columns = 2;
    TABLE_ADD_ROW(table, "a", "b", "tps");
    for (int i = 0; i < 5; i++)
        TABLE_ADD_ROW(table, "x", xformat("%d", i), xformat("%070d", i));
    document_cut_long_tables(&document, 2);
    char *text = render(&document, document_print_text);
    assert_contains(text, xformat("a=x\n0 %070d\n1 %070d\n\n(more rows)\n", 0, 1));
    free(text);
}

static void wrapping_spares_the_names(void **state)
{
    (void)state;
    struct document document = {0};
    char *wide = xformat("%040d", 1);
    TABLE_ADD_ROW(document_add_table(&document, "lll", true), "a_name_of_over_a_third_of_it", wide,
                  wide);
    char *text = render(&document, document_print_text);
    assert_contains(text, "a_name_of_over_a_third_of_it  0");
    free(text);
}

static void markdown_keeps_text_as_text(void **state)
{
    (void)state;
    struct document document = small_table("a|b\n<i>*_`[x](y)");
    document_add(&document, BLOCK_PARAGRAPH, "1. is [4.5, 5.4]");
    char *text = render(&document, document_print_markdown);
    assert_string_equal(text, "| name | n |  |\n"
                              "|:--|--:|:--|\n"
                              "| a\\|b \\<i\\>\\*\\_\\`[x]\\(y) | 100 | best |\n"
                              "| **A title wider than its column** |  |  |\n"
                              "| b | 2 |  |\n"
                              "\n"
                              "1\\. is [4.5, 5.4]\n");
    free(text);
}

static void advice_is_not_reflowed(void **state)
{
    (void)state;
    struct document document = {0};
    document_add(&document, BLOCK_PARAGRAPH, "%s",
                 "the run's paths differ in a and b; to keep them apart, add "
                 "--match '{a}  it'\\''s_|`.txt' --by a_b");
    char *text = render(&document, document_print_text);
    assert_string_equal(text, "the run's paths differ in a and b; to keep them apart, add\n"
                              "--match '{a}  it'\\''s_|`.txt' --by a_b\n");
    free(text);
    TABLE_ADD_ROW(document_add_table(&document, "ll", true), "", "add --by 'a|b'.");
    text = render(&document, document_print_markdown);
    assert_contains(text, "add ``--match '{a}  it'\\''s_|`.txt'`` --by a\\_b\n");
    assert_contains(text, "| add `--by 'a\\|b'`. |\n");
    free(text);
}

static void advice_longer_than_a_line_goes_on_with_a_backslash(void **state)
{
    (void)state;
    struct document document = {0};
    document_add(&document, BLOCK_PARAGRAPH, "add --match '{a} %070d' to it", 0);
    char *text = render(&document, document_print_text);
    assert_string_equal(text, xformat("add\n--match '{a} %056d'\\\n%014d\nto it\n", 0, 0));
    free(text);
}

static size_t count_of(const char *text, char c)
{
    size_t count = 0;
    for (; *text != '\0'; text++)
        count += *text == c;
    return count;
}

static void any_text_fits_the_page_and_none_is_lost(void **state)
{
    (void)state;
    static const char *const pieces[] = {"x",  "x",    "xxxxxxx", " ",     "[1, ", "]",
                                         "\n", "\xff", "日",      " -a '", "'"};
    uint64_t random = 1;
    for (int trial = 0; trial < 500; trial++) {
        struct document document = {0};
        struct text all = {0};
        struct table *table = document_add_table(&document, "lrrlrl", true);
        for (int cell = 0; cell < 18; cell++) {
            size_t start = all.length;
            text_add(&all, "");
            for (uint64_t left = test_random(&random) % (1 + trial % 40); left > 0; left--)
                text_add(&all, pieces[test_random(&random) % COUNT_OF(pieces)]);
            if (cell % 6 == 0)
                table_add_row(table);
            table_add_cell(table, all.data + start);
        }
        document_add(&document, BLOCK_PARAGRAPH, "%s", all.data);
        char *text = render(&document, document_print_text);
        assert_int_equal(count_of(text, 'x'), 2 * count_of(all.data, 'x'));
        assert_null(strchr(text, '\xff'));
        for (const char *line = text; *line != '\0'; line += strcspn(line, "\n") + 1)
            assert_in_range(text_columns(line, strcspn(line, "\n")), 0, 72);
        free(text);
        text_free(&all);
    }
}

static void rounding_hides_no_change(void **state)
{
    (void)state;
    assert_string_equal(format_ratio((struct estimate){4.924, 4.499, 5.389}).interval.text,
                        "[4.50, 5.39]");
    assert_string_equal(format_ratio((struct estimate){1.2, 1.003, 1.436}).interval.text,
                        "[1.003, 1.436]");
    assert_string_equal(format_bare_ratio(1.004).text, "1.004x");
    assert_string_equal(format_bare_ratio(INFINITY).text, "inf");
    assert_string_equal(format_share(0.00002).text, "0.002%");
    assert_string_equal(format_ms(NAN).text, "-");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(columns_line_up),
        cmocka_unit_test(only_a_name_that_is_too_long_gets_its_own_line),
        cmocka_unit_test(a_wide_table_of_cells_can_be_cut_short),
        cmocka_unit_test(wrapping_spares_the_names),
        cmocka_unit_test(markdown_keeps_text_as_text),
        cmocka_unit_test(advice_is_not_reflowed),
        cmocka_unit_test(advice_longer_than_a_line_goes_on_with_a_backslash),
        cmocka_unit_test(any_text_fits_the_page_and_none_is_lost),
        cmocka_unit_test(rounding_hides_no_change),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
