"""What a run read, in full and in the few words that fit on one line beside a hint."""

from collections import defaultdict
from collections.abc import Iterator

from automations.model.execution.runs import Run
from automations.model.messaging.words import counted

BRIEF_SIZE = 41  # with Slack's hint about replying, that makes 70 characters


def phrases(run: Run) -> list[str]:
    return list(dict.fromkeys(phrase for result in run.results for phrase in result.read))


def lines(run: Run) -> list[str]:
    """What it read, and then each way in which that falls short, which is never folded away."""
    return [f"Read {words}" for words in (_in_full(run), *_shortfalls(run)) if words]


def brief(run: Run) -> str:
    """In place of the first of `lines`. Empty if that is short enough as it is."""
    return "" if _fits(_in_full(run)) else f"Read {next(filter(_fits, _shorter(run)))}"


def _shortfalls(run: Run) -> list[str]:
    return list(dict.fromkeys(phrase for result in run.results for phrase in result.shortfalls))


def _in_full(run: Run) -> str:
    """Channels read over one period, and pages unchanged since one moment, share the words for it."""
    groups, shortfalls = defaultdict(list), _shortfalls(run)
    for phrase in phrases(run):
        if phrase not in shortfalls:
            source, _, time = phrase.partition(", ")
            groups[f", {time}" if time else ""].append(source)
    return "; ".join((", " if time else "; ").join(sources) + time for time, sources in groups.items())


def _shorter(run: Run) -> Iterator[str]:
    named = list(dict.fromkeys(one for result in run.results for one in result.named))
    if named:
        yield ", ".join(one.name for one in named)
    if channels := sum(one.channels for one in named):
        messages = counted(sum(one.messages for one in named), "message")
        others = sum(not one.channels for one in named)
        rest = f"and {counted(others, 'other source')}" if others else f"in {counted(channels, 'channel')}"
        yield f"{messages} {rest}"
    yield counted(len(named or phrases(run)), "source")


def _fits(words: str) -> bool:
    return len(f"Read {words}") <= BRIEF_SIZE and "://" not in words
