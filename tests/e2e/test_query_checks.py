"""The results and plans of query files, on two databases that differ in ways planted here."""
import json
import re
import shutil
from pathlib import Path

import pytest

from driving import described
from harness import Server, pgtally, warning_codes
from sweeps import manifest, states, sweep

SCHEMA = """
CREATE TABLE items (id int PRIMARY KEY, kind int, price float8, note text);
INSERT INTO items SELECT i, i % 100, sqrt(i) * 1000.1, 'secret' || i
    FROM generate_series({ids}) i;
CREATE TABLE kinds AS SELECT kind FROM generate_series(0, {last_kind}) kind;
CREATE TABLE log (id serial, copy int GENERATED ALWAYS AS IDENTITY, at int);
CREATE VIEW planted AS SELECT {planted};
CREATE PROCEDURE committing() LANGUAGE plpgsql AS 'BEGIN COMMIT; END';
{more};
ANALYZE
"""
DATABASES = {
    "old": dict(ids="1, 2000", last_kind=99, more="CREATE INDEX ON items (kind)",
                planted="NULL::text AS nothing, 1 AS copies, 0::float8 AS error, 1.50 AS amount"),
    # Its rows lie in reverse order, it lacks an index and some kinds, and it prints differently.
    "new": dict(ids="2000, 1, -1", last_kind=24,
                more=";".join(f"ALTER DATABASE new SET {setting}" for setting in (
                    "extra_float_digits = -10", "DateStyle = German", "TimeZone = 'Asia/Tokyo'",
                    "IntervalStyle = iso_8601", "bytea_output = escape")),
                planted="''::text AS nothing, 2 AS copies, 1e-6::float8 AS error, 1.5 AS amount"),
}
SIDES = [f"{name}={name}" for name in DATABASES]
JOIN = "SELECT id, note FROM items JOIN kinds USING (kind)"


@pytest.fixture(scope="module")
def server():
    with Server("autovacuum=off") as own:
        for name, parts in DATABASES.items():
            own.sql(f"CREATE DATABASE {name}")
            own.sql(SCHEMA.format(**parts), env={"PGDATABASE": name})
        yield own


def run_on_both(server, sql, *options, repeats=1):
    Path("q.sql").write_text(sql)
    for name in DATABASES:
        for repeat in range(repeats):
            server.runner("--query", "q.sql", "-t", 1, "-o", f"{name}/{repeat}", *options, name)


def compared(*inputs):
    output = json.loads(pgtally("compare", "--json", *(inputs or SIDES)).stdout)
    return output["comparisons"][0], warning_codes(output)


def text_of(*options, status=0):
    return " ".join(pgtally("compare", *SIDES, *options, status=status).stdout.split())


@pytest.mark.parametrize("sql, results", [
    ("SELECT * FROM items", "same"),
    ("SELECT timestamptz '2020-02-01 12:00+00', interval '1 day', '\\x00ff'::bytea, pi(), amount"
     " FROM planted", "same"),
    ("SELECT kind, ARRAY[avg(price), NULL, 'NaN'], sum(price::real) FROM items GROUP BY 1", "same"),
    ("SELECT nothing FROM planted", "different"),
    ("SELECT id, price * (1 + error * (id = 7)::int) FROM items, planted", "different"),
    ("SELECT least(i, 3 - copies + i / 3) FROM planted, generate_series(1, 3) i", "different"),
    ("SELECT 1;\n-- next execution\nSELECT copies FROM planted; SELECT 2", "different"),
    ("SELECT count(*) FROM kinds LIMIT 1", "different"),
    ("SELECT kind FROM kinds ORDER BY kind DESC LIMIT 3", "different"),
    ("SELECT now(), kind FROM kinds", "different"),
    ("UPDATE kinds SET kind = kind", "different"),
    ("SELECT random()", "unstable"),
    ("SELECT now()", "unstable"),
    ("SELECT id FROM items LIMIT 3", "unstable"),
])
def test_results(server, sql, results):
    run_on_both(server, sql)
    comparison, codes = compared()
    assert comparison["results"] == results
    assert ("results-differ" in codes) == (results == "different")
    assert ("number of rows was compared: q.sql" in text_of()) == (results == "unstable")
    assert ("Every query gives the same rows" in text_of()) == (results == "same")


def test_a_sum_in_another_order_is_the_same_result(server):
    sql = "SELECT sum(price) FROM items"
    sums = {server.sql(f"SET extra_float_digits = 3; {sql}", env={"PGDATABASE": name})
            for name in DATABASES}
    assert len(sums) == 2
    run_on_both(server, sql)
    assert (compared()[0]["results"], compared()[0]["plan"]) == ("same", "same")


def test_a_wrong_result_leads_every_output_and_is_never_better(server):
    run_on_both(server, f"SELECT pg_sleep(0.2 / copies ^ 8) FROM planted; {JOIN}", repeats=2)
    words = "The results differ: q.sql gives 501 rows on new, but 2,001 on old."
    for options in [], ["--brief"], ["--markdown"]:
        assert text_of(*options).lstrip("*").startswith(words)
    pgtally("report", *SIDES, "-o", "report.html")
    assert words in Path("report.html").read_text()
    assert "results differ" in text_of("--gate", "mean<100s", status=4)
    comparison, _ = compared()
    assert comparison["verdict"] == "inconclusive"
    assert {metric["verdict"] for metric in comparison["metrics"].values()} == {"inconclusive"}
    assert compared(*SIDES, "--merge")[0]["results"] == "different"
    assert not any(b"secret" in path.read_bytes() for path in Path().glob("*/*/*"))


def test_a_lost_index_shows_both_plans_and_blocks_no_gate(server):
    run_on_both(server, "SELECT 1;\n-- next execution\n"
                        "SELECT count(note) FROM items WHERE kind = 5")
    comparison, codes = compared()
    assert (comparison["results"], comparison["plan"]) == ("same", "different")
    assert "plan-differs" in codes
    assert ("q.sql, execution 2 of 2 "
            "old Aggregate (Bitmap Heap Scan on items (Bitmap Index Scan using items_kind_idx)) "
            "new Aggregate (Seq Scan on items)") in text_of("--gate", "mean<100s")


def test_checking_changes_no_table_and_no_sequence(server):
    run_on_both(server, "BEGIN ISOLATION LEVEL SERIALIZABLE;\n"
                        "INSERT INTO log (at) VALUES (1) RETURNING id, copy;\n/* now */ COMMIT;")
    assert compared()[0]["results"] == "same"
    for name in DATABASES:
        assert server.sql("SELECT * FROM log", env={"PGDATABASE": name}) == "1|1|1"


def test_a_query_that_cannot_be_rolled_back_is_timed_and_named(server):
    run_on_both(server, "CALL committing()")
    assert compared()[0]["results"] is None
    assert "could not be checked: q.sql (it failed in a transaction: SQLSTATE 2D000)" in text_of()


def test_a_sweep_checks_a_slow_query_in_its_first_round_only(server):
    # Only a check reads in a read-only transaction, so only the checks are slow.
    Path("slow.sql").write_text(
        "SELECT pg_sleep(0.11 * current_setting('transaction_read_only')::bool::int)")
    sweep(server, "--arm", "old=old", "--arm", "new=new", "--rounds", 2,
          "--", "--query", "slow.sql", "-t", 1)
    assert [(run["round"], len(described(f"exp/{run['directory']}").get("checks", [])))
            for run in manifest()["runs"]] == [(1, 2), (1, 2), (2, 0), (2, 0)]
    assert compared("exp")[0]["results"] == "same"


def test_a_sweep_names_each_planted_fault_and_grows_without_the_original_files(server):
    Path("queries").mkdir()
    for name, sql in {"wrong": JOIN, "index": "SELECT count(note) FROM items WHERE kind = 5",
                      "broken": "SELECT 1 / (2 - copies) FROM planted",
                      "sleep": "SELECT pg_sleep(0.01 + 0.1 * (copies - 1)) FROM planted"}.items():
        Path(f"queries/{name}.sql").write_text(sql)
    done = sweep(server, "--arm", "old=old", "--arm", "new=new", "--queries", "queries",
                 "--rounds", 2, "--", "-T", "20ms")
    text = " ".join(done.stdout.split())
    assert text.startswith("The results differ: wrong gives 500 rows on new, but 2,000 on old. "
                           "broken fails on new: broken.sql:1: ERROR: division by zero")
    assert "new Aggregate (Seq Scan on items)" in text
    assert "incomplete" not in text and "--turn" not in text
    assert done.stderr.count("[query-fails]") == 1
    for row in r"broken .* fails", r"index \* .*", r"wrong .* other results":
        assert re.search(f"^{row}$", done.stdout, re.M)

    assert not any(b"kind = 5" in path.read_bytes() for path in Path("exp").glob("0*/*"))

    shutil.rmtree("queries")
    sweep(server, "--resume", "--rounds", 3)
    assert sorted(states()) == ["done"] * 20 + ["skipped"] * 4
    output = json.loads(pgtally("compare", "--json", "exp").stdout)
    found = {one["cell"]["workload"]: one for one in output["comparisons"]}
    assert {name: one["results"] for name, one in found.items()} == {
        "broken": None, "index": "same", "sleep": "same", "wrong": "different"}
    assert (found["index"]["plan"], found["sleep"]["plan"]) == ("different", "same")
    assert found["sleep"]["runs"] == 3 and found["sleep"]["metrics"]["mean"]["value"] >= 110
    assert {"query-fails", "results-differ", "plan-differs"} <= warning_codes(output)
    assert "the query fails" in pgtally("compare", "exp", "--gate", "mean<100s", status=3).stdout


def test_a_sweep_passes_on_an_error_once_if_all_arms_give_it(server):
    Path("typo.sql").write_text("SELECT nte FROM items")
    done = sweep(server, "--arm", "old=old", "--arm", "new=new", "--queries", "typo.sql",
                 "--rounds", 1)
    assert done.stderr.count("aborted: typo.sql:1") == done.stderr.count("LINE 1: SELECT nte") == 1
