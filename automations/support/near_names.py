"""The names that someone may have meant, when the one that they gave is not there."""

from difflib import SequenceMatcher
from heapq import nlargest

LIKENESS = 0.6
LONGEST = 60  # characters compared; the work grows with their square
SHORTEST_WORD = 3
CANDIDATES = 20  # some will turn out to be hidden from whoever asks
OFFERED = 3


def nearest(given: str, names: dict[str, str]) -> list[str]:
    """The ids of names that are spelt much like it or share a word with it, the likeliest first."""
    given = given.casefold()[:LONGEST]
    words = {word for word in given.split() if len(word) >= SHORTEST_WORD}
    matcher, scores = SequenceMatcher(b=given), {}
    for id, name in names.items():
        matcher.set_seq1(name := name.casefold()[:LONGEST])
        shared = any(word in name for word in words)
        if shared or (matcher.quick_ratio() >= LIKENESS and matcher.ratio() >= LIKENESS):
            scores[id] = matcher.ratio()
    return nlargest(CANDIDATES, scores, key=scores.__getitem__)


def did_you_mean(names: list[str]) -> str:
    """A sentence to add to a refusal, or nothing."""
    offered = [f'"{name}"' for name in dict.fromkeys(names)][:OFFERED]
    return f" Did you mean {' or '.join(offered)}?" if offered else ""
