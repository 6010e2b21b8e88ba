"""Folders of unlike runs: cells, the counts over them, and output that stays short."""
import csv
import io
import json
import math
import re
import shlex
import shutil
import statistics
from itertools import product
from pathlib import Path
from random import Random

import pytest
from pytest import approx

from harness import FIXTURES, ROOT, on_a_terminal, pgtally, run, warning_codes
from made_up import assert_fits_an_email, words, write_log, write_output

GRID = ROOT / "samples" / "results"


def compare(*arguments, **options):
    return json.loads(pgtally("compare", "--json", *arguments, **options).stdout)


def summary_json(*arguments):
    return json.loads(pgtally("summary", "--json", *arguments).stdout)


def write_runs(path, *rates, clients=8, workload=None, command=None):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = Path(write_output(path, *rates, clients=clients)).read_text()
    if workload is not None:
        text = text.replace("<builtin: TPC-B (sort of)>", workload)
    if command is not None:
        text = text.replace("pgbench (16.1)", f"$ {command}\npgbench (16.1)")
    Path(path).write_text(text)
    return path


@pytest.mark.parametrize("inputs", [[GRID / "master", GRID / "patched"], [GRID]])
def test_a_grid_is_compared_cell_by_cell(inputs):
    found = compare(*inputs)
    assert [(one["cell"], one["metrics"]["tps"]["ratio"], one["corrected_verdict"])
            for one in found["comparisons"]] == [
        ({"workload": "read.sql", "client": "4"}, approx(1), "equivalent"),
        ({"workload": "read.sql", "client": "64"}, approx(6), "better"),
        ({"workload": "write.sql", "client": "4"}, approx(0.5), "worse"),
        ({"workload": "write.sql", "client": "64"}, approx(1), "equivalent")]
    (overall,) = found["overall"]
    assert [overall[key] for key in
            ("label", "cells", "better", "worse", "equivalent", "inconclusive", "ratio")
            ] == ["patched", 4, 1, 1, 2, 0, approx(3 ** 0.25)]
    assert found["warnings"] == []
    text = pgtally("compare", *inputs).stdout
    assert_fits_an_email(text)
    assert re.match(r"patched against master, in 4 cells: 1 better, 1 worse, 2 equivalent, 0 "
                    r"inconclusive\. Largest gain: 6\.00 times as fast \(.*\) at workload=read.sql "
                    r"client=64, with 216,000 against 36,000 tps\. Worst loss: 50\.0% slower "
                    r"\(.*\) at workload=write.sql client=4",
                    words(text))


def t_tail(t, freedom):
    """The chance of a larger |t|, by Simpson's rule over the angle atan(t / sqrt(freedom))."""
    steps, end = 200, math.atan(abs(t) / math.sqrt(freedom))
    weights = [1] + [2 + i % 2 * 2 for i in range(1, steps)] + [1]
    area = sum(math.cos(end * i / steps) ** (freedom - 1) * weight
               for i, weight in enumerate(weights)) * end / steps / 3
    return 1 - 2 * area * math.exp(math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2)
                                   ) / math.sqrt(math.pi)


def welch(before, after):
    """The mean change of the logarithms, its standard error and the degrees of freedom."""
    logs = [[math.log(value) for value in side] for side in (before, after)]
    variances = [statistics.variance(side) / len(side) for side in logs]
    freedom = sum(variances) ** 2 / sum(variance ** 2 / (len(side) - 1)
                                        for variance, side in zip(variances, logs))
    return statistics.mean(logs[1]) - statistics.mean(logs[0]), math.sqrt(sum(variances)), freedom


def test_a_whole_tree_agrees_with_an_independent_calculation():
    random = Random(11)
    workloads = [f"w{number}.sql" for number in range(6)]
    clients = [1, 2, 4, 8, 12, 16, 24, 32, 48, 64, 96, 128]
    planted = {("v2", "w1.sql", 64): 30, ("v2", "w4.sql", 2): 0.47, ("v2", "w0.sql", 8): 1.2,
               ("v10", "w5.sql", 128): 0.8}
    rates = {}
    for key in product(["v1", "v2", "v10"], workloads, clients):
        build, workload, count = key
        level = 900 * count ** 0.7 * (1 + workloads.index(workload)) * planted.get(key, 1)
        rates[key] = [round(level * random.lognormvariate(0, 0.01), 6) for _ in range(5)]
        for repeat, tps in enumerate(rates[key]):
            write_runs(f"tree/{build}/{workload}-c{count}-{repeat}.txt", tps, clients=count,
                       workload=workload)
    found = compare("tree")
    keys = [(one["label"], one["cell"]["workload"], int(one["cell"]["client"]))
            for one in found["comparisons"]]
    assert keys == [(build, *cell) for cell in product(workloads, clients)
                    for build in ("v2", "v10")]
    for key, one in zip(keys, found["comparisons"]):
        change, error, freedom = welch(rates["v1", key[1], key[2]], rates[key])
        tps = one["metrics"]["tps"]
        assert tps["ratio"] == approx(math.exp(change), rel=1e-9)
        for end in tps["ci95"]:
            assert t_tail((math.log(end) - change) / error, freedom) == approx(0.05, rel=1e-4)
        differs = one["corrected_verdict"] in ("better", "worse")
        assert differs == (t_tail(change / error, freedom) < 0.05 / 72) == (key in planted)
    assert [(one["label"], one["cells"], one["better"], one["worse"], one["worst_loss"]["cell"])
            for one in found["overall"]] == [
        ("v2", 72, 2, 1, {"workload": "w4.sql", "client": "2"}),
        ("v10", 72, 0, 1, {"workload": "w5.sql", "client": "128"})]
    by_chance = sum(one["verdict"] in ("better", "worse") for one in found["comparisons"]) - 4
    brief = pgtally("compare", "tree", "--brief").stdout
    assert by_chance > 0 and len(re.findall(r"(better|worse)\?$", brief, re.M)) == by_chance
    assert_fits_an_email(brief)
    assert len(brief.splitlines()) < 144 + 30
    assert pgtally("compare", "tree", "--markdown").stdout.count("### ") == 4


def test_cells_without_a_partner_are_listed():
    for side, counts in ("a", (1, 2, 4)), ("b", (2, 4, 8)):
        for count in counts:
            write_runs(f"{side}/{count}.txt", 100, 101, clients=count)
    found = compare("a", "b")
    assert found["overall"][0]["cells"] == 2 and warning_codes(found) == {"unmatched"}
    assert found["unmatched"] == [{"label": "a", "cell": {"client": "1"}},
                                  {"label": "b", "cell": {"client": "8"}}]
    assert "Without a partner: a at client=1; b at client=8." in pgtally("compare", "a", "b").stdout
    write_runs("c/out.txt", 100, 101, clients=16)
    assert "--pool" in pgtally("compare", "a", "c", status=1).stderr
    (pooled,) = compare("a", "c", "--pool", "client")["comparisons"]
    assert (pooled["cell"], pooled["baseline_runs"]) == (None, 6)


def test_sides_with_their_own_copies_of_the_scripts_still_match():
    for side, script in product("ab", ("read.sql", "write.sql")):
        write_runs(f"{side}/{script}.txt", 100, 101, workload=f"/home/{side}/{script}")
    assert [one["cell"] for one in compare("a", "b")["comparisons"]] == [
        {"workload": "read.sql"}, {"workload": "write.sql"}]


def test_a_script_counts_by_its_text_and_not_its_name():
    for name, script, text in [("one", "x.sql", "SELECT 1"), ("moved", "y.sql", "SELECT 1"),
                               ("edited", "x.sql", "SELECT 2")]:
        shutil.copytree(FIXTURES / "run-format-1" / "whole", name)
        described = json.loads(Path(name, "run.json").read_text())
        described["scripts"] = [{"name": script, "weight": 1, "text": text}]
        Path(name, "run.json").write_text(json.dumps(described))
    assert summary_json("a=one", "a=moved")["cells"] is None
    assert [(one["cell"], one["runs"]) for one in
            summary_json("a=one", "a=moved", "a=edited")["cells"]] == [
        ({"workload": "x.sql"}, 2), ({"workload": "x.sql #2"}, 1)]


def test_a_variable_that_only_some_runs_define_parts_them():
    write_runs("a/plain.txt", 100, 101, command="pgbench -c 8 -j 2 -T 10")
    write_runs("a/hot.txt", 10, 11, command="pgbench -c 8 -j 2 -T 10 -D rows=5")
    assert [(one["cell"], one["runs"]) for one in summary_json("a")["cells"]] == [
        (None, 2), ({"define:rows": "5"}, 2)]


def test_logs_with_and_without_a_rate_are_not_repeats():
    write_log("free", [[1000] * 100] * 5)
    write_log("paced", [[(1200, 200 + row) for row in range(50)]] * 5)
    assert [one["cell"] for one in
            summary_json("a=free", "a=paced", "--seventh-column", "lag")["cells"]] == [
        {"rate": "off"}, {"rate": "set"}]


def test_the_best_cell_is_never_an_overloaded_one():
    for rate, tps in (1000, 1001), (2000, 1995), (4000, 2600):
        write_runs(f"a/{rate}.txt", tps, command=f"pgbench -c 8 -j 2 -T 10 -R {rate}")
        path = Path(f"a/{rate}.txt")
        path.write_text(path.read_text().replace(
            "initial conn", "rate limit schedule lag: avg 0.500 (max 9.000) ms\ninitial conn", 1))
    assert [(one["cell"]["rate"], one["best"], one["overloaded"])
            for one in summary_json("a")["cells"]] == [
        ("1000", False, False), ("2000", True, False), ("4000", False, True)]
    warned = pgtally("summary", "a").stderr
    assert "[overloaded]: a, rate=4000 (4000.txt): it reached 2600 tps" in warned


def test_summary_starts_with_the_table_and_on_a_terminal_ends_there():
    found = summary_json(GRID / "master")
    assert found["runs"][0]["factors"].items() >= {
        "workload": "read.sql", "client": "4", "jobs": "2", "protocol": "simple", "scale": "10",
        "time": "60", "rate": "off"}.items()
    assert [one["tps"] for one in found["cells"]] == approx([9000, 36000, 700, 2800], rel=1e-5)
    piped = pgtally("summary", GRID / "master").stdout
    brief = pgtally("summary", GRID / "master", "--brief").stdout
    assert brief.startswith("The throughput ranges from 700 tps (workload=write.sql client=4) to")
    assert piped.startswith(brief) and "Throughput" not in brief
    assert re.search(r"^read.sql +64 +36000 .* best$", brief, re.M)
    assert piped.count("Throughput") == 12
    assert piped.count("holds no percentiles") == 1 and "For each of 12 runs" in piped
    assert on_a_terminal("summary", GRID / "master") == (
        brief + "\nFor all figures, pipe the output, as into less.\n")
    assert on_a_terminal("summary", GRID / "master", "--each-run") == piped
    assert "Each run" in pgtally("compare", GRID).stdout
    assert "Each run" not in on_a_terminal("compare", GRID)


def test_percentiles_choose_the_columns_of_both_tables():
    inputs = [f"{side}=" + write_log(f"{side}{run}", [[1000 * factor] * 80 + [9000] * 20] * 20)
              for side, factor in (("a", 1), ("b", 3)) for run in range(2)]
    table = pgtally("summary", *inputs, "--brief", "--percentiles", "50,90").stdout
    assert re.search(r"side .* p50 ms +p90 ms\na .* 1\.000 +9\.000\nb .* 3\.000 +9\.000\n", table)
    table = pgtally("compare", *inputs, "--brief", "--percentiles", "50,90").stdout
    assert re.search(r"p50 +p90 +verdict\nb .* 3\.00x +1\.00x ", table)


def test_an_interval_that_says_nothing_is_left_out():
    sides = write_output("a", 10, 900), write_output("b", 20, 700)
    low, high = compare(*sides)["comparisons"][0]["metrics"]["tps"]["ci95"]
    assert high / low > 1e6
    assert "[" not in pgtally("compare", *sides).stdout + pgtally("summary", *sides).stdout


def test_a_real_change_within_the_margin_is_told():
    sides = write_output("a", 1000, 1002, 998, 1000), write_output("b", 1012, 1014, 1010, 1012)
    tps = compare(*sides)["comparisons"][0]["metrics"]["tps"]
    assert (tps["verdict"], tps["direction"]) == ("equivalent", "better")
    text = pgtally("compare", *sides).stdout
    assert words(text).startswith("b is 1.2% faster than a (0.9% to 1.5%): 1,012 against 1,000 tps")
    assert ("b is equivalent to a, within 2%, but measurably better, by 1.2%: tps 1.012x "
            "[1.009, 1.015].") in words(text)
    assert re.search(r"^tps .* slightly better$", text, re.M)
    assert compare("a", "again=a")["comparisons"][0]["metrics"]["tps"]["direction"] is None


def test_each_script_gets_its_rows():
    inputs = [f"{side}=" + write_log(f"{side}{run}", [[1000 + run, slow + run] * 100] * 10, 2)
              for side, slow in (("a", 2000), ("b", 4000)) for run in range(3)]
    scripts = compare(*inputs)["comparisons"][0]["scripts"]
    assert [(one["script"], one["metrics"]["p99"]["ratio"], one["metrics"]["mean"]["verdict"])
            for one in scripts] == [(0, approx(1), "equivalent"),
                                    (1, approx(4001 / 2001, rel=1e-3), "worse")]
    assert re.search(r"^Script 1: .*\ntps .*\nmean +2\.001 +4\.001 +2\.000x",
                     pgtally("compare", *inputs).stdout, re.M)


def test_a_reviewer_gets_each_run_the_machine_and_a_command_to_paste():
    sweep = FIXTURES / "sweep-format-1"
    text = pgtally("compare", sweep).stdout
    assert_fits_an_email(text)
    runs = summary_json(sweep)["runs"]
    assert f"\nmaster    {runs[0]['tps']:.0f}, {runs[1]['tps']:.0f}\n" in text
    assert "x86_64, 2 processors" in words(text)
    pasted = run("sh", "-c", "printf '%s\\n' " + text.split("To repeat:\n\n")[1])
    assert pasted.stdout.splitlines() == shlex.split(runs[0]["command"])


def test_export_runs_has_a_column_for_each_factor():
    write_runs("odd.txt", 400, workload="=cmd|x,\"y\".sql")
    text = pgtally("export", "runs", GRID / "master", "odd.txt",
                   FIXTURES / "run-format-1" / "whole").stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    assert text.startswith("label,source,workload,") and ",tps,mean_ms,p99_ms," in text
    assert len(rows) == 14 and all(None not in row and None not in row.values() for row in rows)
    assert [rows[0][key] for key in ("label", "workload", "client", "tps", "p99_ms", "complete")
            ] == ["master", "read.sql", "4", "8982", "", "true"]
    assert (rows[12]["workload"], rows[12]["mean_ms"]) == ("'=cmd|x,\"y\".sql", "20")
    recorded = json.loads((FIXTURES / "run-format-1" / "whole" / "run.json").read_text())
    assert rows[13]["start_unix_us"] == str(recorded["start_unix_us"])


def test_many_factors_do_not_break_the_figures_apart():
    for number in range(4):
        write_runs(f"a/{number}.txt", 123456, 123457, clients=2 + number,
                   workload=f"a-long-name-for-script-{number}.sql",
                   command=f"pgbench -D rows_in_the_table={number} -D hot_share=0.{number}")
    text = pgtally("summary", "a", "--brief").stdout
    assert_fits_an_email(text)
    assert len(re.findall(r"^123456 +\[123450, 123463\] ", text, re.M)) == 4
    assert "workload=a-long-name-for-script-3.sql client=5" in words(text)
