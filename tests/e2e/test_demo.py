"""The demo, shortened: what it shows, and that it leaves no server or folder behind."""
import json
import os
import re
import signal
from pathlib import Path

import pytest

from driving import excused_if_a_stall_refuses_turns
from harness import PGTALLY, ROOT, pgtally, run, start, summaries, wait_until

DEMO = ROOT / "scripts" / "demo.sh"
# A healthy demo has no warning. These are true ones, if other tests crowd the machine.
SIGNS_OF_A_BUSY_MACHINE = {"client-bound", "drift", "idle-arm-busy", "lost-transactions",
                           "overloaded", "overrun", "paused", "slow-output", "stall", "uncached",
                           "unfair"}


def assert_nothing_is_left():
    assert list(Path("demo").glob("*/pgtally-*")) == []
    for log in Path("demo").rglob("server.log"):
        assert "is shut down" in log.read_text()


@excused_if_a_stall_refuses_turns
def test_the_demo_compares_two_servers_whatever_the_pg_variables_say():
    Path("demo/runs").mkdir(parents=True)
    Path("demo/runs/from-last-time").touch()
    misleading = {"PGHOST": "/nonexistent", "PGPORT": "1", "PGUSER": "x", "PGDATABASE": "x",
                  "PGSERVICE": "none", "PGOPTIONS": "-c none=1", "PGDATA": "/nonexistent"}
    done = run(DEMO, PGTALLY, "demo",
               env={"DEMO_ROUNDS": 2, "DEMO_SECONDS": 1, **misleading})
    assert_nothing_is_left()
    for name in ("turns", "comparison"):
        for line in Path(f"demo/{name}.txt").read_text().split("\n\n")[0].splitlines():
            assert line in done.stdout
    assert "demo/report.html" in done.stdout
    shown = done.stderr.splitlines()
    assert shown == [line for line in Path("demo/demo.log").read_text().splitlines()
                     if "warning [" in line]
    codes = set(re.findall(r"warning \[(.*?)\]", done.stderr))
    for page in Path("demo").glob("*.html"):
        section = page.read_text().partition('id="warnings"')[2].split("<h2")[0]
        codes |= set(re.findall(r"<tr><td[^>]*>(.*?)</td>", section))
    assert codes <= SIGNS_OF_A_BUSY_MACHINE
    assert "one-customer *" in done.stdout
    assert "Seq Scan on orders" in Path("demo/queries.html").read_text()
    assert "pg_stat_statements" in Path("demo/turns.html").read_text()
    assert "synchronous_commit" in Path("demo/report.html").read_text()
    for chart in ("cdf", "lag", "waits"):
        assert "durable" in Path(f"demo/{chart}.svg").read_text()
    (comparison,) = json.loads(pgtally("compare", "--json", "demo/runs").stdout)["comparisons"]
    assert comparison["paired"] and comparison["runs"] == 2
    # Whatever the disk, a commit that flushes the WAL first waits for commit_delay.
    assert all(r["service_ms"]["max"] >= 10 for r in summaries("demo/runs/*-durable-*"))


@pytest.mark.parametrize("moment, number, kill", [
    ("demo/turns/pgtally-*/1/live", signal.SIGINT, os.killpg),
    ("demo/turns/*/running/1/run.json", signal.SIGINT, os.killpg),
    ("demo/turns/*/running/1/run.json", signal.SIGTERM, os.kill),
])
def test_an_interrupted_demo_cleans_up(moment, number, kill):
    process = start("env", "--default-signal", DEMO, PGTALLY, "demo", start_new_session=True,
                    env={"DEMO_SECONDS": 600})
    try:
        wait_until(lambda: any(Path().glob(moment)), 180)
    finally:
        kill(process.pid, number)
        process.communicate(timeout=120)
    assert process.returncode == 128 + number
    assert_nothing_is_left()
