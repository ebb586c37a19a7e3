"""A trigger in the spec, on the card, in chat and in the forms."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.definition.triggers import Trigger, linked_thread
from tests.agent.chat.scripts import changes
from tests.bot.slack.clicking import cast
from tests.bot.slack.scene import Scene, card_in
from tests.standins.model import call
from tests.standins.slack import text_of


def finds(phrase, text):
    return Trigger(on="message", channel="#a", containing=[phrase]).matches(text)


@pytest.mark.parametrize(
    ("phrase", "text", "found"),
    [
        ("down", "The site is *DOWN*!", True),
        ("down", "download the _down_ report", True),
        ("down", "download it", False),
        ("outage*", "Two outages", True),
        ("can't log in", "I can’t  log\nin", True),
        ("C++", "a c++ bug", True),
        ("C++", "plan c", False),
        ("障害", "本番で障害が発生", True),
        ("(a+)+$", "a" * 40_000, False),
        ("a.c", "abc", False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_phrase_is_found_as_whole_words_and_is_never_a_pattern(phrase, text, found):
    assert finds(phrase, text) == found


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    st.text(max_size=30),
    st.text(max_size=30).filter(lambda text: text.strip().strip("* ")),
    st.text(max_size=30),
)
def test_any_phrase_is_found_where_it_stands_alone(before, phrase, after):
    assert finds(phrase, f"{before} x {phrase} x {after}")


def test_a_link_to_a_reply_means_its_thread():
    link = "https://acme.slack.com/archives/C12/p1700000099000200?thread_ts=1700000000.000100&cid=C12"
    assert linked_thread(link) == ("C12", "1700000000.000100")


@pytest.mark.parametrize(
    ("fields", "why"),
    [
        ({"trigger": {"on": "message"}}, "trigger: a message trigger needs a channel"),
        ({"trigger": {"on": "webhook", "emoji": "eyes"}}, 'has no "emoji"'),
        ({"trigger": {"on": "webhook", "secret": "x"}}, "trigger.secret: is not a field"),
        ({"trigger": {"on": "reaction", "channel": "#a", "emoji": "👀"}}, "the name that Slack shows"),
        ({"trigger": {"on": "message", "channel": "#a", "containing": ["*"]}}, "needs a word"),
        ({"trigger": {"on": "message", "channel": "#a"}}, "needs Slack"),
        ({"trigger": {"on": "webhook"}, "lane": "device"}, "cannot use trigger"),
        ({"tasks": [{"instruction": "x", "thread": "that one"}]}, "Copy link"),
        ({"tasks": [{"instruction": "x", "until": "a", "only_if": "b"}]}, "judges one condition"),
    ],
)
def test_an_import_that_cannot_work_says_why(daybook, fields, why):
    spec = {"name": "N", "tasks": [{"instruction": "x"}], **fields}
    (daybook.folder / "spec.json").write_text(json.dumps(spec))
    result = daybook.invoke("import", "spec.json")
    assert result.exit_code
    assert why in " ".join(result.output.split())


def test_chat_drafts_a_trigger_without_asking_when_and_a_change_keeps_the_rest(
    scene, daybook, slack, team, model
):
    trigger = {"on": "message", "channel": "#support", "containing": ["outage", "down"]}
    model.script(call("draft", name="Digest", instruction="Sum it up.", trigger=trigger))
    asked = scene.mention(f"when someone says outage or down in <#{team.support}>, sum it up here")
    card = text_of(card_in(slack, team.general))
    for words in ("#support contains “outage” or “down”", "30 seconds", "10 runs an hour", "What set it off"):
        assert words in card
    assert "on demand" not in card
    assert "Preview" not in card  # nothing has arrived for it to show
    model.script(changes(trigger={"max_runs_per_hour": 2, "debounce_seconds": 0}))
    scene.mention("at once, and twice an hour at most", thread=asked)
    slack.wait_for_post(team.general, "2 runs an hour")
    scene.approve(card_in(slack, team.general))
    assert daybook.show().spec.trigger.containing == ("outage", "down")
    assert "contains “outage”" in daybook.cli("list", "--long", "--json")[0]["schedule_words"]
    slack.say(team.viewer, team.support, "It is down")
    slack.wait_for_post(team.general, "The printer is down.")


def test_an_approved_webhooks_card_tells_only_the_presser_the_secret(daybook, slack, team, model):
    daybook.env["PORT"] = "0"
    scene = Scene(daybook, slack, model, team)
    model.script(call("draft", name="Digest", instruction="Announce it.", trigger={"on": "webhook"}))
    scene.mention("announce each deploy that our CI reports by webhook")
    card = scene.approve(card_in(slack, team.general))
    assert "whsec_" in scene.told(team.editor, card, "Webhook secret")
    assert "Only @editor" in scene.told(team.viewer, card, "Webhook secret")
    assert not any("whsec_" in text_of(post) for post in scene.settle())


def test_the_form_sets_changes_and_removes_a_trigger(daybook, slack, team):
    daybook.save(team.editor)
    _, editor, _ = cast(daybook, slack, team, "bot")

    def edit(kind):
        editor.visit("Digest")
        editor.press("Edit")
        editor.choose("Also run when", kind)

    edit("A message is posted in a channel")
    fields = {"In the channel": team.support, "Containing any of": "outage\n\nsite down"}
    assert "Runs an hour, at most" in editor.submit(fields | {"Runs an hour, at most": "61"})
    editor.save({"Runs an hour, at most": "3", "End the automation when": "it is fixed"})
    spec = daybook.show().spec
    assert (spec.trigger.containing, spec.tasks[0].until) == (("outage", "site down"), "it is fixed")
    edit("Someone reacts to a message")
    editor.save({"With the emoji": ":ticket:"})
    channel = {"id": team.support, "name": "support"}
    assert daybook.show().spec.trigger == Trigger(
        on="reaction", channel=channel, emoji="ticket", max_runs_per_hour=3
    )
    edit("Nothing else")
    editor.save()
    assert daybook.show().spec.trigger is None
