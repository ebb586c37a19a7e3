"""The figures in a line (ages, dates, durations, ids, numbers), and whether one of them moved by itself."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from automations.connections.watching.vocabulary import EVENT, MONEY, PRICE, any_of, stems

NEAR = 40  # characters on each side of a figure that say what it is
STAMP_SLACK = timedelta(days=3)  # a page that is rebuilt on weekdays leaps over the weekend
_UNITS = {
    "ms|milliseconds?": 0.001,
    "s|secs?|seconds?|sekunden?|secondes?|segundos?|秒": 1,
    "m|mins?|minutes?|minuten|minutos?|分钟?": 60,
    "h|hrs?|hours?|stunden?|heures?|horas?|時間|小时": 3_600,
    "d|days?|tag(?:en)?|jours?|días?|日|天": 86_400,
    "w|wks?|weeks?|wochen?|semaines?|semanas?|週間": 604_800,
    "mo|months?|monat(?:en)?|mois|mes(?:es)?|か月|ヶ月": 2_592_000,
    "y|yrs?|years?|jahr(?:en)?|ans?|años?|年": 31_536_000,
}
_AMOUNT = r"(?:\d{1,6}(?:\.\d{1,6})? ?|(?:an?|one|a few|eine[rm]|une?|una) )"
_STEP = rf"{_AMOUNT}(?:{'|'.join(_UNITS)})(?![a-z])"
_SPAN = rf"{_STEP}(?:,? ?(?:and )?{_STEP}){{0,3}}"
_MONTH = (
    r"(?:jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|ma[yi]|jun[ei]?|jul[yi]?|aug(?:ust)?"
    r"|sep(?:t|tember)?|o[ck]t(?:ober)?|nov(?:ember)?|de[cz](?:ember)?|märz)\b\.?"
)
_WEEKDAY = r"(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?\b,? )"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_DATE = (
    rf"{_WEEKDAY}?(?:\d{{4}}[-/]\d\d?[-/]\d\d?|\d\d?[./-]\d\d?[./-]\d{{4}}|\d\d?/\d\d?/\d\d|(?:\d{{4}}年)?\d\d?月\d\d?日"
    rf"|{_DAY} {_MONTH}(?:,? \d{{4}})?|{_MONTH} {_DAY}(?:,? \d{{4}})?)(?![\d:])"
)
_TIME = r"\d\d?:\d\d(?::\d\d(?:\.\d{1,9})?)?(?: ?[ap]\.?m\b\.?)?(?:z|[+-]\d\d:?00| ?(?-i:UTC|GMT|[A-Z]{1,2}[SDE]T))?"
_FIGURE = re.compile(
    r"(?<![a-z\d])(?:"
    rf"(?P<age>(?:about |over |almost |less than )?(?:{_SPAN}(?: ago\b|前)|(?:vor|il y a|hace) {_SPAN})"
    r"|(?:just now|moments ago|yesterday|today(?! is)|last (?:week|month|year))\b)"
    rf"|(?P<moment>{_DATE}(?:(?:T|,? (?:at |- )?){_TIME}(?: \d{{4}}\b)?)?|{_WEEKDAY}?{_TIME}(?:,? (?:on )?{_DATE})?)"
    rf"|(?P<duration>(?=\d)(?!(?-i:[\d.]+M\b)){_SPAN})"
    r"|(?P<number>\d{1,20}(?:[,.]\d{1,20}| \d{3}\b){0,6}(?-i:[kKMB])?(?![a-z\d]))"
    r"|(?P<id>[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|(?=[a-z]{0,60}\d)[a-z\d]{6,64}(?![a-z\d])))",
    re.IGNORECASE,
)
_STAMP = any_of(
    "updated?|generated|rendered|refreshed|checked|fetched|retrieved|synced|cached|modified|reviewed|built|as of"
    "|as at|timestamp|(?:server|current|local) ?(?:time|date)|time now|today is|it is|stand|aktualisiert"
    "|mise? à jour|actualizado|更新|(?:generated|updated|checked|fetched)At|lastUpdated?"
)
_AUDIENCE = any_of(
    r"(?:people|others|users|members|guests|visitors|customers|shoppers)(?: are| is)?(?: currently)? "
    r"(?:online|viewing|looking|watching|reading|browsing|(?:have )?viewed)|(?:sold|bought) in the [lp]ast"
    r"|online now|watching|viewing|viewers?"
)
_TALLY = any_of(
    r"(?:page ?)?views?|viewed|visit(?:s|ors?)|hits|reads|readers|likes?|followers?|subscribers?|stars|forks"
    r"|watchers|downloads?|downloaded|shares|comments?|replies|reviews|ratings|(?:up)?votes|points by|plays"
    r"|aufrufe|besucher|vues|visiteurs|visitas|visualizzazioni|visualizações|weergaven|wyświetleń|просмотр(?:ов|ы|а)?"
    r"|посетител(?:ей|и)|المشاهدات|مشاهدة|الزوار|人目の訪問者|閲覧数|回視聴|浏览量|次浏览|阅读量|조회수"
)
_ALLOWANCE = re.compile(r"(?i)\b(?:up to|per|limit|max\w*|includ\w+|a month|monthly|free|earn|rated)\b|/ ?mo")
_IDENTITY = re.compile(
    r"(?i)(?:(?:request|trace|session|correlation|ray|visitor|render)[ _-]?id|token|nonce|served by)"
    r"\W{1,4}(?:[a-z\d]{1,20}[-.]){0,4}$"
)
_INTERNAL = re.compile(r"(?i)^\W*(?:build|session|rev|revision)\W{1,3}$")  # before a hash
_CLOCK = re.compile(r"(?i)^\W*(?:time|clock|now|today|utc)\W*$")
_LATENCY = any_of("response time|latency|ping")
_YEAR = re.compile(r"(?i)(?:©|\(c\)|copyright) ?(?:\d{4} ?[-–] ?)?$")
_TIMING = any_of(
    "(?:generated|rendered|loaded|served|built|processed|created) in|took|(?:load|render|query) time"
    "|(?:generiert|erstellt|generata) in|(?:générée?|generad[ao]) en|gerad[ao] em|сгенерирован[ао]? за|生成時間|耗时"
)
# What was last edited has a date that stands still until there is news, unlike what was last generated or checked.
_EDITED = any_of("updated?|modified|reviewed|aktualisiert|mise? à jour|actualizado|更新")
_STAMP_FILLER = any_of("last|this|page|site|data|was|on|at|zuletzt|am|dernière|le|última|el|最終|日時?")
_COUNTDOWN = any_of("(?:ends?|starts?|begins?|closes?|expires?|refresh(?:es|ing)?) in|left|remaining|to go")


@dataclass(frozen=True)
class Figure:
    kind: str
    text: str
    before: str  # the words in front of it; for a figure alone on its line, the line above
    after: str
    alone: bool


def shape(line: str) -> str:
    """A line without its figures, so that two lines which differ only in those are equal."""
    return re.sub(r"(\0 [a-z]+)s\b", r"\1", _FIGURE.sub("\0", line))


def figures(line: str, above: str) -> list[Figure]:
    found = []
    for match in _FIGURE.finditer(line):
        before, after = line[max(0, match.start() - NEAR) : match.start()], line[match.end() :][:NEAR]
        alone = not re.search(r"\w", before + after) and len(above) <= NEAR
        found.append(
            Figure(match.lastgroup or "", match[0], f"{above} {before}" if alone else before, after, alone)
        )
    return found


def moved_by_itself(old: Figure, new: Figure, elapsed: timedelta, asked: set[str] | None) -> bool:
    """Whether a figure's change is noise.

    `asked` has the task's words: a change in a counter that they name is news. With None, a change in any
    counter is.
    """
    if MONEY.search(new.before[-4:]) or MONEY.match(new.after.lstrip()):
        return False
    if _IDENTITY.search(new.before) and new.kind in ("id", "number"):
        return True
    if _INTERNAL.match(new.before) and re.fullmatch(r"(?=.*[a-f])[\da-f]{7,}", new.text):
        return True
    stamped = _is_stamp(new.before)
    if old.kind == "age":
        if old.text.lower() == "today" and EVENT.search(new.before):
            return False
        was = seconds(old.text)
        return new.kind != "age" or seconds(new.text) >= was or (stamped and was < 2 * 86_400)
    if old.kind != new.kind:
        return False
    around = f"{new.before[-20:]} {new.after[:12]}"
    if new.kind == "moment":
        if _COUNTDOWN.search(around) and re.fullmatch(r"[\d:]{7,8}", new.text):
            return new.text.zfill(8) < old.text.zfill(8)
        if stamped and _dates_an_edit(old, new, elapsed):
            return False
        if stamped or EVENT.search(new.before):
            return stamped
        unlabelled = new.alone or _CLOCK.match(new.before)
        return bool(unlabelled) and _keeps_time(old.text, new.text, elapsed)
    if new.kind == "duration":
        was, now = seconds(old.text), seconds(new.text)
        if _COUNTDOWN.search(around):
            return 0 < was - now <= elapsed.total_seconds() + 86_400
        if _LATENCY.search(new.before):
            return was / 2 <= now <= 2 * was
        return bool(_TIMING.search(new.before) and now < 60) or ("uptime" in around.lower() and now > was)
    if new.kind == "number":
        if (
            _YEAR.search(new.before)
            or _TIMING.search(new.before)
            or (stamped and re.fullmatch(r"1\d{9,12}", new.text))
        ):
            return True
        return asked is not None and _is_counter(old, new, asked)
    return False


def could_move_by_itself(figure: Figure, asked: set[str] | None) -> bool:
    """Whether a small step in it, from one check to the next, would be let pass."""
    stepped = re.sub(r"[0-8](?=[9\D]*$)", lambda digit: str(int(digit[0]) + 1), figure.text, count=1)
    other = replace(figure, text=stepped)
    steps = ((figure, figure), (figure, other), (other, figure))
    return any(moved_by_itself(old, new, timedelta(0), asked) for old, new in steps)


def seconds(text: str) -> float:
    if named := {"yesterday": "1d", "last week": "1w", "last month": "1mo", "last year": "1y"}.get(
        text.lower()
    ):
        text = named
    total = 0.0
    for unit, size in _UNITS.items():
        for amount in re.findall(rf"(?i)({_AMOUNT})(?:{unit})(?![a-z])", text):
            total += size * (float(amount) if amount[0].isdigit() else 1)
    return total


def count(text: str) -> float | None:
    """None for a figure with decimals, which no counter has unless it is in thousands or millions."""
    if short := re.fullmatch(r"(\d+(?:[.,]\d\d?)?)([kKMB])", text):
        return float(short[1].replace(",", ".")) * {"k": 1e3, "m": 1e6, "b": 1e9}[short[2].lower()]
    return float(re.sub(r"\D", "", text)) if re.fullmatch(r"\d+(?:[,. ]\d{3})*", text) else None


def when(text: str) -> datetime | None:
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        found: datetime = parse(
            re.sub("[年月]", "-", text).replace("日", ""), ignoretz=True, dayfirst="." in text[:3]
        )
        return found
    return None


def _is_stamp(before: str) -> bool:
    """Whether the nearest word that says anything of it calls it the time of a check."""
    stamps = list(_STAMP.finditer(before))
    if not stamps:
        return False
    between = before[stamps[-1].end() :]
    return not EVENT.search(between) and len(re.findall(r"[A-Za-z]{3,}", between)) <= 1


def _dates_an_edit(old: Figure, new: Figure, elapsed: timedelta) -> bool:
    """Whether it is the day on which a named thing was edited, or leaps further than any clock could have."""
    if not _EDITED.search(new.before):
        return False
    subject = _STAMP_FILLER.sub("", _EDITED.sub("", new.before))
    if ":" not in new.text and re.search(r"[^\W\d_]", re.split(r"[.·|•] ", subject)[-1]):
        return True
    was, now = when(old.text), when(new.text)
    return bool(was and now and now - was > elapsed + STAMP_SLACK)


def _keeps_time(old: str, new: str, elapsed: timedelta) -> bool:
    was, now = when(old), when(new)
    if not (was and now):
        return False
    is_today = abs(now.replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(days=1.5)
    if ":" not in new:  # a date is a timestamp only if it is today's
        return is_today and abs(now - was - elapsed) < timedelta(days=1)
    if now.second and now > was:
        return True
    # An appointment that is put off by an hour also moves with the clock, but it is at a round minute.
    drift = (now - was - elapsed).total_seconds() % 86_400
    return min(drift, 86_400 - drift) <= 300 and (
        now.minute % 15 > 0 or (is_today and len(new) > len("12:00 PM UTC"))
    )


def _is_counter(old: Figure, new: Figure, asked: set[str]) -> bool:
    was, now = count(old.text), count(new.text)
    if was is None or now is None or _ALLOWANCE.search(f"{new.before} {new.after}"):
        return False
    label = re.sub(r"(?i)\W*(?:number|count|no|today|so far)?\W*$", "", new.before)
    for nouns in (_AUDIENCE, _TALLY):
        last = next((one for one in nouns.finditer(label) if one.end() == len(label)), None)
        leads = not re.match(r" (?!times\b)[^\W\d]", new.after) and not PRICE.search(label)
        if noun := nouns.match(new.after.lstrip("+ ")) or (leads and last):
            # A plan's "10,000 views" goes from one round number to another, and a tally does not.
            is_round = was % 5 == 0 and now % 5 == 0 and now >= 1.2 * was > 0 and (was < 100 or now % 50 == 0)
            is_tally = (now > was and not (is_round and not last)) or "today" in new.before.lower()
            return not stems(noun[0]) & asked and (nouns is _AUDIENCE or is_tally)
    return False
