import json

import pytest

from automations.manage import admin
from automations.model.messaging.places import OPERATOR, Ref
from automations.runs import browsing, history, result_review
from automations.support.errors import Forbidden, Stale
from tests.agent.chat.scripts import changes, drafts, manages
from tests.automations.drafts.conftest import reply, run_digest, save_digest
from tests.automations.runs import steps
from tests.bot.slack.scene import card_in
from tests.bot.terminal.test_chat import talk
from tests.standins.slack import buttons_of, text_of

REVIEWED = {"tasks": [steps.NOTED], "destinations": ["terminal"], "review_before_posting": True}


@pytest.fixture
def card(scene, team):
    save_digest(scene, review_before_posting=True, mentions=["@viewer"])
    return run_digest(scene, team.editor)


def editing(slack, user, surface):
    slack.click(user, surface, "Edit")
    view = slack.wait_for(lambda: (view := slack.modal(user)) and "submit" in view and view)
    return [block["element"].get("initial_value") for block in view["blocks"] if block["type"] == "input"]


def test_a_result_waits_for_its_owner_through_a_restart_and_is_posted_once(card, scene, slack, team, daybook):
    (run,) = daybook.runs()
    assert (run.status, run.in_review, daybook.show().active) == ("succeeded", True, ())
    assert buttons_of(card) == ["Post", "Edit", "Discard"] and "#general" in text_of(card)
    assert not (scene.settle() or slack.pinged() or daybook.cli("notebook", "list", "--json"))
    daybook.stop()
    daybook.start()

    slack.click(team.editor, card, "Post")

    assert not buttons_of(scene.changed(card, "Posted by @editor"))
    assert "Nothing more was sent" in scene.told(team.editor, card, "Post")
    assert slack.wait_for_post(team.general, "Refunds are slow") and len(scene.settle()) == 1
    assert slack.pinged(team.general) == {team.viewer}
    assert [note["text"] for note in daybook.cli("notes", "#general", "--json")] == [run.output]


def test_an_edit_is_posted_noted_and_all_that_replies_can_draw_on(card, scene, slack, team, model, daybook):
    (text,) = editing(slack, team.editor, card)
    assert text.splitlines()[0] == "- The printer is down. [1]"
    assert slack.submit(team.editor, {"Text": " "}).errors

    slack.submit(team.editor, {"Text": "- The printer is down, again. [1] <!channel>"})

    post, (run,) = slack.wait_for_post(team.general, "again"), daybook.runs()
    assert run.cited[0].link in str(post["blocks"]) and "Edited by @editor" in text_of(post)
    assert slack.pinged(team.general) == {team.viewer}
    assert "Refunds" not in daybook.cli("notes", "#general", "--json")[0]["text"] + daybook.show().summary
    scene.settle()
    model.script("Nothing.")
    reply(scene, post, "what else was there?", "Nothing.")
    assert "Refunds" not in model.requests[-1].text


def test_a_long_result_is_edited_in_parts_that_join_up(scene, slack, team, model, daybook):
    model.script(long := "\n".join(f"- Item {number} is as it was." for number in range(300)))
    daybook.save(team.editor, destinations=["#general"], review_before_posting=True)
    daybook.cli("run", "Digest")
    first, *_ = editing(slack, team.editor, slack.wait_for_post(team.editor, "Discard"))

    slack.submit(team.editor, {"Text": first.replace("Item 0 ", "The first ")})

    assert daybook.runs()[0].output == long.replace("Item 0 ", "The first ")


def test_a_discarded_result_is_never_sent_and_a_viewer_decides_nothing(card, scene, slack, team, daybook):
    daybook.call(admin.set_role, team.owner, Ref(id=team.viewer), "viewer")
    run = daybook.runs()[0]
    with pytest.raises(Forbidden, match="need to be an Editor"):
        daybook.call(result_review.post, team.viewer, run.id)

    slack.click(team.editor, card, "Discard")

    scene.changed(card, "Discarded by @editor")
    assert "nothing to resend" in daybook.invoke("resend", run.id).output
    assert not (scene.settle() or daybook.cli("notebook", "list", "--json"))


def test_only_its_reviewers_can_read_it_or_decide(card, scene, slack, team, model, daybook):
    model.script(manages("history", "Digest"))
    scene.mention("why didn't the digest post?", team.owner)
    why = card_in(slack, team.general, "Review")
    (run,) = daybook.call(browsing.runs, team.owner, "Digest")

    assert "Only whoever asked for" in scene.told(team.owner, why, "Review")
    assert "Refunds" not in f"{text_of(why)} {run} {daybook.call(browsing.automation, team.owner, 'Digest')}"
    with pytest.raises(Forbidden):
        daybook.call(result_review.post, team.owner, run.id)
    assert "Refunds are slow" in scene.told(team.editor, why, "Review")


def test_it_can_be_edited_from_its_runs_page(card, slack, team, daybook):
    def page(words):
        return slack.wait_for(lambda: words in text_of(home := slack.home(team.editor) or []) and home)

    slack.open_home(team.editor)
    slack.click(team.editor, page("Digest"), "Open")
    slack.click(team.editor, page("waiting for review"), "Open")
    editing(slack, team.editor, page("Discard"))

    slack.submit(team.editor, {"Text": "All is well."})

    assert slack.wait_for_post(team.general, "All is well.") and page("Edited and posted by @editor")


def test_the_preview_of_a_change_does_not_pass_review_by(card, scene, slack, team, model):
    slack.click(team.editor, card, "Post")
    post = slack.wait_for_post(team.general, "Refunds")
    scene.settle()
    model.script(changes(also="Be brief."), "Unreviewed. [s1]")

    reply(scene, post, "be brief", "in your direct messages")

    assert slack.wait_for_post(team.editor, "Unreviewed") and not slack.posts(team.general, "Unreviewed")


def test_race_of_post_with_discard_has_one_winner(daybook, redis_server):
    daybook.save(**REVIEWED)
    run = steps.carry_out(daybook, steps.run_now(daybook))
    deciders = [result_review.post, result_review.discard] * 3

    outcomes = steps.together(daybook, *(decide(daybook.service, OPERATOR, run.id) for decide in deciders))

    assert sum(not isinstance(outcome, Stale) for outcome in outcomes) == 1
    posted = steps.current(daybook, run).review.status == "posted"
    assert sum(json.loads(one)["run"] == run.id for one in steps.told(redis_server)) == posted


def test_a_quiet_run_asks_for_no_review_and_a_waiting_one_blocks_no_slot(daybook):
    daybook.save(**REVIEWED, schedule=steps.HOURLY)

    for event in (steps.done(), steps.done("", quiet=True), steps.done()):
        steps.fire(daybook)
        last = steps.carry_out(daybook, daybook.runs()[0], event)
    daybook.cli("discard", last.id)

    assert steps.outcomes(daybook) == ["in_review", "quiet", "discarded"]


def test_it_is_set_by_chat_and_in_the_terminals_form_and_shown_on_the_card(daybook, model):
    model.script(drafts(review_before_posting=True))

    output = talk(
        daybook, "every weekday at 9 say hi, and let me check it", "edit", *[""] * 5, "maybe", "no", "approve"
    )

    assert output.count("see each result first") == 1
    assert not daybook.show("Support digest").spec.review_before_posting


def test_it_is_set_in_slacks_form(scene, slack, team, daybook):
    card = scene.draft()
    editing(slack, team.editor, card)
    slack.click(team.editor, slack.modal(team.editor), "More options")
    slack.wait_for(lambda: "Review each result" in str(slack.modal(team.editor)))

    slack.submit(team.editor, {"Review": ["Review each result before it is posted"]})

    scene.approve(scene.changed(card, "see each result first"))
    assert daybook.show("Support digest").spec.review_before_posting


def test_an_imported_one_is_reviewed_in_the_terminal_even_after_its_card_has_gone(daybook, model):
    daybook.cli("import", "-", input=json.dumps({"name": "Digest", **REVIEWED}))
    model.script("Helo.", manages("history", "Digest"))
    assert "It waits for review" in daybook.invoke("run", "Digest", "--wait").output
    assert "[post] [edit] [discard]" in talk(daybook)

    output = talk(daybook, "why didn't the digest post?", "review", "edit", "Hello there.")

    assert "Waiting for review" in output and "Edited and posted by @" in output
    assert steps.saved_notes(daybook) == ["Hello there."]


def test_a_note_with_no_destination_waits_too_and_is_posted_by_command(daybook):
    daybook.save(**REVIEWED | {"destinations": []})
    run = steps.carry_out(daybook, steps.run_now(daybook))
    assert daybook.cli("notebook", "list", "--json") == []

    posted = daybook.cli("post", run.id, "--text", "-", "--json", input="Better.\n")

    assert (posted["review"], posted["output"], steps.saved_notes(daybook)) == (
        "posted",
        "Better.",
        ["Better."],
    )


def test_a_result_that_outlasts_its_run_stays_with_its_reviewer(card, scene, daybook, monkeypatch):
    monkeypatch.setattr(history, "RUNS_KEPT", 1)

    daybook.cli("run", "Digest")

    lapsed = scene.changed(card, "Not posted")
    assert "Refunds are slow" in text_of(lapsed) and not buttons_of(lapsed)
