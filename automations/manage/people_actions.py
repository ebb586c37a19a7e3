"""The buttons of questions, rotations and subscriptions. "answer", "away" and "swap" open the door's own form."""

from collections.abc import Awaitable, Callable
from functools import partial

from automations.asking import answering, recipients, rotations
from automations.drafts import chat
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import privately
from automations.store.context import Service
from automations.support.values import new_id


async def _not_an_answer(service: Service, actor: str, value: str) -> Card:
    """The message becomes the chat turn that it would have been."""
    poll, _, ts = value.partition(" ")
    taken = await answering.take_back(service, actor, poll, ts)
    if taken is None:
        return Card(status="That message is not part of your answer.")
    turn = Turn(
        id=new_id(),
        conversation=taken.conversation,
        actor=actor,
        place=privately(actor),
        text=taken.text,
        ts=ts,
        at=service.clock(),
    )
    await chat.receive(service, turn)
    return Card(status="I have taken it out, and will read it as a message to me. To answer, press Answer.")


async def _confirm(service: Service, actor: str, value: str) -> Card:
    poll, _, ts = value.partition(" ")
    return await answering.confirm(service, actor, poll, ts)


async def _skip_turn(service: Service, actor: str, value: str) -> Card:
    id, _, person = value.partition(" ")
    return await rotations.skip(service, actor, id, only_if_next=person)


async def _hand_over(service: Service, actor: str, value: str) -> Card:
    id, _, holder = value.partition(" ")
    return await rotations.hand_over(service, actor, id, holder=holder)


PRESSES: dict[str, Callable[[Service, str, str], Awaitable[Card]]] = {
    "skip_question": answering.skip,
    "confirm_answer": _confirm,
    "not_an_answer": _not_an_answer,
    "back": lambda service, actor, _: answering.come_back(service, actor),
    "skip_turn": _skip_turn,
    "hand_over": _hand_over,
    **{choice: partial(recipients.choose, choice=choice) for choice in recipients.CHOICES},
}
