"""What pgtally-run writes and prints, and what survives when things go wrong."""
import contextlib
import glob
import gzip
import os
import pty
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

from driving import assert_not_paused, await_backends, holding, running, script
from harness import (PGBENCH, RUNNER, Server, pgtally, run, start, summary, wait_until,
                     warning_codes)
from run_directory import assert_distribution, description, rows

NO_SQL = "\\set a random(1, 100)\n"
SOMETIMES_FAILS = """\\set a random(1, 3)
do $$ begin if :a = 1 then raise serialization_failure; end if; end $$;
"""


def processed(stdout):
    return int(re.search(r"^number of transactions actually processed: (\d+)", stdout, re.M)[1])


def plain_log_lines():
    return [line for path in sorted(glob.glob("pgbench_log.*"))
            for line in Path(path).read_text().splitlines()]


def next_output(stream):
    assert select.select([stream], [], [], 60)[0], "the awaited output never came"
    output = os.read(stream if isinstance(stream, int) else stream.fileno(), 4096)
    assert output
    return output.decode()


def recorded_s(directory):
    done = pgtally("summary", "--json", directory, status=None)
    return float(re.search(r'"duration_s": ([\d.]+)', done.stdout)[1]) if done.stdout else 0


def start_with_log(server, make_log, *arguments):
    """Starts the runner after a shell command has put something where its -l log will be."""
    return start("sh", "-c", f'{make_log} pgbench_log.$$ && exec "$@"', "sh", RUNNER, "-l",
                 *arguments, env=server.env)


def test_a_sampled_run_counts_what_the_server_counts(server, stalls):
    done = server.runner("-c", 4, "-j", 2, "-t", 1000, "--sampling-rate", "5%", "-o", "run",
                         "--random-seed", 1)
    result = summary("run")
    history = int(server.sql("select count(*) from pgbench_history"))
    assert result["transactions"] == processed(done.stdout) == history == 4000
    assert result["rows"] == len(rows("run")) == pytest.approx(200, abs=60)
    printed_tps = float(done.stdout.split("\ntps = ")[1].split()[0])
    assert result["tps"] == pytest.approx(printed_tps, abs=1e-6)
    assert_not_paused("run", stalls)
    assert sorted(os.listdir("run")) == ["minutes.tally", "run.json", "seconds.tally",
                                         "transactions.log.gz"]


def test_two_shards_add_up_to_the_servers_count(server):
    server.sql("truncate pgbench_history")
    options = ["-n", "-c", 3, "-T", 1, "--start-at", f"{time.time() + 1:.3f}"]
    with contextlib.ExitStack() as stack:
        # The lock makes the shards overlap, even if one of them starts late.
        with holding(server, "lock pgbench_history"):
            shards = [stack.enter_context(running(server.start_runner(
                *options, "--shard", f"{index}/2", "-o", f"run/{index}"))) for index in (1, 2)]
            await_backends(server, "wait_event_type = 'Lock'", 3)
        assert [shard.wait(60) for shard in shards] == [0, 0]
    result = summary("run")
    assert result["transactions"] == int(server.sql("select count(*) from pgbench_history"))
    assert (result["clients"], result["complete"]) == (3, True)


def test_the_printed_table_and_both_logs_agree_with_the_rows(server):
    done = server.runner("-n", "-S", "-c", 3, "-j", 2, "-t", 300, "-R", 3000, "-l", "-o", "run")
    assert sorted(plain_log_lines()) == sorted(
        gzip.decompress(Path("run/transactions.log.gz").read_bytes()).decode().splitlines())
    assert len(glob.glob("pgbench_log.*")) == 2
    theirs, table, ours = done.stdout.split("\n\n")
    assert not re.search("tps = |latency average", table + ours)
    assert re.search(r"client CPU per transaction: [\d.]+ us \(user [\d.]+, system [\d.]+\)", ours)
    heading, *lines = (line.split() for line in table.splitlines())
    assert heading == ["ms", "latency", "service", "lag", "connect"]
    latencies = sorted(row.latency for row in rows("run"))
    printed = {line[0]: float(line[1]) * 1000 for line in lines}
    assert printed["p99"] == pytest.approx(latencies[890], rel=0.001)
    assert printed["max"] == pytest.approx(latencies[-1])
    assert f"latency average = {sum(latencies) / 900000:.3f}"[:-1] in theirs
    assert_distribution(summary("run")["lag_ms"], [row.lag for row in rows("run")], 0.001)


def shape(text):
    """Without the first line, and with each measured figure reduced to its number of decimals."""
    lines = text.split("\n\n")[0].splitlines()[1:]
    return [re.sub(r"\s*\d+\.(\d+)", lambda match: f" #.{len(match[1])}", line) for line in lines]


@pytest.mark.parametrize("options", [
    "-S -t 5 -M prepared -r",
    "-S -t 5 -C",
    "-S -t 5 -R 500 -L 100000 -P 1000",
    "-f fails.sql -t 30 -r --failures-detailed -P 1000",
    "-f other.sql -f fails.sql@0 -t 30 -r --max-tries 0 -L 100000",
    "-f fails.sql@2 -b select -t 30 -r --max-tries 2 --failures-detailed -P 1000",
])
def test_the_summary_starts_with_pgbenchs_lines(server, options):
    script(SOMETIMES_FAILS, "fails.sql")
    script(NO_SQL, "other.sql")
    arguments = ["-n", "--random-seed", 2, *options.split()]
    theirs, ours = (shape(server.run(program, *arguments).stdout) for program in (PGBENCH, RUNNER))
    if int(re.search(r"\d+", run(PGBENCH, "--version").stdout)[0]) < 18:
        # Version 18 has other lines for each script's counts, and other spacing under -r.
        changed = re.compile(r" - (\d+ trans|number|total|lat)")
        theirs, ours = ([line.split() for line in lines if not changed.match(line)]
                        for lines in (theirs, ours))
    assert ours == theirs


@pytest.mark.parametrize("options", ["", "-L 1000", "-R 500"])
def test_a_run_without_a_success_prints_no_latency(server, options):
    arguments = [*script("do $$ begin raise serialization_failure; end $$;"), *options.split()]
    printed = server.runner(*arguments).stdout
    assert "failed transactions: 10 (100.000%)" in printed
    assert not re.search("latency average|latency stddev|avg 0", printed)
    Path("saved.txt").write_text(printed)
    result = summary("saved.txt")
    assert (result["transactions"], result["failed"]) == (0, 10)


def test_progress_lines_extend_pgbenchs(server, stalls):
    done = server.runner("-n", "-S", "-T", 2, "-P", 1, "-R", 200, "-L", 5000, "--max-tries", 2,
                         "-o", "run")
    figure, percentile = r"(\d+\.\d{3})", r"(\d+\.\d{3}|NaN)"
    lines = re.findall(rf"^progress: (\d)\.0 s, (\d+)\.0 tps, lat {figure} ms stddev {figure}, "
                       rf"0 failed, lag {figure} ms, 0 skipped, 0 retried, 0 retries, "
                       rf"p50 {percentile} ms, p99 {percentile} ms$", done.stderr, re.M)
    assert [line[0] for line in lines[:2]] == ["1", "2"]
    for end, tps, mean, _, _, p50, _ in lines[:2]:
        values = sorted(row.latency for row in rows("run") if row.second == int(end) - 1)
        assert int(tps) == len(values)
        with stalls.excuse(0.9):
            assert values
        assert float(mean) * 1000 == pytest.approx(sum(values) / len(values), abs=1)
        assert float(p50) * 1000 == pytest.approx(values[(len(values) - 1) // 2], rel=0.001)


def test_a_terminal_shows_the_time_left(server):
    master, terminal = pty.openpty()
    with running(server.start_runner("-n", "-S", "-T", 600, "-R", 20, stderr=terminal,
                                     env={"TERM": "xterm"})):
        os.close(terminal)
        shown = ""
        while "left" not in shown:
            shown += next_output(master)
    os.close(master)
    assert re.search(r"\rrunning at \d+ tps: \d+%, \d+ min.* left", shown)


def test_aggregated_logs_have_every_interval_and_every_failure(server):
    done = server.runner(*script(SOMETIMES_FAILS), "-c", 2, "-j", 2, "-T", 2, "-R", 300, "-l",
                         "--aggregate-interval", 1, "-o", "run")
    lines = [[int(word) for word in line.split()] for line in plain_log_lines()]
    assert {len(line) for line in lines} == {15}
    assert sum(line[1] for line in lines) == processed(done.stdout)
    logged = [line.split() for line in gzip.open("run/transactions.log.gz", "rt")]
    for epoch in {row[4] for row in logged}:
        values = [int(row[2]) for row in logged if row[4] == epoch and row[2] != "failed"]
        threads = [line for line in lines if line[0] == int(epoch)]
        assert len(threads) == 2
        assert [sum(line[column] for line in threads) for column in (1, 2, 3, 13)] == [
            len(values), sum(values), sum(value**2 for value in values),
            sum(row[4] == epoch and row[2] == "failed" for row in logged)]


def test_a_killed_run_keeps_all_but_its_last_moments(server):
    server.sql("truncate pgbench_history")
    with running(server.start_runner("-n", "-c", 2, "-T", 600, "-R", 300, "-o", "run")):
        wait_until(lambda: recorded_s("run") >= 2)
        assert not summary("run")["complete"]
        before = int(server.sql("select count(*) from pgbench_history"))
        counted_s = time.time() - description("run")["start_unix_us"] / 1e6
        wait_until(lambda: recorded_s("run") >= counted_s + 1)
    result = summary("run")
    assert not result["complete"] and "truncated" in warning_codes(result)
    assert "damaged" not in warning_codes(result)
    assert before - 2 <= result["transactions"]
    written = run("zcat", "run/transactions.log.gz", status=None, text=False).stdout
    Path("whole.log.gz").write_bytes(gzip.compress(written.rpartition(b"\n")[0]))
    kept = [row.latency for row in rows("run", "../whole.log.gz")
            if row.second < result["duration_s"]]
    assert result["transactions"] == len(kept)
    assert_distribution(result["latency_ms"], kept, 0.001)


def test_a_kill_loses_at_most_two_seconds(server, stalls):
    with running(server.start_runner("-n", "-S", "-T", 600, "-R", 300, "-o", "run")):
        wait_until(Path("run/run.json").exists)
        start_s = description("run")["start_unix_us"] / 1e6
        # The worst moment: a second has just ended, and is not written yet.
        time.sleep(max(0, start_s + 3.05 - time.time()))
        killed_s = time.time() - start_s
    stalls.assert_below(killed_s - summary("run")["duration_s"], 2, begin=start_s + 1)
    last_row = run("zcat", "run/transactions.log.gz", status=None).stdout.split("\n")[-2].split()
    last_row_s = int(last_row[4]) + int(last_row[5]) / 1e6 - start_s
    stalls.assert_below(killed_s - last_row_s, 2, begin=start_s + 1)


def test_transactions_reach_the_disk_while_their_worker_is_stuck(server):
    stuck = "\\set n :n + 1\n\\if :n > 5\n\\sleep 600 s\n\\endif\n"
    with running(server.start_runner(*script(stuck), "-D", "n=0", "-t", 9, "-o", "run")):
        wait_until(lambda: recorded_s("run") >= 2 and summary("run")["transactions"] == 5)
    assert len(rows("run")) == 5


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_whole_files(server, number):
    with running(server.start_runner("-n", "-S", "-T", 600, "-R", 500, "-o", "run")) as process:
        wait_until(lambda: recorded_s("run") >= 1)
        process.send_signal(number)
        stdout, _ = process.communicate(timeout=60)
    result = summary("run")
    assert process.returncode == 128 + number
    assert result["transactions"] == processed(stdout) == len(rows("run"))
    assert not result["complete"] and "incomplete" in warning_codes(result)


def test_a_crashed_server_leaves_an_incomplete_run():
    with Server() as own, running(own.start_runner(*script("select 1"), "-T", 600, "-R", 500,
                                                   "-o", "run")) as process:
        wait_until(lambda: recorded_s("run") >= 1)
        own.stop()
        stdout, _ = process.communicate(timeout=60)
    assert process.returncode == 2
    result = summary("run")
    assert result["transactions"] == processed(stdout) and not result["complete"]


def test_a_full_disk_is_reported_at_once_and_spoils_no_figure(server):
    with running(start_with_log(server, "ln -s /dev/full", "-n", "-S", "-T", 600, "-R", 500,
                                "-o", "run")) as process:
        assert "No space left on device" in next_output(process.stderr)
        failed_s = recorded_s("run")
        wait_until(lambda: recorded_s("run") >= failed_s + 1)
        process.terminate()
        assert processed(process.communicate(timeout=60)[0]) == len(rows("run"))
    assert "write-failed" in warning_codes(summary("run"))


def test_a_sample_that_cannot_grow_leaves_the_tallies_right(server):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

    done = server.runner(*script(NO_SQL), "-t", 200000, "-o", "run", status=2,
                         preexec_fn=limit_files)
    assert done.stderr.count("error: cannot write run/transactions.log.gz") == 1
    result = summary("run")
    assert result["transactions"] == processed(done.stdout) == 200000
    assert result["rows"] < 200000 and {"write-failed", "truncated"} <= warning_codes(result)


def test_a_file_size_limit_below_run_json_is_an_output_that_could_not_be_written(server):
    done = server.runner(*script(NO_SQL), "-o", "run", status=2,
                         preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
    assert "cannot write run/run.json: File too large" in done.stderr and not os.path.exists("run")


def test_a_stalled_disk_drops_no_row_and_is_reported(server):
    with running(start_with_log(server, "mkfifo", *script(NO_SQL), "-t", 400000)) as process:
        wait_until(lambda: glob.glob("pgbench_log.*"))
        with open(f"pgbench_log.{process.pid}", "rb") as log:
            assert "slow-output" in next_output(process.stderr)
            assert [int(line.split()[1]) for line in log] == list(range(1, 400001))
        _, stderr = process.communicate(timeout=60)
    assert process.returncode == 0 and "warning [slow-output]: a thread waited" in stderr


def test_only_one_of_several_runs_gets_a_directory(server):
    with contextlib.ExitStack() as stack:
        processes = [stack.enter_context(running(server.start_runner(
            "-n", "-S", "-t", 10 + index, "-o", "deep/run"))) for index in range(6)]
        errors = [process.communicate(timeout=60)[1] for process in processes]
    statuses = [process.returncode for process in processes]
    assert sorted(statuses) == [0, 1, 1, 1, 1, 1]
    assert sum("exists and is not empty" in text for text in errors) == 5
    assert summary("deep/run")["transactions"] == 10 + statuses.index(0) == len(rows("deep/run"))


def test_a_refused_directory_is_left_alone_and_so_is_the_server(server):
    server.runner("-t", 3, "-o", "run")
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    server.runner("-t", 5, "-o", "run", status=1)
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before
    assert server.sql("select count(*) from pgbench_history") == "3"
    assert "Not a directory" in server.runner("-o", "run/run.json", status=1).stderr


def test_a_failed_set_up_leaves_nothing_in_the_way(server):
    os.mkdir("mine")
    for directory in ("new/run", "mine"):
        server.runner("-l", "-o", directory, "no_such_database", status=1)
        server.runner("-l", "--log-prefix", "nowhere/log", "-o", directory, status=1)
    assert [str(path) for path in Path().rglob("*")] == ["mine"]


def test_a_closed_output_pipe_costs_only_the_summary(server):
    reader, writer = os.pipe()
    os.close(reader)
    with running(server.start_runner("-n", "-S", "-T", 2, "-R", 100, "-P", 1, "-o", "run",
                                     stdout=writer, stderr=writer)) as process:
        os.close(writer)
        assert process.wait(60) == 2
    result = summary("run")
    assert result["complete"] and result["transactions"] == len(rows("run")) > 0


def test_progress_that_nobody_reads_holds_nothing_up(server):
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, b"x" * 4096)
    os.set_blocking(writer, True)
    with running(server.start_runner("-n", "-S", "-T", 600, "-R", 100, "-P", 1, "-o", "run",
                                     stdout=subprocess.DEVNULL, stderr=writer)):
        wait_until(lambda: recorded_s("run") >= 2)
    os.close(reader)
    os.close(writer)


def test_run_json_describes_the_run_without_its_password(server):
    text = "-- see postgresql://me:hunter2@elsewhere/db\nselect 1;"
    server.runner(*script(text), "-t", 1, "-o", "run", "--label", "caf\udce9", "--random-seed",
                  2**63 - 1, server.conninfo + " password=hunter2")
    stored = description("run")
    assert "hunter2" not in Path("run/run.json").read_text()
    assert (stored["format"], stored["seed"]) == (1, str(2**63 - 1))
    assert stored["scripts"][0]["text"].endswith("\nselect 1;\n")
    assert stored["server"]["settings"]["max_connections"] == "150"
    assert summary("run")["label"] == "caf\ufffd"
