"""Server logs with any log_line_prefix, and behind whatever collects them."""
import csv
import json
import random
import re
from collections import Counter
from datetime import datetime, timedelta, timezone
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from harness import FIXTURES, Server, pgtally, summary, wait_until, warning_codes
from logs import Row, assert_distribution, text_of

CASES = FIXTURES / "server-logs"
ORIGIN = datetime(2026, 1, 31, 14, tzinfo=timezone.utc)


def counts(run):
    return {script["name"]: script["transactions"] for script in run["scripts"]}


def figures(run):
    return run["start_unix_us"], run["duration_s"], run["latency_ms"], counts(run)


@pytest.mark.parametrize("name, wrapper", [
    ("plain.log", None), ("wrapper-pid.log", "syslog"), ("sequence-as-pid.log", "syslog"),
    ("session-start-first.log", None), ("json-wrapped.log", "JSON export"),
    ("cnpg.log", "CloudNativePG")])
def test_four_statements_in_several_spellings(name, wrapper):
    run = summary(CASES / name)
    assert (run["latency_ms"]["mean"], run["duration_s"]) == (93.75, pytest.approx(9.633))
    assert counts(run) == {"SELECT a FROM t WHERE id = ?": 1, "UPDATE t SET a = ?": 1,
                           "SELECT * FROM orders": 1, "SELECT * FROM items": 1}
    assert run["log_wrapper"] == wrapper


@pytest.mark.parametrize("name", ["line-number-first", "pid-as-zone", "address-as-zone"])
def test_numbers_next_to_the_time(name):
    run = summary(CASES / f"{name}.log")
    assert (run["transactions"], run["latency_ms"]["mean"]) == (10, 5.3)
    assert run["duration_s"] == pytest.approx(9.0053)


def test_statements_of_several_lines_stay_apart():
    assert counts(summary(CASES / "compose-multiline.log")) == {
        "SELECT * FROM orders": 1, "SELECT * FROM items": 1, "UPDATE stock SET n = ?": 1}
    assert counts(summary(CASES / "multiline-syslog.log")) == {
        "SELECT a FROM small WHERE id = ?": 3, "SELECT count(*) FROM huge": 3,
        "UPDATE t SET a = ?": 3}


@pytest.mark.parametrize("zone, hours", [("ChST", 10), ("WITA", 8), ("XYZZY", 0)])
def test_rare_zones_in_csvlog(zone, hours):
    run = summary("-", input=(CASES / "zone-chst.csv").read_text().replace("ChST", zone),
                  env={"TZ": "UTC"})
    end = datetime(2026, 12, 29, 13, 45, 14, 300_000, timezone(timedelta(hours=hours)))
    assert (run["transactions"], run["start_unix_us"]) == (3, round(end.timestamp() * 1e6) - 431)


def test_single_spaces():
    assert counts(summary(CASES / "single-spaces.log")) == {"SELECT ?": 2}


def test_spaces_that_copying_changed():
    text = (CASES / "cnpg.log").read_text().replace("\n", "  \n")
    assert summary("-", input=text)["latency_ms"]["mean"] == 93.75
    text = (CASES / "plain.log").read_text().replace("LOG:  ", "LOG:\xa0\xa0", 1)
    assert "line 1: " in pgtally("summary", "-", input=text, status=1).stderr


def test_the_summary_says_what_was_settled():
    assert 'prefix "%m [%p]...", wrapped by syslog' in pgtally(
        "summary", CASES / "wrapper-pid.log").stdout
    assert summary(CASES / "session-start-first.log")["log_line_prefix"] == "%s %m [%p]..."


def run_with_stall(start, stall_s):
    """A client's log of a minute, in which nothing ends for 2 s from `stall_s` on."""
    rows, now_us = [], round(start.timestamp() * 1e6)
    for number in range(5800):
        latency = 2_000_000 if number == stall_s * 100 else 10_000
        now_us += latency
        rows.append(Row(0, number, latency, 0, now_us, ()))
    Path("run.log").write_text(text_of(rows))
    return "run.log"


def locks_blamed(log, stall_s, *options):
    run = summary(run_with_stall(ORIGIN, stall_s), "--server-log", log, *options)
    assert "language" not in str(run["warnings"])
    return sum(item["kind"] == "lock" for episode in run["episodes"]
               for item in episode["evidence"])


@pytest.mark.parametrize("cause", ["lock timeout", "user request"])
def test_a_cancelled_wait_ends_though_the_prefix_has_no_pid(cause):
    text = (CASES / "lock-timeout-no-pid.log").read_text()
    Path("pg.log").write_text(text.replace("lock timeout", cause))
    assert (locks_blamed("pg.log", 4), locks_blamed("pg.log", 40)) == (1, 0)


def test_a_log_in_another_language_gets_a_warning():
    start = datetime(2026, 12, 29, 3, 49, tzinfo=timezone.utc)
    done = pgtally("summary", run_with_stall(start, 4), "--server-log", CASES / "german.log")
    assert "lc_messages" in done.stderr


def test_an_ambiguous_prefix_is_asked_for():
    text = "".join(f"2026-01-31 14:00:0{i} UTC [{40 + i // 2}] [{7 + i // 2}] LOG:  duration: "
                   f"1.000 ms  {step} S_1: q\n" for i, step in enumerate(["bind", "execute"] * 3))
    Path("pg.log").write_text(text)
    for command in (["pg.log"], [run_with_stall(ORIGIN, 4), "--server-log", "pg.log"]):
        assert "--log-line-prefix" in pgtally("summary", *command, status=1).stderr
        pgtally("summary", *command, "--log-line-prefix", "%t [%x] [%p] ")
    rows = pgtally("export", "slowest", "pg.log", "--log-line-prefix", "%t [%x] [%p]").stdout
    assert sorted((row["client"], float(row["latency_ms"]))
                  for row in csv.DictReader(rows.splitlines())) == [("7", 2), ("8", 2), ("9", 2)]
    assert "do not start as" in pgtally("summary", "pg.log", "--log-line-prefix", "%p %t ",
                                        status=1).stderr


# Each wrapper turns entries of (time, pid, text) into the lines of a file.

def lines_of(entries):
    return [(time, line) for time, _, text in entries for line in text.split("\n")]


def iso(time):
    return time.strftime("%Y-%m-%dT%H:%M:%S.%f000Z")


def each_line(start, foreign=()):
    """Another program's lines may come after any line."""
    def wrap(entries):
        draw = random.Random(1)
        for time, line in lines_of(entries):
            yield start.format(iso=iso(time), bsd=time.strftime("%b %e %H:%M:%S")) + line
            if draw.random() < 0.1:
                yield from foreign
    return wrap


def chunks_of(text):
    """As the server cuts a message for syslog: at line ends, and at a space before 900 bytes."""
    for line in text.split("\n"):
        while len(line) > 900:
            cut = line.rfind(" ", 1, 901)
            cut = cut if cut > 0 else 900
            yield line[:cut]
            line = line[cut:]
        yield line


def syslog(header="{iso} db1 postgres[{pid}]: ", numbered=True, split=True, tab="#011"):
    """The chunks of two processes' messages are mixed."""
    def wrap(entries):
        sent, waiting, waiting_pid = Counter(), [], None
        for time, pid, text in entries:
            sent[pid] += 1
            chunks = list(chunks_of(text)) if split else [text.replace("\n", "#012")]
            marks = [[sent[pid]] * numbered + [i + 1] * (len(chunks) > 1)
                     for i in range(len(chunks))]
            lines = [header.format(iso=iso(time), pid=pid) + chunk.replace("\t", tab).join(
                [f"[{'-'.join(map(str, mark))}] " if mark else "", ""])
                for mark, chunk in zip(marks, chunks)]
            yield from waiting + lines[:1] if pid == waiting_pid else lines[:1] + waiting
            waiting, waiting_pid = lines[1:], pid
        yield from waiting
    return wrap


def parts_of(line):
    return [line[i:i + 700] for i in range(0, len(line), 700)] or [""]


def kubernetes(entries):
    for time, line in lines_of(entries):
        *partial, last = parts_of(line)
        for part in partial:
            yield f"{iso(time)} stderr P {part}"
            yield f"{iso(time)} stdout F "
        yield f"{iso(time)} stderr F {last}"


def docker(entries):
    for time, line in lines_of(entries):
        for part in parts_of(line + "\n"):
            yield json.dumps(dict(log=part, stream="stderr", time=iso(time)),
                             separators=",:").replace("<", "\\u003c")


def cloud_sql(entries):
    return json.dumps([dict(insertId="s=1", resource=dict(labels={"region": "eu"}),
                            textPayload=text.replace("\n\t", "\n"), timestamp=iso(time))
                       for time, _, text in entries], indent=2).split("\n")


def cloudwatch(entries):
    return [json.dumps(dict(events=[dict(timestamp=round(time.timestamp() * 1000), message=text)
                                    for time, _, text in entries]))]


def azure(entries):
    return [json.dumps(dict(time=iso(time), properties=dict(errorLevel="LOG", message=text)))
            for time, _, text in entries]


def coloured(wrap):
    return lambda entries: (f"\x1b[1;32m{line}\x1b[0m" for line in wrap(entries))


PATRONI = ["2026-01-31 14:00:00,123 ERROR: failed to update leader lock", "Traceback:",
           '  File "ha.py", line 1']
WRAPPERS = {
    "none": (None, each_line("")),
    "patroni": (None, lambda entries: (line for _, _, text in entries for line in
                                       [*text.split("\n"), *PATRONI])),
    "spaces": (None, lambda entries: (re.sub("^\t", "    ", line).rstrip(" \t")
                                      for _, line in lines_of(entries))),
    "journalctl": ("syslog", lambda entries: (line.expandtabs() for line in each_line(
        "{bsd} db1 patroni[77]: ", ["Jan 31 14:00:00 db1 cron[5]:   indented"])(entries))),
    "syslog": ("syslog", syslog()),
    "syslog-spaces": ("syslog", syslog(tab=" " * 8)),
    "syslog-unnumbered": ("syslog", syslog(numbered=False)),
    "syslog-unsplit": ("syslog", syslog(split=False)),
    "rfc-5424": ("syslog", syslog("<134>1 {iso} db1 postgres {pid} - - ")),
    "compose": ("docker compose", each_line("db-1   | ", ["app-1  | Trace:", "app-1  | \tat x"])),
    "compose-digit": ("docker compose", each_line("01-db-1   | ")),
    "compose-t": ("docker compose, timestamps", each_line("\x1b[36mdb-1  | \x1b[0m{iso} ")),
    "docker-t": ("timestamps", each_line("{iso} ")),
    "columns": ("timestamps", each_line("{iso}\t")),
    "docker": ("Docker json-file", docker),
    "coloured": (None, coloured(each_line(""))),
    "coloured-kubernetes": ("Kubernetes CRI", coloured(kubernetes)),
    "kubernetes": ("Kubernetes CRI", kubernetes),
    "kubectl": ("kubectl --prefix, timestamps", each_line("[pod/db-0/postgres] {iso} ")),
    "stern": ("labels", each_line("db-0 postgres ")),
    "cloud-sql": ("JSON export", cloud_sql),
    "cloudwatch": ("JSON export", cloudwatch),
    "azure": ("JSON export", azure),
}
STATEMENTS = {
    "SELECT a -- why\n\n  FROM t WHERE b < 'é😀\"\\ x\nLOG:  duration: 9.000 ms'":
        "SELECT a FROM t WHERE b < ?",
    "\nUPDATE t\nSET a = 1": "UPDATE t SET a = ?",
    "SELECT " + "long_name, " * 90 + "x" * 950 + " FROM u":
        "SELECT " + "long_name, " * 90 + "x" * 950 + " FROM u",
}


def workload(count, prefix="{time} [{pid}] "):
    """Pairs of sessions whose steps overlap. Gives the entries, each latency and each name."""
    draw = random.Random(2)
    entries, latencies, names = [], [], Counter()
    for number in range(count):
        pids = draw.sample(range(4000, 4006), 2)
        texts = draw.choices(list(STATEMENTS), k=2)
        spent = [[draw.randrange(1, 5000) for _ in pids] for _ in range(2)]
        for step, each_us in zip(("bind", "execute"), spent):
            for pid, text, us in zip(pids, texts, each_us):
                time = ORIGIN + timedelta(milliseconds=7 * len(entries))
                start = prefix.format(time=time.isoformat(" ", "milliseconds")[:23] + " UTC",
                                      pid=pid)
                text = text if "{time}" in prefix else text.replace("LOG", "log")
                text = f"{start}LOG:  duration: {us / 1000:.3f} ms  {step} S: {text}"
                entries.append((time, pid, text.replace("\n", "\n\t") +
                                f"\n{start}DETAIL:  parameters: $1 = '{number}'"))
        latencies += map(sum, zip(*spent))
        names.update(STATEMENTS[text] for text in texts)
    return entries, latencies, names


def write(wrapper, entries, line_end="\n"):
    Path("log").write_text("".join(line + line_end for line in WRAPPERS[wrapper][1](entries)))
    return "log"


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_wrapper_changes_nothing(wrapper):
    entries, latencies, names = workload(300)
    if wrapper == "cloud-sql":  # Without the tabs, the quoted line would be an entry.
        entries = [(time, pid, text.replace("\tLOG", "\tlog")) for time, pid, text in entries]
    run = summary(write(wrapper, entries), "--threads", 3)
    assert (run["log_wrapper"], run["log_line_prefix"]) == (WRAPPERS[wrapper][0], "%m [%p]...")
    assert counts(run) == names and run["complete"]
    assert_distribution(run["latency_ms"], latencies)
    assert figures(summary(write(wrapper, entries, "\r\n"))) == figures(run)


@pytest.mark.parametrize("wrapper, prefix", [
    ("syslog", ""), ("syslog-unnumbered", "user=u,db=d "), ("rfc-5424", ""),
    *((name, "[{pid}] ") for name in ("docker-t", "docker", "kubernetes", "cloud-sql", "cloudwatch",
                                      "azure"))])
def test_the_wrapper_supplies_what_the_prefix_lacks(wrapper, prefix):
    expected = figures(summary(write("none", workload(20)[0])))
    run = summary(write(wrapper, workload(20, prefix)[0]))
    assert figures(run) == expected and "has no time" in str(run["warnings"])


@pytest.mark.parametrize("first, further", [
    ("pg.log:", "pg.log:"), ("log/pg-01.log:{n}:", "log/pg-01.log-{n}-"), ("{n}:", "{n}:"),
    ("[db1]", "[db1]"), ("db1|", "db1|"), ("db-0 postgres ", "db-0 postgres ")])
def test_a_label_does_not_cut_statements_however_late_they_come(first, further):
    short = [(ORIGIN, 7, "2026-01-31 14:00:00.000 UTC [7] LOG:  duration: 1.000 ms  statement: q")]
    entries, latencies, names = workload(300)
    entries = [(time, pid, text.replace("\tLOG", "\tlog")) for time, pid, text in entries]
    Path("log").write_text("".join(
        (further if line.startswith("\t") else first).format(n=n) + line + "\n"
        for n, (_, line) in enumerate(lines_of(short * 2000 + entries), 1)) + "other:\tprogram\n")
    run = summary("log", "--threads", 3)
    assert counts(run) == {"q": 2000, **names}
    assert_distribution(run["latency_ms"], [1000] * 2000 + latencies)


def test_a_time_without_a_year_is_of_the_past_twelve_months():
    end = datetime.now(timezone.utc).replace(microsecond=0) - timedelta(days=300)
    text = "".join(f"{end:%b %e %H:%M:%S} db1 patroni[77]: [{pid}] LOG:  duration: {ms}.000 ms  "
                   f"{step} S: q\n" for ms, step in ((1, "bind"), (2, "execute")) for pid in (5, 6))
    run = summary("-", input=text + text.replace("[6]", "[5]").replace("bind", "execute"),
                  env={"TZ": "UTC"})
    assert (run["transactions"], run["start_unix_us"]) == (6, end.timestamp() * 1e6 - 3000)


@pytest.mark.parametrize("wrapper", ["syslog", "docker", "kubernetes"])
def test_damage_behind_a_wrapper_is_told_with_its_line(wrapper):
    text = Path(write(wrapper, workload(300)[0])).read_text()
    at = text.rindex("ms  execute")
    line = text.count("\n", 0, at) + 1
    damaged = text[:at] + text[at + 2:] + text[:text.index("\n") + 1]
    assert f"line {line}: " in pgtally("summary", "-", input=damaged, status=1).stderr
    assert "truncated" in warning_codes(summary("-", input=text[:at + 16]))


def test_an_export_with_the_newest_entry_first_is_refused():
    log = write("azure", workload(5)[0][::-1])
    assert "newest first" in pgtally("summary", log, status=1).stderr


def test_cloudnativepg_in_a_node_s_log_file():
    others = ['{"level":"info","logger":"instance-manager","msg":"Starting"}',
              '{"logger":"pgaudit","record":{"error_severity":"LOG","audit":{"class":"READ"}}}']
    lines = (CASES / "cnpg.log").read_text().replace("SELECT *", "SELECT" + " " * 800 + "*")
    log = write("kubernetes", [(ORIGIN, 0, line) for line in others + lines.splitlines() + others])
    Path(log).write_text(re.sub(".* stdout F \n", "", Path(log).read_text()))
    assert figures(summary(log)) == figures(summary(CASES / "plain.log"))


# Prefixes with the zone that each is logged in.
PREFIXES = {
    "debian": ("%m [%p] %q%u@%d ", "Europe/Berlin"),
    "old-debian": ("%t [%p-%l] %q%u@%d ", "Pacific/Guam"),
    "rds": ("%t:%r:%u@%d:[%p]:", "America/Sao_Paulo"),
    "cloud-sql": ("%m [%p]: [%l-1] db=%d,user=%u ", "UTC"),
    "azure": ("%t-%c-", "Asia/Kathmandu"),
    "pgbadger": ("%t [%p]: user=%u,db=%d,app=%a,client=%h ", "Asia/Makassar"),
    "padding": ("%-12u %7p %30m %-20a ", "Asia/Dubai"),
    "indented": ("%9p %m ", "Asia/Tokyo"),
    "session-first": ("%s %l %x %m %e %v %q%a pid=%p %i", "America/New_York"),
    "counters-first": ("%m %l %x %p ", "Australia/Adelaide"),
    "both-times": ("%t [%p]: ts=%m ", "Asia/Colombo"),
    "dashes": ("%m-%p-", "UTC"),
    "epoch": ("%n|%u|%p|", "Asia/Shanghai"),
    "no-pid": ("%t", "Europe/Moscow"),
    "none": ("", "UTC"),
}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """For each prefix, a server's stderr and csvlog of the same statements."""
    folder = tmp_path_factory.mktemp("prefixes")
    script = folder / "script"
    script.write_text("\\set a random(1, 9)\nSELECT :a\n  + 1;\nSELECT pg_sleep(0.001);")
    env = {"PGOPTIONS": "-c log_min_duration_statement=0", "PGAPPNAME": "my app [7] 12"}
    with Server("logging_collector=on", "log_filename=pg.log",
                "log_destination=stderr,csvlog") as server:
        logs = [server.data / "log/pg.log", server.data / "log/pg.csv"]
        for name, (prefix, zone) in PREFIXES.items():
            sizes = [log.stat().st_size for log in logs]
            server.sql(f"ALTER SYSTEM SET log_line_prefix = '{prefix}'")
            server.sql(f"ALTER SYSTEM SET log_timezone = '{zone}'")
            server.sql("SELECT pg_reload_conf()")
            wait_until(lambda: server.sql("SHOW log_line_prefix") == prefix.strip())
            server.pgbench("-n", "-M", "extended", "-c", 3, "-t", 4, "-f", script, env=env)
            server.sql(f"DO $$BEGIN RAISE LOG 'end of {name}'; END$$")
            wait_until(lambda: all(b"END$$" in log.read_bytes()[size:]
                                   for log, size in zip(logs, sizes)))
            for log, size in zip(logs, sizes):
                (folder / (name + log.suffix)).write_bytes(log.read_bytes()[size:])
    return folder


def statements_in_csvlog(path, zone):
    """The pid, end and latency of each statement."""
    found, open_us = [], Counter()
    with path.open(newline="") as file:
        for row in csv.reader(file):
            if step := re.match(r"duration: ([\d.]+) ms  (\w+)", row[13]):
                open_us[row[3]] += round(float(step[1]) * 1000)
                if step[2] == "execute":
                    end = datetime.fromisoformat(row[0][:23]).replace(tzinfo=ZoneInfo(zone))
                    found.append(SimpleNamespace(
                        pid=row[3], end_s=end.timestamp(), us=open_us.pop(row[3]),
                        execute_us=round(float(step[1]) * 1000)))
    return found


@pytest.mark.parametrize("name", PREFIXES)
def test_a_real_server_s_prefix_gives_what_its_csvlog_gives(real, name):
    prefix, zone = PREFIXES[name]
    expected = statements_in_csvlog(real / f"{name}.csv", zone)
    assert len(expected) == 24
    has_pid = name not in ("no-pid", "none")
    precision_s = 0.001 if "%m" in prefix or "%n" in prefix else 1
    for arguments in ([f"{name}.log"], [f"{name}.log", f"--log-line-prefix={prefix}"]):
        run = summary(*arguments, cwd=real, env={"TZ": "UTC"})
        assert counts(run) == {"SELECT ? + ?": 12, "SELECT pg_sleep(?)": 12}
        rows = pgtally("export", "slowest", *arguments, "--count", 99, cwd=real).stdout
        assert sorted((row["client"], round(float(row["latency_ms"]) * 1000))
                      for row in csv.DictReader(rows.splitlines())) == sorted(
            (one.pid, one.us) if has_pid else ("0", one.execute_us) for one in expected)
        if prefix:
            end_s = run["start_unix_us"] / 1e6 + run["duration_s"]
            assert -1e-5 < max(one.end_s for one in expected) - end_s < precision_s
    assert_distribution(summary(real / f"{name}.csv")["latency_ms"], [one.us for one in expected])


def test_the_prefix_may_change_within_a_file(real):
    names = ["debian"] * 30 + ["azure"] * 30 + ["epoch"] * 30
    text = "".join((real / f"{name}.log").read_text() for name in names)
    assert_distribution(summary("-", input=text)["latency_ms"], [
        one.us for name in names
        for one in statements_in_csvlog(real / f"{name}.csv", PREFIXES[name][1])])


@pytest.mark.parametrize("wrapper", ["docker", "compose-t", "kubectl"])
def test_csvlog_behind_a_wrapper(real, wrapper):
    text = (real / "rds.csv").read_text().removesuffix("\n")
    assert figures(summary(write(wrapper, [(ORIGIN, 0, text)]))) == figures(
        summary(real / "rds.csv"))
