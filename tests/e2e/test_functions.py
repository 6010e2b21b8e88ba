"""What is said of profiles. The runs are real, and their counts of samples are made up."""
import csv
import json
import shutil
from pathlib import Path

import pytest
from pytest import approx

from harness import pgtally, summary, warning_codes
from made_up import assert_fits_an_email, words
from sweeps import QUICK, manifest, sweep

ROUNDS = 6
# With 1,000 transactions and a period of 10,000 ns, a sample is 10 ns a transaction.
USUAL = {"ExecScan": 2000, "hash_search": 1000, "AllocSetAlloc": 600, "palloc": 400}
RARE = {f"rare{number}": 1 for number in range(300)}


@pytest.fixture(scope="module")
def recorded(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps") / "exp"
    sweep(server, "--arm=master", "--arm=patched", "--rounds", ROUNDS, "--", *QUICK, output=folder)
    return folder


@pytest.fixture(autouse=True)
def copied(recorded, in_scratch_folder):
    shutil.copytree(recorded, "exp")


def profile(arm, samples, rounds="*", **facts):
    """Returns the directory of one of the runs."""
    functions = [{"name": name, "object": "postgres", "samples": count}
                 for name, count in samples.items()]
    for folder in Path("exp").glob(f"*-{arm}-round{rounds}"):
        (folder / "functions.json").write_text(json.dumps({
            "period_ns": 10000, "follows_processes": False, "kernel": True, "transactions": 1000,
            "lost_samples": 0, "functions": functions, **facts}))
    return folder


def compare(*arguments):
    return json.loads(pgtally("compare", "--json", "exp", *arguments).stdout)


def functions(*arguments):
    return compare(*arguments)["comparisons"][0]["functions"]


def text(*arguments):
    output = pgtally("compare", "exp", "--brief", *arguments).stdout
    assert_fits_an_email(output)
    return words(output)


def test_a_change_is_named_with_the_error_of_its_counts_and_rare_functions_cost_nothing():
    profile("master", USUAL | RARE)
    profile("patched", USUAL | RARE | {"palloc": 600})
    first, second = functions()[:2]
    # Four functions are tested, and t at 1 - 0.025 / 4 is 3.810 for five degrees of freedom.
    half = 3.810 * 10 * ((400 + 600) / ROUNDS) ** 0.5
    assert first == {"name": "palloc", "object": "postgres", "baseline_ns": approx(4000),
                     "value_ns": approx(6000), "change_ns": approx(2000), "verdict": "worse",
                     "change_ci95": approx([2000 - half, 2000 + half], abs=1)}
    assert second["verdict"] == "inconclusive"
    assert ("Only palloc changed beyond chance, by +2,000 ns [+1,508, +2,492], a share of 4.7% "
            "of a transaction. That explains all of the total change.") in text()
    assert "Only palloc changed" in pgtally("compare", "exp", "--markdown").stdout
    pgtally("report", "exp", "-o", "report.html")
    page = Path("report.html").read_text()
    assert page.index("palloc") < page.index('<figure id="functions"') < page.index('id="figures"')


def test_time_that_only_moved_is_said_to_have_moved():
    profile("master", USUAL | {"before": 300})
    profile("patched", USUAL | {"after": 300})
    said = text()
    assert "time moved between functions" in said
    assert "after - 3,000 +3,000" in said and "before 3,000 - -3,000" in said
    assert "% new" in said and "% vanished" in said
    pgtally("plot", "functions", "exp", "-o", "charts")
    assert ">-2000<" in Path("charts/functions.svg").read_text()


def test_a_general_slowdown_is_blamed_on_no_function():
    profile("master", USUAL)
    profile("patched", USUAL, transactions=800, kernel=False)
    assert {function["verdict"] for function in functions()} == {"inconclusive"}
    said = text()
    assert "in general take 1.25x as long. No function changed" in said
    assert "would have shown" in said and "not all profiled in the same way" in said


def test_times_without_the_kernel_say_so():
    for kernel in (True, False):
        for arm in ("master", "patched"):
            profile(arm, USUAL, kernel=kernel)
        assert ("leave out the kernel" in text()) != kernel


def test_a_run_lists_its_functions_and_merging_adds_them_up():
    profile("master", {"palloc": 100}, transactions=3000)
    run = profile("master", {"palloc": 100, "=a,b": 300, None: 200}, rounds=1)
    found = summary(run)
    assert [(one["name"], one["ns_per_transaction"]) for one in found["functions"]] == [
        ("=a,b", 3000), (None, 2000), ("palloc", 1000)]
    assert "no-symbols" in warning_codes(found)
    assert "unknown code (postgres) 2,000 33.3%" in words(pgtally("summary", run).stdout)
    rows = list(csv.DictReader(pgtally("export", "functions", run).stdout.splitlines()))
    assert [(row["name"], row["samples"]) for row in rows] == [
        ("'=a,b", "300"), ("", "200"), ("palloc", "100")]
    merged = summary("--merge", *Path("exp").glob("*-master-round[12]"))
    assert {one["name"]: one["ns_per_transaction"] for one in merged["functions"]} == {
        "=a,b": 750, None: 500, "palloc": 500}
    assert summary(run, "--script", 0)["functions"] is None
    assert "--profile" in pgtally("export", "functions", run, "--script", 0, status=1).stderr


@pytest.mark.parametrize("damage", ['{"period_ns": 1', "[]", '{"period_ns": 1, "transactions": 1, '
                                    '"functions": [{"object": "a", "samples": 1}, {}]}'])
def test_a_damaged_profile_costs_only_its_round(damage):
    profile("master", USUAL)
    profile("patched", USUAL | {"added": 300})
    run = profile("patched", USUAL, rounds=2)
    (run / "functions.json").write_text(damage)
    assert summary(run)["functions"] is None
    found = compare("--gate", "failed<1%")
    assert "damaged" in warning_codes(found)
    assert found["comparisons"][0]["functions"][0]["change_ns"] == approx(3000)


def test_rounds_that_are_only_for_the_profile_count_for_nothing_else():
    profile("master", USUAL, rounds="[456]")
    profile("patched", USUAL | {"added": 300}, rounds="[456]")
    record = manifest()
    timed = record | {"runs": [run for run in record["runs"] if run["round"] <= 3]}
    Path("exp/sweep.json").write_text(json.dumps(timed))
    without, = compare()["comparisons"]
    for run in record["runs"]:
        run["only_profile"] = run["round"] > 3
    Path("exp/sweep.json").write_text(json.dumps(record))
    found, = compare()["comparisons"]
    assert (found["functions"][0]["name"], found["functions"][0]["verdict"]) == ("added", "worse")
    assert found | {"functions": None} == without
