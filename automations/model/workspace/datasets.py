"""Datasets, which are the tables that checks may query, and what a query gives back."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import Field

from automations.model.messaging.places import Ref
from automations.support.errors import Invalid, NotFound
from automations.support.values import Frozen, Record

Engine = Literal["duckdb", "postgresql", "sqlite"]

MAX_FILE_BYTES = 512 * 2**20  # some ten million rows of CSV; a file is held in memory on its way in
MAX_NAME = 60  # PostgreSQL's limit is 63, so every dialect takes it
MAX_SQL = 64_000  # characters, which is all that a check's starting queries may have together
QUERY_SECONDS = 60.0
DEFAULT_ROWS = 1_000  # more than a person or a model reads
MAX_ROWS = 100_000  # for a result that is saved as a file
DESCRIPTION_CHARACTERS = 12_000  # about 4,000 tokens
DIALECTS: dict[Engine, str] = {"duckdb": "DuckDB", "postgresql": "PostgreSQL", "sqlite": "SQLite"}

_RESERVED = frozenset({"main", "memory", "system", "temp", "information_schema", "pg_catalog"})  # by DuckDB


class BadQuery(Invalid):
    """The query is at fault, not the database: it is refused, wrong or past a limit. Another may work."""


class Spelling(Frozen):
    """What the person adding a file says about it. It decides only what a column itself leaves open."""

    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None


class Column(Frozen):
    name: str
    type: str
    samples: tuple[str, ...] = ()
    references: str | None = None


class Table(Frozen):
    name: str
    namespace: str | None = None  # a PostgreSQL schema, when the table cannot be named without it
    rows: int | None  # a live table's is from when it was connected, and may be an estimate
    columns: tuple[Column, ...]


class Dataset(Record, stored_as="dataset"):
    """Its id is its name in lower case. A file has a `version`, and a live connection a `sealed_url`."""

    name: str
    engine: Engine
    source: str  # the file's name, or the kind of database
    tables: tuple[Table, ...]
    remarks: tuple[str, ...] = ()  # what loading left out or decided
    version: str | None = None
    sealed_url: str | None = Field(None, repr=False)
    private_to: tuple[str, ...] = ()
    added_by: Ref
    added_at: datetime

    @property
    def live(self) -> bool:
        return self.engine != "duckdb"

    def has(self, table: str) -> bool:
        """The only table of a file also answers to the dataset's name."""
        alias = [self.name] if len(self.tables) == 1 and not self.live else []
        return table.casefold() in {name.casefold() for name in (*alias, *(t.name for t in self.tables))}


class Result(Frozen):
    """Values are as JSON has them: dates are ISO text, and NaN and infinity are text too."""

    columns: tuple[str, ...]
    rows: list[list[Any]]
    truncated: bool = False  # there were more rows than the limits on their number and size allow
    datasets: tuple[str, ...] = ()  # those that the query could read
    private_to: tuple[str, ...] = ()  # their circles

    def number(self) -> int | float:
        """The one number that a rule compares. No row, NULL or NaN is never taken for zero."""
        if len(self.columns) != 1 or len(self.rows) != 1 or self.truncated:
            shape = f"{len(self.rows):,}{' or more' * self.truncated} row(s) of {len(self.columns)} column(s)"
            raise BadQuery(f"The query has to give one number, and it gave {shape}.")
        value = self.rows[0][0]
        if isinstance(value, bool) or not isinstance(value, int | float):
            shown = "NULL" if value is None else repr(value)[:80]
            raise BadQuery(f"The query has to give one number, and it gave {shown}.")
        return value


def slug(text: str) -> str:
    """A name that SQL takes without quotes, unless it is a keyword."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", text))
    name = "_".join("".join(kept).lower().split())[: MAX_NAME - len("data_")]
    return f"data_{name}".rstrip("_") if not name or name[0].isdigit() or name in _RESERVED else name


def checked_name(name: str) -> str:
    name = unicodedata.normalize("NFC", name.strip())
    plain = all(c in " _-" or unicodedata.category(c)[0] in "LMN" for c in name)
    if not (plain and 0 < len(name) <= MAX_NAME):
        raise Invalid(
            f"A name is up to {MAX_NAME} letters, digits, spaces, dashes or underscores.", field="name"
        )
    if name.casefold() in _RESERVED:
        raise Invalid(f'"{name}" has a meaning of its own in SQL. Choose another name.', field="name")
    return name


def named(datasets: Sequence[Dataset], name: str) -> Dataset:
    wanted = unicodedata.normalize("NFC", name.strip()).casefold()
    for dataset in datasets:
        if dataset.id == wanted:
            return dataset
    others = f"There are: {', '.join(one.name for one in datasets)}." if datasets else "Add one first."
    raise NotFound(f'There is no dataset called "{name}". {others}')


def routed(datasets: Sequence[Dataset], mentioned: Iterable[Sequence[str]]) -> list[Dataset]:
    """The datasets that hold these tables, each given as the parts of its name."""
    chosen: dict[str, Dataset] = {}
    for *qualifiers, table in mentioned:
        holders = [one for one in datasets if one.has(table)]
        prefix = qualifiers[0].casefold() if qualifiers else None
        holders = [one for one in datasets if one.id == prefix and not one.live] or holders
        if len(holders) > 1:
            names = " and ".join(one.name for one in holders)
            hint = next((f", or write {quoted(d.name)}.{quoted(table)}" for d in holders if not d.live), "")
            raise BadQuery(f'There is a table "{table}" in {names}. Name the dataset{hint}.')
        if not holders:
            known = ", ".join(t.name for one in datasets for t in one.tables)[:1_000]
            hint = f"The tables are: {known}." if known else "Add a dataset first."
            raise BadQuery(f'There is no table called "{table}". {hint}')
        chosen[holders[0].id] = holders[0]
    if len(chosen) > 1 and (live := next((one for one in chosen.values() if one.live), None)):
        raise BadQuery(f"{live.name} is a live connection, which cannot be joined with other datasets.")
    return list(chosen.values())


def quoted(*parts: str | None) -> str:
    return ".".join('"' + part.replace('"', '""') + '"' for part in parts if part is not None)


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def described(datasets: Sequence[Dataset], limit: int = DESCRIPTION_CHARACTERS) -> str:
    """For a model. To fit `limit` it loses sample values, then columns, and says so."""
    for samples, note in ((5, ""), (2, ""), (0, ""), (None, "\nColumns are left out, for lack of room.")):
        text = "\n\n".join(_described(one, samples) for one in datasets) + note
        if len(text) <= limit:
            return text or "There are no datasets."
    note = "\nThe rest is left out, for lack of room."
    return text[: max(limit - len(note), 0)].rpartition("\n")[0] + note


def _described(dataset: Dataset, samples: int | None) -> str:
    kind = "live, not to be joined with other datasets" if dataset.live else "a file"
    lines = [f"Dataset {dataset.name} ({DIALECTS[dataset.engine]} SQL; {kind})"]
    for table in dataset.tables:
        size = "" if table.rows is None else f", {'about ' * dataset.live}{table.rows:,} rows"
        lines.append(f"Table {quoted(table.namespace, table.name)}{size}")
        for column in table.columns if samples is not None else ():
            link = f" references {column.references}" if column.references else ""
            shown = ", ".join(column.samples[:samples])
            lines.append(f"  {quoted(column.name)} {column.type}{link}{f', e.g. {shown}' if shown else ''}")
    notes = [re.sub(r"\s+", " ", remark) for remark in dataset.remarks] if samples is not None else []
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])
