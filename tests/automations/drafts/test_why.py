"""Why didn't it post?"""

import pytest

from automations.manage import admin, controls
from automations.model.execution.progress import Erred, RanOut
from automations.model.execution.results import Usage
from automations.model.messaging.places import OPERATOR
from automations.support.errors import Failure, Stale
from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import manages
from tests.automations.drafts.conftest import DIGEST, save_digest
from tests.automations.runs import steps
from tests.bot.slack.scene import card_in
from tests.bot.terminal.test_chat import talk
from tests.standins.slack import text_of


@pytest.fixture
def why(daybook, say, model):
    daybook.save(schedule=steps.HOURLY, destinations=["terminal"])

    def ask():
        model.script(manages("history", "Digest"))
        return say("why didn't the digest post?")[-1]

    return ask


def labels(card):
    return [button.label for button in card.buttons]


def ended_with(daybook, event):
    steps.fire(daybook)
    return steps.carry_out(daybook, daybook.runs()[0], event)


@pytest.mark.parametrize(
    ("event", "cause", "fix", "changed"),
    [
        (
            steps.done("", quiet=True, read=("0 messages",)),
            "It read 0 messages",
            "Post even when quiet",
            {"say_nothing_new": True},
        ),
        (
            RanOut(Usage(), whole_run=True),
            "limit of 600 s",
            "Double the time limit",
            {"timeout_seconds": 1_200},
        ),
    ],
)
def test_a_setting_in_the_way_is_changed_by_its_button_once(why, say, daybook, event, cause, fix, changed):
    ended_with(daybook, event)
    before, card = daybook.show().spec, why()

    say.press(card, labels(card).index(fix))

    assert cause in rows(card)["Why it did not post"]
    assert daybook.show().spec == before.but(**changed) and fix not in labels(why())
    with pytest.raises(Stale):
        say.press(card, labels(card).index(fix))


def test_a_skipped_slot_is_explained_although_it_has_no_run(why, say, daybook):
    steps.run_now(daybook)
    daybook.move_to(daybook.show().next_run.replace(second=0))
    steps.claim(daybook, daybook.runs()[0])
    steps.fire(daybook)

    card = why()
    say.press(card, labels(card).index("Queue overlaps"))

    assert "an earlier run had not finished" in rows(card)["Why it did not post"]
    assert daybook.show().spec.if_running == "queue"


@pytest.mark.parametrize(
    ("stop", "words", "fix"),
    [
        (lambda daybook: daybook.call(controls.pause, OPERATOR, "Digest"), "It is paused", "Resume"),
        (lambda daybook: daybook.call(controls.archive, OPERATOR, "Digest"), "It is archived", "Restore"),
        (
            lambda daybook: daybook.call(controls.switch_schedule, OPERATOR, "Digest", on=False),
            "off",
            "Switch on",
        ),
        (
            lambda daybook: daybook.call(admin.set_policy, OPERATOR, paused=True),
            "everything",
            "Resume everything",
        ),
    ],
)
def test_what_keeps_it_from_firing_is_lifted_by_its_button(why, say, daybook, stop, words, fix):
    ended_with(daybook, steps.done())
    stop(daybook)

    card = why()
    say.press(card)

    assert words in rows(card)["As it stands"] and labels(card) == [fix]
    assert "As it stands" not in rows(why())


def test_a_downtime_is_named_before_and_after_its_slots_are_recorded(why, daybook):
    daybook.advance(hours=3)
    assert "nothing has started it" in rows(why())["As it stands"]

    daybook.call(controls.switch_schedule, OPERATOR, "Digest", on=True)
    steps.carry_out(daybook, daybook.runs()[0], Erred(Failure("The disk is full.", permanent=True), Usage()))
    card = why()

    assert rows(card)["Why it did not post"] == "The disk is full." and labels(card) == ["Run now"]
    assert rows(card)["Before that"].count("Daybook was not running") == 2


def test_in_slack_a_refused_post_is_explained_and_resent(scene, slack, team, model, daybook):
    save_digest(scene)
    slack.fail("chat.postMessage", "restricted_action")
    model.script(DIGEST, manages("history", "digest"))
    daybook.cli("run", "Digest")
    slack.wait_for_post(team.editor, "Not delivered")

    scene.mention("why didn't the digest post?")
    card = card_in(slack, team.general, "Resend")
    slack.click(team.editor, card, "Resend")

    assert "do not let me post there" in text_of(card)
    assert slack.wait_for_post(team.general, "Refunds are slow") and len(model.requests) == 2


def test_in_the_terminal_one_with_no_destination_is_given_one(daybook, model):
    daybook.save(tasks=[steps.NOTED])
    steps.carry_out(daybook, steps.run_now(daybook))
    model.script(manages("history", "Digest"))

    output = talk(daybook, "why didn't the digest post?", "send results to me", "yes")

    assert "a note in the Digests notebook" in output
    assert [place.kind for place in daybook.show().spec.destinations] == ["terminal"]


@pytest.mark.parametrize(("named", "meant"), [("it", "Digest"), ("the price watch", "Price watch")])
def test_after_a_result_the_local_model_explains_the_one_that_is_named(
    local, daybook, say, model, named, meant
):
    daybook.save()
    daybook.save(name="Price watch")
    run = steps.carry_out(daybook, steps.run_now(daybook))
    model.script({"kind": "missing", "item": 0})

    (card,) = say(f"why didn't {named} post?", about=run.id)

    assert card.title == meant
