"""Which posts get an answer, and what becomes of a card."""

import asyncio

import pytest

from automations.manage import admin
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import Ref
from tests.agent.chat.scripts import asks, changes, drafts
from tests.bot.slack.scene import card_in
from tests.standins.model import Reply
from tests.standins.slack import buttons_of, text_of


def recorded(daybook, said):
    return daybook.run(daybook.service.store.get(Turn, f"{said['channel']}:{said['ts']}"))


def test_a_request_becomes_a_card_then_a_post_and_a_dated_note(scene, slack, team, daybook, model):
    card = scene.draft()
    for shown in ("Support digest", "#support", "#general", "09:00", "Europe/Berlin", "Next run", "@editor"):
        assert shown in text_of(card)
    assert buttons_of(card) == ["Approve", "Reject", "Edit", "Preview", "Details"]
    assert daybook.cli("list", "--json") == []

    approved = scene.approve(card, team.owner)
    run = scene.fire()

    assert "Approved by @owner" in text_of(approved)
    assert buttons_of(approved) == ["Run now", "Edit", "Pause", "Details"]
    title = f"Support digest — {run.due:%Y-%m-%d}"
    post = slack.wait_for_post(team.general, title)
    assert "thread_ts" not in post
    assert "The printer is down." in text_of(post)
    assert "editor: Paper jam" in model.requests[-1].text
    assert [note["title"] for note in daybook.cli("notes", "#general", "--json")] == [title]
    assert not slack.refusals
    assert not slack.unacknowledged
    assert not slack.pinged()


def test_a_post_gets_one_answer_however_often_it_is_delivered_or_edited(scene, slack, model):
    asked = scene.mention("what is two and two?")
    assert len(asked.acks) == 2
    slack.redeliver(asked)
    slack.wait_for(lambda: slack.replies(asked))
    slack.redeliver(asked, retry=2)
    slack.edit(asked, f"<@{slack.bot}> what is two and three?")

    (answer,) = scene.settle(thread=asked["ts"])
    assert not buttons_of(answer)
    assert len(model.requests) == 1


def test_it_is_silent_unless_a_person_addresses_it(scene, slack, team, daybook):
    card = scene.draft()
    robot = slack.add_user("robot", "bot")
    slack.join(robot, team.general)
    old = slack.seed(team.editor, team.general, "an old post")
    digest = slack.seed(slack.bot, team.general, "A digest")

    ignored = [
        slack.say(team.editor, team.general, "lunch?"),
        slack.say(team.editor, team.general, "nice digest", thread=digest),
        slack.say(team.viewer, team.general, "good idea", thread=card["thread_ts"]),
        scene.mention("hello", robot),
        slack.edit(old, f"<@{slack.bot}> hello"),
    ]
    scene.approve(card)
    ignored.append(slack.say(team.editor, team.general, "done, all", thread=card["thread_ts"]))

    assert all(ack.ok for said in ignored for ack in said.acks)
    assert [recorded(daybook, said) for said in ignored] == [None] * len(ignored)


def test_a_post_is_recorded_before_its_ack_with_names_and_files(daybook, slack, team):
    daybook.start("bot")
    file = slack.add_file(team.editor, "plan.txt", b"Ship it")
    text = f"<@{slack.bot}>: tell <@{team.viewer}> of <#{team.support}|> &amp; <https://a.example|this>"

    turn = recorded(daybook, slack.say(team.editor, team.partners, text, files=[file]))

    assert turn.text == "tell @viewer of #support & this (https://a.example)"
    assert [(ref.id, ref.name) for ref in (*turn.people, *turn.channels)] == [
        (team.viewer, "viewer"),
        (team.support, "support"),
    ]
    assert [(one.id, one.name) for one in turn.attachments] == [(file["id"], "plan.txt")]
    assert turn.place.name == "partners"
    daybook.start("worker")
    assert slack.wait_for_post(team.partners)["thread_ts"] == turn.ts


def test_a_post_that_could_not_be_recorded_is_not_acknowledged(daybook, slack, team, redis_server):
    daybook.start("bot")
    slack.ack_seconds = 0.2
    redis_server.kill()
    asked = slack.say(team.editor, team.editor, "hello")
    assert not asked.acks[0].ok

    redis_server.start()
    slack.ack_seconds = 10
    assert slack.redeliver(asked)[0].ok
    assert recorded(daybook, asked).text == "hello"


def test_it_shows_that_it_is_working_until_it_has_answered(scene, slack, model):
    model.script(held := Reply("Four.", hold=True))
    asked = scene.mention("two and two?")
    slack.wait_for(lambda: slack.current(asked).get("reactions"))
    assert not slack.replies(asked)

    held.release()
    slack.wait_for(lambda: slack.replies(asked) and not slack.current(asked)["reactions"])


def test_a_direct_message_is_one_conversation(scene, slack, team, model):
    model.script(asks("When?"), drafts(channels=["#support"]), changes(when="8:30"))
    slack.say(team.editor, team.editor, "send me a digest of #support")
    slack.wait_for_post(team.editor, "When?")
    slack.say(team.editor, team.editor, "every weekday at 9")
    first = card_in(slack, team.editor)

    slack.say(team.editor, team.editor, "make it 8:30")

    second = slack.wait_for_post(team.editor, "08:30")
    assert "thread_ts" not in second
    assert "direct message to @editor" in text_of(second)
    assert not buttons_of(scene.changed(first, "Out of date"))


def test_an_old_card_is_refused_and_a_double_click_saves_one(scene, slack, team, model, daybook):
    old = scene.draft()
    model.script(changes(when="8:30"))
    slack.say(team.editor, team.general, "make it 8:30", thread=old["thread_ts"])
    new = slack.wait_for_post(team.general, "08:30")

    assert "out of date" in scene.told(team.editor, old, "Approve")
    assert daybook.cli("list", "--json") == []

    async def twice():
        await asyncio.gather(*(slack.aio.click(team.editor, new, "Approve") for _ in range(2)))

    daybook.run(twice())
    second = slack.wait_for(lambda: slack.ephemerals()[1:])[0]
    assert "already approved by @editor" in text_of(second)
    assert second["thread_ts"] == old["thread_ts"]
    assert len(daybook.cli("list", "--json")) == 1


def test_a_rejected_card_says_who_did_it_and_cannot_be_approved(scene, slack, team, daybook):
    card = scene.draft()
    slack.click(team.owner, card, "Reject")

    assert not buttons_of(scene.changed(card, "Rejected by @owner"))
    assert "already rejected" in scene.told(team.editor, card, "Approve")
    assert daybook.cli("list", "--json") == []


def test_an_expired_card_says_so(scene, team, daybook):
    card = scene.draft()
    daybook.advance(days=8)

    assert "expired" in scene.told(team.editor, card, "Approve")
    assert not buttons_of(scene.changed(card, "Expired"))


def test_clicks_by_people_without_the_right_save_nothing_and_say_why(scene, slack, team, daybook):
    daybook.call(admin.set_role, team.owner, Ref(id=team.viewer), "viewer")
    guest = slack.add_user("guest", "guest")
    card = scene.draft()
    for user in (guest, team.outsider):
        slack.join(user, team.general)

    assert "need to be an Editor" in scene.told(team.viewer, card, "Approve")
    assert "no role" in scene.told(guest, card, "Approve")
    assert "no role" in scene.told(team.outsider, card, "Reject")
    assert daybook.cli("list", "--json") == []
    assert buttons_of(slack.current(card)) == ["Approve", "Reject", "Edit", "Preview", "Details"]


def test_someone_who_clicks_without_having_joined_is_answered_in_their_messages(scene, slack):
    passer_by = slack.add_user("passer-by")
    slack.click(passer_by, scene.approve(scene.draft()), "Run now")

    slack.wait_for_post(passer_by, "Running now")


def test_run_now_on_a_one_off_offers_to_cancel_the_later_run(scene, slack, team, daybook):
    card = scene.approve(scene.draft(when="in 30 minutes", channels=[]))

    assert "will still run" in scene.told(team.editor, card, "Run now")
    scene.told(team.editor, slack.ephemerals()[0], "Cancel the later run")

    assert daybook.show("Support digest").next_run is None
    assert slack.wait_for_post(team.general, "printer")["thread_ts"] == card["thread_ts"]


@pytest.mark.parametrize("reason", ["refresh_requested", None])
def test_it_reconnects_when_slack_ends_the_socket(scene, slack, reason):
    slack.wait_for(lambda: slack.sockets)
    slack.disconnect(reason)

    asked = scene.mention("still there?")
    slack.wait_for(lambda: slack.replies(asked))


def test_a_double_click_on_a_cards_run_now_starts_one_run(scene):
    card = scene.approve(scene.draft())
    assert "already" not in scene.told(scene.team.editor, card, "Run now")
    scene.daybook.wait_for_run("Support digest")

    assert "already been started" in scene.told(scene.team.editor, card, "Run now")
    assert len(scene.daybook.runs("Support digest")) == 1


def test_every_message_of_a_flood_is_answered(scene, slack, team, daybook):
    daybook.stop()
    daybook.start("bot")
    said = [slack.say(team.editor, slack.dm(team.editor), "what is down?") for _ in range(22)]

    daybook.start("worker")

    slack.wait_for(lambda: recorded(daybook, said[-1]).answered)
    assert [recorded(daybook, one).tries for one in said] == [1] * 22
