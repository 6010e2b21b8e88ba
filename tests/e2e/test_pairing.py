"""Runs stay paired with the same round of their own sweep, or a warning says that they are not."""
import json
import re
import shutil
from pathlib import Path
from statistics import geometric_mean

import pytest
from pytest import approx

from harness import pgtally, warning_codes
from sweeps import QUICK, sweep

ARMS = {"e1": ["master", "a"], "e2": ["master", "b"], "e3": ["master", "a"], "e4": ["b", "a"]}


@pytest.fixture(scope="module")
def recorded(server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweeps")
    for name, arms in ARMS.items():
        sweep(server, *(f"--arm={arm}" for arm in arms), "--rounds", 3, "--", *QUICK,
              output=folder / name)
    return folder


@pytest.fixture(autouse=True)
def copied(recorded, in_scratch_folder):
    shutil.copytree(recorded, ".", dirs_exist_ok=True)


def printed_tps(arm, *sweeps, rounds="123"):
    """The geometric mean of what the runner printed."""
    return geometric_mean(float(re.search(r"^tps = (\S+)", file.read_text(), re.M)[1])
                          for name in sweeps
                          for file in Path(name).glob(f"*-{arm}-round[{rounds}]/stdout.txt"))


def compare(*arguments):
    found = json.loads(pgtally("compare", "--json", *arguments).stdout)
    return {one["label"]: one for one in found["comparisons"]}, warning_codes(found)


def assert_paired(comparison, sweeps, rounds="123"):
    baseline, own = (printed_tps(arm, *sweeps, rounds=rounds)
                     for arm in ("master", comparison["label"]))
    tps = comparison["metrics"]["tps"]
    assert comparison["paired"]
    assert comparison["runs"] == comparison["baseline_runs"] == len(sweeps) * len(rounds)
    assert (tps["baseline"], tps["ratio"]) == approx((baseline, own / baseline))


def test_each_arm_is_paired_with_the_baseline_of_its_own_sweep():
    found, codes = compare("e1", "e2")
    assert_paired(found["a"], ["e1"])
    assert_paired(found["b"], ["e2"])
    assert not codes & {"unpaired", "unmatched"}
    assert "b (3 runs) against master (3 runs), paired" in pgtally("compare", "e1", "e2").stdout
    pgtally("report", "e1", "e2", "-o", "report.html")
    pgtally("plot", "cdf", "e1", "e2", "--format", "none", "-o", "charts")
    assert "master ran in several sweeps" in Path("charts/cdf.gp").read_text()


def test_merging_keeps_each_arm_with_the_baseline_of_its_own_sweep():
    together, _ = compare("e1", "e2", "--merge")
    for arm, own in ("a", "e1"), ("b", "e2"):
        assert together[arm]["metrics"]["tps"] == compare(own, "--merge")[0][arm]["metrics"]["tps"]


def test_sweeps_with_the_same_arms_pool_their_pairs():
    found, codes = compare("e1", "e2", "e3")
    assert_paired(found["a"], ["e1", "e3"])
    assert_paired(found["b"], ["e2"])
    assert not codes & {"unpaired", "unmatched"}


def test_runs_whose_sweep_has_no_baseline_are_not_pooled_in_silence():
    found, codes = compare("e1", "e4")
    assert_paired(found["a"], ["e1"])
    assert not found["b"]["paired"] and {"unpaired", "unmatched"} <= codes


def test_a_missing_round_costs_its_pair_and_a_single_one_the_pairing():
    shutil.rmtree(*Path("e1").glob("*-a-round2"))
    found, codes = compare("e1", "e2")
    assert_paired(found["a"], ["e1"], rounds="13")
    assert "unpaired" not in codes
    shutil.rmtree(*Path("e1").glob("*-a-round3"))
    found, codes = compare("e1", "e2")
    assert (found["a"]["paired"], found["a"]["baseline_runs"]) == (False, 3) and "unpaired" in codes


def test_relabelled_sweeps_are_paired_only_within_each():
    found, codes = compare("x=e1", "y=e2")
    assert {label: one["paired"] for label, one in found.items()} == {
        "x/a": True, "y/master": False, "y/b": False}
    assert "unpaired" in codes


def test_loose_runs_beside_a_sweep_end_the_pairing_with_a_warning():
    (loose,) = Path("e2").glob("*-master-round1")
    done = pgtally("compare", "e1", f"master={loose}")
    assert "against master (4 runs)\n" in done.stdout
    assert "[unpaired]" in done.stderr and "from no sweep" in done.stderr


def test_pooling_a_varied_factor_ends_the_pairing_with_a_warning(server):
    sweep(server, "--arm=master", "--arm=a", "--vary", "client=1,2", "--rounds", 2, "--", *QUICK)
    assert "unpaired" not in compare("exp")[1]
    assert "several runs of one round" in pgtally("compare", "exp", "--pool", "client").stderr
