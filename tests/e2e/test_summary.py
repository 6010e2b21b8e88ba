"""What `pgtally summary` says about runs whose figures are known."""
import json
import re
from pathlib import Path
from random import Random

from pytest import approx

from harness import PGTALLY, ROOT, pgtally, summary, warning_codes
from made_up import (ODD_LABEL, ODD_LABEL_REPAIRED, assert_fits_an_email, lognormal_seconds,
                     nearest_rank, words, write_log, write_output)


def test_text_and_json_give_the_same_right_figures():
    seconds = lognormal_seconds(Random(1), 2000, 0.5)
    latencies = sum(seconds, [])
    write_log("log", seconds, scripts=2)
    run = summary("log", "--percentiles", "99.5,p50")
    text = pgtally("summary", "log", "--percentiles", "99.5,p50").stdout
    assert_fits_an_email(text)
    assert list(run["latency_ms"]) == ["mean", "stddev", "min", "max", "p50", "p99.5"]
    for percent in (50, 99.5):
        expected = nearest_rank(latencies, percent) / 1000
        low, high = run["ci95"][f"p{percent}"]
        assert run["latency_ms"][f"p{percent}"] == expected
        assert 0.85 * expected < low < expected < high < 1.15 * expected
        assert re.search(rf"^p{percent} +{expected:.3f} +\[{low:.3f}, {high:.3f}\]$", text, re.M)
    assert run["scripts"][1]["latency_ms"]["p50"] == nearest_rank(latencies[1::2], 50) / 1000
    assert re.search(r"^1 +5,000 +125\.\d\d ", text, re.M)
    assert "10,000 succeeded" in text and "estimated" not in text


def test_a_short_run_owns_up_to_its_narrow_intervals():
    for seconds, owns_up in (60, True), (600, False):
        text = words(pgtally("summary", write_log("log", [[1000] * 20] * seconds)).stdout)
        assert "a rerun can differ" in text and ("too narrow" in text) == owns_up


def test_what_the_input_cannot_tell_is_null():
    run = summary(write_output("out.txt", 400))
    assert run["latency_ms"]["mean"] == approx(20)
    for key in ("service_ms", "lag_ms", "connect_ms"):
        assert run[key].keys() == run["latency_ms"].keys()
    assert run["latency_ms"]["p99"] is None and set(run["lag_ms"].values()) == {None}
    for key in ("client_cpu", "wait_events", "checkpoints", "stalls", "server_settings", "drift"):
        assert run[key] is None


def test_a_misprint_is_shown_with_its_correction_and_reason():
    Path("old.txt").write_text("""transaction type: <builtin: select only>
scaling factor: 1
query mode: simple
number of clients: 4
number of threads: 1
duration: 5 s
number of transactions actually processed: 409
latency average = 48.980 ms
tps = 81.665671 (including connections establishing)
tps = 102.323285 (excluding connections establishing)
""")
    corrections = {one["figure"]: one for one in summary("old.txt")["corrections"]}
    assert corrections["tps"]["corrected"] == approx(424.33, abs=0.005)
    assert "connect" in corrections["tps"]["reason"]
    text = pgtally("summary", "old.txt").stdout
    assert_fits_an_email(text)
    assert re.search(r"102\.32 +424\.33", text) and re.search(r"48\.980 +9\.427", text)


def test_part_of_a_second_is_not_shown_as_a_second():
    write_log("log", [[1000] * (200 + second) for second in range(10)] + [[400_000]])
    text = words(pgtally("summary", "log").stdout)
    assert "Throughput 194.8" in text  # 2,046 in 10.5 s
    assert "(at 0s), 209 in the fastest; the mean also counts a partial one" in text
    assert "at 10s, for 0.5 s - 400.000 400.000" in text


def test_a_stall_and_the_worst_second():
    seconds = [[2000] * 200 for _ in range(60)]
    seconds[30:33] = [[], [], [2_001_000] + [2000] * 199]
    write_log("log", seconds)
    run = summary("log")
    assert run["stalls"] == [{"start_s": approx(30, abs=0.01), "end_s": approx(32, abs=0.01)}]
    assert run["worst_seconds"][0]["start_s"] == approx(32, abs=0.01)
    assert run["worst_seconds"][0]["latency_max_ms"] == 2001
    done = pgtally("summary", "log")
    assert "2 s with no completion, at 30s" in done.stdout
    assert " 0 tps in the slowest second (at 30s), " in done.stdout
    assert "was at 30s, for 3 s, when transactions stalled." in words(done.stdout)
    assert "warning [stall]: log: " in done.stderr and "stall" in warning_codes(run)
    page = pgtally("report", "log", "-o", "-")
    assert "Note: log: no transaction ended" in page.stdout
    assert " warnings</summary>" not in page.stdout


def test_a_thin_sample_is_marked_and_its_gaps_are_no_stalls():
    random = Random(2)
    write_log("all", [[500] * 200 for _ in range(200)])
    rows = [row for row in Path("all").read_text().splitlines(True) if random.random() < 0.01]
    Path("sample").write_text("".join(rows))
    run = summary("sample")
    assert run["lowest_tps_second"]["tps"] == 0 and run["stalls"] == []
    assert run["counts_estimated"] and run["distributions_sampled"]
    assert "small-sample" not in warning_codes(run)
    for asking in ("--percentiles", "99"), ("--gate", "p99<1s"):
        assert "small-sample" in warning_codes(summary("sample", *asking))
    assert "succeeded (estimated)" in pgtally("summary", "sample").stdout


def test_a_warm_up_is_suggested_but_not_cut():
    write_log("log", [[1000] * (20 if second < 20 else 100) for second in range(120)])
    run = summary("log")
    assert run["transactions"] == 20 * 20 + 100 * 100
    assert run["suggested_from_s"] == approx(22.5, abs=2.6)
    cut = re.search(r"consider --from (\S+)", words(pgtally("summary", "log").stdout))[1]
    steady = summary("log", "--from", cut)
    assert steady["tps"] == approx(100, rel=0.01) and steady["suggested_from_s"] is None


def test_drift_is_a_warning():
    run = summary(write_log("log", [[1000] * (300 - second) for second in range(100)]))
    assert "drift" in warning_codes(run)
    assert run["drift"]["change"] == approx(-0.4, abs=0.03)
    ends = re.search(r"from (\d+) in the first fifth of the run to (\d+) in the last",
                     pgtally("summary", "log").stderr).groups()
    assert [int(end) for end in ends] == approx([290.5, 210.5], abs=2)


def test_many_warnings_of_one_kind_are_counted_but_all_in_the_json():
    logs = [write_log(f"log{i}", [[1000] * (100 + i)]) for i in range(9)]
    done = pgtally("summary", "--json", "--percentiles", "99", *logs)
    assert done.stderr.count("[small-sample]") == 1 and "and 8 more of these" in done.stderr
    assert all("small-sample" in warning_codes(run) for run in json.loads(done.stdout)["runs"])


def test_an_odd_label_stays_text():
    labelled = f"{ODD_LABEL}={write_output('out.txt', 400)}"
    output = pgtally("summary", "--json", labelled, text=False).stdout
    assert json.loads(output.decode())["runs"][0]["label"] == ODD_LABEL_REPAIRED
    text = pgtally("summary", labelled, text=False).stdout.decode()
    assert '\n@a "b", `c` $d |e_ <f> é \ufffd[31m\ufffd\n' in text and "\x1b" not in text


def keys_in(value):
    if isinstance(value, dict):
        return set(value).union(*(keys_in(inner) for key, inner in value.items()
                                  if key not in ("server_settings", "cell", "baseline_cell",
                                                 "factors")))
    return set().union(*map(keys_in, value)) if isinstance(value, list) else set()


def test_a_sweep_with_server_statistics(server, stalls):
    server.run(PGTALLY, "sweep", "-o", "exp", "--arm", "a=", "--arm", "b=options=-cjit=off",
               "--vary", "rate=20,80", "--rounds", "2", "--", "-n", "-S", "-T", "1", "-c", "8",
               "--server-stats")
    found = json.loads(pgtally("summary", "exp", "--json").stdout)
    cells = found["cells"]
    assert [(one["label"], one["cell"]["rate"], one["runs"]) for one in cells] == [
        ("a", "20", 2), ("b", "20", 2), ("a", "80", 2), ("b", "80", 2)]
    for cell in cells:
        assert cell["overloaded"] == any(
            "overloaded" in warning_codes(run) for run in found["runs"]
            if (run["label"], run["cell"]) == (cell["label"], cell["cell"]))
    with stalls.excuse(0.15):
        assert [one["overloaded"] for one in cells] == [False] * 4
    assert [one["best"] for one in cells] == [False, False, True, True]
    first, second = (run["tps"] for run in found["runs"]
                     if run["label"] == "b" and run["cell"] == {"rate": "80"})
    assert cells[3]["tps"] == approx((first * second) ** 0.5)
    text = pgtally("summary", "exp").stdout
    assert_fits_an_email(text)
    assert re.findall(r"The best cell of b is rate=(\d+)", words(text)) == ["80"]
    assert "b, rate=80, round 2\n" in pgtally("summary", "exp", "--each-run").stdout

    compared = json.loads(pgtally("compare", "exp", "--json", "--gate", "tps>-99%",
                                  status=None).stdout)
    assert [(one["cell"], one["paired"], one["verdict_metric"]) for one in compared["comparisons"]
            ] == [({"rate": "20"}, True, "mean"), ({"rate": "80"}, True, "mean")]
    assert compared["comparisons"][0]["server_settings"] == [
        {"name": "jit", "baseline": None, "value": "off"}]
    assert_fits_an_email(pgtally("compare", "exp").stdout)

    manual = (ROOT / "docs" / "json.md").read_text()
    for key in keys_in([found, compared]):
        assert f"`{key}`" in manual or re.fullmatch(r"((lag|service)_)?(mean|p[\d.]+)", key)
