"""A task's queries, and what is posted of their rows."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from automations.model.checks.figures import Style
from automations.model.definition.check import Query
from automations.model.definition.fields import MAX_LISTED, About, Name
from automations.support.values import falsy, unset

MAX_QUERIES = 8  # each may attach a chart or a CSV file, and Slack shows ten files in a message
MAX_UNIT = 30

Show = Literal["table", "line", "bar"]
SHOWN_AS = {
    None: "Only what the model writes",
    "table": "A table",
    "line": "A line chart",
    "bar": "A bar chart",
}

_ASKED_FOR = re.compile(
    r"\b(?:(?:as|add|attach|post|send|draw|make|create|include|produce|generate|show|plot)(?: me| us)? an? "
    r"|as (?=pdf)|(?:with|in) an? (?=line|bar|pie|column|trend))"
    r"(?:(?:line|bar|pie|column|trend) )?(?:(?P<chart>chart|graph)|(?P<pdf>pdf)"
    r"|(?:excel|xlsx|powerpoint) (?:file|deck))\b",
    re.IGNORECASE,
)


def _unit(text: str) -> str:
    column, _, unit = (part.strip() for part in text.rpartition(":"))
    if not (column and 0 < len(unit) <= MAX_UNIT):
        raise ValueError('must be a column and its unit, such as "revenue: $" or "refund_rate: percent"')
    return f"{column}: {unit}"


def _from_mapping(value: Any) -> Any:
    return [f"{column}: {unit}" for column, unit in value.items()] if isinstance(value, dict) else value


class TaskQuery(Query):
    show: Annotated[Show | None, About("Post its rows as", "choice", choices=SHOWN_AS, basic=True)] = Field(
        None, exclude_if=unset
    )
    units: Annotated[
        tuple[Annotated[Name, AfterValidator(_unit)], ...],
        BeforeValidator(_from_mapping),
        About("Units", "phrases", 'One to a line: "revenue: $", or "rate: percent" to show 0.41 as 41.0%.'),
    ] = Field((), max_length=MAX_LISTED, exclude_if=falsy)
    # Resolving the spec fills these in, from the tables that it names.
    datasets: Annotated[
        tuple[Name, ...], About("Datasets", "search", example="Found from its tables", options="datasets")
    ] = Field((), max_length=MAX_LISTED, exclude_if=falsy)

    @property
    def styles(self) -> dict[str, Style]:
        """By the column's name, in lower case."""
        pairs = (one.rpartition(": ") for one in self.units)
        return {column.casefold(): _style(unit) for column, _, unit in pairs}


def _style(unit: str) -> Style:
    if unit.casefold() == "percent":
        return Style(format="percent")
    return Style(
        format="money" if re.fullmatch(r"[A-Z]{0,3}[$€£¥₹₩₪₺]|[A-Z]{3}", unit) else "number", unit=unit
    )


def undeliverable(instruction: str, *, chart: bool, pdf: bool) -> str | None:
    """Why a run would not deliver something that the instruction asks for. `chart` and `pdf` are what it makes."""
    for asked in _ASKED_FOR.finditer(instruction):
        if not ((asked["chart"] and chart and "pie" not in asked[0].lower()) or (asked["pdf"] and pdf)):
            return (
                f'The instruction says "{asked[0]}", which a run would not do. Besides text, a task can post only a '
                "CSV or Markdown file, and the rows of its queries as a table, a line or bar chart, or a PDF. "
                "Choose that for a query, or reword the instruction."
            )
    return None
