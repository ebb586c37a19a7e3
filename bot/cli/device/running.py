"""Running a device's automations, and seeing what they did."""

from contextlib import suppress

import click

from automations.device.records import DeviceRun
from bot.cli.device.session import changing, reading, until_stopped
from bot.cli.output import brief, json_option, print_json, say, table, warn
from bot.device import headline, run_json
from jobs.device import managing
from jobs.device.context import Device

limit_option = click.option("--limit", type=click.IntRange(1, 2**31), default=20, show_default=True)


@click.command()
@click.argument("name")
@json_option
@changing
def run(device: Device, name: str, as_json: bool) -> None:
    """Run an automation now, and wait for its result. It never moves the next scheduled run."""
    from jobs.device import runtime

    automation = managing.find(device, name)

    async def once() -> DeviceRun:
        async with runtime.opened(device, "single") as running:
            return await running.run_now(automation)

    ended = until_stopped(once())
    if as_json:
        print_json(run_json(ended))
    elif ended.output:
        say(ended.output)
    if ended.status != "succeeded":
        warn(headline(ended))
        raise click.exceptions.Exit(1)


@click.command()
@click.argument("name")
@limit_option
@click.option("--skip", type=click.IntRange(0, 2**31), default=0, help="Leave out this many of the newest.")
@json_option
@reading
def runs(device: Device, name: str, limit: int, skip: int, as_json: bool) -> None:
    """List an automation's runs, newest first."""
    rows = [run_json(one) for one in device.store.runs(managing.find(device, name).id, skip + limit)[skip:]]
    if as_json:
        return print_json(rows)
    lines = [(row["id"], brief(row["due"]), row["status"], row["reason"] or row["output"]) for row in rows]
    return table(["Id", "Due", "Outcome", "Result"], lines, empty="It has not run yet.")


@click.command()
@click.argument("name")
@json_option
@changing
def cancel(device: Device, name: str, as_json: bool) -> None:
    """Cancel an automation's runs that are in progress or waiting."""
    cancelled = managing.cancel(device, name)
    if as_json:
        return print_json([run_json(one) for one in cancelled])
    return say("\n".join(map(headline, cancelled)))


@click.command()
@changing
def up(device: Device) -> None:
    """Run this device's automations on schedule until Ctrl-C."""
    from jobs.device import runtime

    def report(ended: DeviceRun) -> None:
        say("\n".join(filter(None, [headline(ended), ended.output])))

    async def keep_time() -> None:
        async with runtime.opened(device, "open", report) as running:
            warn("Device automations run while this is open. Ctrl-C closes it.")
            await running.keep_time()

    with suppress(click.Abort, KeyboardInterrupt):
        until_stopped(keep_time())


@click.command()
@limit_option
@json_option
@reading
def audit(device: Device, limit: int, as_json: bool) -> None:
    """Show this device's log of changes and runs, newest first."""
    rows = [
        {**entry.model_dump(), "at": entry.at.astimezone().isoformat()} for entry in device.store.audit(limit)
    ]
    if as_json:
        return print_json(rows)
    lines = [(brief(row["at"]), row["action"], row["subject"], row["detail"]) for row in rows]
    return table(["At", "Action", "Subject", "Detail"], lines, empty="Nothing has happened yet.")


COMMANDS = [run, runs, cancel, up, audit]
