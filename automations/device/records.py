"""The records that a device keeps. Its automations and runs extend the cloud's, and move by the same rules."""

from datetime import datetime
from pathlib import Path
from typing import Literal, cast

from automations.device.messages import Published
from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.definition.declaration import Declaration
from automations.model.definition.fields import Name
from automations.model.definition.spec import Spec
from automations.model.execution.runs import Run
from automations.model.messaging.places import OPERATOR, Ref
from automations.model.workspace.audiences import Reach
from automations.support.values import Frozen, Record

Origin = Literal["own", "shared", "built_in"]
ME = Ref(id=OPERATOR, name=OPERATOR)


class Project(Record, stored_as="project"):
    name: Name
    folder: Path
    managed: bool  # Daybook made the folder; otherwise the person bound one of their own
    removed: bool = False


class DeviceAutomation(Automation, stored_as="deviceautomation"):
    """Switched on is `active`, and off is `paused`. What is added here never leaves the device."""

    project: str | None = None  # a shared or built-in one has none until it is switched on
    origin: Origin = "own"
    command: tuple[str, ...] = ()  # in place of a coding agent's preset
    may_edit: bool = False
    published: Published | None = None  # what the workspace holds of an own one
    gone: bool = False  # the workspace, or this release, no longer offers it
    declared: Declaration | None = None  # a built-in's file, as it was staged
    choice: bool | None = None  # how the person last left the switch, which outlasts a built-in's default

    @property
    def on(self) -> bool:
        return self.status != "paused"

    @property
    def listed(self) -> bool:
        return not self.gone and (self.declared is None or self.declared.listed)

    @property
    def acts(self) -> bool:
        """Whether a run may change something, and so must never be repeated."""
        return self.may_edit or bool(self.command)


class DeviceRun(Run, stored_as="devicerun"):
    runtime: str | None = None
    process: tuple[int, float] | None = None  # its id and its start, because ids are reused

    @property
    def outcome(self) -> str:
        return "skipped" if self.cause == "late" else self.status


class SignIn(Frozen):
    url: str
    key: str
    member: str
    checked_at: datetime
    refused: bool = False  # the workspace no longer accepts the key


class Preferences(Record, stored_as="preferences"):
    id: str = "device"
    project: str | None = None
    sign_in: SignIn | None = None
    background: bool = False
    search_path: str | None = None  # the terminal's PATH, which a login item is not given


class AuditEntry(Frozen):
    at: datetime
    action: str
    subject: str
    detail: str = ""


def fresh(id: str, spec: Spec, zone: str, now: datetime) -> DeviceAutomation:
    """Switched off, and in no project."""
    return DeviceAutomation(
        id=id,
        spec=spec,
        reach=Reach(),
        keeper=ME,
        requester=ME,
        timezone=zone,
        created_at=now,
        status="paused",
    )


def rearmed(automation: DeviceAutomation, after: datetime) -> DeviceAutomation:
    return cast(DeviceAutomation, rules.rearmed(automation, after))  # a copy keeps its class


def switched_on(automation: DeviceAutomation, now: datetime) -> DeviceAutomation:
    """What came due while it was off is not made up."""
    return rearmed(automation.but(status="active", status_reason=None, own_failures=0), now)
