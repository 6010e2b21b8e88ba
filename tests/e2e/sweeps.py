"""What the tests of pgtally sweep share. Each sweep writes to "exp" unless told otherwise."""
import json
from pathlib import Path

from harness import PGTALLY

QUICK = ("-n", "-S", "-t", 5)


def sweep(server, *arguments, output="exp", **options):
    return server.run(PGTALLY, "sweep", "-o", output, *arguments, **options)


def manifest():
    return json.loads(Path("exp/sweep.json").read_text())


def states():
    return [run["state"] for run in manifest()["runs"]]
