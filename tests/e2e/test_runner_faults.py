"""Signals, dying servers and shards: the run ends in order and its numbers stay right."""
import os
import signal
import socket
import time
from pathlib import Path

import pytest

from driving import (await_backends, described, figure, finished, holding, processed, running,
                     sampled, script, table)
from harness import RUNNER, Server, start, wait_until, warning_codes


def history_rows(server):
    return int(server.sql("SELECT count(*) FROM pgbench_history"))


def await_start(directory):
    wait_until(Path(directory, "run.json").exists)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_finishes_the_logs_and_prints_the_summary(server, number, stalls):
    with running(server.start_runner(
            "-c", 4, "-j", 2, "-T", 600, "-o", "out",
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))) as process:
        await_start("out")
        wait_until(lambda: history_rows(server) > 0)
        process.send_signal(number)
        process.send_signal(number)
        done = finished(process, 128 + number)
    assert processed(done) == len(sampled("out")) and not described("out")["complete"]
    with stalls.excuse(0.5):  # transactions in flight have a second to end
        assert "[unfinished]" not in done.stderr
    assert processed(done) == history_rows(server)


def test_a_hangup_under_nohup_changes_nothing(server):
    with running(server.start_runner(
            "-nS", "-T", "500ms", "-o", "out",
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))) as process:
        await_start("out")
        process.send_signal(signal.SIGHUP)
        finished(process, 0)


@pytest.mark.parametrize("hang", ["SELECT * FROM locked;", "\\shell cat gate >/dev/null 2>&1"])
def test_a_hung_transaction_does_not_hold_up_ctrl_c(server, hang):
    os.mkfifo("gate")
    hanging = script(f"\\set n :n + 1\n\\if :n = 4\nSELECT 'about to hang';\n{hang}\n\\endif")
    with table(server, "locked", "()"), holding(server, "LOCK locked"), running(server.start_runner(
            *hanging, "-D", "n=0", "-R", 500, "-T", 600, "-o", "out")) as process:
        await_backends(server, "query ~ 'about to hang|FROM locked'")
        with open("gate", "r+b" if "locked" in hang else "wb", buffering=0):
            time.sleep(0.2)
            process.send_signal(signal.SIGINT)
            process.wait(timeout=60)
        done = finished(process, 130)
    assert processed(done) == len(sampled("out")) == 3
    assert "unfinished" in warning_codes(described("out"))
    assert figure(done, "due but never started") > 30


def test_ctrl_c_ends_a_connection_attempt_that_gets_no_answer(tmp_path):
    with socket.socket(socket.AF_UNIX) as mute:
        mute.bind(".s.PGSQL.5432")
        mute.listen()
        mute.settimeout(60)
        with running(start(RUNNER, "-h", "/proc/self/cwd", "-p", 5432, "-o", "out")) as process:
            with mute.accept()[0]:
                process.send_signal(signal.SIGINT)
                assert "before the run started" in finished(process, 130).stderr
    assert not (tmp_path / "out").exists()


def test_a_terminated_backend_aborts_only_its_client(server):
    fatal = script("\\set n :n + 1\n\\if :client_id = 1 and :n = 5\n"
                   "SELECT pg_terminate_backend(pg_backend_pid());\n\\endif\n\\sleep 5 ms")
    done = server.runner(*fatal, "-D", "n=0", "-c", 3, "-t", 10, "--continue-on-error", "-o", "out",
                         status=2)
    assert "client 1 aborted" in done.stderr and "administrator command" in done.stderr
    assert processed(done) == len(sampled("out")) == 24
    assert "aborted" in warning_codes(described("out"))


def test_a_backend_terminated_while_idle_aborts_its_client_without_spinning(server):
    fatal = script("SELECT pg_backend_pid() AS pid \\gset\n\\shell kill :pid\n\\sleep 2 s\n"
                   "SELECT 1;")
    done = server.runner(*fatal, "-t", 1, "-o", "out", status=2)
    totals = described("out")["totals"]
    assert "script.sql:4" in done.stderr and "administrator command" in done.stderr
    assert totals["client_user_us"] + totals["client_system_us"] < 300_000


@pytest.fixture(scope="module")
def doomed():
    with Server() as server:
        yield server


@pytest.mark.parametrize("options", [[], ["-C"], ["-R", "200"]])
def test_a_server_that_crashes_and_restarts(doomed, options):
    with table(doomed, "visits", "()"), running(doomed.start_runner(
            *script("INSERT INTO visits DEFAULT VALUES;"), *options, "-c", 4, "-j", 2, "-T", 600,
            "-o", "out")) as process:
        wait_until(lambda: int(doomed.sql("SELECT count(*) FROM visits")) > 20)
        doomed.stop("immediate")
        if "-C" in options:
            process.wait(timeout=60)  # or a client might miss the outage
        doomed.start()
        done = finished(process, 2)
        committed = int(doomed.sql("SELECT count(*) FROM visits"))
    assert "4 of 4 clients aborted" in done.stderr and not described("out")["complete"]
    assert committed - 4 <= processed(done) == len(sampled("out")) <= committed


def test_more_clients_than_the_server_takes_is_a_set_up_error(server):
    done = server.runner("-nS", "-c", 200, "-j", 4, "-o", "out", status=1)
    assert done.stderr.count("error:") == 1 and "too many clients" in done.stderr
    assert not Path("out").exists()
    wait_until(lambda: server.sql("SELECT count(*) < 20 FROM pg_stat_activity", status=None) == "t")


def test_shards_share_out_clients_and_rate_and_start_together(server):
    draw = script("\\set n random(1, 1000000000)\nINSERT INTO draws VALUES (:client_id, :n);")
    common = [*draw, "-c", 5, "-t", 20, "-R", 500, "--random-seed=9"]
    with table(server, "draws", "(client int, n int)"):
        server.runner(*common)
        whole = server.sql("WITH d AS (DELETE FROM draws RETURNING *) TABLE d ORDER BY 1, 2")
        start_s = int(time.time()) + 2
        shards = [server.start_runner(*common, "--shard", f"{i}/2", "--start-at", start_s, "-o", i)
                  for i in (1, 2)]
        for process in shards:
            with running(process):
                finished(process, 0)
        assert server.sql("TABLE draws ORDER BY 1, 2") == whole
    for name, clients, rate in (("1", {0, 1, 2}, 300), ("2", {3, 4}, 200)):
        description = described(name)
        assert {row.client for row in sampled(name)} == clients
        assert description["options"]["rate"] == pytest.approx(rate)
        assert description["start_unix_us"] - description["shard"]["late_us"] == start_s * 10**6
        assert all(row.end_us - row.latency >= start_s * 10**6 for row in sampled(name))


def test_only_a_punctual_first_shard_vacuums(server):
    server.runner("-t", 3)
    server.runner("-S", "-c", 2, "--shard", "2/2")
    late = server.runner("-S", "-c", 2, "--shard", "1/2", "--start-at", int(time.time()) - 30)
    assert history_rows(server) == 3 and "[late-start]" in late.stderr
    server.runner("-S", "-c", 2, "--shard", "1/2")
    assert history_rows(server) == 0


def test_ctrl_c_while_waiting_for_the_start(server):
    with running(server.start_runner("-nS", "--start-at", int(time.time()) + 600,
                                     "-o", "out")) as process:
        assert "starting in" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        finished(process, 130)
    assert not Path("out").exists()
