"""What a draft's pages, feeds and data show at the moment, for its card."""

import asyncio
from collections.abc import Sequence

from automations.checks.validation import Outlook
from automations.model.definition.drafts import Draft
from automations.model.definition.task import Task
from automations.model.messaging.card import Row
from automations.runs.cards.checks import freshness_rows
from automations.sources import kinds
from automations.sources.kind import TaskSource
from automations.store.context import Service
from automations.support.errors import Failure

CARD_SECONDS = 15  # the most that a card waits, which is enough to start a browser


async def added(service: Service, draft: Draft) -> Draft:
    async def row(kind: TaskSource, task: Task, url: str) -> Row:
        try:
            async with asyncio.timeout(CARD_SECONDS):
                seen = await kind.today(service, task, url)
        except (Failure, TimeoutError) as error:
            why = str(error) or f"It was not read within {CARD_SECONDS} s."
            seen = Row(label="Could not check", text=why, warning=True)
        return seen.but(text=f"{url}\n{seen.text}")

    looks = [
        row(kind, task, url)
        for task in draft.spec.tasks
        for kind in kinds.used_by(task)
        for url in kind.addresses(task)
    ]
    return draft.but(seen=(*draft.seen, *await asyncio.gather(*looks)))


def outlook_rows(outlooks: Sequence[Outlook]) -> tuple[Row, ...]:
    """For a check: the freshness that it expects, and how often each rule would have alerted."""
    past = (
        Row(label=f"Past days: {one.values[0].name}" if outlooks[1:] else "Past days", text=one.past)
        for one in outlooks
        if one.past
    )
    return (*freshness_rows([table for one in outlooks for table in one.data]), *past)
