"""Gathers what a replay counts. It reads no text and asks no model, and gives up rather than keep anyone waiting."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from automations.drafts import duplicates, today, trials
from automations.drafts import replay as rules
from automations.drafts.replay import Replay
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.people import access
from automations.sources import kinds
from automations.sources.kind import PastNews
from automations.store.context import Service
from automations.support.errors import Failure

CARD_SECONDS = 1.0  # the most that a card waits for its replay


async def added(service: Service, draft: Draft) -> Draft:
    """The draft with what its addresses show today, any duplicate, and a replay if one may be shown in time."""
    draft = await duplicates.warned(service, await today.added(service, draft))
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
    found: list[PastNews] = []
    for task in spec.tasks:
        hours = task.look_back_hours
        since = periods[0][1] - timedelta(hours=hours) if hours else periods[0][0]
        for kind in kinds.used_by(task):
            found += await kind.past_news(service, run, task, since)
    return rules.replay(spec, periods, found)
