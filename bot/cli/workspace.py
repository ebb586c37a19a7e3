"""What Owners see and set: policy, roles, credits, models and the audit log."""

from typing import Any

import click
from pydantic import ValidationError

from automations.manage import admin, listing
from automations.model.definition.parsing import explained
from automations.model.messaging.places import Place, Ref
from automations.model.workspace.credits import NO_MODEL, WARN_AT, month_of
from automations.model.workspace.members import ROLES, Member, Role
from automations.operations import presence
from automations.people import audit as audit_log
from automations.people import credits as ledger
from automations.people import members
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
    """Stop every schedule firing, and cancel every run in progress or waiting."""
    await admin.set_policy(service, OPERATOR, paused=True)
    await _report(service, as_json)


@workspace.command()
@json_option
@with_service
async def resume(service: Service, as_json: bool) -> None:
    """Let schedules fire again. What came due meanwhile is not made up."""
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


@click.command()
@json_option
@with_service
async def credits(service: Service, as_json: bool) -> None:
    """Show this month's credits, and what spent them. Months are UTC's."""
    entries = await listing.entries(service, "all")
    total, chat, *each = await ledger.spent(
        service, [ledger.TOTAL, ledger.CHAT, *(one.id for one in entries)]
    )
    allowed, month = service.catalogue.plan.monthly_credits, month_of(service.clock())
    spenders = sorted(zip(each, entries, strict=True), key=lambda pair: -pair[0])
    rows = [{"id": one.id, "name": one.name, "credits": spent} for spent, one in spenders if spent]
    left, deleted = max(allowed - total, 0), total - chat - sum(each)
    if total >= allowed * WARN_AT:
        warn(f"Credits are running low: {left:,} are left, and tasks and chat stop when they run out.")
    if as_json:
        totals = {"month": month, "allowed": allowed, "spent": total, "left": left}
        return print_json({**totals, "chat": chat, "deleted": deleted, "automations": rows})
    say(f"{month}: {total:,} of {allowed:,} credits are spent.")
    others = [
        ("", label, spent) for label, spent in (("Chat", chat), ("Deleted automations", deleted)) if spent
    ]
    return table(["Id", "Spent on", "Credits"], [*(tuple(row.values()) for row in rows), *others])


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
    desk = policy.approvals_channel.words if policy.approvals_channel else None
    alive = {kind: await presence.alive(service, kind) for kind in PROCESSES}
    if as_json:
        return print_json(
            {**policy.model_dump(mode="json", exclude={"id"}), "approvals_channel": desk, "processes": alive}
        )
    return fields(
        [
            ("Everything paused", "yes" if policy.paused else "no"),
            ("Keys and roles", "off since a restore: see `daybook workspace confirm`" * policy.unconfirmed),
            ("Second approver", "on" if policy.second_approver else "off"),
            ("Approvals channel", desk or "none"),
            ("Editors delete", "on" if policy.editors_delete else "off"),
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
