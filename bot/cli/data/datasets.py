"""`daybook dataset`, `sql` and `template`: what data checks query, and how their reports look."""

import sys
from pathlib import Path
from typing import Any

import click

from automations.checks import catalogue, dataset_admin, datasets, refreshing, templates
from automations.checks.reports.report import MAX_TEMPLATE_BYTES, Template
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import (
    MAX_FILE_BYTES,
    MAX_ROWS,
    MAX_SQL,
    TABLES_NAMED,
    Dataset,
    Spelling,
    cell_text,
    described,
    slug,
)
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli import piped
from bot.cli.output import json_option, print_json, say, stamp, table, warn
from bot.cli.session import OPERATOR, with_service
from bot.data_views import DatasetView, TableView

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def dataset() -> None:
    """Add and manage the data that checks and reports query."""


@dataset.command()
@click.argument("location", metavar="FILE_OR_URL")
@click.option("--name", help="The dataset's name, and its table's. By default, the file's.")
@click.option(
    "--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark, for 1,234 or 1.234."
)
@click.option("--dates", type=click.Choice(["day-first", "month-first"]), help="The order, for 01/02/2024.")
@json_option
@with_service
async def add(service: Service, /, location: str, name: str | None, as_json: bool, **spelled: Any) -> None:
    """Load a CSV, TSV, Excel, Parquet, JSON Lines or SQLite file, replacing any dataset of that name.

    A URL, s3://bucket/key, s3://bucket/prefix or folder is read again before each run, if it has changed.
    """
    spelling = Spelling(**spelled)
    if isinstance(place := _located(location), Path):
        added = await dataset_admin.add(
            service, OPERATOR, place.name, _read(place), name=name, spelling=spelling
        )
    else:
        added = await dataset_admin.follow(service, OPERATOR, place, name=name, spelling=spelling)
    _announce("Added", added, as_json)


@dataset.command()
@click.argument("name")
@click.argument("url", required=False)
@click.option("--schema", "schemas", multiple=True, help="Limit it to this schema. May be repeated.")
@json_option
@with_service
async def connect(
    service: Service, name: str, url: str | None, schemas: tuple[str, ...], as_json: bool
) -> None:
    """Register a live database: postgresql:// or mysql://user:password@host/database, or sqlite:///full/path.

    Without URL, it is asked for or read from a pipe, and stays out of shell history.
    """
    if url is None:
        url = piped.secret("URL")
    _announce("Connected", await dataset_admin.connect(service, OPERATOR, name, url, schemas), as_json)


@dataset.command("list")
@json_option
@with_service
async def list_(service: Service, as_json: bool) -> None:
    """List the datasets. A connection's URL is never shown."""
    found = await datasets.listed(service, OPERATOR)
    if as_json:
        print_json([_facts(one) for one in found])
        return
    rows = [
        (
            one.name,
            f"{one.source} (could not be refreshed)" if one.origin and one.origin.error else one.source,
            len(one.tables),
            "private" if one.private_to else "workspace",
            one.added_by.label,
        )
        for one in found
    ]
    empty = "No datasets yet. Add one with `daybook dataset add`."
    table(["Name", "Source", "Tables", "Audience", "Added by"], rows, empty=empty)


@dataset.command()
@click.argument("name")
@click.argument("table_name", metavar="[TABLE]", required=False)
@json_option
@with_service
async def show(service: Service, name: str, table_name: str | None, as_json: bool) -> None:
    """Show its tables or one of them, with columns, comments and sample values, as a model is told them."""
    (found,) = await catalogue.current(service, OPERATOR, [name])
    if table_name:
        found = await catalogue.table(service, [found], table_name)
    print_json(_facts(found)) if as_json else say(described([found], sys.maxsize))


@dataset.command()
@click.argument("words", nargs=-1)
@click.option("--dataset", "names", multiple=True, metavar="NAME", help="Look only here. May be repeated.")
@click.option("--limit", type=click.IntRange(1), default=catalogue.DEFAULT_MATCHES, show_default=True)
@json_option
@with_service
async def search(
    service: Service, words: tuple[str, ...], names: tuple[str, ...], limit: int, as_json: bool
) -> None:
    """Find tables by words in their names, columns and comments."""
    found = catalogue.search(await catalogue.current(service, OPERATOR, names), " ".join(words))
    if as_json:
        print_json([TableView.of(one).model_dump() for one in found[:limit]])
    else:
        say("\n".join(one.line for one in found[:limit]) or "No table matches.")
    if found[limit:]:
        warn(f"These are the first {limit:,} of {len(found):,}.")


@dataset.command()
@click.argument("name")
@json_option
@with_service
async def refresh(service: Service, name: str, as_json: bool) -> None:
    """Bring it up to date now, as a run would."""
    found = await datasets.find(service, OPERATOR, name)
    if not (found.live or found.origin):
        raise Invalid(f"{found.name} was added as a file. Add the file again, or add its folder or URL.")
    _announce("Up to date:", await refreshing.current(service, found), as_json)


@dataset.command()
@click.argument("name")
@json_option
@with_service
async def remove(service: Service, name: str, as_json: bool) -> None:
    """Remove a dataset. Checks that query it fail until it is added again."""
    removed = await dataset_admin.remove(service, OPERATOR, name)
    print_json(_facts(removed)) if as_json else say(f"Removed {removed.name}.")


@click.command()
@click.argument("query")
@click.option("--dataset", "names", multiple=True, metavar="NAME", help="Look only here. May be repeated.")
@click.option("--limit", type=click.IntRange(1, MAX_ROWS), default=MAX_ROWS, help="The most rows to print.")
@json_option
@with_service
async def sql(service: Service, query: str, names: tuple[str, ...], limit: int, as_json: bool) -> None:
    """Run one SELECT over the datasets. With - as QUERY, read it from standard input."""
    query = piped.within(sys.stdin, MAX_SQL, "The query") if query == "-" else query
    result = await datasets.ask(service, OPERATOR, query, datasets=names, limit=limit)
    if as_json:
        print_json({"columns": result.columns, "rows": result.rows, "truncated": result.truncated})
    else:
        rows = ([cell_text(value, null="NULL") for value in row] for row in result.rows)
        table(result.columns, rows, empty="No rows.")
    if result.truncated:
        warn(f"There are more rows: these are the first {len(result.rows):,}.")


@click.group()
def template() -> None:
    """Add and manage templates for PDF reports."""


@template.command("add")
@click.argument("file", type=_FILE)
@click.option("--name", help="By default, the file's.")
@click.option("--preview", type=click.File("wb"), metavar="PDF", help="Save the trial report here.")
@json_option
@with_service
async def add_template(service: Service, file: Path, name: str | None, preview: Any, as_json: bool) -> None:
    """Add or replace a typst template, once it has rendered a trial report."""
    source = _read(file, MAX_TEMPLATE_BYTES)
    added, trial = await templates.add(service, OPERATOR, name or slug(file.stem), source)
    if preview:
        preview.write(trial.pdf)
    print_json(_template_facts(added)) if as_json else say(f"Added {added.name}.")


@template.command("list")
@json_option
@with_service
async def list_templates(service: Service, as_json: bool) -> None:
    """List the templates."""
    found = [_template_facts(one) for one in await templates.listed(service, OPERATOR)]
    if as_json:
        print_json(found)
    else:
        table(["Name", "Added by"], [(one["name"], one["added_by"] or "built in") for one in found])


@template.command("show")
@click.argument("name")
@json_option
@with_service
async def show_template(service: Service, name: str, as_json: bool) -> None:
    """Print a template's source. The one called default is a good start for your own."""
    found = await templates.find(service, name)
    print_json({**_template_facts(found), "source": found.source}) if as_json else say(found.source.rstrip())


@template.command("remove")
@click.argument("name")
@json_option
@with_service
async def remove_template(service: Service, name: str, as_json: bool) -> None:
    """Remove a template."""
    removed = await templates.remove(service, OPERATOR, name)
    print_json(_template_facts(removed)) if as_json else say(f"Removed {removed.name}.")


def _located(location: str) -> Path | str:
    """A file, or a place that is followed."""
    if "://" in location:
        return location
    return str(path.resolve()) if (path := Path(location)).is_dir() else path


def _read(file: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    """At most one byte past the limit, which is enough for the service to refuse it."""
    try:
        if file.is_file():  # a pipe has no size
            dataset_admin.check_size(file.name, file.stat().st_size)
        log = file.with_name(f"{file.name}-wal")
        if log.exists() and log.stat().st_size:
            raise Invalid(
                f"Some of {file.name} is still in {log.name}. Close the program that has it open, or use "
                "`daybook dataset connect`."
            )
        with file.open("rb") as stream:
            return stream.read(limit + 1)
    except OSError as error:
        raise Invalid(f"{file} cannot be read: {error.strerror}.") from None


def _announce(verb: str, one: Dataset, as_json: bool) -> None:
    if as_json:
        print_json(_facts(one))
        return
    say(f"{verb} {one.name}, with {counted(len(one.tables), 'table')}.")
    if len(one.tables) <= TABLES_NAMED:
        table(["Table", "Rows", "Columns"], [(t.full_name, t.rows, len(t.columns)) for t in one.tables])
    for remark in one.remarks:
        warn(remark)


def _facts(one: Dataset) -> dict[str, Any]:
    tables = [
        {**table.model_dump(mode="json"), "columns": [dict(column) for column in table.columns]}
        for table in one.tables
    ]
    return DatasetView.of(one).model_dump(mode="json") | {"tables": tables, "added_at": stamp(one.added_at)}


def _template_facts(one: Template) -> dict[str, Any]:
    return {
        "name": one.name,
        "added_by": one.added_by and one.added_by.label,
        "added_at": stamp(one.added_at),
    }
