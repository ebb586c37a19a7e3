"""Everything that a task has read, each under a short marker that the model cites in place of a link."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from automations.model.execution.evidence import LINKED_MARK, SOURCES, Cited
from automations.model.workspace.channels import Channel, Message

PASSAGE = 700  # characters under one marker: about a paragraph, at a cost of four tokens
# With a letter, because "[1]" is common in text. Models also write "[s1, s4]" and "[s1-s4]".
MARKER = re.compile(r"[\[【]\^?s\d{1,6}(?:\s?(?:[,;–-]|,? and) ?s?\d{1,6}){0,50}[\]】]")
INVENTED = "[s0]"
_MARK = re.compile(rf"{LINKED_MARK.pattern}| \[(\d{{1,6}})\]")


@dataclass
class Ledger:
    sources: list[Cited] = field(default_factory=list)  # with their whole text as the excerpt
    shown: list[str] = field(default_factory=list)  # the texts whose addresses an answer may repeat
    messages: dict[int, tuple[Channel, Message]] = field(default_factory=dict)  # Slack's, by their numbers

    def get(self, number: int) -> Cited | None:
        return self.sources[number - 1] if 1 <= number <= len(self.sources) else None

    def enter(self, source: Cited) -> str:
        self.sources.append(source)
        return f"[s{len(self.sources)}]"

    def marked(self, source: Cited, text: str, cited: Sequence[Cited] | None = None) -> list[str]:
        """The text's lines, with a marker before each passage. `cited` is given for a run's result."""
        lines = []
        self.shown.append(text)
        text = defused(text) if cited is None else self.restored(text, cited, source.label)
        for passage in _passages(text.splitlines()):
            marker = self.enter(source.but(excerpt=MARKER.sub("", "\n".join(passage))))
            lines += [f"{marker} {passage[0]}", *passage[1:]]
        return lines

    def restored(self, text: str, cited: Sequence[Cited], label: str) -> str:
        """A result with its citations as markers again, so that what is written from it links to the originals."""
        originals = {one.number: one for one in cited}
        markers: dict[str, str] = {}

        def again(mark: re.Match[str]) -> str:
            source = originals.get(int(mark[1] or mark[3]))
            if source is None and mark[2]:  # its run is no longer kept
                source = Cited(kind="note", label=f"A source of {label}", link=mark[2])
            if source is None or bool(source.link) != bool(mark[2]):
                return mark[0]
            if mark[0] not in markers:
                markers[mark[0]] = self.enter(source)
            return f" {markers[mark[0]]}"

        if any(not one.link for one in cited):
            text = text.rpartition(SOURCES)[0] or text
        return _MARK.sub(again, defused(text))


def defused(text: str) -> str:
    """Text from a source, in which nothing can pass for a marker."""
    return MARKER.sub(lambda marker: f"({marker[0][1:-1]})", text)


def words_in(text: str) -> set[str]:
    """Those long enough to tell which source a claim came from."""
    return set(re.findall(r"\w{4,}", text.casefold()))


def numbers_in(markers: str) -> list[int]:
    """A range stands for its ends: nobody follows thirty links for one claim."""
    return list(dict.fromkeys(map(int, re.findall(r"\d+", markers))))


def confined(notes: str, part: str) -> str:
    """Notes on a part, where a marker that the part does not have cannot pass for another part's."""
    shown = {number for marker in MARKER.findall(part) for number in numbers_in(marker)}
    return MARKER.sub(
        lambda marker: "".join(f"[s{n}]" if n in shown else INVENTED for n in numbers_in(marker[0])), notes
    )


def _passages(lines: list[str]) -> Iterator[list[str]]:
    passage: list[str] = []
    size = 0
    for line in lines:
        if size >= PASSAGE and line.strip():
            yield passage
            passage, size = [], 0
        passage.append(line)
        size += len(line)
    if passage:
        yield passage
