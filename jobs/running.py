"""Carries a run through its tasks, within its time limits."""

import asyncio
import logging
from collections.abc import Awaitable
from datetime import datetime

from agent.check.verdict import CheckAgent
from agent.meter import Meter
from agent.models import Models
from agent.task.graph import TaskAgent
from automations.asking import polls
from automations.manage import health
from automations.model.execution.progress import Done, Erred, Event, HandedBack, RanOut, Resumed
from automations.model.execution.results import Result
from automations.model.execution.runs import Run, Wait
from automations.people.charges import Bill
from automations.runs import rotation, running
from automations.store.context import Service
from automations.support.errors import DaybookError, Failure
from automations.support.waiting import on_behalf_of
from jobs.tracing import current_run
from jobs.waiting import RunWaiter

log = logging.getLogger(__name__)


class Agents:
    """One for each kind of body that a spec can have."""

    def __init__(self, service: Service, models: Models) -> None:
        self.tasks, self.checks = TaskAgent(service, models), CheckAgent(service, models)

    def perform(self, run: Run, meter: Meter) -> Awaitable[Result]:
        return (self.checks if run.spec.check else self.tasks).perform(run, meter)


async def execute(service: Service, agent: Agents, id: str, leased_until: datetime) -> None:
    await carry_out(service, agent, await running.claim(service, id, leased_until))


async def carry_out(service: Service, agent: Agents, run: Run | None) -> None:
    while run:
        current_run.set(run.id)
        meter = Meter(run.usage, Bill(service, run.automation, run.payer))
        try:
            event = await (_sit_out(service, run.wait) if run.wait else _attempt(service, agent, run, meter))
        except asyncio.CancelledError:
            # After a cancel by a person the token is gone, and this changes nothing.
            await running.report(service, run, HandedBack(meter.usage))
            raise
        run = await running.report(service, run, event)


async def _sit_out(service: Service, wait: Wait) -> Event:
    while True:
        seconds = ((wait.until or wait.since) - service.clock()).total_seconds()
        if seconds <= 0:
            return Resumed()
        await asyncio.sleep(min(seconds, 1))


async def _attempt(service: Service, agent: Agents, run: Run, meter: Meter) -> Event:
    now, waiter = service.clock(), RunWaiter(service, run)
    whole_run = this_task = None
    try:
        async with waiter.timeout((run.deadline - now).total_seconds()) as whole_run:
            if (backoff := (run.tasks[-1].attempts[-1].started_at - now).total_seconds()) > 0:
                await asyncio.sleep(backoff)
            async with waiter.timeout(run.step_timeout) as this_task:
                with on_behalf_of(waiter):
                    if not run.spec.check and run.task.ask and not (run.tasks[-1].asked or run.unmet):
                        return await polls.begin(service, run)
                    leavers = await rotation.leavers(service, run)
                    result = await (
                        health.report(service, run) if run.computed else agent.perform(run, meter)
                    )
    except Failure as failure:
        return Erred(failure, meter.usage)
    except DaybookError as error:
        return Erred(Failure(str(error), permanent=True), meter.usage)
    except Exception as error:
        if whole_run and (whole_run.expired() or (this_task and this_task.expired())):
            return RanOut(meter.usage, whole_run=whole_run.expired())
        log.exception("Run %s met an unexpected error", run.id)
        reason = (
            f"Daybook met an unexpected error ({type(error).__name__}). The worker's log has the details."
        )
        return Erred(Failure(reason), meter.usage)
    return Done(result, meter.usage, leavers)
