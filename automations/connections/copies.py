"""The stored copies of watched pages.

A run compares with the copy from the start of its period. So a run that fails, or Run now, uses up no change.
"""

from datetime import datetime

from pydantic import TypeAdapter

from automations.model.execution.runs import Run
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure
from automations.support.values import Frozen

MAX_CHARACTERS = 500_000  # copies are kept in Redis
NEWER_KEPT = 3  # beside the one compared with: those of runs whose end is not known yet


class Copy(Frozen):
    at: datetime
    text: str


async def exchange(service: Service, run: Run, url: str, text: str, since: datetime) -> Copy | None:
    """Keep this text as the page's at the run's due time, and give the copy to compare it with, if there is one."""
    if len(text) > MAX_CHARACTERS:
        why = f"It has more than {MAX_CHARACTERS:,} characters, the limit for a watched page."
        raise Failure(why, permanent=True, own=True)
    key, codec = layout.page_copies(run.automation), TypeAdapter(list[Copy])
    stored = await key.get(service.store, url)
    held = codec.validate_json(stored) if stored else []
    earlier = [copy for copy in held if copy.at < run.due]  # not what an earlier try of this run kept
    before = next((copy for copy in reversed(earlier) if copy.at <= since), earlier[0] if earlier else None)
    if earlier and earlier[-1].text == text and not any(copy.at == run.due for copy in held):
        return before
    now = Copy(at=run.due, text=text.encode(errors="replace").decode())
    newer = [copy for copy in held if copy.at != run.due and not (before and copy.at <= before.at)]
    kept = sorted([*filter(None, [before]), *newer[-NEWER_KEPT:], now], key=lambda copy: copy.at)
    watched = {address for task in run.spec.tasks for address in task.watch}
    dropped = set(await key.fields(service.store)) - watched

    async def work(tx: Transaction) -> None:
        if await tx.get(Run, run.id):  # not for a preview, nor once the automation has been deleted
            key.set(tx, url, codec.dump_json(kept).decode())
            for address in dropped:
                key.remove(tx, address)

    await service.transact(work)
    return before
