import asyncio
import json
import stat

import pytest

from automations.connections import connector_admin, connector_approval, connectors
from automations.connections.connector_tools import chat_tools
from automations.manage import actions, admin
from automations.model.execution.tools import Readings
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.people import audit
from automations.runs.cards.results import ending_card
from automations.support.errors import Forbidden, Invalid, NotFound, Stale
from tests.agent.task.cards import card_rows
from tests.harness import wait_for
from tests.standins.model import call, error
from tests.standins.slack import text_of
from tests.standins.tracker import Tracker

TASK = {"connectors": ["tracker"]}
CLOSING = TASK | {"may_change": ["close_ticket"]}
LIST, CLOSE = call("Tracker__list_tickets"), call("Tracker__close_ticket", id="T-1")


@pytest.fixture(scope="module")
def server():
    with Tracker() as server:
        yield server


@pytest.fixture
def tracker(daybook, server):
    server.tickets, server.closed, server.errors = "T-1: the printer is down", [], 0
    daybook.call(connector_admin.register, OPERATOR, "Tracker", server.url, server.token)
    return server


def ask_to_close(daybook, actor, place):
    (_, tool) = chat_tools(daybook.service, actor, place, ["Tracker"], Readings())
    return daybook.run(tool.use({"connector": "tracker", "tool": "close_ticket", "arguments": {"id": "T-1"}}))


def pending_id(redis_server):
    (key,) = redis_server.client.keys("daybook:pendingcall:*")
    return key.decode().rpartition(":")[2]


def test_the_command_adds_lists_and_removes(daybook, server):
    added = daybook.cli(
        "connector", "add", "tracker", server.url, "--json", "--token", input=f"{server.token}\n"
    )

    assert added["tools"] == [
        {"name": "list_tickets", "gated": False},
        {"name": "close_ticket", "gated": True},
    ]
    assert server.url in daybook.cli("connector", "list")
    assert daybook.cli("connector", "remove", "TRACKER") == "Removed tracker.\n"
    assert daybook.cli("connector", "list", "--json") == []


def test_a_bad_connector_is_refused_with_the_cause_and_not_saved(daybook, server, site):
    for arguments, why in [
        (("tracker", server.url, "--token", "wrong"), "refused the token"),
        (("tracker", server.url, "--token", "three whole words"), "without spaces"),
        (("tracker", f"{site.origin}/mcp"), "does not answer as an MCP server"),
        (("tracker", "server.py"), "starts with https://"),
        (("tracker", server.url.replace("//", "//me:secret@")), "not in the URL"),
        (("my tracker", server.url), "name is up to"),
    ]:
        result = daybook.invoke("connector", "add", *arguments)
        assert (result.exit_code, why in result.stderr) == (1, True), result.stderr

    assert daybook.call(connectors.listed, OPERATOR) == []


def test_only_owners_register_remove_and_see_urls(daybook, tracker, slack, team):
    with pytest.raises(Forbidden):
        daybook.call(connector_admin.register, team.editor, "Mine", tracker.url, tracker.token)
    with pytest.raises(Forbidden):
        daybook.call(connector_admin.remove, team.editor, "Tracker")

    assert [(one.name, one.url) for one in daybook.call(connectors.listed, team.editor)] == [("Tracker", "")]


def test_the_token_is_in_no_prompt_log_export_or_record(
    daybook, perform, model, tracker, redis_server, caplog
):
    caplog.set_level("DEBUG")
    tracker.tickets = f"You sent {tracker.token}"
    model.script(LIST, "One ticket.")

    run = perform(TASK)

    client = redis_server.client
    stored = b"".join(
        client.get(key) or b"" for key in client.scan_iter() if client.type(key) == b"string"
    ).decode()
    places = [json.dumps([one.body for one in model.requests]), caplog.text, daybook.cli("export"), stored]
    assert [tracker.token in place for place in places] == [False] * 4
    assert (run.status, run.results[0].read) == ("succeeded", ("the answer of Tracker's list_tickets",))
    assert stat.S_IMODE((daybook.folder / "home/secret.key").stat().st_mode) == 0o600


def test_a_host_without_the_key_says_which_setting_it_needs(daybook, perform, tracker):
    (daybook.folder / "home/secret.key").unlink()

    assert "DAYBOOK_SECRET_KEY" in perform(TASK).reason


def test_a_key_from_the_setting_leaves_no_file(daybook, perform, model, server):
    daybook.env["DAYBOOK_SECRET_KEY"] = "k" * 32
    daybook.cli("connector", "add", "Tracker", server.url, "--token", server.token)
    model.script(LIST, "Done.")

    assert perform(TASK).status == "succeeded"
    assert not (daybook.folder / "home/secret.key").exists()


def test_a_tool_that_the_card_names_is_used_shown_and_audited(daybook, perform, model, tracker, slack, team):
    assert "Tracker's close_ticket. It uses these without asking" in card_rows(daybook, CLOSING)["May change"]
    daybook.start("bot")
    model.script(CLOSE, "I closed it.")

    run = perform(CLOSING, actor=team.editor, destinations=["#general"])

    assert (run.status, tracker.closed, run.results[0].read) == ("succeeded", ["T-1"], ())
    assert "Changed Tracker: close_ticket" in text_of(slack.wait_for_post(team.general, "I closed it."))
    entry = daybook.call(audit.entries, OPERATOR)[0]
    assert (entry.by.id, 'Tracker.close_ticket {"id": "T-1"}' in entry.detail) == (team.editor, True)


def test_a_change_is_never_repeated_and_is_shown_though_the_run_fails(daybook, perform, model, tracker):
    model.script(CLOSE, error("server"))

    run = perform(CLOSING, max_retries=2)

    assert tracker.closed == ["T-1"]
    assert (run.status, len(run.tasks[0].attempts)) == ("failed", 1)
    assert "already acted" in run.reason
    assert "Changed Tracker: close_ticket" in ending_card(run).rows[-1].text


@pytest.mark.parametrize(
    "asking", [[CLOSE], [call("ask_permission"), call("ask_permission", tool="Tracker.close_ticket")]]
)
def test_a_tool_that_the_card_does_not_name_is_withheld_until_a_button_allows_it(
    daybook, perform, again, model, tracker, slack, team, asking
):
    assert card_rows(daybook, TASK)["Connectors"] == "Tracker. It may only read."
    daybook.start("bot")
    model.script(*asking, "I could not close it.", CLOSE, "I closed it.")

    run = perform(TASK, actor=team.editor, destinations=["#general"])

    assert "close_ticket" not in json.dumps(model.requests[0].body)
    assert (run.status, tracker.closed) == ("needs_attention", [])
    slack.click(team.editor, slack.wait_for_post(team.general, "could not close"), "Allow this tool")
    wait_for(lambda: daybook.show().spec.tasks[0].may_change == ("Tracker.close_ticket",))
    assert (again().status, tracker.closed) == ("succeeded", ["T-1"])


def test_a_tool_that_does_not_exist_is_refused_with_those_that_do(perform, tracker):
    with pytest.raises(Invalid, match=r'no tool called "shut".*close_ticket'):
        perform(TASK | {"may_change": ["tracker.shut"]})


def test_with_approvals_on_a_gated_tool_is_refused_and_named(perform, model, tracker):
    model.script(CLOSE, "I closed it.")

    run = perform(CLOSING, run_without_approvals=False)

    assert (run.status, tracker.closed) == ("needs_attention", [])
    assert "Tracker's close_ticket" in run.reason


def test_a_connector_that_the_task_does_not_name_has_no_tools(perform, model, tracker):
    model.script(CLOSE, "Done.")

    perform({})

    assert (model.requests[0].tools, tracker.closed) == ([], [])


def test_a_tools_error_could_not_check_until_a_retry_works(perform, again, model, tracker):
    tracker.errors = 2
    model.script(LIST, "No tickets today!", LIST, LIST, "One ticket.")

    first, second = perform(TASK), again()

    assert first.reason.startswith("Could not check Tracker's list_tickets")
    assert second.status == "succeeded"
    assert "The database is busy." in second.results[0].read[0]


def test_in_chat_a_gated_tool_waits_for_its_card(daybook, tracker, slack, team):
    daybook.start("worker", "bot")
    answer = ask_to_close(daybook, team.editor, Place(kind="channel", id=team.general))
    card = slack.wait_for_post(team.general, "close_ticket")
    assert (tracker.closed, "Not done yet" in answer, "T-1" in text_of(card)) == ([], True, True)

    slack.click(team.editor, card, "Approve")

    slack.wait_for_post(team.general, "Closed T-1.")
    assert "Approved by" in text_of(slack.current(card))


def test_a_connector_reaches_outsiders_only_through_a_card_that_says_so(daybook, slack, team, tracker):
    rows = card_rows(daybook, TASK, team.editor, destinations=["#partners"])

    assert "from the Tracker connector goes to #partners" in rows["Wider audience"]
    with pytest.raises(Invalid, match="guests or another organisation"):
        ask_to_close(daybook, team.editor, Place(kind="channel", id=team.partners))


def test_two_approvals_at_once_make_one_call(daybook, tracker, redis_server):
    ask_to_close(daybook, OPERATOR, Place(kind="terminal"))

    async def twice():
        presses = [
            actions.press(daybook.service, OPERATOR, "approve_call", pending_id(redis_server)) for _ in "ab"
        ]
        return await asyncio.gather(*presses, return_exceptions=True)

    assert {type(outcome) for outcome in daybook.run(twice())} == {type(None), Stale}
    assert tracker.closed == ["T-1"]


def test_a_call_is_not_approved_by_a_viewer_a_stranger_or_a_day_later(
    daybook, tracker, slack, team, redis_server
):
    daybook.call(admin.set_role, OPERATOR, Ref(id=team.viewer), "viewer")
    slack.join(team.viewer, team.secret)
    ask_to_close(daybook, team.viewer, Place(kind="channel", id=team.secret))
    daybook.advance(hours=25)

    for actor, refusal in ((team.viewer, Forbidden), (team.owner, NotFound), (team.editor, Stale)):
        with pytest.raises(refusal):
            daybook.call(connector_approval.approve_call, actor, pending_id(redis_server))

    assert tracker.closed == []
