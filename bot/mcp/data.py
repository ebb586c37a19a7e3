"""The tools for looking at datasets and querying them."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from automations.checks import catalogue, datasets
from automations.model.workspace.datasets import DEFAULT_ROWS, MAX_SQL, Column, Engine
from bot.data_views import DatasetView, TableView
from bot.mcp.door import READS, Door
from bot.mcp.reading import MAX_PAGE, Id, Limit

Within = Annotated[Id | None, Field(description="A dataset's name. By default, all that you may see")]


class Datasets(BaseModel):
    datasets: list[DatasetView]


class Tables(BaseModel):
    tables: list[TableView]
    total: int = Field(description="How many match")


class TableDetail(BaseModel):
    dataset: str
    engine: Engine
    table: str = Field(description="As a query has to spell it")
    rows: int | None
    comment: str
    columns: tuple[Column, ...]


class Rows(BaseModel):
    columns: tuple[str, ...]
    rows: list[list[Any]]
    truncated: bool = Field(description="The query had more rows")


def offer_data(door: Door) -> None:
    service = door.service

    @door.offer(READS)
    async def list_datasets() -> Datasets:
        """The files and live databases that data checks and a task's `queries` can read."""
        return Datasets(datasets=[DatasetView.of(one) for one in await datasets.listed(service, door.actor)])

    @door.offer(READS)
    async def search_tables(
        words: Annotated[str, Field(max_length=1_000)] = "",
        dataset: Within = None,
        limit: Limit = catalogue.DEFAULT_MATCHES,
    ) -> Tables:
        """The tables with these words in a name, a column or a comment, best first. With no words, any."""
        found = catalogue.search(await catalogue.current(service, door.actor, _named(dataset)), words)
        return Tables(tables=[TableView.of(one) for one in found[:limit]], total=len(found))

    @door.offer(READS)
    async def get_table(table: Id, dataset: Within = None) -> TableDetail:
        """One table's columns, with their types, comments and sample values."""
        found = await catalogue.table(
            service, await catalogue.current(service, door.actor, _named(dataset)), table
        )
        (one,) = found.tables
        return TableDetail(
            dataset=found.name,
            engine=found.engine,
            table=found.spelled(one.namespace, one.name),
            rows=one.rows,
            comment=one.comment,
            columns=one.columns,
        )

    @door.offer(READS)
    async def query_datasets(
        sql: Annotated[str, Field(min_length=1, max_length=MAX_SQL)],
        dataset: Within = None,
        limit: Annotated[int, Field(ge=1, le=DEFAULT_ROWS)] = MAX_PAGE,
    ) -> Rows:
        """Run one read-only SELECT. Files take DuckDB's SQL, and a live database its own."""
        found = await datasets.ask(service, door.actor, sql, datasets=_named(dataset), limit=limit)
        return Rows(columns=found.columns, rows=found.rows, truncated=found.truncated)


def _named(dataset: str | None) -> list[str]:
    return [dataset] if dataset else []
