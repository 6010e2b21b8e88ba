"""Gates that cannot pass by accident, in `compare` and `summary`."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import FIXTURES, PGTALLY, ROOT, pgtally, run
from made_up import assert_fits_an_email, words, write_log, write_output

BASE, FAILING, CRASHED = (FIXTURES / "gates" / name for name in ("base", "failing", "crashed"))


def gated(command, inputs, gates, status):
    """The text, after checking that the JSON and both exit statuses agree."""
    arguments = [command, *inputs, *(f"--gate={gate}" for gate in gates)]
    found = json.loads(pgtally(*arguments, "--json", status=status).stdout)
    assert found["gate"] == {0: "passed", 3: "failed", 4: "inconclusive"}[status]
    each = found["gates"] if command == "summary" else [
        gate for one in found["comparisons"] for gate in one["gates"]]
    assert found["gate"] in {gate["outcome"] for gate in each}
    assert all(gate["reason"] for gate in each)
    text = pgtally(*arguments, status=status).stdout
    assert_fits_an_email(text)
    return text


def with_failures(path, *counts):
    """A run of about 100,000 successes for each count of failures."""
    texts = [Path(write_output(path, 10000 + index)).read_text().replace(
        "transactions: 0 (0.000%)", f"transactions: {count} ({100 * count / (1e5 + count):.3f}%)")
        for index, count in enumerate(counts)]
    Path(path).write_text("".join(texts))
    return path


def test_failing_transactions_fail_a_gate_on_speed():
    text = gated("compare", [BASE, FAILING], ["tps>-3%"], 3)
    assert re.search(r"^tps>-3% +failing +it lost transactions +failed$", text, re.M)
    assert "10% of the transactions of failing" in words(text)
    gated("compare", [BASE, FAILING], ["tps>-3%", "failed<11%"], 0)
    gated("compare", [BASE, FAILING], ["tps>-3%", "failed<9%"], 3)
    gated("compare", [FAILING, BASE], ["tps>-3%"], 0)
    pgtally("compare", BASE, FAILING)


@pytest.mark.parametrize("before, after, status", [
    ((1000, 1010, 990), (1005, 1020, 995), 0),
    ((1000, 1010, 990), (1500, 1510, 1490), 3),
    ((1000, 1400, 600), (1100, 1500, 700), 4),
    ((0, 0, 0), (0, 1, 0), 4),
    ((0, 0, 0), (0, 60000, 0), 3),
])
def test_how_many_more_losses_count(before, after, status):
    gated("compare", [with_failures("a", *before), with_failures("b", *after)], ["tps>-3%"], status)


@pytest.mark.parametrize("command, inputs, gate", [
    ("compare", [BASE, CRASHED], "tps>-3%"),
    ("compare", [CRASHED, BASE], "tps>-3%"),
    ("summary", [CRASHED], "tps>1000"),
])
def test_a_crashed_run_is_named(command, inputs, gate):
    assert "crashed, run 3" in words(gated(command, inputs, [gate], 4))


def test_a_run_that_never_began_keeps_gates_from_passing():
    shutil.copytree(BASE, "after")
    gated("compare", [BASE, "after"], ["tps>-3%"], 0)
    Path("after/4.txt").write_text('pgbench: error: connection to server on socket "/tmp/.s.PGSQL.'
                                   '5432" failed: FATAL:  sorry, too many clients already\n')
    assert "a run is left out" in gated("compare", [BASE, "after"], ["tps>-3%"], 4)
    gated("summary", ["after"], ["tps>1000"], 4)
    gated("summary", ["after"], ["tps>9000"], 3)


def test_a_failed_run_of_a_sweep_does_too():
    gated("summary", [FIXTURES / "sweep-format-1"], ["tps>1"], 4)


@pytest.mark.parametrize("gate, status, reason", [
    ("p99<20ms", 0, "15 ms"), ("p99<15ms", 3, "15 ms"), ("p99<=15000us", 0, "15 ms"),
    ("p50<0.001s", 3, "2 ms"), ("tps>90", 0, "tps"), ("tps>110", 3, "tps"),
    ("failed<1%", 0, "0% lost"), ("lag_p99<1s", 4, "not in the input"),
    ("p99.99<20ms", 4, "too few transactions"),
])
def test_a_limit_on_one_run(gate, status, reason):
    log = write_log("night", [[2000] * 95 + [15000] * 5] * 10)
    assert re.search(rf"^{re.escape(gate)} +night .*{reason} ",
                     gated("summary", [log], [gate], status), re.M)


def test_a_limit_must_hold_in_every_run_but_not_in_the_baseline():
    assert "4995 tps at worst" in gated("summary", [BASE], ["tps>4999"], 3)
    gated("compare", [write_output("slow", 10, 11), BASE], ["tps>4990"], 0)


def test_summary_allows_no_losses_unless_told():
    gated("summary", [FAILING], ["tps>1000"], 3)
    gated("summary", [FAILING], ["tps>1000", "failed<15%"], 0)


def test_summary_has_nothing_to_set_a_change_against():
    assert "needs pgtally compare" in pgtally("summary", BASE, "--gate", "tps>-3%", status=1).stderr
    assert json.loads(pgtally("summary", BASE, "--json").stdout)["gate"] is None


def test_of_many_cells_the_worst_are_shown():
    text = gated("summary", [ROOT / "samples" / "results", "--brief"], ["tps>500"], 3)
    assert text.count("tps>500  ") == 1 and "349.3 tps" in text
    assert "1 failed, 0 were inconclusive and 7 passed" in words(text)


def test_a_cut_hdr_log_is_not_whole():
    whole = (FIXTURES / "hdr" / "jHiccup-2.0.7S.logV2.hlog").read_bytes()
    Path("whole.hlog").write_bytes(whole)
    Path("cut.hlog").write_bytes(whole[:whole.index(b"HIST", len(whole) // 2) + 20])
    gated("summary", ["whole.hlog", "--unit=ns"], ["p50<10s"], 0)
    assert "a run is incomplete" in gated("summary", ["cut.hlog", "--unit=ns"], ["p50<10s"], 4)


@pytest.mark.parametrize("command", ["summary", "compare"])
def test_rows_that_were_skipped_may_have_been_the_slow_ones(command):
    rows = Path(write_log("whole", [[2000] * 100] * 10)).read_text().splitlines(keepends=True)
    Path("half").write_text("".join(rows[:500] + [row.replace(" 2000 ", " 9x9 ")
                                                  for row in rows[500:]]))
    baseline = [write_log("base", [[2100] * 100] * 10)] if command == "compare" else []
    gated(command, [*baseline, "whole", "--skip-bad-rows"], ["p99<20ms"], 0)
    text = gated(command, [*baseline, "half", "--skip-bad-rows"], ["p99<20ms"], 4)
    assert "data is missing" in text and "left out 500" in words(text)


def test_a_window_that_misses_a_short_run_does_not_hide_it():
    Path("runs").mkdir()
    write_log("runs/long", [[2000] * 100] * 10)
    gated("summary", ["runs", "--from=-20s", "--to=9s"], ["p99<20ms"], 0)
    write_log("runs/short", [[3000] * 100] * 3)
    assert "a run is left out" in gated(
        "summary", ["runs", "--from", "2023-11-14T22:13:25Z"], ["p99<20ms"], 4)


def test_a_run_given_twice_passes_no_limit_either():
    gated("summary", [write_output("twice", 1000.123456, 1000.123456)], ["tps>900"], 4)


def test_the_manual_says_of_each_warning_what_the_table_says():
    """A name is documented as blocking if all its codes block, and with a condition if some do."""
    kinds = (ROOT / "common" / "warning.c").read_text()
    blocking = set(re.findall(r'\[(FLAW_\w+)\] = \{"[^"]*",\s+"', kinds))
    effects = {}
    for name, flaw in re.findall(r'ROW\(WARNING_\w+, "(.*)", (FLAW_\w+),',
                                 (ROOT / "include" / "warning.h").read_text()):
        effects.setdefault(name, set()).add(flaw in blocking)
    lists = re.findall(r"^### Warnings that (.*) gates\n\n((?:- .*\n)+)",
                       (ROOT / "docs" / "json.md").read_text(), re.M)
    documented = {name: {"block": {True}, "do not block": {False}, "can block": {True, False}}[verb]
                  for verb, items in lists for name in re.findall(r"^- `(.*?)`", items, re.M)}
    assert effects["bad-rows"] == {True} and documented == effects


@pytest.mark.parametrize("name, text, status", [
    ("4.txt", "", 4), ("4.txt", "\r\n", 4), ("again/1.txt", "", 4),
    ("4.txt", "Segmentation fault\n", 4), ("4.txt", "bash: pgbench: command not found\n", 4),
    ("last.out", "run.sh: line 3:   812 Killed      pgbench -T 60\n", 4),
    ("3.err", "", 0), ("stderr.txt", "", 0), (".gitkeep", "", 0), ("done", "", 0),
    ("4.txt", "Tue Mar  3\npgbench: error while loading shared libraries\n", 4),
    ("4.txt", "\0" * 400, 4), ("notes.txt", "Built with -O2.\n", 0), ("notes.txt", "", 0),
    ("notes.txt", "Killed the autovacuum before run 2\n", 0), ("1-warnings.txt", "", 0),
])
def test_a_result_that_was_never_written(name, text, status):
    shutil.copytree(BASE, "after")
    Path("after", name).parent.mkdir(exist_ok=True)
    Path("after", name).write_bytes(text.encode())
    for command, inputs, gate in (("compare", [BASE, "after"], "tps>-3%"),
                                  ("summary", ["after"], "tps>1000")):
        assert ("a run is left out" in gated(command, inputs, [gate], status)) == (status == 4)
    assert (f"after/{name}" in pgtally("summary", "after").stderr) == (status == 4)


def test_results_without_numbers_in_their_names():
    Path("week").mkdir()
    write_output("week/mon.out", 1000)
    write_output("week/tue.out", 1010)
    Path("week/nohup.out").touch()
    Path("week/stderr.out").touch()
    run("sh", "-c", '"$0" summary week --gate "tps>900" >week/verdict.out', PGTALLY)
    Path("week/wed.out").touch()
    assert "week/wed.out" in pgtally("summary", "week", "--gate=tps>900", status=4).stderr


def test_an_empty_log_of_one_thread_is_missing_data():
    Path("run").mkdir()
    write_log("run/pgbench_log.77", [[2000] * 100] * 10)
    gated("summary", ["run"], ["p99<20ms"], 0)
    Path("run/pgbench_log.77.1").touch()
    assert "pgbench_log.77.1 is empty" in words(gated("summary", ["run"], ["p99<20ms"], 4))
