"""Server-sent events: a part of a page, drawn again whenever it changes."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable

from starlette.responses import Response, StreamingResponse

from automations.support.errors import DaybookError, Failure
from bot.web.visits import Visit, visit_of

LOOK_SECONDS = (
    0.15  # the looks of all open pages share round trips, where a blocking read would hold a connection
)
REDRAW_SECONDS = 5  # whatever the stamp says, since a role or a channel's members may have changed

Draw = Callable[[Visit], Awaitable[str]]


def stream(visit: Visit, draw: Draw, stamp: Callable[[], Awaitable[object]]) -> Response:
    """`stamp` is cheap, and differs when there is something new to draw. Each drawing checks the session anew."""

    async def events() -> AsyncIterator[str]:
        shown, seen, drawn_at = None, object(), 0.0
        while not visit.site.closing.is_set():
            try:
                if (current := await stamp()) != seen or time.monotonic() - drawn_at > REDRAW_SECONDS:
                    html = await draw(await visit_of(visit.request, visit.site))
                    yield ":\n\n" if html == shown else f"data: {json.dumps(html)}\n\n"
                    shown, seen, drawn_at = html, current, time.monotonic()
            except Failure:
                return  # the browser connects again
            except DaybookError as error:
                yield f"event: refused\ndata: {json.dumps(str(error))}\n\n"
                return
            await asyncio.sleep(LOOK_SECONDS)

    return StreamingResponse(events(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
