"""What excuses a test, tried on tests of their own in a pytest that stops itself for a while."""
import re
import sys
from pathlib import Path

import pytest

from harness import run
from stalls import MAX_EXCUSED

HERE = Path(__file__).resolve().parent
PRELUDE = """
import os, subprocess, time
import pytest
from stalls import excused_by_stall

def stand_still():
    subprocess.run("kill -STOP $PPID; sleep 0.3; kill -CONT $PPID", shell=True)
"""
CASES = """
def test_passed_in_spite_of_a_stall(stalls):
    stand_still()
    stalls.assert_below(0.9, 1)

def test_skipped_for_a_stall_that_explains_the_excess(stalls):
    stand_still()
    stalls.assert_below(1.2, 1)

def test_failed_after_a_stall_that_is_too_short(stalls):
    stand_still()
    stalls.assert_below(1000, 1)

def test_failed_after_a_stall_at_another_time(stalls):
    stand_still()
    stalls.assert_below(1, 1, begin=time.time() + 1)

def test_failed_outside_the_block(stalls):
    with stalls.excuse(0.2):
        stand_still()
    assert False

def test_failed_by_an_error(stalls):
    with stalls.excuse(0.2):
        stand_still()
        raise KeyError

def test_skipped_for_two_stalls_together(stalls):
    stalls._spans += [(10, 11), (20, 21)]
    with stalls.excuse(1.5, end=30):
        assert False

def test_failed_where_one_long_stall_is_needed(stalls):
    stalls._spans += [(10, 11), (20, 21)]
    with stalls.excuse(1.5, end=30, unbroken=True):
        assert False

def test_failed_since_one_stall_on_two_processors_counts_once(stalls):
    stalls._spans += [(10, 11), (10, 11)]
    with stalls.excuse(1.5, end=30):
        assert False

@excused_by_stall(0.2, lambda failure: "too slow" in failure)
def test_skipped_with_the_symptom():
    stand_still()
    assert False, "too slow"

@excused_by_stall(0.2, lambda failure: "too slow" in failure)
def test_failed_with_another_symptom():
    stand_still()
    assert False, "wrong count"

@excused_by_stall(1000, lambda failure: "too slow" in failure)
def test_failed_with_the_symptom_alone():
    assert False, "too slow"
"""
MANY = """
@pytest.mark.parametrize("number", range({}))
def test_late(stalls, number):
    stalls._spans.append((10, 11))
    stalls.assert_below(1.5, 1)

def test_that_needs_what_is_missing():
    pytest.skip("an ordinary skip")
"""


def run_tests(text, *options, status):
    Path("test_inner.py").write_text(PRELUDE + text)
    return run(sys.executable, "-m", "pytest", "-p", "conftest", "-p", "no:cacheprovider",
               "--basetemp=inner", *options, "test_inner.py", env={"PYTHONPATH": HERE},
               status=status).stdout


def test_only_a_failure_that_a_stall_explains_is_skipped():
    output = run_tests(CASES, "-v", status=1)
    outcomes = re.findall(r"^test_inner.py::test_([a-z]+)\w+ ([A-Z]+)", output, re.MULTILINE)
    assert len(outcomes) == CASES.count("def test_")
    assert all(expected == outcome.lower() for expected, outcome in outcomes), output
    assert re.search(r"explains_the_excess: .*stood still for [\d.]+ s, and 0.20 s would explain: "
                     r"1.200 s is not below 1.000 s", output)


@pytest.mark.parametrize("count, workers, status", [
    (MAX_EXCUSED, 2, 0), (MAX_EXCUSED + 1, 2, 1), (MAX_EXCUSED + 1, 0, 1)])
def test_a_session_with_too_many_excuses_fails(count, workers, status):
    output = run_tests(MANY.format(count), "-n", workers, status=status)
    assert f" {count + 1} skipped in " in output and output.count("would explain") == count
    assert (f"stalls excused {count} tests" in output) == bool(status)


def test_no_test_has_another_way_out():
    """A retry has to catch the failure, and a widened bound has to read the watcher's record."""
    way_out = re.compile(r"except( \(?(AssertionError|Exception|BaseException)\b|:)|"
                         r"(suppress|raises)\(AssertionError|\bxfail\b|\bstalls\._")
    files = [path for path in HERE.glob("*.py") if path.name not in ("stalls.py", "test_stalls.py")]
    assert files and [path.name for path in files if way_out.search(path.read_text())] == []
