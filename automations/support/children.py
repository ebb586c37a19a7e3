"""Child processes for work whose time and memory somebody else's input decides.

DuckDB's memory limit is not a hard one, typst has no time limit, and a thread cannot be killed. A child has
limits that the system enforces, and ends the moment its task is cancelled. This module is also the child's
program, so it imports little.
"""

import asyncio
import atexit
import math
import os
import pickle
import resource
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock
from typing import Any

from automations.support.errors import DaybookError

AT_ONCE = 4  # for each pool; the rest wait their turn, so that a burst of checks cannot exhaust the host
KEPT_PEAK = 512 * 2**20  # a child that grew past this is not kept, which gives the memory back
_PROGRAM = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"


class OutOfTime(Exception):
    pass


class OutOfMemory(Exception):
    """Native code aborts when an allocation fails, so any sudden death is taken for this."""


class Pool:
    """Starts nothing until it is used. With `warm`, one child stays, so that the next call imports nothing."""

    def __init__(self, *, memory: int, warm: bool = False) -> None:
        self._memory = memory
        self._warm = warm
        self._threads = ThreadPoolExecutor(AT_ONCE, thread_name_prefix="child")
        self._idle: subprocess.Popen[bytes] | None = None
        self._lock = Lock()

    async def call(self, function: str, *arguments: Any, seconds: float) -> Any:
        """Call "module:function". Its `DaybookError` is raised here. Waiting for a turn is not timed."""
        working: list[subprocess.Popen[bytes]] = []
        cancelled = False

        def work() -> tuple[bool, Any]:
            with self._lock:
                if cancelled:
                    return False, None
                working.append(child := self._take())
            reusable = False
            try:
                failed, value, reusable = _exchange(child, (function, arguments, seconds, self._memory))
            finally:
                with self._lock:
                    working.clear()
                    if kept := reusable and self._warm and not cancelled and self._idle is None:
                        self._idle = child
                if not kept:
                    _end(child)
            return failed, value

        try:
            failed, value = await asyncio.wrap_future(self._threads.submit(work))
        except asyncio.CancelledError:
            with self._lock:
                cancelled = True
                for child in working:
                    child.kill()
            raise
        if failed:
            raise value
        return value

    def _take(self) -> subprocess.Popen[bytes]:
        child, self._idle = self._idle, None
        if child and child.poll() is None:
            return child
        if child:
            _end(child)
        atexit.unregister(self._close)
        atexit.register(self._close)
        # Without -P, a folder of the user's called `automations` would be imported in place of ours.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2", "PYTHONUTF8": "1"},
            process_group=0,  # Ctrl-C is for the parent to act on
        )

    def _close(self) -> None:
        if self._idle:
            _end(self._idle)


def _exchange(child: subprocess.Popen[bytes], request: tuple[Any, ...]) -> tuple[bool, Any, bool]:
    assert child.stdin and child.stdout
    try:
        pickle.dump(request, child.stdin)
        child.stdin.flush()
        reply: tuple[bool, Any, bool] = pickle.load(child.stdout)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        return True, OutOfTime() if child.wait() == -signal.SIGALRM else OutOfMemory(), False
    return reply


def _end(child: subprocess.Popen[bytes]) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


def serve() -> None:
    """Answer calls until the parent goes away."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not end up among the replies
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments, seconds, memory = pickle.load(sys.stdin.buffer)
        failed, value = True, None
        try:
            target = resolve_name(function)
            with suppress(ValueError):  # the host's own limit is lower
                resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
            # The signal's default action ends the process, even inside native code or with no parent left.
            signal.setitimer(signal.ITIMER_REAL, max(seconds, math.ulp(1.0)))
            failed, value = False, target(*arguments)
        except DaybookError as error:
            value = error
        except MemoryError:
            value = OutOfMemory()
        except Exception:  # a bug, which the parent reports
            import traceback

            value = RuntimeError(traceback.format_exc())
        signal.setitimer(signal.ITIMER_REAL, 0)
        pickle.dump((failed, value, _peak() < KEPT_PEAK and not isinstance(value, OutOfMemory)), replies)
        replies.flush()


def _peak() -> int:
    # On Linux, getrusage counts the parent's memory from before the exec.
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
