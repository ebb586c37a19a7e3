"""A watch on one thread that ends itself."""

import pytest

from automations.support.errors import Invalid
from tests.agent.chat.scripts import drafts
from tests.bot.slack.scene import card_in
from tests.standins.model import call
from tests.standins.slack import buttons_of, text_of

FIXED = "someone confirms the fix"


def verdict(finding, met):
    return call("conclude", finding=finding, met=met)


def next_run(daybook):
    before = len(daybook.runs())
    daybook.move_to(daybook.show().next_run)
    return daybook.wait_for_run(count=before + 1)


def link_to(message):
    return f"https://acme.slack.com/archives/{message['channel']}/p{message['ts'].replace('.', '')}"


def test_a_watch_asked_for_in_a_thread_reports_there_and_ends_itself(scene, daybook, slack, team, model):
    bug = slack.seed(team.viewer, team.support, "Login is broken", at=daybook.now().timestamp() - 30 * 86_400)
    slack.seed(team.viewer, team.support, "Unrelated chatter")
    when = "daily for two weeks at most"
    model.script(
        drafts(name="Digest", instruction="Say where it stands.", when=when, thread="here", until=FIXED)
    )
    scene.mention(
        f"check this thread daily until {FIXED}, for two weeks at most", channel=team.support, thread=bug
    )
    card = card_in(slack, team.support)
    assert all(
        words in text_of(card) for words in (FIXED, "The thread in #support", "Every day at 09:00, until")
    )
    scene.approve(card)

    model.script(verdict("Still broken. [s1]", False))
    next_run(daybook)
    assert slack.wait_for_post(team.support, "Still broken")["thread_ts"] == bug["ts"]
    assert "Login is broken" in model.requests[-1].text
    assert "Unrelated" not in model.requests[-1].text
    asked = len(model.requests)
    assert next_run(daybook).quiet
    assert len(model.requests) == asked

    slack.seed(team.viewer, team.support, "Works now", thread=bug, at=daybook.now().timestamp() + 60)
    model.script(verdict("It is fixed. [s2]", True))
    next_run(daybook)
    ended = daybook.show()
    assert (ended.status, ended.next_run) == ("completed", None)
    assert FIXED in ended.status_reason
    assert "end condition is met" in text_of(slack.wait_for_post(team.support, "It is fixed"))
    notice = slack.wait_for_post(team.editor, "Completed")
    assert "Next run" in scene.told(team.editor, notice, "Keep watching")
    assert (daybook.show().status, daybook.show().status_reason) == ("active", None)


@pytest.mark.parametrize("down_for_days", [0, 9])
def test_a_watch_that_runs_out_says_that_it_never_saw_the_condition(
    scene, daybook, slack, team, model, down_for_days
):
    bug = slack.seed(team.viewer, team.support, "Login is broken")
    task = {"instruction": "Check.", "thread": link_to(bug), "until": FIXED, "only_if": FIXED}
    daybook.save(team.editor, tasks=[task], schedule={"when": "daily, 2 times"}, destinations=["#general"])
    model.script(verdict("Not yet.", False))
    assert next_run(daybook).quiet
    if down_for_days:
        daybook.advance(days=down_for_days)
    else:
        next_run(daybook)
    notice = slack.wait_for_post(team.editor, "ran out")
    assert (FIXED in text_of(notice), buttons_of(notice)) == (True, [])
    assert daybook.show().status == "completed"
    assert scene.settle() == []


def test_a_triggered_watch_hears_nothing_once_it_has_ended(scene, daybook, slack, team, model):
    trigger = {"on": "message", "channel": "#support", "debounce_seconds": 0}
    daybook.save(team.editor, trigger=trigger, tasks=[{"instruction": "Check.", "until": FIXED}])
    model.script(verdict("Fixed. [s1]", True))
    slack.say(team.viewer, team.support, "It works")
    daybook.wait_for_run()
    slack.say(team.viewer, team.support, "Thanks")
    assert (daybook.show().status, len(daybook.runs())) == ("completed", 1)


def test_a_link_to_no_message_blocks_the_save(scene, daybook, team):
    gone = link_to({"channel": team.support, "ts": "1700000000.000100"})
    with pytest.raises(Invalid, match="thread does not exist"):
        daybook.save(team.editor, tasks=[{"instruction": "Check.", "thread": gone}])
