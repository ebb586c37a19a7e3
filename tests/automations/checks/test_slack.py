from datetime import time

import pytest

from automations.checks import datasets, reporting, templates
from automations.checks.reports.rendering import default_template
from automations.model.definition.drafts import Draft
from automations.model.messaging.places import OPERATOR, Ref
from automations.people import credits
from automations.runs import browsing, items
from automations.support.errors import Invalid, NotFound
from tests.automations.checks.suppliers import COUNT, RULE, answer, csv, query
from tests.bot.slack.clicking import cast
from tests.harness import wait_for
from tests.standins.model import call
from tests.standins.slack import buttons_of, text_of

HOURLY = {"schedule": {"when": "hourly"}, "destinations": ["#general"]}


@pytest.fixture
def people(daybook, slack, team, suppliers, model):
    model.responder = lambda request: answer()
    return cast(daybook, slack, team, "bot", "worker")


def whispered(slack, user, words):
    return wait_for(lambda: next((one for one in slack.ephemerals(user) if words in text_of(one)), None), 30)


def test_it_posts_once_when_it_trips_and_once_when_it_recovers(
    daybook, slack, team, suppliers, people, model
):
    suppliers.missing(0)
    suppliers.save(team.editor, **HOURLY)
    runs = [suppliers.fire(missing) for missing in (0, 3, 4)]
    assert [bool(run.deliveries) for run in runs] == [False, True, False]
    assert [one.state for one in runs[2].report.findings] == ["open"]
    alert = slack.wait_for_post(team.general, "Needs attention: No VAT ID came to 3")
    (chart,) = [file for reply in slack.replies(alert) for file in reply.get("files", [])]
    assert slack.content_of(chart).startswith(b"\x89PNG")

    slack.click(team.editor, alert, "Acknowledge")
    whispered(slack, team.editor, "Acknowledged by @editor")
    daybook.call(items.assign, team.editor, runs[1].id, to=Ref(id=team.owner))
    slack.wait_for_post(slack.dm(team.owner), "assigned this to you")
    asked = len(model.requests)
    known = suppliers.fire(5)
    assert (known.credits, len(model.requests), known.report.findings[0].assignee.id) == (
        0,
        asked,
        team.owner,
    )

    assert [bool(suppliers.fire(missing).deliveries) for missing in (1, None)] == [True, False]
    recovery = slack.wait_for_post(team.general, "Healthy: No VAT ID came to 1")
    assert "Resolved" in text_of(recovery)
    assert f"<@{team.owner}>" in recovery["text"]


def test_a_failed_render_leaves_the_run_and_can_be_retried(daybook, slack, team, suppliers, people):
    def add():
        daybook.call(templates.add, OPERATOR, "ours", default_template().encode())

    suppliers.missing(3)
    add()
    suppliers.save(team.editor, check={"template": "ours"}, **HOURLY)
    suppliers.fire()
    alert = slack.wait_for_post(team.general, "Needs attention")
    daybook.call(templates.remove, OPERATOR, "ours")

    slack.click(team.editor, alert, "Render PDF")
    failed = whispered(slack, team.editor, "could not be rendered")
    assert daybook.runs("VAT")[0].status == "needs_attention"
    add()
    slack.click(team.editor, failed, "Retry")

    def names():
        return [file["name"] for reply in slack.replies(alert) for file in reply.get("files", [])]

    wait_for(lambda: len(names()) > 1, 30)
    assert (names()[0][-4:], names()[1][-10:]) == (".pdf", "page-1.png")


def test_a_runs_page_opens_its_queries_until_they_expire(daybook, slack, team, suppliers, people, model):
    _, editor, viewer = people
    suppliers.missing(3)
    suppliers.save(team.editor, destinations=["#general"])
    model.script(query())
    run = suppliers.run()
    for person in (viewer, editor):
        person.visit("VAT")
        assert "Last verdict" in person.sees
        person.press("Open")
        assert ("Assign" in person.buttons) == (person is editor)

    editor.press("Snooze 7 days")
    assert "snoozed until" in editor.sees
    editor.press("Assign")
    editor.save({"Person": team.owner})
    assert "assigned to @owner" in editor.sees
    editor.press("Open", beside="See who they are")
    assert "=Gap 2" in editor.sees
    editor.press("Save as CSV")
    assert "E2.csv is in your Messages tab" in editor.sees

    daybook.advance(days=7, minutes=1)
    with pytest.raises(NotFound, match="expired"):
        daybook.call(reporting.opened, team.editor, run.id, "E2").csv()


def test_the_form_tests_a_check_and_saves_it_as_daily_at_eight(daybook, slack, team, suppliers, people):
    _, editor, _ = people
    suppliers.missing(1)
    editor.open_home()
    editor.press("Create a data check")
    assert "Timeout" not in editor.sees
    editor.fill({"Name": "VAT", "Goal": "Suppliers need a VAT ID."})
    editor.press("Add a rule")
    errors = editor.submit({"Rule name": "No VAT ID", "SQL": "SELECT vta FROM suppliers", "Threshold": "2.5"})
    assert "vta" in errors["SQL"]

    editor.fill({"SQL": COUNT})
    editor.press("Test")
    assert "1: Healthy" in editor.sees
    assert COUNT in text_of(slack.wait_for_post(slack.dm(team.editor), "Test: VAT"))
    editor.save()

    spec = daybook.show("VAT").spec
    assert (spec.schedule.rules[0].times, spec.check.rules[0].limit) == ((time(8),), 2.5)
    editor.press("Edit")
    editor.save({"Name": "Renamed"})
    assert daybook.show("Renamed").spec == spec.but(name="Renamed")


def test_chat_drafts_a_rule_with_todays_value_and_its_test_stores_nothing(
    daybook, slack, team, suppliers, people, model, redis_server
):
    suppliers.missing(3)
    wrong = {"goal": "VAT IDs", "rules": [{**RULE, "sql": "SELECT count(vta) FROM suppliers"}]}
    model.script(call("data"), call("draft", name="VAT", check=wrong))
    model.script(call("draft", name="VAT", check={**wrong, "rules": [RULE]}))
    slack.say(team.editor, slack.dm(team.editor), "warn me when more than 2 suppliers have no VAT ID")
    card = slack.wait_for_post(slack.dm(team.editor), "Today's value")
    assert all(words in text_of(card) for words in ("3: Needs attention", COUNT, "08:00"))

    slack.click(team.editor, card, "Test")

    assert "Needs attention" in text_of(slack.wait_for_post(slack.dm(team.editor), "Test: VAT"))
    kinds = {key.split(b":")[1] for key in redis_server.client.keys("daybook:*")}
    assert not kinds & {b"run", b"evidence", b"watch", b"trend", b"trial", b"automation"}
    assert daybook.call(credits.spent, [credits.TOTAL]) == [2]


def test_a_file_shared_in_a_private_channel_stays_its_own(daybook, slack, team, suppliers, people, model):
    slack.say(
        team.editor,
        team.secret,
        f"<@{slack.bot}>",
        files=[slack.add_file(team.editor, "suppliers.csv", csv(3))],
    )
    card = wait_for(lambda: next((one for one in slack.posts(team.secret) if buttons_of(one)), None), 30)
    slack.click(team.editor, card, "Use as a dataset: suppliers.csv")
    whispered(slack, team.editor, "It is private")

    with pytest.raises(Invalid, match="no dataset called"):
        suppliers.save(team.owner, check={"datasets": ["suppliers"]})
    wider = suppliers.save(team.editor, check={"datasets": ["suppliers"]}, **HOURLY)
    assert isinstance(wider, Draft)
    assert "the suppliers dataset (private) goes to #general" in wider.reach.widenings[0].words

    suppliers.save(team.editor, check={"datasets": ["suppliers"]}, destinations=["#secret"])
    run = suppliers.run()
    with pytest.raises(NotFound):
        daybook.call(reporting.opened, team.owner, run.id, "E1")
    with pytest.raises(Invalid, match="cannot see this check"):
        daybook.call(items.assign, team.editor, run.id, to=Ref(id=team.owner))
    assert not daybook.call(browsing.page, team.owner, limit=5).automations

    model.script("Nothing here.")
    slack.say(team.editor, team.general, f"<@{slack.bot}> which data is there?")
    slack.wait_for_post(team.general, "Nothing here.")
    assert "suppliers" not in model.requests[-1].text


def test_home_adds_datasets_and_templates(daybook, slack, team, people):
    owner, editor, _ = people
    for person in (editor, owner):
        person.open_home()
        person.press("Data")
    assert "Add a template" not in editor.buttons

    editor.press("Add a dataset")
    editor.save(
        {"File": [slack.add_file(team.editor, "suppliers.csv", csv(1))], "Who can query it": "Only me"}
    )
    owner.press("Add a template")
    owner.save(
        {"File": [slack.add_file(team.owner, "ours.typ", default_template().encode())], "Name": "ours"}
    )

    assert "Added the template ours" in owner.sees
    assert [one.private_to for one in daybook.call(datasets.listed, team.editor)] == [(f"@{team.editor}",)]
    assert not daybook.call(datasets.listed, team.owner)


def test_the_largest_check_fits_the_form(daybook, team, suppliers, people):
    _, editor, _ = people
    suppliers.missing(0)
    queries = [{"name": f"Query {n}", "sql": COUNT + " -- on" * (0 if n else 10_400)} for n in range(20)]
    rules = [{**RULE, "name": f"Rule {n}"} for n in range(5)]
    texts = {"goal": "goals" * 1_600, "report_instructions": "brief" * 3_200}
    saved = suppliers.save(team.editor, check={**texts, "rules": rules, "queries": queries}, **HOURLY)
    editor.visit("VAT")
    editor.press("Edit")

    editor.press("Edit", beside="Query 0")
    editor.save()

    assert daybook.show("VAT").spec == saved.spec
