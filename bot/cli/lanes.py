"""One list of both lanes, and commands that take any row of it.

A name is looked for in this database, then on this device, and then in the workspace that it is signed in to.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from automations.runs.browsing import NoAutomation
from automations.support.errors import Invalid, NotFound
from bot.settings import Settings, load_settings

# The `daybook device` command that does the same to one of this device's automations.
ON_DEVICE = {
    "show": "show",
    "pause": "off",
    "archive": "off",
    "resume": "on",
    "schedule on": "on",
    "schedule off": "off",
    "delete": "remove",
    "run": "run",
    "runs": "runs",
}


def has_device(settings: Settings) -> bool:
    """Whether this computer has a device store. Asking does not make one, so a server stays without."""
    return (settings.home / "device").exists()


def either_lane(command: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(command)
    def wherever_it_is(**options: Any) -> Any:
        try:
            return command(**options)
        except NoAutomation as missing:
            if not has_device(settings := load_settings()):
                raise
            return _elsewhere(settings, options, missing)

    return wherever_it_is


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


def _elsewhere(settings: Settings, options: dict[str, Any], missing: NoAutomation) -> Any:
    from automations.support.near_names import did_you_mean, nearest
    from bot.cli.device import commands as device_commands
    from bot.cli.device import signed_in
    from bot.device import opened_device
    from jobs.device import managing

    ctx = click.get_current_context()
    command = ctx.command_path.removeprefix(ctx.find_root().command_path).strip()
    with opened_device(settings) as device:
        try:
            found = managing.find(device, options["name"])
        except NotFound:
            if device.store.preferences().sign_in:
                return signed_in.carry_out(device, command, options)
            names = {one.id: one.name for one in managing.listed(device)}
            near = did_you_mean([names[id] for id in nearest(options["name"], names)])
            raise NoAutomation(missing.suggestion or near) from None
    if command not in ON_DEVICE or options.get("until") or options.get("skip"):
        how = (
            "edit NAME --prompt … --when …` changes it"
            if command == "edit"
            else "--help` lists what it takes"
        )
        raise Invalid(f'"{found.name}" runs on this device, which has no such thing. `daybook device {how}.')
    same = device_commands.device.commands[ON_DEVICE[command]]
    shared = {one.name: options[one.name] for one in same.params if one.name in options}
    return ctx.invoke(same, **shared | {"name": found.id})
