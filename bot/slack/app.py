"""The bot process: connects to Slack over Socket Mode or signed HTTP, and stays connected."""

import asyncio
import gc
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

from aiohttp import web
from slack_bolt.adapter.aiohttp import to_aiohttp_response, to_bolt_request
from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier

from automations.operations import presence
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from bot import http_server, webhooks
from bot.settings import Settings
from bot.slack.api import BAD_TOKEN, Api, Refused
from bot.slack.connection import connection
from bot.slack.directory import SlackDirectory
from bot.slack.listeners import bolt_app
from jobs.repeating import beside

log = logging.getLogger(__name__)

T = TypeVar("T")

PATH = "/slack/events"
RECONNECT_SECONDS = 5
NAMES_SECONDS = 3_600  # how often all names are read, so that a post can be recorded without asking Slack
MAX_BODY = 4 * 2**20  # a form's submission carries its view, of up to 250 kB, percent-encoded
BODY_SECONDS = 10  # Slack waits only 3 s, so a slower sender is just holding memory


async def serve_slack(settings: Settings, service: Service) -> None:
    """Receive Slack's events and clicks until cancelled."""
    directory = service.directory
    if not isinstance(directory, SlackDirectory):
        raise Invalid("The bot needs SLACK_BOT_TOKEN. docs/slack.md says how to get one.")
    token, secret = (
        setting.get_secret_value().strip() if setting else ""
        for setting in (settings.slack_app_token, settings.slack_signing_secret)
    )
    if not (token or secret):
        raise Invalid(
            "The bot needs SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP. "
            "docs/slack.md says where to find them."
        )
    # With this and SLACK_CLIENT_ID set, Bolt would turn to OAuth, and refuse to start with one workspace's token.
    os.environ.pop("SLACK_CLIENT_SECRET", None)
    app = bolt_app(service, connection(directory, service), await _once_reachable(directory.api.identity))
    door = _socket_mode(app, token, settings, service) if token else _http(app, secret, settings, service)
    gc.freeze()  # a full collection of the imported libraries would hold up acks for about 50 ms
    async with door, presence.announced(service, "bot"):
        while True:
            try:
                await directory.learn_names()
            except Failure as failure:
                log.warning("Could not list the workspace's people and channels. %s", failure)
            await asyncio.sleep(NAMES_SECONDS)


async def _once_reachable(call: Callable[[], Awaitable[T]]) -> T:
    while True:
        try:
            return await call()
        except Failure as failure:
            if failure.permanent:
                raise
            log.warning("%s Trying again.", failure)
            await asyncio.sleep(failure.retry_after or RECONNECT_SECONDS)


@asynccontextmanager
async def _socket_mode(
    app: AsyncApp, token: str, settings: Settings, service: Service
) -> AsyncIterator[None]:
    # The SDK would retry a bad token for ever, so the first address is asked for here.
    api = Api(token, settings.slack_api_url)
    try:
        opened = await _once_reachable(lambda: api.write("apps.connections.open"))
    except Refused as refusal:
        if refusal.code not in (*BAD_TOKEN, "missing_scope"):
            raise
        raise Invalid(
            f"Slack refuses SLACK_APP_TOKEN ({refusal.code}). It has to be an app-level token (xapp-...) "
            "with the scope connections:write; docs/slack.md says how to make one."
        ) from None
    finally:
        await api.close()
    handler = AsyncSocketModeHandler(app, token)
    handler.client.wss_uri = opened["url"]
    try:
        await handler.client.connect()  # type: ignore[no-untyped-call]
        log.info("Connected to Slack over Socket Mode")
        async with beside(webhooks.serve_webhooks(settings, service)):
            yield
    finally:
        await handler.client.close()  # type: ignore[no-untyped-call]


@asynccontextmanager
async def _http(app: AsyncApp, secret: str, settings: Settings, service: Service) -> AsyncIterator[None]:
    host, port = settings.daybook_bind, settings.port
    verifier = SignatureVerifier(secret)

    async def receive(request: web.Request) -> web.Response:
        # Bolt would parse the body before checking who sent it.
        try:
            async with asyncio.timeout(BODY_SECONDS):
                signed = verifier.is_valid_request(await request.read(), dict(request.headers))
        except TimeoutError:
            raise web.HTTPRequestTimeout(text=f"The body did not arrive within {BODY_SECONDS} s.") from None
        except (ValueError, TypeError):  # a body that is not text, or headers that are not Slack's
            signed = False
        if not signed:
            raise web.HTTPUnauthorized(text="The signature does not match SLACK_SIGNING_SECRET.")
        try:
            parsed = await to_bolt_request(request)
        except (ValueError, RecursionError):
            raise web.HTTPBadRequest(text="The body is not JSON that can be read.") from None
        return await to_aiohttp_response(await app.async_dispatch(parsed))

    site = web.Application(client_max_size=MAX_BODY)
    site.add_routes([web.post(PATH, receive), webhooks.route(service)])
    async with http_server.running(site) as runner:
        try:
            bound = await http_server.listen(runner, host, port)
        except OSError as error:
            raise Invalid(f"The bot cannot listen on port {port}: {error.strerror}. Check PORT.") from None
        log.info("Listening for Slack on port %s at %s", bound, PATH)
        async with beside(webhooks.advertise(settings, service, bound)):
            yield
