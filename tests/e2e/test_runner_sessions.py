"""Protocols, pipelines, meta-commands, errors and retries, with pgbench as the oracle."""
import re

import pytest

from driving import figure, logged, processed, script, table
from harness import wait_until

PROTOCOLS = ["simple", "extended", "prepared"]


def fail_with(state, condition):
    """SQL that raises an error when the condition holds, and can take parameters."""
    return f"SELECT fail('{state}') WHERE {condition};"


@pytest.fixture(scope="module", autouse=True)
def objects(server):
    server.sql("CREATE FUNCTION fail(state text) RETURNS int LANGUAGE plpgsql AS "
               "$$ BEGIN RAISE 'planted' USING ERRCODE = state; END $$")
    with table(server, "trace", "(id serial, value text)"):
        yield
    server.sql("DROP FUNCTION fail")


def effects(server, program, options, status):
    """What a run left in the table, and the columns of its log that timing does not decide."""
    prefix = program.__name__
    server.sql("TRUNCATE trace")
    done = program(*options, "--random-seed=7", "-l", "--log-prefix", prefix, status=status)
    rows = [(row.client, row.number, row.script, row.more,
             row.latency if isinstance(row.latency, str) else "ok") for row in logged(prefix)]
    return done, server.sql("SELECT value FROM trace ORDER BY id").splitlines(), sorted(rows)


def same_as_pgbench(server, *options, status=0):
    ours, values, rows = effects(server, server.runner, options, status)
    theirs, their_values, their_rows = effects(server, server.pgbench, options, status)
    assert (values, rows) == (their_values, their_rows)
    return ours, theirs, values


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_builtin_writes_the_history_that_pgbench_writes(server, protocol):
    def history(program):
        program("-M", protocol, "-c", 3, "-j", 2, "-t", 15, "--random-seed=5")
        return server.sql("SELECT aid, tid, delta FROM pgbench_history ORDER BY 1, 2, 3")

    ours = history(server.runner)
    assert len(ours.splitlines()) == 45 and ours == history(server.pgbench)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_results_variables_and_shell(server, protocol):
    combined = ("SELECT 1 AS a \\; SELECT g AS b FROM generate_series(1, 3) g \\; "
                "SELECT 9 AS a WHERE false \\aset\nSELECT 8 AS b \\; SELECT :b + 1 AS c \\gset"
                if protocol == "simple" else "SELECT 1 AS a, 3 AS b, 4 AS c \\aset")
    *_, values = same_as_pgbench(server, "-M", protocol, "-t", 3, *script(combined + r"""
        \set n random(1, 1000)
        SELECT :n::int * 2 AS twice, NULL AS nothing \gset p_
        \setshell shelled expr :n + 1
        \shell test :shelled -gt :n
        \sleep 100 us
        INSERT INTO trace (value) VALUES
            (concat_ws(' ', :a::int, :b::int, :c::int, :p_twice::int, :shelled::int));"""))
    assert len(values) == 3 and values[0].startswith("1 3 4 ")


@pytest.mark.parametrize("command, value", [
    ("expr 1 - 1", "0"), ("grep -c x /dev/null", "0"), ("yes 7", "7")])
def test_setshell_takes_an_answer_whatever_the_exit_status(server, command, value):
    *_, values = same_as_pgbench(server, "-t", 1, *script(
        f"\\setshell x {command}\nINSERT INTO trace (value) VALUES (:x);"))
    assert values == [value]


def test_weights_and_sampling_draw_as_in_pgbench(server):
    first = script("INSERT INTO trace (value) VALUES ('a');", "a.sql")
    script("INSERT INTO trace (value) VALUES ('b');", "b.sql")
    *_, values = same_as_pgbench(server, *first, "-f", "b.sql@3", "-b", "select@0", "-t", 200,
                                 "--sampling-rate", 0.3)
    assert 25 < values.count("a") < 75 and 30 < len(logged("runner")) < 90


def test_statements_are_prepared_once_for_each_connection(server):
    count = script("INSERT INTO trace (value) SELECT count(*) FROM pg_prepared_statements;\n"
                   "SELECT 1;")
    assert effects(server, server.runner, [*count, "-Mprepared", "-t3"], 0)[1] == ["1", "2", "2"]
    assert effects(server, server.runner, [*count, "-Mprepared", "-t3", "-C"], 0)[1] == ["1"] * 3
    assert effects(server, server.runner, [*count, "-Mextended", "-t3"], 0)[1] == ["0"] * 3


@pytest.mark.parametrize("protocol", PROTOCOLS[1:])
def test_pipeline_with_an_isolation_level_and_a_bad_untaken_branch(server, protocol):
    *_, values = same_as_pgbench(server, "-M", protocol, "-t", 2, *script(r"""
        \startpipeline
        BEGIN ISOLATION LEVEL SERIALIZABLE;
        \if false
        SELECT * FROM no_such_table;
        \endif
        INSERT INTO trace (value) VALUES (current_setting('transaction_isolation'));
        COMMIT;
        \endpipeline"""))
    assert values == ["serializable"] * 2


@pytest.mark.parametrize("protocol", PROTOCOLS[1:])
def test_syncpipeline_commits_what_came_before_a_failure(server, protocol):
    done, values, rows = effects(server, server.runner, ["-M", protocol, "-t2", "-r", *script(rf"""
        \startpipeline
        INSERT INTO trace (value) VALUES ('kept');
        \syncpipeline
        INSERT INTO trace (value) VALUES ('lost');
        {fail_with(40001, 'true')}
        INSERT INTO trace (value) VALUES ('skipped');
        \syncpipeline
        INSERT INTO trace (value) VALUES ('after');
        \endpipeline""")], 0)
    assert values == ["kept", "after"] * 2 and [row[-1] for row in rows] == ["failed"] * 2
    assert re.search(r" 2 +\\endpipeline", done.stdout)


def test_a_pipeline_larger_than_the_socket_buffers_does_not_deadlock(server):
    lines = "SELECT length(:big), repeat('y', 100000);\n" * 100
    done = server.runner("-M", "prepared", "-t", 2, "-c", 2, "-D", "big=" + "x" * 100000,
                         *script(f"\\startpipeline\n{lines}\\endpipeline"))
    assert processed(done) == 4


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_big_queries_and_results_arrive_whole(server, protocol):
    *_, values = same_as_pgbench(server, "-M", protocol, "-t", 2, *script(r"""
        SELECT g AS last FROM generate_series(1, 200000) g \aset
        SELECT repeat('7', 1000000) AS digits \gset
        INSERT INTO trace (value) VALUES (:last::int + length(""" + (
        "':digits'" if protocol == "simple" else ":digits") + "));"))
    assert values == ["1200000"] * 2


@pytest.mark.parametrize("protocol, wrapper", [
    ("simple", "BEGIN;\n{}\nCOMMIT;"), ("prepared", "{}"),
    ("prepared", "\\startpipeline\nBEGIN;\n{}\nCOMMIT;\n\\endpipeline")])
def test_retries_repeat_the_random_draws_but_keep_variables(server, protocol, wrapper):
    body = "\n".join([fail_with(40001, ":tries::int % 3 = 1"), fail_with("40P01", ":n::int < 300"),
                      "INSERT INTO trace (value) VALUES (:tries::int || ' ' || :n::int);"])
    ours, theirs, values = same_as_pgbench(
        server, "-M", protocol, "-t", 30, "-D", "tries=0", "--max-tries", 3, "-r",
        "--failures-detailed",
        *script("\\set tries :tries + 1\n\\set n random(1, 1000)\n" + wrapper.format(body)))
    for label in ("number of failed transactions", "number of serialization failures",
                  "number of deadlock failures", "number of transactions retried",
                  "total number of retries"):
        assert figure(ours, label) == figure(theirs, label)
    per_command = re.compile(r"^ +[\d.]+ +(\d+) +(\d+) ", re.MULTILINE)
    assert per_command.findall(ours.stdout) == per_command.findall(theirs.stdout) != []
    assert 0 < len(values) == processed(ours) < 30


def test_endless_retries_end_with_the_latency_limit_or_the_run(server):
    hopeless = [*script(fail_with(40001, "true")), "--max-tries", 0]
    done = server.runner(*hopeless, "-L", 200, "-t", 2, "--verbose-errors")
    assert figure(done, "number of failed transactions") == 2
    assert done.stderr.count("gives up") == 2 and "planted" in done.stderr
    server.runner(*hopeless, "-T", "200ms", "-l")
    assert logged("pgbench_log") == []


@pytest.mark.parametrize("protocol, text, cause", [
    ("simple", "SELECT 1;\nSELECT 1/0;", "script.sql:2: ERROR:  division by zero"),
    ("prepared", "SELEC 1;", "syntax error"),
    ("simple", "\\set x 1/0", "division by zero"),
    ("simple", "SELECT 1 AS x WHERE false \\gset", "gave 0"),
    ("simple", "SELECT generate_series(1, 2) AS x \\gset", "gave 2"),
    ("simple", "SET work_mem = '5MB' \\gset", "gave 0"),
    ("simple", "SELECT 1 \\gset", "?column?"),
    ("simple", "COPY trace TO STDOUT;", "COPY"),
    ("simple", "COPY trace FROM STDIN;", "COPY"),
    ("simple", "BEGIN;", "ended inside a transaction"),
    ("simple", "\\shell exit 3", "status 3"),
    ("simple", "\\setshell x echo word", "word"),
    ("simple", "\\setshell x exit 3", "status 3"),
    ("simple", "\\startpipeline\n\\endpipeline", "-M extended"),
    ("extended", "\\startpipeline\n\\startpipeline", "nested"),
    ("extended", "\\endpipeline", "no pipeline"),
    ("extended", "\\startpipeline\nSELECT 1;", "ended inside a pipeline"),
    ("extended", "\\startpipeline\nSELECT 1 AS x \\gset\n\\endpipeline", "inside a pipeline"),
    ("prepared", "\\startpipeline\nSELECT * FROM nowhere;\n\\endpipeline", "nowhere"),
])
def test_aborts_where_pgbench_aborts(server, protocol, text, cause):
    options = ["-M", protocol, "-t", 2, *script(text)]
    theirs, ours = server.pgbench(*options, status=2), server.runner(*options, status=2)
    assert "client 0 aborted" in ours.stderr and cause in ours.stderr
    assert processed(ours) == processed(theirs)


def test_an_aborted_client_frees_its_locks_and_the_others_go_on(server):
    options = ["-c", 3, "-t", 5, *script("SELECT pg_advisory_lock(1);\n"
                                         "SELECT 1 / :client_id;\nSELECT pg_advisory_unlock(1);")]
    done = server.runner(*options, status=2)
    assert processed(done) == 10 and "1 of 3 clients aborted" in done.stderr


def test_exit_on_abort_ends_the_run_and_keeps_the_results(server):
    done = server.runner("-c", 2, "-j", 2, "-T", 600, "--exit-on-abort", "-D", "n=0", "-l", *script(
        "\\set n :n + 1\nSELECT 1 / (:n - 20 + :client_id * 10000000);"), status=2, timeout=60)
    assert len(logged("pgbench_log")) == processed(done) >= 19


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_continue_on_error_counts_failures_and_rolls_back(server, protocol):
    options = ["-M", protocol, "-t", 9, "-D", "n=0", "--continue-on-error", "--max-tries", 5,
               "--failures-detailed", *script("\\set n :n + 1\nBEGIN;\n"
                                              "INSERT INTO trace (value) VALUES (:n::int);\n"
                                              "SELECT 1 / (:n::int % 3);\nCOMMIT;")]
    done, values, rows = effects(server, server.runner, options, 0)
    assert values == list("124578") and [row[-1] for row in rows] == ["ok", "ok", "other"] * 3
    assert figure(done, "total number of retries") == 0


def test_notices_pass_through_and_notifications_disturb_nobody(server):
    done = server.runner("-c", 3, "-t", 20, "-R", 1000, *script(
        "LISTEN news;\nNOTIFY news;\n\\sleep 1 ms\nDO $$ BEGIN RAISE NOTICE 'hello'; END $$;"))
    assert processed(done) == done.stderr.count("NOTICE:  hello\n") == 60


def test_debug_shows_each_command(server):
    done = server.runner("--debug", "-t", 2, *script("\\set x 1\nSELECT :x;"))
    assert done.stderr.count("client 0: script.sql:2: SELECT :x") == 2


def test_vacuum_before_the_run(server):
    server.runner("-t", 3)
    before = server.sql("SELECT now()")
    server.runner("-n", "-v", "-t", 2)
    assert server.sql("SELECT count(*) FROM pgbench_history") == "5"
    server.runner("-v", "-S")
    assert server.sql("SELECT count(*) FROM pgbench_history") == "0"
    wait_until(lambda: server.sql(
        f"SELECT relname FROM pg_stat_user_tables WHERE last_vacuum > '{before}' ORDER BY 1"
    ).split() == ["pgbench_accounts", "pgbench_branches", "pgbench_tellers"])
    done = server.runner(*script("SELECT 1;")[1:], "template1")
    assert "going on without" in done.stderr and processed(done) == 10
