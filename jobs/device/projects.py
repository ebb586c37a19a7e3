"""Projects: the named folders that runs work in."""

from pathlib import Path

from pydantic import ValidationError

from automations.device.records import Project
from automations.model.definition.parsing import explained
from automations.support.errors import Invalid, NotFound
from automations.support.values import new_id
from jobs.device import firing
from jobs.device.context import Device

FIRST = "default"


def listed(device: Device) -> list[Project]:
    return [project for project in device.store.projects() if not project.removed]


def find(device: Device, name: str) -> Project:
    project = _named(device, name)
    if project is None or project.removed:
        raise NotFound(f'There is no project called "{name}". `daybook device project list` shows them.')
    return project


def choose(device: Device, name: str | None) -> Project:
    """The project named, or the current one. A device that has none is given one with a managed folder."""
    if name:
        return find(device, name)
    if current := device.store.get(Project, device.store.preferences().project):
        return current
    if listed(device):
        raise Invalid("No project is in use. Choose one with `daybook device project use NAME`.")
    return add(device, FIRST, None)


def add(device: Device, name: str, folder: Path | None) -> Project:
    """With no folder it gets a managed one. A removed project's name brings it back, its automations off."""
    if folder and not (folder := folder.expanduser().resolve()).is_dir():
        raise Invalid(f"{folder} is not a folder. Create it, or leave it out to get a managed one.")
    with device.store.transaction():
        before = _named(device, name)
        if before and not before.removed:
            raise Invalid(f'There is already a project called "{before.name}", in {before.folder}.')
        id = before.id if before else new_id()
        managed = not folder and (before is None or before.managed)
        folder = folder or (before.folder if before else device.folder / "projects" / id)
        try:
            project = Project(id=id, name=name, folder=folder, managed=managed)
        except ValidationError as error:
            raise explained(error) from None
        if managed:
            folder.mkdir(parents=True, exist_ok=True)
        device.store.put(project)
        device.log("added project", project.name, str(folder))
        if device.store.preferences().project is None:
            device.store.prefer(project=id)
    return project


def use(device: Device, name: str) -> Project:
    with device.store.transaction():
        project = find(device, name)
        device.store.prefer(project=project.id)
    return project


def remove(device: Device, name: str) -> Project:
    """Stops its automations. They, their runs and its folder stay on disk."""
    with device.store.transaction():
        project = find(device, name).but(removed=True)
        device.store.put(project)
        for automation in device.store.automations():
            if automation.project == project.id:
                firing.stop(device, automation, f'The project "{project.name}" was removed.')
        if device.store.preferences().project == project.id:
            device.store.prefer(project=None)
        device.log("removed project", project.name, str(project.folder))
    return project


def _named(device: Device, name: str) -> Project | None:
    wanted = " ".join(name.split()).casefold()
    return next((one for one in device.store.projects() if one.name.casefold() == wanted), None)
