"""What a task's run leaves for the next: its items and its counts by theme."""

from automations.model.execution.runs import Result, Run
from automations.model.items import tracking
from automations.model.items.carrying import list_for
from automations.model.items.item import ItemList
from automations.store.context import Service
from automations.store.transaction import Transaction


async def known_to(service: Service, run: Run) -> ItemList:
    """A preview starts from nothing, as a first run does."""
    return _list_of(None if run.is_trial else await service.store.get(ItemList, run.automation), run)


async def concluded(tx: Transaction, run: Run, result: Result) -> Result:
    """Part of the task's commit, so that a button pressed meanwhile is neither lost nor ignored."""
    after, result = tracking.concluded(_list_of(await tx.get(ItemList, run.automation), run), run, result)
    made_from = (source for item in after.open for source in item.sources)
    tx.put(after.but(sources=tuple(dict.fromkeys([*run.sources, *result.sources, *made_from]))))
    return result


def previewed(run: Run, result: Result) -> Result:
    return tracking.concluded(_list_of(None, run), run, result)[1] if result.update else result


def _list_of(stored: ItemList | None, run: Run) -> ItemList:
    return list_for(stored, run.automation, run.reach, run.keeper)
