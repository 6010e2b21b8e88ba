#include "tests/unit/unit.h"

#include <stdlib.h>

#include "cli.h"
#include "text.h"

static const struct cli_group group = {
    "Options",
    (const struct cli_option[]){
        {1, 'c', "client", "N", "clients"},
        {2, 'l', "log", NULL, "log"},
        {3, 0, "log-prefix", "TEXT", "prefix"},
        {4, 0, "sampling-rate", "P", "rate"},
        {5, 0, "clock", NULL, "newer than --client"},
        {6, 0, "close", NULL, "as new"},
        {0},
    },
};

static const struct cli_command command = {.name = "tool", .groups = {&group}};

/* Parses words separated by "|" and describes the outcome. */
static void assert_parsed(const char *line, const char *expected)
{
    char *copy = xformat("tool|%s", line);
    char *argv[16];
    int argc = 0;
    for (char *rest = copy; rest != NULL;)
        argv[argc++] = strsep(&rest, "|");
    struct cli_args args;
    struct error error;
    struct text seen = {0};
    if (cli_parse(&command, argc, argv, &args, &error) == CLI_ERROR)
        text_add(&seen, error.message);
    for (size_t i = 0; i < args.match_count; i++)
        text_printf(&seen, "%s(%s) ", args.matches[i].option->long_name,
                    args.matches[i].value != NULL ? args.matches[i].value : "");
    for (size_t i = 0; i < args.operand_count; i++)
        text_printf(&seen, "%s[%s]", i == args.operands_before_dashes ? "--" : "",
                    args.operands[i]);
    assert_string_equal(seen.data, expected);
    text_free(&seen);
    cli_args_free(&args);
    xfree(copy);
}

static void options_parse_as_with_getopt(void **state)
{
    (void)state;
    assert_parsed("db|-lc4|-c|-1|-", "log() client(4) client(-1) [db][-]");
    assert_parsed("--log|--log-p=a=b c|--samp|5%", "log() log-prefix(a=b c) sampling-rate(5%) ");
    assert_parsed("a|--|-c|--help", "[a]--[-c][--help]");
}

static void a_new_option_takes_no_abbreviation_from_an_old_one(void **state)
{
    (void)state;
    assert_parsed("--cl=4|--cloc", "client(4) clock() ");
    assert_parsed("--clo", "option --clo is ambiguous: it could be --clock or --close");
}

static void slips_get_advice_without_the_value(void **state)
{
    (void)state;
    assert_parsed("--clinet=hunter2", "unknown option --clinet; did you mean --client?");
    assert_parsed("--rate=1", "unknown option --rate; did you mean --sampling-rate?");
    assert_parsed("--banana", "unknown option --banana; see tool --help");
    assert_parsed("-sampling-rate", "unknown option -sampling-rate; did you mean --sampling-rate?");
    assert_parsed("--lo", "option --lo is ambiguous: it could be --log or --log-prefix");
    assert_parsed("--log=1", "option --log takes no value");
    assert_parsed("-c", "option --client needs a value: N");
}

static void a_command_line_is_given_back_in_full_words(void **state)
{
    (void)state;
    char *argv[] = {"tool", "-lc4", "a b", "--samp=5%", "--", "-x", "password=y"};
    struct cli_args args;
    struct error error;
    assert_int_equal(cli_parse(&command, COUNT_OF(argv), argv, &args, &error), CLI_RUN);
    char *line = cli_command_line(&command, &args);
    assert_string_equal(line,
                        "tool 'a b' --log --client 4 --sampling-rate 5% -- -x 'password=***'");
    xfree(line);
    cli_args_free(&args);
}

static void choices_are_matched_or_listed(void **state)
{
    (void)state;
    struct error error;
    int index = 0;
    assert_true(cli_choose("svg|png|pdf", "pdf", &index, &error));
    assert_int_equal(index, 2);
    assert_false(cli_choose("svg|png|pdf", "pgn", &index, &error));
    assert_string_equal(error.message, "\"pgn\" is not one of svg, png or pdf; did you mean png?");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(options_parse_as_with_getopt),
        cmocka_unit_test(a_new_option_takes_no_abbreviation_from_an_old_one),
        cmocka_unit_test(slips_get_advice_without_the_value),
        cmocka_unit_test(a_command_line_is_given_back_in_full_words),
        cmocka_unit_test(choices_are_matched_or_listed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
