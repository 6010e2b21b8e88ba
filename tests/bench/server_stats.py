"""What --server-stats costs in processor time and disk space, and how often it blames wrongly."""
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from os import environ
from pathlib import Path

from measure import PGTALLY, RUNNER, BenchError, Case, Row, note, run
from runner import SERVER_SH, server

SECONDS = 5
FIND_BACKEND = ("select pid from pg_stat_activity"
                " where query like '%pg_catalog.pg_%' and pid <> pg_backend_pid()")


def cpu_s(task: Path) -> float:
    return int((task / "schedstat").read_text().split()[0]) / 1e9


def shares_of_a_core(clients: int) -> list[float]:
    """In percent: the backend's, then the thread's."""
    target = ["-h", str(server()), "-U", "postgres", "-p", "5432"]
    bindir = run([SERVER_SH, "bindir"], env={"PG_BINDIR": environ.get("PG_BINDIR", "")}).stdout
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(
            [str(RUNNER), "-n", "-S", "-R", "1000", "-c", str(clients), "-T", str(SECONDS + 3),
             "--server-stats", "-o", f"{folder}/run", *target, "postgres"],
            stdout=subprocess.DEVNULL, env={"LC_ALL": "C"}) as process:
        samples = Path(folder, "run", "server-stats.txt")
        while not (samples.exists() and "sample" in samples.read_text()):
            if process.poll() is not None:
                raise BenchError("the run ended without a sample of the server")
            time.sleep(0.1)
        backend = run([Path(bindir.strip(), "psql"), "-XAtc", FIND_BACKEND, *target]).stdout.strip()
        tasks = [Path("/proc", backend),
                 *(task for task in Path(f"/proc/{process.pid}/task").iterdir()
                   if (task / "comm").read_text().strip() == "server-stats")]
        before = [cpu_s(task) for task in tasks]
        time.sleep(SECONDS)
        return [100 * (cpu_s(task) - earlier) / SECONDS for task, earlier in zip(tasks, before)]


def cost(runs: int) -> Iterator[Row]:
    for clients in (16, 500):
        shares = [shares_of_a_core(clients) for _ in range(runs)]
        for index, side in enumerate(("server", "client")):
            yield Row(f"--server-stats, {clients} clients: {side} CPU", "% of a core",
                      statistics.median(each[index] for each in shares))
        yield Row(f"--server-stats, {clients} clients: both", "% of a core",
                  statistics.median(sum(each) for each in shares),
                  at_most=2 if clients == 16 else None)


def healthy_run(folder: str, *options: object) -> Path:
    run([RUNNER, "-n", *options, "--server-stats", "-o", f"{folder}/run", "-h", server(),
         "-U", "postgres", "-p", 5432, "postgres"])
    return Path(folder, "run")


def size(_: int) -> Iterator[Row]:
    seconds = 20
    with tempfile.TemporaryDirectory() as folder:
        directory = healthy_run(folder, "-c", 16, "-T", seconds)
        files = [directory / name for name in ("server-stats.txt", "tracks.txt", "events.jsonl")]
        # Names are written once, and the two times in a line grow by three digits each.
        lines = [line for file in files if file.exists() for line in file.read_text().splitlines()
                 if not line.startswith(("event ", "track "))]
    yield Row("--server-stats, 12 hours scaled up from 20 s", "MB",
              sum(len(line) + 7 for line in lines) / seconds * 12 * 3600 / 1e6,
              at_most=25, goal=50)


def false_alarms(runs: int) -> Iterator[Row]:
    """Whatever else the machine does meanwhile is a true alarm, so it must be idle."""
    loads = [["-S", "-c", "4"], ["-N", "-c", "4"], ["-S", "-c", "4", "-R", "1000"],
             ["-c", "4", "-R", "200"]]
    found = []
    for load in loads * runs:
        with tempfile.TemporaryDirectory() as folder:
            directory = healthy_run(folder, *load, "--warmup", 1, "-T", 15)
            episodes = json.loads(run([PGTALLY, "summary", "--json", directory]).stdout)[
                "runs"][0]["episodes"]
        found.append(episodes)
        for episode in episodes:
            note(f"{' '.join(load)}: {episode}")
    yield Row(f"healthy runs of 15 s with an episode, of {len(found)}", "runs",
              sum(len(episodes) > 0 for episodes in found))
    yield Row(f"healthy runs of 15 s with something blamed, of {len(found)}", "runs",
              sum(any(episode["evidence"] for episode in episodes) for episodes in found))


CASES = [Case("server-stats-cpu", cost), Case("server-stats-size", size),
         Case("false-alarms", false_alarms)]
