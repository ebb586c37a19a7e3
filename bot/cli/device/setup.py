"""A device's projects, its workspace, background running and its local tools."""

import sys
from pathlib import Path
from typing import Any

import click

from automations.device.records import DeviceAutomation, Project
from bot.cli.device.session import changing, reading, until_stopped
from bot.cli.output import fields, json_option, print_json, say, stamp, table
from bot.device import automation_json
from jobs.device import background, login_items, managing, projects, workspace
from jobs.device.context import Device

MAX_KEY = 1_000  # characters read from a pipe; a key has far fewer
SHARING = {
    "shared": "Shared. It is off on each colleague's device until they switch it on.",
    "waiting_for_approval": "Not shared yet: its card is waiting for approval in the workspace.",
    "withdrawn": "No longer shared. It stops on your colleagues' devices, and stays on this one.",
}


@click.group()
def project() -> None:
    """Manage projects: the named folders that runs work in."""


@project.command("add")
@click.argument("name")
@click.argument("folder", required=False, type=click.Path(path_type=Path))
@json_option
@changing
def add_project(device: Device, name: str, folder: Path | None, as_json: bool) -> None:
    """Add a project in FOLDER, or with a managed folder of its own."""
    f"{name}{folder}".encode()  # an argument's undecodable bytes are explained by the main command
    added = projects.add(device, name, folder)
    _report_project(device, added, f"Its runs work in {added.folder}", as_json)


@project.command("use")
@click.argument("name")
@json_option
@changing
def use_project(device: Device, name: str, as_json: bool) -> None:
    """Put new automations in this project. Those of the others still run."""
    _report_project(device, projects.use(device, name), "New automations go here.", as_json)


@project.command("remove")
@click.argument("name")
@json_option
@changing
def remove_project(device: Device, name: str, as_json: bool) -> None:
    """Stop a project's automations. They and its folder stay on disk."""
    words = "Removed. Its automations are off, and adding it again brings them back."
    _report_project(device, projects.remove(device, name), words, as_json)


@project.command("list")
@json_option
@reading
def list_projects(device: Device, as_json: bool) -> None:
    """List the projects."""
    rows = [_project_json(device, one) for one in projects.listed(device)]
    if as_json:
        return print_json(rows)
    lines = [(row["name"], "yes" if row["current"] else "", row["folder"]) for row in rows]
    return table(["Name", "Current", "Folder"], lines, empty="No projects. The first automation makes one.")


@click.command()
@click.argument("url")
@click.option("--allow-http", is_flag=True, help="Send the key unencrypted, on a network that you trust.")
@json_option
@changing
def login(device: Device, url: str, allow_http: bool, as_json: bool) -> None:
    """Sign in to a workspace at its MCP address. The key is asked for, or read from standard input."""
    key = (
        click.prompt("Key", hide_input=True, err=True) if sys.stdin.isatty() else sys.stdin.readline(MAX_KEY)
    )
    until_stopped(workspace.sign_in(device, url, key.strip(), allow_http=allow_http))
    _report_status(device, as_json)


@click.command()
@json_option
@changing
def logout(device: Device, as_json: bool) -> None:
    """Forget the key, and stop what the workspace shared. Their runs stay on disk."""
    workspace.sign_out(device)
    _report_status(device, as_json)


@click.command()
@json_option
@changing
def sync(device: Device, as_json: bool) -> None:
    """Ask the workspace what it shares now. An open runtime does so by itself."""
    workspace.signed_in(device)
    until_stopped(workspace.refresh(device))
    _report_status(device, as_json)


@click.command()
@click.argument("name")
@click.option("--overwrite", is_flag=True, help="Replace a colleague's changes to it.")
@json_option
@changing
def share(device: Device, name: str, overwrite: bool, as_json: bool) -> None:
    """Offer an automation's prompt, schedule, model and limits to the whole workspace."""
    _report_sharing(device, until_stopped(workspace.share(device, name, overwrite=overwrite)), as_json)


@click.command()
@click.argument("name")
@json_option
@changing
def unshare(device: Device, name: str, as_json: bool) -> None:
    """Take an automation that you shared off your colleagues' devices."""
    _report_sharing(device, until_stopped(workspace.withdraw(device, name)), as_json)


@click.command()
@json_option
@reading
def status(device: Device, as_json: bool) -> None:
    """Show the workspace, the current project and whether a runtime is open."""
    _report_status(device, as_json)


@click.group("background")
def background_() -> None:
    """Keep automations running with no terminal open."""


@background_.command("on")
@changing
def background_on(device: Device) -> None:
    """Start the runtime in the background, now and at every login."""
    say(f"Background running is on. Its login item is {background.switch_on(device)}")


@background_.command("off")
@changing
def background_off(device: Device) -> None:
    """Stop the background runtime, and remove its login item."""
    background.switch_off(device)
    say("Background running is off.")


@background_.command("start", hidden=True)
@reading
def background_start(device: Device) -> None:
    background.start(device)


@background_.command("serve", hidden=True)
@reading
def background_serve(device: Device) -> None:
    until_stopped(background.serve(device))


@click.command()
@click.option("--unattended", is_flag=True, hidden=True)
@reading
def mcp(device: Device, unattended: bool) -> None:
    """Serve this device's tools to a coding agent, over standard input and output."""
    import asyncio

    from bot.mcp.device import server_for

    asyncio.run(server_for(device, unattended=unattended).run_stdio_async())


def _project_json(device: Device, one: Project) -> dict[str, Any]:
    return {**one.model_dump(mode="json"), "current": one.id == device.store.preferences().project}


def _report_project(device: Device, one: Project, words: str, as_json: bool) -> None:
    if as_json:
        return print_json(_project_json(device, one))
    return say(f"{one.name}: {words}")


def _report_sharing(device: Device, automation: DeviceAutomation, as_json: bool) -> None:
    assert automation.published
    if as_json:
        return print_json(automation_json(device, automation))
    return say(f"{automation.name}: {SHARING[automation.published.status]}")


def _report_status(device: Device, as_json: bool) -> None:
    from jobs.device import presence

    preferences = device.store.preferences()
    signed, current = preferences.sign_in, device.store.get(Project, preferences.project)
    item = login_items.path(device.home)
    runtimes = [kind for kind in presence.KINDS if presence.anyone(device, kind)]
    row = {
        "workspace": signed and signed.url,
        "member": signed.member if signed and not signed.refused else None,
        "checked_at": signed and stamp(signed.checked_at),
        "shared": sum(one.origin == "shared" for one in managing.listed(device)),
        "project": current and current.name,
        "runtimes": runtimes,
        "background": "on"
        if background.is_on(device)
        else "off"
        if device.background_allowed
        else "withheld",
        "login_item": str(item) if item.exists() else None,
    }
    if as_json:
        return print_json(row)
    where = "Not signed in"
    if signed:
        where = workspace.NOT_A_MEMBER if signed.refused else f"{signed.url}, as @{signed.member}"
    return fields(
        [
            ("Workspace", where),
            ("Shared with you", row["shared"] if signed else None),
            ("Project", row["project"]),
            ("Runtimes", ", ".join(runtimes) or "None"),
            ("Background", row["background"]),
            ("Login item", row["login_item"]),
        ]
    )


COMMANDS = [project, login, logout, sync, share, unshare, status, background_, mcp]
