"""Whom a draft asks, and the tool for rotations, subscriptions and being away."""

import re
from typing import Any

from agent.chat import finding
from agent.chat.exchange import Exchange, Question
from agent.chat.tools import AskFields, PeopleCall
from automations import schedule as schedules
from automations.asking import answering, overview, recipients, rotations
from automations.model.definition.ask import Ask
from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Ref
from automations.schedule import Schedule
from automations.support.errors import Invalid

WHOM = "Whom should I ask? Name people, a user group or a channel."
READ_FIRST = (
    "I have read other people's words here, so I changed nothing. Ask me for that outside this thread."
)
# How someone asks for each action.
_ASKED_AS = {
    "skip": r"skip",
    "swap": r"swap|switch|trade",
    "hand_over": r"(?:hand|tak)\w*(?: \w+)? ?over|cover(?:s|ing)?",
    "subscribe": r"sub|subscribe",
    "unsubscribe": r"unsub|unsubscribe|stop",
    "opt_out": r"opt(?: me)? out|unsub|unsubscribe|stop",
    "opt_in": r"opt(?: me)?(?: back)? in",
    "away": r"away|ooo",
    "back": r"back",
}


def named(exchange: Exchange, names: list[str], before: tuple[Ref, ...]) -> list[Ref]:
    """Only the asker, and people or groups that somebody named: a model cannot think of someone to ping."""
    kept = {ref.name.casefold(): ref for ref in before}
    people = [kept.get(name.lstrip("@").casefold()) or exchange.person(name) for name in names]
    said = [ref for ref in people if ref.id or ref.name.casefold() in exchange.request.casefold()]
    return [ref for ref in said if ref.id != OPERATOR]


def ask_for(exchange: Exchange, given: AskFields, before: Ask | None, schedule: Schedule | None) -> Ask:
    data: dict[str, Any] = dict(before or ())
    data |= given.model_dump(exclude={"people", "closes"}, exclude_none=True)
    if given.people is not None:
        channels = [name for name in given.people if name.startswith("#") or name.casefold() == "here"]
        if exchange.here.kind != "channel" and "here" in map(str.casefold, channels):
            raise Question(WHOM)
        others = [name for name in given.people if name not in channels]
        data["channels"] = [exchange.channel(name) for name in channels]
        data["people"] = named(exchange, others, before.people if before else ())
    if not (data.get("people") or data.get("channels")):
        raise Question(WHOM)
    if given.closes:
        data["minutes"] = _minutes_until(exchange, given.closes, schedule)
    return Ask.model_validate(data)


async def act(exchange: Exchange, call: PeopleCall) -> str:
    if exchange.state["exposed"] and call.action != "show" and not await _in_their_own_words(exchange, call):
        raise Question(READ_FIRST)
    card = await _card(exchange, call)
    exchange.update(cards=[card])
    return f"The person will see a card: {card.title}. {card.status}"


async def _in_their_own_words(exchange: Exchange, call: PeopleCall) -> bool:
    """Whether the action, its people and its automation take nothing from what the model has read."""
    text = exchange.turn.text.casefold()
    given = " ".join([*(name for name in call.people if name != "me"), call.back_on or ""]).casefold()
    said, wanted = (set(re.findall(r"\w+", one)) for one in (text, given))
    if not (re.search(rf"\b(?:{_ASKED_AS[call.action]})\b", text) and wanted <= said):
        return False
    if call.action in ("away", "back"):
        return True
    found, run = await finding.only(exchange, call.automation), exchange.opened.run
    return (run is not None and run.automation == found.id) or found.name.casefold() in text


async def _card(exchange: Exchange, call: PeopleCall) -> Card:
    service, actor = exchange.service, exchange.actor
    if call.action == "away":
        return await answering.go_away(service, actor, call.back_on or "tomorrow")
    if call.action == "back":
        return await answering.come_back(service, actor)
    found = await finding.only(exchange, call.automation)
    match call.action:
        case "show":
            card = (await overview.of(service, actor, found.id)).card
            return card.but(
                title=found.name, status="" if card.rows else "It has no rotation and no answers."
            )
        case "skip" | "swap" | "hand_over":
            people = [exchange.person(name) for name in call.people if name.strip("@# ")]
            alone = call.action == "swap" and len(people) == 1
            people += [exchange.person("me")] if alone else []
            return await rotations.act(service, actor, found.id, call.action, people)
        case _:
            return await recipients.choose(service, actor, found.id, call.action)


def _minutes_until(exchange: Exchange, words: str, schedule: Schedule | None) -> int:
    """From when the question is first asked."""
    now = exchange.service.clock()
    asked = (schedule and schedules.next_after(schedule, now)) or now
    zone = schedule.timezone if schedule else exchange.opened.member.timezone
    try:
        closing = schedules.read(words, zone=zone, now=asked).schedule
    except Invalid:
        closing = None
    if not (closing and (closes := schedules.next_after(closing, asked))):
        raise Invalid(f"I cannot read “{words}” as a time. Give `minutes` instead.", field="ask.closes")
    return round((closes.timestamp() - asked.timestamp()) / 60)
