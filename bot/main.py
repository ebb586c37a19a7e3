"""The one wiring point: it builds the service from the settings, and runs the processes on it.

Heavy imports are inside the functions that need them, so that a command pays only for what it uses.
"""

import asyncio
import logging
import resource
import signal
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, replace

from pydantic import SecretStr

from automations.model.messaging.places import PlaceKind
from automations.model.ports import Messenger
from automations.operations import presence
from automations.operations.presence import BEAT_SECONDS, Process
from automations.store.context import Service, opened_store, vault
from automations.store.files import WorkspaceFiles
from automations.support.errors import Failure, Invalid
from bot.settings import Settings, load_catalogue
from jobs.doorbell import QueueBell

log = logging.getLogger(__name__)

DRAIN_SECONDS = 10  # process managers commonly wait 30 s after SIGTERM
OPEN_FILES = 65_536  # every run in flight holds a socket, and the usual soft limit is 1,024


@dataclass(frozen=True)
class Daybook:
    settings: Settings
    service: Service
    redis_url: str
    beside_web: bool = False  # this process also has the web pages' task, which then holds PORT
    attended: bool = False  # someone at a terminal is waiting for the pages


@asynccontextmanager
async def opened(settings: Settings, *, patient: bool = False) -> AsyncIterator[Daybook]:
    """A `patient` one, for a process that keeps running, waits for as long as Redis is away."""
    catalogue = load_catalogue(settings)
    async with AsyncExitStack() as stack:
        url = settings.redis
        if url is None:
            from jobs.embedded.redis_server import embedded_redis

            url = stack.enter_context(embedded_redis(settings.home, settings.cache))
        store = await stack.enter_async_context(opened_store(url, patient=patient))
        bell = QueueBell(url)
        stack.push_async_callback(bell.close)
        messengers: dict[PlaceKind, Messenger] = {}
        files = WorkspaceFiles(settings.files, store)
        service = Service(
            store,
            bell,
            catalogue,
            files,
            settings.cache,
            settings.timezone,
            vault(
                settings.daybook_secret_key, settings.home / "secret.key", one_host=files.folder is not None
            ),
            settings.web,
            embeddings=settings.daybook_embeddings,
            public_url=settings.public_pages,
            messengers=messengers,
            clock=store.clock,
        )
        if settings.slack_bot_token:
            from bot.slack.connection import connected

            slack = await stack.enter_async_context(connected(settings, service))
            service.directory = slack.directory
            messengers["channel"] = messengers["dm"] = slack.messenger
            messengers["canvas"] = slack.canvas
        if settings.smtp_url:
            from bot.email.messenger import EmailMessenger

            messengers["email"] = EmailMessenger(settings.smtp_url.get_secret_value(), service)
        if store.outdated:
            from automations.operations import migrations

            await migrations.upgrade(service, patient=patient)
        yield Daybook(settings, service, url)


@asynccontextmanager
async def with_local_model(daybook: Daybook, *, for_chat: bool = False) -> AsyncIterator[Daybook]:
    """Start the local model, downloading it if need be, when the catalogue has it."""
    catalogue, settings = daybook.service.catalogue, daybook.settings
    if not any(model.local and not model.endpoint for model in catalogue.models):
        yield daybook
        return
    from agent.styles import local_opening
    from jobs.embedded.model_server import local_model
    from jobs.embedded.warming import warm
    from jobs.repeating import beside

    with local_model(settings.home, settings.cache, choice=settings.daybook_local_model) as local:
        served = {
            "model": local.name,
            "endpoint": local.base_url,
            "key": SecretStr(local.api_key),
            "context_tokens": local.context_tokens,
        }
        models = tuple(model.but(**served) if model.local else model for model in catalogue.models)
        async with beside(warm(local, local_opening())) if for_chat else nullcontext():
            yield replace(daybook, service=replace(daybook.service, catalogue=catalogue.but(models=models)))


async def stage_builtins(daybook: Daybook, *, only_missing: bool = False) -> None:
    """A bad file stops the start. An outage does not: the built-ins then stay as they were until the next."""
    from automations.manage import builtins
    from automations.manage.declared.loading import load

    declared = load(daybook.settings.builtins, "cloud")
    try:
        await builtins.stage(daybook.service, declared, only_missing=only_missing)
    except Failure as failure:
        log.warning("Could not stage the built-in automations: %s", failure)


async def run_process(daybook: Daybook, kind: Process, *, drain_seconds: float = DRAIN_SECONDS) -> None:
    """Be one kind of process until cancelled. A worker needs `with_local_model` first."""
    process = asyncio.create_task(_be(daybook, kind, drain_seconds))
    try:
        while not (await asyncio.wait([process], timeout=BEAT_SECONDS))[0]:
            with suppress(Failure):
                await daybook.service.store.require_known_format()
    finally:
        process.cancel()
        await asyncio.wait([process])
        if not process.cancelled():
            process.result()


def everything(settings: Settings) -> list[Process]:
    """What one host runs. A bot that Slack reaches over HTTP holds PORT, and so serves the pages itself."""
    bot: list[Process] = ["bot"] if settings.slack_bot_token else []
    web: list[Process] = [] if _slack_over_http(settings) else ["web"]
    return [*bot, *web, "scheduler", "worker"]


def _slack_over_http(settings: Settings) -> bool:
    token = settings.slack_app_token
    return bool(settings.slack_bot_token) and not (token and token.get_secret_value().strip())


async def _be(daybook: Daybook, kind: Process, drain_seconds: float) -> None:
    from bot.web import port
    from jobs.repeating import beside

    settings, service = daybook.settings, daybook.service
    # With no web process beside it, the bot serves webhooks or, without Slack, the scheduler.
    stands_in = kind == ("bot" if settings.slack_bot_token else "scheduler") and not (
        daybook.beside_web or _slack_over_http(settings)
    )
    async with beside(port.hold_for_webhooks(settings, service)) if stands_in else nullcontext():
        if kind == "bot" or (kind == "web" and _slack_over_http(settings)):
            from bot.slack.app import serve_slack

            await serve_slack(settings, service)
        elif kind == "web":
            async with presence.announced(service, "web"):
                await port.hold(settings, service, or_any=daybook.attended)
        elif kind == "scheduler":
            from jobs.scheduler import run_scheduler

            await run_scheduler(service, daybook.redis_url)
        else:
            await _work(daybook, drain_seconds)


async def _work(daybook: Daybook, drain_seconds: float) -> None:
    from agent.models import Models
    from jobs.worker import Worker

    _allow_many_sockets()
    models = Models(daybook.service)
    try:
        worker = Worker(daybook.service, models, concurrency=daybook.settings.daybook_concurrency)
        await worker.work(daybook.redis_url, drain_seconds=drain_seconds)
    finally:
        await models.close()


async def serve(settings: Settings, kinds: list[Process]) -> None:
    """Run these processes on this event loop until SIGTERM or Ctrl-C."""
    from bot.monitoring import monitored

    if "bot" in kinds and not settings.slack_bot_token:
        raise Invalid("The bot needs SLACK_BOT_TOKEN. docs/slack.md says how to get one.")
    async with AsyncExitStack() as stack:
        daybook = await stack.enter_async_context(opened(settings, patient=True))
        await stack.enter_async_context(monitored(settings, daybook.service, kinds))
        await stage_builtins(daybook)
        daybook = replace(daybook, beside_web="web" in kinds)
        if "worker" in kinds:
            daybook = await stack.enter_async_context(with_local_model(daybook, for_chat=True))
        running = [asyncio.create_task(run_process(daybook, kind)) for kind in kinds]
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        log.info("Started: %s", ", ".join(kinds))
        waits = [*running, asyncio.create_task(stop.wait())]
        await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
        for task in waits:
            task.cancel()
        for outcome in await asyncio.gather(*waits, return_exceptions=True):
            if isinstance(outcome, Exception):
                raise outcome


def _allow_many_sockets() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES if hard == resource.RLIM_INFINITY else min(OPEN_FILES, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError):  # macOS refuses more than its own maximum
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
