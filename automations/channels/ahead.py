"""Reading ahead: keeps a log of each channel that an active automation reads, and checks it before each slot."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from math import inf

from automations import schedule as schedules
from automations.channels import checking, listening, log
from automations.model.definition.automation import FIRST_PERIOD, Automation
from automations.model.execution.runs import MAX_LATENESS, MAX_WAIT
from automations.model.workspace.channel_log import ChannelLog, Thread
from automations.store import indexes, layout, locks
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.waiting import BACKGROUND, on_behalf_of

logger = logging.getLogger(__name__)

LOOK_SECONDS = 2
CHECKS_BEFORE = (900, 240, 90)  # seconds before a slot: each finds the events dropped since the last
LEFT_FOR_THE_SLOT = 62  # seconds. Slack counts by the minute, and the runs' own checks need all of that one
SWEEP_AFTER = timedelta(minutes=10)
PRUNE_SECONDS = 300
AFTER_FAILURE_SECONDS = 60
OLD_THREAD_SECONDS = 12 * 3_600  # how often a thread is read that is too old for the checks to reach
CIRCLES_BEFORE = 1_800  # seconds before a slot
BURST = 15  # this many runs ask Slack about members faster than it will answer
LATEST_RUN = (MAX_LATENESS + MAX_WAIT).total_seconds()  # after its slot, by which a run has read its period


@dataclass(frozen=True)
class _Need:
    """One task's period in one channel. It begins at `since` if that is fixed, and else lasts `seconds`."""

    channel: str
    since: float | None
    seconds: float


@dataclass(frozen=True)
class _Plan:
    """What an automation's next run will ask of Slack."""

    slot: float
    needs: tuple[_Need, ...]
    # The channels whose members decide what it may do, and the people whom it writes to.
    circles: frozenset[str]


@dataclass
class _Channel:
    fill_from: float = inf
    keep_from: float = inf
    slot: float = inf


class ReadingAhead:
    """Fills channels' logs before runs are due. It only saves time: a run reads what the log lacks itself."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._plans: dict[str, _Plan] = {}  # by the automation's entry in the index
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._pruned: dict[str, float] = {}
        # The slot for which each channel's members, or person's DM, was looked up.
        self._prepared: dict[str, float] = {}

    async def look(self) -> None:
        """Start whatever is due, without waiting for Slack."""
        service, now = self._service, self._service.clock().timestamp()
        await self._read_plans()
        wanted = self._channels(now)
        for channel in set(await layout.LOGGED_CHANNELS.members(service.store)) - wanted.keys():
            await self._stop(channel)
            await log.prune(service, channel, None)
        states = {state.id: state for state in await service.store.get_many(ChannelLog, list(wanted))}
        for channel, want in sorted(wanted.items(), key=lambda pair: pair[1].slot):
            state = await self._kept(channel, states.get(channel), want, now)
            if service.directory and _check_is_due(state, want, now):
                self._start(channel, partial(self._read, channel, want))
        if service.directory:
            self._prepare_circles(now)

    async def close(self) -> None:
        for name in list(self._tasks):
            await self._stop(name)

    async def _read_plans(self) -> None:
        entries = dict(await self._service.store.listed(indexes.CHANNEL_READERS))
        self._plans = {entry: plan for entry, plan in self._plans.items() if entry in entries}
        new = {id: entry for entry, id in entries.items() if entry not in self._plans}
        for automation in await self._service.store.get_many(Automation, list(new)):
            self._plans[new[automation.id]] = _plan(automation)

    def _channels(self, now: float) -> dict[str, _Channel]:
        wanted: dict[str, _Channel] = {}
        for plan in self._plans.values():
            for need in plan.needs:
                want = wanted.setdefault(need.channel, _Channel())
                want.fill_from = min(want.fill_from, need.since or now - need.seconds)
                want.keep_from = min(want.keep_from, need.since or now - need.seconds - LATEST_RUN)
                want.slot = min(want.slot, plan.slot if plan.slot > now else inf)
        return wanted

    async def _kept(self, channel: str, state: ChannelLog | None, want: _Channel, now: float) -> ChannelLog:
        """The channel's log, begun if it is new and now and then cut down to what is needed."""
        known = state.needed_from if state else None
        settled = known is not None and 0 <= want.keep_from - known < PRUNE_SECONDS
        if state and settled and now - self._pruned.get(channel, 0) < PRUNE_SECONDS:
            return state
        self._pruned[channel] = now
        state = await log.changed(self._service, channel, lambda old: old.but(needed_from=want.keep_from))
        await log.prune(self._service, channel, want.keep_from)
        return state

    async def _read(self, channel: str, want: _Channel) -> None:
        service = self._service
        async with locks.held(service, f"ahead:{channel}", ""):
            now, state = service.clock().timestamp(), await service.store.get(ChannelLog, channel)
            if not (state and _check_is_due(state, want, now)):
                return
            left = want.slot - LEFT_FOR_THE_SLOT - now if checking.covers(state, want.fill_from) else None
            async with asyncio.timeout(left):
                state = await checking.check(
                    service, state, want.fill_from, not_before=now - CHECKS_BEFORE[0], sweep_after=SWEEP_AFTER
                )
        self._start(f"{channel}:threads", partial(self._read_threads, state, want.fill_from))

    async def _read_threads(self, state: ChannelLog, since: float) -> None:
        service = self._service
        now, connected = service.clock().timestamp(), await listening.since(service)

        def needed(thread: Thread) -> bool:
            old = float(thread.parent) < state.swept_from and thread.known_at < now - OLD_THREAD_SECONDS
            return thread.differs or old or (connected <= now and checking.unheard(thread, state, connected))

        async with locks.held(service, f"ahead:{state.id}:threads", ""):
            threads = await log.threads(service, state.id, await log.active_since(service, state.id, since))
            # Newest first: a run that joins in starts from the other end.
            threads.sort(key=lambda thread: (not thread.differs, -float(thread.parent)))
            await checking.read_threads(
                service, state, [one.parent for one in threads if needed(one)], needed
            )

    def _prepare_circles(self, now: float) -> None:
        soon = [plan for plan in self._plans.values() if now < plan.slot < now + CIRCLES_BEFORE]
        self._prepared = {circle: slot for circle, slot in self._prepared.items() if slot > now}
        for plan in soon if len(soon) >= BURST else ():
            for circle in plan.circles - self._prepared.keys():
                self._prepared[circle] = plan.slot
                self._start(f"{circle}:circle", partial(self._service.slack.prepare, circle))

    def _start(self, name: str, work: Callable[[], Awaitable[None]]) -> None:
        async def attempt() -> None:
            try:
                with on_behalf_of(BACKGROUND):
                    await work()
            except TimeoutError:
                pass  # the slot is near, and its runs will check
            except Exception as error:
                # A run meets the same failure, and tells the automation's owner.
                logger.info(
                    "Could not read ahead in %s: %s", name, error, exc_info=not isinstance(error, Failure)
                )
                await asyncio.sleep(AFTER_FAILURE_SECONDS)
            finally:
                del self._tasks[name]

        if name not in self._tasks:
            self._tasks[name] = asyncio.create_task(attempt())

    async def _stop(self, name: str) -> None:
        tasks = [task for other, task in self._tasks.items() if name in (other, other.partition(":")[0])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        self._tasks = {other: task for other, task in self._tasks.items() if task not in tasks}
        self._pruned.pop(name, None)


def _check_is_due(state: ChannelLog, want: _Channel, now: float) -> bool:
    if not checking.covers(state, want.fill_from):
        return True
    marks = [want.slot - seconds for seconds in CHECKS_BEFORE]
    return now < want.slot - LEFT_FOR_THE_SLOT and any(state.checked_at < mark <= now for mark in marks)


def _plan(automation: Automation) -> _Plan:
    spec, slot, first = automation.spec, automation.next_run, FIRST_PERIOD
    if spec.schedule and slot:
        first = slot - schedules.one_cadence_back(spec.schedule, slot)
    needs = []
    for task in spec.tasks:
        for channel in () if task.thread else task.channels:
            start = automation.behind.get(channel.id) or automation.covered_until
            if task.look_back_hours:
                needs.append(_Need(channel.id, None, task.look_back_hours * 3_600))
            else:
                needs.append(_Need(channel.id, start.timestamp() if start else None, first.total_seconds()))
    circles = {place.id for place in spec.destinations if place.kind in ("channel", "canvas")}
    circles |= {f"@{place.id}" for place in spec.destinations if place.kind == "dm"}
    circles |= {one.id for one in automation.reach.notebooks.values() if one.kind == "channel"}
    circles |= set(automation.reach.channels)
    return _Plan(slot.timestamp() if slot else inf, tuple(needs), frozenset(circles))
