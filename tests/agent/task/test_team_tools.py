"""Connectors that are signed in to, offered by name, or fixed. The server is the SDK's, authorization included."""

import asyncio
import base64
import json
from dataclasses import replace

import httpx2
import pytest
from mcp.shared.auth import OAuthClientInformationFull

from automations.connections import connector_admin, connectors
from automations.model.messaging.places import OPERATOR
from automations.model.workspace import vendors
from automations.support.errors import Failure, Invalid
from tests.agent.chat.scripts import drafts
from tests.agent.task.cards import card_rows
from tests.bot.slack.clicking import cast
from tests.bot.slack.scene import card_in
from tests.bot.web.visitor import Visitor, serve
from tests.harness import wait_for
from tests.standins.forge import Forge
from tests.standins.model import call, error
from tests.standins.slack import buttons_of, text_of

SEARCH = 'GitHub.search_pull_requests {"query": "is:open review:required"}'
FIXED = {"instruction": "List the pull requests that wait for review.", "calls": [SEARCH]}


@pytest.fixture(scope="module")
def server():
    with Forge() as server:
        yield server


@pytest.fixture
def forge(server, monkeypatch):
    """Every vendor's address is this server's, so that nothing leaves the machine."""
    server.reset()
    for name, vendor in vendors._BY_NAME.items():
        here = replace(vendor, url=server.url, read_only_url=None, registers_clients=True)
        monkeypatch.setitem(vendors._BY_NAME, name, here)
    return server


@pytest.fixture
def github(daybook, forge):
    forge.accept("personal-token")
    daybook.cli("connector", "add", "github", "--token", "personal-token")
    return forge


def callback_for(owner, name, url, **app):
    """Begin a sign-in on the pages, and agree at the other end."""
    form = {"token": owner.token, "name": name, "url": url, **app}
    page = owner.http.post("/owners/connectors/sign-in", data=form).text
    assert "Continue to" in page, page
    onward = page.split('primary" href="')[-1].split('"')[0].replace("&amp;", "&")
    return httpx2.get(onward, trust_env=False).headers["location"]


def stored(redis_server):
    client = redis_server.client
    return b"".join(
        client.get(key) or b"" for key in client.scan_iter() if client.type(key) == b"string"
    ).decode()


def test_a_draft_waits_for_an_owner_to_sign_in_and_a_lapse_is_told_once(
    daybook, forge, slack, team, model, again, redis_server
):
    serve(daybook, "bot", "worker")
    model.script(drafts(references=["Jira"], instruction="List what waits for review."))
    slack.say(
        team.editor, team.general, f"<@{slack.bot}> every weekday at 9, list what waits for review in Jira"
    )
    card = card_in(slack, team.general)
    assert "needs the Atlassian connector" in text_of(card)

    slack.click(team.owner, slack.wait_for_post(team.owner, "@editor asked for"), "Connect Atlassian")
    assert "/enter/" in text_of(wait_for(lambda: slack.ephemerals(team.owner))[0])
    owner = Visitor(daybook, "@owner").open("/owners/connections").follow("Connect Jira and Confluence")
    assert "Sign in to Atlassian" in owner.buttons
    assert Visitor(daybook, "@editor").status(owner.path) == 403
    callback = callback_for(owner, "Atlassian", forge.url)
    assert "different browser session" in Visitor(daybook, "@owner").open(callback, 400).sees
    assert "Added Atlassian, with 3 tools" in owner.open(callback).open(callback).sees
    slack.wait_for_post(team.general, "is ready to approve")
    slack.click(team.editor, slack.current(card), "Approve")
    wait_for(lambda: "Approved by" in text_of(slack.current(card)))
    assert not any(token in stored(redis_server) for token in (*forge.access, *forge.refresh))

    forge.access.clear()
    connector = daybook.call(connectors.find, "Confluence")

    async def together():
        await asyncio.gather(*(connectors.tools(daybook.service, connector) for _ in range(3)))

    daybook.run(together())
    assert forge.refreshes == 1

    forge.access.clear()
    forge.refresh.clear()
    model.script("Nothing could be read.", "Nothing could be read.")
    assert all("sign-in has lapsed" in again("Support digest").reason for _ in range(2))
    slack.wait_for_post(team.owner, "Atlassian needs you")
    assert len(slack.posts(team.owner, "Atlassian needs you")) == 1
    owner.open(callback_for(owner, "Atlassian", forge.url))
    assert [one["lapsed"] for one in daybook.cli("connector", "list", "--json")] == [False]

    daybook.cli("connector", "remove", "Jira")
    assert (forge.refresh, redis_server.client.keys("daybook:authorization:*")) == ({}, [])


def test_a_declined_sign_in_adds_nothing_and_a_server_may_need_the_teams_own_app(daybook, forge):
    assert "start `daybook web`" in daybook.invoke("connector", "add", "code", forge.url).stderr
    serve(daybook)
    assert "/enter/" in daybook.cli("connector", "add", "code", forge.url, "--json")["sign_in"]
    owner, forge.declines = Visitor(daybook), True
    assert "It was declined" in owner.open(callback_for(owner, "code", forge.url), 400).sees
    assert daybook.cli("connector", "list", "--json") == []

    with Forge(registers=False) as closed:
        form = {"token": owner.token, "name": "code", "url": closed.url}
        refusal = owner.http.post("/owners/connectors/sign-in", data=form).text
        closed.clients["ours"] = OAuthClientInformationFull(
            client_id="ours",
            client_secret="app-secret",
            redirect_uris=[refusal.split("callback URL ")[1].split()[0]],
            token_endpoint_auth_method="client_secret_post",
            scope="read",
        )
        callback = callback_for(owner, "code", closed.url, client="ours", client_secret="app-secret")

        assert "Added code" in owner.open(callback).sees


def test_slacks_form_sends_a_button_and_a_missing_scope_is_told_once(daybook, forge, slack, team):
    serve(daybook, "bot", "worker")
    slack.open_home(team.owner)
    for label in ("Owners", "Add a connector"):
        wait_for(lambda label=label: label in text_of(slack.home(team.owner) or {}))
        slack.click(team.owner, slack.home(team.owner), label)
    wait_for(lambda: "URL" in text_of(slack.modal(team.owner) or {}))
    slack.submit(team.owner, {"Name": "code", "URL": forge.url})
    slack.wait_for_post(team.owner, "code needs a sign-in")
    owner = Visitor(daybook, "@owner")
    owner.open(callback_for(owner, "code", forge.url))

    for token in forge.access.values():
        token.scopes = []
    for _ in range(2):
        with pytest.raises(Failure, match="does not allow this"):
            daybook.call(connectors.tools, daybook.call(connectors.find, "code"))

    slack.wait_for_post(team.owner, "more than its sign-in allows: read")
    assert len(slack.posts(team.owner, "code needs you")) == 1


def test_a_token_may_have_another_scheme(daybook, forge):
    basic = f"Basic {base64.b64encode(b'sam@example.com:key').decode()}"
    for typed, forge.header in [("Token abc123", "Token abc123"), ("Basic sam@example.com:key", basic)]:
        assert "3 tools" in daybook.cli("connector", "add", "code", forge.url, "--token", typed)

    assert connector_admin._credential("sam@example.com:key", vendors.VENDORS[2].url) == basic
    assert connector_admin._credential("key", vendors.VENDORS[4].address()) == "Sentry-Bearer key"


def test_a_question_that_needs_a_connector_offers_it(daybook, forge, slack, team, model):
    daybook.start("bot", "worker")
    model.script(call("connect", name="linear"))

    slack.say(team.editor, team.editor, "which Linear issues are open?")

    slack.wait_for_post(team.editor, "Only an Owner can connect it, so I have asked them")
    slack.wait_for_post(team.owner, "Connect Linear?")


def test_a_fixed_call_costs_no_model_call_until_its_answer_changes(daybook, github, model, on_schedule):
    assert card_rows(daybook, FIXED)["Fixed call"].startswith(SEARCH)
    daybook.save(tasks=[FIXED], schedule={"when": "hourly"}, max_retries=0)
    model.script(error("bad_key"), "The login fix waits [s1].", "Two wait [s1].", "One waits [s1].")

    failed, first = on_schedule(), on_schedule()
    github.pulls = [{"title": "Fix the login", "id": 7}]
    same = on_schedule()
    assert (failed.status, first.results[0].quiet, same.results[0].quiet) == ("failed", False, True)
    assert (same.usage.model_calls, model.requests[-1].tools) == (0, ["nothing_new"])

    github.pulls.append({"id": 8, "title": "Add a dark theme"})
    assert "Two wait" in on_schedule().output
    news = model.requests[-1].text.partition("What is new or changed")[2]
    assert ("dark theme" in news, "Fix the login" in news) == (True, False)

    del github.pulls[0]
    assert "One waits" in on_schedule().output
    assert "no longer in it" in model.requests[-1].text

    github.access.clear()
    assert "Could not check" in on_schedule().reason


def test_only_a_call_that_exists_and_reads_can_be_fixed(daybook, github):
    for written, why in [
        ('GitHub.merge {"number": 7}', "not marked read-only"),
        ("GitHub.search_pull_requests", "also needs: query"),
        ("GitHub.find", "no tool called"),
        ("GitHub.get_pull {number: 7}", "as JSON"),
        ("Linear.list_issues", "needs the Linear connector"),
    ]:
        with pytest.raises(Invalid, match=why):
            daybook.save(OPERATOR, tasks=[FIXED | {"calls": [written]}])


def test_a_choice_of_arguments_many_tools_and_structured_content_lose_nothing(github, perform, again, model):
    model.script(call("GitHub__get_pull", branch="main"), "Noor reviews it [s1].")
    assert perform({"connectors": ["GitHub"]}).status == "succeeded"
    assert '"reviewer": "Noor"' in model.requests[-1].last
    assert '"properties": {"number": {"type": "integer"}, "branch"' in json.dumps(
        model.requests[0].body["tools"]
    )

    github.more_tools = 300
    use = call("use_tool", tool="GitHub__search_pull_requests", arguments={"query": "is:open"})
    model.script(call("find_tools", words="search pull requests"), use, "One waits [s1].")

    assert again().results[0].read == ("the answer of GitHub's search_pull_requests",)
    assert "GitHub's search syntax" in model.requests[-2].last
    assert model.requests[-1].last.count("Fix the login") == 1


def test_a_form_and_an_import_say_how_a_missing_vendor_gets_connected(daybook, slack, team):
    _, editor, _ = cast(daybook, slack, team)
    daybook.save(team.editor)
    spec = json.dumps({"name": "Issues", "tasks": [{"instruction": "Sum up @Linear."}]})

    assert "run `daybook connector add Linear`" in daybook.invoke("import", "-", input=spec).stderr

    editor.visit("Digest")
    editor.press("Edit")
    assert editor.offered("Connectors", "git") == ["GitHub (not connected yet)"]
    errors = editor.submit({"Connectors": [editor.pick("Connectors", "git")]})
    assert "I have asked them, with a Connect GitHub button" in errors["Connectors"]
    assert "Connect GitHub" in buttons_of(slack.wait_for_post(team.owner, "@editor asked for"))
