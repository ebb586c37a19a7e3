"""Block Kit's small parts, each kept within Slack's limits."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from automations.support.text import clipped
from bot.slack.blocks import QUESTION_SIZE
from bot.slack.markdown import HEADER_SIZE, JOINER, Block, inert
from bot.slack.outline import outline

# Slack's limits.
TEXT_SIZE, OPTION_SIZE, MAX_OPTIONS = 3_000, 75, 100
# Escaping can make a character five, and a line may hold two such texts.
LITERAL_SIZE = 255
DIVIDER: Block = {"type": "divider"}
_MARK = re.compile(r"[*_~`]")


def literal(text: str, size: int = LITERAL_SIZE) -> str:
    """Anyone's text as one line of mrkdwn that neither formats nor mentions."""
    return _MARK.sub(rf"{JOINER}\g<0>{JOINER}", inert(clipped(" ".join(text.split()), size)))


def excerpt(markdown: str, size: int = LITERAL_SIZE) -> str:
    """The words of some Markdown, which may have been cut short, as `literal` gives them."""
    cells = (cell for part in outline(markdown[: size * 2]) for line in part.lines for cell in line.cells)
    return literal(" ".join("".join(span.text for span in cell) for cell in cells).replace("**", ""), size)


def plain(text: str, size: int = TEXT_SIZE) -> Block:
    return {"type": "plain_text", "text": clipped(text, size), "emoji": False}


def marked(text: str) -> Block:
    return {"type": "mrkdwn", "text": clipped(text, TEXT_SIZE), "verbatim": True}


def header(text: str) -> Block:
    return {"type": "header", "text": plain(text, HEADER_SIZE)}


def section(mrkdwn: str, accessory: Block | None = None) -> Block:
    return {"type": "section", "text": marked(mrkdwn), **({"accessory": accessory} if accessory else {})}


def context(*parts: str | None) -> Block:
    return {"type": "context", "elements": [marked("  ·  ".join(filter(None, parts)))]}


def warning(text: str) -> Block:
    return section(f"⚠️ {literal(text, TEXT_SIZE)}")


def actions(*elements: Block | None) -> list[Block]:
    """A row of controls, or nothing if there are none. Slack wants their ids to differ."""
    present = [{**one, "action_id": f"{one['action_id']}:{n}"} for n, one in enumerate(elements) if one]
    return [{"type": "actions", "elements": present}] if present else []


def button(
    label: str, action: str, value: str = "", *, style: str | None = None, ask: str | None = None
) -> Block:
    element = {"type": "button", "text": plain(label, OPTION_SIZE), "action_id": f"view:{action}"}
    extras = {"value": value, "style": style, "confirm": ask and _question(label, ask, style)}
    return element | {key: extra for key, extra in extras.items() if extra}


def option(label: str, value: str) -> Block:
    return {"text": plain(label, OPTION_SIZE), "value": value}


def menu(action: str, choices: Mapping[str, str], chosen: str | None = None) -> Block:
    """`choices` maps values to labels."""
    options = [option(label, value) for value, label in choices.items()]
    initial = (
        {"initial_option": option(choices[chosen], chosen)}
        if chosen is not None and chosen in choices
        else {}
    )
    return {"type": "static_select", "action_id": f"view:{action}", "options": options, **initial}


def field(id: str, label: str, element: Block, *, hint: str = "", optional: bool = False) -> Block:
    block = {"type": "input", "block_id": id, "label": plain(label), "element": element, "optional": optional}
    return block | ({"hint": plain(hint)} if hint else {})


def modal(
    title: str, blocks: Iterable[Block], *, submit: str = "", callback: str = "", state: str = ""
) -> Block:
    view = {
        "type": "modal",
        "title": plain(title),
        "close": plain("Cancel" if submit else "Close"),
        "blocks": list(blocks),
    }
    extras = {"submit": submit and plain(submit), "callback_id": callback, "private_metadata": state}
    return view | {key: extra for key, extra in extras.items() if extra}


def entered(state: Mapping[str, Any]) -> Any:
    """What a control holds: a string, a list of strings, or None. Options give their values, files their ids."""
    for key, value in state.items():
        if key in ("value", "files") or key.startswith("selected_"):
            return [_bare(item) for item in value] if isinstance(value, list) else _bare(value)
    return None


def entries(view: Mapping[str, Any]) -> dict[str, Any]:
    """What each input of a view holds, by its block's id."""
    values = view.get("state", {}).get("values", {})
    return {block: entered(state) for block, controls in values.items() for state in controls.values()}


def _bare(value: Any) -> Any:
    return value.get("value", value.get("id")) if isinstance(value, dict) else value


def _question(label: str, text: str, style: str | None) -> Block:
    question = {
        "title": plain(f"{label}?"),
        "text": plain(text, QUESTION_SIZE),
        "confirm": plain(label),
        "deny": plain("Not now"),
    }
    return question | ({"style": style} if style else {})
