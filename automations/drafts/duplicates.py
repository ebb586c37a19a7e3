"""Automations that do another's work: they read the same things, and post to one place at about one time."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import datetime, timedelta
from functools import cache, partial

from automations import schedule as schedules
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution import provenance
from automations.people import access, members
from automations.runs import browsing
from automations.store import indexes
from automations.store.context import Service

NEAR = timedelta(hours=2)  # a morning digest and an evening one are both meant
FIRINGS = 3
MAX_COMPARED = 300  # with one draft
_SAYS_WHAT_IS_READ = ("channels", "my_channels", "watch", "feeds")
_DETAILS = {"name", "id", "instruction", "save_to", "timeout_seconds", "max_retries", "earlier_runs"}


async def warned(service: Service, draft: Draft) -> Draft:
    """The draft, with a warning if it repeats an automation that all who are shown its card may see."""
    places = _places(draft.spec)
    if draft.problems or not places or (draft.target and _work(draft.target.spec) == _work(draft.spec)):
        return draft
    ids = set(await service.store.named(indexes.CIRCLES, *provenance.homes(draft.spec, draft.reach)))
    ids.discard(draft.target.id if draft.target else "")
    now, work = service.clock(), _work(draft.spec)
    firings = _firings(draft.spec.schedule, now)
    alike = [
        one
        for one in await service.store.get_many(Automation, sorted(ids)[:MAX_COMPARED])
        if _at_work(one) and places & _places(one.spec) and _work(one.spec) == work
        if _coincide(firings, _firings(one.spec.schedule, now))
    ]
    for other in await browsing.seen_by(service, await members.member(service, draft.author.id), alike):
        mine = not set(other.reach.private_to) - set(draft.private_to)
        spec, reach = other.spec, other.reach
        if mine and all([await access.fit_for(service, at, spec, reach.private_to) for at in draft.places]):
            warning = (
                f'"{other.name}" already does this: it reads the same, and posts there at about that time.'
            )
            return draft.but(warnings=(*draft.warnings, warning))
    return draft


def groups(automations: Iterable[Automation], now: datetime) -> list[list[Automation]]:
    """The groups of duplicates. Each has an automation, followed by the later ones that repeat it."""
    alike: dict[Hashable, list[Automation]] = defaultdict(list)
    firings = cache(partial(_firings, now=now))
    for one in sorted(filter(_at_work, automations), key=lambda one: one.created_at):
        for place in _places(one.spec):
            alike[place, _work(one.spec)].append(one)
    found: dict[tuple[str, ...], list[Automation]] = {}
    for candidates in (some for some in alike.values() if len(some) > 1):
        by_time: dict[tuple[datetime, ...], list[Automation]] = {}
        for one in candidates:
            own = firings(one.spec.schedule)
            by_time.setdefault(next((at for at in by_time if _coincide(at, own)), own), []).append(one)
        found |= {tuple(one.id for one in group): group for group in by_time.values() if len(group) > 1}
    return list(found.values())


def _at_work(automation: Automation) -> bool:
    return automation.status == "active" and automation.schedule_on


def _places(spec: Spec) -> set[Hashable]:
    timed = spec.schedule or spec.trigger
    return {(place.kind, place.id, place.thread) for place in spec.destinations} if timed else set()


def _work(spec: Spec) -> str:
    check = spec.check and spec.check.model_dump_json()
    return repr((spec.trigger, check, [_task(task) for task in spec.tasks]))


def _task(task: Task) -> object:
    """No two people word a digest alike, so the instruction counts only where nothing else says what is done."""
    fields = {
        name: sorted(map(repr, value)) if isinstance(value, tuple) else value
        for name, value in task
        if name not in _DETAILS
    }
    by_sources = any(getattr(task, name) for name in _SAYS_WHAT_IS_READ)
    return fields, None if by_sources else re.findall(r"\w+", task.instruction.casefold())


def _firings(schedule: schedules.Schedule | None, now: datetime) -> tuple[datetime, ...]:
    """The firings from tomorrow on, so that two schedules do not differ because one has just fired."""
    if schedule is None:
        return ()
    today = now.astimezone(schedule.tzinfo).replace(hour=23, minute=59, second=59)
    return tuple(schedules.upcoming(schedule, today, FIRINGS) or schedules.upcoming(schedule, now, 1))


def _coincide(these: tuple[datetime, ...], those: tuple[datetime, ...]) -> bool:
    return len(these) == len(those) and all(abs(a - b) <= NEAR for a, b in zip(these, those, strict=True))
