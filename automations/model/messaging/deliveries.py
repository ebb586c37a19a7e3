"""A delivery: one card on its way to one place."""

from datetime import datetime, timedelta

from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.model.workspace.sources import SourceRef
from automations.support.values import Frozen, Record

PACE_SECONDS = 1.0  # Slack allows about one post a second in a channel
GIVE_UP_AFTER = timedelta(hours=6)  # of failures that might have passed
LEAST_RETRIES = 3  # so that one hiccup does not end a delivery that waited out a long downtime
MAX_WAIT_SECONDS = 300
TRY_LASTS = timedelta(seconds=15)  # how long a try that never reports keeps others from making one
KEPT = timedelta(days=1)  # once finished: long enough for a stalled worker to learn that it lost


class Post(Frozen):
    """One message, as the other side stored it."""

    channel: str
    ts: str
    link: str | None = None


class Delivery(Record, stored_as="delivery"):
    place: Place
    card: Card
    created_at: datetime
    run: str | None = None  # the run whose result this is
    private_to: tuple[str, ...] = ()  # a person who receives it has to be in these circles
    sources: tuple[SourceRef, ...] = ()  # and be able to see these
    key: str | None = None  # a later delivery with the same key replaces this one's message
    routine: bool = False  # one of many direct messages, which wait their turn as results do
    posts: tuple[Post, ...] = ()  # the parts sent so far
    sending_since: datetime | None = None  # the next part may or may not have arrived
    token: str | None = None  # the latest try's
    trying_until: datetime | None = None  # that try has not reported, and may still arrive
    failures: int = 0
    finished: bool = False

    @property
    def queue(self) -> str:
        """Deliveries in one queue go one at a time, in order. Talk in a thread never waits behind results."""
        place = self.place
        return f"{place.kind}:{place.id}:{'results' if self.run else place.thread or ''}"


class Shown(Record, stored_as="shown"):
    """The messages that show the card with this key."""

    posts: tuple[Post, ...]


def wait_after(failures: int, retry_after: float | None) -> float:
    return retry_after or float(min(2 ** min(failures - 1, 16), MAX_WAIT_SECONDS))
