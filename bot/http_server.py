"""Starting and stopping the HTTP servers for Slack, webhooks and health."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiohttp import web

DRAIN_SECONDS = 3  # for requests under way at shutdown; Slack waits no longer for an answer


@asynccontextmanager
async def running(
    app: web.Application, *, drain_seconds: float = DRAIN_SECONDS
) -> AsyncIterator[web.AppRunner]:
    """A server that has no port yet, and is stopped when the block ends."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=drain_seconds)
    await runner.setup()
    try:
        yield runner
    finally:
        await runner.cleanup()


async def listen(runner: web.AppRunner, host: str | None, port: int) -> int:
    """Returns the port that it got. After an `OSError` the same server can try again."""
    site = web.TCPSite(runner, host, port)
    try:
        await site.start()
    except OSError:
        await site.stop()
        raise
    return int(runner.addresses[0][1])
