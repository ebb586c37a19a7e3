"""Which of a Word document's paragraphs are headings or items of a list, and their numbers."""

import re
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

LEVELS = 9  # of a list, in Word
_HEADING = re.compile(r"heading ?([1-6])|title", re.IGNORECASE)
_PLACE = re.compile(r"%([1-9])")  # where a level's number goes in a label such as "%1.%2"
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}


def attribute(given: Mapping[str, str], name: str) -> str:
    """Whatever its namespace, since strict and ordinary documents have different ones."""
    return next((value for key, value in given.items() if key.rpartition("}")[2] == name), "")


class Styles:
    """From the parts that hold a document's styles and its numbering. It counts as it is asked."""

    def __init__(self, parts: Sequence[Element]) -> None:
        def by(name: str, tag: str) -> dict[str, Element]:
            return {
                attribute(one.attrib, name): one for part in parts for one in part.iterfind(f"{{*}}{tag}")
            }

        self._styles = by("styleId", "style")
        self._lists = by("numId", "num")
        self._schemes = by("abstractNumId", "abstractNum")
        self._counts: dict[str, list[int]] = {}

    def prefix(self, settings: Mapping[str, str]) -> str:
        """What a paragraph with this "pStyle", "numId" and "ilvl" begins with, in Markdown."""
        if not settings:
            return ""
        style = self._styles.get(settings.get("pStyle", ""))
        level = settings.get("ilvl") or _value(style, "{*}pPr/{*}numPr/{*}ilvl")
        depth = int(level) if level in map(str, range(LEVELS)) else 0
        label = self._label(settings.get("numId") or _value(style, "{*}pPr/{*}numPr/{*}numId"), depth)
        if heading := _HEADING.fullmatch(_value(style, "{*}name") or settings.get("pStyle", "")):
            return f"{'#' * int(heading[1] or 1)} {label}"
        return "  " * depth + label if label else ""

    def _label(self, id: str, depth: int) -> str:
        if (listed := self._lists.get(id)) is None:
            return ""
        scheme_id = _value(listed, "{*}abstractNumId")
        levels = scheme.findall("{*}lvl") if (scheme := self._schemes.get(scheme_id)) is not None else []
        if depth >= len(levels) or _value(levels[depth], "{*}numFmt") == "bullet":
            return "- "
        # Lists of one scheme go on counting, unless one says where it starts.
        restart = _value(listed, "{*}lvlOverride/{*}startOverride")
        counts = self._counts.setdefault(f"list {id}" if restart else scheme_id, [0] * LEVELS)
        counts[depth:] = [counts[depth] + 1, *[0] * (LEVELS - depth - 1)]

        def number(place: re.Match[str]) -> str:
            at = min(int(place[1]), len(levels)) - 1
            start = ((at == 0 and restart) or _value(levels[at], "{*}start"))[:6]
            first = int(start) if start.isdecimal() else 1
            return _spelt(first + max(counts[at] - 1, 0), _value(levels[at], "{*}numFmt"))

        label = _PLACE.sub(number, _value(levels[depth], "{*}lvlText")[:100])
        return label and f"{label} "


def _value(parent: Element | None, path: str) -> str:
    found = None if parent is None else parent.find(path)
    return "" if found is None else attribute(found.attrib, "val")


def _spelt(number: int, form: str) -> str:
    text = str(number)
    if form.endswith("Letter") and 0 < number < 1_000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 4_000:
        text = ""
        for numeral, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += numeral * times
    return text.upper() if form.startswith("upper") else text
