"""What has been spent, month by month and by what."""

import asyncio
from contextlib import suppress
from datetime import UTC, date, datetime
from heapq import nlargest
from typing import NamedTuple

from automations.model.definition.automation import Automation
from automations.model.workspace.credits import month_of
from automations.people import credits, members
from automations.runs import browsing
from automations.store import layout
from automations.store.context import Service
from automations.support.errors import NotFound

MONTHS = 12  # the charges of about as many are kept


class Month(NamedTuple):
    first_day: date
    total: int
    chat: int


async def by_month(service: Service, actor: str) -> list[Month]:
    """Oldest first, up to this one."""
    await members.allowed(service, actor, "administer")
    now = service.clock().astimezone(UTC)
    last = now.year * 12 + now.month - 1

    async def month(number: int) -> Month:
        start = datetime(number // 12, number % 12 + 1, 1, tzinfo=UTC)
        total, chat = await layout.spend(month_of(start)).get_many(
            service.store, [credits.TOTAL, credits.CHAT]
        )
        return Month(start.date(), int(total or 0), int(chat or 0))

    return await asyncio.gather(*map(month, range(last - MONTHS + 1, last + 1)))


async def highest(service: Service, actor: str, *, limit: int) -> list[tuple[Automation | None, int]]:
    """This month's most costly automations. None stands for one that is deleted, or private."""
    owner = await members.allowed(service, actor, "administer")
    charges = await layout.spend(month_of(service.clock())).items(service.store)
    accounts = (account for account in charges if account not in (credits.TOTAL, credits.CHAT))

    async def seen(id: str) -> tuple[Automation | None, int]:
        with suppress(NotFound):
            return await browsing.find(service, owner, id), int(charges[id])
        return None, int(charges[id])

    return await asyncio.gather(*map(seen, nlargest(limit, accounts, key=lambda id: int(charges[id]))))
