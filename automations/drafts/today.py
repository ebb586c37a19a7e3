"""What a draft's pages and feeds show at the moment, for its card."""

import asyncio

from automations.model.definition.drafts import Draft
from automations.model.definition.task import Task
from automations.model.messaging.card import Row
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
    return draft.but(seen=tuple(await asyncio.gather(*looks)))
