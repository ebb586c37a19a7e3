"""The scheduler: it gives rq-scheduler one job for each due instant, and has it fire them into the workers.

It keeps no state. Each tick re-arms whatever is missing, which is also the sweep that recovers lost jobs and
lapsed leases. Any number can run: rq-scheduler's lock is left out, because a doubled job is harmless and a
lock held by a dead process is not.
"""

import asyncio
import itertools
import logging
import math
import time
from datetime import UTC, datetime

from redis import Redis, RedisError
from rq import Queue
from rq.exceptions import NoSuchJobError
from rq_scheduler import Scheduler

from automations.ports import Agenda
from automations.service import agendas, credits, presence
from automations.service.context import Service
from jobs import doorbell

log = logging.getLogger(__name__)

HORIZON_SECONDS = 60  # how far ahead a firing is armed; a later one may well move or be deleted first
CHORES_EVERY = 5  # ticks
SETTLE_SECONDS = 0.002  # past the whole second, which is what rq-scheduler compares


async def run_scheduler(service: Service, url: str) -> None:
    """Tick on every whole second until cancelled."""
    connection = doorbell.connect(url)
    scheduler = Scheduler(connection=connection)
    async with presence.announced(service, "scheduler"):
        for tick in itertools.count():
            second = math.floor(time.time())
            firsts = await asyncio.gather(*(agendas.earliest(service, agenda) for agenda in doorbell.AGENDAS))
            now = service.clock().timestamp()
            waiting = [a for a, first in zip(doorbell.AGENDAS, firsts, strict=True) if first and first <= now]
            following = await agendas.earliest(service, "due", after=second)
            try:
                await asyncio.to_thread(_tick, scheduler, connection, second, waiting, following)
            except (RedisError, NoSuchJobError) as error:
                log.warning("Skipped a tick: %s", error)
            if tick % CHORES_EVERY == 0:
                await credits.watch(service)
            await asyncio.sleep(second + 1 + SETTLE_SECONDS - time.time())


def _tick(
    scheduler: Scheduler, connection: Redis, second: int, waiting: list[Agenda], following: float | None
) -> None:
    for agenda in waiting:
        # With a job already in the queue, the workers are busy or away, and another would only pile up.
        if Queue(doorbell.queue_name(agenda), connection=connection).is_empty():
            _arm(scheduler, agenda, second)
    scheduler.enqueue_jobs()
    if following and following <= second + HORIZON_SECONDS:
        _arm(scheduler, "due", math.ceil(following))


def _arm(scheduler: Scheduler, agenda: Agenda, instant: int) -> None:
    job_id = f"daybook-{agenda}-{instant}"
    if job_id not in scheduler:
        scheduler.enqueue_at(
            datetime.fromtimestamp(instant, UTC),
            doorbell.RING,
            agenda,
            job_id=job_id,
            queue_name=doorbell.queue_name(agenda),
            job_ttl=HORIZON_SECONDS + doorbell.JOB_TTL_SECONDS,
            job_result_ttl=0,
        )
