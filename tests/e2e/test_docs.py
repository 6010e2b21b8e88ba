"""The manual's commands work as printed, and its links lead somewhere."""
import os
import re
from pathlib import Path

import pytest

from harness import BUILD, HAVE_LIBARCHIVE, ROOT, Server, summaries

PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted((ROOT / "docs").glob("*.md"))]
SHORTENED = {r"-s 100": "-s 1", r"-T 12h": "-T 3s", r"-T \d+m": "-T 2s", r"-R 5000": "-R 200",
             r"--warmup \d+m": "--warmup 100ms", r"--rounds 6": "--rounds 2", r"-c 32": "-c 8"}


@pytest.fixture(scope="module")
def servers():
    """Ports 5432 and 5433 of one socket folder, each with a database named bench."""
    with Server() as master:
        with Server("port=5433", f"unix_socket_directories={master.directory}"):
            for port in (5432, 5433):
                master.sql("CREATE DATABASE bench", env={"PGPORT": port})
            yield master


def follow(page, servers):
    """Runs a page's sh blocks in order, as one script."""
    script = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.M | re.S))
    for long, short in SHORTENED.items():
        script = re.sub(long, short, script)
    if not HAVE_LIBARCHIVE:
        script = re.sub(r"^pgtally .*\.tar\.gz$", "", script, flags=re.M)
    Path("samples").symlink_to(ROOT / "samples")
    return servers.run("bash", "-euc", script, env={"PATH": f"{BUILD}:{os.environ['PATH']}"})


def test_the_readme(servers):
    done = follow(ROOT / "README.md", servers)
    assert "durable" in done.stdout
    assert "patched" in Path("report.html").read_text()


def test_the_walk_through(servers):
    follow(ROOT / "docs/comparing.md", servers)
    assert "patched" in Path("verdict.txt").read_text()
    assert Path("charts/cdf.png").read_bytes().startswith(b"\x89PNG")
    assert [run["complete"] for run in summaries("master", "patched")] == [True, True]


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
