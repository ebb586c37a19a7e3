"""A person's chats in the web pages: writing in one, and reading it with their rights as they are now."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from automations.drafts import chat
from automations.model.execution.provenance import Provenance
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import FeedEntry, Turn
from automations.model.messaging.places import Place
from automations.people import members
from automations.people.sight import Sight
from automations.runs import browsing, live
from automations.store import feeds, layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import NotFound
from automations.support.values import new_id

SHOWN = 40  # the latest entries


@dataclass(frozen=True)
class Message:
    key: str
    said: str = ""  # by the person
    card: Card | None = None
    run: Run | None = None  # as it is now


async def say(service: Service, place: Place, text: str) -> None:
    await members.allowed(service, place.person, "ask")
    shown = await read(service, place)
    turn = Turn(
        id=new_id(),
        conversation=_conversation(place),
        actor=place.person,
        place=place,
        text=text,
        at=service.clock(),
        about=next((one.run.id for one in reversed(shown) if one.run and one.run.output), None),
    )
    await live.expect(service, turn.id)
    await chat.receive(service, turn)


async def show(service: Service, place: Place, card: Card, *, remembered: bool = False) -> None:
    """For what a button or a dropped file has brought about. If it is `remembered`, the model is told too."""

    async def work(tx: Transaction) -> None:
        outbox.post(tx, place, card)
        if remembered:
            await chat.remember(tx, _conversation(place), card)

    await service.transact(work)


async def keep_open(service: Service, place: Place) -> None:
    """From now on, and for a month after its last use, this person's results also come here."""
    feed = layout.feed(place.id)
    if await feed.exists(service.store):
        await service.store.write(lambda tx: feed.expire(tx, feeds.KEPT))
    else:
        await service.store.write(partial(feeds.add, place=place.id, entry=FeedEntry(key="opened")))


async def latest(service: Service, place: Place) -> str | None:
    """A value that changes whenever something is added to the chat."""
    return await layout.feed(place.id).first(service.store)


async def unanswered(service: Service, place: Place) -> str | None:
    """The id of the turn that is being answered."""
    return await layout.queue("turns", _conversation(place)).first(service.store)


async def read(service: Service, place: Place) -> list[Message]:
    """Oldest first. An entry takes the place of an earlier one with its key."""
    member, sight = await members.allowed(service, place.person, "view"), Sight(service)
    stored = map(_following, reversed(await layout.feed(place.id).between(service.store)))
    entries = list({entry.key: entry for entry in stored}.values())[-SHOWN:]

    async def message(entry: FeedEntry) -> Message | None:
        if entry.run:
            with suppress(NotFound):
                return Message(entry.key, run=await browsing.find_run(service, member, entry.run))
        elif entry.said or entry.card:
            made = Provenance(sources=entry.sources, private_to=entry.private_to)
            if await sight.may_see(member, made):
                return Message(entry.key, entry.said, entry.card)
        return None

    return [one for one in await asyncio.gather(*map(message, entries)) if one]


def _conversation(place: Place) -> str:
    return f"web:{place.id}"


def _following(entry: FeedEntry) -> FeedEntry:
    """A card that only says that a run has begun gives way to the run, and so in the end to its result."""
    buttons = entry.card.buttons if entry.card and not entry.card.rows else ()
    if [button.action for button in buttons] == ["cancel"]:
        return FeedEntry(key=f"run:{buttons[0].value}", run=buttons[0].value)
    return entry
