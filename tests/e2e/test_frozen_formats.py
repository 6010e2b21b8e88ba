"""Run directories that a release wrote open, whole, in every later one.

Never regenerate these fixtures. Each logged every row, so the rows give the expected figures.
"""
import shutil

import pytest

from harness import FIXTURES, pgtally, summaries, summary, warning_codes
from run_directory import assert_distribution, rows

FORMAT_1 = FIXTURES / "run-format-1"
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
