"""What a card says will happen is what happens."""

from automations.model.messaging.words import moment
from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import drafts, together
from tests.automations.runs import steps
from tests.standins.slack import text_of


def test_days_one_to_five_fire_monday_to_friday_at_the_times_on_the_card(say, model, daybook):
    model.script(drafts(name="Digest", when="0 9 * * 1-5", if_running="always"))
    (card,) = say("at 0 9 * * 1-5, say hello")
    say.press(card)

    zone = daybook.show().spec.schedule.tzinfo
    fired = [moment(steps.fire(daybook), zone) for _ in range(5)]

    assert fired[:3] == [rows(card)["Next run"], *rows(card)["Later runs"].splitlines()]
    assert {at[:3] for at in fired} == {"Mon", "Tue", "Wed", "Thu", "Fri"}


def approved_in_a_thread(scene, *made):
    scene.model.script(together(*made))
    asked = scene.mention("in 20 minutes say hi, and every hour say hello")
    for card in scene.slack.wait_for(lambda: len(found := scene.slack.replies(asked)) == len(made) and found):
        scene.approve(card)
    return asked


def test_a_one_off_arrives_in_its_thread_and_a_digest_as_a_new_post(scene, slack, team, daybook):
    asked = approved_in_a_thread(scene, drafts(name="Once", when="in 20 minutes"), drafts(when="every hour"))

    daybook.advance(minutes=61)

    assert slack.wait_for_post(team.general, "Once — ")["thread_ts"] == asked["ts"]
    assert "thread_ts" not in slack.wait_for_post(team.general, "Support digest — ")


def test_a_locked_thread_loses_nothing_and_is_sent_to_again_without_a_rerun(
    scene, slack, team, model, daybook
):
    asked = approved_in_a_thread(scene, drafts(name="Once", when="in 20 minutes"))
    slack.fail("chat.postMessage", "restricted_action_thread_locked")

    daybook.advance(minutes=21)

    notice = slack.wait_for_post(team.editor, "Not delivered to a thread in #general")
    assert "That thread is locked" in text_of(notice) and len(daybook.cli("notes", "#general", "--json")) == 1
    slack.click(team.editor, notice, "Resend")
    assert slack.wait_for_post(team.general, "Once — ")["thread_ts"] == asked["ts"]
    assert len(model.requests) == 2
