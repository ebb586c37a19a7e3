"""The start of a result as one plain line, for lists."""

from functools import cache
from typing import TYPE_CHECKING

from automations.model.execution.evidence import uncited
from automations.support.text import shortened

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

MAX_PARSED = 1_000  # characters: room for a line's words and their markup, and quick however long the result
_WORDS = ("text", "code_inline", "image")


def opening_words(markdown: str, size: int) -> str:
    """Its words without their markup, with a dot between headings, items and paragraphs."""
    whole = uncited(markdown)
    blocks = [
        "".join(one.content if one.type in _WORDS else " " * ("break" in one.type) for one in block.children)
        if block.children
        else block.content
        for block in _parser().parse(whole[:MAX_PARSED])
    ]
    line = " · ".join(filter(None, map(str.strip, blocks)))
    return shortened(f"{line}…" if len(whole) > MAX_PARSED else line, size)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt  # most commands show no result

    from automations.support.emoji import draw_emoji

    return MarkdownIt("commonmark", {"html": False}).use(draw_emoji).enable(["table", "strikethrough"])
