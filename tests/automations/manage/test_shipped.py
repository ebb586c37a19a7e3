import pytest

from automations.manage import builtins, controls
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.notebooks import documents
from automations.support.errors import Forbidden
from tests.agent.chat.conftest import talks  # noqa: F401
from tests.agent.chat.scripts import changes, manages
from tests.automations.manage.conftest import HEALTH, NEWS, QUESTIONS
from tests.bot.mcp.client import Served, new_key
from tests.bot.slack.clicking import cast
from tests.standins.model import call, error
from tests.standins.slack import text_of


@pytest.fixture
def people(daybook, slack, team, start_up):
    start_up()
    people = cast(daybook, slack, team)
    for person in people:
        assert f"{NEWS}: off" in text_of(person.open_home())
        person.press("Built-ins")
    return people


def fired(daybook, name):
    before = len(daybook.runs(name))
    daybook.move_to(daybook.show(name).next_run)
    return daybook.wait_for_run(name, before + 1)


def test_the_health_report_reaches_owners_with_no_model_no_credits_and_no_private_name(
    daybook, slack, model, team, people
):
    owner, editor, viewer = people
    daybook.save(name="Daily [digest](https://example.com)")
    daybook.save(team.editor, name="Merger watch", destinations=["#secret"], max_retries=0)
    model.script("Hello.", error("server"))
    for name in ("Daily [digest](https://example.com)", "Merger watch"):
        daybook.call(controls.run_now, OPERATOR, name)
        daybook.wait_for_run(name)
    catalogue, asked = daybook.service.catalogue, len(model.requests)
    daybook.stop()
    daybook.service.catalogue = catalogue.but(plan=catalogue.plan.but(monthly_credits=0), models=())
    daybook.start("worker")

    daybook.call(builtins.switch, team.owner, HEALTH, on=True)
    run = fired(daybook, HEALTH)

    report = text_of(slack.wait_for_post(slack.dm(team.owner), HEALTH))
    assert (
        "1 succeeded" in report and "1 failed" in report and "A private automation: it is failing" in report
    )
    assert "Daily [digest](" in report and "Merger" not in report
    assert (run.status, run.credits, len(model.requests)) == ("succeeded", 0, asked)
    assert not slack.posts(slack.dm(team.editor), HEALTH)
    assert [person.buttons.count("Switch on") for person in (owner, editor, viewer)] == [3, 2, 0]


def test_what_is_new_reads_new_shared_documents_only_and_is_silent_without_any(
    daybook, slack, model, team, people
):
    editor = people[1]
    model.responder = lambda request: "The launch moved to May."
    editor.press("Switch on", beside=NEWS)
    editor.save()
    for notebook, name, text in (
        ("Plans", "launch.md", b"Launch in May."),
        ("#secret", "deal.md", b"A merger."),
    ):
        daybook.call(documents.add, team.editor, notebook, [documents.Incoming(name, name, "", text)])

    first, second = fired(daybook, NEWS), fired(daybook, NEWS)

    slack.wait_for_post(slack.dm(team.editor), "moved to May")
    assert "Launch in May." in model.requests[0].text and "merger" not in model.requests[0].text
    assert (first.quiet, second.quiet, len(model.requests)) == (False, True, 1)


def test_unanswered_questions_asks_for_its_channel_and_reads_and_posts_there(
    daybook, slack, model, team, people
):
    owner = people[0]
    model.responder = lambda request: "Nobody has said where the VPN guide is."
    assert "Which channel" in daybook.invoke("builtin", "on", QUESTIONS).stderr

    owner.press("Switch on", beside=QUESTIONS)
    assert "can't find" in owner.submit({"Channel": team.secret})["Channel"]
    owner.save({"Channel": team.support})
    due = daybook.show(QUESTIONS).next_run
    slack.seed(team.viewer, team.support, "Where is the VPN guide?", at=due.timestamp() - 60)
    fired(daybook, QUESTIONS)

    slack.wait_for_post(team.support, "Nobody has said")
    assert "Where is the VPN guide?" in model.requests[0].text
    owner.press("Runs")
    assert not {"Edit", "Delete", "Archive", "Take over"} & set(owner.buttons)
    assert "Switched off" in text_of(owner.press("Switch off"))


def test_one_at_work_in_a_private_channel_does_not_give_the_channel_away(daybook, slack, team, people):
    owner, other = people[0], slack.add_user("other")
    slack.join(other, team.general)
    daybook.call(builtins.switch, team.editor, QUESTIONS, on=True, channel=Ref(name="secret"))

    assert "In a private channel" in text_of(owner.open_home()) and "secret" not in owner.sees
    for options in ({"on": False}, {"on": True, "channel": Ref(id=team.general)}):
        with pytest.raises(Forbidden):
            daybook.call(builtins.switch, other, QUESTIONS, **options)
    assert "secret" not in text_of(owner.press("Switch off"))

    with pytest.raises(builtins.NeedsChannel):
        daybook.call(builtins.switch, other, QUESTIONS, on=True)
    assert daybook.call(builtins.switch, other, QUESTIONS, on=True, channel=Ref(id=team.general)).automation


def test_chat_and_mcp_switch_one_but_cannot_change_or_delete_it(daybook, model, team, talks, start_up):  # noqa: F811
    start_up()
    say = talks(team.owner, Place(kind="channel", id=team.support, name="support", thread="1.1"))
    model.responder = lambda request: "Sorry."

    model.script(manages("resume", "unanswered questions"))
    assert "Which channel" in repr(say("switch on unanswered questions"))
    model.script(call("manage", action="resume", automation="this", channel="here"))
    say("this one")
    on = daybook.show(QUESTIONS)
    assert (on.status, on.spec.tasks[0].channels[0].id) == ("active", team.support)

    for reply in (changes(QUESTIONS, instruction="Tell jokes."), manages("delete", QUESTIONS)):
        model.script(reply)
        assert not any(card.buttons for card in say("change it"))
    key = new_key(daybook, "write")
    with Served(daybook) as served:
        assert "built in" in served.refusal(
            key, "update_automation", automation=QUESTIONS, spec={"name": "Mine"}
        )
        assert "built in" in served.refusal(key, "delete_automation", automation=QUESTIONS)
        assert daybook.show(QUESTIONS) == on
        served.call(key, "pause_automation", automation=QUESTIONS)
        assert served.call(key, "resume_automation", automation=QUESTIONS)["status"] == "active"
