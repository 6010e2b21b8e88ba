"""Rates that change, and statements. Expected figures come from the rows of the run's own log,
which the analysis does not use for them, or from what was planted."""
import csv
import json
import math
import re
import signal
import statistics
from pathlib import Path

import pytest

from driving import described, figure, finished, running, sampled, script
from harness import RUNNER, pgtally, run, summaries, summary, wait_until, warning_codes


def assert_poisson(count, mean):
    assert abs(count - mean) <= 5 * math.sqrt(mean)


def percentile(values, percent):
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def due_times_s(directory):
    start_us = described(directory)["start_unix_us"]
    return [(row.end_us - row.latency - start_us) / 1e6 for row in sampled(directory)]


def test_steps_follow_their_rates_after_a_warmup_on_the_same_connections(server, stalls):
    same_backend = script("SELECT pg_backend_pid() AS pid \\gset\n\\if :first = 0\n"
                          "\\set first :pid\n\\endif\n"
                          "\\if :pid <> :first\n\\set check 1 / 0\n\\endif")
    server.runner(*same_backend, "-D", "first=0", "-R", "300,1500,600", "-T", 2, "--warmup",
                  "300ms", "-c", 15, "-j", 2, "-o", "out")
    result, due = summary("out"), due_times_s("out")
    start_us = described("out")["start_unix_us"]
    assert [step["rate"] for step in result["steps"]] == [300, 1500, 600]
    assert result["factors"]["rate"] == "300,1500,600" and result["workload"]["rate"] == 800
    for index, step in enumerate(result["steps"]):
        first = index * 2 / 3
        ended = [row.latency for row in sampled("out")
                 if min((row.end_us - start_us) * 3 // 2_000_000, 2) == index]
        assert step["transactions"] == len(ended)
        in_time = sum((row.end_us - start_us) * 3 // 2_000_000 == index for row in sampled("out"))
        assert step["tps"] == pytest.approx(in_time / (step["end_s"] - first), rel=1e-4)
        assert step["latency_ms"]["p99"] == (
            pytest.approx(percentile(ended, 99) / 1000, rel=0.01) if ended else None)
    assert_poisson(len(due) + result["never_started"], 1600)
    (window,) = summary("out", "--to", 1)["steps"][1:]
    assert (window["rate"], window["end_s"]) == (1500, 1)
    # Those that never started were the last to be due.
    due += [1.999] * result["never_started"]
    with stalls.excuse(0.5):
        for index, rate in enumerate((300, 1500, 600)):
            assert_poisson(sum(index <= at * 3 / 2 < index + 1 for at in due), rate * 2 / 3)


def test_the_shards_of_a_ramp_add_up_to_its_rate(server, stalls):
    ramp = [*script("\\set x 1"), "-R", "0..6000", "-T", 2, "-c", 3, "-r"]
    shards = [server.start_runner(*ramp, "--shard", f"{index}/2", "-o", f"out/{index}")
              for index in (1, 2)]
    for process in shards:
        with running(process):
            finished(process, 0)
    due = due_times_s("out/1") + due_times_s("out/2")
    # Steps add up only if the shards began together, which a busy machine cannot promise.
    Path("out/2/run.json").write_text(json.dumps(
        described("out/2") | {"start_unix_us": described("out/1")["start_unix_us"]}))
    result = summary("out")
    assert_poisson(len(due) + result["never_started"], 6000)
    assert [step["rate"] for step in result["steps"]] == pytest.approx(range(300, 6000, 600))
    assert sum(step["transactions"] for step in result["steps"]) == len(due)
    assert result["factors"]["rate"] == "0..6000" and result["drift"] is None
    assert [statement["tail_share"] for statement in result["statements"]] == [1]
    tracks = list(csv.DictReader(pgtally("export", "tracks", "out").stdout.splitlines()))
    assert [float(row["offered_tps"]) for row in tracks[:2]] == pytest.approx([1500, 4500])
    with stalls.excuse(1):
        assert_poisson(sum(at < 1 for at in due), 1500)
        assert_poisson(sum(at >= 1 for at in due) + result["never_started"], 4500)


def test_an_overloaded_step_and_the_backlog_that_it_leaves_are_marked(server):
    """Forty clients that sleep 200 ms serve 200 a second at most. The first step has fewer arrivals
    than clients, so no stall can leave it a backlog."""
    server.runner(*script("\\sleep 200 ms"), "-c", 40, "-R", "16,400,20", "-T", 4.5, "-o", "out",
                  "--random-seed=1")
    steps = summary("out")["steps"]
    assert [step["overloaded"] for step in steps] == [False, True, False]
    assert [step["knee"] for step in steps] == [True, False, False]
    start_us = described("out")["start_unix_us"]
    rows = [(row.end_us - start_us, row) for row in sampled("out")]
    ended = sum(1_500_000 <= end_us < 3_000_000 for end_us, _ in rows)
    assert steps[1]["tps"] == pytest.approx(ended / 1.5, rel=1e-4) and 40 <= ended <= 8 * 40
    assert steps[2]["inherited"] == sum(
        end_us - row.latency < 3_000_000 <= end_us - row.latency + row.more[0]
        for end_us, row in rows) >= 40
    text = " ".join(pgtally("summary", "out").stdout.split())
    assert "waiting behind earlier transactions" in text and "knee at 16.0/s" in text
    assert text.startswith("out has a capacity of about") and "when offered 400 tps" in text


def test_a_step_that_skips_is_overloaded_and_leaves_no_backlog(server, stalls):
    """The second step has too few arrivals to be overloaded by its own, whatever the machine does.
    It skips many more that it inherits."""
    server.runner(*script("\\sleep 20 ms"), "-c", 2, "-R", "400,0.5", "-L", 100, "-T", 2,
                  "--random-seed=1", "-o", "out")
    first, second = summary("out")["steps"]
    assert first["overloaded"] and not second["overloaded"] and second["skipped"] > 2
    with stalls.excuse((150 - first["skipped"]) / 400):
        assert first["skipped"] > 150
    stalls.assert_below(first["latency_ms"]["p50"] / 1000, 0.2)


@pytest.mark.parametrize("options, message", [
    ("-R 100..200", "needs -T"),
    ("-R 100,200 -t 5", "needs -T"),
    ("-R 1,000 -T 1", "write thousands without"),
    ("-R 100,0 -T 1", "above zero"),
    ("-R 0..0 -T 1", "above zero"),
    ("-R 1..2..3 -T 1", "give a ramp"),
    ("-R 1...3 -T 1", "two dots"),
    ("-R 100.. -T 1", "not a number"),
    ("-R 1..2,3 -T 1", "not a number"),
    (f"-R {'1,' * 100}1 -T 1", "up to 100 steps"),
    ("--deadline 0", "above zero"),
    ("-T 9700h -o out", "400 days"),
], ids=lambda value: value[:20])
def test_a_load_that_makes_no_sense_is_refused(options, message):
    assert message in run(RUNNER, *options.split(), status=1).stderr
    assert not Path("out").exists()


def test_new_options_leave_the_old_abbreviations_alone(server):
    done = server.runner(*script("\\set x :a"), "--re", "--def", "a=1", "-t", 1)
    assert "statement latencies" in done.stdout


# The third line has the lower mean, and all of the tail.
RARELY_SLOW = ("\\set n :n + 1\nSELECT pg_sleep(0.004);\n"
               "SELECT pg_sleep(CASE WHEN :n % 100 = 0 THEN :slow ELSE 0 END);")


def test_the_statement_that_is_rarely_slow_owns_the_tail(server, stalls):
    done = server.runner(*script(RARELY_SLOW), "-D", "n=0", "-D", "slow=0.3", "-c", 2, "-t", 400,
                         "-r", "-o", "out")
    _, steady, rare = statements = summary("out")["statements"]
    assert [(each["script"], each["line"]) for each in statements] == [(0, 1), (0, 2), (0, 3)]
    assert steady["text"] == "SELECT pg_sleep(0.004);"
    assert steady["latency_ms"]["min"] >= 4 and rare["latency_ms"]["p99.9"] >= 297
    assert rare["tail_share"] > 0
    assert rare["latency_ms"]["p50"] < steady["latency_ms"]["p50"]
    assert sum(each["tail_share"] for each in statements) == pytest.approx(1)
    printed = [float(line.split()[0]) for line in done.stdout.splitlines() if "pg_sleep" in line]
    assert [steady["latency_ms"]["mean"], rare["latency_ms"]["mean"]] == pytest.approx(
        printed, abs=0.001)
    # The tail has 2.4 s of planted sleep, and a stall adds to it for both clients.
    with stalls.excuse((1.2 / rare["tail_share"] - 2.4) / 2):
        assert rare["tail_share"] > 0.5
    text = pgtally("summary", "out").stdout
    with stalls.excuse(0.25, unbroken=True):
        assert "Line 3 owns the tail" in text


def test_each_script_has_its_own_tail_and_failures_are_in_none(server):
    failing = script("\\set n :n + 1\n\\if :n % 2 = 0\n\\sleep 100 ms\nSELECT 1 / 0;\n\\endif\n"
                     "\\sleep 20 ms", "a.sql")
    server.runner(*failing, *script("\\sleep 10 ms", "b.sql"), "-D", "n=0", "-t", 16, "-r",
                  "--random-seed=1", "--continue-on-error", "-o", "out")
    shares = {(each["script"], each["line"]): each["tail_share"]
              for each in summary("out")["statements"]}
    assert shares[0, 3] == 0 and shares[0, 6] > 0.5 and shares[1, 1] == 1
    assert [each["script"] for each in summary("out", "--script", 1)["statements"]] == [1]


def test_steps_and_statements_survive_a_kill_and_report_damage(server, stalls):
    with running(server.start_runner(*script("\\sleep 1 ms\n\\sleep 5 ms"), "-R", "50,60", "-T",
                                     600, "-c", 8, "-r", "-o", "out")) as process:
        wait_until(lambda: pgtally("summary", "out", "--from", 1, status=None).returncode == 0)
        process.send_signal(signal.SIGKILL)
    result = summary("out")
    codes = warning_codes(result) - {"small-sample", "drift"}  # remarks on so few transactions
    signs_of_a_stall = {"stall", "paused", "overloaded"}
    assert codes - signs_of_a_stall == {"truncated"}
    assert result["statements"][1]["latency_ms"]["min"] >= 5
    assert [step["transactions"] for step in result["steps"]] == [result["transactions"]]

    for name in ("steps.tally", "recent-statements.tally"):
        Path("out", name).write_bytes(Path("out", name).read_bytes().replace(b"TLY", b"xxx"))
    damaged = summary("out")
    assert (damaged["steps"], damaged["statements"]) == (None, None)
    assert damaged["transactions"] == result["transactions"]
    assert sum(warning["code"] == "damaged" for warning in damaged["warnings"]) == 2
    with stalls.excuse(0.1):
        assert not codes & signs_of_a_stall


def test_statements_are_whole_across_blocks_and_follow_a_window(server):
    changing = script("\\set n :n + 1\n\\if :n = 1\n\\sleep 10100 ms\n\\endif\n\\sleep 5 ms",
                      "slow.sql")
    server.runner(*changing, "-D", "n=0", "-t", 3, "-r", "-o", "out")
    whole, late = summary("out"), summary("out", "--from", 10)
    assert whole["statements"][2]["tail_share"] > 0.9
    assert late["statements"] == whole["statements"]
    assert summary("out", "--to", 5)["statements"] is None
    assert not Path("out/recent-statements.tally").exists()


def test_compare_gives_each_shared_statement_a_ratio_and_an_interval(server):
    processes = [server.start_runner(
        *script(f"{extra}\\set slow {slow}\n\\sleep 50 ms\n\\sleep :slow ms\n\\sleep 50 ms",
                f"{side}{repeat}.sql"), "-t", 5, "-r", "-o", f"{side}/{repeat}")
        for side, slow, extra in (("old", 40, ""), ("new", 120, "SELECT 1;\n"))
        for repeat in range(3)]
    for process in processes:
        with running(process):
            finished(process, 0)
    sides = ("old=old", "new=new", "--pool", "workload")
    (comparison,) = json.loads(pgtally("compare", "--json", *sides).stdout)["comparisons"]
    first, slow, last = comparison["statements"]
    assert [each["line"] for each in (first, slow, last)] == [3, 4, 5]
    old, new = ([[statement["latency_ms"] for statement in each["statements"][-3:]]
                 for each in summaries(side)] for side in ("old", "new"))
    assert min(each[1]["min"] for each in old) < 120 <= min(each[1]["min"] for each in new)

    def ratio_and_error(index, measure):
        before, after = ([math.log(each[index][measure]) for each in side] for side in (old, new))
        return (math.exp(statistics.fmean(after) - statistics.fmean(before)),
                math.sqrt((statistics.variance(before) + statistics.variance(after)) / 3))

    for index, statement in enumerate((first, slow, last)):
        ratio, error = ratio_and_error(index, "mean")
        assert statement["ratio"] == pytest.approx(ratio, rel=1e-4)
        # Welch's test has 2 to 4 degrees of freedom here.
        low, high = statement["ci95"]
        for half in (math.log(ratio / low), math.log(high / ratio)):
            assert 2.77 * error - 1e-3 < half < 4.31 * error + 1e-3
    assert slow["p99"]["ratio"] == pytest.approx(ratio_and_error(1, "p99")[0], rel=0.01)
    assert (slow["verdict"] == "worse") == (slow["ci95"][0] > 1)
    assert slow["added_s"] == pytest.approx(5 * (slow["value"] - slow["baseline"]) / 1000, rel=1e-4)
    text = pgtally("compare", *sides).stdout
    assert "4: \\sleep :slow ms" in text and "1: SELECT 1;" in text
    (gate,) = json.loads(pgtally("compare", "--json", *sides, "--gate", "each:mean<100ms",
                                 status=3).stdout)["comparisons"][0]["gates"]
    assert "\\sleep :slow ms" in [entry.get("text") for entry in gate["entries"]]


def test_no_password_that_sql_sets_is_kept_or_shown(server):
    text = ("BEGIN;\nCREATE ROLE r PASSWORD 'hunter2';\nALTER ROLE r PASSWORD\n$$hunter2$$;\n"
            "ROLLBACK;")
    done = server.runner(*script(text), "-t", 1, "-r", "--debug", "-o", "out")
    broken = server.runner(*script("ALTER ROLE r PASSWORD 'hunter2' oops;"), "-t", 1, "-o", "bad",
                           status=2)
    pgtally("report", "out", "-o", "report.html")
    kept = [path.read_text() for path in (*Path().glob("*/*.json*"), Path("report.html"))]
    assert all("hunter2" not in each for each in (*kept, done.stdout, done.stderr,
                                                  broken.stderr))
    assert summary("out")["statements"][1]["text"] == "CREATE ROLE r PASSWORD '***';"

    old = described("out")
    old["scripts"][0]["text"] = text
    Path("out/run.json").write_text(json.dumps(old))
    pgtally("report", "out", "-o", "report.html")
    assert "hunter2" not in Path("report.html").read_text()


def test_a_warmup_does_not_lower_tps_and_shows_its_progress(server, stalls):
    """A client that is never idle completes one transaction in each mean latency."""
    done = server.runner(*script("SELECT pg_sleep(0.7);"), "-c", 7, "-T", 1.7, "--warmup", "1.5",
                         "-P", 1, "-o", "out")
    expected = 7 / (figure(done, "latency average") / 1000)
    result = summary("out")
    assert figure(done, "tps") == pytest.approx(expected, rel=0.05)
    assert result["tps"] == pytest.approx(figure(done, "tps"), rel=1e-6) and result["complete"]
    assert result["duration_s"] == pytest.approx(figure(done, "measured for"), abs=0.001)
    lines = re.findall(r"^progress of warm-up: (\S+) s, (\S+) tps", done.stderr, re.MULTILINE)
    assert lines[-1][0] == "1.5"
    # The first line is left out if the machine stands still until the second is due.
    with stalls.excuse(0.4):
        assert [end for end, _ in lines] == ["1.0", "1.5"]
        assert 7 <= float(lines[0][1]) + float(lines[1][1]) / 2 <= 14
