"""Watching a run that is still going: gates, the brief screen and metrics."""
import csv
import json
import os
import re
import shlex
import signal
import time
from datetime import datetime
from pathlib import Path

from pytest import approx

from driving import await_backends, running, script
from harness import PGTALLY, pgtally, run, summary, wait_until

LOOSE = ["--gate", "p99<100s"]


def await_seconds(count):
    def recorded():
        done = pgtally("export", "series", "run", status=None)
        return len(done.stdout.splitlines()) > count
    wait_until(recorded)


def forget_pauses():
    """A machine that stands still pauses the runner, which rightly keeps every gate from passing.
    So the run's events, past and future, go nowhere."""
    Path("nowhere").symlink_to("/dev/null")
    Path("nowhere").replace("run/events.jsonl")


def metrics(*inputs):
    """The samples that promtool accepts, by their names and labels."""
    pgtally("export", "metrics", *inputs, "-o", "out.prom")
    text = Path("out.prom").read_text()
    run("promtool", "check", "metrics", input=text)
    samples = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    return {name.removeprefix("pgtally_"): float(value) for name, value in samples}


def test_a_window_passes_only_while_the_runner_lives_and_writes(server):
    options = [*script("select 1"), "-R", 100, "-T", "10m", "-r", "-o", "run"]
    with running(server.start_runner(*options)) as runner:
        await_seconds(3)
        forget_pauses()
        for window in "-2s", "-5m", "1s":
            pgtally("summary", "run", "--from", window, *LOOSE)
        pgtally("summary", "run", "--from", "-2s", "--gate", "tps>100000", status=3)
        assert "--from -5m" in pgtally("summary", "run", *LOOSE, status=4).stdout
        pgtally("summary", "run", "--to", "5m", *LOOSE, status=4)
        assert not summary("run", "--from", "-2s")["complete"]
        screen = pgtally("summary", "run", "--brief").stdout
        assert re.search(r"run is running, with .* gone and .* left", screen)
        assert len(screen.splitlines()) < 24
        recent, whole = re.search(r"^p99 ms +(\S+) +(\S+)$", screen, re.M).groups()
        assert recent == whole
        for gates in [], LOOSE:
            shown = run("script", "-qc", shlex.join([str(PGTALLY), "summary", "run", "--brief",
                                                     *gates]), "/dev/null").stdout
            assert "is running" in shown and ("[truncated]" in shown) == bool(gates)
        earlier = metrics("run")
        assert earlier['alive{run="run"}'] == 1 and earlier['planned_seconds{run="run"}'] == 600

        runner.send_signal(signal.SIGSTOP)
        os.waitpid(runner.pid, os.WUNTRACED)
        os.utime("run/seconds.tally", (time.time() - 60,) * 2)
        hung = pgtally("summary", "run", "--brief", "--from", "-2s", *LOOSE, status=4)
        assert "STOPPED WRITING" in hung.stdout and "written nothing" in hung.stderr
        assert metrics("run")['alive{run="run"}'] == 0
        # The same silence is no fault in an arm that waits for another's long turn.
        record = json.loads(Path("run/run.json").read_text())
        record["turns"] = {"arms": 2, "turn_us": 300_000_000}
        Path("run/run.json").write_text(json.dumps(record))
        assert metrics("run")['alive{run="run"}'] == 1
    assert "killed" in pgtally("summary", "run", "--from", "-2s", *LOOSE, status=4).stderr
    later = metrics("run")
    assert later['alive{run="run"}'] == later['complete{run="run"}'] == 0
    assert all(later[name] >= value for name, value in earlier.items() if "alive" not in name)


def test_a_run_that_is_interrupted_in_its_warm_up_has_no_figures(server):
    options = [*script("select 'warming'"), "-R", 100, "--warmup", "10m", "-T", 1, "-o", "run"]
    with running(server.start_runner(*options)) as runner:
        await_backends(server, "query LIKE '%warming%'")
        runner.terminate()
        runner.communicate(timeout=60)
    assert pgtally("summary", "run").stdout == (
        "run was interrupted or aborted during its warm-up, and measured nothing.\n")
    assert "during its warm-up" in pgtally("summary", "run", *LOOSE, status=4).stderr
    assert summary("run")["tps"] is None
    assert pgtally("summary", "run", "--brief").stdout.startswith("run was interrupted")


def test_a_client_that_aborted_before_the_window_keeps_gates_from_passing(server):
    options = [*script("select 1 / :client_id"), "-c", 2, "-R", 100, "-T", "10m", "-o", "run"]
    with running(server.start_runner(*options)):
        await_seconds(3)
        done = pgtally("summary", "run", "--from", "-1s", *LOOSE, "--gate", "failed<100%", status=4)
        assert "aborted" in done.stdout
        screen = " ".join(pgtally("summary", "run", "--brief").stdout.split())
        assert "division by zero" in screen


def test_metrics_and_times_of_day_agree_with_the_rows():
    latencies = [24, 25, 26, 999, 1000, 1001, 2490, 2510, 70_000, 61_000_000] * 3
    Path("log").write_text("".join(f"0 {i} {us} 0 {1767225600 + i} 0\n"
                                   for i, us in enumerate(latencies)))
    Path("out.prom").write_text("old")
    with open("out.prom") as reader:
        found = metrics('a"\\\nb=log')
        assert reader.read() == "old"
    label = r'run="a\"\\\nb"'
    buckets = {name.split('le="')[1][:-2]: count for name, count in found.items() if "le=" in name}
    assert len(buckets) > 10
    for bound, count in buckets.items():
        assert count == sum(us / 1e6 <= float(bound) for us in latencies)
    assert found[f"latency_seconds_sum{{{label}}}"] == approx(sum(latencies) / 1e6)
    assert found[f"transactions_total{{{label}}}"] == len(latencies)
    assert "hunter2" not in pgtally("export", "metrics", "postgresql://u:hunter2@h=log").stdout
    pgtally("export", "metrics", "log", "-o", "nowhere/out.prom", status=2)

    rows = list(csv.DictReader(
        pgtally("export", "series", "log", env={"TZ": "XXX-2"}).stdout.splitlines()))
    busy = [row["time_of_day"] for row in rows if row["transactions"] != "0"]
    assert list(rows[0])[-2:] == ["label", "time_of_day"] and busy[0].endswith("+0200")
    assert [datetime.strptime(text, "%Y-%m-%dT%H:%M:%S%z").timestamp() for text in busy] == [
        1767225600 + i for i in range(len(latencies))]
