"""The pool of child processes, for work whose time and memory somebody else's input decides.

A parser can crash, DuckDB's memory limit is not a hard one, typst has no time limit, and a thread cannot be
killed. A child has limits that the system enforces, and ends the moment its task is cancelled. This module is
also the child's program, so it imports little.
"""

import asyncio
import atexit
import gc
import math
import os
import pickle
import resource
import signal
import subprocess
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from threading import Lock, Semaphore, Timer
from typing import Any

from automations.support.errors import DaybookError, Invalid

AT_ONCE = 6  # the rest wait their turn, so that a burst cannot exhaust the host
AT_ONCE_PER_MODULE = 4  # so that a heap of slow files leaves room for queries and pages
KEPT = 3  # idle children; the next call to the same module then imports nothing
KEPT_SECONDS = 300
KEPT_PEAK = 512 * 2**20  # a child that grew past this is not kept, which gives the memory back
PARSE_SECONDS = 60  # the largest file that is accepted takes a fraction of this
PARSE_MEMORY = 2**30
GC_THRESHOLD = 200_000  # objects: the rows of a large result are not garbage, and searching them is slow
_PROGRAM = f"import sys; sys.path.append(sys.argv[1]); from {__name__} import serve; serve()"

Child = subprocess.Popen[bytes]


class OutOfTime(Exception):
    pass


class OutOfMemory(Exception):
    """Native code aborts when an allocation fails, so any sudden death is taken for this."""


async def call(function: str, *arguments: Any, seconds: float, memory: int) -> Any:
    """Call "module:function" in a child.

    Its `DaybookError` is raised here. Waiting for a free child is not timed.
    """
    return await _pool().call(function, arguments, seconds, memory)


async def parse(
    function: str, *arguments: Any, seconds: float = PARSE_SECONDS, memory: int = PARSE_MEMORY
) -> Any:
    """As `call`, for a parser of a file or a page. One that passes a limit or crashes raises `Invalid`."""
    try:
        return await call(function, *arguments, seconds=seconds, memory=memory)
    except OutOfTime:
        raise Invalid(f"Reading it took more than {seconds:g} s. It is too large or too intricate.") from None
    except OutOfMemory:
        raise Invalid(
            f"It could not be read in {memory / 2**30:g} GB of memory. It is too large, or damaged."
        ) from None


class _Pool:
    """A child serves one module, so that one library's memory never counts against another's limit."""

    def __init__(self) -> None:
        self._threads: defaultdict[str, ThreadPoolExecutor] = defaultdict(
            lambda: ThreadPoolExecutor(AT_ONCE_PER_MODULE, thread_name_prefix="child")
        )
        self._limit = Semaphore(AT_ONCE)
        self._idle: dict[Child, tuple[str, Timer]] = {}  # oldest first, with its module and its expiry
        self._lock = Lock()

    async def call(self, function: str, arguments: tuple[Any, ...], seconds: float, memory: int) -> Any:
        module = function.partition(":")[0]
        working: list[Child] = []
        cancelled = False

        def work() -> tuple[bool, Any]:
            with self._limit:
                with self._lock:
                    if cancelled:
                        return False, None
                    working.append(child := self._take(module))
                reusable = False
                try:
                    failed, value, reusable = _exchange(child, (function, arguments, seconds, memory))
                finally:
                    with self._lock:
                        working.clear()
                        if kept := reusable and not cancelled:
                            self._keep(child, module)
                    if not kept:
                        _end(child)
            return failed, value

        with self._lock:
            submitted = self._threads[module].submit(work)
        try:
            failed, value = await asyncio.wrap_future(submitted)
        except asyncio.CancelledError:
            with self._lock:
                cancelled = True
                for child in working:
                    child.kill()
            raise
        if failed:
            raise value
        return value

    def close(self) -> None:
        for child in list(self._idle):
            self._expire(child)

    def _take(self, module: str) -> Child:
        for child, (served, _) in reversed(self._idle.items()):
            if served == module and child.poll() is None:
                return self._wake(child)
        # Without -P, a folder of the user's called `automations` would be imported in place of ours.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, str(Path(__file__).parents[2])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2", "PYTHONUTF8": "1"},
            process_group=0,  # Ctrl-C is for the parent to act on
        )

    def _keep(self, child: Child, module: str) -> None:
        if len(self._idle) == KEPT:
            _end(self._wake(next(iter(self._idle))))
        expiry = Timer(KEPT_SECONDS, self._expire, [child])
        expiry.daemon = True
        self._idle[child] = module, expiry
        expiry.start()

    def _wake(self, child: Child) -> Child:
        _, expiry = self._idle.pop(child)
        expiry.cancel()
        return child

    def _expire(self, child: Child) -> None:
        with self._lock:
            if child in self._idle:
                _end(self._wake(child))


@cache
def _pool() -> _Pool:
    pool = _Pool()
    atexit.register(pool.close)
    return pool


def _exchange(child: Child, request: tuple[Any, ...]) -> tuple[bool, Any, bool]:
    assert child.stdin and child.stdout
    try:
        pickle.dump(request, child.stdin)
        child.stdin.flush()
        reply: tuple[bool, Any, bool] = pickle.load(child.stdout)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        return True, OutOfTime() if child.wait() == -signal.SIGALRM else OutOfMemory(), False
    return reply


def _end(child: Child) -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


def serve() -> None:
    """Answer calls until the parent goes away."""
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not end up among the replies
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    gc.set_threshold(GC_THRESHOLD)
    hosts_limit = resource.getrlimit(resource.RLIMIT_DATA)[1]
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        function, arguments, seconds, memory = pickle.load(sys.stdin.buffer)
        failed, value = True, None
        try:
            target = resolve_name(function)
            with suppress(ValueError):  # the host's own limit is lower
                resource.setrlimit(resource.RLIMIT_DATA, (memory, hosts_limit))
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
        del arguments, value  # an idle child holds nobody's file


def _peak() -> int:
    # On Linux, getrusage counts the parent's memory from before the exec.
    with suppress(OSError):
        return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
