"""Telling the Owners of an outage: once when it has lasted, and once when it is over."""

from datetime import timedelta

from automations.model.execution.runs import MAX_WAIT, Run
from automations.model.messaging.card import Card, Row
from automations.model.messaging.places import Place
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction

LASTING = timedelta(minutes=5)  # most are over sooner, and nobody could have done anything
KEPT = timedelta(days=35)  # so that a monthly run can still end it
DOWN = 0


def track(tx: Transaction, before: Run, run: Run) -> None:
    """Take in a run's transition."""
    if run.wait and run.wait.outage:
        layout.STALLED.put(tx, run.id, (run.wait.since - run.waited).timestamp(), only="new")
        layout.STALLED.expire(tx, 2 * MAX_WAIT)
        layout.OUTAGE.put(tx, _model(run), DOWN, only="present")
    elif run.finished or len(run.results) > len(before.results):
        if run.waited:
            layout.STALLED.remove(tx, run.id)
        if run.status in ("succeeded", "needs_attention") and (run.usage.model_calls or run.waited):
            layout.OUTAGE.put(tx, _model(run), tx.now.timestamp(), only="present")


async def announce(service: Service) -> None:
    store = service.store

    async def work(tx: Transaction) -> None:
        told = await tx.text(layout.OUTAGE_TOLD)
        if told is None:
            held_up = await layout.STALLED.between(store, high=(tx.now - LASTING).timestamp())
            waiting = [run for run in await store.get_many(Run, held_up) if run.wait and run.wait.outage]
            if waiting:
                _began(tx, waiting, await layout.STALLED.size(store))
        elif await layout.OUTAGE.size(store, DOWN + 1) and not await layout.STALLED.size(store):
            layout.OUTAGE.delete(tx)
            layout.OUTAGE_TOLD.delete(tx)
            outbox.post(tx, Place(kind="owners"), _over_card())

    await service.transact(work)


def _began(tx: Transaction, runs: list[Run], count: int) -> None:
    for model in {_model(run) for run in runs}:
        layout.OUTAGE.put(tx, model, DOWN)
    layout.OUTAGE.expire(tx, KEPT)
    layout.OUTAGE_TOLD.set(tx, tx.now.isoformat(), kept=KEPT)
    reasons = list(dict.fromkeys(run.wait.reason for run in runs if run.wait))
    card = Card(
        title="Runs are waiting out an outage",
        status=f"{count:,} waiting, for {LASTING.seconds // 60} minutes or more",
        rows=(Row(label="Why", text="\n".join(reasons[:3]), warning=True),),
        footer=("Each waits for up to an hour. You will hear again when it is over.",),
    )
    outbox.post(tx, Place(kind="owners"), card)


def _over_card() -> Card:
    return Card(
        title="The outage is over",
        status="Runs are working again",
        footer=("If any gave up waiting, its owner was told, and its next run covers that period too.",),
    )


def _model(run: Run) -> str:
    return run.spec.model or "auto"
