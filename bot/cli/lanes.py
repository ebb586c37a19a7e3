"""One list of both lanes, and commands that take any row of it.

A name or a run's id is looked for in this database, then on this device, and then in the workspace that it is
signed in to.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from typing import Any

import click

from automations.runs.browsing import NoAutomation, NoRun
from automations.support.errors import NotFound
from bot.settings import Settings, load_settings


def has_device(settings: Settings) -> bool:
    """Whether this computer has a device store. Asking does not make one, so a server stays without."""
    return (settings.home / "device").exists()


def either_lane(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def wherever_it_is(**options: Any) -> Any:
        try:
            return command(**options)
        except (NoAutomation, NoRun) as missing:
            if not has_device(settings := load_settings()):
                raise
            return _elsewhere(settings, options, missing)

    return wherever_it_is


def run_argument(command: Callable[..., Any]) -> Callable[..., Any]:
    """A run's id, in whichever lane it is."""
    return click.argument("id", metavar="RUN")(either_lane(command))


async def spec_elsewhere(name: str, missing: NoAutomation) -> dict[str, Any]:
    if not has_device(settings := load_settings()):
        raise missing
    from bot.device import opened_device
    from jobs.device import managing, workspace

    with opened_device(settings) as device:
        try:
            return managing.find(device, name).spec.written()
        except NotFound:
            if device.store.preferences().sign_in is None:
                raise missing from None
            return dict((await workspace.ask(device, "get_automation", {"automation": name}))["spec"])


def _elsewhere(settings: Settings, options: dict[str, Any], missing: NotFound) -> Any:
    from automations.device.records import DeviceRun
    from automations.support.near_names import did_you_mean, nearest
    from bot.cli.device import rows, signed_in
    from bot.device import opened_device
    from jobs.device import managing

    ctx = click.get_current_context()
    command = ctx.command_path.removeprefix(ctx.find_root().command_path).strip()
    command = "item" if command == "finding" else command
    name = next(options[key] for key in ("name", "which", "id") if key in options)
    with opened_device(settings) as device:
        found = None
        if isinstance(missing, NoAutomation):
            with suppress(NotFound):
                found = managing.find(device, name)
        elif run := device.store.get(DeviceRun, name):
            return rows.on_run(device, run, command, options)
        if found:
            return rows.on_automation(device, found, command, options)
        if device.store.preferences().sign_in:
            return asyncio.run(signed_in.carry_out(device, command, options))
        if not isinstance(missing, NoAutomation) or missing.suggestion:
            raise missing
        names = {one.id: one.name for one in managing.listed(device)}
        raise NoAutomation(did_you_mean([names[id] for id in nearest(name, names)]))
