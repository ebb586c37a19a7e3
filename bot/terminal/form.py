"""Editing a draft a field at a time. A field that is refused is asked for again, under its error."""

from dataclasses import dataclass
from typing import Any

from automations import schedule as schedules
from automations.drafts import Draft, Problem
from automations.errors import Invalid
from automations.places import OPERATOR
from automations.service import approval
from automations.service.context import Service
from automations.service.drafting import Proposal
from automations.spec import Spec, read_spec
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen

NONE = "none"
_RULE = ("sql", "comparison", "limit")


@dataclass
class _Field:
    path: str  # in the spec, as errors name it
    label: str
    value: str


async def edit(service: Service, draft: Draft, keyboard: Keyboard, screen: Screen) -> None:
    """What the form does not show stays as it is."""
    fields = _fields(draft)
    asking = [(field, "") for field in fields]
    while True:
        for field, error in asking:
            if error:
                screen.field_error(f"{field.label}: {error}")
            field.value = await keyboard.field(field.label, field.value)
        screen.console.line()
        try:
            await approval.edit(
                service, OPERATOR, draft.id, draft.revision, _proposal(service, draft, fields)
            )
            return
        except Invalid as refusal:
            asking = _at_fault(fields, refusal)
            if not asking:
                raise Invalid(f"{refusal} Ask for that change in words, or use /json.") from None


def _fields(draft: Draft) -> list[_Field]:
    spec = draft.spec
    fields = [_Field("name", "Name", spec.name)]
    for index, task in enumerate(spec.tasks):
        which = f" {index + 1}" if len(spec.tasks) > 1 else ""
        fields += [
            _Field(f"tasks.{index}.instruction", f"Task{which}", task.instruction),
            _Field(f"tasks.{index}.notebook", f"Notebook{which} to read", task.notebook or NONE),
            _Field(f"tasks.{index}.save_to", f"Notebook{which} to save to", task.save_to or NONE),
        ]
        if task.watch:
            fields.append(_Field(f"tasks.{index}.watch", f"Pages{which} to watch", " ".join(task.watch)))
        if task.only_if:
            fields.append(_Field(f"tasks.{index}.only_if", f"Task{which} posts only if", task.only_if))
    if spec.check:
        fields.append(_Field("check.goal", "Goal", spec.check.goal))
        for index, rule in enumerate(spec.check.rules):
            fields += [
                _Field(f"check.rules.{index}.{part}", f"Rule {index + 1}, {part}", str(getattr(rule, part)))
                for part in _RULE
            ]
    return [*fields, _Field("schedule", "Schedule", _when(spec))]


def _when(spec: Spec) -> str:
    return schedules.describe(spec.schedule) if spec.schedule else NONE


def _proposal(service: Service, draft: Draft, fields: list[_Field]) -> Proposal:
    def optional(path: str) -> str | None:
        return None if values.get(path, "").casefold() in ("", NONE) else values[path]

    values, spec = {field.path: field.value for field in fields}, draft.spec
    data: dict[str, Any] = {**spec.written(), "name": values["name"]}
    for index, task in enumerate(data.get("tasks", ())):
        task["instruction"] = values[f"tasks.{index}.instruction"]
        task |= {part: optional(f"tasks.{index}.{part}") for part in ("notebook", "save_to", "only_if")}
        task["watch"] = (optional(f"tasks.{index}.watch") or "").split()
    if check := data.get("check"):
        check["goal"] = values["check.goal"]
        for index, rule in enumerate(check["rules"]):
            rule |= {part: values[f"check.rules.{index}.{part}"] for part in _RULE}
    if same_schedule := values["schedule"] == _when(spec):
        data["schedule"] = spec.schedule
    else:
        data["schedule"] = {"when": values["schedule"]} if optional("schedule") else None
    zone = spec.schedule.timezone if spec.schedule else draft.timezone
    reading = read_spec(data, zone=zone, now=service.clock())
    return Proposal(reading.spec, draft.assumed if same_schedule else reading.assumed)


def _at_fault(fields: list[_Field], refusal: Invalid) -> list[tuple[_Field, str]]:
    """Nothing, unless the form has a field for every problem."""
    one = [Problem(field=refusal.field or "", message=str(refusal))]
    problems = refusal.problems if isinstance(refusal, approval.Refused) else one
    messages = {problem.field: problem.message.removeprefix(f"{problem.field}: ") for problem in problems}
    found = [(field, messages[field.path]) for field in fields if field.path in messages]
    return found if len(found) == len(messages) else []
