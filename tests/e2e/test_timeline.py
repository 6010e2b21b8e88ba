"""The timeline's account of what went wrong: stalls, episodes, events and tracks."""
import json
import random
import re
from pathlib import Path

import pytest

from harness import BUILD, pgtally, run
from test_charts import made_up_run, samples, table, texts, write_log


def test_no_latency_is_drawn_through_a_stall():
    write_log("a", seconds=40, stall=(20, 21, 22))
    pgtally("plot", "timeline", "a", "-o", "out")
    for figure in "p50", "p99", "max", "lag":
        before, after = Path(f"out/timeline-a-{figure}.dat").read_text().split("\n\n")
        assert float(before.splitlines()[-1].split()[0]) < 20.1
        assert float(after.split()[0]) > 22.9
    assert table("out/timeline-a-episodes.dat")[0] == pytest.approx([20, 23], abs=1.1)


@pytest.mark.parametrize("seconds, stall, pieces",
                         [(60, (20, 22), 2), (2200, range(9, 2200, 5), 1),
                          (60, (20, *range(22, 46)), 3), (60, range(30, 59), 2)])
def test_stalls_leave_no_latency_without_a_line(seconds, stall, pieces):
    write_log("a", seconds=seconds, stall=stall)
    pgtally("plot", "timeline", "a", "-o", "out", "--format", "none")
    assert table("out/timeline-a-stalls.dat")
    assert len(Path("out/timeline-a-max.dat").read_text().split("\n\n")) == pieces


def notes():
    return [text for text in texts("out/timeline.svg") if text.startswith("Episode")]


def timeline_panels(*arguments):
    """The headings, and the note on what is left out."""
    pgtally("plot", "timeline", *arguments, "-o", "out")
    said = " ".join(texts("out/timeline.svg"))
    return (re.findall(r'label "(.*?)" at graph 0,1 ', Path("out/timeline.gp").read_text()),
            "".join(re.findall(r"Left out: (.*?)\.", said)))


def test_a_timeline_keeps_the_six_panels_that_explain_most():
    runs = [made_up_run(name, samples(" 0:9")) for name in "ab"]
    headings, left_out = timeline_panels(*runs)
    assert len(headings) == 6 and sum("wait event" in heading for heading in headings) == 2
    assert left_out == "schedule lag"
    headings, left_out = timeline_panels(*runs, "--all-panels")
    assert len(headings) == 7 and not left_out


def test_a_timeline_of_many_cells_keeps_the_one_with_a_stall():
    for side in "ab":
        Path("tree", side).mkdir(parents=True)
        for cell in range(8):
            write_log(f"tree/{side}/{cell}", seconds=30, tps=30, sigma=0.02,
                      stall=(20, 21) if cell == 7 else ())
    headings, left_out = timeline_panels("tree", "--match", "{side}/{n}", "--by", "side")
    assert len(headings) == 6 and headings[-1] == "n=7: tps"
    assert left_out.startswith("p99 latency, schedule lag, 2 cells")


def test_a_timeline_of_two_points_is_drawn_only_by_name():
    write_log("a", seconds=2)
    done = pgtally("plot", "all", "a", "-o", "out", "--format", "none")
    assert "timeline" not in done.stdout and "no timeline chart: the runs are too" in done.stderr
    assert "Median" in pgtally("plot", "timeline", "a").stdout


def test_twelve_hours_of_locks_are_merged_to_the_pixel():
    run(BUILD / "make_run", 2, 10, "-T", 43200, "-R", 1, "--sampling-rate", 0, "-o", "a")
    Path("a/events.jsonl").write_text("".join(
        json.dumps({"kind": "lock", "start_us": s * 10**6, "end_us": (s + 1) * 10**6, "count": 1})
        + "\n" for s in range(0, 43200, 3) if not 9000 < s < 9600))
    pgtally("plot", "timeline", "a", "-o", "out")
    assert table("out/timeline-a-locks.dat") == [[0, 9001], [9600, 43198]]
    assert Path("out/timeline.svg").stat().st_size < 600_000


def test_an_episode_is_worded_as_in_the_summary():
    run(BUILD / "make_run", 2, 10, "-T", 60, "-R", 50, "-o", "a")
    event = {"kind": "pause", "start_us": 30_000_000, "end_us": 32_900_000, "count": 1}
    Path("a/events.jsonl").write_text(json.dumps(event) + "\n")
    pgtally("plot", "timeline", "a", "-o", "out")
    when = "at 30s, for 2.9 s"
    assert when in pgtally("summary", "a").stdout and any(when in note for note in notes())


@pytest.mark.parametrize("seconds, unit, place", [(3600, "min", "56.5"), (18000, "h", "0.94")])
def test_an_episode_is_placed_in_the_unit_of_the_axis(seconds, unit, place):
    run(BUILD / "make_run", 2, 10, "-T", seconds, "-R", 1, "--sampling-rate", 0, "-o", "a")
    event = {"kind": "pause", "start_us": 3390 * 10**6, "end_us": 3450 * 10**6, "count": 1}
    Path("a/events.jsonl").write_text(json.dumps(event) + "\n")
    pgtally("plot", "timeline", "a", "-o", "out")
    assert f"time since the start ({unit})" in texts("out/timeline.svg")
    assert any(f"({place} {unit} in): at 3390s" in note for note in notes())


def write_track(busy_seconds):
    Path("track.csv").write_text("time,queue\n" + "".join(
        f"{1700000001 + second},{50 if second in busy_seconds else 1}\n" for second in range(60)))


def test_nothing_stands_out_only_among_records():
    write_log("a", stall=(30, 31))
    pgtally("plot", "timeline", "a", "-o", "out")
    assert notes() == ["Episode 1: at 30s, for 2 s."]
    write_track(())
    pgtally("plot", "timeline", "a", "--track", "track.csv", "-o", "out")
    assert notes()[0].endswith(": nothing stands out.")


def test_episodes_are_numbered_above_the_panel_and_together_if_they_coincide():
    write_log("a", stall=(10, 11, 12, 13, 40, 41))
    write_log("b", stall=(10, 11, 12))
    pgtally("plot", "timeline", "a", "b", "-o", "out")
    script = Path("out/timeline.gp").read_text()
    tags = re.findall(r'label "([\d, ]+)" at graph (\S+),1 ', script)
    assert [(text, 60 * float(share)) for text, share in tags] == [
        ("2, 1", pytest.approx(12, abs=1)), ("3", pytest.approx(41, abs=1))]
    assert "point pt 6" not in script
    assert "2, 1" in pgtally("plot", "timeline", "a", "b").stdout


def test_failures_get_a_panel_only_if_there_are_any():
    write_log("a", seconds=10)
    rows = [row.split() for row in Path("a").read_text().splitlines()]
    for row in rows[500:600:4]:
        row[2] = "failed"
    Path("b").write_text("".join(" ".join(row[:6]) + "\n" for row in rows))
    pgtally("plot", "timeline", "b", "-o", "out")
    assert max(row[1] for row in table("out/timeline-b-lost.dat")) == 25
    pgtally("plot", "timeline", "a", "-o", "out")
    assert not any("Failed" in text for text in texts("out/timeline.svg"))


def test_times_of_day_are_local():
    write_log("a", seconds=30)  # from 22:13:20 UTC
    pgtally("plot", "timeline", "a", "--clock", "-o", "out", env={"TZ": "IST-5:30"})
    assert {"03:43:30", "time of day (IST)"} <= set(texts("out/timeline.svg"))
    position = re.search(r'"03:43:30" ([\d.]+)', Path("out/timeline.gp").read_text())[1]
    assert float(position) == pytest.approx(10, abs=0.01)


def test_each_sides_checkpoints_get_a_lane_above_the_curves():
    for name, start_ms in ("a1", 0), ("a2", 40_000), ("b", 80_000):
        made_up_run(name, samples() + [f"checkpoint 1 {start_ms} {start_ms + 39_000}\n"])
    pgtally("plot", "timeline", "a=a1", "a=a2", "b", "-o", "out")
    script = Path("out/timeline.gp").read_text()
    heights = re.findall(r"checkpoints[-\d]*\.dat.*:\((\S+)\):\((\S+)\) axes x1y2", script)
    top = float(re.search(r"set yrange \[0:(\S+)\]", script)[1])
    highest = max(row[3] for side in "ab" for row in table(f"out/timeline-{side}-tps.dat"))
    assert len(set(heights)) == 2 and all(float(bottom) * top > highest for bottom, _ in heights)
    assert table("out/timeline-a-checkpoints.dat") == [[0, 39], [40, 79]]
    assert re.search(r'ls 1 [^\n]*title "checkpoint in a run of a"', script)
    assert re.search(r'ls 2 [^\n]*title "checkpoint of b"', script)


def test_a_wait_event_has_one_colour_whatever_its_rank_spelling_or_chart():
    colours = set()
    for name, event, shares in ("old", "IO:WALSync", " 0:9 1:1"), ("new", "IO:WalSync", " 0:1 1:9"):
        made_up_run(name, [f"event 1 {event}\n"] + samples(shares))
        for kind in "waits", "timeline":
            pgtally("plot", kind, name, "-o", "out", "--format", "none")
            script = Path(f"out/{kind}.gp").read_text()
            style = re.search(rf'ls (\d+) [^\n]*title "{event}"', script)[1]
            colours.add(re.search(rf"style line {style} lc rgb '(\S+)'", script)[1])
    assert len(colours) == 1


def test_an_abort_is_marked():
    run(BUILD / "make_run", 2, 10, "-T", 60, "-R", 50, "-o", "a")
    event = {"kind": "abort", "start_us": 30_000_000, "end_us": 30_000_000, "count": 2}
    Path("a/events.jsonl").write_text(json.dumps(event) + "\n")
    pgtally("plot", "timeline", "a", "-o", "out")
    assert re.search(r'"2 clients aborted" at 30,', Path("out/timeline.gp").read_text())


def test_a_track_that_moved_is_drawn_and_a_flat_one_is_not():
    write_log("a", seconds=60, stall=(30, 31))
    draw = random.Random(1)
    Path("track.csv").write_text("time,queue,flat\n" + "".join(
        f"{1700000001 + second},{50 if second in (30, 31) else draw.uniform(1, 1.1)},7\n"
        for second in range(60)))
    pgtally("plot", "timeline", "a", "--track", "track.csv", "-o", "out")
    assert max(table("out/timeline-a-queue.dat"), key=lambda row: row[1]) == pytest.approx(
        [31, 50], abs=1)
    assert "flat" not in texts("out/timeline.svg")
