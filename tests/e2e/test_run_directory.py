"""Analysing run directories. Simulated, minutes take no time and all rows are known."""
import csv
import gzip
import json
import os
import shutil
import tarfile
from collections import Counter
from pathlib import Path

import pytest

from harness import BUILD, HAVE_LIBARCHIVE, pgtally, run, summaries, summary, warning_codes
from run_directory import assert_distribution, blocks, bucket_of, description, rows

WORKLOAD = ["-c", 4, "-j", 2, "-R", 200, "-b", "tpcb@3", "-b", "select@1", "--random-seed", 1]
FIGURES = ["transactions", "duration_s", "tps", "latency_ms", "lag_ms", "service_ms"]


def simulate(directory, *options):
    run(BUILD / "make_run", 3, 40, *WORKLOAD, "-o", directory, *options)
    return directory


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return simulate(tmp_path_factory.mktemp("simulated") / "run", "-T", 200)


@pytest.fixture(scope="module")
def every_row(original):
    return rows(original)


@pytest.fixture
def copy(original):
    return Path(shutil.copytree(original, "run"))


def assert_figures(result, expected, tolerance):
    assert result["transactions"] == len(expected)
    assert result["tps"] == pytest.approx(len(expected) / result["duration_s"])
    assert_distribution(result["latency_ms"], [row.latency for row in expected], tolerance)
    assert_distribution(result["lag_ms"], [row.lag for row in expected], tolerance)
    assert_distribution(result["service_ms"], [row.latency - row.lag for row in expected],
                        tolerance)


def export(*arguments):
    return list(csv.DictReader(pgtally("export", *arguments).stdout.splitlines()))


def spoil(path, offset):
    data = bytearray(path.read_bytes())
    data[offset] ^= 0x10
    path.write_bytes(data)


def edit_description(directory, change):
    run = description(directory)
    change(run)
    Path(directory, "run.json").write_text(json.dumps(run))


@pytest.mark.parametrize("name, precision", [("seconds", (7, 6)), ("minutes", (11, 10))])
def test_the_tally_files_are_as_documented(original, every_row, name, precision):
    covered_us = 0
    for block in blocks(original / f"{name}.tally"):
        assert block.first_second * 10**6 == covered_us
        covered_us += block.length_us
        within = [row for row in every_row if block.first_second <= row.second < covered_us / 1e6]
        assert set(block.scripts) == {row.script for row in within}
        for script, (counters, measures) in block.scripts.items():
            values = [row.latency for row in within if row.script == script]
            assert counters == [len(values)]
            assert measures[0] == (len(values), min(values), max(values), sum(values),
                                   Counter(bucket_of(value, *precision) for value in values))
    assert covered_us == description(original)["totals"]["duration_us"]


def test_a_whole_run_is_within_a_thousandth(original, every_row):
    result = summary(original)
    assert_figures(result, every_row, 0.001)
    assert (result["kind"], result["label"], result["complete"]) == ("run", "run", True)
    assert (result["clients"], result["threads"], result["rows"]) == (4, 2, len(every_row))
    assert result["tps_including_connections"] == pytest.approx(
        len(every_row) / (result["duration_s"] + 0.048))
    assert not warning_codes(result) & {"damaged", "truncated", "incomplete", "assumed"}


def test_a_thin_sample_changes_no_figure(original):
    whole = summary(original)
    for rate in (0.01, 0):
        thin = summary(simulate(f"at{rate}", "-T", 200, "--sampling-rate", rate))
        assert [thin[name] for name in FIGURES] == [whole[name] for name in FIGURES]
        assert (thin["rows"], thin["sampling_rate"]) == (len(rows(f"at{rate}")), rate)
        assert "damaged" not in warning_codes(thin)


@pytest.mark.parametrize("first, end",
                         [(0, 1), (7, 59), (59, 61), (60, 120), (31, 187), (150, 999)])
@pytest.mark.parametrize("script", [None, 1])
def test_windows_and_scripts_are_within_a_hundredth(original, every_row, first, end, script):
    chosen = ["--script", script] if script else []
    result = summary(original, "--from", first, "--to", end, *chosen)
    expected = [row for row in every_row
                if first <= row.second < end and script in (None, row.script)]
    assert_figures(result, expected, 0.01)
    assert result["rows"] == len(expected)
    assert result["duration_s"] == pytest.approx(min(end, 200) - first, abs=0.2 * (end > 200))


def test_a_window_grows_to_whole_seconds_and_says_so(original):
    result = summary(original, "--from", "1500ms", "--to", "3.2")
    assert result["transactions"] == summary(original, "--from", 1, "--to", 4)["transactions"]
    assert "assumed" in warning_codes(result)


def test_a_window_or_script_that_the_run_lacks_is_refused(original):
    assert "lasted only" in pgtally("summary", original, "--from", "1h", status=1).stderr
    assert "no script 2" in pgtally("summary", original, "--script", 2, status=1).stderr


@pytest.mark.parametrize("interval", [1, 7, 60])
def test_the_series_has_every_transaction_in_its_place(original, every_row, interval):
    lines = export("series", original, "--interval", interval)
    for index, line in enumerate(lines[:200 // interval]):
        values = sorted(row.latency for row in every_row if row.second // interval == index)
        assert float(line["transactions"]) == len(values)
        if values:
            assert float(line["max_ms"]) == values[-1] / 1000
            assert float(line["p50_ms"]) * 1000 == pytest.approx(
                values[(len(values) - 1) // 2], rel=0.01)
    assert len(lines) >= 200 // interval


def test_slow_transactions_are_all_kept_and_listed_once(every_row):
    simulate("thin", "-T", 200, "--sampling-rate", "30%", "--log-slower-than", "1950ms")
    slow = {row for row in every_row if row.latency >= 1950000}
    assert slow and set(rows("thin", "slow.log.gz")) == slow
    listed = [round(float(line["latency_ms"]) * 1000) for line in export("slowest", "thin")]
    known = sorted((row.latency for row in slow | set(rows("thin"))), reverse=True)
    assert len(listed) > len(slow) and listed == known[:len(listed)]


@pytest.mark.skipif(not HAVE_LIBARCHIVE, reason="built without libarchive")
def test_an_archived_directory_reads_the_same(original):
    with tarfile.open("run.tgz", "w:gz") as archive:
        archive.add(original, "results/run")
    packed, plain = summary("run.tgz"), summary(original)
    assert [packed[name] for name in FIGURES] == [plain[name] for name in FIGURES]
    assert warning_codes(packed) == warning_codes(plain)


FAULTS = {
    "missing": Path.unlink,
    "empty": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "flipped": lambda path: spoil(path, path.stat().st_size // 2 if path.suffix != ".json" else 0),
    "garbage": lambda path: path.write_bytes(bytes(range(256)) * 40),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", ["run.json", "seconds.tally", "minutes.tally",
                                  "transactions.log.gz"])
def test_any_one_damaged_file_costs_only_a_warning(copy, every_row, name, fault):
    FAULTS[fault](copy / name)
    result = summary(copy)
    assert_figures(result, every_row, 0.01 if name == "minutes.tally" else 0.001)
    assert any(name in warning["message"] for warning in result["warnings"])


def test_a_killed_runs_tallies_may_be_cut_at_any_byte():
    simulate("killed", "-T", 3, "-R", 2)
    edit_description("killed", lambda run: run.pop("totals"))
    os.truncate("killed/minutes.tally", 0)
    Path("killed/recent.tally").touch()
    path = Path("killed/seconds.tally")
    ends = [block.offset + block.size for block in blocks(path)]
    for size in reversed(range(ends[0], ends[2] + 1)):
        os.truncate(path, size)
        whole = sum(end <= size for end in ends)
        result = summary("killed")
        assert (result["duration_s"], result["transactions"]) == (
            whole, sum(row.second < whole for row in rows("killed")))
        assert "damaged" not in warning_codes(result)


def test_time_lost_from_both_tally_files_is_left_out(copy, every_row):
    spoil(copy / "minutes.tally", list(blocks(copy / "minutes.tally"))[1].offset + 30)
    spoil(copy / "seconds.tally", list(blocks(copy / "seconds.tally"))[70].offset + 5)
    result = summary(copy)
    assert_figures(result, [row for row in every_row if row.second != 70], 0.01)
    whole_s = description(copy)["totals"]["duration_us"] / 1e6
    assert result["duration_s"] == pytest.approx(whole_s - 1)
    assert not result["complete"] and "truncated" in warning_codes(result)


def test_without_tallies_the_sample_is_used(every_row):
    simulate("thin", "-T", 200, "--sampling-rate", "20%")
    for name in ("seconds", "minutes"):
        os.remove(f"thin/{name}.tally")
    result = summary("thin")
    assert result["transactions"] == len(every_row) and "damaged" in warning_codes(result)
    assert_distribution(result["latency_ms"], [row.latency for row in rows("thin")], 0.001)
    assert summary("thin", "--to", 100)["transactions"] == 5 * sum(
        row.second < 100 for row in rows("thin"))


def test_a_sample_that_lacks_whole_members_is_noticed(copy):
    kept = gzip.decompress((copy / "transactions.log.gz").read_bytes()).splitlines(True)[:100]
    (copy / "transactions.log.gz").write_bytes(gzip.compress(b"".join(kept)))
    result = summary(copy)
    assert result["rows"] == 100 and "truncated" in warning_codes(result)


def test_tallies_of_another_run_are_noticed(copy):
    simulate("other", "-T", 201, "--random-seed", 2)
    shutil.copy("other/minutes.tally", copy)
    assert "different runs" in pgtally("summary", copy).stderr


def test_a_newer_format_is_refused(copy):
    edit_description(copy, lambda run: run.update(format=2))
    assert "format 2" in pgtally("summary", copy, status=1).stderr
    for path in copy.iterdir():
        if path.name != "run.json":
            path.unlink()
    assert "newer pgtally" in pgtally("summary", copy, status=1).stderr


def test_latency_is_split_by_checkpoints(copy, every_row):
    (copy / "server-stats.txt").write_text(
        "event 0 CPU\nsample 0 200000 10 5000 7 0 0:10\n"
        "checkpoint 1 10200 10300\ncheckpoint 2 45500 131200\n")
    result = summary(copy)
    inside = {10, *range(45, 132)}
    assert_distribution(result["latency_in_checkpoints_ms"],
                        [row.latency for row in every_row if row.second in inside], 0.01)
    assert_distribution(result["latency_outside_checkpoints_ms"],
                        [row.latency for row in every_row if row.second not in inside], 0.01)


def shards(parent, count, *options):
    return [simulate(f"{parent}/{index}", "-T", 70, "--shard", f"{index}/{count}", "--start-at",
                     4 * 10**9, "--random-seed", f"{len(parent)}{index}", *options)
            for index in range(1, count + 1)]


def test_shards_join_exactly():
    parts = shards("both", 3)
    expected = [row for part in parts for row in rows(part)]
    for inputs in (parts, ["both"], ["a=both/*"]):
        result = summary(*inputs)
        assert_figures(result, expected, 0.001)
        assert (result["clients"], result["complete"]) == (4, True)
        assert not warning_codes(result) & {"missing-shard", "duplicate-shard", "late-start"}
    assert summary(*parts)["label"] == "both"
    assert_figures(summary("both", "--from", 10, "--to", 20),
                   [row for row in expected if 10 <= row.second < 20], 0.01)


@pytest.mark.parametrize("count", [1, 2])
def test_intervals_count_from_the_windows_start(count):
    every = [row for part in shards("all", 2)[:count] for row in rows(part)]
    lines = export("series", *(f"all/{n + 1}" for n in range(count)), "--from", 7, "--to", 67,
                   "--interval", 20)
    assert [float(line["time_s"]) for line in lines] == [7, 27, 47]
    for first, line in zip((7, 27, 47), lines):
        values = sorted(row.latency for row in every if first <= row.second < first + 20)
        assert float(line["transactions"]) == len(values)
        assert float(line["p50_ms"]) * 1000 == pytest.approx(
            values[(len(values) - 1) // 2], rel=0.01)


def test_missing_repeated_and_late_shards_are_named():
    first, second, third = shards("all", 3)
    result = summary(first, third)
    assert not result["complete"] and "missing-shard" in warning_codes(result)
    assert "shard 2/3 is missing" in pgtally("summary", first, third).stderr

    whole = summary("all")["transactions"]
    shutil.copytree(second, "all/again")
    result = summary("all")
    assert result["transactions"] == whole and "duplicate-shard" in warning_codes(result)

    for late_us, warned in ((99999, False), (100000, True)):
        edit_description(third, lambda run: run["shard"].update(late_us=late_us))
        assert ("late-start" in warning_codes(summary("all"))) == warned
    edit_description(third, lambda run: run["shard"].update(late_us=1500000))
    assert "shard 3/3 started 1.5 s late" in pgtally("summary", "all").stderr


def test_two_sharded_runs_with_one_start_stay_apart():
    master, patched = shards("master", 2), shards("patched", 2)
    expected = [sum(len(rows(part)) for part in side) for side in (master, patched)]
    for inputs in (["master", "patched"], ["a=master", "b=patched"],
                   [master[0], patched[0], patched[1], master[1]]):
        assert [result["transactions"] for result in summaries(*inputs)] == expected
