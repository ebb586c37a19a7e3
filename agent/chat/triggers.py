"""Lays the trigger and the thread that the model asked for over a spec."""

from typing import Any

from agent.chat import references
from agent.chat.exchange import Exchange, Question
from agent.chat.tools import TriggerFields
from automations.model.definition.triggers import SETTINGS, Trigger, linked_thread, of_its_kind
from automations.model.messaging.places import Ref

HERE = "here"


async def trigger_for(exchange: Exchange, given: TriggerFields, before: Trigger | None) -> dict[str, Any]:
    """A change keeps what it does not mention, as far as the new kind has a use for it."""
    if not (kind := given.on or (before and before.on)):
        raise Question("What should set it off: a new document, a message, a reaction or a webhook?")
    data = of_its_kind({**dict(before or ()), "on": kind}) | given.model_dump(exclude_none=True)
    if given.emoji == "":
        data["emoji"] = None
    if given.notebook or ("notebook" in SETTINGS[kind] and not data.get("notebook")):
        data["notebook"] = await references.notebook_named(exchange, given.notebook or HERE)
    if given.channel or ("channel" in SETTINGS[kind] and not data.get("channel")):
        name = given.channel or HERE
        if name.casefold() == HERE and exchange.here.kind != "channel":
            raise Question("Which channel should it listen to?")
        data["channel"] = exchange.channel(name)
    return data


def thread_named(exchange: Exchange, words: str) -> tuple[Ref, str]:
    """The channel and the parent of "here", or of a link that the person gave."""
    place = exchange.turn.place
    if words.casefold() == HERE and place.kind == "channel" and place.thread:
        return place.ref, place.thread
    if (linked := linked_thread(words)) and words.strip() in f"{exchange.request}\n{exchange.turn.quoted}":
        return Ref(id=linked[0]), linked[1]
    raise Question("Which thread should it read? Paste its link, or ask me in that thread.")


def thread_for(exchange: Exchange, words: str) -> dict[str, Any]:
    """The task's fields."""
    channel, parent = thread_named(exchange, words)
    return {"channels": [channel], "thread": parent}
