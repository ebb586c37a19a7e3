"""Reading a channel from its log, after checking as much of it against Slack as there is time for."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from automations.channels import checking, listening, log
from automations.model.messaging.words import counted
from automations.model.workspace import channel_log as rules
from automations.model.workspace.channel_log import ChannelLog, Said, Thread
from automations.store import locks
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.waiting import BACKGROUND, at_most, on_behalf_of, unless_limited, waiter

MAX_MESSAGES = 50_000  # for one run; the next goes on from there
SWEEP_AFTER = timedelta(minutes=30)
TRUSTED = timedelta(minutes=20)  # for which events alone will do after a check, if Slack allows no other
CHECK_SECONDS = 15  # that a run waits for its turn to check a log that it could trust
CHAT_SECONDS = 1.5
SPARE_SECONDS = 0.5
LEFT_FOR_THE_MODEL = timedelta(minutes=10)  # of the time that a run may wait
SHARED = "Slack is limiting the rate of reading, and another run is reading the same channel."


@dataclass
class Found:
    """Each message comes with whether it is only context."""

    messages: list[tuple[Said, bool]] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    unread_from: float | None = None  # a later reading that begins here makes up for the gaps


async def period(service: Service, channel: str, since: float, until: float) -> Found:
    reader = _Reader(service, channel, since, until)
    threads = [thread for thread in await reader.read(None) if float(thread.parent) <= until]
    found = Found()
    times = sorted(one.at for thread in threads for one in rules.news(thread, since, until))
    if len(times) > MAX_MESSAGES:
        until = found.unread_from = times[MAX_MESSAGES - 1]
        found.gaps.append(f"only {MAX_MESSAGES:,} messages were read, and the period has more.")
    for thread in threads:
        if new := rules.news(thread, since, until):
            found.messages += rules.with_context(thread, new, until)
    if unread := [thread for thread in threads if thread.differs]:
        found.gaps.append(_unread(unread))
        found.unread_from = min(max(since, float(unread[0].parent) - rules.INSTANT), until)
    if reader.state.swept_from and await listening.told_since(service) > since:
        day = datetime.fromtimestamp(reader.state.swept_from, UTC)
        found.gaps.append(
            f"No bot was connected for part of the period, so replies to threads begun before {day.day} "
            f"{day:%b %Y} may be missing."
        )
    return found


async def whole_threads(service: Service, channel: str, parents: Sequence[str], until: float) -> Found:
    threads = await _Reader(service, channel, until, until).read(parents) if parents else []
    found = Found(gaps=[_unread(unread)] if (unread := [one for one in threads if one.differs]) else [])
    for thread in threads:
        found.messages += rules.with_context(thread, rules.news(thread, 0, until), until)
    return found


def _unread(threads: Sequence[Thread]) -> str:
    return f"Slack's rate limit left no time to read the replies in {counted(len(threads), 'thread')}."


class _Reader:
    state: ChannelLog

    def __init__(self, service: Service, channel: str, since: float, until: float) -> None:
        self._service = service
        self._channel = channel
        self._since = since
        self._until = until
        self._for_a_person = waiter().for_a_person
        # Runs that are due at the same instant share one check.
        self._fresh = service.clock().timestamp() if self._for_a_person else until

    async def read(self, parents: Sequence[str] | None) -> list[Thread]:
        """These threads or, with None, the period's.

        A thread that still `differs` could not be read in time.
        """
        self.state = await log.changed(self._service, self._channel, self._lent)
        renewing = asyncio.create_task(self._keep_lent())
        try:
            with on_behalf_of(at_most(CHAT_SECONDS)) if waiter().rank == 0 else nullcontext():
                await self._check()
                await log.want(self._service, self._channel, parents or [], self._until + rules.INSTANT)
                threads = await self._complete(parents)
        finally:
            renewing.cancel()
        after = await self._service.store.get(ChannelLog, self._channel)
        if not (after and checking.covers(after, self._since)):
            raise Failure("Daybook's copy of the channel was cleared while it was being read. Try again.")
        return threads

    def _lent(self, state: ChannelLog) -> ChannelLog:
        return state.lent(self._since, self._service.clock().timestamp())

    async def _keep_lent(self) -> None:
        """Keep renewing this reading's hold on the log, since a wait for Slack can outlast it."""
        while True:
            await asyncio.sleep(rules.LENT_SECONDS / 3)
            with suppress(Failure):
                await log.changed(self._service, self._channel, self._lent)

    def _is_checked(self) -> bool:
        as_others = not self._for_a_person and self.state.unchecked and self.state.unchecked[1] >= self._until
        return checking.covers(self.state, self._since) and bool(
            self.state.checked_at >= self._fresh or as_others
        )

    async def _check(self) -> None:
        if not self._is_checked():
            async with self._lock("history"):
                self.state = await log.changed(self._service, self._channel, self._lent)
                if not self._is_checked():
                    await self._check_or_trust()
        await self._note_unchecked()

    async def _check_or_trust(self) -> None:
        state = self.state
        recent = waiter().rank == 0 or self._fresh - state.checked_at < TRUSTED.total_seconds()
        heard = await listening.since(self._service) <= state.swept_at
        trusted = recent and heard and checking.covers(state, self._since)
        with (
            unless_limited() if trusted else nullcontext(),
            on_behalf_of(at_most(CHECK_SECONDS)) if trusted else nullcontext(),
        ):
            self.state = await checking.check(
                self._service, state, self._since, not_before=self._fresh, sweep_after=SWEEP_AFTER
            )
        await self._note_unchecked()

    async def _note_unchecked(self) -> None:
        """Record the stretch that was not checked, so that a message found in it later goes to the next run."""

        def noted(state: ChannelLog) -> ChannelLog:
            _, end = state.unchecked or (0, 0)
            return state.but(unchecked=(state.swept_at, self._until)) if end < self._until else state

        if not self._for_a_person and self.state.swept_at < self._until:
            self.state = await log.changed(self._service, self._channel, noted)

    async def _complete(self, parents: Sequence[str] | None) -> list[Thread]:
        service, connected = self._service, await listening.since(self._service)

        def unheard(thread: Thread) -> bool:
            return checking.unheard(thread, self.state, min(connected, self._fresh))

        def needed(thread: Thread) -> bool:
            beyond_checks = parents and float(thread.parent) < self.state.swept_from
            return thread.differs or bool(beyond_checks and unheard(thread))

        async def load() -> list[Thread]:
            named = parents or await log.active_since(service, self._channel, self._since)
            return await log.threads(
                service, self._channel, (one for one in named if float(one) <= self._until)
            )

        threads = await load()
        if missing := [thread.parent for thread in threads if needed(thread)]:
            async with self._in_time(), self._lock("replies"):
                # Someone who is waiting wants the latest. A run leaves the latest for the next one.
                await checking.read_threads(
                    service, self.state, missing[::-1] if waiter().rank == 0 else missing, needed
                )
        if doubtful := [thread.parent for thread in threads if unheard(thread) and not needed(thread)]:
            with unless_limited(), on_behalf_of(at_most(SPARE_SECONDS, rank=BACKGROUND.rank)):
                await checking.read_threads(service, self.state, doubtful, unheard)
        return await load() if missing or doubtful else threads

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        """Ends the block when there is no more time to wait for Slack's allowance."""
        seconds = max(waiter().patience() - LEFT_FOR_THE_MODEL.total_seconds(), CHECK_SECONDS)
        try:
            with unless_limited():
                async with asyncio.timeout(None if self._for_a_person else seconds):
                    yield
        except TimeoutError:
            return

    @asynccontextmanager
    async def _lock(self, what: str) -> AsyncIterator[None]:
        """The lock that lets runs share one check. A person does not take it, so never waits behind a run."""
        async with (
            nullcontext()
            if self._for_a_person
            else locks.held(self._service, f"{what}:{self._channel}", SHARED)
        ):
            yield
