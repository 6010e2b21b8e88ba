"""`pgtally export`, checked against the rows that went in."""
import csv
import io
from collections import Counter
from random import Random
from statistics import mean

import pytest
from pytest import approx

from harness import FIXTURES, pgtally, summary
from made_up import (EPOCH, ODD_LABEL, ODD_LABEL_REPAIRED, lognormal_seconds, nearest_rank,
                     write_log)

SECONDS = lognormal_seconds(Random(1), 2000, 0.5, seconds=20)
SECONDS[7] = []
LATENCIES = sum(SECONDS, [])


@pytest.fixture(autouse=True)
def log(in_scratch_folder):
    write_log("log", SECONDS)


def export(*arguments):
    text = pgtally("export", *arguments, text=False).stdout.decode()
    return list(csv.DictReader(io.StringIO(text, newline="")))


@pytest.mark.parametrize("interval", [1, 3])
def test_series(interval):
    rows = export("series", "log", *(["--interval", f"{interval}s"] if interval > 1 else []))
    starts = range(0, len(SECONDS), interval)
    assert [float(row["time_s"]) for row in rows] == approx(list(starts))
    for start, row in zip(starts, rows):
        latencies = sum(SECONDS[start:start + interval], [])
        assert float(row["transactions"]) == len(latencies)
        assert row["lag_mean_ms"] == ""
        if not latencies:
            assert (row["tps"], row["mean_ms"], row["p50_ms"]) == ("0", "", "")
            continue
        assert float(row["mean_ms"]) == approx(mean(latencies) / 1000, abs=0.0006)
        assert float(row["max_ms"]) == max(latencies) / 1000
        assert float(row["p90_ms"]) == approx(nearest_rank(latencies, 90) / 1000, rel=0.01)
    assert float(rows[1]["tps"]) == 250


def test_series_of_an_aggregated_log_has_no_percentiles():
    logs = sorted((FIXTURES / "pgbench" / "15-agg").glob("pgbench_log*"))
    logged = sum(int(line.split()[1]) for path in logs for line in path.read_text().splitlines())
    for options in ([], ["--interval", "2"]):
        rows = export("series", *logs, *options)
        assert sum(float(row["transactions"]) for row in rows) == logged
        assert {row["p99_ms"] for row in rows} == {""}


def test_a_run_directory_exports_every_transaction(server):
    server.runner("-n", "-S", "-T", "2", "-R", "500", "--sampling-rate", "10%", "-o", "run")
    transactions = summary("run")["transactions"]
    assert sum(float(row["transactions"]) for row in export("series", "run")) == transactions
    assert sum(int(row["count"]) for row in export("cdf", "run", "--measure=lag")) == transactions


def test_cdf():
    rows = export("cdf", "log")
    assert [(round(float(row["latency_ms"]) * 1000), int(row["count"])) for row in rows
            ] == sorted(Counter(LATENCIES).items())
    middle = rows[len(rows) // 2]
    below = sum(latency <= round(float(middle["latency_ms"]) * 1000) for latency in LATENCIES)
    assert float(middle["percentile"]) == approx(100 * below / len(LATENCIES))
    assert rows[-1]["percentile"] == "100"


def test_hgrm():
    header, blank, *lines, means, totals, _ = pgtally("export", "hgrm", "log").stdout.splitlines()
    assert header.split() == ["Value", "Percentile", "TotalCount", "1/(1-Percentile)"] and not blank
    rows = [[float(field) for field in line.split()] for line in lines]
    assert [row[1] for row in rows[:8]] == [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.55, 0.6]
    for value, share, count, inverse in rows[1:-1]:
        assert value == nearest_rank(LATENCIES, 100 * share) / 1000
        assert count == sum(latency / 1000 <= value for latency in LATENCIES)
        assert inverse == approx(1 / (1 - share), abs=0.006)
    assert rows[-1] == [max(LATENCIES) / 1000, 1, len(LATENCIES)]
    assert means.startswith(f"#[Mean    = {mean(LATENCIES) / 1000:12.3f}, StdDeviation")
    assert totals.endswith(f"Total count    = {len(LATENCIES):12}]")
    assert "one run" in pgtally("export", "hgrm", "a=log", "b=log", status=1).stderr


def test_slowest():
    rows = export("slowest", "log", "--count", "5")
    assert [round(float(row["latency_ms"]) * 1000) for row in rows] == sorted(LATENCIES)[:-6:-1]
    place = LATENCIES.index(max(LATENCIES))
    second = next(second for second, drawn in enumerate(SECONDS) if max(LATENCIES) in drawn)
    assert (int(rows[0]["client"]), int(rows[0]["transaction"])) == (place % 4, place // 4 + 1)
    assert int(float(rows[0]["time_s"])) == int(rows[0]["end_unix_us"]) // 10**6 - EPOCH == second


@pytest.mark.parametrize("kind", ["series", "cdf", "slowest"])
def test_labels_stay_text_and_are_no_formulas(kind):
    rows = export(kind, f"{ODD_LABEL}=log", "plain=log")
    assert {row["label"] for row in rows} == {"'" + ODD_LABEL_REPAIRED, "plain"}
