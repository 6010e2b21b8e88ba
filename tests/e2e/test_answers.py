"""A comparison opens with its answer in plain units, and each reader gets the right amount."""
import math
import re
import statistics
from pathlib import Path
from random import Random

import pytest

from harness import FIXTURES, on_a_terminal, pgtally
from made_up import assert_fits_an_email, lognormal_seconds, words, write_log, write_output

SCREEN_LINES = 24
T_WITH_4_DEGREES = 2.7764


def answer(*arguments):
    return words(pgtally("compare", *arguments).stdout.split("\n\n")[0])


def three_runs(name, tps, spread=0.003):
    return write_output(name, tps / (1 + spread), tps, tps * (1 + spread))


def test_the_percentages_are_those_of_the_interval():
    error = statistics.stdev([-math.log(1.007), 0, math.log(1.007)]) * math.sqrt(2 / 3)
    least, most = (100 * (1 - 47400 / 48600 * math.exp(side * T_WITH_4_DEGREES * error))
                   for side in (1, -1))
    assert answer(three_runs("master", 48600, 0.007), three_runs("patched", 47400, 0.007)) == (
        f"patched is 2.5% slower than master ({least:.1f}% to {most:.1f}%): 47,400 against "
        "48,600 tps.")


@pytest.mark.parametrize("tps, spread, opening", [
    (1300, 0.003, "b is 30.0% faster than a (29.1% to 30.9%): 1,300 against 1,000 tps."),
    (5000, 0.003, "b is 5.00 times as fast as a (4.97 to 5.03): 5,000 against 1,000 tps."),
    (20, 0.003, "b is 50.0 times as slow as a (49.7 to 50.3): 20.00 against 1,000 tps."),
    (1002, 0.003, "b is equivalent to a, within 2%. The throughput of b is between 0.5% lower and "
                  "0.9% higher: 1,002 against 1,000 tps."),
    (1010, 0.03, "b against a is inconclusive. The throughput of b is between 5.5% lower and "
                 "8.0% higher: 1,010 against 1,000 tps. About"),
])
def test_each_outcome_has_its_sentence(tps, spread, opening):
    assert answer(three_runs("a", 1000, spread), three_runs("b", tps, spread)).startswith(opening)


@pytest.fixture
def slower_tail():
    """Three logs a side with the same tps, where b's slowest 5% take three times as long."""
    random = Random(1)
    for run in range(3):
        seconds = lognormal_seconds(random, 1000, 0.2, seconds=10, tps=500)
        write_log(f"a{run}.log", seconds)
        write_log(f"b{run}.log", [[us * 3 if us > 1390 else us for us in row] for row in seconds])
    return "a=a?.log", "b=b?.log"


def test_a_change_beside_the_headline_is_named(slower_tail):
    assert re.search(r"^b is equivalent to a.* Its p99 latency is 3\.00 times as high \(",
                     answer(*slower_tail))


def test_a_terminal_gets_one_screen_and_a_pipe_all_blocks(slower_tail):
    shown, piped = on_a_terminal("compare", *slower_tail), pgtally("compare", *slower_tail).stdout
    assert len(shown.splitlines()) <= SCREEN_LINES and "pipe the output" in shown
    assert shown.split("\n\n")[0] == piped.split("\n\n")[0]
    assert re.search(r"^p99, ms .* worse$", shown, re.M) and "Each run" not in shown
    for label in "Latency, ms", "Each run", "In the tail, p99 latency is worse: 3.00x":
        assert label in words(piped)
    assert "equivalent to a, within 2%: tps" in pgtally("compare", *slower_tail, "--brief").stdout
    open_part, folded = pgtally("compare", *slower_tail, "--markdown").stdout.split("<details>")
    assert "| p99, ms |" in open_part and "Each run" not in open_part and "Each run" in folded


@pytest.mark.parametrize("is_grid", [True, False])
def test_many_cells_or_sides_fit_a_screen_and_keep_the_one_loss(is_grid):
    for number in range(1, 41):
        tps = 500 if number == 17 else 1000
        if is_grid:
            for side, rate in ("a", 1000), ("b", tps):
                Path("all", side).mkdir(parents=True, exist_ok=True)
                write_output(f"all/{side}/{number}.txt", rate - 2 - number / 100, rate, rate + 2,
                             clients=number)
        else:
            three_runs(f"side{number}", tps + number / 100)
    inputs = ["all"] if is_grid else [f"side{number}" for number in range(1, 41)]
    shown = on_a_terminal("compare", *inputs)
    assert len(shown.splitlines()) <= SCREEN_LINES + 6
    assert "0 better, 1 worse" in words(shown)
    assert re.search(r"^(side)?17 .* worse$", shown, re.M)
    assert len(re.findall(r"equivalent$", on_a_terminal("compare", *inputs, "--brief"), re.M)) >= 38


def test_many_large_gains_do_not_hide_one_small_loss():
    gains = [three_runs(f"gain{number}", 2000 + number) for number in range(12)]
    shown = on_a_terminal("compare", three_runs("base", 1000), *gains, three_runs("loss", 950))
    assert "loss is 5.0% slower than base" in words(shown)
    assert re.search(r"^loss .* worse$", shown, re.M)


def test_many_equal_sides_do_not_hide_one_with_a_worse_tail(slower_tail):
    equal = [f"same{number}=a?.log" for number in range(11)]
    shown = on_a_terminal("compare", slower_tail[0], *equal, slower_tail[1])
    assert re.search(r"^b .* 3\.00x", shown, re.M)


def test_a_lone_capacity_search_keeps_the_charts_of_its_run():
    drawn = pgtally("plot", "all", FIXTURES / "release-1.1.0" / "capacity", "-o", "out").stdout
    assert {"out/cdf.svg", "out/heatmap.svg"} <= set(drawn.split())


def test_a_mail_has_the_answer_the_builds_the_machine_and_the_command():
    sweep = FIXTURES / "release-1.1.0" / "builds"
    mail = pgtally("compare", sweep, "--mail").stdout
    assert_fits_an_email(mail)
    assert mail.split("\n\n")[0] == pgtally("compare", sweep).stdout.split("\n\n")[0]
    for part in "95% interval", "runs PostgreSQL 1", "Client machine:", "pgtally sweep":
        assert part in words(mail)
    assert "Each run" not in mail and len(mail.splitlines()) <= SCREEN_LINES
    assert "not both" in pgtally("compare", sweep, "--mail", "--json", status=1).stderr
