"""Devices against a workspace's real MCP server, and the device lane in Slack and in chat."""

import asyncio
import json
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from mcp import Client, StdioServerParameters

from automations.drafts import approval, drafting
from automations.drafts.drafting import Proposal
from automations.manage import admin, controls
from automations.model.messaging.places import OPERATOR, Ref
from automations.people import keys
from automations.support.errors import Invalid
from bot.cli.main import main
from bot.mcp import http
from bot.mcp.device import server_for
from jobs.device import runtime
from tests.agent.chat.conftest import (
    rows,
    talks,  # noqa: F401
)
from tests.agent.chat.scripts import changes, drafts
from tests.bot.slack.clicking import Clicker
from tests.harness import DAYBOOK, wait_for
from tests.jobs.device.conftest import settle

LOCAL = {f"{verb}_device_automation" for verb in ("create", "update", "delete")} | {"list_device_automations"}


@pytest.fixture
def workspace(daybook, slack, team, computers):
    socket = http.listening(http.LOOPBACK, 0)
    server = http.server(daybook.service)
    url = f"http://{http.LOOPBACK}:{socket.getsockname()[1]}/mcp"

    async def begin():
        return asyncio.create_task(server.serve([socket]))

    def stop():
        server.should_exit = True
        wait_for(serving.done)

    def signed_in(person, scope="write"):
        key, _ = daybook.call(keys.create, team.owner, scope, who=Ref(id=person))
        computer = computers(key.id)
        computer.key = daybook.call(keys.collect, person, key.id)
        computer("login", url, input=computer.key + "\n")
        return computer

    serving = daybook.run(begin())
    with ExitStack() as stack:
        stack.callback(stop)
        wait_for(lambda: server.started)
        yield SimpleNamespace(url=url, signed_in=signed_in, stop=stop)


def shared(daybook, actor=OPERATOR, **fields):
    return daybook.save(actor, **{"lane": "device", "name": "Job", "schedule": {"when": "hourly"}, **fields})


def test_a_shared_one_is_off_until_switched_on_and_off_again_after_an_edit(workspace, daybook, team):
    author, colleague = workspace.signed_in(team.editor), workspace.signed_in(team.viewer, "read")
    author.add("Job", "One", "--when", "every 2 hours", "--may-edit")
    author("run", "Job")
    assert daybook.cli("list", "--json") == []

    author("share", "Job")
    colleague("sync")
    author("sync")

    assert len(author("list")) == 1
    (copy,) = colleague("list")
    assert (copy["status"], copy["may_edit"], copy["shared_by"]) == ("paused", False, "editor")
    assert "switched off here" in colleague.refused("run", "Job")
    assert "One" in colleague.invoke("on", "Job").stdout
    colleague("edit", "Job", "--may-edit")
    assert colleague("run", "Job")["output"] == "Done: One"
    assert "in the workspace" in colleague.refused("edit", "Job", "--prompt", "x")

    author("edit", "Job", "--prompt", "Two")
    author("share", "Job")

    assert "@editor changed it" in colleague.refused("run", "Job")
    (copy,) = colleague("list")
    assert (copy["status"], copy["prompt"], copy["may_edit"], len(colleague.calls)) == (
        "paused",
        "Two",
        False,
        1,
    )
    author("unshare", "Job")
    colleague("sync")
    assert colleague("list") == []


def test_a_custom_command_is_never_shared_and_a_read_key_shares_nothing(workspace, daybook, team):
    writer, reader = workspace.signed_in(team.editor), workspace.signed_in(team.viewer, "read")
    writer.add("Job", "x", "--command", "codex")
    reader.add()

    assert "never shared" in writer.refused("share", "Job")
    assert "write key" in reader.refused("share", "Job")
    assert daybook.cli("list", "--json") == []


def test_sharing_waits_for_approval_where_the_workspace_asks_for_it(workspace, daybook, team):
    daybook.call(admin.set_policy, OPERATOR, second_approver=True)
    author = workspace.signed_in(team.editor)
    author.add()

    assert author("share", "Job")["sharing"] == "waiting_for_approval"

    (draft,) = daybook.call(drafting.waiting_for, team.owner, limit=5)
    daybook.call(approval.approve, team.owner, draft.id, draft.revision)
    author("sync")
    assert [one["sharing"] for one in author("list")] == ["shared"]


@pytest.mark.parametrize("ending", ["logout", "membership"])
def test_leaving_the_workspace_stops_what_it_shared_and_keeps_the_runs(workspace, daybook, team, ending):
    shared(daybook)
    computer = workspace.signed_in(team.editor)
    computer.add("Own", "x", "--when", "hourly")
    computer("on", "Job")
    computer("run", "Job")

    if ending == "membership":
        daybook.call(admin.set_role, OPERATOR, Ref(id=team.editor), "none")
    assert computer("logout" if ending == "logout" else "sync")["member"] is None

    assert [(one["name"], one["status"]) for one in computer("list", "--all")] == [
        ("Job", "paused"),
        ("Own", "active"),
    ]
    assert computer.outcomes() == ["succeeded"]
    assert "cannot be switched on" in computer.refused("on", "Job")
    kept = computer.key.encode() in (computer.folder / "daybook/device/device.db").read_bytes()
    assert kept == (ending == "membership")


def test_an_outage_is_not_taken_for_lost_membership(workspace, daybook, team):
    shared(daybook)
    computer = workspace.signed_in(team.editor)
    computer("on", "Job")
    workspace.stop()

    async def fire():
        computer.advance(hours=1)
        async with runtime.opened(computer.device(), "open") as opened:
            await settle(opened)

    asyncio.run(fire())

    assert computer.outcomes() == ["succeeded"]
    assert "could not be reached" in computer.refused("sync")


def test_signing_in_explains_a_wrong_key_or_address(workspace, computer):
    assert "does not accept that key" in computer.refused("login", workspace.url, input="wrong\n")
    assert "MCP address" in computer.refused("login", "daybook", input="wrong\n")
    assert "in the clear" in computer.refused("login", "http://daybook.invalid/mcp", input="")
    assert computer("status")["workspace"] is None


def test_a_signed_in_run_can_only_read_and_never_holds_the_key(workspace, daybook, team):
    daybook.save(name="Digest")
    computer = workspace.signed_in(team.editor)
    computer.add("Job", "x", "--model", "claude")
    computer("run", "Job")
    given = json.loads(computer.calls[0]["--mcp-config"])["mcpServers"]["daybook"]

    async def use():
        async with Client(StdioServerParameters(**given, env={"HOME": computer.env["HOME"]})) as client:
            tools = (await client.list_tools()).tools
            listed = await client.call_tool("list_automations", {})
            writes = [
                await client.call_tool(
                    "share_device_automation", {"spec": {"name": "x", "tasks": [{"instruction": "x"}]}}
                ),
                await client.call_tool("create_device_automation", {"name": "x", "prompt": "x"}),
            ]
        return tools, listed, writes

    tools, listed, writes = asyncio.run(use())

    assert all(tool.annotations.read_only_hint for tool in tools)
    assert LOCAL & {tool.name for tool in tools} == {"list_device_automations"}
    assert "Digest" in listed.content[0].text
    assert all("no read-only tool" in result.content[0].text for result in writes)
    assert computer.key not in json.dumps([computer.calls, computer("audit"), computer("status")])
    assert (len(daybook.cli("list", "--json")), len(computer("list"))) == (1, 1)


async def test_the_four_local_tools_need_no_sign_in(computer):
    async with Client(
        StdioServerParameters(command=DAYBOOK, args=["device", "mcp"], env=computer.env)
    ) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else result.structured_content

        assert {tool.name for tool in (await client.list_tools()).tools} == LOCAL
        made = await call("create_device_automation", name="Job", prompt="x", when="weekdays at 9am")
        assert "takes no may_edit" in await call("update_device_automation", automation="Job", may_edit=True)
        assert made["next_run"] and not made["may_edit"]
        assert "schedule" in await call(
            "update_device_automation", automation="Job", when="blue moons", on=False
        )
        assert computer("show", "Job")["status"] == "active"
        await call("update_device_automation", automation=made["id"], prompt="y", on=False)
        (listed,) = (await call("list_device_automations"))["automations"]
        assert (listed["prompt"], listed["status"]) == ("y", "paused")
        await call("delete_device_automation", automation="Job")

    assert computer("list") == []


@pytest.mark.parametrize(
    ("above", "tools"), [("open-1", {"list_device_automations"}), ("background-1", set())]
)
async def test_a_server_registered_for_interactive_use_is_narrowed_inside_a_run(
    computer, monkeypatch, above, tools
):
    monkeypatch.setenv("DAYBOOK_DEVICE_RUN", above)

    async with Client(server_for(computer.device(), unattended=False)) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == tools


def test_the_cloud_never_runs_a_device_automation_and_its_lane_never_changes(daybook):
    saved = shared(daybook, model="codex")

    assert (saved.next_run, saved.status) == (None, "active")
    daybook.call(controls.pause, OPERATOR, "Job")
    assert daybook.call(controls.resume, OPERATOR, "Job").next_run is None
    with pytest.raises(Invalid, match="own devices"):
        daybook.call(controls.run_now, OPERATOR, "Job")
    with pytest.raises(Invalid, match="own devices"):
        daybook.call(controls.switch_schedule, OPERATOR, "Job", on=True)
    with pytest.raises(Invalid, match="cannot move between"):
        daybook.call(approval.submit, OPERATOR, Proposal(saved.spec.but(lane="cloud"), target=saved.id))
    with pytest.raises(Invalid, match=r"cannot use tasks\.0\.save_to"):
        shared(daybook, tasks=[{"instruction": "x", "save_to": "Notes"}])


def test_choosing_the_device_lane_in_the_form_offers_agents_and_makes_a_shared_one(daybook, slack, team):
    daybook.start("bot")
    editor = Clicker(slack, team.editor)
    editor.open_home()
    editor.press("Create manually")
    editor.fill({"Name": "Job", "Instruction": "Tidy up."})

    editor.choose("Where it runs", "💻 Device")
    assert "Chat model" not in editor.sees and "Post in channels" not in editor.sees
    editor.save({"Coding agent": "Codex"})

    spec = daybook.show("Job").spec
    assert (spec.lane, spec.model, spec.destinations) == ("device", "codex", ())
    assert "💻 Device" in editor.sees and "Run now" not in editor.sees
    editor.press("Edit")
    assert not any(block.get("label", {}).get("text") == "Where it runs" for block in editor.modal["blocks"])
    editor.save({"Instruction": "Tidy more."})
    assert (daybook.show("Job").version, daybook.show("Job").spec.lane) == (2, "device")


def test_asking_in_chat_for_the_device_lane_drafts_a_shared_one(daybook, model, talks):  # noqa: F811
    model.script(drafts(name="Job", lane="device", model="gemini"), changes(lane="cloud"))
    say = talks()

    (card,) = say("every weekday at 9, tidy up on our laptops with Gemini")
    say.press(card)
    (refusal,) = say("move it to the cloud")

    assert "whole workspace can see it" in rows(card)["Where it runs"]
    assert rows(card)["Coding agent"] == "Gemini CLI"
    assert "cannot move between" in refusal.model_dump_json()
    assert [one["lane"] for one in daybook.cli("list", "--json")] == ["device"]


def test_both_lanes_are_one_list_and_commands_take_a_row_of_either(
    workspace, daybook, team, model, tmp_path, monkeypatch
):
    monkeypatch.setattr("bot.cli.device.signed_in_runs.POLL_SECONDS", 0.02)
    model.responder = lambda request: "The printer is down."
    daybook.call(admin.set_policy, OPERATOR, editors_delete=True)
    daybook.save(team.editor, schedule={"when": "daily at 9"}, destinations=["#general"])
    daybook.save(team.owner, name="Private", destinations=["@owner"])
    computer = workspace.signed_in(team.editor)
    computer.add("Job", "Tidy up", "--when", "hourly")
    # Its own database is empty, as a teammate's is.
    env = computer.env | {"REDIS_URL": f"{daybook.env['REDIS_URL']}?db=1"}

    def invoke(*arguments):
        return CliRunner().invoke(main, arguments, env=env, catch_exceptions=False)

    def said(*arguments, code=0):
        result = invoke(*arguments)
        assert result.exit_code == code, result.output
        return result.output

    def command(*arguments):
        result = invoke(*arguments, "--json")
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    def editing(old, new):
        monkeypatch.setattr("click.edit", lambda text, **_: text.replace(old.encode(), new.encode()))

    assert [(row["name"], row["lane"]) for row in command("list")] == [("Digest", "cloud"), ("Job", "device")]
    for name in ("Digest", "Job"):
        assert command("show", name)["name"] == name and command("runs", name) == []
        assert command("export", name)[0]["name"] == name
        assert [command(verb, name)["status"] for verb in ("pause", "resume")] == ["paused", "active"]
        assert [bool(command("schedule", to, name)["next_run"]) for to in ("off", "on")] == [False, True]
        assert command("archive", name)["next_run"] is None and command("resume", name)["next_run"]
        assert command("schedule", "slots", name) == []
        editing(f'"{name}"', f'"{name}", "colour": 1')
        assert "Your edit is in" in said("edit", name, code=1)
        editing(f'"{name}"', f'"{name} 2"')
        assert command("edit", name)["name"] == f"{name} 2"

    assert [one["changed"] for one in command("version", "list", "Digest 2")] == [["Name"], []]
    assert command("version", "show", "Digest 2", "1")["name"] == "Digest"
    assert "Saved as version 3" in said("version", "restore", "Digest 2", "1")
    due = command("show", "Digest")["next_run"]
    assert command("skip", "Digest")["next_run"] > due
    assert "Paused until" in said("pause", "Digest", "--until", "two weeks")
    assert "Every day at 09:00" in said("show", "Digest")
    assert "is cancelled" in said("cancel", command("run", "Digest")["id"])
    daybook.start("worker")
    assert "The printer is down." in said("run", "Digest", "--wait")
    assert "The printer is down." in said("test", "Digest")
    ran = command("runs", "Digest")[0]["id"]
    (sent,) = wait_for(
        lambda: [one for one in command("result", ran)["deliveries"] if one["status"] == "sent"]
    )
    assert "#general" in said("result", ran)
    assert "sending it again" in said("resend", ran, "--delivery", sent["id"])
    assert "asked nobody" in said("answers", "Digest")
    assert "Use its card" in said("post", ran, code=1)
    assert "never given to a key" in said("webhook", "show", "Digest", code=1)
    assert "no run with that id" in said("post", "nothing-1", code=1)
    assert "no automation by that name" in said("archive", "Private", code=1)

    daybook.save(
        team.owner,
        name="Duty",
        rotation=["@owner", "@editor"],
        schedule={"when": "daily at 9"},
        destinations=["#general"],
    )
    assert command("rotation", "Duty", "swap", "@owner", "@editor")["coming"][0]["person"] == "editor"
    assert "@editor" in said("rotation", "Duty")
    assert command("take-over", "Duty")["keeper"] == "editor"

    (tmp_path / "orders.csv").write_text("id,total\n1,5\n2,7\n")
    daybook.cli("dataset", "add", str(tmp_path / "orders.csv"), "--json")
    rule = {"name": "Orders", "sql": "SELECT count(*) FROM orders", "comparison": ">", "limit": 1}
    check = {"goal": "Few orders", "rules": [rule], "template": "default"}
    daybook.save(team.editor, name="Orders", tasks=[], check=check)
    checked = command("run", "Orders", "--wait")["id"]
    said("pdf", checked, "-o", str(tmp_path / "report.pdf"))
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")
    assert "Only a data check" in said("pdf", ran, code=1)
    query = {"name": "Totals", "sql": "SELECT total FROM orders"}
    daybook.save(team.editor, name="Totals", tasks=[{"queries": [query], "attach_csv": True}])
    said("result", command("run", "Totals", "--wait")["id"], "--save", str(tmp_path / "saved"))
    (saved,) = (tmp_path / "saved").glob("*.csv")
    assert saved.read_text("utf-8-sig").split() == ["total", "5", "7"]
    assert "E1" in said("evidence", checked) and "count(*)" in said("evidence", checked, "E1")
    said("evidence", checked, "E1", "--csv", str(tmp_path / "rows.csv"))
    assert (tmp_path / "rows.csv").read_text().split()[-1] == "2"
    (finding,) = command("items", "Orders")
    assert "Acknowledged" in said("item", "acknowledge", "Orders")
    assert "Assigned to @owner" in said("finding", "assign", checked, finding["key"], "--to", "@owner")
    assert command("item", "done", "Orders", finding["key"]) == []

    here = command("run", "Job 2")["id"]
    assert "Done: Tidy up" in said("result", here)
    assert command("runs", "Job 2", "--skip", "1") == []
    assert "already ended" in said("cancel", here, code=1)
    for arguments in (["skip", "Job 2"], ["items", "Job 2"], ["version", "list", "Job 2"], ["resend", here]):
        assert "runs on this device, where" in said(*arguments, code=1)

    assert command("delete", "Digest")["deleted"]
    workspace.stop()
    assert [row["name"] for row in command("list")] == ["Job 2"]
    assert command("delete", "Job 2")["deleted"]
