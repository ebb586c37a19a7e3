"""Small things that someone who has not read the manual runs into."""

import pytest

from automations.drafts.approval import Refused
from automations.people import credits
from tests.agent.chat.conftest import add_document
from tests.agent.chat.scripts import manages
from tests.bot.slack.clicking import Clicker
from tests.bot.slack.scene import Scene
from tests.standins.model import error
from tests.standins.slack import text_of


@pytest.fixture
def scene(daybook, slack, model, team):
    return Scene(daybook, slack, model, team)


def test_it_introduces_itself_once_and_help_costs_nothing(scene, slack, team, model, daybook):
    for _ in range(2):
        slack.join(slack.bot, team.general, tell=True)
        slack.open_home(team.editor, "messages")
    slack.wait_for_post(team.editor, "Hello, I'm Daybook")

    asked = scene.mention("Help!")

    assert "Skip tomorrow" in text_of(slack.wait_for(lambda: slack.replies(asked))[0])
    for posts in (scene.settle(), slack.posts(team.editor)):
        assert sum("Hello, I'm Daybook" in text_of(post) for post in posts) == 1
    assert not model.requests and daybook.call(credits.spent, [credits.TOTAL]) == [0]


def test_run_now_says_how_it_went_and_a_near_miss_names_the_nearest(scene, slack, team, model, daybook):
    task = {"instruction": "Sum up.", "channels": ["#support"]}
    daybook.save(team.editor, name="Support digest", tasks=[task], destinations=["#general"])
    daybook.save(team.owner, name="Support secrets", destinations=["@owner"])
    model.script(manages("run", "Support digest"), *[manages("run", "support summary")] * 2)

    scene.mention("run the support digest")
    assert slack.wait_for_post(team.general, "nothing new, so nothing was posted")["thread_ts"]
    scene.mention("run the support summary")

    assert text_of(slack.wait_for_post(team.general, "Did you mean")).endswith('mean "Support digest"?')
    assert 'Did you mean "Support digest"' in daybook.invoke("show", "suport digest").output


def test_a_name_is_found_with_a_vague_word_added(scene, slack, team, model, daybook):
    daybook.save(team.editor, name="Open support items", destinations=["#general"])
    model.script(manages("pause", "open items list"))

    scene.mention("pause the open items list")

    slack.wait_for_post(team.general, "Paused")
    assert daybook.show("Open support items").status == "paused"


def test_a_failing_row_leads_with_that(scene, slack, team, model, daybook):
    daybook.save(team.editor, max_retries=0, destinations=["#general"])
    model.script(error("bad_key"), error("bad_key"))
    for count in (1, 2):
        daybook.cli("run", "Digest")
        daybook.wait_for_run(count=count)

    home = text_of(Clicker(slack, team.editor).open_home())

    assert "❌ Failing: 2 runs in a row" in home and "🟢" not in home


def test_commands_work_or_say_what_does(daybook):
    daybook.save(schedule={"when": "daily at 9am", "timezone": "Asia/Tokyo"})

    assert "09:00 (Asia/Tokyo)" in daybook.cli("resume", "Digest")
    assert "Automations:" in daybook.cli("help") and "--until" in daybook.cli("help", "pause")
    assert len(daybook.cli("list", "--only", "active", "--json")) == 1
    assert "fits that filter" in daybook.invoke("list", "--tag", "none").output


def test_names_typed_in_an_instruction_are_read_and_unknown_ones_refused(daybook, slack, team):
    daybook.env["DAYBOOK_EMBEDDINGS"] = "off"
    add_document(daybook, "Team", "roadmap.md", "The launch is in May.")

    def reads(instruction, **fields):
        (task,) = daybook.save(team.editor, tasks=[{"instruction": instruction}], **fields).spec.tasks
        return [one.name for one in (*task.channels, *task.files)]

    assert reads("Summarise @roadmap.md.") == reads("Summarise @roadmap for @owner") == ["roadmap.md"]
    assert reads("Post a digest of #support in #general", destinations=["#general"]) == ["support"]
    assert reads("A digest of #support", destinations=["#support"]) == ["support"]
    assert reads("Explain bug #12, C# and `#main` to sam@example.com, as @openai would") == []
    for unknown in ("Summarise @plan.md", "Summarise @plan", "A digest of #helpdesk"):
        with pytest.raises(Refused):
            reads(unknown)
