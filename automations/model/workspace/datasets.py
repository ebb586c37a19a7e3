"""Datasets, which are the tables that checks may query, and what a query gives back."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import PurePath
from typing import Any, Literal

from pydantic import Field

from automations.model.messaging.places import Ref
from automations.model.workspace.web import Validators
from automations.support.errors import Invalid, NotFound
from automations.support.numbers import Number, is_number, json_text
from automations.support.text import clipped
from automations.support.values import Frozen, Record

Engine = Literal["duckdb", "postgresql", "mysql", "sqlite"]
OriginKind = Literal["url", "s3", "folder"]

MAX_FILE_BYTES = 512 * 2**20  # some ten million rows of CSV; a file is held in memory on its way in
MAX_NAME = 60  # PostgreSQL's limit is 63, so every dialect takes it
MAX_SQL = 64_000  # characters, which is all that a check's starting queries may have together
QUERY_SECONDS = 60.0
DEFAULT_ROWS = 1_000  # more than a person or a model reads
MAX_ROWS = 100_000  # for a result that is saved as a file
DESCRIPTION_CHARACTERS = 12_000  # about 4,000 tokens
TABLES_NAMED = 40  # in an error
MAX_COMMENT = 300  # characters of one that a model is told
DIALECTS: dict[Engine, str] = {
    "duckdb": "DuckDB",
    "postgresql": "PostgreSQL",
    "mysql": "MySQL",
    "sqlite": "SQLite",
}
MAX_TABLES = 5_000  # of a connection, whose record holds them all
_ENDINGS = (".csv", ".tsv", ".psv", ".tab", ".jsonl", ".ndjson", ".json")
ENDINGS = (*_ENDINGS, *(f"{one}.gz" for one in _ENDINGS), ".parquet", ".xlsx", ".xlsm", ".xls")

_RESERVED = frozenset({"main", "memory", "system", "temp", "information_schema", "pg_catalog"})  # by DuckDB


class BadQuery(Invalid):
    """The query is at fault, not the database: it is refused, wrong or past a limit. Another may work."""


class NoTable(BadQuery):
    """A table that is not known, though a live database may have gained it since."""


class Spelling(Frozen):
    """What the person adding a file says about it. It decides only what a column itself leaves open."""

    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None


def _empty(value: object) -> bool:
    return not value


class Column(Frozen):
    name: str
    type: str
    samples: tuple[str, ...] = Field((), exclude_if=_empty)
    references: str | None = Field(None, exclude_if=_empty)
    comment: str = Field("", exclude_if=_empty)
    choices: tuple[str, ...] = Field((), exclude_if=_empty)  # an enum's values


class Table(Frozen):
    name: str
    namespace: str | None = None  # its schema, when the table cannot be named without it
    schema_name: str | None = Field(None, exclude_if=_empty)
    rows: int | None  # a live table's is from when its schema was last read, and may be an estimate
    comment: str = Field("", exclude_if=_empty)
    columns: tuple[Column, ...]

    @property
    def full_name(self) -> str:
        return f"{self.namespace}.{self.name}" if self.namespace else self.name

    @property
    def shape(self) -> tuple[object, ...]:
        """All of it that does not depend on its rows."""
        columns = [(one.name, one.type, one.references, one.comment, one.choices) for one in self.columns]
        return self.name, self.namespace, self.schema_name, self.comment, columns

    def answers_to(self, name: str, schema: str | None) -> bool:
        """Whether a query that spells a table so means this one."""
        own = (self.schema_name or self.namespace or "").casefold()
        in_place = schema.casefold() == own if schema else not self.namespace
        return in_place and self.name.casefold() == name.casefold()


class Origin(Frozen):
    """Whether a file dataset is up to date with the place that it is fetched from, its `sealed_url`."""

    kind: OriginKind
    spelling: Spelling
    validators: Validators
    checked_at: datetime  # when it was last known to be up to date
    error: str | None = None  # why the last look failed
    looks: int = 0


class Dataset(Record, stored_as="dataset"):
    """Its id is its name in lower case. A file has a `version`, and a live connection a `sealed_url`."""

    name: str
    engine: Engine
    source: str  # the file's name, its origin, or the kind of database
    tables: tuple[Table, ...]
    remarks: tuple[str, ...] = ()  # what loading left out or decided
    version: str | None = None
    sealed_url: str | None = Field(None, repr=False)
    schemas: tuple[str, ...] = ()  # a connection is limited to these, if there are any
    origin: Origin | None = None
    private_to: tuple[str, ...] = ()
    added_by: Ref
    added_at: datetime
    # When a refresh last brought other data, or stored a connection's tables.
    changed_at: datetime | None = None

    @property
    def live(self) -> bool:
        return self.engine != "duckdb"

    def has(self, table: str) -> bool:
        """The only table of a file also answers to the dataset's name."""
        alias = len(self.tables) == 1 and not self.live and table.casefold() == self.id
        return alias or any(one.name.casefold() == table.casefold() for one in self.tables)

    def spelled(self, *parts: str | None) -> str:
        """A name, quoted as its engine takes it."""
        return quoted(*parts, mark="`" if self.engine == "mysql" else '"')


class Result(Frozen):
    """Values are as JSON has them: dates are ISO text, and NaN and infinity are text too."""

    columns: tuple[str, ...]
    rows: list[list[Any]]
    truncated: bool = False  # there were more rows than the limits on their number and size allow
    datasets: tuple[str, ...] = ()  # those that the query could read
    private_to: tuple[str, ...] = ()  # their circles

    def number(self) -> Number:
        """The one number that a rule compares. No row, NULL or NaN is never taken for zero."""
        if len(self.columns) != 1 or len(self.rows) != 1 or self.truncated:
            shape = f"{len(self.rows):,}{' or more' * self.truncated} row(s) of {len(self.columns)} column(s)"
            raise BadQuery(f"The query has to give one number, and it gave {shape}.")
        value = self.rows[0][0]
        if not is_number(value):
            shown = "NULL" if value is None else repr(value)[:80]
            raise BadQuery(f"The query has to give one number, and it gave {shown}.")
        return value


def cell_text(cell: Any, *, null: str) -> str:
    return null if cell is None else cell if isinstance(cell, str) else json_text(cell, ensure_ascii=False)


def slug(text: str) -> str:
    """A name that SQL takes without quotes, unless it is a keyword."""
    kept = (c if unicodedata.category(c)[0] in "LMN" else " " for c in unicodedata.normalize("NFC", text))
    name = "_".join("".join(kept).lower().split())[: MAX_NAME - len("data_")]
    return f"data_{name}".rstrip("_") if not name or name[0].isdigit() or name in _RESERVED else name


def stem_of(filename: str) -> str:
    return PurePath(re.sub(r"(?i)\.gz$", "", filename)).stem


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
        schema = qualifiers[-1] if qualifiers else None
        exact = [one for one in holders if any(known.answers_to(table, schema) for known in one.tables)]
        holders = [one for one in datasets if one.id == prefix and not one.live] or exact or holders
        if len(holders) > 1:
            names = " and ".join(one.name for one in holders)
            hint = next((f", or write {quoted(d.name)}.{quoted(table)}" for d in holders if not d.live), "")
            raise BadQuery(f'There is a table "{table}" in {names}. Name the dataset{hint}.')
        if not holders:
            raise no_table(datasets, table)
        chosen[holders[0].id] = holders[0]
    if len(chosen) > 1 and (live := next((one for one in chosen.values() if one.live), None)):
        raise BadQuery(f"{live.name} is a live connection, which cannot be joined with other datasets.")
    return list(chosen.values())


def no_table(datasets: Sequence[Dataset], name: str) -> NoTable:
    known = [table.full_name for one in datasets for table in one.tables]
    if len(known) > TABLES_NAMED:
        like = difflib.get_close_matches(name, known, TABLES_NAMED // 4)
        hint = f"The nearest are: {', '.join(like)}." if like else "Search the tables."
    else:
        hint = f"The tables are: {', '.join(known)}." if known else "Add a dataset first."
    return NoTable(f'There is no table called "{name}". {hint}')


def quoted(*parts: str | None, mark: str = '"') -> str:
    return ".".join(mark + part.replace(mark, mark * 2) + mark for part in parts if part is not None)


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
        lines.append(f"Table {dataset.spelled(table.namespace, table.name)}{size}{_comment(table.comment)}")
        for column in table.columns if samples is not None else ():
            line = f"  {dataset.spelled(column.name)} {column.type}"
            line += f" references {column.references}" if column.references else ""
            if column.choices:
                line += f", one of {', '.join(map(literal, column.choices))}"
            elif shown := ", ".join(column.samples[:samples]):
                line += f", e.g. {shown}"
            lines.append(line + _comment(column.comment))
    notes = [re.sub(r"\s+", " ", remark) for remark in dataset.remarks] if samples is not None else []
    return "\n".join([*lines, *(f"Note: {note}" for note in notes)])


def _comment(text: str) -> str:
    return f" -- {clipped(' '.join(text.split()), MAX_COMMENT)}" if text else ""
