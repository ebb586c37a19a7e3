"""A report as the JSON that a template reads. No part of it is ever evaluated."""

import re
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from automations.checks.reports.charts import plotted
from automations.checks.reports.report import Report, Step
from automations.model.checks import figures, wording
from automations.model.checks.report import VERDICTS
from automations.support.numbers import is_number, json_text
from automations.support.text import clipped

# What fits on a page and can be taken in. The evidence itself has the rest.
SHOWN_ROWS = 10
SHOWN_COLUMNS = 8
SHOWN_CHARACTERS = 120
MAX_NESTING = 12  # typst stops at 80 nested calls, and each level takes several

_LINK = re.compile(r"(?:https?://|mailto:)\S{1,2000}", re.IGNORECASE)


def content(report: Report) -> dict[str, Any]:
    at = report.date
    return {
        "name": report.name,
        "date": f"{at.day} {at:%B %Y, %H:%M %Z}",
        "verdict": VERDICTS[report.verdict],
        "healthy": report.verdict == "healthy",
        "summary": report.summary,
        "findings": [finding.model_dump(mode="json") for finding in report.findings],
        "more": wording.more_findings(report.more) if report.more else "",
        "data": list(report.data),
        "body": markdown_tree(report.markdown),
        "trail": [_step(step) for step in report.trail],
        "trends": [plotted(trend) for trend in report.trends],
    }


def markdown_tree(text: str) -> list[dict[str, Any]]:
    parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100}).enable(["table", "strikethrough"])
    return _nodes(SyntaxTreeNode(parser.parse(text)), 0)


def _nodes(parent: SyntaxTreeNode, depth: int) -> list[dict[str, Any]]:
    if depth == MAX_NESTING:
        leaves = (node.content for node in parent.walk(include_self=False) if not node.children)
        return [{"kind": "text", "text": " ".join(leaves), "children": []}]
    return [_node(node, depth) for node in parent.children]


def _node(node: SyntaxTreeNode, depth: int) -> dict[str, Any]:
    """A picture is never fetched: its description stands in for it."""
    made: dict[str, Any] = {"kind": node.type, "text": "", "children": []}
    if node.children:
        made["children"] = _nodes(node, depth + 1)
    elif node.token:
        made["text"] = node.content.rstrip("\n")
    match node.type:
        case "paragraph":
            made["text"] = node.children[0].content[:SHOWN_CHARACTERS]  # only to tell its direction
        case "heading":
            made["level"] = int(node.tag[1])
        case "ordered_list":
            made["start"] = int(node.attrs.get("start", 1))
        case "link" if _LINK.fullmatch(url := str(node.attrs["href"])):
            made["url"] = url
        case "th" | "td":
            made["align"] = str(node.attrs.get("style", "left")).removeprefix("text-align:")
    return made


def _step(step: Step) -> dict[str, Any]:
    columns, rows = step.columns[:SHOWN_COLUMNS], step.rows[:SHOWN_ROWS] if step.columns else ()
    total = max(step.row_count or 0, len(step.rows))
    parts = [("rows", len(rows), total), ("columns", len(columns), len(step.columns))]
    cut = " and ".join(f"{shown} of {whole:,} {noun}" for noun, shown, whole in parts if shown < whole)
    cells = [(*row, *[""] * len(columns))[: len(columns)] for row in rows]
    styles = [figures.PLAIN] * len(columns)
    if step.style and len(step.columns) == len(columns) > 0:
        styles[-1] = step.style
    shown = [figures.column([row[i] for row in cells], style) for i, style in enumerate(styles)]
    return {
        **step.model_dump(include={"id", "reason", "sql", "note"}),
        "columns": [_cell(name) for name in columns],
        "numeric": [any(is_number(row[i]) for row in cells) for i in range(len(columns))],
        "rows": [[_cell(value) for value in row] for row in zip(*shown, strict=True)],
        "caption": f"Showing {cut}."
        if cut and rows
        else "No rows."
        if columns and not (total or step.note)
        else "",
    }


def _cell(value: Any) -> str:
    text = (
        "NULL" if value is None else value if isinstance(value, str) else json_text(value, ensure_ascii=False)
    )
    return " ".join(clipped(text, SHOWN_CHARACTERS).split())
