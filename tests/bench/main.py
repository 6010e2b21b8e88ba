"""`make bench`: measures the chosen cases, prints a table, and fails if a floor is missed."""
import argparse
import importlib
import sys
from pathlib import Path

from measure import BenchError, Case, Row, note, table

NOT_SUITES = {"main", "measure"}


def all_cases() -> list[Case]:
    names = sorted({path.stem for path in Path(__file__).parent.glob("*.py")} - NOT_SUITES)
    return [case for name in names for case in getattr(importlib.import_module(name), "CASES", [])]


def main() -> int:
    cases = all_cases()
    parser = argparse.ArgumentParser(epilog="cases: " + " ".join(case.name for case in cases))
    parser.add_argument("--runs", type=int, default=5, help="runs of each side (default: 5)")
    parser.add_argument("prefixes", nargs="*", metavar="CASE", help="a case's name, or its start")
    arguments = parser.parse_args()
    if arguments.runs < 1:
        parser.error("--runs must be 1 or more")
    for prefix in arguments.prefixes:
        if not any(case.name.startswith(prefix) for case in cases):
            parser.error(f"no case starts with {prefix}; {parser.epilog}")

    rows: list[Row] = []
    unmeasured = 0
    for case in cases:
        if case.name.startswith(tuple(arguments.prefixes or [""])):
            note(f"measuring {case.name}")
            try:
                rows.extend(case.measure(arguments.runs))
            except BenchError as error:
                note(f"{case.name}: {error}")
                unmeasured += 1
    print(table(rows))
    return 0 if unmeasured == 0 and all(row.keeps_floor for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
