"""One chaos run: save the automations, inflict the faults, let the work finish, and audit it."""

import asyncio
import itertools
import random
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR
from automations.operations import presence
from automations.store.agendas import LEASE
from benchmarks.chaos import ledger
from benchmarks.chaos.faults import Faults
from benchmarks.chaos.talk import Talk
from benchmarks.rig import rigged, until
from bot import main
from jobs.doorbell import AGENDAS
from tests.standins.model import Reply, error
from tests.standins.rationed import Rationed
from tests.standins.slack import Slack

CADENCE_SECONDS = 60  # the shortest that a schedule may have
CHANNELS = 300  # each takes one post a second
POSTING = 5  # one automation in this many posts: Slack takes 600 posts a minute
READERS = 18  # automations that read a channel
REQUESTS_A_MINUTE = 2_000  # a little under what the slots ask of the provider
SETTLE_SECONDS = 240
SLACK_FAULT_RATE = 0.03  # for each kind


@dataclass(frozen=True)
class Plan:
    seed: int
    automations: int
    firings: int  # of each, a minute apart
    spread: int  # seconds over which their first firings are spread
    gap: float  # mean seconds between faults
    # A hurried run has no long faults, and finishes on a clock that is ahead instead of waiting for leases.
    hurried: bool = False


async def trial(plan):
    """Gives the tallies, and everything that is wrong."""
    chance, numbers = random.Random(plan.seed), itertools.count()

    def answer(request):
        number, luck = next(numbers), chance.random()
        # Some of the first runs outlast the cadence, so that their next slots overlap them.
        slow = not plan.hurried and number < plan.automations and luck > 0.9
        delay = chance.random() + slow * (CADENCE_SECONDS + 5)
        talk.answered(f"Answer {number}.", request)
        return error("server") if luck < 0.02 else Reply(f"Answer {number}.", delay=delay)

    with (
        Rationed(responder=answer, requests_a_minute=REQUESTS_A_MINUTE) as model,
        Slack() as slack,
        rigged(model.url, fsync="always") as rig,
    ):
        rig.env |= slack.env
        talk, faults = Talk(slack, chance), Faults(rig, model, plan.seed)
        async with rig.opened() as daybook:
            service = daybook.service

            async def ready():
                return await presence.alive(service, "worker") == 2

            assert await until(ready, 60), "the workers did not start"
            promised = await _save(service, slack, talk, plan, chance)
            broken = _break_slack(slack, plan.seed)
            lasts = (max(dues[-1] for dues in promised.values()) - service.clock()).total_seconds()
            talking = asyncio.create_task(talk.for_ever())
            await faults.inflict(lasts + 1, gap=plan.gap, long_ones=not plan.hurried)
            talking.cancel()
            wrong = [f"a {kind} died by itself" for kind in faults.crashed()]
            if not await (_hurry(daybook, rig, faults) if plan.hurried else _settled(rig)):
                wrong.append(f"work was left after {SETTLE_SECONDS} s")
            tally, found = await ledger.audit(service, rig, slack, talk, promised)
        if "Traceback" in rig.log:
            wrong.append(
                f"a process logged an unexpected error:\n{rig.log[rig.log.index('Traceback') - 200 :][:4000]}"
            )
        tally.update(faults.done)
        tally.update({"events dropped": len(slack.dropped), "requests turned away": len(model.turned_away)})
        tally.update({name: fault.hits for name, fault in broken.items()})
        return tally, wrong + found


async def _save(service, slack, talk, plan, chance):
    channels = [slack.add_channel(f"c{n}") for n in range(min(plan.automations, CHANNELS))]
    first = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=5 + plan.automations // 30)
    starts = [first + timedelta(seconds=chance.randrange(plan.spread)) for _ in range(plan.automations)]
    drafts = []
    for number, start in enumerate(starts):
        schedule = {"every_seconds": CADENCE_SECONDS, "start": start, "count": plan.firings}
        data = {
            "name": f"Chaos {number}",
            "schedule": {"timezone": "UTC", **schedule},
            "tasks": [{"instruction": "Answer.", "save_to": ledger.NOTEBOOK}] * chance.choice([1, 1, 2]),
            "destinations": [channels[number // POSTING % len(channels)]] if number % POSTING == 0 else [],
            "if_running": chance.choice(["skip", "queue", "always"]),
            "retry_backoff": chance.choice(["exponential", "none"]),
        }
        if number < READERS:  # runs that overlap would rightly read the same period
            task = {**data["tasks"][0], "channels": [talk.channels[number % len(talk.channels)]]}
            data |= {"tasks": [task], "if_running": chance.choice(["skip", "queue"])}
        spec = read_spec(data, zone="UTC", now=service.clock()).spec
        drafts.append(await approval.prepare(service, OPERATOR, Proposal(spec)))
    saved = await approval.commit(service, OPERATOR, drafts)
    assert service.clock() < first, "saving took until the first firing; try again on a quieter machine"
    return {
        one.id: [start + timedelta(seconds=CADENCE_SECONDS * n) for n in range(plan.firings)]
        for one, start in zip(saved, starts, strict=True)
    }


def _break_slack(slack, seed):
    seeds = itertools.count(seed)

    def fail(method, kind, **options):
        return slack.fail(method, kind, rate=SLACK_FAULT_RATE, seed=next(seeds), **options)

    return {
        "Slack stored a post and hung up": fail("chat.postMessage", "drop"),
        "Slack stored a post and answered 500": fail("chat.postMessage", "500", stored=True),
        "Slack answered a post with 500": fail("chat.postMessage", "500"),
        "Slack answered a post with 429": fail("chat.postMessage", "429"),
        "Slack answered a search for a post with 500": fail("conversations.history", "500"),
    }


async def _settled(rig):
    agendas = [f"daybook:agenda:{agenda}" for agenda in AGENDAS]
    return await until(lambda: not rig.redis.exists(*agendas), SETTLE_SECONDS)


async def _hurry(daybook, rig, faults):
    for process in faults.processes:
        rig.kill(process)
    daybook.service.clock = lambda: datetime.now(UTC) + LEASE
    processes = asyncio.gather(*(main.run_process(daybook, kind) for kind in ("scheduler", "worker")))
    try:
        return await _settled(rig)
    finally:
        processes.cancel()
        with suppress(asyncio.CancelledError):
            await processes
