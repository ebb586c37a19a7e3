"""Rendering, in a child process with limits on its time and memory."""

import re
from importlib.resources import files
from typing import Any

from automations.checks.reports.report import Rendered, Report, Trend
from automations.support import children
from automations.support.children import OutOfMemory, OutOfTime
from automations.support.errors import Failure

RENDER_SECONDS = 30.0  # a long report takes about one
RENDER_MEMORY = 2 * 2**30

# Typst downloads a package when it is imported, and has no switch against that. These words are the only ways
# to an import, so they are refused wherever they stand: telling code from prose would take typst's parser.
_REACHING_OUT = re.compile(r"(?:(?<![A-Za-z])|(?<=\\[A-Za-z]))(import|include|eval|std|plugin)(?![A-Za-z])")


def default_template() -> str:
    return files(__package__).joinpath("default.typ").read_text(encoding="utf-8")


async def render(report: Report, template: str | None = None, *, seconds: float = RENDER_SECONDS) -> Rendered:
    """The PDF and a picture of each page, from a template's source. Raises `Failure` with the cause."""
    source = default_template() if template is None else template
    if found := _REACHING_OUT.search(source):
        line = source.count("\n", 0, found.start()) + 1
        raise Failure(
            f'Line {line} of the template has "{found[1]}". A template cannot load files, packages or code, '
            "so it may not have that word, even in its text.",
            permanent=True,
        )
    rendered: Rendered = await _call("document", report, source, seconds=seconds)
    return rendered


async def chart(trend: Trend) -> bytes:
    """A PNG for a post. Raises `Failure` with the cause."""
    picture: bytes = await _call("chart", trend, seconds=RENDER_SECONDS)
    return picture


async def _call(function: str, *arguments: Any, seconds: float) -> Any:
    try:
        return await children.call(
            f"automations.checks.reports.typesetting:{function}",
            *arguments,
            seconds=seconds,
            memory=RENDER_MEMORY,
        )
    except OutOfTime:
        raise Failure(
            f"Rendering was stopped after {seconds:g} s. Look for a long loop in the template."
        ) from None
    except OutOfMemory:
        raise Failure("Rendering needs more memory than it may have. Simplify the template.") from None
