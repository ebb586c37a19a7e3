"""The stand-in's state: people, channels, messages, files and views."""

import bisect
import copy
import itertools
import time
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime

TEAM, OTHER_TEAM, APP, BOT_ID, BOT_USER = "T0000HOME", "T000OTHER", "A00000APP", "B00000BOT", "U00000BOT"


def stamp(micros):
    return f"{micros // 10**6:010d}.{micros % 10**6:06d}"


@dataclass
class Channel:
    info: dict
    members: dict  # An ordered set.
    messages: dict = field(default_factory=dict)
    top: list = field(default_factory=list)
    replies: dict = field(default_factory=dict)

    @property
    def id(self):
        return self.info["id"]

    @property
    def kind(self):
        return "im" if self.info["is_im"] else "group" if self.info["is_private"] else "channel"


class Workspace:
    def __init__(self, clock=time.time):
        self.clock = clock
        self.users, self.channels, self.dm_ids, self.files, self.contents = {}, {}, {}, {}, {}
        self.views, self.homes, self.triggers, self.statuses = {}, {}, {}, {}
        self.groups = {}
        self.stacks, self.typed = defaultdict(list), defaultdict(dict)
        self.ephemerals, self.posts, self.pings, self.unfurls = [], [], [], []
        self._ids, self._latest = itertools.count(1), 0
        self.add_user("daybook", id=BOT_USER, is_bot=True)
        self.users[BOT_USER]["profile"]["bot_id"] = BOT_ID

    def new_id(self, prefix):
        return f"{prefix}{next(self._ids):08d}"

    def new_ts(self):
        self._latest = max(self._latest + 1, int(self.clock() * 10**6))
        return stamp(self._latest)

    def add_user(self, name, email=None, **fields):
        flags = ("is_admin", "is_owner", "is_primary_owner", "is_restricted", "is_ultra_restricted", "is_bot")
        user = {"id": self.new_id("U"), "team_id": TEAM, "name": name, "real_name": name, "deleted": False}
        user |= dict.fromkeys(flags, False) | fields
        user["profile"] = {"display_name": name, "real_name": user["real_name"]}
        if email:
            user["profile"]["email"] = email
        if user["is_bot"]:
            user["profile"]["bot_id"] = self.new_id("B")
        self.users[user["id"]] = user
        return user["id"]

    def add_channel(self, members, **fields):
        flags = ("is_im", "is_mpim", "is_private", "is_archived", "is_shared", "is_ext_shared")
        info = {"id": self.new_id("D" if fields.get("is_im") else "C")} | dict.fromkeys(flags, False) | fields
        self.channels[info["id"]] = Channel(info | {"is_channel": not info["is_im"]}, dict.fromkeys(members))
        return info["id"]

    def dm(self, user):
        if user not in self.dm_ids:
            self.dm_ids[user] = self.add_channel([user, BOT_USER], is_im=True, is_private=True, user=user)
        return self.channels[self.dm_ids[user]]

    def store(self, channel, user, text, thread=None, at=None, **fields):
        if at is None:
            ts = self.new_ts()
        else:
            micros = round((at.timestamp() if isinstance(at, datetime) else float(at)) * 10**6)
            ts = next(ts for ts in map(stamp, itertools.count(micros)) if ts not in channel.messages)
        author = self.users[user]
        message = {"type": "message", "user": user, "text": text, "ts": ts, "team": author["team_id"]}
        message |= fields
        if author["is_bot"]:
            message["bot_id"] = author["profile"]["bot_id"]
        if channel.info["is_ext_shared"]:
            message["user_team"] = author["team_id"]
        channel.messages[ts] = message
        if thread:
            message["thread_ts"] = root = channel.messages[thread].get("thread_ts", thread)
            message["parent_user_id"] = channel.messages[root]["user"]
            bisect.insort(channel.replies.setdefault(root, []), ts)
            self._count_replies(channel, root)
        if not thread or message.get("subtype") == "thread_broadcast":
            bisect.insort(channel.top, ts)
        return message

    def remove(self, channel, ts):
        message = channel.messages[ts]
        if channel.replies.get(ts):
            message.update(subtype="tombstone", text="This message was deleted.", user="USLACKBOT")
            for key in ("blocks", "bot_id", "metadata"):
                message.pop(key, None)
            return
        del channel.messages[ts]
        if ts in channel.top:
            channel.top.remove(ts)
        if (root := message.get("thread_ts", ts)) != ts:
            channel.replies[root].remove(ts)
            self._count_replies(channel, root)

    def react(self, message, user, name):
        """False if this person has already."""
        reactions = message.setdefault("reactions", [])
        if not (same := next((one for one in reactions if one["name"] == name), None)):
            reactions.append(same := {"name": name, "users": [], "count": 0})
        if user in same["users"]:
            return False
        same.update(users=[*same["users"], user], count=same["count"] + 1)
        return True

    def unreact(self, message, user, name):
        for one in message.get("reactions", []):
            if one["name"] == name and user in one["users"]:
                one.update(users=[other for other in one["users"] if other != user], count=one["count"] - 1)
                message["reactions"] = [kept for kept in message["reactions"] if kept["count"]]
                return True
        return False

    def snapshot(self, channel, message):
        """A copy, so that a test can keep a message as it was and click on it later."""
        return {**copy.deepcopy(message), "channel": channel.id}

    def _count_replies(self, channel, root):
        parent, replies = channel.messages[root], channel.replies[root]
        if replies:
            parent.update(thread_ts=root, reply_count=len(replies), latest_reply=replies[-1])
        else:
            for key in ("thread_ts", "reply_count", "latest_reply"):
                del parent[key]
