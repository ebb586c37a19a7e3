"""What a query reads and how it counts, found by a parser in a child process."""

from collections.abc import Sequence
from typing import Any

from automations.model.checks.statement import Statement, TableUse
from automations.model.workspace.datasets import BadQuery, Dataset, Table
from automations.support import children

PARSE_SECONDS = 10
REMEMBERED = 500  # a check asks about the same few queries in every run
_WHOLE_DIVIDERS = ("postgresql", "sqlite")  # in DuckDB and MySQL, 1 / 2 is 0.5

_read: dict[tuple[str, str], Statement | None] = {}


async def read(sql: str, engine: str) -> Statement | None:
    """None if the parser does not know that SQL. The engine has the last word on whether it is valid."""
    if (sql, engine) not in _read:
        statement = await _call("read", sql, engine)
        if len(_read) >= REMEMBERED:
            del _read[next(iter(_read))]
        _read[sql, engine] = statement
    return _read[sql, engine]


def tables_of(statement: Statement, scope: Sequence[Dataset]) -> dict[TableUse, tuple[Dataset, Table]]:
    """The query's tables that these datasets are known to have."""
    found = {}
    for use in statement.tables:
        *qualifiers, name = (part.casefold() for part in use.parts)
        held = [
            (dataset, table)
            for dataset in scope
            for table in dataset.tables
            if table.name.casefold() == name or (len(dataset.tables) == 1 and dataset.has(name))
        ]
        exactly = [
            one
            for one in held
            if {one[0].id, (one[1].schema_name or one[1].namespace or "").casefold()} & set(qualifiers)
        ]
        if candidates := exactly or [one for one in held if not one[1].namespace] or held:
            found[use] = candidates[0]
    return found


async def refuse_integer_division(sql: str, dataset: Dataset) -> None:
    """Raises `BadQuery` where a rate of 50% would come out as 0."""
    if dataset.engine not in _WHOLE_DIVIDERS or "/" not in sql:
        return
    statement = await read(sql, dataset.engine)
    if not (statement and statement.divides):
        return
    tables = [table for _, table in tables_of(statement, [dataset]).values()]
    if division := await _call("integer_division", sql, dataset.engine, tables):
        raise BadQuery(
            f"{division[:200]} is an integer division, which drops the remainder: 1 / 2 gives 0. "
            "Multiply the first number by 1.0, or put floor() around it if that is meant."
        )


async def _call(function: str, *arguments: Any) -> Any:
    return await children.parse(
        f"automations.checks.data.syntax:{function}", *arguments, seconds=PARSE_SECONDS
    )
