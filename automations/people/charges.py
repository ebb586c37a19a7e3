"""The month's charges in credits, tokens and money, for each automation, person and model.

Money is recorded at each call, because a provider also bills for a run that fails or is cancelled.
"""

from collections import defaultdict
from dataclasses import dataclass, fields
from datetime import timedelta
from decimal import Decimal
from typing import NamedTuple

from automations.model.workspace.credits import Model, month_of
from automations.people import prices
from automations.people.prices import Tokens
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction

KEPT = timedelta(days=400)  # a year of months to look back on
PER_DOLLAR = 10**9  # Redis adds whole numbers exactly


class Payer(NamedTuple):
    account: str  # an automation's id, or `credits.CHAT`
    person: str
    model: str


ALL = Payer("total", "", "")


@dataclass(frozen=True)
class Cost:
    credits: int = 0
    tokens: int = 0
    nanodollars: int = 0
    unpriced: int = 0  # calls with no known price, or for which the provider counted no tokens

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(*(getattr(self, name) + getattr(other, name) for name in _AMOUNTS))

    def __sub__(self, other: "Cost") -> "Cost":
        return Cost(*(getattr(self, name) - getattr(other, name) for name in _AMOUNTS))

    @property
    def dollars(self) -> Decimal:
        return Decimal(self.nanodollars) / PER_DOLLAR

    @property
    def money(self) -> str:
        if not self.unpriced:
            return in_dollars(self.dollars)
        return f"{in_dollars(self.dollars)} + unknown" if self.nanodollars else "unknown"


_AMOUNTS = [field.name for field in fields(Cost)]


def in_dollars(amount: Decimal) -> str:
    return "under $0.01" if 0 < amount < Decimal("0.005") else f"${amount:,.2f}"


@dataclass(frozen=True)
class Bill:
    """Whom the calls of one task or chat message are charged to."""

    service: Service
    account: str
    person: str

    async def add(self, model: Model, name: str, tokens: Tokens | None) -> None:
        now = self.service.clock()
        price = prices.cost(model, name, tokens, now) if tokens else None
        cost = Cost(
            tokens=tokens.read + tokens.written if tokens else 0,
            nanodollars=round((price or 0) * PER_DOLLAR),
            unpriced=int(price is None),
        )

        async def work(tx: Transaction) -> None:
            record(tx, month_of(now), Payer(self.account, self.person, model.name), cost)

        await self.service.transact(work)


def record(tx: Transaction, month: str, payer: Payer, cost: Cost) -> None:
    charges = layout.charges(month)
    for name in _AMOUNTS:
        if amount := getattr(cost, name):
            for one in (payer, ALL):
                charges.add(tx, _field(name, one), amount)
    charges.expire_within(tx, KEPT)


async def total(service: Service, month: str) -> Cost:
    amounts = await layout.charges(month).get_many(service.store, [_field(name, ALL) for name in _AMOUNTS])
    return Cost(*(int(amount or 0) for amount in amounts))


async def by_payer(service: Service, month: str) -> dict[Payer, Cost]:
    found: dict[str, dict[str, int]] = defaultdict(dict)
    for field, amount in (await layout.charges(month).items(service.store)).items():
        name, _, payer = field.partition(" ")
        found[payer][name] = int(amount)
    costs = {Payer(*payer.split(" ", 2)): Cost(**amounts) for payer, amounts in found.items()}
    costs.pop(ALL, None)
    return costs


def _field(amount: str, payer: Payer) -> str:
    return " ".join((amount, *payer))  # only the model's name, which is last, can have a space
