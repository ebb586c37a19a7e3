"""What a test does: set up a workspace, act as people do, and read what they would see."""

import copy
import time

from tests.standins.slack import forms
from tests.standins.slack.blockkit import check_options, check_view
from tests.standins.slack.reading import MENTION, text_of
from tests.standins.slack.server import Server
from tests.standins.slack.workspace import APP, BOT_USER, OTHER_TEAM, TEAM

KINDS = {
    "member": {},
    "admin": {"is_admin": True},
    "owner": {"is_admin": True, "is_owner": True},
    "guest": {"is_restricted": True},
    "external": {"team_id": OTHER_TEAM},
    "bot": {"is_bot": True},
    "deleted": {"deleted": True},
}


class Said(dict):
    """A person's message, with the `payloads` that Slack delivered for it and the app's `acks`."""

    payloads = acks = ()

    @property
    def latency(self):
        return max(ack.latency for ack in self.acks)


class Slack(Server):
    """Users and channels are ids, and a user's id also names their DM. Messages and views are copies."""

    def add_user(self, name, kind="member", *, tz="UTC", email=None, **fields):
        with self.lock:
            return self.workspace.add_user(name, email, tz=tz, **KINDS[kind] | fields)

    def add_crowd(self, count):
        """This many more members. Lists of them come in pages, as Slack's do."""
        return [self.add_user(f"member{number}") for number in range(count)]

    def add_group(self, handle, members):
        """A user group. It keeps the list that it is given, so a test can change its members."""
        with self.lock:
            id = self.workspace.new_id("S")
            self.workspace.groups[id] = {"id": id, "handle": handle, "name": handle.title(), "users": members}
            return id

    def add_channel(self, name, members=(), *, bot=True, private=False, archived=False, shared=False, **info):
        with self.lock:
            shared = shared or any(self.workspace.users[user]["team_id"] != TEAM for user in members)
            flags = {
                "is_private": private,
                "is_archived": archived,
                "is_shared": shared,
                "is_ext_shared": shared,
            }
            return self.workspace.add_channel([*members, *[BOT_USER] * bot], name=name, **flags | info)

    def change(self, user_or_channel, **fields):
        """Set Slack's own fields, such as `deleted`, `is_archived` or `is_ext_shared`. Sends no event."""
        with self.lock:
            (self.workspace.users.get(user_or_channel) or self._place(user_or_channel).info).update(fields)

    def join(self, user, channel, *, tell=False):
        with self.lock:
            self._place(channel).members[user] = None
        if tell:
            self.emit({"type": "member_joined_channel", "user": user, "channel": channel})

    def leave(self, user, channel, *, tell=False):
        with self.lock:
            del self._place(channel).members[user]
        if tell:
            self.emit({"type": "member_left_channel", "user": user, "channel": channel})

    def delete_channel(self, channel):
        with self.lock:
            del self.workspace.channels[channel]

    def add_file(self, user, name, content):
        with self.lock:
            file = self.new_file(name, len(content), user)
            self.workspace.contents[file["id"]] = content
            return file

    def seed(self, user, channel, text, *, at=None, thread=None, **fields):
        """Put a message in the history, at a datetime or Unix time, without telling the app."""
        with self.lock:
            place = self._place(channel)
            return self.workspace.snapshot(
                place, self.workspace.store(place, user, text, _ts(thread), at, **fields)
            )

    def say(self, user, channel, text, *, thread=None, files=None, **fields):
        """Post as a person. Write f"<@{slack.bot}>" to mention the bot."""
        assert user in self._place(channel).members, f"{user} is not in {channel}"
        if files:
            stubs = [{"id": file["id"], "file_access": "check_file_info"} for file in files]
            fields |= {
                "subtype": "file_share",
                "files": stubs if self._place(channel).info["is_ext_shared"] else files,
            }
        message = self.seed(user, channel, text, thread=thread, **fields)
        return self._tell(message, {**message, "channel_type": self._place(channel).kind})

    def edit(self, message, text):
        with self.lock:
            place = self._place(message["channel"])
            stored = place.messages[message["ts"]]
            before = dict(stored)
            stored.update(text=text, edited={"user": stored["user"], "ts": self.workspace.new_ts()})
            event = self.change_event(place, before, stored)
        return self._tell(self.workspace.snapshot(place, stored), event)

    def delete(self, message, *, tell=True):
        """A message that has replies leaves a tombstone, and Slack reports that as a change."""
        with self.lock:
            place = self._place(message["channel"])
            before = dict(place.messages[message["ts"]])
            self.workspace.remove(place, message["ts"])
            event = self.change_event(place, before, place.messages.get(message["ts"]))
            if event["message"] is None:
                del event["message"]
                event |= {"subtype": "message_deleted", "deleted_ts": message["ts"]}
        return self.emit(event) if tell else None

    def react(self, user, message, name, *, remove=False, tell=True):
        with self.lock:
            stored = self._place(message["channel"]).messages[message["ts"]]
            (self.workspace.unreact if remove else self.workspace.react)(stored, user, name)
        event = {"type": "reaction_removed" if remove else "reaction_added", "user": user, "reaction": name}
        item = {"type": "message", "channel": message["channel"], "ts": message["ts"]}
        return self.emit(event | {"item": item, "item_user": stored["user"]}) if tell else None

    def hold_back_events(self):
        """Say that the app has passed the cap of 30,000 events an hour."""
        minute = int(self.workspace.clock()) // 60 * 60
        return self._send(
            {"type": "app_rate_limited", "team_id": TEAM, "api_app_id": APP, "minute_rate_limited": minute}
        )

    def redeliver(self, said, retry=1):
        return [self._send(payload, retry) for payload in said.payloads]

    def emit(self, event):
        """Deliver any event. Returns the ack, or None if the app is not subscribed."""
        payload = self.callback(event)
        return payload and self._send(payload)

    def open_home(self, user, tab="home"):
        event = {"type": "app_home_opened", "user": user, "channel": self.dm(user), "tab": tab}
        return self.emit(event | ({"view": view} if (view := self.home(user)) else {}))

    def click(self, user, surface, name, *, nth=None):
        """Press a button on a message or view, however old this copy of it is."""
        block, element = forms.find(surface, name, nth)
        assert element["type"] == "button", f"{name!r} is a {element['type']}; use choose()"
        return self._act(
            user, surface, block, element, {k: element[k] for k in ("text", "value") if k in element}
        )

    def choose(self, user, surface, name, value, *, nth=None):
        """Set one control; options go by text or value. Returns None where Slack would send nothing."""
        block, element = forms.find(surface, name, nth)
        value = self._value(user, surface, block, element, value)
        with self.lock:
            self.workspace.typed[_key(user, surface)][forms.identity(block, element)] = value
        if block["type"] == "input" and not block.get("dispatch_action"):
            return None
        return self._act(user, surface, block, element, forms.entry(element, value))

    def suggest(self, user, surface, name, query, *, nth=None):
        """Type into an external select. The options are in the ack's payload."""
        return self._suggest(user, surface, *forms.find(surface, name, nth), query)

    def fill(self, user, changes):
        """Set fields of the open modal by label, block id or action id; (label, nth) picks among several."""
        for name, value in changes.items():
            name, nth = name if isinstance(name, tuple) else (name, None)
            self.choose(user, self._open_modal(user), name, value, nth=nth)

    def submit(self, user, changes=None):
        self.fill(user, changes or {})
        view = self._open_modal(user)
        assert "submit" in view, "This modal has no submit button"
        forms.check_fillable(view, view["state"]["values"])
        ack = self._send(self._interaction("view_submission", user) | {"view": view, "response_urls": []})
        action = ack.payload.get("response_action")
        with self.lock:
            stack = self.workspace.stacks[user]
            if action == "errors":
                inputs = {block["block_id"] for block in view["blocks"] if block["type"] == "input"}
                assert ack.errors and ack.errors.keys() <= inputs, f"{ack.errors} must name inputs: {inputs}"
            elif action in ("update", "push"):
                check_view(new := copy.deepcopy(ack.payload.get("view")), "modal")
                self.api.show(new, view["id"]) if action == "update" else self.api.push(user, new)
            elif ack.ok:
                assert action in (None, "clear"), f"Unknown response_action {action!r}"
                stack[:] = [] if action else [i for i in stack if i != view["id"]]
        return ack

    def close(self, user):
        view = self._open_modal(user)
        with self.lock:
            del self.workspace.stacks[user][0 if view.get("clear_on_close") else -1 :]
        if view.get("notify_on_close"):
            return self._send(self._interaction("view_closed", user) | {"view": view, "is_cleared": False})
        return None

    def dm(self, user):
        return self._place(user).id

    def messages(self, channel):
        """A channel's or DM's top-level messages, oldest first."""
        with self.lock:
            place = self._place(channel)
            return [self.workspace.snapshot(place, place.messages[ts]) for ts in place.top]

    def replies(self, message):
        """The replies in a message's thread, without the parent."""
        with self.lock:
            place = self._place(message["channel"])
            found = place.replies.get(message.get("thread_ts") or message["ts"], [])
            return [self.workspace.snapshot(place, place.messages[ts]) for ts in found]

    def posts(self, channel=None, containing=""):
        """What the bot has posted, thread replies included, as it now reads."""
        with self.lock:
            only = channel and self._place(channel)
            found = [
                (c, c.messages[ts]) for c, ts in self.workspace.posts if (only or c) is c and ts in c.messages
            ]
            return [
                self.workspace.snapshot(c, m) for c, m in found if not containing or containing in text_of(m)
            ]

    def wait_for_post(self, channel=None, containing="", **options):
        """The bot's latest post with these words, once there is one."""
        return self.wait_for(
            lambda: self.posts(channel, containing), f"a post with {containing!r}", **options
        )[-1]

    def current(self, message):
        with self.lock:
            place = self._place(message["channel"])
            return (now := place.messages.get(message["ts"])) and self.workspace.snapshot(place, now)

    def ephemerals(self, user=None):
        with self.lock:
            return copy.deepcopy([m for m in self.workspace.ephemerals if user in (None, m["to"])])

    def status(self, message):
        return self.workspace.statuses.get(
            (message["channel"], message.get("thread_ts") or message["ts"]), ""
        )

    def modal(self, user):
        """The top view of the user's modal, with its `state`, or None."""
        with self.lock:
            return self._view(stack[-1]) if (stack := self.workspace.stacks[user]) else None

    def home(self, user):
        with self.lock:
            return self._view(view_id) if (view_id := self.workspace.homes.get(user)) else None

    def content_of(self, file):
        return self.workspace.contents[file["id"]]

    def pinged(self, channel=None):
        """Whom the bot's posts notified: user ids, group ids, "here", "channel", "everyone"."""
        only = channel and self._place(channel).id
        return {who for place, who in list(self.workspace.pings) if only in (None, place)}

    def unfurled(self):
        return set(self.workspace.unfurls)

    def _place(self, channel):
        with self.lock:
            return (
                self.workspace.dm(channel)
                if channel in self.workspace.users
                else self.workspace.channels[channel]
            )

    def _view(self, view_id):
        view = self.workspace.views[view_id]
        return copy.deepcopy(
            {**view, "state": {"values": forms.state_of(view, self.workspace.typed[view_id])}}
        )

    def _open_modal(self, user):
        return self.wait_for(lambda: self.modal(user), "a modal to open")

    def _send(self, payload, retry=0):
        self.wait_for(lambda: self.sockets or self.request_url, "the app to connect")
        return self.run(self.deliver(payload, retry))

    def _tell(self, message, event):
        said, place = Said(message), self._place(message["channel"])
        events = [event] if BOT_USER in place.members else []
        if events and place.kind != "im" and any(m[0] == BOT_USER for m in MENTION.findall(message["text"])):
            events.insert(0, {k: v for k, v in message.items() if k != "subtype"} | {"type": "app_mention"})
        with self.lock:
            said.payloads = [payload for payload in map(self.callback, events) if payload]
        said.acks = self.redeliver(said, retry=0)
        return said

    def _interaction(self, kind, user):
        self.wait_for(lambda: self.sockets or self.request_url, "the app to connect")
        person, trigger = self.workspace.users[user], self.workspace.new_id("trigger-")
        expires = time.monotonic() + self.trigger_seconds
        self.workspace.triggers[trigger] = {"user": user, "expires": expires, "spent": False}
        who = {"id": user, "username": person["name"], "name": person["name"], "team_id": person["team_id"]}
        team = {"id": TEAM, "domain": "example"}
        return {"type": kind, "user": who, "team": team, "api_app_id": APP, "trigger_id": trigger}

    def _context(self, user, surface):
        with self.lock:
            state = {"values": forms.state_of(surface, self.workspace.typed[_key(user, surface)])}
            if "hash" in surface:
                return {
                    "container": {"type": "view", "view_id": surface["id"]},
                    "view": {**surface, "state": state},
                }
            place, ephemeral = self._place(surface["channel"]), "to" in surface
            assert user in place.members or place.kind == "channel", f"{user} cannot see {place.id}"
            container = {"type": "message", "message_ts": surface["ts"], "channel_id": place.id}
            container |= {"thread_ts": surface["thread_ts"]} if surface.get("thread_ts") else {}
            return {
                "container": {**container, "is_ephemeral": ephemeral},
                "channel": {"id": place.id, "name": place.info.get("name", "directmessage")},
                "state": state,
                "response_url": self.response_url(user, surface),
                **({} if ephemeral else {"message": {k: v for k, v in surface.items() if k != "channel"}}),
            }

    def _act(self, user, surface, block, element, detail):
        action = {"type": element["type"], "block_id": block["block_id"], "action_id": element["action_id"]}
        actions = [{**action, **detail, "action_ts": f"{time.time():.6f}"}]
        return self._send(
            self._interaction("block_actions", user) | self._context(user, surface) | {"actions": actions}
        )

    def _suggest(self, user, surface, block, element, query):
        assert len(query) >= element.get("min_query_length", 3), "Too short for Slack to ask for options"
        asked = {"block_id": block["block_id"], "action_id": element["action_id"], "value": query}
        ack = self._send(self._interaction("block_suggestion", user) | self._context(user, surface) | asked)
        if ack.ok:
            check_options(ack.payload)
        return ack

    def _value(self, user, surface, block, element, value):
        if not value or not forms.state_key(element).startswith("selected_option"):
            return value

        def option(wanted):
            asks = "external" in element["type"] and isinstance(wanted, str)
            menu = self._suggest(user, surface, block, element, wanted).payload if asks else element
            return forms.pick(forms.options_of(menu), wanted)

        return [option(item) for item in value] if element["type"] in forms.LISTS else option(value)


def _ts(thread):
    return thread["ts"] if isinstance(thread, dict) else thread


def _key(user, surface):
    return surface["id"] if "hash" in surface else (user, surface["channel"], surface["ts"])
