"""Sweeps that are interrupted, killed, resumed and extended."""
import contextlib
import gzip
import json
import math
import os
import pty
import shlex
import shutil
import signal
import statistics
from pathlib import Path

import pytest
from pytest import approx

from driving import excused_if_a_stall_refuses_turns, excused_if_a_stall_repeats_a_run
from harness import FIXTURES, PGTALLY, pgtally, start, summaries, wait_until, warning_codes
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
    plan = ["--arm", "a=user=postgres", "--vary", "client=1", "--rounds", "2", "--before", "true",
            "--after", ":", "--", "-n", "-f", "one.sql"]
    sweep(server, *plan)
    before = manifest()

    def refusal(*arguments, **options):
        errors = sweep(server, "--resume", *arguments, status=1, **options).stderr
        assert "the plan has changed" in errors and manifest() == before
        return errors

    for old, new, name in [("a=user=postgres", "b", "--arm"), ("client=1", "client=2", "--vary"),
                           ("2", "1", "--rounds"), ("true", "false", "--before"),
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
    sweep(server, "--resume", "--rounds", 3, status=2)
    assert len(summaries("exp")) == 11 and manifest()["plan"] == {**old["plan"], "rounds": 3}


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


def rounds_by_arm():
    found = {}
    for run in manifest()["runs"]:
        found.setdefault(run["arm"], []).append(run["round"])
    return found


def compared(*options, **how):
    found = json.loads(pgtally("compare", "exp", "--json", *options, **how).stdout)
    assert not warning_codes(found) & {"unpaired", "unmatched", "incomplete"}
    return {one["label"]: one for one in found["comparisons"]}


def test_more_rounds_make_the_sweep_that_would_have_had_them(server):
    plan = ["--arm", "a", "--arm", "b", "--arm", "c", "--", *QUICK, "--random-seed", 7]
    sweep(server, "--rounds", 1, *plan)
    assert compared()["b"]["extended"] is None
    first = contents(*Path("exp").glob("00*"))
    sweep(server, "--resume", "--rounds", 2)
    assert "extended after its result was seen" in sweep(server, "--resume", "--rounds", 4,
                                                         *plan).stdout
    assert contents(*Path("exp").glob("00[123]-*")) == first
    planned = sweep(server, "--dry-run", "--rounds", 4, *plan, output="new").stdout.splitlines()
    assert [line.split("new/")[1].split("/")[0] + line.split("--random-seed")[-1]
            for line in planned] == [f"{run['directory']}={run['seed']}"
                                     for run in manifest()["runs"]]
    assert [one["runs_done"] for one in manifest()["extensions"]] == [3, 6]
    assert (compared()["b"]["runs"], compared()["b"]["extended"]["looks"]) == (4, 3)
    assert "--rounds 4" in manifest()["repeat"]


@pytest.mark.parametrize("turns", [(), ("--turn", "50ms", "--no-pin")])
@excused_if_a_stall_refuses_turns
def test_a_new_arm_runs_beside_the_baseline(server, turns):
    work = ("-n", "-S", "-T", 0.1) if turns else QUICK
    sweep(server, "--arm", "a", "--arm", "b", "--rounds", 2, *turns, "--", *work)
    before = compared()["b"]["metrics"]
    sweep(server, "--resume", "--arm", "c=port=1", status=1 if turns else 2)
    sweep(server, "--resume", "--arm", "c=user=postgres")
    assert rounds_by_arm() == {"a": [1, 2, 3, 4], "b": [1, 2], "c": [3, 4]}
    found = compared("--gate", "mean<10s")
    assert found["b"]["metrics"] == before
    assert [(one["paired"], one["baseline_runs"], one["extended"]["looks"])
            for one in found.values()] == [(True, 2, 1)] * 2

    step = compared("--steps")["c"]
    assert (step["baseline"], step["through"]) == ("b", "a")
    assert step["metrics"]["tps"]["ratio"] == approx(
        found["c"]["metrics"]["tps"]["ratio"] / before["tps"]["ratio"])

    sweep(server, "--resume", "--arm", "a", "--arm", "b", "--arm", "c=user=postgres", "--arm", "d",
          "--rounds", 3, *turns, "--", *work)
    assert rounds_by_arm() == {"a": [1, 2, 3, 4, 5, 6, 7], "b": [1, 2, 5], "c": [3, 4, 5],
                               "d": [5, 6, 7]}
    assert [one["extended"]["looks"] for one in compared().values()] == [2, 2, 1]


@pytest.mark.parametrize("stop_at, done_runs", [("a3", 4), ("b3", 5)])
@excused_if_a_stall_repeats_a_run
def test_a_sweep_for_precision_can_end_at_the_rounds_begun(server, stop_at, done_runs):
    hook = (f"if [ $PGTALLY_ARM$PGTALLY_ROUND = {stop_at} ] && [ ! -e signalled ]; then "
            ": > signalled; kill $PPID; sleep 60; fi")
    sweep(server, "--arm", "a", "--arm", "b", "--rounds", 2, "--before", hook, "--", *QUICK)
    stopped = sweep(server, "--resume", "--precision", "0.001%", status=128 + signal.SIGTERM)
    rounds = math.ceil(done_runs / 2)
    blocked = pgtally("compare", "exp", "--gate", "mean<100s", status=4)
    assert f"with {done_runs} runs done" in stopped.stderr and "200" not in blocked.stderr
    assert f"--rounds {rounds}" in stopped.stderr and f"--rounds {rounds}" in blocked.stderr
    assert f"has begun {rounds}" in sweep(server, "--resume", "--rounds", rounds - 1,
                                          status=1).stderr
    sweep(server, "--resume", "--rounds", rounds)
    assert states() == ["done"] * 2 * rounds
    assert compared("--gate", "mean<100s")["b"]["extended"]["looks"] == 2
    sweep(server, "--resume", "--rounds", 4)
    assert rounds_by_arm() == {"a": [1, 2, 3, 4], "b": [1, 2, 3, 4]}


def test_a_fixed_number_of_rounds_cannot_be_lowered(server):
    sweep(server, "--rounds", 3, "--before", "kill $PPID; sleep 60", "--", *QUICK,
          status=128 + signal.SIGTERM)
    assert "has changed in --rounds" in sweep(server, "--resume", "--rounds", 1, status=1).stderr


def test_a_finer_precision_adds_rounds_and_a_new_arm_needs_its_own(server):
    work = ("--", "-n", "-f", "nap.sql", "-t", 1)
    Path("nap.sql").write_text("\\sleep 20 ms\n")
    sweep(server, "--arm", "a", "--arm", "b", "--precision", "99%", *work)
    reached = len(rounds_by_arm()["b"])
    assert "precision was reached" in sweep(server, "--resume", "--rounds", 200).stderr
    assert not manifest()["extensions"]
    assert "--precision" in sweep(server, "--resume", "--precision", "99.5%", status=1).stderr
    sweep(server, "--resume", "--precision", "98%")
    finer = len(rounds_by_arm()["b"])
    sweep(server, "--resume", "--arm", "c")
    rounds = {arm: len(numbers) for arm, numbers in rounds_by_arm().items()}
    assert reached + 3 <= finer == rounds["b"] and 6 <= rounds["c"] < 200
    assert rounds["a"] == rounds["b"] + rounds["c"] and set(states()) == {"done"}


def test_a_verdict_is_marginal_if_it_would_not_outlast_the_looks():
    shutil.copytree(FIXTURES / "release-1.1.0" / "turns", "exp")
    record = manifest()
    record["extensions"] = [{"runs_done": 2, "lengthened": ["patched"], "added": []}]
    Path("exp/sweep.json").write_text(json.dumps(record))
    means = {(run["label"], run["round"]): run["latency_ms"]["mean"] for run in summaries("exp")}
    logs = [math.log(means["patched", number] / means["master", number]) for number in (1, 2, 3)]
    error = statistics.stdev(logs) / math.sqrt(len(logs))
    # Student's quantiles at 97.5% and at 98.75%, for two degrees of freedom.
    once, twice = 4.303, 6.205
    for quantile, marginal in ((once + twice) / 2, True), (twice * 1.1, False):
        ends = [math.exp(statistics.mean(logs) + sign * quantile * error) for sign in (-1, 1)]
        margin = f"{100 * max(ends[1] - 1, 1 - ends[0]):.6f}"
        (found,) = compared("--margin", margin).values()
        assert (found["verdict"], found["extended"]["marginal"]) == ("equivalent", marginal)
        text = " ".join(pgtally("compare", "exp", "--margin", margin).stdout.split())
        assert ("up to 10% of sweeps" in text) == marginal


def repeat_in_directory(server, directory="exp"):
    words = shlex.split(json.loads(Path(directory, "sweep.json").read_text())["repeat"])
    server.run(PGTALLY, *words[1:], cwd=directory)
    return Path(directory, "repeat")


def test_a_sweep_is_resumed_and_repeated_from_its_own_copies(server):
    Path("work/sql").mkdir(parents=True)
    Path("work/sql/a,1.sql").write_text("SELECT 1")
    Path("work/sql/b.sql").write_text("SELECT 2")
    Path("work/sql").chmod(0o700)
    Path("outside.sql").write_text("SELECT 3")
    done = sweep(server, "--arm", "a", "--arm", "b", "--rounds", 1, "--vary",
                 "file=sql/a\\,1.sql,sql/b.sql", "--", "-nf../outside.sql@2", "-t", 20,
                 output="../exp", cwd="work")
    assert "run the command below in it" in " ".join(done.stdout.split())
    assert Path("exp/inputs/sql/b.sql").stat().st_mode & 0o777 == 0o600
    Path("sql").mkdir()
    Path("sql/b.sql").write_text("SELECT 'an unrelated file of the same name'")
    sweep(server, "--resume", "--rounds", 2)
    for gone in ("work", "sql"):
        shutil.rmtree(gone)
    Path("outside.sql").unlink()
    sweep(server, "--resume", "--rounds", 3)
    found = json.loads(pgtally("compare", "exp", "--json").stdout)
    assert not warning_codes(found) & {"mismatch", "unmatched"}
    assert [(one["runs"], [script["name"] for script in one["scripts"]])
            for one in found["comparisons"]] == [(3, ["../outside.sql", "sql/a,1.sql"]),
                                                 (3, ["../outside.sql", "sql/b.sql"])]
    assert len(summaries(repeat_in_directory(server))) == 12


def test_a_copy_has_no_password_and_is_not_resumed_from(server):
    Path("secret.sql").write_text("SELECT 'host=db password=hunter2';\n")
    done = sweep(server, "--rounds", 1, "--arm", "a", "--arm", "b", "--", "-nf", "secret.sql")
    assert all("secret.sql holds a password" in " ".join(text.split())
               for text in (done.stdout, done.stderr))
    assert not any(b"hunter2" in path.read_bytes() for path in Path("exp").rglob("*")
                   if path.is_file())
    Path("secret.sql").unlink()
    assert "put the original back" in sweep(server, "--resume", "--rounds", 2, status=1).stderr


def test_a_new_build_is_loaded_from_the_copies_and_a_bad_one_is_taken_back(quick_build):
    Path("work").mkdir()
    Path("work/pg").symlink_to(quick_build)
    Path("work/data.sql").write_text("CREATE TABLE users AS SELECT 1 AS password;\n")
    Path("work/read.sql").write_text("SELECT password FROM users")
    Path("large.sql").write_text("-- " + "x" * 11_000_000 + "\n")
    Path("role.sql.gz").write_bytes(gzip.compress(b"ALTER ROLE postgres PASSWORD 'hunter2';\n"))
    pgtally("sweep", "-o", "../exp", "--build", "a=pg", "--load", "data.sql", "--load",
            "../large.sql", "--load", "../role.sql.gz", "--rounds", 1, "--", "-f", "read.sql",
            cwd="work")
    before = manifest()
    assert {one["path"]: (one["state"], one["copy"]) for one in before["inputs"]} == {
        "data.sql": ("whole", "inputs/data.sql"), "read.sql": ("whole", "inputs/read.sql"),
        "../large.sql": ("too-large", None), "../role.sql.gz": ("secret", None)}
    assert sorted(os.listdir("exp/inputs")) == ["data.sql", "read.sql"]
    for name in ("data.sql", "read.sql"):
        Path("work", name).unlink()
    growing = ("sweep", "--resume", "-o", "exp", "--build", "b=work/pg", "--set")
    assert "no_such" in pgtally(*growing, "b:no_such=1", status=1).stderr and manifest() == before
    done = pgtally(*growing, "b:work_mem=7MB")
    assert rounds_by_arm() == {"a": [1, 2], "b": [2]} and "7MB" in done.stdout
    Path("other/bin").mkdir(parents=True)
    for name in ("initdb", "postgres"):
        Path("other/bin", name).symlink_to("/bin/true")
    refused = pgtally("sweep", "--resume", "-o", "exp", "--build", "b=other", status=1)
    assert "the builds themselves (b's version)" in refused.stderr
    words = shlex.split(manifest()["repeat"])
    assert pgtally(*words[1:2], "--dry-run", *words[2:], cwd="exp").stdout.count("read.sql") == 2
