"""Troubles planted in a real server: each is found at the right time, and named first."""
import csv
import os
import re
import signal
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from driving import finished, holding, running, script
from harness import Server, pgtally, start, summary, wait_until

QUIET_S = 4
# A stall of the machine can be an episode of its own from about this length on.
NOTABLE_S = 0.15
STEADY = "select pg_sleep(0.05) from pgbench_branches;"
# Whether a checkpoint or a vacuum hurts depends on the disk, so here the script sees to it.
SLOWED_BY = """select pg_sleep(case when exists (select from pg_stat_activity where {})
then 0.4 else 0.05 end);"""


@pytest.fixture(scope="module")
def server():
    """A spread checkpoint takes it about three seconds."""
    with Server("autovacuum_naptime=1", "checkpoint_completion_target=0.01") as own:
        own.pgbench("-i", "-q")
        own.sql("vacuum analyze")
        yield own


def await_seconds(more):
    def seconds():
        samples = Path("run/server-stats.txt")
        return samples.read_text().count("sample ") if samples.exists() else 0
    goal = seconds() + more
    wait_until(lambda: seconds() >= goal)


class Trouble:
    """The block of `planted` gets this. Afterwards it has what pgtally made of the run."""

    def __init__(self, stalls):
        self.stalls = stalls

    def note_start(self, by_the_server=None):
        self.began = float(by_the_server or time.time())

    def find_episode(self):
        self.run = summary("run")
        origin = self.run["start_unix_us"] / 1e6
        self.start_s, self.end_s = self.began - origin, self.ended - origin
        self.episode = max(self.run["episodes"], key=lambda one: (
            min(one["end_s"], self.end_s) - max(one["start_s"], self.start_s)))
        self.evidence = self.episode["evidence"]

    def excuse(self):
        """A stall right beside the trouble joins its episode, and may rightly be named instead."""
        return self.stalls.excuse(NOTABLE_S, self.began - 3, self.ended + 3, unbroken=True)

    def assert_found(self):
        """At the right time, and as the worst episode."""
        episode = self.episode
        self.stalls.assert_below(episode["start_s"] - self.start_s, 1.5, self.began, self.ended)
        self.stalls.assert_below(self.end_s - episode["end_s"], 2.1, self.began, self.ended)
        with self.excuse():
            assert self.start_s - 1.5 <= episode["start_s"] < episode["end_s"] <= self.end_s + 2.1
        with self.stalls.excuse(NOTABLE_S, unbroken=True):
            assert episode is self.run["episodes"][0]

    def assert_named_first(self, kind, text):
        assert {kind, "client", "host-cpu"} & {item["kind"] for item in self.evidence}
        with self.excuse():
            assert self.evidence[0] == {"kind": kind, "text": text}
        self.assert_found()


@contextmanager
def planted(server, stalls, text, *options):
    """A run that is quiet before and after the block."""
    trouble = Trouble(stalls)
    with running(server.start_runner(*script(text), "-c", "4", "-T", "10m", "--server-stats",
                                     "-o", "run", *options)) as trouble.runner:
        await_seconds(QUIET_S)
        trouble.note_start()
        yield trouble
        trouble.ended = time.time()
        await_seconds(QUIET_S)
        trouble.runner.send_signal(signal.SIGINT)
        finished(trouble.runner, 128 + signal.SIGINT)
    trouble.find_episode()


def test_a_lock_is_named_with_its_holder_and_not_its_backlog(server, stalls):
    with planted(server, stalls, STEADY, "-R", "50") as trouble:
        with holding(server, "lock pgbench_branches /* a secret */"):
            trouble.note_start()
            holder = server.sql("select pid from pg_stat_activity where state like 'idle in%'")
            time.sleep(2)
    words = f"all 4 backends waited for a lock held by pid {holder} (psql), on pgbench_branches"
    assert "secret" not in Path("run/events.jsonl").read_text()
    trouble.assert_named_first("lock", words)
    text = " ".join(pgtally("summary", "run").stdout.split())
    assert re.search(rf"at \d+s, for [\d.]+ s: {re.escape(words)}", text)


def test_a_checkpoint(server, stalls):
    newer = int(server.sql("show server_version_num")) >= 150000
    server.sql("update pgbench_accounts set abalance = 0 where aid % 1000 = 0")
    busy = "backend_type = 'checkpointer' and wait_event is distinct from 'CheckpointerMain'"
    with planted(server, stalls, SLOWED_BY.format(busy)) as trouble:
        # Unlike CHECKPOINT, a backup asks for a spread one.
        backup = "pg_backup_start('t', false)" if newer else "pg_start_backup('t', false, false)"
        trouble.note_start(server.sql(f"select extract(epoch from now()) from {backup}"))
    assert re.search(r"in all\n +starting at \d+s\n", pgtally("summary", "run").stdout)
    trouble.assert_named_first("checkpoint", "a checkpoint began")


def test_an_autovacuum_is_named_with_its_table(server, stalls):
    server.sql('create table "Dead rows" with (autovacuum_enabled = off, '
               "autovacuum_vacuum_cost_delay = 100, autovacuum_vacuum_cost_limit = 1) "
               'as select generate_series(1, 100000); delete from "Dead rows"')
    working = "query like 'autovacuum%Dead rows%'"
    with planted(server, stalls, SLOWED_BY.format(working)) as trouble:
        server.sql('alter table "Dead rows" set (autovacuum_enabled = on)')
        since = f"select extract(epoch from query_start) from pg_stat_activity where {working}"
        trouble.note_start(wait_until(lambda: server.sql(since)))
        time.sleep(2.5)
        server.sql('set deadlock_timeout = 10; drop table "Dead rows"')
    trouble.assert_named_first("autovacuum", "autovacuum of public.Dead rows began")


def test_a_paused_runner_is_not_the_servers_fault(server, stalls):
    with planted(server, stalls, STEADY) as trouble:
        trouble.runner.send_signal(signal.SIGSTOP)
        time.sleep(2)
        trouble.runner.send_signal(signal.SIGCONT)
    trouble.assert_named_first("client", "the runner itself was not running")
    with trouble.excuse():
        assert len(trouble.evidence) == 1


@pytest.mark.alone
def test_a_cpu_hog(server, stalls):
    core = min(os.sched_getaffinity(0))
    with planted(server, stalls, "select count(*) from generate_series(1, 20000);",
                 "-R", "30") as trouble:
        for pid in server.sql("select pid from pg_stat_activity "
                              "where application_name = 'pgtally-run'").split():
            os.sched_setaffinity(int(pid), {core})
        with ExitStack() as hogs:
            for _ in range(20):
                # Linux may share a core out between sessions, and not between processes.
                hog = hogs.enter_context(running(start(
                    "sh", "-c", "while kill -0 $PPID; do :; done", start_new_session=True)))
                os.sched_setaffinity(hog.pid, {core})
            time.sleep(3)
    rows = list(csv.DictReader(pgtally("export", "tracks", "run").stdout.splitlines()))
    assert max(float(row["cpu_other_cores"] or 0) for row in rows[QUIET_S:]) > 0.7
    assert trouble.evidence[0]["kind"] in ("host-cpu", "client")
    # The hogs hold up the watcher too, but never for as long as a pause of the runner takes.
    with stalls.excuse(0.5, unbroken=True):
        assert trouble.evidence[0]["kind"] == "host-cpu"
    trouble.assert_found()


def test_a_healthy_run_blames_nothing_and_a_live_one_is_told_from_a_dead_one(server, stalls):
    with running(server.start_runner(*script("select pg_sleep(0.2);"), "-c", "8", "-T", "10m",
                                     "--server-stats", "-o", "run")):
        await_seconds(3)
        server.sql("checkpoint")
        await_seconds(3)
        assert summary("run")["running"]
        live = pgtally("summary", "run")
    dead = pgtally("summary", "run")
    assert "still running" in live.stdout and "still in progress" in live.stderr
    assert "still" not in dead.stdout + dead.stderr and "killed" in dead.stderr
    run = summary("run")
    assert not run["running"] and len(run["checkpoints"]) == 1
    origin = run["start_unix_us"] / 1e6
    assert ("episode" in dead.stdout) == bool(run["episodes"])
    for episode in run["episodes"]:
        with stalls.excuse(0.08, origin + episode["start_s"] - 1, origin + episode["end_s"]):
            assert episode is None
