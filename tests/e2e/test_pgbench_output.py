"""Saved pgbench output and aggregated logs, checked against the rows that the same runs logged."""
import gzip
import re
import shutil
from pathlib import Path
from statistics import fmean

import pytest
from pytest import approx

from harness import FIXTURES, pgtally, summaries, summary, warning_codes

RUNS = FIXTURES / "pgbench"
CASES = sorted(path.name for path in RUNS.iterdir() if path.is_dir())
AGGREGATED = [case for case in CASES if "agg" in case and "short" not in case]
FULLY_LOGGED = [case for case in CASES if "agg" not in case and "sample" not in case]


def rows_of(folder):
    return [line.split() for log in sorted(folder.glob("pgbench_log*"))
            for line in log.read_text().splitlines()]


def printed(case, label):
    return float(re.search(label + r"([\d.]+)", (RUNS / case / "stdout").read_text())[1])


def copy_of(case, *patterns, to="run"):
    Path(to).mkdir(exist_ok=True)
    for pattern in patterns:
        for path in (RUNS / case).glob(pattern):
            shutil.copy(path, to)
    return Path(to)


@pytest.mark.parametrize("case", FULLY_LOGGED)
def test_corrected_output_agrees_with_the_log(case):
    rows = rows_of(RUNS / case)
    successes = [row for row in rows if row[2].isdigit()]
    skipped = sum(row[2] == "skipped" for row in rows)
    run = summary(RUNS / case / "stdout")
    assert (run["kind"], run["complete"], run["rows"]) == ("pgbench-output", True, None)
    assert (run["transactions"], run["skipped"]) == (len(successes), skipped)
    assert run["failed"] == len(rows) - len(successes) - skipped
    assert run["tps"] * run["duration_s"] == approx(len(successes))
    assert run["latency_ms"]["p50"] is None
    mean_ms = fmean(int(row[2]) for row in successes) / 1000
    if run["latency_ms"]["stddev"] is not None:
        assert run["latency_ms"]["mean"] == approx(mean_ms, abs=0.001)
    elif run["clients"] == 1 and run["failed"] == 0:
        # A derived mean still holds pgbench's own overhead, of some milliseconds a run.
        assert 0 < (run["latency_ms"]["mean"] - mean_ms) * len(successes) < 10
    if "-R" in (RUNS / case / "cmd").read_text():
        lag_ms = fmean(int(row[6]) for row in successes) / 1000
        assert run["lag_ms"]["mean"] == approx(lag_ms, abs=0.002)
        assert run["service_ms"]["mean"] == approx(mean_ms - lag_ms, abs=0.003)


@pytest.mark.parametrize("case", sorted(set(CASES) - set(FULLY_LOGGED)))
def test_other_output_gives_its_printed_count(case):
    run = summary(RUNS / case / "stdout")
    counted_skips = run["skipped"] if case.startswith("96") else 0
    assert run["transactions"] + counted_skips == printed(case, "actually processed: ")


def test_a_correction_shows_both_figures_and_the_reason():
    run = summary(RUNS / "96-skip" / "stdout")
    tps = next(each for each in run["corrections"] if each["figure"] == "tps")
    assert (tps["printed"], tps["corrected"]) == approx((190.4173, 190.4173 * 186 / 380))
    assert "skipped" in tps["reason"]
    assert "corrected" in warning_codes(run)
    done = pgtally("summary", RUNS / "96-skip" / "stdout")
    assert "190.4" in done.stdout and "93.2" in done.stdout


@pytest.mark.parametrize("case", AGGREGATED)
def test_aggregated_log(case):
    (log,) = (RUNS / case).glob("pgbench_log*")
    rows = [[int(field) for field in row] for row in rows_of(RUNS / case)]
    counts = [row[1] - (row[10] if len(row) == 11 else 0) for row in rows]
    run = summary(log)
    assert (run["kind"], run["rows"]) == ("aggregate-log", len(rows))
    assert run["transactions"] == sum(counts)
    assert run["tps"] == approx(fmean(counts[1:]))
    assert run["latency_ms"]["mean"] == approx(sum(row[2] for row in rows) / sum(counts) / 1000)
    assert run["latency_ms"]["max"] == max(row[5] for row in rows) / 1000
    assert run["latency_ms"]["p99"] is None
    assert run["failed"] == (None if len(rows[0]) == 15 else 0)


@pytest.mark.parametrize("case", CASES)
def test_a_folder_is_one_run_with_the_summarys_totals(case):
    run = summary(RUNS / case)
    alone = summary(RUNS / case / "stdout")
    for key in ("transactions", "skipped", "failed", "clients", "threads",
                "tps_including_connections", "tps_excluding_connections"):
        assert run[key] == approx(alone[key]), key
    assert "mismatch" not in warning_codes(run)
    if case in FULLY_LOGGED:
        latencies = sorted(int(row[2]) for row in rows_of(RUNS / case) if row[2].isdigit())
        assert run["latency_ms"]["p50"] == latencies[(len(latencies) - 1) // 2] / 1000
        assert run["latency_ms"]["mean"] == approx(fmean(latencies) / 1000)


@pytest.mark.parametrize("case", ["96-connect", "13-connect", "18-connect"])
def test_logs_reveal_reconnecting(case):
    assert summary(RUNS / case)["tps"] == approx(printed(case, "tps = "))


def test_a_window_or_script_does_not_get_the_whole_runs_totals():
    rows = rows_of(RUNS / "18-multi")
    run = summary(RUNS / "18-multi", "--script", "0")
    assert run["transactions"] == sum(row[3] == "0" and row[2].isdigit() for row in rows) == 4
    assert run["tps"] == approx(37.683945)
    assert run["scripts"][0]["name"] == "../fail.sql"

    (log,) = (RUNS / "13-skip").glob("pgbench_log*")
    run, alone = summary(RUNS / "13-skip", "--from", "1"), summary(log, "--from", "1")
    assert run["transactions"] == alone["transactions"] < 181
    assert run["tps"] == alone["tps"]
    assert run["workload"]["name"] == "../s10.sql"


@pytest.mark.parametrize("logs, output", [("18-skip", "15-skip"), ("18-plain", "18-sleep"),
                                          ("18-agg", "18-sleep"), ("18-tskip", "18-skip")])
def test_a_summary_of_another_run_is_kept_apart(logs, output):
    copy_of(logs, "pgbench_log*")
    runs = summaries(copy_of(output, "stdout"))
    assert len(runs) == 2
    (logged,) = [run for run in runs if run["kind"] != "pgbench-output"]
    assert "mismatch" in warning_codes(logged)


def test_several_runs_beside_their_summaries_may_count_twice():
    for case in ("18-plain", "18-skip"):
        shutil.copytree(RUNS / case, "all", dirs_exist_ok=True)
        Path("all/stdout").rename(f"all/{case}.out")
    Path("all/stderr").unlink()
    shutil.copy(RUNS / "18-sleep/stdout", "all/other.out")
    assert ["duplicate" in warning_codes(run) for run in summaries("all")] == [
        False, False, True, True, False]


def test_a_sample_gets_its_exact_rate_from_the_summary():
    Path("run").mkdir()
    Path("run/log").write_text("".join(
        f"0 {number} 900 0 {1700000000 + number // 1000} {number % 1000 * 1000}\n"
        for number in range(50, 10000, 100)))
    for processed, runs in ((20000, 2), (10000, 1)):
        Path("run/out").write_text(f"number of transactions actually processed: {processed}\n"
                                   "tps = 1000.000000 (without initial connection time)\n")
        assert len(summaries("run")) == runs
    run = summary("run")
    assert (run["transactions"], run["sampling_rate"], run["tps"]) == approx((10000, 0.01, 1000))


def test_a_missing_thread_file_is_noticed():
    run = summary(copy_of("18-plain", "stdout", "pgbench_log.*.1"))
    assert (run["transactions"], run["rows"]) == (15, 5)
    assert "incomplete" in warning_codes(run)


@pytest.mark.parametrize("version", ["96", "13", "18"])
def test_progress_lines_are_a_series(version):
    folder = RUNS / f"{version}-skip"
    Path("out").write_text((folder / "stdout").read_text() + (folder / "stderr").read_text())
    second = summary("out", "--from", "1")
    # One client ran transactions of 10 ms; with the lag, each took about 20.
    assert 85 < second["tps"] < 100
    assert 19 < second["latency_ms"]["mean"] < 21


def test_pasted_mail_is_compared():
    for side, rates in dict(before=(680.353897, 636.112682, 639.838757),
                            after=(3196.091843, 3227.762847, 3204.070466)).items():
        text = "".join(f"> $ pgbench -T 60\r\n> tps = {rate} (without initial connection time)\r\n"
                       for rate in rates)
        Path(side).write_bytes(gzip.compress(f"Ann wrote:\r\n{text}Thanks".encode("utf-16")))
    assert "4.92" in pgtally("compare", "before", "after").stdout


def test_real_threads_of_an_aggregated_run(server):
    done = server.pgbench("-n", "-S", "-c2", "-j2", "-R200", "-T3", "-P1", "-l",
                          "--aggregate-interval=1")
    logs = sorted(Path().glob("pgbench_log*"))
    Path("joined").write_text("".join(log.read_text() for log in reversed(logs)))
    for source in ("pgbench_log*", "joined"):
        assert summary(source)["transactions"] == sum(int(row[1]) for row in rows_of(Path()))
    Path("joined").unlink()
    Path("out").write_text(done.stderr + done.stdout)
    assert f"processed: {summary('.')['transactions']}\n" in done.stdout


@pytest.mark.parametrize("options", [("-C",), ("-R", "300")])
def test_our_own_output_needs_no_correcting(server, options):
    done = server.runner("-n", "-S", "-c2", "-t20", "-o", "run", *options)
    Path("out").write_text(done.stdout)
    saved, exact = summary("out"), summary("run")
    assert saved["corrections"] == []
    for key in ("transactions", "tps", "tps_excluding_connections", "never_started"):
        assert saved[key] == approx(exact[key], rel=1e-4), key
    for measure in ("latency_ms", "lag_ms", "service_ms"):
        assert saved[measure] == approx(exact[measure], abs=0.001), measure
    assert "small-sample" in warning_codes(summary("out", "--percentiles", "99.9"))
    assert summary("out", "--percentiles", "75")["latency_ms"]["p75"] is None


def test_merged_thread_files_equal_the_run():
    for number, log in enumerate((RUNS / "18-plain").glob("pgbench_log*")):
        shutil.copy(log, f"part-{'ab'[number]}")
    merged, whole = summary("--merge", "part-a", "part-b"), summary(RUNS / "18-plain/pgbench_log*")
    for key in ("transactions", "clients", "rows", "latency_ms"):
        assert merged[key] == approx(whole[key]), key
    assert merged["tps"] == approx(whole["tps"], rel=0.01)
