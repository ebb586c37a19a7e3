"""What people do with a question. It needs no role, asks no model and costs nothing."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

from automations import schedule as schedules
from automations.asking import cards, polls, recipients, withdrawing
from automations.model.asking import questions as rules
from automations.model.asking.questions import MAX_ANSWER, Absence, Part, Question, question_id
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import TURN_KEPT, Turn
from automations.model.messaging.deliveries import Shown
from automations.people import members
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, NotFound, Stale

RECENT = 20  # of a person's questions, among which a message's own is looked for
MAX_ABSENCE = timedelta(days=366)
OFF = "Answers to that are no longer being collected. Reply under its summary instead."
NO_QUESTION = "You have no question to answer."
# A whole message that does what one of the question's buttons does.
_SKIP = re.compile(r"(?:skip(?:ping)?|pass)(?: me)?(?: today| this time| this one)?")
_STOP = re.compile(r"stop(?: asking(?: me)?)?|opt out|unsubscribe")
_AWAY = re.compile(
    r"(?:i(?:['’]?m| am) )?(?:away|off|out|ooo|out of (?:the )?office|on (?:leave|holiday|vacation|pto))"
    r"(?: today| (?:until|till?) (?P<until>.{1,40}))?"
)


async def hear(service: Service, turn: Turn, *, addressed: bool) -> bool:
    """Take a direct message as an answer, if it is one. `addressed` is for one that mentions Daybook."""
    question = await _meant(service, turn, addressed)
    if question is None or not (text := "\n".join(filter(None, [turn.text, turn.quoted]))):
        return False
    part = Part(text=text, at=service.clock(), ts=turn.ts or "", conversation=turn.conversation)
    words, until = text.casefold().strip(" .!"), None
    if away := _AWAY.fullmatch(words):
        with suppress(Invalid):  # it is then an answer like any other
            until = return_time(away["until"] or "tomorrow", question.timezone, service.clock())

    async def work(tx: Transaction) -> None:
        if await tx.get(Turn, turn.id):  # Slack has sent it again
            return
        tx.put(turn.but(answered=True, text="", quoted=""), kept=TURN_KEPT)
        try:
            if until:
                card = await _away(service, tx, turn.actor, until, question.timezone)
            elif _STOP.fullmatch(words):
                card = await recipients.chosen(tx, question.automation, turn.actor, "opt_out")
            elif _SKIP.fullmatch(words):
                card = cards.skipped_card(await _change(tx, question.id, _skipping))
            elif not turn.place.thread and tx.now > question.closes_at + rules.JUST_LATE:
                held = await _change(tx, question.id, lambda one: one.but(unconfirmed=part))
                card = cards.late_card(held, part.ts)
            else:
                added = await _change(tx, question.id, lambda one: _answered(one, *one.parts, part))
                card = cards.taken_card(added, part.ts)
                card = card.but(
                    footer=("Files are not passed on, only your words.",) if turn.attachments else ()
                )
        except (Invalid, Stale, NotFound) as refusal:
            card = Card(status=str(refusal))
        outbox.post(tx, turn.place, card, routine=True)  # hundreds may answer in one minute

    await service.transact(work)
    return True


async def rewritten(service: Service, person: str, ts: str, text: str | None) -> None:
    """A direct message has been edited or, with no text, deleted."""

    def change(question: Question) -> Question:
        parts = (one.but(text=text or "") if one.ts == ts else one for one in question.parts)
        held = question.unconfirmed
        question = question.but(unconfirmed=None) if held and held.ts == ts else question
        return _answered(question, *(one for one in parts if one.text))

    async def work(tx: Transaction) -> None:
        await _change(tx, question.id, change, even_if_off=True)

    for question in await _recent(service, person):
        if any(one and one.ts == ts for one in (*question.parts, question.unconfirmed)):
            await service.transact(work)


async def question_for(service: Service, actor: str, poll: str) -> Question:
    question = await service.store.get(Question, question_id(poll, actor))
    if question is None or not question.asked_at:
        raise NotFound(OFF)
    return question


async def open_questions(service: Service, actor: str) -> list[Question]:
    """The questions that this person can still answer, newest first."""
    recent = await _recent(service, actor)

    async def work(tx: Transaction) -> list[Question]:
        timely = (one for one in recent if tx.now < one.closes_at + rules.LATE)
        return [one for one in timely if await polls.standing_of(tx, one) != "off"]

    return await service.transact(work) if recent else []


async def answer(service: Service, actor: str, poll: str, text: str) -> Card:
    """Record their answer, in place of whatever they had said."""
    if not text.strip():
        raise Invalid("The answer is empty. To give none, use Skip this time.", field="answer")
    part = Part(text=text.strip(), at=service.clock())
    return cards.taken_card(await _own(service, actor, poll, lambda one: _answered(one, part)))


async def confirm(service: Service, actor: str, poll: str, ts: str) -> Card:
    def change(one: Question) -> Question:
        held = one.unconfirmed if one.unconfirmed and one.unconfirmed.ts == ts else None
        return _answered(one.but(unconfirmed=None), *one.parts, held) if held else one

    question = await _own(service, actor, poll, change)
    return cards.taken_card(question) if question.parts else Card(status="There is no answer to add.")


async def skip(service: Service, actor: str, poll: str) -> Card:
    return cards.skipped_card(await _own(service, actor, poll, _skipping))


async def take_back(service: Service, actor: str, poll: str, ts: str) -> Part | None:
    """Withdraw a message that was not meant as an answer.

    Their later messages are not taken as answers either.
    """

    async def work(tx: Transaction) -> Part | None:
        question = await tx.get(Question, question_id(poll, actor))
        parts = (*question.parts, question.unconfirmed) if question else ()
        if not (question and (part := next((one for one in parts if one and one.ts == ts), None))):
            return None
        rest = tuple(one for one in question.parts if one is not part)
        after = question.but(parts=rest, unconfirmed=None, listening=False)
        await _change(tx, question.id, lambda _: after, even_if_off=True)
        return part

    return await service.transact(work)


async def go_away(service: Service, actor: str, until: str) -> Card:
    """`until` is the day on which they are back, in words."""
    zone = (await members.member(service, actor)).timezone
    back = return_time(until, zone, service.clock())
    return await service.transact(lambda tx: _away(service, tx, actor, back, zone))


async def come_back(service: Service, actor: str) -> Card:
    async def work(tx: Transaction) -> None:
        tx.remove(Absence, actor)

    await service.transact(work)
    return Card(status="Welcome back. You will be asked, and have your turns, as before.")


def return_time(words: str, zone: str, now: datetime) -> datetime:
    """The start of the day that they name."""
    refusal = Invalid(
        "Give the day on which you are back, within a year: “Monday” or “15 March”.", field="until"
    )
    tomorrow = datetime.combine(
        now.astimezone(ZoneInfo(zone)).date() + timedelta(days=1), time(), ZoneInfo(zone)
    )
    try:
        # Read as of the last second of today, so that "Monday", said on a Monday, is next week's.
        schedule = schedules.read(words, zone=zone, now=tomorrow - timedelta(seconds=1)).schedule
    except Invalid:
        raise refusal from None
    day = schedule and schedules.next_after(schedule, tomorrow - timedelta(seconds=1))
    if not day or day - now > MAX_ABSENCE:
        raise refusal
    return datetime.combine(day.astimezone(ZoneInfo(zone)).date(), time(), ZoneInfo(zone))


async def _recent(service: Service, person: str) -> list[Question]:
    ids = await layout.questions(person).highest(service.store, limit=RECENT)
    return await service.store.get_many(Question, ids)


async def _meant(service: Service, turn: Turn, addressed: bool) -> Question | None:
    if thread := turn.place.thread:
        for question in await _recent(service, turn.actor):
            keys = [polls.key_of(question), f"{polls.key_of(question)}:nudge"]
            if any(one.posts[0].ts == thread for one in await service.store.get_many(Shown, keys)):
                return question
        return None
    now = service.clock()
    questions = [] if addressed else await open_questions(service, turn.actor)
    expecting = [one for one in questions if one.expects_a_message(now)]
    # Those that are still open come first, then those without an answer, then the newest.
    return min(expecting, key=lambda one: (now > one.closes_at, bool(one.parts)), default=None)


async def _own(service: Service, actor: str, poll: str, change: Callable[[Question], Question]) -> Question:
    return await service.transact(lambda tx: _change(tx, question_id(poll, actor), change))


async def _change(
    tx: Transaction, id: str, change: Callable[[Question], Question], *, even_if_off: bool = False
) -> Question:
    before = await tx.get(Question, id)
    standing = await polls.standing_of(tx, before) if before and before.asked_at else "off"
    if before is None or (standing == "off" and not even_if_off):
        raise Stale(OFF)
    question = change(before)
    if not even_if_off and len(question.answer) > MAX_ANSWER:
        raise Invalid(
            f"That makes {len(question.answer):,} characters, and an answer can have {MAX_ANSWER:,}. "
            "It was not taken: send a shorter one.",
            field="answer",
        )
    if standing == "closed" and question.answer != before.answer:
        question = question.but(unposted=True)
        tx.plan("questions", id, tx.now)
        if len(question.parts) < len(before.parts):
            await withdrawing.unquote(tx, question, before.answer)
    polls.keep(tx, question)
    return question


async def _away(service: Service, tx: Transaction, person: str, until: datetime, zone: str) -> Card:
    tx.put(Absence(id=person, until=until), kept=until - tx.now + timedelta(days=1))
    for recent in await _recent(service, person):
        question = await tx.get(Question, recent.id)
        if question and question.silent and tx.now < question.closes_at:
            polls.keep(tx, question.but(excuse="away"))
    return cards.away_card(until, zone)


def _answered(question: Question, *parts: Part) -> Question:
    return question.but(parts=parts, excuse=None)


def _skipping(question: Question) -> Question:
    return question.but(parts=(), excuse="skipped")
