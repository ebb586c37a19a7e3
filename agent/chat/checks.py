"""Drafting a data check in chat. The model is shown only datasets that everyone in the conversation may see."""

from typing import Any

from agent.chat import references
from agent.chat.exchange import Exchange, Question
from agent.chat.tools import CheckFields, DraftCall
from agent.check.relevance import likeliest
from automations.checks import datasets
from automations.checks.reports.report import DEFAULT_TEMPLATE
from automations.model.definition.check import Check
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import Dataset, named
from automations.people import access
from automations.support.errors import Invalid, NotFound
from automations.support.text import clipped

MAX_TABLE_NAMES = 400  # characters, in what the model is told with every message
MIN_TABLE_NAMES = 30  # for each dataset
NO_DATA = (
    "There is no dataset that can be used here. Share a spreadsheet with me and press “Use as a dataset”, "
    "or add one in Home, under Data. "
    "A private one can be used only where it was shared, or in a direct message."
)


async def usable(exchange: Exchange) -> list[Dataset]:
    every = await datasets.listed(exchange.service, exchange.actor)
    return [one for one in every if await access.may_quote(exchange.service, one, exchange.turn.place)]


def table_names(exchange: Exchange) -> str:
    """Each dataset is named, however many tables the one before it has."""

    def listed(dataset: Dataset) -> str:
        names = clipped(", ".join(one.full_name for one in dataset.tables[:MAX_TABLE_NAMES]), room)
        return f"{dataset.name} ({counted(len(dataset.tables), 'table')}: {names})"

    room = max(MAX_TABLE_NAMES // (len(exchange.datasets) or 1), MIN_TABLE_NAMES)
    return clipped("; ".join(map(listed, exchange.datasets)), 4 * MAX_TABLE_NAMES)


async def check_for(exchange: Exchange, call: DraftCall, before: Check | None, assumed: list[str]) -> Check:
    given = call.check or CheckFields()
    if call.add_tasks or call.channels or call.add_sources or call.references or call.notebook:
        raise Invalid("A data check has no tasks, and reads only its datasets.")
    data: dict[str, Any] = dict(before or {"template": DEFAULT_TEMPLATE}) | given.model_dump(
        exclude_none=True
    )
    if goal := given.goal or call.instruction:
        data["goal"] = exchange.style.changed_goal(exchange, before.goal, goal) if before else goal
    if not data.get("goal"):
        raise Question("What should it check, and from what level does that need attention?")
    if call.save_to:
        data["save_to"] = await references.notebook_named(exchange, call.save_to)
    data |= {name: None for name in call.clear or () if name in ("save_to", "template")}
    check = Check.model_validate(data)
    if before and not (goal or given.datasets is not None or given.rules):
        return check
    if not (found := list(exchange.datasets)):
        raise Question(NO_DATA)
    try:
        chosen = [named(found, name) for name in check.datasets] or [likeliest(found, check.goal)]
    except NotFound as error:
        raise Invalid(str(error)) from None
    check = check.but(datasets=tuple(one.name for one in chosen))
    return await exchange.style.with_rules(exchange, check, chosen, assumed)
