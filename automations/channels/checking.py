"""Bringing a log into line with Slack, which drops some events and sends none while no bot is connected."""

import asyncio
from collections.abc import Callable, Sequence
from datetime import timedelta
from functools import partial
from math import inf

from automations.channels import deletions, listening, log, threads
from automations.model.workspace.channel_log import ChannelLog, Said, Scan, Thread
from automations.store.context import Service

DEEPER_PAGES = 5  # of about 1,000 messages, searched for replies to old threads that no bot heard of
THREADS_AT_ONCE = 4


def covers(state: ChannelLog, since: float) -> bool:
    return state.since is not None and state.since <= since


async def check(
    service: Service, state: ChannelLog, since: float, *, not_before: float, sweep_after: timedelta
) -> ChannelLog:
    """Compare the log with the channel's history, and mark the threads that differ.

    Within `sweep_after` of a full comparison, with a bot connected throughout, the newest page is enough.
    One that was interrupted goes on where it was, if it began at `not_before` or later.
    """
    channel, now = state.id, service.clock().timestamp()
    connected, extends = await listening.since(service), not covers(state, since)
    since = min(since, state.since or inf)
    scan = state.scan if state.scan and state.scan.began >= not_before and state.scan.since <= since else None
    began, reached = (scan.began, scan.reached) if scan else (now, None)
    # Slack lists a reply only under its parent, so older parents have to be read to find new replies.
    horizon = since - threads.OLD.total_seconds()
    unbroken = not extends and connected <= state.swept_at
    enough = state.checked_at if unbroken and now - state.swept_at < sweep_after.total_seconds() else horizon
    deeper = 0 if unbroken or connected <= since else DEEPER_PAGES
    logged = await log.active_since(service, channel, -inf)

    low = high = float(reached or inf)
    async for page in service.slack.pages(channel, before=reached):
        stamps = {listed.said.ts for listed in page.messages}
        low = min([high, *map(float, stamps)]) if page.more else 0
        gone = [parent for parent in logged if low <= float(parent) < high and parent not in stamps]
        await _forget(service, channel, await log.compare(service, state, page.messages, gone, since, began))
        high = low
        if low <= enough and (deeper := deeper - 1) < 0:
            break
        if page.more and stamps:
            progress = Scan(began=began, since=since, reached=min(stamps, key=float))
            await log.changed(service, channel, partial(ChannelLog.but, scan=progress))
    if extends:
        await log.want(service, channel, await threads.revived(service, channel, since), began)

    def checked(state: ChannelLog) -> ChannelLog:
        state = state.but(checked_at=max(state.checked_at, began), scan=None)
        if low > horizon:
            return state
        state = state.but(swept_at=max(state.swept_at, began), swept_from=low)
        return state.but(since=min(since, state.since or inf)) if extends else state

    return await log.changed(service, channel, checked)


async def read_threads(
    service: Service, state: ChannelLog, parents: Sequence[str], needs_it: Callable[[Thread], bool]
) -> None:
    """Read each of these threads whole, unless another process has done so meanwhile."""
    waiting = list(reversed(parents))

    async def read() -> None:
        try:
            while waiting:
                for thread in filter(needs_it, await log.threads(service, state.id, [waiting.pop()])):
                    asked_at = service.clock().timestamp()
                    whole = await service.slack.replies(state.id, thread.parent)
                    deleted = await log.replace(service, state, thread.parent, whole, asked_at)
                    await _forget(service, state.id, deleted)
        finally:
            waiting.clear()

    # After a failure the calls that are on their way still finish, so that none of the allowance is wasted.
    for outcome in await asyncio.gather(*(read() for _ in range(THREADS_AT_ONCE)), return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome


def unheard(thread: Thread, state: ChannelLog, connected: float) -> bool:
    """Whether a thread may have changed, while no bot was connected, in a way that the history hides."""
    return thread.known_at < connected and (bool(thread.replies) or float(thread.parent) < state.swept_from)


async def _forget(service: Service, channel: str, deleted: Sequence[Said]) -> None:
    """Remove Daybook's copies of messages that were deleted without an event from Slack."""
    for said in deleted:
        await deletions.deleted(service, channel, said.ts, said.thread)
