"""`daybook when`: shows how a schedule is read, with no Redis and no model."""

import json
from datetime import UTC, datetime

import click

from automations import schedule as schedules
from automations.schedule.model import FIRST_YEAR, LAST_YEAR, MOST_FIRINGS
from automations.schedule.zones import find_zone, tzinfo_of
from automations.support.errors import Invalid


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--tz", metavar="ZONE", help="Your time zone. This computer's by default.")
@click.option("--after", metavar="TIME", help="An ISO 8601 time that stands for now.")
@click.option("--count", type=click.IntRange(1, MOST_FIRINGS), default=5, help="How many run times to show.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
def when(text: tuple[str, ...], tz: str | None, after: str | None, count: int, as_json: bool) -> None:
    """Show how a schedule in words or cron is read, and when it would run."""
    named = find_zone(tz, "UTC") if tz else None
    zone, doubt = named if named and not named[1] else _with_host(tz)
    now = _moment(after, zone) if after else datetime.now(UTC)
    reading = schedules.read(" ".join(text), zone=zone, now=now)
    assumed = [*filter(None, [doubt]), *reading.assumed]
    words, firings = "on demand", []
    if schedule := reading.schedule:
        schedules.check(schedule, now)
        words, zone = schedules.describe(schedule), schedule.timezone
        firings = schedules.upcoming(schedule, now, count)

    if as_json:
        stamps = [firing.isoformat() for firing in firings]
        stored = schedule.model_dump(mode="json") if schedule else None
        answer = {"words": words, "timezone": zone, "assumed": assumed, "next": stamps, "schedule": stored}
        click.echo(json.dumps(answer))
        return
    click.echo(f"{words[0].upper()}{words[1:]} ({zone})" if schedule else "No schedule: runs only on demand")
    for sentence in assumed:
        click.echo(f"Assumed: {sentence}")
    for firing in firings:
        click.echo(f"  {firing:%a} {firing.isoformat(timespec='seconds' if firing.second else 'minutes')}")


def _with_host(tz: str | None) -> tuple[str, str | None]:
    import tzlocal

    try:
        host = schedules.zone_named(tzlocal.get_localzone_name() or "UTC", home="UTC")
    except (LookupError, ValueError, Invalid) as error:
        if not tz:
            raise Invalid("This computer's time zone has no name that I know. Give one with --tz.") from error
        host = "UTC"
    return find_zone(tz or host, host) or (schedules.zone_named(tz or host, home=host), None)


def _moment(text: str, zone: str) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError as error:
        raise Invalid("--after needs an ISO 8601 time, such as 2027-01-06T10:20+01:00.") from error
    if not FIRST_YEAR < moment.year < LAST_YEAR:
        raise Invalid(f"--after needs a year between {FIRST_YEAR} and {LAST_YEAR}.")
    return moment if moment.tzinfo else moment.replace(tzinfo=tzinfo_of(zone))
