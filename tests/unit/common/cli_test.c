#include "tests/unit/unit.h"

#include <jansson.h>
#include <stdlib.h>

#include "cli.h"
#include "text.h"

struct fields {
    int clients;
    bool log;
    const char *prefix;
    double rate;
    int64_t timeout_us;
    int zone;
    struct words closed;
};

#define FIELD(member) CLI_FIELD(struct fields, member)

static const struct cli_group group = {
    "Options",
    (const struct cli_option[]){
        {'c', "client", "N", "clients", FIELD(clients), .min = 1, .max = 9,
         .record = {2, .key = "c"}},
        {'l', "log", NULL, "log", FIELD(log), .record = {1, .key = "l"}},
        {0, "log-prefix", "TEXT", "prefix", FIELD(prefix), .needs = "-l",
         .record = {30, .key = "p"}},
        {0, "sampling-rate", "P", "rate", FIELD(rate), .conflict = {"--log", "it logs all"}},
        {0, "timeout", "MS", "limit", FIELD(timeout_us), .unit_us = US_PER_MS, .min = 1,
         .record = {3, .key = "t"}},
        {0, "clock", NULL, "newer than --client", FIELD(log)},
        {0, "close", "TEXT", "as new", FIELD(closed), .record = {5, .key = "w"}},
        {0, "zone", "utc|local", "a choice", FIELD(zone), .record = {4, .key = "z"}},
        {0},
    },
};

static const struct cli_command command = {.name = "tool", .groups = {&group}};

/* The words of `line` are separated by "|". */
static enum cli_status parse(const char *line, struct cli_args *args, struct error *error)
{
    char *argv[16];
    int argc = 0;
    for (char *rest = xformat("tool|%s", line); rest != NULL;)
        argv[argc++] = strsep(&rest, "|");
    return cli_parse(&command, argc, argv, args, error);
}

/* `expected` is the error, or each option and operand that was found. */
static void assert_parsed(const char *line, const char *expected)
{
    struct cli_args args;
    struct error error;
    struct text seen = {0};
    if (parse(line, &args, &error) == CLI_ERROR)
        text_add(&seen, error.message);
    for (size_t i = 0; i < args.match_count; i++)
        text_printf(&seen, "%s(%s) ", args.matches[i].option->long_name,
                    args.matches[i].value != NULL ? args.matches[i].value : "");
    for (size_t i = 0; i < args.operand_count; i++)
        text_printf(&seen, "%s[%s]", i == args.operands_before_dashes ? "--" : "",
                    args.operands[i]);
    assert_string_equal(seen.data, expected);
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
    char *line = cli_command_line(&args);
    assert_string_equal(line,
                        "tool 'a b' --log --client 4 --sampling-rate 5% -- -x 'password=***'");
}

/* `expected` is the error, or the record of the fields that the line has set. */
static void assert_recorded(const char *line, const char *expected)
{
    struct cli_args args;
    struct error error;
    struct fields fields = {.timeout_us = -1};
    assert_int_equal(parse(line, &args, &error), CLI_RUN);
    bool ok = cli_apply(&args, &group, &fields, &error) && cli_check_rules(&args, &error);
    json_t *record = json_object();
    cli_record(&command, &fields, record, NULL);
    assert_string_equal(ok ? xadopt(json_dumps(record, JSON_COMPACT)) : error.message, expected);
    json_decref(record);
}

static void a_row_sets_and_records_its_field(void **state)
{
    (void)state;
    assert_recorded("-c3", "{\"l\":false,\"c\":3,\"z\":\"utc\"}");
    assert_recorded("--log-p=password=x|--close=a|--zone=local|--close=b|--timeout=2.5|-lc1|-c9",
                    "{\"l\":true,\"c\":9,\"t\":2500,\"z\":\"local\",\"w\":[\"a\",\"b\"],"
                    "\"p\":\"password=***\"}");
}

static void a_row_holds_its_limits_and_rules(void **state)
{
    (void)state;
    assert_recorded("-c10", "-c/--client: 10 is outside the range 1 to 9");
    assert_recorded("--timeout=0s", "--timeout: the duration must be above zero, not 0s");
    assert_recorded("--zone=x", "--zone: \"x\" is not one of utc or local");
    assert_recorded("--log-prefix=x", "--log-prefix needs -l");
    assert_recorded("--samp=1|-l", "--sampling-rate cannot go with --log: it logs all");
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
        cmocka_unit_test(a_row_sets_and_records_its_field),
        cmocka_unit_test(a_row_holds_its_limits_and_rules),
        cmocka_unit_test(choices_are_matched_or_listed),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
