"""What has been spent: month by month, and in one month by automation, person and model."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import NamedTuple

from automations.model.definition.automation import Automation
from automations.model.workspace.credits import month_of
from automations.model.workspace.members import Member
from automations.people import charges, credits, members
from automations.people.charges import Cost, Payer
from automations.runs import browsing
from automations.store import layout
from automations.store.context import Service

MONTHS = 12  # the charges of about as many are kept
CHAT, PRIVATE, DELETED, OTHERS = "Chat", "Private automations", "Deleted automations", "Others"
UNRECORDED = "Not recorded"  # credits that were charged by a release which kept no person or model
METHOD = "Money is worked out from the tokens that each provider counted, at its list price in US dollars."


class Month(NamedTuple):
    first_day: date
    cost: Cost
    chat: int  # credits


class Line(NamedTuple):
    name: str
    cost: Cost
    id: str = ""  # an automation's or a person's


class Statement(NamedTuple):
    month: str
    cost: Cost
    allowed: int  # credits
    cap: Decimal | None
    automations: list[Line]  # each list has the most costly first, and adds up to `cost`
    people: list[Line]
    models: list[Line]

    @property
    def money(self) -> str:
        return self.cost.money + (f", of a cap of {charges.in_dollars(self.cap)}" if self.cap else "")

    @property
    def tables(self) -> dict[str, list[Line]]:
        return {"Automation": self.automations, "Person": self.people, "Model": self.models}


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
        cost = await charges.total(service, month_of(start))
        return Month(start.date(), replace(cost, credits=int(total or 0)), int(chat or 0))

    return await asyncio.gather(*map(month, range(last - MONTHS + 1, last + 1)))


async def statement(
    service: Service, actor: str, month: str | None = None, *, limit: int | None = None
) -> Statement:
    """Of this month, or one such as "2027-01". Past the `limit`, each list has one line for the rest."""
    owner = await members.allowed(service, actor, "administer")
    month = month or month_of(service.clock())
    costs = await charges.by_payer(service, month)
    accounts = await layout.spend(month).items(service.store)
    accounts.pop(credits.TOTAL, None)
    recorded = _summed(costs, lambda payer: payer.account)
    for account, charged in accounts.items():
        if earlier := int(charged) - recorded[account].credits:
            costs[Payer(account, "", "")] = Cost(credits=earlier)

    async def person(id: str, cost: Cost) -> Line:
        return Line(f"@{(await members.member(service, id)).name}" if id else UNRECORDED, cost, id)

    by_account, by_person, by_model = (
        _costliest(_summed(costs, key), limit)
        for key in (lambda payer: payer.account, lambda payer: payer.person, lambda payer: payer.model)
    )
    whole = sum(costs.values(), Cost())
    tables = (
        await _automations(service, owner, by_account),
        await asyncio.gather(*(person(id, cost) for id, cost in by_person.items())),
        [Line(name or UNRECORDED, cost) for name, cost in by_model.items()],
    )
    cap = (await members.policy(service)).monthly_cap
    allowed = service.catalogue.plan.monthly_credits
    return Statement(month, whole, allowed, cap, *(_with_rest(lines, whole) for lines in tables))


def _summed(costs: dict[Payer, Cost], key: Callable[[Payer], str]) -> dict[str, Cost]:
    sums: dict[str, Cost] = defaultdict(Cost)
    for payer, cost in costs.items():
        sums[key(payer)] += cost
    return sums


def _costliest(costs: dict[str, Cost], limit: int | None) -> dict[str, Cost]:
    ranked = sorted(costs.items(), key=lambda pair: (-pair[1].nanodollars, -pair[1].credits, pair[0]))
    return dict(ranked[:limit])


def _with_rest(lines: list[Line], whole: Cost) -> list[Line]:
    rest = whole - sum((line.cost for line in lines), Cost())
    return [*lines, Line(OTHERS, rest)] if rest != Cost() else lines


async def _automations(service: Service, owner: Member, costs: dict[str, Cost]) -> list[Line]:
    stored = await service.store.get_many(Automation, [id for id in costs if id != credits.CHAT])
    names = {one.id: PRIVATE for one in stored} | {credits.CHAT: CHAT}
    seen = {one.id: one.name for one in await browsing.seen_by(service, owner, stored)}
    lines: dict[tuple[str, str], Cost] = defaultdict(Cost)
    for id, cost in costs.items():
        lines[(seen[id], id) if id in seen else (names.get(id, DELETED), "")] += cost
    return [Line(name, cost, id) for (name, id), cost in lines.items()]
