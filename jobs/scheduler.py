"""The scheduler: it gives rq-scheduler one job for each due instant, and has it fire them into the workers.

It keeps no state. Each tick re-arms whatever is missing, which is also the sweep that recovers lost jobs and
lapsed leases. Any number can run: rq-scheduler's lock is left out, because a doubled job is harmless and a
lock held by a dead process is not.
"""

import asyncio
import logging
import math
from datetime import UTC, datetime
from functools import partial
from typing import Any

from redis import RedisError
from rq import Queue
from rq.exceptions import NoSuchJobError
from rq.job import Job
from rq_scheduler import Scheduler

from automations.channels.ahead import LOOK_SECONDS, ReadingAhead
from automations.manage import leavers
from automations.model.ports import Agenda
from automations.notebooks import mirroring, old_notes
from automations.operations import presence
from automations.people import credits
from automations.runs import archive, history, outages
from automations.store import agendas
from automations.store.context import Service
from jobs import doorbell
from jobs.repeating import for_ever

log = logging.getLogger(__name__)

HORIZON_SECONDS = 60  # how far ahead a firing is armed; a later one may well move or be deleted first
JOB_TTL_SECONDS = HORIZON_SECONDS + doorbell.JOB_TTL_SECONDS
CHORE_SECONDS = 5
SHELVE_SECONDS = 3_600
SETTLE_SECONDS = 0.002  # past the whole second, which is what rq-scheduler compares


class _ExpiringJob(Job):
    """rq-scheduler stores a job with no expiry, and rq keeps one whose worker died for a year."""

    def save(self, pipeline: Any = None, *arguments: Any, **options: Any) -> None:
        self.failure_ttl = doorbell.JOB_TTL_SECONDS
        commands = self.connection.pipeline() if pipeline is None else pipeline
        super().save(commands, *arguments, **options)
        commands.expire(self.key, JOB_TTL_SECONDS)
        if pipeline is None:
            commands.execute()


async def run_scheduler(service: Service, url: str) -> None:
    """Tick on every whole second until cancelled."""
    with doorbell.connect(url) as connection:
        scheduler = Scheduler(connection=connection, job_class=_ExpiringJob)
        async with presence.announced(service, "scheduler"):
            await asyncio.gather(
                for_ever("fire what is due", partial(_tick, service, scheduler)),
                _read_ahead(service),
                for_ever("check the credits", partial(credits.warn_if_low, service), every=CHORE_SECONDS),
                for_ever("check the cap", partial(credits.warn_near_cap, service), every=CHORE_SECONDS),
                for_ever("look for leavers", partial(leavers.sweep, service), every=leavers.SWEEP_SECONDS),
                for_ever("check canvases", partial(mirroring.sweep, service), every=mirroring.SWEEP_SECONDS),
                for_ever("report outages", partial(outages.announce, service), every=CHORE_SECONDS),
                for_ever("move old reports", partial(archive.move, service), every=CHORE_SECONDS),
                for_ever("move old notes", partial(old_notes.move_old, service), every=SHELVE_SECONDS),
                for_ever("delete old files", partial(history.delete_files, service), every=CHORE_SECONDS),
            )


async def _read_ahead(service: Service) -> None:
    ahead = ReadingAhead(service)
    try:
        await for_ever("keep the channels' logs", ahead.look, every=LOOK_SECONDS)
    finally:
        await ahead.close()


async def _tick(service: Service, scheduler: Scheduler) -> None:
    second = math.floor(service.store.clock().timestamp())
    firsts, following = await agendas.outlook(service, doorbell.AGENDAS, after=second)
    now = service.clock().timestamp()
    waiting = [agenda for agenda, first in firsts.items() if first <= now]
    try:
        await asyncio.to_thread(_fire, scheduler, second, waiting, following)
    except (RedisError, NoSuchJobError) as error:
        log.warning("Skipped a tick: %s", error)
    await asyncio.sleep(second + 1 + SETTLE_SECONDS - service.store.clock().timestamp())


def _fire(scheduler: Scheduler, second: int, waiting: list[Agenda], following: float | None) -> None:
    for agenda in waiting:
        _arm(scheduler, agenda, second)
    for job in scheduler.get_jobs(until=second):  # `enqueue_jobs` would go by this host's clock
        scheduler.enqueue_job(job)
    if following and following <= second + HORIZON_SECONDS:
        _arm(scheduler, "due", math.ceil(following))


def _arm(scheduler: Scheduler, agenda: Agenda, instant: int) -> None:
    job_id, queue = f"daybook-{agenda}-{instant}", doorbell.queue_name(agenda)
    if (
        job_id not in scheduler
        and Queue(queue, connection=scheduler.connection).count < doorbell.MAX_UNANSWERED
    ):
        scheduler.enqueue_at(
            datetime.fromtimestamp(instant, UTC),
            doorbell.RING,
            agenda,
            job_id=job_id,
            queue_name=queue,
            job_ttl=JOB_TTL_SECONDS,
            job_result_ttl=0,
        )
