"""The tasks. One is unfolded at a time, which is how twenty fit in a form of 100 blocks."""

from typing import Any

from automations.drafts.cards import CAN_USE
from automations.model.definition.spec import MAX_EARLIER_RUNS, MAX_INSTRUCTION, MAX_RETRIES, MAX_TASKS
from bot.slack.markdown import Block
from bot.slack.views.elements import DIVIDER, actions, button, context, header, literal, option, section
from bot.slack.views.form.controls import Fields, Item, Sheet
from bot.slack.views.form.state import Form

FOLDED_SIZE = 120  # of a folded task's instruction: about two lines
MAX_SPARE = 2  # with the first input, room for the longest instruction


def blank() -> dict[str, Any]:
    return {"instruction": "", "can_use": "documents"}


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
    return [*items, *actions(button("Add a task", "form:task", "add") if len(every) < MAX_TASKS else None)]


def rearrange(form: Form, command: str) -> None:
    """`command` is "add", or a verb and a task's position."""
    every = form.data["tasks"]
    verb, _, position = command.partition(" ")
    index = int(position or 0)
    form.spare = 0
    if verb == "add":
        every.append(blank())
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
    hint = f"What to do, as you would tell a colleague. Up to {MAX_INSTRUCTION:,} characters, 3,000 to a box."
    inherited = "Leave it empty to use the automation's."
    room = button("More room to write", "form:room") if form.spare < MAX_SPARE else None
    moves = (button(label, "form:task", value) for value, label in _moves(index, count).items())
    return [
        *([DIVIDER, section(f"*Task {index + 1}*")] if count > 1 else []),
        *fields.text("instruction", "Instruction", spare=form.spare, optional=False, hint=hint),
        *actions(room, *moves),
        fields.switches("reminder", "Reminder", {"reminder": "Post the instruction as it is, with no model"}),
        fields.optional_line("only_if", "Only tell me if", example="someone reports an outage"),
        fields.optional_line("until", "End the automation when", example="someone confirms the fix"),
        fields.optional_line("thread", "Read only this thread", example="Paste the link to a message"),
        fields.refs("channels", "Channels to read", "conversations"),
        *fields.unfound("channels", "#"),
        fields.words("watch", "Pages to watch", hint="One address to a line. It is told what changed."),
        fields.choice("can_use", "Can use", CAN_USE),
        fields.search("notebook", "Notebook", "reading", empty="Any notebook"),
        fields.search("files", "Files", "files", empty="Find a file", many=True),
        fields.search("folders", "Folders", "folders", empty="Find a folder", many=True),
        fields.search("connectors", "Connectors", "connectors", empty="Choose connectors", many=True),
        fields.switches(
            "only_new", "Documents", {"only_new": "Only what was added or changed in the period"}
        ),
        fields.number(
            "look_back_hours", "Period (hours)", hint="Leave it empty for: since the last successful run."
        ),
        fields.count("earlier_runs", "Its own earlier results to read", hint=f"Up to {MAX_EARLIER_RUNS}."),
        fields.search("save_to", "Save results to notebook", "saving", empty="Don't save"),
        fields.number("max_retries", "This task's retries", hint=f"Up to {MAX_RETRIES}. {inherited}"),
        fields.number("timeout_seconds", "This task's timeout (seconds)", hint=inherited),
        *([DIVIDER] if count > 1 else []),
    ]
