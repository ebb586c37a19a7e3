"""Running an HTTP server on this process's event loop, and reading a request's body within limits."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import ASGIApp, Message

DRAIN_SECONDS = 3  # for requests under way at shutdown; Slack waits no longer for an answer
KEEP_ALIVE_SECONDS = 75  # longer than a proxy commonly keeps an idle connection


class _Embedded(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leaves signals to the process, which has more to stop than this server."""
        yield


def bind(host: str | None, port: int) -> socket.socket:
    """No host means every interface. Raises `OSError`."""
    both = host is None and socket.has_dualstack_ipv6()
    family = socket.AF_INET6 if both or ":" in (host or "") else socket.AF_INET
    bound = socket.create_server((host or "", port), family=family, dualstack_ipv6=both)
    bound.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return bound


@asynccontextmanager
async def serving(
    app: ASGIApp, bound: socket.socket, *, drain_seconds: int = DRAIN_SECONDS
) -> AsyncIterator[None]:
    """Answer requests for as long as the block lasts, and then close the socket."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=drain_seconds,
    )
    server = _Embedded(config)
    task = asyncio.create_task(server.serve([bound]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
        for listener in server.servers:  # it skips this when it is stopped while starting
            listener.close()


def limited(request: Request, max_bytes: int, seconds: float) -> Request:
    """The same request, whose body raises 413 past this size, and 408 when it takes longer than this."""
    size = f"{max_bytes >> 20} MB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
    too_large = HTTPException(413, f"The body is larger than {size}.")
    if int(request.headers.get("content-length", 0)) > max_bytes:
        raise too_large
    left, deadline = max_bytes, asyncio.get_running_loop().time() + seconds

    async def receive() -> Message:
        nonlocal left
        try:
            async with asyncio.timeout_at(deadline):
                message = await request.receive()
        except TimeoutError:
            raise HTTPException(408, f"The body did not arrive within {seconds:g} s.") from None
        if (left := left - len(message.get("body", b""))) < 0:
            raise too_large
        return message

    return Request(request.scope, receive)
