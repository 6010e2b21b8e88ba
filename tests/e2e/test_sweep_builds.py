"""pgtally sweep --build: servers that the sweep makes, and leaves nothing of."""
import contextlib
import csv
import gzip
import hashlib
import json
import os
import resource
import shlex
import shutil
import signal
import zlib
from pathlib import Path

import pytest

from driving import excused_if_a_stall_refuses_turns, excused_if_a_stall_repeats_a_run
from harness import (BUILD, PG_BINDIR, PGTALLY, ROOT, RUNNER, Server, pgtally, run, start,
                     summaries, wait_until)
from sweeps import manifest, states

PSQL = f"{PG_BINDIR}/psql -XAtq"
REAL_BUILD = PG_BINDIR.parent
NO_TABLES = ("--init", "-I dt")


def sweep(*arguments, output="exp", **options):
    return pgtally("sweep", "-o", output, *arguments, **options)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def leftovers(*places):
    name = f"pgtally-{manifest()['id']}*"
    return [path for place in ("exp", "/tmp", *places) for path in Path(place).glob(name)]


@excused_if_a_stall_repeats_a_run
def test_each_run_gets_a_private_server_with_fresh_tables_and_warm_buffers():
    # This fails unless each run starts from untouched tables.
    Path("fresh.sql").write_text("INSERT INTO pgbench_branches VALUES (2, 0)")
    Path("look.sql").write_text("""
        SELECT current_setting('work_mem'), current_setting('listen_addresses'),
               current_setting('fsync');
        EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON)
            SELECT sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN 50000 AND 70000""")
    hook = (f'{PSQL} -f look.sql >"$PGTALLY_RUN_DIR/look" && '
            'stat -c "%a %u" "$PGHOST/." >"$PGTALLY_RUN_DIR/owner" && '
            'ls "$PGHOST"/../../*/live/postmaster.pid | wc -l >>running')
    sweep("--build", f"a={REAL_BUILD}", "--build", f"b={REAL_BUILD}", "--set", "b:Work_Mem=7MB",
          "--set", "work_mem=5MB", "--init", "-s 1", "--rounds", 2, "--before", hook,
          "--", "-n", "-f", "fresh.sql", "-t", 1, "bench",
          env={"PGPORT": 1, "PGSERVICE": "none", "PGUSER": "x", "PGDATA": "/nonexistent"})
    assert set(Path("running").read_text().split()) == {"1"}
    for entry in manifest()["runs"]:
        folder = Path("exp", entry["directory"])
        settings, plan = (folder / "look").read_text().split("\n", 1)
        assert settings == {"a": "5MB||on", "b": "7MB||on"}[entry["arm"]]
        plan = json.loads(plan)[0]["Plan"]
        assert plan["Shared Hit Blocks"] > 300 and plan["Shared Read Blocks"] <= 1
        mode, owner = (folder / "owner").read_text().split()
        assert mode == "700" and owner != "0"
        assert "is shut down" in (folder / "server.log").read_text()
    assert leftovers() == []
    checksum = hashlib.sha256((PG_BINDIR / "postgres").read_bytes()).hexdigest()
    assert manifest()["plan"]["builds"]["b"]["sha256"] == checksum
    (comparison,) = json.loads(pgtally("compare", "--json", "exp").stdout)["comparisons"]
    assert comparison["paired"] and comparison["runs"] == 2


def test_the_clusters_are_not_searched_for_results(quick_build):
    """--precision reads the sweep's directory after each round, with thousands of tables in it."""
    Path("one.sql").write_text("SELECT 1")
    hook = f"{RUNNER} -nt1 -f one.sql -o $PGHOST/planted && ! {PGTALLY} summary data 2>said"
    sweep("--build", f"a={quick_build}", "--data-dir", "data", *NO_TABLES, "--rounds", 1,
          "--before", hook, "--", "-n", "-f", "one.sql", "-t", 1)
    assert "data" in Path("said").read_text()


@excused_if_a_stall_repeats_a_run
def test_settings_and_rates_make_cells_wherever_the_data_lives(quick_build):
    Path("show.sql").write_text("SELECT current_setting('a.b') v \\gset\n\\shell echo :v >>seen")
    data = Path("new/a, \"$long\" " + "x" * 120)
    sweep("--build", f"a={quick_build}", "--vary", r"set:a.b=1\,2,x", "--vary", "rate=off,1000",
          "--data-dir", data, *NO_TABLES, "--rounds", 1, "--before", "ls new/*/ >>folders",
          "--", "-n", "-f", "show.sql", "-t", 1)
    assert Path("seen").read_text().split() == ["1,2", "1,2", "x", "x"]
    assert set(Path("folders").read_text().split()) == {f"pgtally-{manifest()['id']}"}
    assert not Path("new").exists()
    assert [r["lag_ms"]["mean"] is not None for r in summaries("exp")] == [False, True] * 2


@pytest.mark.parametrize("option, message", [
    ("--set=work_mem=lots", 'invalid value for parameter "work_mem": "lots"'),
    ("--vary=set:shared_preload_libraries=plpgsql,nothing", 'could not access file "nothing"'),
])
def test_a_bad_setting_gives_the_servers_message_at_once(quick_build, option, message):
    done = sweep("--build", f"a={quick_build}", option, "--", "-S", status=1)
    assert message in done.stderr and "loading" not in done.stderr
    assert os.listdir() == []


@pytest.mark.parametrize("arguments, message", [
    ("--build a=/nonexistent", "no initdb in /nonexistent/bin"),
    ("--build BUILD", "give a label"),
    ("--build a=BUILD --arm a", "two arms"),
    ("--set a=1", "--set needs --build"),
    ("--init=-s1", "--init needs --build"),
    ("--load /dev/null", "--load needs --build"),
    ("--build a=BUILD --load none.sql", "--load none.sql: No such file"),
    ("--build a=BUILD --load /dev/null", "must be a file"),
    ("--build a=BUILD --load .", "no toc.dat"),
    ("--vary set:a=1,2 --build a=BUILD --arm b", "every arm to be a --build"),
    ("--build a=BUILD --set b:work_mem=1", 'no --build has the label "b"'),
    ("--build a=BUILD --set work_mem", "NAME=VALUE"),
    ("--build a=BUILD --set Listen_Addresses=*", "private socket"),
    ("--build a=BUILD --vary set:port=1,2", "private socket"),
    ("--build a=BUILD --vary 'set:archive_command=a b,c'", "may hold a password"),
    ("--build a=BUILD --set a:x=1 --vary set:x=1,2", "is varied"),
    ("--build a=BUILD --init '-s none'", "--init: -s"),
    ("--build a=BUILD --init '-h there'", "only options for making the tables"),
    ("--build a=BUILD -- -p 1", "a server of its own"),
    ("--build a=BUILD --vary port=1,2", "no effect"),
])
def test_a_bad_plan_is_refused_before_anything_is_made(arguments, message):
    done = sweep(*shlex.split(arguments.replace("BUILD", str(REAL_BUILD))), status=1)
    assert message in done.stderr and os.listdir() == []


SHOP = r"""
    CREATE SCHEMA "Sales" AUTHORIZATION shop;
    CREATE TABLE "Sales".orders AS
        SELECT i, (i::int8 * i % 9973)::int AS v FROM generate_series(1, 40000) i;
    CREATE TABLE notes (line text) TABLESPACE pg_default;
    INSERT INTO notes VALUES ('SET transaction_timeout = 0;'), ('GRANT ALL ON t TO data;');
    ALTER TABLE notes OWNER TO "The ""boss"", TO x";
    GRANT SELECT ON notes TO web, PUBLIC;
    CREATE POLICY mine ON notes TO clerk, "Auditor" USING (line IN (SELECT relname FROM pg_class));
    ALTER DEFAULT PRIVILEGES FOR ROLE maker GRANT SELECT ON TABLES TO reader"""
SHOP_ROLES = ["Auditor", 'The "boss", TO x', "clerk", "maker", "reader", "shop", "web"]


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    """A folder with one database in each of pg_dump's formats."""
    folder = tmp_path_factory.mktemp("dumps")
    with Server() as source:
        for role in SHOP_ROLES:
            source.sql('CREATE ROLE "{}"'.format(role.replace('"', '""')))
        source.sql("CREATE DATABASE shop OWNER shop")
        source.run(PG_BINDIR / "psql", "-Xc", SHOP, "shop")
        for name, option in dict(custom="-Fc", tar="-Ft", folder="-Fd", create="-C").items():
            source.run(PG_BINDIR / "pg_dump", option, "-f", folder / name, "shop")
        everything = source.run(PG_BINDIR / "pg_dumpall", "--exclude-database=postgres").stdout
    # Newer versions of pg_dump write the first setting, and the second names a tablespace.
    everything = everything.replace("SET row_security = off;", "SET transaction_timeout = 0;")
    everything = everything.replace("default_tablespace = \'\'", "default_tablespace = fast")
    (folder / "all.gz").write_bytes(gzip.compress(everything.encode()))
    return folder


def look_at_loaded(build, query, *options):
    """Gives the lines that a query returns on a run's server."""
    Path("look.sql").write_text(query)
    Path("one.sql").write_text("SELECT 1")
    done = sweep("--build", f"a={build}", *options, "--rounds", 1,
                 "--before", f"{PSQL} -v ON_ERROR_STOP=1 -f look.sql >seen",
                 "--", "-f", "one.sql", "-t", 1)
    assert "going on without" not in done.stderr
    assert "scale 1" not in pgtally("summary", "exp").stdout
    return Path("seen").read_text().splitlines()


@pytest.mark.parametrize("name", ["custom", "tar", "folder", "create", "all.gz"])
def test_a_dump_loads_with_its_roles_and_is_vacuumed_and_analysed_whole(full_build, dumps, name):
    seen = look_at_loaded(full_build, """
        EXPLAIN (ANALYZE, BUFFERS) SELECT sum(v) FROM "Sales".orders
            \\g | grep -A1 'Seq Scan' | grep -c 'shared hit=[0-9]*$'
        SELECT rolname FROM pg_roles WHERE oid >= 16384 ORDER BY 1;
        TABLE notes;
        SELECT count(*), sum(v), to_regclass('pgbench_branches') FROM "Sales".orders;
        SELECT round(-n_distinct * 40000), cardinality(histogram_bounds) FROM pg_stats
            WHERE tablename = 'orders' AND attname = 'v';
        SELECT relallvisible = relpages FROM pg_class WHERE relname = 'orders';
        SELECT count(*) FROM pg_statistic_ext;
        SELECT relname FROM pg_stat_all_tables WHERE n_dead_tup + n_ins_since_vacuum > 50
            OR n_mod_since_analyze > 50 AND relname !~ '^pg_(statistic|toast)'
        """, "--load", dumps / name)
    values = [i * i % 9973 for i in range(1, 40001)]
    assert seen == ["1", *SHOP_ROLES, "SET transaction_timeout = 0;", "GRANT ALL ON t TO data;",
                    f"40000|{sum(values)}|", f"{len(set(values))}|101", "t", "0"]


def test_a_psql_from_before_the_restrict_command_loads_a_newer_dump(quick_build):
    psql = Path(wrapped_build(quick_build, "old"), "bin/psql")
    psql.unlink()
    psql.write_text(f"""#!/bin/sh
        case "$*" in *restrict*) exit 1 ;; esac
        sed 's/restrict/unknown/' | {PG_BINDIR}/psql "$@" """)
    psql.chmod(0o755)
    Path("dump").write_text("-- PostgreSQL database dump\n\\restrict a1\n"
                            "SELECT 7 INTO t;\n\\unrestrict a1\n"
                            "-- PostgreSQL database dump complete\n")
    assert look_at_loaded("old", "TABLE t", "--load", "dump") == ["7"]


def test_files_load_in_order_after_pgbenchs_tables(quick_build):
    Path("sql").mkdir()
    Path("sql/first.sql").write_text("\\ir part.sql")
    Path("sql/first.sql").chmod(0o755)
    Path("sql/part.sql").write_text("CREATE TABLE t AS SELECT count(*)::text FROM pgbench_tellers")
    Path("second").write_text("""#!/bin/sh
        psql -c "INSERT INTO t VALUES ('$PGTALLY_ARM $(command -v psql)')" """)
    Path("second").chmod(0o755)
    seen = look_at_loaded(quick_build, "TABLE t", *NO_TABLES, "--load", "sql/first.sql",
                          "--load", "second")
    assert seen == ["0", f"a {quick_build}/bin/psql"]
    checksum = zlib.crc32(Path("second").read_bytes())
    assert manifest()["plan"]["scripts"]["second"] == f"{checksum:08x}"


@pytest.mark.parametrize("content, message", [
    (b"SELECT 1;\nALTER ROLE r PASSWORD 'SECRET' oops;", "psql:bad:2: ERROR:  unrecognized role"),
    (gzip.compress(b"CREATE ROLE r;\n\nTABLE no;"), 'psql:bad:3: ERROR:  relation "no"'),
    (gzip.compress(b"SELECT 1;\n" * 100)[:-4], "unexpected end of file"),
    (b"CREATE DATABASE a; CREATE DATABASE b;", "several databases"),
    (b"PGDMP\x01\x63\x00", "the oldest build's pg_dump"),
    (b"-- PostgreSQL database dump\nSELECT 1 INTO t;\nCOPY t FROM stdin;\n2\n", "is cut short"),
], ids=["password", "compressed", "cut", "databases", "newer", "unfinished"])
def test_an_error_in_loading_stops_the_sweep_with_its_place(full_build, content, message):
    Path("bad").write_bytes(content)
    done = sweep("--build", f"a={full_build}", "--load", "bad", "--", "-S", status=1)
    assert "--build a: --load bad: " in done.stderr and message in done.stderr
    assert "SECRET" not in done.stderr and os.listdir() == ["bad"]


@contextlib.contextmanager
def stalled_sweep(build):
    """Gives the sweep and its server's pid, while the runner waits for want of the file "free"."""
    Path("stall.sql").write_text(
        "\\setshell stall sh stall.sh\n\\if :stall\nSELECT pg_sleep(600);\n\\endif\nSELECT 1")
    Path("stall.sh").write_text("touch stalled; [ -e free ]; echo $?")
    Path("data").mkdir()
    Path("data/thesis").touch()
    process = start("env", "--default-signal", PGTALLY, "sweep", "-o", "exp", "--rounds", 1,
                    "--build", f"a={build}", *NO_TABLES, "--data-dir", "data",
                    "--", "-n", "-f", "stall.sql", "-t", 1, start_new_session=True)
    server = None
    try:
        wait_until(lambda: Path("stalled").exists() or process.poll() is not None, 180)
        (pid_file,) = Path("data").glob("*/1/live/postmaster.pid")
        server = int(pid_file.read_text().split()[0])
        yield process, server
    finally:
        process.kill()
        process.communicate()
        if server and is_running(server):
            os.kill(server, signal.SIGQUIT)


def assert_resumes_and_leaves_nothing(server):
    Path("free").touch()
    done = sweep("--resume")
    assert states() == ["done"] and not is_running(server)
    assert leftovers() == [] and os.listdir("data") == ["thesis"]
    return done


def test_ctrl_c_stops_the_server_and_removes_only_its_data(quick_build):
    with stalled_sweep(quick_build) as (process, server):
        shutil.copytree("exp", "copy")
        assert "a copy of this sweep" in sweep("--resume", output="copy", status=1).stderr
        assert is_running(server)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(timeout=60) == 130
        assert not is_running(server) and os.listdir("data") == ["thesis"]
        assert_resumes_and_leaves_nothing(server)


def test_a_killed_sweep_takes_its_server_with_it(quick_build):
    with stalled_sweep(quick_build) as (process, server):
        process.kill()
        wait_until(lambda: not is_running(server))
        assert_resumes_and_leaves_nothing(server)


def test_resume_stops_a_server_that_outlived_its_sweep(quick_build):
    # Only this script gets the kernel's signal when the sweep is killed.
    shutil.copytree(quick_build / "bin", "build/bin", symlinks=True)
    Path("build/bin/postgres").unlink()
    Path("build/bin/postgres").write_text(f'#!/bin/sh\n{PG_BINDIR}/postgres "$@"\nexit $?\n')
    Path("build/bin/postgres").chmod(0o755)
    with stalled_sweep("build") as (process, server):
        process.kill()
        process.wait()
        done = assert_resumes_and_leaves_nothing(server)
        assert f"killed sweep left (pid {server})" in done.stderr
    with open("build/bin/postgres", "a") as rebuilt:
        rebuilt.write("\n")
    assert "the builds themselves" in sweep("--resume", status=1).stderr


def wrapped_build(quick_build, name, command=":"):
    """An installation whose postgres is a script, which runs the command first."""
    shutil.copytree(quick_build / "bin", f"{name}/bin", symlinks=True)
    script = Path(name, "bin/postgres")
    script.unlink()
    script.write_text(f'#!/bin/sh\n{command}\nexec {PG_BINDIR}/postgres "$@"\n')
    script.chmod(0o755)
    return name


@pytest.mark.parametrize("options, branches", [
    ("--vary scale=1,2 --init '-s 3 -I dtg' --", ["1", "2"]),
    ("--init '-I dtg' -- -s 2", ["2"]),
])
def test_the_tables_have_the_scale_that_the_runs_are_told(quick_build, options, branches):
    Path("count.sql").write_text("SELECT count(*) FROM pgbench_branches")
    sweep("--build", f"a={quick_build}", "--rounds", 1, "--before",
          f'{PSQL} -f count.sql >"$PGTALLY_RUN_DIR/count"', *shlex.split(options), "-nS", "-t", 1)
    assert [path.read_text().strip() for path in sorted(Path("exp").glob("0*/count"))] == branches


def test_the_logs_are_kept_from_the_collector_too_and_hold_no_secret(quick_build):
    Path("one.sql").write_text("SELECT 1")
    # Archiving fails only from the hook on, since an orderly shutdown would wait for its retries.
    Path("hook.sh").write_text(f"""
        touch "$PGHOST/broken"
        {PSQL} -c "alter role \\"r\\" password\n'SECRET'" -c "SELECT pg_switch_wal()" >/dev/null
        until [ "$({PSQL} -c 'SELECT failed_count FROM pg_stat_archiver')" != 0 ]; do sleep .1; done
        test -s "$PGTALLY_RUN_DIR/server.log" """)
    done = sweep("--build", f"a={quick_build}", "--build", f"b={quick_build}", *NO_TABLES,
                 "--set", "archive_mode=on",
                 "--set", "archive_command=test ! -e broken -a SECRET != %p",
                 "--set", "b:logging_collector=on", "--set", "b:log_directory=mine",
                 "--set", "b:log_destination=stderr,csvlog,jsonlog", "--rounds", 1,
                 "--before", "sh hook.sh", "--", "-n", "-f", "one.sql", "-t", 1)
    assert "SECRET" not in done.stdout + done.stderr
    run("grep", "-r", "SECRET", "exp", status=1)
    hidden = "alter role \"r\" password\n'***'"
    for log in [Path("exp", entry["directory"], "server.log") for entry in manifest()["runs"]]:
        text = log.read_text()
        assert hidden.replace("\n", "\n\t") in text and "command was: ***pg_wal/" in text
        assert "is shut down" in text and not log.is_symlink()
    with log.with_suffix(".csv").open() as rows:
        assert hidden in [row[19] for row in csv.reader(rows)]
    with log.with_suffix(".json").open() as lines:
        assert hidden in [json.loads(line).get("statement") for line in lines]


def test_a_killed_postmaster_leaves_no_backend_and_no_shared_memory(quick_build, server):
    Path("busy.sql").write_text("SELECT count(*) FROM (SELECT generate_series(1, 1e12::int8)) s")
    Path("one.sql").write_text("SELECT 1")
    Path("hook.sh").write_text(f"""
        {PSQL} -f busy.sql >/dev/null 2>&1 &
        find="SELECT pid FROM pg_stat_activity WHERE query ~ '^SELECT count'"
        until {PSQL} -c "$find" | grep . >>backends; do sleep .1; done
        postmaster=$(head -1 "$PGHOST/postmaster.pid")
        grep -o '/dev/shm/PostgreSQL.*' /proc/$postmaster/maps >segments
        sed -n 7p "$PGHOST/postmaster.pid" >sysv
        kill -9 $postmaster""")
    try:
        sweep("--build", f"a={quick_build}", *NO_TABLES, "--rounds", 1, "--after", "sh hook.sh",
              "--", "-n", "-f", "one.sql", "-t", 1)
    finally:
        left = [int(pid) for pid in Path("backends").read_text().split() if is_running(pid)]
        for pid in left:
            os.kill(pid, signal.SIGKILL)
    segments = Path("segments").read_text().split()
    assert left == [] and segments and not any(map(os.path.exists, segments))
    in_use = [line.split()[:2] for line in Path("/proc/sysvipc/shm").read_text().splitlines()]
    assert Path("sysv").read_text().split() not in in_use
    assert server.sql("SELECT 1") == "1"


def test_a_crash_while_loading_gives_the_servers_own_message(quick_build):
    # Only the first 2 MB of a WAL segment can be written.
    build = wrapped_build(quick_build, "build", "ulimit -f 4096")
    done = sweep("--build", f"a={build}", "--init", "-I dtG", "--", "-S", status=1)
    assert "PANIC:  could not write to log file" in done.stderr and os.listdir() == ["build"]


def test_builds_that_differ_only_in_a_module_are_told_apart_and_old_sweeps_resume(quick_build):
    for name in "ab":
        Path(wrapped_build(quick_build, name), "lib").mkdir()
        Path(name, "lib/plpgsql.so").write_text(name)
        Path(name, "lib/same.so").write_text("same")
    Path("one.sql").write_text("SELECT 1")
    done = sweep("--build", "a=a", "--build", "b=b", *NO_TABLES, "--rounds", 1,
                 "--", "-n", "-f", "one.sql", "-t", 1)
    assert "plpgsql.so" in done.stdout and "same.so" not in done.stdout
    assert hashlib.sha256(b"b").hexdigest()[:12] in done.stdout
    Path("b/lib/plpgsql.so").write_text("rebuilt")
    assert "b's plpgsql.so" in sweep("--resume", status=1).stderr
    old = manifest()
    for facts in old["plan"]["builds"].values():
        del facts["modules"]
    old["plan"]["set"] = ["archive_command=in full"]
    Path("exp/sweep.json").write_text(json.dumps(old))
    sweep("--resume")


def test_a_kept_server_log_quotes_no_query(quick_build):
    Path("q.sql").write_text("CREATE TABLE IF NOT EXISTS t AS SELECT 'private' AS word")
    sweep("--build", f"a={quick_build}", "--queries", "q.sql", "--rounds", 1, "--", "-T", "20ms")
    log = next(Path("exp").glob("*/server.log")).read_text()
    assert "read-only transaction" in log and "private" not in log
    assert "changed in --set" in sweep("--resume", "--set", "work_mem=8MB", status=1).stderr


def test_a_build_that_would_load_another_ones_modules_is_refused(quick_build):
    Path(wrapped_build(quick_build, "moved"), "lib").mkdir()
    Path("moved/lib/plpgsql.so").write_text("patched")
    Path("moved/bin/pg_config").symlink_to(PG_BINDIR / "pg_config")
    assert "cannot be moved" in sweep("--build", "a=moved", "--", "-S", status=1).stderr


def test_an_unpacked_package_in_a_private_folder_uses_its_own_files():
    share = Path(run(PG_BINDIR / "pg_config", "--sharedir").stdout.strip())
    Path("private").mkdir(mode=0o700)
    run("cp", "-RL", "--parents", *(PG_BINDIR / name for name in ("initdb", "postgres")), share,
        run(PG_BINDIR / "pg_config", "--pkglibdir").stdout.strip(), "private")
    with open(f"private{share}/postgresql.conf.sample", "a") as sample:
        sample.write("work_mem = 77MB\n")
    assert look_at_loaded(f"private{REAL_BUILD}", "SHOW work_mem", *NO_TABLES) == ["77MB"]
    assert leftovers() == []


def test_an_assert_enabled_build_is_pointed_out_before_the_first_run(quick_build):
    wrapped_build(quick_build, "build", '[ "$2" != debug_assertions ] || exec echo on')
    Path("one.sql").write_text("SELECT 1")
    done = sweep("--build", f"a={quick_build}", "--build", "b=build", *NO_TABLES, "--rounds", 1,
                 "--", "-n", "-f", "one.sql")
    assert done.stderr.count("[assertions]") == 1
    assert done.stderr.index("[assertions]: b: ") < done.stderr.index("run 1 of")
    checksum = hashlib.sha256(Path("build/bin/postgres").read_bytes()).hexdigest()
    assert checksum[:12] in done.stdout
    assert summaries("exp")[1]["server_build"]["sha256"] == checksum


def test_a_disk_that_fills_while_loading_leaves_nothing(quick_build):
    limit = 17 << 20  # a WAL segment fits, and the table does not
    done = sweep("--build", f"a={quick_build}", "--init", "-s 2", "--", "-S", status=1,
                 preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "File too large" in done.stderr and os.listdir() == []


@excused_if_a_stall_refuses_turns
def test_builds_take_turns_on_servers_that_are_new_each_round(quick_build):
    Path("one.sql").write_text("SELECT 1")
    sweep("--build", f"a={quick_build}", "--build", f"b={quick_build}", *NO_TABLES, "--rounds", 2,
          "--turn", "100ms", "--after",
          '[ $PGTALLY_OUTCOME != done ] || head -1 "$PGHOST/postmaster.pid" >>pids',
          "--", "-n", "-f", "one.sql", "-R", 200, "-T", 0.2)
    pids = set(Path("pids").read_text().split())
    assert len(pids) == 4 and not any(map(is_running, pids))
    assert [r["label"] for r in summaries("exp")] == ["a", "a", "b", "b"]


def test_the_bisect_recipe_finds_the_slow_commit_and_skips_what_it_cannot_judge(quick_build):
    # A commit of this project is a server on which the workload sleeps for so long.
    def commit(sleep):
        Path("repo/postgres").write_text(
            f'#!/bin/sh\n[ "$1" != --version ] || exec {PG_BINDIR}/postgres "$1"\n'
            f'exec {PG_BINDIR}/postgres "$@" -c made.up={sleep}\n')
        git("add", ".")
        git("commit", "--allow-empty", "-m", sleep)
        return git("rev-parse", "HEAD").stdout.strip()

    def git(*arguments, **options):
        return run("git", "-C", "repo", "-c", "user.name=t", "-c", "user.email=t@example.org",
                   *arguments, env=env, timeout=600, **options)

    install = (f'! grep -q broken postgres && install -Dt "$PREFIX/bin" postgres '
               f'{quick_build}/bin/initdb')
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "INSTALL": install,
           "GIT_CONFIG_GLOBAL": "/dev/null"}
    run("git", "init", "repo")
    first = commit("0.1")
    run("sh", "-c", install, cwd="repo", env={"PREFIX": Path("good").resolve()})
    commits = [commit(sleep) for sleep in ("broken", "0.1", "1", "1")]
    Path("sleep.sql").write_text("SELECT pg_sleep(current_setting('made.up')::float8)")
    recipe = (ROOT / "samples/bisect.sh", "../good", "tps>-68%", *NO_TABLES)
    runner = ("--", "-n", "-f", "../sleep.sql", "-t", 1)
    for checked_out, rounds in [(commits[0], 3), (commits[1], 1)]:  # one round gives no verdict
        git("checkout", checked_out)
        run(*recipe, "--rounds", rounds, *runner, cwd="repo", env=env, status=125)
    git("bisect", "start", commits[-1], first)
    done = git("bisect", "run", *recipe, "--rounds", 6, *runner)
    assert f"{commits[2]} is the first bad commit" in done.stdout
