"""The commands that keep running."""

import sys

import click
import uvloop

from automations.operations.presence import Process
from automations.support.errors import Invalid
from bot import logs, main
from bot.settings import Settings, load_settings

# rq's thread makes some twenty round trips for a job, and after each waits this long for a busy event loop.
SWITCH_SECONDS = 0.001


@click.command()
def bot() -> None:
    """Receive Slack's events and clicks."""
    alone("bot")


@click.command()
def scheduler() -> None:
    """Start automations when they come due."""
    alone("scheduler")


@click.command()
def worker() -> None:
    """Carry out runs, chat turns and deliveries."""
    alone("worker")


@click.command()
def serve() -> None:
    """Run the bot (when Slack is configured), the web pages, a scheduler and a worker."""
    settings = load_settings()
    _run(settings, main.everything(settings))


def alone(kind: Process) -> None:
    settings = load_settings()
    if settings.redis_url is None:
        raise Invalid(
            f"`daybook {kind}` needs REDIS_URL, so that separate hosts never start separate databases. "
            "`daybook serve` runs everything on one host without it."
        )
    _run(settings, [kind])


def _run(settings: Settings, kinds: list[Process]) -> None:
    logs.start(settings)
    sys.setswitchinterval(SWITCH_SECONDS)
    uvloop.run(main.serve(settings, kinds))
