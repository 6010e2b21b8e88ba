"""pgtally trend, its chart and the nightly script."""
import contextlib
import datetime
import json
import os
import random
import re
import shutil
from pathlib import Path
from statistics import geometric_mean

import pytest

from harness import BUILD, FIXTURES, PG_BINDIR, ROOT, pgtally, run
from made_up import assert_fits_an_email, words, write_output


def night(number):
    return str(datetime.date(2026, 1, 1) + datetime.timedelta(number))


def write_history(levels, clients=(8,)):
    noise = random.Random(1)
    for number, level in enumerate(levels):
        Path("nightly", night(number)).mkdir(parents=True)
        for count in clients:
            write_output(f"nightly/{night(number)}/c{count}.txt",
                         level * count * noise.gauss(1, 0.004), clients=count)


def test_two_steps_are_named_once_and_a_bad_night_is_none():
    levels = [1000] * 20 + [970] * 20 + [940.9] * 20
    levels[10] = 700
    write_history(levels, clients=(4, 8, 16))
    for path in Path("nightly").glob("*/*.txt"):
        version = 16 if path.parent.name < night(40) else 17
        path.write_text(path.read_text().replace("(16.1)", f"({version}.1)"))
    all_series = json.loads(pgtally("trend", "nightly", "--json").stdout)["series"]
    assert [series["cell"]["client"] for series in all_series] == ["4", "8", "16"]
    for series in all_series:
        assert [(change["after"], change["label"]) for change in series["changes"]] == [
            (night(19), night(20)), (night(39), night(40))]
        assert [change["ratio"] for change in series["changes"]] == pytest.approx(
            [0.97, 0.97], abs=0.005)
        assert series["points"][10]["outlier"]
    text = pgtally("trend", "nightly").stdout
    assert_fits_an_email(text)
    assert text.startswith("tps fell") and words(text).count("3 cells that share") == 2
    assert words(text).count("went from pgbench 16.1 to pgbench 17.1") == 1
    page = pgtally("report", "nightly", "-o", "-").stdout
    assert re.findall(r'<figure id="([\w-]+)"', page)[0] == "trend" and "tps fell" in page


@pytest.mark.parametrize("levels, status", [
    ([1000] * 10 + [900] * 10, 0),
    ([900] * 10 + [1000] * 9 + [940], 3),
    ([1000] * 19 + [970], 4),
    ([1000] * 5, 4),
])
def test_the_gate_judges_the_newest_point_by_the_level_before_it(levels, status):
    write_history(levels)
    pgtally("trend", "nightly", "--gate", "tps>-3%", status=status)


def write_exactly(values):
    for number, value in enumerate(values):
        Path("nightly", night(number)).mkdir(parents=True)
        write_output(f"nightly/{night(number)}/c8.txt", value)


NOISY = [990, 1024, 1075, 983, 1023, 970]


@pytest.mark.parametrize("bad, opening", [
    ([758], "In the newest point, tps is {:.1f}% below its level of 1,010 tps."),
    ([758, 781], "In the last 2 points, tps is {:.1f}% below its level of 1,010 tps."),
    ([758, 781, 790], "tps fell {:.1f}% "),
])
def test_a_fresh_regression_in_a_short_history_leads_and_fails_the_gate(bad, opening):
    write_exactly(NOISY + bad)
    text = words(pgtally("trend", "nightly", "--gate", "tps>-3%", status=3).stdout)
    assert text.startswith(opening.format(100 - 100 * geometric_mean(bad) / geometric_mean(NOISY)))


def test_a_bad_night_inflates_neither_level_nor_noise_of_a_short_history():
    write_exactly(NOISY + [700, 1010])
    (series,) = json.loads(pgtally("trend", "nightly", "--json").stdout)["series"]
    assert [point["outlier"] for point in series["points"]] == [False] * 6 + [True, False]
    assert series["points"][0]["level"] == pytest.approx(1010, rel=0.01)
    assert series["noise"] < 0.04


def test_a_cell_that_the_newest_point_lacks_does_not_pass():
    write_history([1000] * 10, clients=(4, 8, 16))
    Path(f"nightly/{night(9)}/c8.txt").unlink()
    for gate in "tps>-3%", "tps>1":
        assert "not in the newest" in pgtally("trend", "nightly", "--gate", gate, status=4).stdout


@pytest.mark.parametrize("number, status", [(4, 0), (9, 4)])
def test_only_the_newest_night_blocks_the_gate_by_failing(number, status):
    write_history([1000] * 10)
    Path(f"nightly/{night(number)}/c8.txt").write_text("Segmentation fault\n")
    with open(f"nightly/{night(2)}/c8.txt", "a") as output:
        output.write("pgbench: error: Run was aborted; the above results are incomplete.\n")
    done = pgtally("trend", "nightly", "--gate", "tps>-3%", "--json", status=status)
    assert [point["label"] for point in json.loads(done.stdout)["series"][0]["points"]] == [
        night(other) for other in range(10) if other not in (2, number)]
    assert night(number) in done.stderr


@pytest.mark.parametrize("state", ["failed", "pending"])
@pytest.mark.parametrize("number, status", [(4, 0), (10, 4)])
def test_a_sweep_without_a_usable_run_is_one_failed_night(state, number, status):
    write_history([1000] * 10)
    folder = Path("nightly", night(number))
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    record = json.loads((FIXTURES / "release-1.1.0/turns/sweep.json").read_text())
    for one in record["runs"]:
        one["state"] = state
    (folder / "sweep.json").write_text(json.dumps(record))
    assert night(number) in pgtally("trend", "nightly", "--gate", "tps>-3%", status=status).stderr
    assert "found no run" in pgtally("compare", folder, status=1).stderr


def test_an_empty_folder_for_the_newest_night_does_not_pass():
    write_history([1000] * 10)
    pgtally("trend", "nightly", "--gate", "tps>-3%")
    Path("nightly", night(10)).mkdir()
    assert f"{night(10)} is named like the results, but is empty" in words(
        pgtally("trend", "nightly", "--gate", "tps>-3%", status=4).stderr)


def test_commit_hashes_without_starts_pass_no_gate():
    write_history([1000] * 9 + [900])
    for number in range(10):
        Path("nightly", night(number)).rename(f"nightly/{9 - number}abcdef")
    assert "out of order" in pgtally("trend", "nightly", "--gate", "tps>-3%", status=4).stdout


@contextlib.contextmanager
def copied_sweep(number):
    """Adds a night with the arms "off" and "on", and yields its record for changes."""
    path = Path("nightly", night(number), "sweep.json")
    shutil.copytree(FIXTURES / "release-1.1.0/builds", path.parent)
    record = json.loads(path.read_text()) | {"id": str(number)}
    yield record
    path.write_text(json.dumps(record))


def test_arms_are_points_only_if_their_sweep_is_given_by_itself():
    with copied_sweep(0) as record:
        record["arms"].append("third")
        record["runs"][2]["arm"] = "third"
    assert f"1 point, {night(0)}" in words(pgtally("trend", "nightly").stdout)
    assert "3 points, from off to third" in words(pgtally("trend", f"nightly/{night(0)}").stdout)


def test_a_setting_that_one_arm_gains_leaves_no_runs_out_of_a_history():
    for number in range(8):
        with copied_sweep(number):
            for path in Path("nightly").glob(f"{night(number)}/*-on-*/run.json"):
                if number > 4:
                    path.write_text(path.read_text().replace('"fsync": "off"', '"fsync": "on"'))
    assert "[unmatched]" in pgtally("compare", "nightly").stderr
    assert "[unmatched]" not in pgtally("report", "nightly", "-o", "-").stderr


def test_a_new_build_each_night_is_no_mismatch_in_a_history():
    for number in range(8):
        with copied_sweep(number) as record:
            record["plan"]["builds"]["on"]["sha256"] = str(number) * 64
    assert "[mismatch]" in pgtally("compare", "nightly").stderr
    assert "[mismatch]" not in pgtally("report", "nightly", "-o", "-").stderr


@pytest.mark.parametrize("command", [["trend"], ["report", "-o", "-"], ["plot", "all", "-o", "c"]])
def test_arms_that_differ_within_one_night_are_a_mismatch_in_a_history(command):
    for number in range(8):
        with copied_sweep(number):
            pass
    for path in Path("nightly").glob(f"{night(5)}/*-on-*/run.json"):
        path.write_text(path.read_text().replace('"protocol": "simple"', '"protocol": "prepared"'))
    assert re.findall(r"\[mismatch\].*", pgtally(*command, "nightly").stderr) == [
        f"[mismatch]: {night(5)}: off and on differ in protocol (simple against prepared)"]


def test_the_report_of_nightly_sweeps_pools_no_nights():
    for number in range(8):
        with copied_sweep(number) as record:
            record["plan"]["builds"]["on"]["sha256"] = str(number) * 64
    page = pgtally("report", "nightly", "-o", "-").stdout
    assert f"only the newest sweep, {night(7)}" in page
    assert "on (2 runs) against off (2 runs)" in page
    assert [number for number in range(8) if str(number) * 64 in page] == [7]


def test_the_nightly_script_follows_ratios_in_order_of_time_across_a_new_setting():
    Path("one.sql").write_text("SELECT 1")
    for name, memory in ("b", "5MB"), ("a", "6MB"):
        run(ROOT / "samples/nightly.sh", PG_BINDIR.parent, PG_BINDIR.parent, "history",
            "--load", "one.sql", "--rounds", 2, "--set", f"work_mem={memory}",
            "--", "-n", "-f", "one.sql", "-t", 20,
            env={"PATH": f"{BUILD}:{os.environ['PATH']}", "NAME": name}, status=4)
        span = "1 point, b." if name == "b" else "2 points, from b to a"
        assert f"The history has {span}" in words(Path("trend.md").read_text())
    assert "too little history" in Path("trend.md").read_text()
    (series,) = json.loads(pgtally("trend", "history", "--json").stdout)["series"]
    assert [point["label"] for point in series["points"]] == ["b", "a"]
    for point in series["points"]:
        tps = {"base": 1, "tonight": 1}
        output = pgtally("summary", "--json", f"history/{point['label']}").stdout
        for result in json.loads(output)["runs"]:
            tps[result["label"]] *= result["tps"]
        assert point["value"] == pytest.approx((tps["tonight"] / tps["base"]) ** 0.5)
