"""Cards, rows and buttons about items."""

from collections.abc import Sequence
from datetime import datetime, tzinfo

from automations.model.items import wording
from automations.model.items.item import SNOOZE, Item
from automations.model.messaging.card import Button, Card, Row

ITEM_ACTIONS = {
    "acknowledge": "Acknowledge",
    "snooze": f"Snooze {SNOOZE.days} days",
    "assign": "Assign",
    "done": "Done",
}


def item_row(item: Item, zone: tzinfo, now: datetime | None = None) -> Row:
    return Row(
        label=item.title,
        text=f"{wording.state_of(item, zone, now)}. {wording.detail_of(item)}".rstrip(),
        warning=item.state == "new",
    )


def item_buttons(value: str) -> tuple[Button, ...]:
    """`value` is a run's or an automation's id, followed by ":" and a key for only one of its items."""
    return tuple(Button(action=action, label=label, value=value) for action, label in ITEM_ACTIONS.items())


def reopen_button(value: str) -> Button:
    return Button(action="reopen", label="Reopen", value=value)


def marked_card(name: str, items: Sequence[Item], status: str, zone: tzinfo) -> Card:
    return Card(title=name, status=status, rows=tuple(item_row(one, zone) for one in items))
