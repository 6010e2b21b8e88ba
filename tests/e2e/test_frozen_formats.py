"""Run directories that a release wrote open, whole, in every later one.

Never regenerate these fixtures. Each logged every row, so the rows give the expected figures. The
others are taken from the directory's text files, or from the summary that the runner printed.
"""
import csv
import json
import re
import shutil
from pathlib import Path
from statistics import geometric_mean, mean

import pytest

from harness import FIXTURES, pgtally, summaries, summary, warning_codes
from run_directory import assert_distribution, description, rows

FORMAT_1 = FIXTURES / "run-format-1"
RELEASE_1_1 = FIXTURES / "release-1.1.0"
RELEASE_1_2 = FIXTURES / "release-1.2.0"
PRECISION = 0.001


def test_a_whole_run():
    run, logged = summary(FORMAT_1 / "whole"), rows(FORMAT_1 / "whole")
    assert run["complete"] and warning_codes(run) <= {"small-sample", "drift"}
    assert run["transactions"] == run["rows"] == len(logged) == 765
    assert (run["clients"], run["threads"], run["duration_s"]) == (4, 2, 65)
    assert run["tps"] == pytest.approx(765 / 65)
    assert run["client_cpu"]["user_s"] == pytest.approx(0.111965)
    assert_distribution(run["latency_ms"], [row.latency for row in logged], PRECISION)
    assert_distribution(run["lag_ms"], [row.lag for row in logged], PRECISION)
    assert_distribution(run["service_ms"], [row.latency - row.lag for row in logged], PRECISION)


def test_its_server_statistics():
    run = summary(FORMAT_1 / "whole")
    assert [(span["start_s"], span["end_s"]) for span in run["checkpoints"]] == [(20.061, 20.213)]
    assert "IPC:CheckpointDone" in [wait["event"] for wait in run["wait_events"]]


def test_a_window_of_one_script():
    run = summary(FORMAT_1 / "whole", "--script", 1, "--from", 10, "--to", 62)
    expected = [row.latency for row in rows(FORMAT_1 / "whole")
                if row.script == 1 and 10 <= row.second < 62]
    assert run["transactions"] == len(expected)
    assert_distribution(run["latency_ms"], expected, 0.01)


def test_its_slow_transactions():
    header, *lines = pgtally("export", "slowest", FORMAT_1 / "whole").stdout.splitlines()
    column = header.split(",").index("latency_ms")
    expected = sorted((row.latency for row in rows(FORMAT_1 / "whole")), reverse=True)
    assert [round(float(line.split(",")[column]) * 1000) for line in lines] == expected


def test_a_killed_run():
    run, logged = summary(FORMAT_1 / "killed"), rows(FORMAT_1 / "killed")
    assert not run["complete"] and "truncated" in warning_codes(run)
    assert (run["transactions"], run["duration_s"]) == (len(logged), 63)
    assert_distribution(run["latency_ms"], [row.latency for row in logged], PRECISION)


def test_shards():
    run = summary(FORMAT_1 / "shards")
    logged = rows(FORMAT_1 / "shards/1") + rows(FORMAT_1 / "shards/2")
    assert (run["transactions"], run["clients"], run["complete"]) == (80, 4, True)
    assert_distribution(run["latency_ms"], [row.latency for row in logged], PRECISION)


@pytest.mark.parametrize("names", [["killed", "shards", "whole"], ["shards", "whole"]])
def test_each_input_keeps_its_own_label(names):
    assert [run["label"] for run in summaries(*(FORMAT_1 / name for name in names))] == names


def test_joined_shards_are_named_after_their_folder():
    shutil.copytree(FORMAT_1 / "shards", "pg17")
    assert summary("pg17/1", "pg17/2")["label"] == "pg17"


def successes(directory):
    return [row for row in rows(directory) if isinstance(row.latency, int)]


def assert_whole(run, directory):
    """`run` has every transaction of the directory, and the totals that the runner printed."""
    printed = (directory / "stdout.txt").read_text()
    latencies = [row.latency for row in successes(directory)]
    assert run["complete"]
    assert warning_codes(run) <= {"small-sample", "drift", "stall", "outage", "overloaded"}
    assert run["rows"] == len(rows(directory))
    assert run["transactions"] == len(latencies) == int(re.search(r"processed: (\d+)", printed)[1])
    assert run["tps"] == pytest.approx(float(re.search(r"^tps = (\S+)", printed, re.M)[1]))
    assert_distribution(run["latency_ms"], latencies, PRECISION)


@pytest.mark.parametrize("name", ["tracks", "statements", "outage", "limit", "steps"])
def test_a_run_of_1_1(name):
    assert_whole(summary(RELEASE_1_1 / name), RELEASE_1_1 / name)


@pytest.mark.parametrize("name, count", [("turns", 6), ("builds", 4), ("capacity", 1)])
def test_a_sweep_of_1_1(name, count):
    sweep = RELEASE_1_1 / name
    found = json.loads(pgtally("summary", "--json", sweep).stdout)
    runs = {(run["label"], run["round"]): run for run in found["runs"]}
    assert len(found["runs"]) == count and found["warnings"] == []
    for entry in json.loads((sweep / "sweep.json").read_text())["runs"]:
        assert_whole(runs.pop((entry["arm"], entry["round"])), sweep / entry["directory"])
    assert not runs


def test_a_run_with_few_samples_says_why_it_has_no_server_cpu():
    tracks = shutil.copytree(RELEASE_1_1 / "tracks", Path("run")) / "tracks.txt"
    tracks.write_text(tracks.read_text().partition("values 3000 ")[0])
    assert summary("run")["server_cpu"] is None
    assert re.search("Server CPU +unknown: too few samples", pgtally("summary", "run").stdout)


def test_tracks():
    names, recorded = {}, {}
    for line in (RELEASE_1_1 / "tracks/tracks.txt").read_text().splitlines():
        kind, first, second, *rest = line.split()
        if kind == "track":
            names[first] = second
        elif (first, second) == ("7000", "8000"):
            recorded.update(pair.split(":") for pair in rest)
    exported = list(csv.DictReader(
        pgtally("export", "tracks", RELEASE_1_1 / "tracks").stdout.splitlines()))
    assert len(exported) == 10 and len(names) == 21
    for number, name in names.items():
        assert float(exported[7][name]) == pytest.approx(float(recorded[number]), abs=1e-4), name
    # From server-stats.txt: "sample 7000 8000 10 169976 0 0" and "sample 3000 4000 10 ... 1:20".
    assert (exported[7]["wal_bytes_per_s"], exported[3]["wait:Lock:relation"]) == ("169976", "2")


def test_merged_generators_share_the_wal_of_their_server():
    lines = (RELEASE_1_1 / "tracks/server-stats.txt").read_text().splitlines()
    wal_bytes = sum(int(line.split()[4]) for line in lines if line.startswith("sample "))
    for name in "ab":
        shutil.copytree(RELEASE_1_1 / "tracks", name)
    merged = summary("--merge", "a", "b")
    # The first 2 ms were not sampled, and stand for 32 bytes. The last reading, which ends 1 ms
    # after the run, counts in full.
    assert merged["wal_bytes_per_transaction"] * 2 * 194 == pytest.approx(wal_bytes + 32, abs=1)


def test_a_report_cautions_that_the_client_limited_a_capacity():
    for name in "ab":
        manifest = shutil.copytree(RELEASE_1_1 / "capacity", Path(name)) / "sweep.json"
        manifest.write_text(manifest.read_text().replace('"client_is_limit": false',
                                                         '"client_is_limit": true'))
    pgtally("report", "a=a", "b=b", "-o", "page.html")
    assert "some runs were limited by the client" in Path("page.html").read_text()


def test_a_lock_and_a_checkpoint():
    run = summary(RELEASE_1_1 / "tracks")
    (episode,) = run["episodes"]
    assert (episode["start_s"], episode["end_s"]) == (2.978039, 4.907976)
    assert "pid 11495 (deploy), on pgbench_branches" in episode["evidence"][0]["text"]
    assert [(span["start_s"], span["end_s"]) for span in run["checkpoints"]] == [(5.907, 6.002)]
    backends_seen = {"Lock:relation": 40, "Timeout:PgSleep": 20, "CPU": 1, "IO:DataFileRead": 1}
    assert {wait["event"]: wait["share"] for wait in run["wait_events"]} == pytest.approx(
        {event: count / 62 for event, count in backends_seen.items()}, rel=0.002)


def test_statements():
    printed = re.findall(r"^ +(\d+\.\d+) +0 (.*)$",
                         (RELEASE_1_1 / "statements/stdout.txt").read_text(), re.M)
    found = summary(RELEASE_1_1 / "statements")["statements"]
    assert [(f"{each['latency_ms']['mean']:.3f}", each["text"]) for each in found] == printed
    assert [(each["script"], each["line"]) for each in found] == [
        (0, 1), (0, 2), (0, 3), (1, 1), (1, 2)]
    # A slow transaction sleeps for 2 ms in line 2 and for 60 ms in line 3.
    assert found[2]["tail_share"] == pytest.approx(60 / 62, abs=0.01)


def test_errors_and_an_outage():
    run = summary(RELEASE_1_1 / "outage")
    assert run["failed"] == 18 and "outage" in warning_codes(run)
    assert [(error["sqlstate"], error["count"], error["message"]) for error in run["errors"]] == [
        ("22012", 16, "division by zero"),
        ("57P01", 2, "terminating connection due to administrator command")]
    (outage,) = run["outages"]
    assert (outage["start_s"], outage["end_s"], outage["ended"]) == (2.986254, 4.647157, True)
    assert outage["host_before"] == outage["host_after"] == "/tmp/frozen/a:5432"


def test_a_latency_limit():
    run = summary(RELEASE_1_1 / "limit")
    assert run["workload"]["latency_limit_ms"] == 30
    assert (run["skipped"], run["never_started"]) == (31, 1)
    late = sum(row.latency > 30000 for row in successes(RELEASE_1_1 / "limit"))
    assert run["above_latency_limit"] == late == 13


def test_steps_of_rate():
    run = summary(RELEASE_1_1 / "steps")
    assert [step["rate"] for step in run["steps"]] == pytest.approx([10, 30, 120])
    assert [step["overloaded"] for step in run["steps"]] == [False, False, True]
    assert run["never_started"] == 167
    for number, step in enumerate(run["steps"]):
        # Each step lasts 2 s, and the last also has the transaction that ended after -T.
        expected = [row.latency for row in rows(RELEASE_1_1 / "steps")
                    if min(row.second // 2, 2) == number]
        assert (step["start_s"], step["transactions"]) == (2 * number, len(expected))
        assert step["tps"] == sum(row.second // 2 == number
                                  for row in rows(RELEASE_1_1 / "steps")) / 2
        assert_distribution(step["latency_ms"], expected, 0.01)


def test_turns():
    sweep = RELEASE_1_1 / "turns"
    means = {"master": [], "patched": []}
    for run in summaries(sweep):
        (directory,) = sweep.glob(f"*-{run['label']}-round{run['round']}")
        recorded = description(directory)["turns"]
        assert (run["turns"]["arms"], run["turns"]["pinned"]) == (2, True)
        assert run["turns"]["count"] == recorded["count"]
        assert run["turns"]["idle_cpu_s"] == pytest.approx(recorded["idle_cpu_us"] / 1e6)
        means[run["label"]].append(mean(row.latency for row in rows(directory)))
    (compared,) = json.loads(pgtally("compare", "--json", sweep).stdout)["comparisons"]
    assert (compared["label"], compared["runs"], compared["paired"]) == ("patched", 3, True)
    assert compared["metrics"]["mean"]["ratio"] == pytest.approx(
        geometric_mean(means["patched"]) / geometric_mean(means["master"]))


def test_builds():
    sweep = RELEASE_1_1 / "builds"
    builds = json.loads((sweep / "sweep.json").read_text())["plan"]["builds"]
    for run in summaries(sweep):
        assert run["server_build"]["sha256"] == builds[run["label"]]["sha256"]
        assert run["server_build"]["configure"] == builds[run["label"]]["configure"]
    (compared,) = json.loads(pgtally("compare", "--json", sweep).stdout)["comparisons"]
    assert compared["server_settings"] == [{"name": "jit", "baseline": "off", "value": "on"}]


def test_capacity_and_its_trials():
    assert summary(RELEASE_1_1 / "capacity")["capacity_tps"] == 38.07
    search = RELEASE_1_1 / "capacity/trials/001-capacity-round1"
    runs = sorted(summaries(search), key=lambda run: run["start_unix_us"])
    assert len(runs) == 11
    for run, directory in zip(runs, sorted(search.iterdir())):
        assert_whole(run, directory)
        assert run["workload"]["rate"] == description(directory)["options"]["rate"]


def test_queries_with_their_results_and_plans():
    sweep = RELEASE_1_2 / "queries"
    for run in summaries(sweep):
        (directory,) = sweep.glob(f"*-{run['label']}-{run['cell']['workload']}-round1")
        assert_whole(run, directory)
    found = json.loads(pgtally("compare", "--json", sweep).stdout)["comparisons"]
    assert {one["cell"]["workload"]: one["results"] for one in found} == {
        "differs": "different", "lookup": "same"}
    assert found[1]["plan"] == "different"


def test_a_profile():
    directory = RELEASE_1_2 / "profile/001-a-round1"
    assert_whole(summary(directory.parent), directory)
    recorded = json.loads((directory / "functions.json").read_text())
    exported = csv.DictReader(pgtally("export", "functions", directory).stdout.splitlines())
    assert sum(int(row["samples"]) for row in exported) == sum(
        function["samples"] for function in recorded["functions"])
