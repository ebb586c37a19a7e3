import asyncio

import pytest

from automations.store.allowances import Allowance
from automations.support.errors import Unavailable
from automations.support.waiting import BACKGROUND, PERSON, Waiter, on_behalf_of

REASON = "The service is at its limit."


def processes(daybook, count, **limit):
    return [Allowance(daybook.service.store, "service", REASON, **limit) for _ in range(count)]


def test_people_go_first_then_the_oldest_run_then_background_work_whichever_process_they_are_in(daybook):
    one, other = processes(daybook, 2, per_minute=600, burst=1)
    order = []

    async def ask(allowance, name, who):
        with on_behalf_of(who):
            await allowance.take()
        order.append(name)

    async def scenario():
        one.refused(0.3)
        await asyncio.sleep(0.05)
        await asyncio.gather(
            ask(one, "background", BACKGROUND),
            ask(other, "newer", Waiter(200, 60)),
            ask(one, "older", Waiter(100, 60)),
            ask(other, "person", PERSON),
        )

    daybook.run(scenario())
    assert order == ["person", "older", "newer", "background"]


def test_a_learnt_limit_binds_every_process_and_keeps_a_share_for_people(daybook):
    one, other = processes(daybook, 2)

    async def scenario():
        one.learn(per_minute=1_000, remaining=1_000)
        await one.take(700)
        with on_behalf_of(Waiter(100, 1)), pytest.raises(Unavailable, match=REASON):
            await other.take(200)
        await other.take(200)
        with pytest.raises(Unavailable) as told:
            await other.take(600)
        assert 25 < told.value.retry_after <= 30
        other.learn(unused=600)
        await other.take(600)

    daybook.run(scenario())


def test_a_request_that_came_a_moment_early_costs_none_of_a_published_limit(daybook):
    (allowance,) = processes(daybook, 1, per_minute=20, reserve=0, window=True)

    async def scenario():
        with on_behalf_of(Waiter(100, 1)):
            await allowance.take()
            allowance.refused(0.05)
            await asyncio.gather(*(allowance.take() for _ in range(20)))
            with pytest.raises(Unavailable):
                await allowance.take()

    daybook.run(scenario())
