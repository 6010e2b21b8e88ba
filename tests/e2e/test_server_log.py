"""PostgreSQL's own log: as a run, and laid over one."""
import csv
import gzip
import json
import re
import shutil
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import PG_BINDIR, Server, pgtally, start, summaries, summary, wait_until, warning_codes
from logs import Row, assert_distribution, figures_of, text_of

ORIGIN = datetime(2026, 1, 31, 14, tzinfo=timezone.utc)
TRANSACTIONS = 20
SHAPES = {
    "simple": "SELECT b FROM t WHERE a = ? AND b <> ?",
    "extended": "UPDATE t SET b = ? WHERE a IN (?)",
    "prepared": "SELECT count(*) FROM t WHERE a > ?",
}
SCRIPTS = {
    "simple": "SELECT b\n  FROM t -- secret\n  WHERE a = :a AND b <> 'secret, \"quoted\"\nline';",
    "extended": "UPDATE t SET b = 'secret' WHERE a IN (:a, 77);",
    "prepared": "SELECT count(*) FROM t WHERE a > :a;",
}


def plant_lock(server):
    """Two sessions wait for a row. Gives the holder's pid and when the second began to wait."""
    def session(*commands):
        return start(PG_BINDIR / "psql", "-XAtq", *(f"--command={c}" for c in commands),
                     env=server.env)

    def sleepers():
        return server.sql("SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep'")

    update = "UPDATE t SET b = 'secret' WHERE a = 1"
    holder = session("BEGIN", update, "SELECT pg_sleep(100)")
    wait_until(sleepers)
    pid = sleepers()
    waiters = [session(update) for _ in range(2)]
    wait_until(lambda: (server.data / "log/pg.log").read_text().count("still waiting") >= 2)
    since_s = server.sql("SELECT extract(epoch FROM max(query_start)) FROM pg_stat_activity "
                         "WHERE wait_event_type = 'Lock'")
    time.sleep(1)
    server.sql(f"SELECT pg_cancel_backend({pid})")
    for process in (holder, *waiters):
        process.communicate()
    return pid, float(since_s)


@contextmanager
def excerpt(server, folder, last_words):
    """Keeps what each log gains during the block, since a lock or an outage that accounts for an
    episode leaves no room for lesser evidence."""
    sizes = {log: log.stat().st_size for log in (server.data / "log").iterdir()}
    yield
    wait_until(lambda: all(last_words.encode() in log.read_bytes()[size:]
                           for log, size in sizes.items()))
    folder.mkdir()
    for log, size in sizes.items():
        (folder / log.name).write_bytes(log.read_bytes()[size:])


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """A server's logs in each format, and when things happened to it."""
    folder = tmp_path_factory.mktemp("real")
    has_json = int(re.search(r"\d+", start(PG_BINDIR / "postgres", "-V").communicate()[0])[0]) >= 15
    with Server("logging_collector=on", "log_filename=pg.log", "log_timezone=Asia/Tokyo",
                "log_destination=stderr,csvlog" + ",jsonlog" * has_json, "log_checkpoints=on",
                "log_lock_waits=on", "deadlock_timeout=100ms", "autovacuum_naptime=1",
                "log_line_prefix=%m:%r:%u@%d:[%p]:") as server:
        # Autovacuum is off until the excerpt, or the new rows would start a vacuum before it.
        server.sql("CREATE TABLE t WITH (autovacuum_enabled = off, "
                   "log_autovacuum_min_duration = 0, "
                   "autovacuum_vacuum_cost_limit = 1, autovacuum_vacuum_cost_delay = 60) AS "
                   "SELECT a, 'x' AS b FROM generate_series(1, 3000) a")
        for mode, script in SCRIPTS.items():
            (folder / "script").write_text("\\set a random(1, 3000)\n" + script)
            server.pgbench("-n", "-M", mode, "-c", 2, "-t", TRANSACTIONS // 2, "-f",
                           folder / "script", env={"PGOPTIONS": "-c log_min_duration_statement=0"})
        holder, lock_s = plant_lock(server)
        with excerpt(server, folder / "vacuum", "vacuum of table"):
            server.sql("DELETE FROM t")
            server.sql("ALTER TABLE t SET (autovacuum_enabled = on)")
        before_s = time.time()
        server.sql("CHECKPOINT")
        after_s = time.time()
        server.stop("fast")
        time.sleep(1)
        server.start()
        wait_until(lambda: (server.data / "log/pg.log").read_text().count("is ready") == 2)
        server.stop("fast")
        shutil.copytree(server.data / "log", folder / "log")
    return SimpleNamespace(logs=sorted((folder / "log").iterdir()), folder=folder / "log",
                           holder=holder, lock_s=lock_s, checkpoint=(before_s, after_s))


def csv_rows(real):
    with (real.folder / "pg.csv").open(newline="") as file:
        return list(csv.reader(file))


def unix_time(row):
    return datetime.fromisoformat(row[0].replace(" JST", "+09:00")).timestamp()


def test_each_format_gives_every_statement_once(real):
    expected, open_us = [], {}
    for row in csv_rows(real):
        if found := re.match(r"duration: ([\d.]+) ms  (\w+)", row[13]):
            open_us[row[3]] = open_us.get(row[3], 0) + round(float(found[1]) * 1000)
            if found[2] in ("statement", "execute"):
                expected.append(open_us.pop(row[3]))
    assert len(expected) == 3 * TRANSACTIONS
    for log in real.logs:
        run = summary(log)
        assert (run["kind"], run["transactions"], run["failed"]) == ("server-log", 60, None)
        assert_distribution(run["latency_ms"], expected)
        assert {script["name"]: script["transactions"] for script in run["scripts"]} == {
            shape: TRANSACTIONS for shape in SHAPES.values()}
        for command in (["summary"], ["summary", "--json"], ["compare", log]):
            done = pgtally(*command, log)
            assert "count(*)" in done.stdout
            assert "secret" not in done.stdout + done.stderr


def write_run(stall_s, length_s=3, start_s=None):
    """Two clients' log of about 40 s, in which nothing ends for a while after `stall_s`."""
    start_us = round((stall_s - 20 if start_s is None else start_s) * 1e6)
    rows = []
    for client in range(2):
        now_us = start_us
        for number in range(1, 3700):
            latency = round(length_s * 1e6) if number == 2001 else 10_000
            now_us += latency
            rows.append(Row(client, number, latency, 0, now_us, ()))
    Path("run.log").write_text(text_of(sorted(rows, key=lambda row: row.end_us)))
    return "run.log"


def evidence(run, kind):
    return [item["text"] for episode in run["episodes"] for item in episode["evidence"]
            if item["kind"] == kind]


def test_events_of_a_real_server_explain_a_run(real):
    vacuum = next(row for row in csv_rows(real) if "vacuum of table" in row[13])
    vacuum_length_s = float(re.search(r"elapsed: ([\d.]+)", vacuum[13])[1])
    vacuum_s = unix_time(vacuum) - vacuum_length_s
    stop_s = next(unix_time(row) for row in csv_rows(real) if "fast shutdown" in row[13])
    before_s, after_s = (moment - stop_s + 20 for moment in real.checkpoint)
    for log in real.logs:
        run = summary(write_run(real.lock_s), "--server-log", log)
        (text,) = evidence(run, "lock")
        assert f"pid {real.holder}" in text and "2 backends" in text
        run = summary(write_run(vacuum_s, vacuum_length_s), "--server-log",
                      real.folder.with_name("vacuum") / log.name)
        assert "public.t" in evidence(run, "autovacuum")[0]
        run = summary(write_run(stop_s), "--server-log", log)
        assert "fast shutdown" in evidence(run, "server-down")[0]
        assert any(before_s - 0.01 <= span["start_s"] <= span["end_s"] <= after_s
                   for span in run["checkpoints"])


def test_a_chain_of_waits_leads_to_its_head_whichever_is_logged_first():
    row = "ExclusiveLock on tuple (0,1) of relation 1 of database 5"
    Path("server.log").write_text(stderr_log([
        (1, 13, f"process 13 still waiting for {row} after 1000.0 ms"),
        (1, 13, "DETAIL:  Process holding the lock: 12. Wait queue: 13."),
        (1, 12, "process 12 still waiting for ShareLock on transaction 7 after 1000.0 ms"),
        (1, 12, "DETAIL:  Process holding the lock: 11. Wait queue: 12."),
        (3, 12, "process 12 acquired ShareLock on transaction 7 after 3000.0 ms"),
        (3, 13, f"process 13 acquired {row} after 3000.0 ms")]))
    (text,) = evidence(summary(write_run(ORIGIN.timestamp()), "--server-log", "server.log"), "lock")
    assert "2 backends" in text and "pid 11" in text


def stamp(seconds, zone=" UTC"):
    return (ORIGIN + timedelta(seconds=seconds)).isoformat(" ", "milliseconds")[:23] + zone


def stderr_log(entries, prefix="{time} [{pid}] "):
    """Entries are (seconds, pid, message); a message may start with its own severity."""
    return "".join(
        prefix.format(time=stamp(seconds), pid=pid, epoch=ORIGIN.timestamp() + seconds) +
        ("" if ":  " in message[:12] else "LOG:  ") + message.replace("\n", "\n\t") + "\n"
        for seconds, pid, message in entries)


def csvlog(entries):
    return "".join(f'{stamp(seconds)},"u,1","d",{pid},"[local]",697e0b00.1,1,"idle",{stamp(0)},'
                   f'3/1,0,LOG,00000,"{message.replace(chr(34), 2 * chr(34))}",,,,,,,,,"psql"\n'
                   for seconds, pid, message in entries)


def jsonlog(entries):
    return "".join(json.dumps(dict(timestamp=stamp(seconds), user='"message":', pid=pid,
                                   error_severity="LOG", message=message),
                              separators=",:", ensure_ascii=False) + "\n"
                   for seconds, pid, message in entries)


def latencies_ms(text, *options):
    lines = pgtally("export", "slowest", "-", *options, input=text).stdout.split("\n")
    return sorted(float(row["latency_ms"]) for row in csv.DictReader(lines))


INTERLEAVED = [(0, 11, "duration: 1.000 ms  parse <unnamed>: select $1"),
               (0, 12, "duration: 10.000 ms  bind S_1: select $1"),
               (0, 11, "duration: 2.000 ms  bind <unnamed>: select $1"),
               (0, 11, "DETAIL:  parameters: $1 = 'LOG:  duration: 9.000 ms'"),
               (1, 12, "duration: 20.000 ms  execute S_1: select $1"),
               (1, 11, "duration: 4.000 ms  execute <unnamed>: select $1")]


@pytest.mark.parametrize("prefix", [
    "{time} [{pid}] ", "{time} [{pid}]: [3-1] user=u,db=d,app=a 1,client=[local] ",
    "[{pid}] {time} ", "{time}:10.0.0.7(5123):u@d:[{pid}]:", "{time}-697e0b00.{pid:x}-",
    "{time} {pid} 0 ", "{epoch:.3f} pid={pid} ",
    "Jan 31 14:00:00 db postgres[{pid}]: [5-1] {time} "])
def test_usual_prefixes(prefix):
    text = stderr_log(INTERLEAVED, prefix)
    assert latencies_ms(text) == [7, 30]
    assert summary("-", input=text)["duration_s"] == pytest.approx(0.030)


def test_a_prefix_with_neither_time_nor_pid():
    run = summary("-", input=stderr_log(INTERLEAVED, ""))
    assert (run["transactions"], run["latency_ms"]["mean"], run["tps"]) == (2, 12, None)
    assert "lacks [%p]" in str(run["warnings"])


@pytest.mark.parametrize("messages, expected", [
    (["duration: 5.000 ms  bind S_1: q", "duration: 6.000 ms  bind S_1: q"], [5, 6]),
    (["duration: 5.000 ms  bind S_1: q", None, "duration: 6.000 ms  execute S_1: q"], [5, 6]),
    (["duration: 1.000 ms  parse P_0: q", "duration: 2.000 ms  parse P_1: r",
      "duration: 4.000 ms  bind P_0: q", "duration: 8.000 ms  execute P_0: q"], [12]),
    (["duration: 1.000 ms  execute S_1/C_2: q", None,
      "duration: 2.000 ms  execute fetch from S_1/C_2: q", "duration: 4.000 ms  statement: q"],
     [3, 4]),
    (["duration: 1.000 ms  bind S_1: q", "ERROR:  no", "duration: 4.000 ms  statement: r"], [4]),
    (["duration: 3.900 ms  plan:\nQuery Text: q", "duration: 4.000 ms  statement: q"], [4]),
    (["statement: q", "duration: 4.000 ms", "duration: 1.000 ms", "duration: 2.000 ms",
      "execute <unnamed>: q", "duration: 8.000 ms"], [4, 11]),
    ([f"duration: {ms}.000 ms" for ms in range(1, 6)], [1, 2, 3, 4, 5]),
    (["duration: 4.000 ms  statement: select '\nLOG:  duration: 9.000 ms  statement: q'"], [4]),
], ids="threshold far-apart prepared fetch error auto_explain log_statement bare quoted".split())
def test_what_counts_as_one_statement(messages, expected):
    """None stands for a pause of a minute."""
    entries = [(60 * messages[:i].count(None), 7, message)
               for i, message in enumerate(messages) if message is not None]
    assert latencies_ms(stderr_log(entries)) == expected


def many_entries(count):
    for i in range(count):
        text = f'select "é"\nfrom t{i % 3}'
        yield i / 100, 100 + i % 7, f"duration: {i % 10}.001 ms  bind S: {text}"
        yield i / 100, 100 + i % 7, f"duration: {i % 50}.000 ms  execute S: {text}"


@pytest.mark.parametrize("spell", [stderr_log, csvlog, jsonlog])
def test_many_blocks_and_a_huge_statement(spell):
    entries = list(many_entries(6000))
    rows = ", ".join(f"({i}, '{stamp(0)},\"secret\"\n')" for i in range(15000))
    entries.insert(5000, (25, 1, f"duration: 999.000 ms  statement: insert into t values {rows}"))
    Path("log").write_text(spell(entries))
    Path("log.gz").write_bytes(gzip.compress(spell(entries).replace("\n", "\r\n").encode(), 1))
    run = summary("log", "--threads", 1)
    assert_distribution(run["latency_ms"],
                        [999_000, *((i % 10 + i % 50) * 1000 + 1 for i in range(6000))])
    assert [script["transactions"] for script in run["scripts"]] == [2000, 2000, 2000, 1]
    assert run["scripts"][0]["name"] == 'select "é" from t0' and "secret" not in str(run)
    assert figures_of(summary("log", "--threads", 4)) == figures_of(run)
    assert summary("log.gz")["latency_ms"] == run["latency_ms"]
    assert summary("log", "--script", 'select "é" from t1', "--from", "30.005")["rows"] == 1000


@pytest.mark.parametrize("spell", [csvlog, jsonlog])
def test_damage(spell):
    rows = [spell([(i, 7, f"duration: {i}.000 ms  statement: select\n{i}")]) for i in range(1, 5)]
    torn = rows[1][:rows[1].index("statement")] + "\n"
    Path("bad").write_text(rows[0] + torn + rows[2] + rows[3])
    line = rows[0].count("\n") + 1
    assert f"bad, line {line}: " in pgtally("summary", "bad", status=1).stderr
    assert latencies_ms(Path("bad").read_text(), "--skip-bad-rows") == [1, 3, 4]
    assert latencies_ms(rows[0][40:] + rows[2] + rows[3].rstrip()) == [3, 4]
    run = summary("-", input=rows[0] + torn.rstrip())
    assert (run["rows"], run["complete"]) == (1, False) and "truncated" in warning_codes(run)


@pytest.mark.parametrize("cut_before, rows", [("LOG", 2), (": 3.000", 2), ("ect", 3)])
def test_a_stderr_log_that_is_cut_within_a_line_says_so(cut_before, rows):
    text = stderr_log((i, 7, f"duration: {i}.000 ms  statement: select") for i in (1, 2, 3))
    assert "truncated" not in warning_codes(summary("-", input=text))
    run = summary("-", input=text[:text.rindex(cut_before)])
    assert run["rows"] == rows and "truncated" in warning_codes(run)


def test_a_duration_that_cannot_be_read_is_no_silent_loss():
    text = stderr_log((i, 7, f"duration: {ms} ms  statement: q") for i, ms in enumerate("1x3"))
    assert "line 2: " in pgtally("summary", "-", input=text, status=1).stderr


def test_a_threshold_is_named():
    text = stderr_log((i, 7, f"duration: {250 + i}.300 ms  statement: q") for i in range(9))
    assert "no statement took under 250 ms" in pgtally("summary", "-", input=text).stderr


def test_statements_are_matched_by_name_and_bounded():
    def write(name, first_s, order):
        Path(name).write_text(stderr_log(
            (first_s + i, 7, f"duration: {table + 1}.000 ms  statement: select t{table}/2")
            for i, table in enumerate(order)))

    write("a", 0, [0, 1, 1])
    write("b", 3, [1, 2, 0])
    assert {script["name"]: (script["transactions"], script["latency_ms"]["mean"])
            for script in summary("a", "b", "--merge")["scripts"]} == {
        "select t0/?": (2, 1), "select t1/?": (3, 2), "select t2/?": (1, 3)}
    write("many", 0, range(1200))
    assert [script["transactions"] for script in summary("many")["scripts"]] == [1] * 1200
    assert len(pgtally("summary", "many").stdout.splitlines()) < 60
    assert len(pgtally("compare", "a=many", "b=many").stdout.splitlines()) < 90


def test_spacing_and_the_length_of_lists_part_no_statements():
    texts = ["update t set c = 1", "select a in (1::int)", "select a b",
             "update t set c=1", "select a in(1::int,2::int)", "select ab"]
    for name, first, end in (("both", 0, 6), ("a", 0, 3), ("b", 3, 6)):
        Path(name).write_text(stderr_log((i, 7, f"duration: 1.000 ms  statement: {texts[i]}")
                                         for i in range(first, end)))
    for run in (summary("both"), summary("a", "b", "--merge")):
        assert {script["name"]: script["transactions"] for script in run["scripts"]} == {
            "update t set c = ?": 2, "select a in (?::int)": 2, "select a b": 1, "select ab": 1}


def test_costly_statements_are_named_however_late_they_come():
    """The log is too long for a pipe to be read twice. `slow` is cheap at first."""
    def entry(i):
        if i > 30_000 and i % 100 == 0:
            return 50 if i > 32_000 else 0.5, "select slow"
        if 20_000 <= i < 20_010:
            return 0.01, "select brief"
        return 0.02, f"DEALLOCATE pdo_stmt_{i:08x} -- {'x' * 400}"

    def by_name(run):
        return {script["name"]: script for script in run["scripts"]}

    def total_ms(script):
        return script["transactions"] * script["latency_ms"]["mean"]

    entries = [entry(i) for i in range(40_000)]
    slow_ms = [ms for ms, text in entries if text == "select slow"]
    text = stderr_log((i / 100, 7, f"duration: {ms:.3f} ms  statement: {text}")
                      for i, (ms, text) in enumerate(entries))
    Path("log").write_text(text)
    run = summary("log", "--threads", 1)
    slow = by_name(run)["select slow"]
    assert (slow["transactions"], total_ms(slow)) == pytest.approx((99, sum(slow_ms)))
    assert len(run["scripts"]) <= 2000 and run["transactions"] == 40_000
    assert sum(script["transactions"] for script in run["scripts"]) == 40_000
    assert figures_of(summary("log", "--threads", 4)) == figures_of(run)
    assert "in total" in str(run["warnings"]) and "pipe" not in str(run["warnings"])
    assert summary("log", "--script", slow["script"], "--from", "320.5")["rows"] == 79
    assert summary("log", "--script", "select slow")["rows"] == 99
    window = summary("log", "--from", "199.9", "--to", "200.2")
    assert by_name(window)["select brief"]["transactions"] == 10

    piped = summary("-", input=text)
    missed_s = float(re.search(r"first executions, of up to (\S+) s", str(piped["warnings"]))[1])
    assert 0 < sum(slow_ms) - total_ms(by_name(piped)["select slow"]) <= missed_s * 1000 < 10
    assert piped["latency_ms"] == run["latency_ms"]


def test_one_log_in_several_formats_counts_once():
    entries = list(many_entries(40))
    Path("log").mkdir()
    for name, text in {"1.csv": csvlog(entries[:24]), "1.json": jsonlog(entries),
                       "1.log": stderr_log(entries[:10]), "2.csv": csvlog(entries[24:]),
                       "2.log": stderr_log(entries[10:]), "z.txt": "latency_ms\n1\n2\n"}.items():
        Path("log", name).write_text(text)
    assert [one["source"] for one in summaries("log")] == ["log/1.csv", "log/2.csv"]
    assert summary(*sorted(Path("log").glob("[12].*")), "--merge")["transactions"] == 40
    told = pgtally("summary", "log")
    assert all(f"log/{name} and any like it" in told.stdout + told.stderr
               for name in ("1.json", "z.txt"))


def test_a_server_log_beside_results_is_no_run():
    write_run(ORIGIN.timestamp())
    Path("postgresql.log").write_text(stderr_log(INTERLEAVED))
    assert [run["kind"] for run in summaries(".")] == ["transaction-log"]
    Path("quiet.log").write_text(stderr_log([(0, 7, "checkpoint starting: time")]))
    assert "log_min_duration_statement" in pgtally("summary", "quiet.log", status=1).stderr
    assert "no entries" in pgtally("summary", "run.log", "--server-log", "run.log", status=1).stderr


def test_times_that_miss_the_run():
    entries = [(8 * 3600 + 5, 7, "checkpoint starting: wal"),
               (8 * 3600 + 9, 7, "checkpoint complete: wrote 1 buffers; total=4.000 s")]
    Path("pg.log").write_text(stderr_log(entries).replace(" UTC", " CST"))
    arguments = (write_run(0, 3, ORIGIN.timestamp()), "--server-log", "pg.log")
    run = summary(*arguments, env={"TZ": "UTC"})
    assert "would fit as UTC+08:00; set TZ" in str(run["warnings"])
    run = summary(*arguments, env={"TZ": "CST-8"})
    assert run["checkpoints"] == [{"start_s": 5, "end_s": 9}] and "clock" not in warning_codes(run)
    assert "not Unix time" in str(summary(write_run(0, 3, 5000), *arguments[1:])["warnings"])
