"""Commits a run's transitions together with their effects: note, charge, deliveries, notices, the next run."""

from datetime import datetime, timedelta

from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.execution import progress
from automations.model.execution.events import RunMoved
from automations.model.execution.progress import Cancelled, Ended, Event, Reserve, SaveNote, Settle
from automations.model.execution.runs import MAX_WAIT, Receipt, Review, Run
from automations.model.messaging.places import OPERATOR, Place, privately
from automations.model.workspace.audit import DAYBOOK
from automations.model.workspace.credits import month_of
from automations.people import audit, credits
from automations.runs import backlog, history, noting, outages, verdicts
from automations.runs.cards import results, reviews
from automations.runs.cards.triggers import completed_card
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import NotFound
from automations.support.waiting import PERSON

EARLIEST_ZONE = timedelta(hours=26)  # the most by which one zone's clocks are ahead of another's
STOPPED_KEPT = timedelta(minutes=2)  # a worker that has not looked for this long has lost its leases anyway
ONE_DOWNTIME = timedelta(minutes=1)  # slots that are found missed this close together share a notice
INCIDENT_KEPT = timedelta(days=35)  # after its last failure, so that a monthly run does not report it twice
INCIDENT_OVER = timedelta(minutes=15)  # after a success, so that a flapping provider is one incident


async def stored(tx: Transaction, id: str) -> Automation:
    automation = await tx.get(Automation, id)
    if automation is None:
        raise NotFound("That automation has been deleted.")
    return automation


def arm(tx: Transaction, automation: Automation) -> Automation:
    """Store an automation whose next firing may have moved."""
    tx.put(automation)
    tx.plan("due", automation.id, automation.next_run or automation.wakes_at)
    if automation.spec.asks_in_local_time:
        tx.plan("polls", automation.id, automation.next_run and automation.next_run - EARLIEST_ZONE)
    backlog.wake(tx, automation)
    return automation


async def enqueue(
    tx: Transaction, automation: Automation, due: datetime, *, by: str | None = None, event: bool = False
) -> Run:
    """Make a pending run. It starts if nothing is in its way, and otherwise waits its turn."""
    automation, run = rules.with_run(automation, due, by=by, event=event)
    tx.put(run)
    await promote(tx, automation, at=run.due)
    return await tx.get(Run, run.id) or run


async def promote(tx: Transaction, automation: Automation, *, at: datetime) -> Automation:
    """Store the automation, having given waiting runs their turn while the way is clear."""
    while automation.waiting and rules.way_is_clear(automation):
        waiting = await tx.get(Run, automation.waiting[0])
        assert waiting, "a waiting run is never trimmed"
        automation, run = rules.with_turn(automation, waiting, at)
        tx.put(run)
        tx.plan("runs", run.id, min(at, tx.now))
        tx.plan("deadlines", run.id, run.overdue_at)
    tx.put(automation)
    return automation


async def apply(service: Service, tx: Transaction, before: Run, event: Event) -> Run:
    run, effects = progress.advance(before, event, tx.now)
    if run is before:
        return run
    tx.put(run)
    if run.overdue_at != before.overdue_at or run.status != before.status:
        tx.plan("deadlines", run.id, run.overdue_at)
    if run.status != before.status:
        tx.events.append(RunMoved(run))
    if run.answers_close:
        tx.plan("runs", run.id, run.answers_close)
    outages.track(tx, before, run)
    if run.wait != before.wait or (isinstance(event, progress.Erred) and not run.finished):
        await _show_wait(tx, run, event)
    for effect in effects:
        match effect:
            case Reserve():
                credits.reserve(service, tx, effect.hold)
            case Settle():
                credits.settle(tx, effect.hold, charge_to=run.automation if effect.charge else None)
            case SaveNote() if not run.spec.review_before_posting:
                noting.save(tx, run, effect.task)
            case Ended():
                run = await _ended(service, tx, run)
    return run


async def stop(service: Service, tx: Transaction, run: Run, event: Event) -> Run:
    """Apply an event from outside the run's worker, and have that worker drop the run if it has ended."""
    after = await apply(service, tx, run, event)
    if run.status == "running" and after.finished:
        layout.STOPPED.put(tx, run.id, tx.now.timestamp())
        layout.STOPPED.drop_up_to(tx, (tx.now - STOPPED_KEPT).timestamp())
        layout.STOPPED.expire(tx, STOPPED_KEPT)
    return after


async def cancel_all(service: Service, tx: Transaction, automation: Automation, reason: str) -> Automation:
    # Those waiting go first, or each would be given its turn.
    for id in (*automation.waiting, *automation.active):
        if run := await tx.get(Run, id):
            await stop(service, tx, run, Cancelled(reason))
    return await stored(tx, automation.id)


async def pause_itself(
    service: Service, tx: Transaction, automation: Automation, reason: str, *, keeper_gone: bool = False
) -> None:
    automation = arm(tx, automation.but(status="paused", status_reason=reason, next_run=None))
    automation = await cancel_all(service, tx, automation, "The automation paused itself.")
    audit.log(
        tx, DAYBOOK, "paused", automation.id, f"{automation.name}: {reason}", automation.reach.private_to
    )
    card = results.paused_card(automation, keeper_gone=keeper_gone)
    outbox.tell_owners(tx, automation, card)
    if keeper_gone and not await tx.text(layout.leaver_announced(automation.keeper.id)):
        outbox.post(tx, Place(kind="owners"), card, private_to=automation.reach.private_to)


def tell_if_ended(tx: Transaction, before: Automation, after: Automation) -> bool:
    """Whether the automation has just ended. Its owners hear why, since its last run may well have been quiet."""
    just_completed = after.status == "completed" and before.status != "completed"
    ended = just_completed and bool(after.status_reason)
    if ended:
        resumable = rules.rearmed(after.but(active=(), waiting=()), tx.now).status == "active"
        outbox.tell_owners(tx, after, completed_card(after, resumable=resumable))
    return ended


async def _show_wait(tx: Transaction, run: Run, event: Event) -> None:
    """A wait shows in lists of automations, and whoever started the run hears of it at once."""
    automation = await stored(tx, run.automation)
    tx.put(rules.with_wait(automation, run))
    reason = run.wait and run.wait.reason
    if isinstance(event, progress.Erred) and (event.failure.retry_after or 0) > PERSON.seconds:
        reason = str(event.failure)
    if reason and run.started_by and await tx.once(f"waiting:{run.id}", MAX_WAIT):
        card = results.waiting_card(run, reason)
        outbox.post(tx, privately(run.started_by), card, private_to=run.reach.channels)


async def _ended(service: Service, tx: Transaction, run: Run) -> Run:
    tx.plan("runs", run.id, None)
    layout.condensed(run.id).delete(tx)
    before = await stored(tx, run.automation)
    tx.put(run := _held(tx, run, before) or _delivered(tx, run, before))
    automation = await history.trimmed(tx, rules.after_run(before, run))
    _tell_starter(tx, run, before, automation)
    await verdicts.lapsed(tx, run)
    if run.set_off_by or automation.spec.trigger:
        await backlog.settle(tx, automation, run)
    if tell_if_ended(tx, before, automation):
        backlog.clear(tx, automation.id)
        await cancel_all(service, tx, arm(tx, automation), "The automation was completed.")
        return run
    if rules.must_pause(automation, run):
        await pause_itself(service, tx, automation, run.reason or "", keeper_gone=run.cause == "access")
        return run
    await promote(tx, automation, at=tx.now)
    if automation.failing != before.failing:
        outbox.tell_owners(
            tx, automation, (results.failure_card if automation.failing else results.recovery_card)(run)
        )
    elif run.cause == "late" and not (before.missed_at and tx.now - before.missed_at < ONE_DOWNTIME):
        outbox.tell_owners(tx, automation, results.missed_card(run))
    elif run.wanted and not run.spec.destinations and before.recent[-1:] != (run.status,):  # no post says so
        outbox.tell_owners(tx, automation, results.ending_card(run).but(buttons=results.allow_buttons(run)))
    await _track_incident(tx, run)
    return run


def _tell_starter(tx: Transaction, run: Run, before: Automation, after: Automation) -> None:
    """Whoever pressed Run now hears how it went, if nothing else will say. The operator's doors follow the run."""
    starter = run.started_by
    if not starter or starter == OPERATOR or run.deliveries or run.review or run.status == "cancelled":
        return
    failed = run.status in ("failed", "timed_out")
    if failed and starter in after.owners and (not before.failing or rules.must_pause(after, run)):
        return
    place = run.asked_in if run.asked_in and not failed else privately(starter)
    if place.kind != "web":
        private_to = run.reach.channels if place.kind == "dm" else ()
        outbox.post(tx, place, results.unposted_card(run), private_to=private_to)


def deliver(tx: Transaction, run: Run, place: Place) -> Receipt:
    if place.kind != "email":
        card = results.result_card(run)
        if place.kind == "dm" and place.id not in (run.keeper, run.requester and run.requester.id):
            card = results.with_way_out(card, run, "opt_out")
        return outbox.post(tx, place, card, run=run.id)
    card = results.result_card(run) if run.status == "succeeded" or run.report else results.ending_card(run)
    return outbox.post(tx, place, card, run=run.id, private_to=run.reach.private_to)


def released(tx: Transaction, run: Run, automation: Automation) -> Run:
    """Save and send what review had held back."""
    for index, (task, result) in enumerate(zip(run.spec.tasks, run.results, strict=True)):
        if task.save_to and not result.quiet:
            noting.save(tx, run, index)
    return _delivered(tx, run, automation)


def _held(tx: Transaction, run: Run, automation: Automation) -> Run | None:
    if not (run.spec.review_before_posting and run.status in ("succeeded", "needs_attention") and run.output):
        return None
    run = run.but(review=Review(reviewers=tuple(automation.owners)))
    outbox.tell_reviewers(tx, run, reviews.review_card(run))
    return run


def _delivered(tx: Transaction, run: Run, automation: Automation) -> Run:
    places: list[Place] = []
    silent = not run.report.news if run.report else run.quiet or _repeats_a_gap(run)
    if run.status in ("succeeded", "needs_attention") and (run.spec.say_nothing_new or not silent):
        places += [one for one in run.spec.destinations if one.id not in automation.opted_out]
        _to_subscribers(tx, run, automation)
        if automation.builtin and automation.builtin.declaration.to_owners and not run.reach.private_to:
            places.append(Place(kind="owners"))
    elif run.report and run.started_by:  # they are waiting for an answer, and nobody else needs one
        places.append(privately(run.started_by))
    creator = automation.requester
    if run.spec.email_result and creator.id != OPERATOR and run.status != "cancelled" and not silent:
        places.append(Place(kind="email", id=creator.id, name=creator.name))
    return run.but(deliveries=tuple(deliver(tx, run, place) for place in places)) if places else run


def _to_subscribers(tx: Transaction, run: Run, automation: Automation) -> None:
    """They have no receipts, so that one person's lost access is not the automation's trouble."""
    sent = {place.id for place in run.spec.destinations}
    if people := [id for id in automation.subscribers if id not in sent]:
        card = results.with_way_out(results.result_card(run).but(mentions=()), run, "unsubscribe")
        for id in people:
            outbox.post(tx, privately(id), card, routine=True)


def _repeats_a_gap(run: Run) -> bool:
    """Whether all that it has to say is that a source still cannot be read, which an earlier post said."""
    unread = {source for result in run.results for source, at in result.behind.items() if at < run.due}
    idle = all(result.quiet for result in run.results) and not run.usage.model_calls
    return idle and run.trigger == "schedule" and bool(unread) and unread <= run.behind.keys()


async def _track_incident(tx: Transaction, run: Run) -> None:
    """Tell the workspace's Owners, once, about trouble that is no one automation's."""
    provider = f"provider:{run.spec.model or ''}"
    if run.cause in ("provider", "credits") and run.waited < outages.LASTING:  # or they have heard already
        incident = provider if run.cause == "provider" else f"credits:{month_of(tx.now)}"
        if await tx.once(incident, INCIDENT_KEPT):
            outbox.post(tx, Place(kind="owners"), results.incident_card(run.reason or ""))
    elif run.status == "succeeded" and run.usage.model_calls:
        layout.once(provider).expire_within(tx, INCIDENT_OVER)
