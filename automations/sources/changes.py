"""What changed between two versions of a text, as a model and a person are shown it."""

from difflib import unified_diff
from itertools import groupby, islice, zip_longest

from automations.support import children
from automations.support.errors import Failure, Invalid
from automations.support.text import clipped

CHANGES = "lines with + were added, lines with - were removed"
MAX_CONTEXT = 160  # characters of an unchanged line: all of a heading or a row, and the start of a paragraph
MAX_LINES_HERE = 200  # so few are compared at once, whatever they hold
LEAD = 40  # characters shown in front of the first that differs


async def changes(before: str, after: str) -> str:
    """Empty if only the spacing differs."""
    if before == after:
        return ""
    if max(before.count("\n"), after.count("\n")) <= MAX_LINES_HERE:
        return compared(before, after)
    try:
        return str(await children.parse(f"{__name__}:compared", before, after))
    except Invalid as error:
        raise Failure(str(error), permanent=True, own=True) from None


def compared(before: str, after: str) -> str:
    old, new = ([" ".join(line.split()) for line in text.splitlines()] for text in (before, after))
    lines = islice(unified_diff([*filter(None, old)], [*filter(None, new)], lineterm=""), 2, None)
    return "\n".join(map(_shown, lines))


def replacements(changed: str, size: int) -> list[tuple[str, str, str]]:
    """The result of `changes` as the line above, before and after, each cut to `size` around where they differ."""
    found, above = [], ""
    for differs, group in groupby(changed.split("\n"), lambda line: line.startswith(("+", "-"))):
        lines = list(group)
        if not differs:
            above = lines[-1][2:]
            continue
        old, new = ([line[2:] for line in lines if line[0] == sign] for sign in "-+")
        pairs = zip(old, new, strict=True) if len(old) == len(new) else [(" · ".join(old), " · ".join(new))]
        for was, now in pairs:
            first = next((at for at, pair in enumerate(zip_longest(was, now)) if pair[0] != pair[1]), 0)
            start = first - LEAD if max(len(was), len(now)) > size else 0
            was, now = (f"…{text[start:]}" if start > 0 else text for text in (was, now))
            found.append((above, clipped(was, size), clipped(now, size)))
            above = ""
    return found


def _shown(line: str) -> str:
    if line.startswith("@@"):
        return "…"
    sign, text = line[0], line[1:]
    return f"  {text[:MAX_CONTEXT]}…" if sign == " " and len(text) > MAX_CONTEXT else f"{sign} {text}"
