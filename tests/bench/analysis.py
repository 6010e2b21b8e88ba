"""Reading logs, against DuckDB and Polars: 15M rows with lag, over 12 hours, in 8 files; a
server's csvlog of 1 GB; and a CSV of 5M latencies. A server's stderr log is read against pgBadger.

Each side gives the count, and the mean and percentiles of latency and of lag, with two threads.
No time counts unless the answers agree.

For plain logs, tallying and parsing each take a third of our time; mapping the files, smaller
blocks and prefetching gain nothing. For gzipped logs, inflating takes over half, and libdeflate is
no faster than ISA-L.
"""
import csv
import json
import math
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from measure import (BUILD, PGTALLY, ROOT, WORK, BenchError, Case, Row, Usage, interleave, median,
                     note, peer, run)

ROWS = 15_000_000
THREADS = 2
PERCENTS = (50, 90, 95, 99, 99.9, 99.99)
COLUMNS = ("client", "number", "latency", "script", "seconds", "micros", "lag")
MEMORY_FLOOR_MB = 32
MEMORY_GOAL_MB = 64
START_S = 1_767_225_600
CSVLOG_BYTES = 10**9
CSVLOG_COLUMNS = 26
STDERR_ENTRIES = 500_000
LIST_ROWS = 5_000_000
INTERVALS = 3_000_000
SMALL_LOGS = 1000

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


def check_answers(ours: Usage, name: str, theirs: Usage,
                  measures: tuple[str, ...] = ("latency_ms", "lag_ms")) -> None:
    """Percentiles may differ by our histogram's 0.01%, and by Polars' other rounding of ranks."""
    (summary,) = json.loads(ours.stdout)["runs"]
    keys = ["mean", *(f"p{percent}" for percent in PERCENTS)]
    figures = [summary[measure][key] * 1000 for measure in measures for key in keys]
    rows, *expected = map(float, theirs.stdout.split(","))
    if summary["rows"] != rows or not all(math.isclose(figure, value, rel_tol=2e-4)
                                          for figure, value in zip(figures, expected, strict=True)):
        raise BenchError(f"pgtally gives {summary['rows']} rows and {figures}, but {name} gives "
                         f"{theirs.stdout}")


def wall_s(usage: Usage) -> float:
    return usage.wall_s


def peak_mb(usage: Usage) -> float:
    return usage.peak_mb


def race(title: str, ours: Callable[[], Path], theirs: Callable[[], Path], runs: int, *,
         floor: float, goal: float) -> Iterator[Row]:
    """The floor and the goal say how many times as fast as each peer we are to be."""
    duckdb = peer("DUCKDB", "duckdb", ["duckdb-cli"])
    python = peer("POLARS_PYTHON", "python", ["polars"], suits=has_polars)
    samples = interleave(runs, {"pgtally": partial(run_pgtally, ours()),
                                "DuckDB": partial(run_duckdb, duckdb, theirs()),
                                "Polars": partial(run_polars, python, theirs())})
    own = samples.pop("pgtally")
    for name, usages in samples.items():
        check_answers(own[0], name, usages[0])
        yield Row(f"{title}, speed against {name}", "s", median(own, wall_s),
                  median(usages, wall_s), is_speedup=True, at_least=floor, goal=goal)
    yield Row(f"{title}: peak memory, against the leaner peer", "MB", median(own, peak_mb),
              min(median(usages, peak_mb) for usages in samples.values()))
    yield Row(f"{title}: peak memory", "MB", median(own, peak_mb),
              at_most=MEMORY_FLOOR_MB, goal=MEMORY_GOAL_MB)


def growth(runs: int) -> Iterator[Row]:
    """The large logs take 5.8 GB, and are removed afterwards."""
    large = logs("large", 10 * ROWS, MASTER)
    try:
        samples = interleave(runs, {"small": partial(run_pgtally, plain()),
                                    "large": partial(run_pgtally, large)})
    finally:
        shutil.rmtree(large)
    if json.loads(samples["large"][0].stdout)["runs"][0]["rows"] != 10 * ROWS:
        raise BenchError("pgtally miscounted the large logs")
    yield Row("150M rows against 15M: time", "s", median(samples["large"], wall_s),
              median(samples["small"], wall_s), at_most=14, goal=11)
    yield Row("150M rows against 15M: peak memory", "MB", median(samples["large"], peak_mb),
              median(samples["small"], peak_mb), at_most=1.25, goal=1.1)


def write_csvlog(folder: Path) -> None:
    """What PostgreSQL 15 logs of 32 clients that run pgbench's default script."""
    draw = random.Random(1)
    with (folder / "postgresql.csv").open("w") as log:
        written = number = 0
        while written < CSVLOG_BYTES:
            number += 1
            pid = 4000 + draw.randrange(32)
            aid, delta = draw.randrange(10**7), draw.randrange(-5000, 5000)
            tid, bid = draw.randrange(1000), draw.randrange(100)
            second = time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(START_S + number // 100))
            for step, statement in enumerate((
                    "BEGIN;",
                    f"UPDATE pgbench_accounts SET abalance = abalance + {delta} WHERE aid = {aid};",
                    f"SELECT abalance FROM pgbench_accounts WHERE aid = {aid};",
                    f"UPDATE pgbench_tellers SET tbalance = tbalance + {delta} WHERE tid = {tid};",
                    f"UPDATE pgbench_branches SET bbalance = bbalance + {delta} WHERE bid = {bid};",
                    "INSERT INTO pgbench_history (tid, bid, aid, delta, mtime) "
                    f"VALUES ({tid}, {bid}, {aid}, {delta}, CURRENT_TIMESTAMP);",
                    "END;")):
                written += log.write(
                    f'{second}.{number % 100 * 10 + step:03} UTC,"postgres","bench",{pid},'
                    f'"10.0.0.7:{pid + 40000}",6955b900.{pid:x},{number // 4},'
                    f'"{statement.split()[0].rstrip(";")}",2026-01-01 00:00:00 UTC,'
                    f'{pid % 32}/{number},{number},LOG,00000,'
                    f'"duration: {draw.lognormvariate(-1.5, 0.8):.3f} ms  statement: {statement}"'
                    ',,,,,,,,,"pgbench","client backend",,0\n')


def race_duckdb(title: str, file: Path, select_us: str, runs: int, *, floor: float, goal: float,
                memory_goal_mb: float) -> Iterator[Row]:
    """`select_us` runs in the file's folder, and gives the latencies as a column named us."""
    shares = [round(percent / 100, 6) for percent in PERCENTS]
    query = (f"SET threads = {THREADS}; SET enable_progress_bar = false; "
             f"SELECT count(*), avg(us), array_to_string(quantile_disc(us, {shares}), ',') "
             f"FROM ({select_us})")
    command = [peer("DUCKDB", "duckdb", ["duckdb-cli"]), "-list", "-separator", ",", "-noheader",
               "-c", query]
    samples = interleave(runs, {"pgtally": partial(run_pgtally, file),
                                "DuckDB": partial(run, command, cwd=file.parent)})
    check_answers(samples["pgtally"][0], "DuckDB", samples["DuckDB"][0], ("latency_ms",))
    yield Row(f"{title}, speed against DuckDB", "s", median(samples["pgtally"], wall_s),
              median(samples["DuckDB"], wall_s), is_speedup=True, at_least=floor, goal=goal)
    yield Row(f"{title}: peak memory", "MB", median(samples["pgtally"], peak_mb),
              at_most=MEMORY_FLOOR_MB, goal=memory_goal_mb)


def server_log(runs: int) -> Iterator[Row]:
    """DuckDB only takes the durations, while pgtally also groups the statements by their shape."""
    columns = ", ".join(f"'c{i}': 'VARCHAR'" for i in range(CSVLOG_COLUMNS))
    yield from race_duckdb(
        "1 GB csvlog", prepared("csvlog", write_csvlog) / "postgresql.csv",
        "SELECT split_part(c13, ' ', 2)::DOUBLE * 1000 AS us FROM read_csv('postgresql.csv', "
        f"header = false, auto_detect = false, columns = {{{columns}}}) "
        "WHERE starts_with(c13, 'duration: ')",
        runs, floor=3.6, goal=5, memory_goal_mb=100)


def write_stderr_logs(folder: Path) -> None:
    """The csvlog's first statements as stderr, and as rsyslog keeps them."""
    with ((prepared("csvlog", write_csvlog) / "postgresql.csv").open(newline="") as source,
          (folder / "stderr.log").open("w") as bare, (folder / "syslog.log").open("w") as wrapped):
        for number, row in enumerate(islice(csv.reader(source), STDERR_ENTRIES), 1):
            line = f"{row[0]} [{row[3]}] {row[1]}@{row[2]} LOG:  {row[13]}\n"
            bare.write(line)
            wrapped.write(f"Jan  1 {row[0][11:19]} db1 postgres[{row[3]}]: [{number}-1] {line}")


def stderr_log(runs: int) -> Iterator[Row]:
    """pgBadger is told the format and the prefix. Both group the statements by their shape."""
    pgbadger = peer("PGBADGER", "pgbadger", ["pgbadger"])
    for form in ("stderr", "syslog"):
        log = prepared("stderr", write_stderr_logs) / f"{form}.log"
        samples = interleave(runs, {
            "pgtally": partial(run_pgtally, log),
            "pgBadger": partial(run, [pgbadger, "-q", "-j", THREADS, "-f", form, "-p",
                                      "%m [%p] %u@%d ", "-x", "text", "-o", "-", log])})
        own, theirs = samples.values()
        if (json.loads(own[0].stdout)["runs"][0]["transactions"] != STDERR_ENTRIES
                or f"Number of queries: {STDERR_ENTRIES:,}" not in theirs[0].stdout):
            raise BenchError(f"pgtally or pgBadger miscounted the statements of {log}")
        yield Row(f"{form} log, speed against pgBadger", "s", median(own, wall_s),
                  median(theirs, wall_s), is_speedup=True, at_least=100)


def write_list(folder: Path) -> None:
    """An application's own log. One text in four is quoted, since it has a comma."""
    draw = random.Random(1)
    texts = ("checkout", "search by name", "view product", '"add to cart, as guest"')
    with (folder / "latencies.csv").open("w") as table:
        table.write("timestamp,operation,latency_ms\n")
        for second in range(LIST_ROWS // 500):
            when = time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(START_S + second))
            table.writelines(f"{when}.{ms:03}Z,{draw.choice(texts)},"
                             f"{draw.lognormvariate(0.9, 0.7):.3f}\n" for ms in range(0, 1000, 2))


def latency_list(runs: int) -> Iterator[Row]:
    """DuckDB only takes the latencies, while pgtally also reads the times and makes a series."""
    yield from race_duckdb(
        "CSV of 5M latencies", prepared("list", write_list) / "latencies.csv",
        "SELECT latency_ms * 1000 AS us FROM read_csv('latencies.csv', header = true, "
        "auto_detect = false, "
        "columns = {'timestamp': 'TIMESTAMP', 'operation': 'VARCHAR', 'latency_ms': 'DOUBLE'})",
        runs, floor=2, goal=2, memory_goal_mb=MEMORY_GOAL_MB)


def write_intervals(count: int, threads: int, with_lag: bool, folder: Path) -> None:
    """Aggregated logs in the layout of pgbench 15, with lag and skips, or else in that of 14."""
    draw = random.Random(1)
    tails = []
    for _ in range(9973):
        done, mean_us = draw.randrange(900, 1100), draw.randrange(3000, 9000)
        row = [done, done * mean_us + draw.randrange(done), 2 * done * mean_us**2 + 1,
               draw.randrange(200, 900), draw.randrange(20_000, 900_000)]
        if with_lag:
            row += [done * mean_us // 9, done * mean_us**2 // 20 + 1, draw.randrange(50),
                    draw.randrange(2000, 20_000), draw.randrange(9), 0, 0, 0, 0]
        tails.append(" ".join(map(str, row)))
    for thread in range(threads):
        with (folder / f"pgbench_log.4711{f'.{thread}' if thread else ''}").open("w") as log:
            log.writelines(f"{START_S + i} {tails[i * (thread + 1) % len(tails)]}\n"
                           for i in range(count))


def interval_logs(count: int, threads: int, with_lag: bool) -> Path:
    return prepared(f"intervals-{count}-{threads}{'-lag' if with_lag else ''}",
                    partial(write_intervals, count, threads, with_lag))


def intervals(runs: int) -> Iterator[Row]:
    for title, threads, with_lag in (("one file", 1, False), ("4 files with lag", 4, True)):
        samples = interleave(runs, {
            "small": partial(run_pgtally, interval_logs(INTERVALS // 10, threads, with_lag)),
            "large": partial(run_pgtally, interval_logs(INTERVALS, threads, with_lag))})
        if json.loads(samples["large"][0].stdout)["runs"][0]["rows"] != threads * INTERVALS:
            raise BenchError("pgtally miscounted the intervals")
        yield Row(f"3M intervals, {title}: peak memory", "MB", median(samples["large"], peak_mb),
                  at_most=200)
        yield Row("the same against 300,000: time", "s", median(samples["large"], wall_s),
                  median(samples["small"], wall_s), at_most=15, goal=12)


def small_logs(runs: int) -> Iterator[Row]:
    """Each is two seconds of one thread, with lag, and latencies of up to about 30 ms."""
    def fill(count: int, folder: Path) -> None:
        draw = random.Random(1)
        for pid in range(count):
            (folder / f"pgbench_log.{10_000 + pid}").write_text("".join(
                f"{i % 4} {i // 4 + 1} {300 + int(draw.lognormvariate(7.8, 0.7))} 0 "
                f"{START_S + 10 * pid + i // 1000} {i % 1000 * 1000} {draw.randrange(20, 200)}\n"
                for i in range(2000)))

    few = SMALL_LOGS // 10
    samples = interleave(runs, {
        str(count): partial(run_pgtally, prepared(f"small-{count}", partial(fill, count)))
        for count in (few, SMALL_LOGS)})
    small, large = samples.values()
    if len(json.loads(large[0].stdout)["runs"]) != SMALL_LOGS:
        raise BenchError("pgtally miscounted the small logs")
    yield Row("memory for each log of 2,000 rows", "KB",
              (median(large, peak_mb) - median(small, peak_mb)) * 1024 / (SMALL_LOGS - few),
              at_most=120)
    yield Row("1,000 such logs against 100: time", "s", median(large, wall_s),
              median(small, wall_s), at_most=15, goal=12)


def run_directory(runs: int) -> Iterator[Row]:
    folder = BUILD / "long-runs" / "master"
    make("long-runs")
    usages = [run_pgtally(folder) for _ in range(runs)]
    yield Row("summary of a 12-hour run directory", "s", median(usages, wall_s),
              at_most=0.5, goal=1)
    yield Row("the same: peak memory", "MB", median(usages, peak_mb),
              at_most=MEMORY_FLOOR_MB, goal=MEMORY_GOAL_MB)
    usages = [run([PGTALLY, "export", "metrics", folder]) for _ in range(runs)]
    yield Row("the same: export metrics", "s", median(usages, wall_s), at_most=0.5, goal=1)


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
              median(samples, lambda pair: pair[0].wall_s + pair[1].wall_s), at_most=4, goal=10)


CASES = [
    Case("analysis-plain", partial(race, "8 plain logs", plain, plain, floor=6.2, goal=10)),
    Case("analysis-gzip", partial(race, "8 gzipped logs", gzipped, gzipped, floor=3.8, goal=6)),
    Case("analysis-one-plain",
         partial(race, "one plain log", one_plain, one_plain, floor=5.5, goal=6)),
    Case("analysis-one-gzip",
         partial(race, "one gzipped log", one_gzipped, one_gzipped, floor=2.7, goal=4)),
    # Neither peer reads tar, so they get the same rows as one gzipped file.
    Case("analysis-archive", partial(race, "one tar.gz", archived, one_gzipped, floor=2.7, goal=4)),
    Case("analysis-server-log", server_log),
    Case("analysis-stderr-log", stderr_log),
    Case("analysis-list", latency_list),
    Case("analysis-growth", growth),
    Case("analysis-intervals", intervals),
    Case("analysis-small-logs", small_logs),
    Case("analysis-run-directory", run_directory),
    Case("analysis-crossover", crossover),
]
