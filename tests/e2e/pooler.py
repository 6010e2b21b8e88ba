"""A throwaway PgBouncer in front of a throwaway server."""
import os
import resource
import shutil
from contextlib import contextmanager

from driving import running
from harness import start, wait_until

PORT = 6432


@contextmanager
def pgbouncer(server, **settings):
    """Gives the port of a PgBouncer whose socket is beside the server's."""
    program = shutil.which("pgbouncer", path=os.environ["PATH"] + ":/usr/sbin")
    assert program, "install pgbouncer"
    configuration = server.directory / "pgbouncer.ini"
    configuration.write_text(
        f"[databases]\npostgres = host={server.directory} port=5432 user=postgres\n"
        f"[pgbouncer]\nunix_socket_dir = {server.directory}\nlisten_port = {PORT}\n"
        "auth_type = any\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    process = start(program, "-q", *(["-u", "nobody"] if os.geteuid() == 0 else []), configuration,
                    preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard)))
    with running(process):
        wait_until(lambda: server.sql("SELECT 1", env={"PGPORT": PORT}, status=None) == "1")
        yield PORT
