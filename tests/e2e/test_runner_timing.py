"""Honest timing. Each planted delay is far more than a loaded machine adds, stalls aside."""
import os
import resource
import signal
import statistics
import time
from pathlib import Path

import pytest

from driving import (await_backends, described, figure, finished, holding, logged, processed,
                     running, sampled, script, table, unix_times)
from harness import SANITIZED, summary, wait_until, warning_codes

SLOW_CONNECTIONS = {"PGOPTIONS": "-c post_auth_delay=1"}


def test_slow_connections_stay_out_of_latency_at_any_thread_count(server, stalls):
    query = script("SELECT pg_sleep(0.1);")
    runs = [server.start_runner(*query, "-C", "-c", 4, "-j", threads, "-t", 2, "-o", threads,
                                env=SLOW_CONNECTIONS) for threads in (1, 4)]
    with running(runs[0]), running(runs[1]):
        results = [finished(process, 0) for process in runs]
    for threads, done in zip("14", results):
        latency_ms = figure(done, "latency average")
        connect_ms = figure(done, "average connection time")
        assert latency_ms >= 100 and connect_ms >= 1000
        assert described(threads)["totals"]["tps_excluding_connections"] == pytest.approx(
            4 / (latency_ms / 1000), rel=0.02)
        stalls.assert_below(latency_ms / 1000, 0.5)
        stalls.assert_below(connect_ms / 1000, 2)


def test_the_clock_starts_once_all_clients_are_connected(server, stalls):
    done = server.runner(*script("SELECT pg_sleep(0.01);"), "-c", 2, "-j", 2, "-T", 1, "-o", "out",
                         env=SLOW_CONNECTIONS)
    ends = [row.end_us - described("out")["start_unix_us"] for row in sampled("out")]
    assert figure(done, "initial connection time") >= 1000
    assert min(ends) > 0 and max(ends) > 500_000 and figure(done, "measured for") >= 1
    stalls.assert_below(min(ends) / 1e6, 0.5)


@pytest.mark.parametrize("protocol, slow", [
    ("simple", "\\shell sleep 1.5"),
    ("simple", "\\setshell x sleep 1.5; echo 1"),
    ("simple", "\\sleep 1500 ms"),
    ("simple", "SELECT repeat('x', 50000) \\; SELECT 1 \\; SELECT pg_sleep(1.5);"),
    ("prepared", "SELECT * FROM locked;"),
])
def test_one_clients_wait_never_adds_to_anothers_latency(server, protocol, slow, stalls):
    mixed = script("\\set n :n + 1\n\\if :client_id = 1\nSELECT pg_sleep(0.02);\n"
                   f"\\elif :n = 1\n\\sleep 50 ms\n{slow}\n\\endif")
    with table(server, "locked", "()"):
        with holding(server, "LOCK locked"):
            process = server.start_runner(*mixed, "-M", protocol, "-D", "n=0", "-c", 2, "-t", 50,
                                          "-o", "out")
            if "locked" in slow:
                await_backends(server, "wait_event_type = 'Lock'")
                time.sleep(1.5)
        with running(process):
            finished(process, 0)
    rows = sampled("out")
    assert next(row.latency for row in rows if row.client == 0) >= 1_500_000
    others = [row for row in rows if row.client == 1]
    assert len(others) == 50
    for row in others:
        stalls.assert_below(row.latency / 1e6, 1, *unix_times(row))


@pytest.mark.parametrize("query", ["SELECT generate_series(1, 500000);",
                                   "SELECT repeat('x', 20000000);"])
def test_big_results_are_not_read_by_the_thread_that_other_clients_need(server, query):
    """By processor time, since a loaded machine adds more to a latency than such a result does."""
    with running(server.start_runner(
            *script(query * 6 + "\\shell touch read\n\\sleep 600 s"), "-t", 1)) as process:
        wait_until(Path("read").exists)
        cpu_ns = {os.SCHED_BATCH: 0, os.SCHED_OTHER: 0}
        for task in Path(f"/proc/{process.pid}/task").iterdir():
            if int(task.name) != process.pid:
                cpu_ns[os.sched_getscheduler(int(task.name))] += int(
                    (task / "schedstat").read_text().split()[0])
    assert cpu_ns[os.SCHED_OTHER] < cpu_ns[os.SCHED_BATCH] / 2


def test_the_schedule_is_pgbenchs_and_latency_counts_from_it(server):
    def gaps(program):
        program(*script("SELECT pg_sleep(0.002);"), "-R", 400, "-t", 100, "--random-seed=3", "-l",
                "--log-prefix", program.__name__)
        rows = logged(program.__name__)
        # pgbench logs a latency equal to the lag when it loses the processor at the wrong moment.
        assert program == server.pgbench or all(
            row.latency - row.more[0] >= 2000 and row.more[0] >= 0 for row in rows)
        due = [row.end_us - row.latency for row in rows]
        return [later - earlier for earlier, later in zip(due, due[1:])]

    # pgbench reads the clock again for the log, which blurs a few of its gaps.
    differences = [abs(a - b) for a, b in zip(gaps(server.runner), gaps(server.pgbench))]
    assert len(differences) == 99 and statistics.median(differences) <= 20


def test_rate_holds_over_uneven_threads_and_uses_every_client(server):
    done = server.runner(*script("\\set x 1"), "-R", 30000, "-c", 3, "-j", 2, "-t", 5000, "-l")
    for client in range(3):
        due = [row.end_us - row.latency for row in logged("pgbench_log") if row.client == client]
        assert max(due) - min(due) == pytest.approx(500_000, rel=0.1)
    assert processed(done) == 15000


def test_a_backlog_is_counted_and_called_overloaded(server):
    done = server.runner(*script("\\sleep 10 ms"), "-R", 2000, "-T", 1, "-o", "out")
    totals = described("out")["totals"]
    assert totals["transactions"] <= 101 and "[overloaded]" in done.stderr
    assert totals["transactions"] + totals["never_started"] == pytest.approx(2000, rel=0.25)


def test_late_transactions_are_skipped_and_count_towards_t(server):
    done = server.runner(*script("\\sleep 300 ms"), "-R", 100, "-L", 200, "-t", 60, "-l")
    rows = logged("pgbench_log")
    skipped = [row for row in rows if row.latency == "skipped"]
    assert [row.number for row in rows] == list(range(1, 61))
    assert len(skipped) == figure(done, "number of transactions skipped") == 60 - processed(done)
    assert len(skipped) > 40 and all(row.more[0] <= 200_000 for row in rows)


def test_an_absurd_rate_still_ends_on_time(server):
    done = server.runner(*script("\\set x 1"), "-R", "1e12", "-L", 1, "-T", "200ms", timeout=60)
    assert figure(done, "due but never started") > 1e10


def test_a_stall_shows_in_every_transaction_that_was_due_during_it(server):
    stall = script("\\set n :n + 1\n\\if :n = 10\nSELECT pg_sleep(1);\n\\endif")
    server.runner(*stall, "-D", "n=0", "-R", 200, "-t", 300, "-l", "--random-seed=1")
    rows = logged("pgbench_log")
    stall_end = rows[9].end_us
    due_during = [row for row in rows[10:] if row.end_us - row.latency < stall_end]
    assert len(due_during) > 140 and all(row.end_us >= stall_end for row in due_during)
    assert statistics.median(row.latency for row in due_during) > 350_000


def test_a_stall_that_outlasts_the_run_is_counted_in_full(server):
    done = server.runner(*script("SELECT pg_sleep(1.5);"), "-R", 1000, "-T", "500ms", "-o", "out")
    totals = described("out")["totals"]
    assert totals["transactions"] == 1 and totals["duration_us"] >= 1_500_000
    assert 0 < totals["never_started"] < 620
    assert figure(done, "latency average") >= 1500
    assert "overrun" in warning_codes(described("out"))


def test_nothing_of_the_warmup_is_counted(server):
    with table(server, "visits", "(at timestamptz)"):
        visit = script("INSERT INTO visits VALUES (now());\n\\sleep 5 ms")
        done = server.runner(*visit, "--warmup", 1, "-t", 20, "-c", 2, "-r", "-o", "out")
        start_us = described("out")["start_unix_us"]
        early = int(server.sql(
            f"SELECT count(*) FROM visits WHERE at < to_timestamp({start_us} / 1e6)"))
    rows = sampled("out")
    assert processed(done) == 40 and early > 0
    assert sorted(row.number for row in rows) == sorted([*range(1, 21)] * 2)
    assert all(row.end_us - row.latency >= start_us for row in rows)


def test_the_backlog_of_the_warmup_is_dropped(server):
    cold = script("\\set n :n + 1\n\\if :n = 1\n\\sleep 1700 ms\n\\endif")
    done = server.runner(*cold, "-D", "n=0", "--warmup", 1, "-R", 200, "-t", 200, "-o", "out")
    due = [row.end_us - row.latency for row in sampled("out")]
    assert 0 <= min(due) - described("out")["start_unix_us"] < 100_000
    assert "a transaction of the warm-up ran" in done.stderr


def test_a_slow_rate_is_measured_for_all_of_the_time_and_costs_nothing(server, stalls):
    def context_switches_and_cpu():
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_nvcsw, usage.ru_utime + usage.ru_stime

    before = context_switches_and_cpu()
    done = server.runner("-nS", "-R", 1, "-T", 2, "-c", 4, "--random-seed=1")
    switches, cpu_s = (now - then for now, then in zip(context_switches_and_cpu(), before))
    assert figure(done, "measured for") >= 2
    if not SANITIZED:  # a sanitizer has threads and costs of its own
        assert switches < 300
        stalls.assert_below(cpu_s, 0.3)
    with stalls.excuse(0.3, unbroken=True):
        assert "warning" not in done.stderr


def test_a_client_that_is_the_bottleneck_says_so(server, stalls):
    heavy = "\\set x random_zipfian(1, 1000000, 1.01)\n" * 3000
    with running(server.start_runner(*script(heavy + "SELECT 1;"), "-c", 16, "-T", 600,
                                     "-o", "out")) as process:
        # At least a second, and enough transactions however little processor time it gets.
        seconds = Path("out/seconds.tally")
        wait_until(lambda: seconds.exists() and seconds.stat().st_size > 0
                   and summary("out")["transactions"] >= 100)
        process.send_signal(signal.SIGINT)
        done = finished(process, 128 + signal.SIGINT)
    with stalls.excuse(0.2, unbroken=True):
        assert "client-bound" in warning_codes(described("out"))
    assert ("-j" if len(os.sched_getaffinity(0)) == 1 else "Raise -j from 1") in done.stderr


def test_a_client_that_waits_for_the_server_is_not_blamed(server, stalls):
    done = server.runner(*script("SELECT pg_sleep(0.3);"), "-c", 4, "-T", 1)
    with stalls.excuse(0.5):
        assert "client-bound" not in done.stderr
