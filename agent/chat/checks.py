"""Drafting a data check in chat. The model is shown only datasets that everyone in the conversation may see."""

import re
from typing import Any

from agent.chat import references
from agent.chat.exchange import Exchange, Question
from agent.chat.tools import CheckFields, DataCall, DraftCall
from agent.local.pinning import pinned
from agent.local.questions import Questioner, likeliest
from automations.checks import datasets, validation
from automations.checks.reports.report import DEFAULT_TEMPLATE
from automations.model.definition.spec import Check
from automations.model.workspace.datasets import BadQuery, Dataset, Result, described, named
from automations.people import access
from automations.support.errors import Invalid, NotFound

MAX_TABLE_NAMES = 400  # characters, in what the model is told with every message
NO_DATA = (
    "There is no dataset that can be used here. Share a spreadsheet with me and press “Use as a dataset”, "
    "or add one in Home, under Data. "
    "A private one can be used only where it was shared, or in a direct message."
)
ANY_AT_ALL = "Any at all needs attention. Give me a threshold if a few are fine."


async def usable(exchange: Exchange) -> list[Dataset]:
    if exchange.datasets is None:
        every = await datasets.listed(exchange.service, exchange.actor)
        exchange.datasets = [
            one for one in every if await access.may_quote(exchange.service, one, exchange.turn.place)
        ]
    return exchange.datasets


async def table_names(exchange: Exchange) -> str:
    listed = (
        f"{one.name} ({', '.join(table.name for table in one.tables)})" for one in await usable(exchange)
    )
    return "; ".join(listed)[:MAX_TABLE_NAMES]


async def describe(exchange: Exchange, call: DataCall) -> str:
    if not (found := await usable(exchange)):
        raise NotFound(NO_DATA)
    exchange.exposed = True
    return described([named(found, call.dataset)] if call.dataset else found, exchange.room // 2)


async def check_for(exchange: Exchange, call: DraftCall, before: Check | None, assumed: list[str]) -> Check:
    given = call.check or CheckFields()
    if call.add_tasks or call.channels or call.add_sources or call.references or call.notebook:
        raise Invalid("A data check has no tasks, and reads only its datasets.")
    data: dict[str, Any] = dict(before or {"template": DEFAULT_TEMPLATE}) | given.model_dump(
        exclude_none=True
    )
    if goal := given.goal or call.instruction:
        # The local model gives only the words of a change, such as a new threshold.
        data["goal"] = f"{before.goal}\n{exchange.request}" if before and exchange.questioner else goal
    if not data.get("goal"):
        raise Question("What should it check, and from what level does that need attention?")
    if call.save_to:
        data["save_to"] = await references.notebook_named(exchange, call.save_to)
    data |= {name: None for name in call.clear or () if name in ("save_to", "template")}
    check = Check.model_validate(data)
    if before and not (goal or given.datasets is not None or given.rules):
        return check
    if not (found := await usable(exchange)):
        raise Question(NO_DATA)
    try:
        chosen = [named(found, name) for name in check.datasets] or [likeliest(found, check.goal)]
    except NotFound as error:
        raise Invalid(str(error)) from None
    check = check.but(datasets=tuple(one.name for one in chosen))
    if exchange.questioner:
        return await _pinned(exchange, exchange.questioner, check, likeliest(chosen, check.goal), assumed)
    for rule in check.rules:
        try:
            await validation.today(exchange.service, exchange.actor, check, rule, None)
        except BadQuery as error:
            raise Invalid(f"The rule “{rule.name}” cannot be used. {error}") from None
    return check


def goal_in(request: str, when: str) -> str:
    """The person's own words without their schedule, since a small model's retelling loses conditions."""
    rest = (
        re.sub(re.escape(when.strip()), " ", request, count=1, flags=re.IGNORECASE)
        if when.strip()
        else request
    )
    rest = " ".join(rest.replace("@Daybook", " ").split()).strip(" ,;:")
    return rest[:1].upper() + rest[1:]


async def _pinned(
    exchange: Exchange, questioner: Questioner, check: Check, dataset: Dataset, assumed: list[str]
) -> Check:
    async def ask(sql: str, limit: int) -> Result:
        return await datasets.query(
            exchange.service, exchange.actor, sql, datasets=[dataset.name], limit=limit
        )

    try:
        rule = await pinned(questioner, dataset, check.goal, ask)
    except Invalid as error:
        raise Question(f"{error} Which table and columns is it about? Keep to one concern.") from None
    if (rule.comparison, rule.limit) == (">", 0):
        assumed.append(ANY_AT_ALL)
    return check.but(rules=(rule,))
