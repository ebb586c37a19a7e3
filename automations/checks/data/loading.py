"""A file's tables, written to a DuckDB database of their own."""

import csv
import gzip
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePath

import duckdb
from duckdb import DuckDBPyConnection

from automations.checks.data import columns, decimals, folders, grids, layout, sqlite, sqlite_files, totals
from automations.checks.data.duck import MEMORY, OFFLINE
from automations.checks.data.folders import Part
from automations.checks.data.grids import Grid
from automations.checks.data.rows import SAMPLED_ROWS, profiled
from automations.model.workspace.datasets import MAX_FILE_BYTES, Spelling, Table, literal, quoted, slug
from automations.support.errors import DaybookError, Invalid

MAX_REMARKS = 50  # a wide sheet could have one for every column
MAX_LINE_BYTES = 16 * 2**20  # of one row on its way into DuckDB, which sizes its buffers by this
# DuckDB sets aside some megabytes for each column's conversion, and each query costs more in a wider table.
COLUMNS_AT_ONCE = 100
READABLE = "A dataset is a CSV, TSV, Excel, Parquet, JSON Lines or SQLite file."
_LINE = '" line"'  # no column's name begins with a space
_TEXT_ENDINGS = ("", ".csv", ".tsv", ".tab", ".txt", ".psv", ".dat")
_JSON_ENDINGS = (".jsonl", ".ndjson", ".json")


Loaded = tuple[tuple[Table, ...], tuple[str, ...]]


def load(source: Path, target: Path, filename: str, name: str, spelling: Spelling) -> Loaded:
    """Returns the tables and the remarks. The folder of `target` is used for scratch files."""
    with _loader(target, spelling) as loader, _explained(filename, source):
        loader.read(*_unpacked(source, filename), name)
        return loader.finish(name)


def load_folder(sources: dict[str, Path], target: Path, name: str, spelling: Spelling) -> Loaded:
    """Files that belong together become one table, with a column that says which file each row is from."""
    with _loader(target, spelling) as loader:
        parts: list[Part] = []
        for filename, source in sources.items():
            with _explained(filename, source):
                parts += loader.parts(*_unpacked(source, filename), filename)
        for table, together in folders.grouped(parts, name).items():
            with _explained(
                ", ".join(part.file for part in together[:3]) + ", …" * (len(together) > 3), target
            ):
                loader.stack(together, table)
        return loader.finish(name)


def _unpacked(source: Path, filename: str) -> tuple[Path, str]:
    """The file without any gzip around it, and its ending."""
    ending = PurePath(filename.lower().removesuffix(".gz")).suffix
    with source.open("rb") as file:
        if file.read(2) != b"\x1f\x8b":
            return source, ending
    with gzip.open(source) as packed:
        data = packed.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Invalid(f"It unpacks to more than {MAX_FILE_BYTES >> 20} MB. Save it as Parquet.")
    source.write_bytes(data)
    return source, ending


@contextmanager
def _loader(target: Path, spelling: Spelling) -> Iterator["_Loader"]:
    config = {**OFFLINE, "memory_limit": MEMORY, "temp_directory": str(target.parent / "spill")}
    # Text on its way to a type is kept in another file, so that it leaves no holes in the real one.
    with duckdb.connect(target.parent / "scratch.duckdb", config=config) as connection:
        connection.execute(f"SET TimeZone='UTC'; ATTACH {literal(str(target))} AS loaded")
        yield _Loader(connection, target.parent / "staged", spelling)


@contextmanager
def _explained(filename: str, source: Path) -> Iterator[None]:
    try:
        yield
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


def _start(source: Path) -> bytes:
    with source.open("rb") as file:
        return file.read(16)


def _grids(source: Path, ending: str) -> Iterable[Grid]:
    data = source.read_bytes()
    if data.startswith(b"PK\3\4") and ending in (".xlsx", ".xlsm", ".xls", *_TEXT_ENDINGS):
        return grids.xlsx(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        return grids.xls(data)
    if ending in _JSON_ENDINGS:
        return [grids.json_lines(data)]
    if ending in _TEXT_ENDINGS:
        return [grids.delimited(data)]
    raise Invalid(f"It is damaged, or of a kind that cannot be queried. {READABLE}")


class _Loader:
    def __init__(self, connection: DuckDBPyConnection, staged: Path, spelling: Spelling) -> None:
        self.remarks: list[str] = []
        self._connection = connection
        self._staged = staged
        self._spelling = spelling
        self._links: dict[str, dict[str, str]] = {}  # each table's foreign keys
        self._numbers = count()

    def read(self, source: Path, ending: str, name: str) -> None:
        start = _start(source)
        if start == b"SQLite format 3\0":
            self._database(source)
        elif start.startswith(b"PAR1"):
            self._create(name, self._parquet(source))
        else:
            self._sheets(_grids(source, ending), name)

    def parts(self, source: Path, ending: str, filename: str) -> Iterator[Part]:
        """A folder's file, as text that has no types yet: all of a table's files decide those together."""
        if _start(source).startswith(b"PAR1"):
            select = self._parquet(source)
            described = self._connection.execute(f"DESCRIBE {select}").fetchall()
            yield Part(filename, [row[0] for row in described], select)
            return
        for grid in _grids(source, ending):
            if names := self._text(grid):
                table = f"part{next(self._numbers)}"
                self._connection.execute(f"ALTER TABLE raw RENAME TO {table}")
                listed = ", ".join(f"c{i} AS {quoted(name)}" for i, name in names.items())
                exact = {names[i].casefold() for i in grid.exact if i in names}
                select = f"SELECT line AS {_LINE}, {listed} FROM {table}"
                yield Part(filename, list(names.values()), select, grid, exact)
            self.remarks += [f"{filename}: {remark}" for remark in grid.remarks]

    def stack(self, parts: list[Part], name: str) -> None:
        *names, origin = folders.columns_of(parts)
        self.remarks += folders.remarks(parts, name, origin)
        rows = " UNION ALL BY NAME ".join(
            f"SELECT *, {literal(part.file)} AS {quoted(origin)} FROM ({part.select})" for part in parts
        )
        self._connection.execute(f"SET max_expression_depth = {len(parts) * 4 + 1_000}")
        names.append(origin)
        if (first := parts[0].grid) is None:
            self._create(name, f"SELECT {', '.join(map(quoted, names))} FROM ({rows})")
            return
        listed = ", ".join(f"{quoted(column)} AS c{i}" for i, column in enumerate(names))
        self._connection.execute(
            f"CREATE OR REPLACE TABLE raw AS SELECT {_LINE} AS line, {listed} FROM ({rows})"
        )
        exact = {
            i for i, column in enumerate(names) if any(column.casefold() in part.exact for part in parts)
        }
        self._typed(
            dict(enumerate(names)), Grid((), unit=first.unit, separator=first.separator, exact=exact), name
        )

    def finish(self, name: str) -> Loaded:
        if not self._links:
            raise Invalid("It has no table in it.")
        first, *others = self._links
        if not others and first.casefold() != name.casefold():
            self._connection.execute(f"USE loaded; CREATE VIEW {quoted(name)} AS FROM {quoted(first)}")
        remarks, extra = self.remarks[:MAX_REMARKS], len(self.remarks) - MAX_REMARKS
        remarks += [f"There are {extra:,} more remarks."] * (extra > 0)
        return tuple(map(self._profile, self._links)), tuple(remarks)

    def _parquet(self, source: Path) -> str:
        """A query for its rows, with amounts that were saved as floats as decimals."""
        table = f"read_parquet({literal(str(source))})"
        selected = []
        for name, kind, *_ in self._connection.execute(f"DESCRIBE FROM {table}").fetchall():
            value = (
                decimals.of_floats(self._connection, table, quoted(name))
                if kind == "DOUBLE"
                else quoted(name)
            )
            selected.append(f"{value} AS {quoted(name)}")
        return f"SELECT {', '.join(selected)} FROM {table}"

    def _profile(self, name: str) -> Table:
        table, run = quoted("loaded", name), self._connection.execute
        sample = run(f"FROM {table} USING SAMPLE {SAMPLED_ROWS} ROWS (reservoir, 1)").fetchall()
        shape = profiled(run(f"DESCRIBE {table}").fetchall(), sample, self._links[name])
        return Table(name=name, rows=run(f"SELECT count(*) FROM {table}").fetchall()[0][0], columns=shape)

    def _create(self, name: str, select: str) -> None:
        self._connection.execute(f"CREATE TABLE {quoted('loaded', name)} AS {select}")
        self._links[name] = {}

    def _sheets(self, sheets: Iterable[Grid], name: str) -> None:
        """Load a workbook.

        Beside sheets of notes, which have one column, the only real table has the dataset's name.
        """
        widths = {}
        for position, grid in enumerate(sheets, 1):
            if not grid.sheet:
                self._grid(grid, name)
                return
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
        if names := self._text(grid):
            self._typed(names, grid, name)
        return len(names)

    def _text(self, grid: Grid) -> dict[int, str]:
        """Put its rows of data in the table `raw`. Returns the names of its columns, by their positions."""
        header, rows = layout.table_in(grid)
        if not header:
            return {}
        with self._staged.open("w", encoding="utf-8", errors="replace", newline="") as file:
            csv.writer(file).writerows([line, *cells] for line, cells in rows)
        self._stage(len(header))
        if grid.names is None:
            totals.drop(self._connection, header, grid)
        return {
            i: column
            for i, column in enumerate(layout.column_names(header))
            if header[i].strip()
            or self._connection.execute(f"FROM raw WHERE c{i} NOT NULL LIMIT 1").fetchall()
        }

    def _typed(self, names: dict[int, str], grid: Grid, name: str) -> None:
        parts = self._narrowed(list(names))
        tables = {i: part for part, some in parts.items() for i in some}
        typed = columns.typed(self._connection, names, tables, grid, self._spelling)
        selects = [
            f"SELECT {', '.join(f'{typed[i]} AS {quoted(names[i])}' for i in some)} FROM {part}"
            for part, some in parts.items()
        ]
        self._create(name, self._joined(selects))
        self.remarks += [f"{grid.sheet}: {remark}" if grid.sheet else remark for remark in grid.remarks]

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

    def _database(self, source: Path) -> None:
        with sqlite.opened(str(source)) as database:
            for name in sqlite.names(database):
                try:
                    select, remarks = sqlite_files.staged(database, name, self._connection, self._staged)
                except sqlite3.OperationalError as error:
                    self.remarks.append(f'"{name}" was left out: {error}.')
                    continue
                self._create(name, select)
                self._links[name] = sqlite.links(database, name)
                self.remarks += remarks
