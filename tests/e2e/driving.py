"""Drives pgtally-run or pgbench with a script, and reads back what either printed and logged."""
import gzip
import json
import re
import shutil
import subprocess
from collections import namedtuple
from contextlib import contextmanager
from pathlib import Path

from harness import PG_BINDIR, Server, start, wait_until
from stalls import excused_by_stall

Row = namedtuple("Row", "client number latency script end_us more")


def script(text, name="script.sql"):
    """Writes a script and gives the options that run it."""
    Path(name).write_text(text + "\n")
    return ["-n", "-f", name]


def figure(done, label):
    """The number after a label at the start of a summary line."""
    found = re.search(rf"^{re.escape(label)}\s*[:=]? ([\d.]+)", done.stdout, re.MULTILINE)
    assert found, f"no {label} in\n{done.stdout}"
    return float(found[1])


def processed(done):
    return figure(done, "number of transactions actually processed")


def parse_rows(text):
    rows = []
    for line in text.splitlines():
        client, number, latency, index, seconds, micros, *more = line.split()
        rows.append(Row(int(client), int(number), int(latency) if latency.isdigit() else latency,
                        int(index), int(seconds) * 10**6 + int(micros), [int(n) for n in more]))
    return rows


def logged(prefix):
    """The rows of the plain logs with this prefix."""
    return parse_rows("".join(path.read_text() for path in sorted(Path().glob(f"{prefix}.*"))))


def sampled(directory):
    """The rows of a run directory. Fails on a gzip stream that was not finished."""
    return parse_rows("".join(gzip.decompress(path.read_bytes()).decode()
                              for path in sorted(Path(directory).glob("transactions*.log.gz"))))


def unix_times(row):
    """When a row's transaction was due, and when it ended."""
    return (row.end_us - row.latency) / 1e6, row.end_us / 1e6


def described(directory):
    return json.loads(Path(directory, "run.json").read_text())


def pauses(directory):
    path = Path(directory, "events.jsonl")
    events = map(json.loads, path.read_text().split("\n")[:-1] if path.exists() else [])
    return [event for event in events if event["kind"] == "pause"]


def unix_span(directory, pause):
    return [(described(directory)["start_unix_us"] + pause[key]) / 1e6
            for key in ("start_us", "end_us")]


def assert_not_paused(directory, stalls):
    assert ("paused_us" in described(directory)) == bool(pauses(directory))
    for pause in pauses(directory):
        with stalls.excuse(0.04, *unix_span(directory, pause)):
            assert pause is None


def await_backends(server, condition, count=1):
    wait_until(lambda: int(server.sql(
        "SELECT count(*) FROM pg_stat_activity "
        f"WHERE application_name = 'pgtally-run' AND {condition}")) >= count)


# The runner rightly refuses a round whose first turns all meet a stall.
excused_if_a_stall_refuses_turns = excused_by_stall(
    0.1, lambda failure: "is too slow for turns" in failure)
# A sweep rightly repeats a run that was paused, and so its hooks and scripts run once more. The
# runner takes half a second for a pause.
excused_if_a_stall_repeats_a_run = excused_by_stall(0.5, lambda _: any(
    "paused_us" in path.read_text() for path in Path().glob("*/discarded/**/run.json")))


@contextmanager
def running(process):
    """Makes sure that a started program does not outlive a failed test."""
    with process:
        try:
            yield process
        finally:
            process.kill()


def finished(process, status):
    """Waits for a started program and gives it `stdout` and `stderr` as text."""
    stdout, stderr = process.communicate(timeout=60)
    assert process.returncode == status, f"{process.returncode}\n{stdout}\n{stderr}"
    return namedtuple("Done", "stdout stderr")(stdout, stderr)


@contextmanager
def table(server, name, definition):
    server.sql(f"CREATE TABLE {name} {definition}")
    try:
        yield
    finally:
        server.sql(f"DROP TABLE {name}")


@contextmanager
def holding(server, statement):
    """Keeps the locks of a statement until the block ends."""
    psql = start(PG_BINDIR / "psql", "-XAtq", env=server.env, stdin=subprocess.PIPE)
    with running(psql):
        psql.stdin.write(f"BEGIN; {statement}; SELECT 'held';\n")
        psql.stdin.flush()
        assert "held\n" in iter(psql.stdout.readline, "")
        yield


@contextmanager
def standby_of(server):
    with Server() as standby:
        standby.stop()
        settings = (standby.data / "postgresql.conf").read_text()
        shutil.rmtree(standby.data)
        server.run(PG_BINDIR / "pg_basebackup", "-R", "-N", "-c", "fast", "-D", standby.data)
        (standby.data / "postgresql.conf").write_text(settings)
        server.run("chown", "-R", "--reference", standby.directory, standby.data)
        standby.start()
        yield standby
