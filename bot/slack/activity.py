"""When a channel's messages were posted, from a few pages of its history and none of its threads."""

import time
from collections import deque
from datetime import datetime

from automations.model.workspace.channels import Activity
from automations.support.errors import Failure
from bot.slack.api import PAGE, Api, Identity, Json
from bot.slack.history import kind_of, moment_of, stamp
from bot.slack.lookups import MINUTE, Lookups

CALLS_A_MINUTE = 10  # of the 50 that Slack allows for reading history; runs need the rest
MAX_PAGES = 3  # a busier channel's replay covers fewer days
KEPT_SECONDS = 300  # a redraft and a preview ask again


class Census:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._calls: deque[float] = deque(maxlen=CALLS_A_MINUTE)
        self.activity = Lookups(self._count, allowance=0, busy_seconds=KEPT_SECONDS)

    async def _count(self, asked: tuple[str, datetime]) -> Activity:
        (channel, since), me = asked, await self._api.identity()
        messages: list[Json] = []
        cursor = None
        for _ in range(MAX_PAGES):
            if not self._may_call():
                break
            body = await self._api.read(
                "conversations.history", channel=channel, oldest=stamp(since), limit=PAGE, cursor=cursor
            )
            messages += body.get("messages") or []
            if not (cursor := (body.get("response_metadata") or {}).get("next_cursor")):
                return _activity(me, messages, since)
        if not messages:
            raise Failure("Too many channels have been counted in the last minute.")
        return _activity(me, messages, min(moment_of(message["ts"]) for message in messages))

    def _may_call(self) -> bool:
        if len(self._calls) == CALLS_A_MINUTE and self._calls[0] > time.monotonic() - MINUTE:
            return False
        self._calls.append(time.monotonic())
        return True


def _activity(me: Identity, messages: list[Json], known_from: datetime) -> Activity:
    """Slack gives the time of only a thread's last reply, so the others are counted with their parent."""
    stamps = []
    for message in messages:
        reply = message.get("thread_ts") not in (None, message["ts"])
        if not reply and kind_of(me, message) == "talk":
            stamps.append(message["ts"])
        if message.get("latest_reply") and message.get("reply_users") != [me.user]:
            stamps += [message["latest_reply"], *[message["ts"]] * (message.get("reply_count", 1) - 1)]
    return Activity(times=tuple(map(moment_of, stamps)), known_from=known_from)
