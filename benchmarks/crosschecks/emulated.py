"""Daybook's Web API calls against a Slack that is not ours: npm's `emulate`, with the manifest's scopes enforced.

    npm install --ignore-scripts --prefix FOLDER emulate@0.12.2     # it needs Node 24
    python -m benchmarks.crosschecks.emulated FOLDER/node_modules/.bin/emulate

Slack takes reads as GET or POST and `emulate` only as POST, so a relay on loopback turns one into the other, and
counts the calls. The exit status is 1 if an outcome is wrong or a call is refused.
"""

import json
import socket
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, closing, suppress
from datetime import timedelta
from pathlib import Path

import aiohttp
import httpx
from aiohttp import web
from slack_bolt.request.async_request import AsyncBoltRequest

from automations.manage import controls
from automations.model.execution.results import File
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Turn
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import Place, Ref
from benchmarks.workspace import using
from bot.slack.connection import connection
from bot.slack.listeners import bolt_app
from tests.bot.slack.scene import MANIFEST
from tests.harness import Daybook, RedisServer, wait_for
from tests.standins.loopback import Loopback
from tests.standins.model import Model
from tests.standins.slack import text_of

BOT, PERSON = "xoxb-daybook", "xoxp-person"
BOT_USER, BOT_ID = "UDAYBOOK", "BDAYBOOK"
SCOPES = MANIFEST["oauth_config"]["scopes"]["bot"]
APP = {"client_id": "1.1", "client_secret": "none", "name": "Daybook", "redirect_uris": [], "scopes": SCOPES}
SEED = {
    "strict_scopes": True,
    "users": [{"name": "editor", "is_admin": True}],
    "oauth_apps": [APP | {"bot_id": BOT_ID, "bot_user_id": BOT_USER, "bot_name": "daybook"}],
    "tokens": [
        {"token": BOT, "type": "bot", "user_id": BOT_USER, "bot_id": BOT_ID, "scopes": SCOPES},
        {"token": PERSON, "user": "editor", "scopes": [*SCOPES, "channels:manage", "groups:write"]},
    ],
}


class Relay(Loopback):
    def __init__(self, target):
        super().__init__(0)
        self.target, self.outcomes = target, Counter()

    def routes(self):
        return [web.route("*", "/{path:.*}", self._relay)]

    async def _relay(self, request):
        api, method = request.path.startswith("/api/"), request.path.removeprefix("/api/")
        absent = method == "users.conversations"  # the list of all channels is the nearest that it has
        url = self.target + ("/api/conversations.list" if absent else request.path)
        body = await request.read()
        names = ("Authorization", "Content-Type") if body else ("Authorization",)
        headers = {name: request.headers[name] for name in names if name in request.headers}
        async with (
            aiohttp.ClientSession(headers=headers) as http,
            http.request("POST" if api else request.method, url, data=body or dict(request.query)) as answer,
        ):
            content = await answer.read()
        if api:
            error = json.loads(content).get("error") if answer.ok else f"HTTP {answer.status}"
            self.outcomes[method, error or ("answered as conversations.list" if absent else "ok")] += 1
        return web.Response(body=content, status=answer.status, content_type=answer.content_type)


async def messages_and_files(service, channel, user, asked):
    slack, now = connection(service.directory, service), service.clock()
    directory, messenger = slack.directory, slack.messenger
    await directory.learn_names()
    assert (await directory.person(Ref(name="editor"))).id == user
    assert (await directory.channel(Ref(name="support"))).id == channel
    assert not await directory.has_outsiders(channel)
    assert len((await directory.thread(channel, asked, now)).messages) == 2
    assert (await directory.activity(channel, now - timedelta(days=1))).times

    await service.files.put("crosscheck/a.csv", b"a,b\n1,2\n")
    card = Card(
        title="First", files=(File(name="a.csv", key="crosscheck/a.csv", media_type="text/csv", size=8),)
    )
    for place in (Place(kind="channel", id=channel), Place(kind="dm", id=user)):
        delivery = Delivery(id=place.kind, place=place, card=card, created_at=now)
        for _ in range(messenger.parts(delivery)):
            assert await messenger.find(delivery) is None
            post = await messenger.send(delivery)
            assert (await messenger.find(delivery)).ts == post.ts
            delivery = delivery.but(posts=(*delivery.posts, post))
        assert await directory.download(post.ts, max_bytes=100) == b"a,b\n1,2\n"
        assert await messenger.replace(delivery.but(card=Card(title="Second")), delivery.posts)
        for post in reversed(delivery.posts):
            await messenger.retract(post)
    await messenger.whisper(Card(status="Only you see this."), user, channel, None)
    place = Place(kind="channel", id=channel)
    turn = Turn(id="a", conversation="a", actor=user, place=place, text="", ts=asked, at=now)
    for working in (True, False):
        await directory.show_working(turn, working)


async def listening(service):
    return bolt_app(service, connection(service.directory, service), await service.directory.api.identity())


def exercise(daybook, model, relay, call):
    user = call("auth.test")["user_id"]
    channel = call("conversations.create", name="support")["channel"]["id"]
    call("conversations.invite", channel=channel, users=BOT_USER)
    asked = call("chat.postMessage", channel=channel, text="The printer is down")["ts"]
    call("chat.postMessage", channel=channel, text="Fixed it", thread_ts=asked)
    daybook.call(messages_and_files, channel, user, asked)

    model.script("**Printer:** broken, then fixed.")
    daybook.start("worker")
    daybook.save(
        user, tasks=[{"instruction": "Digest.", "channels": ["#support"]}], destinations=["#support"]
    )
    daybook.call(controls.run_now, user, "Digest")
    assert daybook.wait_for_run(seconds=60).status == "succeeded"
    assert "editor: Fixed it" in model.requests[-1].text
    wait_for(
        lambda: "broken, then fixed" in text_of(call("conversations.history", channel=channel)["messages"])
    )

    # It sends no events or clicks, so these two are handed to the bot.
    app = daybook.call(listening)

    def deliver(body, then):
        daybook.run(app.async_dispatch(AsyncBoltRequest(body=body, mode="socket_mode")))
        wait_for(lambda: relay.outcomes[then, "ok"])

    event = {"type": "app_home_opened", "user": user, "tab": "home"}
    deliver({"type": "event_callback", "event": event}, "views.publish")
    press = {"type": "button", "action_id": "view:create", "value": ""}
    click = {"type": "block_actions", "user": {"id": user}, "actions": [press], "view": {"type": "home"}}
    click["trigger_id"] = call("views.generateTriggerId", token=BOT, user_id=user)["trigger_id"]
    deliver(click, "views.update")


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        relay = stack.enter_context(Relay(f"http://127.0.0.1:{port}"))
        (folder / "seed.json").write_text(json.dumps({"slack": SEED}))
        options = f"--service slack --host 127.0.0.1 --port {port} --seed seed.json --base-url {relay.origin}"
        command = [Path(sys.argv[1]).absolute(), "start", *options.split()]
        emulator = stack.enter_context(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL))
        stack.callback(emulator.kill)
        http = stack.enter_context(httpx.Client(base_url=f"{relay.target}/api/", trust_env=False))

        def call(method, token=PERSON, **arguments):
            with suppress(httpx.ConnectError):
                body = http.post(method, json=arguments, headers={"Authorization": f"Bearer {token}"}).json()
                assert body["ok"], (method, body)
                return body

        wait_for(lambda: call("auth.test"), 60)
        stack.callback((redis := RedisServer(str(folder))).kill)
        model = stack.enter_context(Model())
        env = {"DAYBOOK_HOME": str(folder), "REDIS_URL": redis.url, "DAYBOOK_EMBEDDINGS": "off"}
        env |= {"SLACK_BOT_TOKEN": BOT, "SLACK_API_URL": f"{relay.origin}/api/", **using(model)}
        try:
            exercise(stack.enter_context(closing(Daybook(env, folder))), model, relay, call)
        finally:
            print("| Method | Outcome | Calls |\n|---|---|---:|")
            for (method, outcome), count in sorted(relay.outcomes.items()):
                print(f"| {method} | {outcome} | {count} |")
    sys.exit(any(not outcome.startswith(("ok", "answered")) for _, outcome in relay.outcomes))


if __name__ == "__main__":
    main()
