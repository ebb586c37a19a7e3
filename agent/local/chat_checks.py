"""Drafting a data check in chat with the small local model."""

import re

from agent.chat.exchange import Exchange, Question
from agent.local.pinning import pinned
from agent.local.questions import Questioner
from automations.checks import datasets
from automations.model.definition.check import Check
from automations.model.workspace.datasets import Dataset, Result
from automations.support.errors import Invalid

ANY_AT_ALL = "Any at all needs attention. Give me a threshold if a few are fine."


def goal_in(request: str, when: str) -> str:
    """The person's own words without their schedule, since a small model's retelling loses conditions."""
    rest = (
        re.sub(re.escape(when.strip()), " ", request, count=1, flags=re.IGNORECASE)
        if when.strip()
        else request
    )
    rest = " ".join(rest.replace("@Daybook", " ").split()).strip(" ,;:")
    return rest[:1].upper() + rest[1:]


async def with_pinned_rule(exchange: Exchange, check: Check, dataset: Dataset, assumed: list[str]) -> Check:
    async def ask(sql: str, limit: int) -> Result:
        return await datasets.query(
            exchange.service, exchange.actor, sql, datasets=[dataset.name], limit=limit
        )

    try:
        rule = await pinned(
            Questioner(exchange.models, exchange.model, exchange.meter), dataset, check.goal, ask
        )
    except Invalid as error:
        raise Question(f"{error} Which table and columns is it about? Keep to one concern.") from None
    if (rule.comparison, rule.limit) == (">", 0):
        assumed.append(ANY_AT_ALL)
    return check.but(rules=(rule,))
