"""Carries out one trial, for a caller who waits for it where no worker is running."""

from agent.models import Models
from automations.store.context import Service
from jobs.running import Agents
from jobs.trials import try_out


async def work_on(service: Service, id: str) -> None:
    models = Models(service)
    try:
        await try_out(service, Agents(service, models), id)
    finally:
        await models.close()
