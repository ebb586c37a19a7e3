"""What a run has condensed so far. It outlives an attempt and a worker, so no part is paid for twice."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from hashlib import sha256

from automations.model.execution.runs import Run
from automations.store import layout
from automations.store.context import Service
from automations.store.structures import Writer

KEPT = timedelta(hours=3)  # they go when the run ends; this is for a run that was deleted meanwhile


async def condensed(service: Service, run: Run, request: str, condense: Callable[[], Awaitable[str]]) -> str:
    """The notes that answer this request, from `condense` unless the run has them already."""
    if run.is_trial:
        return await condense()
    key, part = layout.condensed(run.id), sha256(request.encode(errors="replace")).hexdigest()
    if (notes := await key.get(service.store, part)) is not None:
        return notes
    notes = await condense()

    def keep(tx: Writer) -> None:
        key.set(tx, part, notes)
        key.expire(tx, KEPT)

    await service.store.write(keep)
    return notes
