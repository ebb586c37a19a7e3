"""The tool for an automation's open items."""

import re

from agent.chat import finding
from agent.chat.exchange import Exchange
from agent.chat.tools import ItemsCall
from automations.model.messaging.card import Button, Card
from automations.people import access
from automations.runs import items
from automations.runs.cards.items import ITEM_ACTIONS, item_row, items_card
from automations.support.errors import Invalid, NotFound


async def act(exchange: Exchange, call: ItemsCall) -> str:
    service, actor = exchange.service, exchange.actor
    found = await finding.only(exchange, call.automation)
    listing = await items.listed(service, actor, found.id)
    readers = await access.readers_at(service, exchange.opened.member, exchange.turn.place)
    posts_here = any(place.id == exchange.here.id for place in found.spec.destinations)
    held = found.spec.review_before_posting and exchange.here.kind == "channel"
    made_from = listing.stored.sources if listing.stored else ()
    # What its card approved for this place covers the sources that the card named.
    beyond = [one for one in made_from if not (posts_here and one in found.reach.sources)]
    if held or not await readers.may_have(beyond):
        raise NotFound("Not everyone here may see its items. Ask me in a direct message.")
    if call.action == "list":
        card = items_card(found.name, found.id, listing.items, 0, listing.zone, service.clock())
    elif not call.item:
        raise Invalid("Say which item, by its number.", field="item")
    elif exchange.state["exposed"] and not _was_asked_for(exchange, call):
        card = _confirmation(listing, call)
    elif call.action == "assign":
        card = await items.assign(
            service, actor, found.id, call.item, to=exchange.person(call.person or "me")
        )
    elif call.action == "snooze" and call.days:
        card = await items.snooze(service, actor, found.id, call.item, days=call.days)
    else:
        card = await items.MARKS[call.action](service, actor, found.id, call.item)
    exchange.update(cards=[card])
    return f"The person will see a card: {card.title}. {card.status}"


def _was_asked_for(exchange: Exchange, call: ItemsCall) -> bool:
    """Whether the person, and not some text that the model read, asked for this change to the item."""
    person = (call.person or "me").lstrip("@").casefold()
    named = person == "me" or person in exchange.request.casefold()
    return named and call.item in re.findall(r"\w+", exchange.request)


def _confirmation(listing: items.Listing, call: ItemsCall) -> Card:
    rows = tuple(item_row(one, listing.zone) for one in listing.items if one.key == call.item)
    if not rows and call.action != "reopen":
        raise Invalid(items.NOT_OPEN)
    label = ITEM_ACTIONS.get(call.action, "Reopen")
    return Card(
        title=listing.automation.name,
        status="Nothing has changed yet. Press to confirm.",
        rows=rows,
        buttons=(Button(action=call.action, label=label, value=f"{listing.id}:{call.item}"),),
    )
