"""pgtally sweep --capacity, on queues whose limits are known."""
import heapq
import json
import os
import random
import re
import shutil
import signal
import statistics
from pathlib import Path

import pytest

from driving import described, logged, running, sampled
from harness import PGBENCH, PGTALLY, pgtally, start, summaries, summary, wait_until, warning_codes
from made_up import nearest_rank
from sweeps import manifest, states, sweep
from test_charts import table, texts

SLEEP = ("-n", "-f", "sleep.sql")


def simulated_capacity(service_s, clients, duration_s, mean_limit_s):
    """The rate of Poisson arrivals at which half of all trials keep the limit."""
    draw = random.Random(1)

    def mean_latency_s(rate):
        free_at, now, latencies = [0.0] * clients, 0.0, []
        while (now := now + draw.expovariate(rate)) < duration_s:
            end = max(now, free_at[0]) + service_s
            heapq.heapreplace(free_at, end)
            latencies.append(end - now)
        return statistics.fmean(latencies or [service_s])

    low, high = 1, 2 * clients / service_s
    while high > 1.005 * low:
        rate = (low + high) / 2
        holds = statistics.median(mean_latency_s(rate) for _ in range(61)) < mean_limit_s
        low, high = (rate, high) if holds else (low, rate)
    return low


@pytest.mark.alone
def test_the_capacity_of_four_clients_agrees_with_a_simulation(server, stalls):
    Path("sleep.sql").write_text("SELECT pg_sleep(0.01)")
    server.pgbench(*SLEEP, "-c", 4, "-t", 100, "-l")
    service_s = statistics.median(row.latency for row in logged("pgbench_log")) / 1e6
    # Well below saturation, so that finding only the throughput at full speed would fail.
    limit_s = 1.3 * service_s
    assert 0.65 < simulated_capacity(service_s, 4, 1.5, limit_s) * service_s / 4 < 0.8
    # The machine's speed wanders, so pgbench goes on measuring the service time meanwhile.
    with running(start(PGBENCH, *SLEEP, "-c", 4, "-R", 100, "-T", 600, "-P", 1,
                       env=server.env)) as peer:
        done = sweep(server, "--capacity", f"mean<{limit_s}s", "--rounds", 1,
                     "--", *SLEEP, "-c", 4, "-T", 1.5, "--random-seed", 1, status=None)
        peer.kill()
        progress = re.findall(r"lat ([\d.]+) ms.* lag ([\d.]+) ms", peer.stderr.read())
    services_s = sorted((float(latency) - float(lag)) / 1000
                        for latency, lag in progress if float(latency) > 0)

    trials = manifest()["runs"][0]["trials"][1:]
    for trial, folder in zip(trials, sorted(Path("exp/trials").glob("*/*-rate*")), strict=True):
        mean_s = statistics.fmean(row.latency for row in sampled(folder)) / 1e6
        assert trial["holds"] == (mean_s < limit_s and "overloaded" not in trial["finding"])
    # One stray trial must not matter. Two stalls may lower the answer, or leave none.
    assert done.returncode in (0, 2), done.stderr
    with stalls.excuse(0.12):
        assert done.returncode == 0, done.stderr
    found = summary("exp")["capacity_tps"]
    assert found < 1.17 * simulated_capacity(min(service_s, services_s[0]), 4, 1.5, limit_s)
    # What a machine adds to the sleep in waking the backend, it may add to the lag too.
    with stalls.excuse(0.12):
        assert found > 0.88 * simulated_capacity(2 * services_s[-2] - 0.01, 4, 1.5, limit_s)


def test_arms_are_compared_by_capacity_and_a_search_resumes_where_it_stopped(server):
    """Many clients that sleep for long have a limit that the machine's speed hardly moves."""
    Path("sleep.sql").write_text("SELECT pg_sleep(current_setting('planted.sleep')::float8)")
    stop = '[ -e stopped ] || case $PGTALLY_RUN_DIR in */04-*) touch stopped; sleep 600;; esac'
    process = start(PGTALLY, "sweep", "-o", "exp", "--capacity", "p50<1s", "--rounds", 1,
                    "--arm", "master=options=-cplanted.sleep=0.3", "--before", stop,
                    "--arm", "patched=options=-cplanted.sleep=0.15",
                    "--", *SLEEP, "-c", 20, "-T", 0.2, "--random-seed", 1, env=server.env)
    try:
        wait_until(Path("stopped").exists)
    finally:
        process.send_signal(signal.SIGTERM)
        process.communicate(timeout=60)
    assert states() == ["interrupted", "pending"]
    earlier = manifest()["runs"][0]["trials"]
    done = sweep(server, "--resume")
    assert len(earlier) == 3 and manifest()["runs"][0]["trials"][:3] == earlier

    for run, result in zip(manifest()["runs"], summaries("exp")):
        found, trials = run["capacity_tps"], run["trials"][1:]
        assert result["capacity_tps"] == found
        assert sum(t["holds"] for t in trials if t["rate"] == found) >= 2
        assert sum(not t["holds"] for t in trials if found < t["rate"] <= 1.03 * found) >= 2
        # The limit is lax, so only overload can have broken it.
        assert all(t["holds"] != ("overloaded" in t["finding"]) for t in trials)
        assert len(os.listdir(f"exp/trials/{run['directory']}")) == len(trials) + 1
    master, patched = (run["capacity_tps"] for run in manifest()["runs"])
    assert master < 20 / 0.3 and patched < 20 / 0.15
    report = json.loads(pgtally("compare", "--json", "exp").stdout)
    (comparison,) = report["comparisons"]
    assert comparison["metrics"]["capacity"]["ratio"] == pytest.approx(patched / master, rel=1e-3)
    assert "mismatch" not in warning_codes(report)
    text = " ".join(done.stdout.split())
    said = re.match(r"patched sustains ([\d.]+) tps and master ([\d.]+) tps, within ", text)
    assert [float(tps) for tps in said.groups()] == pytest.approx([patched, master], rel=1e-3)
    assert "the verdict is on latency" not in text and "lower -R" not in done.stderr

    drawn = pgtally("plot", "all", "exp", "-o", "out").stdout.split()
    assert drawn == ["out/scaling.svg", "out/ratios.svg"]
    assert {f"{int(tps + 0.5)} tps" for tps in (master, patched)} <= set(texts("out/scaling.svg"))
    medians = [[float(folder.name.split("rate")[1]), nearest_rank(latencies, 50) / 1000]
               for folder in Path("exp/trials").glob("*-master-*/*-rate*")
               if (latencies := sorted(row.latency for row in sampled(folder)))]
    assert sorted(table("out/scaling-master-trials.dat")) == [
        pytest.approx(row, rel=0.01) for row in sorted(medians)]


def test_a_client_that_is_the_limit_is_said(server):
    # The server has nothing to do, and the one thread must serve all these clients.
    Path("idle.sql").write_text("\\set x random(1, 10)")
    idle = ("-n", "-f", "idle.sql", "-c", 8, "--sampling-rate", 0)
    server.runner(*idle, "-R", "1e9", "-T", 0.2, "-o", "behind")
    # That limit moves with the machine's speed, and a search might never settle. So each trial is
    # replaced with this one run, which below a fixed rate is said to have kept up.
    limit = summary("behind")["tps"] / 2
    shutil.copytree("behind", "abreast")
    facts = described("abreast")
    assert "overloaded" in warning_codes(facts) and "client-bound" not in warning_codes(facts)
    facts["warnings"], facts["totals"]["never_started"] = [], 0
    Path("abreast/run.json").write_text(json.dumps(facts))
    Path("replace.sh").write_text(f"""
        case $PGTALLY_RUN_DIR in *-full-speed) rate=0;; *) rate=${{PGTALLY_RUN_DIR##*-rate}};; esac
        cp $(awk "BEGIN {{ print ($rate < {limit} ? \\"abreast\\" : \\"behind\\") }}")/* \\
            "$PGTALLY_RUN_DIR"
        """)
    done = sweep(server, "--capacity", "p50<10s", "--rounds", 1, "--after", "sh replace.sh",
                 "--", *idle, "-T", 0.01)
    assert "but the client is the limit" in done.stderr
    assert summary("exp")["capacity_tps"] == pytest.approx(limit, rel=0.03)
    assert "client-bound" in warning_codes(summary("exp"))


@pytest.mark.parametrize("script, limit, finding", [
    ("SELECT pg_sleep(0.002)", "p99<1ms", "p99 "),
    ("SELECT pg_sleep(0.002), 1 / :client_id", "p99<1s", "% lost"),
])
def test_a_limit_that_never_holds_is_said(server, script, limit, finding):
    Path("sleep.sql").write_text(script)
    done = sweep(server, "--capacity", limit, "--rounds", 1,
                 "--", *SLEEP, "-c", 4, "-T", 0.3, "--continue-on-error", "--random-seed", 1,
                 status=2)
    reason = manifest()["runs"][0]["reason"]
    assert "even the lowest rate" in reason and finding in reason and reason in done.stderr
    assert len(os.listdir("exp/trials/001-exp-round1")) >= 4


@pytest.mark.parametrize("arguments, message", [
    (["--capacity", "p99<+5%", "--", "-T", 1], "not a limit"),
    (["--capacity", "tps>100", "--", "-T", 1], "not a limit"),
    (["--capacity", "p99<20", "--", "-T", 1], "'p99<20ms'"),
    (["--capacity", "p99<20ms"], "needs -T"),
    (["--capacity", "p99<20ms", "--", "-T", 1, "-R", 5], "chooses the rates"),
    (["--capacity", "p99<20ms", "--arm", "a", "--arm", "b", "--turn", "auto"], "cannot go with"),
])
def test_a_bad_plan_is_refused(arguments, message):
    assert message in pgtally("sweep", "-o", "exp", *arguments, status=1).stderr
