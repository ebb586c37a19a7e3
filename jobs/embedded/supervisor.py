"""A detached process that keeps one server running while anybody uses it, and then stops it.

Everything is agreed through `flock` on files in the server's folder. The kernel drops such a lock when its
holder dies, so no crash leaves stale state behind:

- users.lock: shared by each user; the supervisor takes it exclusively to stop the server.
- supervisor.lock: held by the supervisor.
- server.lock: inherited by the server, so that two never share the folder. It holds the server's pid.

This file is run by path with only the standard library, which makes it start in a few milliseconds.
"""

import contextlib
import fcntl
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import IO

USERS_LOCK = "users.lock"
SUPERVISOR_LOCK = "supervisor.lock"
SERVER_LOCK = "server.lock"
LOG = "server.log"

# A killed server is back before its clients' reconnection attempts run out.
POLL_SECONDS = 0.1
# A server that keeps being killed (no memory, an unsupported CPU) will not be cured by another start.
MAX_CRASHES = 5
CRASH_WINDOW_SECONDS = 60
# Long enough to flush a slow disk.
STOP_SECONDS = 30


def try_lock(file: IO[str], kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_held(path: Path) -> bool:
    """Whether a live process holds the file exclusively. Two askers never mistake each other for it."""
    with path.open("a") as file:
        return not try_lock(file, fcntl.LOCK_SH)


def _start(command: list[str], server_lock: IO[str]) -> subprocess.Popen[bytes]:
    # The server gets a descriptor of its own, so the lock lasts exactly as long as the server does.
    with Path(SERVER_LOCK).open("a") as inherited:
        fcntl.flock(inherited, fcntl.LOCK_EX)
        server = subprocess.Popen(command, pass_fds=[inherited.fileno()])
    server_lock.truncate(0)
    server_lock.write(str(server.pid))
    server_lock.flush()
    return server


def _is_running(server_lock: IO[str]) -> bool:
    free = try_lock(server_lock, fcntl.LOCK_SH)
    fcntl.flock(server_lock, fcntl.LOCK_UN)
    return not free


def _stop(server_lock: IO[str]) -> None:
    """Go by the recorded pid, because the server may have been started by a supervisor that was killed."""
    server_lock.seek(0)
    pid = server_lock.read()
    for request in (signal.SIGTERM, signal.SIGKILL):
        if pid and _is_running(server_lock):
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(pid), request)
        deadline = time.monotonic() + STOP_SECONDS
        while _is_running(server_lock) and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS / 10)


def _is_abandoned(users: IO[str], linger: float) -> bool:
    """When true, newcomers are kept waiting until this process lets go of `users`."""
    if os.fstat(users.fileno()).st_nlink == 0:  # The folder was deleted.
        return True
    if not try_lock(users):
        os.utime(users.fileno())
        return False
    # Users touch the file too, since a short command can come and go between two polls.
    if abs(time.time() - os.fstat(users.fileno()).st_mtime) >= linger:
        return True
    fcntl.flock(users, fcntl.LOCK_UN)
    return False


def supervise(own_lock: int, linger: float, command: list[str]) -> None:
    """Serve the current folder until nobody has used it for `linger` seconds or the server cannot run."""
    server = None
    crashes: list[float] = []
    with Path(USERS_LOCK).open("a") as users, Path(SERVER_LOCK).open("a+") as server_lock:
        while not _is_abandoned(users, linger):
            if not _is_running(server_lock):
                if server is not None:
                    status, now = server.wait(), time.monotonic()
                    crashes = [*(at for at in crashes if now - at < CRASH_WINDOW_SECONDS), now]
                    if status < 0:
                        print(f"The server was ended by signal {-status}.", flush=True)
                    if status > 0 or len(crashes) >= MAX_CRASHES:
                        return
                server = _start(command, server_lock)
            time.sleep(POLL_SECONDS)
        _stop(server_lock)
        if server is not None:
            server.wait()
        # Before `users` is released, so that whoever is waiting sees that a new supervisor is needed.
        os.close(own_lock)


# The parent leaves at once, so the command that started it has no child to wait for.
if __name__ == "__main__" and os.fork() == 0:
    supervise(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:])
