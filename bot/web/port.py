"""Holding PORT. Whichever process has it serves the pages and the webhooks, and says where."""

import asyncio
import errno
import logging
import socket
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from automations.notebooks import searching
from automations.runs import webhooks
from automations.store.context import Service
from automations.support.errors import Failure
from bot.settings import Settings
from jobs.repeating import beside, for_ever

if TYPE_CHECKING:
    from starlette.routing import Route

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
LOOK_SECONDS = 1  # for the first webhook: someone who has just saved it is about to ask for its address
ADDRESS_SECONDS = 15  # how long the address outlives its process
INDEX_SECONDS = 60  # between looks at whether a search would have to wait for the index


def address_of(settings: Settings, port: int) -> str:
    host = settings.daybook_bind or LOOPBACK
    host = LOOPBACK if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return str(settings.daybook_public_url or f"http://{host}:{port}").rstrip("/")


async def hold(settings: Settings, service: Service, *, or_any: bool = False) -> None:
    """Until cancelled. A port that is taken stops nothing else: its holder may be another Daybook.

    With `or_any`, someone is waiting for the pages, so any free port does until this one can be had.
    """
    from bot import http_server

    host, warned = settings.daybook_bind or LOOPBACK, False
    async with AsyncExitStack() as servers, AsyncExitStack() as meanwhile:
        while True:
            try:
                bound = http_server.bind(host, settings.port)
                break
            except OSError as error:
                if not warned:
                    log.warning(
                        "Cannot serve the pages and webhooks on %s:%s: %s. Check PORT and DAYBOOK_BIND. Trying again.",
                        *(host, settings.port, error.strerror),
                    )
                if (
                    not warned
                    and or_any
                    and error.errno == errno.EADDRINUSE
                    and not settings.daybook_public_url
                ):
                    spare = await servers.enter_async_context(
                        served(settings, service, http_server.bind(host, 0))
                    )
                    await meanwhile.enter_async_context(beside(advertise(service, spare)))
            warned = True
            await asyncio.sleep(LOOK_SECONDS)
        await meanwhile.aclose()
        await advertise(service, await servers.enter_async_context(served(settings, service, bound)))


async def hold_for_webhooks(settings: Settings, service: Service) -> None:
    """For a bot or a scheduler on its own. It opens no port before a webhook or DAYBOOK_BIND asks for one."""
    while not settings.daybook_bind:
        with suppress(Failure):
            if await webhooks.exist(service):
                break
        await asyncio.sleep(LOOK_SECONDS)
    await hold(settings, service)


@asynccontextmanager
async def served(
    settings: Settings, service: Service, bound: socket.socket, others: Sequence["Route"] = ()
) -> AsyncIterator[str]:
    """Gives the address. `others` check for themselves who is calling, as the webhooks do."""
    from bot import http_server
    from bot.web import site

    address, closing = address_of(settings, bound.getsockname()[1]), asyncio.Event()
    app = site.build(settings, service, closing, others)
    ready = partial(searching.keep_ready, service)
    async with (
        http_server.serving(app, bound),
        beside(for_ever("get the search index ready", ready, every=INDEX_SECONDS)),
    ):
        log.info("Serving the pages and webhooks at %s", address)
        try:
            yield address
        finally:
            closing.set()


async def advertise(service: Service, address: str) -> None:
    """Keep the address on record until cancelled."""
    try:
        while True:
            with suppress(Failure):
                await webhooks.served_at(service, address, seconds=ADDRESS_SECONDS)
            await asyncio.sleep(ADDRESS_SECONDS / 3)
    finally:
        with suppress(TimeoutError, Failure):  # otherwise it lapses by itself
            async with asyncio.timeout(1):
                await webhooks.no_longer_served(service)
