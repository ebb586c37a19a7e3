"""The health and spend report. Code writes it from what is stored, and it names nothing that is private."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from datetime import datetime

from automations.drafts import duplicates
from automations.model.definition.automation import Automation
from automations.model.execution.results import Result
from automations.model.execution.runs import Run, run_id, status_words
from automations.model.messaging.words import counted, moment
from automations.model.workspace.credits import month_of
from automations.people import charges, credits, members
from automations.store import indexes
from automations.store.context import Service

MAX_NAMED = 10  # in each list; Home's filters have the rest
READ_AT_ONCE = 200  # automations
FIRST_RUNS_READ = 8  # a daily automation's week, and one more to show that it is complete
_MARKUP = re.compile(r"[!-/:-@\[-`{-~]")


async def report(service: Service, run: Run) -> Result:
    since, until = run.period
    statuses: Counter[str] = Counter()
    outcomes: Counter[str] = Counter()
    troubled: list[tuple[Automation, str]] = []
    spenders: list[tuple[Automation, int]] = []
    posting: list[Automation] = []
    undelivered = cut_short = 0
    async for batch in _automations(service, without=run.automation):
        spent = await credits.spent(service, [one.id for one in batch])
        spenders = sorted([*spenders, *zip(batch, spent, strict=True)], key=lambda pair: -pair[1])[:MAX_NAMED]
        posting += [one for one in batch if one.status == "active" and one.spec.destinations]
        statuses.update(one.status for one in batch)
        troubled += [(one, trouble) for one in batch if (trouble := _trouble(one))]
        ran, trimmed = await _runs(service, batch, since, until)
        cut_short += trimmed
        outcomes.update("missed" if one.cause == "late" else one.status for one in ran)
        undelivered += sum(receipt.status == "not_delivered" for one in ran for receipt in one.deliveries)
    period = f"{moment(since, run.zone)} to {moment(until, run.zone)}"
    lines = [f"**Automations:** {_tally(statuses)}.", f"**Runs, {period}:** {_tally(outcomes)}."]
    if undelivered:
        lines.append(f"**Not delivered:** {counted(undelivered, 'result')}.")
    if (await members.policy(service)).paused:
        lines.append("**Everything is paused.**")
    lines.append(f"**Need looking at:** {len(troubled) or 'none'}.")
    lines.append(_listed(troubled[:MAX_NAMED]))
    if rest := troubled[MAX_NAMED:]:
        lines.append(f"And {len(rest):,} more, which Home's filters list.")
    if repeated := duplicates.groups(posting, until):
        lines += [f"**Duplicates:** {counted(len(repeated), 'group')}.", _repeats(repeated[:MAX_NAMED])]
    lines.append(await _spending(service))
    lines.append(_listed([(one, counted(n, "credit")) for one, n in spenders if n]))
    gaps = (
        [f"the earliest runs of {counted(cut_short, 'automation')}, which are no longer kept"]
        if cut_short
        else []
    )
    return Result(
        text="\n\n".join(filter(None, lines)),
        read=(
            f"the records of {counted(statuses.total(), 'automation')} and {counted(outcomes.total(), 'run')}",
        ),
        gaps=tuple(gaps),
    )


async def _automations(service: Service, *, without: str) -> AsyncIterator[list[Automation]]:
    ids = [id for _, id in await service.store.listed(indexes.automations("all")) if id != without]
    for start in range(0, len(ids), READ_AT_ONCE):
        yield await service.store.get_many(Automation, ids[start : start + READ_AT_ONCE])


async def _runs(
    service: Service, batch: Sequence[Automation], since: datetime, until: datetime
) -> tuple[list[Run], int]:
    """The runs due in the period, and how many automations have lost some of theirs to the history's bound."""
    found: list[Run] = []
    unread = {one.id: range(one.last_run, one.first_run - 1, -1) for one in batch}
    reaching, size = set(unread), FIRST_RUNS_READ
    while ids := [run_id(id, number) for id in reaching for number in unread[id][:size]]:
        unread |= {id: unread[id][size:] for id in reaching}
        for run in await service.store.get_many(Run, ids):
            if run.due <= since:
                reaching.discard(run.automation)
            elif run.due <= until:
                found.append(run)
        size *= 2
    return found, sum(one.id in reaching and one.first_run > 1 for one in batch)


def _trouble(automation: Automation) -> str | None:
    """What is wrong, in fixed words, because a run's own reason can quote what it read."""
    if automation.status == "paused":
        return "it paused itself" if automation.status_reason else None
    if automation.status == "archived":
        return None
    if automation.failing:
        return "it is failing"
    if automation.undelivered:
        return "its results are not being delivered"
    return "its last run needs attention" if automation.recent[-1:] == ("needs_attention",) else None


async def _spending(service: Service) -> str:
    total, chat = await credits.spent(service, [credits.TOTAL, credits.CHAT])
    allowed = service.catalogue.plan.monthly_credits
    share = f" ({total / allowed:.0%})" if allowed else ""
    return (
        f"**Credits this month:** {total:,} of {allowed:,}{share}, "
        f"of which {total - chat:,} on automations and {chat:,} on chat. "
        f"**Paid for models:** {(await charges.total(service, month_of(service.clock()))).money}."
    )


def _listed(entries: Sequence[tuple[Automation, str]]) -> str:
    return "\n".join(f"- {_name(one)}: {words}" for one, words in entries)


def _repeats(groups: Sequence[Sequence[Automation]]) -> str:
    return "\n".join(
        f"- {_name(first)} is repeated by {', '.join(map(_name, others[:MAX_NAMED]))}"
        for first, *others in groups
    )


def _name(automation: Automation) -> str:
    if automation.reach.private_to:
        return "A private automation"
    return _MARKUP.sub(r"\\\g<0>", automation.name)


def _tally(counts: Counter[str]) -> str:
    return ", ".join(f"{n:,} {status_words(kind).lower()}" for kind, n in counts.most_common()) or "none"
