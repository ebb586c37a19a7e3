"""Staging the built-in automations whose surfaces include the device."""

from collections.abc import Sequence

from automations import schedule as schedules
from automations.device import records
from automations.device.records import DeviceAutomation
from automations.model.definition.declaration import Declaration
from jobs.device import firing, managing, projects
from jobs.device.context import Device

RETIRED = "It is no longer built in."


def stage(device: Device, declared: Sequence[Declaration]) -> None:
    """Bring the store in line with these. The person's switch, the project and the runs outlast an upgrade."""
    wanted = {one.automation_id: one for one in declared}
    if wanted == _staged(device):
        return
    with device.store.transaction():
        staged = _staged(device)
        for id in staged.keys() - wanted.keys():
            firing.stop(device, firing.stored(device, id).but(gone=True), RETIRED)
        for id, declaration in wanted.items():
            if staged.get(id) != declaration:
                _stage(device, declaration, device.store.get(DeviceAutomation, id))


def _staged(device: Device) -> dict[str, Declaration]:
    return {one.id: one.declared for one in device.store.automations() if one.declared and not one.gone}


def _stage(device: Device, declaration: Declaration, before: DeviceAutomation | None) -> None:
    now = device.clock().replace(microsecond=0)
    zone = before.timezone if before else device.timezone
    spec = declaration.read(zone=zone, now=now, surface="device")
    if spec.schedule and before:
        spec = spec.but(schedule=schedules.anchored(spec.schedule, now, before.spec.schedule))
    automation = before or records.fresh(declaration.automation_id, spec, zone, now)
    automation = automation.but(
        origin="built_in",
        declared=declaration,
        spec=spec,
        gone=False,
        version=automation.version + bool(before),
    )
    if not declaration.is_on(automation.choice):
        firing.stop(
            device, automation, "It starts switched off." if not automation.on else "Its file changed."
        )
        return
    if automation.project is None:
        project = device.store.get(records.Project, device.store.preferences().project)
        project = project or next(iter(projects.listed(device)), None) or projects.choose(device, None)
        automation = automation.but(project=project.id)
    if not automation.on and not firing.obstacle(device, automation):
        automation = managing.started_afresh(device, automation)
    elif before and spec.schedule != before.spec.schedule:
        automation = records.rearmed(automation, now)
    device.store.put(automation)
