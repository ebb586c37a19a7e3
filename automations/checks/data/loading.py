"""A file's tables, written to a DuckDB database of their own."""

import csv
import json
import sqlite3
from collections.abc import Iterable
from pathlib import Path, PurePath

import duckdb
from duckdb import DuckDBPyConnection

from automations.checks.data import columns, grids, layout, sqlite
from automations.checks.data.duck import MEMORY, OFFLINE
from automations.checks.data.grids import Grid
from automations.checks.data.rows import SAMPLED_ROWS, profiled
from automations.model.workspace.datasets import Spelling, Table, literal, quoted, slug
from automations.support.errors import DaybookError, Invalid

MAX_REMARKS = 50  # a wide sheet could have one for every column
MAX_LINE_BYTES = 16 * 2**20  # of one row on its way into DuckDB, which sizes its buffers by this
# DuckDB sets aside some megabytes for each column's conversion, and each query costs more in a wider table.
COLUMNS_AT_ONCE = 100
READABLE = "A dataset is a CSV, TSV, Excel, Parquet, JSON Lines or SQLite file."
_TEXT_ENDINGS = ("", ".csv", ".tsv", ".tab", ".txt", ".psv", ".dat")
_JSON_ENDINGS = (".jsonl", ".ndjson", ".json")


def load(
    source: Path, target: Path, filename: str, name: str, spelling: Spelling
) -> tuple[tuple[Table, ...], tuple[str, ...]]:
    """Returns the tables and the remarks. The folder of `target` is used for scratch files."""
    config = {**OFFLINE, "memory_limit": MEMORY, "temp_directory": str(target.parent / "spill")}
    try:
        # Text on its way to a type is kept in another file, so that it leaves no holes in the real one.
        with duckdb.connect(target.parent / "scratch.duckdb", config=config) as connection:
            connection.execute(f"SET TimeZone='UTC'; ATTACH {literal(str(target))} AS loaded")
            loader = _Loader(connection, target.parent / "staged", spelling)
            loader.read(source, PurePath(filename).suffix.lower(), name)
            tables = loader.finish(name)
    except DaybookError as error:
        raise Invalid(f"{filename}: {error}") from None
    except (MemoryError, duckdb.OutOfMemoryException) as error:
        raise MemoryError from error
    except ImportError:
        raise
    except Exception as error:  # each parser has errors of its own for a damaged file
        cause = str(error).replace(str(source), filename).partition("\n")[0][:200] or type(error).__name__
        raise Invalid(
            f"{filename} is damaged, has a password, or is not what its name says ({cause})."
        ) from None
    extra = len(loader.remarks) - MAX_REMARKS
    return tables, (*loader.remarks[:MAX_REMARKS], *[f"There are {extra:,} more remarks."] * (extra > 0))


class _Loader:
    def __init__(self, connection: DuckDBPyConnection, staged: Path, spelling: Spelling) -> None:
        self.remarks: list[str] = []
        self._connection = connection
        self._staged = staged
        self._spelling = spelling
        self._links: dict[str, dict[str, str]] = {}  # each table's foreign keys

    def read(self, source: Path, ending: str, name: str) -> None:
        with source.open("rb") as file:
            start = file.read(16)
        if start == b"SQLite format 3\0":
            self._database(source)
        elif start.startswith(b"PAR1"):
            self._create(name, f"FROM read_parquet({literal(str(source))})")
        elif start.startswith(b"PK\3\4") and ending in (".xlsx", ".xlsm", ".xls", *_TEXT_ENDINGS):
            self._workbook(grids.xlsx(source.read_bytes()), name)
        elif start.startswith(b"\xd0\xcf\x11\xe0"):
            self._workbook(grids.xls(source.read_bytes()), name)
        elif ending in _JSON_ENDINGS:
            self._grid(grids.json_lines(source.read_bytes()), name)
        elif ending in _TEXT_ENDINGS:
            self._grid(grids.delimited(source.read_bytes()), name)
        else:
            raise Invalid(f"It is damaged, or of a kind that cannot be queried. {READABLE}")

    def finish(self, name: str) -> tuple[Table, ...]:
        if not self._links:
            raise Invalid("It has no table in it.")
        first, *others = self._links
        if not others and first.casefold() != name.casefold():
            self._connection.execute(f"USE loaded; CREATE VIEW {quoted(name)} AS FROM {quoted(first)}")
        return tuple(map(self._profile, self._links))

    def _profile(self, name: str) -> Table:
        table, run = quoted("loaded", name), self._connection.execute
        sample = run(f"FROM {table} USING SAMPLE {SAMPLED_ROWS} ROWS (reservoir, 1)").fetchall()
        shape = profiled(run(f"DESCRIBE {table}").fetchall(), sample, self._links[name])
        return Table(name=name, rows=run(f"SELECT count(*) FROM {table}").fetchall()[0][0], columns=shape)

    def _create(self, name: str, select: str) -> None:
        self._connection.execute(f"CREATE TABLE {quoted('loaded', name)} AS {select}")
        self._links[name] = {}

    def _workbook(self, sheets: Iterable[Grid], name: str) -> None:
        """A sheet of notes has one column. Beside such sheets, the only real table has the dataset's name."""
        widths = {}
        for position, grid in enumerate(sheets, 1):
            table = f"{name}_{slug(grid.sheet).removeprefix('data_')}"
            table += f"_{position}" * (table in widths)
            try:
                widths[table] = self._grid(grid, table)
            except Invalid as error:
                raise Invalid(f'Sheet "{grid.sheet}": {error}') from None
        main = [table for table in self._links if widths[table] > 1] or list(self._links)
        if len(main) == 1:
            self._connection.execute(f"ALTER TABLE {quoted('loaded', main[0])} RENAME TO {quoted(name)}")
            self._links = {name: self._links.pop(main[0]), **self._links}

    def _grid(self, grid: Grid, name: str) -> int:
        """Returns how many columns it has."""
        header, rows = layout.table_in(grid)
        if not header:
            return 0
        last = None
        with self._staged.open("w", encoding="utf-8", errors="replace", newline="") as file:
            writer = csv.writer(file)
            for last in rows:
                writer.writerow([last[0], *last[1]])
        self._stage(len(header))
        if last and grid.names is None and layout.is_total(last[1]):
            self._drop_total(*last, header, grid)
        names = {
            i: column
            for i, column in enumerate(layout.column_names(header))
            if header[i].strip()
            or self._connection.execute(f"FROM raw WHERE c{i} NOT NULL LIMIT 1").fetchall()
        }
        parts = self._narrowed(list(names))
        tables = {i: part for part, some in parts.items() for i in some}
        typed = columns.typed(self._connection, names, tables, grid, self._spelling)
        selects = [
            f"SELECT {', '.join(f'{typed[i]} AS {quoted(names[i])}' for i in some)} FROM {part}"
            for part, some in parts.items()
        ]
        self._create(name, self._joined(selects))
        self.remarks += [f"{grid.sheet}: {remark}" if grid.sheet else remark for remark in grid.remarks]
        return len(names)

    def _narrowed(self, indexes: list[int]) -> dict[str, list[int]]:
        """Tables that each have some of the columns of `raw`, in its order of rows."""
        if len(indexes) <= COLUMNS_AT_ONCE:
            return {"raw": indexes}
        starts = range(0, len(indexes), COLUMNS_AT_ONCE)
        parts = {f"raw{start}": indexes[start : start + COLUMNS_AT_ONCE] for start in starts}
        for part, some in parts.items():
            listed = ", ".join(f"c{i}" for i in some)
            self._connection.execute(f"CREATE OR REPLACE TABLE {part} AS SELECT line, {listed} FROM raw")
        return parts

    def _joined(self, selects: list[str]) -> str:
        """One query for the columns of all of these, side by side."""
        if len(selects) == 1:
            return selects[0]
        for number, select in enumerate(selects):
            self._connection.execute(f"CREATE OR REPLACE TABLE typed{number} AS {select}")
        return f"FROM {' POSITIONAL JOIN '.join(f'typed{number}' for number in range(len(selects)))}"

    def _stage(self, width: int) -> None:
        types = ", ".join(f"c{i}: 'VARCHAR'" for i in range(width))
        cleaned = ", ".join(
            f"nullif(CASE WHEN regexp_full_match(c{i}, '[!-~]([ -~]*[!-~])?') THEN c{i} ELSE trim(nfc_normalize("
            f"translate(c{i}, '\xa0\u202f\u2009\u200b\ufeff', '   ')), ' \t\r\n\u3000') END, '') AS c{i}"
            for i in range(width)
        )
        self._connection.execute(
            f"CREATE OR REPLACE TABLE raw AS SELECT line, {cleaned} FROM read_csv({literal(str(self._staged))}, "
            f"columns={{line: 'BIGINT', {types}}}, auto_detect=false, header=false, delim=',', quote='\"', "
            f"escape='\"', new_line='\\r\\n', max_line_size={MAX_LINE_BYTES}, buffer_size={MAX_LINE_BYTES * 2})"
        )

    def _drop_total(self, line: int, cells: list[str], header: list[str], grid: Grid) -> None:
        sums = (
            f"SELECT abs(sum(n) FILTER (line < {line}) - sum(n) FILTER (line = {line})) < 0.5 "
            f"FROM (SELECT line, try_cast({columns.number(f'c{i}', mark)} AS DOUBLE) AS n FROM raw)"
            for i, cell in enumerate(cells)
            if cell.strip()
            for mark in ("point", "comma")
        )
        if any(self._connection.execute(query).fetchall()[0][0] for query in sums):
            self._connection.execute(f"DELETE FROM raw WHERE line = {line}")
            grid.remarks.append(f"The total in {grid.unit} {line} was left out.")
        elif any(name.strip() and not cell.strip() for name, cell in zip(header, cells, strict=True)):
            raise Invalid(
                f"{grid.unit.title()} {line} looks like a total, but is not the sum of the rows above it. "
                "Delete it, or fill in its empty cells if it is data."
            )
        else:
            grid.remarks.append(f"{grid.unit.title()} {line} was kept: it looks like a total, but is no sum.")

    def _database(self, source: Path) -> None:
        with sqlite.opened(str(source)) as database:
            for name in sqlite.names(database):
                try:
                    self._copy(database, name)
                except sqlite3.OperationalError as error:
                    self.remarks.append(f'"{name}" was left out: {error}.')

    def _copy(self, database: sqlite3.Connection, name: str) -> None:
        """Values stay as they are. SQLite enforces no types, so a column's comes from what it holds."""
        declared = sqlite.columns(database, name)
        with self._staged.open("w", encoding="utf-8") as file:
            for row in database.execute(f"SELECT * FROM {quoted(name)}"):
                cells = [v.hex() if isinstance(v, bytes) else v if v is None else str(v) for v in row]
                file.write(json.dumps({"v": cells}) + "\n")
        self._connection.execute(
            f"CREATE OR REPLACE TABLE raw AS FROM read_ndjson({literal(str(self._staged))}, "
            f"columns={{v: 'VARCHAR[]'}}, maximum_object_size={MAX_LINE_BYTES})"
        )
        selected = []
        for i, (column, kind) in enumerate(declared, 1):
            stored = database.execute(f"SELECT DISTINCT typeof({quoted(column)}) FROM {quoted(name)}")
            held = {one for (one,) in stored} - {"null"}
            if "text" in held and held & {"integer", "real"}:
                self.remarks.append(f"{quoted(name, column)} has both numbers and text, so it is text.")
            selected.append(f"{self._cast(f'v[{i}]', held, kind.upper())} AS {quoted(column)}")
        self._create(name, f"SELECT {', '.join(selected)} FROM raw")
        self._links[name] = sqlite.links(database, name)

    def _cast(self, value: str, held: set[str], declared: str) -> str:
        if held == {"blob"}:
            return f"unhex({value})"
        if held <= {"integer", "real"}:
            fractional = any(word in declared for word in ("REAL", "FLOA", "DOUB", "NUM", "DEC"))
            if "real" in held or (fractional and not held):
                return f"{value}::DOUBLE"
            if held or "INT" in declared:
                return f"{value}::BIGINT"
        if "DATE" in declared or "TIMESTAMP" in declared:
            for kind, fits in (("DATE", f"length({value}) = 10"), ("TIMESTAMP", "true")):
                odd = (
                    f"FROM raw WHERE {value} NOT NULL AND (try_cast({value} AS {kind}) IS NULL OR NOT {fits})"
                )
                if not self._connection.execute(f"{odd} LIMIT 1").fetchall():
                    return f"{value}::{kind}"
        return value
