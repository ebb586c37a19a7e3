"""The webhooks' door. Where Slack is served over HTTP it shares that server, and otherwise it has its own."""

import asyncio
import logging
from contextlib import suppress
from typing import TYPE_CHECKING

from automations.model.workspace import webhooks as rules
from automations.runs import webhooks
from automations.runs.backlog import Fate
from automations.store.context import Service
from automations.support.errors import Failure, Forbidden, Invalid
from bot.settings import Settings

if TYPE_CHECKING:
    from aiohttp import web

log = logging.getLogger(__name__)

LOOPBACK = "127.0.0.1"
LOOK_SECONDS = 1  # for the first webhook: someone who has just saved it is about to ask for its address
ADDRESS_SECONDS = 15  # how long the address outlives its process
REQUEST_SECONDS = 10  # for the body and for Redis; senders commonly give up after 15
RETRY_SECONDS = 60
ANSWERS: dict[Fate, tuple[int, str]] = {
    "accepted": (202, "It is stored, and will be given to a run."),
    "duplicate": (200, "A call with this webhook-id was accepted before."),
    "inactive": (409, "The automation is paused, archived or completed, so this call was not kept."),
    "ignored": (409, "The automation no longer has a webhook trigger."),
    "full": (429, "Too many calls are waiting for a run. Send this one again later."),
}


def route(service: Service) -> "web.RouteDef":
    from aiohttp import web

    def answer(code: int, status: str, message: str) -> web.Response:
        headers = {"Retry-After": str(RETRY_SECONDS)} if code in (429, 503) else None
        return web.json_response({"status": status, "message": message}, status=code, headers=headers)

    async def receive(request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                # aiohttp refuses a body that reaches its limit.
                body = await request.clone(client_max_size=rules.MAX_BODY + 1).read()
                if len(body) > rules.MAX_BODY:
                    raise web.HTTPRequestEntityTooLarge(rules.MAX_BODY, len(body))
                id, timestamp, signatures = (request.headers.get(name, "") for name in rules.HEADERS)
                call = rules.Call(id, timestamp, signatures, body)
                fate = await webhooks.receive(service, request.match_info["automation"], call)
        except web.HTTPRequestEntityTooLarge:
            return answer(413, "refused", f"The body is larger than {rules.MAX_BODY >> 10} KiB.")
        except Forbidden as error:
            return answer(401, "refused", str(error))
        except Invalid as error:
            return answer(400, "refused", str(error))
        except (Failure, TimeoutError) as error:  # the cause is the operator's business, not the sender's
            log.warning("Could not take a webhook call. %s", str(error) or "It took too long.")
            return answer(503, "unavailable", "Send it again, with the same webhook-id.")
        return answer(ANSWERS[fate][0], fate, ANSWERS[fate][1])

    return web.post(rules.PATH + "{automation:[0-9a-z-]{1,64}}", receive)


async def serve_webhooks(settings: Settings, service: Service) -> None:
    """Until cancelled. It opens no port before some automation has a webhook, or DAYBOOK_BIND asks for one."""
    while not (settings.daybook_bind or await _needed(service)):  # noqa: ASYNC110
        await asyncio.sleep(LOOK_SECONDS)
    from aiohttp import web

    from bot import http_server

    site = web.Application()
    site.add_routes([route(service)])
    async with http_server.running(site) as runner:
        await advertise(settings, service, await _listen(runner, settings))


async def advertise(settings: Settings, service: Service, port: int) -> None:
    """Keep the address on record until cancelled."""
    host = settings.daybook_bind or LOOPBACK
    host = LOOPBACK if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    base = str(settings.daybook_public_url or f"http://{host}:{port}").rstrip("/")
    while True:
        with suppress(Failure):
            await webhooks.served_at(service, base, seconds=ADDRESS_SECONDS)
        await asyncio.sleep(ADDRESS_SECONDS / 3)


async def _needed(service: Service) -> bool:
    with suppress(Failure):
        return await webhooks.exist(service)
    return False


async def _listen(runner: "web.AppRunner", settings: Settings) -> int:
    """A port that is taken stops nothing else. Its holder may be another Daybook, whose place this then takes."""
    from bot import http_server

    host, warned = settings.daybook_bind or LOOPBACK, False
    while True:
        try:
            port = await http_server.listen(runner, host, settings.port)
        except OSError as error:
            if not warned:
                log.warning(
                    "Cannot serve webhooks on %s:%s: %s. Check PORT and DAYBOOK_BIND. Trying again.",
                    *(host, settings.port, error.strerror),
                )
            warned = True
            await asyncio.sleep(LOOK_SECONDS)
        else:
            log.info("Listening for webhooks on %s:%s at %s", host, port, rules.PATH)
            return port
