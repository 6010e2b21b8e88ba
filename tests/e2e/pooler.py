"""A throwaway PgBouncer in front of a throwaway server."""
import os
import shutil
import subprocess

from harness import start, wait_until

PORT = 6432


class Pooler:
    """`with Pooler(server, pool_mode="transaction") as pooler`; pass `pooler.env` to a command."""

    def __init__(self, server, **settings):
        folder = server.directory
        self.env = {"PGPORT": PORT}
        self.socket = folder / f".s.PGSQL.{PORT}"
        settings = dict(unix_socket_dir=folder, listen_addr="", listen_port=PORT, auth_type="any",
                        **settings)
        if os.geteuid() == 0:
            settings["user"] = "nobody"
        configuration = folder / "pgbouncer.ini"
        configuration.write_text(
            f"[databases]\npostgres = host={folder} port=5432 user=postgres\n[pgbouncer]\n"
            + "".join(f"{name} = {value}\n" for name, value in settings.items()))
        configuration.chmod(0o644)
        program = shutil.which("pgbouncer") or "/usr/sbin/pgbouncer"
        self.process = start(program, configuration, stderr=subprocess.DEVNULL)

    def __enter__(self):
        wait_until(lambda: self.socket.exists() or self.process.poll() is not None)
        assert self.process.poll() is None, "pgbouncer did not start"
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        self.socket.unlink(missing_ok=True)
