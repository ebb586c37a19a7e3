"""What earlier runs produced, for a later run to build on."""

from collections.abc import Sequence

from automations.model.definition.automation import Automation
from automations.model.execution.runs import Run, run_id
from automations.model.workspace.notebooks import Note
from automations.people import access
from automations.store.context import Service

RUNS_AT_ONCE = 50  # most of an hourly watch's are quiet


async def runs_before(service: Service, run: Run, most: int) -> list[Run]:
    """Its automation's last runs that had something to say, oldest first."""
    automation = await service.store.get(Automation, run.automation)
    numbers = range(automation.last_run, automation.first_run - 1, -1) if automation else range(0)
    found: list[Run] = []
    readers = await access.readers_of(service, run)
    for start in range(0, len(numbers), RUNS_AT_ONCE):
        ids = [run_id(run.automation, number) for number in numbers[start : start + RUNS_AT_ONCE]]
        others = [other for other in await service.store.get_many(Run, ids) if _may_inform(other, run)]
        found += [other.as_published() for other in others if await readers.may_have(other.sources)]
        if len(found) >= most:
            break
    return found[:most][::-1]


async def runs_of(service: Service, notes: Sequence[Note]) -> dict[str, Run]:
    """The runs that wrote these notes, by id, as far as they are still kept."""
    return {run.id: run for run in await service.store.get_many(Run, list({note.run for note in notes}))}


def link_to(run: Run | None) -> str | None:
    """A link to the run's post in a channel. One in a direct message would open for nobody else."""
    receipts = run.deliveries if run else ()
    return next((one.link for one in receipts if one.link and one.place.kind == "channel"), None)


def _may_inform(other: Run, run: Run) -> bool:
    """Whether an earlier run may be shown to this one: only if all its destinations had that result."""
    return (
        other.due < run.due
        and other.status in ("succeeded", "needs_attention")
        and bool(other.output)
        and not (other.review and other.review.status != "posted")
        # What Run now said has not been said on schedule, and must not be left out there as old news.
        and (other.trigger != "manual" or run.spec.schedule is None)
        and {place.id for place in run.spec.destinations} <= {place.id for place in other.spec.destinations}
        and {task.save_to for task in run.spec.tasks} <= {None, *(task.save_to for task in other.spec.tasks)}
        and set(other.reach.private_to) <= set(run.reach.private_to)
    )
