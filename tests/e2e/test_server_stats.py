"""--server-stats against a real server: what it finds, and that its troubles harm no run."""
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from driving import holding, standby_of
from harness import PG_BINDIR, Server, pgtally, start, summary, wait_until
from pooler import pgbouncer

SAMPLES = Path("run/server-stats.txt")
MONITOR = "pg_stat_activity where query like '%pg_catalog.pg_%' and pid <> pg_backend_pid()"
LOCKING = """begin;
update pgbench_branches set bbalance = bbalance where bid = 1;
select pg_sleep(0.01);
commit;
"""


@pytest.fixture(scope="module")
def server():
    """One of its own, since others' checkpoints and waits would show."""
    with Server("autovacuum=off") as own:
        own.pgbench("-i", "-q")
        own.sql("create role plain login; grant all on all tables in schema public to plain")
        yield own


def lines(opening):
    text = SAMPLES.read_text() if SAMPLES.exists() else ""
    return [line for line in text.split("\n")[:-1] if line.startswith(opening)]


def await_samples(more=1):
    goal = len(lines("sample")) + more
    wait_until(lambda: len(lines("sample")) >= goal)


@contextmanager
def running(server, *options):
    """Runs until the block ends, and checks that no client came to harm."""
    process = server.start_runner("-n", "-T", "10m", "--server-stats", "-o", "run", *options)
    try:
        yield process
        process.send_signal(signal.SIGINT)
        process.output, process.messages = process.communicate(timeout=60)
        assert process.returncode == 128 + signal.SIGINT, process.messages
        assert "error:" not in process.messages
        assert summary("run")["transactions"] > 0
    finally:
        process.kill()
        process.communicate()


def buffers_view(server):
    newer = int(server.sql("show server_version_num")) >= 170000
    return "pg_stat_io" if newer else "pg_stat_bgwriter"


def complaints():
    return " ".join(warning["message"] for warning in summary("run")["warnings"]
                    if warning["code"] == "server-stats")


def test_a_checkpoint_and_a_row_lock_show_up(server):
    Path("locking.sql").write_text(LOCKING)
    with running(server, "-f", "locking.sql", "-c", "6"):
        await_samples()
        before = time.time()
        server.sql("checkpoint")
        after = time.time()
        wait_until(lambda: lines("checkpoint"))
        await_samples(2)
    run = summary("run")
    assert complaints() == ""
    assert sum(each["share"] for each in run["wait_events"]) == pytest.approx(1)
    assert sum(each["share"] for each in run["wait_events"]
               if each["event"].startswith("Lock:")) > 0.6
    (checkpoint,) = run["checkpoints"]
    began = run["start_unix_us"] / 1e6
    assert began + checkpoint["start_s"] < after and began + checkpoint["end_s"] > before
    assert run["latency_in_checkpoints_ms"]["p50"] > 10
    assert run["latency_outside_checkpoints_ms"]["p50"] > 10
    text = pgtally("summary", "run").stdout
    assert "Lock:" in text and "checkpoint" in text.lower()
    assert summary("run", "--from", int(checkpoint["end_s"]) + 1)["checkpoints"] == []


def test_wal_and_buffers_add_up_to_the_servers_own_figures(server):
    position = "select pg_current_wal_insert_lsn() - '0/0'"
    with running(server, "-S", "-R", "20"):
        await_samples()
        before = int(server.sql(position))
        server.sql("create table filler as select generate_series(1, 100000)")
        written = int(server.sql(position)) - before
        pages = int(server.sql("select pg_relation_size('filler') / 8192"))
        server.sql("checkpoint; drop table filler")
        await_samples(2)
    samples = [line.split() for line in lines("sample")]
    assert sum(int(sample[4]) for sample in samples) == pytest.approx(written, rel=0.1)
    assert sum(int(sample[5]) for sample in samples) >= pages


def test_a_role_without_privileges_still_gets_its_waits_and_checkpoints(server):
    Path("sleep.sql").write_text("select pg_sleep(0.2);")
    with running(server, "-f", "sleep.sql", "-U", "plain") as process:
        await_samples()
        server.sql("checkpoint")
        wait_until(lambda: lines("checkpoint"))
    assert "pg_monitor" in process.messages and "pg_monitor" in complaints()
    assert summary("run")["wait_events"][0]["event"] == "Timeout:PgSleep"
    assert len(summary("run")["checkpoints"]) == 1


def test_a_refused_question_costs_only_its_figure(server):
    server.sql("revoke execute on function pg_current_wal_insert_lsn from public")
    try:
        with running(server, "-S", "-R", "50", "-U", "plain") as process:
            await_samples(2)
    finally:
        server.sql("grant execute on function pg_current_wal_insert_lsn to public")
    assert process.messages.count("cannot sample WAL volume") == 1
    wal, buffers = lines("sample")[0].split()[4:6]
    assert wal == "-" and buffers.isdigit()


def test_with_no_slot_to_spare_the_clients_come_first(server):
    try:
        with running(server, "-S", "-c", "2", "-R", "50", "-U", "plain"):
            await_samples()
            server.sql("alter role plain connection limit 2")
            server.sql(f"select pg_terminate_backend(pid) from {MONITOR}")
            wait_until(lambda: "too many connections" in "".join(lines("warning")))
    finally:
        server.sql("alter role plain connection limit -1")
    assert "too many connections" in complaints()


def test_a_lost_connection_is_made_again(server):
    with running(server, "-S", "-R", "50"):
        await_samples()
        assert server.sql(f"select pg_terminate_backend(pid) from {MONITOR}") == "t"
        wait_until(lambda: lines("warning"))
        await_samples(2)
    assert "lost the connection" in complaints()


def test_a_hung_connection_does_not_hold_up_the_end(server):
    view = buffers_view(server)
    waiting = f"select count(*) from {MONITOR} and wait_event_type = 'Lock'"
    blocker = start(PG_BINDIR / "psql", "-X", env={**server.env, "PGAPPNAME": "blocker"},
                    stdin=subprocess.PIPE)
    try:
        with running(server, "-S", "-R", "50"):
            await_samples()
            print(f"begin; lock {view};", file=blocker.stdin, flush=True)
            wait_until(lambda: server.sql(waiting) == "1")
            time.sleep(1.1)
        assert server.sql(waiting) == "1"
    finally:
        blocker.communicate()
    assert "unanswered" in complaints()


def test_a_hung_connection_attempt_is_reported_and_does_not_hold_up_the_end(server):
    postmaster = int((server.data / "postmaster.pid").read_text().split()[0])
    try:
        with running(server, "-S", "-R", "50"):
            await_samples()
            monitor = int(server.sql(f"select pid from {MONITOR}"))
            os.kill(postmaster, signal.SIGSTOP)
            os.kill(monitor, signal.SIGTERM)
            wait_until(lambda: "timeout expired" in "".join(lines("warning")))
            time.sleep(2)  # the next attempt starts after half a second
    finally:
        os.kill(postmaster, signal.SIGCONT)
    assert "timeout expired" in complaints() and "held up" in complaints()


def test_a_timeout_costs_only_one_sample(server):
    with running(server, "-S", "-R", "50", "options='-c lock_timeout=10'"):
        with holding(server, f"lock {buffers_view(server)}"):
            wait_until(lambda: "lock timeout" in "".join(lines("warning")))
            await_samples()
        wait_until(lambda: lines("sample")[-1].split()[5].isdigit())


def test_a_standby_shows_replayed_wal_and_restartpoints(server):
    with standby_of(server) as standby:
        with running(standby, "-S", "-R", "50"):
            await_samples()
            server.sql("create table filler as select generate_series(1, 100000)")
            server.sql("drop table filler")
            end = server.sql("checkpoint; select pg_current_wal_flush_lsn()")
            wait_until(lambda: standby.sql(f"select pg_last_wal_replay_lsn() >= '{end}'") == "t")
            standby.sql("checkpoint")
            wait_until(lambda: lines("checkpoint"))
            await_samples(2)
    assert complaints() == "" and len(summary("run")["checkpoints"]) == 1
    assert sum(int(line.split()[4]) for line in lines("sample")) > 100000 * 50


def test_a_pooler_in_transaction_mode_still_gives_waits_and_checkpoints(server):
    Path("sleep.sql").write_text("select pg_sleep(0.1);")
    with pgbouncer(server, pool_mode="transaction", default_pool_size=3) as port:
        with running(server, "-f", "sleep.sql", "-c", "5", "-p", port):
            await_samples()
            server.sql("checkpoint")
            wait_until(lambda: lines("checkpoint"))
            await_samples()
    assert "pooler" in complaints() and "cannot" not in complaints()
    assert summary("run")["wait_events"][0]["event"] == "Timeout:PgSleep"


def test_a_pooler_lends_its_last_connection_only_briefly(server):
    with pgbouncer(server, pool_mode="session", default_pool_size=2) as port:
        with running(server, "-S", "-R", "50", "-p", port) as process:
            await_samples(2)
            assert server.sql("select 1", env={"PGPORT": port}, timeout=30) == "1"
    assert "pooler" in process.messages and "pooler" in complaints()


def test_samples_survive_a_kill_and_a_warm_up_leaves_none(server):
    process = server.start_runner("-n", "-S", "-R", "50", "-T", "10m", "--warmup", "1.5s",
                                  "--server-stats", "-o", "run")
    try:
        await_samples(2)
    finally:
        process.kill()
        process.communicate()
    assert summary("run")["wait_events"] is not None
    assert "damaged" not in pgtally("summary", "run").stderr
