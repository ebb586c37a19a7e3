"""Queries over file datasets. DuckDB enforces that they only read, and read nothing else."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import duckdb

from automations.checks.data.rows import ONE_SELECT, Fetched, fetched
from automations.model.workspace.datasets import BadQuery, literal, quoted
from automations.support.errors import Failure, Stale

MEMORY = "1GB"  # half of what the system allows the process, since DuckDB does not count everything
MAX_THREADS = 8  # each needs memory of its own
MAX_ERROR = 1_500  # characters; the message can quote a value of any length
OFFLINE: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "python_enable_replacements": False,
    "threads": min(os.cpu_count() or 1, MAX_THREADS),
}
_CATALOGUES = ("information_schema", "pg_catalog")


def query(files: dict[str, str], sql: str, limit: int, timezone: str) -> Fetched:
    """`files` has each dataset's path under its name."""
    with _opened(files, timezone) as connection, _explained():
        statements = connection.extract_statements(sql)
        if len(statements) != 1 or not (statements[0].type == duckdb.StatementType.SELECT or _is_pivot(sql)):
            raise BadQuery(ONE_SELECT)
        return fetched(connection.execute(statements[0]), limit)


def _is_pivot(sql: str) -> bool:
    """DuckDB makes several statements of a PIVOT, whatever it stands in. Only a query can stand in a FROM."""
    try:
        (statement,) = _parser().extract_statements(sql)
        _parser().extract_statements(f"FROM ({sql.rstrip().rstrip(';')}\n)")
    except (duckdb.Error, ValueError):
        return False
    return statement.type == duckdb.StatementType.MULTI


def tables_in(sql: str) -> list[tuple[str, ...]] | None:
    """The tables that a query reads, each as the parts of its name. None if it asks what tables there are."""
    with _explained():
        (text,) = _parser().execute(f"SELECT json_serialize_sql({literal(sql)})").fetchall()[0]
        tree = json.loads(text)
    if tree["error"]:
        syntax = tree["error_type"] == "parser"
        raise BadQuery(f"Parser Error: {tree['error_message'][:MAX_ERROR]}" if syntax else ONE_SELECT)
    found = list(_mentioned(tree, frozenset()))
    return None if any(not name or name[0].lower() in _CATALOGUES for name in found) else found


def _mentioned(node: Any, defined: frozenset[str]) -> Iterator[tuple[str, ...]]:
    if isinstance(node, list):
        for item in node:
            yield from _mentioned(item, defined)
    elif isinstance(node, dict):
        if node.get("type") == "RECURSIVE_CTE_NODE":
            defined |= {node["cte_name"].casefold()}
        for entry in node.get("cte_map", {}).get("map", ()):
            yield from _mentioned(entry["value"], defined)
            defined |= {entry["key"].casefold()}
        if node.get("type") == "SHOW_REF" and not node.get("query"):
            yield ()
        elif node.get("type") == "BASE_TABLE":
            name = tuple(filter(None, (node.get(f"{part}_name") for part in ("catalog", "schema", "table"))))
            if len(name) > 1 or name[0].casefold() not in defined:
                yield name
        yield from _mentioned([value for key, value in node.items() if key != "cte_map"], defined)


@cache
def _parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={**OFFLINE, "enable_external_access": False, "threads": 1})


@contextmanager
def _opened(files: dict[str, str], timezone: str) -> Iterator[duckdb.DuckDBPyConnection]:
    with duckdb.connect(config={**OFFLINE, "memory_limit": MEMORY, "temp_directory": ""}) as connection:
        for name, path in files.items():
            try:
                connection.execute(f"ATTACH {literal(path)} AS {quoted(name)} (TYPE duckdb, READ_ONLY)")
            except duckdb.Error as error:
                raise Stale(f"The copy of {name} on this host cannot be opened.") from error
        if files:
            path = ",".join(quoted(name, "main") for name in files)
            connection.execute(f"SET search_path={literal(path)}")
        try:
            connection.execute(f"SET TimeZone={literal(timezone)}")
        except duckdb.Error as error:
            raise Failure(f"DuckDB does not know the time zone {timezone}.", permanent=True) from error
        # Without the second, a query could read the attached files as bytes.
        connection.execute(
            "SET enable_external_access=false; SET disabled_filesystems='LocalFileSystem';"
            "SET lock_configuration=true"
        )
        yield connection


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except duckdb.OutOfMemoryException as error:
        raise MemoryError from error
    except RecursionError:
        raise BadQuery("The query is nested too deeply.") from None
    except (duckdb.Error, OverflowError) as error:
        raise BadQuery(str(error)[:MAX_ERROR]) from None
