"""The calls to typst. They block, and nothing in them can be interrupted: use `rendering`."""

import json
import re
from collections.abc import Callable
from functools import cache, partial
from importlib.resources import files
from operator import methodcaller
from tempfile import TemporaryDirectory
from typing import Any, cast

import typst

from automations.checks.reports.charts import plotted
from automations.checks.reports.content import content
from automations.checks.reports.report import Rendered, Report, Trend
from automations.support.errors import Failure

MAX_PAGES = 60  # each becomes a picture
PAGE_PPI = 110  # legible in Slack's preview
CHART_PPI = 192  # sharp on a dense screen
GLYPH_ROUNDS = 5  # typst may name only some of the missing characters at a time

_CHART = "#set page(width: 16cm, height: auto, margin: 0.6cm, fill: white)\n#chart(report)"
_MISSING = re.compile(r'the text `"(.+?)"` could not be displayed')
_FILE_ERROR = re.compile("^file not found|^failed to load file|escape the project root")
_ESCAPE = re.compile(r"\\u\{(\w+)\}")
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\ud800-\udfff\ufeff\ufffe\uffff]")


def document(report: Report, template: str) -> Rendered:
    return typeset(template, content(report), PAGE_PPI, int(report.date.timestamp()))


def chart(trend: Trend) -> bytes:
    return typeset(_CHART, plotted(trend), CHART_PPI, 0).pages[0]


def typeset(template: str, data: dict[str, Any], ppi: int, timestamp: int) -> Rendered:
    prelude = files(__package__).joinpath("prelude.typ").read_text(encoding="utf-8")
    with_system_fonts = False  # until a character needs them, so that every host sets the same page
    data = _each_text(data, lambda text: _UNPRINTABLE.sub("", text))
    with TemporaryDirectory() as empty:
        compiled = partial(typst.compile, (prelude + template).encode(), root=empty)
        for rounds_left in reversed(range(GLYPH_ROUNDS)):
            compiled = partial(compiled, font_paths=_fonts(with_system_fonts))
            inputs = {"report": json.dumps(data)}
            try:
                # As PDF/A, a character that no font has is an error. Otherwise it would be a silent box.
                pdf = compiled(sys_inputs=inputs, format="pdf", pdf_standards="a-2b", timestamp=timestamp)
                break
            except typst.TypstError as error:
                if not (rounds_left and (missing := _missing(error))):
                    raise _explained(error, prelude.count("\n")) from None
                if with_system_fonts:
                    data = _each_text(data, methodcaller("translate", missing))
                with_system_fonts = True
        assert isinstance(pdf, bytes)
        if (count := len(re.findall(rb"/Type ?/Page\b", pdf))) > MAX_PAGES:
            raise Failure(f"The report comes to {count} pages, and the limit is {MAX_PAGES}.", permanent=True)
        pages = compiled(sys_inputs=inputs, format="png", ppi=ppi)
    return Rendered(pdf, (pages,) if isinstance(pages, bytes) else tuple(cast(list[bytes], pages)))


@cache
def _fonts(with_system_fonts: bool) -> typst.Fonts:
    return typst.Fonts(include_system_fonts=with_system_fonts, font_paths=[str(files(__package__) / "fonts")])


def _missing(error: typst.TypstError) -> dict[int, str]:
    """Each character that cannot be drawn, with the code point that is printed in its place."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), "".join(_MISSING.findall(error.diagnostic)))
    return {ord(character): f"[U+{ord(character):04X}]" for character in text if not character.isascii()}


def _each_text(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_each_text(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def _explained(error: typst.TypstError, prelude_lines: int) -> Failure:
    lines = [int(line) - prelude_lines for line in re.findall(r"─ .*:(\d+):\d+", error.diagnostic)]
    where = next((f" at line {line}" for line in lines if line > 0), "")
    cause = "a template cannot read files" if _FILE_ERROR.search(error.message) else ""
    return Failure(f"The template failed{where}: {cause or error.message[:500]}.", permanent=True)
