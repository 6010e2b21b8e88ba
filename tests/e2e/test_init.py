"""-i, against the catalogue and the rows that pgbench -i makes."""
import os
import pty
import re
import select
import signal

import pytest

from harness import PGBENCH, RUNNER, Server, wait_until

ODD_TABLESPACE = 'odd "name"; --'
RELATIONS = r"""
    select relname, relkind, relpersistence, reloptions, spcname, relpages, reltuples,
           pg_get_expr(relpartbound, c.oid), pg_get_partkeydef(c.oid), pg_get_indexdef(c.oid),
           array(select (attname, format_type(atttypid, atttypmod), attnotnull)::text
                 from pg_attribute where attrelid = c.oid and attnum > 0 order by attnum),
           array(select conname || ' ' || pg_get_constraintdef(oid)
                 from pg_constraint where conrelid = c.oid order by 1)
    from pg_class c left join pg_tablespace t on t.oid = reltablespace
    where relname like 'pgbench\_%' order by 1"""


@pytest.fixture(scope="module")
def own_server():
    with Server("autovacuum=off", "allow_in_place_tablespaces=on") as server:
        for name in (ODD_TABLESPACE, "indexes"):
            server.sql(f"""create tablespace "{name.replace('"', '""')}" location ''""")
        yield server


def contents(server):
    """The catalogue, and a digest of each table's rows with their places on disk."""
    digests = [server.sql("select count(*), sum(hashtext(concat(tableoid::regclass, ctid, t))) "
                          f"from pgbench_{table} t")
               for table in ("accounts", "branches", "tellers", "history")]
    return server.sql(RELATIONS).splitlines() + digests


def own_lines(stderr):
    """The steps and the last line, without times."""
    return [re.sub(r"\d+\.\d\d", "T", line) for line in stderr.splitlines()
            if line.endswith("...") or line.startswith("done in")]


@pytest.mark.parametrize("arguments", [
    [],
    ["-s2", "-F70", "--foreign-keys", "--unlogged-tables"],
    ["-s2", "-IdtGvp", "--tablespace", ODD_TABLESPACE, "--index-tablespace=indexes"],
    ["--partitions=3", "-F90", "--foreign-keys", "--tablespace=indexes"],
    ["--partitions=2", "--partition-method=hash", "--unlogged-tables", "-IdtpG"],
    ["--partitions=1", "-n", "-I", "dt v p"],
    ["-s19999", "-Idtp"],
    ["-s30000", "-Idtpf", "--partitions=7"],
    ["-s20000", "-Idt"],
], ids=" ".join)
def test_the_tables_are_those_of_pgbench(own_server, arguments):
    made = {}
    for program in (PGBENCH, RUNNER):
        done = own_server.run(program, "-i", *arguments)
        made[program] = contents(own_server), own_lines(done.stderr)
    assert made[RUNNER] == made[PGBENCH]


def test_rows_are_loaded_frozen(own_server):
    own_server.runner("-i", "-Idtg")
    if int(own_server.sql("show server_version_num")) < 140000:
        pytest.skip("COPY FREEZE marks no pages before PostgreSQL 14")
    own_server.sql("analyze pgbench_accounts")
    assert own_server.sql("select relpages > 1000 and relallvisible > 0.95 * relpages "
                          "from pg_class where relname = 'pgbench_accounts'") == "t"


def test_data_can_be_loaded_into_partitions_made_earlier(own_server):
    own_server.runner("-i", "-Idt", "--partitions=2")
    own_server.runner("-i", "-Ig")
    assert own_server.sql("select count(*), max(aid) from pgbench_accounts_2") == "50000|100000"


def test_progress_goes_to_a_file_in_lines_unless_quiet(own_server):
    def reported(*arguments):
        return re.findall(r"^(\d+) of 300000 tuples \((\d+)%\).*remaining",
                          own_server.runner("-i", "-s3", "-Idtg", *arguments).stderr, re.MULTILINE)

    assert reported() == [("100000", "33"), ("200000", "66"), ("300000", "100")]
    quiet = reported("-q")
    assert quiet[-1] == ("300000", "100") and len(quiet) < 3


def is_idle(server):
    return server.sql("select count(*) from pg_stat_activity "
                      "where backend_type = 'client backend'") == "1"


def interrupt_once_time_left_shows(server, activity, *arguments, **env):
    screen, terminal = pty.openpty()
    process = server.start_runner("-i", *arguments, stderr=terminal, env={"TERM": "xterm", **env})
    shown = bytearray()

    def shows(pattern):
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 65536))
        return re.search(pattern.encode(), shown)

    try:
        wait_until(lambda: shows(rf"\r{activity}[^\r]*: \d+%, .* left"))
        process.send_signal(signal.SIGINT)
        wait_until(lambda: shows(f"interrupted while {activity}"))
        assert process.wait(60) == 130
    finally:
        process.kill()
        process.communicate()
        os.close(screen)
        os.close(terminal)
    wait_until(lambda: is_idle(server))


@pytest.mark.parametrize("step", "gG")
def test_a_terminal_shows_the_time_left_and_ctrl_c_keeps_the_old_rows(own_server, step):
    own_server.runner("-i", "-IdtG")
    interrupt_once_time_left_shows(own_server, "generating data", "-s10000", f"-I{step}")
    assert own_server.sql("select count(*) from pgbench_accounts") == "100000"


@pytest.mark.parametrize("partitions", [0, 3])
def test_a_terminal_shows_the_time_left_for_vacuum(own_server, partitions):
    own_server.runner("-i", "-IdtG", f"--partitions={partitions}")
    slow = "-c vacuum_cost_delay=4 -c vacuum_cost_limit=1 -c default_statistics_target=1"
    interrupt_once_time_left_shows(own_server, "vacuuming", "-Iv", PGOPTIONS=slow)


def test_a_terminal_shows_the_time_left_for_keys(own_server):
    own_server.runner("-i", "-Idt")
    own_server.sql("""
        create function slowly(point, point) returns int language sql
            as 'select 1 from pg_sleep(3600)';
        create operator class slow default for type point using btree
            as operator 3 ~=, function 1 slowly(point, point);
        alter table pgbench_accounts alter aid type point using null;
        insert into pgbench_accounts values ('1,1'), ('2,2')""")
    interrupt_once_time_left_shows(own_server, "creating primary keys", "-Ip")


@pytest.mark.parametrize("ending", ["signal", "terminated backend"])
def test_a_statement_that_never_ends(own_server, ending):
    own_server.runner("-i", "-Idt")
    own_server.sql("create or replace function nap() returns trigger language plpgsql "
                   "as 'begin perform pg_sleep(3600); end'; create trigger nap before insert "
                   "on pgbench_accounts for each row execute function nap()")
    napping = "from pg_stat_activity where wait_event = 'PgSleep'"
    process = own_server.start_runner("-i", "-s100", "-Ig")
    try:
        wait_until(lambda: own_server.sql(f"select count(*) {napping}") == "1")
        if ending == "signal":
            process.terminate()
        else:
            own_server.sql(f"select pg_terminate_backend(pid) {napping}")
        _, stderr = process.communicate(timeout=60)
    finally:
        process.kill()
    assert process.returncode == (143 if ending == "signal" else 1)
    assert ("interrupted" if ending == "signal" else "(client-side) failed") in stderr
    wait_until(lambda: is_idle(own_server))


@pytest.mark.parametrize("option", ["--tablespace", "--index-tablespace"])
def test_a_missing_tablespace_is_refused_before_anything_is_dropped(own_server, option):
    own_server.runner("-i", "-Idt")
    own_server.sql("insert into pgbench_history (tid) values (7)")
    stderr = own_server.runner("-i", option, "typo", status=1).stderr
    assert 'tablespace "typo" does not exist' in stderr
    assert own_server.sql("select tid from pgbench_history") == "7"


def test_a_step_without_tables_says_what_to_do(own_server):
    assert "create the tables first" in own_server.runner("-i", "-Idg", status=1).stderr
