"""What a task's run leaves for the next: its items and its counts by theme."""

from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.items import tracking
from automations.model.items.carrying import list_for
from automations.model.items.item import ItemList
from automations.store.context import Service
from automations.store.transaction import Transaction


async def known_to(service: Service, run: Run) -> ItemList:
    """The items that the run starts from. A preview starts from nothing, as a first run does."""
    return _list_of(None if run.is_trial else await service.store.get(ItemList, run.automation), run)


async def concluded(tx: Transaction, run: Run, result: Result) -> tuple[Run, Result]:
    """Part of each task's commit, so that a button pressed meanwhile is neither lost nor ignored.

    The list changes only with the last task. If a run fails before that, nothing has been raised.
    """
    results = [*run.results, result]
    at = next((at for at, one in enumerate(results) if one.update), None)
    last = len(results) == len(run.spec.tasks)
    if at is None or not (last or result.update):
        return run, result
    then = run.but(tasks=run.tasks[: at + 1])
    after, written = tracking.concluded(
        _list_of(await tx.get(ItemList, run.automation), run), then, results[at]
    )
    if not last:
        return run, written.but(update=result.update)
    made_from = (source for item in after.open for source in item.sources)
    tx.put(after.but(sources=tuple(dict.fromkeys([*run.sources, *result.sources, *made_from]))))
    return run.with_results(lambda one: one.but(update=None)), written if result.update else result


def previewed(run: Run, result: Result) -> Result:
    return tracking.concluded(_list_of(None, run), run, result)[1] if result.update else result


def _list_of(stored: ItemList | None, run: Run) -> ItemList:
    return list_for(stored, run.automation, run.reach, run.keeper)
