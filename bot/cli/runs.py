"""Starting, reading and cancelling runs."""

import asyncio
from pathlib import Path

import click

from automations.manage import controls
from automations.model.checks.wording import step_line
from automations.model.execution.evidence import footnoted
from automations.model.execution.opening import opening_words
from automations.model.execution.runs import Run, status_words
from automations.model.messaging.words import LOCAL_MODEL, counted
from automations.operations import presence
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import Invalid, Stale
from bot.cli import records
from bot.cli.completion import name_argument
from bot.cli.lanes import run_argument
from bot.cli.output import brief, fields, json_option, print_json, say, stamp, table, warn, write_into
from bot.cli.session import OPERATOR, with_daybook, with_service
from bot.main import Daybook, with_local_model

POLL_SECONDS = 0.05
# A result's posts usually take a second or two. One that is being retried stays in the outbox.
DELIVERY_SECONDS = 30
PREVIEW_CHARS = 100

STARTED = {"schedule": "scheduled", "manual": "started by hand", "event": "triggered"}


@click.command()
@name_argument
@click.option(
    "--wait", is_flag=True, help="Print the result. With no worker running, carry out the run here."
)
@json_option
@with_daybook
async def run(daybook: Daybook, name: str, wait: bool, as_json: bool) -> None:
    """Run an automation now, even if it is paused. Its next scheduled run does not move.

    With --wait, a run that does not succeed is an error, unless --json is there to carry its status.
    """
    if wait:
        started = await _wait(daybook, await _start_or_adopt(daybook.service, name))
    else:
        started = await controls.run_now(daybook.service, OPERATOR, name)
        await warn_without_worker(daybook.service, "`daybook run --wait` needs none.")
    if as_json:
        print_json(records.run_json(started))
    elif not wait:
        say(f"{started.spec.name}: run {started.id} is {started.status}.")
    else:
        _print_outcome(started)


@click.command()
@name_argument
@click.option("--limit", type=click.IntRange(1), default=20, show_default=True)
@click.option("--skip", type=click.IntRange(0), default=0, help="Leave out this many of the newest.")
@json_option
@with_service
async def runs(service: Service, name: str, limit: int, skip: int, as_json: bool) -> None:
    """List an automation's runs, newest first."""
    found = await browsing.runs(service, OPERATOR, name, offset=skip, limit=limit)
    if as_json:
        return print_json([records.run_json(one) for one in found])
    lines = [
        (one.id, one.standing, brief(stamp(one.due, one.zone)), one.credits, _preview(one)) for one in found
    ]
    return table(["Id", "Status", "Due", "Credits", "Result"], lines, empty="There are no runs to list.")


@click.command()
@run_argument
@click.option(
    "--save", type=click.Path(file_okay=False, path_type=Path), help="Write its files to this folder."
)
@json_option
@with_service
async def result(service: Service, id: str, save: Path | None, as_json: bool) -> None:
    """Show one run in full: each task's inputs and result, its files, deliveries and cost."""
    found = await browsing.run(service, OPERATOR, id)
    if save:
        for file in found.files:
            warn(f"Saved {write_into(save, file.name, await service.files.get(file.key))}")
    return print_json(records.run_json(found)) if as_json else fields(_details(found))


@click.command()
@run_argument
@json_option
@with_service
async def cancel(service: Service, id: str, as_json: bool) -> None:
    """Cancel a run that is pending or running. RUN is an id from `daybook runs`."""
    ended = await controls.cancel(service, OPERATOR, id)
    return (
        print_json(records.run_json(ended)) if as_json else say(f"{ended.spec.name}: run {id} is cancelled.")
    )


@click.command()
@run_argument
@click.option("--delivery", metavar="ID", help="One delivery from `daybook result`, even if it arrived.")
@json_option
@with_service
async def resend(service: Service, id: str, delivery: str | None, as_json: bool) -> None:
    """Send a run's result to wherever it was not delivered, without running anything again."""
    found = await controls.resend(service, OPERATOR, id, delivery=delivery)
    await warn_without_worker(service)
    return print_json(records.run_json(found)) if as_json else say(f"{found.spec.name}: sending it again.")


async def _start_or_adopt(service: Service, name: str) -> Run:
    """Start a run, or take over one that no worker is there to finish, which would block every new one."""
    try:
        return await controls.run_now(service, OPERATOR, name)
    except Stale:
        active = (await browsing.automation(service, OPERATOR, name)).active
        if not active or await presence.alive(service, "worker"):
            raise
    warn(f"Run {active[0]} has not finished yet, so this waits for it instead of starting another.")
    return await browsing.run(service, OPERATOR, active[0])


async def _wait(daybook: Daybook, started: Run) -> Run:
    service = daybook.service
    standing_in: asyncio.Task[None] | None = None
    try:
        while not _over(service, current := await browsing.run(service, OPERATOR, started.id)):
            if standing_in and standing_in.done():
                standing_in.result()
            if not (standing_in or await presence.alive(service, "worker")):
                standing_in = asyncio.create_task(_stand_in(daybook, started.id))
            await asyncio.sleep(POLL_SECONDS)
    except (asyncio.CancelledError, Exception):
        if standing_in:  # nobody is left to finish it, and it would be in the next run's way
            await asyncio.gather(controls.cancel(service, OPERATOR, started.id), return_exceptions=True)
        raise
    finally:
        if standing_in:
            standing_in.cancel()
            await asyncio.gather(standing_in, return_exceptions=True)
    return current


async def _stand_in(daybook: Daybook, id: str) -> None:
    from jobs.one_run import work_on  # it imports the agent, which other commands do without

    async with with_local_model(daybook) as ready:
        await work_on(ready.service, id)


def _over(service: Service, run: Run) -> bool:
    if not (run.finished and run.ended_at):
        return False
    delivered = all(receipt.status != "pending" for receipt in run.deliveries)
    return delivered or (service.clock() - run.ended_at).total_seconds() > DELIVERY_SECONDS


async def warn_without_worker(service: Service, more: str = "") -> None:
    if not await presence.alive(service, "worker"):
        warn(f"No worker is running, so this waits until `daybook serve` starts one. {more}".strip())


def _print_outcome(run: Run) -> None:
    if run.output or run.quiet:
        say(footnoted(run.output or "Nothing new."))
    for change in run.changes:
        warn(change.words)
    for result in run.results:
        for gap in result.gaps:
            warn(gap if run.report else f"Not read: {gap}")
        for remark in result.remarks:
            warn(remark)
    if any(result.local_model for result in run.results):
        warn(LOCAL_MODEL)
    if run.files:
        warn(f"It made {counted(len(run.files), 'file')}: `daybook result {run.id} --save FOLDER`.")
    if run.in_review:
        warn(f"It waits for review: `daybook post {run.id}` or `daybook discard {run.id}`.")
    for receipt in run.deliveries:
        if receipt.status != "sent":
            warn(f"Not delivered to {receipt.place.words}: {receipt.reason or 'it is still in the outbox.'}")
    if run.status != "succeeded":
        raise Invalid(f"{status_words(run.status)} (run {run.id}): {run.reason}")


def _preview(run: Run) -> str:
    if run.report:
        return run.report.headline
    return "Nothing new." if run.quiet else run.why or opening_words(run.output or "", PREVIEW_CHARS)


def _details(run: Run) -> list[tuple[str, object]]:
    times = {"Due": run.due, "Covers from": run.since, "Started": run.started_at, "Ended": run.ended_at}
    rows: list[tuple[str, object]] = [
        (
            "Run",
            f"{run.id}, {STARTED[run.trigger]}",
        ),
        ("Set off by", run.set_off_by),
        ("Automation", f"{run.spec.name}, version {run.version}"),
        ("Status", status_words(run.standing)),
        ("Why", run.why),
        ("Review", run.review and run.review.words),
        *((label, brief(stamp(at, run.zone))) for label, at in times.items()),
        ("Cost", f"{counted(run.credits, 'credit')}, {counted(run.usage.tokens, 'token')}"),
    ]
    for number, (task, done) in enumerate(zip(run.spec.tasks, run.tasks, strict=False), 1):
        rows.append((f"Task {number}", task.instruction))
        rows += [(f"  Attempt {n}", attempt.error) for n, attempt in enumerate(done.attempts, 1)]
        rows.append(("  Changes", "\n".join(change.words for change in done.changes)))
        if made := done.result:
            rows += [("  Read", "\n".join(made.read)), ("  Not read", "\n".join(made.gaps))]
            rows.append(("  Result", "Nothing new." if made.quiet else made.text))
            rows.append(("", LOCAL_MODEL if made.local_model else ""))
    if check := run.spec.check:
        rows += [("Goal", check.goal), ("Result", run.output or "\n".join(map(step_line, run.trail)))]
        rows += [("Note", gap) for made in run.results for gap in made.gaps]
    rows += [("File", f"{file.name} ({counted(file.size, 'byte')})") for file in run.files]
    for one in run.deliveries:
        outcome = f"{status_words(one.status)}: {one.place.words} (delivery {one.delivery})"
        rows.append(("Delivery", "\n".join(filter(None, [outcome, one.link, one.reason]))))
    return rows
