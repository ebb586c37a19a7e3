"""All that a visitor sees of an HTML page, as lines. inscriptis lays it out, once it has been told of controls."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from urllib.parse import urljoin

from cssselect import SelectorError
from inscriptis.css_profiles import STRICT_CSS_PROFILE
from inscriptis.html_engine import Inscriptis
from inscriptis.model.config import ParserConfig
from lxml import etree, html
from lxml.html import HtmlElement

from automations.connections.watching.vocabulary import any_of
from automations.notebooks.reading.decoding import decoded
from automations.support.errors import Invalid

MAX_HIDING_RULES = 200  # each is a pass over the page
MAX_NOTICE = 2_000  # characters. A longer "cookie notice" is the policy itself, or wraps the page
TOO_DEEP = "Its elements are nested too deeply to be read."
_UNSEEN = ("head", "script", "style", "noscript", "template", "datalist", "iframe", "object")
# inscriptis would set these in columns and number the items, so that one change moved many lines.
_BLOCKS = {"table", "caption", "tr", "ul", "ol", "li", "dl", "dt", "dd", "section", "form", "fieldset"}
_BLOCKS |= {"legend", "details", "summary", "dialog", "select", "option", "center", "menu", "hr"}
_SPACED = {"a", "button", "label", "time", "sup", "small", "textarea", "text"}
_CHOICES = {"a", "button", "label", "li", "option", "span"}  # what a size or a date is offered as
_HIDES = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_HIDING_CLASSES = {"hidden", "d-none", "is-hidden"}
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
_OVERLAY = re.compile(
    r"(?:cookie|consent|gdpr)[_-]?(?:banner|bar|consent|notice|popup|dialog)|onetrust-consent|cookiebot"
    r"|(?<![\w-])(?:advertisement|adsbygoogle|ad[_-](?:slot|banner|unit))",
    re.IGNORECASE,
)
_DECLARED = re.compile(rb"""<meta[^<>]{0,200}?charset\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
# libxml2 drops whatever follows these end tags, which a browser shows, and lxml refuses control characters.
_UNPARSED = re.compile(
    r"</(?:body|html)\s*>|[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]"
    r"|&#0*(?:[1-8]|1[124-9]|2\d|3[01]|6553[45])(?!\d);?|&#x0*(?:[1-8bcef]|1[\da-f]|fff[ef])(?![\da-f]);?",
    re.IGNORECASE,
)
# What a light or an icon shows can be told only from its class, its colour or its file's name.
_STATES = any_of(
    "green|red|amber|yellow|orange|success|danger|warning|critical|error|ok|operational|degraded|outage|online|offline"
    "|(?:un)?available|passed|passing|failed|failing|check|checkmark|tick|cross|times|xmark"
)
_STATES_OF_A_LIGHT = any_of("up|down|open|closed|on|off|(?:in)?active|minor|major|good|bad|yes|no")
_LIGHT = any_of("status|state|indicator|health|availability")
_COLOUR = re.compile(r"(?:background(?:-color)?|fill)\s*:\s*(#\w{3,8}|[a-z]+(?:\([\d\s,.%]+\))?)\s*(?:;|$)")
_SOLD_OUT = any_of("sold[_-]?out|out[_-]of[_-]stock|unavailable")
_INVISIBLE_LETTERS = dict.fromkeys(map(ord, "\u00ad\u200b\u2060\ufeff"))


def parsed(data: bytes, charset: str | None = None) -> HtmlElement:
    if not charset and (declared := _DECLARED.search(data[:4096])):
        charset = declared[1].decode()
    try:
        text = data.decode()
    except UnicodeDecodeError:
        text = decoded(data, charset).text
    parser = html.HTMLParser(encoding="utf-8", huge_tree=True, remove_comments=True, remove_pis=True)
    text = _UNPARSED.sub("", text)
    try:
        root = html.document_fromstring(text.encode(), parser)
    except etree.ParserError:
        return html.Element("html")
    if parser.error_log.filter_from_fatals():  # it has stopped part of the way through
        raise Invalid(TOO_DEEP)
    return root


def strip_unseen(root: HtmlElement) -> None:
    """Remove what is hidden, cookie notices and adverts. A tab's panel is one click away, so it stays."""
    hidden = [*_hidden_by_rules(root), *filter(_is_hidden, root.iter())]
    for shadow in root.xpath("//template[@shadowrootmode]"):
        shadow.tag = "div"
    for element in dict.fromkeys([*hidden, *root.iter(*_UNSEEN)]):
        is_panel = element.get("role") == "tabpanel" or element.get("hidden") == "until-found"
        if element.tag not in ("html", "body") and not is_panel:
            element.drop_tree()


def lines(elements: Iterable[HtmlElement]) -> list[str]:
    found: list[str] = []
    for element in elements:
        try:
            text = Inscriptis(_laid_out(element), ParserConfig(css=STRICT_CSS_PROFILE)).get_text()
        except RecursionError:
            raise Invalid(TOO_DEEP) from None
        found += (
            " ".join(line.split()).strip("| ") for line in text.translate(_INVISIBLE_LETTERS).split("\n")
        )
    return [line for line in found if line]


def links(root: HtmlElement, url: str) -> dict[str, str]:
    """The page's links by their words, where those lead to one address."""
    found: dict[str, set[str]] = {}
    for link in root.iterfind(".//a[@href]"):
        with suppress(ValueError):
            address = urljoin(url, link.get("href").strip())
            if address.startswith(("http://", "https://")):
                found.setdefault(" ".join(link.text_content().split()), set()).add(address)
    return {words: addresses.pop() for words, addresses in found.items() if len(addresses) == 1}


def _is_hidden(element: HtmlElement) -> bool:
    if not element.attrib:
        return False
    classes = element.get("class", "")
    if "hidden" in element.attrib or _HIDES.search(element.get("style", "")):
        return True
    if _HIDING_CLASSES.intersection(classes.split()) and not _SHOWN_WHEN_WIDE.search(classes):
        return True
    names = f"{classes} {element.get('id', '')} {element.get('aria-label', '')}"
    return bool(_OVERLAY.search(names)) and len(element.text_content()) < MAX_NOTICE


def _hidden_by_rules(root: HtmlElement) -> Iterator[HtmlElement]:
    """The elements that the page's own styles hide, where no other rule might show them again."""
    sheet = re.sub(r"(?s)/\*.*?(?:\*/|\Z)", "", " ".join(style.text or "" for style in root.iter("style")))
    hiding, showing, depth = list[str](), set[str](), 0
    pieces = re.split(r"([{}])", sheet)
    for index in range(1, len(pieces), 2):
        depth += 1 if pieces[index] == "{" else -1
        selectors, body = pieces[index - 1], pieces[index + 1]
        if pieces[index] == "{" and _HIDES.search(body):
            hiding += selectors.split(",") if depth == 1 else []
        elif pieces[index] == "{" and ("display" in body or "visibility" in body):
            showing.update(re.findall(r"[.#][\w-]+", selectors))
    for selector in map(str.strip, hiding[:MAX_HIDING_RULES]):
        if re.fullmatch(r"\w*(?:[.#][\w-]+)+", selector) and showing.isdisjoint(
            re.findall(r"[.#][\w-]+", selector)
        ):
            with suppress(SelectorError):
                yield from root.cssselect(selector)


def _laid_out(element: HtmlElement) -> etree._Element:
    """A copy of blocks and spans, in which pictures and controls are words."""
    tag = element.tag
    block = tag in _BLOCKS or (tag in STRICT_CSS_PROFILE and tag != "q")
    copy = etree.Element(tag if tag in ("br", "pre") else "div" if block else "span")
    opening, closing = _around(element)
    copy.text = opening + (element.text or "")
    for child in element:
        copy.append(inner := _laid_out(child))
        inner.tail = child.tail
    if closing:
        etree.SubElement(copy, "span").text = closing
    return copy


def _around(element: HtmlElement) -> tuple[str, str]:
    tag, get = element.tag, element.get
    if tag in ("td", "th"):
        return "", " | "
    if tag in ("s", "del", "strike") or "line-through" in get("style", ""):
        return " ", " (struck out) "
    words = ""
    if tag == "input":
        kind = get("type", "text").lower()
        if kind in ("hidden", "password"):
            return "", ""
        ticked = "[x]" if "checked" in element.attrib else "[ ]"
        words = ticked if kind in ("checkbox", "radio") else get("value") or get("alt") or ""
    elif tag in ("progress", "meter"):
        words = f"{get('value', '')} of {get('max', '1')}"
    elif label := get("alt") or get("aria-label") or get("title"):
        words = "" if any(text.strip() for text in element.itertext()) else label
    elif element.attrib and not (element.text or "").strip() and (tag == "svg" or not len(element)):
        words = _state_of(element)
    disabled = "disabled" in element.attrib or get("aria-disabled") == "true"
    disabled |= tag in _CHOICES and bool(_SOLD_OUT.search(get("class", "")))
    if words or disabled:
        return f" {words}", " (disabled) " if disabled else " "
    return (" ", " ") if tag in _SPACED and _touches_an_element(element) else ("", "")


def _state_of(mark: HtmlElement) -> str:
    """What an element with no words shows, if it stands beside some: "(closed)"."""
    file = (
        "" if (source := mark.get("src", "")).startswith("data:") else source.split("?")[0].rpartition("/")[2]
    )
    names = " ".join([mark.get("class", ""), mark.get("data-status", ""), file])
    states = _STATES.findall(names)
    if _LIGHT.search(names) or "data-status" in mark.attrib:
        states += [*_STATES_OF_A_LIGHT.findall(names), *_COLOUR.findall(mark.get("style", ""))]
    around = islice(mark.iterancestors(), 2)
    if not (states and any(text.strip() for one in around for text in islice(one.itertext(), 20))):
        return ""
    return f"({' '.join(dict.fromkeys(states)).lower()})"


def _touches_an_element(element: HtmlElement) -> bool:
    """Style sheets set such neighbours apart, so their words must not run together."""
    before = element.getprevious()
    return (before is not None and not before.tail) or (element.getnext() is not None and not element.tail)
