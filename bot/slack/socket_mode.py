"""Socket Mode, kept connected."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import NoReturn

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp

from automations.support.errors import Failure, Invalid
from bot.slack.api import BAD_TOKEN, Api, Refused

log = logging.getLogger(__name__)

LOOK_SECONDS = 0.25
RENEW_SECONDS = 3  # for the SDK to move to a new address by itself, as Slack asks it to every few hours
CONNECT_SECONDS = 5
RETRY_SECONDS = (1, 2, 5, 15, 30)  # the last repeats


async def stay_connected(
    app: AsyncApp,
    token: str,
    base_url: str | None,
    announced: Callable[[], AbstractAsyncContextManager[None]],
) -> NoReturn:
    """`announced` is entered for as long as there is a connection.

    An address works once. When a new one fails, the SDK tries that same one for ever, so it is started anew.
    """
    failures = 0
    while True:
        try:
            async with _connection(app, token, base_url) as handler, announced():
                log.info("Connected to Slack over Socket Mode")
                failures, seen = 0, time.monotonic()
                while time.monotonic() - seen < RENEW_SECONDS:
                    await asyncio.sleep(LOOK_SECONDS)
                    seen = time.monotonic() if await handler.client.is_connected() else seen
            log.warning("The connection to Slack was lost. Connecting again.")
        except Failure as failure:
            if failure.permanent:
                raise
            log.warning("%s Trying again.", failure)
            await asyncio.sleep(failure.retry_after or RETRY_SECONDS[min(failures, len(RETRY_SECONDS) - 1)])
            failures += 1


@asynccontextmanager
async def _connection(
    app: AsyncApp, token: str, base_url: str | None
) -> AsyncIterator[AsyncSocketModeHandler]:
    address = await _new_address(token, base_url)
    async with AsyncExitStack() as stack:
        handler = AsyncSocketModeHandler(app, token)
        stack.push_async_callback(handler.client.close)
        handler.client.wss_uri = address
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                await handler.client.connect()  # type: ignore[no-untyped-call]
        except TimeoutError:
            raise Failure("Slack's address for Socket Mode did not accept the connection.") from None
        yield handler


async def _new_address(token: str, base_url: str | None) -> str:
    """The SDK would retry a bad token for ever."""
    api = Api(token, base_url)
    try:
        return str((await api.write("apps.connections.open"))["url"])
    except Refused as refusal:
        if refusal.code not in (*BAD_TOKEN, "missing_scope"):
            raise
        raise Invalid(
            f"Slack refuses SLACK_APP_TOKEN ({refusal.code}). It has to be an app-level token (xapp-...) "
            "with the scope connections:write; docs/slack.md says how to make one."
        ) from None
    finally:
        await api.close()
