"""Runs the built programs, pgbench and throwaway servers for the end-to-end tests."""
import fcntl
import hashlib
import json
import os
import pty
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
BUILD = Path(os.environ.get("PGTALLY_BUILD", ROOT / "build"))
PGTALLY = BUILD / "pgtally"
RUNNER = BUILD / "pgtally-run"
SERVER_SH = ROOT / "scripts" / "server.sh"
PG_BINDIR = Path(subprocess.check_output([SERVER_SH, "bindir"], text=True).strip())
PGBENCH = Path(os.environ.get("PGBENCH", PG_BINDIR / "pgbench"))
PGBENCH_MAJOR = int(re.search(r"\d+", subprocess.check_output([PGBENCH, "-V"], text=True))[0])
HAVE_LIBARCHIVE = "libarchive" in os.environ.get("PGTALLY_OPTIONAL", "libarchive")
HAVE_LIBDW = "libdw" in os.environ.get("PGTALLY_OPTIONAL", "libdw")
SANITIZED = bool(os.environ.get("PGTALLY_SANITIZE"))


def environment(extra=None):
    """The caller's environment, in which no default can lead to a server that is not ours."""
    env = {name: value for name, value in os.environ.items()
           if not name.startswith("PG") and name != "LINES" or name == "PG_BINDIR"}
    env.update(PGHOST="/nonexistent", PGPASSFILE="/nonexistent")
    for sanitizer in ("ASAN", "UBSAN", "TSAN"):
        env[f"{sanitizer}_OPTIONS"] = "exitcode=99"
    env.update({name: str(value) for name, value in (extra or {}).items()})
    return env


def run(*command, status=0, env=None, timeout=180, **options):
    """Runs a command to its end and checks its exit status, unless `status` is None."""
    options.setdefault("text", True)
    if options["text"]:
        options.setdefault("errors", "replace")
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run([str(word) for word in command], env=environment(env),
                          capture_output=True, timeout=timeout, **options)
    assert status is None or done.returncode == status, (
        f"{command} exited with {done.returncode}\n{done.stdout}\n{done.stderr}")
    return done


def start(*command, env=None, **options):
    """Starts a command with its output piped. The caller ends it."""
    streams = dict(stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    return subprocess.Popen([str(word) for word in command], env=environment(env), text=True,
                            **{**streams, **options})


def pgtally(*arguments, **options):
    return run(PGTALLY, *arguments, **options)


def on_a_terminal(*arguments):
    ours, theirs = pty.openpty()
    with start(PGTALLY, *arguments, stdout=theirs, env={"NO_COLOR": "1"}) as process:
        os.close(theirs)
        shown = b""
        try:
            while piece := os.read(ours, 4096):
                shown += piece
        except OSError:
            pass  # Linux reports the far end's closing as an error
        os.close(ours)
    assert process.returncode == 0
    return shown.decode().replace("\r\n", "\n")


def summaries(*arguments, **options):
    return json.loads(pgtally("summary", "--json", *arguments, **options).stdout)["runs"]


def summary(*arguments, **options):
    """The one run that `pgtally summary --json` finds."""
    (only,) = summaries(*arguments, **options)
    return only


def warning_codes(holder):
    return {warning["code"] for warning in holder["warnings"]}


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        assert time.monotonic() < deadline, "the awaited condition never came"
        time.sleep(0.02)
    return found


def template():
    """A stopped server that all others are copied from, which is much cheaper than an initdb each.

    It is kept in the build folder. A change to PostgreSQL's binary or to server.sh makes a new one.
    """
    postgres = PG_BINDIR / "postgres"
    inputs = f"{postgres} {postgres.stat().st_mtime_ns} {os.geteuid()} {SERVER_SH.read_text()}"
    folder = BUILD / "server-templates" / hashlib.sha256(inputs.encode()).hexdigest()[:16]
    folder.parent.mkdir(exist_ok=True)
    with open(folder.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            # The server's user may be unable to reach the build folder, so it is made elsewhere.
            with tempfile.TemporaryDirectory(prefix="pgtally-", dir="/tmp") as made:
                run(SERVER_SH, "create", made, "fsync=off", env={"PG_BINDIR": PG_BINDIR})
                run(SERVER_SH, "stop", made, "fast")
                shutil.rmtree(folder.with_suffix(".partial"), ignore_errors=True)
                run("cp", "-aT", made, folder.with_suffix(".partial"))
            folder.with_suffix(".partial").rename(folder)
    return folder


class Server:
    """A throwaway server. `with Server("max_connections=20") as server` removes it afterwards."""

    def __init__(self, *settings):
        self.directory = Path(tempfile.mkdtemp(prefix="pgtally-", dir="/tmp"))
        self.data = self.directory / "data"
        self.env = {"PGHOST": self.directory, "PGUSER": "postgres", "PGDATABASE": "postgres"}
        self.conninfo = f"host={self.directory} user=postgres dbname=postgres"
        run(SERVER_SH, "copy", self.directory, template(), *settings)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.directory)

    def start(self):
        run(SERVER_SH, "start", self.directory)

    def stop(self, mode="immediate"):
        run(SERVER_SH, "stop", self.directory, mode)

    def run(self, *command, env=None, **options):
        """Runs a command whose default connection leads here."""
        return run(*command, env={**self.env, **(env or {})}, **options)

    def runner(self, *arguments, **options):
        return self.run(RUNNER, *arguments, **options)

    def start_runner(self, *arguments, env=None, **options):
        return start(RUNNER, *arguments, env={**self.env, **(env or {})}, **options)

    def pgbench(self, *arguments, **options):
        return self.run(PGBENCH, *arguments, **options)

    def sql(self, statement, **options):
        return self.run(PG_BINDIR / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-c", statement,
                        **options).stdout.strip()
