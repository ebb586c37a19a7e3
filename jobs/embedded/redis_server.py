"""The Redis that Daybook runs for itself when REDIS_URL is not set.

Every short command passes through here, so whatever only an installation needs is imported there.
"""

import fcntl
import hashlib
import os
import re
import shutil
import socket
import stat
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from automations.support.errors import Failure
from jobs.embedded import packages
from jobs.embedded.sharing import shared_server

# Commands typed one after another find the server still up, and need not load the data again.
LINGER_SECONDS = 30.0
# A socket address holds 104 bytes on macOS and 108 on Linux, terminator included.
MAX_SOCKET_PATH_BYTES = 103
# Not TMPDIR, which may itself be deep.
SHORT_FOLDER = Path("/tmp")
# Older servers do not know the append-only folder of version 7, and would start empty beside it.
MIN_MAJOR_VERSION = 7
# A server that is too busy to answer is simply asked again.
PING_SECONDS = 1.0

SOCKET = "redis.sock"
SETTINGS = {
    "port": "0",
    # Relative, so that the server can bind it however deep its folder is.
    "unixsocket": SOCKET,
    "unixsocketperm": "600",
    "appendonly": "yes",
    # With "everysec", Redis may acknowledge writes that are still only in its own memory.
    "appendfsync": "always",
    # Plain commands can be read by any Redis or Valkey; the binary format differs between their versions.
    "aof-use-rdb-preamble": "no",
    "save": "",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
}


@contextmanager
def embedded_redis(home: Path, cache: Path) -> Iterator[str]:
    """Yield the URL of the private Redis stored under `home`, which stays up at least for the block."""
    folder = home.resolve() / "redis"

    def command() -> list[str]:
        options = [part for name, value in SETTINGS.items() for part in (f"--{name}", value)]
        return [str(redis_binary(cache)), *options]

    with (
        _socket_path(folder) as path,
        shared_server("The embedded Redis", folder, command, lambda: _answers(path), LINGER_SECONDS),
    ):
        yield f"unix://{quote(str(path))}"


def redis_binary(cache: Path) -> Path:
    """A Redis or Valkey server from PATH, or else conda-forge's, installed under `cache` on first use."""
    for name in ("redis-server", "valkey-server"):
        found = shutil.which(name)
        if found and _major_version(found) >= MIN_MAJOR_VERSION:
            return Path(found).absolute()
    prefix = cache.absolute() / "redis"
    finished = prefix / ".installed"
    if not finished.exists():
        _install(prefix, finished)
    return prefix / "bin" / "redis-server"


def _major_version(program: str) -> int:
    banner = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
    version = re.search(r"\bv=(\d+)", banner)
    return int(version[1]) if version else 0


def _install(prefix: Path, finished: Path) -> None:
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from filelock import FileLock

    downloads = prefix.with_name("redis-download")

    async def fetch() -> None:
        sys.path.append(str(packages.provided("rattler", prefix.parent)))
        import rattler

        records = await rattler.solve(
            ["conda-forge"],
            [f"redis-server >={MIN_MAJOR_VERSION}"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=False)

    try:
        with FileLock(prefix.with_suffix(".lock")):
            if finished.exists():
                return
            print("Installing Redis from conda-forge (about 25 MB, once)...", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            # In a thread, because the caller may already be inside an event loop.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, fetch()).result()
            shutil.rmtree(downloads)
            finished.touch()
    except Exception as error:  # rattler's errors share no narrower class.
        raise Failure(
            f"Redis could not be installed into {prefix}: {error}\n"
            f"Check the network, install Redis {MIN_MAJOR_VERSION} or later yourself, or set REDIS_URL."
        ) from error


@contextmanager
def _socket_path(folder: Path) -> Iterator[Path]:
    """The socket's own path, or one through a short link when that is too long to connect to."""
    if len(os.fsencode(folder / SOCKET)) <= MAX_SOCKET_PATH_BYTES:
        yield folder / SOCKET
        return
    links = SHORT_FOLDER / f"daybook-{os.getuid()}"
    with suppress(FileExistsError):
        links.mkdir(mode=0o700)
    found = links.lstat()
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o077:
        raise Failure(
            f"{links} is not a folder private to you. Remove it, or set DAYBOOK_HOME to a shorter path.",
            permanent=True,
        )
    link = links / hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]
    handle = os.open(links, os.O_RDONLY)
    try:
        # systemd's cleaning of old temporary files passes over a locked folder.
        fcntl.flock(handle, fcntl.LOCK_SH)
        with suppress(FileExistsError):
            link.symlink_to(folder)
        yield link / SOCKET
    finally:
        os.close(handle)


def _answers(path: Path) -> bool:
    """Whether Redis is ready. While it loads its data it accepts connections, but answers with an error."""
    with socket.socket(socket.AF_UNIX) as connection, suppress(OSError):
        connection.settimeout(PING_SECONDS)
        connection.connect(str(path))
        connection.sendall(b"PING\r\n")
        return connection.recv(64).startswith(b"+PONG")
    return False
