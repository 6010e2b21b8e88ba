"""A run that is given twice, in any two forms, never passes for two runs."""
import json
import re
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import BUILD, FIXTURES, HAVE_LIBARCHIVE, pgtally, run, summaries, warning_codes
from made_up import write_output

LAX_GATE = ("--gate", "tps>-99.99%")


def record(server, folder, *options, name="run"):
    """A run directory, and beside it what the runner printed."""
    Path(folder).mkdir(exist_ok=True)
    printed = server.runner("-n", "-S", "-o", f"{folder}/{name}", *options).stdout
    Path(folder, f"{name}.txt").write_text(printed)


def compare(*arguments, status=0):
    return json.loads(pgtally("compare", "--json", *arguments, status=status).stdout)


def run_counts(found):
    return [(one["baseline_runs"], one["runs"]) for one in found["comparisons"]]


@pytest.mark.parametrize("logs", [[], ["-l"], ["-l", "--sampling-rate", 0.5]])
def test_a_run_directory_and_what_it_printed_are_one_run(server, logs):
    for side in "ab":
        record(server, side, "-t", 200, *logs, *(["--log-prefix", f"{side}/log"] if logs else []))
    found = compare("a", "b", "--gate", "tps>-3%", status=4)
    assert (found["baseline"], run_counts(found)) == ("a", [(1, 1)])
    assert "left-out" in warning_codes(found) and "duplicate" not in warning_codes(found)
    for inputs in (["a"], ["a/*"], ["a", "--merge"], ["a", "--script", 0]):
        assert [(one["kind"], one["transactions"]) for one in summaries(*inputs)] == [("run", 200)]


def test_a_copy_that_was_left_out_keeps_no_gate_from_passing(server):
    for side in "ab":
        for number in range(5):
            record(server, side, "-t", 200, name=f"run{number}")
    assert run_counts(compare("a", "b", *LAX_GATE)) == [(5, 5)]
    pgtally("summary", "a", "--gate", "tps>0")


def test_a_run_directory_and_its_bare_logs(server):
    record(server, "a", "-t", 200, "-l", "--log-prefix", "a/log")
    record(server, "b", "-t", 2000, "-l", "--log-prefix", "b/log", "--sampling-rate", 0.5)
    for side in "ab":
        Path(side, "run.txt").unlink()
    assert [one["kind"] for one in summaries("a")] == ["run"]
    assert "[duplicate]" in pgtally("summary", "b", "--gate", "tps>0", status=4).stderr


def test_under_a_window_the_two_forms_are_not_taken_for_repeats(server):
    Path("a").mkdir()
    done = server.runner("-n", "-S", "-T", 3, "-P", 1, "-R", 200, "-o", "a/run")
    Path("a/out.txt").write_text(done.stderr + done.stdout)
    runs = summaries("x=a", "--from", 1)
    assert len(runs) == 1 or "duplicate" in warning_codes(runs[0]) | warning_codes(runs[1])


def test_the_summary_of_another_run_stays(server):
    record(server, "a", "-t", 200, name="first")
    record(server, "a", "-t", 200, name="second")
    shutil.rmtree("a/second")
    Path("a/first.txt").unlink()
    assert [one["kind"] for one in summaries("a")] == ["run", "pgbench-output"]
    pgtally("summary", "x=a", "--gate", "tps>0")


@pytest.mark.parametrize("name", ["limit", "outage", "statements", "steps", "tracks"])
def test_every_kind_of_run_is_known_by_its_summary(name):
    shutil.copytree(FIXTURES / "release-1.1.0" / name, "a/run")
    shutil.copy("a/run/stdout.txt", "a")
    assert [one["kind"] for one in summaries("a")] == ["run"]


@pytest.mark.parametrize("archived", [False, True] if HAVE_LIBARCHIVE else [False])
def test_a_copy_or_an_archive_of_a_run_passes_no_gate(archived):
    for seed, name in enumerate(["a/1", "a/2", "b/1", "b/2"]):
        run(BUILD / "make_run", 3, 40, "-T", 20, "-R", 200, "--random-seed", seed, "-o", name)
    pgtally("compare", "a", "b", *LAX_GATE)
    if archived:
        with tarfile.open("a/1.tgz", "w:gz") as archive:
            archive.add("a/1", "1")
    else:
        shutil.copytree("a/1", "a/3")
    assert "duplicate" in warning_codes(compare("a", "b", *LAX_GATE, status=4))
    pgtally("summary", "x=a", "--gate", "tps>0", status=4)
    pgtally("summary", "a", "--merge", "--gate", "tps>0", status=4)


def test_the_same_run_on_both_sides_passes_no_gate(server):
    record(server, "a", "-t", 200)
    for sides in (["a/run", "a/run"], ["a/run", "a/run.txt"], ["a/run.txt", "a/run.txt"]):
        found = compare(*sides, "--noise", "1%", *LAX_GATE, status=4)
        assert run_counts(found) == [(1, 1)] and "duplicate" in warning_codes(found)


def test_what_shards_printed_does_not_count_beside_them(server):
    for index in (1, 2):
        record(server, "a", "-c", 2, "-t", 100 * index, "--shard", f"{index}/2", name=f"s{index}")
    assert [one["transactions"] for one in summaries("a")] == [300]


def test_a_result_that_is_quoted_twice_is_named_by_its_lines():
    lines = Path(write_output("mail", 100.123456, 100.123456)).read_text().splitlines(True)
    Path("mail").write_text(re.sub(r"processed: \d+", "processed: 6x0", "".join(lines), count=1))
    (message,) = [one["message"] for one in summaries("mail")[1]["warnings"]
                  if one["code"] == "duplicate"]
    second, first = map(int, re.findall(r"mail, line (\d+)", message))
    assert second - first == len(lines) // 2


def test_a_result_under_two_headings_is_warned_of():
    result = Path(write_output("mail", 100.123456)).read_text()
    Path("mail").write_text(f"master:\n\n{result}\npatched:\n\n{result}")
    assert [(one["label"], "duplicate" in warning_codes(one)) for one in summaries("mail")] == [
        ("master", False), ("patched", True)]


def test_rounded_figures_may_be_equal_by_chance():
    Path("mail").write_text("tps = 1200 (without initial connection time)\n" * 2)
    assert [warning_codes(one) & {"duplicate"} for one in summaries("mail")] == [set(), set()]
