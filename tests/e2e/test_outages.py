"""Servers that restart, fail over and freeze under load: --reconnect, --deadline and errors."""
import os
import re
import shutil
import signal
import time
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

import pytest

from driving import (await_backends, described, figure, finished, holding, running, sampled,
                     script, table, unix_times)
from harness import PG_BINDIR, Server, pgtally, summary, wait_until, warning_codes
from pooler import pgbouncer

# What a loaded machine may add to a moment that the test notes.
SLACK_S = 0.5
# No stall should make a healthy transaction take this long.
DEADLINE_S = 1.3
INSERT = "INSERT INTO t VALUES (clock_timestamp());"


@pytest.fixture(scope="module")
def fragile():
    with Server("log_timezone=UTC", "max_connections=20") as own:
        own.sql("CREATE TABLE t (at timestamptz)")
        yield own


@pytest.fixture
def own(fragile):
    """A server that the test may stop, with an empty table t."""
    fragile.sql("TRUNCATE t")
    yield fragile
    if not (fragile.data / "postmaster.pid").exists():
        fragile.start()


def rows_in(server):
    return int(server.sql("SELECT count(*) FROM t"))


def await_more_rows(server, more=20):
    wanted = rows_in(server) + more
    wait_until(lambda: rows_in(server) >= wanted)


def await_second(directory, second):
    wait_until(lambda: pgtally("summary", directory, "--from", second - 1,
                               status=None).returncode == 0)


def interrupted(process):
    process.send_signal(signal.SIGINT)
    return finished(process, 128 + signal.SIGINT)


def unix_span(result, span):
    return (result["start_unix_us"] / 1e6 + span[key] for key in ("start_s", "end_s"))


def assert_noted_soon(stalls, moment, action_ended):
    stalls.assert_below(moment - action_ended, SLACK_S, action_ended, moment)


def backends(server):
    return [int(pid) for pid in server.sql(
        "SELECT pid FROM pg_stat_activity WHERE application_name = 'pgtally-run'").split()]


@contextmanager
def frozen(*pids):
    try:
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


def postmaster(server):
    return int((server.data / "postmaster.pid").read_text().split()[0])


@pytest.mark.parametrize("mode, options", [("fast", "-M prepared"), ("immediate", "-C")])
def test_a_restart_is_one_outage_and_no_arrival_vanishes(own, mode, options, stalls):
    load = ("-c", 4, "-j", 2, "-R", 100, "--random-seed=5")
    with running(own.start_runner(*script(INSERT), *load, *options.split(), "-T", 600,
                                  "--reconnect", "-o", "out")) as process:
        await_second("out", 1)
        before_stop = time.time()
        own.stop(mode)
        after_stop = time.time()
        time.sleep(0.5)
        before_start = time.time()
        own.start()
        after_start = time.time()
        await_second("out", int(after_start - described("out")["start_unix_us"] / 1e6) + 2)
        done = interrupted(process)
    result = summary("out")
    (outage,) = result["outages"]
    start, end = unix_span(result, outage)
    assert before_stop <= start and before_start <= end
    assert outage["host_before"] == outage["host_after"] == f"{own.directory}:5432"
    assert outage["ended"]
    assert result["aborts"] == [] and "outage" in warning_codes(result)
    assert "outages: 1" in done.stdout
    assert result["failed"] == sum(error["count"] for error in result["errors"]) >= 1
    assert 0 <= rows_in(own) - result["transactions"] <= result["unknown_commits"]
    assert result["latency_ms"]["max"] >= (before_start - after_stop) * 1000 * 0.5

    began = min(unix_times(row)[0] for row in sampled("out") if isinstance(row.latency, int))
    due = 100 * (result["start_unix_us"] / 1e6 + result["duration_s"] - began)
    accounted = result["transactions"] + result["failed"] + result["never_started"]
    assert abs(accounted - due) < 3 * due ** 0.5  # which holds at any length, with this seed
    assert_noted_soon(stalls, start, after_stop)
    assert_noted_soon(stalls, end, after_start)
    if "-C" not in options:  # where connecting would set the pace of recovery
        with stalls.excuse(0.3, begin=end):
            assert outage["recovery_s"] is not None and outage["recovery_s"] < 1.5


def errors_of_an_outage(own, out):
    """How far its start is from the server's log, and how long after the server was ready the
    first client came back, in seconds."""
    with running(own.start_runner(*script(INSERT + "\n\\sleep 1 ms"), "-c", 4, "-T", 600,
                                  "--reconnect", "-o", out)) as process:
        await_more_rows(own)
        own.stop("fast")
        own.start()
        await_more_rows(own)
        came_back = float(own.sql("SELECT extract(epoch FROM min(backend_start)) "
                                  "FROM pg_stat_activity WHERE application_name = 'pgtally-run'"))
        interrupted(process)
    first_row = float(own.sql("SELECT extract(epoch FROM min(at)) FROM t "
                              "WHERE at > pg_postmaster_start_time()"))
    log = (own.directory / "server.log").read_text().rpartition("fast shutdown request")[2]

    def logged_at(words):
        stamp = re.findall(rf"^(\S+ \S+) UTC .*{words}", log, re.MULTILINE)[0]
        return datetime.fromisoformat(stamp).replace(tzinfo=timezone.utc).timestamp()

    result = summary(out)
    start, end = unix_span(result, result["outages"][0])
    ready = logged_at("ready to accept connections")
    # The end includes making a connection, which is slow while the server's caches are cold.
    assert ready <= end <= first_row + 0.001
    return abs(start - logged_at("terminating connection")), came_back - ready


@pytest.mark.alone
def test_an_outage_agrees_with_the_servers_log_to_about_10_ms(own):
    """By the median of five, since the machine has hiccups of that length, which are too short for
    the watcher. recovery_test.c checks the exact times, on a simulated clock."""
    starts, ends = zip(*(errors_of_an_outage(own, f"out{i}") for i in range(5)))
    assert sorted(starts)[2] <= 0.02 and sorted(ends)[2] <= 0.02


def test_stale_connections_that_fail_one_by_one_do_not_lengthen_an_outage(own, stalls):
    """It takes 4 s until each of the 16 idle clients has been given a transaction."""
    with running(own.start_runner(*script(INSERT), "-c", 16, "-R", 4, "--random-seed=1", "-T", 600,
                                  "--reconnect", "-o", "out")) as process:
        await_more_rows(own, 1)
        own.stop("fast")
        assert any("trying again" in line for line in process.stderr)
        own.start()
        after_start = time.time()
        await_more_rows(own, 1)
        interrupted(process)
    result = summary("out")
    _, end = unix_span(result, result["outages"][0])
    assert result["failed"] == 16
    assert_noted_soon(stalls, end, after_start)


def test_a_failover_names_the_host_before_and_after(stalls):
    with Server() as primary, Server() as standby:
        primary.sql("CREATE TABLE t (at timestamptz)")
        standby.stop()
        owner = standby.data.stat().st_uid
        shutil.rmtree(standby.data)
        primary.run(PG_BINDIR / "pg_basebackup", "-R", "-N", "-c", "fast", "-D", standby.data)
        with open(standby.data / "postgresql.conf", "a") as settings:
            settings.write(f"unix_socket_directories = '{standby.directory}'\n")
        for path in (standby.data, *standby.data.rglob("*")):
            os.chown(path, owner, -1)
        standby.start()
        hosts = f"host={primary.directory},{standby.directory} target_session_attrs=read-write"
        with running(primary.start_runner(*script(INSERT + "\n\\sleep 10 ms"), "-M", "prepared",
                                          "-c", 3, "-T", 600, "--reconnect", "-o", "out",
                                          hosts)) as process:
            await_more_rows(standby)
            before_stop = time.time()
            primary.stop("fast")
            after_stop = time.time()
            time.sleep(0.3)
            before_promotion = time.time()
            standby.sql("SELECT pg_promote()")
            after_promotion = time.time()
            await_more_rows(standby)
            await_backends(standby, "true", 3)
            interrupted(process)
        result, rows = summary("out"), rows_in(standby)
    (outage,) = result["outages"]
    start, end = unix_span(result, outage)
    assert before_stop <= start and before_promotion <= end
    assert (outage["host_before"], outage["host_after"]) == (f"{primary.directory}:5432",
                                                             f"{standby.directory}:5432")
    assert result["failed"] == 3 and [error["sqlstate"] for error in result["errors"]] == ["57P01"]
    assert 0 <= rows - result["transactions"] <= result["unknown_commits"]
    text = " ".join(pgtally("summary", "out").stdout.split())
    assert f"to {standby.directory}:5432." in text
    down_s = outage["end_s"] - outage["start_s"]
    opening = re.match(r"In the run out, the server was down for ([\d.]+) s", text)
    assert float(opening[1]) == pytest.approx(down_s, abs=0.006)
    assert "not checked whether acknowledged commits survived" in text
    assert_noted_soon(stalls, start, after_stop)
    assert_noted_soon(stalls, end, after_promotion)


def test_an_outage_in_a_ramp_is_no_overload_and_counts_only_in_its_window(own):
    with running(own.start_runner(*script(INSERT), "-c", 2, "-R", "100..160", "-T", 600,
                                  "--reconnect", "--server-stats", "-o", "out")) as process:
        await_second("out", 2)
        own.stop("immediate")
        time.sleep(1.2)
        own.start()
        wait_until(lambda: any(one["ended"] for one in summary("out")["outages"]))
        (outage,) = summary("out")["outages"]
        first, last = int(outage["start_s"]), int(outage["end_s"]) + 1
        own.sql("CHECKPOINT")
        await_second("out", last + 2)
        interrupted(process)
    whole, during = summary("out"), summary("out", "--from", first + 1, "--to", first + 2)
    assert "outage" in warning_codes(whole) & warning_codes(during)
    assert [step["overloaded"] for step in during["steps"]] == [False]
    assert whole["checkpoints"] and whole["latency_in_checkpoints_ms"]["max"] is None
    for window in (("--to", first), ("--from", last)):
        assert "outage" not in warning_codes(summary("out", *window))
    text = pgtally("summary", "out").stdout
    assert re.search(r"^0s .* outage$", text, re.M) and "verloaded" not in text


def test_a_server_that_never_returns_leaves_an_open_outage_and_a_backlog(own):
    fatal = script(f"{INSERT}\n\\set n :n + 1\n\\if :client_id = 0 AND :n = 3\n"
                   f"\\shell kill -QUIT {postmaster(own)}\n\\endif")
    own.runner(*fatal, "-D", "n=0", "-c", 2, "-R", 200, "--random-seed=1", "-T", 3, "--reconnect",
               "-o", "out")
    wait_until(lambda: not (own.data / "postmaster.pid").exists())
    result = summary("out")
    (outage,) = result["outages"]
    assert (outage["end_s"], outage["ended"], outage["host_after"]) == (3, False, None)
    assert result["transactions"] + result["failed"] + result["never_started"] == pytest.approx(
        600, abs=120)
    assert "not back by the end" in " ".join(pgtally("summary", "out").stdout.split())


def test_without_reconnecting_the_summary_says_how_many_clients_died_and_when(own, stalls):
    with running(own.start_runner(*script("SELECT pg_sleep(60);"), "-c", 3, "-T", 600, "-o",
                                  "out")) as process:
        await_backends(own, "wait_event = 'PgSleep'", 3)
        before = time.time()
        own.stop("fast")
        after = time.time()
        done = finished(process, 2)
    result = summary("out")
    (burst,) = result["aborts"]
    first, last = unix_span(result, burst)
    assert burst["count"] == 3 and before <= first <= last
    assert [(error["sqlstate"], error["count"]) for error in result["errors"]] == [("57P01", 3)]
    assert "3 of 3 clients died" in pgtally("summary", "out").stdout
    assert "clients aborted: 3 of 3" in done.stdout
    assert_noted_soon(stalls, last, after)


@pytest.mark.parametrize("text, unknown", [
    ("BEGIN;\nINSERT INTO slow_commit VALUES (1);\n/* now */ END;", 1),
    ("INSERT INTO slow_commit VALUES (1);", 1),
    ("BEGIN;\nSELECT die();\nEND;", 0),
])
def test_one_killed_backend_is_no_outage_and_its_commit_is_unknown(own, text, unknown):
    own.sql("CREATE OR REPLACE FUNCTION die() RETURNS void LANGUAGE sql AS 'SELECT pg_sleep(0.1);"
            " SELECT pg_terminate_backend(pg_backend_pid()); SELECT pg_sleep(60)'")
    own.sql("CREATE OR REPLACE FUNCTION nap() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN PERFORM die(); RETURN NULL; END'")
    once = script(f"\\set n :n + 1\n\\if :client_id = 0 AND :n = 1\n{text}\n\\else\n{INSERT}\n"
                  "\\endif\n\\sleep 10 ms")
    with table(own, "slow_commit", "(x int)"):
        own.sql("CREATE CONSTRAINT TRIGGER nap AFTER INSERT ON slow_commit INITIALLY DEFERRED"
                " FOR EACH ROW EXECUTE FUNCTION nap()")
        own.runner(*once, "-D", "n=0", "-c", 2, "-t", 100, "--reconnect", "-o", "out")
    result = summary("out")
    assert (result["transactions"], result["failed"], result["outages"]) == (199, 1, [])
    assert result["unknown_commits"] == unknown and result["complete"]


def test_a_commit_whose_backend_dies_behind_a_pooler_is_unknown(own):
    own.sql("CREATE OR REPLACE FUNCTION crash() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN"
            " EXECUTE format('COPY (SELECT) TO PROGRAM %L', 'kill -9 ' || pg_backend_pid());"
            " RETURN NULL; END$$")
    own.sql("CREATE CONSTRAINT TRIGGER crash AFTER INSERT ON t INITIALLY DEFERRED"
            " FOR EACH ROW EXECUTE FUNCTION crash()")
    with pgbouncer(own, pool_mode="transaction") as port:
        own.runner(*script(f"BEGIN;\n{INSERT}\nCOMMIT;"), "-p", port, "-t", 1, "--reconnect",
                   "-o", "out", status=None)
    own.stop()
    own.start()
    own.sql("DROP TRIGGER crash ON t")
    result = summary("out")
    assert (result["failed"], result["unknown_commits"], result["aborts"]) == (1, 1, [])


def test_clients_move_on_from_a_primary_that_turns_read_only(own):
    with Server() as first:
        first.sql("CREATE TABLE t (at timestamptz)")
        hosts = f"host={first.directory},{own.directory} target_session_attrs=read-write"
        # A refusal that the script itself brings about is no reason to move.
        own.runner(*script("BEGIN READ ONLY;\n" + INSERT), "--reconnect", hosts, status=2)
        with running(own.start_runner(*script(INSERT + "\n\\sleep 10 ms"), "-c", 2, "-T", 600,
                                      "--reconnect", "-o", "out", hosts)) as process:
            await_more_rows(first, 5)
            first.sql("ALTER SYSTEM SET default_transaction_read_only = on")
            first.sql("SELECT pg_reload_conf()")
            await_backends(own, "query LIKE 'INSERT%'", 2)
            interrupted(process)
    result = summary("out")
    assert [(error["sqlstate"], error["count"]) for error in result["errors"]] == [("25006", 2)]
    assert (result["failed"], result["unknown_commits"], result["aborts"]) == (2, 0, [])


def test_errors_are_counted_by_sqlstate_over_time(server):
    text = ("\\set n :n + 1\n\\if :n = 6\n\\sleep 2100 ms\n\\elif :n % 5 = 0\nSELECT 'x'::int;\n"
            "\\elif :n <= 3\nSELECT 1 / 0;\n\\endif")
    done = server.runner(*script(text), "-D", "n=0", "-c", 2, "-j", 2, "-t", 10,
                         "--continue-on-error", "-o", "out")
    division, syntax = summary("out")["errors"]
    assert (division["sqlstate"], division["count"], division["message"]) == (
        "22012", 6, "division by zero")
    assert (syntax["sqlstate"], [burst["count"] for burst in syntax["bursts"]]) == ("22P02", [2, 2])
    assert [(error["sqlstate"], error["count"])
            for error in summary("out", "--from", 2)["errors"]] == [("22P02", 2)]
    assert "errors with SQLSTATE 22012: 6 (division by zero)" in done.stdout
    assert re.search(r"22012 +6 .*division by zero", pgtally("summary", "out").stdout)


@pytest.mark.parametrize("protocol, slow", [
    ("simple", "SELECT pg_sleep(60);"),
    ("prepared", "SELECT * FROM locked;"),
    ("simple", "\\sleep 60 s"),
    ("simple", f"\\shell sleep {DEADLINE_S + 0.7}"),
    ("simple", "SELECT repeat('x', 5000000) \\; SELECT pg_sleep(60);"),
    ("extended", "\\startpipeline\nSELECT pg_sleep(60);\nSELECT 1;\n\\endpipeline"),
])
def test_a_deadline_rolls_back_and_keeps_the_connection(own, protocol, slow, stalls):
    text = (f"\\set n :n + 1\nBEGIN;\n{INSERT}\n\\if :n = 1 AND :client_id = 0\n{slow}\n\\endif\n"
            "END;\n\\sleep 20 ms")
    with table(own, "locked", "()"), holding(own, "LOCK locked"):
        own.runner(*script(text), "-M", protocol, "-D", "n=0", "-c", 2, "-t", 20, "--deadline",
                   DEADLINE_S, "-o", "out", timeout=30)
    result, rows = summary("out"), sampled("out")
    assert (result["transactions"], result["failed"], rows_in(own)) == (39, 1, 39)
    assert [(error["sqlstate"], error["count"]) for error in result["errors"]] == [("57014", 1)]
    (failure,) = [row for row in rows if row.latency == "failed"]
    began_us = min(row.end_us - row.latency for row in rows if row is not failure)
    failed_after_s = (failure.end_us - began_us) / 1e6
    assert result["complete"] and result["unknown_commits"] == 0
    stalls.assert_below(DEADLINE_S - failed_after_s, 0.05)
    stalls.assert_below(failed_after_s, DEADLINE_S + SLACK_S)


def test_a_frozen_backend_is_dropped_while_the_threads_other_client_goes_on(own, stalls):
    with running(own.start_runner(*script(INSERT + "\n\\sleep 10 ms"), "-c", 2, "-T", 600,
                                  "--deadline", DEADLINE_S, "--reconnect",
                                  "-o", "out")) as process:
        await_more_rows(own)
        with frozen(backends(own)[0]):
            await_backends(own, "true", 3)
            await_more_rows(own)
            interrupted(process)
    result = summary("out")
    assert (result["failed"], result["outages"], result["aborts"]) == (1, [], [])
    ends = [row.end_us / 1e6 for row in sampled("out")]
    assert len(ends) > 40
    for earlier, later in zip(ends, ends[1:]):
        stalls.assert_below(later - earlier, 0.5, earlier, later)


@pytest.mark.parametrize("options, status", [([], 2), (["--reconnect"], 0)])
def test_with_a_deadline_a_run_ends_on_time_against_a_frozen_server(own, options, status, stalls):
    """The clients freeze the server themselves, so that it happens early in the run."""
    freezing = script("\\set n :n + 1\nSELECT pg_backend_pid() AS pid \\gset\n\\if :n = 3\n"
                      f"\\shell echo :pid >>frozen; kill -STOP :pid {postmaster(own)}\n\\endif\n"
                      f"{INSERT}\n\\sleep 10 ms")
    Path("frozen").write_text(f"{postmaster(own)}\n")
    try:
        done = own.runner(*freezing, "-D", "n=0", "-c", 3, "-T", 4.5, "--deadline", DEADLINE_S,
                          *options, "-o", "out", status=status, timeout=60)
        ended_at = time.time()
    finally:
        for pid in Path("frozen").read_text().split():
            os.kill(int(pid), signal.SIGCONT)
    frozen_at = Path("frozen").stat().st_mtime
    result = summary("out")
    assert figure(done, "number of failed transactions") == 3
    if options:
        start, _ = unix_span(result, result["outages"][0])
        stalls.assert_below(abs(start - frozen_at), SLACK_S)
    else:
        assert "did not answer a cancel request" in done.stderr
    stalls.assert_below(ended_at - result["start_unix_us"] / 1e6, 4.5 + DEADLINE_S + 1.3 + SLACK_S)


def test_a_blocked_standard_error_adds_nothing_to_latency(server):
    noisy = script("DO $$BEGIN RAISE NOTICE '%', repeat('x', 4000); END$$;")
    with running(server.start_runner(*noisy, "-t", 100, "-o", "out")) as process:
        wait_until(lambda: Path("out/run.json").exists() and "totals" in described("out"))
        done = finished(process, 0)
    assert done.stderr.count("NOTICE:  xxxx") == 100


def test_an_outage_that_begins_in_the_warm_up_counts_from_the_runs_start(own, stalls):
    fatal = script(f"{INSERT}\n\\set n :n + 1\n\\if :n = 3\n"
                   f"\\shell kill -QUIT {postmaster(own)}\n\\endif")
    with running(own.start_runner(*fatal, "-D", "n=0", "--warmup", 2, "-T", 600, "--reconnect",
                                  "-o", "out")) as process:
        wait_until(lambda: not (own.data / "postmaster.pid").exists())
        await_second("out", 1)
        before_start = time.time()
        own.start()
        after_start = time.time()
        await_more_rows(own)
        done = interrupted(process)
    result = summary("out")
    (outage,) = result["outages"]
    _, end = unix_span(result, outage)
    assert outage["ended"] and before_start <= end and result["transactions"] > 0
    assert "outages: 1" in done.stdout and "outage" in warning_codes(result)
    # The transaction that met the stop was the warm-up's.
    with stalls.excuse(1, end=result["start_unix_us"] / 1e6):
        assert outage["start_s"] == 0 and result["failed"] == 0
    assert_noted_soon(stalls, end, after_start)


def test_no_gate_passes_once_the_server_is_gone_for_good(own):
    """Without -R nothing is due while the server is away, so no transaction counts as lost."""
    fatal = script("\\set n :n + 1\n\\if :n = 200\n"
                   f"\\shell kill -QUIT {postmaster(own)}\n\\sleep 100 ms\n\\endif\nSELECT 1;")
    done = own.runner(*fatal, "-D", "n=0", "-T", 3, "--reconnect", "-o", "out")
    wait_until(lambda: not (own.data / "postmaster.pid").exists())
    Path("printed.txt").write_text(done.stdout)
    for name in ("out", "printed.txt"):
        assert summary(name)["complete"] is False
        gates = pgtally("summary", name, "--gate=tps>1", "--gate=failed<100%", status=4)
        assert "a run is incomplete" in gates.stdout
