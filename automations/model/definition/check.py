"""A data check: a goal, its datasets, and the rules that decide it."""

from typing import Annotated

from pydantic import (
    AfterValidator,
    Field,
    StringConstraints,
)

from automations.model.checks.figures import Style
from automations.model.checks.report import Threshold
from automations.model.definition.fields import (
    MAX_INSTRUCTION,
    MAX_LISTED,
    About,
    Instruction,
    Name,
    SaveTo,
    Whole,
)
from automations.model.workspace.datasets import MAX_SQL
from automations.support.values import Frozen

MAX_REPORT_INSTRUCTIONS = 16_000
MAX_FRESH_HOURS = 10 * 366 * 24
MAX_RULES = 5  # a check is about one concern, and all of its rules have to be tried within a run's time


class Query(Frozen):
    name: Annotated[Name, About("Name", "line", example="Suppliers without a VAT ID")]
    sql: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_SQL),
        About("SQL", "text", basic=True),
    ]


class Rule(Style, Threshold, Query):
    """A query that gives one number, or rows whose last column is the number and whose others are its key."""


def distinct(queries: tuple[Query, ...]) -> tuple[Query, ...]:
    names = [query.name.casefold() for query in queries]
    for query in queries:
        if names.count(query.name.casefold()) > 1:
            raise ValueError(f'two are called "{query.name}"; give each a name of its own')
    if (size := sum(len(query.sql) for query in queries)) > MAX_SQL:
        raise ValueError(f"they have {size:,} characters of SQL in all, and the limit is {MAX_SQL:,}")
    return queries


class Check(Frozen):
    goal: Annotated[
        Instruction,
        About(
            "Goal",
            "text",
            f"One concern, with its tables, columns and threshold. Up to {MAX_INSTRUCTION:,} characters.",
            basic=True,
            card="Data check",
        ),
    ]
    # Left empty, resolving the spec names those of the workspace.
    datasets: Annotated[
        tuple[Name, ...],
        About("Datasets", "search", example="All that the workspace shares", options="datasets", source=True),
    ] = Field((), max_length=MAX_LISTED)
    rules: Annotated[
        tuple[Rule, ...],
        Field(max_length=MAX_RULES),
        AfterValidator(distinct),
        About(
            "Rule",
            "own",
            "A rule is a query that gives one number, or rows of a key and a number. Code then decides, "
            "and a healthy run costs nothing.",
            basic=True,
        ),
    ] = ()
    queries: Annotated[
        tuple[Query, ...],
        Field(max_length=MAX_LISTED),
        AfterValidator(distinct),
        About("Starting query", "own"),
    ] = ()
    fresh_within_hours: Annotated[
        Annotated[Whole, Field(ge=1, le=MAX_FRESH_HOURS)] | None,
        About(
            "Data is fresh for (hours)",
            "number",
            "By default, this follows how often each table has been getting rows.",
            card="Data is fresh for",
            card_text="{} h",
        ),
    ] = None
    dated_by: Annotated[
        tuple[Name, ...],
        About(
            "Columns that date the rows",
            "phrases",
            "One to a line, such as orders.created_at. By default, Daybook picks one for each table.",
            card="Rows are dated by",
        ),
    ] = Field((), max_length=MAX_LISTED)
    may_be_quiet: Annotated[
        tuple[Name, ...],
        About(
            "Tables that may be empty or old",
            "phrases",
            "One to a line. Any other table that is empty, hidden or out of date needs attention.",
            card="May be empty or old",
        ),
    ] = Field((), max_length=MAX_LISTED)
    report_instructions: Annotated[
        str,
        About(
            "Report instructions",
            "text",
            f"How to write the report. Up to {MAX_REPORT_INSTRUCTIONS:,} characters.",
            card="Report instructions",
        ),
    ] = Field("", max_length=MAX_REPORT_INSTRUCTIONS)
    use_previous_runs: Annotated[
        bool, About("Earlier results", "switch", example="Use previous runs", card="Use previous runs")
    ] = True
    template: Annotated[
        Name | None,
        About("PDF template", "search", example="No PDF", options="templates", card="PDF template"),
    ] = None
    save_to: SaveTo = None
