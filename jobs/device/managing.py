"""Adding, changing, switching and removing a device's automations, for the commands and the local tools."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from automations import schedule as schedules
from automations.device import records
from automations.device.records import DeviceAutomation, DeviceRun
from automations.model.definition import device_lane
from automations.model.definition.parsing import Reading, read_spec
from automations.model.definition.spec import Spec
from automations.model.execution.progress import Cancelled
from automations.support.errors import Forbidden, Invalid, NotFound, Stale
from automations.support.values import new_id
from jobs.device import firing, projects
from jobs.device.context import Device

AUTO = "auto"  # as a model: whichever coding agent is installed
_OF_THE_SPEC = ("name", "description", "timeout_seconds", "max_retries", "if_running")


@dataclass(frozen=True)
class Changes:
    """None leaves a part as it is."""

    name: str | None = None
    prompt: str | None = None
    when: str | None = None
    description: str | None = None
    model: str | None = None
    timeout_seconds: int | None = None
    max_retries: int | None = None
    if_running: str | None = None
    # The rest stay on the device, and are the person's to choose for a shared one too.
    project: str | None = None
    may_edit: bool | None = None
    command: Sequence[str] | None = None

    @property
    def given(self) -> set[str]:
        return {field.name for field in fields(self) if getattr(self, field.name) is not None}


@dataclass(frozen=True)
class Saved:
    automation: DeviceAutomation
    assumed: tuple[str, ...]


def listed(device: Device, *, everything: bool = False) -> list[DeviceAutomation]:
    """By name. Only `everything` has unlisted built-ins, what is no longer offered, and removed projects'."""
    automations = device.store.automations()
    if everything:
        return automations
    open_to = {None, *(project.id for project in projects.listed(device))}
    return [one for one in automations if one.listed and (one.project in open_to or one.origin != "own")]


def find(device: Device, name: str) -> DeviceAutomation:
    """By id, or by a name that only one has. Those in the ordinary list come first."""
    if by_id := device.store.get(DeviceAutomation, name):
        return by_id
    wanted = " ".join(name.split()).casefold()
    for everything in (False, True):
        matches = [one for one in listed(device, everything=everything) if one.name.casefold() == wanted]
        if len(matches) > 1:
            ids = ", ".join(one.id for one in matches)
            raise Invalid(f'Several automations are called "{name}". Use one of their ids: {ids}.')
        if matches:
            return matches[0]
    raise NotFound(f'This device has no automation called "{name}". `daybook device list` shows them.')


def add(device: Device, changes: Changes, *, on: bool = True) -> Saved:
    with device.store.transaction():
        reading = _read(device, changes, None)
        automation = records.fresh(new_id(), reading.spec, device.timezone, device.clock())
        automation = automation.but(project=projects.choose(device, changes.project).id)
        automation = _with_choices(device, automation, changes)
        if on:
            automation = records.switched_on(automation, device.clock())
        device.store.put(automation)
        device.log("added", automation.name)
    return Saved(automation, reading.assumed)


def edit(device: Device, name: str, changes: Changes) -> Saved:
    """The next firing moves only if the schedule changed."""
    with device.store.transaction():
        before = automation = find(device, name)
        if not changes.given:
            raise Invalid("Nothing was changed. Say what to change.")
        if before.origin != "own" and changes.given - {"project", "may_edit"}:
            where = "Change it in the workspace" if before.origin == "shared" else "It cannot be edited"
            raise Forbidden(f'"{before.name}" is {before.origin.replace("_", " ")}. {where}.')
        reading = _read(device, changes, before) if before.origin == "own" else Reading(before.spec)
        if reading.spec != before.spec:
            automation = before.but(spec=reading.spec, version=before.version + 1, own_failures=0)
        if reading.spec.schedule != before.spec.schedule:
            automation = records.rearmed(automation, device.clock())
        automation = _with_choices(device, automation, changes)
        device.store.put(automation)
        device.log("changed", automation.name, ", ".join(sorted(changes.given)))
    return Saved(automation, reading.assumed)


def switch_on(device: Device, seen: DeviceAutomation, project: str | None = None) -> DeviceAutomation:
    """Switch an automation on, but only in the version that the person was shown."""
    with device.store.transaction():
        automation = _switched(firing.stored(device, seen.id), on=True)
        if automation.gone:
            raise Stale(f'"{automation.name}" cannot be switched on. {automation.status_reason}')
        if automation.version != seen.version:
            raise Stale(f'"{automation.name}" has just been changed. Read it again, then switch it on.')
        if project or automation.project is None:
            automation = automation.but(project=projects.choose(device, project).id)
        if why_not := firing.obstacle(device, automation):
            raise Invalid(f'"{automation.name}" was not switched on. {why_not}')
        if not automation.on:
            automation = started_afresh(device, automation)
            device.log("switched on", automation.name, f"Version {automation.version}")
        device.store.put(automation)
    return automation


def started_afresh(device: Device, automation: DeviceAutomation) -> DeviceAutomation:
    """Switched on, with an interval counted from now, so that the first run is never immediate."""
    spec, now = automation.spec, device.clock().replace(microsecond=0)
    if spec.schedule and spec.schedule.every_seconds:
        spec = spec.but(schedule=schedules.anchored(spec.schedule, now, None))
    return records.switched_on(automation.but(spec=spec), now)


def switch_off(device: Device, name: str) -> DeviceAutomation:
    with device.store.transaction():
        automation = _switched(find(device, name), on=False)
        return automation if automation.gone else firing.stop(device, automation, "You switched it off.")


def remove(device: Device, name: str) -> DeviceAutomation:
    """Remove an automation with its runs. A run that is in progress is stopped."""
    with device.store.transaction():
        automation = find(device, name)
        if automation.origin != "own" and not automation.gone:
            origin = automation.origin.replace("_", " ")
            raise Forbidden(f'"{automation.name}" is {origin}, so it would come back. Switch it off instead.')
        firing.stop(device, automation, "It was removed.")
        device.store.remove(automation)
        device.log("removed", automation.name)
    return automation


def cancel(device: Device, name: str) -> list[DeviceRun]:
    with device.store.transaction():
        automation = find(device, name)
        ids = (*automation.waiting, *automation.active)
        if not ids:
            raise Stale(f'"{automation.name}" has no run in progress or waiting.')
        return [run for id in ids if (run := firing.apply(device, id, Cancelled("You cancelled it.")))]


def cancel_run(device: Device, id: str) -> DeviceRun:
    with device.store.transaction():
        run = device.store.get(DeviceRun, id)
        if not run or run.finished or not (ended := firing.apply(device, id, Cancelled("You cancelled it."))):
            raise Stale("That run has already ended.")
        return ended


def _switched(automation: DeviceAutomation, *, on: bool) -> DeviceAutomation:
    if automation.declared and automation.declared.is_on(on) != on:
        raise Forbidden(f'"{automation.name}" is built in, and its file fixes its switch.')
    return automation.but(choice=on)


def _read(device: Device, changes: Changes, before: DeviceAutomation | None) -> Reading:
    data: dict[str, Any] = dict(before.spec) if before else {"lane": "device"}
    data |= {name: getattr(changes, name) for name in changes.given.intersection(_OF_THE_SPEC)}
    if changes.prompt is not None:
        data["tasks"] = [{"instruction": changes.prompt}]
    if changes.model is not None:
        data["model"] = None if changes.model == AUTO else changes.model
    if changes.when is not None:
        data["schedule"] = {"when": changes.when}
    now = device.clock().replace(microsecond=0)
    try:
        # The zone is the one that the device had at creation, wherever it has travelled since.
        reading = read_spec(data, zone=before.timezone if before else device.timezone, now=now)
    except Invalid as error:
        raise Invalid(str(error).replace("tasks.0.instruction", "prompt"), field=error.field) from None
    spec: Spec = reading.spec
    device_lane.require_fit(spec)
    if spec.schedule and changes.when is not None:
        schedule = schedules.anchored(spec.schedule, now, before.spec.schedule if before else None)
        schedules.check(schedule, now)
        spec = spec.but(schedule=schedule)
    return Reading(spec, reading.assumed)


def _with_choices(device: Device, automation: DeviceAutomation, changes: Changes) -> DeviceAutomation:
    if changes.project is not None:
        automation = automation.but(project=projects.find(device, changes.project).id)
    if changes.may_edit is not None:
        automation = automation.but(may_edit=changes.may_edit)
    if changes.command is not None:
        automation = automation.but(command=tuple(changes.command))
    if automation.command and (automation.spec.model or automation.may_edit):
        raise Invalid(
            "A custom command takes the place of a coding agent, so a model or --may-edit would have no "
            'effect on it. Use --model auto and --read-only with it, or --command "" to drop it.'
        )
    return automation
