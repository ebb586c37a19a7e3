"""The stored copies of what is watched at an address.

A run compares with the copy from the start of its period. So a run that fails, or Run now, uses up no change.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cache
from hashlib import sha256
from typing import Literal

from pydantic import TypeAdapter

from automations.connections.watching.views import Form, Learned
from automations.model.definition.task import ADDRESS_FIELDS, Task
from automations.model.execution.runs import Run
from automations.model.workspace.web import Validators
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.values import Frozen

NEWER_KEPT = 3  # beside the one compared with: those of runs whose end is not known yet


class Copy(Frozen):
    at: datetime
    text: str
    form: Form | Literal["article"] = "article"
    validators: Validators | None = None
    learned: Learned = Learned()


@dataclass(frozen=True)
class Copies:
    """The stored copies of one address, as one run finds them."""

    run: Run
    name: str
    held: list[Copy]
    before: Copy | None  # the one to compare with

    async def keep(self, service: Service, now: Copy) -> None:
        """Keep this as the copy at the run's due time. It may be `before`, if nothing has changed."""
        run, before = self.run, self.before
        newer = [copy for copy in self.held if not (before and copy.at <= before.at)]
        if before and now.at == before.at and not newer:
            kept = [now]
        else:
            newer = [copy for copy in newer if copy.at != run.due][-NEWER_KEPT:]
            kept = sorted([*filter(None, [before]), *newer, now.but(at=run.due)], key=lambda copy: copy.at)
        if kept == self.held:
            return
        key = layout.page_copies(run.automation)
        wanted = {
            _name(url, part)
            for task in run.spec.tasks
            for field in ADDRESS_FIELDS
            for url in getattr(task, field)
            for part in (None, task.watch_part, field)
        }
        wanted |= {name_of_call(task, call) for task in run.spec.tasks for call in task.calls}
        dropped = set(await key.fields(service.store)) - wanted

        async def work(tx: Transaction) -> None:
            if await tx.get(Run, run.id):  # not for a preview, nor once the automation has been deleted
                key.set(tx, self.name, _codec().dump_json(kept).decode())
                for name in dropped:
                    key.remove(tx, name)

        await service.transact(work)


async def load(service: Service, run: Run, url: str, since: datetime, part: str | None = None) -> Copies:
    """`part` tells apart the copies of one address: a watch's part, or the name of another field that has it."""
    name = _name(url, part)
    held = await _held(service, run.automation, name)
    earlier = [copy for copy in held if copy.at < run.due]  # not what an earlier try of this run kept
    before = next((copy for copy in reversed(earlier) if copy.at <= since), earlier[0] if earlier else None)
    return Copies(run, name, held, before)


def name_of_call(task: Task, call: str) -> str:
    """What `load` takes for a fixed call. A task that is reworded has not yet reported on the same answer."""
    return sha256(repr((call, task.instruction, task.condition)).encode()).hexdigest()[:24]


async def _held(service: Service, automation: str, name: str) -> list[Copy]:
    stored = await layout.page_copies(automation).get(service.store, name)
    return _codec().validate_json(stored) if stored else []


def _name(url: str, part: str | None) -> str:
    return f"{url} {part}" if part else url


@cache
def _codec() -> TypeAdapter[list[Copy]]:
    return TypeAdapter(list[Copy])
