"""The parts of a result that code writes: its items, and its counts by theme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, tzinfo

from automations.model.checks.wording import escaped
from automations.model.execution.evidence import LINKED_MARK, MAX_CITED, SOURCES, Cited
from automations.model.items import wording
from automations.model.items.item import Item
from automations.model.items.update import Theme
from automations.model.messaging.words import counted


@dataclass(frozen=True)
class Sections:
    escalated: Sequence[Item]
    new: Sequence[Item]
    still_open: Sequence[Item]
    settled: Sequence[Item]
    older: int  # how many more are still open
    snoozed: int
    themes: Sequence[Theme]
    counts_before: Mapping[str, int] | None  # None if the period before was not counted


def written(
    prose: str, cited: Sequence[Cited], sections: Sections, now: datetime, zone: tzinfo
) -> tuple[str, tuple[Cited, ...]]:
    """The model's text followed by these sections, and what the whole cites."""
    marks = _Marks(prose, cited)
    body, _, named = prose.rpartition(SOURCES) if any(not one.link for one in cited) else ("", "", "")
    parts = [body or prose, _table(sections, marks)]
    headed = {
        "Escalated": sections.escalated,
        "New": sections.new,
        "Still open": sections.still_open,
        "Settled": sections.settled,
    }
    for heading, items in headed.items():
        if items:
            parts += [f"**{heading}**", "\n".join(_line(one, marks, now, zone) for one in items)]
    if sections.older:
        parts.append(f"_Not shown, and still open: {counted(sections.older, 'older item')}._")
    if sections.snoozed:
        parts.append(f"_Not shown: {counted(sections.snoozed, 'snoozed item')}._")
    text = "\n\n".join(filter(None, parts))
    return f"{text}{SOURCES}{named}" if body else text, tuple(marks.cited[: 2 * MAX_CITED])


class _Marks:
    """Goes on numbering where the model's text ends."""

    def __init__(self, prose: str, cited: Sequence[Cited]) -> None:
        self.cited = list(cited)
        numbers = [*(one.number for one in cited), *(int(number) for number, _ in LINKED_MARK.findall(prose))]
        self._last = max(numbers, default=0)

    def of(self, source: Cited | None) -> str:
        if source is None:
            return ""
        if not source.link:
            return f" ({escaped(source.label)})"
        if (known := next((one for one in self.cited if one.link == source.link), None)) is None:
            self._last += 1
            self.cited.append(known := source.but(number=self._last))
        return f" {known.mark}"


def _line(item: Item, marks: _Marks, now: datetime, zone: tzinfo) -> str:
    if item.settled:
        facts, source = [item.settled.how], item.settled.source or item.source
    else:
        age = wording.age_of(item, now)
        facts, source = [f"open {age}" if age else "", *wording.marks_of(item, zone)], item.source
    said = escaped(", ".join(filter(None, facts)))
    return f"- **Item {item.key}:** {escaped(item.title)}{f' — _{said}_' if said else ''}{marks.of(source)}"


def _table(sections: Sections, marks: _Marks) -> str:
    if not sections.themes:
        return ""
    before, names = sections.counts_before, {one.name for one in sections.themes}
    gone = [
        Theme(name=name, count=0) for name, count in (before or {}).items() if count and name not in names
    ]
    rows = [["Theme", "Messages", *(["Period before", "Change"] if before is not None else []), "Examples"]]
    rows.append(["---"] * len(rows[0]))
    for theme in (*sections.themes, *gone):
        was = (before or {}).get(theme.name, 0)
        compared = (
            [] if before is None else [f"{was:,}", f"{theme.count - was:+,}" if theme.count != was else "0"]
        )
        examples = "".join(map(marks.of, theme.examples)).strip()
        rows.append([escaped(theme.name), f"{theme.count:,}", *compared, examples])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
