"""The demo, shortened: what it shows, and that it leaves no server or folder behind."""
import contextlib
import json
import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness import PGTALLY, ROOT, pgtally, run, start, summaries, wait_until

DEMO = ROOT / "scripts" / "demo.sh"


@pytest.fixture
def scratch():
    """The demo's TMPDIR. Afterwards it must be empty, with no process working in it."""
    folder = Path(tempfile.mkdtemp(prefix="pgtally-", dir="/tmp"))
    folder.chmod(0o755)
    yield folder
    try:
        assert list(folder.iterdir()) == []
        wait_until(lambda: not any(str(folder) in place for place in working_folders()), 20)
    finally:
        shutil.rmtree(folder)


def working_folders():
    for link in Path("/proc").glob("[0-9]*/cwd"):
        with contextlib.suppress(OSError):
            yield os.readlink(link)


def test_the_demo_compares_two_servers_whatever_the_pg_variables_say(scratch):
    Path("demo/runs").mkdir(parents=True)
    Path("demo/runs/from-last-time").touch()
    misleading = {"PGHOST": "/nonexistent", "PGPORT": "1", "PGUSER": "x", "PGDATABASE": "x",
                  "PGSERVICE": "none", "PGOPTIONS": "-c none=1", "PGDATA": "/nonexistent"}
    done = run(DEMO, PGTALLY, "demo",
               env={"TMPDIR": scratch, "DEMO_ROUNDS": 2, "DEMO_SECONDS": 1, **misleading})
    assert Path("demo/comparison.txt").read_text() in done.stdout
    assert "synchronous_commit" in Path("demo/report.html").read_text()
    for chart in ("cdf", "lag", "timeline", "waits"):
        assert "durable" in Path(f"demo/{chart}.svg").read_text()
    (comparison,) = json.loads(pgtally("compare", "--json", "demo/runs").stdout)["comparisons"]
    assert comparison["paired"] and comparison["runs"] == 2
    # Whatever the disk, a commit that flushes the WAL first waits for commit_delay.
    assert all(r["service_ms"]["max"] >= 1 for r in summaries("demo/runs/*-durable-*"))


@pytest.mark.parametrize("moment, number, kill", [
    ("pgtally-*/durable/data", signal.SIGINT, os.killpg),
    ("demo/runs/*/running/run.json", signal.SIGINT, os.killpg),
    ("demo/runs/*/running/run.json", signal.SIGTERM, os.kill),
])
def test_an_interrupted_demo_cleans_up(scratch, moment, number, kill):
    process = start("env", "--default-signal", DEMO, PGTALLY, "demo", start_new_session=True,
                    env={"TMPDIR": scratch, "DEMO_SECONDS": 600})
    try:
        wait_until(lambda: any(scratch.glob(moment)) or any(Path().glob(moment)), 180)
    finally:
        kill(process.pid, number)
        process.communicate(timeout=120)
    assert process.returncode == 128 + number
