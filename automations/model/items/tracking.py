"""A task's items from run to run: which are new, which have come due, and whether that is worth a post."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from automations.model.definition.task import Task
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.items.carrying import carry
from automations.model.items.item import Item, ItemList, Settled
from automations.model.items.sections import Sections, written
from automations.model.items.update import Theme, Update
from automations.model.messaging.places import Ref

MAX_OPEN = 1_000  # each run looks at the thread of every one
MAX_LISTED = 100  # of those that are merely still open, each of which is a line in a request and in a post
MAX_THEMES = 40  # names that are remembered
POSTS_KEPT = 7  # under which a reply can still settle an item
# With no news, open items are listed again once a day. Less than 24 hours, so that a daily run never misses.
REPEAT_AFTER = timedelta(hours=20)
CROWDED_OUT = f"Not settled, but no longer followed: more than {MAX_OPEN:,} are open"


def applies(run: Run) -> bool:
    """Whether the task in progress may keep items. A plain digest does if its model finds that it asks for them."""
    spec, task = run.spec, run.task
    again = not (spec.trigger or (spec.schedule and spec.schedule.one_off))
    reads_people = bool(task.channels or task.my_channels or task.ask)
    digest = len(spec.tasks) == 1 and again and reads_people and not task.condition
    return task.tracks or bool(task.themes) or digest


def concluded(before: ItemList, run: Run, result: Result) -> tuple[ItemList, Result]:
    """What the next run starts from, and the result with its items written in."""
    update, task, now = result.update, run.task, run.due
    assert update
    known = [_updated(one, update) for one in before.items if one.key not in update.lost]
    found = [
        one.but(key=str(key)) for key, one in enumerate(_unknown(update.opened, known), before.last_key + 1)
    ]
    settled = dict(update.settled)
    staying = [one for one in known if one.is_open and one.key not in settled]
    oldest = sorted(staying, key=lambda one: (bool(one.assignee), one.since or now))
    found = found[:MAX_OPEN]
    for one in oldest[: max(0, len(staying) + len(found) - MAX_OPEN)]:
        settled[one.key] = Settled(at=now, how=CROWDED_OUT)
    carried = carry(known, found, settled, now, most=MAX_OPEN)
    current = sorted(carried.open, key=lambda one: int(one.key))

    checked = [one for one in current if not one.snoozed(now) and one.key not in update.unread]
    due = {one.key for one in checked if _comes_due(one, task, now)}
    new = {one.key for one in checked if not one.listed and (one.key in due or _is_ripe(one, task, now))}
    shown = [one for one in current if (one.listed or one.key in new) and not one.snoozed(now)]
    carried_over = [one for one in shown if one.key not in new | due]
    older = _keys(sorted(carried_over, key=lambda one: bool(one.assignee))[:-MAX_LISTED])
    shown = [one for one in shown if one.key not in older]
    sections = Sections(
        escalated=[one for one in shown if one.key in due],
        new=[one for one in shown if one.key in new - due],
        still_open=[one for one in carried_over if one.key not in older],
        older=len(older),
        settled=[one for one in carried.resolved if one.listed],
        snoozed=sum(one.snoozed(now) for one in current),
        themes=update.themes or (),
        counts_before=before.themes if before.counted else None,
    )
    # A sweep says only what has come due, unless its model can write nothing but a plain digest.
    prose = "" if result.quiet or (task.raise_after_minutes and update.judged) else result.text
    woken = any(one.listed for one in carried.woken)
    posts = bool(prose or due or woken or result.files) or _is_worth_a_post(sections, before, run, update)

    after = _with_themes(before, run, update.themes).but(last_key=before.last_key + len(found))
    result = result.but(update=None)
    if not posts:
        unsaid = [one for one in carried.kept if not one.is_open and one.key not in _keys(sections.settled)]
        return after.but(items=(*current, *sections.settled, *unsaid)), result.but(
            quiet=True, text="", cited=()
        )

    def posted(item: Item) -> Item:
        item = item.but(state="new", listed=True) if item.key in new else item
        return item.but(escalated_at=now) if item.key in due else item

    after = after.but(items=(*map(posted, current), *(one for one in carried.kept if not one.is_open)))
    if shown or sections.settled:
        after = after.but(posts=(run.id, *before.posts)[:POSTS_KEPT])
        after = after if run.trigger == "manual" else after.but(listed_at=now)
    text, cited = written(prose, result.cited if prose else (), sections, now, run.zone)
    return after, result.but(
        quiet=False,
        text=text,
        cited=cited,
        items=tuple(map(_without_excerpts, (*map(posted, shown), *sections.settled))),
        pings=tuple(dict.fromkeys(_pinged(sections, task, update))),
    )


def _updated(item: Item, update: Update) -> Item:
    if item.anchor and item.key in update.seen:
        item = item.but(anchor=item.anchor.but(seen=update.seen[item.key]))
    return item.but(waits_on=update.waits_on.get(item.key, item.waits_on))


def _unknown(opened: Sequence[Item], known: Sequence[Item]) -> list[Item]:
    """The items that are really new.

    Run now, or a fixed period, reads a message again, and what that raised before is not raised twice.
    """
    messages = {(one.anchor.channel, one.anchor.ts) for one in known if one.anchor}
    said = {_wording(one) for one in known if one.is_open or not one.anchor}
    fresh = (one for one in opened if not (one.anchor and (one.anchor.channel, one.anchor.ts) in messages))
    return [one for words, one in {_wording(one): one for one in fresh}.items() if words not in said]


def _wording(item: Item) -> tuple[str, str]:
    return item.title.casefold(), item.source.label if item.source else ""


def _is_ripe(item: Item, task: Task, now: datetime) -> bool:
    minutes = task.raise_after_minutes or item.raise_after_minutes
    return not minutes or _has_waited(item, minutes, now)


def _comes_due(item: Item, task: Task, now: datetime) -> bool:
    minutes = task.escalate_after_minutes
    return bool(
        minutes and not (item.escalated_at or item.acknowledged_by) and _has_waited(item, minutes, now)
    )


def _has_waited(item: Item, minutes: int, now: datetime) -> bool:
    return now - (item.since or now) >= timedelta(minutes=minutes)


def _is_worth_a_post(sections: Sections, before: ItemList, run: Run, update: Update) -> bool:
    """For a run whose model had nothing else to say, or was not asked."""
    task = run.task
    if task.only_if and not task.raise_after_minutes:
        return False
    if sections.new or sections.themes or (run.trigger == "manual" and sections.still_open):
        return True
    if task.raise_after_minutes:
        return False
    # An item that had to wait before it was raised is raised once.
    if not any(not one.raise_after_minutes for one in (*sections.still_open, *sections.settled)):
        return False
    repeats = run.trigger == "manual" or not before.listed_at or run.due - before.listed_at >= REPEAT_AFTER
    return repeats or (update.judged and bool(sections.settled))


def _pinged(sections: Sections, task: Task, update: Update) -> Iterator[Ref]:
    """Who is notified: only the people whom the card names or describes, and assignees."""
    raised = sections.escalated if task.escalate_after_minutes else sections.new
    if sections.escalated:
        yield from task.escalate_to
    for item in raised if task.mention_waiting else ():
        # Whom an item from a channel waits on has been found among that channel's members.
        group = update.among if task.mention_among else None if item.anchor else update.asked
        yield from (one for one in item.people if one.id and (group is None or one.id in group))
    # A sweep repeats what is still open only as the background to something else.
    listed = (*sections.escalated, *sections.new, *(() if task.raise_after_minutes else sections.still_open))
    yield from (one.assignee for one in listed if one.assignee)


def _with_themes(kept: ItemList, run: Run, themes: Sequence[Theme] | None) -> ItemList:
    """The list with this run's themes.

    Run now adds their names but not its counts, which are of part of a period.
    """
    if not run.task.themes:
        return kept
    moves = run.trigger == "schedule" or run.spec.schedule is None
    counts = {one.name: one.count if moves else kept.themes.get(one.name, 0) for one in themes or ()}
    counts |= {name: 0 if moves else count for name, count in kept.themes.items() if name not in counts}
    counted = themes is not None if moves else kept.counted
    return kept.but(themes=dict(list(counts.items())[:MAX_THEMES]), counted=counted)


def _keys(items: Sequence[Item]) -> set[str]:
    return {one.key for one in items}


def _without_excerpts(item: Item) -> Item:
    """The items without their excerpts, which the result's `cited` already has."""
    settled = item.settled and item.settled.but(source=None)
    return item.but(
        source=item.source and item.source.but(excerpt=""), settled=settled, anchor=None, sources=()
    )
