"""Makes a schedule of the words that a model copied from a request, and notes each doubt for the card.

A "copy" here is that phrase, as the model gave it. Code compares it with the request to find what it left
out.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from difflib import SequenceMatcher
from itertools import product

from automations import schedule as schedules
from automations.schedule import Reading, Schedule
from automations.schedule.rescheduling import amended, attempt
from automations.support.errors import Invalid

# How far beside a copy to look for words that belong to it: "first working day of", "except on bank holidays".
MAX_BEFORE, MAX_AFTER = 4, 7
MAX_PIECES = 4  # "every Friday, … at 4" is two
MAX_COMPARED = 2_000  # words at each end of a request; a schedule is not said in the middle of a pasted log
MAX_UNCOPIED = 5  # named on a card

_WORD = re.compile(r"[*\w]+(?:[:./'’+-][*\w]+)*")
_WAIT = re.compile(r"for \S+ (minute|hour|day|week)s?", re.IGNORECASE)
_JOINING = {"at", "on", "and"}  # a copy in two pieces may need one that the request lacks

Span = tuple[int, int]


class Unreadable(Invalid):
    """The grammar refuses the phrase. The model may restate it."""


@dataclass(frozen=True)
class Phrase:
    """What the model made of one request's schedule."""

    when: str
    restated: str = ""
    instruction: str = ""
    others: Sequence[str] = ()  # copied for the same request's other drafts
    waits: bool = False  # its items come due after a time, which "for two days" then stands for


def schedule_for(
    phrase: Phrase, request: str, *, zone: str, now: datetime, before: Schedule | None = None
) -> Reading:
    """`before` is the schedule being changed, whose parts stay unless they are mentioned."""

    def read(words: str, *, whole: bool = False) -> Reading:
        try:
            if before:
                return amended(before, words, now, whole=whole)
            return schedules.read(words, zone=zone, now=now)
        except Invalid as error:
            raise Unreadable(str(error)) from None

    text = _Request(request)
    pieces = text.find(phrase.when)
    if phrase.restated or pieces is None:
        words = phrase.restated or phrase.when
        reading = read(words, whole=bool(phrase.restated))
        literal = pieces and attempt(phrase.when, zone, now)
        if not (literal and literal.schedule == reading.schedule):
            said = f"“{phrase.when}”" if pieces else "your request"
            return _noted(reading, f"The schedule is interpreted: I read {said} as “{words}”.")
    assert pieces
    taken = [*pieces, *(span for other in phrase.others for span in text.find(other, avoid=pieces) or ())]
    reading = read(phrase.when)
    notes = []
    shared = any(_covers(taken[len(pieces) :], at) for piece in pieces for at in range(*piece))
    if shared or (len(pieces) > 1 and phrase.others):
        notes.append(f"The schedule is interpreted: I pieced “{phrase.when}” together from your request.")
    # Words that the copy left out are added to it, if the grammar accepts them and the instruction has no use
    # for them.
    words = phrase.when
    alone = attempt(words, zone, now) or reading
    for left in _left_behind(text, pieces, taken, alone, zone, now):
        joined = text.joined([*pieces, *left])
        quoted = " … ".join(text.joined([span]) for span in left)
        # Words on another line may be from an earlier post, which the person has since corrected.
        apart = "\n" in text.joined([(min(pieces + left)[0], max(pieces + left)[1])])
        if phrase.waits and len(left) == 1 and _WAIT.fullmatch(quoted):
            continue  # the card shows it as the items' wait
        used = _within(left, text, phrase.instruction) or (phrase.waits and text.words[left[0][0]] == "for")
        fuller = None if apart or used else attempt(joined, zone, now)
        if fuller is None:
            notes.append(f"I did not take “{quoted}” as part of the schedule.")
            continue
        pieces, words = [*pieces, *left], joined
        reading = read(words)
    if words != phrase.when:
        notes.append(f"The schedule is interpreted: I took all of “{words}” to say when.")
    return _noted(reading, *notes)


def unused(request: str, copies: Sequence[str]) -> list[str]:
    """The phrases of a request that say when and were not copied."""
    text = _Request(request)
    taken = [span for copy in copies for span in text.find(copy) or ()]
    return [text.joined([span]) for span in text.uncopied(taken)]


class _Request:
    """A request as words, so that case, spacing and punctuation do not matter to a copy."""

    def __init__(self, text: str) -> None:
        self.text = text
        found = list(_WORD.finditer(text))
        self.matches = (
            found if len(found) <= 2 * MAX_COMPARED else found[:MAX_COMPARED] + found[-MAX_COMPARED:]
        )
        self.words = [match[0].casefold() for match in self.matches]

    def find(self, copy: str, *, avoid: Sequence[Span] = ()) -> list[Span] | None:
        """Where a copy's words are, or None if it has words of its own."""
        wanted = _Request(copy).words
        words = ["" if _covers(avoid, at) else word for at, word in enumerate(self.words)]
        if avoid and not set(wanted) <= {*words, *_JOINING}:
            words = self.words
        matcher = SequenceMatcher(None, wanted, words, autojunk=False)
        pieces: list[Span] = []
        parts = [(0, len(wanted))]
        while parts and len(pieces) <= MAX_PIECES:
            start, end = parts.pop()
            if set(wanted[start:end]) <= _JOINING:
                continue
            at, found, size = matcher.find_longest_match(start, end)
            if not size:
                return None
            pieces.append((found, found + size))
            parts += [(start, at), (at + size, end)]
        return sorted(pieces) if 0 < len(pieces) <= MAX_PIECES else None

    def joined(self, spans: Sequence[Span]) -> str:
        merged: list[Span] = []
        for start, end in sorted(spans):
            if merged and start <= merged[-1][1]:
                start, end = merged[-1][0], max(end, merged.pop()[1])
            merged.append((start, end))
        return " ".join(self.text[self.matches[a].start() : self.matches[b - 1].end()] for a, b in merged)

    def uncopied(self, taken: Sequence[Span]) -> list[Span]:
        """Phrases that say when, outside `taken`. The whole text is searched too: a copy can cut one in two."""
        edges = [0, *(edge for span in sorted(taken) for edge in span), len(self.words)]
        rest = " ; ".join(
            self.joined([(a, b)]) for a, b in zip(edges[::2], edges[1::2], strict=True) if a < b
        )
        found: set[Span] = set()
        for phrase in list(dict.fromkeys(schedules.unread_words(f"{rest} ; {self.text}")))[
            : 4 * MAX_UNCOPIED
        ]:
            wanted = _Request(phrase).words
            for at in range(len(self.words)):
                if self.words[at : at + len(wanted)] == wanted:
                    free = [n for n in range(at, at + len(wanted)) if not _covers(taken, n)]
                    if {self.words[n] for n in free} - _JOINING:
                        found.add((free[0], free[-1] + 1))
        return sorted(found)[:MAX_UNCOPIED]


def _left_behind(
    text: _Request, pieces: list[Span], taken: list[Span], reading: Reading, zone: str, now: datetime
) -> list[list[Span]]:
    """Words beside the copy that would change its meaning, then phrases elsewhere that plainly say when."""
    widths = sorted(product(range(MAX_BEFORE + 1), range(MAX_AFTER + 1)), key=sum, reverse=True)[:-1]
    pieces, taken, left = [*pieces], [*taken], []
    for first, last in pieces.copy():
        for a, b in widths:
            spans = [span for span in ((first - a, first), (last, last + b)) if span[0] < span[1]]
            free = all(
                0 <= at < len(text.words) and not _covers(taken, at) for s in spans for at in range(*s)
            )
            if free and (wider := attempt(text.joined([*pieces, *spans]), zone, now)):
                taken += spans
                if wider.schedule != reading.schedule:
                    pieces, reading = [*pieces, *spans], wider
                    left.append(spans)
                break
    return [*left, *([span] for span in text.uncopied(taken))]


def _within(spans: Sequence[Span], text: _Request, instruction: str) -> bool:
    """Whether the instruction uses these words, however it has joined them up."""
    said = {word.removesuffix("s") for word in _Request(instruction).words}
    wanted = {word for start, end in spans for word in text.words[start:end]} - _JOINING
    return {word.removesuffix("s") for word in wanted} <= said


def _covers(spans: Sequence[Span], at: int) -> bool:
    return any(start <= at < end for start, end in spans)


def _noted(reading: Reading, *notes: str) -> Reading:
    return Reading(reading.schedule, (*notes, *reading.assumed))
