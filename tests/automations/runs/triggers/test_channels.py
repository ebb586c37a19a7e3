"""Messages and reactions."""

import time
from datetime import timedelta

import pytest

from automations.channels import missed
from automations.drafts.approval import approve, submit
from automations.drafts.drafting import Proposal
from automations.model.definition.spec import Spec
from automations.runs import backlog
from automations.support.errors import Invalid
from tests.automations.runs.triggers.steps import react, save, waiting
from tests.standins.slack import text_of


def test_a_matching_message_is_stored_before_the_ack_and_only_once(scene, daybook, slack, team):
    save(daybook, "message", team.editor, channel="#support", containing=["outage*"], debounce_seconds=60)
    said = slack.say(team.viewer, team.support, "Two OUTAGES today")
    assert waiting(daybook) == 1
    slack.redeliver(said)
    slack.edit(said, "Three outages today")
    slack.say(team.viewer, team.support, "All is well")
    slack.say(team.viewer, team.general, "An outage elsewhere")
    scene.mention("was there an outage?", channel=team.support)
    assert waiting(daybook) == 1


def test_a_message_from_a_downtime_sets_its_trigger_off_once(daybook, slack, team):
    daybook.offset = timedelta(minutes=-30)
    save(daybook, "message", team.editor, channel="#support", containing=["outage"], debounce_seconds=60)
    away_from = daybook.now()
    daybook.call(missed.catch_up)
    for text in ("An outage", "All is well"):
        slack.seed(team.viewer, team.support, text)

    for _ in range(2):
        daybook.offset = timedelta(seconds=5)
        daybook.call(missed.catch_up)
        assert waiting(daybook) == 1
        daybook.move_to(away_from)
        daybook.call(missed.catch_up)


def test_a_reaction_from_a_downtime_sets_its_trigger_off_once(daybook, slack, team):
    def ticketed(minutes_ago):
        message = slack.seed(team.viewer, team.support, "Bug", at=time.time() - 60 * minutes_ago)
        slack.react(team.owner, message, "ticket", tell=False)

    daybook.offset = timedelta(minutes=-60)
    save(daybook, "reaction", team.editor, channel="#support", emoji="ticket", debounce_seconds=60)
    for minutes_ago in (90, 45, 10):  # before the trigger, before the downtime, and in it
        ticketed(minutes_ago)

    for _ in range(2):
        for offset in (timedelta(minutes=-30), timedelta(seconds=5)):
            daybook.offset = offset
            daybook.call(missed.catch_up)
        assert waiting(daybook) == 2


def test_the_result_cites_the_message_and_does_not_set_anything_off(scene, daybook, slack, team, model):
    model.responder = lambda request: "There is an outage. [s1]"
    save(daybook, "message", team.editor, {"destinations": ["#support"]}, channel="#support")
    save(daybook, "reaction", team.editor, {"name": "Any"}, channel="#support", debounce_seconds=60)
    said = slack.say(team.viewer, team.support, f"Outage, says <@{team.owner}>")
    result = slack.wait_for_post(team.support, "There is an outage")
    run = daybook.wait_for_run()
    assert "Outage, says @owner" in model.requests[0].text
    assert said["ts"].replace(".", "") in run.output
    assert slack.emit({**result, "type": "message", "channel_type": "channel"}).ok
    react(slack, slack.bot, said, "eyes")
    react(slack, team.viewer, result, "eyes")
    assert (waiting(daybook), waiting(daybook, "Any"), len(daybook.runs())) == (0, 0, 1)


@pytest.mark.parametrize("from_apps", [True, False])
def test_another_apps_alert_counts_unless_only_people_do(scene, daybook, slack, team, from_apps):
    options = {"containing": "disk full", "from_apps": from_apps, "debounce_seconds": 60}
    save(daybook, "message", team.editor, channel="#support", **options)
    alert = {"type": "message", "subtype": "bot_message", "bot_id": "B9", "ts": "1.1", "text": ""}
    alert |= {"channel": team.support, "channel_type": "channel", "attachments": [{"title": "Disk  full!"}]}
    assert slack.emit(alert).ok
    assert waiting(daybook) == from_apps


def test_a_reaction_gives_the_run_its_message_with_the_replies_once(scene, daybook, slack, team, model):
    save(daybook, "reaction", team.editor, channel="#support", emoji=":thumbsup:", debounce_seconds=60)
    bug, other = (slack.seed(team.viewer, team.support, text) for text in ("Export hangs", "Lunch?"))
    slack.seed(team.owner, team.support, "Only on Safari", thread=bug)
    react(slack, team.editor, bug, "+1::skin-tone-3")
    react(slack, team.owner, bug, "+1")
    react(slack, team.owner, other, "eyes")
    daybook.advance(minutes=1)
    assert daybook.wait_for_run().set_off_by == "1 reaction in #support"
    told = model.requests[0].text
    assert ("Export hangs" in told, "Only on Safari" in told, "Lunch" in told) == (True, True, False)


def test_a_private_channel_needs_membership_and_an_approved_wider_audience(
    scene, daybook, slack, team, model
):
    with pytest.raises(Invalid, match="can't find #secret"):
        save(daybook, "message", team.owner, channel="#secret")
    draft = save(daybook, "message", team.editor, {"destinations": ["#general"]}, channel="#secret")
    assert "Material from #secret (private) goes to #general" in draft.reach.widenings[0].words
    daybook.call(approve, team.editor, draft.id, draft.revision)
    assert daybook.show().reach.private_to == (team.secret,)
    slack.join(team.viewer, team.secret)
    slack.leave(team.editor, team.secret)
    slack.say(team.viewer, team.secret, "Now that they have gone")
    assert daybook.wait_for_run().cause == "access"
    assert (daybook.show().status, model.requests) == ("paused", [])


def test_what_waits_from_one_channel_is_never_run_under_a_spec_for_another(scene, daybook, slack, team):
    saved = save(daybook, "message", team.editor, channel="#secret", debounce_seconds=60)
    said = slack.say(team.editor, team.secret, "Private")
    spec = Spec.model_validate({**saved.spec.written(), "trigger": {"on": "message", "channel": "#support"}})
    daybook.call(submit, team.editor, Proposal(spec, target=saved.id, version=saved.version))
    slack.say(team.editor, team.secret, "Private too")
    assert (daybook.show().version, waiting(daybook)) == (2, 0)
    notice = slack.wait_for_post(slack.dm(team.editor), "Not handled: 1 message in #secret")
    assert said["ts"].replace(".", "") in str(notice["blocks"])


def test_a_flood_past_the_backlogs_limit_is_owned_up_to(scene, daybook, slack, team, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING", 2)
    save(
        daybook,
        "message",
        team.editor,
        {"destinations": ["#general"]},
        channel="#support",
        debounce_seconds=60,
    )
    for number in range(5):
        slack.say(team.viewer, team.support, f"Alert {number}")
    daybook.advance(minutes=1)
    assert daybook.wait_for_run().status == "needs_attention"
    assert "Not read: 3 further messages" in text_of(slack.wait_for_post(team.general, "printer"))
