"""A coding agent's process: started in a group of its own, and ended with everything that it started.

Run as a program, this module is that process's guard: it ends the agent if the runtime is killed.
"""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from automations.support.errors import Failure

GRACE_SECONDS = 2  # between asking it to stop and killing it
SAME_START_SECONDS = 2  # the system works a process's start out from its boot, which drifts
MAX_WRITTEN = 64 * 2**20  # to its two outputs: far past any answer, and short of filling a disk
MAX_RESULT = 100_000  # bytes kept of its answer, from the end
MAX_COMPLAINT = 600  # and of its errors


def own_group() -> dict[str, Any]:
    """Options for `Popen`, so that the terminal's signals do not reach the process."""
    if sys.platform == "win32":
        return {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}


def farewells() -> list[signal.Signals]:
    """The signals on which a runtime ends its agents before it leaves. `nohup` is obeyed."""
    if sys.platform == "win32":
        return []
    return [one for one in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(one) != signal.SIG_IGN]


class AgentProcess:
    """Its streams are files. A pipe would keep a run open for as long as any grandchild held it."""

    def __init__(
        self,
        arguments: Sequence[str],
        folder: Path,
        environment: Mapping[str, str],
        prompt: str,
        scratch: Path,
    ) -> None:
        self._out, self._errors, given = scratch / "out", scratch / "errors", scratch / "prompt"
        given.write_text(prompt, encoding="utf-8")
        try:
            with given.open("rb") as stdin, self._out.open("wb") as out, self._errors.open("wb") as errors:
                self._popen = subprocess.Popen(
                    arguments,
                    cwd=folder,
                    env=environment,
                    stdin=stdin,
                    stdout=out,
                    stderr=errors,
                    **own_group(),
                )
        except (OSError, ValueError) as error:
            raise Failure(
                f"{arguments[0]} could not be started: {error}.", permanent=True, own=True
            ) from error
        self._name = Path(arguments[0]).name
        self.identity = (self._popen.pid, psutil.Process(self._popen.pid).create_time())
        # -P keeps this folder off the import path.
        guard = [sys.executable, "-P", __file__, *map(str, self.identity)]
        quiet = subprocess.DEVNULL
        self._guard = subprocess.Popen(
            guard, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **own_group()
        )

    def answer(self) -> str | None:
        """None while it works. `Failure` if it ended badly."""
        code = self._popen.poll()
        if self._out.stat().st_size + self._errors.stat().st_size > MAX_WRITTEN:
            raise Failure(f"{self._name} wrote more than {MAX_WRITTEN // 2**20} MB.", permanent=True)
        if code:
            said = _tail(self._errors, MAX_COMPLAINT) or _tail(self._out, MAX_COMPLAINT)
            how = f"exited with code {code}" if code > 0 else f"was ended by signal {-code}"
            raise Failure(f"{self._name} {how}{': ' + said if said else '.'}")
        return None if code is None else _tail(self._out, MAX_RESULT)

    async def end(self) -> None:
        family = _family(self.identity)
        try:
            _signal(self._popen.pid, family, kill=False)
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(self._popen.wait, GRACE_SECONDS)
        finally:
            _signal(self._popen.pid, family, kill=True)
            with self._guard:
                self._guard.kill()
        await asyncio.to_thread(self._popen.wait)


def kill_orphan(identity: tuple[int, float]) -> None:
    """For a process whose runtime has gone. One that has only inherited its id is left alone."""
    if family := _family(identity):
        _signal(identity[0], family, kill=True)


def is_ancestor(identity: tuple[int, float]) -> bool:
    return any(process.pid == os.getpid() for process in _family(identity))


def _family(identity: tuple[int, float]) -> list[psutil.Process]:
    """A process and its descendants, since agents start their shell commands in groups of their own."""
    with suppress(psutil.Error):
        process = psutil.Process(identity[0])
        if abs(process.create_time() - identity[1]) < SAME_START_SECONDS:
            return [process, *process.children(recursive=True)]
    return []


def _signal(group: int, family: Sequence[psutil.Process], *, kill: bool) -> None:
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, signal.SIGKILL if kill else signal.SIGTERM)
    for process in family:
        with suppress(psutil.Error):
            (process.kill if kill else process.terminate)()


def _tail(path: Path, most: int) -> str:
    with path.open("rb") as file:
        skipped = file.seek(max(0, path.stat().st_size - most))
        return ("…" if skipped else "") + file.read(most).decode(errors="replace").strip()


if __name__ == "__main__":
    sys.stdin.buffer.read()  # the runtime holds the other end, and never writes
    kill_orphan((int(sys.argv[1]), float(sys.argv[2])))
