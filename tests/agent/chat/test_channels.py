"""Questions about what was said, and requests for digests that keep track."""

import re
import time

from tests.agent.chat.conftest import rows
from tests.agent.chat.scripts import drafts
from tests.standins.model import call

DAY = 86_400


def test_an_answer_from_a_channel_is_cited_and_reaches_back_as_far_as_it_is_asked(inside, model, slack, team):
    old = slack.seed(team.owner, team.support, "We chose Acme", at=time.time() - 80 * DAY)
    since = time.strftime("%Y-%m-%d", time.gmtime(time.time() - 90 * DAY))
    model.script(call("read_channel", channel="#support", since=since), "It was Acme [s1], or Bolt [s7].")

    (card,) = inside("general")("which vendor did #support choose last quarter?")

    link = rf"https://\S+/{team.support}/p{old['ts'].replace('.', '')}"
    assert re.fullmatch(rf"It was Acme \[\[1\]\]\({link}\), or Bolt _\(unsupported\)_\.", card.markdown)
    assert any(line.startswith("Read 1 message in #support") for line in card.footer)


def test_a_period_too_long_for_one_request_is_read_in_parts(daybook, request, model, slack, team):
    daybook.env["DAYBOOK_CONTEXT_TOKENS"] = "4096"
    for n in range(150):
        slack.seed(
            team.owner, team.support, f"Remark {n} about very little indeed", at=time.time() - DAY * 2 + n
        )

    def answer(asked):
        if "Your notes are for" in asked.last:
            return "It began here [s1]" if "Remark 0 " in asked.last else "Nothing."
        return "So [s1]" if "It began here [s1]" in asked.text else call("read_channel", hours=72)

    model.responder = answer

    (card,) = request.getfixturevalue("inside")("support")("how did it begin?")

    assert card.markdown.startswith("So [[1]](https://")
    assert any(line.startswith("Read 150 messages") for line in card.footer)


def test_a_linked_thread_is_read_only_for_those_who_may_see_it(inside, model, slack, team):
    parent = slack.seed(team.editor, team.secret, "Buy Acme?", at=time.time() - 40 * DAY)
    slack.seed(team.editor, team.secret, "Agreed", at=time.time() - 39 * DAY, thread=parent)
    link = f"https://example.slack.com/archives/{team.secret}/p{parent['ts'].replace('.', '')}"

    def told(*who):
        model.script(call("read_channel", thread=link), "Done.")
        inside(*who)(f"sum up {link}")
        return "Agreed" in model.requests[-1].text

    assert [told(None), told("general"), told(None, team.owner)] == [True, False, False]


def test_a_request_may_follow_the_forward_that_it_is_about(inside, model):
    model.responder = lambda request: "Noted."
    talk = inside()

    talk("look", quoted="The launch moves")
    talk("translate that")
    talk("thanks")

    assert ["The launch moves" in request.last for request in model.requests] == [True, True, False]


def test_a_sweep_of_all_my_channels_is_drafted_to_me_and_can_also_use_digests(inside, model, slack, team):
    talk = inside("general")
    sweep = {"track": "what waits on me", "raise_after_minutes": 120, "escalate_after_minutes": 1440}
    model.script(drafts(when="hourly", channels=None, my_channels=True, escalate_to=["me"], **sweep))
    (card,) = [*talk("hourly, what has waited on me for 2 hours in all my channels"), *inside().cards()][-1:]

    assert "Every channel that @editor shares" in rows(card)["Reads"]
    assert rows(card)["Posts to"] == "a direct message to @editor"
    assert "until" not in rows(card)["Schedule"]
    assert "did not take" not in str(rows(card))
    assert "open 2 hours" in rows(card)["Raises"]
    assert rows(card)["Escalates"].endswith("open 24 hours, mentioning @editor")

    talk = inside("general")
    model.script(drafts(channels=["#general"]))
    (card,) = talk("every weekday at 9, digest #general")
    model.script(call("draft", changes=talk.draft(card).id, more_notebooks=["#support"]))
    talk("also use #support's digests")

    (task,) = talk.draft(card).spec.tasks
    assert ([ref.name for ref in task.channels], task.notebooks, task.only_new) == (
        ["general"],
        ["#support"],
        True,
    )
