"""`daybook source`, `search`, `notes` and `notebook`."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import click

from automations.connections import gathering
from automations.model.execution.evidence import footnoted
from automations.model.messaging.words import counted
from automations.model.workspace.documents import Document, Outcome
from automations.notebooks import documents, exporting, mirroring, removing, searching
from automations.notebooks import notes as notebooks
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli.data.removing import confirm, yes_option
from bot.cli.output import brief, json_option, print_json, say, stamp, table, warn
from bot.cli.session import OPERATOR, with_service


async def add_paths(
    service: Service,
    notebook: str,
    paths: Iterable[str | Path],
    report: Callable[[Outcome], object] | None = None,
) -> list[Outcome]:
    """Add files, folders and URLs as the operator. It prints nothing: each outcome has `words` to show."""
    plan = await asyncio.to_thread(gathering.planned, paths)
    return await documents.add(service, OPERATOR, notebook, gathering.arrivals(service, plan), report)


DAY = click.DateTime(["%Y-%m-%d"])


@click.group()
def source() -> None:
    """Add, list, switch and remove a notebook's sources."""


@source.command()
@click.argument("notebook")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@click.option("--folder", default="", help="The notebook's folder to put them in.")
@json_option
@with_service
async def add(service: Service, notebook: str, paths: tuple[str, ...], folder: str, as_json: bool) -> None:
    """Add files, folders or URLs. It returns once they can be searched."""
    plan, numbers = gathering.planned(paths, folder), count(1)

    def progress(outcome: Outcome) -> None:
        warn(f"[{next(numbers)}/{len(plan)}] {outcome.words}")

    outcomes = await documents.add(
        service, OPERATOR, notebook, gathering.arrivals(service, plan, folder), progress
    )
    totals = Counter(outcome.status for outcome in outcomes)
    _say_shortfall(service)
    if as_json:
        print_json([_outcome(outcome) for outcome in outcomes])
    else:
        say(f"{notebook}: {', '.join(f'{number:,} {status}' for status, number in totals.items())}.")
    if totals["refused"]:
        raise click.exceptions.Exit(1)


@source.command("list")
@click.argument("notebook")
@json_option
@with_service
async def list_sources(service: Service, notebook: str, as_json: bool) -> None:
    """List a notebook's sources."""
    held = [_document(service, one) for one in await documents.listed(service, OPERATOR, notebook)]
    if as_json:
        return print_json(held)
    rows = [(s["path"], "on" if s["on"] else "off", s["version"], brief(s["changed"]), s["id"]) for s in held]
    return table(("source", "switch", "version", "changed", "id"), rows, empty="It has no sources.")


@source.command()
@click.argument("notebook")
@click.argument("name")
@json_option
@with_service
async def on(service: Service, notebook: str, name: str, as_json: bool) -> None:
    """Let searches and tasks use a source, or a whole folder."""
    _changed(
        service, "Switched on", await documents.switch(service, OPERATOR, notebook, name, on=True), as_json
    )


@source.command()
@click.argument("notebook")
@click.argument("name")
@json_option
@with_service
async def off(service: Service, notebook: str, name: str, as_json: bool) -> None:
    """Keep a source, or a whole folder, out of searches and tasks."""
    _changed(
        service, "Switched off", await documents.switch(service, OPERATOR, notebook, name, on=False), as_json
    )


@source.command()
@click.argument("notebook")
@click.argument("name")
@json_option
@with_service
async def remove(service: Service, notebook: str, name: str, as_json: bool) -> None:
    """Remove a source, or a whole folder, with every version."""
    _changed(service, "Removed", await documents.remove(service, OPERATOR, notebook, name), as_json)


@click.command()
@click.argument("query")
@click.option("--notebook", help="Search only this one.")
@click.option("--limit", type=int, default=searching.DEFAULT_LIMIT, show_default=True)
@click.option(
    "--since", type=DAY, metavar="YYYY-MM-DD", help="Only what was saved or changed on or after this day."
)
@click.option(
    "--until", type=DAY, metavar="YYYY-MM-DD", help="Only what was saved or changed on or before this day."
)
@json_option
@with_service
async def search(
    service: Service,
    query: str,
    notebook: str | None,
    limit: int,
    since: datetime | None,
    until: datetime | None,
    as_json: bool,
) -> None:
    """Search sources and notes, by keywords and by meaning."""
    hits = await searching.search(
        service,
        OPERATOR,
        query,
        notebook,
        limit,
        since=since.date() if since else None,
        until=until.date() if until else None,
    )
    _say_shortfall(service)
    names = {one.id: one.name for one in await notebooks.notebooks(service, OPERATOR)}
    if as_json:
        return print_json([hit.but(notebook=names[hit.notebook]).model_dump(mode="json") for hit in hits])
    for hit in hits:
        _section(" / ".join(filter(None, (names[hit.notebook], hit.folder, hit.source))), hit.text)
    return None if hits else warn("Nothing was found.")


@click.command()
@click.argument("notebook")
@click.option("--limit", type=click.IntRange(1), help="Only the newest N.")
@json_option
@with_service
async def notes(service: Service, notebook: str, limit: int | None, as_json: bool) -> None:
    """Show a notebook's notes, newest first."""
    found = await notebooks.notes(service, OPERATOR, notebook, limit=limit)
    if as_json:
        zone = ZoneInfo(service.timezone)
        return print_json(
            [
                note.model_dump(exclude={"sources", "authors"}) | {"created_at": stamp(note.created_at, zone)}
                for note in found
            ]
        )
    for note in found:
        _section(f"{note.title} ({note.id})", footnoted(note.text))
    return None if found else warn("It has no notes.")


@click.group()
def notebook() -> None:
    """List, export, mirror and delete notebooks."""


@notebook.command("forget-lost")
@json_option
@with_service
async def forget_lost(service: Service, as_json: bool) -> None:
    """Give up old notes that are missing from the file store, so that their notebooks open again."""
    count = await removing.forget_lost(service, OPERATOR)
    return print_json({"forgotten": count}) if as_json else say(f"Forgot {counted(count, 'lost note')}.")


@notebook.command("list")
@json_option
@with_service
async def list_notebooks(service: Service, as_json: bool) -> None:
    """List the notebooks."""
    found = await notebooks.notebooks(service, OPERATOR)
    sizes = await asyncio.gather(*(notebooks.size(service, one) for one in found))
    rows = [one.model_dump() | {"sources": s, "notes": n} for one, (s, n) in zip(found, sizes, strict=True)]
    if as_json:
        return print_json(rows)
    headings = ("name", "kind", "sources", "notes", "id")
    return table(headings, [[row[key] for key in headings] for row in rows], empty="There are no notebooks.")


@notebook.command()
@click.argument("name", metavar="NOTEBOOK")
@click.argument("folder", type=click.Path(path_type=Path, file_okay=False))
@json_option
@with_service
async def export(service: Service, name: str, folder: Path, as_json: bool) -> None:
    """Write a notebook's notes and sources into a new or empty folder."""
    written = []
    try:
        if await asyncio.to_thread(lambda: any(folder.glob("*"))):
            raise Invalid(f"{folder} is not empty. Choose a new folder, so that nothing is overwritten.")
        async for path, data in exporting.files(service, OPERATOR, name):
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
            written.append(path)
    except OSError as error:
        raise Invalid(f"Cannot write {error.filename or folder}: {error.strerror}.") from None
    return print_json(written) if as_json else say(f"Wrote {counted(len(written), 'file')} to {folder}.")


@notebook.command()
@click.argument("name", metavar="#CHANNEL")
@click.option("--off", "stop", is_flag=True, help="Stop updating the canvas.")
@with_service
async def mirror(service: Service, name: str, stop: bool) -> None:
    """Keep a channel's newest notes on a canvas in that channel."""
    await mirroring.switch(service, OPERATOR, name, on=not stop)
    say(f"The notes of {name} are {'no longer' if stop else 'now'} mirrored to its canvas.")


@notebook.command()
@click.argument("name", metavar="NOTEBOOK")
@yes_option
@json_option
@with_service
async def delete(service: Service, name: str, yes: bool, as_json: bool) -> None:
    """Delete a notebook with all its notes and sources."""
    found = await notebooks.notebook(service, OPERATOR, name)
    held, dated = await notebooks.size(service, found)
    confirm(f"Delete {found.name!r}, with {counted(dated, 'note')} and {counted(held, 'source')}?", yes=yes)
    await removing.delete_notebook(service, OPERATOR, found.id)
    if as_json:
        return print_json({"id": found.id, "name": found.name, "deleted": True})
    return say(f"{found.name}: Deleted.")


def _say_shortfall(service: Service) -> None:
    if remark := searching.shortfall(service):
        warn(remark)


def _section(heading: str, text: str) -> None:
    say(f"── {heading}\n{text}\n")


def _changed(service: Service, verb: str, changed: list[Document], as_json: bool) -> None:
    if as_json:
        return print_json([_document(service, one) for one in changed])
    return say("\n".join(f"{verb} {one.path}." for one in changed))


def _outcome(outcome: Outcome) -> dict[str, Any]:
    document = outcome.document
    return outcome.model_dump(exclude={"document"}) | {
        "id": document and document.id,
        "version": document and document.version.number,
    }


def _document(service: Service, document: Document) -> dict[str, Any]:
    return document.model_dump(exclude={"versions", "notebook"}) | {
        "path": document.path,
        "version": document.version.number,
        "size": document.version.size,
        "changed": stamp(document.version.at, ZoneInfo(service.timezone)),
    }
