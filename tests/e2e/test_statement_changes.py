"""Which scripts and statements got slower, and each: gates."""
import json
import re
from pathlib import Path
from statistics import fmean
from types import SimpleNamespace

import pytest
from pytest import approx

from days import NEW, STATEMENTS, shape, write_bad_day, write_day
from harness import pgtally, summaries
from made_up import words, write_log

SLOWER, FASTER, GONE = (shape(STATEMENTS[rank]) for rank in (39, 2, 17))
GATE = ("--gate", "each:mean<+50%")


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    folder = tmp_path_factory.mktemp("days")
    write_day(folder / "like.log", 4)
    return SimpleNamespace(
        before=write_day(folder / "monday.log", 2), after=write_bad_day(folder / "tuesday.log"),
        bad=[folder / "monday.log", folder / "tuesday.log"],
        like=[folder / "monday.log", folder / "like.log"])


def compared(*arguments, status=0):
    return json.loads(pgtally("compare", "--json", *arguments, status=status).stdout)[
        "comparisons"][0]


def by_name(comparison):
    return {script["name"]: script for script in comparison["scripts"]}


def findings(comparison, gate=0):
    return {entry.get("text", entry.get("name")): entry["outcome"]
            for entry in comparison["gates"][gate]["entries"]}


def test_every_statement_has_the_time_that_it_added(days):
    comparison = compared(*days.bad)
    before, after = days.before, days.after
    expected = {name: sum(ms) - len(ms) * fmean(before.get(name, [0]))
                for name, ms in after.items()} | {GONE: -sum(before[GONE])}
    assert {name: 1000 * script["added_s"] for name, script in by_name(comparison).items()} == \
        approx(expected, rel=1e-5, abs=1e-3)
    costliest = sorted(before, key=lambda name: -sum(before[name]))
    assert list(by_name(comparison))[:10] == costliest[:10]
    assert len({script["script"] for script in comparison["scripts"]}) == 49
    assert {name: script["corrected_verdict"] for name, script in by_name(comparison).items()
            if script["corrected_verdict"] != "inconclusive"} == {
        SLOWER: "worse", FASTER: "better", GONE: "vanished", shape(NEW): "new"}
    low, high = by_name(comparison)[SLOWER]["metrics"]["mean"]["ci95"]
    assert 700 < low < 1000 < high < 1400
    assert comparison["verdict_metric"] == "mean"


def test_the_chart_has_the_rows_of_the_table(days):
    pgtally("plot", "statements", *days.bad, "-o", ".", "--format", "none")
    drawn = re.findall(r'label "(\d+: .*?)"', Path("statements.gp").read_text())
    listed = re.findall(r"^\d+: .*", pgtally("compare", *days.bad, "--brief").stdout, re.M)
    assert [name.replace("\\n", " ") for name in drawn] == listed and len(listed) == 4


def test_the_table_leads_every_format(days):
    pgtally("report", *days.bad, "-o", "report.html")
    page = re.sub('<tr class="narrow">.*?</tr>', "", Path("report.html").read_text())
    assert page.index('id="statements"') < page.index('id="ratios"')
    pgtally("plot", "statements", *days.bad, "-o", ".", "--format", "none")
    outputs = [pgtally("compare", *days.bad, *options).stdout
               for options in ([], ["--brief"], ["--markdown"])] + [page[page.index("</h1>"):]]
    for text in map(words, outputs):
        assert "1 of 49 statements got slower" in text[:80]
        assert text.index("Not shown: 45 more") < (text + " tps").index(" tps")
    for text in *outputs, Path("statements.gp").read_text():
        tables = re.findall(r"FROM (\w+)", text[text.find("Statement, mean ms") + 1:])
        assert tables[0] == "stock" and tables[1].startswith("or")


@pytest.mark.parametrize("name", [SLOWER, shape(STATEMENTS[8])])
def test_a_number_means_one_statement_in_all_logs(days, name):
    whole = by_name(compared(*days.bad))[name]
    (chosen,) = compared(*days.bad, "--script", whole["script"])["scripts"]
    assert (chosen["name"], chosen["script"]) == (name, whole["script"])
    assert chosen["added_s"] == approx(whole["added_s"])
    (merged,) = summaries(*days.bad, "--merge", "--script", whole["script"])
    assert merged["transactions"] == len(days.before[name]) + len(days.after[name])


def test_a_gate_passes_like_days_and_names_what_breaks_it(days):
    assert findings(compared(*days.like, *GATE)) == {}
    assert findings(compared(*days.bad, *GATE, status=3)) == {SLOWER: "failed",
                                                              shape(NEW): "inconclusive"}
    limit = ("--gate", "each:mean<50ms")
    assert findings(compared(*days.bad, *limit, status=3)) == {SLOWER: "failed",
                                                               shape(NEW): "failed"}
    pgtally("summary", days.bad[0], *limit, "--gate", "each:p99.9<1s")
    done = pgtally("summary", days.bad[1], *limit, "--brief", status=3)
    assert "FROM stock" in words(done.stdout)
    pgtally("compare", *days.like, "--gate", "each:p99<+50%", status=4)
    assert "after each: give" in pgtally("compare", *days.like, "--gate", "each:failed<1%",
                                         status=1).stderr


@pytest.mark.parametrize("added, status", [
    (["0.500 ms  statement: select new"], 0), (["90000.000 ms  statement: select new"], 4),
    ([f"900000.000 ms  statement: {STATEMENTS[0]}"], 4)])
def test_one_execution_never_fails_a_gate_but_a_long_one_leaves_it_open(days, added, status):
    Path("more.log").write_text(days.like[1].read_text() + "".join(
        f"2026-02-04 23:59:59.999 UTC [7] LOG:  duration: {line}\n" for line in added))
    pgtally("compare", days.like[0], "more.log", *GATE, status=status)


def test_rotated_logs_are_merged_or_else_repeats(days):
    for hour in 0, 8, 16:
        write_day(f"a{hour}.log", 2, hours=range(hour, hour + 8))
        write_day(f"b{hour}.log", 3, {STATEMENTS[39]: 1000}, hours=range(hour, hour + 8))
    for options, runs in (["--merge"], 1), ([], 3):
        comparison = compared("a=a*.log", "b=b*.log", *GATE, *options, status=3)
        assert (comparison["runs"], findings(comparison)) == (runs, {SLOWER: "failed"})
        text = words(pgtally("compare", "a=a*.log", "b=b*.log", *options).stdout)
        assert ("these two periods" in text) == (runs == 1)


def test_a_statement_that_a_log_did_not_name_is_not_proven_new():
    for name, late_ms in ("a", 0.001), ("b", 5000):
        Path(name).write_text("".join(
            f"2026-02-02 00:00:00.000 UTC [7] LOG:  duration: {ms:.3f} ms  statement: select t{i}\n"
            for i, ms in enumerate([1] * 3000 + [late_ms])))
    late = by_name(compared("a", "b"))["select t3000"]
    assert (late["corrected_verdict"], late["added_s"]) == ("inconclusive", 5)
    assert re.search(r"t3000\s.* new\*$", pgtally("compare", "a", "b").stdout, re.M)


def test_scripts_of_runs_get_the_table_and_the_gates():
    sides = [f"{side}=" + write_log(f"{side}{run}", [[1000 + run, slow + run] * 100] * 10, 2)
             for side, slow in (("a", 2000), ("b", 4000)) for run in range(3)]
    comparison = compared(*sides, *GATE, "--gate", "each:p99<+150%", status=3)
    assert [script["added_s"] for script in comparison["scripts"]] == approx([0, 2], abs=1e-3)
    assert [[entry["script"] for entry in gate["entries"]] for gate in comparison["gates"]] == \
        [[1], []]
    text = pgtally("compare", *sides, "--brief").stdout
    assert 'The worst slowdown is in "Script 1"' in words(text)
    assert re.search(r"^Script 1\s+2\.001 +4\.001 +2\.000x .* \+2 s +worse$", text, re.M)
    pgtally("compare", sides[0], sides[3], "--gate", "each:mean<+150%", status=4)
    pgtally("compare", *sides, "--script", 1, *GATE, status=3)
