"""Applies the run rules to a device's records. Each function is one transaction, or part of its caller's."""

import shutil
from datetime import datetime

from automations.device.records import ME, DeviceAutomation, DeviceRun, Project
from automations.model.definition import automation as rules
from automations.model.execution import progress, slots
from automations.model.execution.runs import Hold
from automations.support.errors import NotFound, Stale
from jobs.device.context import Device

FREE = Hold(credits=0, month="")  # the rules begin every task with a hold, and a device spends no credits
OVERLAP = "The run before it had not finished."


def stored(device: Device, id: str) -> DeviceAutomation:
    automation = device.store.get(DeviceAutomation, id)
    if automation is None:
        raise NotFound("That automation has been removed from this device.")
    return automation


def obstacle(device: Device, automation: DeviceAutomation) -> str | None:
    """Why its project cannot be reached right now."""
    project = device.store.get(Project, automation.project)
    if project is None or project.removed:
        return "It is in no project. Give it one with `daybook device on NAME --project PROJECT`."
    if not (project.managed or project.folder.is_dir()):
        return f"The project's folder, {project.folder}, is not there."
    return None


def fire(device: Device, id: str) -> DeviceRun | None:
    """One run for the latest firing that is due, however many were missed. Harmless when called twice."""
    with device.store.transaction():
        automation, now = device.store.get(DeviceAutomation, id), device.clock()
        if not (automation and automation.spec.schedule and automation.next_run) or automation.next_run > now:
            return None
        due = slots.arrears(automation.spec.schedule, automation.next_run, now).latest
        why_not = obstacle(device, automation) or (None if _admits(automation) else OVERLAP)
        run = _enqueue(device, automation, due, by=None)
        device.store.put(rules.rearmed(stored(device, id), due))
        return apply(device, run.id, progress.Cancelled(why_not, "late")) if why_not else run


def by_hand(device: Device, id: str) -> DeviceRun:
    """Make a run for Run now. It obeys the overlap setting, and never moves the next firing."""
    with device.store.transaction():
        automation = stored(device, id)
        if automation.origin == "shared" and not automation.on:
            raise Stale(f'"{automation.name}" is shared and switched off here. Read it, then switch it on.')
        if automation.gone:
            raise Stale(f'"{automation.name}" cannot run. {automation.status_reason}')
        if why_not := obstacle(device, automation) or (None if _admits(automation) else OVERLAP):
            raise Stale(f'"{automation.name}" was not started. {why_not}')
        return _enqueue(device, automation, device.clock(), by=ME.id)


def start(device: Device, id: str, runtime: str) -> DeviceRun | None:
    """Claim the first of an automation's waiting runs, if its turn has come."""
    with device.store.transaction():
        automation = device.store.get(DeviceAutomation, id)
        if not (automation and automation.waiting and rules.way_is_clear(automation)):
            return None
        waiting = device.store.get(DeviceRun, automation.waiting[0])
        assert waiting
        with_turn, run = rules.with_turn(automation, waiting, device.clock())
        device.store.put(with_turn)
        device.store.put(run.but(runtime=runtime))
        apply(device, run.id, progress.Claimed(runtime))
        return apply(device, run.id, progress.Began(FREE))


def adopt(device: Device, orphan: DeviceRun, runtime: str) -> DeviceRun | None:
    """Take a run whose runtime has gone. The rules say whether it goes on; None if another took it first."""
    with device.store.transaction():
        run = device.store.get(DeviceRun, orphan.id)
        if run is None or run.finished or run.runtime != orphan.runtime:
            return None
        device.store.put(run.but(runtime=runtime))
        return apply(device, run.id, progress.Claimed(runtime))


def apply(device: Device, id: str, event: progress.Event) -> DeviceRun | None:
    """The run after the event. None if it went with its automation."""
    with device.store.transaction():
        before = device.store.get(DeviceRun, id)
        if before is None:
            return None
        run, effects = progress.advance(before, event, device.clock())
        assert isinstance(run, DeviceRun)
        device.store.put(run)
        if progress.Ended() in effects:
            if isinstance(event, progress.Cancelled):
                clear_if_orphaned(device, run)
            _ended(device, run)
        return run


def stop(device: Device, automation: DeviceAutomation, reason: str) -> DeviceAutomation:
    """Switch it off, and cancel its runs. Whichever runtime has one sees that, and ends its process."""
    with device.store.transaction():
        device.store.put(automation.but(status="paused", status_reason=reason, next_run=None))
        if automation.on:
            device.log("switched off", automation.name, reason)
        for id in (*automation.waiting, *automation.active):
            apply(device, id, progress.Cancelled(reason))
        return stored(device, automation.id)


def clear_if_orphaned(device: Device, run: DeviceRun) -> bool:
    """If the run's runtime has gone, end the agent's process and remove the files that it left."""
    if not run.runtime:
        return False
    from jobs.device import presence, processes  # slow to import, and few commands meet a run in progress

    if presence.alive(device, run.runtime):
        return False
    if run.process:
        processes.kill_orphan(run.process)
    for scratch in device.folder.glob(f"{run.runtime}-*"):
        shutil.rmtree(scratch, ignore_errors=True)
    return True


def _admits(automation: DeviceAutomation) -> bool:
    # A run that waits for a free place is an overlap too, or a busy device would build a backlog.
    return rules.admits(automation) and (automation.spec.if_running == "queue" or not automation.waiting)


def _enqueue(device: Device, automation: DeviceAutomation, due: datetime, *, by: str | None) -> DeviceRun:
    counted, numbered = rules.with_run(automation, due, by=by)
    run = DeviceRun(**dict(numbered))
    device.store.put(counted)
    device.store.put(run)
    device.store.trim_runs(stored(device, automation.id))
    return run


def _ended(device: Device, run: DeviceRun) -> None:
    automation = rules.after_run(stored(device, run.automation), run)
    device.store.put(automation)
    device.log(run.outcome.replace("_", " "), run.spec.name, f"Run {run.id}. {run.reason or ''}".strip())
    if rules.must_pause(automation, run):
        stop(
            device,
            stored(device, automation.id),
            f"It failed {automation.own_failures} times in a row. {run.reason}",
        )
