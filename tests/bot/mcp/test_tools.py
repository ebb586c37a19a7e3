import asyncio
import json

import jsonschema
import pytest

from automations.drafts import approval
from automations.manage import admin, controls
from automations.model.checks.rules import key_of
from automations.model.messaging.places import OPERATOR
from automations.notebooks import documents
from tests.automations.checks.suppliers import Suppliers, answer
from tests.bot.mcp.client import connected, new_key, text_of

SPEC = {"name": "Standup", "schedule": {"when": "weekdays at 9"}, "tasks": [{"instruction": "Say hello."}]}
KEY = key_of("unnamed", "suppliers")
# Every tool: whether it only reads, a call to it, and something that its answer holds.
CALLS = {
    "whoami": (True, {}, "operator"),
    "list_automations": (True, {}, "Digest"),
    "get_automation": (True, {"automation": "Digest"}, "Say hello."),
    "list_automation_runs": (True, {"automation": "Digest"}, "The printer is down."),
    "get_automation_run": (True, {"run": "{id}-1"}, "The printer is down."),
    "get_automation_run_files": (True, {"run": "{id}-1"}, "files"),
    "get_automation_run_evidence": (True, {"run": "{check}-1", "step": "E1"}, "count"),
    "list_automation_items": (True, {"automation": "VAT"}, "Unnamed suppliers"),
    "update_automation_item": (False, {"automation": "VAT", "key": KEY, "action": "snooze"}, "snoozed_until"),
    "get_automation_people": (True, {"automation": "Digest"}, "subscribed"),
    "update_automation_rotation": (False, {"automation": "Digest", "action": "skip"}, "has no rotation"),
    "set_automation_messages": (False, {"automation": "Digest", "choice": "subscribe"}, "people in Slack"),
    "list_datasets": (True, {}, "suppliers"),
    "search_tables": (True, {"words": "supplier"}, "suppliers"),
    "get_table": (True, {"table": "suppliers"}, "VARCHAR"),
    "query_datasets": (True, {"sql": "SELECT count(*) AS listed FROM suppliers"}, "listed"),
    "list_notebooks": (True, {}, "Digests"),
    "search_notebooks": (True, {"query": "printer"}, "The printer is down."),
    "list_notes": (True, {"notebook": "Digests"}, "The printer is down."),
    "get_note": (True, {"note": "{id}-1-1"}, "The printer is down."),
    "edit_note": (False, {"note": "{id}-1-1", "text": "It works again."}, "It works again."),
    "remove_quotes": (False, {"what": '"works again"'}, "Digests"),
    "delete_note": (False, {"note": "{id}-1-1"}, "deleted"),
    "delete_notebook": (False, {"notebook": "Digests"}, "deleted"),
    "share_device_automation": (False, {"spec": {**SPEC, "name": "Tidy"}}, "shared"),
    "list_shared_device_automations": (True, {}, "automations"),
    "withdraw_device_automation": (False, {"id": "gone"}, "withdrawn"),
    "create_automation": (False, {"spec": SPEC}, "Saved as version 1"),
    "update_automation": (False, {"automation": "Digest", "spec": {"tags": ["ops"]}}, "Saved as version 2"),
    "test_automation": (False, {"automation": "VAT"}, "Needs attention"),
    "run_automation": (False, {"automation": "Digest"}, "pending"),
    "cancel_automation_run": (False, {"run": "{id}-2"}, "cancelled"),
    "resend_automation_run": (False, {"run": "{id}-1"}, "sent nothing anywhere"),
    "list_automation_versions": (True, {"automation": "Digest", "version": 1}, "Say hello."),
    "list_automation_due_times": (True, {"automation": "Digest"}, "due_times"),
    "restore_automation_version": (False, {"automation": "Digest", "version": 1}, "version 3"),
    "take_over_automation": (False, {"automation": "Digest"}, "operator"),
    "switch_automation_schedule": (False, {"automation": "Digest", "on": True}, "next_run"),
    "skip_automation_runs": (False, {"automation": "Digest"}, "next_run"),
    "pause_automation": (False, {"automation": "Digest"}, "paused"),
    "archive_automation": (False, {"automation": "Digest"}, "archived"),
    "resume_automation": (False, {"automation": "Digest"}, "active"),
    "delete_automation": (False, {"automation": "Digest"}, "deleted"),
}
REFUSED_HERE = {"update_automation_rotation", "set_automation_messages", "resend_automation_run"}


@pytest.fixture
def digest(daybook, model):
    """An automation that has run once, beside a data check that has."""
    model.responder = lambda request: "The printer is down."
    daybook.start("worker")
    saved = daybook.save(
        tasks=[{"instruction": "Say hello.", "save_to": "Digests"}], schedule={"when": "every year"}
    )
    daybook.call(controls.run_now, OPERATOR, "Digest")
    daybook.wait_for_run()
    suppliers = Suppliers(daybook)
    suppliers.missing(3)
    check = suppliers.save()
    model.responder = lambda request: answer("needs_attention", "Unnamed suppliers")
    suppliers.run()
    daybook.stop()
    return saved.id, check.id


def arguments_for(tool, id, check="none"):
    return json.loads(json.dumps(CALLS[tool][1]).replace("{id}", id).replace("{check}", check))


@pytest.mark.parametrize("scope", ["read", "write"])
def test_a_key_is_offered_and_can_call_exactly_the_tools_of_its_scope(daybook, served, digest, scope):
    async def every(client):
        offered = {tool.name: tool for tool in (await client.list_tools()).tools}
        return offered, {tool: await client.call_tool(tool, arguments_for(tool, *digest)) for tool in CALLS}

    before = daybook.cli("export")
    offered, results = served.using(new_key(daybook, scope), every)

    assert set(offered) == {tool for tool, (reads, *_) in CALLS.items() if reads or scope == "write"}
    for tool, (reads, _, expected) in CALLS.items():
        if tool in offered and tool in REFUSED_HERE:
            assert results[tool].is_error and expected in text_of(results[tool])
        elif tool in offered:
            assert not results[tool].is_error, text_of(results[tool])
            assert expected in json.dumps(results[tool].structured_content), tool
            assert offered[tool].annotations.read_only_hint is reads
            jsonschema.validate(arguments_for(tool, *digest), offered[tool].input_schema)
            jsonschema.validate(results[tool].structured_content, offered[tool].output_schema)
        else:
            assert results[tool].is_error and "needs a write key" in text_of(results[tool])
    assert (daybook.cli("export") == before) is (scope == "read")


@pytest.mark.parametrize("shown", [None, "Bearer dbk_" + "0" * 12 + "_" + "0" * 48, "Bearer {nearly}"])
def test_no_tool_answers_without_a_valid_key(daybook, served, write, shown):
    saved, statuses = daybook.save(), []

    async def swap(request):
        # The client has to connect before it will call anything, so only its calls go without the key.
        if b'"tools/' in request.content:
            del request.headers["Authorization"]
            nearly = write[:-1] + ("0" if write[-1] != "0" else "1")
            request.headers.update({"Authorization": shown.format(nearly=nearly)} if shown else {})

    async def note(response):
        statuses.append(response.status_code)

    async def every():
        async with connected(
            served.url, write, event_hooks={"request": [swap], "response": [note]}
        ) as client:
            statuses.clear()
            calls = (client.call_tool(tool, arguments_for(tool, saved.id)) for tool in CALLS)
            return await asyncio.gather(client.list_tools(), *calls, return_exceptions=True)

    outcomes = asyncio.run(every())

    assert all(isinstance(outcome, Exception) for outcome in outcomes)
    assert statuses == [401] * (len(CALLS) + 1)
    assert daybook.show() == saved


def test_pages_hold_everything_once_although_runs_start_between_them(daybook, served, read):
    for name in "ABC":
        daybook.save(name=name, if_running="always")
    for _ in range(3):
        daybook.call(controls.run_now, OPERATOR, "A")

    first = served.call(read, "list_automations", limit=2)
    second = served.call(read, "list_automations", limit=2, cursor=first["next_cursor"])
    newer = served.call(read, "list_automation_runs", automation="A", limit=2)
    daybook.call(controls.run_now, OPERATOR, "A")
    older = served.call(read, "list_automation_runs", automation="A", limit=2, cursor=newer["next_cursor"])

    assert [one["name"] for one in first["automations"] + second["automations"]] == ["A", "B", "C"]
    assert [one["id"][-1] for one in newer["runs"] + older["runs"]] == ["3", "2", "1"]
    assert second["next_cursor"] is older["next_cursor"] is None
    assert "cursor" in served.refusal(read, "list_automations", cursor=newer["next_cursor"])


def test_an_update_changes_only_what_it_names_and_never_overwrites_a_newer_version(daybook, served, write):
    daybook.save(schedule={"when": "daily at 9", "timezone": "Asia/Tokyo"}, description="Kept", max_retries=5)
    change = {"schedule": {"when": "daily at 10"}, "max_retries": None}

    spec = served.call(write, "update_automation", automation="Digest", spec=change)["automation"]["spec"]

    assert (spec["description"], spec["max_retries"], spec["schedule"]["timezone"]) == (
        "Kept",
        2,
        "Asia/Tokyo",
    )
    assert "in the meantime" in served.refusal(
        write, "update_automation", automation="Digest", spec=spec, version=1
    )
    assert (
        served.call(write, "update_automation", automation="Digest", spec=spec)["automation"]["spec"] == spec
    )


def test_an_update_inside_a_check_or_a_task_keeps_the_rest_of_it(daybook, served, write, tmp_path):
    (tmp_path / "sales.csv").write_text("amount\n1")
    daybook.cli("dataset", "add", tmp_path / "sales.csv")
    rule = {"name": "Any", "sql": "SELECT count(*) FROM sales", "comparison": ">", "limit": 0}
    check = {"goal": "Look.", "datasets": ["sales"], "rules": [rule]}
    served.call(write, "create_automation", spec={"name": "Sales", "check": check})
    daybook.save(tasks=[{"instruction": "One.", "save_to": "A"}, {"instruction": "Two.", "save_to": "B"}])
    before = daybook.show("Sales").spec

    def tasks_after(*tasks):
        served.call(write, "update_automation", automation="Digest", spec={"tasks": tasks})
        return [(task.instruction, task.save_to) for task in daybook.show().spec.tasks]

    served.call(write, "update_automation", automation="Sales", spec={"check": {"goal": "Look again."}})

    assert daybook.show("Sales").spec == before.but(check=before.check.but(goal="Look again."))
    assert tasks_after({}, {"instruction": "Second."}) == [("One.", "A"), ("Second.", "B")]
    assert tasks_after({"instruction": "Second."}, {"instruction": "One."}) == [
        ("Second.", "B"),
        ("One.", "A"),
    ]
    assert tasks_after({"instruction": "One.", "save_to": None}) == [("One.", None)]


def test_bad_input_is_refused_with_its_cause_and_saves_nothing(daybook, served, write):
    deep = {}
    for _ in range(40):
        deep = {"tasks": deep}
    refused = [
        ("create_automation", {"spec": {**SPEC, "shedule": None}}, "shedule: is not a field"),
        ("create_automation", {"spec": {**SPEC, "schedule": {"when": "every second"}}}, "schedule"),
        ("create_automation", {"spec": {**SPEC, "destinations": ["#ops"]}}, "SLACK_BOT_TOKEN"),
        ("create_automation", {"spec": SPEC, "template": "board"}, "only a data check"),
        (
            "create_automation",
            {"spec": {**SPEC, "tasks": [{"instruction": "Draw a chart."}]}},
            "would not do",
        ),
        ("create_automation", {"spec": {**SPEC, "tasks": [{"instruction": "Sum up @Jira."}]}}, "connector"),
        ("create_automation", {"spec": deep}, "nested"),
        (
            "create_automation",
            {"spec": json.dumps({**SPEC, "tasks": [{}] * 5_000})},
            "tasks: has 5,000 entries",
        ),
        ("search_notebooks", {"query": "a", "notebok": "Docs"}, "takes no notebok"),
        ("list_automations", {"limit": 0}, "limit"),
        ("list_notes", {"notebook": "Docs", "cursor": "é"}, "cursor"),
        ("get_automation", {"automation": "Nothing"}, "no automation"),
        ("approve", {}, "no such tool"),
    ]

    async def every(client):
        return [await client.call_tool(tool, arguments) for tool, arguments, _ in refused]

    for result, (*_, cause) in zip(served.using(write, every), refused, strict=True):
        assert result.is_error and cause in text_of(result), text_of(result)
    assert daybook.cli("list", "--json") == []


def test_where_approval_is_required_a_write_posts_a_card_and_saves_nothing(daybook, slack, team, served):
    daybook.start("worker")
    daybook.call(admin.set_policy, team.owner, second_approver=True)

    reply = served.call(new_key(daybook, "write", team.editor), "create_automation", spec=SPEC)

    assert (reply["outcome"], reply["automation"]) == ("awaiting_approval", None)
    slack.wait_for_post(slack.dm(team.editor), "Standup")
    assert daybook.cli("list", "--json") == []
    assert daybook.call(approval.approve, team.owner, reply["draft"], 1).name == "Standup"


def test_what_is_private_is_hidden_even_from_an_owners_key(daybook, model, team, served):
    model.responder = lambda request: "The merger is on."
    daybook.start("worker")
    daybook.call(
        documents.add, team.editor, "#secret", [documents.Incoming("a.md", "a.md", "", b"A merger.")]
    )
    task = {"instruction": "Sum up.", "notebook": "#secret", "save_to": "#secret"}
    daybook.save(team.editor, tasks=[task])
    daybook.call(controls.run_now, team.editor, "Digest")
    digest = daybook.show()
    daybook.wait_for_run()

    async def reads(client):
        calls = [(tool, arguments_for(tool, digest.id)) for tool, (reads, *_) in CALLS.items() if reads]
        calls += [("search_notebooks", {"query": "merger"}), ("list_notes", {"notebook": "#secret"})]
        return "\n".join([text_of(await client.call_tool(*call)) for call in calls])

    outside, inside = (
        served.using(new_key(daybook, "read", who), reads) for who in (team.owner, team.editor)
    )

    assert "merger is on" in inside and "A merger." in inside
    assert "merger" not in outside and digest.id not in outside and team.secret not in outside
