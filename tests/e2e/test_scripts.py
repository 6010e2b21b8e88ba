"""What a script sends to the server, against what pgbench sends; and mistakes in scripts."""
import re
from pathlib import Path

import pytest

from harness import PGBENCH, PGBENCH_MAJOR, RUNNER, run

pytestmark = pytest.mark.skipif(PGBENCH_MAJOR < 15, reason="older pgbench draws other numbers")

PROTOCOLS = ["simple", "extended", "prepared"]
FIRST_STATEMENT = "select 'the script starts';"
LOG_ENTRY = re.compile(r"^\d{4}-[^\n]*?\] (\w+):  (.*\n(?:\t.*\n)*)", re.MULTILINE)


def received(server, program, *arguments):
    """The exit status, and the statements, parameters and errors in the server's log."""
    log = server.directory / "server.log"
    start = log.stat().st_size
    done = server.run(program, "-n", "-t1", "--random-seed=1", *arguments, status=None,
                      env={"PGOPTIONS": "-c log_statement=all"})
    text = log.read_bytes()[start:].decode()
    entries = [re.sub(r"^execute \S+", "execute", entry) for level, entry in LOG_ENTRY.findall(text)
               if level == "ERROR" or re.match("statement|execute|[Pp]arameters", entry)]
    first = next(i for i, entry in enumerate(entries) if FIRST_STATEMENT in entry)
    return done.returncode, entries[first + 1:]


def assert_same_traffic(server, script, protocol, *arguments):
    Path("script.sql").write_bytes(f"{FIRST_STATEMENT}\n{script}".encode())
    arguments = ("-f", "script.sql", "-M", protocol, *arguments)
    status, entries = received(server, RUNNER, *arguments)
    expected_status, expected = received(server, PGBENCH, *arguments)
    # A statement that cannot be prepared is reported once more when it is executed.
    assert (status, [entry for entry in entries if "prepared statement" not in entry]) == (
        expected_status, [entry for entry in expected if "prepared statement" not in entry])
    return status, entries


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_sql_is_split_at_the_same_places(server, protocol):
    script = r"""
        -- a leading comment; it is dropped
        /* kept; /* nested; */ \set */ select 1 -- kept too;
          , 2 ;   select 3
        \set x 1
        select 'a;''\', e'b\';''\\', E'c'
          '\';', U&'d;', 1 as "e;""\";
        select $$;\$$, $t$ $$; $u$ $t$, 1 as a$b$, 1\:\:int;
        select 1 +-- ;
          2 +/* ; */ 3;;
        begin; create temp table t (a int); create rule r as on insert to t do (select 1; select 2);
        create or replace function pg_temp.f() returns int language sql
          begin atomic select case when true then 1 end; select 2; end; rollback;
        """ + "select 4\r\n, 5;\r\n\\set x 1 + \\\r\n 2\r\nselect 'é', :x \n"
    status, entries = assert_same_traffic(server, script, protocol)
    assert status == 0 and len(entries) >= 12


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_variables_are_sent_as_the_same_text(server, protocol):
    script = r"""
        \set i -42
        \set d 1.0 / 3
        \set big 1e15
        \set b 1 < 2
        \set é :padded
        select :i, (:i)::text, :d, :big, :b, :padded, :é, :scale, :client_id, :default_seed;
        select '1'::int, '12:30', ':', '::i', ':::i', \:i;
        select 1.50 as a, null as nothing, 'it''s' as quoted \gset p_
        select length(:p_a::text);
        \set twice :p_a * 2
        select :p_a, :twice;
        select n as last from generate_series(1, 3) n \aset
        select 1 as last where false \aset
        select :last;
        \setshell s echo $(( :last + 4294967296 ))
        \SLEEP :last US
        \shell test ::s = ':s' -a :s = 3
        select :s;
    """
    status, entries = assert_same_traffic(server, script, protocol, "-Dpadded=007")
    assert status == 0 and len(entries) >= 9


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize("script", [
    "select :undefined::int;",
    "\\set n null\nselect :n::int;",
    "\\set x 1\nselect ':x', $$:x$$ /* :x */;",
    "\\set x 1\nselect :'x';",
    "select null as n, ':y' as t \\gset\nselect ':n' || ':t';",
    "select 1 as a \\; select 2 as b \\gset\nselect ':a', :b;",
    "select 1 as a \\; select 2 as b \\aset\nselect :a, :b;",
    "select 1 as a;\n\\gset\nselect :a;",
    "select 1 \\gset\nselect 2;",
    "select 'never closed;\n\\set x 1\n",
])
def test_oddities_end_the_same_way(server, protocol, script):
    _, entries = assert_same_traffic(server, script, protocol, "-Dy=:t")
    assert entries


def test_branches_take_the_same_ways(server):
    script = r"""
        \set r random(0, 5)
        \if :r < 2
            \if :r
                select 'one';
            \endif
        \elif :r = 2
        \elif random(0, 1) = 1
            select 'lucky', :r;
        \elif null
            select 'never';
        \else
            select 'else', :r;
        \endif
    """
    _, entries = assert_same_traffic(server, script, "simple", "-t60")
    assert all(word in "".join(entries) for word in ("one", "lucky", "else"))


def test_the_per_command_report_has_the_same_titles(server):
    Path("script.sql").write_text(f"-- note\n  select 1 as a,\n 2 as b \\gset\n\\set x 1 + \\\n 2\n"
                                  f"\\if :x\nselect '{'long' * 50}';\n\\endif\n")
    ours, expected = (
        re.findall(r"^ +\d+\.\d{3} +0 +(.*)$",
                   server.run(program, "-nr", "-f", "script.sql").stdout, re.MULTILINE)
        for program in (RUNNER, PGBENCH))
    assert ours == expected and len(ours) == 5


@pytest.mark.parametrize("arguments", [["-b", "list"], ["--show-script", "tpcb-like"],
                                       ["--show-script", "si"], ["--show-script", "se"]])
def test_builtins_are_those_of_pgbench(arguments):
    ours, expected = (run(program, *arguments) for program in (RUNNER, PGBENCH))
    assert ours.stdout + ours.stderr == expected.stdout + expected.stderr


def test_a_script_can_come_from_standard_input(server):
    assert "int 6" in server.runner("-n", "-t1", "-f-", input="\\set x debug(2 * 3)").stderr


def test_a_mistake_is_shown_before_connecting():
    Path("bad.sql").write_text("select 1;\n\\set aid random(1, 10 *)\n")
    assert run(RUNNER, "-f", "bad.sql", status=1).stderr.endswith(
        'bad.sql:2:24: syntax error: expected a value, not ")"\n'
        "    \\set aid random(1, 10 *)\n"
        "                           ^\n")


def test_a_failure_during_the_run_names_its_place(server):
    Path("bad.sql").write_text("select 1;\n\\set x 1 / :client_id\n")
    assert "bad.sql:2:10: division by zero" in server.runner("-nf", "bad.sql", status=2).stderr


@pytest.mark.parametrize("arguments, message", [
    (["-f", "missing.sql"], "missing.sql: No such file"),
    (["-f", "."], "Is a directory"),
    (["-f", "empty.sql"], "empty.sql: the script is empty"),
    (["-f", "utf16.sql"], "save it as UTF-8"),
    (["-f", "/dev/zero"], "NUL byte"),
    (["-b", "s"], "more than one built-in"),
    (["--show-script", "tpcc"], "choose tpcb-like, simple-update or select-only"),
    (["-b", "se@0"], "weight"),
    (["-D", "1x=2"], 'invalid variable name "1x"'),
])
def test_bad_workloads_are_refused(arguments, message):
    Path("empty.sql").write_text("-- nothing\n")
    Path("utf16.sql").write_text("select 1;\n", encoding="utf-16")
    assert message in run(RUNNER, *arguments, status=1).stderr
