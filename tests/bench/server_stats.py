"""What --server-stats costs: the processor time of its backend and of its thread."""
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from os import environ
from pathlib import Path

from measure import RUNNER, BenchError, Case, Row, run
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


CASES = [Case("server-stats", cost)]
