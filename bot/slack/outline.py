"""Untrusted Markdown as a flat list of parts, each made of lines of styled spans."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, table
from markdown_it.token import Token

from automations.support.emoji import SHORTCODE

# The parser drops whatever lies deeper than this, so such a text is shown as it was written.
MAX_NESTING = 40
# The inline parser is quadratic on some input, so a longer paragraph is parsed in stretches.
MAX_INLINE = 20_000
# Slack takes 3,000 characters in a URL, and may count an emoji as two.
MAX_URL = 1_500

STYLES = {"strong": "bold", "em": "italic", "s": "strike"}
EMOJI = "emoji"  # the style of a span that names one
SAFE_URL = re.compile(r"(https?://|mailto:)\S", re.IGNORECASE)
BARE_URL = re.compile(r"https?://(?:[^\s<>()`\"|]|\([^\s<>()]*\))+(?<![.,;:!?'*\]])")
LINE_BREAK = re.compile(r"<br ?/?>")

Kind = Literal["text", "heading", "quote", "code", "list", "table", "rule"]


@dataclass(frozen=True)
class Span:
    text: str
    styles: frozenset[str] = frozenset()
    url: str = ""


@dataclass
class Line:
    """A line of text or code, a list item, or a table row. Only a row has more than one cell."""

    cells: list[list[Span]]
    indent: int = 0
    number: int | None = None
    continues: bool = False


@dataclass
class Part:
    kind: Kind
    lines: list[Line] = field(default_factory=list)
    quoted: bool = False


def outline(markdown: str) -> list[Part]:
    """Every word of the text, in order. HTML stays text, and images become links."""
    tokens = _parser().parse(markdown)
    if any(token.level >= MAX_NESTING - 1 for token in tokens):
        return [Part("code", [Line([[Span(line)]]) for line in markdown.split("\n")])]
    reader = _Reader()
    for token in tokens:
        reader.read(token)
    return reader.parts


def linked(text: str, styles: frozenset[str]) -> Iterator[Span]:
    """Text with its bare URLs as links, which Slack does not do by itself in rich text."""
    end = 0
    for match in BARE_URL.finditer(text):
        if len(match[0]) <= MAX_URL:
            yield Span(text[end : match.start()], styles)
            yield Span(match[0], styles, match[0])
            end = match.end()
    yield Span(text[end:], styles)


class _Reader:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.numbers: list[int | None] = []
        self.quotes = 0
        self.within = ""

    def read(self, token: Token) -> None:
        match token.type:
            case "blockquote_open" | "blockquote_close":
                self.quotes += token.nesting
            case "bullet_list_open" | "ordered_list_open":
                self.numbers.append(int(token.attrs.get("start", 1)) - 1 if token.tag == "ol" else None)
            case "bullet_list_close" | "ordered_list_close":
                self.numbers.pop()
            case "list_item_open":
                if self.numbers[-1] is not None:
                    self.numbers[-1] += 1
                if not self._in_list():
                    self.parts.append(Part("list", quoted=bool(self.quotes)))
                self.parts[-1].lines.append(Line([[]], len(self.numbers) - 1, self.numbers[-1]))
            case "fence" | "code_block":
                lines = token.content.removesuffix("\n").split("\n")
                # One word after the fence names the language; more is text that belongs to the reader.
                lines = [token.info, *lines] if len(token.info.split()) > 1 else lines
                self.parts.append(Part("code", [Line([[Span(line)]]) for line in lines]))
            case "hr":
                self.parts.append(Part("rule", [Line([[]])]))
            case "table_open":
                self.parts.append(Part("table"))
            case "tr_open":
                self.parts[-1].lines.append(Line([]))
            case "inline":
                self._add(list(_spans(token.content, self.within)))
            case _:
                self.within = token.tag

    def _in_list(self) -> bool:
        return bool(self.numbers and self.parts and self.parts[-1].kind == "list")

    def _add(self, spans: list[Span]) -> None:
        if self.within in ("th", "td"):
            self.parts[-1].lines[-1].cells.append(spans)
        elif self._in_list() and (item := self.parts[-1].lines[-1]).indent == len(self.numbers) - 1:
            item.cells[0] += [Span("\n"), *spans] if item.cells[0] else spans
        else:
            kind: Kind = "quote" if self.quotes else "heading" if self.within in ("h1", "h2") else "text"
            lines = [Line([[]])]
            for span in spans:
                if span.text == "\n" and not span.url:
                    lines.append(Line([[]]))
                else:
                    lines[-1].cells[0].append(span)
            self.parts.append(Part(kind, lines))


def _spans(source: str, tag: str) -> Iterator[Span]:
    styles = ["bold"] if tag == "th" or tag.startswith("h") else []
    for stretch in _stretches(source):
        tokens: list[Token] = []
        _parser().inline.parse(stretch, _parser(), {}, tokens)
        yield from _styled(tokens, styles)


def _stretches(source: str) -> Iterator[str]:
    start = 0
    while len(source) - start > MAX_INLINE:
        low, high = start + MAX_INLINE // 2, start + MAX_INLINE
        # In order of how sure it is that no link spans the cut.
        cuts = (source.rfind(mark, low, high) for mark in ("\n", " [", "[", " "))
        end = next((cut for cut in cuts if cut > 0), high)
        yield source[start:end]
        start = end
    yield source[start:]


def _styled(tokens: list[Token], styles: list[str]) -> Iterator[Span]:
    links: list[tuple[Token, list[Span]]] = []
    for token in tokens:
        style, spans = frozenset(styles), []
        if token.tag in STYLES:
            styles = [*styles, STYLES[token.tag]] if token.nesting > 0 else styles[:-1]
        elif token.type == "link_open":
            links.append((token, []))
        elif token.type == "link_close":
            spans = _link(*links.pop())
        elif token.type == "image":
            spans = _link(token, list(_styled(token.children or [], styles)))
        elif token.type in ("softbreak", "hardbreak"):
            spans = [Span("\n")]
        elif token.type == "code_inline":
            spans = [Span(token.content, style | {"code"})]
        else:
            # Models write <br> for a new line inside a table cell.
            spans = list(linked(LINE_BREAK.sub("\n", token.content), style))
            spans = spans if links else [part for span in spans for part in _with_emoji(span)]
        if links:
            links[-1][1].extend(spans)
        else:
            yield from (span for span in spans if span.text)


def _with_emoji(span: Span) -> list[Span]:
    parts = [span.text] if span.url else SHORTCODE.split(span.text)
    return [
        Span(f":{part}:", span.styles | {EMOJI}) if at % 2 else Span(part, span.styles, span.url)
        for at, part in enumerate(parts)
    ]


def _link(token: Token, label: list[Span]) -> list[Span]:
    url = str(token.attrs.get("href") or token.attrs.get("src") or "")
    title = [Span(f" ({token.attrs['title']})")] if token.attrs.get("title") else []
    text = "".join(span.text for span in label)
    if not SAFE_URL.match(url) or len(url) > MAX_URL:
        return [*label, Span(f" ({url})" if url and url != text else ""), *title]
    # A label that names another address would disguise the link, and a very long one could not be split.
    disguised = any(span.url not in ("", url) for span in label) and _parser().normalizeLink(text) != url
    if disguised or len(text) > MAX_URL:
        return [*label, Span(" ("), Span(url, url=url), Span(")"), *title]
    styles = [span.styles for span in label if span.text] or [frozenset()]
    return [Span(text if text.strip() else url, frozenset.intersection(*styles), url), *title]


def _whole_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Markdown's table rule, except that cells beyond the header's width join the last one."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close" and cells[-1].map:
            row = cells[-1].map[0]
            source = state.src[state.bMarks[row] + state.tShift[row] : state.eMarks[row]].strip()
            written = re.split(r"(?<!\\)\|", source.removeprefix("|"))
            surplus = [cell.strip() for cell in written[len(cells) :] if cell.strip()]
            cells[-1].content = " | ".join([cells[-1].content, *surplus])
            cells = []
    return True


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("js-default", {"maxNesting": MAX_NESTING})
    parser.block.ruler.at("table", _whole_table, {"alt": ["paragraph"]})
    # Definitions such as "[1]: source" would vanish, and one long URL could be repeated without bound.
    parser.disable("reference")
    parser.core.ruler.disable("inline")
    return parser
