"""Server-sent events: parts of a page, drawn again whenever they change."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from starlette.responses import Response, StreamingResponse

from automations.support.errors import DaybookError, Failure
from bot.web.page_requests import PageRequest, request_of

# Pages look for changes, because a blocking read would hold one of Redis's connections for each of them.
LOOK_SECONDS = 0.15
REDRAW_SECONDS = 5  # whatever the stamp says, since a role or a channel's members may have changed


@dataclass
class Part:
    """A block of a template, which the page has inside the element with the id `live-BLOCK`."""

    block: str
    values: Callable[[PageRequest], Awaitable[dict[str, Any]]]
    stamp: Callable[[], Awaitable[object]]  # cheap, and different when there is something new to draw
    _seen: object = field(default_factory=object, init=False)
    _html: str | None = field(default=None, init=False)
    _drawn_at: float = field(default=0.0, init=False)

    async def event(self, request: PageRequest, template: str) -> str:
        """Empty if there is nothing to send. Each drawing checks the session and its role anew."""
        if (stamp := await self.stamp()) == self._seen and time.monotonic() - self._drawn_at < REDRAW_SECONDS:
            return ""
        request = await request_of(request.http, request.site)
        before, self._html = (
            self._html,
            request.html(f"{template}#{self.block}", **await self.values(request)),
        )
        self._seen, self._drawn_at = stamp, time.monotonic()
        if self._html == before:
            return ":\n\n"  # so that a proxy keeps the connection
        return f"data: {json.dumps({'into': f'live-{self.block}', 'html': self._html})}\n\n"


def stream(request: PageRequest, template: str, *parts: Part, every: float = LOOK_SECONDS) -> Response:
    async def events() -> AsyncIterator[str]:
        try:
            while not request.site.closing.is_set():
                if news := "".join([await part.event(request, template) for part in parts]):
                    yield news
                await asyncio.sleep(every)
        except Failure:
            return  # the browser connects again
        except DaybookError as error:
            yield f"event: refused\ndata: {json.dumps(str(error))}\n\n"

    return StreamingResponse(events(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
