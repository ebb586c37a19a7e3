"""What a worker reports about a run. Each report presents the token that its claim was given."""

from dataclasses import replace
from datetime import datetime

from automations.model.definition.automation import Automation
from automations.model.execution import progress
from automations.model.execution.progress import Barred, Began, Checked, Claimed, Done, Event, Funded
from automations.model.execution.results import Result
from automations.model.execution.runs import Hold, Run
from automations.model.workspace.credits import month_of
from automations.model.workspace.members import Policy
from automations.people import credits
from automations.runs import engine, history, rotation, tracked, verdicts
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure
from automations.support.values import new_id


async def claim(service: Service, id: str, leased_until: datetime) -> Run | None:
    """Start or resume a run that was taken from the agenda. None if there is nothing for this worker to do."""

    async def work(tx: Transaction) -> Run | None:
        if tx.now >= leased_until:  # this worker stalled, and another may be running it by now
            return None
        committed = layout.committed_credits(month_of(tx.now))
        await tx.fetch(layout.record_key(Run, id), layout.record_key(Policy, "workspace"), committed)
        return await claimed(service, tx, id)

    return await service.transact(work)


async def claimed(service: Service, tx: Transaction, id: str) -> Run | None:
    run = await tx.get(Run, id)
    if run is None or run.finished:
        tx.plan("runs", id, None)
        return None
    if run.answers_close and run.answers_close > tx.now:  # a last renewal of its lease brought it forward
        tx.plan("runs", id, run.answers_close)
        return None
    return await _onward(service, tx, await engine.apply(service, tx, run, Claimed(new_id())))


async def report(service: Service, held: Run, event: Event) -> Run | None:
    """Record an event, and begin the next task if it is time. None once the run is no longer this worker's."""

    async def work(tx: Transaction) -> Run | None:
        await tx.fetch(layout.record_key(Run, held.id), layout.record_key(Automation, held.automation))
        run = await tx.get(Run, held.id)
        if run is None or run.token != held.token:
            if isinstance(event, Done):
                history.discard(tx, set(event.result.files) - set(run.files if run else ()))
            return None
        happened = event
        if isinstance(event, Done) and event.result.report:
            happened = Done(await verdicts.concluded(tx, run, event.result), event.usage)
        elif isinstance(event, Done):
            run, result = await tracked.concluded(tx, run, event.result)
            happened = Done(await rotation.concluded(tx, run, result, event.leavers), event.usage)
        if isinstance(happened, Done):
            happened = replace(happened, result=await _without_deleted(tx, happened.result))
        run = await engine.apply(service, tx, run, happened)
        return await _onward(service, tx, run) if run.token else None

    return await service.transact(work)


async def fund(service: Service, held: Run) -> None:
    """Set aside the price of a data check's model, or raise why it cannot be used."""

    async def work(tx: Transaction) -> None:
        run = await tx.get(Run, held.id)
        if run is None or run.token != held.token:
            raise Failure("The run is no longer this worker's.", permanent=True)
        if not (run.hold and run.hold.credits):
            await engine.apply(
                service, tx, run, Funded(await credits.quote(service, tx, run.spec.model, run.payer))
            )

    await service.transact(work)


async def check(service: Service, id: str) -> None:
    """End a run that is long past its limit, or that nobody started in time."""

    async def work(tx: Transaction) -> None:
        run = await tx.get(Run, id)
        if run:
            run = await engine.stop(service, tx, run, Checked())
        tx.plan("deadlines", id, run.overdue_at if run else None)

    await service.transact(work)


async def stopped(service: Service) -> set[str]:
    """The runs that were ended from outside in the last minutes."""
    return set(await layout.STOPPED.between(service.store))


async def _without_deleted(tx: Transaction, result: Result) -> Result:
    """A message may have been deleted since the task read it."""
    marks = {message: layout.deleted_message(*message) for message in result.messages}
    await tx.fetch(*marks.values())
    deleted = {message for message, mark in marks.items() if await tx.text(mark)}
    return result.without_messages(deleted) if deleted else result


async def _onward(service: Service, tx: Transaction, run: Run) -> Run | None:
    if progress.between_tasks(run) and run.spec.check:
        began = Began(Hold(credits=0, month=month_of(tx.now)), service.catalogue.is_local(run.spec.model))
        run = await engine.apply(service, tx, run, began)
    elif progress.between_tasks(run):
        try:
            if run.computed or any(not task.needs_model for task in run.spec.tasks[len(run.tasks) :][:1]):
                event: Event = Began(Hold(credits=0, month=month_of(tx.now)))
            else:
                event = Began(await credits.quote(service, tx, run.spec.model, run.payer))
        except Failure as failure:
            if not failure.permanent:
                raise
            event = Barred(failure)
        run = await engine.apply(service, tx, run, event)
    return run if run.status == "running" else None
