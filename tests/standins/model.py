"""A scripted OpenAI-compatible server.

    with Model() as model:
        model.script(call("draft", name="Digest"), "Done.", {"answer": 42}, error("rate_limit"))
        model.responder = lambda request: f"You said {request.last}"  # once the script is used up
        chat = ChatOpenAI(base_url=model.url, api_key=model.key, model="any", max_retries=0)

        held = Reply("Late.", hold=True)
        model.script(held)
        model.wait_for(lambda: model.requests)  # async tests: await model.aio.wait_for(...)
        held.release()                          # or cancel the client and see requests[0].hung_up

A reply is a string, a dict (sent as JSON) or a `Reply`. A request with no reply to give gets a 400.
Asked whether a short answer was a result, it says so unless that is in `promises`. Such requests are listed in
`verdicts`, and use no scripted reply.
As a process, `python -m tests.standins.model --delay 2` prints its URL, answers until its lifetime ends,
and lists what arrived at GET /requests.
"""

import argparse
import asyncio
import json
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from aiohttp import web

from tests.standins import streaming
from tests.standins.loopback import Loopback
from tests.standins.strict_schema import fault_in

CHARACTERS_PER_TOKEN = 4
FINISHED = "<finished/>"
ERRORS = {
    "bad_key": (401, "invalid_request_error", "invalid_api_key", "Incorrect API key provided."),
    "unknown_model": (404, "invalid_request_error", "model_not_found", "The model does not exist."),
    "rate_limit": (429, "requests", "rate_limit_exceeded", "Rate limit reached for requests."),
    "no_quota": (429, "insufficient_quota", "insufficient_quota", "You exceeded your current quota."),
    "server": (500, "server_error", None, "The server had an error while processing your request."),
    "overflow": (
        400,
        "invalid_request_error",
        "context_length_exceeded",
        "Your input exceeds the context window of this model. Please reduce the length of the messages.",
    ),
    "invalid": (400, "invalid_request_error", None, "Invalid request."),
}


@dataclass
class Reply:
    """`calls` holds (name, arguments) pairs; arguments given as a string are sent as they are."""

    text: str | None = None
    calls: list = field(default_factory=list)
    delay: float | None = None
    hold: bool = False
    midway: str | None = None  # a streamed reply can "hold" or "break" half way
    finish_reason: str | None = None
    usage: tuple[int, int] | None = None
    error: str | None = None
    retry_after: float = 1
    raw: tuple[int, object] | None = None  # an error's status and body, in another provider's words
    refusal: str | None = None
    finished: bool = True  # whether it marks its answer as finished, when it is asked to
    _released: Future = field(default_factory=Future, repr=False)

    def release(self):
        if not self._released.done():
            self._released.set_result(None)


def call(tool, /, **arguments):
    return Reply(calls=[(tool, arguments)])


def error(kind, **options):
    """One of ERRORS, as OpenAI words it."""
    assert kind in ERRORS, f"Choose from {list(ERRORS)}"
    return Reply(error=kind, **options)


@dataclass
class Request:
    path: str
    body: dict
    arrived: float
    hung_up: bool = False
    status: int | None = None

    @property
    def messages(self):
        given = self.body.get("messages") or self.body.get("input") or []
        return [{"role": "user", "content": given}] if isinstance(given, str) else given

    @property
    def text(self):
        """Everything the model was told."""
        return "\n".join(filter(None, [self.body.get("instructions"), *map(_words, self.messages)]))

    @property
    def last(self):
        return _words(self.messages[-1])

    @property
    def tools(self):
        return [tool.get("function", tool).get("name") for tool in self.body.get("tools") or []]

    @property
    def format(self):
        """The requested JSON format (name, schema, strict), or an empty dict."""
        given = self.body.get("response_format") or self.body.get("text", {}).get("format") or {}
        return given.get("json_schema", given)

    @property
    def wants_verdict(self):
        return "\nPENDING: " in self.text

    @property
    def tokens(self):
        return len(self.text) // CHARACTERS_PER_TOKEN + 1


class Model(Loopback):
    """`key=None` takes any key, and `models=None` any model."""

    def __init__(
        self, *replies, responder=None, delay=0, key="test-key", models=None, context_tokens=None, port=0
    ):
        super().__init__(port)
        self.responder, self.delay, self.key = responder, delay, key
        self.models, self.context_tokens = models, context_tokens
        self.verdicts, self.promises = [], []
        self.queue, self.requests, self.refusals = deque(replies), [], []

    @property
    def url(self):
        return f"{self.origin}/v1"

    def script(self, *replies):
        self.queue.extend(replies)

    def describe(self):
        lines = [f"  {r.status} {r.tools} {r.text[-200:]!r}" for r in self.requests[-5:]]
        head = f"{len(self.requests)} requests, {len(self.queue)} replies left, refused: {self.refusals[-3:]}"
        return "\n".join([head, *lines])

    def routes(self):
        return [
            web.post("/v1/chat/completions", self._serve),
            web.post("/v1/responses", self._serve),
            web.get("/requests", self._list),
        ]

    async def _list(self, _):
        seen = [{"arrived": r.arrived, "hung_up": r.hung_up, "text": r.text} for r in self.requests]
        return web.json_response(seen)

    async def _serve(self, http):
        arrived = time.time()
        request = Request(http.path, await http.json(), arrived)
        (self.verdicts if request.wants_verdict else self.requests).append(request)
        number = len(self.requests)
        reply = self._choose(request, http.headers.get("Authorization"))
        try:
            if reply.hold:
                await asyncio.shield(asyncio.wrap_future(reply._released))
            await asyncio.sleep(self.delay if reply.delay is None else reply.delay)
        except asyncio.CancelledError:
            request.hung_up = True
            raise
        if reply.raw:
            request.status, body = reply.raw
            return web.json_response(body, status=request.status)
        if reply.error:
            request.status, kind, code, message = ERRORS[reply.error]
            body = {"error": {"message": reply.text or message, "type": kind, "param": None, "code": code}}
            headers = {"Retry-After": f"{reply.retry_after:g}"} if reply.error == "rate_limit" else {}
            return web.json_response(body, status=request.status, headers=headers)
        request.status = 200
        calls = [
            (f"call_{number}_{i}", name, given if isinstance(given, str) else json.dumps(given))
            for i, (name, given) in enumerate(reply.calls)
        ]
        written = len(reply.text or "") + sum(len(given) for _, _, given in calls)
        usage = reply.usage or (request.tokens, written // CHARACTERS_PER_TOKEN + 1)
        if reply.text and reply.finished and not calls and FINISHED in request.text:
            reply = replace(reply, text=f"{reply.text}\n{FINISHED}")
        shape = _response if http.path.endswith("responses") else _completion
        whole = {"model": request.body["model"], **shape(number, reply, calls, *usage)}
        return await self._send(http, request, reply, self.dressed(whole, request))

    def dressed(self, whole, request):
        """The answer, with whatever a provider adds to it."""
        return whole

    async def _send(self, http, request, reply, whole):
        if not request.body.get("stream"):
            return web.json_response(whole)
        stream = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await stream.prepare(http)
        events = list(streaming.events(whole, request.body))
        for number, event in enumerate(events):
            if number == len(events) // 2 and reply.midway:
                if reply.midway == "break":
                    return stream
                await asyncio.shield(asyncio.wrap_future(reply._released))
            await stream.write(f"data: {json.dumps(event)}\n\n".encode())
        await stream.write(b"data: [DONE]\n\n")
        return stream

    def _choose(self, request, authorization):
        if self.key and authorization != f"Bearer {self.key}":
            return error("bad_key", delay=0)
        if self.models is not None and request.body.get("model") not in self.models:
            return error("unknown_model", delay=0)
        if self.context_tokens and request.tokens > self.context_tokens:
            return error("overflow", delay=0)
        if request.wants_verdict:
            return Reply(
                "PENDING" if any(one in request.last for one in self.promises) else "RESULT", delay=0
            )
        fault = _fault_in_request(request)
        if fault or not (self.queue or self.responder):
            self.refusals.append(fault or "The stand-in has no scripted reply left.")
            return error("invalid", text=self.refusals[-1], delay=0)
        reply = self.queue.popleft() if self.queue else self.responder
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Reply):
            return reply
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))


def _words(message):
    content = message.get("content") or message.get("output") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)


def _fault_in_request(request):
    if not request.body.get("model") or not request.messages:
        return "A model and at least one message are required."
    tools = [tool.get("function", tool) for tool in request.body.get("tools") or []]
    if len(tools) > 128:
        return f"Invalid 'tools': array too long. Expected at most 128, but got {len(tools)}."
    for tool in tools:
        if {"oneOf", "anyOf", "allOf", "enum", "not"} & set(tool.get("parameters") or ()):
            return f"Invalid schema for function '{tool['name']}': it must have no choice at the top level."
    for item in [request.format, *tools]:
        if item.get("strict") and (fault := fault_in(item.get("schema") or item.get("parameters") or {})):
            what = "response_format" if "schema" in item else "function"
            return f"Invalid schema for {what} '{item.get('name')}': {fault}."
    waiting = set()
    for message in request.messages:
        if answered := message.get("tool_call_id") or ("output" in message and message.get("call_id")):
            if answered not in waiting:
                return "A tool message must answer a preceding tool call."
            waiting.remove(answered)
        elif message.get("type") == "function_call":
            waiting.add(message["call_id"])
        elif waiting:
            break
        else:
            waiting = {made["id"] for made in message.get("tool_calls") or []}
    return f"These tool calls have no tool message: {sorted(waiting)}." if waiting else None


def _completion(number, reply, calls, read, written):
    message = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    if calls:
        message["tool_calls"] = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": given}}
            for id_, name, given in calls
        ]
    reason = reply.finish_reason or ("tool_calls" if calls else "stop")
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": int(time.time()),
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written},
    }


def _response(number, reply, calls, read, written):
    cut = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(reply.finish_reason)
    status = "incomplete" if cut else "completed"
    output = [
        {"type": "function_call", "id": f"fc_{id_}", "call_id": id_, "name": name, "arguments": given}
        for id_, name, given in calls
    ]
    if reply.text is not None or reply.refusal:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        content = [{"type": "refusal", "refusal": reply.refusal}] if reply.refusal else content
        output.insert(0, {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content})
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": int(time.time()),
        "status": status,
        "incomplete_details": {"reason": cut} if cut else None,
        "output": [{**item, "status": status} for item in output],
        "usage": {
            "input_tokens": read,
            "output_tokens": written,
            "total_tokens": read + written,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        },
    }


def main():
    parser = argparse.ArgumentParser(description="Answer every request with the same text.")
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--delay", type=float, default=0, help="seconds before each answer")
    parser.add_argument("--text", default="Done.")
    parser.add_argument("--lifetime", type=float, default=900, help="seconds until it stops by itself")
    options = parser.parse_args()
    with Model(responder=lambda _: options.text, delay=options.delay, key=None, port=options.port) as model:
        print(model.url, flush=True)
        threading.Event().wait(options.lifetime)


if __name__ == "__main__":
    main()
