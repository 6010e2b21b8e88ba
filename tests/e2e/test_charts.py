"""`plot` and `report` with the gnuplot on PATH. Data files are checked against the rows."""
import bisect
import json
import math
import os
import random
import re
import shutil
import signal
import statistics
from html.parser import HTMLParser
from pathlib import Path
from statistics import NormalDist
from xml.etree import ElementTree

import pytest

from driving import sampled
from harness import BUILD, FIXTURES, PGTALLY, pgtally, run
from made_up import nearest_rank

LOG_KINDS = ["cdf", "tail", "lag", "service", "tps-cdf", "timeline", "heatmap"]
PGBENCH_RUNS = FIXTURES / "pgbench"
AWKWARD = ["it's ''so'' \"1\"", "`touch ran` $(touch ran)", "@x $y a_b^c {d} 5% %s %n",
           "back\\slash \\n \\140 \\U+221E end\\", "<script>a()</script> &amp; &#x41; &#xZ",
           "a]]>b <![CDATA[", "Zürich Ελλάς"]


def write_log(path, seconds=60, tps=100, median_us=2000, sigma=0.5, stall=(), seed=1):
    """Writes a throttled log with evenly spaced rows, and gives (second, latency, lag) for each."""
    draw = random.Random(seed)
    rows = []
    with open(path, "w") as log:
        for tick in range(seconds * tps):
            second, part = divmod(tick, tps)
            if second in stall:
                continue
            lag = 0 if tick % 4 == 0 else draw.randrange(1, 90)
            latency = lag + round(draw.lognormvariate(math.log(median_us), sigma))
            end_us = part * 10**6 // tps + 500_000 // tps
            log.write(f"0 {len(rows) + 1} {latency} 0 {1700000000 + second} {end_us} {lag}\n")
            rows.append((second, latency, lag))
    return rows


def table(path):
    lines = Path(path).read_text().splitlines()
    return [[float(word) for word in line.split()] for line in lines if line and line[0] != "#"]


def texts(svg):
    """The picture's lines of text, without the invisible joiner that keeps &#x literal."""
    found = ElementTree.parse(svg).iter("{http://www.w3.org/2000/svg}text")
    return ["".join(text.itertext()).strip().replace("\u2060", "") for text in found]


def assert_is_cdf_of(path, values_us):
    """Each row is on the true step function, and no step of 1% is skipped over."""
    values = sorted(values_us)
    rows = table(path)
    for ms, percent in rows:
        us = round(ms * 1000)
        assert any(percent == pytest.approx(100 * count(values, us) / len(values))
                   for count in (bisect.bisect_left, bisect.bisect_right))
    assert rows[0] == [values[0] / 1000, 0] and rows[-1] == [values[-1] / 1000, 100]
    assert all(b[1] - a[1] < 1 or a[0] == b[0] for a, b in zip(rows, rows[1:]))


def test_distributions_match_the_rows():
    rows = write_log("a")
    pgtally("plot", "all", "a", "-o", "out", "--format", "none")
    assert_is_cdf_of("out/cdf-a.dat", [latency for _, latency, _ in rows])
    assert_is_cdf_of("out/lag-a.dat", [lag for _, _, lag in rows])
    assert_is_cdf_of("out/service-a.dat", [latency - lag for _, latency, lag in rows])
    latencies = sorted(latency for _, latency, _ in rows)
    tail = table("out/tail-a.dat")
    for percent, ms in tail:
        assert ms == latencies[math.ceil(round(percent * len(rows) / 100, 6)) - 1] / 1000
    assert 10 <= len(rows) * (100 - tail[-1][0]) / 100 < 12
    assert {tps for tps, _ in table("out/tps-cdf-a-tps.dat")} <= {99, 100, 101}
    assert not list(Path("out").glob("*.svg"))


def test_heatmap_keeps_the_rate_and_the_median():
    rows = write_log("a")
    pgtally("plot", "heatmap", "a", "-o", "out", "--format", "none")
    grid = table("out/heatmap-a.dat")
    assert statistics.median(map(sum, zip(*grid))) == pytest.approx(100, rel=0.02)
    heading = Path("out/heatmap-a.dat").read_text()
    low, high = map(float, re.search(r"divide (\S+) to (\S+) ms", heading).groups())
    mean_row = sum((i + 0.5) * sum(row) for i, row in enumerate(grid)) / sum(map(sum, grid))
    assert low * (high / low) ** (mean_row / len(grid)) == pytest.approx(
        statistics.geometric_mean(latency for _, latency, _ in rows) / 1000, rel=0.02)


def test_repeated_runs_are_drawn_apart_and_together():
    rows = write_log("a1") + write_log("a2", median_us=3000, seed=2)
    pgtally("plot", "cdf", "a=a1", "a=a2", "-o", "out")
    assert_is_cdf_of("out/cdf-a.dat", [latency for _, latency, _ in rows])
    assert [percent for _, percent in table("out/cdf-a-runs.dat")].count(100) == 2
    assert "a (2 runs)" in texts("out/cdf.svg")


def test_crossover_is_marked():
    write_log("a", median_us=2000, sigma=0.8, tps=400)
    write_log("b", median_us=3000, sigma=0.4, tps=400, seed=2)
    pgtally("plot", "cdf", "a", "b", "-o", "out")
    (mark,) = [text for text in texts("out/cdf.svg") if re.fullmatch(r"\S+ ms \(\S+%\)", text)]
    assert float(mark.split()[0]) == pytest.approx(4.5, rel=0.1)  # 2 * 1.5 ** (0.8 / 0.4)
    pgtally("plot", "tail", "a", "b", "-o", "out")
    assert mark in texts("out/tail.svg")


def test_a_shift_between_single_runs_says_its_crossover_and_has_no_band():
    a = sorted(row[1] for row in write_log("a", median_us=2000, sigma=0.8, tps=400))
    b = sorted(row[1] for row in write_log("b", median_us=3000, sigma=0.4, tps=400, seed=2))
    pgtally("plot", "shift", "a", "b", "-o", "out")
    for _, ratio, low, high, percent in table("out/shift-b.dat"):
        assert ratio == pytest.approx(nearest_rank(b, percent) / nearest_rank(a, percent), rel=1e-3)
        assert math.isnan(low) and math.isnan(high)
    assert "filledcurves" not in Path("out/shift.gp").read_text()
    for said in " ".join(texts("out/shift.svg")), pgtally("plot", "shift", "a", "b").stdout:
        place = re.search(r"a is faster from p5 to p(\d+), and b from there to p99",
                          " ".join(said.split()))[1]
        assert int(place) == pytest.approx(100 * NormalDist().cdf(math.log(1.5) / 0.4), abs=2)


def test_a_shift_is_paired_by_round_and_agrees_with_compare(server):
    Path("one.sql").write_text("SELECT 1")
    server.run(PGTALLY, "sweep", "-o", "exp", "--arm", f"a={server.conninfo}", "--rounds", 3,
               "--arm", f"b={server.conninfo} options=-cwork_mem=5MB",
               "--", "-n", "-f", "one.sql", "-t", 1200, "--sampling-rate", 1)
    a, b = ([sorted(row.latency for row in sampled(folder)) for number in (1, 2, 3)
             for folder in Path("exp").glob(f"*-{arm}-round{number}")] for arm in "ab")
    pgtally("plot", "shift", "exp", "-o", "out")
    rows = {row[4]: row[1:4] for row in table("out/shift-b.dat")}
    assert (min(rows), max(rows)) == (5, 99)  # 12 of 1200 lie beyond p99, and 8 beyond p99.3
    for percent, drawn in rows.items():
        ours, theirs = ([nearest_rank(run, percent) for run in arm] for arm in (a, b))
        logs = [math.log(y / x) for x, y in zip(ours, theirs)]
        rounding = statistics.fmean(1 / statistics.geometric_mean(us) for us in (ours, theirs))
        half = max(4.302653 * statistics.stdev(logs) / math.sqrt(3), rounding)
        assert drawn == pytest.approx(
            [math.exp(statistics.fmean(logs) + step * half) for step in (0, -1, 1)], rel=0.01)
    (comparison,) = json.loads(pgtally("compare", "exp", "--json").stdout)["comparisons"]
    for percent in 50, 99:
        metric = comparison["metrics"][f"p{percent}"]
        assert rows[percent] == pytest.approx([metric["ratio"], *metric["ci95"]], rel=1e-4)
    assert "b (3 runs): work_mem=5MB" in texts("out/shift.svg")
    assert "b stands for work_mem=5MB." in pgtally("plot", "ratios", "exp").stdout


def test_a_chart_owns_up_to_skipped_transactions():
    write_log("a", seconds=4)
    rows = [row.split() for row in Path("a").read_text().splitlines()]
    for row in rows[2::4]:
        row[2] = "skipped"
    Path("b").write_text("".join(" ".join(row) + "\n" for row in rows))
    pgtally("plot", "cdf", "a", "b", "-o", "out")
    said = " ".join(texts("out/cdf.svg"))
    assert "never started: 25.0% of b." in said and "at a set rate" in said


def test_short_stall_shows_in_twelve_hours_and_files_stay_small():
    rows = write_log("a", seconds=43200, tps=12, stall=(20000, 20001, 20002))
    pgtally("plot", "all", "a", "-o", "out")
    tps = table("out/timeline-a-tps.dat")
    assert [time for time, _, lowest, _ in tps if lowest == 0] == [pytest.approx(20001, abs=90)]
    assert [row[0] for row in table("out/timeline-a-stalls.dat")] == [pytest.approx(20001, abs=2)]
    assert max(row[1] for row in table("out/timeline-a-max.dat")) == pytest.approx(
        max(latency for _, latency, _ in rows) / 1000)
    assert max(path.stat().st_size for path in Path("out").glob("*.dat")) < 150_000
    pgtally("report", "x=a", "y=a", "-o", "page.html")
    assert Path("page.html").stat().st_size < 2_000_000


@pytest.mark.parametrize("straggler_us", [60_000, 600_000])
def test_the_last_stragglers_make_no_jump_in_the_timeline(straggler_us):
    for name, seconds in ("a1", 6), ("a2", 9):
        rows = write_log(name, seconds=seconds, tps=400, sigma=0.1)
        with open(name, "a") as log:
            log.write(f"0 {len(rows) + 1} {straggler_us} 0 {1700000000 + seconds} "
                      f"{straggler_us} 9000\n")
    pgtally("plot", "timeline", "a=a1", "a=a2", "-o", "out", "--format", "none")
    for figure, most_ms in ("p50", 2.2), ("p99", 3), ("lag", 0.1):
        rows = table(f"out/timeline-a-{figure}.dat")
        assert len(rows) == 9 and max(highest for *_, highest in rows) < most_ms
    assert table("out/timeline-a-max.dat")[-1][1] == straggler_us / 1000


def test_a_log_that_begins_within_a_second_is_drawn_by_its_whole_seconds():
    ticks = range(70, 700)  # the first second has only its last 0.3 s
    Path("a").write_text("".join(
        f"0 {tick} {9000 if tick < 100 else 5000} 0 {1700000000 + tick // 100} "
        f"{tick % 100 * 10_000 + 9000}\n" for tick in ticks))
    pgtally("plot", "timeline", "a", "-o", "out")
    for figure in "tps", "p50", "max":
        times = [row[0] for row in table(f"out/timeline-a-{figure}.dat")]
        assert times[:5] == pytest.approx([0.8, 1.8, 2.8, 3.8, 4.8])
    assert table("out/timeline-a-max.dat")[0][1] == 9
    assert "several seconds" not in " ".join(texts("out/timeline.svg"))
    pgtally("plot", "heatmap", "a", "-o", "out", "--format", "none")
    first_column = [row[0] for row in table("out/heatmap-a.dat")]  # 100 quick and 30 slow in 1.3 s
    assert [sum(first_column[:36]), sum(first_column[36:])] == pytest.approx([76.9, 23.1], rel=0.01)


def test_a_curve_stays_visible_under_an_equal_one():
    write_log("a", seconds=5)
    write_log("slower", seconds=5, median_us=3000)
    for other, widened in ("a", True), ("slower", False):
        pgtally("plot", "cdf", "x=a", f"y={other}", "-o", "out", "--format", "none")
        under, over = re.findall(r"\.dat.* lw (\S+)", Path("out/cdf.gp").read_text())
        assert (float(under) > float(over) + 2) == widened
        assert ("coincide" in pgtally("plot", "cdf", "x=a", f"y={other}").stdout) == widened


@pytest.mark.parametrize("form, magic", [("svg", b"<?xml"), ("png", b"\x89PNG"), ("pdf", b"%PDF")])
def test_scripts_draw_again_after_a_move_without_complaint(form, magic):
    write_log("a", seconds=3)
    write_log("b", seconds=5, median_us=900_000, sigma=0.001)
    pgtally("plot", "all", "a", "b", "-o", "deep/out", "--format", form)
    shutil.move("deep/out", "it's moved")
    for kind in LOG_KINDS:
        picture = Path("it's moved", f"{kind}.{form}")
        assert picture.read_bytes().startswith(magic)
        picture.unlink()
        complaints = run("gnuplot", f"{kind}.gp", cwd="it's moved").stderr
        assert ".gp" not in complaints and "arning" not in complaints.replace("Fontconfig warn", "")
        assert picture.read_bytes().startswith(magic)


@pytest.mark.parametrize("text", AWKWARD)
def test_text_stays_text(text):
    name = text.replace("/", "|")
    write_log(name, seconds=3)
    pgtally("plot", "all", f"./{name}", "--title", text, "-o", name + ".out")
    for kind in LOG_KINDS:
        assert {text, name} <= set(texts(Path(name + ".out", f"{kind}.svg")))
    screen = pgtally("plot", "cdf", f"./{name}", "--title", text).stdout.replace("\u2060", "")
    assert screen.startswith(text + "\n") and f"*** {name}\n" in screen
    pgtally("report", f"./{name}", "--title", text, "-o", "page.html")
    page = Page("page.html")
    assert text in page.texts and "script" not in page.tags
    assert not list(Path().rglob("ran"))


def test_line_breaks_and_bad_bytes_keep_files_valid():
    write_log("a", seconds=3)
    label = os.fsdecode(b"x\nprint 1\x1b\xff")
    pgtally("plot", "cdf", f"{label}=a", "--title", "one\ntwo", "-o", "out")
    assert {"one", "two", "x\\nprint 1\\x1b\ufffd"} <= set(texts("out/cdf.svg"))
    assert "\x1b" not in pgtally("plot", "cdf", f"{label}=a").stdout


def test_terminal_fits_its_width_and_leaves_no_file():
    write_log("a", seconds=10)
    Path("tmp").mkdir()
    screen = pgtally("plot", "all", "a", env={"COLUMNS": 60, "TMPDIR": Path("tmp").resolve()})
    assert max(map(len, screen.stdout.splitlines())) <= 60
    assert screen.stdout.count("*") > 200 and "latency (ms)" in screen.stdout
    assert not list(Path("tmp").iterdir())


@pytest.mark.parametrize("lines", [24, 50])
def test_terminal_fits_its_height(lines):
    write_log("a", seconds=10)
    whole = pgtally("plot", "timeline", "a").stdout
    screen = pgtally("plot", "timeline", "a", env={"LINES": lines}).stdout
    assert lines - 8 < len(screen.splitlines()) < lines < len(whole.splitlines())
    assert "Throughput" in screen and "99" in screen and "For all" not in whole
    assert ("Not shown" in screen) == (lines == 24)


def test_a_label_keeps_its_colour_when_another_is_left_out():
    write_log("b", seconds=3)
    inputs = [f"a={PGBENCH_RUNS / '15-agg'}", "b", "-o", "out"]
    assert "leaves out a" in pgtally("plot", "cdf", *inputs).stderr
    pgtally("plot", "timeline", *inputs)
    for kind in "cdf", "timeline":
        assert re.search(r'ls 2 [^\n]*title "b"', Path(f"out/{kind}.gp").read_text())


def test_says_what_is_missing():
    aggregated = PGBENCH_RUNS / "15-agg"
    assert "per-transaction log" in pgtally("plot", "cdf", aggregated, status=1).stderr
    assert "--server-stats" in pgtally("plot", "waits", aggregated, status=1).stderr
    assert "--vary" in pgtally("plot", "scaling", aggregated, status=1).stderr
    assert "timeline" in pgtally("plot", "timelin", aggregated, status=1).stderr
    pgtally("plot", "all", aggregated, "-o", "out")
    assert sorted(path.name for path in Path("out").glob("*.svg")) == ["timeline.svg",
                                                                       "tps-cdf.svg"]


SYSBENCH_TOTALS = """sysbench 1.0.20 (using system LuaJIT 2.1.0-beta3)

Running the test with following options:
Number of threads: 1

General statistics:
    total time:                          2.0000s
    total number of events:              1000

Latency (ms):
         min:                                    1.00
         avg:                                    2.00
         max:                                    4.00
         95th percentile:                        3.00
         sum:                                 2000.00
"""


def test_a_refusal_names_what_this_kind_of_input_lacks():
    Path("list").write_text("latency_ms\n1.5\n2.5\n")
    for kind in "heatmap", "timeline", "tps-cdf":
        said = pgtally("plot", kind, "list", status=1).stderr
        assert "a column of times" in said and "pgbench" not in said
    Path("totals").write_text(SYSBENCH_TOTALS)
    for kind, option in [("cdf", "--histogram"), ("tail", "--histogram"), ("all", "--histogram"),
                         ("timeline", "--report-interval")]:
        assert f"sysbench's {option}" in pgtally("plot", kind, "totals", status=1).stderr


def test_without_gnuplot_scripts_and_page_are_still_written():
    write_log("a", seconds=3)
    no_gnuplot = {"PATH": "/nonexistent"}
    failed = pgtally("plot", "all", "a", "-o", "out", env=no_gnuplot, status=1)
    assert failed.stderr.count("gnuplot-nox") == 1
    assert {path.stem for path in Path("out").glob("*.gp")} == set(LOG_KINDS)
    assert "gnuplot-nox" in pgtally("report", "a", "-o", "page.html", env=no_gnuplot).stderr
    assert "Charts are missing" in Path("page.html").read_text()


@pytest.mark.parametrize("terminal", ["nonesuch", "svg linewidth 9"])
def test_the_users_gnuplot_settings_change_nothing(terminal):
    write_log("a", seconds=3)
    pgtally("plot", "cdf", "a", "-o", "plain")
    Path(".gnuplot").write_text("set datafile separator ','\n")
    pgtally("plot", "cdf", "a", "-o", "out", env={"GNUTERM": terminal, "HOME": Path.cwd()})
    assert Path("out/cdf.svg").read_text() == Path("plain/cdf.svg").read_text()


@pytest.mark.parametrize("form", ["svg", "png", "pdf"])
def test_a_picture_that_cannot_be_saved_is_an_error(form):
    write_log("a", seconds=3)
    Path("out").mkdir()
    Path(f"out/cdf.{form}").symlink_to("/dev/full")
    failed = pgtally("plot", "cdf", "a", "-o", "out", "--format", form, status=2)
    assert f"cannot write out/cdf.{form}: No space left" in failed.stderr and not failed.stdout


def test_a_failing_gnuplot_is_noticed_when_the_parent_ignores_children():
    write_log("a", seconds=3)
    Path("gnuplot").write_text("#!/bin/sh\necho 'unknown terminal type' >&2\nexit 1\n")
    Path("gnuplot").chmod(0o755)
    failed = pgtally("plot", "cdf", "a", "-o", "out", env={"PATH": Path.cwd()}, status=1,
                     preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    assert "unknown terminal type" in failed.stderr and not Path("out/cdf.svg").exists()


def test_a_small_sample_is_warned_of_only_for_a_percentile_that_was_asked_for():
    write_log("a", seconds=3)
    write_log("b", seconds=3, seed=5)
    for command in ("report", "a", "-o", "page.html"), ("compare", "a", "b"):
        assert "[small-sample]" not in pgtally(*command).stderr
        assert "[small-sample]" in pgtally(*command, "--percentiles", "99.99").stderr
    assert "beyond p99.9;" in pgtally("compare", "a", "b", "--gate", "p99.9<+5%", status=4).stderr


def test_a_report_without_warnings_has_no_section_for_them():
    write_log("a", seconds=5)
    assert "Warnings" not in pgtally("report", "a", "--seventh-column", "lag", "-o", "-").stdout


def saved_run(clients, tps):
    return (f"transaction type: <builtin: select only>\nscaling factor: 10\nquery mode: simple\n"
            f"number of clients: {clients}\nnumber of threads: 1\nduration: 10 s\n"
            f"number of transactions actually processed: {tps * 10}\n"
            f"latency average = {clients / tps * 1000:.3f} ms\ninitial connection time = 2 ms\n"
            f"tps = {tps}.000000 (without initial connection time)\n")


def test_scaling_has_the_interval_across_runs():
    rates = {1: [100, 110, 90], 16: [800, 900, 1000]}
    Path("a").write_text("".join(saved_run(c, tps) for c in rates for tps in rates[c]))
    pgtally("plot", "scaling", "a", "-o", "out")
    rows = table("out/scaling-a-tps.dat")
    assert [row[0] for row in rows] == [1, 16]
    for clients, *estimate in rows:
        logs = [math.log(tps) for tps in rates[clients]]
        half = 4.302653 * statistics.stdev(logs) / math.sqrt(3)
        assert estimate == pytest.approx(
            [math.exp(statistics.mean(logs) + step) for step in (0, -half, half)], rel=1e-5)
    assert "How do the results depend on clients?" in texts("out/scaling.svg")


def test_scaling_sets_bars_side_by_side_and_keeps_the_data_plain():
    Path("a").write_text("".join(saved_run(c, 100 * c + run) for c in (1, 2) for run in (0, 9)))
    pgtally("plot", "scaling", "x=a", "y=a", "-o", "out")
    script = Path("out/scaling.gp").read_text()
    left, right = map(float, re.findall(r"tps.dat' using \(\$1(.*?)\).* yerrorbars", script))
    assert -0.02 < left == -right < 0
    assert [row[0] for row in table("out/scaling-y-tps.dat")] == [1, 2]


def test_error_bars_blank_nothing_behind_them():
    Path("a").write_text("".join(saved_run(c, 100 * c + run) for c in (1, 2) for run in (0, 1)))
    pgtally("plot", "scaling", "x=a", "y=a", "-o", "out")
    discs = re.findall(r"scale\(([\d.]+)\)' color='white'", Path("out/scaling.svg").read_text())
    assert not any(map(float, discs))


def test_a_long_tick_text_is_not_cut_within_a_letter(server):
    word = "\u10d0" * 20  # three bytes each
    Path("one.sql").write_text("SELECT 1;\n")
    server.run(PGTALLY, "sweep", "-o", "exp", "--vary", f"define=v={word}1,v={word}2", "--rounds",
               1, "--", "-n", "-f", "one.sql", "-t", 20)
    pgtally("plot", "scaling", "exp", "-o", "out")
    assert {text[-1] for text in texts("out/scaling.svg") if "\u2026" in text} == {"1", "2"}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.links, self.ids = [], [], [], []
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, data):
        self.texts.append(data)


def test_sweep_gets_every_chart_and_a_self_contained_report(server):
    Path("nap.sql").write_text("SELECT pg_sleep(0.004);\n")
    server.run(PGTALLY, "sweep", "-o", "exp", "--arm", f"a={server.conninfo} password=hush",
               "--arm", f"b={server.conninfo}", "--vary", "rate=50,150", "--rounds", 1, "--",
               "-n", "-f", "nap.sql", "-c", 2, "-T", 2, "--server-stats")
    pgtally("plot", "all", "exp", "-o", "out")
    assert "throughput achieved (tps)" in texts("out/scaling.svg")
    assert {"rate=50", "rate=150", "How is latency distributed?"} <= set(texts("out/cdf.svg"))
    assert "Timeout:PgSleep" in texts("out/waits.svg")
    pgtally("report", "exp", "-o", "page.html")
    html = Path("page.html").read_text()
    page = Page("page.html")
    assert page.tags.count("figure") == 10 and len(set(page.ids)) == len(page.ids)
    assert all(link.startswith("data:") or link[1:] in page.ids for link in page.links)
    parts = ['class="verdict', 'id="ratios"', 'id="scaling"', 'id="cdf"',
             'id="figures"',
             "<summary>Settings", "pgtally report exp"]
    assert sorted(parts, key=html.index) == parts
    assert "hush" not in html


def made_up_run(name, server_stats):
    run(BUILD / "make_run", 2, 10, "-T", 120, "-R", 50, "--sampling-rate", 0, "-o", name)
    Path(name, "server-stats.txt").write_text("event 0 CPU\n" + "".join(server_stats))
    return name


def samples(backends=""):
    return [f"sample {ms} {ms + 1000} 10 0 0 0{backends}\n" for ms in range(0, 120_000, 1000)]


def test_an_idle_run_counts_in_the_mean_of_active_backends():
    busy, idle = made_up_run("busy", samples(" 0:40")), made_up_run("idle", samples())
    inputs = f"a={busy}", f"a={idle}", f"b={busy}"
    pgtally("plot", "waits", *inputs, "-o", "out")
    assert {backends for _, backends in table("out/waits-a.dat")} == {2}
    assert re.search(r"number active\) +2\.00 +4\.00", pgtally("compare", *inputs).stdout)


@pytest.mark.parametrize("count, shaded", [(3, True), (60, False)])
def test_only_few_checkpoints_are_shaded(count, shaded):
    spans = [f"checkpoint {i + 1} {2000 * i} {2000 * i + 900}\n" for i in range(count)]
    pgtally("plot", "timeline", made_up_run("a", samples() + spans), "-o", "out")
    assert len(table("out/timeline-a-checkpoints.dat")) == count
    script = Path("out/timeline.gp").read_text()
    assert bool(re.search(r"checkpoints.dat.*:\(0\):\(1\) axes x1y2", script)) == shaded
