"""What changed between two versions of a text, as a model is shown it."""

import asyncio
from difflib import unified_diff
from itertools import islice

CHANGES = "lines with + were added, lines with - were removed"
MAX_CONTEXT = 160  # characters of an unchanged line: all of a heading or a row, and the start of a paragraph


async def changes(before: str, after: str) -> str:
    """Empty if only the spacing differs."""

    def compared() -> str:
        old, new = ([" ".join(line.split()) for line in text.splitlines()] for text in (before, after))
        lines = islice(unified_diff([*filter(None, old)], [*filter(None, new)], lineterm=""), 2, None)
        return "\n".join(map(_shown, lines))

    return "" if before == after else await asyncio.to_thread(compared)


def _shown(line: str) -> str:
    if line.startswith("@@"):
        return "…"
    sign, text = line[0], line[1:]
    return f"  {text[:MAX_CONTEXT]}…" if sign == " " and len(text) > MAX_CONTEXT else f"{sign} {text}"
