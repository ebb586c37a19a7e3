"""Where a person is in App Home. The route travels in the view and its buttons, and confers no rights."""

import json
from collections.abc import Iterable

from pydantic import ValidationError

from automations.model.messaging.card import Button
from automations.support.values import Frozen
from bot.slack.markdown import Block
from bot.slack.views.elements import actions, button

# A view holds 100 blocks and 250 kB; the rest is for what a page puts around a long text.
PART_BLOCKS, PART_BYTES = 60, 120_000


class Route(Frozen):
    page: str = "list"
    id: str = ""
    item: str = ""  # a version, a task or a note
    offset: int = 0
    # The list's filter and place, kept so that going back returns there.
    view: str = "listed"
    place: int = 0

    def to(self, page: str, id: str = "", item: str = "") -> "Route":
        return self.but(page=page, id=id, item=item, offset=0)

    @property
    def text(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


def route_in(text: str | None) -> Route:
    """Slack keeps a Home for good, so it may come from another release."""
    try:
        return Route.model_validate_json(text or "{}")
    except ValidationError:
        return Route()


def link(label: str, route: Route, *, style: str | None = None) -> Block:
    return button(label, "go", route.text, style=style)


def pressable(one: Button) -> Block:
    """A card's button on a page: it does what it does on a card, and then the page is drawn again."""
    dialogs = {
        "edit": "edit_draft",
        "edit_result": "edit_result",
        "webhook": "webhook",
        "edit_automation": "edit",
    }
    action = dialogs.get(one.action, f"press:{one.action}")
    return button(one.label, action, one.value, style=one.style, ask=one.confirm)


def pager(route: Route, size: int, more: bool, labels: tuple[str, str] = ("Previous", "Next")) -> list[Block]:
    back = route.but(offset=max(route.offset - size, 0))
    return actions(
        link(labels[0], back) if route.offset else None,
        link(labels[1], route.but(offset=route.offset + size)) if more else None,
    )


def parts(blocks: Iterable[Block], most: int = PART_BLOCKS) -> list[list[Block]]:
    """Blocks in runs that each fit a view. There is always at least one run."""
    found: list[list[Block]] = [[]]
    used = 0
    for block in blocks:
        size = len(json.dumps(block, ensure_ascii=False).encode())
        if found[-1] and (len(found[-1]) == most or used + size > PART_BYTES):
            found.append([])
            used = 0
        found[-1].append(block)
        used += size
    return found


def part_of(every: list[list[Block]], route: Route, *, ending: Iterable[Block] = ()) -> list[Block]:
    """The part that the route points at, with the way to the others. `ending` follows the last."""
    at = min(route.offset, len(every) - 1)
    more = at < len(every) - 1
    return [*every[at], *pager(route.but(offset=at), 1, more, ("Back", "Read on")), *(() if more else ending)]
