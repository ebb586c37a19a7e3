"""An outside service's limit, which all processes share: people go first, then the oldest due run, then the rest."""

import asyncio
import logging
import time
from bisect import insort
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

from automations.store import layout
from automations.store.database import Store
from automations.support.errors import Unavailable
from automations.support.values import new_id
from automations.support.waiting import PERSON, Waiter, waiter

log = logging.getLogger(__name__)

RESERVE = 0.2  # of a full allowance, kept for people; it delays a long queue once, and does not slow it
ASK_SECONDS = 0.5  # often enough to keep this process's place in line
REQUESTS_AT_ONCE = 200


@dataclass(eq=False)
class _Request:
    who: Waiter
    cost: float
    turn: asyncio.Future[None]
    wait: ExitStack = field(default_factory=ExitStack)
    held_since: float | None = None


class Allowance:
    """Keep one for each limit in a process. Only the front of its line asks Redis, so a long line costs no more.

    `per_minute` is the published limit, if there is one, and `burst` how much of it may go at once (all, unless
    given). Refusals lower the rate, though not below `least`, and it recovers as they stop.

    A `window` is for a service that counts the requests of the last minute, and may allow more than it publishes.
    A person's request is counted, and is held up only by a refusal.
    """

    def __init__(
        self,
        store: Store,
        name: str,
        reason: str,
        *,
        per_minute: float | None = None,
        burst: float | None = None,
        least: float = 1,
        reserve: float = RESERVE,
        window: bool = False,
    ) -> None:
        self._store = store
        self._key = layout.allowance(name)
        self._reason = reason
        known = {"per_minute": per_minute, "burst": burst, "least": least, "reserve": reserve}
        self._known = {**_given(known), "window": window, "process": new_id()}
        self._line: list[_Request] = []
        self._news: list[dict[str, float]] = []
        self._changed = asyncio.Event()
        self._serving: asyncio.Task[None] | None = None

    async def take(self, cost: float = 1) -> None:
        """Wait for a turn. Raises `Unavailable` as soon as that is known to outlast the waiter's patience."""
        await take_all((self, cost))

    @contextmanager
    def in_line(self, cost: float) -> Iterator[asyncio.Future[None]]:
        """A place in the line until the block ends, and the turn to wait for."""
        request = _Request(waiter(), cost, asyncio.get_running_loop().create_future())
        insort(self._line, request, key=lambda one: one.who.rank)
        self._serve_soon(at_once=self._line[0] is request)
        try:
            with request.wait:
                yield request.turn
        finally:
            if not request.turn.cancel() and not request.turn.cancelled():
                request.turn.exception()  # or asyncio would log a refusal that nobody stayed for
        if request.held_since and request.who.rank == PERSON.rank:
            log.info("A person waited %.2f s for %s", time.monotonic() - request.held_since, self._key.name)

    def refused(self, seconds: float) -> None:
        """The service answered 429. Nobody asks it again for this long."""
        self._tell({"closed_for": seconds})

    def learn(
        self, *, per_minute: float | None = None, remaining: float | None = None, unused: float | None = None
    ) -> None:
        """What an answer said of the limit, and how much less than was taken it turned out to cost."""
        self._tell(_given({"per_minute": per_minute, "remaining": remaining, "unused": unused}))

    def _tell(self, news: dict[str, float]) -> None:
        if news:
            self._news.append(news)
            self._serve_soon(at_once=True)

    def _serve_soon(self, *, at_once: bool) -> None:
        if self._serving is None or self._serving.done():
            self._serving = self._store.beside(self._serve())
        elif at_once:
            self._changed.set()

    async def _serve(self) -> None:
        try:
            while self._line or self._news:
                self._changed.clear()
                if wait := await self._ask():
                    with suppress(TimeoutError):
                        async with asyncio.timeout(min(wait, ASK_SECONDS)):
                            await self._changed.wait()
        except Exception as error:  # it belongs to those who asked
            for request in self._waiting():
                request.turn.set_exception(error)

    async def _ask(self) -> float:
        """Let through those who may go, and give the seconds until the next one could."""
        front, news, self._news = self._waiting()[:REQUESTS_AT_ONCE], self._news, []
        requests = [(request.who.rank, request.cost) for request in front]
        granted, wait = await self._store.allow(
            self._key, {**self._known, "news": news, "requests": requests}
        )
        for request in front[:granted]:
            if not request.turn.done():
                request.turn.set_result(None)
        for request in front[granted:]:
            if not request.turn.done() and wait > request.who.patience():
                request.turn.set_exception(Unavailable(self._reason, retry_after=wait))
        waiting = self._waiting()
        for request in waiting if wait else ():
            if request.held_since is None:
                request.held_since = time.monotonic()
                request.wait.enter_context(request.who.waiting(self._reason))
        return wait if waiting and waiting[0] in front else 0

    def _waiting(self) -> list[_Request]:
        self._line = [request for request in self._line if not request.turn.done()]
        return self._line


async def take_all(*wanted: tuple[Allowance, float]) -> None:
    """Stand in several lines at once, because a round trip to Redis is slow on a loop that is busy with a burst."""
    with ExitStack() as places:
        for turn in [places.enter_context(allowance.in_line(cost)) for allowance, cost in wanted]:
            await turn


def _given(values: dict[str, float | None]) -> dict[str, float]:
    return {name: value for name, value in values.items() if value is not None}
