"""Putting a task's question to people. Each person's question is one item of an agenda, so nothing waits in a worker.

Asking and nudging are each one commit with their message, which is why neither can happen twice.
"""

from collections.abc import Sequence
from datetime import timedelta
from functools import partial
from typing import Literal

from automations.asking import cards, readers, withdrawing
from automations.model.asking import questions as rules
from automations.model.asking.questions import Absence, Poll, Question, question_id
from automations.model.definition.ask import MAX_ASKED
from automations.model.definition.automation import Automation, with_run
from automations.model.execution.progress import Asked
from automations.model.execution.runs import MAX_LATENESS, Run
from automations.model.messaging.deliveries import Shown
from automations.model.messaging.places import Ref, privately
from automations.model.messaging.words import counted, moment
from automations.model.workspace.members import Policy
from automations.people import access, groups
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure
from automations.support.waiting import Waiter, on_behalf_of

ON_TIME = 0.2  # of the time to answer. A run that starts later than this gives people all of it
LOOK_AGAIN = timedelta(seconds=2)  # for the summary's post, which a late answer follows
PATIENCE_SECONDS = 300  # for Slack's allowance, when questions are planned ahead
RETRY = timedelta(minutes=1)

Standing = Literal["open", "closed", "off"]


async def begin(service: Service, run: Run) -> Asked:
    """Begin asking the question of the task in progress. Harmless when it is repeated."""
    await access.check_run(service, run)
    automation = await service.store.get(Automation, run.automation)
    if automation is None:
        raise Failure("The automation has been deleted.", permanent=True)
    questions = await _questions(service, automation, run, len(run.tasks) - 1)

    async def work(tx: Transaction) -> Poll:
        if poll := await tx.get(Poll, questions[0].poll):
            return poll
        people = tuple(one.person.id for one in questions)
        poll = Poll(id=questions[0].poll, run=run.id, people=people, closes_at=questions[0].closes_at)
        keep(tx, poll)
        await _plan(tx, questions)
        return poll

    poll = await service.transact(work)
    asked = "1 person" if len(poll.people) == 1 else f"{len(poll.people):,} people"
    return Asked(poll.closes_at, f"{asked} can answer until {moment(poll.closes_at, run.zone)}.")


async def look_ahead(service: Service, id: str) -> None:
    """Plan the questions of those for whom the time of this automation's next run comes before the run does.

    If it has been deleted, its questions are removed instead.
    """
    automation = await service.store.get(Automation, id)
    if automation is None:
        await _forget(service, id)
    questions, again = list[Question](), None
    if automation and (due := automation.next_run) and automation.spec.asks_in_local_time:
        run = with_run(automation, due)[1]
        try:
            with on_behalf_of(Waiter(due.timestamp(), PATIENCE_SECONDS)):
                await access.check_run(service, run)
                planned = await _questions(service, automation, run, 0)
            questions = [one for one in planned if service.clock() - MAX_LATENESS < one.ask_at < due]
        except Failure as failure:  # the run meets a lasting one too, and tells the owner
            again = None if failure.permanent else service.clock() + RETRY

    async def work(tx: Transaction) -> None:
        if await tx.get(Automation, id) != automation:
            tx.plan("polls", id, tx.now)
            return
        await _plan(tx, questions)
        tx.plan("polls", id, again)

    await service.transact(work)


async def attend(service: Service, id: str) -> None:
    """Do what is due for one question: ask it, nudge, or post a late answer."""

    async def work(tx: Transaction) -> None:
        tx.plan("questions", id, None)
        if (question := await tx.get(Question, id)) is None:
            return
        standing = await standing_of(tx, question)
        if standing == "closed" and question.unposted:
            await _post_late(tx, question)
        elif standing == "open" and tx.now < question.closes_at:
            at = question.nudge_at if question.asked_at else question.ask_at
            if at is None or at > tx.now:
                tx.plan("questions", id, at)
            else:
                await (_nudge if question.asked_at else _ask)(tx, question)

    await service.transact(work)


async def close(service: Service, id: str) -> list[Question]:
    """End the poll, and give its questions.

    An answer is either among these, or follows in the summary's thread.
    """

    async def work(tx: Transaction) -> Poll | None:
        if poll := await tx.get(Poll, id):
            keep(tx, poll.but(closed=True))
        return poll

    return await questions_of(service, await service.transact(work))


async def questions_of(service: Service, poll: Poll | None) -> list[Question]:
    ids = [question_id(poll.id, person) for person in poll.people] if poll else []
    return await service.store.get_many(Question, ids)


async def by_standing(service: Service, questions: Sequence[Question]) -> dict[str, list[Question]]:
    """The people who gave no answer, grouped by why. Nobody is called silent who never got the question."""
    reached = {one.id for one in await service.store.get_many(Shown, [key_of(one) for one in questions])}
    words = {"skipped": "Skipped", "away": "Away", "opted_out": "Opted out", "removed": "Removed by an Owner"}
    found: dict[str, list[Question]] = {
        name: [] for name in ("Did not reply", *words.values(), "Not reached")
    }
    for one in questions:
        if not one.parts:
            silence = "Did not reply" if key_of(one) in reached else "Not reached"
            found[words[one.excuse] if one.excuse else silence].append(one)
    return {name: some for name, some in found.items() if some}


async def standing_of(tx: Transaction, question: Question) -> Standing:
    """It is off once its run has been cancelled or has failed, or is no longer going to happen."""
    if poll := await tx.get(Poll, question.poll):
        run = await tx.get(Run, poll.run)
        over = run is None or (run.finished and run.status not in ("succeeded", "needs_attention"))
        return "off" if over or question.person.id not in poll.people else "closed" if poll.closed else "open"
    automation, policy = await tx.get(Automation, question.automation), await tx.get(Policy, "workspace")
    if automation is None or (policy and policy.paused):
        return "off"
    if not question.asked_at and question.version != automation.version:
        return "off"
    starting = automation.active and question.due <= tx.now < question.due + MAX_LATENESS
    return "open" if starting or automation.next_run == question.due else "off"


def keep(tx: Transaction, record: Poll | Question) -> None:
    tx.put(record, kept=max(record.closes_at + rules.KEPT - tx.now, timedelta(hours=1)))


def key_of(question: Question) -> str:
    """The key of the delivery that asks this question."""
    return f"question:{question.id}"


async def _questions(service: Service, automation: Automation, run: Run, index: int) -> list[Question]:
    task = run.spec.tasks[index]
    assert task.ask
    people = await groups.reachable(service, task.ask.people, task.ask.channels)
    if not 0 < len(people) <= MAX_ASKED:
        raise Failure(
            f"It can ask from 1 to {MAX_ASKED:,} people, and {task.ask.words} now makes "
            f"{counted(len(people), 'account')} that I can write to.",
            permanent=True,
            own=True,
        )
    now, scheduled = service.clock(), run.trigger == "schedule" and index == 0
    start = run.due if scheduled and now - run.due <= task.ask.wait * ON_TIME else now
    zones = {one.id: one.timezone or run.timezone for one in people}
    times = dict.fromkeys(zones.values(), start)
    if scheduled and task.ask.local_time:
        times = {zone: rules.same_time_in(zone, run.due.astimezone(run.zone)) for zone in times}
    seen_by = await readers.of(service, automation, run.spec, run.reach)
    poll, source = rules.poll_of(run, index), readers.source_of(seen_by, run.spec.name)
    closes_at = max(start, *times.values()) + task.ask.wait
    return [
        Question(
            id=question_id(poll, person.id),
            poll=poll,
            automation=run.automation,
            version=run.version,
            due=run.due,
            person=Ref(id=person.id, name=person.name),
            timezone=zones[person.id],
            title=run.spec.name,
            text=task.instruction,
            readers=source,
            readers_words=readers.words_for(seen_by, person.id),
            ask_at=times[zones[person.id]],
            closes_at=closes_at,
            minutes=task.ask.minutes,
            nudge=task.ask.nudge,
        )
        for person in people
    ]


async def _plan(tx: Transaction, questions: Sequence[Question]) -> None:
    await tx.fetch(*(layout.record_key(Question, one.id) for one in questions))
    for question in questions:
        layout.asked_by(question.automation).put(tx, question.id, question.closes_at.timestamp())
        known = await tx.get(Question, question.id)
        if known and known.asked_at:
            keep(tx, known.but(closes_at=question.closes_at))
        else:
            keep(tx, question)
            tx.plan("questions", question.id, question.ask_at)
    if questions:
        listed = layout.asked_by(questions[0].automation)
        listed.drop_up_to(tx, (tx.now - 2 * rules.KEPT).timestamp())
        listed.expire(
            tx, 3 * rules.KEPT
        )  # the longest wait, and the week that follows it, with room to spare


async def _forget(service: Service, automation: str) -> None:
    """Remove a deleted automation's questions, and so their answers."""
    listed = layout.asked_by(automation)

    async def work(ids: list[str], tx: Transaction) -> None:
        for id in ids:
            tx.remove(Question, id)
            tx.remove(Poll, id.rpartition(".")[0])
            tx.plan("questions", id, None)
            listed.remove(tx, id)

    while ids := await listed.highest(service.store, limit=MAX_ASKED):
        await service.transact(partial(work, ids))


async def _ask(tx: Transaction, question: Question) -> None:
    question = await _excused(tx, question)
    if not question.excuse:
        question, person = question.but(asked_at=tx.now), question.person.id
        outbox.post(tx, privately(person), cards.question_card(question), key=key_of(question), routine=True)
        asked = layout.questions(person)
        asked.put(tx, question.id, tx.now.timestamp())
        asked.drop_up_to(tx, (tx.now - 2 * rules.KEPT).timestamp())
        asked.expire(tx, 2 * rules.KEPT)
        tx.plan("questions", question.id, question.nudge_at)
    keep(tx, question)


async def _nudge(tx: Transaction, question: Question) -> None:
    question = await _excused(tx, question)
    if not question.excuse and await tx.get(Shown, key_of(question)):
        card, key = cards.nudge_card(question), f"{key_of(question)}:nudge"
        outbox.post(tx, privately(question.person.id), card, key=key, routine=True)
    keep(tx, question.but(nudge=False))


async def _excused(tx: Transaction, question: Question) -> Question:
    person = question.person.id
    automation, absence = await tx.get(Automation, question.automation), await tx.get(Absence, person)
    if automation and person in automation.opted_out:
        return question.but(excuse="opted_out")
    return question.but(excuse="away") if absence and absence.until > tx.now else question


async def _post_late(tx: Transaction, question: Question) -> None:
    """Wherever the summary went. One that is reviewed first is not bypassed: its reviewers get the answer."""
    poll = await tx.get(Poll, question.poll)
    run = poll and await tx.get(Run, poll.run)
    assert run
    if not run.finished or any(one.status == "pending" for one in run.deliveries):
        tx.plan("questions", question.id, tx.now + LOOK_AGAIN)
        return
    if not question.parts:  # it may have been withdrawn while the summary was being written
        await withdrawing.unquote(tx, question)
    card = cards.thread_card(question)
    places = [*run.threads, *(one.place for one in run.deliveries if one.place.kind == "terminal")]
    if run.spec.review_before_posting or not places:
        places, card = [privately(run.keeper)], card.but(title=question.title)
    for place in places if question.parts or question.posted else ():
        # As part of the run's result, it is checked against the audience that is there now.
        of_run = run.id if place.kind == "channel" else None

        outbox.post(
            tx, place, card, run=of_run, key=f"late:{question.id}:{place.id}", sources=(question.readers,)
        )
    keep(tx, question.but(unposted=False, posted=question.posted or bool(question.parts)))
