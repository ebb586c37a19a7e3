"""Asking about a result, and improving it."""

from datetime import timedelta

from automations.manage import admin
from automations.model.messaging.places import Ref
from tests.agent.chat.conftest import add_document
from tests.agent.chat.scripts import changes, drafts
from tests.automations.drafts.conftest import reply, run_digest, save_digest
from tests.bot.slack.scene import card_in
from tests.bot.terminal.test_chat import talk
from tests.standins.slack import text_of

WISH = "Leave out the dependency bumps from now on"
NOTEBOOK = {
    "tasks": [{"instruction": "Sum up.", "notebook": "Team", "only_new": True}],
    "destinations": ["terminal"],
}


def test_after_a_restart_a_colleague_is_answered_from_the_output_and_evidence(scene, team, model, daybook):
    save_digest(scene)
    post = run_digest(scene)
    daybook.stop()
    daybook.start()
    model.script("Priya said that they take 9 days [3], and more [8].")

    answer = reply(scene, post, "explain item 3", "take 9 days", team.viewer)

    told = model.requests[-1].last
    assert "Item 3: Refunds are slow. [3]" in told and "Refunds take 9 days, says Priya" in told
    assert daybook.runs()[0].cited[2].link in str(answer["blocks"])
    assert "[8]" not in text_of(answer) and len(model.requests) == 2


def test_evidence_is_withheld_once_outsiders_have_joined_the_thread(scene, slack, team, model):
    save_digest(scene)
    post = run_digest(scene)
    slack.join(team.outsider, team.general)
    model.script("They are slow [3].")

    answer = reply(scene, post, "why item 3?", "They are slow")

    assert "Refunds are slow" in model.requests[-1].text and "Priya" not in model.requests[-1].text
    assert "not quoted here" in text_of(answer) and "[3]" not in text_of(answer)


def test_a_wish_becomes_a_change_card_and_a_preview_of_the_same_period(scene, slack, team, model, daybook):
    save_digest(scene)
    post = run_digest(scene)
    slack.seed(team.owner, team.support, "Said afterwards", at=daybook.now() + timedelta(minutes=1))
    daybook.advance(minutes=5)
    model.script(changes(also="Leave out dependency bumps."), "- Only the printer. [s1]")

    preview = reply(scene, post, WISH, "Only the printer")

    card, read = card_in(slack, team.general), model.requests[-1].text
    assert "Write a digest. → Write a digest.\nLeave out dependency bumps." in text_of(card)
    assert card["ts"] < preview["ts"] and "the same period" in text_of(preview)
    assert "Leave out dependency bumps." in read and "lodash" in read and "Said afterwards" not in read
    assert (daybook.show().version, len(daybook.runs()), len(daybook.cli("notes", "#general", "--json"))) == (
        1,
        1,
        1,
    )
    scene.approve(card)
    assert daybook.show().spec.tasks[0].instruction.endswith("bumps.")


def test_in_the_preview_of_another_s_change_me_is_still_whoever_asked_for_it(scene, team, model):
    save_digest(scene)
    post = run_digest(scene)
    model.script(changes(also="Leave out dependency bumps."), "- Only the printer. [s1]")

    reply(scene, post, WISH, "Only the printer", team.owner)

    assert '"me" are editor' in model.requests[-1].text


def test_a_change_of_time_or_a_viewers_wish_gets_a_card_and_no_preview(scene, slack, team, model, daybook):
    daybook.call(admin.set_role, team.owner, Ref(id=team.viewer), "viewer")
    save_digest(scene)
    post = run_digest(scene)
    model.script(changes(also="Be brief."), changes(when="8:30"))

    reply(scene, post, "be brief", "Be brief.", team.viewer)
    reply(scene, post, "make it 8:30", "08:30")

    assert len(model.requests) == 3
    assert "the same period" in text_of(
        scene.told(team.editor, card_in(slack, team.general), "Preview")
        and slack.wait_for_post(team.editor, "Preview")
    )


def test_a_preview_that_draws_on_a_private_channel_stays_out_of_the_thread(scene, slack, team, model):
    save_digest(scene)
    post = run_digest(scene)
    slack.seed(team.editor, team.secret, "The merger", at=scene.daybook.now() - timedelta(minutes=5))
    model.script(changes(add_sources=["#secret"]), "We are merging. [s4]")

    reply(scene, post, f"add <#{team.secret}>", "in your direct messages")

    assert slack.wait_for_post(team.editor, "We are merging")
    assert not slack.posts(team.general, "merging")


def test_in_a_direct_message_it_means_the_result_that_is_replied_to(scene, slack, team, model, daybook):
    model.script(drafts(name="Other"))
    slack.say(team.editor, team.editor, "every weekday at 9, say hello")
    card_in(slack, team.editor)
    save_digest(scene, destinations=["@editor"])
    post = run_digest(scene, team.editor)
    model.script("Because. [2]", changes(also="Be brief."), "Short. [s1]")

    slack.say(team.editor, team.editor, "why item 2?", thread=post["ts"])
    slack.say(team.editor, team.editor, "be brief", thread=post["ts"])

    assert "Preview: Digest" in text_of(slack.wait_for_post(team.editor, "Short."))


def test_in_the_terminal_the_result_just_shown_is_asked_about_improved_and_left(daybook, model):
    add_document(daybook, "Team", "plan.md", "The launch slipped to May because of the audit.")
    daybook.save(**NOTEBOOK)
    model.script("- The launch slipped. [s1]", "The audit [1].", changes(also="Give dates."), "- May. [s1]")
    model.script(drafts(name="Other"), "Hello.")
    daybook.cli("run", "Digest", "--wait")

    output = talk(daybook, "why item 1?", "give dates", "approve", "every weekday at 9, say hi", "hello")

    assert "because of the audit" in model.requests[1].last
    assert "[1] plan.md" in output and "Was: Sum up." in output
    assert output.index("Preview: Digest") < output.index("Approved by")
    assert daybook.show().spec.tasks[0].instruction == "Sum up.\nGive dates."
    assert "The launch slipped" not in model.requests[-1].last


def test_the_local_model_sorts_a_reply_and_reads_only_the_item_named(
    local, scene, slack, team, model, daybook
):
    save_digest(scene, tasks=[{"instruction": "Name the faults.", "channels": ["#support"]}])
    post = run_digest(scene)
    model.script({"kind": "question", "item": 3}, "Priya said so.")
    model.script({"kind": "feedback", "item": 0}, "- Only the printer. [s1]")
    model.script(
        {"kind": "review", "item": 0}, {"kind": "other", "item": 0}, {"change": "this", "when": "8:30"}
    )

    answer = reply(scene, post, "why the last one?", "Priya said so")
    read = model.requests[-1].last
    reply(scene, post, WISH, "Only the printer")
    reply(scene, post, "let me see them first", "see each result first")
    scene.approve(reply(scene, post, "make it 8:30", "08:30"))

    spec = daybook.show().spec
    assert daybook.runs()[0].cited[2].link in str(answer["blocks"])
    assert "9 days" in read and "lodash" not in read.casefold()
    assert (spec.tasks[0].instruction, spec.review_before_posting) == (f"Name the faults.\n{WISH}", True)
