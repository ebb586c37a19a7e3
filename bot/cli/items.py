"""An automation's open items, a data check's findings included."""

from datetime import tzinfo
from typing import Any

import click

from automations.model.items import wording
from automations.model.items.item import SNOOZE, Item
from automations.model.messaging.places import Ref
from automations.runs import items as open_items
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli.completion import name_argument
from bot.cli.output import json_option, print_json, say, stamp, table
from bot.cli.session import OPERATOR, with_service


@click.command()
@name_argument
@json_option
@with_service
async def items(service: Service, name: str, as_json: bool) -> None:
    """List what is open: a task's unanswered questions and blockers, or a data check's findings."""
    listing = await open_items.listed(service, OPERATOR, name)
    if as_json:
        return print_json([item_json(one, listing.zone) for one in listing.items])
    rows = (
        [
            one.key,
            one.title,
            wording.age_of(one, service.clock()),
            ", ".join(wording.marks_of(one, listing.zone)),
        ]
        for one in listing.items
    )
    return table(["Key", "Item", "Open for", "Standing"], rows, empty="Nothing is open.")


@click.command()
@click.argument("action", type=click.Choice(["done", "reopen", "acknowledge", "snooze", "assign"]))
@name_argument
@click.argument("key", default="")
@click.option("--to", metavar="PERSON", help="Whom to assign it to.")
@click.option("--days", type=int, help=f"How long to snooze it. {SNOOZE.days} by default.")
@json_option
@with_service
async def item(
    service: Service, action: str, name: str, key: str, to: str | None, days: int | None, as_json: bool
) -> None:
    """Act on the item with KEY from `daybook items`, or on all that are open. NAME may be a run's id."""
    if (action == "assign") != bool(to and to.lstrip("@#").strip()):
        raise Invalid("--to names the person for assign, and is only for that.")
    if days is not None and action != "snooze":
        raise Invalid("--days is only for snooze.")
    if action in ("done", "reopen") and not key:
        raise Invalid("Say which item, by its key from `daybook items`.")
    if to:
        card = await open_items.assign(service, OPERATOR, name, key, to=Ref.model_validate(to))
    elif days is not None:
        card = await open_items.snooze(service, OPERATOR, name, key, days=days)
    else:
        card = await open_items.MARKS[action](service, OPERATOR, name, key)
    if as_json:
        return print_json([{"title": row.label, "state": row.text} for row in card.rows])
    return say("\n".join(f"{row.label}: {row.text}" for row in card.rows))


def item_json(item: Item, zone: tzinfo) -> dict[str, Any]:
    return {
        **item.model_dump(include={"key", "title", "detail", "evidence", "state"}),
        "since": stamp(item.since, zone),
        "source": item.source and {"label": item.source.label, "link": item.source.link},
        "waits_on": [person.label for person in item.waits_on],
        "acknowledged_by": item.acknowledged_by and item.acknowledged_by.label,
        "snoozed_until": stamp(item.snoozed_until, zone),
        "assignee": item.assignee and item.assignee.label,
    }
