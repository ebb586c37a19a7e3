"""A worker for one run. It takes no other automation's work, so it leaves none half done when it goes."""

import asyncio
from datetime import datetime
from functools import partial

from agent.models import Models
from automations.asking import polls
from automations.runs import one_run
from automations.store.context import Service
from jobs.delivering import deliver
from jobs.pump import Handler, Pump
from jobs.running import Agents, execute

POLL_SECONDS = 0.05
LAST_POST_SECONDS = 2  # a queue is shared, and another run's post may be on its way


class _Chosen(Pump):
    """A pump that is handed its items."""

    async def offer(self, item: str) -> None:
        if item not in self.held and (until := await one_run.take(self._service, self.agenda, item)):
            self.start(item, until)


async def work_on(service: Service, id: str) -> None:
    """Carry out a run and deliver its result, until cancelled. It does not count as a live worker."""

    async def send(queue: str, _: datetime) -> None:
        await deliver(service, queue)

    models = Models(service)
    run: Handler = partial(execute, service, Agents(service, models))
    runs = _Chosen(service, service.bell, "runs", run, capacity=1)
    posts = _Chosen(service, service.bell, "outbox", send, capacity=1)
    renewing = [asyncio.create_task(pump.renew_for_ever()) for pump in (runs, posts)]
    try:
        while True:
            work = await one_run.work_for(service, id)
            for agenda, item in work:
                if agenda == "questions":
                    await polls.attend(service, item)
                else:
                    await (runs if agenda == "runs" else posts).offer(item)
            for item in runs.held.keys() - {item for _, item in work}:  # it was ended from outside
                if not runs.held[item].cancelling():
                    runs.held[item].cancel()
            await asyncio.sleep(POLL_SECONDS)
    finally:
        await asyncio.gather(runs.drain(0), posts.drain(LAST_POST_SECONDS))
        for task in renewing:
            task.cancel()
        await models.close()
