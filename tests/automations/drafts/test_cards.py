"""An approval card can be grasped at a glance, and keeps the rest behind Details."""

import pytest

from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import changes, drafts
from tests.bot.slack.clicking import Clicker
from tests.standins.slack import text_of


def in_view(card):
    return {row.label: row for row in card.rows_in_view}


def test_a_plain_digest_is_short_and_its_details_are_a_press_away(scene, slack, team, daybook):
    card = scene.draft(max_retries=5)

    assert len(text_of(card)) <= 400
    assert not any(words in text_of(card) for words in ("Assumed", "credit", "Retries"))
    details = scene.told(team.editor, card, "Details")
    assert all(words in details for words in ("Retries", "Later runs", "#general notebook", "10,000 a month"))

    approved = scene.approve(card)
    editor = Clicker(slack, team.editor)
    editor.press("Edit", on=approved)
    assert editor.modal["title"]["text"] == "Edit automation"
    assert "Paused" in scene.told(team.editor, approved, "Pause")


def test_a_result_has_one_short_footer_and_its_first_line_in_the_notification(scene, slack, team, daybook):
    names = [f"customer-support-{region}" for region in ("emea", "apac", "amer")]
    for name in names:
        slack.seed(team.editor, slack.add_channel(name, [team.editor]), "Paper jam")
    daybook.save(
        team.editor,
        tasks=[{"instruction": "Sum up.", "channels": [f"#{name}" for name in names]}],
        destinations=["#general"],
    )

    daybook.cli("run", "Digest")

    post = slack.wait_for_post(team.general, "Digest — ")
    assert post["text"].endswith(": The printer is down.")
    assert "Read 3 messages in 3 channels · Reply to @Daybook about it" in text_of(post).splitlines()
    assert "1 message in #customer-support-apac" in scene.told(team.viewer, post, "Details")


def test_a_footer_stays_one_line_and_what_was_not_read_stands_above_it(scene, slack, team, daybook):
    slack.seed(team.editor, team.support, "Paper jam")
    plan = daybook.folder / "plan.md"
    plan.write_text("Mend the printer.")
    daybook.cli("source", "add", "Team", plan)
    task = {"instruction": "Sum up.", "channels": ["#support"], "files": ["plan.md"]}
    daybook.save(team.editor, tasks=[task], destinations=["#general"])
    daybook.cli("source", "off", "Team", "plan.md")

    daybook.cli("run", "Digest")

    post = slack.wait_for_post(team.general, "Digest — ")
    gap, footer, _ = text_of(post).splitlines()[-3:]
    assert gap.startswith("Not read: plan.md. It is switched off.")
    assert footer == "Read 1 message in #support · Reply to @Daybook about it"
    assert " to " in scene.told(team.viewer, post, "Details")


def test_who_sees_what_stays_in_view_and_a_change_shows_only_itself(inside, model):
    say = inside("general")
    model.script(
        drafts(when="every weekday at 7", channels=["#support"], save_to="Digests", mentions=["me"]),
        changes(max_retries=5),
    )

    (card,) = say("every weekday at 7 digest #support into Digests and ping me")
    say.press(card)
    (change,) = say("retry it more")

    assert {"Reads", "Posts to", "Saves to", "Mentions", "Next run", "Assumed"} <= in_view(card).keys()
    assert list(in_view(change)) == ["Retries"] and "Reads" in rows(change)


@pytest.mark.parametrize(
    ("when", "most", "warned"),
    [("every hour for 2 weeks", "336", False), ("every 2 minutes", "21,600", True)],
)
def test_a_month_is_counted_and_a_costly_one_is_flagged(say, model, when, most, warned):
    model.script(drafts(when=when))

    (card,) = say(f"{when} say hello")

    assert f"up to {most} in the next 30 days" in rows(card)["Cost"]
    assert ("Cost" in in_view(card)) == warned
