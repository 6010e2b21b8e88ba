"""Comparing saved outputs in many cells. No time counts unless the ratios are right."""
import json
import math
import statistics
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from random import Random

from measure import PGTALLY, BenchError, Case, Row, Usage, interleave, median, run
from saved_output import saved_output

Rates = dict[tuple[str, str, int], list[float]]  # by build, workload and clients


def write_tree(folder: Path, builds: int, workloads: int, clients: int, repeats: int) -> Rates:
    """A subfolder for each build, in which one cell in ten gains or loses."""
    random = Random(1)
    rates: Rates = {}
    for build, workload, count in product(range(builds), range(workloads), range(1, clients + 1)):
        change = random.choice([0.5, 2] + [1] * 18) if build > 0 else 1
        values = [round(1000 * count * change * random.lognormvariate(0, 0.02), 6)
                  for _ in range(repeats)]
        rates[f"v{build}", f"w{workload}.sql", count] = values
        (folder / f"v{build}").mkdir(parents=True, exist_ok=True)
        for repeat, tps in enumerate(values):
            (folder / f"v{build}" / f"w{workload}-c{count}-{repeat}.txt").write_text(
                saved_output(tps, count, workload=f"w{workload}.sql"))
    return rates


def compare(folder: Path) -> Usage:
    return run([PGTALLY, "compare", *sorted(folder.iterdir())])


def check(folder: Path, rates: Rates) -> None:
    found = json.loads(run([PGTALLY, "compare", "--json", *sorted(folder.iterdir())]).stdout)
    ratios = {}
    for one in found["comparisons"]:
        key = one["label"], one["cell"]["workload"], int(one["cell"]["client"])
        ratios[key] = one["metrics"]["tps"]["ratio"]
    for (build, workload, count), values in rates.items():
        ratio = (statistics.geometric_mean(values)
                 / statistics.geometric_mean(rates["v0", workload, count]))
        if build != "v0" and not math.isclose(ratios.get((build, workload, count), 0), ratio):
            raise BenchError(f"the ratio of {build} at {workload}, {count} clients is not {ratio}")


def seconds(runs: int, *shapes: tuple[int, int, int, int]) -> list[float]:
    with tempfile.TemporaryDirectory() as scratch:
        folders = [Path(scratch, str(index)) for index in range(len(shapes))]
        for folder, shape in zip(folders, shapes):
            check(folder, write_tree(folder, *shape))
        samples = interleave(runs, {folder.name: partial(compare, folder) for folder in folders})
    return [median(usages, lambda usage: usage.wall_s) for usages in samples.values()]


def many_cells(runs: int) -> Iterator[Row]:
    small, large = seconds(runs, (2, 5, 100, 2), (2, 50, 100, 2))
    yield Row("compare 10,000 a side in 5,000 cells", "s", large, at_most=4, goal=3)
    yield Row("the same, against 500 cells", "s", large, small, at_most=15, goal=12)


def tree(runs: int) -> Iterator[Row]:
    (taken,) = seconds(runs, (3, 6, 12, 5))
    yield Row("compare 3 builds x 6 workloads x 12 client counts x 5", "s", taken,
              at_most=0.4, goal=1)


CASES = [Case("compare-cells", many_cells), Case("compare-tree", tree)]
