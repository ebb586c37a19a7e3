"""Runs a command against the service. Whoever holds the database acts as `OPERATOR`.

@click.command()
@json_option
@with_service
async def notes(service: Service, as_json: bool) -> None: ...
"""

import logging
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

import uvloop

from automations.model.messaging.places import OPERATOR
from automations.store.context import Service
from bot.cli.output import warn
from bot.main import Daybook, opened
from bot.settings import load_settings

__all__ = ["OPERATOR", "with_daybook", "with_service"]

P = ParamSpec("P")
T = TypeVar("T")


class _OneLine(logging.Handler):
    """For commands that keep no log, where Python would print a traceback between two lines of output."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        warn(f"{record.getMessage()}: {error!r}" if error else record.getMessage())


def with_daybook(command: Callable[Concatenate[Daybook, P], Awaitable[T]]) -> Callable[P, T]:
    """For a command that also needs the settings, or runs a process."""

    @wraps(command)
    def blocking(*arguments: P.args, **options: P.kwargs) -> T:
        async def session() -> T:
            async with opened(load_settings()) as daybook:
                return await command(daybook, *arguments, **options)

        logging.lastResort = _OneLine(logging.WARNING)
        return uvloop.run(session())

    return blocking


def with_service(command: Callable[Concatenate[Service, P], Awaitable[T]]) -> Callable[P, T]:
    """Turn an async function whose first argument is the service into a command's callback."""

    @wraps(command)
    async def given_service(daybook: Daybook, /, *arguments: P.args, **options: P.kwargs) -> T:
        return await command(daybook.service, *arguments, **options)

    return with_daybook(given_service)
