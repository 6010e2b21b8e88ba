"""A runner that was not running says so, instead of blaming the server."""
import fcntl
import os
import signal
import time
from pathlib import Path

import pytest

from driving import assert_not_paused, described, finished, pauses, running, script
from harness import summary, wait_until, warning_codes

NAP = "SELECT pg_sleep(0.003)"


def stop_for(process, seconds):
    """Returns for how long it was stopped at most."""
    began = time.monotonic()
    process.send_signal(signal.SIGSTOP)
    wait_until(lambda: ") T " in Path(f"/proc/{process.pid}/stat").read_text())
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)
    return time.monotonic() - began


@pytest.mark.parametrize("turns", [False, True])
def test_a_stopped_runner_records_the_pause(server, turns, stalls):
    options = ["--turn", "100ms", "--arm", "postgres", "--arm", "postgres"] if turns else []
    directories = ["out/1", "out/2"] if turns else ["out"]
    with running(server.start_runner(*script(NAP), "-T", 600, "-o", "out", *options)) as process:
        seconds = Path(directories[0], "seconds.tally")
        wait_until(lambda: seconds.exists() and seconds.stat().st_size > 0)
        earlier = len(pauses(directories[-1]))
        longest_s = stop_for(process, 0.6)
        wait_until(lambda: len(pauses(directories[-1])) > earlier)
        process.send_signal(signal.SIGINT)
        assert "[paused]" in finished(process, 128 + signal.SIGINT).stderr
    for directory in directories:
        assert described(directory)["paused_us"] > 400_000
        assert max(pause["end_us"] - pause["start_us"] for pause in pauses(directory)) >= 500_000
        assert "paused" in warning_codes(summary(directory))
        stalls.assert_below(described(directory)["paused_us"] / 1e6, longest_s + 0.2)
        with stalls.excuse(0.4, unbroken=True):
            assert len(pauses(directory)) == 1


def start_late(server, hold_up, *options):
    """Holds the runner between planning its time and starting its clients, where it prints its
    banner into a pipe that is full."""
    reading, writing = os.pipe()
    os.write(writing, b"\n" * fcntl.fcntl(writing, fcntl.F_GETPIPE_SZ))
    with open(reading) as pipe, running(
            server.start_runner(*script(NAP), *options, "-o", "out", stdout=writing)) as process:
        os.close(writing)
        wait_until(Path("out/run.json").exists)
        hold_up(process)
        pipe.read()
        return finished(process, 0)


def assert_paused_from_the_start(done):
    assert "[paused]" in done.stderr and pauses("out")[0]["start_us"] == 0


def test_a_late_start_of_a_long_run_is_not_blamed_on_the_server(server, stalls):
    start_late(server, lambda _: time.sleep(1), "-R", 50, "-t", 5)
    stalls.assert_below(summary("out")["lag_ms"]["max"] / 1000, 0.5)


@pytest.mark.parametrize("seconds", [0.2, 0.8], ids=["unseen by the heartbeat", "seen"])
def test_a_stall_before_the_clients_start_loses_no_arrival(server, seconds):
    load = ("-R", 400, "-T", seconds, "--random-seed=1")
    assert_paused_from_the_start(start_late(server, lambda _: time.sleep(seconds + 0.05), *load))
    late = summary("out")
    server.runner(*script(NAP), *load, "-o", "prompt")
    prompt = summary("prompt")
    assert late["transactions"] <= 1 and "paused" in warning_codes(late)
    due, usual = (run["transactions"] + run["never_started"] for run in (late, prompt))
    # The prompt run may have moved its schedule by a hundredth of its length.
    assert 200 * seconds < usual <= due <= usual + 12


def test_a_short_stop_before_the_clients_start_is_a_pause(server):
    assert_paused_from_the_start(start_late(server, lambda run: stop_for(run, 0.25), "-t", 1))
    assert described("out")["paused_us"] >= 200_000


def test_a_pause_in_the_warm_up_or_a_stray_sigcont_is_none(server, stalls):
    """The first transaction stops the runner, so that the stop comes early in the warm-up."""
    stopping = script("\\set n :n + 1\n\\if :n = 1\n"
                      "\\shell kill -STOP $PPID; sleep 0.3; kill -CONT $PPID; touch stopped\n"
                      f"\\endif\n{NAP}")
    with running(server.start_runner(*stopping, "-D", "n=0", "--warmup", 3, "-T", 600,
                                     "-o", "out")) as run:
        wait_until(Path("stopped").exists)
        # None may come while it exits: LeakSanitizer stops it then, and would wait for ever.
        while time.time() < described("out")["start_unix_us"] / 1e6 + 0.7:
            run.send_signal(signal.SIGCONT)
            time.sleep(0.07)
        run.send_signal(signal.SIGINT)
        finished(run, 128 + signal.SIGINT)
    assert_not_paused("out", stalls)


def test_a_server_that_stalls_is_no_pause(server, stalls):
    server.runner(*script("SELECT pg_sleep(1)"), "-t", 1, "-o", "out")
    assert_not_paused("out", stalls)
