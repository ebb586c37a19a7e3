"""Talk about a result: what the model is told of its run."""

import re
from collections.abc import Sequence

from agent.chat.exchange import Exchange
from automations.model.execution import evidence
from automations.model.execution.evidence import Cited
from automations.model.execution.runs import Run
from automations.model.messaging.words import moment
from automations.people import access
from automations.support.errors import Failure

WITHHELD = "Its sources are not quoted here, because not everyone here may see them any more."

_KEPT = re.compile(r"- \*\*Item (\d+):\*\* ")
_ITEM = re.compile(r"(?:[-*+•]|(\d{1,2})[.)])\s+")


async def recall(exchange: Exchange) -> None:
    """Tell the model of the result. Its evidence is quoted only if the result could still be sent here."""
    run = exchange.opened.run
    if not (run and run.output):
        return
    recalled = {}
    try:
        await access.check_delivery(exchange.service, run, exchange.turn.place)
    except Failure as failure:
        if not failure.permanent:
            raise
        exchange.update(remarks=[WITHHELD] if run.cited else [])
    else:
        # A reviewer may have taken an item out so that this audience would not see it.
        recalled = {one.number: one for one in _behind(run.output, run.cited)}
    numbers = range(1, max((one.number for one in run.cited), default=0) + 1)
    exchange.update(
        recalled=recalled, citations=[recalled[n].label if n in recalled else "" for n in numbers]
    )


def behind_item(exchange: Exchange, run: Run, item: int) -> list[int]:
    """The numbers that one item of the result cites."""
    return [
        one.number
        for one in _behind("\n".join(_items(run, item)[1]), list(exchange.state["recalled"].values()))
    ]


def _items(run: Run, item: int) -> tuple[list[str], list[str]]:
    """All the result's lines, and one item's.

    Code numbers the items, because a model confuses bullets with citations.
    """
    lines, wanted, count, current = [], [], 0, 0
    numbered = bool(run.items and not run.report)
    for line in evidence.numbered(run.output or "").splitlines():
        if kept := numbered and _KEPT.match(line):  # it has its number, and other bullets are not items
            current = int(kept[1])
            line = f"Item {current}: {line[kept.end() :]}"
        elif start := not numbered and _ITEM.match(line):
            current = count = int(start[1] or count + 1)
            line = f"Item {count}: {line[start.end() :]}"
        elif line[:1].strip():
            current = 0
        lines.append(line)
        wanted += [line] if item and current == item else []
    return lines, wanted


def as_material(exchange: Exchange, run: Run, item: int = 0) -> str:
    lines, wanted = _items(run, item)
    text = "\n".join(wanted or lines)
    behind = _behind(text, list(exchange.state["recalled"].values()))
    sources = [
        f"[{one.number}] {one.label}{f', {moment(one.at, run.zone)}' if one.at else ''}: {one.excerpt}"
        for one in behind
    ]
    parts = [
        f"The result of “{run.spec.name}”, due {moment(run.due, run.zone)}:",
        exchange.fitted(text, share=2),
    ]
    parts = parts[1:] if wanted else parts  # given a title and a date, a small model talks about those
    if sources:
        parts += ["Its sources:", exchange.fitted("\n".join(sources), share=2)]
    if not wanted:
        read = "; ".join(phrase for result in run.results for phrase in result.read)
        parts.append(f"That run read {read or 'nothing'}.")
        parts += [f"It could not read {gap}" for result in run.results for gap in result.gaps]
    return "\n".join(parts)


def _behind(text: str, cited: Sequence[Cited]) -> list[Cited]:
    return [one for one in cited if f"[{one.number}]" in text]
