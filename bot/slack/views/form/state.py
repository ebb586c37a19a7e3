"""What a form holds between clicks, and the spec that it stands for."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from automations import schedule as schedules
from automations.drafts.approval import Refused
from automations.model.definition import device_lane
from automations.model.definition.drafts import Problem
from automations.model.definition.parsing import Reading
from automations.model.definition.spec import Spec
from automations.schedule import Schedule
from automations.support.errors import Invalid
from automations.support.values import new_id
from bot.slack.views.form.timing import Timing, timing_of
from bot.slack.views.routes import Route


class Form(BaseModel):
    """`data` is the whole spec as JSON, valid or not. A control changes its part only when it is touched."""

    id: str = Field(default_factory=new_id)
    purpose: Literal["create", "edit", "draft"]
    subject: str = ""  # the automation or draft
    version: int = 0  # its version or revision when the form opened
    origin: Route | None = None  # the page of Home that it was opened from
    data: dict[str, Any]
    timing: Timing
    untouched: Timing | None = None  # the pickers that stand for `data["schedule"]`
    assumed: tuple[str, ...] = ()
    task: int = 0  # the one that is unfolded
    query: str = ""  # likewise for a check: "rules.0" or "queries.3"
    spare: int = 0  # empty inputs added to its instruction, or to the JSON
    json_text: str | None = None  # set while it is being edited as JSON
    # In every block's id. Slack would otherwise keep what was typed in a block whose meaning has changed.
    drawing: int = 0

    def load(self, spec: Spec, now: datetime) -> None:
        self.data = spec.written()
        self.timing = timing_of(spec.schedule, self.timing.zone, now)
        self.untouched = self.timing.model_copy(deep=True)
        self.task = max(min(self.task, len(spec.tasks) - 1), 0)

    @property
    def in_its_lane(self) -> dict[str, Any]:
        """`data` without what the lane's form does not show, which is kept in case they choose the cloud again."""
        if self.data["lane"] == "cloud":
            return self.data
        kept = {key: value for key, value in self.data.items() if key in device_lane.FIELDS}
        return kept | {"tasks": [{"instruction": task["instruction"]} for task in self.data["tasks"][:1]]}

    @property
    def rescheduled(self) -> bool:
        return self.untouched is None or self.timing.meaning != self.untouched.meaning

    def schedule(self, now: datetime) -> schedules.Reading:
        if not self.rescheduled:
            stored = self.data.get("schedule")
            return schedules.Reading(Schedule.model_validate(stored) if stored else None, self.assumed)
        return self.timing.read(now)

    def read(self, now: datetime) -> Reading:
        """Or `Refused`, with every fault under its field."""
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
