/* How the entries of breakdowns are matched between runs. */
#include "tests/unit/unit.h"

#include "analyze/model/run.h"
#include "analyze/readers/reader.h"

static struct run run_with(enum breakdown_by by, const char *const *names, int count)
{
    struct run run;
    run_init(&run, &run_directory_reader.kind);
    for (int i = 0; i < count; i++)
        run_add_entry(
            &run, by,
            (struct entry){.script = by == BY_STATEMENT ? 0 : i, .line = i + 1, .name = names[i]});
    return run;
}

static void scripts_match_by_file_name_and_unnamed_ones_by_number(void **state)
{
    (void)state;
    struct run log = run_with(BY_SCRIPT, (const char *[]){NULL, NULL}, 2);
    struct run old = run_with(BY_SCRIPT, (const char *[]){"old/read.sql", "old/write.sql"}, 2);
    struct run new = run_with(BY_SCRIPT, (const char *[]){"new/write.sql", "new/read.sql"}, 2);
    const struct run *runs[] = {&log, &old, &new};
    struct matches matches = breakdown_match(BY_SCRIPT, runs, 3, SCRIPTS_BY_NAME);
    assert_int_equal(matches.count, 2);
    assert_int_equal(match_entry(&matches.items[0], &log)->script, 0);
    assert_string_equal(match_entry(&matches.items[0], &old)->name, "old/read.sql");
    assert_string_equal(match_entry(&matches.items[0], &new)->name, "new/read.sql");

    matches = breakdown_match(BY_SCRIPT, runs, 3, SCRIPTS_BY_NUMBER);
    assert_string_equal(match_entry(&matches.items[0], &new)->name, "new/write.sql");
}

static void equal_statements_match_in_order_whatever_their_lines(void **state)
{
    (void)state;
    struct run old = run_with(BY_STATEMENT, (const char *[]){"SELECT 1", "SELECT 1", "END"}, 3);
    struct run new = run_with(BY_STATEMENT, (const char *[]){"BEGIN", "SELECT 1", "SELECT 1"}, 3);
    const struct run *runs[] = {&old, &new};
    struct matches matches = breakdown_match(BY_STATEMENT, runs, 2, SCRIPTS_BY_NAME);
    assert_int_equal(matches.count, 4);
    assert_int_equal(match_entry(&matches.items[0], &new)->line, 2);
    assert_int_equal(match_entry(&matches.items[1], &new)->line, 3);
    assert_null(match_entry(&matches.items[2], &new));
    assert_string_equal(matches.items[3].first->name, "BEGIN");
    assert_null(match_entry(&matches.items[3], &old));
}

static void logged_statements_match_by_their_whole_text_and_the_costliest_comes_first(void **state)
{
    (void)state;
    struct run log = run_with(BY_LOGGED_STATEMENT, (const char *[]){"SELECT a/b", "SELECT c/b"}, 2);
    struct run other = run_with(BY_LOGGED_STATEMENT, (const char *[]){"SELECT c/b"}, 1);
    struct entry *logged = log.breakdowns[BY_LOGGED_STATEMENT].items;
    logged[0].count = 100;
    logged[0].latency.mean_us = 10;
    logged[1].count = 2;
    logged[1].latency.mean_us = 1500;
    const struct run *runs[] = {&log, &other};
    struct matches matches = breakdown_match(BY_LOGGED_STATEMENT, runs, 2, SCRIPTS_BY_NAME);
    assert_int_equal(matches.count, 2);
    assert_near(matches.items[0].first->share, 3000.0 / 4000, 1e-12);
    assert_non_null(match_entry(&matches.items[0], &other));
    assert_null(match_entry(&matches.items[1], &other));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scripts_match_by_file_name_and_unnamed_ones_by_number),
        cmocka_unit_test(equal_statements_match_in_order_whatever_their_lines),
        cmocka_unit_test(logged_statements_match_by_their_whole_text_and_the_costliest_comes_first),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
