"""What one run of a task learned about its items and themes. `tracking` turns that into a list and a post."""

from automations.model.execution.evidence import Cited
from automations.model.items.item import Item, Settled
from automations.model.messaging.places import Ref
from automations.support.values import Frozen


class Theme(Frozen):
    name: str
    count: int  # of messages
    examples: tuple[Cited, ...] = ()


class Update(Frozen):
    """Known items are named by their keys."""

    opened: tuple[Item, ...] = ()  # they have no keys yet
    settled: dict[str, Settled] = {}  # noqa: RUF012
    waits_on: dict[str, tuple[Ref, ...]] = {}  # noqa: RUF012
    seen: dict[str, str] = {}  # noqa: RUF012  # each one's `Anchor.seen`, as it is now
    unread: tuple[str, ...] = ()  # their threads could not be read, so they may have been settled unseen
    lost: tuple[str, ...] = ()  # their sources are deleted, no longer read, or no longer for its readers
    asked: tuple[str, ...] = ()  # the ids of the people whom the task asked
    among: tuple[str, ...] = ()  # and of those in its `mention_among`
    judged: bool = False  # a model has said what the material opens and settles
    themes: tuple[Theme, ...] | None = None  # None if nothing was counted
