"""The stand-ins work with the real clients, and refuse what the real services refuse."""

import asyncio

import aiohttp
import openai
import pytest
from aiohttp.test_utils import TestServer
from langchain_openai import ChatOpenAI
from pydantic import BaseModel
from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web.async_client import AsyncWebClient

from tests.standins.model import Model, Reply, call, error
from tests.standins.slack import Slack, text_of


def plain(text):
    return {"type": "plain_text", "text": text}


def field(label, kind, **element):
    element = {"type": kind, "action_id": label, **element}
    return {"type": "input", "block_id": label, "label": plain(label), "element": element}


def form(name):
    blocks = [field("Name", "plain_text_input", initial_value=name), field("Zone", "external_select")]
    return {
        "type": "modal",
        "callback_id": "form",
        "title": plain("Edit"),
        "submit": plain("Save"),
        "blocks": blocks,
    }


BUTTON = {"type": "button", "action_id": "edit", "text": plain("Edit")}
CARD = [{"type": "actions", "elements": [BUTTON]}]


@pytest.fixture
def slack():
    with Slack() as slack:
        yield slack


@pytest.fixture
def client(slack):
    return WebClient(slack.bot_token, base_url=slack.url, retry_handlers=[])


def refusal(method, **arguments):
    with pytest.raises(SlackApiError) as caught:
        method(**arguments)
    return caught.value.response["error"]


def small_app(slack):
    app = AsyncApp(
        client=AsyncWebClient(slack.bot_token, base_url=slack.url), signing_secret=slack.signing_secret
    )

    @app.event("app_mention")
    async def answer(event, say):
        await say("Card", blocks=CARD, thread_ts=event["ts"])

    @app.event("message")
    async def ignore():
        pass

    @app.event("app_home_opened")
    async def home(event, client):
        await client.views_publish(user_id=event["user"], view={"type": "home", "blocks": CARD})

    @app.action("edit")
    async def edit(ack, body, client, respond):
        await ack()
        await client.views_open(trigger_id=body["trigger_id"], view=form("Digest"))
        if "message" in body:
            await respond("Opened", replace_original=False)

    @app.options("Zone")
    async def zones(ack):
        await ack(options=[{"text": plain("Berlin"), "value": "Europe/Berlin"}])

    @app.view("form")
    async def save(ack, view):
        taken = view["state"]["values"]["Name"]["Name"]["value"] == "Taken"
        await (ack(response_action="errors", errors={"Name": "In use"}) if taken else ack())

    return app


@pytest.fixture(params=["socket", "http"])
async def bot(request, slack):
    app = small_app(slack)
    if request.param == "http":
        async with TestServer(app.web_app()) as server:
            slack.deliver_to(str(server.make_url("/slack/events")))
            yield
    else:
        handler = AsyncSocketModeHandler(app, slack.app_token)
        await handler.connect_async()
        await slack.aio.wait_for(lambda: slack.sockets)
        await slack.aio.disconnect()
        yield
        await handler.close_async()


async def test_a_person_can_mention_click_and_submit_against_a_real_bolt_app(slack, bot):
    editor = slack.add_user("editor")
    support = slack.add_channel("support", [editor])

    asked = await slack.aio.say(editor, support, f"<@{slack.bot}> hello")
    [card] = await slack.aio.wait_for(lambda: slack.replies(asked))
    await slack.aio.click(editor, card, "Edit")
    refused = await slack.aio.submit(editor, {"Name": "Taken", "Zone": "Berlin"})
    saved = await slack.aio.submit(editor, {"Name": "Free"})

    assert [ack.ok for ack in asked.acks] == [True, True]
    assert refused.errors == {"Name": "In use"}
    assert saved.ok and slack.modal(editor) is None
    assert text_of(await slack.aio.wait_for(lambda: slack.ephemerals(editor))) == "Opened"

    await slack.aio.open_home(editor)
    await slack.aio.click(editor, await slack.aio.wait_for(lambda: slack.home(editor)), "edit")
    await slack.aio.fill(editor, {"Name": "Typed"})
    view, web = slack.modal(editor), WebClient(slack.bot_token, base_url=slack.url)
    web.views_update(view_id=view["id"], hash=view["hash"], view=form("New"))

    assert slack.modal(editor)["state"]["values"]["Name"]["Name"]["value"] == "Typed"
    assert refusal(web.views_update, view_id=view["id"], hash=view["hash"], view=form("x")) == "hash_conflict"
    assert not slack.unacknowledged


def test_history_comes_in_short_pages_within_the_period(slack, client):
    editor = slack.add_user("editor")
    support = slack.add_channel("support", [editor])
    seeded = [slack.seed(editor, support, str(i), at=1000 + i) for i in range(500)]
    for i in range(25):
        slack.seed(editor, support, f"reply {i}", thread=seeded[20])

    found = [
        p["messages"] for p in client.conversations_history(channel=support, oldest="1010", latest="1400")
    ]
    thread = [
        p["messages"] for p in client.conversations_replies(channel=support, ts=seeded[20]["ts"], limit=10)
    ]

    assert [m["text"] for page in found for m in page] == [str(i) for i in range(399, 10, -1)]
    assert len(found[0]) < 100
    assert [m["text"] for page in thread for m in page[1:]] == [f"reply {i}" for i in range(25)]
    assert thread[0][0]["reply_count"] == 25


def test_slack_refuses_bad_destinations_and_payloads(slack, client):
    def post(blocks=None, **channel):
        return refusal(
            client.chat_postMessage, channel=slack.add_channel("c", **channel), text="x", blocks=blocks
        )

    assert post(bot=False) == "not_in_channel"
    assert post(bot=False, private=True) == "channel_not_found"
    assert post(archived=True) == "is_archived"
    assert post([{"type": "actions", "elements": [BUTTON, BUTTON]}]) == "invalid_blocks"
    assert post([{"type": "section", "text": plain("x" * 3000)}] * 5) == "msg_blocks_too_long"
    home = {"type": "home", "blocks": [{"type": "markdown", "text": "x"}]}
    assert refusal(client.views_publish, user_id=slack.add_user("editor"), view=home) == "invalid_arguments"
    slack.scopes.remove("chat:write")
    assert post() == "missing_scope"


def test_a_dropped_response_still_posts_and_pings(slack, client):
    support = slack.add_channel("support")
    slack.fail("chat.postMessage", "429", seconds=7)
    slack.fail("chat.postMessage", "drop")

    assert refusal(client.chat_postMessage, channel=support, text="first") == "ratelimited"
    with pytest.raises(ConnectionError):
        client.chat_postMessage(channel=support, text="<!here> https://example.com")

    assert len(slack.messages(support)) == 1
    assert (slack.pinged(), slack.unfurled()) == ({"here"}, {"https://example.com"})


async def test_an_uploaded_file_downloads_only_with_the_token(slack):
    support = slack.add_channel("support")
    client = AsyncWebClient(slack.bot_token, base_url=slack.url)

    await client.files_upload_v2(channel=support, filename="a.txt", content="hello")

    url = slack.posts(support)[0]["files"][0]["url_private"]
    async with aiohttp.ClientSession() as http:
        assert "Sign in" in await (await http.get(url)).text()
        assert (
            await (await http.get(url, headers={"Authorization": f"Bearer {slack.bot_token}"})).text()
            == "hello"
        )


class Answer(BaseModel):
    count: int


class Loose(BaseModel):
    counts: dict[str, int]


@pytest.mark.parametrize("responses", [False, True])
async def test_the_model_answers_fails_and_notices_a_hang_up_through_the_real_client(responses):
    script = [
        "Hello",
        call("Answer", count=1),
        "Thanks",
        {"count": 2},
        error("no_quota"),
        Reply("", hold=True),
    ]
    with Model(*script, context_tokens=100) as model:
        chat = ChatOpenAI(
            base_url=model.url, api_key=model.key, model="m", max_retries=0, use_responses_api=responses
        )

        hello = await chat.ainvoke("Hi")
        called = await chat.bind_tools([Answer]).ainvoke("Count")
        result = {"role": "tool", "content": "1", "tool_call_id": called.tool_calls[0]["id"]}

        assert hello.text == "Hello" and hello.usage_metadata["total_tokens"] == 3
        assert called.tool_calls[0]["args"] == {"count": 1}
        assert (await chat.ainvoke(["Count", called, result])).text == "Thanks"
        assert await chat.with_structured_output(Answer).ainvoke("Count") == Answer(count=2)
        with pytest.warns(UserWarning), pytest.raises(openai.BadRequestError, match="additionalProperties"):
            await chat.with_structured_output(Loose).ainvoke("Count")
        with pytest.raises(openai.BadRequestError, check=lambda e: e.code == "context_length_exceeded"):
            await chat.ainvoke("long " * 200)
        with pytest.raises(openai.RateLimitError, check=lambda e: e.code == "insufficient_quota"):
            await chat.ainvoke("Hi")

        held = asyncio.create_task(chat.ainvoke("Wait"))
        await model.aio.wait_for(lambda: not model.queue)
        held.cancel()
        await model.aio.wait_for(lambda: model.requests[-1].hung_up)
