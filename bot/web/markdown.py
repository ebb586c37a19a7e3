"""Untrusted Markdown as HTML: no raw HTML, no images, and links only to the web or to an email address."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup

from automations.support.emoji import draw_emoji

MAX_FORMATTED = 50_000  # characters; a longer text is shown plain, so that it cannot hold up other pages
TOP_HEADING = 3  # a page and its sections have the levels above
_MARK = re.compile(r"\[(\d{1,6})\]")

Citations = tuple[tuple[int, str], ...]  # each number, and the page that shows its passage


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return url.lower().startswith(("http://", "https://", "mailto:"))


@cache
def _parser() -> MarkdownIt:
    parser = _Parser("commonmark", {"html": False, "breaks": True}).use(draw_emoji)
    return parser.enable(["table", "strikethrough"]).disable("image")  # an image becomes a link to it


def to_html(text: str, citations: Citations = ()) -> Markup:
    if len(text) > MAX_FORMATTED:
        return Markup('<p class="plain">{}</p>').format(text)
    return _formatted(text, citations)


@lru_cache(maxsize=256)  # a live page draws the same texts again and again
def _formatted(text: str, citations: Citations) -> Markup:
    parser = _parser()
    tokens = parser.parse(text)
    top = min((int(one.tag[1]) for one in tokens if one.type == "heading_open"), default=1)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = f"h{min(int(token.tag[1]) - top + TOP_HEADING, 6)}"
        elif token.type == "table_open":
            token.attrSet("tabindex", "0")  # it may scroll
        elif alignment := token.attrs.pop("style", None):  # the content security policy allows none
            token.attrSet("class", str(alignment).removeprefix("text-align:"))
        elif token.children:
            token.children = list(_linked(token.children, dict(citations)))
            _tie_citations(token.children)
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _linked(tokens: list[Token], pages: dict[int, str]) -> Iterator[Token]:
    """With each citation leading to its passage, and other links opening apart from the page."""
    in_link = False
    for at, token in enumerate(tokens):
        if token.type == "link_open":
            mark = _MARK.fullmatch(tokens[at + 1].content)
            if mark and int(mark[1]) in pages:
                token.attrs = _citation(int(mark[1]), pages)
                tokens[at + 1].content = mark[1]
            else:
                token.attrs |= {"rel": "noopener noreferrer", "target": "_blank"}
        in_link = token.type == "link_open" or (in_link and token.type != "link_close")
        if token.type == "text" and pages and not in_link:
            yield from _with_bare_marks(token.content, pages)
        else:
            yield token


def _with_bare_marks(text: str, pages: dict[int, str]) -> Iterator[Token]:
    for at, part in enumerate(_MARK.split(text)):
        if at % 2 and int(part) in pages:
            yield Token("link_open", "a", 1, attrs=_citation(int(part), pages))
            yield Token("text", "", 0, content=part)
            yield Token("link_close", "a", -1)
        else:
            yield Token("text", "", 0, content=f"[{part}]" if at % 2 else part)


def _tie_citations(tokens: list[Token]) -> None:
    """A number stays on the line of the word before it."""
    for before, token in pairwise(tokens):
        if token.attrGet("class") == "cite" and before.type == "text" and before.content.endswith(" "):
            before.content = before.content.rstrip(" ") + "\N{NO-BREAK SPACE}"


def _citation(number: int, pages: dict[int, str]) -> dict[str, str | int | float]:
    return {"href": pages[number], "class": "cite", "data-dialog": "", "aria-label": f"Citation {number}"}
