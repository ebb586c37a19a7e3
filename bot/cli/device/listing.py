"""This device's automations, and those of the workspace that it is signed in to, as rows of `daybook list`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from automations.device.records import DeviceAutomation, DeviceRun
from automations.manage.listing import Entry
from automations.support.errors import DaybookError
from bot.cli.lanes import has_device
from bot.cli.output import warn
from bot.settings import Settings

if TYPE_CHECKING:
    from jobs.device.context import Device


async def with_device(settings: Settings, entries: list[Entry], view: str) -> list[Entry]:
    """One list by name. Where this device has a copy of a shared automation, the copy is the row."""
    if not has_device(settings):
        return entries
    from bot.device import opened_device
    from jobs.device import managing, workspace

    with opened_device(settings) as device:
        local = managing.listed(device, everything=view == "all")
        rows = [_entry(one, device.store.runs(one.id, 1)) for one in local if _in_view(one, view)]
        if device.store.preferences().sign_in:
            here = {entry.id for entry in entries}  # the workspace's own host may be signed in too
            rows += [entry for entry in await in_workspace(device, view, warn) if entry.id not in here]
    copies = {workspace.id_there(one) for one in local}
    rows += [entry for entry in entries if entry.id not in copies]
    return sorted(rows, key=lambda entry: entry.name.casefold())


async def in_workspace(device: "Device", view: str, complain: Callable[[str], None]) -> list[Entry]:
    from bot.cli.device import signed_in

    try:
        return await signed_in.entries(device, view)
    except (DaybookError, TimeoutError) as error:
        complain(f"The workspace's automations are left out. {str(error) or 'It did not answer in time.'}")
        return []


def _in_view(automation: DeviceAutomation, view: str) -> bool:
    return {"all": True, "listed": True, "paused": not automation.on, "failed": automation.failing}.get(
        view, False
    )


def _entry(automation: DeviceAutomation, last: list[DeviceRun]) -> Entry:
    spec = automation.spec
    return Entry(
        id=automation.id,
        name=automation.name,
        status=automation.status,
        next_run=automation.next_run and automation.next_run.astimezone(automation.zone),
        last_run=last[0].outcome if last else None,
        tags=list(spec.tags),
        summary=automation.summary,
        schedule=spec.schedule.model_dump(mode="json") if spec.schedule else None,
        lane="device",
    )
