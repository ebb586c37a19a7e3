"""SQLite databases: queried where they are, or opened to be copied into a file dataset."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from automations.checks.data.rows import ONE_SELECT, Fetched, fetched, profiled
from automations.model.workspace.datasets import BadQuery, Table, quoted
from automations.support.errors import Failure

BUSY_SECONDS = 10  # to wait for a writer's lock
_READS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}


def query(path: str, sql: str, limit: int, timezone: str) -> Fetched:
    """`timezone` is what 'localtime' means. This process runs one query at a time."""
    os.environ["TZ"] = timezone
    time.tzset()
    with opened(path) as connection:
        connection.set_authorizer(_authorised)
        try:
            cursor = connection.execute(sql)
            if cursor.description is None:
                raise BadQuery(ONE_SELECT)
            return fetched(cursor, limit)
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", None)
            if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_IOERR):
                raise
            refused = code == sqlite3.SQLITE_AUTH or isinstance(error, sqlite3.ProgrammingError)
            raise BadQuery(f"{error}. {ONE_SELECT}" if refused else str(error)) from None


def tables(path: str, _schemas: Sequence[str]) -> tuple[Table, ...]:
    found = []
    with opened(path) as connection:
        for name in names(connection):
            with suppress(sqlite3.OperationalError):  # a broken view, or a table that needs an extension
                shape = profiled(columns(connection, name), (), links(connection, name))
                found.append(Table(name=name, rows=_rows(connection, name), columns=shape))
    return tuple(found)


def _rows(connection: sqlite3.Connection, table: str) -> int | None:
    """An estimate of a table's rows, since counting reads the whole table."""
    if connection.execute("SELECT type FROM sqlite_master WHERE name = ?", [table]).fetchone() == ("table",):
        with suppress(sqlite3.OperationalError):  # it has no row ids
            ends = (f"(SELECT {end}(_rowid_) FROM {quoted(table)})" for end in ("max", "min"))
            rows: int | None = connection.execute(f"SELECT {' - '.join(ends)} + 1").fetchone()[0]
            return rows
    return None


def names(connection: sqlite3.Connection) -> list[str]:
    listed = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    return sorted(name for (name,) in connection.execute(listed))


def columns(connection: sqlite3.Connection, table: str) -> list[tuple[str, str]]:
    return connection.execute(
        "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1", [table]
    ).fetchall()


def links(connection: sqlite3.Connection, table: str) -> dict[str, str]:
    keys = connection.execute('SELECT "from", "table", "to" FROM pragma_foreign_key_list(?)', [table])
    return {column: quoted(target, key) for column, target, key in keys}


@contextmanager
def opened(path: str) -> Iterator[sqlite3.Connection]:
    try:
        uri = f"{Path(path).as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            connection.executescript(
                "PRAGMA query_only=ON; PRAGMA trusted_schema=OFF; PRAGMA temp_store=MEMORY"
            )
            names(connection)  # a file that is no database shows it only now
            yield connection
    except sqlite3.Error as error:
        raise Failure(f"The SQLite database cannot be read: {error}.") from None


def _authorised(action: int, table: str | None, *_: str | None) -> int:
    # SQLite asks to update its own schema when json_each is first used. The file is read-only all the same.
    own = action == sqlite3.SQLITE_UPDATE and table == "sqlite_master"
    return sqlite3.SQLITE_OK if action in _READS or own else sqlite3.SQLITE_DENY
