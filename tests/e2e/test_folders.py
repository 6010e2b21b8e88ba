"""Which files of a results folder make a run, and how runs are chosen and put on sides."""
import csv
import io
import json
import re
import shlex
import shutil
import tarfile
from pathlib import Path

import pytest

from harness import FIXTURES, HAVE_LIBARCHIVE, PGTALLY, pgtally, summaries, summary, warning_codes
from logs import tar_of, write

EPOCH = 1_700_000_000  # 2023-11-14 22:13:20 UTC
DURABLE = Path(__file__).parents[2] / "samples/logs/durable"
FORMAT_1 = FIXTURES / "run-format-1"
UTC = {"TZ": "UTC"}

needs_libarchive = pytest.mark.skipif(not HAVE_LIBARCHIVE, reason="needs libarchive")


def output(tps, clients=1, script="read.sql", seconds=5):
    return f"""pgbench (17.2)
transaction type: {script}
scaling factor: 10
query mode: simple
number of clients: {clients}
number of threads: 1
duration: {seconds} s
number of transactions actually processed: {round(tps * seconds)}
latency average = {1000 * clients / tps:.3f} ms
initial connection time = 5.000 ms
tps = {tps:.6f} (without initial connection time)
""".encode()


def log(rates, start_s=EPOCH, client=0):
    """One busy client, which ends rates[i] transactions in second i."""
    ends = [(start_s + second) * 10**6 + 10**6 * (i + 1) // rate - 1
            for second, rate in enumerate(rates) for i in range(rate)]
    starts = [start_s * 10**6] + ends
    return "".join(f"{client} {i + 1} {end - starts[i]} 0 {end // 10**6} {end % 10**6}\n"
                   for i, end in enumerate(ends)).encode()


def report(*arguments, **options):
    return json.loads(pgtally(*arguments, "--json", **options).stdout)


def rates(*arguments, **options):
    return [round(run["tps"]) for run in summaries(*arguments, **options)]


def ratios(*arguments):
    found = report("compare", *arguments)
    return {(found["baseline"], one["label"], *(one["cell"] or {}).values()):
            round(one["metrics"]["tps"]["ratio"], 2) for one in found["comparisons"]}


def refusal(*arguments):
    return pgtally(*arguments, status=1).stderr


def ways_to_give(folder):
    """The folder, its files by name, a glob, and an archive."""
    files = sorted(Path(folder).iterdir())
    Path("all.tgz").write_bytes(tar_of({file.name: file.read_bytes() for file in files}, "gz"))
    return [[folder], files, [f"{folder}/*"], [f"one={file}" for file in files]] + (
        [["all.tgz"]] if HAVE_LIBARCHIVE else [])


def test_a_summary_and_its_logs_are_one_run_however_they_are_given():
    for inputs in ways_to_give(DURABLE):
        assert rates(*inputs) == rates("--merge", *inputs) == [297]


def test_a_run_named_file_by_file_is_no_repetition():
    named = [f"{side}={file}" for side in "ab" for file in DURABLE.iterdir()]
    pgtally("compare", *named, "--gate", "tps>-3%", status=4)


def test_the_two_arguments_of_compare_are_never_one_run():
    write(".", {"a.txt": output(10), "a.77": log([10] * 5)})
    assert rates("a.txt", "a.77") == [10]
    assert ratios("a.txt", "a.77") == {("a.txt", "a.77"): 1}


def test_files_with_one_stem_are_one_run():
    write("tries", {"try1.out": output(10), "try1.4001": log([10] * 5),
                    "try2.out": output(20), "try2.4002": log([20] * 5, EPOCH + 100),
                    "try2.err": b"progress: 1.0 s, 20.0 tps, lat 50.000 ms stddev 0.000\n"})
    for inputs in ways_to_give("tries"):
        assert [(run["tps"], round(run["latency_ms"]["p50"])) for run in summaries(*inputs)] == [
            (10, 100), (20, 50)]


def test_logs_that_end_long_before_a_summary_are_not_its_own():
    write("run", {"out.txt": output(10, seconds=20), "log.77": log([40] * 5)})
    assert rates("run") == [40, 10]


def test_threads_left_by_an_older_run_are_a_run_of_their_own():
    write("logs", {"pgbench_log.1": log([10] * 2, EPOCH + 86400, 0),
                   "pgbench_log.1.1": log([10] * 2, EPOCH + 86400, 1),
                   "pgbench_log.1.2": log([10] * 2, EPOCH, 2),
                   "pgbench_log.1.3": log([10] * 2, EPOCH, 3)})
    for inputs in ways_to_give("logs"):
        new, old = summaries(*inputs)
        assert {(round(run["tps"]), round(run["duration_s"])) for run in (new, old)} == {(20, 2)}
        assert "split" in warning_codes(old) and new["complete"] and not old["complete"]


def test_a_thread_that_starts_late_or_seldom_logs_stays_in_its_run():
    write("late", {"log.77": log([10] * 5, EPOCH + 30), "log.77.1": log([10] * 40, client=1)})
    write("thin", {"log.77": f"0 900 10 0 {EPOCH + 50} 0\n".encode(),
                   "log.77.1": f"1 100 10 0 {EPOCH} 0\n1 300 10 0 {EPOCH + 9} 0\n".encode()})
    assert len(summaries("late")) == len(summaries("thin")) == 1


def test_a_side_that_lost_a_run_passes_no_gate():
    for side in ("old", "new"):
        write(side, {f"run{i}.txt": output(1000 + i) for i in (1, 2, 3)})
    pgtally("compare", "old", "new", "--gate", "tps>-3%")
    shutil.copy(FIXTURES / "mails/failed-run/run3.txt", "new/broken.txt")
    pgtally("compare", "old", "new", "--gate", "tps>-3%", status=4)
    pgtally("compare", "old", "new", "--gate", "tps>-3%", "--match", "run{round}.txt")


def test_a_failed_run_is_named_with_its_error():
    for inputs in ways_to_give(FIXTURES / "mails/failed-run"):
        found = report("summary", *inputs)
        (message,) = [one["message"] for one in found["warnings"] if one["code"] == "failed-run"]
        assert len(found["runs"]) == 2 and "run3.txt" in message and "too many clients" in message


def test_a_name_tells_the_file_unless_the_number_does():
    write("all", {"try1/out": output(10), "try2/out": output(10), "try7/out": output(10) * 2})
    lines = pgtally("summary", "all").stdout.splitlines()
    assert [line for line in lines if line.startswith("all, ")] == [
        "all, run 1", "all, run 2", "all, run 3 (try7/out)", "all, run 4 (try7/out)"]


def test_a_server_log_is_a_run_only_if_named_or_alone():
    write("all", {"postgres.log": b"2024-05-01 10:00:00.000 UTC [7] LOG:  duration: 1.500 ms  "
                                  b"statement: SELECT 1\n" * 3})
    assert summary("all")["kind"] == "server-log"
    write("all", {"deep/out.txt": output(10)})
    assert summary("all")["kind"] == summary("all/*")["kind"] == "pgbench-output"
    assert len(summaries("all", "all/postgres.log")) == 2


def test_a_script_beside_its_result_is_no_run():
    assert rates(FIXTURES / "mails/script-in-folder") == [4200]


@needs_libarchive
@pytest.mark.parametrize("compression", ["", "gz"])
def test_an_archive_gives_what_unpacking_it_would(compression):
    with tarfile.open("all.tar", "w:" + compression) as archive:
        for name, content in [("a/1.txt", output(10)), ("b/log.77", log([30] * 5)),
                              ("a/2.txt", "a/1.txt"), ("c/log.77", "b/log.77"),
                              ("a/1.txt", output(20)), ("b/log.77", log([40] * 5))]:
            info = tarfile.TarInfo("./" + name)
            if isinstance(content, str):
                info.type, info.linkname = tarfile.LNKTYPE, "./" + content
                archive.addfile(info)
            else:
                info.size = len(content)
                archive.addfile(info, io.BytesIO(content))
    assert rates("all.tar") == [20, 10, 40, 30]


@pytest.mark.parametrize("form", ["{}-{}", "{}/{}", "{}_shard0{}"])
def test_shards_are_named_after_what_their_folders_share(form):
    folders = [form.format(side, shard) for side in ("pg16", "pg17") for shard in (1, 2)]
    for folder in folders:
        shutil.copytree(FORMAT_1 / "shards" / folder[-1], Path("all", folder))
    for description in Path("all").glob("**/run.json"):
        run = json.loads(description.read_text())
        run["label"] = None
        run["shard"]["start_at_unix_us"] += "pg17" in str(description)
        description.write_text(json.dumps(run))
    for inputs in (["all"], [Path("all", folder) for folder in folders]):
        assert ratios(*inputs) == {("pg16", "pg17"): 1}


GAINS = {("read.sql", 4): 1, ("read.sql", 64): 6, ("write.sql", 4): 0.5, ("write.sql", 64): 1}


def write_grid(form, sides=("master", "patched")):
    write("grid", {form.format(side=side, script=script[:-4], clients=clients, round=round):
                   output((1000 + round) * (gain if side == sides[1] else 1), clients, script)
                   for side in sides for (script, clients), gain in GAINS.items()
                   for round in (1, 2, 3)})


def gains_of(*arguments):
    return {(one["cell"]["workload"].split(".")[0] + ".sql", int(one["cell"]["client"])):
            round(one["metrics"]["tps"]["ratio"], 2)
            for one in report("compare", *arguments)["comparisons"]}


def test_subfolders_are_the_sides():
    write_grid("all/{side}/{script}-c{clients}-{round}.txt", ("before", "after"))
    assert gains_of("grid") == gains_of("grid/all/before", "grid/all/after") == GAINS
    assert {key[:2] for key in ratios("grid", "--baseline", "after")} == {("after", "before")}
    assert "there are before, after" in refusal("compare", "grid", "--baseline", "x")
    pgtally("report", "grid", "-o", "report.html")
    assert "after" in Path("report.html").read_text()
    found = report("summary", "grid")
    assert {run["label"] for run in found["runs"]} == {"grid"} and len(found["cells"]) == 8


@pytest.mark.parametrize("form", [
    "{side}-{script}-c{clients}-{round}.txt", "run{round}/{side}/{script}_{clients}.out",
    "{round}/{script}.{clients}.{side}.log", "{side}.{script}.c{clients}.2024050{round}.txt"])
@pytest.mark.parametrize("sides", [("master", "patched-v2"), ("9.6", "10.1")])
def test_the_suggested_pattern_finds_the_sides(form, sides):
    write_grid(form, sides)
    assert gains_of("grid", *shlex.split(refusal("compare", "grid").split("as in: ")[1])) == GAINS


def test_repeats_whose_paths_differ_are_warned_of():
    write("all", {f"{side}/{disk}/run{round}.txt": output(tps + round) for side in ("old", "new")
                  for disk, tps in (("hdd", 100), ("ssd", 900)) for round in (1, 2, 3)})
    (message,) = [one["message"] for one in report("compare", "all")["warnings"]
                  if "paths differ in hdd, ssd" in one["message"]]
    assert set(ratios("all", *shlex.split(message.split("add ")[1]))) == {
        ("old", "new", "hdd"), ("old", "new", "ssd")}
    assert "paths differ" not in pgtally("compare", "all/old/ssd", "all/new/ssd").stderr


def test_a_factor_is_suggested_where_the_paths_tell_nothing():
    write(".", {"all.txt": output(10, 1) + output(20, 2)})
    assert refusal("compare", "all.txt").endswith("--by client\n")
    assert ratios("all.txt", "--by", "client") == {("1", "2"): 2}


def test_factors_from_paths():
    versions = {"4.9": 100, "4.10": 200, "10.1": 400}
    write("all", {f"{host}/{version}/{round}/out.log": output(tps * speed + round / 100)
                  for host, speed in (("big", 1), ("small", 0.5))
                  for version, tps in versions.items() for round in (1, 2)})
    write("all", {"big/notes.txt": output(1), "big/old.77": log([5]) + b"broken\n" + log([5])})
    options = ("all", "--match", "{host}/{version}/{round}/*.log", "--by", "version")
    assert ratios(*options, "--where", "host=big") == {("4.9", "4.10"): 2, ("4.9", "10.1"): 4}
    assert ratios(*options, "--where", "version=4.10,10.1") == {
        ("4.10", "10.1", "big"): 2, ("4.10", "10.1", "small"): 2}
    assert len(ratios(*options, "--pool", "host")) == 2
    found = report("summary", *options)
    assert [(run["label"], run["factors"]["host"], run["round"]) for run in found["runs"]] == [
        (version, host, round) for version in versions for host in ("big", "small")
        for round in (1, 2)]
    assert all("round" not in run["factors"] for run in found["runs"])
    assert any("that --match does not fit" in one["message"] for one in found["warnings"])


def test_by_keeps_the_inputs_apart():
    write_grid("{side}/{script}-c{clients}-{round}.txt")
    for inputs in (["grid"], ["grid/master", "grid/patched"]):
        assert ratios(*inputs, "--by", "client", "--where", "workload=read") == {
            ("4", "64", "master"): 1, ("4", "64", "patched"): 6}


def test_a_number_that_the_run_states_outweighs_its_path():
    write("all", {"c08.txt": output(10, 8), "c16.txt": output(10, 32)})
    runs = summaries("all", "--match", "c{client}.txt")
    assert [(run["clients"], "mismatch" in warning_codes(run)) for run in runs] == [
        (8, False), (32, True)]


@pytest.mark.parametrize("options, cause", [
    (["--match", "{a"], "followed by a name and }"), (["--match", "{a}/{a}"], "{a} is there twice"),
    (["--match", "*.log"], "no run's path, such as a.txt"), (["--by", "host"], "they have client"),
    (["--where", "client"], "NAME=V1,V2"), (["--where", "client=3"], "its values are 1"),
    (["--pool", "clients"], 'no run has the factor "clients"'),
    (["--from", "25:00"], "is not a time"), (["--from", "12:00"], "does not tell when it ran"),
    (["--from", "-1m", "--to", "-2m"], "must be later"), (["a.txt@5..2"], "must end after"),
    (["--script", "write"], "it has read.sql")])
def test_a_bad_choice_names_its_cause(options, cause):
    write(".", {"a.txt": output(10)})
    assert cause in refusal("summary", "a.txt", *options)


def test_what_a_log_only_suggests_makes_no_cell():
    write("threads", {"a/log.77": log([10] * 5), "a/log.77.1": log([10] * 5, client=1),
                      "b/log.78": log([10] * 5) + log([10] * 5, client=1)})
    write("thin", {f"log.{pid}": b"".join(f"{client} 500 10 0 {EPOCH + client} 0\n".encode()
                                          for client in range(pid - 70)) for pid in (77, 78)})
    write("whole", {"log.77": log([10] * 5), "log.78": log([10] * 5) + log([10] * 5, client=1)})
    assert [[run["cell"] or {} for run in summaries("x=" + name)]
            for name in ("threads", "thin", "whole")] == [
                [{}, {}], [{}, {}], [{"client": "1"}, {"client": "2"}]]


def test_headings_are_sides_only_in_the_only_input():
    mail = FIXTURES / "mails/mail-two-sides.txt"
    ((sides, ratio),) = ratios(mail).items()
    assert ratio == 3
    assert ratios(f"a={mail}", f"b={mail}") == {("a", "b", heading): 1 for heading in sides}


def test_a_run_directory_gives_its_variables(server):
    Path("one.sql").write_text("SELECT :n;\n")
    server.run(PGTALLY, "run", "-n", "-f", "one.sql", "-t", 2, "-D", "n=7", "-D", "password=hush",
               "-o", "out")
    assert summary("out")["factors"]["define:n"] == "7"
    assert "hush" not in Path("out/run.json").read_text()


STEPS = [10] * 60 + [20] * 60


@pytest.mark.parametrize("window, transactions", [
    (["--from", "-30s"], 600), (["--to", "-90"], 300), (["--from", "-10m"], 1800),
    (["--from", "2023-11-14T22:14:10Z", "--to", "2023-11-14 23:14:30+01:00"], 300),
    (["--from", EPOCH + 110], 200), (["--from", "22:14", "--to", "22:14:30"], 400),
    (["--from", "22:00", "--to", "10"], 100), (["--to", "01:00"], 1800),
    (["--from", "2023-11-14", "--to", "2023-11-15"], 1800)])
def test_windows_from_the_end_and_by_the_clock(window, transactions):
    write(".", {"log": log(STEPS)})
    assert summary("log", *window, env=UTC)["transactions"] == pytest.approx(transactions, abs=1)


def test_times_of_day_are_local_and_may_cross_midnight():
    write(".", {"log": log(STEPS, EPOCH + 46 * 60 + 10)})  # from 23:59:30, an hour east
    found = summary("log", "--from", "23:59:50", "--to", "00:00:40", env={"TZ": "CET-1"})
    assert found["transactions"] == 40 * 10 + 10 * 20


@pytest.mark.parametrize("name", ["run-format-1/whole", "pgbench/15-agg", "pgbench/15-skip"])
def test_every_kind_of_input_counts_from_its_end(name):
    whole = summary(FIXTURES / name)
    found = summary(FIXTURES / name, "--from", "-1")
    assert found["duration_s"] == pytest.approx(1, abs=0.5)
    assert 0 < found["transactions"] < whole["transactions"]


def test_runs_outside_a_window_by_the_clock_are_left_out():
    write("all", {"log.77": log([10] * 5), "log.78": log([20] * 5, EPOCH + 100)})
    found = report("summary", "all", "--from", EPOCH + 50)
    assert [round(run["tps"]) for run in found["runs"]] == [20]
    assert "left-out" in warning_codes(found)
    assert "from 2023-11-14 22:13:20 UTC" in pgtally(
        "summary", "all", "--from", EPOCH + 500, status=1, env=UTC).stderr


def test_a_window_that_misses_some_of_a_sweeps_runs_finds_no_damage():
    sweep = FIXTURES / "sweep-format-1"
    starts = sorted(json.loads(file.read_text())["start_unix_us"]
                    for file in sweep.glob("0*/run.json"))
    found = report("summary", sweep, "--from", starts[3])
    assert len(found["runs"]) == len(starts) - 3
    assert warning_codes(found) == {"left-out", "failed-run"}


def test_an_input_can_have_a_window_of_its_own():
    write(".", {"log": log(STEPS), "odd@1..2": log([5] * 4)})
    assert ratios("early=log@0..1m", "late=log@1m..") == {("early", "late"): 2}
    assert ratios("log@..60", "log@-30s..") == {("log@..60", "log@-30s.."): 2}
    assert summary("odd@1..2")["transactions"] == 20


def test_a_repeated_window_is_warned_of():
    write(".", {"log": log(STEPS)})
    assert "PATH@FROM..TO" in pgtally("compare", "--from", 0, "a=log", "--from", 60, "b=log").stderr
    assert "PATH@FROM..TO" not in pgtally("compare", "--from", 0, "a=log", "b=log").stderr


def test_scripts_by_name():
    folder = FIXTURES / "pgbench/15-multi"
    for number, script in enumerate(summary(folder)["scripts"]):
        assert summary(folder, "--script", script["name"]) == summary(folder, "--script", number)
    write("all", {"1.txt": output(10, script="/x/read.sql"),
                  "2.txt": output(20, script="write.sql"),
                  "3.txt": output(30, script="<builtin: select only>")})
    assert [rates("all", "--script", name) for name in ("read", "write.sql", "select-only")] == [
        [10], [20], [30]]


def test_merged_runs_share_one_time_origin_and_keep_their_pause():
    write(".", {"a": log([10] * 5), "b": log([30] * 5, EPOCH + 100)})

    def series(*window):
        text = pgtally("export", "series", "--merge", "b", "a", *window).stdout
        return [(float(row["time_s"]), row["tps"]) for row in csv.DictReader(text.splitlines())]

    rows = series()
    assert (5, "") in rows and [time for time, _ in rows] == [*range(6), *range(100, 105)]
    found = summary("--merge", "a", "b")
    assert round(found["tps"]) == 20 and "stall" not in warning_codes(found)
    assert summary("--merge", "a", "b", "--from", 3, "--to", 102)["transactions"] == 20 + 60
    assert [time for time, _ in series("--from", 102)] == [102, 103, 104]
    assert summary("--merge", "a", "b", "--from", "-50")["transactions"] == 150


def test_the_clock_words_moments_as_times_of_day():
    write(".", {"log": log([50] * 30 + [0] * 3 + [50] * 30)})
    printed = pgtally("summary", "log", "--clock", env=UTC)
    assert "22:13:50" in printed.stdout
    assert "from 22:13:50" in pgtally("summary", "log", "--clock", "--json", env=UTC).stdout
    assert "22:13:50" not in pgtally("summary", "log", env=UTC).stdout


@pytest.mark.parametrize("values", [["9.6", "14.9", "14.10"], ["1.25", "1.5", "2"]])
def test_values_have_one_order_as_sides_cells_and_ticks(values):
    for place, value in enumerate(values):
        write("all", {f"{value}/{i}.txt": output(100 * (place + 1) + i) for i in (1, 2)})
        write("flat", {f"{value}.txt": output(100 * (place + 1))})
    pattern = ["--match", "{v}/{round}.txt"]
    for arguments in (["all"], ["all/*"], ["all", *pattern, "--by", "v"]):
        found = report("compare", *arguments)
        assert [found["baseline"]] + [one["label"] for one in found["comparisons"]] == values
    assert rates("flat") == [100, 200, 300]
    assert [one["cell"]["v"] for one in report("summary", "all", *pattern)["cells"]] == values

    pgtally("plot", "scaling", "x=all", *pattern, "--format", "none", "-o", "charts")
    (ticks,) = re.findall(r"set xtics \((.*)\)", Path("charts/scaling.gp").read_text())
    assert [tick.split()[0].strip('"') for tick in ticks.split(", ")] == values


@pytest.mark.parametrize("word", ["rep", "iter", "take", "test", "sample", "run"])
def test_a_word_for_a_repeat_is_one_in_headings_and_folders(word):
    write("all", {f"{word}{i}/out": output(100 + i) for i in (1, 2)})
    write(".", {"mail": b"".join(f"\n{word} {i}:\n\n".encode() + output(100 + i) for i in (1, 2))})
    for name in ("all", "mail"):
        assert [(run["label"], run["cell"]) for run in summaries(name)] == [(name, None)] * 2
        assert "two sides" in refusal("compare", name)
