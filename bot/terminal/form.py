"""Editing a draft a field at a time. A field that is refused is asked for again, under its error."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

from automations import schedule as schedules
from automations.drafts import approval, drafting
from automations.drafts.drafting import Proposal
from automations.manage.cards.controls import outcome_card
from automations.model.definition.drafts import Draft, Problem
from automations.model.definition.fields import described, is_default
from automations.model.definition.parsing import read_spec
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.definition.triggers import PARTICULAR, SETTINGS, Trigger
from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Ref, privately
from automations.runs import browsing, result_review
from automations.store.context import Service
from automations.support.errors import Invalid
from automations.support.values import Frozen
from bot.terminal.keyboard import Keyboard
from bot.terminal.screen import Screen

NONE = "none"
T = TypeVar("T")


# How the entries of a list are typed on one line.
_SEPARATORS = {"addresses": " ", "phrases": ", ", "people": ", "}
# These are asked for only where they are set, and the other inputs only if they are basic.
_TYPED = ("line", "addresses")


@dataclass
class _Field:
    path: str  # in the spec, as errors name it
    label: str
    value: str
    separator: str = ""
    was: str = ""


async def edit(service: Service, draft: Draft, keyboard: Keyboard, screen: Screen) -> None:
    await _fill(
        service, draft, keyboard, screen, partial(approval.edit, service, OPERATOR, draft.id, draft.revision)
    )


async def edit_saved(service: Service, id: str, keyboard: Keyboard, screen: Screen) -> Card:
    saved = await browsing.automation(service, OPERATOR, id)
    as_it_is = Proposal(saved.spec, target=saved.id, version=saved.version)

    async def save(edited: Proposal) -> Card:
        return outcome_card(await approval.submit(service, OPERATOR, replace(as_it_is, spec=edited.spec)))

    draft = await drafting.compose(service, OPERATOR, as_it_is, privately(OPERATOR))
    return await _fill(service, draft, keyboard, screen, save)


async def _fill(
    service: Service,
    draft: Draft,
    keyboard: Keyboard,
    screen: Screen,
    save: Callable[[Proposal], Awaitable[T]],
) -> T:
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
            return await save(_proposal(service, draft, fields))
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
    fields = [_field(spec, "", "name")]
    for index, task in enumerate(spec.tasks):
        which = f"Task {index + 1}, " if len(spec.tasks) > 1 else ""
        names = [name for name, about in described(Task).items() if about.basic and about.input != "channels"]
        names += [
            name
            for name, about in described(Task).items()
            if about.input in _TYPED and name != "thread" and not is_default(task, name)
        ]
        fields += [_field(task, f"tasks.{index}.", name, which) for name in names]
        if task.ask:
            fields += [_field(task.ask, f"tasks.{index}.ask.", name, which) for name in ("people", "minutes")]
        fields += [
            _field(query, f"tasks.{index}.queries.{at}.", "sql", f"{which}{query.name}, ")
            for at, query in enumerate(task.queries)
        ]
    if spec.check:
        fields.append(_field(spec.check, "check.", "goal"))
        for index, rule in enumerate(spec.check.rules):
            fields += [
                _field(rule, f"check.rules.{index}.", name, f"Rule {index + 1}, ")
                for name in ("sql", "comparison", "limit")
            ]
    if trigger := spec.trigger:  # its kind is changed in words, or as JSON
        fields += [
            _field(trigger, "trigger.", name)
            for name, about in described(Trigger).items()
            if about.input != "switch" and (name in SETTINGS[trigger.on] or name not in PARTICULAR)
        ]
    fields.append(_Field("schedule", described(Spec)["schedule"].label, _when(spec)))
    if spec.rotation:
        fields.append(_field(spec, "", "rotation"))
    if spec.tasks and spec.lane == "cloud":
        fields.append(_field(spec, "", "review_before_posting"))
    return fields


def _field(part: Frozen, prefix: str, name: str, which: str = "") -> _Field:
    about, value = described(type(part))[name], getattr(part, name)
    separator = _SEPARATORS.get(about.input, "")
    match value:
        case bool():
            text = "yes" if value else "no"
        case tuple():
            text = separator.join(f"@{one.label}" if isinstance(one, Ref) else one for one in value)
        case Ref():
            text = f"#{value.label}"
        case _:
            text = "" if value is None else str(value)
    label = about.example if about.input == "switch" else about.label
    return _Field(prefix + name, which + label, text or NONE, separator, was=text or NONE)


def _when(spec: Spec) -> str:
    return schedules.describe(spec.schedule) if spec.schedule else NONE


def _proposal(service: Service, draft: Draft, fields: list[_Field]) -> Proposal:
    spec, when = draft.spec, next(field.value for field in fields if field.path == "schedule")
    data: dict[str, Any] = spec.written()
    for field in fields:
        if field.value == field.was or field.path == "schedule":
            continue
        *steps, name = field.path.split(".")
        part: Any = data
        for step in steps:
            part = part[int(step) if step.isdecimal() else step]
        if field.value.casefold() in ("", NONE):
            part.pop(name, None)
        else:
            part[name] = (
                field.value.split(field.separator.strip() or None) if field.separator else field.value
            )
    if same_schedule := when == _when(spec):
        data["schedule"] = spec.schedule
    else:
        data["schedule"] = None if when.casefold() in ("", NONE) else {"when": when}
    zone = spec.schedule.timezone if spec.schedule else draft.timezone
    reading = read_spec(data, zone=zone, now=service.clock())
    return Proposal(reading.spec, draft.assumed if same_schedule else reading.assumed)


def _at_fault(fields: list[_Field], refusal: Invalid) -> list[tuple[_Field, str]]:
    """The fields to ask for again. None at all, unless the form has a field for every problem."""
    one = [Problem(field=refusal.field or "", message=str(refusal))]
    problems = refusal.problems if isinstance(refusal, approval.Refused) else one
    messages = {problem.field: problem.message.removeprefix(f"{problem.field}: ") for problem in problems}
    found = [(field, messages[field.path]) for field in fields if field.path in messages]
    return found if len(found) == len(messages) else []
