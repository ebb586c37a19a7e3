from automations.manage import actions
from automations.model.execution.progress import Erred
from automations.model.execution.results import Usage
from automations.model.messaging.places import OPERATOR
from automations.people import credits
from automations.support.errors import Failure, ProviderFailure
from tests.automations.runs import steps
from tests.automations.runs.steps import HOURLY, told

OWN = Erred(Failure("The channel is gone.", permanent=True, own=True), Usage())
BAD_KEY = Erred(ProviderFailure("The key is wrong.", permanent=True), Usage())
WORKS = steps.done()


def go_through(daybook, *events, name="Digest"):
    for event in events:
        steps.carry_out(daybook, steps.run_now(daybook, name), event)


def test_the_owner_hears_of_the_first_failure_and_of_the_recovery(daybook, redis_server):
    daybook.save()

    go_through(daybook, WORKS, OWN, OWN, WORKS, WORKS)

    failure, recovery = told(redis_server)
    assert "The channel is gone." in failure
    assert "Working again" in recovery


def test_three_permanent_failures_of_its_own_in_a_row_pause_it_until_resume_is_pressed(daybook, redis_server):
    saved = daybook.save(schedule=HOURLY)

    go_through(daybook, OWN, OWN, WORKS, OWN, OWN)
    assert daybook.show().status == "active"
    go_through(daybook, OWN)
    assert (daybook.show().status, daybook.show().next_run) == ("paused", None)
    assert '"action":"resume"' in told(redis_server)[-1]

    daybook.call(actions.press, OPERATOR, "resume", saved.id)
    go_through(daybook, OWN)
    assert daybook.show().status == "active"


def incidents(daybook, redis_server, words):
    daybook.start("worker")
    steps.wait_for(lambda: not redis_server.client.exists("daybook:agenda:outbox"))
    return sum(words in card for card in told(redis_server))


def test_a_bad_key_pauses_nothing_and_the_owners_are_told_once(daybook, redis_server):
    for name in ("One", "Two"):
        daybook.save(name=name, schedule=HOURLY)
        go_through(daybook, *[BAD_KEY] * 4, name=name)

    assert daybook.show("One").status == daybook.show("Two").status == "active"
    assert incidents(daybook, redis_server, "Runs are failing") == 1


def test_spent_credits_pause_nothing_and_the_owners_are_told_once(daybook, redis_server):
    steps.allow_credits(daybook, 0)
    daybook.save(schedule=HOURLY)

    for _ in range(4):
        steps.fire(daybook)
        steps.claim(daybook, daybook.runs()[0])

    assert (steps.outcomes(daybook), daybook.show().status) == (["out_of_credits"] * 4, "active")
    assert incidents(daybook, redis_server, "Runs are failing") == 1


def test_the_owners_are_warned_once_when_credits_run_low(daybook, redis_server):
    steps.allow_credits(daybook, 5)
    daybook.save()

    for _ in range(5):
        go_through(daybook, WORKS)
        daybook.call(credits.warn_if_low)

    assert incidents(daybook, redis_server, "4 of this month's 5") == 1
    assert len(told(redis_server)) == 1
