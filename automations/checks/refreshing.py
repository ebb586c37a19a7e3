"""Bringing a dataset up to date: its data if it has an origin, and its list of tables if it is a database."""

import asyncio
from contextlib import suppress
from datetime import timedelta

from automations.checks import engines, origins, versions
from automations.model.workspace.datasets import Dataset, Origin, Table
from automations.store import locks
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import DaybookError, Failure, Invalid, NotFound

SAMPLED_TABLES = 30  # at once. In a larger database, a table is sampled when someone looks at it
SIZES_KEPT = timedelta(days=1)  # a live table's count of rows, while nothing else about the schema changes


async def current(service: Service, dataset: Dataset) -> Dataset:
    """As it is now. Raises `Failure` if that cannot be known, so that old data never passes for current.

    The caller has checked access. Those who ask for a file at the same time share one look at its origin.
    """
    if not (dataset.live or dataset.origin):
        return dataset
    latest = await stored(service, dataset)
    if latest.live:
        latest = await _with_schema(service, latest)
    elif seen := latest.origin:
        async with locks.held(
            service, f"dataset:{dataset.id}", f"The dataset {dataset.name} is being refreshed."
        ):
            latest = await stored(service, dataset)
            # A refresh that was under way when this one was asked for may have begun too early to count.
            if latest.origin and latest.origin.looks <= seen.looks + 1:
                latest = await _with_data(service, latest, latest.origin)
    if latest.origin and latest.origin.error:
        raise _outdated(latest, Failure(latest.origin.error))
    return latest.but(sealed_url=None)


async def for_run(service: Service, dataset: Dataset) -> Dataset:
    """As `current`, except that a database which cannot be reached is left for the run's queries to report."""
    try:
        return await current(service, dataset)
    except Failure:
        if not dataset.live:
            raise
    return dataset


async def with_tables(service: Service, live: Dataset) -> Dataset:
    """With the tables that its database has now. Those that have not changed keep their sample values."""
    known = {(table.namespace, table.name): table for table in live.tables}
    listed = await engines.tables(service, live)

    async def described(table: Table) -> Table:
        if (old := known.get((table.namespace, table.name))) and old.shape == table.shape:
            return old if table.rows is None else old.but(rows=table.rows)
        return await engines.sampled(service, live, table) if len(listed) <= SAMPLED_TABLES else table

    tables = await asyncio.gather(*map(described, listed))
    return live.but(tables=tuple(tables), changed_at=service.clock())


async def stored(service: Service, dataset: Dataset) -> Dataset:
    """The dataset as it is stored, with its encrypted URL."""
    found = await service.store.get(Dataset, dataset.id)
    if found is None or found.private_to != dataset.private_to:
        raise NotFound(f"The dataset {dataset.name} has been removed.")
    return found


async def _with_schema(service: Service, old: Dataset) -> Dataset:
    new = await with_tables(service, old)
    same = [table.shape for table in new.tables] == [table.shape for table in old.tables]
    if same and service.clock() - (old.changed_at or old.added_at) < SIZES_KEPT:
        return old
    return await _swapped(service, old, new)


async def _with_data(service: Service, old: Dataset, origin: Origin) -> Dataset:
    now, origin = service.clock(), origin.but(looks=origin.looks + 1)
    new = old.but(origin=origin.but(checked_at=now, error=None))
    try:
        if download := await origins.changed(service, engines.address(service, old), origin.validators):
            loaded = await versions.load(
                service, download.files, old.name, origin.spelling, is_folder=download.is_folder
            )
            fresh = origin.but(checked_at=now, error=None, validators=download.validators)
            new = old.but(**loaded._asdict(), origin=fresh, changed_at=now)
    except (Failure, Invalid) as error:
        with suppress(DaybookError):
            await _swapped(service, old, old.but(origin=origin.but(error=str(error))))
        raise _outdated(old, error) from None
    return await _swapped(service, old, new)


async def _swapped(service: Service, old: Dataset, new: Dataset) -> Dataset:
    """Store the refreshed dataset, unless someone has replaced or removed it meanwhile."""

    async def work(tx: Transaction) -> bool:
        found = await tx.get(Dataset, old.id)
        if unchanged := bool(found and (found.added_at, found.version) == (old.added_at, old.version)):
            tx.put(new)
        return unchanged

    saved = await service.transact(work)
    if new.version != old.version:
        await versions.discard(service, old.version if saved else new.version)
    return new if saved else await stored(service, old)


def _outdated(dataset: Dataset, cause: Failure | Invalid) -> Failure:
    assert dataset.origin
    at = dataset.origin.checked_at
    return Failure(
        f"The dataset {dataset.name} could not be refreshed from {dataset.source}. {cause} "
        f"It was last up to date on {at.day} {at:%b %Y at %H:%M %Z}.",
        permanent=isinstance(cause, Failure) and cause.permanent,
        own=isinstance(cause, Failure) and cause.own,
    )
