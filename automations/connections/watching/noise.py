"""Which differences between two readings of a page are noise: by their wording, or as the page has shown."""

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta
from difflib import SequenceMatcher
from itertools import pairwise

from automations.connections.watching import figures
from automations.connections.watching.figures import Figure, shape
from automations.connections.watching.views import Learned, Sifted
from automations.connections.watching.vocabulary import FILLER, MONEY, PRICE, matters, stems
from automations.support.text import shortened

RISES_TO_LEARN = 3  # checks in a row, the last of which is still reported
SMALLEST_COUNTER = 100  # a smaller number that keeps rising is more likely to be news
MAX_REMEMBERED = 200
MAX_QUOTED = 60
NEIGHBOURS = 2  # lines on each side of a number, in which a currency makes it a price


def sift(
    before: list[str],
    now: list[str],
    elapsed: timedelta,
    asked: str | None,
    learned: Learned,
    again: Sequence[list[str]] = (),
) -> Sifted:
    """`again` has readings made straight after `now`. With no `asked`, no counter is ignored or learned."""
    words = None if asked is None else stems(asked) - FILLER
    settled, ignored, rises, fresh = list(before), list[str](), dict[str, int](), list[str]()
    shapes = {line: shape(line) for line in {*before, *now}}
    for old, new in _matched([shapes[line] for line in before], [shapes[line] for line in now]):
        if before[old] == now[new]:
            continue
        above = now[new - 1] if new else ""
        pairs = zip(figures.figures(before[old], above), figures.figures(now[new], above), strict=False)
        moved = [(a, b) for a, b in pairs if a.text != b.text]
        unexplained = [pair for pair in moved if not figures.moved_by_itself(*pair, elapsed, words)]
        quiet = bool(moved) and not unexplained
        if unexplained and _may_learn(now, new, words) and all(_rose(*pair) for pair in unexplained):
            key = f"{shapes.get(above, '')[-figures.NEAR :]}\n{shapes[now[new]]}"
            rises[key] = min(learned.rises.get(key, 0), RISES_TO_LEARN) + 1
            quiet = rises[key] > RISES_TO_LEARN
            fresh += [now[new]] if rises[key] == RISES_TO_LEARN else []
        if quiet:
            settled[old] = now[new]
            ignored.append(now[new])
    rotating = dict.fromkeys(learned.rotating)
    for other in [None, *again] if words is not None else ():
        for olds, news, seen in list(_rotations(settled, now, other, set(rotating)))[::-1]:
            if all(_may_learn(now, index, words) for index in news) and not any(map(matters, seen)):
                settled[olds.start : olds.stop] = now[news.start : news.stop]
                ignored += now[news.start : news.stop]
                rotating |= dict.fromkeys(seen)
    # A counter that stands still for one check is still a counter.
    known = {key: n for key, n in learned.rises.items() if n >= RISES_TO_LEARN}
    learned = Learned(
        rises=dict(list((known | rises).items())[-MAX_REMEMBERED:]),
        rotating=tuple(rotating)[-MAX_REMEMBERED:],
    )
    return Sifted(before=settled, ignored=ignored, learned=learned, newly_learned=fresh)


def ignorable(lines: list[str], asked: str | None) -> list[str]:
    """The figures that a watch lets pass from its first day, each with the words beside it."""
    words = None if asked is None else stems(asked) - FILLER
    return [
        f"“{figure.text}”" if figure.text == line else f"“{figure.text}” in “{shortened(line, MAX_QUOTED)}”"
        for above, line in pairwise(["", *lines])
        for figure in figures.figures(line, above)
        if figures.could_move_by_itself(figure, words)
    ]


def _matched(old: list[str], new: list[str]) -> Iterator[tuple[int, int]]:
    if old == new:
        yield from ((index, index) for index in range(len(old)))
        return
    for a, b, size in SequenceMatcher(None, old, new).get_matching_blocks():
        yield from ((a + step, b + step) for step in range(size))


def _may_learn(lines: list[str], index: int, asked: set[str] | None) -> bool:
    line, above = lines[index], lines[index - 1] if index else ""
    if asked is None or len(lines) == 1:
        return False
    labelled = f"{above} {line}" if len(above) <= figures.NEAR and len(line) <= figures.NEAR else line
    if matters(labelled) or stems(labelled) & asked or re.search(r"\d[.,]\d\d?\b(?![.,:]\d)|\d ?%", line):
        return False
    nearby = " ".join([*lines[max(0, index - NEIGHBOURS) : index + NEIGHBOURS + 1], *asked])
    has_number = any(one.kind == "number" for one in figures.figures(line, ""))
    return not (has_number and ("|" in line or MONEY.search(nearby) or PRICE.search(nearby)))


def _rose(old: Figure, new: Figure) -> bool:
    if old.kind == new.kind == "moment":
        earlier, later = figures.when(old.text), figures.when(new.text)
        return bool(
            earlier
            and later
            and (later > earlier or (len(new.text) <= len("12:00:00 PM") and ":" in new.text))
        )
    was, now = figures.count(old.text), figures.count(new.text)
    return bool(was and now and SMALLEST_COUNTER <= was < now)


def _rotations(
    before: list[str], now: list[str], again: list[str] | None, known: set[str]
) -> Iterator[tuple[range, range, list[str]]]:
    """The places that held something else at each of three readings, or only what is known to rotate."""
    if before == now:
        return
    if again and again not in (before, now) and sorted(before) == sorted(now) == sorted(again):
        moved = [index for index, line in enumerate(now) if line != before[index]]
        shuffled = range(moved[0], moved[-1] + 1)
        yield shuffled, shuffled, now[shuffled.start : shuffled.stop]
        return
    for tag, a, b, c, d in SequenceMatcher(None, before, now).get_opcodes():
        if tag != "replace" or b - a != d - c:
            continue
        old, new = before[a:b], now[c:d]
        third = again[c:d] if again and len(again) == len(now) else new
        # Two versions may be an old server and a new one. A third is not.
        if known.issuperset([*old, *new]) or all(
            len({*three}) == 3 for three in zip(old, new, third, strict=True)
        ):
            yield range(a, b), range(c, d), [*old, *new, *third]
