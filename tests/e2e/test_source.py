"""Rules of docs/architecture.md that no compiler checks."""
import re
from collections import Counter

from harness import ROOT

SOURCES = [path for top in ("include", "common", "runner", "experiment", "analyze", "plot")
           for path in (ROOT / top).rglob("*.[ch]")]


def test_no_tag_means_two_things():
    tags = Counter(tag for path in SOURCES
                   for tag in re.findall(r"\b(?:struct|enum|union) (\w+) \{", path.read_text()))
    assert tags["run"] == 1
    assert [tag for tag, count in tags.items() if count > 1] == []


def test_the_analysis_includes_nothing_of_the_runner_even_indirectly():
    waiting = [path for path in SOURCES if ROOT / "analyze" in path.parents]
    seen = set(waiting)
    while waiting:
        for name in re.findall(r'#include "(.*)"', waiting.pop().read_text()):
            header = ROOT / name if "/" in name else ROOT / "include" / name
            if header not in seen:
                seen.add(header)
                waiting.append(header)
    assert ROOT / "experiment" / "experiment.h" in seen
    assert [path for path in seen if ROOT / "runner" in path.parents] == []


def test_every_field_of_a_run_has_one_row_in_the_table_of_figures():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "analyze/model/run.h").read_text(), flags=re.S)
    bodies = dict(re.findall(r"^struct (\w+) \{(.*?)^\};", header, re.S | re.M))
    rows = Counter(re.findall(r"\{AT\((.*?)\)", (ROOT / "analyze/model/run_figures.c").read_text()))
    with_rows = {re.sub(r"\[.*", "", row) for row in rows}

    def without_rows(tag, prefix):
        """A member that is a struct has either one row, or a row for each of its own members."""
        for declaration in bodies[tag].split(";")[:-1]:
            names = re.findall(r"(\w+)(?:\[.*?\])*\s*(?:,|$)", declaration)
            inner = re.match(r"\s*struct (\w+) \w", declaration)
            assert names, declaration
            for path in {prefix + name for name in names} - with_rows:
                if inner and inner[1] in bodies:
                    yield from without_rows(inner[1], path + ".")
                else:
                    yield path

    assert list(without_rows("run", "")) == []
    assert [row for row, count in rows.items() if count > 1] == []
