"""A command that pgtally prints is the command that ran: copied out of text, Markdown or HTML, it
gives a real shell the same arguments. The shell finds no program but a stub that prints them."""
import html
import json
import os
import random
import re
import shutil
from pathlib import Path

import pytest

from harness import FIXTURES, pgtally, run
from sweeps import QUICK, sweep

SHELLS = [shutil.which(name) for name in ("sh", "bash")]
PIECES = ["x", "word", " ", "   ", "\n", "\n\n", " \n", "\n    ", "\t", "\r", "\r\n", "'", "''",
          '"', "\\", "\\\n", "`", "```", "\n```\n", "\n``````\n", "~~~", "!", "!!", "$x", "$(x)",
          "\"$(printf '\\033')\"", "<&>", "&amp;", "</pre>", "*", "?", "#", ";", "|", "%s", "7",
          "-s 10", "y" * 90, "long words " * 9, "é", "日本語" * 15, "e\u0301", "\u00a0", "\u202e",
          "\u2028", "\x01", "\x1b[2J", "\x7f", "\x85"]
NOT_UTF8 = [os.fsdecode(b"\xff"), os.fsdecode(b"\xe6\x97 ")]


def nasty_words(seed, count, pieces=PIECES + NOT_UTF8):
    draw = random.Random(seed)
    return ["".join(draw.choices(pieces, k=draw.choice([0, 1, 1, 2, 3, 8])))
            for _ in range(count)]


def output_of(*arguments, **options):
    """Standard output and error, which must be valid UTF-8, with their line ends untouched."""
    done = pgtally(*arguments, text=False, **options)
    return done.stdout.decode(), done.stderr.decode()


def pasted(command):
    """The words that the shells make of a command. Copying loses the spaces that end a line, and
    turns tabs and no-break spaces into spaces."""
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u202e]", command)
    Path("pasted").write_text(re.sub(" +$", "", re.sub("[\t\u00a0]", " ", command), flags=re.M),
                              encoding="utf-8")
    Path("stubs").mkdir(exist_ok=True)
    for name in "pgtally", "pgtally-run":
        Path("stubs", name).write_text(f"#!/bin/sh\nprintf '%s\\0' {name} \"$@\"\n")
        Path("stubs", name).chmod(0o755)
    only_stubs = {"PATH": os.path.abspath("stubs"), "HOME": os.getcwd()}
    (printed,) = {run(shell, "pasted", env=only_stubs, text=False).stdout for shell in SHELLS}
    return [os.fsdecode(word) for word in printed.split(b"\0")[:-1]]


def code_block(markdown):
    """The content of the code block that starts the text, by CommonMark's rules."""
    fenced = re.match(r"(`{3,})[^`\n]*\n(.*?\n) {0,3}\1`* *\n", markdown, re.S)
    if fenced:
        return fenced[2]
    return re.sub("^    ", "", re.match(r"(    .*\n)+", markdown)[0], flags=re.M)


def commands_in_page(*arguments):
    page, _ = output_of("report", *arguments, "--output", "-")
    section = page.split('<h2 id="commands">')[1]
    return [html.unescape(inner) for inner in re.findall("<pre>([^<]*)</pre>", section)]


def commands_to_repeat(folder):
    """As text, Markdown and HTML."""
    text = output_of("compare", folder)[0].split("To repeat:\n\n")[1]
    assert max(map(len, text.split("\n"))) <= 72
    markdown = output_of("compare", "--markdown", folder)[0].split("To repeat:\n\n")[1]
    return text, code_block(markdown), commands_in_page(folder)[1]


def old_sweep(words):
    """A sweep as releases 1.0.0 and 1.1.0 recorded it: any character stood in single quotes."""
    shutil.copytree(FIXTURES / "sweep-format-1", "old")
    manifest = json.loads(Path("old/sweep.json").read_text())
    manifest["command"] = " ".join(
        word if re.fullmatch(r"[\w+=.,/:@%-]+", word, re.A)
        else "'" + word.replace("'", "'\\''") + "'" for word in words)
    Path("old/sweep.json").write_text(json.dumps(manifest))
    return "old"


def test_a_hook_of_two_lines_stays_two_lines():
    words = ["pgtally", "sweep", "--output", "exp", "--build", "master=/opt/pg/master", "--init",
             "-s 10", "--before", "rm -rf work\ncp -r golden work", "--", "-S"]
    for command in commands_to_repeat(old_sweep(words)):
        assert pasted(command) == words
        assert "'-s 10'" in command and "'rm -rf work\ncp -r golden work'" in command


@pytest.mark.parametrize("seed", range(4))
def test_the_command_of_an_old_sweep_is_printed_right(seed):
    words = ["pgtally", *nasty_words(seed, 200, PIECES), "z " * 15000]
    for command in commands_to_repeat(old_sweep(words)):
        assert pasted(command) == words


def test_a_command_without_newlines_is_printed_right():
    words = ["pgtally", *nasty_words(4, 200, [piece for piece in PIECES if "\n" not in piece])]
    for command in commands_to_repeat(old_sweep(words)):
        assert pasted(command) == words


def definitions(seed):
    return [word for value in nasty_words(seed, 100) for word in ("-D", "v=x" + value)]


def test_a_sweep_and_its_runs_record_what_ran_but_no_password(server):
    options = ["--arm", "a", "--arm", "b=password=hunter2", "--rounds", "2", "--before",
               "echo one >>ran\n\techo two >>ran", "--", *map(str, QUICK), *definitions(5)]
    at_the_end = sweep(server, *options, text=False).stdout.decode().split("To repeat:\n\n")[1]
    assert Path("ran").read_text().split() == ["one", "two"] * 4
    for command in at_the_end, *commands_to_repeat("exp"):
        assert pasted(command) == ["pgtally", "sweep", "--output", "exp",
                                   *(word.replace("hunter2", "***") for word in options)]
    (first,) = Path("exp").glob("001-*")
    assert pasted(commands_in_page(first)[1])[5:205] == definitions(5)


def test_a_dry_run_prints_what_would_run():
    lines, plan = output_of("sweep", "--dry-run", "-o", "exp", "--rounds", 1, "--before", "a\x01b",
                            "--", *definitions(6))
    assert pasted(lines)[:201] == ["pgtally-run", *definitions(6)]
    hook, runner = plan.split("\n  before    sh ")[1].split("\n  run       ")
    assert pasted("pgtally " + hook) == ["pgtally", "-c", "a\x01b"]
    assert pasted(runner) == ["pgtally-run", *definitions(6)]


def test_a_page_tells_the_command_that_made_it():
    titles = [word for title in nasty_words(7, 200) for word in ("--title", title)]
    folder = str(FIXTURES / "sweep-format-1")
    assert pasted(commands_in_page(folder, *titles)[0]) == [
        "pgtally", "report", folder, *titles, "--output", "-"]


def test_advice_names_the_path_that_was_given():
    path = "it's  a\tfolder \n\x1b*"
    _, errors = output_of("sweep", "-o", path, "--rounds", 1, "--before", "false", "--", *QUICK,
                          status=2)
    assert pasted(errors.split("to finish the sweep, run: ")[1]) == [
        "pgtally", "sweep", "--resume", "-o", path]
    _, errors = output_of(path, status=1)
    assert pasted(errors.split("as in: ")[1]) == ["pgtally", "summary", path]
