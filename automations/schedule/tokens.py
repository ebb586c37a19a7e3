"""Cuts a phrase into the grammar's tokens. A word that is not known stops the reading here."""

import re
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Any, NamedTuple

from automations.schedule import places
from automations.schedule.said import Context, Day, Time, refusal
from automations.schedule.vocabulary import INITIALS, sayings
from automations.schedule.wording import DAY_NAMES, MONTH_NAMES
from automations.schedule.zones import find_zone
from automations.support.errors import Invalid

PIECE = re.compile(
    r"""(?P<stamp>\d{4}-\d\d-\d\dt\d\d:\d\d(?::\d\d(?:\.\d+)?)?(?:z|[+-]\d\d:?\d\d))
      | (?P<iso>\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?)(?:t(?=\d)|(?!\d))
      | (?P<word>24/7|1/2(?=\ h)|(?<![a-z])[ap]\.m\b\.?)
      | (?P<date>\d\d?(?P<sign>[-/.])\d\d?(?P=sign)\d{4}|\d\d?/\d\d?(?:/\d\d)?(?![\d/:]|\ ?[ap]m))
      | (?P<offset>(?:utc|gmt)\ ?[+-]\ ?\d\d?(?::?\d\d)?(?![\d:]|\ ?[ap]m)
          | (?<=\ )(?:\+\d\d?(?::?\d\d)?|-0\d:?\d\d)(?![\d:]|\ ?[ap]m))
      | (?P<decimal>(?<!at\ )\d+\.\d+(?=\ ?(?:h|min|d(?:ay)?s?\b)))
      | (?P<clock>\d\d?[:.]\d\d(?::\d\d)?(?!\d)|(?<!every\ )(?<!in\ )(?<!\d)\d\d?h\d\d(?!\d|\ ?m(?:in)?s?\b))
      | (?P<minute>(?:xx|hh|\*|(?<![a-z\d])):\d\d(?!\d))
      | (?P<ordinal>\d+(?:st|nd|rd|th)\b)
      | (?P<number>\d+)
      | [^\W\d_]+(?:'[a-z]+)? | \S""",
    re.VERBOSE,
)
# "On the hour and the half hour", and "Australian Eastern Standard Time" with room to spare.
LONGEST_PHRASE = 8
# Longer than any year or count, and short of anything that could overflow a date.
LONGEST_NUMBER = 6
# Close enough for one slip in a long word, and not for another word.
LIKENESS = 0.85
_WEEKDAYS = [name.lower() for name in DAY_NAMES]
_MONTHS = [name.lower() for name in MONTH_NAMES]
_SPELLINGS = [*_WEEKDAYS, *_MONTHS, "tomorrow", "morning", "afternoon", "minutes", "weekdays", "midnight"]
_HOLIDAYS_FOLLOW = re.compile(r"(?:'s)? (?:(?:public|bank|national|federal|statutory|state) )?holidays?\b")
_HOLIDAYS_LEAD = re.compile(r"holidays? (?:(?:in|for|of) (?:the )?|\()$")


_INITIAL = r"(?:mo?|t(?=\W+(?:w|th))|tue?s?|we?d?|thu?r?s?|fr?i?|sat?|sun?|mon)\b"
_DAY_LIST = re.compile(
    rf"(?<![\w'.])(?<!\d ){_INITIAL}(?:(?:[ ,/&+-]{{1,3}}|,? (?:and|to|thru|through) ){_INITIAL})+"
)


# The unit and not the ordinal: "every second", "every 30 second at night".
_ONE_SECOND = re.compile(
    r"(?:(?<=every )|(?<=each )|(?<=\d ))second(?:\W*$| (?:at|on|from|between|for|until) )"
)


# Finance and ISO 8601 write months this way, and timers write minutes. After hours, as in "1H30M", it is minutes.
_MONTHS_OR_MINUTES = re.compile(r"(?<![\w:])(?<![\dHh] )\d+ ?M\b(?![-/,&] ?[A-Z])")


class Token(NamedTuple):
    """`kind` is one of the grammar's words, or a class of them in capitals."""

    kind: str
    value: Any
    start: int
    end: int


@cache
def _sayings() -> dict[tuple[str, ...], str]:
    return {tuple(piece[0] for piece in PIECE.finditer(saying)): words for saying, words in sayings().items()}


def tokens_of(text: str, context: Context) -> list[Token]:
    lower = "".join(character.lower()[0] for character in text)
    if capital := _MONTHS_OR_MINUTES.search(text):
        raise Invalid(f"“{capital[0]}” could be months or minutes. Write the word, as in “every 4 months”.")
    pieces = list(PIECE.finditer(lower))
    day_lists = {place for days in _DAY_LIST.finditer(lower) for place in range(*days.span())}
    tokens: list[Token] = []
    index = 0
    while index < len(pieces):
        piece, ahead = pieces[index], pieces[index : index + LONGEST_PHRASE]
        size, words = _saying(ahead)
        place_size, place = _place(text, lower, ahead, size, context)
        found: list[tuple[str, Any]]
        if piece[0] in INITIALS and piece.start() in day_lists:
            size, found = 1, [("WEEKDAY", INITIALS[piece[0]])]
        elif place:
            size, found = place_size, [place]
        elif piece[0] in ("a", "p") and lower[: piece.start()][-1:].isdigit():
            size, found = 1, [(f"{piece[0]}m", None)]
        elif piece[0] == "second" and _ONE_SECOND.match(lower, piece.start()):
            found = [("sec", "sec")]
        elif size:
            found = [_token(word) for word in PIECE.finditer(words)]
        elif piece.lastgroup:
            size, found = 1, [_token(piece)]
        else:
            spelled = _respelled(text[piece.start() : piece.end()], context)
            size, found = 1, [_token(word) for word in PIECE.finditer(spelled)]
        if (
            piece[0] == "."
            and size == 1
            and tokens
            and tokens[-1].kind in ("MONTH", "WEEKDAY", "including", "except")
        ):
            found = []
        tokens += [Token(kind, value, piece.start(), ahead[size - 1].end()) for kind, value in found]
        index += size
    return tokens


def _saying(pieces: list[re.Match[str]]) -> tuple[int, str]:
    for size in range(len(pieces), 0, -1):
        words = [piece[0] for piece in pieces[:size]]
        key = (words[0], *(word for word in words[1:-1] if word != "-"), *words[1:][-1:])
        if key in _sayings():
            return size, _sayings()[key]
    return 0, ""


def _place(
    text: str, lower: str, pieces: list[re.Match[str]], known: int, context: Context
) -> tuple[int, tuple[str, str] | None]:
    """The longest run of pieces, longer than a `known` saying, that names a zone or a holiday calendar."""
    start = pieces[0].start()
    if pieces[0].lastgroup != "offset" and (pieces[0].lastgroup or not lower[start].isalpha()):
        return 0, None
    for size in range(len(pieces), known, -1):
        end = pieces[size - 1].end()
        name = text[start:end]
        if not (name[-1].isalnum() or name[-1] in ".)"):
            continue
        zone = find_zone(name, context.zone)
        if not known and (
            _HOLIDAYS_FOLLOW.match(lower, end) or _HOLIDAYS_LEAD.search(lower[max(start - 20, 0) : start])
        ):
            name = name.removesuffix("'s")
            if region := places.region_named(name) or (zone and places.region_of_zone(zone[0])):
                return size, ("REGION", region)
        if zone:
            if zone[1]:
                context.assume(zone[1])
            return size, ("ZONE", zone[0])
    return 0, None


def _respelled(word: str, context: Context) -> str:
    plural = word.lower().endswith("days")
    stem = word.lower()[:-1] if plural else word.lower()
    matches = get_close_matches(stem, _SPELLINGS, cutoff=LIKENESS) if len(stem) > 4 else []
    if len(matches) != 1:
        raise refusal(word)
    meant = f"{matches[0].removesuffix('s')}s" if plural else matches[0]
    context.assume(f"“{word}” is taken as “{meant}”.")
    return _sayings()[meant,]


def _token(piece: re.Match[str]) -> tuple[str, Any]:
    text, kind = piece[0], piece.lastgroup
    digits = re.findall(r"\d+", text)
    if kind == "stamp":
        with suppress(ValueError):
            return "STAMP", datetime.fromisoformat(text.upper())
    if kind in ("stamp", "offset") or any(len(run) > LONGEST_NUMBER for run in digits):
        raise refusal(text)
    numbers = [int(run) for run in digits]
    if kind in ("iso", "date", "ordinal") and 0 in numbers:
        raise refusal(text)
    match kind:
        case "iso":
            return "DATE", Day(year=numbers[0], month=numbers[1], day=numbers[2])
        case "date":
            return "DATE", _numeric_date(text, numbers)
        case "decimal":
            return "DECIMAL", float(text)
        case "clock":
            hour, minute, second = [*numbers, 0][:3]
            return "CLOCK", Time(hour, minute, second, exact=text[0] == "0" or "h" in text, digital=True)
        case "minute" | "ordinal":
            return kind.upper(), numbers[0]
        case "number":
            return "NUMBER", text
    if text in _WEEKDAYS:
        return "WEEKDAY", _WEEKDAYS.index(text)
    return ("MONTH", _MONTHS.index(text) + 1) if text in _MONTHS else (text, text)


def _numeric_date(text: str, numbers: list[int]) -> Day:
    first, second, *year = numbers
    dotted = "." in text
    if first != second and max(first, second) <= 12 and not dotted:
        raise Invalid(f"“{text}” could be day first or month first. Name the month, as in “3 April”.")
    day, month = (first, second) if dotted or first > 12 else (second, first)
    return Day(year=(year[0] + 2000 if year[0] < 100 else year[0]) if year else None, month=month, day=day)
