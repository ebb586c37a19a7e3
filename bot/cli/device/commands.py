"""`daybook device`: automations that a coding agent carries out on this computer."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from automations.device.records import DeviceAutomation
from automations.model.definition.fields import MAX_INSTRUCTION
from automations.model.execution.runs import status_words
from automations.support.errors import Failure, Invalid
from bot.cli.device import running, setup
from bot.cli.device.session import HOME, changing, reading
from bot.cli.output import brief, fields, json_option, print_json, say, table, warn
from bot.device import automation_json, standing
from jobs.device import agents, background, managing
from jobs.device.context import Device
from jobs.device.managing import Changes

F = TypeVar("F", bound=Callable[..., Any])

ORIGINS = {"own": "own", "shared": "shared", "built_in": "built in"}


@click.group(commands=[*running.COMMANDS, *setup.COMMANDS])
@click.option("--home", type=click.Path(path_type=Path), hidden=True)
@click.pass_context
def device(ctx: click.Context, home: Path | None) -> None:
    """Automations that hand a prompt to a coding agent on this computer. They spend no credits."""
    ctx.meta[HOME] = home


def _parts(command: F) -> F:
    options = [
        click.option("--prompt", "-p", help="What the coding agent is asked. - reads standard input."),
        click.option("--when", help='Words or cron, such as "every 2 hours". "on demand" is no schedule.'),
        click.option("--model", help="claude, codex, gemini or auto, or with its model: claude/opus."),
        click.option("--command", help="A custom command in place of a coding agent. No shell reads it."),
        click.option("--may-edit/--read-only", default=None, help="Let the agent change the folder's files."),
        click.option("--project", help="The project that it belongs to."),
        click.option("--description"),
        click.option("--timeout", "timeout_seconds", type=int, metavar="SECONDS", help="600 at first."),
        click.option("--retries", "max_retries", type=int, help="2 at first; none if it may change things."),
        click.option("--if-running", type=click.Choice(["skip", "queue", "always"])),
        json_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


@device.command()
@click.argument("name")
@click.option("--off", is_flag=True, help="Leave it switched off.")
@_parts
@changing
def add(device: Device, /, off: bool, as_json: bool, **given: Any) -> None:
    """Add an automation to the current project."""
    if given["prompt"] is None:
        raise Invalid("Say what the coding agent is to do, with --prompt.")
    report_saved(device, managing.add(device, _changes(given), on=not off), as_json)


@device.command()
@click.argument("which", metavar="NAME")
@click.option("--name", help="A new name.")
@_parts
@changing
def edit(device: Device, /, which: str, as_json: bool, **given: Any) -> None:
    """Change the parts of an automation that are given."""
    saved = managing.edit(device, which, _changes(given))
    report_saved(device, saved, as_json)
    if saved.automation.published and saved.automation.published.status != "withdrawn":
        warn("The workspace keeps what you shared before, until you share it again.")


@device.command("list")
@click.option("--all", "everything", is_flag=True, help="Include unlisted, withdrawn and removed projects'.")
@json_option
@reading
def list_(device: Device, everything: bool, as_json: bool) -> None:
    """List the automations of every project, each with its last run."""
    automations = managing.listed(device, everything=everything)
    rows = [automation_json(device, one) for one in automations]
    if as_json:
        return print_json(rows)
    lines = [
        (
            *(one.id, one.name, row["project"], ORIGINS[one.origin], "on" if one.on else "off"),
            *(brief(row["next_run"]), row["last_run"] and row["last_run"]["status"], one.summary),
        )
        for one, row in zip(automations, rows, strict=True)
    ]
    headings = ["Id", "Name", "Project", "Kind", "Switch", "Next run", "Last run", "Result"]
    return table(headings, lines, empty="No device automations. Add one with `daybook device add`.")


@device.command()
@click.argument("name")
@json_option
@reading
def show(device: Device, name: str, as_json: bool) -> None:
    """Show an automation in full, with its last run and result."""
    automation = managing.find(device, name)
    if as_json:
        return print_json({**automation_json(device, automation), "command": automation.command})
    return _show(device, automation)


@device.command()
@click.argument("name")
@click.option("--project", help="Where it runs. The current project for a shared or built-in one.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. A script with no terminal is never asked.")
@json_option
@changing
def on(device: Device, name: str, project: str | None, yes: bool, as_json: bool) -> None:
    """Switch an automation on. A colleague's is shown first."""
    automation = managing.find(device, name)
    if automation.origin == "shared" and not (automation.on or automation.gone or as_json):
        _show(device, automation)
        if not yes and sys.stdin.isatty():
            click.confirm("Let this run on your computer?", abort=True, err=True)
    _report(device, managing.switch_on(device, automation, project), as_json)


@device.command()
@click.argument("name")
@json_option
@changing
def off(device: Device, name: str, as_json: bool) -> None:
    """Switch an automation off, and cancel its runs."""
    _report(device, managing.switch_off(device, name), as_json)


@device.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask first. A script with no terminal is never asked.")
@json_option
@changing
def remove(device: Device, name: str, yes: bool, as_json: bool) -> None:
    """Remove an automation with its runs. Its project's files stay."""
    found = managing.find(device, name)
    if not yes and sys.stdin.isatty():
        click.confirm(f"Remove {found.name!r}, with its runs?", abort=True, err=True)
    managing.remove(device, found.id)
    if found.published and found.published.status != "withdrawn":
        warn("The workspace still shares it. Archive it there to take it off your colleagues' devices.")
    if as_json:
        return print_json({"id": found.id, "name": found.name, "deleted": True})
    return say(f"{found.name}: Removed.")


def _changes(given: dict[str, Any]) -> Changes:
    if given["prompt"] == "-":
        content = sys.stdin.buffer.read(4 * MAX_INSTRUCTION + 4)  # enough to be refused, if it is too long
        try:
            given["prompt"] = content.decode("utf-8-sig")
        except UnicodeDecodeError:
            raise Invalid(
                f"The prompt has to be UTF-8 text of {MAX_INSTRUCTION:,} characters at most."
            ) from None
    if given["command"] is not None:
        try:
            given["command"] = shlex.split(given["command"])
        except ValueError as error:
            raise Invalid(f"--command cannot be split into arguments: {error}.") from None
    for value in given.values():
        for word in value if isinstance(value, list) else [value]:
            str(word).encode()  # an argument's undecodable bytes are explained by the main command
    return Changes(**given)


def _show(device: Device, automation: DeviceAutomation) -> None:
    row = automation_json(device, automation)
    last = row["last_run"] or {}
    leave = "may change the folder's files" if automation.may_edit else "read-only"
    fields(
        [
            ("Name", automation.name),
            ("Id", automation.id),
            ("Switch", standing(automation)),
            ("Shared by", row["shared_by"] and f"@{row['shared_by']}, version {automation.version}"),
            ("Sharing", row["sharing"] and status_words(row["sharing"])),
            ("Description", row["description"]),
            ("Prompt", row["prompt"]),
            ("Schedule", row["schedule_words"]),
            ("Runs with", shlex.join(automation.command) or f"{row['runs_with']}, {leave}"),
            ("Project", row["project"] and f"{row['project']} ({row['folder']})"),
            ("Timeout", f"{row['timeout_seconds']} s"),
            ("Retries", 0 if automation.acts else row["max_retries"]),
            ("If running", row["if_running"]),
            ("Last run", f"{status_words(last['status'])}, due {brief(last['due'])}" if last else None),
            ("Why", last.get("reason")),
            ("Result", last.get("output")),
        ]
    )


def report_saved(device: Device, saved: managing.Saved, as_json: bool) -> None:
    automation = saved.automation
    _report(device, automation, as_json)
    for sentence in saved.assumed:
        warn(f"Assumed: {sentence}")
    try:
        agents.program(automation, automation.spec, device.environment.get("PATH"))
    except Failure as failure:
        warn(f"It cannot run yet. {failure}")


def _report(device: Device, automation: DeviceAutomation, as_json: bool) -> None:
    if as_json:
        return print_json(automation_json(device, automation))
    say(f"{automation.name}: {standing(automation)}")
    if automation.next_run and not background.is_on(device):
        warn("It runs while `daybook` or `daybook device up` is open.")
    return None
