"""pgtally sweep against a real server: the plan, the order, hooks, failures and the verdict."""
import json
import math
import shlex
import shutil
from pathlib import Path

import pytest

from driving import excused_if_a_stall_repeats_a_run
from harness import (FIXTURES, HAVE_LIBARCHIVE, PGTALLY, pgtally, run, summaries, summary,
                     warning_codes)
from sweeps import QUICK, manifest, states, sweep


def compare(*inputs):
    return json.loads(pgtally("compare", "--json", *inputs).stdout)


def planned_commands(*arguments):
    done = pgtally("sweep", "--dry-run", "-o", "exp", *arguments)
    assert not Path("exp").exists()
    return [shlex.split(line) for line in done.stdout.splitlines()]


def test_a_planted_slowdown_is_found(server):
    Path("sleep.sql").write_text("SELECT pg_sleep(current_setting('planted.sleep')::float8)")
    done = sweep(server, "--arm", "master=options=-cplanted.sleep=0.001",
                 "--arm", "patched=options=-cplanted.sleep=0.1", "--rounds", 6,
                 "--", "-n", "-f", "sleep.sql", "-t", 5)
    assert "2 arms x 6 rounds = 12 runs" in done.stderr and " left)" in done.stderr
    assert "worse" in done.stdout

    report = compare("exp")
    (comparison,) = report["comparisons"]
    assert (report["baseline"], comparison["label"]) == ("master", "patched")
    assert comparison["paired"] and comparison["runs"] == comparison["baseline_runs"] == 6
    assert comparison["metrics"]["tps"]["verdict"] == "worse"
    assert comparison["metrics"]["p50"]["value"] >= 100

    # The paired t interval, worked out here from each run on its own. t(5) is 2.570582.
    tps = {(r["arm"], r["round"]): summary(f"exp/{r['directory']}")["tps"]
           for r in manifest()["runs"]}
    logs = [math.log(tps["patched", n] / tps["master", n]) for n in range(1, 7)]
    mean = sum(logs) / 6
    half = 2.570582 * math.sqrt(sum((x - mean) ** 2 for x in logs) / 5 / 6)
    assert comparison["metrics"]["tps"]["ci95"] == pytest.approx(
        [math.exp(mean - half), math.exp(mean + half)], rel=1e-3)


@excused_if_a_stall_repeats_a_run
def test_arms_alternate_and_draw_the_same_values_within_a_round(server):
    Path("draw.sql").write_text("\\set x random(1, 1000000000)\n\\shell echo :x >> drawn\n")
    sweep(server, "--arm", "a", "--arm", "b", "--rounds", 4,
          "--before", "echo $PGTALLY_ARM >> drawn", "--", "-n", "-f", "draw.sql", "-t", 1)
    words = Path("drawn").read_text().split()
    arms, values = words[::2], words[1::2]
    assert "".join(arms) == "abbaabba"
    assert values[::2] == values[1::2] and len(set(values)) == 4


def test_a_given_seed_makes_the_sweep_repeatable():
    commands = planned_commands("--arm", "a", "--arm", "b", "--", "--random-seed", 7)
    assert [command[-1] for command in commands] == [
        f"--random-seed={seed}" for seed in (7, 7, 8, 8, 9, 9)]


def test_varied_options_make_a_table_without_spare_threads(server):
    done = sweep(server, "--vary", "client=1,3", "--vary", "jobs=1,2", "--rounds", 2,
                 "--", *QUICK, "-c", 50)
    assert "more threads than clients: client=1 jobs=2\n" in done.stderr
    assert "p99" in done.stdout and "best" in done.stdout
    runs = summaries("exp")
    assert [(r["label"], r["clients"], r["threads"], r["transactions"]) for r in runs] == (
        [("exp", 1, 1, 5)] * 2 + [("exp", 3, 1, 15)] * 2 + [("exp", 3, 2, 15)] * 2)
    pgtally("plot", "scaling", "exp", "-o", "charts")
    assert "client" in Path("charts/scaling.svg").read_text()


def test_arms_are_compared_cell_by_cell_and_every_command_takes_the_directory(server):
    sweep(server, "--arm", "a", "--arm", "b", "--vary", "protocol=simple,prepared", "--rounds", 2,
          "--", *QUICK)
    assert [(c["cell"], c["label"], c["paired"]) for c in compare("exp")["comparisons"]] == [
        ({"protocol": "simple"}, "b", True), ({"protocol": "prepared"}, "b", True)]
    pgtally("plot", "all", "exp", "-o", "charts")
    pgtally("report", "exp", "-o", "report.html")
    assert Path("report.html").read_text().count("pgtally sweep --output exp --arm a") == 1


def test_sweeps_without_labels_are_told_apart_by_their_paths(server):
    for output in ("old/exp", "new/exp"):
        sweep(server, "--vary", "client=1,2", "--rounds", 2, "--", *QUICK, output=output)
    report = compare("old/exp", "new/exp")
    assert report["baseline"] == "old/exp"
    assert [(c["label"], c["cell"]["client"], c["paired"]) for c in report["comparisons"]] == [
        ("new/exp", "1", False), ("new/exp", "2", False)]
    assert compare("a=old/exp", "b=new/exp")["baseline"] == "a"
    sweep(server, "--rounds", 1, "--", *QUICK, "--label", "named")
    assert summary("exp")["label"] == "named"


def test_flags_and_definitions_can_be_varied():
    commands = planned_commands("--vary", "connect=off,on", "--vary", r"define=x=1\,2,x=3",
                                "--rounds", 1, "--", "-C", "-D", "y=0")
    assert [" ".join(command[1:command.index("-o")]) for command in commands] == [
        "-D y=0 -D x=1,2", "-D y=0 -D x=3", "-D y=0 -C -D x=1,2", "-D y=0 -C -D x=3"]


@excused_if_a_stall_repeats_a_run
def test_an_arm_adds_to_the_runners_connection_and_outranks_it(server):
    server.sql("CREATE DATABASE \"sweep db\"")
    try:
        Path("who.sql").write_text("SELECT current_database() d \\gset\n\\shell echo :d >> dbs")
        host = f"host={server.directory}"
        pgtally("sweep", "-o", "exp", "--rounds", 1, "--arm", f"keywords={host}",
                "--arm", f"uri=postgresql://?{host}", "--arm", f"own={host} dbname=postgres",
                "--", "-n", "-t", 1, "-f", "who.sql", "-h", "/nonexistent", "-U", "postgres",
                "sweep db")
        assert Path("dbs").read_text().splitlines() == ["sweep db", "sweep db", "postgres"]
    finally:
        server.sql("DROP DATABASE \"sweep db\"")


def test_hooks_know_their_run_and_can_keep_files_in_it(server):
    done = sweep(server, "--arm", "it's $a", "--vary", "client=2", "--rounds", 2, "--before",
                 'cd /; echo "$PGTALLY_ARM|$PGTALLY_CELL|$PGTALLY_ROUND" > "$PGTALLY_RUN_DIR/note"',
                 "--after", 'ls "$PGTALLY_RUN_DIR/run.json" && echo "it is $PGTALLY_OUTCOME"',
                 "--", *QUICK)
    assert [path.read_text() for path in sorted(Path("exp").glob("*/note"))] == [
        "it's $a|client=2|1\n", "it's $a|client=2|2\n"]
    assert done.stderr.count("it is done") == 2 and "it is done" not in done.stdout
    assert len(summaries("exp")) == 2


@pytest.mark.parametrize("hook", ["before", "after"])
def test_a_failing_hook_keeps_its_run_out_until_it_is_redone(server, hook):
    command = '[ -e mended ] || [ "$PGTALLY_ARM$PGTALLY_ROUND" != b2 ] || exit 7'
    done = sweep(server, "--arm", "a", "--arm", "b", f"--{hook}", command, "--", *QUICK, status=2)
    reason = f"the --{hook} hook exited with status 7"
    assert f"b, round 2 failed: {reason}" in done.stderr and "1 of 6 runs failed" in done.stderr
    assert states() == ["done", "done", "failed", "done", "done", "done"]
    report = compare("exp")
    assert report["comparisons"][0]["runs"] == 2
    assert any(reason in warning["message"] for warning in report["warnings"])
    assert len(summaries("exp/*-b-*")) == 2

    Path("mended").touch()
    sweep(server, "--resume")
    report = compare("exp")
    assert report["comparisons"][0]["runs"] == 3 and "failed-run" not in warning_codes(report)


@excused_if_a_stall_repeats_a_run
def test_a_failing_run_is_reported_and_the_rest_go_on(server):
    Path("divide.sql").write_text("SELECT 1 / :d")
    done = sweep(server, "--vary", "define=d=0,d=1", "--rounds", 1,
                 "--after", "echo $PGTALLY_OUTCOME >> outcomes",
                 "--", "-n", "-f", "divide.sql", status=2)
    assert "division by zero" in done.stderr
    assert Path("outcomes").read_text() == "failed\ndone\n"
    assert "status 2" in manifest()["runs"][0]["reason"]
    assert summary("exp")["transactions"] == 10
    (kept,) = Path("exp/discarded").iterdir()
    assert "division by zero" in (kept / "stderr.txt").read_text()


def test_a_sweep_whose_every_run_fails_says_why():
    done = pgtally("sweep", "-o", "exp", "--rounds", 1, "--", *QUICK, status=2)
    assert "/nonexistent" in done.stderr and done.stdout == ""
    assert "/nonexistent" in pgtally("summary", "exp", status=1).stderr


def test_labels_stay_text_and_file_names_stay_safe(server):
    labels = ["../up", "..?up", "`touch ran` \"é\"\n" + "x" * 300]
    sweep(server, *[f"--arm={label}" for label in labels], "--vary", "define=x=/../*",
          "--rounds", 1, "--before", "true", "--", *QUICK, output="odd=name [1]/")
    assert [path.name for path in Path().iterdir()] == ["odd=name [1]"]
    assert [r["label"] for r in summaries("odd=name [1]")] == labels


@pytest.mark.parametrize("arguments, message", [
    ("--vary clients=1,2", "did you mean client?"),
    ("--vary c=1,2", "did you mean client?"),
    ("--vary client", "OPTION=V1,V2"),
    ("--vary client=1,,2", "empty value"),
    ("--vary client=1,1", "twice"),
    ("--vary client=1 --vary client=2", "varied twice"),
    ("--vary client=1,many", "client=many"),
    ("--vary connect=1,2", "connect=off,on"),
    ("--vary time=1,2 -- -t 5", "not both"),
    ("--vary random-seed=1,2", "seed of its own"),
    ("--vary jobs=2,3", "every cell has more threads"),
    ("--vary port=1,2 --arm a=port=3", "no effect"),
    ("--vary dbname=password=x,b", "password"),
    ("--arm port=5432", "put a label"),
    ("--arm a --arm a", "two arms"),
    ("--arm a=host=x port=1", "stray argument"),
    ("--arm 'a=host=x y'", "--arm a: the connection string"),
    ("--arm a=postgre://ann:x@/b", "must start with postgresql://"),
    ("-c 4", "the runner's options go after --"),
    ("--client=4", "the runner's options go after --"),
    ("--vary threads=1,2", "did you mean jobs?"),
    ("--rounds 0", "--rounds"),
    ("--rounds 10000 --arm a --arm b", "20000 runs"),
    ("--before x --before y", "given twice"),
    ("-- --clent 4", "did you mean --client?"),
    ("-- -o x", "put -o before the --"),
    ("-- -i", "--initialize"),
    ("-- -b list", "listing"),
    ("-- -b nothing", "nothing"),
    ("-- --shard 1/2", "single generator"),
    ("-- -f -", "must be a file"),
    ("-- -f missing.sql", "missing.sql"),
    ("-- -f bad.sql", "bad.sql"),
    ("-- one two", "more than one database"),
    ("--resume", "no sweep to resume"),
])
def test_a_bad_plan_is_refused_before_anything_is_written(arguments, message):
    Path("bad.sql").write_text("\\set x (1 +\n")
    done = pgtally("sweep", "-o", "exp", *shlex.split(arguments), status=1)
    assert message in done.stderr and done.stderr.count("pgtally: ") == 1
    assert not Path("exp").exists()


def test_a_directory_in_use_is_left_alone(server):
    Path("exp").mkdir()
    Path("exp/thesis").touch()
    assert "not empty" in sweep(server, "--", *QUICK, status=1).stderr
    assert [path.name for path in Path("exp").iterdir()] == ["thesis"]
    Path("exp/thesis").unlink()
    sweep(server, "--rounds", 1, "--", *QUICK)
    before = manifest()
    assert "--resume" in sweep(server, "--rounds", 1, "--", *QUICK, status=1).stderr
    assert manifest() == before


def test_the_runners_progress_is_passed_on_but_not_its_routine(server):
    errors = sweep(server, "--rounds", 1, "--", "-S", "-R", 20, "-T", 2, "-P", 1).stderr
    assert "progress: " in errors and "seed" not in errors and "vacuum" not in errors
    assert "seed" in Path("exp/001-exp-round1/stderr.txt").read_text()


def test_closed_output_does_not_stop_a_sweep(server):
    run("sh", "-c", '"$@" 2>&1 | true', "sh", PGTALLY, "sweep", "-o", "exp", "--", *QUICK,
        env=server.env)
    assert states() == ["done"] * 3


def test_format_1_stays_readable_and_a_newer_format_is_refused():
    shutil.copytree(FIXTURES / "sweep-format-1", "exp")
    report = compare("exp")
    assert report["baseline"] == "master" and "failed-run" in warning_codes(report)
    assert [(c["cell"], c["baseline_runs"], c["runs"]) for c in report["comparisons"]] == [
        ({"client": "1"}, 2, 2), ({"client": "2"}, 2, 1)]
    assert [r["transactions"] for r in summaries("exp")] == [20, 20, 40, 40, 20, 20, 40]

    Path("exp/sweep.json").write_text(json.dumps({**manifest(), "format": 2, "runs": None}))
    for command in (["summary", "exp"], ["sweep", "--resume", "-o", "exp"]):
        assert "format 2" in pgtally(*command, status=1).stderr


def test_another_programs_sweep_json_is_passed_over():
    shutil.copytree(FIXTURES / "sweep-format-1" / "001-master-client1-round1", "mixed/run")
    Path("mixed/sweep.json").write_text('{"format": 3, "learning_rate": 0.1}')
    assert summary("mixed")["transactions"] == 20


@pytest.mark.skipif(not HAVE_LIBARCHIVE, reason="needs libarchive")
def test_a_sweep_in_an_archive_reads_the_same():
    run("tar", "-czf", "exp.tgz", "-C", FIXTURES, "sweep-format-1")
    assert compare("exp.tgz")["comparisons"] == compare(FIXTURES / "sweep-format-1")["comparisons"]


def test_a_damaged_run_or_manifest_never_lets_a_failed_run_in():
    shutil.copytree(FIXTURES / "sweep-format-1", "exp")
    shutil.rmtree("exp/001-master-client1-round1")
    done = pgtally("summary", "--json", "exp")
    assert len(json.loads(done.stdout)["runs"]) == 6
    assert "left out master, client=1, round 1" in done.stderr
    text = Path("exp/sweep.json").read_text()
    for length in (len(text) // 2, 10, 0):
        Path("exp/sweep.json").write_text(text[:length])
        assert "sweep.json: damaged" in pgtally("summary", "exp", status=1).stderr


def test_an_output_that_is_a_dangling_link_is_refused_and_left_alone(server):
    Path("exp").symlink_to("unmounted")
    done = sweep(server, "--before", "touch began", "--", *QUICK, status=1)
    assert "cannot create exp" in done.stderr
    assert [path.name for path in Path().iterdir()] == ["exp"] and Path("exp").is_symlink()


def test_a_failed_run_gives_the_runners_first_error_and_leaves_no_hidden_file(server):
    Path("bad.sql").write_text("SELECT * FROM nowhere;\n")
    sweep(server, "--rounds", 1, "--", "-n", "-f", "bad.sql", "-t", 1, status=2)
    (run,) = manifest()["runs"]
    assert run["reason"].endswith('relation "nowhere" does not exist')
    assert list(Path("exp/discarded").iterdir()) and not list(Path("exp").rglob(".pgtally-error"))
