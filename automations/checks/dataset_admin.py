"""Adding, replacing and removing datasets. The agent cannot import this module."""

import asyncio
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import unquote

from automations.checks import datasets
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.datasets import MAX_FILE_BYTES, Dataset, Engine, Spelling, checked_name, slug
from automations.model.workspace.members import Member
from automations.people import access, audit, members
from automations.runs import history
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support import children
from automations.support.children import OutOfMemory, OutOfTime
from automations.support.errors import DaybookError, Failure, Invalid, Stale
from automations.support.values import new_id

LOAD_SECONDS = 600  # several times what the largest file takes
LOAD_MEMORY = 4 * 2**30  # the file, its text and DuckDB's buffers


async def add(
    service: Service,
    actor: str,
    filename: str,
    data: bytes,
    *,
    name: str | None = None,
    private_to: tuple[str, ...] = (),
    spelling: Spelling | None = None,
) -> Dataset:
    """Load a file, in place of any dataset of that name. A query sees the old data or the new, never a mix.

    `private_to` is the circle of the private channel or DM that the file came from.
    """
    member = await members.allowed(service, actor, "edit")
    filename = PurePath(filename).name.encode(errors="replace").decode()
    name = slug(PurePath(filename).stem) if name is None else checked_name(name)
    check_size(filename, len(data))
    version = new_id()
    async with datasets.scratch(service) as folder:
        source, target = folder / "source", folder / "loaded.duckdb"
        await asyncio.to_thread(source.write_bytes, data)
        tables, remarks = await _call("loading:load", source, target, filename, name, spelling or Spelling())
        await service.files.put(datasets.file_key(version), await asyncio.to_thread(target.read_bytes))
        target.replace(datasets.cached(service, version))
    dataset = Dataset(
        id=name.casefold(),
        name=name,
        engine="duckdb",
        source=filename,
        tables=tables,
        remarks=remarks,
        version=version,
        private_to=private_to,
        added_by=member.ref,
        added_at=service.clock(),
    )
    try:
        return await _save(service, member, dataset)
    except DaybookError as error:
        if not isinstance(error, Failure):  # after a failure it may have been saved all the same
            await _discard(service, dataset)
        raise


def check_size(filename: str, size: int) -> None:
    """For a door to call before it reads or downloads the file."""
    if not size:
        raise Invalid(f"{filename} is empty.")
    if size > MAX_FILE_BYTES:
        raise Invalid(
            f"{filename} is over {MAX_FILE_BYTES >> 20} MB. Save it as Parquet, or connect its database."
        )


async def connect(service: Service, actor: str, name: str, url: str) -> Dataset:
    """Register a live database, once it has listed its tables. The whole workspace can query it."""
    owner = await members.allowed(service, actor, "administer")
    name = checked_name(name)
    engine, address = _address(url.strip())
    tables = await _call(f"{engine}:tables", address)
    if not tables:
        raise Invalid("That database has no table that can be read. Check its name and the role's rights.")
    dataset = Dataset(
        id=name.casefold(),
        name=name,
        engine=engine,
        source="SQLite" if engine == "sqlite" else "PostgreSQL",
        tables=tables,
        sealed_url=service.vault.seal(address),
        added_by=owner.ref,
        added_at=service.clock(),
    )
    return (await _save(service, owner, dataset)).but(sealed_url=None)


async def remove(service: Service, actor: str, name: str) -> Dataset:
    """An Editor may remove a file that they added. Anything else takes the right to delete."""
    member = await members.allowed(service, actor, "edit")
    found = await datasets.find(service, actor, name)
    if found.live or found.added_by.id != member.id:
        member.require("administer" if found.live else "delete")

    async def work(tx: Transaction) -> None:
        current = await tx.get(Dataset, found.id)
        if current is None or current.but(sealed_url=None) != found:
            raise Stale(f"{found.name} has just been changed by someone else. Look at it again.")
        tx.remove(Dataset, found.id)
        layout.DATASETS.remove(tx, found.id)
        audit.log(tx, member.ref, "removed a dataset", detail=found.name, private_to=found.private_to)

    await service.transact(work)
    await _discard(service, found)
    return found


async def _save(service: Service, member: Member, dataset: Dataset) -> Dataset:
    async def work(tx: Transaction) -> tuple[Dataset, Dataset | None]:
        new, old = dataset, await tx.get(Dataset, dataset.id)
        if old:
            if member.id == OPERATOR and not new.private_to and not new.live:
                new = new.but(private_to=old.private_to)
            # Checks were approved for the audience that the dataset had, so replacing it never changes that.
            if old.private_to != new.private_to or not await access.in_circles(
                service, member, old.private_to
            ):
                raise Invalid(
                    f'The name "{new.name}" is taken by a dataset with another audience. Choose another name, '
                    "or share the file where that one was shared.",
                    field="name",
                )
            if old.live:
                member.require("administer")
        tx.put(new)
        layout.DATASETS.add(tx, new.id)
        action = "replaced a dataset" if old else "added a dataset"
        audit.log(tx, member.ref, action, detail=new.name, private_to=new.private_to)
        return new, old

    saved, replaced = await service.transact(work)
    if replaced:
        await _discard(service, replaced)
    return saved


async def _discard(service: Service, dataset: Dataset) -> None:
    if dataset.version:
        with suppress(Failure):  # the change itself has been made, and nothing refers to the file
            await history.delete_file(service, datasets.file_key(dataset.version))
        datasets.cached(service, dataset.version).unlink(missing_ok=True)


async def _call(function: str, *arguments: Any) -> Any:
    try:
        return await children.call(
            f"automations.checks.data.{function}", *arguments, seconds=LOAD_SECONDS, memory=LOAD_MEMORY
        )
    except (OutOfTime, OutOfMemory):
        raise Invalid(
            f"It could not be read in {LOAD_SECONDS // 60} minutes and {LOAD_MEMORY >> 30} GB of memory. "
            "Split it up, or save it as Parquet."
        ) from None


def _address(url: str) -> tuple[Engine, str]:
    scheme, found, rest = url.partition("://")
    scheme = scheme.lower().partition("+")[0]  # SQLAlchemy's URLs name a driver
    if found and scheme in ("postgresql", "postgres"):
        return "postgresql", f"postgresql://{rest}"
    if found and scheme == "sqlite" and rest.startswith("/"):
        return "sqlite", str(Path("/", unquote(rest).lstrip("/")))
    raise Invalid(
        "A connection is postgresql://user:password@host/database, or sqlite:///full/path/to/file.",
        field="url",
    )
