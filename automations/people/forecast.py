"""The credits that automations will need for the rest of the month, which chat has to leave them."""

from datetime import UTC, datetime, timedelta

from automations import schedule as schedules
from automations.model.definition.automation import Automation
from automations.model.workspace.credits import month_of
from automations.store import indexes, layout
from automations.store.context import Service
from automations.support.errors import Failure

KEPT = timedelta(minutes=5)  # it reads every automation
READ_AT_ONCE = 200
FIRINGS_COUNTED = 50  # beyond these, the rest are taken to come at the same pace


async def scheduled(service: Service) -> int:
    """What the active schedules would cost from now to the month's end, if no run were quiet."""
    now, store = service.clock(), service.store
    key = layout.kept_for_automations(month_of(now))
    if (known := await key.get(store)) is not None:
        return int(known)
    ids, total = [id for _, id in await store.listed(indexes.automations("listed"))], 0
    for start in range(0, len(ids), READ_AT_ONCE):
        for automation in await store.get_many(Automation, ids[start : start + READ_AT_ONCE]):
            if automation.next_run and (price := _price(service, automation)):
                total += price * _firings(automation, _month_end(now))
    await store.write(lambda tx: key.set(tx, total, kept=KEPT))
    return total


def _price(service: Service, automation: Automation) -> int:
    spec = automation.spec
    if automation.builtin and automation.builtin.declaration.computed:
        return 0
    try:
        price = service.catalogue.choose(spec.model).price
    except Failure:
        return 0
    return price * (not spec.check.rules if spec.check else sum(task.needs_model for task in spec.tasks))


def _firings(automation: Automation, end: datetime) -> int:
    schedule, first = automation.spec.schedule, automation.next_run
    assert schedule and first
    times = [at for at in (first, *schedules.upcoming(schedule, first, FIRINGS_COUNTED)) if at < end]
    if len(times) <= FIRINGS_COUNTED:
        return len(times)
    return round(FIRINGS_COUNTED * (end - first) / (times[-1] - first))


def _month_end(now: datetime) -> datetime:
    first = now.astimezone(UTC).replace(day=1, hour=0, minute=0, second=0, microsecond=0)
    return (first + timedelta(days=32)).replace(day=1)
