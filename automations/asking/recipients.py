"""Each person's own say in an automation's direct messages: opting out of them, or subscribing to its results."""

from typing import Literal, get_args

from automations.model.definition.automation import Automation
from automations.model.messaging.card import Button, Card
from automations.model.messaging.places import OPERATOR
from automations.people import members
from automations.runs import browsing, engine
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid

MAX_SUBSCRIBERS = 1_000  # two minutes of Slack's allowance for posts

Choice = Literal["subscribe", "unsubscribe", "opt_out", "opt_in"]
CHOICES: tuple[Choice, ...] = get_args(Choice)
_SAID: dict[Choice, tuple[str, Choice]] = {
    "subscribe": (
        "You will get each result as a direct message, for as long as you may see it.",
        "unsubscribe",
    ),
    "unsubscribe": ("You are not subscribed to it.", "subscribe"),
    "opt_out": ("It will send you no more questions, reminders or results.", "opt_in"),
    "opt_in": ("It can send you direct messages again.", "opt_out"),
}


async def choose(service: Service, actor: str, name: str, choice: Choice) -> Card:
    """Whoever it writes to can opt out, with or without a role. Only those who may see it can subscribe."""
    if actor == OPERATOR:
        raise Invalid("Direct messages go to people in Slack, and the operator is not one. Choose there.")
    automation = await service.store.get(Automation, name)
    if choice == "subscribe" or not (automation and await _writes_to(service, automation, actor)):
        automation = await browsing.find(service, await members.allowed(service, actor, "view"), name)
    if automation.spec.lane == "device":
        raise Invalid("It runs on people's own devices, and sends no direct messages.")
    id = automation.id
    return await service.transact(lambda tx: chosen(tx, id, actor, choice))


async def chosen(tx: Transaction, id: str, person: str, choice: Choice) -> Card:
    automation = await engine.stored(tx, id)
    subscribers = [one for one in automation.subscribers if one != person or choice == "opt_in"]
    opted_out = [one for one in automation.opted_out if one != person or choice == "unsubscribe"]
    if choice == "subscribe" and len(subscribers) >= MAX_SUBSCRIBERS:
        raise Invalid(
            f"It has {MAX_SUBSCRIBERS:,} subscribers, which is the most. Read it where it is posted."
        )
    subscribers += [person] if choice == "subscribe" else []
    opted_out += [person] if choice == "opt_out" else []
    tx.put(automation.but(subscribers=tuple(subscribers), opted_out=tuple(opted_out)))
    status, reverse = _SAID[choice]
    return Card(
        title=automation.name, status=status, buttons=(Button(action=reverse, label="Undo", value=id),)
    )


async def _writes_to(service: Service, automation: Automation, person: str) -> bool:
    named = (
        *automation.subscribers,
        *automation.opted_out,
        *(one.id for one in automation.spec.destinations),
    )
    asked = await layout.questions(person).between(service.store)
    return person in named or any(id.startswith(automation.id) for id in asked)
