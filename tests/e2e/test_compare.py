"""What `pgtally compare` concludes, and how it says so."""
import json
import math
import re
import shutil
from pathlib import Path
from random import Random
from statistics import NormalDist

import pytest
from pytest import approx

from harness import FIXTURES, PGTALLY, pgtally, warning_codes
from made_up import (ODD_LABEL, ODD_LABEL_REPAIRED, assert_fits_an_email, lognormal_seconds, words,
                     write_log, write_output)


@pytest.fixture(autouse=True)
def pasted_outputs(in_scratch_folder):
    write_output("before", 680.353897, 636.112682, 639.838757)
    write_output("after", 3196.091843, 3227.762847, 3204.070466)


def compare(*arguments, **options):
    return json.loads(pgtally("compare", "--json", *arguments, **options).stdout)


def tps_of(*arguments):
    return compare(*arguments)["comparisons"][0]["metrics"]["tps"]


def test_three_pasted_outputs_a_side():
    found = compare("before", "after")
    (comparison,) = found["comparisons"]
    assert (found["baseline"], found["warnings"]) == ("before", [])
    assert [comparison[key] for key in ("label", "cell", "runs", "baseline_runs", "paired")
            ] == ["after", None, 3, 3, False]
    assert list(comparison["metrics"]) == ["tps", "mean"]
    tps = comparison["metrics"]["tps"]
    assert [tps["baseline"], tps["value"]] == approx([651.8, 3209.3], abs=0.05)
    assert [tps["ratio"], *tps["ci95"], tps["worst_case_ratio"]] == approx(
        [4.924, 4.499, 5.389, 4.698], abs=0.0005)
    assert tps["verdict"] == comparison["metrics"]["mean"]["verdict"] == "better"

    text = pgtally("compare", "before", "after").stdout
    assert "\nafter is better than before: tps 4.92x [4.50, 5.39], worst case 4.70x.\n" in text
    assert "\nTPC-B (sort of), scale 10, 8 clients, 2 threads, simple protocol, 10 s\n" in text
    assert_fits_an_email(text)
    markdown = pgtally("compare", "before", "after", "--markdown").stdout
    assert "| tps | 651.8 | 3209 | 4.92x | [4.50, 5.39] | 4.70x | better |\n" in markdown


def test_too_few_runs_get_an_estimate_of_how_many():
    sides = write_output("a", 7725, 6790), write_output("b", 8000, 8122)
    tps = tps_of(*sides)
    assert tps["ci95"] == approx([0.513, 2.415], abs=0.0005) and tps["verdict"] == "inconclusive"
    assert f"About {tps['runs_needed']} runs a side" in words(pgtally("compare", *sides).stdout)


def test_one_run_a_side_claims_nothing_without_the_noise():
    sides = write_output("a", 100), write_output("b", 200)
    tps = tps_of(*sides)
    assert (tps["ratio"], tps["ci95"], tps["verdict"]) == (approx(2), None, "inconclusive")
    text = words(pgtally("compare", *sides).stdout)
    assert "2.00x" in text and "--noise" in text and "better" not in text
    factor = math.exp(1.96 * math.sqrt(2) * 0.05)
    for noise in ("5", "5%"):
        tps = tps_of(*sides, "--noise", noise)
        assert (tps["ci95"], tps["verdict"]) == (approx([2 / factor, 2 * factor], 1e-4), "better")


def test_one_run_a_side_shows_the_tail_beside_the_verdict():
    sides = write_log("a", [[2000] * 200] * 10), write_log("b", [[3000] * 200] * 10)
    assert "In these runs, p99 latency was 1.50x." in words(pgtally("compare", *sides).stdout)


def test_figures_of_one_script_say_so_everywhere():
    sides = [write_log(name, [[2000] * 200] * 10, scripts=2) for name in "ab"]
    for command in ["summary"], ["compare"], ["plot", "cdf"]:
        assert "script 1 only" in words(pgtally(*command, *sides, "--script", 1).stdout)
    assert "script" not in pgtally("compare", *sides).stdout


def test_the_margin_decides_what_is_equivalent():
    sides = write_output("a", 1000, 1002, 998), write_output("b", 970, 972, 968)
    assert tps_of(*sides)["verdict"] == "worse"
    assert tps_of(*sides, "--margin", "5")["verdict"] == "equivalent"


def test_each_further_side_is_set_against_the_first():
    found = compare("after", "before", write_output("third", 3200, 3210, 3220))
    assert [(one["label"], one["verdict"]) for one in found["comparisons"]] == [
        ("before", "worse"), ("third", "equivalent")]


def test_many_verdicts_come_with_their_chance_of_a_false_one():
    sides = [f"{label}=after" for label in "abcd"]
    assert "These are 4 verdicts" in pgtally("compare", "before", *sides).stdout
    assert "These are" not in pgtally("compare", "before", *sides[:1]).stdout


@pytest.mark.parametrize("gates, status, outcome", [
    (["tps>-3%"], 0, "passed"),
    (["tps>+340%", "mean<-70%"], 0, "passed"),
    (["tps>+400%"], 4, "inconclusive"),
    (["tps>+450%"], 3, "failed"),
    (["tps>-3%", "p99<+10%"], 4, "inconclusive"),
    (["p99<+10%", "mean>0%"], 3, "failed"),
])
def test_gates(gates, status, outcome):
    arguments = ["before", "after", *(f"--gate={gate}" for gate in gates)]
    assert compare(*arguments, status=status)["gate"] == outcome
    assert re.search(rf"^{re.escape(gates[-1])} +after .* {outcome}$",
                     pgtally("compare", *arguments, status=status).stdout, re.M)


def test_a_run_at_odds_with_its_own_path_is_a_caution():
    for label in ("old", "new"):
        Path(f"results/{label}").mkdir(parents=True)
        write_output(f"results/{label}/c4.txt", 900 + len(label), 910, clients=8)
    done = pgtally("compare", "results", "--match", "{label}/c{client}.txt")
    assert "the run itself says 8" in done.stderr
    assert "Caution: the runs were not all set up alike" in done.stdout


def test_a_mismatch_travels_with_the_verdict():
    write_output("wider", 900, 910, clients=16)
    assert warning_codes(compare("before", "wider")) == {"mismatch"}
    done = pgtally("compare", "before", "wider")
    assert "warning [mismatch]: before and wider differ in clients (8 against 16)" in done.stderr
    assert "Caution: the runs were not all set up alike" in done.stdout
    assert "clients (8 against 16)" in pgtally("compare", "before", "wider", "--markdown").stdout
    found = compare("a=before", "a=wider", "after")
    assert [(one["cell"], one["baseline_runs"]) for one in found["comparisons"]] == [
        ({"client": "8"}, 3)]
    assert found["unmatched"] == [{"label": "a", "cell": {"client": "16"}}]


def test_a_run_given_twice_is_pointed_out():
    write_output("one", 100)
    assert "duplicate" in warning_codes(compare("a=one", "a=one", "after"))
    write_output("quoted", 100.123456, 100.123456, 101.5)
    assert "given twice" in words(pgtally("compare", "quoted", "after").stdout)


@pytest.mark.parametrize("runs, scope", [(1, "In these two runs"), (3, "Across the runs")])
def test_a_crossover_is_put_in_words(runs, scope):
    # Two lognormals that meet at their 85th percentile, 4 ms.
    z = NormalDist().inv_cdf(0.85)
    random = Random(1)
    inputs = [label + "=" + write_log(f"{label}{run}", lognormal_seconds(
        random, 4000 / math.exp(z * sigma), sigma, tps=500))
        for label, sigma in (("master", 0.7), ("patched", 0.3)) for run in range(runs)]
    found = compare(*inputs, "--gate", "p97.5<0%", status=0 if runs > 1 else 4)
    (comparison,) = found["comparisons"]
    (crossover,) = comparison["crossovers"]
    assert crossover["latency_ms"] == approx(4, rel=0.03)
    assert crossover["percentile"] == approx(85, abs=2)
    assert crossover["faster_above"] == "patched"
    assert comparison["metrics"]["p97.5"]["ratio"] == approx(math.exp(-0.4 * (1.96 - z)), rel=0.05)
    assert re.search(scope + r", the curves cross at (3\.9|4\.0|4\.1) ms \(8\d%\); master is "
                     "faster from p5 up to there, and patched from there to p99",
                     words(pgtally("compare", *inputs).stdout))


def test_a_crossover_claims_only_the_percentiles_at_which_it_was_seen():
    """b is slower up to p50 and faster up to p90. The slowest tenth is the same on both sides."""
    def write(name, factors, tables):
        random = Random(1)
        shares = [random.random() for _ in range(6000)]
        Path(name).write_text("".join(
            f"2026-01-31 14:00:{i // 100:02}.{i % 100:02}0 UTC [7] LOG:  duration: "
            f"{10 ** share * factors[(share > 0.5) + (share > 0.9)]:.3f} ms  "
            f"statement: SELECT * FROM t{i % tables}\n" for i, share in enumerate(shares)))
        return name
    inputs = write("a", (1, 1.3, 2), 1), write("b", (1.15, 1.15, 2), 1)
    end = re.search(r"a is faster from p5 up to there, and b from there to p(\d+)\.",
                    words(pgtally("compare", *inputs).stdout))[1]
    assert 85 <= int(end) <= 90
    mixtures = write("a", (1, 1.3, 2), 2), write("b", (1.15, 1.15, 2), 2)
    assert compare(*mixtures)["comparisons"][0]["crossovers"] == []


def test_sides_on_which_everything_failed_are_not_equivalent(server):
    Path("fail.sql").write_text("DO $$ BEGIN RAISE serialization_failure; END $$;\n")
    server.run(PGTALLY, "sweep", "-o", "exp", "--arm", "a", "--arm", "b", "--rounds", 2, "--",
               "-n", "-f", "fail.sql")
    found = compare("exp", "--gate", "tps>-3%", status=4)
    assert [found["comparisons"][0][key] for key in ("verdict", "metrics")] == ["inconclusive", {}]
    assert "b and a have no successful transaction" in pgtally("compare", "exp").stdout
    pgtally("report", "exp", "-o", "page.html")
    assert "no successful transaction" in Path("page.html").read_text()


def test_a_rate_puts_the_verdict_on_latency_and_zero_lag_is_no_trouble():
    inputs = []
    for label, service in (("a", 1000), ("b", 2000)):
        for run in range(3):
            lags = [0] * 80 + [300 + run] * 20
            rows = [(service + 5 * run + lag, lag) for lag in lags]
            inputs.append(label + "=" + write_log(f"{label}{run}", [rows] * 10))
    (comparison,) = compare("--seventh-column", "lag", *inputs)["comparisons"]
    metrics = comparison["metrics"]
    assert (comparison["verdict_metric"], comparison["verdict"]) == ("mean", "worse")
    assert (metrics["lag_p50"]["value"], metrics["lag_p50"]["verdict"]) == (0, "equivalent")
    assert metrics["service_p99"]["ratio"] == approx(2005 / 1005, rel=1e-4)
    text = pgtally("compare", "--seventh-column", "lag", *inputs).stdout
    assert_fits_an_email(text)
    assert "nan" not in text


def test_odd_and_long_labels_stay_text_within_the_page():
    inputs = f"{'long' * 30}=before", f"{ODD_LABEL}=after"
    assert compare(*inputs)["comparisons"][0]["label"] == ODD_LABEL_REPAIRED
    text = pgtally("compare", *inputs, text=False).stdout.decode()
    assert_fits_an_email(text)
    assert "\x1b" not in text
    assert re.search(r"^tps .* 4\.92x +\[4\.50, 5\.39\] .* better$", text, re.M)
    markdown = pgtally("compare", "--markdown", *inputs, text=False).stdout.decode()
    assert markdown.startswith(r'**\@a "b", \`c\` \$d \|e\_ \<f\> é ')


@pytest.mark.parametrize("arms, status, message", [
    (["a", "broken"], 1, "only the arm a has runs"),
    (["a", "b", "broken"], 4, "an arm of the sweep has no run"),
])
def test_no_gate_passes_when_an_arm_always_failed(server, arms, status, message):
    server.run(PGTALLY, "sweep", "-o", "exp", *(f"--arm={arm}=" for arm in arms), "--rounds", "2",
               "--vary", "client=1,2", "--after", 'test "$PGTALLY_ARM" != broken',
               "--", "-n", "-S", "-t", "50", status=None)
    assert message in pgtally("compare", "exp", "--gate", "tps<+1e300%", status=status).stderr


def test_server_settings_count_in_every_run_of_a_side():
    for name, settings in {"plain": {}, "tuned": {"work_mem": "64MB"}, "moved": {"port": "1"}
                           }.items():
        shutil.copytree(FIXTURES / "run-format-1" / "whole", name)
        described = json.loads(Path(name, "run.json").read_text())
        described["server"]["settings"] = settings
        Path(name, "run.json").write_text(json.dumps(described))

    def differences(*inputs):
        found = compare(*inputs)
        return (found["comparisons"][0]["server_settings"],
                [one["message"] for one in found["warnings"] if one["code"] == "mismatch"])

    assert differences("a=plain", "b=plain", "b=moved") == ([], [])
    assert differences("a=plain", "b=tuned", "b=tuned") == (
        [{"name": "work_mem", "baseline": None, "value": "64MB"}], [])
    mixed = "a=plain", "b=plain", "b=tuned"
    assert compare(*mixed)["unmatched"] == [{"label": "b", "cell": {"set:work_mem": "64MB"}}]
    assert differences(*mixed, "--pool", "set:work_mem") == (
        [{"name": "work_mem", "baseline": None, "value": "(default) or 64MB"}], [])


@pytest.mark.parametrize("each, verdict", [(3, "inconclusive"), (1000, "worse")])
def test_a_percentile_needs_ten_values_beyond_it_for_a_verdict(each, verdict):
    for side, latency in ("a", 1000), ("b", 2000):
        for repeat in range(3):
            write_log(f"{side}{repeat}", [[latency + 10 * repeat] * 2 * each], scripts=2)
    # A gate goes by the interval alone.
    (found,) = compare("a=a?", "b=b?", "--gate", "each:p99<+10%", status=3)["comparisons"]
    for metrics in [found["metrics"]] + [script["metrics"] for script in found["scripts"]]:
        assert (metrics["mean"]["verdict"], metrics["p99"]["verdict"]) == ("worse", verdict)
