"""The bot process: connects to Slack over Socket Mode or signed HTTP, and stays connected."""

import asyncio
import gc
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TypeVar

from slack_bolt.adapter.starlette.async_handler import to_async_bolt_request, to_starlette_response
from slack_bolt.async_app import AsyncApp
from slack_sdk.signature import SignatureVerifier
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from automations.channels import listening, missed
from automations.operations import presence
from automations.store.context import Service
from automations.support.errors import Failure, Invalid
from automations.support.waiting import BACKGROUND, on_behalf_of
from bot import http_server
from bot.settings import Settings
from bot.slack.connection import connection
from bot.slack.directory import SlackDirectory
from bot.slack.listeners import bolt_app
from bot.slack.socket_mode import stay_connected
from bot.web import port
from jobs.repeating import beside, for_ever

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
    gc.freeze()  # a full collection of the imported libraries would hold up acks for about 50 ms
    async with beside(for_ever("list people and channels", partial(_learn_names, directory))):
        if token:
            await stay_connected(app, token, settings.slack_api_url, partial(_listening, service))
        async with _http(app, secret, settings, service), _listening(service):
            await asyncio.Event().wait()


async def _learn_names(directory: SlackDirectory) -> None:
    try:
        with on_behalf_of(BACKGROUND):
            await directory.learn_names()
    except Failure as failure:
        log.warning("Could not list the workspace's people and channels. %s", failure)
    await asyncio.sleep(NAMES_SECONDS)


@asynccontextmanager
async def _listening(service: Service) -> AsyncIterator[None]:
    """The bot counts as alive, and the channels' logs as fed, only while Slack can reach it."""
    await listening.beat(service)
    beating = for_ever(
        "note that events arrive", partial(listening.beat, service), every=presence.BEAT_SECONDS
    )
    catching_up = for_ever(
        "look for missed messages", partial(missed.catch_up, service), every=missed.EVERY_SECONDS
    )
    try:
        async with beside(beating), beside(catching_up), presence.announced(service, "bot"):
            yield
    finally:
        with suppress(TimeoutError, Failure):  # Redis may be away, and then it lapses by itself
            async with asyncio.timeout(1):
                if not await presence.alive(service, "bot"):
                    await listening.stopped(service)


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
async def _http(app: AsyncApp, secret: str, settings: Settings, service: Service) -> AsyncIterator[None]:
    verifier = SignatureVerifier(secret)

    async def receive(request: Request) -> Response:
        # Bolt would parse the body before checking who sent it.
        try:
            body = await http_server.limited(request, MAX_BODY, BODY_SECONDS).body()
            signed = verifier.is_valid_request(body, dict(request.headers))
        except (ValueError, TypeError, ClientDisconnect):  # a body that is not text, or not Slack's headers
            signed = False
        if not signed:
            raise HTTPException(401, "The signature does not match SLACK_SIGNING_SECRET.")
        try:
            parsed = to_async_bolt_request(request, body)
        except (ValueError, RecursionError):
            raise HTTPException(400, "The body is not JSON that can be read.") from None
        return to_starlette_response(await app.async_dispatch(parsed))

    try:
        bound = http_server.bind(settings.daybook_bind, settings.port)
    except OSError as error:
        raise Invalid(
            f"The bot cannot listen on port {settings.port}: {error.strerror}. Check PORT."
        ) from None
    events = Route(PATH, receive, methods=["POST"])
    async with (
        port.served(settings, service, bound, [events]) as address,
        beside(port.advertise(service, address)),
    ):
        log.info("Listening for Slack on port %s at %s", bound.getsockname()[1], PATH)
        yield
