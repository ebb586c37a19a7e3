"""Use a server that several commands share, starting it when this command is the first."""

import fcntl
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from automations.support.errors import Failure
from jobs.embedded import supervisor
from jobs.embedded.supervisor import LOG, SERVER_LOCK, SUPERVISOR_LOCK, USERS_LOCK, is_held, try_lock

# Time to read gigabytes from a slow disk. A server that dies is noticed at once, without this wait.
START_SECONDS = 300
# Redis is up in about 20 ms, and a short command is waiting for it.
READY_POLL_SECONDS = 0.005
# Enough of the log to hold the cause of a failed start.
LOG_LINES_SHOWN = 10


@contextmanager
def shared_server(
    title: str, folder: Path, command: Callable[[], list[str]], is_ready: Callable[[], bool], linger: float
) -> Iterator[None]:
    """Keep the server of `folder` running for the block, and for `linger` seconds after its last user.

    `command` is called only when a server has to be started. It runs in `folder`, which is made private.
    """
    try:
        folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.mkdir(mode=0o700, exist_ok=True)
        folder.chmod(0o700)
        users = (folder / USERS_LOCK).open("a")
    except OSError as error:
        raise Failure(
            f"{title} cannot use {folder}: {error.strerror}. Set DAYBOOK_HOME to a folder of your own.",
            permanent=True,
        ) from error
    with users:
        fcntl.flock(users, fcntl.LOCK_SH)
        os.utime(users.fileno())
        _ensure_supervisor(folder, command, linger)
        _wait_until_ready(title, folder, is_ready)
        try:
            yield
        finally:
            with suppress(FileNotFoundError):  # A deleted folder's server stops by itself.
                # If the supervisor was killed meanwhile, nobody would be left to stop the server.
                if is_held(folder / SERVER_LOCK):
                    _ensure_supervisor(folder, command, linger)


def _ensure_supervisor(folder: Path, command: Callable[[], list[str]], linger: float) -> None:
    while not is_held(folder / SUPERVISOR_LOCK):
        arguments = command()
        with (folder / SUPERVISOR_LOCK).open("a") as lock:
            if not try_lock(lock):
                continue
            with (folder / LOG).open("a") as log:
                log.truncate(0)
                program = [sys.executable, "-I", "-S", supervisor.__file__]
                subprocess.run(
                    [*program, str(lock.fileno()), str(linger), *arguments],
                    cwd=folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    # Ctrl-C in one terminal must not reach a server that others are using.
                    start_new_session=True,
                    check=False,
                )
            return


def _wait_until_ready(title: str, folder: Path, is_ready: Callable[[], bool]) -> None:
    deadline = time.monotonic() + START_SECONDS
    while not is_ready():
        if not is_held(folder / SUPERVISOR_LOCK):
            lines = (folder / LOG).read_text(errors="replace").splitlines()[-LOG_LINES_SHOWN:]
            raise Failure("\n".join([f"{title} could not start. Its log, {folder / LOG}, ends:", *lines]))
        if time.monotonic() > deadline:
            raise Failure(f"{title} was not ready after {START_SECONDS} seconds. See {folder / LOG}.")
        time.sleep(READY_POLL_SECONDS)
