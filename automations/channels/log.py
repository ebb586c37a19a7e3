"""Keeping channels' logs: taking in events and what Slack answers, and dropping what no run needs."""

from collections.abc import Callable, Iterable, Sequence
from math import inf

from automations.model.workspace import channel_log as rules
from automations.model.workspace.channel_log import ChannelLog, Listed, Said, Thread
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction

AT_ONCE = 500  # threads in one request to Redis


async def hear(service: Service, channel: str, said: Said, *, change: bool = False) -> None:
    """A new message or, with `change`, an edit or a deletion. Nothing is kept of a channel that has no log."""
    if (log := await service.store.get(ChannelLog, channel)) is None:
        return

    async def work(tx: Transaction) -> None:
        now = tx.now.timestamp()
        old = await tx.get(Thread, _id(channel, said.parent))
        if old or not change or said.at > (log.since or 0):
            thread = old or Thread(id=_id(channel, said.parent), known_at=now)
            _put(tx, channel, old, rules.heard(thread, said, log, now, change=change))

    await service.transact(work)


async def hear_reaction(service: Service, channel: str, ts: str, name: str, user: str, *, on: bool) -> None:
    async def work(tx: Transaction) -> None:
        thread = await tx.get(Thread, _id(channel, parent))
        if thread and ts in thread.messages:
            said = rules.reacted(thread.messages[ts], name, user, tx.now.timestamp(), on=on)
            tx.put(thread.but(messages={**thread.messages, ts: said}))

    parent = await parent_of(service, channel, ts) or ts
    await service.transact(work)


async def parent_of(service: Service, channel: str, ts: str) -> str | None:
    """The thread of a logged reply. A reaction's event does not say."""
    return await layout.logged_replies(channel).get(service.store, ts)


async def changed(service: Service, channel: str, change: Callable[[ChannelLog], ChannelLog]) -> ChannelLog:
    """Apply a change to the state of a channel's log, which begins a log if there is none."""

    async def work(tx: Transaction) -> ChannelLog:
        old = await tx.get(ChannelLog, channel)
        if (log := change(old or ChannelLog(id=channel))) != old:
            tx.put(log)
            layout.LOGGED_CHANNELS.add(tx, channel)
        return log

    return await service.transact(work)


async def threads(service: Service, channel: str, parents: Iterable[str]) -> list[Thread]:
    """The logged threads, oldest first."""
    ids = [_id(channel, parent) for parent in sorted(set(parents), key=float)]
    found = []
    for start in range(0, len(ids), AT_ONCE):
        found += await service.store.get_many(Thread, ids[start : start + AT_ONCE])
    return found


async def active_since(service: Service, channel: str, since: float) -> list[str]:
    return await layout.logged_threads(channel).between(service.store, since)


async def want(service: Service, channel: str, parents: Sequence[str], until: float) -> None:
    """Keep these threads as if they had had a message at `until`. One that is not here is marked to be read."""

    async def work(tx: Transaction) -> None:
        await tx.fetch(*(layout.record_key(Thread, _id(channel, parent)) for parent in parents))
        for parent in parents:
            if await tx.get(Thread, _id(channel, parent)) is None:
                _put(tx, channel, None, Thread(id=_id(channel, parent), latest=until, differs=True))
            layout.logged_threads(channel).put(tx, parent, until, only="higher")

    if parents:
        await service.transact(work)


async def compare(
    service: Service,
    log: ChannelLog,
    page: Sequence[Listed],
    gone: Iterable[str],
    since: float,
    asked_at: float,
) -> list[Said]:
    """Take in part of the channel's history, in which `gone` should have been. Gives what had been deleted."""
    channel = log.id

    async def work(tx: Transaction) -> list[Said]:
        parents = {*gone, *(listed.said.parent for listed in page)}
        await tx.fetch(*(layout.record_key(Thread, _id(channel, parent)) for parent in parents))
        deleted = []
        for listed in page:
            old = await tx.get(Thread, id := _id(channel, listed.said.parent))
            newest = float(listed.latest_reply or (inf if listed.replies else listed.said.ts))
            if old or newest > since:
                thread = rules.compared(old or Thread(id=id, known_at=asked_at), listed, log, asked_at)
                deleted += _put(tx, channel, old, thread)
        for parent in gone:
            if old := await tx.get(Thread, _id(channel, parent)):
                deleted += _put(tx, channel, old, rules.replaced(old, [], log, asked_at))
        return deleted

    return await service.transact(work)


async def replace(
    service: Service, log: ChannelLog, parent: str, whole: Sequence[Said], asked_at: float
) -> list[Said]:
    """Take in a whole thread. Gives the messages that had been deleted from it."""

    async def work(tx: Transaction) -> list[Said]:
        old = await tx.get(Thread, _id(log.id, parent))
        return _put(tx, log.id, old, rules.replaced(old, whole, log, asked_at)) if old else []

    return await service.transact(work)


async def prune(service: Service, channel: str, needed_from: float | None) -> None:
    """Drop the threads with nothing after `needed_from` or, with None, the whole log.

    What chat or a preview has just read stays.
    """
    index = layout.logged_threads(channel)

    async def work(tx: Transaction) -> bool:
        log = await tx.get(ChannelLog, channel)
        wanted = log.kept_from(needed_from, tx.now.timestamp()) if log else None
        cut = log.cut_to(wanted) if log and wanted is not None else None
        start = min(cut.since or inf, wanted or inf) if cut else inf
        stale = await index.between(service.store, high=start)
        await tx.fetch(*(layout.record_key(Thread, _id(channel, parent)) for parent in stale[:AT_ONCE]))
        for parent in stale[:AT_ONCE]:
            thread = await tx.get(Thread, _id(channel, parent))
            if thread and thread.latest > start:
                continue  # it has just had a reply
            for ts in thread.messages if thread else ():
                layout.logged_replies(channel).remove(tx, ts)
            tx.remove(Thread, _id(channel, parent))
            index.remove(tx, parent)
        if cut is None:
            tx.remove(ChannelLog, channel)
            if not stale and not log:  # a round later than the rest, in case an event was on its way in
                layout.LOGGED_CHANNELS.remove(tx, channel)
        elif cut != log:
            tx.put(cut)
        return len(stale) > AT_ONCE

    while await service.transact(work):
        pass


def _put(tx: Transaction, channel: str, old: Thread | None, thread: Thread) -> list[Said]:
    """Store a thread. Returns the messages by other people that it no longer has."""
    if thread == old:
        return []
    tx.put(thread)
    layout.LOGGED_CHANNELS.add(tx, channel)
    layout.logged_threads(channel).put(tx, thread.parent, thread.latest, only="higher")
    before = old.messages if old else {}
    for ts in thread.messages.keys() - before.keys() - {thread.parent}:
        layout.logged_replies(channel).set(tx, ts, thread.parent)
    for ts in before.keys() - thread.messages.keys():
        layout.logged_replies(channel).remove(tx, ts)
    left = {ts for ts, said in thread.messages.items() if said.kind != "deleted"}
    return [said for ts, said in before.items() if said.kind not in ("deleted", "own") and ts not in left]


def _id(channel: str, parent: str) -> str:
    return f"{channel}:{parent}"
