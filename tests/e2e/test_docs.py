"""The manual's commands work as printed, and its links lead somewhere."""
import os
import re
from pathlib import Path

import pytest

from driving import excused_if_a_stall_refuses_turns
from harness import BUILD, PG_BINDIR, ROOT, Server, on_a_terminal
from made_up import words

PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDE = dict(section.split("\n", 1)
             for section in (ROOT / "docs/guide.md").read_text().split("\n## ")[1:])
SHORTENED = {r"-s 10+\b": "-s 1", r"-T \d+[hm]?": "-T 1", r"-R 1500": "-R 200",
             r"--warmup \d+m": "--warmup 100ms", r"--rounds \d+": "--rounds 2", r"-c 32": "-c 8",
             r"/opt/\w+": str(PG_BINDIR.parent),
             # Whether a profile is permitted depends on the machine.
             r" --profile": "",
             # A search takes too long, so only its plan is checked.
             r"--capacity 'p99<20ms' --rounds 2": "--capacity 'p99<20ms' --dry-run"}


@pytest.fixture(scope="module")
def servers():
    """Ports 5432 and 5433 of one socket folder, each with a database named bench."""
    with Server() as master:
        with Server("port=5433", f"unix_socket_directories={master.directory}"):
            for port in (5432, 5433):
                master.sql("CREATE DATABASE bench", env={"PGPORT": port})
            master.runner("-i", "bench")
            yield master


def blocks(kind, text):
    return re.findall(rf"^```{kind}\n(.*?)^```", text, re.M | re.S)


def follow(text, servers):
    """Runs the text's sh blocks in order, as one script."""
    script = "".join(blocks("sh", text))
    for long, short in SHORTENED.items():
        script = re.sub(long, short, script)
    Path("samples").symlink_to(ROOT / "samples")
    return servers.run("bash", "-euc", script, env={"PATH": f"{BUILD}:{os.environ['PATH']}"})


@excused_if_a_stall_refuses_turns
def test_the_readme(servers):
    done = follow((ROOT / "README.md").read_text(), servers)
    assert "master ran at" in done.stdout and "patched" in done.stdout
    assert "</svg>" in Path("charts/cdf.svg").read_text()


@excused_if_a_stall_refuses_turns
@pytest.mark.parametrize("title, said, written", [
    ("Is my patch faster, and where?", "patched runs the same binary", "report.html"),
    ("Is the upgrade safe for my queries?", "Of 4 queries on v18", "upgrade/sweep.json"),
    ("Twelve hours and a CDF", "one run a side", "charts/cdf.png"),
    ("Old logs and folders", "exit status 3", "charts/ratios.svg"),
    ("What got slower since yesterday?", "exit status 3", "charts/cdf.svg"),
    ("Capacity and failover", "drill ran at", "drill/run.json"),
    ("Nightly runs", "history", "history"),
])
def test_a_walk_through(servers, title, said, written):
    assert said in words(follow(GUIDE[title], servers).stdout)
    assert Path(written).exists()


@pytest.mark.parametrize("title", ["Old logs and folders", "What got slower since yesterday?"])
def test_the_output_shown_for_the_samples_is_what_a_terminal_gets(title):
    Path("samples").symlink_to(ROOT / "samples")
    shown = re.findall(r"^```sh\npgtally (.*)\n```\n\n```text\n((?:.*\n)+?)```", GUIDE[title], re.M)
    assert shown
    for command, output in shown:
        assert on_a_terminal(*command.split()).startswith(output)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\(docs/([a-z-]+\.md)", (ROOT / "README.md").read_text()))
    assert listed == {page.name for page in (ROOT / "docs").glob("*.md")}
