"""Reaching whichever engine holds a dataset, always in a child process. The caller has checked access."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from automations.checks import statements, versions
from automations.checks.data.rows import BATCH, Fetched, profiled
from automations.model.workspace.datasets import QUERY_SECONDS, BadQuery, Dataset, Table
from automations.schedule.zones import tzinfo_of
from automations.store.context import Service
from automations.support import children
from automations.support.children import OutOfMemory, OutOfTime
from automations.support.errors import DaybookError, Failure, Stale
from automations.support.values import new_id

QUERY_MEMORY = 2 * 2**30
SAMPLE_SECONDS = 3.0  # for each table; a slow view goes without sample values
STOP_SECONDS = 5


async def run(
    service: Service, used: Sequence[Dataset], sql: str, limit: int, timezone: str, seconds: float
) -> Fetched:
    """`used` is one live connection, or any number of files. Raises `Stale` if a file has been replaced."""
    if used and (live := used[0]).live:
        url = address(service, live)
        if live.engine == "mysql":
            return await _on_mysql(url, sql, limit, timezone, seconds)
        if live.engine == "sqlite":
            sql = await _on_the_clock(sql, service.clock().astimezone(tzinfo_of(timezone)))
        rest = () if live.engine == "sqlite" else (seconds, live.schemas)
        zone = _posix(timezone)
        return Fetched(*await call(f"{live.engine}:query", url, sql, limit, zone, *rest, seconds=seconds))
    timezone = re.sub("^UTC(?=[+-])", "GMT", timezone)  # DuckDB drops the minutes of the first spelling
    files = {one.name: str(await versions.local(service, one.version)) for one in used if one.version}
    try:
        found: Fetched = await call("duck:query", files, sql, limit, timezone, seconds=seconds)
    except Stale:  # replaced since it was looked up, or this host's copy is damaged
        for version in filter(None, (one.version for one in used)):
            versions.cached(service, version).unlink(missing_ok=True)
        raise
    return found


async def tables(service: Service, live: Dataset) -> tuple[Table, ...]:
    """As the database's catalogue has them now, without sample values."""
    try:
        found: tuple[Table, ...] = await call(f"{live.engine}:tables", address(service, live), live.schemas)
    except BadQuery:
        raise Failure(f"{live.source} did not list its tables in time. Limit it to some schemas.") from None
    return found


async def sampled(service: Service, live: Dataset, table: Table) -> Table:
    """The tables with the commonest values of their first rows.

    Raises `Failure` if the database cannot be reached.
    """
    listed = ", ".join(live.spelled(column.name) for column in table.columns)
    sql = f"SELECT {listed} FROM {live.spelled(table.namespace, table.name)} LIMIT {BATCH}"
    try:
        found = await run(service, [live], sql, BATCH, "UTC", SAMPLE_SECONDS)
    except BadQuery:
        return table
    shown = profiled([(one.name, one.type) for one in table.columns], found.rows, {})
    columns = (one.but(samples=seen.samples) for one, seen in zip(table.columns, shown, strict=True))
    whole = len(found.rows) < BATCH and not found.truncated
    return table.but(columns=tuple(columns), rows=len(found.rows) if whole else table.rows)


def address(service: Service, dataset: Dataset) -> str:
    assert dataset.sealed_url
    try:
        return service.vault.unseal(dataset.sealed_url)
    except Failure:
        raise Failure(
            f"The URL of {dataset.name} was encrypted with a key that this process does not have. Give every "
            "host the same DAYBOOK_SECRET_KEY, or add it again.",
            permanent=True,
        ) from None


async def call(function: str, *arguments: Any, seconds: float = QUERY_SECONDS) -> Any:
    try:
        return await children.call(
            f"automations.checks.data.{function}", *arguments, seconds=seconds, memory=QUERY_MEMORY
        )
    except OutOfTime:
        raise BadQuery(f"The query was stopped after {seconds:g} s. Filter or aggregate more.") from None
    except OutOfMemory:
        raise BadQuery("The query needs more memory than it may have. Filter or aggregate more.") from None


def _posix(timezone: str) -> str:
    """A zone as PostgreSQL and the C library take it: a fixed offset is counted westwards."""
    if not (offset := re.fullmatch(r"UTC([+-])(\d\d):(\d\d)", timezone)):
        return timezone
    sign, hours, minutes = offset.groups()
    return f"<{sign}{hours}{minutes}>{'-' if sign == '+' else '+'}{hours}:{minutes}"


async def _on_the_clock(sql: str, now: datetime) -> str:
    """The SQL with the check's own time in place of SQLite's clock, which is always in UTC."""
    statement = await statements.read(sql, "sqlite") if re.search("(?i)'now'|current_", sql) else None
    return statement.as_of(now) if statement and statement.clocks else sql


async def _on_mysql(url: str, sql: str, limit: int, timezone: str, seconds: float) -> Fetched:
    mark = f"daybook {new_id()}"
    try:
        found: Fetched = await call("mysql:query", url, sql, limit, timezone, seconds, mark, seconds=seconds)
    except asyncio.CancelledError:
        with suppress(DaybookError):  # its timeout ends it anyway
            await call("mysql:stop", url, mark, seconds=STOP_SECONDS)
        raise
    return found
