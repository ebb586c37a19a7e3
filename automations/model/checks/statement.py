"""What a parser found in a query, and the query as it would have read at another time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from automations.model.workspace.datasets import literal

# `zoned` is an instant, `utc` is SQLite's before its 'localtime', and the others are on the check's own clock.
Reads = Literal["date", "time", "local", "zoned", "utc"]


@dataclass(frozen=True)
class TableUse:
    parts: tuple[str, ...]  # of its name, without quotes
    start: int
    end: int
    aliased: bool


@dataclass(frozen=True)
class ClockUse:
    reads: Reads
    start: int
    end: int


@dataclass(frozen=True)
class Statement:
    sql: str  # without a closing semicolon or comment
    engine: str
    tables: tuple[TableUse, ...] = ()  # a name that WITH defines is not one
    columns: frozenset[str] = frozenset()  # every name, in lower case
    clocks: tuple[ClockUse, ...] = ()
    divides: bool = False
    of_yesterday: bool = False  # it goes back from today's date by one day, and by nothing else
    share: Literal["fraction", "percent"] | None = None  # its last column is some rows out of all of them

    def as_of(self, moment: datetime, dated: Mapping[TableUse, Sequence[str]] | None = None) -> str:
        """With the clock stopped at `moment`, and without rows that are later by the quoted columns in `dated`."""
        edits = [(one.start, one.end, self._clock(one.reads, moment)) for one in self.clocks]
        for table, columns in (dated or {}).items():
            name = self.sql[table.start : table.end]
            earlier = " AND ".join(self._not_after(one, moment) for one in columns)
            alias = "" if table.aliased else f" AS {name.rpartition('.')[2]}"
            edits.append((table.start, table.end, f"(SELECT * FROM {name} WHERE {earlier}){alias}"))
        sql = self.sql
        for start, end, text in sorted(edits, reverse=True):
            sql = sql[:start] + text + sql[end:]
        return sql

    def _not_after(self, column: str, moment: datetime) -> str:
        value = f"datetime({column})" if self.engine == "sqlite" else column
        return f"({column} IS NULL OR {value} <= {self._clock('local', moment)})"

    def _clock(self, reads: Reads, moment: datetime) -> str:
        kind, text = {
            "date": ("DATE", f"{moment:%Y-%m-%d}"),
            "time": ("TIME", f"{moment:%H:%M:%S}"),
            "local": ("TIMESTAMP", f"{moment:%Y-%m-%d %H:%M:%S}"),
            "zoned": ("TIMESTAMPTZ", moment.isoformat(" ", "seconds")),
            "utc": ("TIMESTAMP", f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S}"),
        }[reads]
        return literal(text) if self.engine == "sqlite" else f"({kind} {literal(text)})"
