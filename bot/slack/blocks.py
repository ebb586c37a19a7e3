"""A card as Slack blocks. Nothing in its rows is ever shortened, and only its `mentions` notify anyone."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from automations.model.execution.opening import opening_words
from automations.model.execution.results import File
from automations.model.messaging.card import Button, Card, Row, details_button
from automations.model.messaging.words import counted
from automations.support.text import clipped
from bot.slack import markdown, markup
from bot.slack.markdown import HEADER_SIZE, JOINER, PAGE_SIZE, Block, Surface, inert, plain_text, width
from bot.slack.outline import Span, linked

# Slack refuses a message at about 13,200 characters or 50 blocks.
MESSAGE_SIZE, MESSAGE_BLOCKS = 11_500, 50
# Slack's limits for a section's fields, a context or actions block, a button and its question.
FIELDS, CONTEXT_SIZE, BUTTONS, LABEL_SIZE, QUESTION_SIZE = 10, 2_000, 25, 75, 300
CONFIRM_SIZE = 30
MENTIONS = 100  # in one section, at about 15 characters each
SHORT_ROW = 160  # a longer row reads badly in half the width
NOTIFICATION_SIZE = 300
FOOTER_SIZE = 70  # a longer line wraps in a thread's pane

REPLY = "Reply to @Daybook about it"
MORE_IN_THREAD = "Continued in the thread."
MORE_ELSEWHERE = "This is the beginning. The rest does not fit here."
DOT = " · "
WARNING = "⚠️ "
# Slack has no way to escape these in mrkdwn, so text that has them is sent as rich text.
FORMATTING = re.compile(r"(?s)([*_~`]).*\1|://|:[\w+-]+:")
BOLD, ITALIC, STRUCK = frozenset({"bold"}), frozenset({"italic"}), frozenset({"strike"})


def card_messages(card: Card) -> list[list[Block]]:
    """The blocks of each message. The first stands where the card is sent, and the rest in its thread.

    Buttons that decide something come after all that they decide on. Others stay on a long result's short post.
    """
    first, *rest = markdown.pages(card.markdown) or [[]]
    deciding = any(button.style == "primary" for button in card.buttons)
    footer = _footer(card.footer)
    if card.about and not deciding:
        footer = _result_footer(card)
        card = card.but(buttons=(*card.buttons, details_button("run", card.about))) if card.brief else card
    buttons = _buttons(card.buttons)
    groups = [[block] for block in _head(card)]
    lead = _packed([*groups, first, footer + ([] if deciding else buttons)])
    messages = lead + rest
    if deciding:
        messages[-1:] = _packed([*messages[-1:], buttons])
    if len(messages) > 1:
        messages[0].append(_context(MORE_IN_THREAD))
    return messages or [[_context("(Nothing to show.)")]]


def card_blocks(card: Card, surface: Surface = "message") -> list[Block]:
    """The card in one piece, for a view. That has room for one page of `markdown`, and says if there is more."""
    first, *rest = markdown.pages(card.markdown, first_limit=PAGE_SIZE, surface=surface) or [[]]
    more = [_context(MORE_ELSEWHERE)] if rest else []
    return [*_head(card), *first, *more, *_footer(card.footer), *_buttons(card.buttons)]


def notification(card: Card, part: int, blocks: list[Block]) -> str:
    """A message's `text`, which is what notifications and screen readers use."""
    heading = "" if part else ": ".join(filter(None, [card.title, card.status]))
    if heading and (opening := opening_words(card.markdown, NOTIFICATION_SIZE)):
        heading += f": {opening}"
    words = " ".join((heading or _words([b for b in blocks if not _is_mentions(b)])).split())
    mentions = [block["text"]["text"] for block in blocks if _is_mentions(block)]
    text = inert(_clipped(words, NOTIFICATION_SIZE)).replace("://", f":{JOINER}//")
    return " ".join([*mentions[:1], text]).strip() or "Daybook"


def plainer(blocks: list[Block]) -> list[Block]:
    """The same words, mentions and buttons without formatting, for when Slack refuses the blocks."""
    words = _words([block for block in blocks if not _is_mentions(block)])
    sections = [section for page in markdown.plain_pages(words) for section in page]
    return [*filter(_is_mentions, blocks), *sections, *(b for b in blocks if b["type"] == "actions")]


def without_links(node: Any) -> Any:
    """Blocks with their links written out. `chat.update` has no way to turn previews off."""
    if isinstance(node, list):
        return [without_links(item) for item in node]
    if not isinstance(node, dict):
        return node
    if node.get("type") == "link":
        return {"type": "text", "text": _words([node])}
    return {key: without_links(value) for key, value in node.items()}


def _head(card: Card) -> Iterator[Block]:
    title = " ".join(card.title.split())
    if title and width(plain_text(title)["text"]) <= HEADER_SIZE:
        yield {"type": "header", "text": plain_text(title)}
    else:
        yield from markdown.literal([Span(title, BOLD)])
    people = [
        f"<{'!subteam^' if one.is_group else '@'}{one.id}>" for one in card.mentions if one.id.isalnum()
    ]
    for start in range(0, len(people), MENTIONS):
        yield {"type": "section", "text": _mrkdwn(" ".join(people[start : start + MENTIONS]))}
    yield from markdown.literal(list(linked(card.status, ITALIC if card.rows else frozenset())))
    for short, group in groupby(card.rows_in_view, _is_short):
        rows = list(group)
        if short:
            fields = [_mrkdwn(f"*{inert(row.label)}*\n{inert(row.text)}") for row in rows]
            for start in range(0, len(fields), FIELDS):
                yield {"type": "section", "fields": fields[start : start + FIELDS]}
        else:
            for row in rows:
                yield from markdown.literal(list(_spans(row)))


def _is_short(row: Row) -> bool:
    text = f"*{row.label}\n{row.text}"
    simple = row.label.strip() and row.before is None and not row.warning
    return bool(simple and len(text) <= SHORT_ROW and not FORMATTING.search(text))


def _spans(row: Row) -> Iterator[Span]:
    if row.warning:
        yield Span(WARNING)
    if row.label:
        yield Span(row.label, BOLD)
        yield Span("\n")
    if row.before is not None:
        yield Span(row.before, STRUCK)
        yield Span(" → " if len(row.before + row.text) <= SHORT_ROW else "\n→ ")
    yield from linked(row.text, frozenset())


def _result_footer(card: Card) -> list[Block]:
    """One short line. Whatever else a reader has to know, such as what was not read, stands above it in full."""
    lines = (card.brief, *card.footer[1:]) if card.brief else card.footer
    short = lines[:1] if lines and len(f"{lines[0]}{DOT}{REPLY}") <= FOOTER_SIZE else ()
    return [*_footer((*lines[len(short) :], _in_the_thread(card.files))), *_footer((*short, REPLY))]


def _in_the_thread(files: tuple[File, ...]) -> str:
    """Nothing else in the channel shows that a post has a chart or a file."""
    what = files[0].name if len(files) == 1 else counted(len(files), "file")
    return f"In the thread: {what}" if files else ""


def _footer(lines: tuple[str, ...]) -> list[Block]:
    text = DOT.join(line for line in lines if line.strip())
    if "://" in text or width(text) > CONTEXT_SIZE:
        return markdown.literal(list(linked("\n".join(lines), ITALIC)))
    return [_context(text)] if text else []


def _buttons(buttons: tuple[Button, ...]) -> list[Block]:
    elements = [_button(button, number) for number, button in enumerate(buttons)]
    starts = range(0, len(elements), BUTTONS)
    return [{"type": "actions", "elements": elements[start : start + BUTTONS]} for start in starts]


def _button(button: Button, number: int) -> Block:
    element: Block = {
        "type": "button",
        "action_id": f"card:{button.action}:{number}",
        "text": plain_text(_clipped(button.label, LABEL_SIZE)),
    }
    style = {"style": button.style} if button.style else {}
    if button.value:
        element["value"] = button.value
    if button.confirm:
        element["confirm"] = {
            "title": plain_text("Are you sure?"),
            "text": plain_text(_clipped(button.confirm, QUESTION_SIZE)),
            "confirm": plain_text(_clipped(button.label, CONFIRM_SIZE)),
            "deny": plain_text("Back"),
            **style,
        }
    return element | style


def _packed(groups: list[list[Block]]) -> list[list[Block]]:
    """Messages that keep each group whole, with room for one more block."""
    messages: list[list[Block]] = []
    used = 0
    for group in filter(None, groups):
        size = width(markup.blocks_markup(group))
        if not messages or used + size > MESSAGE_SIZE or len(messages[-1]) + len(group) >= MESSAGE_BLOCKS:
            messages.append([])
            used = 0
        messages[-1] += group
        used += size
    return messages


def _clipped(text: str, size: int) -> str:
    return clipped(str(plain_text(text)["text"]), size)


def _words(blocks: list[Block]) -> str:
    return markup.plain(markup.blocks_markup(blocks), {})


def _is_mentions(block: Block) -> bool:
    return bool(block["type"] == "section" and block.get("text", {}).get("type") == "mrkdwn")


def _context(text: str) -> Block:
    return {"type": "context", "elements": [plain_text(text)]}


def _mrkdwn(text: str) -> Block:
    return {"type": "mrkdwn", "text": text, "verbatim": True}
