"""pgbench's output as people post and store it: among prose, commands, diffs and other programs."""
import difflib
import json
import re
from pathlib import Path

import pytest
from pytest import approx

from harness import FIXTURES, pgtally, summaries, summary, warning_codes

MAILS = FIXTURES / "mails"


def tps(rate):
    return f"tps = {rate:.6f} (without initial connection time)\n"


def whole(rate, clients=8, workload="<builtin: select only>"):
    return (f"transaction type: {workload}\nscaling factor: 10\nquery mode: simple\n"
            f"number of clients: {clients}\nnumber of threads: 2\nduration: 10 s\n"
            f"number of transactions actually processed: {rate * 10}\n"
            f"latency average = {1000 * clients / rate:.3f} ms\n"
            f"initial connection time = 5.000 ms\n{tps(rate)}")


def prefixed(prefix, text):
    return "".join(prefix + line for line in text.splitlines(True))


def read(text):
    Path("mail.txt").write_text(text)
    return summaries("mail.txt")


def report_of(*arguments):
    return json.loads(pgtally("summary", "--json", *arguments).stdout)


@pytest.mark.parametrize("sides, layout", [
    (("master", "patched"), "{side}, {clients} clients:\n{0}{1}"),
    (("v17", "v18"), "{clients} clients ({side}):\n{0}{1}"),
    (("master", "patched"), "{side}:\nclients={clients}\n{0}{1}"),
    (("master", "patched"), "{side}:\nc={clients} {0}c={clients} {1}")])
def test_headings_with_client_counts_give_cells(sides, layout):
    Path("mail.txt").write_text("".join(
        layout.format(tps(rate * clients), tps(rate * clients * 1.01), side=side, clients=clients)
        for clients in (8, 32) for side, rate in zip(sides, (100, 90))))
    found = json.loads(pgtally("compare", "--json", "mail.txt").stdout)["comparisons"]
    assert [one["label"] for one in found] == [sides[1]] * 2
    assert [one["metrics"]["tps"]["ratio"] for one in found] == approx([0.9, 0.9])


def test_no_gate_passes_by_accident():
    def status(*arguments):
        return pgtally("compare", *arguments, "--gate", "tps>-3%", status=None).returncode

    Path("reversed").write_text(f"Patched:\n{whole(700)}{whole(701)}"
                                f"Master:\n{whole(800)}{whole(801)}")
    assert status("reversed") == 3
    Path("copied").write_text(f"master:\n{tps(800.123) * 2}patched:\n{tps(799.456) * 2}")
    assert status("copied") == 4
    for side in ("old", "new"):
        Path("tree", side).mkdir(parents=True)
        for run in range(3):
            Path("tree", side, f"{run}.txt").write_text(whole(800 + run))
    assert status("tree") == 0
    Path("tree/new/3.txt").write_text("pgbench (17.2)\nstarting vacuum...end.\n")
    assert status("tree") == 4


def test_reconnecting_gives_bounds():
    run = summary(MAILS / "reconnecting.txt")
    [mean] = run["corrections"]
    assert (mean["corrected"], run["latency_ms"]["mean"]) == (None, None)
    assert (mean["at_least"], mean["at_most"]) == approx((23.758 - 4 * 5.66, 23.758 - 5.66),
                                                         abs=1e-3)
    assert run["tps_excluding_is_upper_bound"]
    text = pgtally("summary", MAILS / "reconnecting.txt").stdout
    assert "1.118 to 18.098" in text and re.search(r"at most [\d,.]+ tps excluding", text)
    assert "really" not in text


def test_bounds_hold_the_mean_that_pgbench_logs(server):
    Path("nap.sql").write_text("SELECT pg_sleep(0.02)")
    options = ["-n", "-f", "nap.sql", "-C", "-c", "4", "-T", "1", "-l"]
    output = server.pgbench(*options).stdout
    [log] = Path().glob("pgbench_log*")
    logged_ms = [int(row.split()[2]) / 1000 for row in log.read_text().splitlines()]
    [run] = read(f"$ pgbench {' '.join(options)}\n{output}")
    [mean] = [one for one in run["corrections"] if one["figure"] == "mean latency (ms)"]
    assert mean["at_least"] <= sum(logged_ms) / len(logged_ms) <= mean["at_most"]


def test_the_command_lets_a_partial_result_be_corrected():
    run = summary(MAILS / "mail-partial.txt")
    assert (run["tps"], run["latency_ms"]["mean"]) == approx((600, 10))
    assert set(warning_codes(run)) == {"corrected"}


def test_headings_are_the_sides_of_a_comparison():
    result = json.loads(pgtally("compare", "--json", MAILS / "mail-two-sides.txt").stdout)
    [comparison] = result["comparisons"]
    assert comparison["metrics"]["tps"]["ratio"] == approx(3.0)
    assert [run["label"] for run in summaries(MAILS / "mail-two-sides.txt")] == \
        ["Unpatched"] * 3 + ["With the patch"] * 3


def test_results_before_the_baselines_heading_are_a_side_of_their_own():
    Path("mail").write_text(f"{whole(50)}{whole(50)}master:\n{whole(100)}{whole(100)}")
    [found] = json.loads(pgtally("compare", "--json", "mail").stdout)["comparisons"]
    assert (found["baseline"], found["metrics"]["tps"]["ratio"]) == ("master", approx(0.5))


def test_a_command_and_its_result_on_one_line():
    runs = summaries(MAILS / "mail-one-line-each.txt")
    assert [(run["clients"], run["threads"], run["tps"]) for run in runs] == \
        [(32, 1, 8000.5), (32, 2, 15000.25), (32, 4, 26000.75)]
    pgtally("plot", "scaling", MAILS / "mail-one-line-each.txt", "--format", "none", "-o", "out")
    assert "26000" in "".join(path.read_text() for path in Path("out").iterdir())


@pytest.mark.parametrize("name", ["container", "continued", "plain", "prompt", "sudo"])
def test_the_command_tells_of_reconnecting(name):
    run = summary(MAILS / "command-forms" / f"{name}.txt")
    assert (run["tps"], run["factors"]["connect"]) == (300, "on")


@pytest.mark.parametrize("command", [
    "[postgres@db ~]$ time /usr/pgsql-17/bin/pgbench -S -c 8 -j 2 -T 60",
    "PS C:\\> & \"C:\\Program Files\\PostgreSQL\\bin\\pgbench.exe\" -S -c 8 -j 2 -T 60",
    "kubectl exec -it pgbench -- pgbench -U pgbench -S -c8 -j2 -T60",
    "docker run --rm --name pgbench -e PGPASSWORD=x postgres:17 pgbench -Sc8 -j2 -T60",
    "docker run --rm \\\n  postgres:17 \\\n  pgbench \\\n  -S -c 8 \\\n  -j 2 -T 60",
    "su - postgres -c 'pgbench -S -c 8 -j 2 -T 60' # -C later",
    "+ numactl -N 0 pgbench bench --select-only --clients=8 --jobs 2 --time=60 2>&1 | grep tps",
    "pgbench -i -s 5 && pgbench -b sel -c 8 -j 2 -T 60",
    "> $ pgbench -S -c 8 -j\n> 2 -n\n> -T 60",
    "I ran `pgbench -S -c 8 -j 2 -T 60` twice:",
    "I ran pgbench -S -c 8 -j 2 -T 60, and got",
    "Command: pgbench -S -c 8 -j 2 -T 60",
])
def test_commands_behind_anything(command):
    [run] = read(f"{command}\n{tps(100)}")
    assert {name: run["factors"].get(name) for name in ("workload", "client", "jobs", "time")} == \
        {"workload": "<builtin: select only>", "client": "8", "jobs": "2", "time": "60"}


def test_the_command_supplies_every_factor():
    first, second, third = read(
        "$ pgbench -i -s 50\n$ pgbench -j 4\ntps = 1.5\n"
        "$ pgbench -f a.sql@2 -s 7 -c 3 -j 2 -M prepared -R 50 -L 2.5 -C -T 9 -D k=v -Dpassword=x\n"
        "tps = 2.5\n$ pgbench -c $n -S -N $MORE\ntps = 3.5\n")
    assert first["factors"] == {
        "workload": "<builtin: TPC-B (sort of)>", "client": "1", "jobs": "1", "protocol": "simple",
        "rate": "off", "connect": "off", "latency-limit": "off", "scale": "50"}
    assert second["factors"] == {
        "workload": "a.sql", "client": "3", "jobs": "2", "protocol": "prepared", "rate": "50",
        "connect": "on", "latency-limit": "2.5", "scale": "7", "time": "9", "define:k": "v",
        "define:password": "***"}
    assert third["factors"] == {"workload": "multiple scripts"}


def test_a_command_below_counts_and_one_that_contradicts_does_not():
    assert read(tps(100) + "\nThat was with pgbench -S -c 8 -j 2.\n")[0]["clients"] == 8
    first, second = read("$ pgbench -S -c 8 -j 2 -D k=1\n" + whole(100) + whole(200, clients=16))
    assert (first["factors"]["define:k"], second["factors"].get("define:k")) == ("1", None)


A, B, C, D = tps(100), tps(101), tps(200), tps(201)
SIDES = {
    "colons": (f"Hi,\n\nBefore:\n{A}{B}\nAfter:\n{C}{D}", "Before", "After"),
    "bare": (f"master\n{A}{B}\nwith patch\n{C}{D}", "master", "with patch"),
    "underlined": (f"v16\n---\n{A}{B}\nv17\n---\n{C}{D}", "v16", "v17"),
    "markdown": (f"# Results\n## ext4\n```\n{A}{B}```\n**xfs**\n```\n{C}{D}```\n", "ext4", "xfs"),
    "numbered": (f"== old, run 1 ==\n{A}== old, run 2 ==\n{B}== new (1st try) ==\n{C}Run #2:\n{D}",
                 "old", "new"),
    "sentences": (f"On my laptop, and with a warm cache, master gives me:\n{A}{B}"
                  f"The very same thing with the patch applied gives:\n{C}{D}",
                  "master", "with the patch"),
    "inline": (f"HEAD:    {A}         {B}patched: {C}patched: {D}", "HEAD", "patched"),
    "trailing": ("".join(f"{line[:-1]}  <- {side}\n" for line, side in
                         [(A, "old"), (B, "old"), (C, "new"), (D, "new")]), "old", "new"),
    "quoted": (f"On Monday, somebody wrote:\n> master:\n> {A}> {B}\nPatched:\n{C}{D}",
               "master", "Patched"),
    "marks": (f"-{A}-{B}+{C}+{D}", "before", "after"),
    "plain diff": (f"1,2c1,2\n< {A}< {B}---\n> {C}> {D}", "before", "after"),
    "commands": (f"old: pgbench -S\n{A}{B}new: pgbench -S\n{C}{D}", "old", "new"),
    "commits": (f"Settings:\nfsync = off\n\nHEAD (a1b2c3d):\n{A}{B}\nHEAD + 0001:\n{C}{D}",
                "HEAD (a1b2c3d)", "HEAD + 0001"),
    "table": ("".join(f"| {side} | tps = {rate}.000000 |\n" for side, rate in
                      [("v1", 100), ("v1", 101), ("v2", 200), ("v2", 201)]), "v1", "v2"),
    "one heading": (f"{A}{B}With the patch:\n{C}{D}", "mail", "With the patch"),
}


@pytest.mark.parametrize("shape", SIDES)
def test_sides(shape):
    text, first, second = SIDES[shape]
    assert [(run["label"].removesuffix(".txt"), run["tps"]) for run in read(text)] == \
        [(first, 100), (first, 101), (second, 200), (second, 201)]


@pytest.mark.parametrize("text", [
    f"Run 1:\n{A}Run 2:\n{B}third run:\n{C}",
    f"=== Mon Mar 3 10:00:01 ===\n{A}=== Mon Mar 3 10:01:01 ===\n{B}",
    f"r1.log:{A}r2.log:{B}",
    f"- {A}- {B}",
    f"Warm-up done:\n{A}Checkpoint stats after run:\n a | b\n---+---\n 1 | 2\n{B}",
    f"Results:\n{A}{B}After all that, a patch:\n",
])
def test_repeats_are_no_sides(text):
    runs = read(text)
    assert len(runs) > 1
    assert len({(run["label"], str(run["factors"])) for run in runs}) == 1


@pytest.mark.parametrize("text", [
    f"read-only:\nmaster:\n{A}patched:\n{C}\nread-write:\nmaster:\n{B}patched:\n{D}",
    f"master:\nread-only:\n{A}read-write:\n{B}\npatched:\nread-only:\n{C}read-write:\n{D}",
    f"master:\n1 client: {A}8 clients: {B}patched:\n1 client: {C}8 clients: {D}",
])
def test_headings_at_two_levels_are_sides_and_cells(text):
    runs = {run["tps"]: (run["label"], run["factors"]["section"]) for run in read(text)}
    one, other = runs[100][1], runs[101][1]
    assert one != other
    assert runs == {100: ("master", one), 101: ("master", other),
                    200: ("patched", one), 201: ("patched", other)}


def test_both_versions_in_a_diff_get_its_unmarked_lines():
    lines = difflib.unified_diff(whole(100).splitlines(True), whole(200).splitlines(True),
                                 "old.txt", "new.txt", n=20)
    runs = read("".join(lines))
    assert [(run["label"], run["tps"], run["transactions"]) for run in runs] == \
        [("before", 100, 1000), ("after", 200, 2000)]
    assert runs[0]["factors"] == runs[1]["factors"] and runs[1]["clients"] == 8


def test_several_results_on_a_line():
    assert [(run["label"], run["tps"]) for run in summaries(MAILS / "two-on-a-line.txt")] == \
        [("before", 1500.25), ("after", 1800.75)]
    columns = zip(whole(100).splitlines(), whole(200).splitlines())
    runs = read("".join(f"{left:60} | {right}\n" for left, right in columns))
    assert [(run["label"], run["tps"], run["transactions"]) for run in runs] == \
        [("column 1", 100, 1000), ("column 2", 200, 2000)]
    [run_together] = read(whole(100).replace("\n", " ") + "\n")
    assert run_together == read(whole(100))[0]


def test_interleaved_programs_are_told_apart():
    runs = summaries(MAILS / "two-containers.txt")
    assert [(run["clients"], run["tps"], run["complete"]) for run in runs] == \
        [(4, 1000, True), (16, 3000, True)]
    for one, other in [("[pod/a/load] ", "[pod/b/load] "), ("db1: ", "db2: ")]:
        pairs = zip(prefixed(one, whole(100, 4)).splitlines(True),
                    prefixed(other, whole(200, 16)).splitlines(True))
        assert [(run["clients"], run["tps"]) for run in read("".join(map("".join, pairs)))] == \
            [(4, 100), (16, 200)]


def test_output_in_json():
    assert summary(MAILS / "in-json.json")["tps"] == 2500
    plain = read(whole(100))
    assert read(json.dumps({"result": {"out": whole(100)}}, indent=2).replace("<",
                                                                              "\\u003c")) == plain
    assert read("".join(json.dumps({"log": line, "stream": "stdout"}) + "\n"
                        for line in whole(100).splitlines(True))) == plain


def test_code_is_no_result():
    assert summary(MAILS / "script-in-folder")["tps"] == 4200
    [run] = read(f"""{whole(100)}
tps=1000
tps = 0.0
check("tps = 5.000000 (without initial connection time)")
printf("latency average = %.3f ms\\n", 0.001 * latency);
diff --git a/doc/pgbench.sgml b/doc/pgbench.sgml
--- a/doc/pgbench.sgml
+++ b/doc/pgbench.sgml
@@ -60,7 +60,7 @@
 number of clients: 10
-{tps(85)}+{tps(896)}""")
    assert (run["tps"], run["warnings"]) == (100, [])


def test_connecting_is_no_stall():
    run = summary(MAILS / "slow-connecting.txt")
    assert "stall" not in warning_codes(run) and run["stalls"] == []
    lines = (MAILS / "slow-connecting.txt").read_text().splitlines(True)[:10]
    assert read("".join(lines))[0]["stalls"] == []
    lines[4] = "progress: 7.0 s, 0.0 tps, lat 0.000 ms stddev 0.000, 0 failed\n"
    assert len(read("".join(lines))[0]["stalls"]) == 1


def test_a_repeated_time_does_not_split_a_run():
    run = summary(MAILS / "repeated-time.txt")
    assert (run["complete"], run["transactions"]) == (True, 5000)
    assert summary(MAILS / "repeated-time.txt", "--from", "3")["transactions"] == 2100


def test_a_failed_run_is_named_with_its_error():
    folder = MAILS / "failed-run"
    Path("all.txt").write_text("".join((folder / f"run{n}.txt").read_text() for n in (1, 3, 2)))
    for path, place in [(folder, "run3.txt"), ("all.txt", "all.txt, line 15")]:
        report = report_of(path)
        assert [run["tps"] for run in report["runs"]] == [5001, 5002]
        [warning] = [one for one in report["warnings"] if one["code"] == "failed-run"]
        assert place in warning["message"] and "too many clients" in warning["message"]
    Path("all.txt").write_text(
        'pgbench: error: ERROR:  relation "pgbench_branches" does not exist\n'
        "pgbench: detail: (ignoring this error and continuing anyway)\npgbench (17.2)\n" + whole(9))
    assert "failed-run" not in warning_codes(report_of("all.txt"))


@pytest.mark.parametrize("times", [
    "\nreal\t0m10.031s\nuser\t0m1.250s\nsys\t0m2.500s\n",
    "real 10.03\nuser 1.25\nsys 2.50\n",
    "1.25user 2.50system 0:10.03elapsed 37%CPU (0avgtext+0avgdata 7000maxresident)k\n",
    "       10.03 real         1.25 user         2.50 sys\n",
    "pgbench -S -c 8 -j 2 -T 10  1.25s user 2.50s system 37% cpu 10.031 total\n",
])
def test_time_gives_the_clients_cpu(times):
    cpu = read(whole(100) + times)[0]["client_cpu"]
    assert (cpu["user_s"], cpu["system_s"]) == (1.25, 2.5)
    for text in ["$ time docker exec db pgbench -S -c 8 -j 2\n" + whole(100) + times,
                 whole(100) + whole(101) + times.replace("10.03", "20.06"),
                 whole(100) + "$ time psql -c checkpoint\n" + times]:
        assert all(run["client_cpu"] is None for run in read(text))


@pytest.mark.parametrize("prefix", ["", "> ", "load-1  | ", "2024-05-01T10:00:00.123Z "])
def test_statements_keep_their_means(prefix):
    text = (FIXTURES / "pgbench" / "18-rateretry" / "stdout").read_text()
    rows = re.findall(r"^ +(\d+\.\d{3}) +\d+ +\d+ +(.*)$", text, re.MULTILINE)
    assert len(rows) > 2
    [run] = read(prefixed(prefix, text))
    assert [(one["latency_ms"]["mean"], one["text"]) for one in run["statements"]] == \
        [(approx(float(mean)), statement.strip()) for mean, statement in rows]


def test_statements_belong_to_their_script_and_survive_wrapping():
    block = ("SQL script {}: s.sql\n - 500 transactions (50.0% of total, tps = 50.000000)\n"
             " - statement latencies in milliseconds:\n         {}  SELECT 1,\n2.5;\n"
             "         0.250  END;\n")
    [run] = read(whole(100, workload="multiple scripts") + block.format(1, "1.000") +
                 block.format(2, "7.125"))
    assert [(one["script"], one["latency_ms"]["mean"]) for one in run["statements"]] == \
        [(0, 1), (0, 0.25), (1, 7.125), (1, 0.25)]
    assert len(summary("mail.txt", "--script", "1")["statements"]) == 2
    assert re.search(r"SELECT 1.* 7\.12|7\.12.*SELECT 1", pgtally("summary", "mail.txt").stdout)


@pytest.mark.parametrize("version", ["96", "13", "18"])
def test_the_count_above_the_limit_is_kept(version):
    folder = FIXTURES / "pgbench" / f"{version}-skip"
    late = int(re.search(r"latency limit: (\d+)", (folder / "stdout").read_text())[1])
    assert late > 0
    for path in (folder / "stdout", folder):
        assert summary(path)["above_latency_limit"] == late
    assert f"{late} above the latency limit" in pgtally("summary", folder / "stdout").stdout


def test_slight_corrections_share_a_line():
    [run] = read("number of clients: 8\nnumber of threads: 2\nlatency average = 8.000 ms\n"
                 "tps = 1000.000000 (including connections establishing)\n"
                 "tps = 1000.500000 (excluding connections establishing)\n")
    assert [one["figure"] for one in run["corrections"]] == ["tps", "mean latency (ms)"]
    printed = pgtally("summary", "mail.txt")
    text = printed.stdout + printed.stderr
    assert text.count("under 0.5%") == 1 and "Misprint" not in text and "really" not in text


def results_folder(**files):
    """A folder with one whole run of 500 tps, and other files; "_" in a name stands for a dot."""
    Path("results").mkdir()
    Path("results/run.txt").write_text(whole(500))
    for name, text in files.items():
        Path("results", name.replace("_", ".")).write_text(text)


GNUPLOT_SCRIPT = "set terminal svg\ntps = 100\nplot 'a.dat' using 1:($2 / tps)\n"


def test_a_gnuplot_script_in_a_results_folder_is_no_run():
    results_folder(plot_gp=GNUPLOT_SCRIPT)
    document = json.loads(pgtally("summary", "--json", "results").stdout)
    assert [run["tps"] for run in document["runs"]] == [500]
    assert document["warnings"] == []
    refused = pgtally("summary", "results/plot.gp", "results/run.txt", status=1)
    assert "plot.gp is a script" in refused.stderr


@pytest.mark.parametrize("name, text", [("plot", GNUPLOT_SCRIPT),
                                        ("notes_md", "Our goal:\n\ntps = 100\n"),
                                        ("limits_ini", "[gate]\ntps = 100.0\n")])
def test_a_typed_tps_is_a_run_only_if_named_or_alone(name, text):
    results_folder(**{name: text})
    path = Path("results", name.replace("_", "."))
    assert [run["tps"] for run in summaries("results")] == [500]
    assert f"{path} was taken for a note" in pgtally("summary", "results").stderr
    assert summary(path)["tps"] == 100
    Path("results/run.txt").unlink()
    assert summary("results")["tps"] == 100


def gate_beside(name, text, inputs=("a", "b")):
    """Compares equal sides, which pass the gate, after adding a file to the second."""
    for side in "ab":
        Path(side).mkdir()
        for run in range(3):
            Path(side, f"{run}.txt").write_text(tps(500 + run + (side == "b") / 2))
    pgtally("compare", *inputs, "--gate", "tps>-5%")
    Path("b", name).write_text(text)
    return pgtally("compare", *inputs, "--gate", "tps>-5%", status=4)


@pytest.mark.parametrize("name, inputs", [("slow.txt", ("a", "b")), ("slow.gp", ("a", "b")),
                                          ("slow.patch", ("a=a/*", "b=b/*"))])
def test_no_gate_passes_without_a_rounded_result(name, inputs):
    printed = gate_beside(name, "Tuesday\ntps = 250.31\n", inputs)
    assert f"{name} was taken for a note" in printed.stderr
    assert summary(Path("b", name))["tps"] == 250.31


@pytest.mark.parametrize("name, before", [("slow.plt", "plot this\n"),
                                          ("slow.txt", "tps = 100\n" + "compiling\n" * 20000)],
                         ids=["named as a script", "beyond the head"])
def test_a_printed_result_is_never_taken_for_a_note(name, before):
    gate_beside(name, before + tps(250))
    assert 250 in [run["tps"] for run in summaries("b")]


@pytest.mark.parametrize("name, codes", [("chart_gnu", []), ("chart_txt", ["left-out"])])
def test_a_gnuplot_script_is_no_run_whatever_its_digits(name, codes):
    results_folder(**{name: "set term png\ntps = 1234.567891\nplot x\n"})
    document = report_of("results")
    assert [run["tps"] for run in document["runs"]] == [500]
    assert [warning["code"] for warning in document["warnings"]] == codes


@pytest.mark.parametrize("text", [
    "pgtally-run: error: could not connect: no such file\nChoose the server with -h.\n",
    "pgtally-run: vacuuming\npgbench (pgtally-run 1.1.0, server 15.18)\n"])
def test_no_gate_passes_beside_a_failed_run_of_our_own_runner(text):
    assert "failed.out is of a run that failed" in gate_beside("failed.out", text).stderr


def test_partial_quotes_in_a_results_folder_are_runs():
    results_folder(a_eml="I get\n> " + tps(600), b_eml="> tps = 700.250000\n",
                   c_eml="> number of clients: 8\n> tps = 800\n")
    assert sorted(run["tps"] for run in summaries("results")) == [500, 600, 700.25, 800]


def test_our_own_reports_of_a_failed_run_are_no_further_failures():
    results_folder(failed_txt="pgbench: error: connection to server failed\n")
    text = pgtally("summary", "results")
    reports = {"summary.txt": text.stdout + text.stderr,
               "summary.json": pgtally("summary", "--json", "results").stdout,
               "report.html": pgtally("report", "results", "-o", "-").stdout}
    for name, report in reports.items():
        assert "pgbench: error" in report
        Path("results", name).write_text(report)
    document = json.loads(pgtally("summary", "--json", "results").stdout)
    assert [warning["code"] for warning in document["warnings"]] == ["failed-run"]


def test_our_own_interval_log_does_not_replace_the_input_that_it_was_made_of():
    Path("results").mkdir()
    Path("results/list.csv").write_text(
        "timestamp,latency_ms\n" + "".join(f"{1700000000 + i},5\n" for i in range(10)))
    Path("results/export.hlog").write_text(pgtally("export", "hlog", "results/list.csv").stdout)
    assert summary("results")["kind"] == "latency-list"
    assert "export.hlog was taken for an export" in pgtally("summary", "results").stderr
    Path("results/list.csv").unlink()
    assert summary("results")["transactions"] == 10
