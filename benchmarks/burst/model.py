"""The model for the burst. It notes when each request arrives, and costs a few microseconds to do so."""

import asyncio
import json
import re
import time
from collections import defaultdict
from contextlib import asynccontextmanager

ANSWER_SECONDS = 2
MARK = re.compile(rb"\[\[(\w+) (\d+)\]\]")
LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
BODY = json.dumps(
    {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 1,
        "model": "stand-in",
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": "Hi. <finished/>"},
                "finish_reason": "stop",
            }
        ],
        "usage": {"prompt_tokens": 100, "completion_tokens": 2, "total_tokens": 102},
    }
).encode()
ANSWER = b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s" % (
    len(BODY),
    BODY,
)


def instruction(kind, number):
    """A request of the kind "held" is never answered."""
    return f"Say hello to the team. [[{kind} {number}]]"


class Model:
    """Times are by kind, then number. Only the first arrival of each counts."""

    def __init__(self):
        self.url = ""
        self.arrived, self.hung_up = defaultdict(dict), defaultdict(dict)


class _Connection(asyncio.Protocol):
    def __init__(self, model):
        self.model, self.received, self.mark = model, b"", None

    def connection_made(self, transport):
        self.transport = transport

    def data_received(self, data):
        self.received += data
        head, ended, body = self.received.partition(b"\r\n\r\n")
        if not ended or len(body) < int(LENGTH.search(head)[1]):
            return
        kind, number = MARK.findall(body)[-1]
        self.received, self.mark = b"", (kind.decode(), int(number))
        self.model.arrived[kind.decode()].setdefault(int(number), time.time())
        if kind != b"held":
            asyncio.get_running_loop().call_later(ANSWER_SECONDS, self.answer)

    def answer(self):
        self.mark = None
        if not self.transport.is_closing():
            self.transport.write(ANSWER)

    def connection_lost(self, error):
        if self.mark:
            self.model.hung_up[self.mark[0]][self.mark[1]] = time.time()


@asynccontextmanager
async def served():
    model = Model()
    loop = asyncio.get_running_loop()
    server = await loop.create_server(lambda: _Connection(model), "127.0.0.1", 0, backlog=8_192)
    model.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
    try:
        yield model
    finally:
        server.close()
