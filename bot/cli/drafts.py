"""Drafts that wait for a decision."""

import click

from automations.drafts import approval, drafting
from automations.drafts.cards import draft_card
from automations.drafts.drafting import Proposal
from automations.model.definition.drafts import Draft
from automations.model.definition.parsing import Reading
from automations.people import members
from automations.store.context import Service
from bot.cli import records
from bot.cli.output import brief, fields, json_option, print_json, say, table
from bot.cli.session import OPERATOR, with_service
from bot.cli.specs import in_editor, report_saved

revision_option = click.option(
    "--revision", type=int, help="Refuse if the draft has changed since this revision, which you have read."
)


@click.group()
def draft() -> None:
    """List, read, edit, approve and reject drafts."""


@draft.command("list")
@click.option("--limit", type=click.IntRange(1), default=100, show_default=True)
@json_option
@with_service
async def list_(service: Service, limit: int, as_json: bool) -> None:
    """The drafts that you could approve, newest first."""
    rows = [records.draft_json(one) for one in await drafting.waiting_for(service, OPERATOR, limit=limit)]
    if as_json:
        return print_json(rows)
    lines = [(r["id"], r["name"], r["revision"], f"@{r['requester']}", brief(r["expires_at"])) for r in rows]
    return table(
        ["Id", "Name", "Revision", "Asked by", "Expires"], lines, empty="No draft is waiting for you."
    )


@draft.command()
@click.argument("id")
@json_option
@with_service
async def show(service: Service, id: str, as_json: bool) -> None:
    """Everything that approving it would approve."""
    _show(service, await _find(service, id), as_json)


@draft.command()
@click.argument("id")
@revision_option
@json_option
@with_service
async def approve(service: Service, id: str, revision: int | None, as_json: bool) -> None:
    """Save it, with you as its keeper. A draft that has been changed needs --revision."""
    report_saved(await approval.approve(service, OPERATOR, id, await _read(service, id, revision)), as_json)


@draft.command()
@click.argument("id")
@revision_option
@json_option
@with_service
async def reject(service: Service, id: str, revision: int | None, as_json: bool) -> None:
    """Turn it down."""
    rejected = await approval.reject(service, OPERATOR, id, revision or (await _find(service, id)).revision)
    return print_json(records.draft_json(rejected)) if as_json else say(f"{rejected.spec.name}: Rejected.")


@draft.command()
@click.argument("id")
@json_option
@with_service
async def edit(service: Service, id: str, as_json: bool) -> None:
    """Change it in $VISUAL or $EDITOR. It still has to be approved."""
    found = await _find(service, id)
    found.require_current(found.revision, service.clock())
    _show(service, await edit_draft(service, found) or found, as_json)


async def edit_draft(service: Service, found: Draft) -> Draft | None:
    async def save(reading: Reading) -> Draft:
        kept = found.assumed if reading.spec.schedule == found.spec.schedule else ()
        proposal = Proposal(reading.spec, reading.assumed or kept)
        return await approval.edit(service, OPERATOR, found.id, found.revision, proposal)

    return await in_editor(service, found.spec, found.timezone, save)


async def _find(service: Service, id: str) -> Draft:
    return await drafting.find(service, await members.member(service, OPERATOR), id)


async def _read(service: Service, id: str, revision: int | None) -> int:
    """The revision that the operator means. Only the first can go without saying."""
    current = (await _find(service, id)).revision
    if revision is None and current > 1:
        raise click.ClickException(
            f"That draft has been changed since it was made. Read it with `daybook draft show {id}`, "
            f"then approve it with --revision {current}."
        )
    return revision or 1


def _show(service: Service, found: Draft, as_json: bool) -> None:
    if as_json:
        return print_json(records.draft_json(found))
    card = draft_card(found, service.clock())
    rows = [(r.label, r.text if r.before is None else f"{r.text}\nWas: {r.before}") for r in card.rows]
    head = [
        ("Name", card.title),
        ("Draft", f"{found.id}, revision {found.revision}"),
        ("Status", card.status),
    ]
    return fields([*head, *rows, ("", "\n".join(card.footer))])
