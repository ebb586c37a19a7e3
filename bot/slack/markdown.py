"""Untrusted text as Slack blocks that are formatted, within Slack's limits, and notify nobody.

Results are rich text, not markdown blocks: those turn `<!here>` into a real broadcast, grow into an
unknown number of blocks, and are refused in App Home and modals. In rich text a mention is an element
of its own, which this module never writes.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal

from bot.slack.markup import escaped
from bot.slack.outline import EMOJI, Line, Part, Span, outline

Block = dict[str, Any]
Surface = Literal["message", "home", "modal"]

# Slack refuses a message at about 13,200 characters; the rest is for the caller's blocks.
PAGE_SIZE = 8_000
# A message holds 50 blocks, and the caller may add four.
PAGE_BLOCKS = 46
# Up to about a screenful is posted whole.
COMFORTABLE_SIZE = 4_000
_FIGURE = re.compile(r"[-+−]?[$€£¥]?\d[\d,.]*(?:%| \S+)?")
# How much of a longer result stands in the channel.
FIRST_SIZE = 1_500
# A longer line may break across pages.
LINE_SIZE = 1_000
# Charged for each span and cell, so that a page of tiny ones stays far below a view's 250 kB.
SPAN_COST = 6
# Slack's limits for a table, a header, a list and a section.
TABLE_ROWS, TABLE_COLUMNS, HEADER_SIZE, MAX_INDENT, SECTION_SIZE = 100, 20, 150, 8, 3_000
# A page must hold the header and a row, and repeating the header must not swamp the rows.
ROW_SIZE, HEADER_ROW_SIZE = 3_000, 1_000

JOINER = "\u2060"
# Slack links a bare @name or @here. Addresses and URL paths are left whole, unless they could broadcast.
BARE_MENTION = re.compile(r"(?<![A-Za-z0-9/])@(?=\w)|(?<=/)@(?=(?i:here|channel|everyone))")
MENTION_MARKUP = re.compile(r"<(?=@[UW]|#[CG]|!(?:here|channel|everyone|group|subteam|date))")
SURROGATE = re.compile("[\ud800-\udfff]")


def inert(text: str) -> str:
    """Text for mrkdwn or a message's fallback that shows as written and cannot mention anyone.

    It grows, so measure it against Slack's limits afterwards.
    """
    return escaped(BARE_MENTION.sub(f"@{JOINER}", _encodable(text)))


def pages(markdown: str, *, first_limit: int = FIRST_SIZE, surface: Surface = "message") -> list[list[Block]]:
    """The blocks of one message or, for a long text, of a short post and the pages of its thread.

    `first_limit` bounds the characters of that short post, unless its first line or row is longer; pass
    PAGE_SIZE for even pages. A view has room for one page. Blank text gives no pages. Post with
    `unfurl_links` and `unfurl_media` off.
    """
    parts = [fitted for part in outline(_encodable(markdown)) if (fitted := _fit(part, surface)).lines]
    # A link's address counts towards Slack's limit, but takes no room on the screen.
    lines = [line for part in parts for line in part.lines]
    hidden = sum(
        len(span.url) for line in lines for cell in line.cells for span in cell if span.url != span.text
    )
    stretch = 1 + hidden / max(_size(lines) - hidden, 1)
    first_limit = min(round(first_limit * stretch), PAGE_SIZE)
    packed = _pack(parts, max(first_limit, min(round(COMFORTABLE_SIZE * stretch), PAGE_SIZE)))
    if len(packed) > 1:
        packed = _pack(parts, first_limit)
    return [[_block(part) for part in page] for page in packed]


def plain_pages(text: str) -> list[list[Block]]:
    """The text as written, one plain section a page, for when Slack refuses something richer."""
    pieces = _cut(_defused(_encodable(text)), SECTION_SIZE)
    return [[{"type": "section", "text": _plain(piece)}] for piece in pieces if piece.strip()]


def literal(spans: list[Span]) -> list[Block]:
    """Text exactly as written, in blocks of at most a page each."""
    line = Line([[replace(span, text=_encodable(span.text)) for span in spans]])
    fitted = _fit(Part("text", [line]), "message")
    return [_block(part) for page in _pack([fitted], PAGE_SIZE) for part in page]


def plain_text(text: str) -> Block:
    return _plain(_defused(_encodable(text)))


def _encodable(text: str) -> str:
    return SURROGATE.sub("\ufffd", text)


def _defused(text: str) -> str:
    """Slack shows these as text already; the joiner keeps that true wherever they are copied or quoted."""
    return MENTION_MARKUP.sub(f"<{JOINER}", text)


def width(text: str) -> int:
    """Slack does not say how it counts emoji, so count them as two."""
    return len(text.encode("utf-16-le")) // 2


def head(text: str, size: int) -> str:
    """As much of the text as has this width."""
    return text.encode("utf-16-le")[: size * 2].decode("utf-16-le", "ignore")


def _span_size(span: Span) -> int:
    return width(_defused(span.text)) + len(span.url) + SPAN_COST


def _size(lines: Iterable[Line]) -> int:
    return sum(SPAN_COST + sum(map(_span_size, cell)) for line in lines for cell in line.cells)


def _cut(text: str, size: int) -> Iterator[str]:
    """Pieces of at most `size`, ending at a line or word where there is one."""
    start = 0
    while start < len(text):
        end = start + size
        if width(text[start:end]) > size:
            end = start + size // 2
        if end < len(text):
            end = text.rfind("\n", (start + end) // 2, end) + 1 or text.rfind(" ", start + 1, end) + 1 or end
        yield text[start:end]
        start = end


def _fit(part: Part, surface: Surface) -> Part:
    """The part in a form that this surface allows, with no line too long for a page."""
    if part.kind == "table":
        header, *rows = part.lines
        small = _size([header]) <= HEADER_ROW_SIZE and all(_size([row]) <= ROW_SIZE for row in rows)
        if small and surface != "modal" and len(header.cells) <= TABLE_COLUMNS:
            return part
        part = Part("list", list(_rows_as_items(header, rows)))
    if part.kind != "rule" and not any(span.text.strip() for line in part.lines for span in line.cells[0]):
        return Part("text")
    return replace(part, lines=[piece for line in part.lines for piece in _wrap(line)])


def _rows_as_items(header: Line, rows: list[Line]) -> Iterator[Line]:
    """A table that Slack cannot draw: each row is an item, with its cells under their column names."""
    labelled = _size([header]) <= HEADER_ROW_SIZE and rows
    labels = [[*cell, Span(": ")] if cell and labelled else [] for cell in header.cells]
    for row in rows if labelled else [header, *rows]:
        for column, (label, cell) in enumerate(zip(labels, row.cells, strict=True)):
            # The first row names every column, even those that it leaves blank.
            if cell or (label and row is rows[0]):
                yield Line([[*label, *cell]], indent=min(column, 1))


def _wrap(line: Line) -> Iterator[Line]:
    piece, size = replace(line, cells=[[]]), 0
    for whole in line.cells[0]:
        for text in [whole.text] if whole.url else _cut(whole.text, LINE_SIZE):
            span = replace(whole, text=text)
            if size and size + _span_size(span) > LINE_SIZE:
                yield piece
                piece, size = replace(line, cells=[[]], continues=True), 0
            piece.cells[0].append(span)
            size += _span_size(span)
    yield piece


def _pack(parts: list[Part], first_limit: int) -> list[list[Part]]:
    packed: list[list[Part]] = [[]]
    room = first_limit

    def turn_page() -> None:
        nonlocal room
        page = packed[-1]
        stranded = len(page) > 1 and _is_heading(page[-1])
        packed.append([page.pop()] if stranded else [])
        room = PAGE_SIZE - sum(_size(part.lines) for part in packed[-1])

    for part in parts:
        page, size, is_table = packed[-1], _size(part.lines), part.kind == "table"
        header, lines = (part.lines[:1], part.lines[1:]) if is_table and part.lines[1:] else ([], part.lines)
        half_full = room < (PAGE_SIZE if packed[1:] else first_limit) // 2
        # Slack once allowed a single table in a message, and may still.
        second_table = is_table and any(other.kind == "table" for other in page)
        keep_whole = half_full and room < size <= PAGE_SIZE
        if page and (len(page) >= PAGE_BLOCKS or second_table or keep_whole):
            turn_page()
        shown = None
        for line in lines:
            cost = _size([line] if shown else [*header, line])
            if packed[-1] and (cost > room or (shown and is_table and len(shown.lines) >= TABLE_ROWS)):
                turn_page()
                shown, cost = None, _size([*header, line])
            if not shown:
                shown = replace(part, lines=[*header])
                packed[-1].append(shown)
            shown.lines.append(line)
            room -= cost
    return packed if parts else []


def _is_heading(part: Part) -> bool:
    """A short bold line, which belongs with what follows it."""
    short = part.kind in ("heading", "text") and len(part.lines) == 1 and _size(part.lines) <= LINE_SIZE
    return short and all("bold" in span.styles for span in part.lines[0].cells[0])


def _aligned(rows: list[Line], at: int) -> Block:
    """A column that is mostly figures stands on the right, so that their digits line up."""
    cells = ["".join(span.text for span in cell) for row in rows for cell in row.cells[at : at + 1]]
    return {"align": "right"} if 2 * sum(bool(_FIGURE.fullmatch(cell)) for cell in cells) > len(cells) else {}


def _block(part: Part) -> Block:
    if part.kind == "rule":
        return {"type": "divider"}
    if part.kind == "table":
        rows = [[_rich([_section(cell)]) for cell in line.cells] for line in part.lines]
        settings = [{"is_wrapped": True} | _aligned(part.lines[1:], at) for at in range(len(rows[0]))]
        return {"type": "table", "rows": rows, "column_settings": settings}
    if part.kind == "list":
        return _rich(_lists(part))
    spans: list[Span] = []
    for i, line in enumerate(part.lines):
        spans += line.cells[0] if line.continues or not i else [Span("\n"), *line.cells[0]]
    if part.kind == "heading" and not any(span.url for span in spans):
        text = _defused("".join(span.text for span in spans))
        if text.strip() and width(text) <= HEADER_SIZE:
            return {"type": "header", "text": _plain(text)}
    return _rich([_section(spans, {"quote": "quote", "code": "preformatted"}.get(part.kind, "section"))])


def _lists(part: Part) -> list[Block]:
    """Slack has no nested lists, only runs of items that share an indent."""
    items: list[Line] = []
    for line in part.lines:
        if line.continues and items:
            items[-1].cells[0] += line.cells[0]
        else:
            items.append(replace(line, cells=[[*line.cells[0]]]))
    runs: list[Block] = []
    following = None
    for item in items:
        if item.continues:
            runs.append(_section(item.cells[0]))
            continue
        if (item.indent, item.number) != following:
            style = "bullet" if item.number is None else "ordered"
            runs.append({"type": "rich_text_list", "style": style, "indent": min(item.indent, MAX_INDENT)})
            runs[-1] |= {"elements": [], "border": int(part.quoted)}
            if item.number and item.number > 1:
                runs[-1]["offset"] = item.number - 1
        runs[-1]["elements"].append(_section(item.cells[0]))
        following = (item.indent, None if item.number is None else item.number + 1)
    return runs


def _section(spans: list[Span], kind: str = "section") -> Block:
    joined: list[Span] = []
    for span in spans:
        plain = not span.url and EMOJI not in span.styles
        if joined and plain and not joined[-1].url and span.styles == joined[-1].styles:
            joined[-1] = Span(joined[-1].text + span.text, span.styles)
        else:
            joined.append(span)
    # Slack refuses an empty section, as in a blank cell.
    return {"type": f"rich_text_{kind}", "elements": [_element(span) for span in joined or [Span(" ")]]}


def _element(span: Span) -> Block:
    if EMOJI in span.styles:  # by name, so that Slack draws a workspace's own too
        return {"type": "emoji", "name": span.text.strip(":")}
    element: Block = {"type": "link", "url": span.url} if span.url else {"type": "text"}
    element["text"] = _defused(span.text)
    if span.styles:
        element["style"] = dict.fromkeys(sorted(span.styles), True)
    return element


def _rich(elements: list[Block]) -> Block:
    return {"type": "rich_text", "elements": elements}


def _plain(text: str) -> Block:
    return {"type": "plain_text", "text": text}
