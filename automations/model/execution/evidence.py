"""What a result rests on: the messages, passages and pages that it cites, kept with its run."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import Literal

from automations.support.values import Frozen

# An automation keeps hundreds of runs, so each one's evidence stays under about 20 kB.
MAX_CITED = 40
MAX_EXCERPT = 320  # characters

SOURCES = "\n\nSources: "  # ends a result, naming the cited sources that have no link
LINKED_MARK = re.compile(r" ?\[\[(\d{1,6})\]\]\((https?://[^\s()]{1,2000})\)")
_PERMALINK = re.compile(r"https?://[^\s/]{1,255}/archives/([A-Z0-9]+)/p(\d+)(\d{6})\b")

DELETED = "A message that has since been deleted"

Kind = Literal["message", "passage", "note", "page", "answer"]


class Cited(Frozen):
    """`number` is what the result's text shows, as [1]. An "answer" is a connector's, or a query's."""

    number: int = 0
    kind: Kind
    label: str  # "sam in #support", a file's path, a note's title or an address
    excerpt: str = ""
    link: str | None = None
    at: datetime | None = None

    @property
    def author(self) -> str:
        """A message's, by name."""
        return self.label.rpartition(" in #")[0] if self.kind == "message" else ""

    @property
    def mark(self) -> str:
        """As Markdown."""
        return f"[[{self.number}]]({self.link})" if self.link else f"[{self.number}]"


class Numbers(Frozen):
    """What one of a task's queries gave, for the next run to compare with."""

    query: str  # a digest of its SQL
    rows: dict[str, tuple[str | None, ...]]  # by the cells that name the row, as JSON


def quoted_messages(text: str) -> list[tuple[str, str]]:
    """The channel and the timestamp of each message in Slack that it links to."""
    return [(channel, f"{seconds}.{rest}") for channel, seconds, rest in _PERMALINK.findall(text)]


def message_of(link: str | None) -> tuple[str, str] | None:
    return next(iter(quoted_messages(link or "")), None)


def uncited(text: str) -> str:
    """The text without its citation links, for where Markdown is not rendered."""
    return LINKED_MARK.sub("", text)


def unsourced(text: str) -> str:
    """A result without the list of sources that ends it, and without the numbers that lead there."""
    body, _, named = text.rpartition(SOURCES)
    if not (body and named.startswith("[")):
        return text
    return re.sub(
        r" ?(?<!\[)\[\d{1,6}\](?!\()", lambda bare: "" if bare[0].strip() in named else bare[0], body
    )


def footnoted(text: str) -> str:
    """For where a link shows its address: each mark as its number, and the addresses in a list at the end."""
    links = {f"[{number}] {link}": None for number, link in LINKED_MARK.findall(text)}
    return "\n".join([LINKED_MARK.sub(r" [\1]", text), "", *links]) if links else text


def numbered(text: str) -> str:
    """Each linked mark as its bare number, for a person to edit or a model to read."""
    return LINKED_MARK.sub(lambda mark: mark[0].partition("[")[0] + f"[{mark[1]}]", text)


def linked(text: str, cited: Iterable[Cited]) -> str:
    """The reverse of `numbered`."""
    marks = {f"[{one.number}]": one.mark for one in cited}
    return re.sub(r"(?<!\[)\[\d{1,6}\](?!\()", lambda bare: marks.get(bare[0], bare[0]), text)


def relinked(text: str, before: str) -> str:
    """The reverse of `numbered`, where only the text that had the links is at hand."""
    marks = LINKED_MARK.findall(before)
    return linked(
        text, (Cited(number=int(number), kind="note", label="", link=link) for number, link in marks)
    )
