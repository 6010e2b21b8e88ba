"""What --server-stats samples, against what the kernel and the server say themselves."""
import csv
import json
import math
import os
import re
import signal
import time
from pathlib import Path

import pytest
from pytest import approx

from driving import excused_if_a_stall_refuses_turns, finished, holding, running, script, standby_of
from harness import Server, pgtally, summary, wait_until, warning_codes

BURN = "select count(*) from generate_series(1, 30000);"


@pytest.fixture(scope="module")
def server():
    with Server("autovacuum=off") as own:
        own.pgbench("-i", "-q")
        own.sql("create role plain login; grant all on all tables in schema public to plain")
        yield own


def tracks(*arguments):
    return list(csv.DictReader(pgtally("export", "tracks", *arguments).stdout.splitlines()))


def total(rows, name):
    return sum(float(row[name]) for row in rows if row[name])


def await_lines(count, opening="sample", name="server-stats.txt"):
    path = Path("run", name)
    wait_until(lambda: path.exists() and path.read_text().count(f"{opening} ") >= count)


def summary_with_cost(directory, stalls):
    """A stall can leave a short run too few seconds that were sampled from end to end."""
    run = summary(directory)
    with stalls.excuse(0.06):
        assert None not in (run["server_cpu"], run["wal_bytes_per_transaction"])
    return run


def reaped_cpu_s(server):
    """What the postmaster's ended children took, once the clients' backends are among them."""
    wait_until(lambda: server.sql("select count(*) from pg_stat_activity "
                                  "where application_name = 'pgtally-run'") == "0")
    time.sleep(0.2)
    postmaster = (server.data / "postmaster.pid").read_text().split()[0]
    words = Path("/proc", postmaster, "stat").read_text().rpartition(")")[2].split()
    return (int(words[13]) + int(words[14])) / os.sysconf("SC_CLK_TCK")


@pytest.mark.parametrize("options", [["-R", "0.1,60,60"], ["-R", "0.1,25,25", "-C"]],
                         ids=["lasting", "reconnecting"])
def test_server_cpu_is_what_the_kernel_charged(server, options, stalls):
    before = reaped_cpu_s(server)
    # The warm-up lets the monitor connect in time. At the first rate, it does next to no work.
    # The later ones take under half a core, because the cost is unknown beside a backlog.
    server.runner(*script(BURN), "-c", "16", "-T", "3", "--warmup", "1", "--server-stats",
                  "-o", "run", *options)
    charged = reaped_cpu_s(server) - before
    run = summary_with_cost("run", stalls)
    cpu = run["server_cpu"]
    # The kernel's figure also has the runner's other connections, and this test's.
    assert charged - 0.25 < cpu["user_s"] + cpu["system_s"] < charged * 1.2 + 0.03
    assert cpu["us_per_transaction"] * run["transactions"] == approx(
        (cpu["user_s"] + cpu["system_s"]) * 1e6)
    assert summary("run", "--script", "0")["server_cpu"] is None
    assert re.search(r"^Server CPU +[\d.]+ us a transaction", pgtally("summary", "run").stdout,
                     re.MULTILINE)
    rows = tracks("run")
    # A stall can carry the last transaction past the end.
    assert [row["time_s"] for row in rows[:3]] == ["0", "1", "2"]
    assert len(rows) <= math.ceil(run["duration_s"] - 0.01)
    states = [f"cpu_{state}_cores" for state in ("user", "system", "iowait", "steal", "idle")]
    assert sum(total(rows[:3], state) for state in states) / 3 == approx(os.cpu_count(), rel=0.25)


def test_wal_and_cpu_per_transaction_are_metrics_of_compare(server, stalls):
    for label, size in ("small", 1000), ("large", 8000):
        server.runner(*script(f"select pg_logical_emit_message(false, '', repeat('x', {size}));"),
                      "-c", "4", "-R", "200", "-T", "3", "--server-stats", "-o", label)
        summary_with_cost(label, stalls)
    metrics = json.loads(pgtally("compare", "small", "large", "--json").stdout)[
        "comparisons"][0]["metrics"]
    # A record has about 60 bytes of its own.
    assert metrics["wal_bytes"]["baseline"] == approx(1060, rel=0.08)
    assert metrics["wal_bytes"]["value"] == approx(8080, rel=0.08)
    assert metrics["server_cpu"]["value"] > 0
    answer = pgtally("compare", "small", "large", "--noise", "10").stdout.split("\n\n")[0]
    assert re.search(r"Its WAL per transaction is [678]\.\d+ times as", " ".join(answer.split()))
    rows = tracks("small", "large", "--interval", "60")
    assert [row["label"] for row in rows] == ["small", "large"]
    # This is a mean over the time that was sampled, which a stall makes longer or shorter.
    error = abs(float(rows[1]["wal_bytes_per_s"]) / (8080 * summary("large")["tps"]) - 1)
    with stalls.excuse(2 * (error - 0.15), unbroken=True):
        assert error <= 0.15


def test_reads_and_full_page_images_are_counted(server):
    with running(server.start_runner(*script("select 1;"), "-R", "10", "-T", "10m",
                                     "--server-stats", "-o", "run")):
        await_lines(1)
        server.sql("create table cold as select generate_series(1, 100000) n")
        server.sql("vacuum (full) cold")  # which leaves none of it in the buffers
        server.sql("checkpoint")
        await_lines(Path("run/server-stats.txt").read_text().count("sample ") + 2)
        first = Path("run/server-stats.txt").read_text().count("sample ")
        pages = int(server.sql("select pg_relation_size('cold') / 8192"))
        server.sql("delete from cold")
        await_lines(Path("run/server-stats.txt").read_text().count("sample ") + 3)
    server.sql("drop table cold")
    rows = tracks("run", "--from", first - 1)
    assert pages <= total(rows, "buffers_read_per_s") * 1.1 < 2 * pages
    if int(server.sql("show server_version_num")) >= 140000:
        assert total(rows, "wal_fpi_per_s") == approx(pages, rel=0.2)


def test_the_machine_is_read_while_the_server_is_silent(server):
    with running(server.start_runner(*script("select 1;"), "-R", "10", "-T", "10m",
                                     "--server-stats", "-o", "run")):
        await_lines(1)
        newer = int(server.sql("show server_version_num")) >= 170000
        with holding(server, f"lock {'pg_stat_io' if newer else 'pg_stat_bgwriter'}"):
            await_lines(Path("run/tracks.txt").read_text().count("values ") + 4, "values",
                        "tracks.txt")
            last = tracks("run")[-2]
    assert last["cpu_idle_cores"] != "" and last["wal_bytes_per_s"] == ""


def test_track_activities_off_is_told_and_invents_no_checkpoint():
    with Server("track_activities=off") as blind:
        done = blind.runner(*script("select pg_sleep(0.1);"), "-T", "2", "--server-stats",
                            "-o", "run")
    run = summary("run")
    assert "track_activities is off" in done.stderr and "server-stats" in warning_codes(run)
    assert run["checkpoints"] == [] and run["wait_events"] == []


def test_a_restartpoint_is_not_dated_back_to_the_primarys_checkpoint(server, stalls):
    with standby_of(server) as standby:
        with running(standby.start_runner("-n", "-S", "-R", "10", "-T", "10m", "-U", "plain",
                                          "--server-stats", "-o", "run")) as runner:
            server.sql("update pgbench_branches set bbalance = 0; checkpoint")
            await_lines(4)
            began = time.time()
            standby.sql("checkpoint")
            ended = time.time()
            await_lines(1, "checkpoint")
            runner.send_signal(signal.SIGINT)
            finished(runner, 128 + signal.SIGINT)
    run = summary("run")
    (restartpoint,) = run["checkpoints"]
    dated = run["start_unix_us"] / 1e6 + restartpoint["start_s"]
    assert dated < ended + 1.5
    stalls.assert_below(began - dated, 1.5)


@excused_if_a_stall_refuses_turns
def test_arms_that_take_turns_get_only_what_is_their_own(server, stalls):
    def take_turns(folder, other, seconds):
        server.runner(*script(BURN), "-R", "30", "-T", seconds, "--turn", "auto", "--no-pin",
                      "--warmup", "0.5", "--arm", server.conninfo, "--arm-label", "a", "--arm",
                      other.conninfo, "--arm-label", "b", "--server-stats", "-o", folder)
        return summary(f"{folder}/1")

    shared = take_turns("shared", server, 2)
    assert shared["server_cpu"] is None and shared["wal_bytes_per_transaction"] is None
    assert "server-stats" in warning_codes(shared)
    with Server() as second:
        # The last second is not sampled to its end, and the others must be half of the run.
        take_turns("apart", second, 3)
    assert summary_with_cost("apart/1", stalls)["server_cpu"]["us_per_transaction"] > 500
    assert "cpu_other_cores" not in tracks("apart/1")[0]


def test_a_run_without_tracks_says_what_it_needs(server):
    server.runner("-n", "-S", "-t", "1", "-o", "run")
    assert "--server-stats" in pgtally("export", "tracks", "run", status=1).stderr
