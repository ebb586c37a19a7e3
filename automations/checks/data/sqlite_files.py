"""Copying a table of a SQLite file. Values stay as they are, and a column's type comes from what it holds."""

import json
import sqlite3
from pathlib import Path

from duckdb import DuckDBPyConnection

from automations.checks.data import decimals, sqlite
from automations.model.workspace.datasets import literal, quoted

MAX_ROW_BYTES = 16 * 2**20


def staged(
    database: sqlite3.Connection, name: str, connection: DuckDBPyConnection, scratch: Path
) -> tuple[str, list[str]]:
    """The query that gives the table in DuckDB, and remarks on it."""
    declared = sqlite.columns(database, name)
    with scratch.open("w", encoding="utf-8") as file:
        for row in database.execute(f"SELECT * FROM {quoted(name)}"):
            cells = [v.hex() if isinstance(v, bytes) else v if v is None else str(v) for v in row]
            file.write(json.dumps({"v": cells}) + "\n")
    connection.execute(
        f"CREATE OR REPLACE TABLE raw AS FROM read_ndjson({literal(str(scratch))}, "
        f"columns={{v: 'VARCHAR[]'}}, maximum_object_size={MAX_ROW_BYTES})"
    )
    selected, remarks = [], []
    for i, (column, kind) in enumerate(declared, 1):
        stored = database.execute(f"SELECT DISTINCT typeof({quoted(column)}) FROM {quoted(name)}")
        held = {one for (one,) in stored} - {"null"}
        if "text" in held and held & {"integer", "real"}:
            remarks.append(f"{quoted(name, column)} has both numbers and text, so it is text.")
        selected.append(f"{_cast(connection, f'v[{i}]', held, kind.upper())} AS {quoted(column)}")
    return f"SELECT {', '.join(selected)} FROM raw", remarks


def _cast(connection: DuckDBPyConnection, value: str, held: set[str], declared: str) -> str:
    if held == {"blob"}:
        return f"unhex({value})"
    if held <= {"integer", "real"}:
        fractional = any(word in declared for word in ("REAL", "FLOA", "DOUB", "NUM", "DEC"))
        if "real" in held or (fractional and not held):
            return decimals.of_floats(connection, "raw", f"{value}::DOUBLE")
        if held or "INT" in declared:
            return f"{value}::BIGINT"
    if "DATE" in declared or "TIMESTAMP" in declared:
        for kind, fits in (("DATE", f"length({value}) = 10"), ("TIMESTAMP", "true")):
            odd = f"FROM raw WHERE {value} NOT NULL AND (try_cast({value} AS {kind}) IS NULL OR NOT {fits})"
            if not connection.execute(f"{odd} LIMIT 1").fetchall():
                return f"{value}::{kind}"
    return value
