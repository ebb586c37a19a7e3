"""Turns an answer's markers into links, and finds the sources in it that the run never read."""

import re
from collections.abc import Callable
from functools import cached_property
from urllib.parse import quote

from automations.connections.browser import address_key
from automations.model.execution.evidence import MAX_CITED, MAX_EXCERPT, Cited
from automations.model.messaging.words import counted
from automations.model.workspace.web import ADDRESS, addresses, sites
from automations.sources.ledger import MARKER, SOURCES, Ledger, numbers_in, words_in
from automations.support.text import clipped

MAX_MARKS = 4  # in a row; more are clutter
MAX_LINK = 2_000
UNSUPPORTED = "_(unsupported)_"
UNCITED = "_(no source)_"
_CODE = re.compile(r"(^[ \t]*```.*?(?:^[ \t]*```|\Z)|`[^`\n]+`)", re.MULTILINE | re.DOTALL)
# A model may give a marker an address of its own invention, or put brackets around a row of them.
_ROW = rf"(?:{MARKER.pattern}(?:\(https?://[^\s()]*\))?(?:,? ?(?=[\[【]\^?s\d))?)++"
_MARKERS = re.compile(rf" ?(?:\({_ROW}\)|{_ROW})")
_LINK = re.compile(
    rf"\[(?P<words>[^\[\]\n]{{0,500}})\]\(<?(?P<to>{ADDRESS.pattern})>?\)|(?P<bare>{ADDRESS.pattern})", re.I
)
_ITEM = re.compile(r"( *)(?:[-*+]|\d+[.)]) +\S")


class Citations:
    """The check of one answer. An answer that has no marker and no invented link comes back as it was."""

    def __init__(
        self, ledger: Ledger, instruction: str, *, check_links: bool, patterns: bool = False
    ) -> None:
        """With `patterns`, an address in the instruction shows how to write links to that site, as to tickets."""
        self._sites = {_site(url) for url in addresses(instruction)} if patterns else set()
        self._ledger = ledger
        self._instruction = instruction
        self._check_links = check_links
        self._cited: dict[object, Cited] = {}
        self._cites_nothing = False
        self.invented: list[str] = []

    @property
    def cited(self) -> tuple[Cited, ...]:
        return tuple(self._cited.values())[:MAX_CITED]

    @property
    def remarks(self) -> tuple[str, ...]:
        remarks = []
        if self.invented:
            remarks.append(
                f"Unsupported: it gave {counted(len(self.invented), 'source')} that it never read."
            )
        if self._cites_nothing:
            remarks.append("The model cited no sources for this.")
        return tuple(remarks)

    def linked(self, text: str) -> str:
        if not self._ledger.sources:
            return text
        if cites := any(MARKER.search(prose) for prose in _CODE.split(text)[::2]):
            text = _flag_uncited(text)
        if cites or self._check_links:
            text = _outside_code(text, self._line)
        self._cites_nothing = self._check_links and not (cites or self._cited)
        unlinked = [f"[{one.number}] {_inert(one.label)}" for one in self._cited.values() if not one.link]
        return f"{text}{SOURCES}{'; '.join(unlinked)}" if unlinked else text

    def spelled_out(self, text: str) -> str:
        """For a file, which is read away from the result: each marker as its address, or its name."""

        def named(markers: re.Match[str]) -> str:
            found = [self._ledger.get(number) for number in numbers_in(markers[0])]
            names = (_link(one) or one.label if one else "unsupported" for one in found)
            return f"({' '.join(dict.fromkeys(names))})"

        return MARKER.sub(named, text) if self._ledger.sources else text

    def _line(self, line: str) -> str:
        def marks(row: re.Match[str]) -> str:
            shown = []
            for number in numbers_in("".join(MARKER.findall(row[0]))):
                if (source := self._ledger.get(number)) is None:
                    self.invented.append(f"[s{number}]")
                    shown.append(UNSUPPORTED)
                elif len(set(shown) - {UNSUPPORTED}) < MAX_MARKS:
                    shown.append(self._cite(source, line).mark)
            return (" " if row.start() or row[0][0] == " " else "") + " ".join(dict.fromkeys(shown))

        def checked(link: re.Match[str]) -> str:
            given = link["to"] or link["bare"]
            url = addresses(given)[0]
            if address_key(url) in self._known:
                if source := self._known[address_key(url)]:
                    self._cite(source, line)
                return link[0]
            if _site(url) in self._sites:
                return link[0]
            self.invented.append(url)
            words = ADDRESS.sub("", link["words"] or "") or "a link"
            return f"{words} {UNSUPPORTED}{'' if link['to'] else given[len(url) :]}"

        # An address after a marker is dropped with it, so it is not counted as a second invention.
        bare = _MARKERS.sub(lambda row: " " * (row[0][0] == " ") + "".join(MARKER.findall(row[0])), line)
        return _MARKERS.sub(marks, _LINK.sub(checked, bare))

    def _cite(self, source: Cited, claim: str) -> Cited:
        """Passages of one page or document share a number, and so do not fill the text with equal links."""
        key = source.link or source.label
        if key not in self._cited:
            self._cited[key] = source.but(
                number=len(self._cited) + 1,
                label=source.label[:MAX_EXCERPT],
                link=_link(source),
                excerpt=_excerpt(source.excerpt, claim),
            )
        return self._cited[key]

    @cached_property
    def _known(self) -> dict[str, Cited | None]:
        """Every address that the model was shown, with the source that it leads to if that was read."""
        sources = self._ledger.sources
        texts = [self._instruction, *self._ledger.shown]
        seen = (address_key(url) for text in texts for url in (*addresses(text), *sites(text)))
        read = {address_key(source.link): source for source in reversed(sources) if source.link}
        return {**dict.fromkeys(seen), **read}


def _outside_code(text: str, change: Callable[[str], str]) -> str:
    parts = _CODE.split(text)
    parts[::2] = ("\n".join(map(change, prose.split("\n"))) for prose in parts[::2])
    return "".join(parts)


def _flag_uncited(text: str) -> str:
    """Flag each one-line item at the top of a list that has no source, in an answer that gives them elsewhere."""
    lines, fenced = text.split("\n"), False
    for at, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        fenced ^= line.lstrip().startswith("```")
        item = None if fenced else _ITEM.match(line)
        whole = not following.strip() or (not following.startswith(" ") and _ITEM.match(following))
        heading = line.rstrip("*_ ").endswith(":")
        if item and not item[1] and whole and not (heading or MARKER.search(line) or ADDRESS.search(line)):
            lines[at] = f"{line.rstrip()} {UNCITED}"
    return "\n".join(lines)


def _site(url: str) -> str:
    return address_key(url).partition("/")[0]


def _link(source: Cited) -> str | None:
    """Spelled so that it cannot end a Markdown link early."""
    link = source.link or ""
    usable = link.startswith(("http://", "https://")) and len(link) <= MAX_LINK
    return quote(link, safe="%/:?#@!$&'*+,;=~[]", errors="replace") if usable else None


def _excerpt(text: str, claim: str) -> str:
    """From the sentence that has most in common with the claim."""
    if len(text) > MAX_EXCERPT:
        words = words_in(claim)
        sentences = re.split(r"(?<=[.!?。\n])", text)
        shared = [len(words & words_in(one)) for one in sentences]
        text = "".join(sentences[shared.index(max(shared)) :]).strip()
    return clipped(text.encode(errors="replace").decode(), MAX_EXCERPT)


def _inert(label: str) -> str:
    return re.sub(r"([\\`*\[\]<>~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(label.split()))
