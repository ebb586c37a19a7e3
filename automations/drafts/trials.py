"""A trial, which is a Test or a Preview: a worker runs a spec that is not saved. Only its charge remains."""

from collections.abc import Iterable
from datetime import datetime, timedelta

from automations.model.definition.drafts import Draft
from automations.model.execution.results import File
from automations.model.execution.runs import Hold, Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place, privately
from automations.people import credits
from automations.runs import history
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Stale
from automations.support.values import Record, new_id

KEPT = timedelta(hours=1)  # if no worker comes; whoever asked has stopped waiting by then
OUTCOME_KEPT = timedelta(minutes=1)  # whoever waits for it asks several times a second
MAX_TRIES = 3  # a test that has outlived this many workers may be what kills them


class Trial(Record, stored_as="trial"):
    """A trial in progress, under its tester's id: a person has one at a time. Its run is in no history."""

    run: Run
    hold: Hold | None = None
    tries: int = 0
    place: Place | None = None  # where its outcome goes, if not privately to its tester
    repeats: bool = False  # it covers the period of a run that has been made
    awaited: bool = False  # its tester fetches the outcome, so that is posted nowhere


class Outcome(Record, stored_as="trial_outcome"):
    """Of a trial that is awaited. Its id is that of the trial's run."""

    card: Card


def unsaved_run(draft: Draft, actor: str, now: datetime) -> Run:
    return Run(
        id=f"{new_id()}-0",
        automation=draft.target.id if draft.target else "",
        version=0,
        spec=draft.spec,
        reach=draft.reach,
        keeper=actor,
        requester=draft.requester,
        timezone=draft.timezone,
        trigger="manual",
        due=now,
    )


async def queue(tx: Transaction, trial: Trial) -> None:
    if await tx.get(Trial, trial.id):
        raise Stale(
            "Your last test or preview has not finished. Its result will come to you; then try again."
        )
    tx.put(trial, kept=KEPT)
    tx.plan("trials", trial.id, tx.now)


async def busy(service: Service, actor: str) -> bool:
    return await service.store.get(Trial, actor) is not None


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
            hold = await credits.reserve_for_chat(service, tx, trial.run.spec.model, trial.id)
            tx.put(current.but(hold=hold), kept=KEPT)

    await service.transact(work)


async def settle(service: Service, trial: Trial, *, charge: bool, files: Iterable[File]) -> None:
    """End one task of several. No run will list its files, so they go."""

    async def work(tx: Transaction) -> None:
        history.discard(tx, files)
        current = await tx.get(Trial, trial.id)
        if current and current.run.id == trial.run.id and current.hold:
            credits.settle(tx, current.hold, charge_to=credits.CHAT if charge else None)
            tx.put(current.but(hold=None), kept=KEPT)

    await service.transact(work)


async def finish(
    service: Service, trial: Trial, card: Card, *, charge: bool, instead: Card | None = None
) -> None:
    """With `instead`, that is shown at the trial's place, and the card goes privately."""

    async def work(tx: Transaction) -> None:
        current = await tx.get(Trial, trial.id)
        if current is None or current.run.id != trial.run.id:
            return
        if current.hold:
            credits.settle(tx, current.hold, charge_to=credits.CHAT if charge else None)
        tx.remove(Trial, trial.id)
        tx.plan("trials", trial.id, None)
        if trial.awaited:
            tx.put(Outcome(id=trial.run.id, card=card), kept=OUTCOME_KEPT)
            return
        if trial.place:
            outbox.post(tx, trial.place, instead or card, private_to=trial.run.reach.channels)
        if instead or not trial.place:
            outbox.post(tx, privately(trial.id), card, private_to=trial.run.reach.channels)

    await service.transact(work)
