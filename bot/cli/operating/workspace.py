"""What Owners see and set: policy, roles, credits, models and the audit log."""

from datetime import datetime
from typing import Any

import click
from pydantic import ValidationError

from automations.manage import admin, handover, spending
from automations.model.definition.parsing import explained
from automations.model.messaging.places import Place, Ref
from automations.model.workspace.credits import NO_MODEL, WARN_AT
from automations.model.workspace.members import ROLES, Member, Role
from automations.operations import presence
from automations.people import audit as audit_log
from automations.people import members
from automations.people.charges import Cost, in_dollars
from automations.schedule.zones import tzinfo_of
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.cli.output import brief, fields, json_option, print_json, say, stamp, table, warn
from bot.cli.session import OPERATOR, with_service

PROCESSES: tuple[presence.Process, ...] = ("bot", "scheduler", "worker")


@click.group()
def workspace() -> None:
    """See and set the workspace's policy, or pause everything."""


@workspace.command()
@json_option
@with_service
async def show(service: Service, as_json: bool) -> None:
    """Its policy, and which processes are running."""
    await _report(service, as_json)


@workspace.command("set")
@click.option("--second-approver", type=bool, metavar="on|off", help="Require a second person's approval.")
@click.option("--approvals-channel", metavar="CHANNEL", help='Where those cards also go; "" for nowhere.')
@click.option("--editors-delete", type=bool, metavar="on|off", help="Let Editors delete automations.")
@click.option("--monthly-cap", metavar="DOLLARS", help='The most to spend on models in a month, or "none".')
@json_option
@with_service
async def set_(service: Service, /, as_json: bool, **given: Any) -> None:
    """Change its policy."""
    changes = {name: value for name, value in given.items() if value is not None}
    if not changes:
        raise click.UsageError("Name at least one setting to change.")
    if (channel := changes.get("approvals_channel")) is not None:
        changes["approvals_channel"] = Place(kind="channel", **dict(ref_of(channel))) if channel else None
    if changes.get("second_approver") and service.directory is None:
        raise Invalid("Without Slack there is no second person, so nothing could ever be approved.")
    await admin.set_policy(service, OPERATOR, **changes)
    await _report(service, as_json)


@workspace.command()
@json_option
@with_service
async def pause(service: Service, as_json: bool) -> None:
    """Stop all scheduled runs, and cancel every run in progress or waiting."""
    await admin.set_policy(service, OPERATOR, paused=True)
    await _report(service, as_json)


@workspace.command()
@json_option
@with_service
async def resume(service: Service, as_json: bool) -> None:
    """Let automations run on their schedules again. What came due meanwhile is not made up."""
    await admin.set_policy(service, OPERATOR, paused=False)
    await _report(service, as_json)


@workspace.command()
@json_option
@with_service
async def confirm(service: Service, as_json: bool) -> None:
    """Switch keys and roles back on after a restore, once you have looked them over."""
    await admin.set_policy(service, OPERATOR, unconfirmed=False)
    await _report(service, as_json)


@click.group()
def role() -> None:
    """List and set people's roles. Slack's admins start as Owners, and other full members as Editors."""


@role.command("list")
@json_option
@with_service
async def list_roles(service: Service, as_json: bool) -> None:
    """The Owners, and everyone whose role has been set."""
    owners = [await members.member(service, id) for id in await members.owners(service)]
    people = {one.id: _member_json(one) for one in [*owners, *await admin.granted(service, OPERATOR)]}
    if as_json:
        return print_json(list(people.values()))
    return table(["Id", "Name", "Role"], map(dict.values, people.values()))


@role.command("set")
@click.argument("person")
@click.argument("role", type=click.Choice(ROLES, case_sensitive=False))
@json_option
@with_service
async def set_role(service: Service, person: str, role: Role, as_json: bool) -> None:
    """Give PERSON, a name or a Slack id, a role."""
    member = await admin.set_role(service, OPERATOR, ref_of(person), role)
    return print_json(_member_json(member)) if as_json else say(f"@{member.name}: {member.role}")


@click.command("hand-over")
@click.argument("person")
@click.argument("successor")
@with_service
async def hand_over(service: Service, person: str, successor: str) -> None:
    """Give all of PERSON's automations to SUCCESSOR, with whose rights they then run."""
    say((await handover.hand_over(service, OPERATOR, ref_of(person), ref_of(successor))).status)


@click.command()
@json_option
@with_service
async def duplicates(service: Service, as_json: bool) -> None:
    """List the automations that read the same as an older one, and post to its place at about its time."""
    rows = [
        {"id": one.id, "name": one.name, "repeats_id": first.id, "repeats": first.name}
        for first, *others in await admin.duplicated(service, OPERATOR)
        for one in others
    ]
    if as_json:
        return print_json(rows)
    return table(
        ["Id", "Name", "Repeats", "Its name"], map(dict.values, rows), empty="No automation repeats another."
    )


@click.command()
@click.option("--by", type=click.Choice(["automation", "person", "model"]), default="automation")
@click.option("--month", type=click.DateTime(["%Y-%m"]), metavar="YYYY-MM", help="An earlier month.")
@json_option
@with_service
async def credits(service: Service, by: str, month: datetime | None, as_json: bool) -> None:
    """Show this month's spending in credits, tokens and money. Months are UTC's."""
    found = await spending.statement(service, OPERATOR, f"{month:%Y-%m}" if month else None)
    total, allowed = found.cost.credits, found.allowed
    left = max(allowed - total, 0)
    if total >= allowed * WARN_AT and not month:
        warn(f"Credits are running low: {left:,} are left, and tasks and chat stop when they run out.")
    if as_json:
        others = {line.name: line.cost.credits for line in found.automations if not line.id}
        return print_json(
            {"month": found.month, "allowed": allowed, "spent": total, "left": left}
            | {"chat": others.get(spending.CHAT, 0), "deleted": others.get(spending.DELETED, 0)}
            | {"cap": found.cap and float(found.cap), **_money_json(found.cost)}
            | {"automations": [_line_json(line) for line in found.automations if line.id]}
            | {"people": list(map(_line_json, found.people)), "models": list(map(_line_json, found.models))}
        )
    say(f"{found.month}: {total:,} of {allowed:,} credits are spent. Paid for models: {found.money}.")
    rows = [(id, name, cost.credits, cost.tokens, cost.money) for name, cost, id in found.tables[by.title()]]
    return table(["Id", "Spent on", "Credits", "Tokens", "Money"], rows)


def _line_json(line: spending.Line) -> dict[str, Any]:
    return {"id": line.id, "name": line.name, "credits": line.cost.credits, **_money_json(line.cost)}


def _money_json(cost: Cost) -> dict[str, Any]:
    known = cost.nanodollars or not cost.unpriced
    return {
        "tokens": cost.tokens,
        "dollars": float(cost.dollars) if known else None,
        "unpriced_calls": cost.unpriced,
    }


@click.command()
@json_option
@with_service
async def models(service: Service, as_json: bool) -> None:
    """List the models in the catalogue, with their prices. Keys are never shown."""
    catalogue = service.catalogue
    rows = []
    for model in catalogue.models:
        included = model in catalogue.offered(model.kind)
        rows.append(
            {
                "name": model.name,
                "kind": model.kind,
                "tier": model.tier,
                "credits": model.price,
                "in_plan": included,
                "auto": included and catalogue.choose(None, model.kind) == model,
            }
        )
    if as_json:
        return print_json(rows)
    lines = [[{"True": "yes", "False": "no"}.get(str(cell), cell) for cell in row.values()] for row in rows]
    return table(["Name", "Kind", "Tier", "Credits", "In plan", "Auto"], lines, empty=NO_MODEL)


@click.command()
@click.option("--limit", type=click.IntRange(1, 2**31), default=50, show_default=True)
@click.option("--skip", type=click.IntRange(0, 2**31), default=0, help="Leave out this many of the newest.")
@json_option
@with_service
async def audit(service: Service, limit: int, skip: int, as_json: bool) -> None:
    """Show the log of changes and decisions, newest first."""
    zone = tzinfo_of(service.timezone)
    rows = [
        {
            "at": stamp(e.at, zone),
            "by": e.by.label,
            "action": e.action,
            "subject": e.subject,
            "detail": e.detail,
        }
        for e in await audit_log.entries(service, OPERATOR, offset=skip, limit=limit)
    ]
    if as_json:
        return print_json(rows)
    lines = [{**row, "at": brief(row["at"])}.values() for row in rows]
    return table(["When", "Who", "Did", "Id", "Detail"], lines, empty="There is nothing to list.")


async def _report(service: Service, as_json: bool) -> None:
    policy = await members.policy(service)
    approvals = policy.approvals_channel.words if policy.approvals_channel else None
    alive = {kind: await presence.alive(service, kind) for kind in PROCESSES}
    if as_json:
        return print_json(
            {
                **policy.model_dump(mode="json", exclude={"id"}),
                "approvals_channel": approvals,
                "processes": alive,
            }
        )
    return fields(
        [
            ("Everything paused", "yes" if policy.paused else "no"),
            ("Keys and roles", "off since a restore: see `daybook workspace confirm`" * policy.unconfirmed),
            ("Second approver", "on" if policy.second_approver else "off"),
            ("Approvals channel", approvals or "none"),
            ("Editors delete", "on" if policy.editors_delete else "off"),
            ("Monthly cap", in_dollars(policy.monthly_cap) if policy.monthly_cap else "none"),
            ("Running", ", ".join(f"{kind}: {count}" for kind, count in alive.items())),
        ]
    )


def _member_json(member: Member) -> dict[str, str]:
    return {"id": member.id, "name": member.name, "role": member.role}


def ref_of(text: str) -> Ref:
    try:
        return Ref.model_validate(text)
    except ValidationError as error:
        raise Invalid(f"That is not a name or a Slack id{explained(error)}.") from None
