"""pgtally sweep with --turn and --precision."""
import json
import os
import shlex
import shutil
import signal
import time
from pathlib import Path

import pytest

from driving import excused_if_a_stall_refuses_turns, excused_if_a_stall_repeats_a_run
from harness import PGTALLY, pgtally, start, summaries, wait_until
from sweeps import manifest, states, sweep

ARMS = ("--arm", "a=options=-cplanted.sleep=0.001", "--arm", "b=options=-cplanted.sleep=0.02")
SLEEP = ("-n", "-f", "sleep.sql")


@pytest.fixture(autouse=True)
def script(in_scratch_folder):
    Path("sleep.sql").write_text("SELECT pg_sleep(current_setting('planted.sleep')::float8)")


@excused_if_a_stall_refuses_turns
@excused_if_a_stall_repeats_a_run
def test_a_round_of_turns_gives_each_arm_its_own_run_and_counts_as_a_whole(server):
    after = ('run=$PGTALLY_ARM$PGTALLY_ROUND; [ $PGTALLY_OUTCOME != done ] || echo $run >>seen; '
             '[ -e mended -o $run != a2 ]')
    errors = sweep(server, *ARMS, "--turn", "100ms", "--no-pin", "--rounds", 2, "--after", after,
                   "--", *SLEEP, "-T", 0.2, status=2).stderr
    assert "too slow for turns" not in errors, errors
    assert sorted(Path("seen").read_text().split()) == ["a1", "a2", "b1", "b2"]
    assert states() == ["done", "done", "failed", "failed"]
    Path("mended").touch()
    shutil.rmtree("exp/002-b-round1")
    sweep(server, "--resume")
    assert states() == ["done"] * 4
    assert len(os.listdir("exp/discarded")) == 3
    # The second round gives the runner its arms in the other order.
    for run in summaries("exp"):
        assert (run["latency_ms"]["min"] >= 20) == (run["label"] == "b")
    for run in manifest()["runs"]:
        folder = Path("exp", run["directory"])
        assert "tps = " in (folder / "stdout.txt").read_text()
        assert "--no-pin" in (folder / "stderr.txt").read_text()
        assert json.loads((folder / "run.json").read_text())["label"] == run["arm"]


def test_turns_that_cannot_begin_end_the_sweep():
    done = pgtally("sweep", "-o", "exp", *ARMS, "--turn", "auto", "--", *SLEEP, "-T", 1, status=1)
    assert done.stderr.count("failed: the runner") == 1
    assert states() == ["failed"] * 2 + ["pending"] * 4


def test_a_paused_run_is_done_again(server):
    # The first transaction stops the sweep and its runner, as Ctrl-Z would.
    Path("stop.sql").write_text("\\shell [ -e stopped ] || { touch stopped; kill -STOP 0; }")
    process = start(PGTALLY, "sweep", "-o", "exp", "--arm", "b", "--rounds", 1,
                    "--", "-n", "-f", "stop.sql", "-t", 1, env=server.env, start_new_session=True)
    try:
        wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
        time.sleep(1.5)
    finally:
        os.killpg(process.pid, signal.SIGCONT)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 0 and "running it again" in errors
    assert states() == ["done"] and Path("exp/discarded/001-b-round1-try1/run.json").exists()


def widths(errors):
    return [float(line.split("±")[1].split("%")[0]) for line in errors.splitlines() if "±" in line]


def test_precision_stops_on_the_width_and_not_on_the_verdict(server):
    # The difference is plain from the start, and that must not end the sweep.
    done = sweep(server, *ARMS, "--precision", "0.0001%", "--rounds", 7, "--", *SLEEP, "-t", 2)
    assert states() == ["done"] * 14 and "not reached in the 7 rounds" in done.stderr
    (comparison,) = json.loads(pgtally("compare", "--json", "exp").stdout)["comparisons"]
    low, high = comparison["metrics"]["tps"]["ci95"]
    assert widths(done.stderr)[-1] == pytest.approx(100 * ((high / low) ** 0.5 - 1), rel=0.01)

    shutil.rmtree("exp")
    done = sweep(server, *ARMS, "--precision", "90%", "--", *SLEEP, "-t", 3)
    narrow = "".join("y" if width <= 90 else "n" for width in widths(done.stderr))  # from round 2
    assert narrow.index("yyy", 2) == len(narrow) - 3
    assert states() == ["done"] * 2 * (len(narrow) + 1) and "unfinished" not in done.stderr
    before = manifest()
    sweep(server, "--resume")
    assert manifest() == before


def watch_the_sweep(server, *arguments):
    """Before each run: the sweep's own memory in kB, its threads and its open files."""
    watch = ("echo $(awk '/^(RssAnon|Threads)/ { print $2 }' /proc/$PPID/status)"
             " $(ls -l /proc/$PPID/fd | grep -vc pipe:) >>watched")
    sweep(server, "--before", watch, *arguments, "--", "-n", "-S", "-t", 2,
          env={"ASAN_OPTIONS": "exitcode=99:quarantine_size_mb=0"})
    return [list(map(int, line.split())) for line in Path("watched").read_text().splitlines()]


def test_a_sweep_keeps_no_garbage_of_its_runs(server):
    # The manifest has this hook twice and is written twice a run. Keeping only those texts would
    # take 400 kB a run, or 4,000 kB between the two readings.
    readings = watch_the_sweep(server, "--rounds", 14, "--after", "#" + "x" * 100_000)
    assert readings[13][0] - readings[3][0] < 2000


def test_the_analysis_after_each_round_leaves_no_thread_or_open_file(server):
    readings = watch_the_sweep(server, *ARMS, "--precision", "0.0001%", "--rounds", 3)
    assert len(readings) == 6 and readings[-1][1:] == readings[0][1:]


@pytest.mark.parametrize("arguments, message", [
    ("--turn auto -- -T 1", "two arms or more"),
    ("--no-pin", "needs --turn"),
    ("--arm a --arm b --turn soon -- -T 1", "soon"),
    ("--arm a --arm b --turn auto", "needs -T"),
    ("--arm a --arm b --turn auto --before true -- -T 1", "a hook cannot switch"),
    ("--arm a --arm b -- --turn auto -T 1", "before the --"),
    ("--arm a --arm b --precision 0%", "above 0%"),
    ("--arm a --arm b --precision fine", "--precision"),
    ("--precision 1%", "two arms or --vary"),
])
def test_a_bad_plan_is_refused(arguments, message):
    assert message in pgtally("sweep", "-o", "exp", *shlex.split(arguments), status=1).stderr
    assert not Path("exp").exists()


def test_the_abbreviations_of_older_options_keep_their_meaning():
    done = pgtally("sweep", "-o", "exp", "--d", "--b", "true")
    assert "before    true" in done.stderr and not Path("exp").exists()
