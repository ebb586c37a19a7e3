"""A spec as the rows of a card, drawn from its fields' descriptions and its kinds of source."""

from collections.abc import Container

from automations.model.checks import rules
from automations.model.definition import device_lane
from automations.model.definition.check import Check
from automations.model.definition.fields import described, is_default
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.messaging.card import Row
from automations.model.messaging.places import Place, Ref
from automations.model.messaging.words import schedule_words
from automations.sources import kinds
from automations.sources.kind import READS
from automations.support.values import Frozen

_FIRST = ("description",)
_WITH_DESTINATIONS = ("review_before_posting", "mentions", "rotation")


def spec_rows(spec: Spec) -> list[Row]:
    """Every part of a spec that is not at its default."""
    if spec.lane == "device":
        return _device_rows(spec)
    rows = _rows(spec, only=_FIRST)
    rows += _check_rows(spec, spec.check) if spec.check else []
    for number, task in enumerate(spec.tasks, 1):
        rows += _task_rows(spec, task, number if len(spec.tasks) > 1 else None)
    places = "; ".join(map(_destination, spec.destinations))
    label = "Posts to" if len(spec.tasks) <= 1 else "Posts the last result to"
    if spec.check and places and not spec.say_nothing_new:
        places += ", only when the verdict changes or a finding is new"
    rows.append(Row(label=label, text=places or "Nowhere: the result stays in its history"))
    return [*rows, *_rows(spec, only=_WITH_DESTINATIONS), *_envelope_rows(spec)]


def compared(before: Spec, after: Spec) -> list[Row]:
    """All of `after`, with what each changed row replaces."""
    old = {row.label: row.text for row in spec_rows(before)}
    rows = [Row(label="Name", text=after.name, before=before.name)] if before.name != after.name else []
    for row in spec_rows(after):
        was = old.pop(row.label, "Not set")
        rows.append(row if was == row.text else row.but(before=was))
    return rows + [Row(label=label, text="Not set", before=text) for label, text in old.items()]


def _rows(part: Frozen, *, only: Container[str] | None = None, without: Container[str] = ()) -> list[Row]:
    """One for each field whose description gives it a row."""
    return [
        Row(label=about.card, text=about.card_text.format(_words(getattr(part, name))), detail=about.detail)
        for name, about in described(type(part)).items()
        if about.card is not None
        and (only is None or name in only)
        and name not in without
        and not is_default(part, name)
    ]


def _words(value: object) -> str:
    match value:
        case bool():
            return "Yes" if value else "No"
        case tuple():
            return ", ".join(map(_words, value))
        case Ref():
            return value.words
        case _:
            return str(value)


def _device_rows(spec: Spec) -> list[Row]:
    rows = [Row(label="Where it runs", text=device_lane.SHARED), *_rows(spec, only=_FIRST)]
    rows += [Row(label="Task", text=task.instruction) for task in spec.tasks[:1]]
    rows.append(Row(label="Coding agent", text=device_lane.agent_words(spec)))
    return rows + _envelope_rows(spec.but(model=None))


def _envelope_rows(spec: Spec) -> list[Row]:
    rows = list(kinds.TRIGGERS.card_rows(spec.trigger, spec)) if spec.trigger else []
    if spec.schedule or not spec.trigger:
        rows.append(Row(label="Schedule", text=schedule_words(spec.schedule)))
    return rows + _rows(spec, without=(*_FIRST, *_WITH_DESTINATIONS))


def _task_rows(spec: Spec, task: Task, number: int | None) -> list[Row]:
    instruction, *settings = _rows(task)
    instruction = instruction.but(label="Question") if task.ask else instruction
    if task.save_to in [_notebook_of(place) for place in spec.destinations] and task is spec.tasks[-1]:
        # The note is then seen by just those who see the post.
        saves = described(Task)["save_to"].card
        settings = [row.but(detail=True) if row.label == saves else row for row in settings]
    sources = [row for kind in kinds.used_by(task) for row in kind.card_rows(task, spec)]
    lines = ["What set it off"] if spec.trigger else []
    lines += [row.text for row in sources if row.label == READS]
    reads = [] if task.reminder else [Row(label=READS, text="\n".join(lines) or "No channel or notebook")]
    rows = [instruction, *reads, *(row for row in sources if row.label != READS), *settings]
    return [
        row.but(label=f"Task {number} {row.label.lower()}".strip() if number else row.label or "Task")
        for row in rows
    ]


def _check_rows(spec: Spec, check: Check) -> list[Row]:
    goal, *settings = _rows(check)
    rows = [goal, *kinds.DATASETS.card_rows(check, spec)]
    for rule in check.rules:
        text = f"{rule.sql}\nNeeds attention when this is {rules.condition(rule, rules.style_of(rule))}."
        rows.append(Row(label=f"Rule: {rule.name}", text=text))
    rows += [Row(label=f"Starting query: {query.name}", text=query.sql) for query in check.queries]
    rows += [] if check.rules else [Row(label="Decided by", text="A model, in every run")]
    if not (
        check.rules or check.fresh_within_hours
    ):  # a rule's tables are known, and the draft's card has them
        rows.append(
            Row(label="Expects", text="Rows in each table that it reads, as recent as is usual there")
        )
    return rows + settings


def _notebook_of(place: Place) -> str:
    return {"channel": f"#{place.name}", "dm": f"@{place.name}"}.get(place.kind, "")


def _destination(place: Place) -> str:
    return f"{place.words}, as a new post" if place.kind == "channel" and not place.thread else place.words
