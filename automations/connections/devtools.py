"""A browser, and a connection to it by the DevTools protocol."""

import asyncio
import json
import os
import shutil
import signal
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from itertools import count
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import WebSocketException

from automations.support.errors import Failure

MAX_MESSAGE = 64 * 2**20  # a large page, quoted in JSON
_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable"),
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_OPTIONS = (
    *("--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--mute-audio"),
    *("--disable-background-networking", "--disable-component-update", "--disable-extensions"),
    *("--window-size=1366,2000", "--js-flags=--max-old-space-size=512", "--use-mock-keychain"),
    # It has no network of its own: no name or address resolves, and WebRTC sends nothing.
    *("--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"),
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    # Nothing is sent down the pipe. Chromium ends when it closes, so a worker that is killed leaves none behind.
    *("--remote-debugging-port=0", "--remote-debugging-pipe"),
)

Message = dict[str, Any]


class Refused(Failure):
    """The browser could not carry out a command, as when its page has moved on."""


def installed() -> str | None:
    return next(filter(None, map(shutil.which, _PROGRAMS)), None)


@asynccontextmanager
async def chromium(program: str) -> AsyncIterator[str]:
    """Start it with an empty profile and none of our environment, and give its websocket's address."""
    with tempfile.TemporaryDirectory(prefix="daybook-browser-", ignore_cleanup_errors=True) as profile:
        sandbox = ["--no-sandbox"] if os.geteuid() == 0 else []  # its sandbox refuses to run as root
        process = await asyncio.create_subprocess_exec(
            *("sh", "-c", 'exec "$0" "$@" 3<&0 4>/dev/null', program, *_OPTIONS, *sandbox),
            f"--user-data-dir={profile}",
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.DEVNULL,
            stderr=asyncio.subprocess.PIPE,
            env={"PATH": os.environ.get("PATH", os.defpath), "HOME": profile, "TMPDIR": profile},
            start_new_session=True,
        )
        assert process.stderr and process.stdin
        try:
            said = ""
            while not said.startswith("DevTools listening on "):
                if not (line := await process.stderr.readline()):
                    raise Failure(f"Chromium did not start: {said[-200:]}", permanent=True)
                said = line.decode(errors="replace").strip() or said
            yield said.split()[-1]
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.stdin.close()
            await process.wait()


class Connection:
    def __init__(self, socket: ClientConnection) -> None:
        self.handlers: dict[str, Callable[[Message], Awaitable[None]]] = {}  # by event
        self._socket = socket
        self._ids = count(1)
        self._waiting: dict[int, asyncio.Future[Message]] = {}

    async def send(self, method: str, session: str | None = None, **parameters: Any) -> Message:
        id = next(self._ids)
        self._waiting[id] = answered = asyncio.get_running_loop().create_future()
        command = {"id": id, "method": method, "params": parameters}
        await self._socket.send(json.dumps(command | ({"sessionId": session} if session else {})))
        if "error" in (answer := await answered):
            raise Refused(f"The browser refused {method}: {answer['error'].get('message')}")
        return dict(answer["result"])

    async def listen(self, group: asyncio.TaskGroup) -> None:
        async for raw in self._socket:
            message = json.loads(raw)
            if (waiting := self._waiting.pop(message.get("id"), None)) and not waiting.done():
                waiting.set_result(message)
            elif handler := self.handlers.get(message.get("method")):
                group.create_task(_awaited(handler(message["params"])))
        raise Failure("The browser stopped before the page was read.")


class _Finished(Exception):
    """Ends the listener, and whatever events are still being handled."""


@asynccontextmanager
async def connected(address: str) -> AsyncIterator[Connection]:
    try:
        proxy = None if address.startswith("ws://127.0.0.1:") else True
        async with (
            connect(address, max_size=MAX_MESSAGE, proxy=proxy, compression=None, close_timeout=1) as socket,  # type: ignore[arg-type]
            asyncio.TaskGroup() as group,
        ):
            connection = Connection(socket)
            group.create_task(connection.listen(group))
            yield connection
            raise _Finished
    except* _Finished:
        pass
    except* Failure as failures:
        raise failures.exceptions[0] from None
    except* (OSError, WebSocketException):  # their words may quote the address, which holds a key
        raise Failure("The connection to the browser was lost.") from None


async def _awaited(handling: Awaitable[None]) -> None:
    with suppress(Refused):
        await handling
