"""Turns an answer's markers into links, and finds the sources in it that the run never read."""

import html
import re
from collections.abc import Callable
from functools import cached_property
from urllib.parse import quote

from automations.connections.browser import address_key
from automations.model.execution.evidence import MAX_CITED, MAX_EXCERPT, SOURCES, Cited
from automations.model.messaging.words import counted
from automations.model.workspace.web import ADDRESS, addresses, sites
from automations.sources.ledger import MARKER, Ledger, numbers_in, words_in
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
_MAIL_LINK = re.compile(
    r"\[(?P<words>[^\[\]\n]{0,500})\]\(\s*<?mailto:(?P<to>[^\s()<>]*)>?\)|<mailto:(?P<bare>[^\s<>]*)>", re.I
)
# An item that says what the sources do not say has none to cite. The model is asked to put one in brackets, which
# works in any language; the rest are the ways in which it writes one in English anyway.
_CAVEAT = re.compile(
    r"^[(（].*[)）]\.?$|^_[^_]+_\.?$|^\*[^*]+\*\.?$"
    r"|^\W*(?:no|none|nothing|nobody|neither|note|caveats?|limitations?|unknown|n/a)\b"
    r"|: \W*(?:no|none|nothing)\b|\bthere (?:is|are|was|were) no(?:thing)?\b|\b(?:unclear|unconfirmed|unverified)\b"
    r"|\bI (?:\w+ ?(?:not|n['’]t)|cannot|(?:was|am) unable|(?:only|found no|saw no|have no))\b"
    r"|(?:\bnot|n['’]t|\bcannot) (?:be |been |yet )*(?:say|said|mention|state|specif|confirm|verif|determin|check|"
    r"clear|known|cover|includ|shown?\b|read\b|given)"
    r"|\b(?:may|might) be (?:incomplete|missing|out of date)\b|\b(?:based (?:only )?on|covers only|only covers)\b",
    re.IGNORECASE,
)
_CAVEATS_HEADING = re.compile(
    r"\W*(?:caveats?|limitations?|notes?|not (?:checked|covered|read))\W*", re.IGNORECASE
)
_ITEM = re.compile(r"( *)(?:[-*+]|\d+[.)]) +\S")


class Citations:
    """The check of one answer. An answer that has no marker and no invented link comes back as it was."""

    def __init__(
        self, ledger: Ledger, instruction: str, *, check_links: bool, patterns: bool = False, after: int = 0
    ) -> None:
        """With `patterns`, an address in the instruction shows how to write links to that site, as to tickets."""
        self._sites = {_site(url) for url in addresses(instruction)} if patterns else set()
        self._after = after  # the numbers up to this one stand for something else
        self._ledger = ledger
        self._instruction = instruction
        self._check_links = check_links
        self._cited: dict[object, Cited] = {}
        self._cites_nothing = self._unchecked = False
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
        if self._unchecked:
            remarks.append("Its links are the model's own, and were not opened or checked.")
        return tuple(remarks)

    def linked(self, text: str) -> str:
        prose = "\n".join(_CODE.split(text)[::2])
        cites = bool(MARKER.search(prose))
        if not (self._ledger.sources and (cites or self._check_links)):
            self._unchecked = not all(map(self._was_shown, addresses(prose)))
            return text
        text = _outside_code(_flag_uncited(text) if cites else text, self._line)
        self._cites_nothing = self._check_links and not (cites or self._cited)
        unlinked = [f"[{one.number}] {inert(one.label)}" for one in self._cited.values() if not one.link]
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
            if self._was_shown(url):
                if source := self._known.get(address_key(url)):
                    self._cite(source, line)
                # An address in a link's words becomes a link of its own.
                words = link["words"] or ""
                if made_up := [
                    one for one in (*addresses(words), *_with_paths(words)) if not self._was_shown(one)
                ]:
                    self.invented += made_up
                    return f"[a link]({link['to']}) {UNSUPPORTED}"
                return link[0]
            self.invented.append(url)
            words = ADDRESS.sub("", link["words"] or "") or "a link"
            return f"{words} {UNSUPPORTED}{'' if link['to'] else given[len(url) :]}"

        def mailed(link: re.Match[str]) -> str:
            to = link["to"] or link["bare"] or ""
            if "?" not in to and any(to in text for text in (self._instruction, *self._ledger.shown)):
                return link[0]
            self.invented.append(to)
            return f"{link['words'] or 'a link'} {UNSUPPORTED}"

        line = _MAIL_LINK.sub(mailed, re.sub(r"\S+", _unescaped, line))
        # An address after a marker is dropped with it, so it is not counted as a second invention.
        bare = _MARKERS.sub(lambda row: " " * (row[0][0] == " ") + "".join(MARKER.findall(row[0])), line)
        return _MARKERS.sub(marks, _LINK.sub(checked, bare))

    def _was_shown(self, url: str) -> bool:
        return address_key(url) in self._known or _site(url) in self._sites

    def _cite(self, source: Cited, claim: str) -> Cited:
        """Passages of one page or document share a number, and so do not fill the text with equal links."""
        key = source.link or source.label
        if key not in self._cited:
            self._cited[key] = excerpted(source, claim).but(number=self._after + len(self._cited) + 1)
        return self._cited[key]

    @cached_property
    def _known(self) -> dict[str, Cited | None]:
        """Every address that the model was shown, with the source that it leads to if that was read."""
        sources = self._ledger.sources
        texts = [self._instruction, *self._ledger.shown]
        seen = (address_key(url) for text in texts for url in (*addresses(text), *sites(text)))
        read = {address_key(source.link): source for source in reversed(sources) if source.link}
        return {**dict.fromkeys(seen), **read}


def _with_paths(words: str) -> list[str]:
    """Addresses without a scheme. One that is only a name, such as "plan.md", carries nothing."""
    return [one for one in sites(words) if "?" in one]


def _unescaped(word: re.Match[str]) -> str:
    """Markdown reads "https\\://" and "https&#58;//" as an address too."""
    plain = html.unescape(re.sub(r"\\(?=\W)", "", word[0]))
    schemes = [len(re.findall(r"(?i)https?://|mailto:", text)) for text in (word[0], plain)]
    return plain if schemes[1] > schemes[0] else word[0]


def excerpted(source: Cited, claim: str) -> Cited:
    """The source with only as much of its text as a run keeps."""
    return source.but(
        label=source.label[:MAX_EXCERPT], link=_link(source), excerpt=_excerpt(source.excerpt, claim)
    )


def _outside_code(text: str, change: Callable[[str], str]) -> str:
    parts = _CODE.split(text)
    parts[::2] = ("\n".join(map(change, prose.split("\n"))) for prose in parts[::2])
    return "".join(parts)


def _flag_uncited(text: str) -> str:
    """Flag each one-line item at the top of a list that has no source, in an answer that gives them elsewhere."""
    lines, fenced, caveats = text.split("\n"), False, False
    for at, (line, following) in enumerate(zip(lines, [*lines[1:], ""], strict=True)):
        fenced ^= line.lstrip().startswith("```")
        item = None if fenced else _ITEM.match(line)
        whole = not following.strip() or (not following.startswith(" ") and _ITEM.match(following))
        heading = line.rstrip("*_ ").endswith(":")
        if line.strip() and not item:
            caveats = bool(_CAVEATS_HEADING.fullmatch(line))
        caveat = caveats or (item and _CAVEAT.search(line[item.end() - 1 :].strip()))
        if (
            item
            and not item[1]
            and whole
            and not (heading or caveat or MARKER.search(line) or ADDRESS.search(line))
        ):
            lines[at] = f"{line.rstrip()} {UNCITED}"
    return "\n".join(lines)


def _site(url: str) -> str:
    return address_key(url).partition("/")[0]


def _link(source: Cited) -> str | None:
    """The address, spelled so that it cannot end a Markdown link early."""
    link = source.link or ""
    usable = link.startswith(("http://", "https://")) and len(link) <= MAX_LINK
    return quote(link, safe="%/:?#@!$&'*+,;=~[]", errors="replace") if usable else None


def _excerpt(text: str, claim: str) -> str:
    """An excerpt that starts at the sentence which has most in common with the claim."""
    if len(text) > MAX_EXCERPT:
        words = words_in(claim)
        sentences = re.split(r"(?<=[.!?。\n])", text)
        shared = [len(words & words_in(one)) for one in sentences]
        text = "".join(sentences[shared.index(max(shared)) :]).strip()
    return clipped(text.encode(errors="replace").decode(), MAX_EXCERPT)


def inert(label: str) -> str:
    return re.sub(r"([\\`*\[\]<>~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(label.split()))
