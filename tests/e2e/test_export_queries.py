"""export queries: a server's log into a folder of query files."""
import ctypes
import re
import stat
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import PG_BINDIR, Server, pgtally, run, wait_until
from test_server_log import csvlog, stderr_log

HAS_JSONLOG = int(re.search(r"\d+", run(PG_BINDIR / "postgres", "-V").stdout)[0]) >= 15
SEPARATOR = "-- next execution\n"
VALUES = ["it's", "a\n\tb\r\n", None, "back\\slash\\", "x', $2 = 'y", "\n" + SEPARATOR, "é\x01\"",
          "'); DROP TABLE orders; --", "$1 :x \\echo", ""]
BOUND = "SELECT md5($1::text), $2 + 1, '$1' /* $2 */\n\tFROM public.orders WHERE id=$2 -- end"
SIMPLE = ['SELECT md5(\'a\n\tb\'), E\'c\' -- d\n\'\\te\', id FROM "orders" JOIN items USING (id) '
          f"WHERE note LIKE 'n%' ESCAPE '\\' AND id = {id};" for id in (1, 2, 3)]
LEFT_OUT = ["UPDATE orders SET note = note", "SELECT * INTO TEMP copied FROM orders",
            "WITH gone AS (DELETE FROM items WHERE false RETURNING id) SELECT * FROM gone",
            "WITH new AS (INSERT INTO items VALUES (0) RETURNING id) TABLE new",
            "SELECT id FROM orders FOR UPDATE", "SELECT id FROM orders FOR KEY SHARE",
            "SELECT pg_catalog.\"nextval\" ('numbers')", "SELECT pg_advisory_xact_lock(1)",
            "SELECT 1; TRUNCATE copied", "SHOW work_mem",
            "SELECT E'a'\n'\\' \\echo psql would run this'"]


def execute(libpq, connection, sql, values=None):
    """The first row as psql prints it. With values, it uses the extended protocol."""
    if values is None:
        result = libpq.PQexec(connection, sql.encode())
    else:
        texts = (ctypes.c_char_p * len(values))(*(value if value is None else value.encode()
                                                  for value in values))
        result = libpq.PQexecParams(connection, sql.encode(), len(values), None, texts, None,
                                    None, 0)
    result = ctypes.c_void_p(result)
    columns = range(libpq.PQnfields(result) if libpq.PQntuples(result) else 0)
    row = "|".join(libpq.PQgetvalue(result, 0, column).decode() for column in columns)
    libpq.PQclear(result)
    return row


@pytest.fixture(scope="module")
def real():
    libpq = ctypes.CDLL("libpq.so.5")
    libpq.PQconnectdb.restype = libpq.PQexec.restype = ctypes.c_void_p
    libpq.PQexecParams.restype = ctypes.c_void_p
    libpq.PQgetvalue.restype = ctypes.c_char_p
    with Server("logging_collector=on", "log_filename=pg.log",
                "log_destination=stderr,csvlog" + ",jsonlog" * HAS_JSONLOG) as server:
        server.sql("CREATE TABLE orders AS SELECT id, 'note' AS note FROM generate_series(1, 20) "
                   "id; CREATE TABLE items AS SELECT id FROM orders; CREATE SEQUENCE numbers")
        connection = ctypes.c_void_p(libpq.PQconnectdb(
            f"{server.conninfo} port=5432 client_encoding=UTF8 "
            "options='-c log_min_duration_statement=0'".encode()))
        rows = {"orders": [execute(libpq, connection, BOUND, [value, str(id)])
                           for id, value in enumerate(VALUES, 1)],
                "orders-items": [execute(libpq, connection, sql) for sql in SIMPLE]}
        for sql in LEFT_OUT:
            execute(libpq, connection, sql)
        execute(libpq, connection, "SELECT 1 / (id - $1) FROM items", ["1"])
        for length in (3, 0):
            execute(libpq, connection, f"SET log_parameter_max_length = {length}")
            execute(libpq, connection, f"SELECT $1 AS column{length}", ["too long"])
        execute(libpq, connection, "SHOW port")
        libpq.PQfinish(connection)
        logs = sorted((server.data / "log").iterdir())
        wait_until(lambda: all(b"SHOW port" in log.read_bytes() for log in logs))
        yield SimpleNamespace(server=server, logs=logs, rows=rows)


def exported(*arguments, folder="out", **options):
    done = pgtally("export", "queries", *arguments, "-o", folder, **options)
    return done.stdout, {file.name: file.read_text() for file in sorted(Path(folder).glob("*"))}


def test_each_file_returns_what_the_original_did(real):
    for log in real.logs:
        folder = Path(log.suffix[1:])
        told, files = exported(log, folder=folder)
        assert sorted(name[3:-4] for name in files) == sorted(real.rows)
        for name, text in files.items():
            expected = real.rows[name[3:-4]]
            assert text.count("\n" + SEPARATOR) == len(expected) - 1
            for setting in ("on", "off")[:1 + ("LIKE" not in text)]:
                done = real.server.run(
                    PG_BINDIR / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-f", folder / name,
                    env={"PGCLIENTENCODING": "UTF8",
                         "PGOPTIONS": f"-c standard_conforming_strings={setting}"})
                assert sorted(done.stdout.splitlines()) == sorted(expected)
            real.server.runner("--query", folder / name, "-t", len(expected))
            assert stat.S_IMODE((folder / name).stat().st_mode) == 0o600
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        for words in ("write or lock", "are not queries", "lack their values", "real values"):
            assert words in told
        assert "DROP" not in told


def write_log(name, messages, first_s=0, spell=stderr_log):
    Path(name).write_text(spell((first_s + i / 100, 7, message)
                                for i, message in enumerate(messages)))
    return name


def took(ms, sql):
    return f"duration: {ms}.000 ms  statement: {sql}"


def test_the_costliest_come_first_and_the_rest_is_accounted_for():
    write_log("log", [took(10, "select now()"), *[took(20, "select a from only s.b, c")] * 2,
                      took(5, "select 'cheap' from d"),
                      took(30, "delete from e"), took(4, "select 1 \\echo"),
                      took(4, "select (1"), took(4, f"select 1\n{SEPARATOR}+ 1"),
                      "duration: 3.000 ms  execute S: select $1, $2",
                      "DETAIL:  Parameters: $1 = '1'"])
    Path("out").mkdir(0o755)
    told, files = exported("log", "--count", 2)
    assert files == {"01-b.sql": "select a from only s.b, c;\n",
                     "02-select-now.sql": "select now();\n"}
    assert told.startswith("of time  executions saved  file")
    assert re.findall(r"^ *([\d.]+)%  +(\w+ +\w+)", told, re.M) == [
        ("40.0", "1  01"), ("10.0", "1  02")]
    assert re.findall(r"^Left out: statements that (\w+ \w+).* \((.*)% of the time\)$", told,
                      re.M) == [("write or", "30.0"), ("are cut", "12.0"), ("rank below", "5.0"),
                                ("lack their", "3.0")]
    assert stat.S_IMODE(Path("out").stat().st_mode) == 0o700
    assert "not empty" in pgtally("export", "queries", "log", "-o", "out", status=1).stderr


def test_the_sample_is_fair_and_reproducible():
    """Each of 100 statements runs 100 times, and the first file has the first fifth of those."""
    messages = [message for i in range(10_000) for message in (
        f"duration: 1.000 ms  execute S: select $1 from t{i % 100}",
        f"DETAIL:  Parameters: $1 = '{i // 100}'")]
    logs = write_log("a", messages[:4000]), write_log("b", messages[4000:], 40)

    def values(files):
        return [int(value) for text in files.values() for value in re.findall(r"'(\d+)'", text)]

    _, files = exported(*logs, "--count", 100, "--threads", 1)
    assert exported(*logs, "--count", 100, "--threads", 4, folder="again")[1] == files
    assert exported(*logs, "--count", 100, "--merge", folder="merged")[1] == files
    fifths = Counter(value // 20 for value in values(files))
    assert sum(fifths.values()) == 1000 and all(150 < fifths[i] < 250 for i in range(5))
    _, files = exported("a", "--from", 10, "--to", 20, "--count", 100, folder="window")
    assert sorted(values(files)) == sorted([5, 6, 7, 8, 9] * 100)


@pytest.mark.parametrize("spell", [stderr_log, csvlog])
def test_a_statement_longer_than_is_read_is_left_out(spell):
    write_log("log", [took(1, "select 1"), took(9, "select 1" + " + 1" * 60_000),
                      took(1, "select 2")], spell=spell)
    told, files = exported("log")
    assert list(files) == ["01-select.sql"] and re.search(r"are cut short.*81\.8%", told)


def test_refusals():
    write_log("log", [took(1, "commit")])
    Path("list").write_text("latency_ms\n1\n2\n")
    for arguments, words in [(["queries", "log", "-o", "out"], "nothing was written"),
                             (["queries", "list", "-o", "out"], "list has no statements"),
                             (["queries", "log"], "-o DIR"),
                             (["runs", "log", "-o", "out"], "only queries")]:
        assert words in pgtally("export", *arguments, status=1).stderr
    assert not Path("out").exists()
