"""Runs a `daybook device` command against this device."""

from collections.abc import Callable, Coroutine
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import click

from bot.device import opened_device
from bot.settings import load_settings
from jobs.device import background, unattended
from jobs.device.context import Device

P = ParamSpec("P")
T = TypeVar("T")

HOME = "daybook.device.home"  # in click's `meta`


def reading(command: Callable[Concatenate[Device, P], T]) -> Callable[P, T]:
    """Turn a function whose first argument is the device into a command's callback."""

    @wraps(command)
    def given_device(*arguments: P.args, **options: P.kwargs) -> T:
        settings = load_settings()
        if home := click.get_current_context().meta.get(HOME):
            settings = settings.model_copy(update={"daybook_home": home})
        # What a login item or an agent starts may lack DAYBOOK_BUILTINS, and would retire those.
        with opened_device(settings, stage=not home) as device:
            return command(device, *arguments, **options)

    return given_device


def changing(command: Callable[Concatenate[Device, P], T]) -> Callable[P, T]:
    """As `reading`, for a command that an unattended run may not use."""

    @wraps(command)
    def guarded(device: Device, /, *arguments: P.args, **options: P.kwargs) -> T:
        unattended.refuse(device)
        result = command(device, *arguments, **options)
        background.wake(device)
        return result

    return reading(guarded)


def until_stopped(work: Coroutine[Any, Any, T]) -> T:
    """Ctrl-C, SIGTERM and a closed terminal all cancel it, so that it can end the processes that it started."""
    import asyncio

    from jobs.device.processes import farewells

    async def stoppable() -> T:
        if task := asyncio.current_task():
            for number in farewells():
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await work

    try:
        return asyncio.run(stoppable())
    except asyncio.CancelledError:
        raise click.Abort from None
