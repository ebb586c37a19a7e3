import asyncio

import pytest

from automations.manage import controls
from automations.model.messaging.deliveries import PACE_SECONDS
from automations.model.messaging.places import OPERATOR
from automations.runs import sending
from automations.support.errors import Failure
from tests.automations.runs import steps
from tests.automations.runs.steps import HOURLY, NOTED, current, ran
from tests.harness import wait_for

POST = "chat.postMessage"


def delivered(daybook, run, *, hurry=True):
    """The status of its delivery, once it has one. The clock moves on to each retry."""

    def status():
        if hurry:
            daybook.advance(seconds=0.2)
        (receipt,) = current(daybook, run).deliveries
        return receipt.status != "pending" and receipt.status

    return wait_for(status)


@pytest.fixture
def digest(daybook, model, slack, team):
    model.responder = "Hello."
    return daybook.save(team.editor, schedule=HOURLY, tasks=[NOTED], destinations=[team.general])


@pytest.mark.parametrize(("kind", "stored"), [("drop", True), ("500", True), ("500", False), ("429", False)])
def test_a_result_is_posted_once_whatever_slack_answers(
    daybook, model, slack, team, digest, brisk, kind, stored
):
    slack.fail(POST, kind, stored=stored)
    daybook.start("worker")

    assert delivered(daybook, ran(daybook)) == "sent"
    assert (len(slack.posts(team.general)), len(model.requests)) == (1, 1)


def test_posts_in_one_channel_keep_slacks_pace_and_their_order(daybook, slack, team, digest):
    runs = [steps.carry_out(daybook, steps.run_now(daybook), steps.done(text)) for text in ("One.", "Two.")]

    daybook.start("worker")
    delivered(daybook, runs[1], hurry=False)

    first, second = slack.calls(POST)
    assert second.at - first.at >= PACE_SECONDS * 0.99
    assert "One." in str(first.args)


def test_a_refused_result_keeps_its_note_tells_its_owner_and_can_be_resent(
    daybook, model, slack, team, digest, brisk
):
    slack.fail(POST, "restricted_action")
    daybook.start("worker")
    daybook.move_to(digest.next_run)
    run = daybook.wait_for_run()

    assert (delivered(daybook, run), run.status) == ("not_delivered", "succeeded")
    assert (steps.outcomes(daybook), steps.saved_notes(daybook)) == (["not_delivered"], ["Hello."])
    slack.wait_for_post(slack.dm(team.editor), "Not delivered")

    daybook.call(controls.resend, OPERATOR, run.id)
    assert delivered(daybook, run) == "sent"
    assert (len(slack.posts(team.general)), len(model.requests)) == (1, 1)


def test_a_deleted_channel_pauses_the_automation_at_the_third_refusal(daybook, slack, team, digest, brisk):
    slack.delete_channel(team.general)
    daybook.start("worker")

    statuses = [(delivered(daybook, ran(daybook)), daybook.show().status)[1] for _ in range(3)]

    assert statuses == ["active", "active", "paused"]
    slack.wait_for_post(slack.dm(team.editor), "Paused")
    assert len(slack.posts(slack.dm(team.editor))) == 2


@pytest.mark.parametrize(("failures", "status"), [(1, "sent"), (1_000, "not_delivered")])
def test_an_old_delivery_is_given_up_only_if_it_keeps_failing(
    daybook, slack, team, digest, brisk, failures, status
):
    slack.fail(POST, "500", times=failures)
    run = steps.carry_out(daybook, steps.run_now(daybook))

    daybook.advance(hours=7)
    daybook.start("worker")

    assert delivered(daybook, run) == status


def test_race_of_two_workers_in_one_lane_posts_once_even_if_the_answer_is_lost(daybook, slack, team, digest):
    run = steps.carry_out(daybook, steps.run_now(daybook))
    service, lane = daybook.service, f"channel:{team.general}:results"
    messenger, on_its_way, arrive = service.messengers["channel"], asyncio.Event(), asyncio.Event()
    send = messenger.send

    async def slowly(delivery):
        messenger.send = send
        on_its_way.set()
        await arrive.wait()
        slack.fail(POST, "drop")
        return await send(delivery)

    async def step():
        await sending.send_part(service, await sending.first_in(service, lane))

    async def meanwhile():
        await on_its_way.wait()
        try:
            await step()
        finally:
            arrive.set()

    messenger.send = slowly
    assert all(isinstance(outcome, Failure) for outcome in steps.together(daybook, step(), meanwhile()))
    daybook.run(step())

    assert (delivered(daybook, run), len(slack.posts(team.general))) == ("sent", 1)


def test_race_of_a_long_stall_with_a_takeover_retracts_the_double(daybook, slack, team, digest):
    steps.carry_out(daybook, steps.run_now(daybook))
    service, lane = daybook.service, f"channel:{team.general}:results"
    messenger = service.messengers["channel"]
    send = messenger.send

    async def step():
        await sending.send_part(service, await sending.first_in(service, lane))

    async def stalled(delivery):
        messenger.send = send
        daybook.advance(seconds=20)
        await step()
        return await send(delivery)

    messenger.send = stalled
    daybook.run(step())

    assert (len(slack.calls(POST)), len(slack.posts(team.general))) == (2, 1)
