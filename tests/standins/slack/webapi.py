"""The Web API's methods. `chat.postMessage` is `chat_postMessage`; each returns a body or raises Refusal."""

import base64
import bisect
import json
import time

from tests.standins.slack import forms
from tests.standins.slack.blockkit import Refusal, check_blocks, check_view, length
from tests.standins.slack.reading import pings_in, unfurls_in
from tests.standins.slack.workspace import APP, BOT_ID, BOT_USER, TEAM

MAX_STACK, MAX_UPDATE_TEXT, MAX_POST_TEXT, MAX_PAGE = 3, 4000, 40_000, 999
SCOPE_FAMILY = {"channel": "channels", "group": "groups", "im": "im"}
LIST_TYPES = {"public_channel": "channel", "private_channel": "group", "im": "im", "mpim": "mpim"}
SCOPES = {
    **dict.fromkeys(["chat.postMessage", "chat.update", "chat.delete", "chat.postEphemeral"], "chat:write"),
    **dict.fromkeys(["files.getUploadURLExternal", "files.completeUploadExternal"], "files:write"),
    **dict.fromkeys(["reactions.add", "reactions.remove"], "reactions:write"),
    **dict.fromkeys(["users.info", "users.list"], "users:read"),
    "assistant.threads.setStatus": "chat:write",
    "usergroups.list": "usergroups:read",
    "conversations.open": "im:write",
    "conversations.join": "channels:join",
    "files.info": "files:read",
    "files.delete": "files:write",
}


def refuse_if(condition, code, detail=""):
    if condition:
        raise Refusal(code, detail)


class WebApi:
    def __init__(self, server):
        self.server, self.state = server, server.workspace
        self._last_post = {}

    def call(self, method, args):
        handler = getattr(self, method.replace(".", "_"), None) if "." in method else None
        refuse_if(not handler, "unknown_method")
        if method in SCOPES:
            self._scope(SCOPES[method])
        return handler(args)

    def auth_test(self, _):
        who = {"team": "Example", "team_id": TEAM, "user": "daybook", "user_id": BOT_USER, "bot_id": BOT_ID}
        return {**who, "url": "https://example.slack.com/", "is_enterprise_install": False}

    def apps_connections_open(self, _):
        """An address works once."""
        ticket = self.state.new_id("ticket-")
        if self.server.bad_addresses:
            self.server.bad_addresses -= 1
        else:
            self.server.tickets.add(ticket)
        return {"url": f"ws://127.0.0.1:{self.server.port}/socket?ticket={ticket}"}

    def chat_postMessage(self, args):
        channel = self._writable(args)
        content, thread = self._content(args), args.get("thread_ts")
        refuse_if(thread and thread not in channel.messages, "cannot_reply_to_message")
        now = time.monotonic()
        if (wait := self._last_post.get(channel.id, -1e9) + self.server.pace - now) > 0:
            raise Refusal("ratelimited", retry_after=wait)
        self._last_post[channel.id] = now
        if thread and args.get("reply_broadcast"):
            content["subtype"] = "thread_broadcast"
        return self._post(channel, args, content)

    def chat_update(self, args):
        channel = self._writable(args)
        message = self._own(channel, args, "cant_update_message")
        refuse_if(length(args.get("text") or "") > MAX_UPDATE_TEXT, "msg_too_long")
        content, before = self._content(args), dict(message)
        if "blocks" not in args:
            message.pop("blocks", None)
        if args.get("metadata") == {}:
            message.pop("metadata", None)
        message.update(content, edited={"user": BOT_USER, "ts": self.state.new_ts()})
        # The preview flags are not arguments of this method, so they protect nothing here.
        self.state.unfurls += sorted(unfurls_in(content) - unfurls_in(before))
        self.server.announce_change(channel, before, message)
        return {"channel": channel.id, "ts": message["ts"], "text": message["text"], "message": message}

    def chat_delete(self, args):
        channel = self._channel(args.get("channel"))
        self.state.remove(channel, self._own(channel, args, "cant_delete_message")["ts"])
        return {"channel": channel.id, "ts": args["ts"]}

    def chat_postEphemeral(self, args):
        channel = self._writable(args)
        refuse_if(args.get("user") not in channel.members, "user_not_in_channel")
        message = {"type": "message", "ts": self.state.new_ts(), "channel": channel.id, "to": args["user"]}
        self.state.ephemerals.append({**message, "thread_ts": args.get("thread_ts"), **self._content(args)})
        return {"message_ts": message["ts"]}

    def chat_getPermalink(self, args):
        channel = self._channel(args.get("channel"))
        message = self._message(channel, args.get("message_ts"))
        link = f"https://example.slack.com/archives/{channel.id}/p{message['ts'].replace('.', '')}"
        if "parent_user_id" in message:
            link += f"?thread_ts={message['thread_ts']}&cid={channel.id}"
        return {"channel": channel.id, "permalink": link}

    def conversations_info(self, args):
        return {"channel": self._info(self._channel(args.get("channel"), "read"))}

    def conversations_list(self, args, user=None):
        kinds = {LIST_TYPES.get(name.strip()) for name in (args.get("types") or "public_channel").split(",")}
        refuse_if(None in kinds, "invalid_types")
        for kind in kinds:
            self._scope(f"{SCOPE_FAMILY.get(kind, kind)}:read")
        found = [
            channel
            for channel in self.state.channels.values()
            if channel.kind in kinds and _visible(channel) and (not user or user in channel.members)
        ]
        page, more = self._page(found, args)
        # Slack filters after paging, which is one way that a page comes out short, or even empty.
        page = [c for c in page if not (args.get("exclude_archived") and c.info["is_archived"])]
        return {"channels": [self._info(channel) for channel in page], **more}

    def users_conversations(self, args):
        body = self.conversations_list(args, self._user(args.get("user") or BOT_USER)["id"])
        for info in body["channels"]:
            for left_out in ("is_member", "num_members"):
                info.pop(left_out, None)
        return body

    def conversations_members(self, args):
        page, more = self._page(list(self._channel(args.get("channel"), "read").members), args)
        return {"members": page, **more}

    def conversations_history(self, args):
        channel = self._readable(args)
        return self._messages(channel, channel.top, args, newest_first=True)

    def conversations_replies(self, args):
        channel = self._readable(args)
        refuse_if(args.get("ts") not in channel.messages, "thread_not_found")
        body = self._messages(channel, channel.replies.get(args["ts"], []), args, newest_first=False)
        # The parent heads every page, whatever the period asked for.
        body["messages"].insert(0, _shown(channel.messages[args["ts"]], args))
        return body

    def conversations_open(self, args):
        refuse_if("," in args.get("users", ""), "invalid_arguments", "the stand-in has no group DMs")
        user = self._user(args.get("users"))
        refuse_if(user["deleted"], "user_disabled")
        refuse_if(user["is_bot"], "cannot_dm_bot")
        return {"channel": {"id": self.state.dm(user["id"]).id}}

    def conversations_join(self, args):
        channel = self._channel(args.get("channel"))
        refuse_if(channel.info["is_private"], "method_not_supported_for_channel_type")
        refuse_if(channel.info["is_archived"], "is_archived")
        channel.members[BOT_USER] = None
        return {"channel": self._info(channel)}

    def users_info(self, args):
        return {"user": self._profile(self._user(args.get("user")))}

    def users_list(self, args):
        page, more = self._page([u for u in self.state.users.values() if u["team_id"] == TEAM], args)
        return {"members": [self._profile(user) for user in page], **more}

    def usergroups_list(self, args):
        hidden = () if args.get("include_users") else ("users",)
        groups = self.state.groups.values()
        return {"usergroups": [{key: one[key] for key in one if key not in hidden} for one in groups]}

    def reactions_add(self, args):
        refuse_if(not self.state.react(self._reacted_to(args), BOT_USER, args["name"]), "already_reacted")
        return {}

    def reactions_remove(self, args):
        refuse_if(not self.state.unreact(self._reacted_to(args), BOT_USER, args["name"]), "no_reaction")
        return {}

    def assistant_threads_setStatus(self, args):
        channel = self._channel(args.get("channel_id"))
        refuse_if(args.get("thread_ts") not in channel.messages, "invalid_thread_ts")
        refuse_if(len(args.get("loading_messages") or []) > 10, "invalid_arguments")
        self.state.statuses[channel.id, args["thread_ts"]] = args.get("status", "")
        return {}

    def views_open(self, args):
        check_view(args.get("view"), "modal")
        user = self._spend_trigger(args)
        self.state.stacks[user].clear()
        return {"view": self.push(user, args["view"])}

    def views_push(self, args):
        check_view(args.get("view"), "modal")
        user = self._spend_trigger(args)
        refuse_if(not self.state.stacks[user], "not_found")
        return {"view": self.push(user, args["view"])}

    def views_update(self, args):
        shown = [*self.state.homes.values(), *(id_ for stack in self.state.stacks.values() for id_ in stack)]
        key, wanted = (
            ("id", args["view_id"]) if "view_id" in args else ("external_id", args.get("external_id"))
        )
        old = next(
            (self.state.views[i] for i in shown if wanted and self.state.views[i][key] == wanted), None
        )
        refuse_if(not old, "not_found")
        check_view(args.get("view"), old["type"])
        return {"view": self.show(args["view"], old["id"], args.get("hash"))}

    def views_publish(self, args):
        refuse_if(not self.server.home_tab, "not_enabled")
        user = self._user(args.get("user_id"))["id"]
        check_view(args.get("view"), "home")
        view = self.show(args["view"], self.state.homes.get(user), args.get("hash"))
        self.state.homes[user] = view["id"]
        return {"view": view}

    def push(self, user, view):
        stack = self.state.stacks[user]
        refuse_if(len(stack) >= MAX_STACK, "push_limit_reached")
        view = self.show(view)
        view.update(root_view_id=(stack or [view["id"]])[0], previous_view_id=stack[-1] if stack else None)
        stack.append(view["id"])
        return view

    def show(self, view, view_id=None, expected_hash=None):
        state, old = self.state, self.state.views.get(view_id, {})
        refuse_if(old and expected_hash and expected_hash != old["hash"], "hash_conflict")
        view = {"private_metadata": "", "callback_id": "", "external_id": "", **view}
        view |= {key: old.get(key) for key in ("root_view_id", "previous_view_id")}
        view |= {"id": view_id or state.new_id("V"), "hash": state.new_ts(), "team_id": TEAM, "app_id": APP}
        forms.name_parts(view["blocks"], state.new_id)
        kept = {forms.identity(*control) for control in forms.controls(view["blocks"])}
        state.typed[view["id"]] = {key: v for key, v in state.typed[view["id"]].items() if key in kept}
        state.views[view["id"]] = view
        return view

    def files_info(self, args):
        refuse_if(args.get("file") not in self.state.contents, "file_not_found")
        return {"file": self.state.files[args["file"]]}

    def files_delete(self, args):
        refuse_if(args.get("file") not in self.state.contents, "file_not_found")
        refuse_if(self.state.files[args["file"]]["user"] != BOT_USER, "cant_delete_file")
        del self.state.contents[args["file"]]
        return {}

    def files_getUploadURLExternal(self, args):
        refuse_if(not args.get("filename") or not int(args.get("length", 0)), "invalid_arguments")
        file = self.server.new_file(args["filename"], int(args["length"]), BOT_USER)
        return {"file_id": file["id"], "upload_url": f"{self.server.origin}/upload/{file['id']}"}

    def files_completeUploadExternal(self, args):
        given = args.get("files") or []
        refuse_if(not given or any(f["id"] not in self.state.contents for f in given), "file_not_found")
        files = [self.state.files[file["id"]] for file in given]
        for file, extra in zip(files, given, strict=True):
            file["title"] = extra.get("title") or file["name"]
        if target := args.get("channel_id") or args.get("channels"):
            channel, thread = self._writable({"channel": target}), args.get("thread_ts")
            refuse_if(BOT_USER not in channel.members, "not_in_channel")
            if thread:
                refuse_if(
                    "parent_user_id" in self._message(channel, thread), "invalid_arguments", "thread_ts"
                )
            text = args.get("initial_comment") or ""
            self._post(channel, {"text": text, "thread_ts": thread}, {"text": text, "files": files})
        return {"files": files}

    def _post(self, channel, args, content):
        message = self.state.store(channel, BOT_USER, thread=args.get("thread_ts"), app_id=APP, **content)
        self.state.posts.append((channel, message["ts"]))
        self.state.pings += [(channel.id, who) for who in sorted(pings_in(args))]
        self.state.unfurls += sorted(unfurls_in(args | content))
        self.state.statuses.pop((channel.id, message.get("thread_ts")), None)
        self.server.announce(channel, message)
        return {"channel": channel.id, "ts": message["ts"], "message": message}

    def _content(self, args):
        text, blocks = args.get("text") or "", args.get("blocks")
        if args.get("markdown_text"):
            refuse_if(text or blocks, "markdown_text_conflict")
            blocks = [{"type": "markdown", "text": args["markdown_text"]}]
        refuse_if(not text and not blocks, "no_text")
        content = {"text": text[:MAX_POST_TEXT]}
        if blocks is not None:
            check_blocks(blocks)
            content["blocks"] = forms.name_parts(blocks, self.state.new_id)
        if (metadata := args.get("metadata")) and self.server.keeps_metadata:
            whole = isinstance(metadata, dict) and {"event_type", "event_payload"} <= metadata.keys()
            refuse_if(not whole, "invalid_metadata_format")
            content["metadata"] = metadata
        return content

    def _scope(self, scope):
        if scope not in self.server.scopes:
            raise Refusal("missing_scope", needed=scope, provided=",".join(self.server.scopes))

    def _channel(self, channel_id, access=None):
        channel = self.state.channels.get(channel_id)
        refuse_if(not channel or not _visible(channel), "channel_not_found")
        if access:
            self._scope(f"{SCOPE_FAMILY[channel.kind]}:{access}")
        return channel

    def _readable(self, args):
        channel = self._channel(args.get("channel"), "history")
        refuse_if(BOT_USER not in channel.members, "not_in_channel")
        return channel

    def _writable(self, args):
        if user := self.state.users.get(args.get("channel")):
            refuse_if(user["deleted"] or user["team_id"] != TEAM, "channel_not_found")
            return self.state.dm(user["id"])
        channel = self._channel(args.get("channel"))
        refuse_if(channel.info["is_archived"], "is_archived")
        refuse_if(
            BOT_USER not in channel.members and "chat:write.public" not in self.server.scopes,
            "not_in_channel",
        )
        refuse_if(channel.info.get("is_read_only"), "restricted_action_read_only_channel")
        return channel

    def _message(self, channel, ts):
        refuse_if(ts not in channel.messages, "message_not_found")
        return channel.messages[ts]

    def _own(self, channel, args, code):
        message = self._message(channel, args.get("ts"))
        refuse_if(message["user"] != BOT_USER, code)
        return message

    def _reacted_to(self, args):
        message = self._message(self._channel(args.get("channel")), args.get("timestamp"))
        refuse_if(not args.get("name"), "invalid_name")
        return message

    def _user(self, user_id):
        refuse_if(user_id not in self.state.users, "user_not_found")
        return self.state.users[user_id]

    def _profile(self, user):
        if "users:read.email" in self.server.scopes:
            return user
        return {**user, "profile": {key: v for key, v in user["profile"].items() if key != "email"}}

    def _info(self, channel):
        if channel.kind == "im":
            return channel.info
        return {**channel.info, "is_member": BOT_USER in channel.members, "num_members": len(channel.members)}

    def _spend_trigger(self, args):
        trigger = self.state.triggers.get(args.get("trigger_id"))
        refuse_if(not trigger, "invalid_trigger_id")
        refuse_if(trigger["spent"], "exchanged_trigger_id")
        refuse_if(time.monotonic() > trigger["expires"], "expired_trigger_id")
        trigger["spent"] = True
        return trigger["user"]

    def _size(self, args):
        """Pages come a tenth short, so a caller that stops at a short page misses something."""
        size = min(int(args.get("limit") or 0) or 100, MAX_PAGE, self.server.page_size)
        return size - size // 10

    def _page(self, items, args):
        start = _position(args, int) or 0
        end = start + self._size(args)
        return items[start:end], _cursor(end if end < len(items) else None)

    def _messages(self, channel, order, args, newest_first):
        before, after = bisect.bisect_left, bisect.bisect_right
        if not args.get("inclusive"):
            before, after = after, before
        low = before(order, oldest) if (oldest := _bound(args, "oldest")) else 0
        high = after(order, latest) if (latest := _bound(args, "latest")) else len(order)
        resume, size = _position(args, str), self._size(args)
        if newest_first:
            high = min(high, bisect.bisect_right(order, resume)) if resume else high
            found = order[max(low, high - size - 1) : high][::-1]
        else:
            low = max(low, bisect.bisect_left(order, resume)) if resume else low
            found = order[low : min(high, low + size + 1)]
        following = found.pop() if len(found) > size else None
        messages = [_shown(channel.messages[ts], args) for ts in found]
        return {"messages": messages, "has_more": bool(following), **_cursor(following)}


def _visible(channel):
    return not channel.info["is_private"] or BOT_USER in channel.members


def _shown(message, args):
    if "metadata" in message and not args.get("include_all_metadata"):
        return {**message, "metadata": {"event_type": message["metadata"]["event_type"]}}
    return message


def _bound(args, key):
    seconds, _, fraction = str(args.get(key) or "0").partition(".")
    refuse_if(not (seconds + fraction).isdigit() or len(fraction) > 6, f"invalid_ts_{key}")
    return f"{seconds:0>10}.{fraction:0<6}" if int(seconds + fraction) else None


def _cursor(position):
    cursor = base64.b64encode(json.dumps(position).encode()).decode() if position else ""
    return {"response_metadata": {"next_cursor": cursor}}


def _position(args, kind):
    try:
        return kind(json.loads(base64.b64decode(args["cursor"]))) if args.get("cursor") else None
    except ValueError:
        raise Refusal("invalid_cursor") from None
