"""Adding, replacing and removing datasets. The agent cannot import this module."""

from collections.abc import Sequence
from pathlib import Path, PurePath
from urllib.parse import unquote

from automations.checks import datasets, origins, refreshing, versions
from automations.model.messaging.places import OPERATOR
from automations.model.workspace.datasets import (
    DIALECTS,
    MAX_FILE_BYTES,
    MAX_TABLES,
    Dataset,
    Engine,
    Origin,
    Spelling,
    checked_name,
    slug,
    stem_of,
)
from automations.model.workspace.members import Member
from automations.people import access, audit, members
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import DaybookError, Failure, Invalid, Stale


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
    name = slug(stem_of(filename)) if name is None else checked_name(name)
    check_size(filename, len(data))
    loaded = await versions.load(service, [(filename, data)], name, spelling or Spelling())
    dataset = _new(service, member, name, "duckdb", filename).but(**loaded._asdict(), private_to=private_to)
    return await _save(service, member, dataset)


async def follow(
    service: Service,
    actor: str,
    location: str,
    *,
    name: str | None = None,
    private_to: tuple[str, ...] = (),
    spelling: Spelling | None = None,
) -> Dataset:
    """As `add`, from an address, S3 or a folder, from where it is refreshed before each run that reads it.

    S3 and folders are read with the host's own rights, so those take an Owner.
    """
    location, spelling = location.strip(), spelling or Spelling()
    kind = origins.kind_of(location)
    member = await members.allowed(service, actor, "edit" if kind == "url" else "administer")
    name = slug(origins.stem(location)) if name is None else checked_name(name)
    try:
        download = await origins.changed(service, location, None)
    except Failure as failure:
        raise Invalid(f"{origins.shown(location)} could not be read. {failure}", field="location") from None
    assert download
    loaded = await versions.load(service, download.files, name, spelling, is_folder=download.is_folder)
    dataset = _new(service, member, name, "duckdb", origins.shown(location)).but(
        **loaded._asdict(),
        private_to=private_to,
        sealed_url=service.vault.seal(location),
        origin=Origin(
            kind=kind, spelling=spelling, validators=download.validators, checked_at=service.clock()
        ),
    )
    return await _save(service, member, dataset)


def check_size(filename: str, size: int) -> None:
    """For a door to call before it reads or downloads the file."""
    if not size:
        raise Invalid(f"{filename} is empty.")
    if size > MAX_FILE_BYTES:
        raise Invalid(
            f"{filename} is over {MAX_FILE_BYTES >> 20} MB. Save it as Parquet, or connect its database."
        )


async def connect(service: Service, actor: str, name: str, url: str, schemas: Sequence[str] = ()) -> Dataset:
    """Register a live database, once it has listed its tables. The whole workspace can query it."""
    owner = await members.allowed(service, actor, "administer")
    name = checked_name(name)
    engine, address = _address(url.strip())
    if schemas and engine == "sqlite":
        raise Invalid("A SQLite database has no schemas.", field="schemas")
    dataset = _new(service, owner, name, engine, DIALECTS[engine]).but(
        sealed_url=service.vault.seal(address), schemas=tuple(dict.fromkeys(schemas))
    )
    dataset = await refreshing.with_tables(service, dataset)
    if empty := sorted(set(schemas) - {table.schema_name for table in dataset.tables}):
        raise Invalid(
            f'The schema "{empty[0]}" has no table that can be read. Check its name.', field="schemas"
        )
    if not dataset.tables:
        raise Invalid("That database has no table that can be read. Check its name and the role's rights.")
    if len(dataset.tables) > MAX_TABLES:
        raise Invalid(f"It has more than {MAX_TABLES:,} tables. Limit it to some schemas.", field="schemas")
    return await _save(service, owner, dataset)


async def remove(service: Service, actor: str, name: str) -> Dataset:
    """An Editor may remove a file that they added. Anything else takes the right to delete."""
    member = await members.allowed(service, actor, "edit")
    found = await datasets.find(service, actor, name)
    if found.live or found.added_by.id != member.id:
        member.require("administer" if found.live else "delete")

    async def work(tx: Transaction) -> Dataset:
        current = await tx.get(Dataset, found.id)
        if current is None or (current.added_at, current.added_by) != (found.added_at, found.added_by):
            raise Stale(f"{found.name} has just been changed by someone else. Look at it again.")
        tx.remove(Dataset, found.id)
        layout.DATASETS.remove(tx, found.id)
        audit.log(tx, member.ref, "removed a dataset", detail=found.name, private_to=found.private_to)
        return current

    await versions.discard(service, (await service.transact(work)).version)
    return found


def _new(service: Service, member: Member, name: str, engine: Engine, source: str) -> Dataset:
    return Dataset(
        id=name.casefold(),
        name=name,
        engine=engine,
        source=source,
        tables=(),
        added_by=member.ref,
        added_at=service.clock(),
    )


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
                    f'The name "{new.name}" is taken by a dataset that other people can see. Choose another name, '
                    "or share the file where that one was shared.",
                    field="name",
                )
            if old.live or (old.origin and old.origin.kind != "url"):
                member.require("administer")
        tx.put(new)
        layout.DATASETS.add(tx, new.id)
        action = "replaced a dataset" if old else "added a dataset"
        audit.log(tx, member.ref, action, detail=new.name, private_to=new.private_to)
        return new, old

    try:
        saved, replaced = await service.transact(work)
    except DaybookError as error:
        if not isinstance(error, Failure):  # after a failure it may have been saved all the same
            await versions.discard(service, dataset.version)
        raise
    await versions.discard(service, replaced.version if replaced else None)
    return saved.but(sealed_url=None)


def _address(url: str) -> tuple[Engine, str]:
    scheme, found, rest = url.partition("://")
    scheme = scheme.lower().partition("+")[0]  # SQLAlchemy's URLs name a driver
    if found and scheme in ("postgresql", "postgres"):
        return "postgresql", f"postgresql://{rest}"
    if found and scheme in ("mysql", "mariadb"):
        return "mysql", f"mysql://{rest}"
    if found and scheme == "sqlite" and rest.startswith("/"):
        return "sqlite", str(Path("/", unquote(rest).lstrip("/")))
    raise Invalid(
        "A connection is postgresql://user:password@host/database, the same with mysql:// or mariadb://, "
        "or sqlite:///full/path/to/file.",
        field="url",
    )
