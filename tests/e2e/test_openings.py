"""The answer that opens a summary, and the one screen that a terminal gets."""
import re
import shutil
from pathlib import Path

import pytest

from driving import script
from harness import FIXTURES, on_a_terminal, pgtally
from made_up import words, write_log, write_output
from sweeps import sweep


def test_a_run_opens_with_its_speed_and_its_worst_moment_in_one_screen():
    seconds = [[1000] * 200] * 20 + [[51_000] * 200] * 3 + [[1000] * 200] * 27
    write_log("log", seconds, scripts=40)
    shown, piped = on_a_terminal("summary", "log"), pgtally("summary", "log").stdout
    for text in (shown, piped, pgtally("report", "log", "-o", "-").stdout):
        assert ("log ran at 200 tps, with a mean latency of 4 ms and a p99 of 51 ms. Its one slow "
                "episode was at 20s, for 3") in words(text)
    assert shown.startswith("log ran") and len(shown.splitlines()) <= 28
    assert re.search(r"^latency +4\.000 +1\.000 .* 51\.00$", shown, re.M)
    assert re.search(r"^39 ", piped, re.M) and re.search(r"^Throughput +200", piped, re.M)


@pytest.mark.parametrize("option, column", [("--aggregate-interval=1", 1),
                                            ("--sampling-rate=0.5", None)])
def test_latencies_from_part_of_a_run_say_so(server, option, column):
    Path("run").mkdir()
    done = server.pgbench(*script("\\sleep 10 ms"), "-n", "-t", 210, "-l", "--log-prefix=run/log",
                          option)
    Path("run/out.txt").write_text(done.stdout)
    log, = Path("run").glob("log.*")
    rows = log.read_text().splitlines()
    # Only the last few intervals go, since a log that lacks most of a run is taken for another.
    while column and sum(int(row.split()[column]) for row in rows) > 200:
        rows.pop()
    log.write_text("\n".join(rows) + "\n")
    logged = sum(int(row.split()[column]) if column else 1 for row in rows)
    assert f"of the {logged} logged transactions, out of 210." in words(
        pgtally("summary", "run").stdout)


def test_a_servers_log_opens_with_the_statement_that_takes_most_time():
    rows = [("SELECT 1 FROM a", 30), ("DELETE FROM b", 20), ("DELETE FROM b", 50)]
    Path("server.log").write_text("".join(
        f"2025-01-01 10:00:0{second}.000 UTC [7] LOG:  duration: {ms}.000 ms  statement: {sql}\n"
        for second, (sql, ms) in enumerate(rows)))
    assert words(pgtally("summary", "server.log").stdout).startswith(
        "In server.log, statement 1 takes the most time: 70% of it, in 2 calls with a mean of "
        "35 ms. It is DELETE FROM b")
    Path("later.log").write_text(Path("server.log").read_text().replace("-01 ", "-02 "))
    both = pgtally("summary", "a=server.log", "a=later.log", "--brief").stdout
    assert "It is DELETE FROM b. In a, run 2" in words(both)


def test_a_long_table_of_cells_is_cut_on_a_terminal_unless_it_was_asked_for():
    Path("grid").mkdir()
    for clients in range(1, 41):
        write_output(f"grid/{clients}.txt", 1234 * clients, clients=clients)
    shown = on_a_terminal("summary", "grid")
    assert shown.startswith("The best cell is client=40, at 49,400 tps.")
    assert len(shown.splitlines()) <= 32
    assert "grid, client=7 (7.txt)\n" in pgtally("summary", "grid").stdout
    assert re.search(r"^40 ", on_a_terminal("summary", "grid", "--brief"), re.M)


def test_unrelated_scripts_have_no_best_cell_and_no_scale(server):
    script("SELECT 1;", "one.sql"), script("SELECT pg_sleep(0.05);", "nap.sql")
    done = sweep(server, "--vary", "file=one.sql,nap.sql", "--rounds", 1, "--", "-n", "-t", 3)
    assert done.stdout.startswith("The throughput ranges from") and "best" not in done.stdout
    assert "Set-up: 2 workloads" in pgtally("summary", "exp").stdout
    assert "scale" not in pgtally("summary", "exp", "--each-run").stdout
    compared = words(on_a_terminal("compare", "exp"))
    assert compared.startswith("The throughput ranges from") and "times as" not in compared
    assert "only if those do the same work" in compared


def test_the_trials_of_a_capacity_search_have_no_best_cell():
    text = pgtally("summary", FIXTURES / "release-1.1.0/capacity/trials", "--brief").stdout
    assert re.search(r"^off ", text, re.M) and "best" not in text


def test_a_row_of_cells_names_its_only_file():
    Path("saved").mkdir()
    for name, clients in ("monday.txt", 16), ("tuesday.txt", 4):
        write_output(f"saved/{name}", 100 * clients, clients=clients)
    rows = re.findall(r"^(\d+) .* (\w+\.txt)", pgtally("summary", "saved", "--brief").stdout, re.M)
    assert rows == [("4", "tuesday.txt"), ("16", "monday.txt")]


def test_a_piped_grid_of_two_arms_names_their_best_cells(server):
    done = sweep(server, "--arm", "a=application_name=a", "--arm", "b=application_name=b",
                 "--vary", "client=1,2", "--rounds", 1, "--", *script("SELECT 1;"), "-t", 3)
    assert "The best cell of b is client=" in words(done.stdout)


def test_the_set_up_gives_lengths_and_windows_as_they_were(server):
    server.runner(*script("\\sleep 1 ms"), "-T", 1.5, "-o", "out")
    assert "protocol, 1.5 s" in words(pgtally("summary", "out", "--brief").stdout)
    write_log("log", [[1000] * 10] * 120)
    text = words(pgtally("summary", "a=log@30..60", "b=log@80..120", "--brief").stdout)
    assert "30 s to 40 s, in windows that start at different times" in text


def test_a_copy_on_another_side_is_flagged():
    shutil.copy(write_log("a", [[1000, 2000, 3000]] * 5), "b")
    assert "warning [duplicate]" in pgtally("summary", "x=a", "y=b").stderr
