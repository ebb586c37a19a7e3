"""This device's automations as rows of `daybook list`."""

from automations.device.records import DeviceAutomation, DeviceRun
from automations.manage.listing import Entry
from bot.settings import Settings


def with_device(settings: Settings, entries: list[Entry], view: str) -> list[Entry]:
    """One list by name. Where this device has a copy of a shared automation, the copy is the row."""
    if not (settings.home / "device").exists():  # a server has none, and is not made one by being listed
        return entries
    from bot.device import opened_device
    from jobs.device import managing, workspace

    with opened_device(settings) as device:
        local = managing.listed(device, everything=view == "all")
        rows = [_entry(one, device.store.runs(one.id, 1)) for one in local if _in_view(one, view)]
    copies = {workspace.id_there(one) for one in local}
    rows += [entry for entry in entries if entry.id not in copies]
    return sorted(rows, key=lambda entry: entry.name.casefold())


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
