"""Fitting material to a model's context, by dividing it and never by cutting it."""

import re
from collections.abc import Iterable, Iterator

from automations.sources.material import Piece, tokens

_TAG = re.compile(r"<(?=\s*/?\s*material)", re.IGNORECASE)


def fenced(pieces: Iterable[Piece]) -> str:
    """The pieces as data: nothing inside one can close its tag."""
    bodies = ("\n".join([f"{piece.title}:", *piece.lines]) for piece in pieces)
    text = "\n\n".join(f"<material>\n{_TAG.sub('‹', body)}\n</material>" for body in bodies)
    return text.encode(errors="replace").decode()  # a provider's JSON can hold half of a surrogate pair


def divided(pieces: Iterable[Piece], room: int) -> list[list[Piece]]:
    """All the pieces' text, in order, in parts of at most about `room` tokens."""
    parts: list[list[Piece]] = [[]]
    used = 0
    for piece in pieces:
        heading = tokens(fenced([Piece(piece.title, [])]))
        current = None
        for line in _short_lines(piece.lines, max(1, (room - heading) // 2)):
            if used and used + tokens(line) + (0 if current else heading) > room:
                parts.append([])
                current, used = None, 0
            if current is None:
                parts[-1].append(current := Piece(piece.title, []))
                used += heading
            current.lines.append(line)
            used += tokens(line)
    return parts


def _short_lines(lines: list[str], characters: int) -> Iterator[str]:
    for line in lines:
        start = 0
        while len(line) - start > characters:
            # At a space where there is one, so that no name or number is read as two.
            end = line.rfind(" ", start + characters // 2, start + characters) + 1 or start + characters
            yield line[start:end]
            start = end
        yield line[start:]
