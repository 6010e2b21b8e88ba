#include "tests/unit/unit.h"

#include <stdlib.h>

#include "analyze/readers/reader.h"

#define HEAD(format)                                                                               \
    "{'format': " format ", 'kind': 'pgtally-sweep', 'id': 'x1', 'command': '', 'plan': {}, "      \
    "'arms': ['old', 'new'], 'cells': [{'client': '10'}, {'client': '2'}], 'runs': ["
#define RUN(directory, arm, client, round, state)                                                  \
    "{'directory': '" directory "', 'arm': '" arm "', 'cell': {'client': '" client "'}, "          \
    "'round': " round ", 'seed': '18446744073709551615', 'state': '" state "'}"

static bool read_run(const struct read_request *request, struct runs *runs, struct error *error)
{
    struct run *run = runs_add(runs, &run_directory_reader.kind);
    run->source = xstrdup(request->files[0]->name);
    run->label = xstrdup("its own");
    return strcmp(run->source, "lost") != 0 || FAIL(error, "no run.json");
}

/* The manifest is written with ' for ". */
static bool read_sweep(const char *manifest, struct runs *runs, struct error *error)
{
    char *json = xstrdup(manifest);
    for (char *quote; (quote = strchr(json, '\'')) != NULL;)
        *quote = '"';
    struct source *folder = source_new_folder("exp");
    source_add_bytes(folder, "sweep.json", json, strlen(json));
    static const char *const paths[] = {"a/x", "b/x", "c/x", "d/x", "good/x", "lost/x"};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        source_add_bytes(folder, paths[i], "", 0);
    const struct source *files[] = {folder};
    struct read_request request = {.files = files, .count = 1, .options = &INPUT_OPTIONS_DEFAULT};
    return sweep_dir_read(&(struct reader){.read = read_run}, &request, runs, error);
}

static void assert_refused(const char *manifest, const char *message)
{
    struct runs runs = {0};
    struct error error;
    assert_false(read_sweep(manifest, &runs, &error));
    assert_contains(error.message, message);
    assert_int_equal(runs.count, 0);
    runs_free(&runs);
}

static void runs_come_by_arm_cell_and_round(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct error error;
    // clang-format off
    assert_true(read_sweep(HEAD("1") RUN("d", "new", "10", "1", "done") ","
                                     RUN("c", "old", "2", "1", "done") ","
                                     RUN("b", "old", "10", "2", "done") ","
                                     RUN("a", "old", "10", "1", "done") "], 'later': 1}",
                           &runs, &error));
    // clang-format on
    assert_int_equal(runs.count, 4);
    assert_int_equal(runs.warnings.count, 0);
    for (size_t i = 0; i < runs.count; i++) {
        const struct run *run = &runs.items[i];
        assert_int_equal(run->source[0], "abcd"[i]);
        assert_string_equal(run->label, i == 3 ? "new" : "old");
        assert_string_equal(pairs_get(&run->design.cell, "client"), i == 2 ? "2" : "10");
        assert_int_equal(run->design.round, i == 1 ? 2 : 1);
        assert_string_equal(run->design.sweep, "x1");
    }
    runs_free(&runs);
}

static void only_readable_runs_that_are_done_count(void **state)
{
    (void)state;
    struct runs runs = {0};
    struct error error;
    // clang-format off
    assert_true(read_sweep(HEAD("1") RUN("a", "old", "2", "1", "failed") ","
                                     RUN("lost", "old", "2", "2", "done") ","
                                     RUN("good", "old", "2", "3", "done") ","
                                     RUN("b", "old", "2", "4", "running") ","
                                     RUN("c", "old", "2", "5", "interrupted") ","
                                     RUN("d", "old", "2", "6", "pending") ","
                                     RUN("e", "old", "2", "7", "from-the-future") "]}",
                           &runs, &error));
    // clang-format on
    assert_int_equal(runs.count, 1);
    assert_string_equal(runs.items[0].source, "good");
    assert_int_equal(runs.warnings.count, 4);
    assert_int_equal(runs.warnings.items[0].code, WARNING_FAILED_RUN);
    assert_contains(runs.warnings.items[1].message, "old, client=2, round 2: no run.json");
    assert_contains(runs.warnings.items[3].message, "3 of 7 runs");
    runs_free(&runs);
}

static void assert_left_out(const char *manifest, const char *message)
{
    struct runs runs = {0};
    assert_true(read_sweep(manifest, &runs, &(struct error){""}));
    assert_int_equal(runs.count, 0);
    assert_contains(warnings_blocking(&runs.warnings, 0)->message, message);
    runs_free(&runs);
}

static void a_sweep_without_a_usable_run_is_left_out(void **state)
{
    (void)state;
    assert_left_out(HEAD("1") RUN("a", "old", "2", "1", "pending") "]}", "name its own folder");
    assert_left_out(HEAD("1") RUN("lost", "old", "2", "1", "done") "]}", "no run.json");
    assert_left_out(HEAD("1") RUN("gone", "old", "2", "1", "done") "]}", "exp/gone is missing");
}

static void bad_manifests_are_refused(void **state)
{
    (void)state;
    assert_refused("{'format': 2}", "exp/sweep.json: this sweep has format 2");
    assert_refused("{'format': 1}", "not the manifest");
    assert_refused("", "damaged");
    assert_refused(HEAD("1"), "damaged: line 1");
    assert_refused(HEAD("1") "]}", "\"runs\"");
    assert_refused(HEAD("1") RUN("..", "old", "2", "1", "done") "]}", "not the name of a folder");
    assert_refused(HEAD("1") RUN("a/b", "old", "2", "1", "done") "]}", "not the name of a folder");
    assert_refused(HEAD("1") RUN("a", "odd", "2", "1", "done") "]}", "run 1: its arm");
    assert_refused(HEAD("1") RUN("a", "old", "3", "1", "done") "]}", "run 1: its cell");
    assert_refused(HEAD("1") RUN("a", "old", "2", "0", "done") "]}", "run 1: its round");
    // clang-format off
    assert_refused(HEAD("1") RUN("a", "old", "2", "1", "done") ","
                             RUN("b", "old", "2", "1", "done") "]}", "run 2 repeats");
    assert_refused(HEAD("1") RUN("a", "old", "2", "1", "done") ","
                             RUN("a", "old", "2", "2", "done") "]}", "run 2 repeats");
    // clang-format on
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(runs_come_by_arm_cell_and_round),
        cmocka_unit_test(only_readable_runs_that_are_done_count),
        cmocka_unit_test(a_sweep_without_a_usable_run_is_left_out),
        cmocka_unit_test(bad_manifests_are_refused),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
