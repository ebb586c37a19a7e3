"""A report's chart and PDF. These block, and nothing in them can be interrupted: call them in a child."""

from datetime import datetime
from importlib.resources import files
from typing import Any

from automations.checks.reports.content import markdown_tree
from automations.checks.reports.typesetting import CHART_PPI, typeset

_CHART = """
#set page(width: 16cm, height: auto, margin: 0.6cm, fill: white)
#text(size: 11.5pt, weight: 600, breakable(report.name))
#report.plots.map(plot).join()
"""
UNUSED_PPI = 5  # its pages are not shown as pictures


def chart(name: str, plots: list[dict[str, Any]]) -> bytes:
    return typeset(_source("plot.typ") + _CHART, {"name": name, "plots": plots}, CHART_PPI, 0).pages[0]


def document(name: str, at: datetime, text: str, gaps: list[str], parts: list[dict[str, Any]]) -> bytes:
    date = f"{at.day} {at:%B %Y, %H:%M %Z}"
    data = {"name": name, "date": date, "body": markdown_tree(text), "gaps": gaps, "parts": parts}
    return typeset(_source("plot.typ") + _source("report.typ"), data, UNUSED_PPI, int(at.timestamp())).pdf


def _source(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
