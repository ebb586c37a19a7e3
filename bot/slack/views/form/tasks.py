"""The tasks. One is unfolded at a time, which is how twenty fit in a form of 100 blocks."""

from dataclasses import replace
from typing import Any

from automations.drafts.form.state import blank_task
from automations.model.definition.ask import Ask
from automations.model.definition.fields import described
from automations.model.definition.spec import MAX_TASKS
from automations.model.definition.task import Task
from bot.slack.markdown import Block
from bot.slack.views.elements import DIVIDER, actions, button, context, header, literal, option, section
from bot.slack.views.form import queries
from bot.slack.views.form.controls import Fields, Item, Sheet
from bot.slack.views.form.state import Form

FOLDED_SIZE = 120  # of a folded task's instruction: about two lines
MAX_SPARE = 2  # with the first input, room for the longest instruction


def tasks(sheet: Sheet) -> list[Item]:
    form = sheet.form
    every = form.data["tasks"]
    items: list[Item] = [header("Tasks")]
    if len(every) > 1:
        items.append(context("They run in order, and the last one's result is posted."))
    for index, task in enumerate(every):
        if index == form.task:
            items += _unfolded(form, task, index)
        else:
            words = literal(task["instruction"], FOLDED_SIZE) or "_No instruction yet_"
            items.append(section(f"*Task {index + 1}*  {words}", _menu(index, len(every))))
    may_add = len(every) < MAX_TASKS and not form.brief
    return [*items, *actions(button("Add a task", "form:task", "add") if may_add else None)]


def rearrange(form: Form, command: str) -> None:
    """`command` is "add", or a verb and a task's position."""
    every = form.data["tasks"]
    verb, _, position = command.partition(" ")
    index = int(position or 0)
    form.spare = 0
    if verb == "add":
        every.append(blank_task())
        form.task = len(every) - 1
    elif verb == "open":
        form.task = index
    elif verb == "remove":
        del every[index]
        form.task = min(form.task - (index < form.task), len(every) - 1)
    else:
        other = index - 1 if verb == "up" else index + 1
        every[index], every[other] = every[other], every[index]
        form.task = {index: other, other: index}.get(form.task, form.task)


def _moves(index: int, count: int) -> dict[str, str]:
    possible = {"up": index > 0, "down": index < count - 1, "remove": count > 1}
    labels = {"up": "Move up", "down": "Move down", "remove": "Remove"}
    return {f"{verb} {index}": label for verb, label in labels.items() if possible[verb]}


def _menu(index: int, count: int) -> Block:
    choices = {f"open {index}": "Edit", **_moves(index, count)}
    options = [option(label, value) for value, label in choices.items()]
    return {"type": "overflow", "action_id": "view:form:task", "options": options}


def _unfolded(form: Form, task: dict[str, Any], index: int) -> list[Item]:
    fields, count = Fields(task, f"tasks.{index}."), len(form.data["tasks"])
    room = button("More room to write", "form:room") if form.spare < MAX_SPARE else None
    others = ["channels"] if form.brief else [name for name in described(Task) if name != "instruction"]
    moves = (button(label, "form:task", value) for value, label in _moves(index, count).items())
    return [
        *([DIVIDER, section(f"*Task {index + 1}*")] if count > 1 else []),
        *fields.of(Task, "instruction", spare=form.spare),
        *actions(room, *moves),
        *(fields.of(Task, *others) if queries.unfolded(form, task) is None else []),
        *(_asking(task, index) if _shows_asking(form, task) else []),
        *(queries.listed(form, task, fields.prefix) if task.get("queries") or not form.brief else []),
        *([DIVIDER] if count > 1 else []),
    ]


def _shows_asking(form: Form, task: dict[str, Any]) -> bool:
    return bool(task.get("ask") or not form.brief) and queries.unfolded(form, task) is None


def _asking(task: dict[str, Any], index: int) -> list[Item]:
    """Its settings appear once it is switched on."""
    about, given, chosen = described(Task)["ask"], task.get("ask"), {"on": bool(task.get("ask"))}
    switch = Fields(chosen).choice("on", about.label, {False: "No", True: "Yes"}, hint=about.help, live=True)

    def take(value: Any) -> None:
        switch.take(value)
        blank = {name: info.default for name, info in Ask.model_fields.items()}
        task["ask"] = (given or blank) if chosen["on"] else None

    settings = Fields(given, f"tasks.{index}.ask.").of(Ask, *described(Ask)) if given else []
    return [replace(switch, path=f"tasks.{index}.ask", take=take), *settings]
