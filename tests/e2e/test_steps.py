"""compare --steps, on made-up results of a series of patches."""
import json
from pathlib import Path

import pytest
from pytest import approx

from harness import pgtally
from made_up import write_output

LEVELS = {"master": 1000, "p1": 1001, "p2": 900, "p3": 901}


@pytest.fixture(autouse=True)
def series():
    for label, tps in LEVELS.items():
        Path("series", label).mkdir(parents=True)
        for number, noise in enumerate([0.998, 1, 1.002], 1):
            write_output(f"series/{label}/{number}.txt", tps * noise)


def compared(*options, **how):
    return json.loads(pgtally("compare", "series", "--json", *options, **how).stdout)


def test_each_side_is_set_against_the_one_before():
    found = [(one["baseline"], one["label"], one["verdict"], one["metrics"]["tps"]["ratio"])
             for one in compared("--steps")["comparisons"]]
    assert found == [("master", "p1", "equivalent", approx(1001 / 1000)),
                     ("p1", "p2", "worse", approx(900 / 1001)),
                     ("p2", "p3", "equivalent", approx(901 / 900))]
    assert [one["baseline"] for one in compared()["comparisons"]] == ["master"] * 3


def test_only_the_step_with_the_loss_fails_a_gate():
    found = compared("--steps", "--gate", "tps>-3%", status=3)
    assert [one["gates"][0]["outcome"] for one in found["comparisons"]] == [
        "passed", "failed", "passed"]


def test_text_report_and_chart_name_the_step():
    for command in (["compare"], ["compare", "--markdown"], ["report", "-o", "-"]):
        text = pgtally(*command, "series", "--steps").stdout
        assert "Of 3 steps, p2 brought a loss." in text and "p2 is worse than p1" in text
    pgtally("plot", "ratios", "series", "--steps", "--format", "none", "-o", "charts")
    assert "divided by the side before" in Path("charts/ratios.gp").read_text()
