"""What Slack sends, as plain text: its markup, and the blocks and attachments of other apps."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.slack.api import Json

TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
PERSON = re.compile(r"<@([UW][A-Z0-9]+)[|>]")
GROUP = re.compile(r"<!subteam\^(S[A-Z0-9]+)(?:\|@?([^<>]*))?>")
CHANNEL = re.compile(r"<#([CG][A-Z0-9]+)[|>]")

HIDDEN_CHANNEL = "private-channel"  # what Slack itself shows to someone outside it
CUT = "[the rest was not read]"
FILE_CHARS = 8_000  # of one email or text file; a longer one is a document, and belongs in a notebook

_LEAVES = {
    "user": "<@{user_id}>",
    "channel": "<#{channel_id}>",
    "usergroup": "<!subteam^{usergroup_id}>",
    "broadcast": "<!{range}>",
    "emoji": ":{name}:",
}
_CONTROLS = {"actions", "button", "input", "context_actions"}
_BLOCK_PARTS = ("title", "subtitle", "text", "body", "fields", "elements", "child_blocks", "alt_text")
_ATTACHMENT_PARTS = ("pretext", "author_name", "title", "title_link", "text")


def plain(markup: str, names: Mapping[str, str]) -> str:
    """`names` has the people and channels that may be named, by id."""

    def shown(token: re.Match[str]) -> str:
        target, label = token[1], token[2]
        if target.startswith("@"):
            return f"@{names.get(target[1:]) or label or target[1:]}"
        if target.startswith("#"):
            return f"#{names.get(target[1:]) or label or HIDDEN_CHANNEL}"
        if target.startswith("!subteam^") and (handle := names.get(target.partition("^")[2])):
            return f"@{handle}"
        if target.startswith("!"):
            return label or "@" + target[1:].partition("^")[0].replace("subteam", "group")
        # Slack makes a link of whatever looks like an address, with what was typed as its label.
        typed = label in (target, target.partition("://")[2], target.partition(":")[2])
        return target if not label else label if typed else f"{label} ({target})"

    return TOKEN.sub(shown, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def markup_of(message: Json) -> str:
    """All that a reader sees of a message. An app's `text` is only a notification when it has blocks."""
    text = message.get("text") or ""
    if text and not message.get("bot_id"):
        return _lines(text, beside_text(message), *map(_file, message.get("files") or []))
    drawn = blocks_markup(message.get("blocks"))
    return _lines(
        text if text not in drawn else "",
        drawn,
        _attachments(message),
        *map(_file, message.get("files") or []),
    )


def beside_text(message: Json) -> str:
    """What a person's message holds that its `text` leaves out: tables, and what they forwarded."""
    drawn = [block for block in message.get("blocks") or [] if block.get("type") != "rich_text"]
    return _lines(blocks_markup(drawn), _attachments(message))


def short_text_files(message: Json) -> dict[str, str]:
    """The names, by id, of those shared with it that are worth fetching, since it does not hold all of them."""
    return {
        file["id"]: _name(file)
        for file in message.get("files") or []
        if file.get("mimetype", "").startswith("text/")
        and 0 < file.get("size", 0) <= FILE_CHARS
        and not (file.get("is_external") or file.get("plain_text"))
        and (file.get("preview_is_truncated") or not file.get("preview"))
    }


def with_file(markup: str, name: str, text: str) -> str:
    """With all of a file in place of its beginning."""
    heading = re.escape(f"[file: {name}]")
    shown = re.compile(rf"{heading}(\n((?!\[file: ).)*?{re.escape(CUT)})?", re.DOTALL)
    return shown.sub(lambda _: f"[file: {name}]\n{escaped(text.strip())}", markup, count=1)


def opening(markup: str, size: int) -> str:
    """The beginning of the text, which never ends inside a mention or a link."""
    return markup if len(markup) <= size else re.sub(r"<[^>]*$|&\w*$", "", markup[:size]) + "…"


def blocks_markup(node: Any) -> str:
    if isinstance(node, list):
        return "\n".join(filter(None, map(blocks_markup, node)))
    if not isinstance(node, dict):
        return escaped(node) if isinstance(node, str) else ""
    match node.get("type"):
        case "mrkdwn":
            return str(node.get("text", ""))
        case "link":
            label, url = escaped(node.get("text") or ""), escaped(node.get("url", ""))
            return f"{label} ({url})" if label and label != url else url
        case "rich_text_section" | "rich_text_quote" | "rich_text_preformatted":
            return "".join(map(blocks_markup, node.get("elements", [])))
        case "rich_text_list":
            return "\n".join(f"- {blocks_markup(item)}" for item in node.get("elements", []))
        case "table" | "data_table":
            return "\n".join(" | ".join(map(blocks_markup, row)) for row in node.get("rows", []))
        case kind if kind in _LEAVES:
            return _LEAVES[kind].format_map(node)
        case kind if kind in _CONTROLS:
            return ""
    return blocks_markup([node.get(part) for part in _BLOCK_PARTS])


def escaped(text: str) -> str:
    return html.escape(text, quote=False)


def _lines(*parts: str | None) -> str:
    return "\n".join(filter(None, parts))


def _attachments(message: Json) -> str:
    """A message's attachments, without the previews of links, which nobody wrote."""
    return _lines(
        *(
            _lines(*_attachment(one)) or one.get("fallback")
            for one in message.get("attachments") or []
            if one.get("is_share") or not one.get("from_url")
        )
    )


def _name(file: Json) -> str:
    return escaped(file.get("name") or file.get("title") or "unnamed")


def _file(file: Json) -> str:
    """Slack sends an email's text, and the beginning of a text file, with the message."""
    name = _name(file)
    text = file.get("plain_text") or file.get("preview_plain_text") or file.get("preview") or ""
    cut = len(text) > FILE_CHARS or (not file.get("plain_text") and file.get("preview_is_truncated"))
    text = escaped(text[:FILE_CHARS]) + (f"\n{CUT}" if cut else "")
    if file.get("filetype") != "email":
        return _lines(f"[file: {name}]", text)
    senders = ", ".join(one.get("name") or one.get("address", "") for one in file.get("from") or [])
    return _lines(f"[email{f' from {escaped(senders)}' if senders else ''}: {name}]", text)


def _attachment(attachment: Json) -> Iterator[str | None]:
    yield from map(attachment.get, _ATTACHMENT_PARTS)
    for field in attachment.get("fields") or []:
        yield ": ".join(str(field[part]) for part in ("title", "value") if field.get(part))
    yield blocks_markup(attachment.get("blocks"))
    for forwarded in attachment.get("message_blocks") or []:
        yield beside_text(forwarded.get("message") or {})
    yield from map(_file, attachment.get("files") or [])
    yield attachment.get("footer")
