"""What a person would see in a message or view, whom it would notify, and what Slack would fetch."""

import re

from tests.standins.slack.blockkit import walk

MENTION = re.compile(r"<@([UW]\w+)(?:\|[^>]*)?>|<!(?:subteam\^(\w+)|(here|channel|everyone))(?:\|[^>]*)?>")
BARE_BROADCAST = re.compile(r"(?<![A-Za-z0-9])@(here|channel|everyone)(?![A-Za-z0-9])", re.IGNORECASE)
URL = re.compile(r"https?://[^\s<>|)]+")
UNSEEN = {"confirm", "options", "option_groups", "placeholder"}


def text_of(thing):
    """A message, view, block or list of them as text, without escapes and invisible joiners."""
    if isinstance(thing, list):
        return "\n".join(filter(None, map(text_of, thing)))
    if not isinstance(thing, dict):
        return ""
    if thing.get("blocks"):
        return text_of([thing.get("title"), thing["blocks"]])
    kind, text = thing.get("type"), thing.get("text")
    if kind in ("rich_text_section", "rich_text_quote", "rich_text_preformatted"):
        return "".join(map(text_of, thing["elements"]))
    if kind in ("table", "data_table"):
        return "\n".join(" | ".join(map(text_of, row)) for row in thing["rows"])
    if isinstance(text, str):
        if kind in ("mrkdwn", "message", None):
            text = text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
        return text.replace("\u2060", "")
    leaves = {"link": "{url}", "user": "<@{user_id}>", "channel": "<#{channel_id}>", "emoji": ":{name}:"}
    if form := (leaves | {"broadcast": "<!{range}>", "usergroup": "<!subteam^{usergroup_id}>"}).get(kind):
        return form.format_map(thing)
    shown = text_of([value for key, value in thing.items() if key not in UNSEEN])
    return f"{shown}\n{thing['initial_value']}".strip() if "initial_value" in thing else shown


def buttons_of(thing):
    """The labels of the buttons on a message or view."""
    return [node["text"]["text"] for node in walk(thing.get("blocks")) if node.get("type") == "button"]


def pings_in(payload):
    """User ids, group ids, "here", "channel" and "everyone" that these posting arguments would notify."""
    marked = [(payload.get("text") or "", payload.get("link_names")), (payload.get("markdown_text"), False)]
    found = set()
    for node in walk(payload.get("blocks")):
        if node.get("type") == "mrkdwn":
            marked.append((node["text"], not node.get("verbatim")))
        elif node.get("type") == "markdown":
            marked.append((re.sub(r"(?s)```.*?```|`[^`\n]*`", "", node["text"]), False))
        elif node.get("type") in ("user", "usergroup", "broadcast"):
            found.add(node.get("user_id") or node.get("usergroup_id") or node["range"])
    for text, parsed in marked:
        found.update("".join(groups) for groups in MENTION.findall(text or ""))
        if parsed:
            found.update(word.lower() for word in BARE_BROADCAST.findall(text))
    return found


def unfurls_in(payload):
    """URLs that Slack would fetch with no click: images always, links unless both previews are off."""
    nodes = list(walk([{"text": payload.get("text")}, payload.get("blocks")]))
    found = {node["image_url"] for node in nodes if "image_url" in node}
    if payload.get("unfurl_links") is not False or payload.get("unfurl_media") is not False:
        for node in nodes:
            if node.get("type") == "link":
                found.add(node["url"])
            elif node.get("type") in ("mrkdwn", "markdown", None):
                found.update(URL.findall(node["text"]) if isinstance(node.get("text"), str) else [])
    return found
