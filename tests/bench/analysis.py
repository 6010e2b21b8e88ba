"""Reading logs, against DuckDB and Polars: 15M rows with lag, over 12 hours, in 8 files.

Each side gives the count, and the mean and percentiles of latency and of lag, with two threads.
No time counts unless the answers agree.
"""
import json
import math
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from measure import (BUILD, PGTALLY, ROOT, WORK, BenchError, Case, Row, Usage, interleave, median,
                     note, peer, run)

ROWS = 15_000_000
THREADS = 2
PERCENTS = (50, 90, 95, 99, 99.9, 99.99)
COLUMNS = ("client", "number", "latency", "script", "seconds", "micros", "lag")
MEMORY_MB = 64

# Median in ms and sigma of log-normal latencies. The second is chosen so that the CDFs cross.
CROSSOVER_MS = 4.0
MASTER = (2.5, 0.7)
PATCHED = (CROSSOVER_MS * math.exp(-0.4 * math.log(CROSSOVER_MS / MASTER[0]) / MASTER[1]), 0.4)

POLARS_PROGRAM = f"""
import sys
import polars as pl
rows = pl.scan_csv(sys.argv[1], separator=" ", has_header=False,
                   schema={{name: pl.Int32 for name in {COLUMNS}}})
figures = [pl.len()]
for name in ("latency", "lag"):
    figures += [pl.col(name).mean()]
    figures += [pl.col(name).quantile(percent / 100).alias(f"{{name}} {{percent}}")
                for percent in {PERCENTS}]
print(*rows.select(figures).collect().row(0), sep=",")
"""


def make(*targets: object) -> None:
    run(["make", "-C", ROOT, f"BUILD={BUILD}", *targets])


def prepared(name: str, fill: Callable[[Path], object]) -> Path:
    """A folder of inputs, filled the first time it is needed."""
    folder = WORK / "logs" / name
    if not folder.exists():
        note(f"writing {folder}")
        partial_folder = folder.with_suffix(".partial")
        shutil.rmtree(partial_folder, ignore_errors=True)
        partial_folder.mkdir(parents=True)
        fill(partial_folder)
        partial_folder.rename(folder)
    return folder


def logs(name: str, rows: int, shape: tuple[float, float]) -> Path:
    make(BUILD / "make_log")
    return prepared(name, lambda folder: run([BUILD / "make_log", folder, rows, *shape]))


def plain() -> Path:
    return logs("master", ROWS, MASTER)


def derived(name: str, script: str, source: Callable[[], Path]) -> Path:
    """What a shell script, started in an empty folder, makes of the folder "$1"."""
    return prepared(name, lambda folder: run(["sh", "-ec", script, "sh", source()], cwd=folder))


def gzipped() -> Path:
    return derived("gzip", f'cp "$1"/* .; ls | xargs -P {THREADS} -n 1 gzip', plain)


def one_plain() -> Path:
    return derived("one-plain", 'cat "$1"/* >all.log', plain)


def one_gzipped() -> Path:
    return derived("one-gzip", 'cat "$1"/* >all.log.gz', gzipped)


def archived() -> Path:
    return derived("archive", 'tar -czf logs.tgz -C "$1" .', plain)


def run_pgtally(*inputs: Path) -> Usage:
    return run([PGTALLY, "summary", "--json", "--threads", THREADS, *inputs])


def run_duckdb(program: Path, folder: Path) -> Usage:
    columns = ", ".join(f"'{name}': 'INTEGER'" for name in COLUMNS)
    shares = [round(percent / 100, 6) for percent in PERCENTS]
    figures = ", ".join(f"avg({name}), array_to_string(quantile_disc({name}, {shares}), ',')"
                        for name in ("latency", "lag"))
    pattern = str(folder / "*").replace("'", "''")
    return run([program, "-list", "-separator", ",", "-noheader", "-c",
                f"SET threads = {THREADS}; SET enable_progress_bar = false; "
                f"SELECT count(*), {figures} FROM read_csv('{pattern}', delim = ' ', "
                f"header = false, auto_detect = false, columns = {{{columns}}})"])


def run_polars(python: Path, folder: Path) -> Usage:
    return run([python, "-c", POLARS_PROGRAM, folder / "*"], {"POLARS_MAX_THREADS": str(THREADS)})


def has_polars(python: Path) -> bool:
    return subprocess.run([python, "-c", "import polars"], capture_output=True).returncode == 0


def check_answers(ours: Usage, name: str, theirs: Usage) -> None:
    """Percentiles may differ by our histogram's 0.01%, and by Polars' other rounding of ranks."""
    (summary,) = json.loads(ours.stdout)["runs"]
    keys = ["mean", *(f"p{percent}" for percent in PERCENTS)]
    figures = [summary[measure][key] * 1000 for measure in ("latency_ms", "lag_ms") for key in keys]
    rows, *expected = map(float, theirs.stdout.split(","))
    if summary["rows"] != rows or not all(math.isclose(figure, value, rel_tol=2e-4)
                                          for figure, value in zip(figures, expected, strict=True)):
        raise BenchError(f"pgtally gives {summary['rows']} rows and {figures}, but {name} gives "
                         f"{theirs.stdout}")


def wall_s(usage: Usage) -> float:
    return usage.wall_s


def peak_mb(usage: Usage) -> float:
    return usage.peak_mb


def race(title: str, speedup: float, ours: Callable[[], Path], theirs: Callable[[], Path],
         runs: int) -> Iterator[Row]:
    duckdb = peer("DUCKDB", "duckdb", ["duckdb-cli"])
    python = peer("POLARS_PYTHON", "python", ["polars"], suits=has_polars)
    samples = interleave(runs, {"pgtally": partial(run_pgtally, ours()),
                                "DuckDB": partial(run_duckdb, duckdb, theirs()),
                                "Polars": partial(run_polars, python, theirs())})
    own = samples.pop("pgtally")
    for name, usages in samples.items():
        check_answers(own[0], name, usages[0])
        yield Row(f"{title}, against {name}", "s", median(own, wall_s), median(usages, wall_s),
                  at_most=1 / speedup)
    yield Row(f"{title}: peak memory, against the leaner peer", "MB", median(own, peak_mb),
              min(median(usages, peak_mb) for usages in samples.values()))
    yield Row(f"{title}: peak memory", "MB", median(own, peak_mb), at_most=MEMORY_MB)


def growth(runs: int) -> Iterator[Row]:
    """The large logs take 5.8 GB, and are removed afterwards. The bounds allow for noise."""
    large = logs("large", 10 * ROWS, MASTER)
    try:
        samples = interleave(runs, {"small": partial(run_pgtally, plain()),
                                    "large": partial(run_pgtally, large)})
    finally:
        shutil.rmtree(large)
    if json.loads(samples["large"][0].stdout)["runs"][0]["rows"] != 10 * ROWS:
        raise BenchError("pgtally miscounted the large logs")
    yield Row("150M rows against 15M: time", "s", median(samples["large"], wall_s),
              median(samples["small"], wall_s), at_most=11)
    yield Row("150M rows against 15M: peak memory", "MB", median(samples["large"], peak_mb),
              median(samples["small"], peak_mb), at_most=1.1)


def run_directory(runs: int) -> Iterator[Row]:
    folder = BUILD / "long-runs" / "master"
    make("long-runs")
    usages = [run_pgtally(folder) for _ in range(runs)]
    yield Row("summary of a 12-hour run directory", "s", median(usages, wall_s), at_most=1)
    yield Row("the same: peak memory", "MB", median(usages, peak_mb), at_most=MEMORY_MB)


def crossover(runs: int) -> Iterator[Row]:
    sides = [plain(), logs("patched", ROWS, PATCHED)]

    def compare_and_plot() -> tuple[Usage, Usage]:
        with tempfile.TemporaryDirectory() as charts:
            return (run([PGTALLY, "compare", "--json", "--threads", THREADS, *sides]),
                    run([PGTALLY, "plot", "all", "--threads", THREADS, *sides, "-o", charts]))

    samples = [compare_and_plot() for _ in range(runs)]
    found = json.loads(samples[0][0].stdout)["comparisons"][0]["crossovers"]
    if [point["faster_above"] for point in found] != ["patched"]:
        raise BenchError(f"expected one crossover, with patched faster above it, but got {found}")
    yield Row("two 12-hour logs: error of the crossover", "%",
              abs(found[0]["latency_ms"] / CROSSOVER_MS - 1) * 100, at_most=10)
    yield Row("two 12-hour logs: compare and all charts", "s",
              median(samples, lambda pair: pair[0].wall_s + pair[1].wall_s), at_most=10)


CASES = [
    Case("analysis-plain", partial(race, "8 plain logs", 4, plain, plain)),
    Case("analysis-gzip", partial(race, "8 gzipped logs", 4, gzipped, gzipped)),
    Case("analysis-one-plain", partial(race, "one plain log", 3, one_plain, one_plain)),
    Case("analysis-one-gzip", partial(race, "one gzipped log", 3, one_gzipped, one_gzipped)),
    # Neither peer reads tar, so they get the same rows as one gzipped file.
    Case("analysis-archive", partial(race, "one tar.gz", 3, archived, one_gzipped)),
    Case("analysis-growth", growth),
    Case("analysis-run-directory", run_directory),
    Case("analysis-crossover", crossover),
]
