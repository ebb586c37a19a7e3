"""All of an HTML document's text, with its headings, lists, tables and links."""

import re
from contextlib import suppress
from html.parser import HTMLParser
from urllib.parse import urljoin

from automations.notebooks.reading.outline import Outline

MAX_INDENT = 8  # levels of a list; deeper ones would be mostly spaces
_UNSEEN = {"script", "style", "template", "title"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {*_HEADINGS, "p", "div", "pre", "hr", "blockquote", "address", "details", "summary", "body"}
_BLOCKS |= {"article", "aside", "footer", "header", "main", "nav", "section", "figure", "figcaption"}
_BLOCKS |= {"ol", "ul", "li", "dl", "dt", "dd", "table", "caption", "tr", "td", "th"}
_BLOCKS |= {"form", "fieldset", "legend", "option"}
_MARKS = {"del": "~~", "s": "~~", "strike": "~~", "code": "`"}  # those that change what the words mean
_SPACE = re.compile(r"\s+")


def markdown(html: str, base: str = "") -> str:
    """`base` is the address that its links are relative to."""
    reader = _Reader(base)
    reader.feed(html)
    reader.close()
    reader.end_block()
    return reader.outline.text()


class _Reader(HTMLParser):
    def __init__(self, base: str) -> None:
        super().__init__()
        self._base = base
        self.outline = Outline()
        self._words: list[str] = []
        self._prefix = ""
        self._unseen: str | None = None
        self._preformatted = False
        self._lists: list[int | None] = []  # the next number of each, or None for bullets
        self._link: tuple[int, str] | None = None  # where its words begin, and its address

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if self._unseen:
            return
        if tag in _BLOCKS:
            self.end_block()
        given = dict(attrs)
        match tag:
            case "table":
                self.outline.start_table()
            case "tr":
                self.outline.start_row()
            case "td" | "th":
                self.outline.start_cell()
                self.outline.span(given.get("colspan"))
            case "ul":
                self._lists.append(None)
            case "ol":
                start = (given.get("start") or "")[:9]
                self._lists.append(int(start) if start.isdecimal() else 1)
            case "li":
                self._prefix = self._next_item()
            case "pre":
                self._preformatted = True
            case "br":
                self._words.append("\n")
            case "img" if given.get("alt"):
                self._words.append(f" (Picture: {given['alt']}) ")
            case "a" if (address := given.get("href")) and not address.startswith(
                ("#", "data:", "javascript:")
            ):
                with suppress(ValueError):  # the words stay, without a link
                    self._link = len(self._words), urljoin(self._base, address)
            case _ if tag in _HEADINGS:
                self._prefix = _HEADINGS[tag]
            case _ if tag in _UNSEEN:
                self._unseen = tag
            case _ if tag in _MARKS and not self._preformatted:
                self._words.append(_MARKS[tag])

    def handle_endtag(self, tag: str) -> None:
        if self._unseen:
            self._unseen = None if tag in (self._unseen, "head") else self._unseen
            return
        if tag in _BLOCKS:
            self.end_block()
            self._prefix = ""
        match tag:
            case "table":
                self.outline.end_table()
            case "ul" | "ol":
                del self._lists[-1:]
            case "pre":
                self._preformatted = False
            case "a":
                self._end_link()
                self._link = None
            case _ if tag in _MARKS and not self._preformatted:
                self._words.append(_MARKS[tag])

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self._words.append(data if self._preformatted else _SPACE.sub(" ", data))

    def end_block(self) -> None:
        self._end_link()
        text, self._words = "".join(self._words), []
        self._link = self._link and (0, self._link[1])
        if not text.strip():
            return
        if self._preformatted:
            self.outline.add("\n".join(["```", text.strip("\n"), "```"]))
        else:
            self.outline.add(
                "\n".join(" ".join(line.split()) for line in text.strip().split("\n")), self._prefix
            )
        self._prefix = ""

    def _end_link(self) -> None:
        if self._link and (words := "".join(self._words[self._link[0] :])).strip():
            start, address = self._link
            before, after = (" " * edge.isspace() for edge in (words[0], words[-1]))
            self._words[start:] = [f"{before}[{words.strip()}]({address}){after}"]
            self._link = None

    def _next_item(self) -> str:
        indent = "  " * min(len(self._lists) - 1, MAX_INDENT)
        if not self._lists or (number := self._lists[-1]) is None:
            return f"{indent}- "
        self._lists[-1] = number + 1
        return f"{indent}{number}. "
