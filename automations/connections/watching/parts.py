"""The part of a page that a watch is narrowed to, by a CSS selector or in words."""

import re

from cssselect import HTMLTranslator, SelectorError
from lxml.html import HtmlElement
from lxml.html.defs import tags

from automations.connections.watching.vocabulary import FILLER, MONEY, STATUS, stems
from automations.support.errors import Invalid

MAX_LABEL = 80  # characters. Words in a heading or a cell name a part; words in a paragraph seldom do
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_INLINE = {"span", "a", "b", "strong", "em", "i", "small", "label", "font", "sup", "option", "img"}
_SELECTOR = re.compile(r"(?:^|\s)[#.][A-Za-z_-]|^[a-z][\w-]*[#.:][A-Za-z_-]|[\[>]")


def of_page(root: HtmlElement, part: str) -> list[HtmlElement]:
    """The matching elements, in the page's order, and none inside another."""
    if _SELECTOR.search(part) or all(word in tags for word in re.split(r"[\s,]+", part)):
        try:
            found = root.xpath(HTMLTranslator().css_to_xpath(part))
        except SelectorError as error:
            raise Invalid(f"“{part}” is not a CSS selector ({error}).") from None
        if found or _SELECTOR.search(part):
            return _outermost(root, found)
    wanted = stems(part) - FILLER
    for longest in (MAX_LABEL, None):
        if named := _named(root, wanted, longest):
            return _outermost(root, [one for element in named for one in _with_its_content(element, wanted)])
    return []


def of_lines(lines: list[str], part: str) -> list[str]:
    """For JSON, whose lines begin with their keys, and for plain text."""
    wanted = stems(part) - FILLER
    return [line for line in lines if wanted <= stems(line)]


def _named(root: HtmlElement, wanted: set[str], longest: int | None) -> list[HtmlElement]:
    """The smallest elements that have as many of the words as the page does, if that is over half."""
    has: dict[HtmlElement, set[str]] = {}
    menus = set() if wanted & {"nav", "navigation", "menu"} else set(root.iter("nav"))
    for element in reversed(list(root.iter())):  # children first
        own = _words(element, longest) & wanted
        has[element] = set() if element in menus else own.union(*(has[child] for child in element))
    most = has[root]
    if 2 * len(most) <= len(wanted):
        return []
    return [one for one in has if has[one] == most and not any(has[child] == most for child in one)]


def _words(element: HtmlElement, longest: int | None) -> set[str]:
    text = " ".join(" ".join([element.text or "", *(child.tail or "" for child in element)]).split())
    text = "" if longest and len(text) > longest else text
    names = (element.get(name, "") for name in ("id", "class", "aria-label", "alt", "itemprop"))
    found = stems(" ".join([element.tag, text, *names]))
    if MONEY.search(text):
        found |= stems("price pricing cost plan")
    if STATUS.search(text):
        found |= stems("status stock availability")
    return found


def _with_its_content(element: HtmlElement, wanted: set[str]) -> list[HtmlElement]:
    """A heading stands for its section, a cell for its row, and a label for what it is the label of."""
    while element.tag in _INLINE:
        element = element.getparent()
    if element.tag in ("td", "th"):
        row = element.getparent()
        heads_a_column = all(cell.tag == "th" for cell in row)
        return [next(row.iterancestors("table"), row) if heads_a_column else row]
    if element.tag in _HEADINGS or element.tag == "dt":
        ends = ("dt",) if element.tag == "dt" else _HEADINGS[: _HEADINGS.index(element.tag) + 1]
        while element.getnext() is None and len(element.getparent()) == 1 and element.tag != "body":
            element = element.getparent()
        section = [element]
        while (following := section[-1].getnext()) is not None and following.tag not in ends:
            section.append(following)
        # Text between the elements belongs to their parent.
        return [element.getparent()] if any((one.tail or "").strip() for one in section) else section
    is_label = stems(element.text_content()) <= wanted | FILLER and element.tag not in (
        "button",
        "body",
        "html",
    )
    return [element.getparent() if is_label else element]


def _outermost(root: HtmlElement, elements: list[HtmlElement]) -> list[HtmlElement]:
    chosen = set(elements)
    return [one for one in root.iter() if one in chosen and chosen.isdisjoint(one.iterancestors())]
