"""Word documents and PowerPoint decks. Both are zips of XML parts, and they spell text and tables alike.

Converter libraries build the whole document as a tree, and then again as HTML, which takes minutes and gigabytes
for a long table. So the parts that can be large are streamed here.
"""

import io
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from automations.notebooks.reading.outline import Outline
from automations.notebooks.reading.word_styles import Styles, attribute

# Earlier states of tracked changes, a second copy of a drawing, tab stops and pronunciation guides.
_SKIPPED = {"del", "moveFrom", "pPrChange", "rPrChange", "Fallback", "tabs", "tabLst", "rt"}
_CHARACTERS = {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnote": "", "endnote": "e", "comment": "c"}  # each kind is numbered by itself
_LINK_FIELD = re.compile(r'HYPERLINK\s+"([^"]+)"')


class _Related(NamedTuple):
    kind: str  # such as "header" or "hyperlink"
    target: str  # a part's name, or an address


def word(data: bytes) -> str:
    """With tracked changes accepted. Headers come first, since they often say that it is a draft."""
    with ZipFile(io.BytesIO(data)) as package:
        outline, body = Outline(), _main_part(package, "document")
        related = _related(package, body).values()

        def parts(*kinds: str) -> list[str]:
            return [one.target for kind in kinds for one in related if one.kind == kind]

        def margins(kind: str) -> None:
            texts = (_text_of(package, part) for part in parts(kind))
            for text in dict.fromkeys(filter(None, texts)):
                outline.add(text, f"{kind.title()}: ")

        styles = Styles(
            [ElementTree.parse(package.open(one)).getroot() for one in parts("styles", "numbering")]
        )
        margins("header")
        for part in (body, *parts("footnotes", "endnotes", "comments")):
            _Part(package, part, outline, styles).read()
        margins("footer")
        return outline.text()


def powerpoint(data: bytes) -> str:
    with ZipFile(io.BytesIO(data)) as package:
        outline, deck = Outline(), _main_part(package, "presentation")
        related = _related(package, deck)
        listed = ElementTree.parse(package.open(deck)).iterfind("{*}sldIdLst/{*}sldId")
        for number, entry in enumerate(listed, 1):
            slide = related[next(id for name, id in entry.items() if name.endswith("}id"))].target
            if text := _text_of(package, slide):
                outline.add(text, f"Slide {number}\n\n")
            for one in _related(package, slide).values():
                if one.kind == "notesSlide":
                    outline.add(_text_of(package, one.target), "Notes: ")
        return outline.text()


def _text_of(package: ZipFile, name: str) -> str:
    _Part(package, name, outline := Outline(), Styles([])).read()
    return outline.text()


def _main_part(package: ZipFile, root: str) -> str:
    for one in _related(package, "").values():
        if one.kind == "officeDocument":
            _, first = next(ElementTree.iterparse(package.open(one.target), ["start"]))
            if first.tag.endswith(f"}}{root}"):
                return one.target
    raise ValueError(f"it holds no {root}")


def _related(package: ZipFile, part: str) -> dict[str, _Related]:
    """What a part refers to, by id."""
    folder, name = posixpath.split(part)
    try:
        listing = package.open(posixpath.join(folder, "_rels", f"{name}.rels"))
    except KeyError:
        return {}
    found = {}
    for one in ElementTree.parse(listing).getroot():
        target = one.get("Target", "")
        if one.get("TargetMode") != "External":
            target = posixpath.normpath(posixpath.join("/", folder, unquote(target))).lstrip("/")
        found[one.get("Id", "")] = _Related(one.get("Type", "").rpartition("/")[2], target)
    return found


@dataclass
class _Paragraph:
    words: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)  # its style, its list and its level in that
    after_link: str = ""


class _Part:
    """Adds one part's text to an outline."""

    def __init__(self, package: ZipFile, name: str, outline: Outline, styles: Styles) -> None:
        self._package, self._name, self._outline, self._styles = package, name, outline, styles
        self._related = _related(package, name)
        self._paragraphs = [_Paragraph()]  # a text box's are inside another
        self._skipping = 0  # how deep inside an element that is skipped
        self._text: list[str] = []
        self._struck = self._title = False
        self._label = ""  # for the next paragraph

    def read(self) -> None:
        parser = expat.ParserCreate(namespace_separator="}")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text.append
        parser.StartDoctypeDeclHandler = _refuse_entities
        with self._package.open(self._name) as stream:
            while chunk := stream.read(2**20):
                parser.Parse(chunk)
        parser.Parse(b"", True)

    def _start(self, name: str, given: dict[str, str]) -> None:
        tag, paragraph = name.rpartition("}")[2], self._paragraphs[-1]
        self._text.clear()
        if self._skipping or tag in _SKIPPED or (tag == "fld" and given.get("type") == "slidenum"):
            self._skipping += 1
            return
        match tag:
            case "r":
                self._struck = False
            case "p":
                self._paragraphs.append(_Paragraph())
            case "tbl":
                self._outline.start_table()
            case "tr":
                self._outline.start_row()
            case "tc":
                self._outline.start_cell()
            case "gridSpan":
                self._outline.span(attribute(given, "val"))
            case "pStyle" | "numId" | "ilvl":
                paragraph.settings[tag] = attribute(given, "val")
            case "strike" | "dstrike":
                self._struck = attribute(given, "val") not in ("0", "false")
            case "rPr" if given.get("strike", "noStrike") != "noStrike":
                self._struck = True
            case "sp" | "ph" | "graphicFrame":
                self._title = given.get("type") in ("title", "ctrTitle")
            case "hyperlink" if link := self._related.get(attribute(given, "id")):
                paragraph.words.append("[")
                paragraph.after_link = f"]({link.target})"
            case "fldChar" if attribute(given, "fldCharType") == "end":
                self._end_link()
            case "docPr" | "cNvPr" if given.get("descr"):
                self._outline.add(f"(Picture: {given['descr']})")
            case "chart" if chart := self._related.get(attribute(given, "id")):
                _chart(ElementTree.parse(self._package.open(chart.target)).getroot(), self._outline)
            case "relIds" if diagram := self._related.get(attribute(given, "dm")):
                self._outline.add(_text_of(self._package, diagram.target))
            case "footnoteReference" | "endnoteReference" | "commentReference":
                paragraph.words.append(f"[^{_NOTES[tag.removesuffix('Reference')]}{attribute(given, 'id')}]")
            case "footnote" | "endnote" | "comment" if not attribute(given, "type"):
                author = attribute(given, "author")
                self._label = f"[^{_NOTES[tag]}{attribute(given, 'id')}]: " + (
                    author and f"{author} comments: "
                )
            case _ if tag in _CHARACTERS:
                paragraph.words.append(_CHARACTERS[tag])

    def _end(self, name: str) -> None:
        if self._skipping:
            self._skipping -= 1
            return
        match name.rpartition("}")[2]:
            case "t":
                text = "".join(self._text)
                self._paragraphs[-1].words.append(f"~~{text}~~" if self._struck else text)
            case "p":
                paragraph = self._paragraphs.pop()
                prefix = "# " if self._title else self._styles.prefix(paragraph.settings)
                if text := "".join([*paragraph.words, paragraph.after_link]).strip():
                    self._outline.add(text.replace("~~~~", ""), self._label + prefix)
                    self._label = ""
            case "tbl":
                self._outline.end_table()
            case "hyperlink":
                self._end_link()
            case "instrText" if link := _LINK_FIELD.search("".join(self._text)):
                self._paragraphs[-1].words.append("[")
                self._paragraphs[-1].after_link = f"]({link[1]})"

    def _end_link(self) -> None:
        paragraph = self._paragraphs[-1]
        paragraph.words.append(paragraph.after_link)
        paragraph.after_link = ""


def _chart(chart: ElementTree.Element, outline: Outline) -> None:
    """Its title, and a line for each series, from the copy of the numbers that it keeps."""

    def points(series: ElementTree.Element, *axes: str) -> Iterator[tuple[str, str]]:
        for point in (one for axis in axes for one in series.iterfind(f"{{*}}{axis}//{{*}}pt")):
            yield point.get("idx", ""), point.findtext("{*}v", "")

    title = "".join(one.text or "" for one in chart.iterfind("{*}chart/{*}title//{*}t"))
    outline.add(f"Chart: {title}" if title else "Chart")
    for series in chart.iterfind(".//{*}ser"):
        # Of several levels, the innermost is first.
        labels = dict(reversed(list(points(series, "cat", "xVal"))))
        values = (f"{labels.get(at, '')} {value}".strip() for at, value in points(series, "val", "yVal"))
        outline.add(f"{series.findtext('{*}tx//{*}v', 'Values')}: {'; '.join(values)}", "- ")


def _refuse_entities(*_: object) -> None:
    raise ValueError("its XML declares a document type, which Office's never does")
