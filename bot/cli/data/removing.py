"""`daybook note` and `daybook quotes`: taking things back."""

import sys
from typing import TextIO

import click

from automations.manage.quotes import removal
from automations.model.workspace.notebooks import Note
from automations.notebooks import notes, removing
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli import piped
from bot.cli.output import json_option, print_json, say, table, warn
from bot.cli.session import OPERATOR, with_service

yes_option = click.option(
    "--yes", "-y", is_flag=True, help="Do not ask first. A script with no terminal is never asked."
)


def confirm(question: str, *, yes: bool) -> None:
    if not yes and sys.stdin.isatty():
        click.confirm(question, abort=True, err=True)


@click.group()
def note() -> None:
    """Edit or delete a note. `daybook notes NOTEBOOK` shows their ids."""


@note.command()
@click.argument("id")
@click.option(
    "--text",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="A Markdown file with its new text, or - for standard input. Without it, your editor opens.",
)
@json_option
@with_service
async def edit(service: Service, id: str, text: TextIO | None, as_json: bool) -> None:
    """Change a note's text. A number such as [1] links to the same source as before."""
    before = await notes.note(service, OPERATOR, id)
    if text:
        typed = piped.within(text, removing.MAX_EDITED, "The text")
    elif sys.stdin.isatty():
        typed = click.edit(removing.editable(before), extension=".md", require_save=False) or ""
    else:
        raise Invalid("There is no terminal for an editor. Give the new text with --text FILE, or --text -.")
    after = await removing.edit_note(service, OPERATOR, id, typed, before.revision)
    if as_json:
        return print_json(_json(after))
    return say(f"{after.title}: {'Nothing was changed' if after == before else 'Saved'}.")


@note.command()
@click.argument("id")
@yes_option
@json_option
@with_service
async def delete(service: Service, id: str, yes: bool, as_json: bool) -> None:
    """Delete a note, from search, the canvas and its run too."""
    confirm(f"Delete {(await notes.note(service, OPERATOR, id)).title!r}?", yes=yes)
    gone = await removing.delete_note(service, OPERATOR, id)
    if as_json:
        return print_json({"id": gone.id, "title": gone.title, "deleted": True})
    return say(f"{gone.title}: Deleted.")


@click.group()
def quotes() -> None:
    """Find and remove everything that quotes a message, a source, a person or some words.

    WHAT is a link to a message, '#channel', @person, the name of a file, notebook, dataset or connector, or
    '"some words"' with their quotation marks.
    """


@quotes.command()
@click.argument("what")
@json_option
@with_service
async def find(service: Service, what: str, as_json: bool) -> None:
    """List what quotes it. Nothing is changed."""
    found = await removal.find(service, OPERATOR, what)
    return print_json(found.model_dump(mode="json")) if as_json else _list(found, "Found")


@quotes.command()
@click.argument("what")
@yes_option
@json_option
@with_service
async def remove(service: Service, what: str, yes: bool, as_json: bool) -> None:
    """Remove what quotes it. Each note and result goes whole."""
    if not yes and sys.stdin.isatty():
        _list(await removal.find(service, OPERATOR, what), "Found")
        confirm(f"{removal.QUESTION} Remove them?", yes=False)
    found = await removal.remove(service, OPERATOR, what)
    if as_json:
        return print_json(found.model_dump(mode="json"))
    _list(found, "Removed")
    return warn("Their posts are still in Slack.") if any(one.posts for one in found.results) else None


def _list(found: removal.Found, verb: str) -> None:
    rows = [("note", one.id, one.title, "") for one in found.notes]
    rows += [("result", one.id, one.title, " ".join(one.posts)) for one in found.results]
    if rows:
        table(("kind", "id", "title", "posts"), rows, empty="")
    say(f"{verb} {found.words}.")


def _json(note: Note) -> dict[str, object]:
    return note.model_dump(mode="json", include={"id", "title", "text", "run", "revision"})
