"""A run directory, the summary that the runner printed, its log and its merge tell the same story.

The comparisons walk all the keys of `summary --json`, so they also cover a new figure.
"""
import gzip
import json
import re
import shutil
from pathlib import Path
from statistics import mean

import pytest

from harness import FIXTURES, summaries, summary, wait_until, warning_codes
from run_directory import description, rows

RELEASE_1_1 = FIXTURES / "release-1.1.0"
DAY_S = 86400

SCRIPTS = {
    "uneven.sql": "\\set s case when random(1, 8) = 1 then 0.03 else 0 end\nselect pg_sleep(:s);\n",
    "conflicts.sql": "\\set r random(1, 3)\n"
                     "do $$ begin if :r = 1 then raise sqlstate '40001'; end if; end $$;\n",
}

# The options of each run, and a figure that it must have for the test to mean anything.
RUNS = {
    "-S -c 2 -j 2 -t 200": "transactions",
    "-S -C -t 20": "connect_ms.mean",
    "-f uneven.sql -t 60 -L 20": "above_latency_limit",
    "-f uneven.sql -t 100 -R 300 -L 20": "skipped",
    "-S -T 1 -R 100": "lag_ms.mean",
    "-f conflicts.sql -t 100 -r": "failed",
    "-f conflicts.sql -t 100 --max-tries 3 -r": "retries",
    "-f conflicts.sql@2 -f uneven.sql -b select -c 2 -t 60 --max-tries 2 -L 20 -r": "scripts.2.tps",
}

# These say what the input is and how much it can show, not what happened in the run.
ABOUT_THE_INPUT = {"label", "kind", "source", "warnings"}

# These are judgements of the run's course, which a second run or another clock changes.
ABOUT_THE_COURSE = {"ci95", "drift", "suggested_from_s", "stalls", "episodes", "worst_seconds",
                    "lowest_tps_second", "bursts"}

# Two equal runs, one after the other, have twice as much of these, and the same of all the rest.
ADDITIVE = {"rows", "duration_s", "transactions", "skipped", "failed", "above_latency_limit",
            "never_started", "retried", "retries", "unknown_commits", "user_s", "system_s", "count",
            "idle_cpu_s", "pages_written", "autovacuums"}


def figures(value, ignored=frozenset(), path=""):
    """All that is known in a JSON value, by paths such as "scripts.0.latency_ms.mean"."""
    if not isinstance(value, (dict, list)):
        return {} if value is None else {path[1:]: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {name: figure for key, item in items if key not in ignored
            for name, figure in figures(item, ignored, f"{path}.{key}").items()}


def is_percentile(name):
    return re.search(r"\.p[\d.]+$", name) is not None


def as_printed(known):
    """The runner prints times to the microsecond, and CPU time to 0.01 us a transaction."""
    return {name: pytest.approx(value, rel=1e-6, abs=0.011 if "cpu" in name else 0.00051)
            if isinstance(value, float) else value for name, value in known.items()}


@pytest.fixture(scope="module", params=RUNS)
def made(request, server, tmp_path_factory):
    """A folder with a run directory `run`, and the runner's summary `printed.txt`."""
    folder = tmp_path_factory.mktemp("figures")
    for name, text in SCRIPTS.items():
        (folder / name).write_text(text)
    done = server.runner("-n", "--random-seed", 1, "--sampling-rate", 1, "-o", "run",
                         *request.param.split(), cwd=folder)
    (folder / "printed.txt").write_text(done.stdout)
    assert figures(summary(folder / "printed.txt"))[RUNS[request.param]] > 0
    return folder


def test_the_directory_has_every_figure_that_was_printed(made):
    printed = figures(summary(made / "printed.txt"), ABOUT_THE_INPUT)
    recorded = figures(summary(made / "run"))
    assert {name: recorded.get(name) for name in printed} == as_printed(printed)


def test_the_log_with_its_summary_has_every_figure_that_was_printed(made):
    Path("logs").mkdir()
    shutil.copy(made / "run/transactions.log.gz", "logs/pgbench_log.1.gz")
    shutil.copy(made / "printed.txt", "logs")
    printed = figures(summary(made / "printed.txt"), ABOUT_THE_INPUT)
    joined = figures(summary("logs"))
    assert joined["kind"] == "transaction-log"
    # The log's percentiles are exact, and the runner's within 0.1%.
    expected = as_printed(printed) | {
        name: pytest.approx(value, rel=0.001, abs=0.00051)
        for name, value in printed.items() if is_percentile(name)}
    assert {name: joined.get(name) for name in printed} == expected


def copy_a_day_later(directory, copy):
    shutil.copytree(directory, copy)
    log = Path(copy, "transactions.log.gz")
    later = re.sub(r"(?m)^((?:\S+ ){4})(\d+)", lambda row: f"{row[1]}{int(row[2]) + DAY_S}",
                   gzip.decompress(log.read_bytes()).decode())
    log.write_bytes(gzip.compress(later.encode()))
    described = description(copy)
    described["start_unix_us"] += DAY_S * 10**6
    described["file_bytes"][log.name] = log.stat().st_size
    Path(copy, "run.json").write_text(json.dumps(described))


def assert_merging_keeps_every_figure(directory):
    copy_a_day_later(directory, "later")
    # A planned length is no fact about runs that followed one another.
    ignored = ABOUT_THE_COURSE | {"label", "warnings", "time", "planned_s"}
    expected = {name: 2 * value if name.split(".")[-1] in ADDITIVE else value
                for name, value in figures(summary(directory), ignored).items()}
    merged = figures(summary("--merge", directory, "later"), ignored)
    # Only the highest rank has an exact value. The others have that of their histogram's bucket.
    assert merged == {name: pytest.approx(value, rel=0.01 if is_percentile(name) else 1e-9)
                      for name, value in expected.items()}


def test_merging_keeps_every_figure(made):
    assert_merging_keeps_every_figure(made / "run")


def test_merging_keeps_every_figure_of_an_arm_in_turns():
    assert_merging_keeps_every_figure(RELEASE_1_1 / "turns/001-master-round1")


@pytest.mark.parametrize("from_s", [0, 2])
def test_release_1_1_counted_the_transactions_above_the_limit(from_s):
    late = [row for row in rows(RELEASE_1_1 / "limit")
            if isinstance(row.latency, int) and row.latency > 30_000 and row.second >= from_s]
    assert summary(RELEASE_1_1 / "limit", "--from", from_s)["above_latency_limit"] == len(late) > 0


def test_nothing_is_above_a_limit_that_was_not_set_or_not_tallied():
    assert summary(RELEASE_1_1 / "steps")["above_latency_limit"] is None
    shutil.copytree(RELEASE_1_1 / "limit", "run", ignore=shutil.ignore_patterns("*.tally"))
    assert summary("run")["above_latency_limit"] is None


def test_merged_rounds_add_up_their_turns():
    merged = summaries("--merge", RELEASE_1_1 / "turns")
    assert [run["label"] for run in merged] == ["master", "patched"]
    for run in merged:
        rounds = [description(directory)["turns"]
                  for directory in (RELEASE_1_1 / "turns").glob(f"*-{run['label']}-round*")]
        assert run["turns"] == pytest.approx({
            "arms": 2, "pinned": True,
            "idle_cpu_s": sum(each["idle_cpu_us"] for each in rounds) / 1e6,
            **{key: sum(each[key] for each in rounds)
               for key in ("count", "pages_written", "autovacuums")}})


def test_turns_are_unknown_once_merged_with_an_ordinary_run():
    assert summary("--merge", RELEASE_1_1 / "turns/001-master-round1",
                   RELEASE_1_1 / "limit")["turns"] is None


@pytest.mark.parametrize("other_limits", [False, True])
def test_merged_searches_have_their_mean_capacity(other_limits):
    shutil.copytree(RELEASE_1_1 / "capacity", "later", ignore=shutil.ignore_patterns("001-*"))
    copy_a_day_later(RELEASE_1_1 / "capacity/001-capacity-round1", "later/001-capacity-round1")
    manifest = json.loads(Path("later/sweep.json").read_text())
    manifest["id"] = manifest["id"][::-1]
    manifest["runs"][0]["capacity_tps"] = 50
    if other_limits:
        manifest["plan"]["capacity"] = ["p99<1s"]
    Path("later/sweep.json").write_text(json.dumps(manifest))
    merged = summary("--merge", RELEASE_1_1 / "capacity", "later")
    assert merged["capacity_tps"] == pytest.approx(mean([38.07, 50]))
    assert ("mismatch" in warning_codes(merged)) == other_limits


def test_shards_are_running_while_any_of_them_is(server):
    options = ["-n", "-S", "-c", 2, "-R", 50]
    server.runner(*options, "-T", 1, "--shard", "1/2", "-o", "shards/1")
    with server.start_runner(*options, "-T", 600, "--shard", "2/2", "-o", "shards/2") as runner:
        try:
            seconds = Path("shards/2/seconds.tally")
            wait_until(lambda: seconds.exists() and seconds.stat().st_size > 0)
            assert summary("shards")["running"]
        finally:
            runner.terminate()
    assert not summary("shards")["running"]
