"""`daybook backup` and `daybook restore`."""

from pathlib import Path

import click

from automations.model.messaging.words import counted
from automations.operations import backups, withdrawals
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli.output import json_option, print_json, say, stamp, warn
from bot.cli.session import with_daybook
from bot.main import Daybook

KEY = "DAYBOOK_SECRET_KEY, or secret.key in the data folder"


@click.command()
@click.argument("given", metavar="[PATH]", default=".", type=click.Path())
@click.option("--force", is_flag=True, help="Overwrite PATH if it exists.")
@json_option
@with_daybook
async def backup(daybook: Daybook, given: str, force: bool, as_json: bool) -> None:
    """Save all of Redis's data and the file store in one file, while Daybook runs.

    PATH is a file or a folder, by default this one. One that ends in / is a folder, and is made if need be.
    The encryption key is left out.
    """
    path = _destination(daybook.service, given, force=force)
    summary = await backups.back_up(daybook.service, path)
    _report(summary, path, f"Saved {_contents(summary)} in {path}.", as_json)
    if summary.secrets:
        warn(
            f"It holds {counted(summary.secrets, 'encrypted secret')}, but not the key. Keep that too: {KEY}."
        )


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Replace the data that is there, after saving it beside PATH.")
@json_option
@with_daybook
async def restore(daybook: Daybook, path: Path, replace: bool, as_json: bool) -> None:
    """Load a backup into an empty Redis and file store. Daybook's processes have to be stopped."""
    kept = path.with_name(_dated(daybook.service, "daybook-replaced")) if replace else None
    summary = await backups.restore(daybook.service, path, keep_replaced_in=kept)
    words = f"Restored {_contents(summary)}, as of {summary.manifest.made_at:%Y-%m-%d %H:%M} UTC."
    if summary.replaced:
        words += f" What was there before is in {summary.replaced}."
    _report(summary, path, words, as_json)
    if not summary.confirmed:
        warn(f"{withdrawals.REVIEW} Then run `daybook workspace confirm`.")
    if summary.unreadable:
        warn(
            f"{counted(summary.unreadable, 'secret')} of connectors, databases or webhooks cannot be read "
            f"without the key that they were saved with ({KEY}). Bring that key here, or add them again."
        )


def _destination(service: Service, given: str, *, force: bool) -> Path:
    path = Path(given)
    if given.endswith("/"):
        try:
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise Invalid(f"The folder {given} cannot be made: {error.strerror}.") from None
    if path.is_dir():
        path /= _dated(service, "daybook")
    if path.exists() and not (force and path.is_file()):
        raise Invalid(f"{path} exists. Choose another name, or overwrite a file with --force.")
    return path


def _dated(service: Service, stem: str) -> str:
    now = service.clock()
    return f"{stem}-{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03}Z.zip"


def _contents(summary: backups.Summary) -> str:
    return f"{counted(summary.manifest.keys, 'key')} and {counted(summary.manifest.files, 'file')}"


def _report(summary: backups.Summary, path: Path, words: str, as_json: bool) -> None:
    if not as_json:
        return say(words)
    facts = {
        "path": str(path),
        **summary.manifest.model_dump(),
        "made_at": stamp(summary.manifest.made_at),
        "secrets": summary.secrets,
        "unreadable_secrets": summary.unreadable,
        "confirmed": summary.confirmed,
        "replaced": summary.replaced and str(summary.replaced),
    }
    return print_json(facts)
