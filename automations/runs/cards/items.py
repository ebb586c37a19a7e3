"""Cards, rows and buttons about items."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime, tzinfo

from automations.model.items import wording
from automations.model.items.item import SNOOZE, Item
from automations.model.messaging.card import Button, Card, Row

ON_A_POST = 12  # Done buttons; more would bury the text
ON_A_CARD = 6  # items, whose buttons then fit one of Slack's rows
_KINDS = {"new": "new", "open": "still open", "resolved": "settled"}
ITEM_ACTIONS = {
    "acknowledge": "Acknowledge",
    "snooze": f"Snooze {SNOOZE.days} days",
    "assign": "Assign",
    "done": "Done",
}


def item_row(item: Item, zone: tzinfo, now: datetime | None = None) -> Row:
    return Row(
        label=f"Item {item.key}: {item.title}" if item.source else item.title,
        text=f"{wording.state_of(item, zone, now)}. {wording.detail_of(item)}".rstrip(),
        warning=item.state == "new" or item.worse,
    )


def item_buttons(value: str) -> tuple[Button, ...]:
    """`value` is a run's or an automation's id, followed by ":" and a key for only one of its items."""
    return tuple(Button(action=action, label=label, value=value) for action, label in ITEM_ACTIONS.items())


def post_buttons(run: str, items: Sequence[Item]) -> tuple[Button, ...]:
    """For a task's post: Done for the newest items, and the way to everything else."""
    still = [one for one in items if one.is_open]
    done = (
        Button(action="done", label=f"Done: {one.key}", value=f"{run}:{one.key}")
        for one in still[-ON_A_POST:]
    )
    return (*done, Button(action="items", label="Snooze, assign…", value=run)) if still else ()


def standing(items: Sequence[Item], now: datetime) -> str:
    """For the top of a post, and so for its notification."""
    kinds = Counter(
        "escalated" if one.is_open and one.escalated_at == now else _KINDS[one.state] for one in items
    )
    counts = [f"{kinds[kind]} {kind}" for kind in ("escalated", *_KINDS.values()) if kinds[kind]]
    return f"Items: {', '.join(counts)}" if counts else ""


def items_card(name: str, id: str, items: Sequence[Item], start: int, zone: tzinfo, now: datetime) -> Card:
    """A page of open items from position `start`, for one person, with the buttons of each."""
    page = items[start : start + ON_A_CARD]
    buttons = [
        button.but(label=f"{button.label}: {one.key}")
        for one in page
        for button in item_buttons(f"{id}:{one.key}")
    ]
    if items[start + ON_A_CARD :]:
        buttons.append(Button(action="items", label="More", value=f"{id}:{start + ON_A_CARD}"))
    rows = tuple(item_row(one, zone, now) for one in page)
    return Card(title=name, status="" if page else "Nothing more is open.", rows=rows, buttons=tuple(buttons))


def reopen_button(value: str) -> Button:
    return Button(action="reopen", label="Reopen", value=value)


def marked_card(name: str, items: Sequence[Item], status: str, zone: tzinfo) -> Card:
    return Card(title=name, status=status, rows=tuple(item_row(one, zone) for one in items))
