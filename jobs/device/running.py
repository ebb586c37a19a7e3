"""Carrying out one claimed run: its attempts, its time limit, and noticing that it was cancelled."""

import asyncio
import logging
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from automations.device.records import DeviceRun, Project
from automations.model.execution import progress
from automations.model.execution.results import Result, Usage
from automations.support.errors import Failure
from jobs.device import agents, firing, unattended
from jobs.device.context import Device
from jobs.device.processes import AgentProcess

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1  # how soon an ending or a cancel is noticed


async def carry_out(device: Device, claimed: DeviceRun, *, with_tools: bool) -> DeviceRun | None:
    """The run as it ended. None if its automation was removed meanwhile."""
    run: DeviceRun | None = claimed
    try:
        while run and not run.finished:
            if device.clock() < run.tasks[-1].attempts[-1].started_at:  # a backoff
                await asyncio.sleep(POLL_SECONDS)
                run = device.store.get(DeviceRun, run.id)
                continue
            try:
                event = await _attempt(device, run, with_tools)
            except Failure as failure:
                event = progress.Erred(failure, Usage())
            run = firing.apply(device, run.id, event)
    except Exception as error:
        log.exception("Run %s broke", claimed.id)
        broke = Failure(f"Daybook could not carry it out: {error}", permanent=True)
        return firing.apply(device, claimed.id, progress.Erred(broke, Usage()))
    return run


async def _attempt(device: Device, run: DeviceRun, with_tools: bool) -> progress.Event:
    with TemporaryDirectory(
        prefix=f"{run.runtime}-", dir=device.folder, ignore_cleanup_errors=True
    ) as scratch:
        process = _begin(device, run, with_tools, Path(scratch))
        try:
            while process and _wanted(device, run):
                if (answer := process.answer()) is not None:
                    return progress.Done(Result(text=answer), Usage())
                if device.clock() >= run.deadline:
                    return progress.RanOut(Usage(), whole_run=True)
                await asyncio.sleep(POLL_SECONDS)
            return progress.Checked()  # it has been ended from outside, so this changes nothing
        finally:
            if process:
                await process.end()


def _begin(device: Device, run: DeviceRun, with_tools: bool, scratch: Path) -> AgentProcess | None:
    """The log has its entry, and the rules know that it may have acted, before the process exists."""
    with device.store.transaction():
        if not _wanted(device, run):
            return None
        automation = firing.stored(device, run.automation)
        if why_not := firing.obstacle(device, automation):
            raise Failure(why_not, permanent=True)
        project = device.store.get(Project, automation.project)
        assert project and run.runtime
        if project.managed:
            project.folder.mkdir(parents=True, exist_ok=True)
        tools = device.command("mcp", "--unattended") if with_tools else []
        command = agents.command(automation, run.spec, device.environment, tools, scratch)
        device.log("started", run.spec.name, f"Run {run.id}, in {project.folder}: {shlex.join(command)}")
        if automation.acts:
            firing.apply(device, run.id, progress.Acted())
    environment = {**device.environment, "DAYBOOK_HOME": str(device.home), unattended.MARK: run.runtime}
    with device.store.transaction():  # so that nothing it starts can ask who it is before that is known
        process = AgentProcess(command, project.folder, environment, run.task.instruction, scratch)
        if current := device.store.get(DeviceRun, run.id):
            device.store.put(current.but(process=process.identity))
    return process


def _wanted(device: Device, run: DeviceRun) -> bool:
    current = device.store.get(DeviceRun, run.id)
    return current is not None and not current.finished
