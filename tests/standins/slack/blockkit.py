"""Block Kit's limits and structural rules, per surface. Where Slack's rule is uncertain, the stricter."""

import json
import re
from zoneinfo import ZoneInfo

ALL = ("message", "modal", "home")
SURFACES = {
    **dict.fromkeys(["section", "header", "divider", "context", "actions", "image", "input"], ALL),
    **dict.fromkeys(["rich_text", "card"], ALL),
    **dict.fromkeys(["table", "data_table", "carousel", "container", "data_visualization"], ALL[::2]),
    **dict.fromkeys(["markdown", "plan", "task_card", "context_actions"], ("message",)),
    "alert": ("modal",),
}
MENUS = ("static", "external", "users", "conversations", "channels")
CHOICES = {"checkboxes", "radio_buttons", "datepicker", "timepicker", *(f"{m}_select" for m in MENUS)}
MULTI = {f"multi_{menu}_select" for menu in MENUS}
MODAL_ONLY = {"file_input", "number_input", "email_text_input", "url_text_input"}
IN_ACTIONS = CHOICES | {"button", "overflow", "datetimepicker"}
IN_SECTION = CHOICES | MULTI | {"button", "overflow", "image"}
IN_INPUT = CHOICES | MULTI | MODAL_ONLY | {"plain_text_input", "rich_text_input", "datetimepicker"}
MAX_OPTIONS = {"checkboxes": 10, "radio_buttons": 10, "overflow": 5}
RICH_LEAVES = {"text": "text", "link": "url", "emoji": "name", "user": "user_id", "channel": "channel_id"}
RICH_LEAVES |= {"usergroup": "usergroup_id", "broadcast": "range", "date": "format"}
MESSAGE_TEXT, MARKDOWN_TEXT, TABLE_TEXT, VIEW_BYTES = 13_200, 12_000, 10_000, 250_000


class Refusal(Exception):
    """What Slack answers with `ok: false`."""

    def __init__(self, code, detail="", **extra):
        super().__init__(f"{code} {detail}".strip())
        self.code, self.detail, self.extra = code, detail, extra


def walk(node):
    """Every object in a payload, in reading order."""
    if isinstance(node, dict):
        yield node
    if isinstance(node, dict | list):
        for child in node.values() if isinstance(node, dict) else node:
            yield from walk(child)


def length(text):
    """Slack does not say how it counts emoji, so count them as two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def check_blocks(blocks, surface="message"):
    """Raise Refusal unless Slack would take these blocks on a "message", "modal" or "home"."""
    if not isinstance(blocks, list):
        raise Refusal("invalid_blocks_format")
    most = 50 if surface == "message" else 100
    for i, block in enumerate(_items({"blocks": blocks}, "blocks", "", most, 0)):
        _block(block, f"/blocks/{i}", surface)
    _unique([block.get("block_id") for block in blocks], "/blocks", "block_id")
    markdown = [block["text"] for block in blocks if block["type"] == "markdown"]
    tables = [block for block in blocks if block["type"] == "table"]
    _need(_characters(tables) <= TABLE_TEXT, "/blocks", "too much text in tables")
    if surface == "message":
        _need(len(tables) <= 1, "/blocks", "only one table is known to be allowed")
        grown = sum(len(re.findall(r"(?m)^(#{1,6} |\|? *:?---)", text)) for text in markdown)
        _need(len(blocks) + grown <= most, "/blocks", "markdown expands to more than 50 blocks")
        others = [block for block in blocks if block["type"] != "data_table"]
        if sum(map(length, markdown)) > MARKDOWN_TEXT or _characters(others) > MESSAGE_TEXT:
            raise Refusal("msg_blocks_too_long")


def check_view(view, surface):
    """Raise Refusal unless Slack would take this view as a "modal" or "home"."""
    try:
        _need(isinstance(view, dict) and view.get("type") == surface, "/view", f"type must be {surface}")
        check_blocks(view.get("blocks"), surface)
        for key, most in (("private_metadata", 3000), ("callback_id", 255), ("external_id", 255)):
            _string(view, key, "/view", most, least=0)
        if surface == "modal":
            _text(view, "title", "/view", 24, required=True)
            _text(view, "submit", "/view", 24, required=any(b["type"] == "input" for b in view["blocks"]))
            _text(view, "close", "/view", 24)
    except Refusal as refusal:
        raise Refusal("invalid_arguments", refusal.detail) from None
    if len(json.dumps(view, ensure_ascii=False).encode()) > VIEW_BYTES:
        raise Refusal("view_too_large")


def check_options(owner, path="", most=100, least=0):
    """Check a menu, or an answer to `block_suggestion`, and return its options."""
    if "option_groups" in owner:
        _need("options" not in owner, path, "options and option_groups exclude each other")
        options = []
        for group in _items(owner, "option_groups", path, 100, least):
            _text(group, "label", path, 75, required=True)
            options += _items(group, "options", path, 100)
    else:
        options = _items(owner, "options", path, most, least)
    for i, option in enumerate(options):
        _option(option, f"{path}/options/{i}", owner.get("type"))
    _unique([option["value"] for option in options], path, "option value")
    return options


def _characters(node):
    return sum(length(item["text"]) for item in walk(node) if isinstance(item.get("text"), str))


def _need(holds, path, why):
    if not holds:
        raise Refusal("invalid_blocks", f"{why} [json-pointer:{path}]")


def _unique(values, path, what):
    given = [value for value in values if value is not None]
    _need(len(set(given)) == len(given), path, f"repeated {what} in {given}")


def _items(owner, key, path, most, least=1, of=dict):
    items = owner.get(key)
    fits = isinstance(items, list) and least <= len(items) <= most and all(isinstance(i, of) for i in items)
    _need(fits, f"{path}/{key}", f"must be a list of {least} to {most} items")
    return items


def _string(owner, key, path, most, required=False, least=1):
    if required or key in owner:
        value = owner.get(key)
        fits = isinstance(value, str) and least <= length(value) <= most
        _need(fits, f"{path}/{key}", f"must be a string of {least} to {most} characters")


def _text(owner, key, path, most, required=False, mrkdwn=False):
    if required or key in owner:
        _text_object(owner.get(key), f"{path}/{key}", most, mrkdwn)


def _text_object(text, path, most, mrkdwn):
    kinds = ("plain_text", "mrkdwn") if mrkdwn else ("plain_text",)
    _need(isinstance(text, dict) and text.get("type") in kinds, path, f"must be a text object of {kinds}")
    flag = "verbatim" if text["type"] == "mrkdwn" else "emoji"
    _need(text.keys() <= {"type", "text", flag}, path, "invalid additional property")
    _string(text, "text", path, most, required=True)


def _option(option, path, kind):
    marked = kind in ("checkboxes", "radio_buttons")
    _text(option, "text", path, 75, required=True, mrkdwn=marked)
    _text(option, "description", path, 75, mrkdwn=marked)
    _string(option, "value", path, 75, required=True)


def _block(block, path, surface):
    kind = block.get("type")
    _need(surface in SURFACES.get(kind, ()), path, f"unsupported block type {kind} in a {surface}")
    _need(None not in block.values(), path, "null is not a value")
    _string(block, "block_id", path, 255)
    match kind:
        case "section":
            _text(block, "text", path, 3000, required="fields" not in block, mrkdwn=True)
            for text in _items(block, "fields", path, 10) if "fields" in block else []:
                _text_object(text, f"{path}/fields", 2000, True)
            if "accessory" in block:
                _element(block["accessory"], f"{path}/accessory", surface, IN_SECTION)
        case "header":
            _text(block, "text", path, 150, required=True)
        case "context":
            for item in _items(block, "elements", path, 10):
                if item.get("type") == "image":
                    _image(item, path)
                else:
                    _text_object(item, f"{path}/elements", 3000, True)
        case "actions":
            _elements(block, "elements", path, surface, 25, IN_ACTIONS)
        case "context_actions":
            _elements(block, "elements", path, surface, 5, {"feedback_buttons", "icon_button"})
        case "input":
            _text(block, "label", path, 2000, required=True)
            _text(block, "hint", path, 2000)
            _element(block.get("element"), f"{path}/element", surface, IN_INPUT)
        case "image":
            _image(block, path)
        case "markdown":
            _need(block.get("text") and isinstance(block["text"], str), path, "text must be a string")
        case "rich_text":
            for i, part in enumerate(_items(block, "elements", path, 10**6)):
                _rich(part, f"{path}/elements/{i}")
        case "table":
            _rows(block, path, surface, 1, 100, {"raw_text", "rich_text"})
        case "data_table":
            _string(block, "caption", path, 3000, required=True)
            _rows(block, path, surface, 2, 201, None)
            _need(_characters(block) <= 20_000, path, "more than 20,000 characters")
        case "card":
            for key, most in (("title", 150), ("subtitle", 150), ("body", 200), ("subtext", 200)):
                _text(block, key, path, most, mrkdwn=True)
            if "actions" in block:
                _elements(block, "actions", path, surface, 3, {"button"})
        case "carousel":
            for card in _items(block, "elements", path, 10):
                _need(card.get("type") == "card", path, "a carousel holds cards")
                _block(card, f"{path}/elements", surface)
        case "container":
            _text(block, "title", path, 150)
            for child in _items(block, "child_blocks", path, 10):
                _block(child, f"{path}/child_blocks", surface)
        case "alert":
            _text(block, "text", path, 200, required=True, mrkdwn=True)
        case "plan":
            _items(block, "tasks", path, 50, 0)
        case "data_visualization":
            _string(block, "title", path, 50, required=True)
            for node in walk(block):
                for key, most in (("series", 12), ("segments", 12), ("data", 20)):
                    if key in node:
                        _items(node, key, path, most)


def _image(image, path):
    _string(image, "alt_text", path, 2000, required=True)
    _string(image, "image_url", path, 3000, required="slack_file" not in image)


def _rows(block, path, surface, least, most, kinds):
    for row in _items(block, "rows", path, most, least, of=list):
        for cell in _items({"rows": row}, "rows", path, 20):
            _need(not kinds or cell.get("type") in kinds, path, "unsupported cell type")
            if cell.get("type") == "rich_text":
                _block(cell, f"{path}/rows", surface)
            elif cell.get("type") == "raw_text":
                _string(cell, "text", f"{path}/rows", 20_000, required=True)


def _rich(part, path):
    if part.get("type") == "rich_text_list":
        _need(part.get("style") in ("bullet", "ordered"), path, "style must be bullet or ordered")
        _need(0 <= part.get("indent", 0) <= 8, path, "indent must be 0 to 8")
        for item in _items(part, "elements", path, 10**6):
            _need(item.get("type") == "rich_text_section", path, "a list holds sections")
            _rich(item, path)
        return
    kinds = ("rich_text_section", "rich_text_quote", "rich_text_preformatted")
    _need(part.get("type") in kinds, path, "unsupported rich text type")
    for leaf in _items(part, "elements", path, 10**6):
        _need(leaf.get("type") in RICH_LEAVES, path, "unsupported rich text element")
        _string(leaf, RICH_LEAVES[leaf["type"]], path, 3000 if "url" in leaf else 10**6, required=True)


def _elements(block, key, path, surface, most, allowed):
    for i, element in enumerate(_items(block, key, path, most)):
        _element(element, f"{path}/{key}/{i}", surface, allowed)
    _unique([element.get("action_id") for element in block[key]], path, "action_id")


def _element(element, path, surface, allowed):
    kind = element.get("type") if isinstance(element, dict) else None
    _need(kind in allowed, path, f"unsupported element {kind} here")
    _need(None not in element.values(), path, "null is not a value")
    _need(kind not in MODAL_ONLY or surface == "modal", path, f"{kind} is for modals only")
    _need(kind != "rich_text_input" or surface != "message", path, f"{kind} is not for messages")
    _string(element, "action_id", path, 255)
    _text(element, "placeholder", path, 150)
    if "confirm" in element:
        for key, most in (("title", 100), ("text", 300), ("confirm", 30), ("deny", 30)):
            _text(element["confirm"], key, f"{path}/confirm", most, required=True, mrkdwn=key == "text")
    ranges = {"min_length": (0, 3000), "max_length": (1, 3000), "max_files": (1, 10)}
    for key, (least, most) in (ranges | {"min_lines": (1, 100), "max_lines": (1, 100)}).items():
        _need(least <= element.get(key, least) <= most, path, f"{key} must be {least} to {most}")
    for key, form in (("initial_time", r"([01]\d|2[0-3]):[0-5]\d"), ("initial_date", r"\d{4}-\d\d-\d\d")):
        _need(key not in element or re.fullmatch(form, element[key]), path, f"malformed {key}")
    initial = _items(element, "initial_options", path, 100) if "initial_options" in element else []
    initial = [*initial, element["initial_option"]] if "initial_option" in element else initial
    for option in initial:
        _option(option, f"{path}/initial_option", kind)
    if kind in MAX_OPTIONS or kind.endswith("static_select"):
        options = check_options(element, path, MAX_OPTIONS.get(kind, 100), 1)
        _need(all(option in options for option in initial), path, "an initial option is not an option")
    elif kind == "button":
        _text(element, "text", path, 75, required=True)
        _string(element, "value", path, 2000)
        _string(element, "url", path, 3000)
        _need(element.get("style", "primary") in ("primary", "danger"), path, "unknown style")
    elif kind == "image":
        _image(element, path)
    elif kind.endswith("_input") and kind != "rich_text_input":
        _string(element, "initial_value", path, element.get("max_length", 3000), least=0)
        _need(kind != "number_input" or "is_decimal_allowed" in element, path, "needs is_decimal_allowed")
    elif "timezone" in element:
        try:
            ZoneInfo(element["timezone"])
        except (KeyError, ValueError):
            _need(False, path, "timezone must be an IANA name")
