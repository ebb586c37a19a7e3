"""OpenAI's image endpoint. Vision requests are chat requests, which the scripted model takes."""

import base64
from collections import deque
from io import BytesIO

from aiohttp import web
from PIL import Image

from tests.standins.loopback import Loopback
from tests.standins.model import ERRORS

MAX_PROMPT = 32_000
_ERRORS = {
    **ERRORS,
    "moderation": (
        400,
        "image_generation_user_error",
        "moderation_blocked",
        "Rejected by the safety system.",
    ),
}


def picture(size=(8, 8), colour="red", kind="PNG"):
    Image.new("RGBA" if kind == "PNG" else "RGB", size, colour).save(saved := BytesIO(), kind)
    return saved.getvalue()


class Painter(Loopback):
    """`script` holds, for the next requests, an error's name, "url" or "empty". Otherwise it answers in base64."""

    def __init__(self):
        super().__init__()
        self.image, self.script, self.requests = picture(), deque(), []

    def routes(self):
        return [web.post("/v1/images/generations", self._generate), web.get("/made.png", self._download)]

    def describe(self):
        return f"Requests: {self.requests}"

    async def _download(self, _):
        return web.Response(body=self.image, content_type="image/png")

    async def _generate(self, request):
        self.requests.append(body := await request.json())
        kind = self.script.popleft() if self.script else None
        if not 0 < len(body.get("prompt", "")) <= MAX_PROMPT:
            kind = "invalid"
        if kind in _ERRORS:
            status, type_, code, message = _ERRORS[kind]
            error = {"message": message, "type": type_, "param": None, "code": code}
            return web.json_response({"error": error}, status=status)
        made = {"url": [{"url": f"{self.origin}/made.png"}], "empty": []}
        data = made.get(kind, [{"b64_json": base64.b64encode(self.image).decode()}])
        return web.json_response({"created": 1, "data": data})
