"""Whom the work in hand is for, which decides its place in line for an outside service and how long it waits."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from math import inf

from automations.support.errors import Unavailable


@dataclass
class Waiter:
    rank: float  # the lowest goes first; a run's is its due time in Unix seconds
    seconds: float
    unattended: bool = False  # nobody is waiting for it, so it sits out outages

    @property
    def for_a_person(self) -> bool:
        """Whether a person is waiting for it: their chat, their click or a run that they started."""
        return self.rank <= 1

    @property
    def line(self) -> str:
        """The name of its queue. Waiters in one queue wait alike, so one of them can ask for all."""
        kind = "person" if self.for_a_person else "ahead" if self.rank >= BACKGROUND.rank else "due"
        return f"{kind}:{'patient' if self.seconds > PERSON.seconds else 'brief'}"

    def patience(self) -> float:
        """The longest that it would wait from now, in seconds."""
        return self.seconds

    def waiting(
        self, reason: str, *, outage: bool = False, already: float = 0
    ) -> AbstractContextManager[None]:
        """Marks a wait for an outside service. A run shows the reason, and its time limits stand still.

        `already` is the seconds just lost to a request that the service never answered properly.
        """
        return nullcontext()


PERSON = Waiter(rank=0, seconds=5)  # rather than wait any longer, they are told why
BACKGROUND = Waiter(rank=1e12, seconds=inf)

_current = ContextVar("waiter", default=PERSON)


def waiter() -> Waiter:
    return _current.get()


@contextmanager
def on_behalf_of(who: Waiter) -> Iterator[None]:
    """Tasks that are started inside the block inherit it."""
    token = _current.set(who)
    try:
        yield
    finally:
        _current.reset(token)


def at_most(seconds: float, *, rank: float | None = None) -> Waiter:
    """The present waiter, with no more patience than this."""
    return Waiter(waiter().rank if rank is None else rank, min(seconds, waiter().patience()))


@contextmanager
def unless_limited() -> Iterator[None]:
    """Ends the block if a rate limit holds it up for too long. An outage is still raised."""
    try:
        yield
    except Unavailable as error:
        if error.retry_after is None:
            raise
