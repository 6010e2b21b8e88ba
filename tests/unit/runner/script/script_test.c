#include "tests/unit/runner/script/trace.h"

static void sql_ends_where_pgbench_ends_it(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"  a ;  b \n", "[a ;][b \n]"},
        {"-- x\n /* y */ a -- z;\n b; -- end", "[/* y */ a -- z;\n b;]"},
        {"a;;b", "[a;][;][b]"},
        {"a \\; b\\:c;d", "[a ; b:c;][d]"},
        {"a\n\\set x 1\nb \\\nc", "[a\n][b ][c]"},
        {"'a;''\\';\"b;\\\";c", "['a;''\\';][\"b;\\\";][c]"},
        {"e'\\';''\\';';ee'\\';c", "[e'\\';''\\';';][ee'\\';][c]"},
        {"E'a'\n'\\';';E'a' '\\';c", "[E'a'\n'\\';';][E'a' '\\';][c]"},
        {"$a$;$b$\\$a$;a$b$;$1;$$;$$", "[$a$;$b$\\$a$;][a$b$;][$1;][$$;$$]"},
        {"/* /* ; */ ; */ a;b", "[/* /* ; */ ; */ a;][b]"},
        {"(a;b);c);d", "[(a;b);][c);][d]"},
        {"begin;a;end;", "[begin;][a;][end;]"},
        {"CREATE FUNCTION f() BEGIN ATOMIC case end; :end; END; a",
         "[CREATE FUNCTION f() BEGIN ATOMIC case end; :end; END;][a]"},
        {"a\\;create or replace procedure begin b; end;c",
         "[a;create or replace procedure begin b; end;][c]"},
        {"a 'never closed;\\set", "[a 'never closed;\\set]"},
        {"\xef\xbb\xbf\\set x 1\r\n:x;\r\n", "[1;]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_trace(cases[i][0], cases[i][1]);
}

static void substitution_knows_no_sql(void **state)
{
    (void)state;
    const char *const defined[] = {"x", "0", "x", "007", "y", ":x", "\xc3\xa9", "e", NULL};
    assert_trace_with(defined, "':x' /*:x*/ :x::x :::x :x:x :1 :'x' :xx :y :\xc3\xa9 :",
                      "['007' /*007*/ 007::x :::x 007007 :1 :'x' :xx :x e :]");
    assert_trace_with(defined, "\\set z :x\n:x :z", "[007 7]");
    assert_trace_with(defined, "\\set z :y\n",
                      "aborted: s.sql:1:8: variable \"y\" holds \":x\", which is not...");
    assert_trace_with((const char *const[]){"scale", "9", NULL}, ":scale", "[9]");
}

static void each_use_is_a_parameter(void **state)
{
    (void)state;
    struct rig rig;
    assert_true(rig_open(&rig, "\\set n null\nf(:scale, :scale::int, :unset, :n)", NULL));
    const struct command *sql = rig.workload.scripts[0].commands;
    assert_true(script_advance(&rig.client, &sql, &rig.error));
    assert_string_equal(sql->parameterized_sql, "f($1, $2::int, $3, $4)");
    assert_int_equal(sql->parameter_count, 4);
    const char *const *parameters = script_parameters(&rig.client, sql);
    assert_string_equal(parameters[0], "3");
    assert_string_equal(parameters[1], "3");
    assert_null(parameters[2]);
    assert_string_equal(parameters[3], "NULL");
}

static void parameters_are_limited_but_not_in_the_simple_protocol(void **state)
{
    (void)state;
    struct text sql = {0};
    for (int uses = 1; uses <= 256; uses++) {
        text_printf(&sql, ":v%d ", uses);
        struct rig rig;
        assert_true(rig_open(&rig, sql.data, NULL));
        assert_true(workload_finish(&rig.workload, false, &rig.error));
        assert_int_equal(workload_finish(&rig.workload, true, &rig.error), uses <= 255);
    }
    text_free(&sql);
}

static void exactly_one_branch_runs(void **state)
{
    (void)state;
    const char *script = "\\if :n = 0\na;\n"
                         "\\elif :n < 3\n\\if :n = 1\nb;\\else\nc;\\endif\n"
                         "\\elif :n = 3\n"
                         "\\elif 4 / (:n - 3) = 4\nd;\\if 0\n\\endif\n"
                         "\\else\ne;\\endif\nz";
    static const char *const traces[][2] = {{"0", "[a;][z]"}, {"1", "[b;][z]"}, {"2", "[c;][z]"},
                                            {"3", "[z]"},     {"4", "[d;][z]"}, {"5", "[e;][z]"}};
    for (size_t i = 0; i < COUNT_OF(traces); i++)
        assert_trace_with((const char *const[]){"n", traces[i][0], NULL}, script, traces[i][1]);
}

static void sleeps_have_units(void **state)
{
    (void)state;
    assert_trace("\\sleep 2\n\\SLEEP 3MS\n\\sleep +4 us\n\\sleep -1 s\n\\sleep :scale ms",
                 "[sleep 2000000][sleep 3000][sleep 4][sleep 0][sleep 3000]");
    assert_trace("\\set x 1.9\n\\sleep :x ms\n\\sleep 3000", "[sleep 1000][sleep 3000000000]");
    assert_trace("\\sleep 99999999999999999999", "[sleep 3153600000000000]");
    assert_trace_with((const char *const[]){"x", "2.5", NULL}, "\\sleep :x us", "[sleep 2]");
    assert_trace("\\set x true\n\\sleep :x", "aborted: s.sql:2:1: \\sleep needs a number...");
    assert_trace("\\sleep :x", "aborted: s.sql:1:1: undefined variable...");
}

static void shell_words_are_joined(void **state)
{
    (void)state;
    assert_trace("\\shell echo  a:scale :scale ::a 'b   c'\\\nd",
                 "[shell echo a:scale 3 :a 'b c' d]");
    assert_trace("\\shell echo :x", "aborted: s.sql:1:1: undefined variable \"x\"...");
}

static void setshell_takes_one_integer(void **state)
{
    (void)state;
    static const char *const cases[][2] = {{" -5 \nmore", "-5"}, {"4294967298\n", "2"}, {"\n", "0"},
                                           {"1.5\n", NULL},      {"x", NULL},           {"", NULL}};
    struct rig rig;
    assert_true(rig_open(&rig, "\\setshell x date\n:x", NULL));
    const struct command *setshell = rig.workload.scripts[0].commands;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        bool stored = script_store_shell_output(&rig.client, setshell, cases[i][0], &rig.error);
        assert_int_equal(stored, cases[i][1] != NULL);
        if (cases[i][1] != NULL)
            assert_string_equal(script_sql(&rig.client, setshell->next), cases[i][1]);
    }
}

static void columns_become_variables(void **state)
{
    (void)state;
    struct rig rig;
    assert_true(rig_open(&rig, "a \\gset p_\n\\set sum :p_a + 1\n:p_a :sum :a; \\aset", NULL));
    const struct command *query = rig.workload.scripts[0].commands;
    assert_int_equal(query->capture, CAPTURE_GSET);
    assert_true(script_store_column(&rig.client, query, "a", "1.50", &rig.error));
    assert_true(script_store_column(&rig.client, query, "unused", "", &rig.error));
    assert_false(script_store_column(&rig.client, query, "?column?", "1", &rig.error));
    assert_contains(rig.error.message, "s.sql:1:1: invalid variable name \"p_?column?\"");
    const struct command *last = query->next;
    assert_true(script_advance(&rig.client, &last, &rig.error));
    assert_int_equal(last->capture, CAPTURE_ASET);
    assert_string_equal(script_sql(&rig.client, last), "1.50 2.5 :a;");
}

static void mistakes_are_refused_where_they_stand(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"-- nothing\n", "refused: s.sql: the script is empty..."},
        {"a;\n  \\sleeep 1", "refused: s.sql:2:3: unknown meta-command \\sleeep; did you mean..."},
        {"\\set", "refused: s.sql:1:5: expected a variable's name..."},
        {"\\set 1x 1", "refused: s.sql:1:6: invalid variable name..."},
        {"\\set x 1\n\\gset", "refused: s.sql:2:1: \\gset must come right after..."},
        {"a \\gset\n\\aset", "refused: s.sql:2:1: \\aset must come right after..."},
        {"a \\gset b c", "refused: s.sql:1:11: unexpected argument..."},
        {"\\if 1\n\\if 2\n\\endif", "refused: s.sql:1:1: this has no \\endif..."},
        {"a;\n\\elif 1", "refused: s.sql:2:1: this has no \\if..."},
        {"\\if 1\n\\else\n\\else\n\\endif", "refused: s.sql:3:1: only \\endif can follow..."},
        {"\\startpipeline now", "refused: s.sql:1:16: unexpected argument..."},
        {"\\sleep", "refused: s.sql:1:7: \\sleep needs..."},
        {"\\sleep 1.5 s", "refused: s.sql:1:9: \\sleep takes a whole number..."},
        {"\\sleep 1ms ms", "refused: s.sql:1:12: unexpected argument..."},
        {"\\setshell x", "refused: s.sql:1:12: expected a shell command..."},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_trace(cases[i][0], cases[i][1]);
}

static void the_caret_stands_under_the_mistake(void **state)
{
    (void)state;
    assert_trace("a;\n\\set x 1 + \\\r\n\t:\xc3\xa9 ? 2\r\nb;",
                 "refused: s.sql:3:5: syntax error: expected an operator or the end of the line, "
                 "not \"?\"\n"
                 "     :\xc3\xa9 ? 2\n"
                 "        ^");
    char *script = xformat("\\set x %05000d ? %05000d", 1, 2);
    char *expected = xformat("\n    ...%069d ? %068d...\n%77s^", 1, 0, "");
    char *trace = trace_script(script, NULL);
    assert_contains(trace, "s.sql:1:5009:");
    assert_contains(trace, expected);
    xfree(trace);
    xfree(expected);
    xfree(script);
}

static void scripts_are_chosen_by_weight(void **state)
{
    (void)state;
    struct workload workload = {0};
    struct error error;
    assert_false(workload_add_builtin(&workload, "s", 1, &error));
    assert_contains(error.message, "more than one");
    assert_true(workload_add_builtin(&workload, "se", 0, &error));
    assert_false(workload_finish(&workload, false, &error));
    assert_true(workload_add_builtin(&workload, "si", 1, &error));
    assert_true(workload_add_builtin(&workload, "tpcb-like", 4, &error));
    assert_true(workload_finish(&workload, true, &error));
    assert_int_equal(workload.command_count, 2 + 9 + 11);
    assert_int_equal(workload.scripts[2].commands[1].number, 2 + 9 + 1);

    struct random_stream stream = random_stream_from_seed(1);
    int chosen[3] = {0};
    for (int i = 0; i < 10000; i++)
        chosen[workload_choose(&workload, &stream)]++;
    assert_int_equal(chosen[0], 0);
    assert_near(chosen[1], 2000, 160);

    while (workload_add_text(&workload, "more", "a", 1, &error))
        continue;
    assert_int_equal(workload.script_count, 128);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sql_ends_where_pgbench_ends_it),
        cmocka_unit_test(substitution_knows_no_sql),
        cmocka_unit_test(each_use_is_a_parameter),
        cmocka_unit_test(parameters_are_limited_but_not_in_the_simple_protocol),
        cmocka_unit_test(exactly_one_branch_runs),
        cmocka_unit_test(sleeps_have_units),
        cmocka_unit_test(shell_words_are_joined),
        cmocka_unit_test(setshell_takes_one_integer),
        cmocka_unit_test(columns_become_variables),
        cmocka_unit_test(mistakes_are_refused_where_they_stand),
        cmocka_unit_test(the_caret_stands_under_the_mistake),
        cmocka_unit_test(scripts_are_chosen_by_weight),
    };
    return cmocka_run_group_tests(tests, open_memory, close_memory);
}
