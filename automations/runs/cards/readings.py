"""What a run read, in full and in the few words that fit on one line beside a hint."""

import re

from automations.model.execution.runs import Run
from automations.model.messaging.words import counted

BRIEF_SIZE = 41  # with Slack's hint about replying, that makes 70 characters
_MESSAGES = re.compile(r"([\d,]+) messages? in #")
_QUIET = re.compile(r"([\d,]+) channels? with nothing new")
_SOURCE_AND_TIME = re.compile(r"([\d,]+ messages? in #\S+|https?://\S+)(, .+)")
_ADDRESS = re.compile(r"https?://(?:www\.)?([^/\s,]+)[^\s,]*")
_AMOUNT = re.compile(r"[\d,]+ .+?(?= (?:in|of|from) )")
_QUALIFIER = re.compile(r", | \(| since | added ")
_DATASETS = re.compile(r"; (?=\w+, (?:live|as added|up to date))")  # of one query
_ADDED = re.compile(r", as added on \w+ (\d+ \w+ \d+), [\d:]+")
_SHORTFALL = re.compile(r"^no newer version of |^\S+ without a browser, ")
_ASIDE = "past what moves by itself"


def phrases(run: Run) -> list[str]:
    return list(dict.fromkeys(phrase for result in run.results for phrase in result.read))


def lines(run: Run) -> list[str]:
    """What it read, and then each way in which that falls short, which is never folded away."""
    whole = _whole(run)
    shortfalls = [phrase for phrase in phrases(run) if phrase not in whole]
    return [f"Read {words}" for words in (_each_time_once(whole), *shortfalls) if words]


def brief(run: Run) -> str:
    """In place of the first of `lines`. Empty if that is short enough as it is."""
    whole = _whole(run)
    if not whole or _fits(_each_time_once(whole)):
        return ""
    sources = [one for phrase in whole if not phrase.startswith(_ASIDE) for one in _DATASETS.split(phrase)]
    dated = ", ".join(_name(_ADDED.sub(r" as of \1", source)) for source in sources)
    wordings = (dated, ", ".join(map(_name, sources)), *_amounts(sources))
    return f"Read {next(filter(_fits, wordings), counted(len(sources), 'source'))}"


def _whole(run: Run) -> list[str]:
    return [phrase for phrase in phrases(run) if not _SHORTFALL.search(phrase)]


def _name(source: str) -> str:
    return _ADDRESS.sub(r"\1", _QUALIFIER.split(source)[0])


def _fits(words: str) -> bool:
    return len(f"Read {words}") <= BRIEF_SIZE and "://" not in words


def _amounts(sources: list[str]) -> list[str]:
    counts, quiet = _numbers(_MESSAGES, sources), _numbers(_QUIET, sources)
    if not counts:
        amounts = [found[0] for phrase in sources if (found := _AMOUNT.match(phrase))]
        return [", ".join(amounts)] if len(amounts) == len(sources) else []
    messages = counted(sum(counts), "message")
    if others := len(sources) - len(counts) - len(quiet):
        return [f"{messages} and {counted(others, 'other source')}"]
    return [f"{messages} in {counted(len(counts) + sum(quiet), 'channel')}"]


def _numbers(pattern: re.Pattern[str], sources: list[str]) -> list[int]:
    return [int(found[1].replace(",", "")) for phrase in sources if (found := pattern.match(phrase))]


def _each_time_once(read: list[str]) -> str:
    """Channels read over one period, and pages unchanged since one moment, share the words for it."""
    groups: dict[str, list[str]] = {}
    for phrase in read:
        if parts := _SOURCE_AND_TIME.fullmatch(phrase):
            groups.setdefault(parts[2], []).append(parts[1])
        else:
            groups[phrase] = []
    return "; ".join(", ".join(sources) + words for words, sources in groups.items())
