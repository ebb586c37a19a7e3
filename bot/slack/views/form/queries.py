"""A task's queries. One is unfolded at a time, in place of the task's other settings."""

from typing import Any

from automations.model.definition.fields import described
from automations.model.definition.queries import MAX_QUERIES, TaskQuery
from bot.slack.views.elements import actions, button, literal, section
from bot.slack.views.form.controls import Fields, Item
from bot.slack.views.form.state import Form


def listed(form: Form, task: dict[str, Any], prefix: str) -> list[Item]:
    every, items = task.get("queries", []), list[Item]()
    if (index := unfolded(form, task)) is not None:
        fields, (name, *others) = Fields(every[index], f"{prefix}queries.{index}."), described(TaskQuery)
        return [
            section(f"*Query {index + 1}*", button("Remove", "form:task_query", f"remove {index}")),
            fields.line(name, "Query name", example="Revenue by country", optional=False),
            *fields.of(TaskQuery, *others),
            *actions(button("Fold it away", "form:task_query", f"close {index}")),
        ]
    for index, query in enumerate(every):
        words = literal(query["name"]) or "_Not named yet_"
        items.append(
            section(f"*Query {index + 1}*  {words}", button("Edit", "form:task_query", f"open {index}"))
        )
    add = button("Add a query", "form:task_query", f"add {len(every)}")
    return [*items, *actions(add if len(every) < MAX_QUERIES else None)]


def unfolded(form: Form, task: dict[str, Any]) -> int | None:
    positions = range(len(task.get("queries", ())))
    return next((index for index in positions if form.query == f"tasks.{form.task}.queries.{index}"), None)


def rearrange(form: Form, command: str) -> None:
    """`command` is a verb and a position among the queries of the task that is unfolded."""
    verb, position = command.split()
    every = form.data["tasks"][form.task].setdefault("queries", [])
    form.query = f"tasks.{form.task}.queries.{position}" if verb in ("add", "open") else ""
    if verb == "add":
        every.append({"name": "", "sql": ""})
    elif verb == "remove":
        del every[int(position)]
