"""What Slack sends, as plain text: its markup, and the blocks and attachments of other apps."""

import html
import re
from collections.abc import Iterator, Mapping
from typing import Any

from bot.slack.api import Json

TOKEN = re.compile(r"<([^<>|]*)(?:\|([^<>]*))?>")
PERSON = re.compile(r"<@([UW][A-Z0-9]+)[|>]")
CHANNEL = re.compile(r"<#([CG][A-Z0-9]+)[|>]")

HIDDEN_CHANNEL = "private-channel"  # what Slack itself shows to someone outside it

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
        if target.startswith("!"):
            return label or "@" + target[1:].partition("^")[0].replace("subteam", "group")
        # Slack makes a link of whatever looks like an address, with what was typed as its label.
        typed = label in (target, target.partition("://")[2], target.partition(":")[2])
        return target if not label else label if typed else f"{label} ({target})"

    return TOKEN.sub(shown, markup).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def markup_of(message: Json) -> str:
    """All that a reader sees of a message. An app's `text` is only a notification when it has blocks."""
    text = message.get("text") or ""
    drawn = blocks_markup(message.get("blocks")) if message.get("bot_id") or not text else ""
    parts = [text if text not in drawn else "", drawn]
    for attachment in message.get("attachments") or []:
        preview = attachment.get("from_url") and not attachment.get("is_share")
        if not preview:
            parts.append("\n".join(filter(None, _attachment(attachment))) or attachment.get("fallback", ""))
    parts += [f"[file: {escaped(file.get('name') or 'unnamed')}]" for file in message.get("files") or []]
    return "\n".join(filter(None, parts))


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


def _attachment(attachment: Json) -> Iterator[str | None]:
    yield from map(attachment.get, _ATTACHMENT_PARTS)
    for field in attachment.get("fields") or []:
        yield ": ".join(str(field[part]) for part in ("title", "value") if field.get(part))
    yield blocks_markup(attachment.get("blocks"))
    yield attachment.get("footer")
