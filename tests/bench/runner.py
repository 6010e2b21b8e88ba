"""pgtally-run against pgbench 18, on one throwaway server.

At full speed, 80% of the client's time is the kernel's, 13% libpq's and libc's, and 6% ours, so the
ratio of CPU time could not fall below 0.86. Half of the time goes to waking the backend and being
switched out for it, at a cost that differs between hosts. A higher priority, SCHED_BATCH and
pinning gain no more than the noise between runs.
"""
import atexit
import functools
import re
import shutil
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from os import environ
from pathlib import Path

from measure import ROOT, RUNNER, BenchError, Case, Row, Usage, interleave, median, peer, run

SERVER_SH = ROOT / "scripts" / "server.sh"
# The expressions of the built-in TPC-B script, without its SQL.
SET_ONLY = r"""
\set aid random(1, 100000 * :scale)
\set bid random(1, 1 * :scale)
\set tid random(1, 10 * :scale)
\set delta random(-5000, 5000)
"""


@dataclass(frozen=True)
class Outcome:
    usage: Usage
    transactions: int
    tps: float
    median_lag_us: float | None

    @property
    def cpu_us(self) -> float:
        """For each transaction. It includes starting up, connecting and writing the logs."""
        return self.usage.cpu_s * 1e6 / self.transactions


@functools.cache
def pgbench() -> Path:
    return peer("PGBENCH18", "pgbench", ["postgresql=18"],
                lambda path: " 18." in run([path, "--version"]).stdout)


@functools.cache
def server() -> Path:
    """The folder of a server with pgbench's tables, which runs until we exit."""
    folder = Path(tempfile.mkdtemp(prefix="pgtally-", dir="/tmp"))
    atexit.register(shutil.rmtree, folder)
    atexit.register(run, [SERVER_SH, "stop", folder])
    run([SERVER_SH, "create", folder, "fsync=off", "max_connections=520", "shared_buffers=256MB"],
        env={"PG_BINDIR": environ.get("PG_BINDIR", "")})
    run([RUNNER, "-i", "-q", "-s", 10, "-h", folder, "-U", "postgres", "-p", 5432, "postgres"])
    (folder / "set.sql").write_text(SET_ONLY)
    return folder


def printed(pattern: str, usage: Usage) -> str:
    found = re.search(pattern, usage.stdout)
    if found is None:
        raise BenchError(f"the summary lacks \"{pattern}\":\n{usage.stdout}")
    return found[1]


def median_lag_us(folder: Path) -> float:
    return statistics.median(int(line.split()[6]) for log in folder.glob("pgbench_log.*")
                             for line in log.read_text().splitlines())


def drive(program: Path, options: Sequence[object]) -> Outcome:
    """Runs either program in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        usage = run([program, "-n", "-h", server(), "-U", "postgres", "-p", 5432, *options,
                     "postgres"], cwd=Path(folder))
        return Outcome(usage, int(printed(r"actually processed: (\d+)", usage)),
                       float(printed(r"tps = ([\d.]+)", usage)),
                       median_lag_us(Path(folder)) if "-l" in options and "-R" in options else None)


def contest(runs: int, options: Sequence[object], figure: Callable[[Outcome], float],
            share: float | None = None, seconds: int = 5) -> tuple[float, float]:
    """Our figure and pgbench's in the round with the median ratio, since the machine's speed drifts
    between rounds. With a share, we write a run directory and it a plain log."""
    ours = theirs = [*options, "-T", seconds]
    if share is not None:
        sampling = ["--sampling-rate", share] if share < 1 else []
        ours, theirs = [*ours, *sampling, "-o", "run"], [*theirs, *sampling, "-l"]
    rival = pgbench()
    outcomes = interleave(runs, {"ours": lambda: drive(RUNNER, ours),
                                 "pgbench": lambda: drive(rival, theirs)})
    rounds = zip(map(figure, outcomes["ours"]), map(figure, outcomes["pgbench"]))
    return sorted(rounds, key=lambda pair: pair[0] / pair[1])[runs // 2]


def select_cpu(runs: int, share: float) -> Iterator[Row]:
    """Many short runs, since the figure drifts with where the kernel puts the processes."""
    figures = contest(9 * runs, ["-S", "-M", "prepared", "-c", 16], lambda one: one.cpu_us, share,
                      seconds=3)
    yield Row(f"CPU a transaction, -S -M prepared -c 16, {share:.0%} logged", "us", *figures,
              at_most=0.95)


def many_clients_cpu(runs: int) -> Iterator[Row]:
    figures = contest(runs, ["-S", "-M", "prepared", "-c", 500, "-R", 2000],
                      lambda one: one.cpu_us, seconds=10)
    yield Row("CPU a transaction, -c 500 -R 2000", "us", *figures, at_most=0.7, goal=0.6)


def lag(runs: int) -> Iterator[Row]:
    def logged_lag(outcome: Outcome) -> float:
        assert outcome.median_lag_us is not None
        return outcome.median_lag_us

    figures = contest(runs, ["-S", "-M", "prepared", "-c", 4, "-R", 2000, "-l"], logged_lag)
    yield Row("median schedule lag, -c 4 -R 2000", "us", *figures, at_most=0.55, goal=0.5)


def fixed_rate(runs: int) -> Iterator[Row]:
    """What a plain rate delivers, and what a ramp, --reconnect and --deadline add to its cost."""
    load = ["-S", "-M", "prepared", "-c", 16]
    figures = contest(runs, [*load, "-R", 10_000], lambda one: one.tps)
    yield Row("tps delivered, -c 16 -R 10000", "tps", *figures, at_least=0.98)
    load += ["-T", 3, "--sampling-rate", "5%", "-o", "run"]
    outcomes = interleave(2 * runs, {
        "plain": lambda: drive(RUNNER, [*load, "-R", 10_000]),
        "guarded": lambda: drive(RUNNER, [*load, "-R", "9900..10100", "--reconnect",
                                          "--deadline", "1s"])})
    guarded, plain = (median(outcomes[side], lambda one: one.cpu_us)
                      for side in ("guarded", "plain"))
    yield Row("CPU a transaction, a ramp with --reconnect --deadline, against without", "us",
              guarded, plain, at_most=1.2, goal=1.1)


def script_speed(runs: int) -> Iterator[Row]:
    figures = contest(runs, ["-f", server() / "set.sql", "-c", 2, "-j", 2],
                      lambda one: one.tps / 1e6, 0.05)
    yield Row(r"transactions a second, only \set, -j 2, 5% logged", "M", *figures,
              at_least=3.5, goal=2)


def memory(_: int) -> Iterator[Row]:
    """One run a side: peak memory hardly varies, and the long run takes a while."""
    def peak_mb(transactions: int) -> float:
        return drive(RUNNER, ["-f", server() / "set.sql", "-c", 32, "-j", 8, "-t",
                              transactions // 32, "--sampling-rate", "5%", "-o", "run"]
                     ).usage.peak_mb

    short, long = peak_mb(3_000_000), peak_mb(300_000_000)
    yield Row("peak memory, -c 32 -j 8, 300M transactions", "MB", long, at_most=40, goal=64)
    yield Row("the same, against 3M transactions", "MB", long, short, at_most=1.2, goal=1.1)


CASES = [
    Case("run-cpu-sampled", lambda runs: select_cpu(runs, 0.05)),
    Case("run-cpu-logged", lambda runs: select_cpu(runs, 1)),
    Case("run-cpu-clients", many_clients_cpu),
    Case("run-lag", lag),
    Case("run-rate", fixed_rate),
    Case("run-script", script_speed),
    Case("run-memory", memory),
]
