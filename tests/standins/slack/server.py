"""The wire: Web API requests, injected faults, files, Socket Mode and signed HTTP delivery."""

import asyncio
import contextlib
import hashlib
import hmac
import json
import math
import mimetypes
import random
import time
from dataclasses import dataclass, field
from urllib.parse import urlencode, urlsplit

import aiohttp
from aiohttp import web

from tests.standins.loopback import Loopback
from tests.standins.slack.blockkit import Refusal
from tests.standins.slack.reading import text_of
from tests.standins.slack.tiers import Tiers
from tests.standins.slack.webapi import WebApi, refuse_if
from tests.standins.slack.workspace import APP, BOT_USER, TEAM, Workspace

DEFAULT_SCOPES = (
    *("app_mentions:read", "chat:write", "channels:read", "channels:history", "channels:join", "groups:read"),
    *("groups:history", "im:read", "im:history", "im:write", "files:read", "files:write", "users:read"),
    *("users:read.email", "reactions:write", "canvases:write", "usergroups:read"),
)
JSON_ARGUMENTS = {"blocks", "view", "metadata", "files", "loading_messages"}
FLAGS = {"inclusive", "include_all_metadata", "exclude_archived", "unfurl_links", "unfurl_media"}
FLAGS |= {"include_users", "link_names", "reply_broadcast"}
EVENTS_API = {"event_callback", "app_rate_limited"}
MAX_SOCKETS = 10


@dataclass
class Ack:
    """The app's answer to one delivery. `ok` is false if none came in time."""

    ok: bool
    latency: float
    payload: dict = field(default_factory=dict)

    @property
    def errors(self):
        return self.payload.get("errors", {})


@dataclass
class Call:
    method: str
    args: dict
    at: float
    error: str | None = None
    detail: str = ""


@dataclass
class Fault:
    method: str
    kind: str
    times: float
    rate: float
    seconds: float
    stored: bool
    when: object
    chance: random.Random
    hits: int = 0


class Server(Loopback):
    bot_token, app_token, signing_secret = "xoxb-stand-in", "xapp-stand-in", "stand-in-secret"
    team, bot = TEAM, BOT_USER

    def __init__(
        self,
        *,
        scopes=DEFAULT_SCOPES,
        events=None,
        pace=0,
        page_size=999,
        clock=time.time,
        port=0,
        tiers=False,
    ):
        """`events` lists the subscriptions (default: all); `pace` is seconds between a channel's posts.

        With `tiers`, Slack's published rate limits are enforced, and `pace` is a second.
        """
        super().__init__(port)
        self.scopes, self.events, self.page_size = list(scopes), events, page_size
        self.tiers, self.pace = (Tiers(), pace or 1) if tiers else (None, pace)
        self.dropped, self._drop_rate, self._drop_chance = [], 0, random.Random(0)
        self.ack_seconds = self.trigger_seconds = 3.0
        self.home_tab = self.keeps_metadata = self.echo = True
        self.request_url = None
        self.tickets, self.bad_addresses = set(), 0  # that many of the next addresses never work
        self.workspace = Workspace(clock)
        self.api = WebApi(self)
        self.log, self.faults, self.sockets, self.unacknowledged = [], [], [], []
        self._waiting, self._responses, self._turn, self._http = {}, {}, 0, None

    @property
    def url(self):
        return f"{self.origin}/api/"

    @property
    def env(self):
        """Settings for a process that should use this Slack over Socket Mode."""
        return {
            "SLACK_API_URL": self.url,
            "SLACK_BOT_TOKEN": self.bot_token,
            "SLACK_APP_TOKEN": self.app_token,
        }

    def deliver_to(self, url):
        """Send events and interactions to this loopback URL, signed, instead of over Socket Mode."""
        assert urlsplit(url).hostname in ("127.0.0.1", "localhost"), "The stand-in stays on loopback"
        self.request_url = url

    def fail(self, method, kind, *, times=None, rate=None, seed=0, seconds=1, stored=False, when=None):
        """Break calls to `method` ("*" for all): once, `times` times, or at a seeded `rate`.

        `kind` is "drop" (do the work, then hang up), "429" (Retry-After: `seconds`), "500", "delay" (do the
        work, answer after `seconds`) or a Slack error code. With `stored`, the work is done before the error.
        `when` is a test of the call's arguments. `faults.clear()` ends them all.
        """
        times = times or (1 if rate is None else math.inf)
        stored = stored or kind in ("drop", "delay")
        rate = 1 if rate is None else rate
        self.faults.append(Fault(method, str(kind), times, rate, seconds, stored, when, random.Random(seed)))
        return self.faults[-1]

    def drop_events(self, share, *, seed=0):
        """Never deliver this share of events from now on. `dropped` lists them. Clicks always arrive."""
        self._drop_rate, self._drop_chance = share, random.Random(seed)

    def calls(self, method):
        return [call for call in self.log if call.method == method]

    @property
    def refusals(self):
        return [call for call in self.log if call.error]

    def disconnect(self, reason="refresh_requested"):
        """Ask every socket to reconnect, as Slack does every few hours; with no reason, just close them."""
        closing, self.sockets = self.sockets, []
        for socket in closing:
            self.run(socket.send_json({"type": "disconnect", "reason": reason}) if reason else socket.close())

    def describe(self):
        with self.lock:
            posts = [(c.id, c.messages[ts]) for c, ts in self.workspace.posts[-6:] if ts in c.messages]
            lines = [f"Sockets: {len(self.sockets)}. Last calls: {[c.method for c in self.log[-10:]]}"]
            lines += [f"Refused {c.method}: {c.error} {c.detail}" for c in self.refusals[-5:]]
            lines += [f"Not acknowledged: {str(payload)[:200]}" for payload in self.unacknowledged[-3:]]
            lines += [f"Posted in {channel}: {text_of(message)[:400]!r}" for channel, message in posts]
            lines += [f"Ephemeral: {text_of(message)[:300]!r}" for message in self.workspace.ephemerals[-3:]]
        return "\n".join(lines)

    def new_file(self, name, size, user):
        file_id = self.workspace.new_id("F")
        url = f"{self.origin}/files/{file_id}"
        file = {"id": file_id, "name": name, "title": name, "size": size, "user": user, "mode": "hosted"}
        file |= {"mimetype": mimetypes.guess_type(name)[0] or "text/plain", "filetype": name.split(".")[-1]}
        file |= {"url_private": url, "url_private_download": url, "permalink": url, "is_external": False}
        self.workspace.files[file_id] = file
        return file

    def response_url(self, user, message):
        key = self.workspace.new_id("R")
        self._responses[key] = {"user": user, "message": message, "left": 5, "until": time.time() + 1800}
        return f"{self.origin}/respond/{key}"

    def callback(self, event):
        """The Events API payload for an event, or None if it is dropped or the app is not subscribed to it."""
        kind = {"channel": "channels", "group": "groups"}.get(event.get("channel_type"), "im")
        name = f"message.{kind}" if event["type"] == "message" else event["type"]
        if self.events is not None and name not in self.events:
            return None
        if self._drop_chance.random() < self._drop_rate:
            self.dropped.append(event)
            return None
        grant = {"team_id": TEAM, "user_id": BOT_USER, "is_bot": True, "is_enterprise_install": False}
        return {
            "type": "event_callback",
            "team_id": TEAM,
            "api_app_id": APP,
            "event": json.loads(
                json.dumps({"event_ts": event.get("ts") or self.workspace.new_ts(), **event})
            ),
            "event_id": self.workspace.new_id("Ev"),
            "event_time": int(self.workspace.clock()),
            "authorizations": [grant],
        }

    def change_event(self, channel, before, message):
        event = {"type": "message", "subtype": "message_changed", "hidden": True, "channel": channel.id}
        event |= {"channel_type": channel.kind, "ts": self.workspace.new_ts()}
        return {**event, "message": message, "previous_message": before}

    def announce(self, channel, message):
        self._echo(channel, {**message, "channel": channel.id, "channel_type": channel.kind})

    def announce_change(self, channel, before, message):
        self._echo(channel, self.change_event(channel, before, message))

    def _echo(self, channel, event):
        listening = self.echo and (self.sockets or self.request_url) and BOT_USER in channel.members
        if listening and (payload := self.callback(event)):
            asyncio.run_coroutine_threadsafe(self.deliver(payload), self.loop)

    async def deliver(self, payload, retry=0):
        started = time.perf_counter()
        try:
            async with asyncio.timeout(self.ack_seconds):
                answer = await (self._over_http if self.request_url else self._over_socket)(payload, retry)
        except (TimeoutError, aiohttp.ClientError, ConnectionError):
            self.unacknowledged.append(payload)
            return Ack(False, time.perf_counter() - started)
        return Ack(True, time.perf_counter() - started, answer or {})

    async def _over_socket(self, payload, retry):
        if not self.sockets:
            raise ConnectionError
        self._turn += 1
        envelope_id, event = self.workspace.new_id("envelope-"), payload["type"] in EVENTS_API
        envelope = {"envelope_id": envelope_id, "payload": payload, "accepts_response_payload": not event}
        envelope["type"] = "events_api" if event else "interactive"
        if event:
            envelope |= {"retry_attempt": retry, "retry_reason": "timeout" if retry else ""}
        self._waiting[envelope_id] = answer = self.loop.create_future()
        try:
            await self.sockets[self._turn % len(self.sockets)].send_json(envelope)
            return await answer
        finally:
            del self._waiting[envelope_id]

    async def _over_http(self, payload, retry):
        body, kind, now = json.dumps(payload), "application/json", str(int(time.time()))
        if payload["type"] not in EVENTS_API:
            body, kind = urlencode({"payload": body}), "application/x-www-form-urlencoded"
        digest = hmac.new(self.signing_secret.encode(), f"v0:{now}:{body}".encode(), hashlib.sha256)
        headers = {"Content-Type": kind, "X-Slack-Request-Timestamp": now}
        headers["X-Slack-Signature"] = f"v0={digest.hexdigest()}"
        if retry:
            headers |= {"X-Slack-Retry-Num": str(retry), "X-Slack-Retry-Reason": "http_timeout"}
        self._http = self._http or aiohttp.ClientSession(raise_for_status=True)
        async with self._http.post(self.request_url, data=body, headers=headers) as response:
            return await response.json() if response.content_type == "application/json" else None

    async def _stop(self):
        self.request_url = None
        if self._http:
            await self._http.close()
        await super()._stop()

    def routes(self):
        return [
            web.route("*", "/api/{method}", self._serve),
            web.get("/socket", self._socket),
            web.post("/upload/{id}", self._upload),
            web.get("/files/{id}", self._download),
            web.post("/respond/{id}", self._respond),
        ]

    async def _socket(self, request):
        if len(self.sockets) >= MAX_SOCKETS:
            raise web.HTTPTooManyRequests
        if request.query.get("ticket") not in self.tickets:
            raise web.HTTPUnauthorized
        self.tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.sockets) + 1})
        self.sockets.append(socket)
        try:
            async for frame in socket:
                ack = frame.json() if frame.type == web.WSMsgType.TEXT else {}
                if (answer := self._waiting.get(ack.get("envelope_id"))) and not answer.done():
                    answer.set_result(ack.get("payload"))
        finally:
            self.sockets = [other for other in self.sockets if other is not socket]
        return socket

    async def _serve(self, request):
        call = Call(request.match_info["method"], await _arguments(request), time.time())
        self.log.append(call)
        fault = self._fault_for(call)
        kind, headers = fault and fault.kind, {"x-oauth-scopes": ",".join(self.scopes)}
        try:
            if not fault or fault.stored:
                self._authorise(call.method, _bearer(request) or call.args.get("token"))
                with self.lock:
                    if self.tiers:
                        self.tiers.admit(call.method)
                    body = json.dumps({"ok": True, **self.api.call(call.method, call.args)})
            if kind == "429":
                raise Refusal("ratelimited", retry_after=fault.seconds)
            refuse_if(kind not in (None, "drop", "delay"), kind)
        except Refusal as refusal:
            call.error, call.detail = refusal.code, refusal.detail
            if refusal.code == "ratelimited":
                headers["Retry-After"] = str(math.ceil(refusal.extra.pop("retry_after", 1)))
            notes = (
                {"response_metadata": {"messages": [f"[ERROR] {refusal.detail}"]}} if refusal.detail else {}
            )
            body = json.dumps({"ok": False, "error": refusal.code, **refusal.extra, **notes})
        if kind == "delay":
            await asyncio.sleep(fault.seconds)
        elif kind == "drop" and request.transport:
            request.transport.abort()
        elif kind == "500":
            return web.Response(status=500, text="<html>Server Error</html>", content_type="text/html")
        return web.json_response(text=body, status=429 if "Retry-After" in headers else 200, headers=headers)

    def _fault_for(self, call):
        for fault in self.faults:
            live = fault.method in ("*", call.method) and fault.hits < fault.times
            if live and (not fault.when or fault.when(call.args)) and fault.chance.random() < fault.rate:
                fault.hits += 1
                return fault
        return None

    def _authorise(self, method, token):
        refuse_if(not token, "not_authed")
        refuse_if(token not in (self.bot_token, self.app_token), "invalid_auth")
        refuse_if((token == self.app_token) != (method == "apps.connections.open"), "not_allowed_token_type")

    async def _upload(self, request):
        if request.match_info["id"] not in self.workspace.files:
            raise web.HTTPNotFound
        self.workspace.contents[request.match_info["id"]] = content = await request.read()
        return web.Response(text=f"OK - {len(content)}")

    async def _download(self, request):
        file_id = request.match_info["id"]
        if _bearer(request) != self.bot_token or "files:read" not in self.scopes:
            return web.Response(text="<html>Sign in to Slack</html>", content_type="text/html")
        if file_id not in self.workspace.contents:
            raise web.HTTPNotFound
        kind = self.workspace.files[file_id]["mimetype"]
        return web.Response(body=self.workspace.contents[file_id], content_type=kind)

    async def _respond(self, request):
        grant, body = self._responses.get(request.match_info["id"]), await request.json()
        if not grant or not grant["left"] or time.time() > grant["until"]:
            return web.Response(status=404, text="expired_url")
        grant["left"] -= 1
        message = grant["message"]
        method = "chat.postMessage" if body.get("response_type") == "in_channel" else "chat.postEphemeral"
        if body.get("delete_original") or body.get("replace_original"):
            method = "chat.delete" if body.get("delete_original") else "chat.update"
        try:
            with self.lock:
                if "to" in message and method in ("chat.delete", "chat.update"):
                    self.workspace.ephemerals[:] = [m for m in self.workspace.ephemerals if m != message]
                    method = "chat.postEphemeral" if method == "chat.update" else None
                if method:
                    self.api.call(
                        method,
                        body | {key: message[key] for key in ("channel", "ts")} | {"user": grant["user"]},
                    )
        except Refusal as refusal:
            self.log.append(Call("response_url", body, time.time(), refusal.code, refusal.detail))
            return web.Response(status=400, text=refusal.code)
        return web.Response(text="ok")


def _bearer(request):
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


async def _arguments(request):
    sent = await (
        request.json()
        if request.content_type == "application/json" and request.body_exists
        else request.post()
    )
    args = {key: value for key, value in {**request.query, **sent}.items() if value is not None}
    for key, value in args.items():
        if key in FLAGS:
            args[key] = str(value).lower() in ("1", "true")
        elif key in JSON_ARGUMENTS and isinstance(value, str):
            # Left as a string, it is refused by the method that reads it.
            with contextlib.suppress(ValueError):
                args[key] = json.loads(value)
    return args
