"""The only way in which a test can be excused: the machine stood still while it ran.

A test runs once and asserts fixed bounds. If an assertion about time fails, and a watcher outside
the programs under test saw the machine stand still for long enough to explain that, the test is
reported as skipped, with the reason. A session with more than a few such skips fails.

A skip ends the test, so put the assertions that no stall can break first.
"""
import math
import os
import tempfile
import threading
import time
from contextlib import contextmanager

import pytest

TICK_S = 0.02
# Being later than this is more than waiting one's turn on a busy processor.
LATE_S = 0.04
MAX_WATCHED_CPUS = 8
MAX_EXCUSED = 5
EXCUSED = "excused by a stall"


def use_the_disk():
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(b"x")


class Stalls:
    """Notes when a short nap took long. One thread naps on each processor, since a hypervisor may
    hold back just one, and another writes a file after each nap. Times are Unix times."""

    def __init__(self):
        allowed = os.sched_getaffinity(0)
        posts = [({cpu}, lambda: None) for cpu in sorted(allowed)[:MAX_WATCHED_CPUS]]
        posts.append((allowed, use_the_disk))
        self._spans = []
        self._due = [time.time() + TICK_S] * len(posts)
        self._ended = threading.Event()
        self._watchers = [threading.Thread(target=self._watch, args=[index, *post])
                          for index, post in enumerate(posts)]

    def __enter__(self):
        for watcher in self._watchers:
            watcher.start()
        return self

    def __exit__(self, *_):
        self._ended.set()
        for watcher in self._watchers:
            watcher.join()

    def _watch(self, index, cpus, chore):
        os.sched_setaffinity(0, cpus)  # of this thread only
        while not self._ended.wait(TICK_S):
            chore()
            now = time.time()
            self._note(self._spans, self._due[index], now)
            self._due[index] = now + TICK_S

    @staticmethod
    def _note(spans, due, now):
        if now - due > LATE_S:
            spans.append((due - TICK_S, now))

    def _lengths(self, begin, end):
        # A watcher may not have woken yet from a stall that the caller has.
        now, dues, spans = time.time(), list(self._due), list(self._spans)
        for due in dues:
            self._note(spans, due, now)
        joined = []
        for first, last in sorted(spans):
            if joined and first <= joined[-1][1]:
                joined[-1][1] = max(joined[-1][1], last)
            else:
                joined.append([first, last])
        return [max(0, min(last, end) - max(first, begin)) for first, last in joined]

    @contextmanager
    def excuse(self, needed_s, begin=0, end=math.inf, unbroken=False, symptom=None):
        """Turns a failed assertion in the block into a skip, if the machine stood still for
        `needed_s` between `begin` and `end`: in all, or with `unbroken` in a single stall.

        For a block that does much, `symptom` narrows this to the failures that a stall can cause.
        It is a function of the failure's text, and is never an excuse by itself.
        """
        try:
            yield
        except AssertionError as failure:
            lengths = self._lengths(begin, end)
            seen_s = max(lengths, default=0) if unbroken else sum(lengths)
            if seen_s == 0 or seen_s < needed_s or (symptom and not symptom(str(failure))):
                failure.args = (f"{failure}\n(the machine stood still for {seen_s:.2f} s)",)
                raise
            pytest.skip(f"{EXCUSED}: the machine stood still for {seen_s:.2f} s, and "
                        f"{needed_s:.2f} s would explain: {' '.join(str(failure).split())[:200]}")

    def assert_below(self, time_s, bound_s, begin=0, end=math.inf):
        """Only stalls that add up to the excess can excuse it."""
        with self.excuse(time_s - bound_s, begin, end):
            assert time_s < bound_s, f"{time_s:.3f} s is not below {bound_s:.3f} s"


@contextmanager
def excused_by_stall(needed_s, symptom):
    """Stalls.excuse for a whole test, as a decorator."""
    with Stalls() as stalls, stalls.excuse(needed_s, symptom=symptom):
        yield


class ExcuseLimit:
    """A pytest plugin that lists the excused tests, and fails the session if they are too many.
    Under pytest-xdist, the controlling process gets the reports of all workers."""

    def __init__(self):
        self.excused = []

    def pytest_runtest_logreport(self, report):
        if report.skipped and EXCUSED in str(report.longrepr):
            _, _, reason = report.longrepr
            self.excused.append(f"{report.nodeid}: {reason}")

    def pytest_sessionfinish(self, session):
        if len(self.excused) > MAX_EXCUSED and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter):
        for line in self.excused:
            terminalreporter.write_line(line, yellow=True)
        if len(self.excused) > MAX_EXCUSED:
            terminalreporter.write_line(
                f"FAILED: stalls excused {len(self.excused)} tests, and at most {MAX_EXCUSED} may "
                "be. The machine is too unsteady, or the programs are at fault.", red=True)
