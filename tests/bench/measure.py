"""What all benchmarks share: peers, measured commands, interleaved runs and the table of results.

A suite is any module in this folder with a list CASES of Case; main.py finds it.
"""
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PGTALLY_BUILD", ROOT / "build"))
PGTALLY = BUILD / "pgtally"
RUNNER = BUILD / "pgtally-run"
WORK = BUILD / "bench"  # peers and generated inputs, kept between runs

Sample = TypeVar("Sample")


class BenchError(Exception):
    """A case could not be measured. The message says what to do."""


@dataclass(frozen=True)
class Usage:
    """What one command printed and cost, its threads and waited-for children included."""
    stdout: str
    wall_s: float
    cpu_s: float
    peak_mb: float


@dataclass(frozen=True)
class Row:
    """One figure: ours / peer, or ours alone if there is no peer.

    `at_most` and `at_least` are its floor, which guards today's speed with room for a noisy
    machine. Only a missed floor fails. `goal` is what we aim for, if that is another number; it
    points the same way as the floor.
    """
    title: str
    unit: str
    ours: float
    peer: float | None = None
    at_most: float | None = None
    at_least: float | None = None
    goal: float | None = None
    is_speedup: bool = False  # the two are times, and the figure is peer / ours

    @property
    def figure(self) -> float:
        if self.peer is None:
            return self.ours
        return self.peer / self.ours if self.is_speedup else self.ours / self.peer

    @property
    def keeps_floor(self) -> bool:
        return ((self.at_most is None or self.figure <= self.at_most)
                and (self.at_least is None or self.figure >= self.at_least))

    def held_to_goal(self) -> "Row":
        """The same row with its goal in the place of its floor."""
        if self.goal is None:
            return self
        if self.at_most is None:
            return replace(self, at_least=self.goal)
        return replace(self, at_most=self.goal)


@dataclass(frozen=True)
class Case:
    """`measure` gets the number of runs a side."""
    name: str
    measure: Callable[[int], Iterable[Row]]


def note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def run(command: Sequence[object], env: Mapping[str, str] | None = None,
        cwd: Path | None = None) -> Usage:
    """Runs a command to its end. It sees none of the caller's PG variables."""
    words = [str(word) for word in command]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    # A child's peak memory starts from its parent's, so a small program must stand in between.
    timer = shutil.which("time")
    if timer is None:
        raise BenchError("the benchmarks need GNU time; install the package \"time\"")
    with tempfile.TemporaryDirectory() as folder:
        out, err, peak = (Path(folder, name) for name in ("out", "err", "peak"))
        with out.open("w") as stdout, err.open("w") as stderr:
            start = time.perf_counter()
            child = subprocess.Popen([timer, "-f", "%M", "-o", str(peak), *words], cwd=cwd,
                                     env={**inherited, **(env or {})}, stdin=subprocess.DEVNULL,
                                     stdout=stdout, stderr=stderr)
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        if child.returncode != 0:
            raise BenchError(f"{' '.join(words)} failed:\n{err.read_text()}")
        return Usage(out.read_text(), wall_s, usage.ru_utime + usage.ru_stime,
                     int(peak.read_text()) / 1024)


def interleave(runs: int, sides: Mapping[str, Callable[[], Sample]]) -> dict[str, list[Sample]]:
    """Calls each side `runs` times, reversing the order each round so that drift favours none."""
    samples: dict[str, list[Sample]] = {name: [] for name in sides}
    order = list(sides)
    for _ in range(runs):
        for name in order:
            samples[name].append(sides[name]())
        order.reverse()
    return samples


def median(samples: Iterable[Sample], figure: Callable[[Sample], float]) -> float:
    return statistics.median(figure(sample) for sample in samples)


def peer(variable: str, program: str, packages: Sequence[str],
         suits: Callable[[Path], bool] = lambda _: True) -> Path:
    """The program named by `variable`, else a suitable one on PATH, else conda-forge's."""
    if os.environ.get(variable):
        named = shutil.which(os.environ[variable])
        if named is None or not suits(Path(named)):
            raise BenchError(f"{variable}={os.environ[variable]} is not {' '.join(packages)}")
        return Path(named).absolute()
    prefix = WORK / "peers" / variable.lower()
    installed = prefix / "bin" / program
    for candidate in (shutil.which(program), shutil.which(installed)):
        if candidate is not None and suits(Path(candidate)):
            return Path(candidate).absolute()
    if shutil.which("micromamba") is None:
        raise BenchError(f"found no suitable {program} ({' '.join(packages)}); set {variable} to "
                         "one, or install micromamba so that it can be fetched from conda-forge")
    note(f"installing {' '.join(packages)} from conda-forge into {prefix}")
    run(["micromamba", "create", "-y", "-q", "-p", prefix, "--override-channels",
         "-c", "conda-forge", *packages])
    return installed


def amount(value: float, unit: str) -> str:
    return f"{value:,.0f} {unit}" if value >= 1000 else f"{value:.3g} {unit}"


def bounds(row: Row) -> str:
    suffix = f" {row.unit}" if row.peer is None else "x"
    return ", ".join(f"{sign} {bound:g}{suffix}" for sign, bound
                     in ((">=", row.at_least), ("<=", row.at_most)) if bound is not None)


def verdict(row: Row) -> str:
    if not row.keeps_floor:
        return "FLOOR MISSED"
    if not row.held_to_goal().keeps_floor:
        return "ok, short of the goal"
    return "ok" if bounds(row) else ""


def cells(row: Row) -> list[str]:
    versus = ["", ""] if row.peer is None else [amount(row.peer, row.unit), f"{row.figure:.2f}x"]
    return [row.title, amount(row.ours, row.unit), *versus, bounds(row), bounds(row.held_to_goal()),
            verdict(row)]


def table(rows: Iterable[Row]) -> str:
    lines = [["case", "pgtally", "peer", "ratio", "floor", "goal", ""], *map(cells, rows)]
    widths = [max(len(line[column]) for line in lines) for column in range(len(lines[0]))]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:])]).rstrip()
        for line in lines)
