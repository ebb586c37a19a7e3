"""Dividing a text that is too long for one of Slack's inputs."""

import re

from bot.slack.markdown import head, width
from bot.slack.views.elements import TEXT_SIZE

PIECE_SIZE = 2_500  # of a text that needs several inputs: each keeps some room for typing
_NOT_SPACE = re.compile(r"\S")


def pieces_of(text: str) -> list[tuple[str, str]]:
    """(gap, piece) pairs that join up to the text. Slack may trim an input, so white space goes in the gaps."""
    if width(text) <= TEXT_SIZE:
        return [("", text)]
    pieces, at = [], 0
    while at < len(text):
        start = _NOT_SPACE.search(text, at)
        if not start:
            break
        gap = text[at : start.start()]
        piece = head(text[at + len(gap) : at + len(gap) + PIECE_SIZE], PIECE_SIZE)
        if at + len(gap) + len(piece) < len(text):
            half = len(piece) // 2
            breaks = (piece.rfind(space, half) for space in "\n ")
            piece = piece[: next((end for end in breaks if end > 0), len(piece))]
        piece = piece.rstrip()
        at += len(gap) + len(piece)
        pieces.append((gap, piece))
    return pieces or [("", "")]
