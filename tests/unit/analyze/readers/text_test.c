/* Walking, cleaning and splitting lines, which all readers of text share. */
#include "tests/unit/unit.h"

#include "analyze/readers/parsing.h"

#define NO_BREAK "\xc2\xa0"

static void a_walk_gives_each_line_without_its_end(void **state)
{
    (void)state;
    static const char text[] = "a\r\n\n" BYTE_ORDER_MARK "b\rc\nlast";
    struct line_walk lines = lines_in(text, strlen(text));
    struct text seen = {0};
    for (struct line line; line_walk_next(&lines, &line);)
        text_printf(&seen, "%d[%.*s]%s", (int)line.number, (int)line.length, line.text,
                    line.ended ? " " : "?");
    assert_string_equal(seen.data, "1[a] 2[] 3[b\rc] 4[last]?");
}

static void cleaning_leaves_plain_spaces_and_no_colours(void **state)
{
    (void)state;
    static const char text[] = "\033[1;32mtps\033[0m" NO_BREAK "=\t5\0\xc2\xb5s";
    struct line line = {.text = text, .length = sizeof text - 1};
    char cleaned[32];
    assert_int_equal(line_clean(&line, ' ', cleaned, sizeof cleaned), 11);
    assert_string_equal(cleaned, "tps = 5 \xc2\xb5s");
    assert_int_equal(line_clean(&line, '\t', cleaned, 8), 7);
    assert_string_equal(cleaned, "tps =\t5");
}

/* Each field in brackets, and each row on a line. */
static const char *table_of(const char *text, char delimiter)
{
    struct text seen = {0};
    struct delimited_row row = {0};
    struct line_walk lines = lines_in(text, strlen(text));
    for (struct line line; line_walk_next(&lines, &line);) {
        if (!delimited_split(&row, &line, delimiter))
            continue;
        for (size_t i = 0; i < row.count; i++)
            text_printf(&seen, "[%s]", row.fields[i]);
        text_add(&seen, "\n");
    }
    return seen.data;
}

static void a_table_is_split_as_rfc_4180_says(void **state)
{
    (void)state;
    assert_string_equal(table_of(" a b ,,\"c,\"\"d\"\"\",", ','), "[a b][][c,\"d\"][]\n");
    assert_string_equal(table_of("1;\"two\n\nlines\";3\n4", ';'), "[1][two\n\nlines][3]\n[4]\n");
    assert_string_equal(table_of("\t" NO_BREAK "1\t\t\" 2 \"", '\t'), "[][1][][2]\n");
    assert_string_equal(table_of("  1 \t \"a b\"  ", ' '), "[1][a b]\n");
    assert_string_equal(table_of("'tis,\"12\" ms,\"\"", ','), "['tis][12 ms][]\n");
    assert_string_equal(table_of("1,5 ms", 0), "[1,5 ms]\n");
}

static const char *log_row_of(const char *line)
{
    struct text seen = {0};
    struct fields fields;
    fields_split(line, strlen(line), &fields);
    for (size_t i = 0; i < fields.count; i++)
        text_printf(&seen, "[%.*s]", (int)fields.items[i].length, fields.items[i].text);
    return seen.data;
}

static void a_row_of_a_log_is_split_at_blanks_too(void **state)
{
    (void)state;
    assert_string_equal(log_row_of("0  1" NO_BREAK "2\t3\r"), "[0][1][2][3]");
    assert_string_equal(log_row_of(",'0', \" 1 \",,2,,"), "[0][1][][2]");
    assert_string_equal(log_row_of("0;1,200;3"), "[0][1,200][3]");
    /* A row that was cut within quotes must not end in a good number. */
    assert_string_equal(log_row_of("\"0\",\"12"), "[0][\"12]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_walk_gives_each_line_without_its_end),
        cmocka_unit_test(cleaning_leaves_plain_spaces_and_no_colours),
        cmocka_unit_test(a_table_is_split_as_rfc_4180_says),
        cmocka_unit_test(a_row_of_a_log_is_split_at_blanks_too),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
