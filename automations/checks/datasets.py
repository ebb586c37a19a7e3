"""Looking at datasets and querying them. Adding and removing are in `dataset_admin`."""

from collections.abc import Sequence
from contextlib import suppress

from automations.checks import engines, refreshing, statements
from automations.model.workspace.datasets import (
    DEFAULT_ROWS,
    DESCRIPTION_CHARACTERS,
    MAX_ROWS,
    MAX_SQL,
    QUERY_SECONDS,
    BadQuery,
    Dataset,
    NoTable,
    Result,
    described,
    named,
    routed,
)
from automations.model.workspace.members import Member
from automations.people import access, members
from automations.store import layout
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, Stale

ATTEMPTS = 3  # each one lost means that the dataset was replaced at that very moment


async def listed(service: Service, actor: str) -> list[Dataset]:
    """Those that the actor may see, by name."""
    member = await members.allowed(service, actor, "view")
    return [one.but(sealed_url=None) for one in await _visible(service, member, ())]


async def find(service: Service, actor: str, name: str) -> Dataset:
    return named(await listed(service, actor), name)


async def describe(
    service: Service, actor: str, *, datasets: Sequence[str] = (), limit: int = DESCRIPTION_CHARACTERS
) -> str:
    """Tables, columns, types, row counts and sample values, for a model. No names means all the actor's."""
    member = await members.allowed(service, actor, "view")
    return described(await _visible(service, member, datasets), limit)


async def query(
    service: Service,
    actor: str,
    sql: str,
    *,
    datasets: Sequence[str] = (),
    limit: int = DEFAULT_ROWS,
    seconds: float = QUERY_SECONDS,
    timezone: str | None = None,
) -> Result:
    """Run one SELECT over these datasets, or over any that the actor may see.

    Raises `BadQuery` when other SQL could work, `NotFound` for a dataset that is gone or private, and
    `Failure` when a database cannot be reached. Cancelling the task stops the query.
    """
    member = await members.allowed(service, actor, "view")
    _require_plain(sql)
    if not 0 < limit <= MAX_ROWS:
        raise Invalid(f"A query can give from 1 to {MAX_ROWS:,} rows.", field="limit")
    seconds = min(seconds, QUERY_SECONDS)
    for _ in range(ATTEMPTS):
        used = await _read_by(service, member, sql, datasets)
        with suppress(Stale):
            found = await engines.run(service, used, sql, limit, timezone or member.timezone, seconds)
            circles = sorted({circle for one in used for circle in one.private_to})
            return Result.model_construct(
                **found._asdict(), datasets=tuple(one.name for one in used), private_to=tuple(circles)
            )
    names = ", ".join(one.name for one in used)
    raise Failure(f"The data of {names} is missing from the file store, or damaged. Add the file again.")


async def read_by(service: Service, actor: str, sql: str, datasets: Sequence[str] = ()) -> list[Dataset]:
    """The datasets that `query` would open for this SQL. Raises `BadQuery` if that cannot be told."""
    member = await members.allowed(service, actor, "view")
    return [one.but(sealed_url=None) for one in await _read_by(service, member, sql, datasets)]


async def ask(
    service: Service, actor: str, sql: str, *, datasets: Sequence[str] = (), limit: int = DEFAULT_ROWS
) -> Result:
    """As `query`, for someone who is waiting. The files that it reads are brought up to date first."""
    _require_plain(sql)
    for dataset in await read_by(service, actor, sql, datasets):
        if dataset.origin:
            await refreshing.current(service, dataset)
    return await query(service, actor, sql, datasets=datasets, limit=limit)


def _require_plain(sql: str) -> None:
    if not sql.strip() or len(sql) > MAX_SQL or "\0" in sql or sql.encode(errors="replace").decode() != sql:
        raise BadQuery(f"A query is one SELECT, in up to {MAX_SQL:,} characters of plain text.")


async def _visible(service: Service, member: Member, names: Sequence[str]) -> list[Dataset]:
    ids = await layout.DATASETS.members(service.store)
    every = await service.store.get_many(Dataset, ids)
    visible = await access.seen_datasets(service, member, every)
    return list({one.id: one for one in (named(visible, name) for name in names)}.values()) or visible


async def _read_by(service: Service, member: Member, sql: str, names: Sequence[str]) -> list[Dataset]:
    scope = await _visible(service, member, names)
    try:
        return await _routed(sql, scope, named=bool(names))
    except NoTable:
        for live in (one for one in scope if one.live or one.origin):
            with suppress(Failure):
                await refreshing.current(service, live)
    return await _routed(sql, await _visible(service, member, names), named=bool(names))


async def _routed(sql: str, scope: list[Dataset], *, named: bool) -> list[Dataset]:
    if len(scope) == 1 and (named or scope[0].live):
        used = scope
    elif (tables := await _tables_in(sql, scope)) is None:
        used = [one for one in scope if not one.live]
    else:
        used = routed(scope, tables)
    if used and used[0].schemas:
        await _require_within(used[0], sql)
    return used


async def _tables_in(sql: str, scope: list[Dataset]) -> list[tuple[str, ...]] | None:
    """The tables that the SQL reads, or None for all file datasets.

    DuckDB's own parser goes first, since it is sure to know a query of files.
    """
    try:
        tables: list[tuple[str, ...]] | None = await engines.call("duck:tables_in", sql)
    except BadQuery as error:
        for engine in sorted({one.engine for one in scope}):
            if (statement := await statements.read(sql, engine)) and statement.tables:
                return [use.parts for use in statement.tables]
        if any(one.live for one in scope):
            raise BadQuery(f"{error} If the query is for a live connection, name that dataset.") from None
        raise
    return tables


async def _require_within(dataset: Dataset, sql: str) -> None:
    limit = f"{dataset.name} is limited to the schemas {', '.join(dataset.schemas)}"
    if (statement := await statements.read(sql, dataset.engine)) is None:
        raise BadQuery(f"{limit}, and it cannot be told which tables that query reads. Check its syntax.")
    for *qualifiers, name in (use.parts for use in statement.tables):
        schema = qualifiers[-1] if qualifiers else None
        is_policy = (schema, name) == (None, "pg_policy")  # which tells whether a table's rows are hidden
        if not (is_policy or any(table.answers_to(name, schema) for table in dataset.tables)):
            raise NoTable(f'{limit}, which have no table "{".".join([*qualifiers, name])}".')
