"""Editing a draft a field at a time. A field that is refused is asked for again, under its error."""

from dataclasses import dataclass
from typing import Any

from automations import schedule as schedules
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.definition.drafts import Draft, Problem
from automations.model.definition.spec import Spec, read_spec
from automations.model.definition.triggers import PARTICULAR, SETTINGS
from automations.model.messaging.places import OPERATOR
from automations.runs import result_review
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen

NONE = "none"
_REVIEW = "review_before_posting"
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


async def edit_result(service: Service, id: str, keyboard: Keyboard) -> None:
    _, run = await result_review.waiting(service, OPERATOR, id)
    await result_review.post(
        service, OPERATOR, id, await keyboard.text("Text to post", result_review.editable(run))
    )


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
        if task.until:
            fields.append(_Field(f"tasks.{index}.until", f"Task{which} ends it when", task.until))
    if spec.check:
        fields.append(_Field("check.goal", "Goal", spec.check.goal))
        for index, rule in enumerate(spec.check.rules):
            fields += [
                _Field(f"check.rules.{index}.{part}", f"Rule {index + 1}, {part}", str(getattr(rule, part)))
                for part in _RULE
            ]
    fields += [*_trigger_fields(spec), _Field("schedule", "Schedule", _when(spec))]
    if spec.tasks and spec.lane == "cloud":
        fields.append(_Field(_REVIEW, "Review before posting", "yes" if spec.review_before_posting else "no"))
    return fields


def _trigger_fields(spec: Spec) -> list[_Field]:
    """A trigger's settings. Its kind is changed in words, or as JSON."""
    if (trigger := spec.trigger) is None:
        return []
    channel = f"#{trigger.channel.label}" if trigger.channel else ""
    shown = {
        "notebook": ("Notebook that sets it off", trigger.notebook),
        "folder": ("Only in the folder", trigger.folder),
        "channel": ("Channel that sets it off", channel),
        "containing": ("Containing any of", ", ".join(trigger.containing)),
        "emoji": ("With the emoji", trigger.emoji),
        "debounce_seconds": ("Wait for more (seconds)", str(trigger.debounce_seconds)),
        "max_runs_per_hour": ("Runs an hour, at most", str(trigger.max_runs_per_hour)),
    }
    return [
        _Field(f"trigger.{name}", label, value or NONE)
        for name, (label, value) in shown.items()
        if name in SETTINGS[trigger.on] or name not in PARTICULAR
    ]


def _when(spec: Spec) -> str:
    return schedules.describe(spec.schedule) if spec.schedule else NONE


def _proposal(service: Service, draft: Draft, fields: list[_Field]) -> Proposal:
    def optional(path: str) -> str | None:
        return None if values.get(path, "").casefold() in ("", NONE) else values[path]

    values, spec = {field.path: field.value for field in fields}, draft.spec
    data: dict[str, Any] = {**spec.written(), "name": values["name"]}
    for index, task in enumerate(data.get("tasks", ())):
        task["instruction"] = values[f"tasks.{index}.instruction"]
        task |= {
            part: optional(f"tasks.{index}.{part}") for part in ("notebook", "save_to", "only_if", "until")
        }
        task["watch"] = (optional(f"tasks.{index}.watch") or "").split()
    if _REVIEW in values:
        data[_REVIEW] = values[_REVIEW]
    if check := data.get("check"):
        check["goal"] = values["check.goal"]
        for index, rule in enumerate(check["rules"]):
            rule |= {part: values[f"check.rules.{index}.{part}"] for part in _RULE}
    for field in _trigger_fields(spec):
        name, value = field.path.removeprefix("trigger."), optional(field.path)
        if value is None:
            data["trigger"].pop(name, None)
        elif value != field.value:
            data["trigger"][name] = value.split(",") if name == "containing" else value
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
