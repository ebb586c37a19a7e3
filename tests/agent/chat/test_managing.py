import pytest

from automations.manage import admin
from automations.model.messaging.places import Ref
from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import changes, drafts, manages, together
from tests.standins.model import call
from tests.standins.slack import text_of

HOURLY = {"when": "hourly"}


def test_pausing_resuming_and_archiving_are_confirmed_from_what_was_stored(say, model, daybook):
    daybook.save(name="Support digest", schedule=HOURLY)
    model.script(manages("pause", "the suport digest"), manages("resume"), manages("archive"))

    seen = [
        (say(text)[0].status, daybook.show("Support digest").status)
        for text in ("pause", "resume", "archive")
    ]

    assert [status for _, status in seen] == ["paused", "active", "archived"]
    assert all(said.startswith(status.title()) for said, status in seen)
    assert len(model.requests) == 3


def test_one_message_starts_one_run(say, model, daybook):
    daybook.save(if_running="always")
    model.script(together(manages("run", "digest"), manages("run", "Digest")))

    say("run the digest")

    assert len(daybook.runs()) == 1


def test_deleting_only_asks(say, model, daybook):
    daybook.save()
    model.script(manages("delete", "digest"))

    (card,) = say("delete the digest")
    assert daybook.show().status == "active"
    say.press(card)

    assert daybook.cli("list", "--json") == []


def test_a_name_that_fits_several_gets_a_question(say, model, daybook):
    daybook.save(name="Sales digest")
    daybook.save(name="Support digest")
    model.script(manages("pause", "digest"), manages("pause", "sales"))

    (question,) = say("pause the digest")
    assert daybook.show("Sales digest").status == "active"
    say("the sales one")

    assert "Sales digest" in question.status
    assert "Support digest" in model.requests[1].text
    assert [daybook.show(f"{name} digest").status for name in ("Sales", "Support")] == ["paused", "active"]


def test_explaining_shows_the_definition_and_looking_up_tells_the_model(say, model, daybook):
    daybook.save(schedule=HOURLY)
    model.script(together(manages("explain", "digest"), call("look_up", automation="digest")), "It greets.")

    answer, card = say("what does the digest do?")

    assert (answer.markdown, rows(card)["Task"]) == ("It greets.", "Say hello.")
    assert "Say hello." in model.requests[1].last


@pytest.mark.parametrize(
    "asked",
    [
        lambda name: manages("explain", name),
        lambda name: manages("pause", name),
        lambda name: manages("history", name),
        lambda name: changes(name, name="Mine now"),
    ],
)
def test_another_persons_private_automation_is_refused_like_one_that_does_not_exist(
    inside, model, daybook, team, asked
):
    saved = daybook.save(team.editor, name="Job hunt", destinations=[{"kind": "dm", "id": team.editor}])
    say = inside(actor=team.owner)
    model.script(asked("Job hunt"), asked(saved.id), asked("No such thing"))

    by_name, by_id, missing = say("that one"), say("that one"), say("that one")

    assert by_name == by_id == missing
    assert daybook.show("Job hunt") == saved


def test_a_channel_hears_only_of_what_its_audience_may_see(inside, model, daybook, team):
    daybook.save(team.editor, name="Public", destinations=["#general"])
    daybook.save(team.editor, name="Hidden", destinations=["#secret"])
    model.responder = call("list")

    listed = {where: set(rows(*inside(where)("list"))) for where in ("general", "secret", "partners", None)}
    model.script(manages("explain", "Hidden"), call("look_up"), "Only one.")
    (refusal,) = inside("general")("explain Hidden")
    inside("general")("how many?")

    both = {"Public", "Hidden"}
    assert listed == {"general": {"Public"}, "secret": both, "partners": set(), None: both}
    assert "can't find" in refusal.status
    assert "Hidden" not in model.requests[-1].text


def test_a_viewer_cannot_pause_by_chat(inside, model, daybook, team):
    daybook.save(team.editor, destinations=["#general"])
    daybook.call(admin.set_role, team.owner, Ref(id=team.viewer), "viewer")
    model.script(manages("pause", "digest"))

    (refusal,) = inside("general", team.viewer)("pause the digest")

    assert "Editor" in refusal.status
    assert daybook.show().status == "active"


def test_whether_a_finished_reminder_ran_is_answered_with_the_time_and_a_link(slack, team, daybook, model):
    model.script(
        drafts(name="Invoice reminder", when="in 20 minutes"), "Pay it.", manages("history", "my reminder")
    )
    daybook.start()
    asked = slack.say(team.editor, team.general, f"<@{slack.bot}> remind me in 20 minutes to pay")
    slack.click(team.editor, slack.wait_for(lambda: slack.replies(asked))[0], "Approve")
    slack.wait_for_post(team.general, "Approved")
    daybook.advance(minutes=21)
    run = daybook.wait_for_run("Invoice reminder")
    link = slack.wait_for(lambda: daybook.runs("Invoice reminder")[0].deliveries[0].link)

    slack.say(team.editor, team.general, f"<@{slack.bot}> did my reminder run?")

    answer = slack.wait_for_post(team.general, "Its last run started")
    assert f"{run.started_at.astimezone(run.zone):%H:%M}: Succeeded" in text_of(answer)
    assert link in str(answer)
