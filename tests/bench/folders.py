"""Results folders: the cost of a comparison grows with the number of files, and no faster."""
import json
import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from analysis import peak_mb, prepared, wall_s
from measure import PGTALLY, BenchError, Case, Row, Usage, interleave, median, run
from saved_output import saved_output

GAINS = {"master": 1.0, "patched": 1.1}
CLIENTS = (1, 2, 4, 8, 16, 32, 64, 128, 256, 512)


def write_outputs(count: int, folder: Path) -> None:
    noise = random.Random(1)
    for side, gain in GAINS.items():
        (folder / side).mkdir(parents=True)
        for number in range(count):
            repeat, cell = divmod(number, len(CLIENTS))
            clients = CLIENTS[cell]
            (folder / side / f"c{clients}-{repeat + 1}.txt").write_text(
                saved_output(1000 * clients * gain * noise.gauss(1, 0.02), clients))


def compare(count: int) -> Usage:
    folder = prepared(f"outputs-{count}", partial(write_outputs, count))
    usage = run([PGTALLY, "compare", "--json", folder])
    if json.loads(usage.stdout)["overall"][0]["better"] != len(CLIENTS):
        raise BenchError("pgtally missed a gain in the saved outputs")
    return usage


def many_outputs(runs: int) -> Iterator[Row]:
    samples = interleave(runs, {"few": partial(compare, 1000), "many": partial(compare, 10_000)})
    many_s = median(samples["many"], wall_s)
    yield Row("compare, 10,000 saved outputs a side", "s", many_s, at_most=3)
    yield Row("10,000 saved outputs a side against 1,000", "s", many_s,
              median(samples["few"], wall_s), at_most=15, goal=12)
    yield Row("10,000 saved outputs a side: peak memory", "MB", median(samples["many"], peak_mb),
              at_most=115)


CASES = [Case("many-outputs", many_outputs)]
