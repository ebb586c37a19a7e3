"""Who may see what."""

import pytest

from automations.drafts import approval, chat
from automations.drafts.drafting import Proposal
from automations.manage.actions import draft_and_revision
from automations.model.definition.parsing import read_spec
from automations.support.errors import Invalid
from tests.agent.chat.scripts import changes, manages
from tests.bot.slack.scene import card_in
from tests.standins.slack import text_of


def results_in(slack, place):
    return slack.posts(place, "The printer is down.")


def test_a_channel_without_the_bot_is_caught_on_the_card_and_an_invitation_fixes_it(scene, slack, team):
    billing = slack.add_channel("billing", [team.editor], bot=False)
    card = scene.draft(source=billing)
    assert "/invite @Daybook" in text_of(card)
    assert "/invite @Daybook" in scene.told(team.editor, card, "Approve")

    slack.join(slack.bot, billing)

    assert "/invite" not in text_of(scene.approve(card))


def test_a_private_channel_looks_like_no_channel_to_someone_outside_it(scene, slack, team):
    unknown = slack.add_channel("hidden", [team.editor], private=True, bot=False)

    cards = [scene.draft(team.viewer, source=source) for source in (team.secret, unknown)]

    assert "I can't find #secret" in text_of(cards[0])
    same = [text_of(card).replace("hidden", "secret").replace(unknown, team.secret) for card in cards]
    assert same[0] == same[1]


def test_a_link_to_a_private_channel_does_not_give_away_its_name(scene, slack, team, model):
    asked = scene.mention(f"what is <#{team.secret}>?", team.viewer)
    slack.wait_for(lambda: slack.replies(asked))

    assert "#secret" not in model.requests[0].text


def test_only_a_member_can_approve_sending_a_private_channel_further(scene, slack, team):
    card = scene.draft(source=team.secret)
    assert "Wider audience" in text_of(card)

    refusal = scene.told(team.owner, card, "Approve")
    assert "no draft" in refusal
    assert "secret" not in refusal

    scene.approve(card)
    scene.fire(source=team.secret)
    slack.wait_for(lambda: results_in(slack, team.general))


def test_someone_removed_a_moment_ago_cannot_approve(scene, slack, team, daybook):
    card = scene.draft(source=team.secret)
    slack.leave(team.editor, team.secret)

    assert "no draft" in scene.told(team.editor, card, "Approve")
    assert daybook.cli("list", "--json") == []


def test_a_run_reads_nothing_once_its_keeper_has_left_the_private_source(scene, slack, team, model):
    scene.approve(scene.draft(source=team.secret))
    slack.leave(team.editor, team.secret)

    run = scene.fire(source=team.secret)

    assert run.status == "failed"
    assert "can no longer see #secret" in run.reason
    assert not slack.calls("conversations.history")
    assert len(model.requests) == 1


@pytest.mark.parametrize("change", ["guest", "shared", "demoted"])
def test_a_result_is_held_back_when_its_channel_has_since_gained_outsiders(scene, slack, team, change):
    scene.approve(scene.draft())
    if change == "guest":
        slack.join(slack.add_user("guest", "guest"), team.general)
    elif change == "demoted":
        slack.change(team.viewer, is_restricted=True)
    else:
        slack.change(team.general, is_ext_shared=True)

    scene.fire()

    slack.wait_for_post(team.editor, "see the result has changed")
    assert not results_in(slack, team.general)


def test_an_audience_that_grew_after_drafting_has_to_be_shown_before_approval(scene, slack, team, daybook):
    card = scene.draft()
    slack.join(slack.add_user("guest", "guest"), team.general)

    assert "Nothing was saved" in scene.told(team.editor, card, "Approve")
    assert daybook.cli("list", "--json") == []

    scene.approve(scene.changed(card, "Wider audience"))
    scene.fire()
    slack.wait_for(lambda: results_in(slack, team.general))


def test_an_outsider_in_a_shared_channel_never_reaches_the_model(scene, slack, team, model):
    scene.mention("list your automations", team.outsider, team.partners)

    slack.wait_for_post(team.partners, "no role")
    assert not model.requests


def test_a_private_automation_is_refused_alike_by_name_and_by_button(scene, slack, team, model, daybook):
    card = scene.approve(scene.draft(source=team.secret))
    model.script(manages("run", "Support digest"), manages("run", "Nonesuch"))
    answers = []
    for name in ("Support digest", "Nonesuch"):
        asked = scene.mention(f"run {name}", team.owner)
        answers.append(text_of(slack.wait_for(lambda asked=asked: slack.replies(asked))).replace(name, ""))

    refusal = scene.told(team.owner, card, "Run now")

    assert answers[0] == answers[1]
    assert "secret" not in refusal
    assert "Support digest" not in refusal
    assert daybook.runs("Support digest") == []


def test_nobody_can_name_a_direct_conversation_as_a_source(scene, slack, team, daybook):
    with pytest.raises(Invalid, match="can't find"):
        daybook.save(team.owner, tasks=[{"instruction": "Read.", "channels": [slack.dm(team.editor)]}])


def test_a_card_leaves_a_public_thread_once_a_form_has_made_it_private(scene, slack, team, model, daybook):
    card = scene.draft()
    task = {"instruction": "Track the merger.", "channels": ["#secret"]}
    data = {
        "name": "Merger",
        "tasks": [task],
        "destinations": ["#secret"],
        "schedule": {"when": "daily at 9"},
    }
    spec = read_spec(data, zone="UTC", now=daybook.now()).spec
    draft = draft_and_revision(card["blocks"][-1]["elements"][0]["value"])

    daybook.call(approval.edit, team.editor, *draft, Proposal(spec))
    assert "Track the merger." in text_of(card_in(slack, team.editor))
    model.script(changes(when="8:30"))
    reply = scene.mention("make it 8:30", thread=card["thread_ts"])
    slack.wait_for(lambda: daybook.call(chat.answered, f"{team.general}:{reply['ts']}"))

    public = text_of(scene.settle(thread=card["thread_ts"]))
    assert "in a direct message" in public
    assert "merger" not in (public + model.requests[-1].text).lower()


def test_a_private_automation_is_not_shown_by_changing_it_in_public(scene, slack, team, model, daybook):
    task = {"instruction": "Track the merger.", "channels": ["#secret"]}
    daybook.save(team.editor, tasks=[task], destinations=["#secret"], schedule={"when": "daily at 9"})
    model.script(changes("Digest", when="8:30"))

    asked = scene.mention("move Digest to 8:30")

    slack.wait_for(lambda: slack.replies(asked))
    assert "merger" not in text_of(scene.settle(thread=asked["ts"])) + model.requests[0].text
