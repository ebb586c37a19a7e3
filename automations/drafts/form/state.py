"""What a form holds between clicks, and the spec that it stands for."""

import json
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, ValidationError

from automations import schedule as schedules
from automations.checks.reports.report import DEFAULT_TEMPLATE
from automations.drafts import transfer
from automations.drafts.approval import Refused
from automations.drafts.form.timing import Timing, timing_of
from automations.model.definition import device_lane
from automations.model.definition.automation import Automation
from automations.model.definition.check import Check
from automations.model.definition.drafts import Draft, Problem
from automations.model.definition.parsing import Reading, read_spec
from automations.model.definition.spec import CHECK_AT, Spec
from automations.model.definition.task import Task
from automations.model.messaging.places import OPERATOR, privately
from automations.model.workspace.members import Member
from automations.schedule import Schedule
from automations.support.errors import Invalid
from automations.support.values import new_id

TRIGGERS = {
    None: "Nothing else",
    "document": "A document arrives in a notebook",
    "message": "A message is posted in a channel",
    "reaction": "Someone reacts to a message",
    "webhook": "Its webhook is called",
}
LANES = {
    "cloud": "On the workspace's own workers, whether or not you are online.",
    "device": device_lane.SHARED,
}


def blank_task() -> dict[str, Any]:
    return {"instruction": "", "can_use": "documents"}


class FormState(BaseModel):
    """`data` is the whole spec as JSON, valid or not. A control changes its part only when it is touched."""

    id: str = Field(default_factory=new_id)
    purpose: Literal["create", "edit", "draft"]
    subject: str = ""  # the automation or draft
    version: int = 0  # its version or revision when the form opened
    data: dict[str, Any]
    timing: Timing
    untouched: Timing | None = None  # the pickers that stand for `data["schedule"]`
    assumed: tuple[str, ...] = ()
    json_text: str | None = None  # set while it is being edited as JSON

    @classmethod
    def blank(cls, member: Member, *, as_check: bool = False) -> Self:
        """For a new automation, whose result goes to this person."""
        to_me = privately(member.id).but(name="" if member.id == OPERATOR else member.name)
        if as_check:
            data = Spec(name="-", check=Check(goal="-", template=DEFAULT_TEMPLATE)).written()
            data["check"]["goal"] = ""
            timing = Timing(zone=member.timezone, repeat="day", time=CHECK_AT)
        else:
            data = Spec(name="-", tasks=(Task(instruction="-"),)).written() | {"tasks": [blank_task()]}
            timing = Timing(zone=member.timezone)
        data |= {"name": "", "destinations": [to_me.model_dump(mode="json", exclude_defaults=True)]}
        return cls(purpose="create", data=data, timing=timing)

    @classmethod
    def unfilled(cls, purpose: Literal["edit", "draft"], subject: str) -> Self:
        return cls(purpose=purpose, subject=subject, data={}, timing=Timing(zone="UTC"))

    def fill(self, source: Automation | Draft, now: datetime) -> None:
        self.timing.zone, self.json_text = source.timezone, None
        self.load(source.spec, now)
        if isinstance(source, Draft):
            self.version, self.assumed = source.revision, source.assumed
        else:
            self.version = source.version

    def load(self, spec: Spec, now: datetime) -> None:
        self.data = spec.written()
        self.timing = timing_of(spec.schedule, self.timing.zone, now)
        self.untouched = self.timing.model_copy(deep=True)

    @property
    def in_its_lane(self) -> dict[str, Any]:
        """`data` without what the lane's form does not show, which is kept in case they choose the cloud again."""
        if self.data["lane"] == "cloud":
            return self.data
        kept = {key: value for key, value in self.data.items() if key in device_lane.FIELDS}
        return kept | {"tasks": [{"instruction": task["instruction"]} for task in self.data["tasks"][:1]]}

    @property
    def as_json(self) -> str:
        data = dict(self.in_its_lane)
        if self.rescheduled:
            data["schedule"] = {"when": self.timing.text, "timezone": self.timing.zone}
        return json.dumps(data, indent=2, ensure_ascii=False)

    def read_json(self, now: datetime, upload: bytes | None = None) -> Reading | None:
        """None unless the spec has been changed as JSON, or replaced by a file."""
        if upload is None and self.json_text in (None, self.as_json):
            return None
        transfer.check_shape(data := transfer.parse(self.json_text or "" if upload is None else upload))
        return read_spec(data, zone=self.timing.zone, now=now)

    def leave_json(self, reading: Reading | None, now: datetime) -> None:
        if reading:
            self.load(reading.spec, now)
            self.assumed = reading.assumed
        self.json_text = None

    @property
    def rescheduled(self) -> bool:
        return self.untouched is None or self.timing.meaning != self.untouched.meaning

    def schedule(self, now: datetime) -> schedules.Reading:
        if not self.rescheduled:
            stored = self.data.get("schedule")
            return schedules.Reading(Schedule.model_validate(stored) if stored else None, self.assumed)
        return self.timing.read(now)

    def read(self, now: datetime) -> Reading:
        """The spec that the form stands for. Raises `Refused`, with every fault under its field."""
        problems, when = [], schedules.Reading(None)
        try:
            when = self.schedule(now)
        except Invalid as error:
            problems.append(Problem(field="schedule", message=str(error)))
        try:
            spec = Spec.model_validate({**self.in_its_lane, "schedule": when.schedule})
        except ValidationError as error:
            raise Refused([*_faults(error), *problems]) from None
        if problems:
            raise Refused(problems)
        return Reading(spec, when.assumed)


def _faults(error: ValidationError) -> list[Problem]:
    problems = []
    for fault in error.errors():
        # Pydantic drops a bad task and then finds the list too short, which is no fault of its own.
        if fault["type"] != "too_short":
            why = fault["msg"].removeprefix("Value error, ").replace("String should", "This can")
            why = "This is needed" if fault["type"] in ("missing", "string_too_short") else why
            problems.append(
                Problem(field=".".join(map(str, fault["loc"])), message=f"{why[0].upper()}{why[1:]}.")
            )
    return problems or [Problem(field="tasks", message="It needs a task.")]
