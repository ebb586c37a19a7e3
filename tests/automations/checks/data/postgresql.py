"""A real PostgreSQL server on a socket in a folder of its own."""

import asyncio
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import platformdirs
import psycopg
from filelock import FileLock

from tests.harness import wait_for

PASSWORD = "a-secret-password"


def binaries():
    """The folder of the server on PATH, or else of conda-forge's, installed on first use."""
    if (found := shutil.which("postgres")) and (Path(found).resolve().parent / "initdb").exists():
        return Path(found).resolve().parent
    # The server refuses to run as root, and no other user can enter root's cache folder.
    cache = Path("/var/tmp/daybook-tests") if os.getuid() == 0 else platformdirs.user_cache_path("daybook")
    cache.mkdir(parents=True, exist_ok=True)
    assert cache.lstat().st_uid == os.getuid(), f"{cache} belongs to another user"
    prefix = cache / "postgresql"
    with FileLock(cache / "postgresql.lock"):
        if not (prefix / ".installed").exists():
            asyncio.run(_install(prefix, cache / "postgresql-download"))
            (prefix / ".installed").touch()
    return prefix / "bin"


async def _install(prefix, downloads):
    import rattler

    shutil.rmtree(prefix, ignore_errors=True)
    records = await rattler.solve(
        ["conda-forge"],
        ["postgresql >=14"],
        gateway=rattler.Gateway(cache_dir=downloads),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)
    shutil.rmtree(downloads)


class Server:
    def __init__(self, folder):
        self.folder = folder

    def url(self, role="reader", password=PASSWORD):
        return f"postgresql://{role}:{password}@/postgres?host={self.folder}&port=5432"

    def run(self, sql):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else True


@contextmanager
def running():
    programs = binaries()
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, "env": {"LC_ALL": "C", "PATH": os.defpath}}
        if os.getuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        data = Path(folder, "data")
        subprocess.run(
            [programs / "initdb", "-N", "-U", "postgres", "-A", "trust", "-E", "UTF8", data],
            check=True,
            **options,
        )
        (data / "pg_hba.conf").write_text("local all postgres trust\nlocal all all scram-sha-256\n")
        command = [programs / "postgres", "-D", data, "-k", folder, "-F", "-h", "", "-p", "5432"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
            server = Server(folder)

            def answers():
                with suppress(psycopg.OperationalError):
                    return server.run("SELECT 1")

            try:
                wait_for(answers, 60)
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)
