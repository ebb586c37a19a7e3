"""rq jobs as doorbells. One says only which agenda to look at, so losing or doubling it changes nothing."""

import asyncio
import logging
from collections.abc import Callable
from contextvars import ContextVar
from typing import get_args

from redis import Redis, RedisError

from automations.model.ports import Agenda

log = logging.getLogger(__name__)

AGENDAS: tuple[Agenda, ...] = get_args(Agenda)
RING = "jobs.doorbell.ring"
JOB_TTL_SECONDS = 60  # the sweep rings again for whatever is still waiting
MAX_UNANSWERED = 4  # jobs in a queue; the workers are then busy or away, and more would only pile up
TIMEOUT_SECONDS = 2

answer: ContextVar[Callable[[Agenda], None]] = ContextVar("answer")


def queue_name(agenda: Agenda) -> str:
    return f"daybook-{agenda}"


def connect(url: str) -> Redis:
    """The blocking connection that rq needs."""
    return Redis.from_url(
        url, socket_timeout=TIMEOUT_SECONDS, socket_connect_timeout=TIMEOUT_SECONDS, protocol=2
    )


def ring(agenda: Agenda) -> None:
    """The job. It runs in a worker's listening thread."""
    answer.get()(agenda)


class QueueBell:
    """Rings by putting a job on an rq queue. Rings that pile up behind a slow one are sent as one."""

    def __init__(self, url: str) -> None:
        self._connection = connect(url)
        self._wanted: set[Agenda] = set()
        self._sending: asyncio.Task[None] | None = None

    def ring(self, agenda: Agenda) -> None:
        self._wanted.add(agenda)
        if self._sending is None or self._sending.done():
            self._sending = asyncio.create_task(self._send())

    async def close(self) -> None:
        if self._sending:
            await self._sending
        self._connection.close()

    async def _send(self) -> None:
        while self._wanted:
            try:
                await asyncio.to_thread(self._enqueue, self._wanted.pop())
            except RedisError as error:
                log.warning("Could not ring a worker; the next sweep will: %s", error)

    def _enqueue(self, agenda: Agenda) -> None:
        from rq import Queue  # commands that only read never pay for importing rq

        queue = Queue(queue_name(agenda), connection=self._connection)
        if queue.count < MAX_UNANSWERED:
            queue.enqueue(RING, agenda, ttl=JOB_TTL_SECONDS, result_ttl=0, failure_ttl=JOB_TTL_SECONDS)
