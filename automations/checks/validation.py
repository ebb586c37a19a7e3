"""What resolving a data check's spec looks up: its datasets, its template and today's values."""

import asyncio
from collections.abc import Sequence

from automations.checks import datasets
from automations.model.checks import rules
from automations.model.checks.report import Value
from automations.model.definition.check import Check, Rule
from automations.model.definition.fields import MAX_LISTED
from automations.model.workspace.datasets import BadQuery, Dataset, named
from automations.model.workspace.members import Member
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

TODAY_SECONDS = 10  # someone is waiting for the card; a run allows a query longer


async def datasets_for(service: Service, check: Check, people: Sequence[Member]) -> list[Dataset]:
    """With none named, those of the whole workspace: a private one is never read unless it was chosen."""
    visible = await datasets.listed(service, people[0].id)
    for person in people[1:]:
        visible = await access.seen_datasets(service, person, visible)
    if check.datasets:
        return list({one.id: one for one in (named(visible, name) for name in check.datasets)}.values())
    shared = [one for one in visible if not one.private_to]
    if not visible:
        raise Invalid(
            "There is no dataset to check. Add one in Home, under Data, or with `daybook dataset add`."
        )
    if not 0 < len(shared) <= MAX_LISTED:
        raise Invalid("Name the datasets that it reads.")
    return shared


async def today(service: Service, actor: str, check: Check, rule: Rule, timezone: str | None) -> Value:
    """Raises `BadQuery` for a query that could never give a number. No row, or NULL, may only be today's."""
    value = rules.unmeasured(check, rule)
    try:
        async with asyncio.timeout(TODAY_SECONDS):
            result = await datasets.query(
                service, actor, rule.sql, datasets=check.datasets, limit=2, timezone=timezone
            )
    except TimeoutError:
        return value.but(error=f"It took over {TODAY_SECONDS} s here. Test gives it as long as a run does.")
    except (Failure, NotFound) as error:
        return value.but(error=str(error))
    try:
        return value.but(number=result.number())
    except BadQuery as error:
        if len(result.columns) == 1 and result.rows in ([], [[None]]):
            return value.but(error=str(error))
        raise
