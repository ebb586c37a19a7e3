"""What the service needs from the outside. `bot.main` passes the implementations in.

Every call may raise `Failure`, which says whether another try could work.
"""

from collections.abc import AsyncIterator, Sequence
from datetime import datetime
from typing import Literal, Protocol

from automations.model.messaging.conversations import Turn
from automations.model.messaging.deliveries import Delivery, Post
from automations.model.messaging.places import Ref
from automations.model.workspace.channel_log import Page, Said
from automations.model.workspace.channels import Activity, Channel, Group, History
from automations.model.workspace.members import Person

Agenda = Literal[
    "due", "runs", "deadlines", "turns", "outbox", "drafts", "trials", "arrivals", "polls", "questions"
]
"""A sorted set of work, scored by the time at which each item needs a worker."""


class Bell(Protocol):
    def ring(self, agenda: Agenda) -> None:
        """Wake a worker, without waiting. A lost ring only delays the work until the next sweep."""


class Directory(Protocol):
    """The Slack workspace. A lookup goes by the id if there is one, and otherwise by name."""

    async def person(self, ref: Ref) -> Person | None: ...

    async def people(self, refs: Sequence[Ref]) -> list[Person | None]:
        """As `person`, for each id. Many cost only one list, which may be a minute old."""

    async def group(self, ref: Ref) -> Group | None:
        """None if it does not exist, or has been disabled."""

    async def groups(self) -> list[Group]: ...

    async def admins(self) -> list[Person]: ...

    async def channel(self, ref: Ref) -> Channel | None:
        """None if it does not exist or the bot cannot see it."""

    async def members(self, channel: str) -> frozenset[str]: ...

    async def prepare(self, circle: str) -> None:
        """Learn now what a burst would have no allowance for: a channel's members, or the DM of "@" and a person."""

    async def joined(self) -> list[Channel]:
        """The channels that the bot is in, for the price of one list however many they are."""

    async def channels_of(self, person: str) -> frozenset[str]:
        """The ids of this person's public channels, and of the private ones that they share with the bot."""

    async def has_outsiders(self, channel: str) -> bool:
        """Whether it has guests or another organisation in it."""

    async def history(self, channel: str, since: datetime, until: datetime) -> History:
        """Messages and replies posted after `since` and up to `until`, with their threads as context.

        Daybook's own posts, requests to it and Slack's notices are only ever context.
        """

    async def thread(self, channel: str, ts: str, until: datetime) -> History:
        """A message and its replies up to `until`, without Daybook's own. `NotFound` if it has been deleted."""

    async def threads(self, channel: str, parents: Sequence[str], until: datetime) -> History:
        """These messages, however old, each with its replies up to `until`. Deleted ones are left out."""

    def pages(self, channel: str, before: str | None) -> AsyncIterator[Page]:
        """The channel's history for its log, from the newest message or from this one backwards."""

    async def replies(self, channel: str, parent: str) -> list[Said]:
        """A thread for the log, with its parent. Empty if it has been deleted."""

    async def activity(self, channel: str, since: datetime) -> Activity:
        """A cheap estimate, which may be minutes old. It fails rather than use up what runs need of a rate limit."""

    async def download(self, file: str, *, max_bytes: int) -> bytes:
        """A shared file's content. `Invalid` if it is larger than that, or is not kept by Slack."""

    async def show_working(self, turn: Turn, working: bool) -> None:
        """Show, or stop showing, that an answer is coming. Never fails."""


class Messenger(Protocol):
    """Sends cards to one kind of place. A long card takes several messages, called parts."""

    def parts(self, delivery: Delivery) -> int: ...

    async def send(self, delivery: Delivery) -> Post:
        """Send the part after `delivery.posts`, once. Raises `OutcomeUnknown` if it may have arrived."""

    async def find(self, delivery: Delivery) -> Post | None:
        """Look for the part that `send` would send, in case a try since `delivery.sending_since` did arrive."""

    async def replace(self, delivery: Delivery, posts: tuple[Post, ...]) -> bool:
        """Show this card in those messages instead. False if it has to be posted anew."""

    async def retract(self, post: Post) -> None:
        """Remove a message that turned out to be a double."""
