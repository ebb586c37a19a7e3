"""The month's credits. Work sets its price aside before it starts, so that parallel runs cannot overspend."""

from datetime import timedelta

from automations.cards.results import credits_card
from automations.happenings import Charged
from automations.places import Place
from automations.runs import Hold
from automations.service import outbox
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.workspace.credits import WARN_AT, OutOfCredits, month_of

KEPT_SECONDS = 400 * 86_400  # a year of months to look back on
TOTAL = "total"
CHAT = "chat"


def committed_key(month: str) -> str:
    """The counter of credits that are spent or set aside."""
    return f"credits:{month}"


async def quote(service: Service, tx: Transaction, model: str | None) -> Hold:
    """The hold for one task or message, or a `Failure` that says why it may not start."""
    price, plan, month = service.catalogue.choose(model).price, service.catalogue.plan, month_of(tx.now)
    if await tx.number(committed_key(month)) + price > plan.monthly_credits:
        raise OutOfCredits(price, plan)
    return Hold(credits=price, month=month)


def reserve(service: Service, tx: Transaction, hold: Hold) -> None:
    if not hold.credits:  # free work goes ahead even when the allowance has been lowered below what is spent
        return
    if not hold.credits:  # what is free goes ahead even when the month is overspent
        return
    key = committed_key(hold.month)
    tx.at_most("GET", key, service.catalogue.plan.monthly_credits - hold.credits)
    tx.do("INCRBY", key, hold.credits)
    tx.do("EXPIRE", key, KEPT_SECONDS, "NX")


def settle(tx: Transaction, hold: Hold, *, charge_to: str | None) -> None:
    if not hold.credits:
        return
    committed, spend = committed_key(hold.month), f"spend:{hold.month}"
    if charge_to is None:
        tx.do("DECRBY", committed, hold.credits)
    else:
        tx.happenings.append(Charged(hold.credits, chat=charge_to == CHAT))
        for account in (charge_to, TOTAL):
            tx.do("HINCRBY", spend, account, hold.credits)
        tx.do("EXPIRE", spend, KEPT_SECONDS, "NX")


async def spent(service: Service, accounts: list[str]) -> list[int]:
    """This month's charges to each account: an automation's id, `CHAT` or `TOTAL`."""
    key = f"spend:{month_of(service.clock())}"
    return (
        [int(value or 0) for value in await service.store.call("HMGET", key, *accounts)] if accounts else []
    )


async def watch(service: Service) -> None:
    """Warn the Owners, once a month, when credits run low."""
    month, allowed = month_of(service.clock()), service.catalogue.plan.monthly_credits
    (total,) = await spent(service, [TOTAL])

    async def work(tx: Transaction) -> None:
        if await tx.once(f"low:{month}:{allowed}", timedelta(days=32)):
            outbox.post(tx, Place(kind="owners"), credits_card(total, allowed))

    if total and total >= allowed * WARN_AT:
        await service.transact(work)
