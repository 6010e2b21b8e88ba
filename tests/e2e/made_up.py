"""Writes small pgbench logs and outputs whose figures the tests know."""
import math
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "bench"))
from saved_output import saved_output  # noqa: E402

EPOCH = 1_700_000_000

# Shell, CSV, Markdown and terminal syntax, and a byte that is not UTF-8.
ODD_LABEL = '@a "b", `c` $d |e_ <f> é\n\x1b[31m\udcff'
ODD_LABEL_REPAIRED = ODD_LABEL.replace("\udcff", "\ufffd")


def write_output(path, *rates, clients=8):
    """The output of one ten-second run for each tps."""
    Path(path).write_text("".join(saved_output(tps, clients, threads=2, seconds=10)
                                  for tps in rates))
    return path


def write_log(path, seconds, scripts=1):
    """`seconds` holds each second's latencies in microseconds, or pairs of latency and lag.

    Transactions end evenly through their second. The first starts the run, on a whole second.
    """
    lines = []
    for second, rows in enumerate(seconds):
        for index, row in enumerate(rows):
            latency, *lag = row if isinstance(row, tuple) else (row,)
            micro = (2 * index + 1) * 500_000 // len(rows) if lines else latency
            number = len(lines)
            fields = [number % 4, number // 4 + 1, latency, number % scripts, EPOCH + second, micro]
            lines.append(" ".join(map(str, fields + lag)) + "\n")
    Path(path).write_text("".join(lines))
    return path


def lognormal_seconds(random, median_us, sigma, seconds=40, tps=250):
    """The first transaction is quick, so that no later one starts before it."""
    drawn = [[round(random.lognormvariate(math.log(median_us), sigma)) for _ in range(tps)]
             for _ in range(seconds)]
    drawn[0][:20] = [1000] * 20
    return drawn


def nearest_rank(values, percent):
    return sorted(values)[math.ceil(round(percent / 100 * len(values), 6)) - 1]


def assert_fits_an_email(text):
    for line in text.splitlines():
        assert len(line) <= 72 and line == line.rstrip(), line


def words(text):
    """The text without its layout."""
    return " ".join(text.split())
