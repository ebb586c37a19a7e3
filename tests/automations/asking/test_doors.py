"""Stand-ups and rotations in chat, in Slack's form and in the browser."""

from automations.manage import controls
from tests.automations.asking.conftest import settle
from tests.bot.slack.test_form import editing, editor  # noqa: F401
from tests.bot.web.visitor import Visitor, serve
from tests.harness import wait_for
from tests.standins.model import call
from tests.standins.slack import text_of

PAGER = [{"instruction": "Watch the pager.", "reminder": True}]


def test_one_sentence_makes_one_card_that_says_who_is_asked_and_who_sees_it(daybook, slack, team, model):
    leads = slack.add_group("leads", [team.owner])
    ask = {"people": ["here", "@leads", "@viewer"], "closes": "at 10"}
    model.script(
        call("draft", name="Stand-up", instruction="Your update?", when="Every weekday at 9:15", ask=ask)
    )
    daybook.start()

    request = f"Every weekday at 9:15 ask the team and <!subteam^{leads}> for their update, and post a summary at 10"
    said = slack.say(team.editor, team.support, f"<@{slack.bot}> {request}")
    card = wait_for(lambda: slack.replies(said))[0]

    assert "Privately: everyone in @leads, everyone in #support" in text_of(card)  # nobody named @viewer
    assert "45 minutes" in text_of(card) and "Who sees answers" in text_of(card) and "⚠" not in text_of(card)
    slack.click(team.editor, card, "Approve")
    wait_for(lambda: daybook.cli("list", "--json"))
    assert daybook.show("Stand-up").spec.tasks[0].ask.minutes == 45


def test_turns_are_swapped_and_results_subscribed_to_in_chat(daybook, slack, team, model):
    daybook.save(
        team.editor, tasks=PAGER, rotation=["@editor", "@owner", "@viewer"], destinations=["#general"]
    )
    model.script(
        call("people", action="swap", automation="Digest", people=["me", "@editor"]),
        call("people", action="subscribe", automation="Digest"),
    )
    daybook.start()

    slack.say(team.viewer, team.viewer, "swap me and editor on the digest")
    slack.say(team.viewer, team.viewer, "and subscribe me")

    slack.wait_for_post(team.viewer, "You will get each result")
    coming = daybook.cli("rotation", "Digest", "--json")["coming"]
    assert [one["person"] for one in coming] == ["viewer", "owner", "editor"]


def test_slacks_form_makes_a_question_and_takes_user_groups(daybook, slack, team, editor):  # noqa: F811
    group = slack.add_group("leads", [team.owner])
    night = slack.add_group("night", [team.editor])
    editing(daybook, editor, mentions=["@leads"])

    editor.choose("Ask people", "Yes")
    editor.save(
        {
            "People to ask": [team.viewer],
            "People to ask: user groups": [editor.pick("People to ask: user groups", "@ni")],
            "Rotation: user groups": [editor.pick("Rotation: user groups", "night")],
            "Minutes to answer": "20",
            "Rotation": [team.owner],
            "Mention": [team.owner],
        }
    )

    spec = daybook.show().spec
    assert ([one.id for one in spec.tasks[0].ask.people], spec.tasks[0].ask.minutes) == (
        [team.viewer, night],
        20,
    )
    assert spec.tasks[0].ask.nudge and [one.id for one in spec.rotation] == [team.owner, team.editor]
    assert {one.id for one in spec.mentions} == {team.owner, group}


def test_the_browser_answers_swaps_and_subscribes(daybook, slack, team):
    task = {"instruction": "Your update?", "ask": {"people": ["@viewer"]}}
    saved = daybook.save(team.editor, tasks=[task], rotation=["@editor", "@owner"], destinations=["#general"])
    serve(daybook, "worker")
    visitor = Visitor(daybook, "@viewer")
    daybook.call(controls.run_now, team.editor, "Digest")
    settle(daybook)

    page = f"/automations/{saved.id}"
    visitor.open(page).follow("Answer")
    assert "Who sees your answer: #general" in visitor.sees
    visitor.press("Send", answer="From the browser")
    visitor.open("/away").press("Save", until=f"{daybook.now().year + 1}-01-01")
    visitor.open(page).press("Subscribe")
    visitor.open(page).follow("Swap turns")
    visitor.press("Swap", one=team.editor, other=team.owner)

    assert "1 of 1" in visitor.open(page).sees and daybook.show().subscribers == (team.viewer,)
    assert daybook.cli("answers", "Digest", "--json")[0]["answer"] == "From the browser"
    assert daybook.cli("rotation", "Digest", "--json")["coming"][0]["person"] == "owner"


def test_under_a_post_only_what_the_person_said_is_done(daybook, slack, team, model):
    daybook.save(
        team.editor, tasks=PAGER, rotation=["@editor", "@owner", "@viewer"], destinations=["#general"]
    )
    daybook.start()
    daybook.call(controls.run_now, team.editor, "Digest")
    post = slack.wait_for_post(team.general, "Watch the pager")

    for said, asked, answer in (
        ("swap me and owner", {"action": "swap", "people": ["me", "@editor"]}, "I changed nothing"),
        ("swap me and owner", {"action": "swap", "people": ["me", "@owner"]}, "swap their next turns"),
        ("subscribe me", {"action": "subscribe"}, "You will get each result"),
    ):
        model.script(call("people", **asked))
        slack.say(team.viewer, team.general, f"<@{slack.bot}> {said}", thread=post)
        slack.wait_for_post(team.general, answer)

    model.script(call("people", action="unsubscribe"))
    slack.say(team.viewer, team.general, f"<@{slack.bot}> what does it say?", thread=post)
    wait_for(lambda: len(slack.posts(team.general, "I changed nothing")) == 2)
    assert daybook.show().subscribers == (team.viewer,)
