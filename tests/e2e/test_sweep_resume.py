"""Sweeps that are interrupted, killed and resumed."""
import contextlib
import json
import os
import pty
import shutil
import signal
from pathlib import Path

import pytest

from driving import excused_if_a_stall_repeats_a_run
from harness import FIXTURES, PGTALLY, pgtally, start, summaries, wait_until
from sweeps import QUICK, manifest, states, sweep

# The third run stays in the runner until the file "free" exists. Its hook arranges that.
STALLING = ("--arm", "a", "--arm", "b", "--rounds", 2,
            "--before", 'echo "$PGTALLY_ARM$PGTALLY_ROUND" | tee -a started > current',
            "--after", 'echo "$PGTALLY_OUTCOME" >> outcomes',
            "--", "-n", "-f", "stall.sql", "-t", 2)
STALL_SQL = """\\setshell stall sh stall.sh
\\if :stall
\\sleep 600 s
\\endif
SELECT 1;
"""
STALL_SH = 'if grep -q b2 current && [ ! -e free ]; then touch stalled; echo 1; else echo 0; fi'


@contextlib.contextmanager
def stalled_sweep(server, *wrapper, **options):
    Path("stall.sql").write_text(STALL_SQL)
    Path("stall.sh").write_text(STALL_SH)
    process = start(*wrapper, PGTALLY, "sweep", "-o", "exp", *STALLING, env=server.env,
                    start_new_session=True, **options)
    try:
        wait_until(Path("stalled").exists)
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in Path(folder).iterdir()}


def assert_resumes(server, *arguments):
    seeds = [run["seed"] for run in manifest()["runs"]]
    finished = contents("exp/001-a-round1", "exp/002-b-round1")
    partial = pgtally("summary", "--json", "exp")
    assert len(json.loads(partial.stdout)["runs"]) == 2 and "2 of 4 runs" in partial.stderr

    Path("free").touch()
    assert "of which 2 are done" in sweep(server, "--resume", *arguments).stderr
    assert Path("started").read_text().split() == ["a1", "b1", "b2", "b2", "a2"]
    assert contents("exp/001-a-round1", "exp/002-b-round1") == finished
    assert [run["seed"] for run in manifest()["runs"]] == seeds
    assert [(r["complete"], r["transactions"]) for r in summaries("exp")] == [(True, 2)] * 4
    assert Path("exp/discarded/003-b-round2-try1/run.json").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@excused_if_a_stall_repeats_a_run
def test_a_signal_stops_the_runner_and_lets_the_hook_tidy_up(server, number):
    with stalled_sweep(server, "env", "--default-signal") as process:
        process.send_signal(number)
        _, errors = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert "pgtally sweep --resume -o exp" in errors
    assert states() == ["done", "done", "interrupted", "pending"]
    assert Path("outcomes").read_text().split() == ["done", "done", "interrupted"]
    assert_resumes(server)


@pytest.mark.parametrize("rounds", [1, 2])
@excused_if_a_stall_repeats_a_run
def test_a_signal_just_as_a_run_ends_keeps_that_run(server, rounds):
    # The signal is there before the hook ends, and the hook is deaf to it.
    hook = "trap '' TERM; [ -e signalled ] || { : > signalled; kill $PPID; }"
    done = sweep(server, "--rounds", rounds, "--after", hook, "--", *QUICK,
                 status=128 + signal.SIGTERM)
    assert f"with 1 of {rounds} runs done" in done.stderr
    assert states() == ["done", "pending"][:rounds]
    kept = contents(*Path("exp").glob("001-*"))
    sweep(server, "--resume")
    assert states() == ["done"] * rounds and contents(*Path("exp").glob("001-*")) == kept


def test_a_signal_stops_the_commands_of_a_hook_but_not_a_detached_server(server):
    Path("server.sh").write_text("touch serving; while [ ! -e stop ]; do sleep 0.05; done; "
                                 "touch stopped")
    Path("load.sh").write_text("sh -c 'touch loading; exec sleep 600'; touch loaded")
    process = start(PGTALLY, "sweep", "-o", "exp", "--after", "touch stop",
                    "--before", "setsid sh server.sh & sh load.sh; true", "--", *QUICK,
                    env=server.env, start_new_session=True)
    try:
        wait_until(lambda: Path("serving").exists() and Path("loading").exists())
        process.terminate()
        process.communicate(timeout=60)  # whatever survives would hold the pipes open
    finally:
        Path("stop").touch()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
    assert process.returncode == 143 and states()[0] == "interrupted"
    assert Path("stopped").exists() and not Path("loaded").exists()


def test_ctrl_c_on_a_terminal_reaches_the_runner_once(server):
    keyboard, terminal = pty.openpty()
    # Opening it by name makes it the controlling terminal of the new session.
    wrapper = ("sh", "-c", f'exec "$@" <{os.ttyname(terminal)}', "sh")
    with stalled_sweep(server, *wrapper) as process:
        os.write(keyboard, b"\x03")
        process.communicate(timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert process.returncode == 130
    assert "number of clients" in Path("exp/discarded/003-b-round2-try1/stdout.txt").read_text()


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
@excused_if_a_stall_repeats_a_run
def test_a_sweep_killed_midway_resumes(server, kill):
    with stalled_sweep(server) as process:
        kill(process.pid, signal.SIGKILL)
        process.wait()
        assert states() == ["done", "done", "running", "pending"]
        assert_resumes(server, *STALLING)


def test_a_sweep_that_is_running_cannot_be_resumed_and_survives_under_nohup(server):
    with stalled_sweep(server, "nohup") as process:
        process.send_signal(signal.SIGHUP)
        assert "still running" in sweep(server, "--resume", status=1).stderr
        assert states() == ["done", "done", "running", "pending"]
        process.terminate()
        assert process.wait(timeout=60) == 128 + signal.SIGTERM


def test_a_changed_plan_is_refused(server):
    Path("one.sql").write_text("SELECT 1")
    plan = ["--arm", "a=user=postgres", "--vary", "client=1", "--rounds", "1", "--before", "true",
            "--after", ":", "--", "-n", "-f", "one.sql"]
    sweep(server, *plan)
    before = manifest()

    def refusal(*arguments, **options):
        errors = sweep(server, "--resume", *arguments, status=1, **options).stderr
        assert "the plan has changed" in errors and manifest() == before
        return errors

    for old, new, name in [("a=user=postgres", "b", "--arm"), ("client=1", "client=2", "--vary"),
                           ("1", "2", "--rounds"), ("true", "false", "--before"),
                           (":", "false", "--after"), ("-n", "-v", "runner options")]:
        assert name in refusal(*[new if word == old else word for word in plan])
    assert "PGOPTIONS" in refusal(env={"PGOPTIONS": "-c work_mem=1MB"})
    Path("one.sql").write_text("SELECT 2")
    assert "one.sql" in refusal()


@excused_if_a_stall_repeats_a_run
def test_a_moved_sweep_resumes_and_redoes_only_a_run_that_was_removed(server):
    sweep(server, "--before", "echo $PGTALLY_ROUND >> started", "--", *QUICK, output="first")
    Path("first").rename("exp")
    assert "p99" in sweep(server, "--resume").stdout
    shutil.rmtree("exp/002-first-round2")
    sweep(server, "--resume")
    assert Path("started").read_text().split() == ["1", "2", "3", "2"]
    assert [r["label"] for r in summaries("exp")] == ["exp"] * 3


def test_a_sweep_of_the_first_release_resumes(server):
    shutil.copytree(FIXTURES / "sweep-format-1", "exp")
    old = manifest()
    old["plan"]["environment"] = {name: str(value) for name, value in server.env.items()}
    Path("exp/sweep.json").write_text(json.dumps(old))
    shutil.rmtree("exp/001-master-client1-round1")
    assert "of which 6 are done" in sweep(server, "--resume", status=2).stderr
    assert manifest()["plan"] == old["plan"] and states() == [run["state"] for run in old["runs"]]
    assert len(summaries("exp")) == 7


@excused_if_a_stall_repeats_a_run
def test_a_manifest_that_cannot_be_written_stops_the_sweep_and_loses_nothing(server):
    # The draft of the next manifest lands on a device that is always full.
    hook = '[ $PGTALLY_ROUND != 2 ] || [ -e mended ] || ln -s /dev/full exp/.sweep.json.new'
    done = sweep(server, "--after", hook, "--", *QUICK, status=2)
    assert "No space left" in done.stderr and "--resume" in done.stderr
    assert states() == ["done", "running", "pending"]
    Path("exp/.sweep.json.new").unlink()
    Path("mended").touch()
    sweep(server, "--resume")
    assert len(summaries("exp")) == 3
    assert len(summaries("exp/discarded")) == 1


def test_no_password_is_kept_or_shown_and_the_sweep_still_resumes(server):
    plan = ("--arm", "a=password='hunter2 too'", "--arm", "b=postgresql://postgres:hunter2@",
            "--arm", "down=host=/nonexistent password=hunter2", "--rounds", 1,
            "--before", "PGPASSWORD=hunter2 test -e mended", "--", *QUICK, "sslpassword=hunter2")
    shown = [sweep(server, "--dry-run", *plan), sweep(server, *plan, status=2),
             sweep(server, "--resume", status=1),
             sweep(server, "--resume", "--arm", "c=password=hunter2", status=1)]
    assert "repeat the whole command" in shown[2].stderr
    Path("mended").touch()
    shown += [sweep(server, "--resume", *plan, status=2), pgtally("report", "exp", "-o", "r.html")]
    assert states() == ["done", "done", "failed"]
    assert not any("hunter2" in done.stdout + done.stderr for done in shown)
    assert not any(b"hunter2" in path.read_bytes() for path in Path().rglob("*") if path.is_file())
