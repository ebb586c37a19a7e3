import asyncio
import re
import subprocess

import httpx2
import pytest
from mcp import Client, StdioServerParameters

from automations.connections.pages import tls
from automations.manage import admin
from automations.model.messaging.places import Ref
from automations.people import keys, members
from automations.support.errors import Failure, Forbidden, NotFound
from bot.mcp import http
from tests.bot.mcp.client import Served, connected, text_of
from tests.bot.slack.clicking import cast
from tests.harness import DAYBOOK
from tests.standins import slack as standin

LISTING = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


def post(served, key, headers=(), **body):
    headers = {
        "Authorization": f"Bearer {key}",
        "Accept": "application/json, text/event-stream",
        **dict(headers),
    }
    return httpx2.post(served.url, headers=headers, verify=tls(), trust_env=False, json=LISTING | body)


def test_a_key_is_shown_once_stored_hashed_and_dead_once_revoked(daybook, redis_server, served):
    made = daybook.cli("key", "create", "--scope", "read", "--label", "CI", "--json")
    secret = made["key"].rpartition("_")[2]

    assert post(served, made["key"]).status_code == 200
    shown = daybook.cli("key", "list") + daybook.cli("audit")
    assert made["id"] in shown and "created a key" in shown and secret not in shown
    assert secret.encode() not in redis_server.client.get(f"daybook:key:{made['id']}")
    daybook.cli("key", "revoke", made["key"])
    assert post(served, made["key"]).status_code == 401
    assert daybook.cli("key", "list", "--json") == []


def test_a_key_has_its_members_rights_as_they_are_now(daybook, team, served):
    key = daybook.cli("key", "create", "--scope", "write", "--as", "@editor", "--json")["key"]
    daybook.save()
    assert served.call(key, "pause_automation", automation="Digest")["status"] == "paused"

    daybook.call(admin.set_role, team.owner, Ref(id=team.editor), "viewer")
    assert "Editor" in served.refusal(key, "resume_automation", automation="Digest")
    daybook.call(admin.set_role, team.owner, Ref(id=team.editor), "none")
    assert post(served, key).status_code == 401


def test_an_outage_is_not_reported_as_a_bad_key(served, read, monkeypatch):
    async def away(service, actor):
        raise Failure("Slack did not answer.")

    monkeypatch.setattr(members, "member", away)

    assert post(served, read).status_code == 503


def test_requests_past_the_limits_are_refused_and_other_keys_go_on(served, read, write, monkeypatch):
    monkeypatch.setattr(http, "MAX_REQUESTS", 3)

    assert post(served, read, params={"pad": "x" * http.MAX_REQUEST_BYTES}).status_code == 413
    answers = [post(served, read) for _ in range(3)]

    assert [answer.status_code for answer in answers] == [200, 200, 429]
    assert int(answers[-1].headers["Retry-After"]) <= http.WINDOW_SECONDS
    assert post(served, write).status_code == 200


def test_it_answers_only_to_the_names_that_it_was_given(daybook, read):
    with Served(daybook, names=["daybook.example.com"]) as served:
        assert post(served, read, {"Host": "daybook.example.com"}).status_code == 200
        assert post(served, read, {"Host": "other.example.com"}).status_code == 421
        assert post(served, read, {"Origin": "https://other.example.com"}).status_code == 403


def test_the_command_serves_http_on_loopback_and_stops_when_told(daybook, read):
    process = daybook.spawn("mcp", "--port", "0", stderr=subprocess.PIPE, text=True)
    url = re.search(r"http://127\.0\.0\.1:\d+/mcp", process.stderr.readline())[0]

    async def ask():
        async with connected(url, read) as client:
            return await client.call_tool("list_automations", {"view": "builtin"})

    assert "Unanswered questions" in text_of(asyncio.run(ask()))
    taken = daybook.invoke("mcp", "--port", httpx2.URL(url).port)
    assert taken.exit_code == 1 and "Cannot listen" in taken.stderr
    process.terminate()
    assert (process.communicate(timeout=10)[1], process.returncode) == ("", 0)


def test_stdio_takes_its_key_from_the_environment_and_notices_a_revocation(daybook, read):
    env = {**daybook.env, "DAYBOOK_KEY": read}

    async def session():
        async with Client(StdioServerParameters(command=DAYBOOK, args=["mcp"], env=env)) as client:
            before = await client.call_tool("whoami", {})
            await asyncio.to_thread(daybook.cli, "key", "revoke", read)
            return before, await client.call_tool("whoami", {})

    before, after = asyncio.run(session())

    assert before.structured_content["scope"] == "read"
    assert after.is_error and "revoked" in text_of(after)
    assert "DAYBOOK_KEY" in daybook.invoke("mcp").stderr


def test_an_owner_makes_keys_in_slack_but_never_sees_a_colleagues(daybook, slack, team, served):
    owner, editor, _ = cast(daybook, slack, team)
    owner.open_home()
    owner.press("Owners")

    owner.press("Create a key")
    owner.submit({"Scope": "Read and write"})
    own = re.search(r"dbk_\w+", owner.sees)[0]
    slack.close(team.owner)
    slack.wait_for(lambda: "Revoke" in owner.buttons)
    owner.press("Create a key")
    owner.save({"Acts as": team.editor})
    slack.wait_for_post(slack.dm(team.editor), "Collect it")
    assert "dbk_" not in owner.sees and "Not collected yet" in owner.sees
    (waiting,) = daybook.call(keys.waiting_for, team.editor)
    with pytest.raises(NotFound, match="already been shown"):
        daybook.call(keys.collect, team.owner, waiting.id)
    with pytest.raises(Forbidden):
        daybook.call(keys.create, team.editor, "read")
    home = editor.open_home()
    theirs = re.search(r"dbk_\w+", standin.text_of(editor.press("Show it once")))[0]
    slack.close(team.editor)
    slack.click(team.editor, home, "Show it once")
    slack.wait_for(lambda: "already been shown" in editor.sees)

    assert [served.call(key, "whoami")["name"] for key in (own, theirs)] == ["owner", "editor"]
    owner.press("Revoke", beside="@editor")
    assert [post(served, key).status_code for key in (own, theirs)] == [200, 401]
