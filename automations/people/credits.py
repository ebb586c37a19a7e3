"""The month's credits. Work sets its price aside before it starts, so that parallel runs cannot overspend."""

import math
from datetime import timedelta

from automations.model.execution.events import Charged
from automations.model.execution.runs import Hold
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.model.workspace.credits import WARN_AT, OutOfCredits, month_of
from automations.model.workspace.members import Policy
from automations.people import charges, forecast, members
from automations.people.charges import KEPT, Cost, Payer, in_dollars
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure

TOTAL = "total"
CHAT = "chat"
# Of the month's credits, whatever the automations need: people have to be able to manage them.
CHAT_SHARE = 0.1
UNSCHEDULED_SHARE = 0.2  # kept for triggers, Run now, and automations that are yet to be set up
KEPT_FOR_AUTOMATIONS = (
    "Chat has used its share of this month's credits, and the rest is kept for automations. Buttons, forms "
    "and commands still work. Credits renew on the 1st, or whoever runs Daybook can raise the monthly allowance."
)


async def quote(service: Service, tx: Transaction, model: str | None, person: str) -> Hold:
    """The hold for one task or message, or a `Failure` that says why it may not start."""
    chosen, plan, month = service.catalogue.choose(model), service.catalogue.plan, month_of(tx.now)
    price, cap = chosen.price, (await tx.get(Policy, "workspace") or Policy()).monthly_cap
    if cap and not chosen.local and (await charges.total(service, month)).dollars >= cap:
        raise Failure(
            f"This month's spending has reached its cap of {in_dollars(cap)}. It starts again on the 1st, or an "
            "Owner can raise the cap.",
            permanent=True,
        )
    if price > (left := plan.monthly_credits - await tx.number(layout.committed_credits(month))):
        raise OutOfCredits(price, left)
    return Hold(credits=price, month=month, person=person, model=chosen.name)


async def reserve_for_chat(service: Service, tx: Transaction, model: str | None, person: str) -> Hold:
    """Set credits aside for a message or a preview.

    Beyond its own share, chat has only what automations will not need.
    """
    hold, allowed = await quote(service, tx, model, person), service.catalogue.plan.monthly_credits
    own, committed = layout.chat_credits(hold.month), layout.committed_credits(hold.month)
    counter, ceiling = own, math.ceil(allowed * CHAT_SHARE)
    if await tx.number(own) + hold.credits > ceiling:
        kept = await forecast.scheduled(service) + math.floor(allowed * UNSCHEDULED_SHARE)
        counter, ceiling = committed, allowed - kept
        if await tx.number(committed) + hold.credits > ceiling:
            raise Failure(KEPT_FOR_AUTOMATIONS, permanent=True)
    counter.require_at_most(tx, ceiling - hold.credits)
    own.add(tx, hold.credits)
    own.expire_within(tx, KEPT)
    reserve(service, tx, hold)
    return hold.but(chat=True)


def reserve(service: Service, tx: Transaction, hold: Hold) -> None:
    if not hold.credits:  # free work goes ahead even when the allowance has been lowered below what is spent
        return
    committed = layout.committed_credits(hold.month)
    committed.require_at_most(tx, service.catalogue.plan.monthly_credits - hold.credits)
    committed.add(tx, hold.credits)
    committed.expire_within(tx, KEPT)


def settle(tx: Transaction, hold: Hold, *, charge_to: str | None) -> None:
    if not hold.credits:
        return
    committed, spend = layout.committed_credits(hold.month), layout.spend(hold.month)
    if charge_to is None:
        committed.add(tx, -hold.credits)
        if hold.chat:
            layout.chat_credits(hold.month).add(tx, -hold.credits)
    else:
        tx.events.append(Charged(hold.credits, chat=charge_to == CHAT))
        for account in (charge_to, TOTAL):
            spend.add(tx, account, hold.credits)
        spend.expire_within(tx, KEPT)
        charges.record(tx, hold.month, Payer(charge_to, hold.person, hold.model), Cost(credits=hold.credits))


async def spent(service: Service, accounts: list[str]) -> list[int]:
    """This month's charges to each account: an automation's id, `CHAT` or `TOTAL`."""
    charges = await layout.spend(month_of(service.clock())).get_many(service.store, accounts)
    return [int(charge or 0) for charge in charges]


async def warn_if_low(service: Service) -> None:
    """Warn the Owners, once a month, when credits run low."""
    month, allowed = month_of(service.clock()), service.catalogue.plan.monthly_credits
    (total,) = await spent(service, [TOTAL])

    async def work(tx: Transaction) -> None:
        if await tx.once(f"low:{month}:{allowed}", timedelta(days=32)):
            outbox.post(tx, Place(kind="owners"), credits_card(total, allowed))

    if total and total >= allowed * WARN_AT:
        await service.transact(work)


async def warn_near_cap(service: Service) -> None:
    """Tell the Owners once when most of the month's cap is spent, and once when all of it is."""
    if not (cap := (await members.policy(service)).monthly_cap):
        return
    month = month_of(service.clock())
    used = (await charges.total(service, month)).dollars
    card = Card(
        title="Spending has reached its cap" if used >= cap else "Spending is near its cap",
        status=f"{in_dollars(used)} of this month's {in_dollars(cap)} is spent",
        footer=("At the cap, tasks and chat stop until the 1st. Change it on the Owners' page.",),
    )

    async def work(tx: Transaction) -> None:
        if await tx.once(f"cap:{month}:{cap}:{used >= cap}", timedelta(days=32)):
            outbox.post(tx, Place(kind="owners"), card)

    if used / cap >= WARN_AT:
        await service.transact(work)


def credits_card(spent: int, allowed: int) -> Card:
    return Card(
        title="Credits are running low",
        status=f"{spent:,} of this month's {allowed:,} credits are spent",
        footer=("Credits count uses of a model. When they run out, tasks and chat stop until the 1st.",),
    )
