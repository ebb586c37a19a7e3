"""Test: a check that is not saved is run once by a worker, for one person. Only a credit's charge remains."""

from datetime import datetime, timedelta

from automations.cards.card import Card
from automations.drafts import Draft
from automations.errors import Stale
from automations.places import privately
from automations.runs import Hold, Run
from automations.service import credits, outbox
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.values import Record, new_id
from automations.workspace.members import Member

KEPT = timedelta(hours=1)  # if no worker comes; whoever asked has stopped waiting by then
MAX_TRIES = 3  # a test that has outlived this many workers may be what kills them


class Trial(Record):
    """Its id is its tester's, who has one test at a time. Its run is never stored as one."""

    run: Run
    hold: Hold | None = None
    tries: int = 0


def unsaved_run(draft: Draft, member: Member, now: datetime) -> Run:
    return Run(
        id=f"{new_id()}-0",
        automation="",
        version=0,
        spec=draft.spec,
        reach=draft.reach,
        keeper=member.id,
        timezone=member.timezone,
        trigger="manual",
        due=now,
    )


async def queue(tx: Transaction, trial: Trial) -> None:
    if await tx.get(Trial, trial.id):
        raise Stale("Your last test has not finished. Its result will come to you; then try again.")
    tx.put(trial, kept=KEPT)
    tx.plan("trials", trial.id, tx.now)


async def take(service: Service, id: str) -> Trial | None:
    async def work(tx: Transaction) -> Trial | None:
        if trial := await tx.get(Trial, id):
            tx.put(trial := trial.but(tries=trial.tries + 1), kept=KEPT)
        else:
            tx.plan("trials", id, None)
        return trial

    return await service.transact(work)


async def fund(service: Service, trial: Trial) -> None:
    """Set a model's price aside, or raise why it cannot be used."""

    async def work(tx: Transaction) -> None:
        current = await tx.get(Trial, trial.id)
        if current and current.run.id == trial.run.id and current.hold is None:
            credits.reserve(service, tx, hold := await credits.quote(service, tx, trial.run.spec.model))
            tx.put(current.but(hold=hold), kept=KEPT)

    await service.transact(work)


async def finish(service: Service, trial: Trial, card: Card, *, charge: bool) -> None:
    async def work(tx: Transaction) -> None:
        current = await tx.get(Trial, trial.id)
        if current is None or current.run.id != trial.run.id:
            return
        if current.hold:
            credits.settle(tx, current.hold, charge_to=credits.CHAT if charge else None)
        tx.remove(Trial, trial.id)
        tx.plan("trials", trial.id, None)
        outbox.post(tx, privately(trial.id), card, private_to=trial.run.reach.private_to)

    await service.transact(work)
