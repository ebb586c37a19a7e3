"""Gathers what a replay counts. It reads no text and asks no model, and gives up rather than keep anyone waiting."""

import asyncio
from contextlib import suppress
from datetime import datetime, timedelta

from automations.drafts import replay as rules
from automations.drafts import trials
from automations.drafts.replay import Arrivals, Replay
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import Task
from automations.model.execution.runs import Run
from automations.notebooks import documents, notes
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure

CARD_SECONDS = 1.0  # the most that a card waits for its replay
MAX_NOTES = 500  # of one notebook; the replay starts at the oldest of them


async def added(service: Service, draft: Draft) -> Draft:
    """The draft with a replay for its card, if one can be had in time and may be shown there."""
    if draft.problems or not rules.replayable(draft.spec):
        return draft
    run = trials.unsaved_run(draft, draft.author.id, service.clock())
    with suppress(Failure, TimeoutError):
        async with asyncio.timeout(CARD_SECONDS):
            # How busy a source is, is as private as the source.
            for place in draft.places:
                if not await access.needs_no_approval(service, run, place):
                    return draft
            if found := await of_run(service, run):
                return draft.but(replay=found.words)
    return draft


async def of_run(service: Service, run: Run) -> Replay | None:
    """The caller has checked that its keeper may see the sources that it names."""
    spec = run.spec
    if not (spec.schedule and rules.replayable(spec)):
        return None
    if not (periods := rules.past_periods(spec.schedule, service.clock())):
        return None
    found: list[Arrivals] = []
    for task in spec.tasks:
        hours = task.look_back_hours
        since = periods[0][1] - timedelta(hours=hours) if hours else periods[0][0]
        channels = await asyncio.gather(*(service.slack.activity(ref.id, since) for ref in task.channels))
        found += [Arrivals("message", one.times, one.known_from, hours) for one in channels]
        found += await _documents(service, run, task, since) if task.only_new else []
    return rules.replay(spec, periods, found, service.catalogue.choose(spec.model).price, service.clock())


async def _documents(service: Service, run: Run, task: Task, since: datetime) -> list[Arrivals]:
    notebooks, hours = run.reach.notebooks, task.look_back_hours
    scopes = [(notebooks[folder.notebook or ""].id, folder.name) for folder in task.folders]
    if task.notebook:
        scopes.append((notebooks[task.notebook].id, ""))
    if task.any_notebook:
        scopes += [(id, "") for id in await access.open_to(service, run, await documents.stocked(service))]
    held = [await documents.get(service, file.id) for file in task.files]
    for id, folder in scopes:
        held += await documents.switched_on(service, id, folder=folder, period=(since, service.clock()))
    changes = [
        version.at
        for source in {one.id: one for one in held if one and one.on}.values()
        for before, version in zip((None, *source.versions), source.versions, strict=False)
        if source.image or not (before and before.content == version.content)
    ]
    found = [Arrivals("document", changes, since, hours)]
    if task.notebook:
        saved = await notes.newest(service, notebooks[task.notebook].id, limit=MAX_NOTES)
        times = [note.created_at for note in saved if note.automation != run.automation]
        found.append(
            Arrivals("note", times, saved[-1].created_at if len(saved) == MAX_NOTES else since, hours)
        )
    return found
