"""Charts and reports of whole experiments."""
import json
import math
import re
import shutil
import statistics
from datetime import date, timedelta
from pathlib import Path

import pytest

from harness import BUILD, FIXTURES, PGTALLY, ROOT, pgtally, run
from test_charts import Page, made_up_run, samples, saved_run, table, texts, write_log
from test_timeline import write_track

T_4 = 2.776445  # Student's 97.5% point for 4 degrees of freedom
SPREAD = (0.99, 1, 1.01)


def write_tree(sides, workloads, clients, gain):
    """Three runs a cell, spread alike on all sides, so that Welch's test has 4 degrees of freedom.
    Gives the true ratios of the other sides."""
    ratios = {}
    for number, side in enumerate(sides):
        Path("tree", side).mkdir(parents=True)
        for workload in range(workloads):
            text = ""
            for count in clients:
                ratio = gain(number, workload, count) if number else 1
                text += "".join(saved_run(count, round(100_000 * ratio * off)) for off in SPREAD)
                if number:
                    ratios[side, workload, count] = ratio
            Path("tree", side, f"{workload}.txt").write_text(
                text.replace("<builtin: select only>", f"w{workload}.sql"))
    return ratios


def drawn_ratios(column):
    """(ratio, low, high) of every point, once."""
    return sorted((row[column], row[2], row[3]) for path in Path("out").glob("ratios-*.dat")
                  if not re.search("no-change|differs", path.name) for row in table(path))


@pytest.mark.parametrize("sides, workloads, clients, column, named", [
    (2, 2, (4, 64), 0, "workload=w1.sql client=64"),
    (10, 1, (8,), 0, "pg18"),
    (3, 6, range(1, 13), 1, "workload=w5.sql"),
    (10, 3, (4, 64), 1, "workload=w2.sql client=4"),
    (2, 500, (8,), 1, "Highest: workload=w499.sql, 1.71x."),
], ids=["cells", "releases", "grid", "releases-by-cell", "ranked"])
def test_ratios_shows_every_cell_with_its_interval(sides, workloads, clients, column, named):
    ratios = write_tree([f"pg{9 + i}" for i in range(sides)], workloads, clients,
                        lambda side, workload, count: .6 + side / 10 + workload / 500 + count / 700)
    pgtally("plot", "ratios", "tree", "-o", "out")
    factor = math.exp(T_4 * statistics.stdev(map(math.log, SPREAD)) * math.sqrt(2 / 3))
    assert drawn_ratios(column) == [pytest.approx((ratio, ratio / factor, ratio * factor), rel=2e-4)
                                    for ratio in sorted(ratios.values())]
    assert named in texts("out/ratios.svg")
    assert ".gp" not in run("gnuplot", "ratios.gp", cwd="out").stderr


def test_ten_releases_are_rows_in_their_order_in_a_terminal_too():
    write_tree([f"pg{9 + i}" for i in range(10)], 1, (8,), lambda side, *_: 1 + side / 10)
    screen = pgtally("plot", "ratios", "tree", env={"COLUMNS": 80}).stdout
    rows = re.findall(r"^ *(pg\d+) \|.* (\S+)x", screen, re.M)
    assert rows == [(f"pg{9 + i}", f"{1 + i / 10:.2f}") for i in range(1, 10)]


def test_sixty_sides_are_all_named_and_a_terminal_shows_those_that_changed():
    names = [f"{'long-' * 12}{i}-{'name-' * 12}" for i in range(60)]
    write_tree(names, 1, (8,), lambda side, *_: {17: 0.5, 55: 0.8}.get(side, 1))
    pgtally("plot", "ratios", "tree", "-o", "out")
    assert re.findall(r"-(\d+)-\S*\u2026", " ".join(texts("out/ratios.svg"))) == [
        str(i) for i in range(1, 60)]
    screen = pgtally("plot", "ratios", "tree", env={"LINES": 24, "COLUMNS": 80}).stdout
    rows = re.findall(r"-(\d+)-\S* \|(.*) (\S+)x$", screen, re.M)
    assert len(screen.splitlines()) < 24 and f"Not shown: {59 - len(rows)} lesser rows" in screen
    assert [(side, float(ratio)) for side, bar, ratio in rows if "#" in bar] == [
        ("17", 0.5), ("55", 0.8)]


def test_the_sample_picture_says_what_plot_says():
    pgtally("plot", "ratios", ROOT / "samples/results", "-o", "out")
    assert sorted(texts("out/ratios.svg")) == sorted(texts(ROOT / "samples/pictures/ratios.svg"))


def test_a_grid_has_one_unit():
    write_tree("ab", 6, range(1, 9), lambda _, workload, count: count if workload == 2 else 1.02)
    pgtally("plot", "ratios", "tree", "-o", "out")
    said = texts("out/ratios.svg")
    assert {"1.05x", "5x"} <= set(said) and not any(text.endswith("%") for text in said)


def test_a_grid_of_builtin_scripts_has_whole_headings_units_and_ticks():
    cells = [(name, scale) for name in ("TPC-B (sort of)", "select only", "simple update")
             for scale in (100, 1000)]
    for side in "ab":
        Path(side).write_text("".join(
            saved_run(2 ** power, round(1000 * off * (0.8 if (side, cell) == ("b", 5) else 1)))
            .replace("select only", name).replace("factor: 10", f"factor: {scale}")
            for cell, (name, scale) in enumerate(cells) for power in range(8) for off in SPREAD))
    pgtally("plot", "all", "a", "b", "-o", "out")
    wanted = {f"{name}, scale={scale}" for name, scale in cells} | {"128"}
    assert wanted <= set(texts("out/ratios.svg"))
    assert wanted | {"Throughput (tps)", "Mean latency (ms)"} <= set(texts("out/scaling.svg"))
    screen = pgtally("plot", "ratios", "a", "b", env={"LINES": 30, "COLUMNS": 80}).stdout
    assert len(screen.splitlines()) < 30 and "simple update, scale=1000" in screen


def test_ratios_of_single_runs_promise_no_interval():
    Path("a").write_text(saved_run(8, 1000))
    Path("b").write_text(saved_run(8, 900))
    said = pgtally("plot", "ratios", "a", "b").stdout
    assert "Each dot is b divided by a." in said and "95%" not in said


def test_ratios_name_what_they_divide_and_say_why_a_percentile_is_inconclusive(server):
    Path("one.sql").write_text("SELECT 1")
    server.run(PGTALLY, "sweep", "-o", "exp", "--vary", "client=1,2,3", "--rounds", 1,
               "--", "-n", "-f", "one.sql", "-t", 50)
    pgtally("plot", "ratios", "exp", "-o", "out")
    said = " ".join(texts("out/ratios.svg"))
    assert "is one cell divided by client=1." in said and "fewer than ten latencies" in said
    write_tree("ab", 1, (1, 2), lambda *_: 1.1)
    assert "Each dot is b divided by a," in pgtally("plot", "ratios", "tree", "--steps").stdout


def test_a_side_is_explained_although_the_legend_has_a_longer_name_with_its_words():
    for side, clients in ("pg", 1), ("pg2", 21):
        run(BUILD / "make_run", 2, 10, "-T", 5, "-R", 50, "-c", clients * 2, "-o", side)
    assert "pg stands for 2 clients." in pgtally("plot", "shift", "pg", "pg2").stdout


def test_a_report_draws_no_scaling_of_runs_that_differ_in_everything():
    Path("a").write_text(saved_run(4, 100) + saved_run(8, 200).replace("select only", "other"))
    assert "scaling" not in report_of("a")[1]
    Path("a").write_text(saved_run(4, 100) + saved_run(8, 200))
    assert "scaling" in report_of("a")[1]


def test_a_very_wide_interval_keeps_its_label():
    Path("a").write_text(saved_run(8, 1000) + saved_run(8, 1010))
    Path("b").write_text(saved_run(8, 900) + saved_run(8, 1100))
    pgtally("plot", "ratios", "a", "b", "-o", "out")
    low, high = re.search(r"x \[(\S+), (\S+)\]", " ".join(texts("out/ratios.svg"))).groups()
    (drawn,) = [row for row in drawn_ratios(0) if row[0] < 1]
    assert (float(low), float(high)) == pytest.approx(drawn[1:], rel=0.1) and float(high) > 3


def test_scaling_never_averages_workloads():
    write_tree(["a", "b"], 2, (1, 16), lambda _, workload, count: (1 + 9 * workload) * count)
    pgtally("plot", "scaling", "tree/b", "-o", "out")
    for workload, level in (0, 1e5), (1, 1e6):
        assert [row[:2] for row in table(f"out/scaling-workload-w{workload}-sql-tps.dat")] == [
            pytest.approx([count, level * count], rel=1e-3) for count in (1, 16)]


def test_no_line_joins_unrelated_scripts(server):
    for name in "ab":
        Path(f"{name}.sql").write_text("SELECT 1")
    server.run(PGTALLY, "sweep", "-o", "exp", "--vary", "file=a.sql,b.sql", "--rounds", 1,
               "--", "-n", "-t", 10)
    assert "no scaling chart" in pgtally("plot", "scaling", "exp", status=1).stderr


def open_part(html):
    """What a reader sees without unfolding anything."""
    innermost = re.compile(r"<details>(?:(?!<details).)*?</details>", re.S)
    while innermost.search(html):
        html = innermost.sub("", html)
    return html


def test_the_report_of_a_large_grid_leads_with_ratios_and_stays_small():
    for side in "ab":
        for cell in range(120):
            Path(f"tree/{side}/{cell}").mkdir(parents=True)
            for repeat in range(2):
                slow = side == "b" and cell == 77
                write_log(f"tree/{side}/{cell}/{repeat}", seconds=3, tps=60, sigma=0.02,
                          median_us=9000 if slow else 2000, seed=repeat)
    pgtally("report", "tree", "--match", "{side}/{n}/{round}", "--by", "side", "-o", "page.html")
    html = Path("page.html").read_text()
    assert len(html) < 2_500_000
    assert re.findall(r'<figure id="([\w-]+)"', open_part(html))[0] == "ratios"
    assert 'id="cdf"' not in open_part(html)
    assert html.count('class="verdict') == 1
    cdf = re.search(r'<figure id="cdf".*?</div>', html, re.S)[0]
    assert len(set(re.findall(r"n=\d+", cdf))) == 6 and "n=77<" in cdf


def test_the_report_of_many_sides_with_long_names_stays_small():
    write_log("a", seconds=3)
    pgtally("report", *(f"{i}{'x' * 300}=a" for i in range(150)), "-o", "page.html")
    assert Path("page.html").stat().st_size < 5_000_000
    assert "script" not in Page("page.html").tags


def test_all_charts_of_a_moment_lack_a_heatmap_and_a_terminal_gets_one_line_of_those_missing():
    write_log("a", seconds=1)
    done = run("script", "-qec", f"'{PGTALLY}' plot all a -o out --format none", "/dev/null")
    assert re.search(r"not drawn: .*\sheatmap,", done.stdout, re.S) and "chart:" not in done.stdout
    assert Path("out/cdf.gp").exists() and not Path("out/heatmap.gp").exists()


def test_a_missing_chart_gives_its_reason_and_not_some_other_note():
    assert "no backend was active" in pgtally(
        "plot", "waits", made_up_run("idle", samples()), status=1).stderr
    write_log("a", seconds=1)
    Path("b").write_text(Path("a").read_text().replace(" 1700000000 ", " 1700000100 "))
    said = pgtally("plot", "all", "a", "b", "--clock", "-o", "out", "--format", "none").stderr
    assert "no heatmap chart: the runs are too short" in said


def test_each_change_of_a_history_is_named_above_its_own_place():
    for day in range(120):
        folder = Path("history", str(date(2026, 1, 1) + timedelta(day)))
        folder.mkdir(parents=True)
        (folder / "a").write_text(saved_run(8, (500_000, 400_000)[day // 20 % 2] + day * 37 % 120))
    pgtally("plot", "trend", "history", "-o", "out", "--format", "none")
    script = Path("out/trend.gp").read_text()
    low, high = map(float, re.search(r"xrange \[(\S+):(\S+)\]", script).groups())
    tags = re.findall(r'label "([^,"]+)%" at graph (\S+),1 ', script)
    assert [(round(float(text)), low + (high - low) * float(share)) for text, share in tags] == [
        (25 if day % 40 == 0 else -20, pytest.approx(day, abs=1)) for day in range(20, 120, 20)]


def report_of(*inputs):
    """The text above the charts, and the charts that are not folded."""
    pgtally("report", *inputs, "-o", "page.html")
    html = Path("page.html").read_text()
    return (html[html.index("</h1>"):html.index("<nav>")],
            re.findall(r'<figure id="([\w-]+)"', open_part(html)))


def test_the_report_of_a_run_leads_with_its_worst_episode():
    write_log("a", stall=(10, 11, 30, 31, 32, 33))
    write_track((30, 31, 32, 33))
    headline, charts = report_of("a", "--track", "track.csv")
    assert re.search(r"worst of its 2 slow episodes was at 30s, for 4 s, when queue", headline)
    assert charts == ["timeline", "cdf"]
    write_log("calm", sigma=0.1)
    headline, charts = report_of("calm")
    assert "episode" not in headline and charts == ["cdf", "timeline"]
    assert report_of("a", "calm")[1] == ["cdf", "shift"]


def test_a_server_log_shows_its_caveat_and_its_costliest_statements():
    Path("pg.log").write_text("".join(
        f"2026-01-31 14:00:{second:02}.{ms:03} UTC [7] LOG:  duration: {ms}.000 ms  "
        f"statement: SELECT * FROM t{ms}\n" for second in range(10) for ms in range(5, 17)))
    headline, charts = report_of("pg.log")
    assert "no statement took under 5 ms" in headline and "statements" in charts
    pgtally("plot", "statements", "pg.log", "-o", "out")
    costliest = range(16, 6, -1)
    assert [row[0] for row in table("out/statements-pg-log-times.dat")] == list(costliest)
    assert [row[0] for row in table("out/statements-pg-log-time-shares.dat")] == pytest.approx(
        [100 * ms / sum(range(5, 17)) for ms in costliest])
    said = "\n".join(texts("out/statements.svg"))
    assert "SELECT * FROM t16\n" in said and "2 statements that take little time are left" in said
    pgtally("plot", "cdf", "pg.log", "--script", 2, "-o", "out")
    assert 'only the statement "SELECT * FROM t7"' in " ".join(texts("out/cdf.svg"))


def test_a_title_does_not_change_what_the_statements_chart_says_it_shows():
    said = pgtally("plot", "statements", *sorted((ROOT / "samples/server-logs").iterdir()),
                   "--title", "Mine").stdout
    assert said.startswith("Mine\nWhich statements changed most?\n")


def test_statements_are_whole_and_quick_meta_commands_go_unmentioned():
    Path("a").write_text(saved_run(1, 100) + """statement latencies in milliseconds:
         0.001  \\set aid random(1, 100000)
         9.000  UPDATE pgbench_accounts SET abalance = abalance + :delta WHERE aid = :aid;
""")
    pgtally("plot", "statements", "a", "-o", "out")
    said = "\n".join(texts("out/statements.svg"))
    assert "WHERE aid = :aid;" in said.replace("\n", " ") and "left out" not in said


def test_the_statements_chart_points_at_the_rare_slow_one(server):
    Path("two.sql").write_text("SELECT pg_sleep(0.004);\n\\set n :n + 1\n"
                               "SELECT pg_sleep(CASE WHEN :n % 50 = 0 THEN 1.5 ELSE 0 END);\n")
    server.runner("-n", "-r", "-f", "two.sql", "-D", "n=0", "-t", 100, "-o", "a")
    pgtally("plot", "statements", "a", "-o", "out")
    steady, rare = table("out/statements-a-tail-shares.dat")
    assert rare[0] > 75 > 25 > steady[0]
    assert table("out/statements-a-times.dat")[1][3] > 1495


def test_one_run_gives_the_curve_of_latency_against_throughput(server):
    Path("nap.sql").write_text("SELECT pg_sleep(0.05);\n")  # two clients serve under 40 a second
    server.run(PGTALLY, "run", "-n", "-f", "nap.sql", "-c", 2, "-R", "4,200", "-T", 4, "-o", "a",
               "--random-seed", 1)
    pgtally("plot", "scaling", "a", "-o", "out")
    assert [row[2] for row in table("out/scaling-a-mean.dat")] == [4, 200]
    ((tps, _, offered),) = table("out/scaling-a-mean-overloaded.dat")
    assert offered == 200 and tps < 41
    assert any(text.startswith("knee") for text in texts("out/scaling.svg"))


def test_the_curve_leaves_out_the_steps_of_an_outage():
    shutil.copytree(FIXTURES / "release-1.1.0/steps", "a")
    pgtally("plot", "scaling", "a", "-o", "out")
    rates = [row[2] for row in table("out/scaling-a-mean.dat")]
    Path("a/events.jsonl").write_text(json.dumps(
        {"kind": "server-down", "start_us": 100_000, "end_us": 200_000, "count": 1}) + "\n")
    pgtally("plot", "scaling", "a", "-o", "out")
    assert [row[2] for row in table("out/scaling-a-mean.dat")] == rates[1:] != []
    assert any(text.startswith("Steps that had an outage") for text in texts("out/scaling.svg"))


def test_the_statements_chart_keeps_a_side_whose_statements_moved(server):
    for side, preface in ("a", ""), ("b", "-- two more\n-- lines\n"):
        Path("nap.sql").write_text(preface + "SELECT pg_sleep(0.002);\n")
        server.runner("-n", "-r", "-f", "nap.sql", "-t", 20, "-o", side)
    pgtally("plot", "statements", "a", "b", "-o", "out")
    for side in "ab":
        (row,) = table(f"out/statements-{side}-times.dat")
        assert row[0] >= 2


def test_advice_to_paste_keeps_its_spaces_in_markdown_and_html():
    for side in "ab":
        Path(side).mkdir()
        for number, (disk, repeat) in enumerate((d, r) for d in ("ssd", "hdd") for r in (1, 2, 3)):
            Path(side, f"my  bench-{disk}-{repeat}.txt").write_text(
                saved_run(1, 1000 + number + 10 * (side == "b")))
    done = pgtally("compare", "a", "b", "--markdown")
    advice = re.search("--match '.*'", done.stderr)[0]
    assert "  " in advice and f"add `{advice}` |" in done.stdout
    pgtally("report", "a", "b", "-o", "page.html")
    kept = re.findall('<code style="white-space:pre-wrap">(.*?)</code>',
                      Path("page.html").read_text())
    assert [text.replace("&#39;", "'") for text in kept] == [advice] * 2


def test_error_bars_draw_no_point_of_size_zero():
    """librsvg refuses a whole picture that has a scale of 0, which it cannot invert."""
    write_tree(["old", "new"], 1, [1, 2], lambda *_: 1.1)
    for kind in "ratios", "scaling":
        pgtally("plot", kind, "tree", "-o", ".", "--format", "svg")
        scales = re.findall(r"scale\(([\d.]+)\)", Path(f"{kind}.svg").read_text())
        assert scales and min(map(float, scales)) > 0
