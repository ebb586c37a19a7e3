"""What only Owners see: spending, settings, roles, connectors, keys and the audit log."""

from typing import cast, get_args

from starlette.responses import Response

from automations.connections import connectors
from automations.manage import admin, handover, listing, spending
from automations.manage.quotes import removal, subject
from automations.model.messaging.places import Place, Ref
from automations.model.workspace import vendors
from automations.model.workspace.keys import Scope
from automations.model.workspace.members import ROLES
from automations.people import audit, keys, members, sessions
from automations.support.errors import Invalid
from bot.web.pages.entrance import key_card
from bot.web.visits import Visit, get, post

ENTRIES = 50
COSTLIEST = 8
SWITCHES = {
    "paused": (
        "Pause everything",
        "Nothing runs, by schedule or by hand. Each automation keeps its own status.",
    ),
    "second_approver": ("Second approval", "Nobody can approve their own automation or change."),
    "editors_delete": ("Editors can delete", "When this is off, only Owners can."),
}


def _person(visit: Visit) -> Ref | None:
    return Ref.model_validate(visit["person"]) if visit["person"].strip("@ ") else None


async def overview(visit: Visit) -> Response:
    service = visit.service
    return visit.page(
        "owners/workspace.html",
        months=await spending.by_month(service, visit.actor),
        statement=await spending.statement(service, visit.actor, limit=COSTLIEST),
        method=spending.METHOD,
        allowed=service.catalogue.plan.monthly_credits,
        policy=await members.policy(service),
        switches=SWITCHES,
        how=subject.HOW,
        question=removal.QUESTION,
    )


async def duplicates(visit: Visit) -> Response:
    """Only when asked, since it reads every automation."""
    groups = await admin.duplicated(visit.service, visit.actor)
    return visit.part("owners/workspace.html#duplicates", groups=groups)


async def set_policy(visit: Visit) -> Response:
    if visit["setting"] in SWITCHES:
        await admin.set_policy(visit.service, visit.actor, **{visit["setting"]: bool(visit["on"])})
    else:
        name = visit["approvals_channel"].strip("# ")
        place = Place(kind="channel", name=name) if name else None
        await admin.set_policy(visit.service, visit.actor, approvals_channel=place)
    return visit.done("Saved.")


async def set_cap(visit: Visit) -> Response:
    await admin.set_policy(visit.service, visit.actor, monthly_cap=visit["monthly_cap"])
    return visit.done("Saved.")


async def hand_over(visit: Visit) -> Response:
    people = (listing.person_typed(visit[name]) for name in ("person", "successor"))
    return visit.done((await handover.hand_over(visit.service, visit.actor, *people)).status)


async def quotes(visit: Visit) -> Response:
    found = await (removal.remove if visit["remove"] else removal.find)(
        visit.service, visit.actor, visit["what"]
    )
    return visit.part("owners/workspace.html#quotes", found=found)


async def people(visit: Visit) -> Response:
    return visit.page(
        "owners/people.html",
        granted=await admin.granted(visit.service, visit.actor),
        sessions=(await sessions.listed(visit.service, visit.actor, everyone=True))[: 2 * ENTRIES],
        roles=ROLES[::-1],
        how=handover.HOW,
    )


async def set_role(visit: Visit) -> Response:
    if (who := _person(visit)) is None or visit["role"] not in ROLES:
        raise Invalid("Name a person, and choose a role.", field="person")
    member = await admin.set_role(visit.service, visit.actor, who, visit["role"])
    return visit.done(f"The role of @{member.name} is now: {member.role.title()}.")


async def connections(visit: Visit) -> Response:
    held = await keys.listed(visit.service, visit.actor)
    found = await connectors.listed(visit.service, visit.actor)
    offered = [one for one in vendors.VENDORS if all(one.name.casefold() != other.id for other in found)]
    return visit.page("owners/connections.html", keys=held, connectors=found, offered=offered)


async def create_key(visit: Visit) -> Response:
    if visit["scope"] not in get_args(Scope):
        raise Invalid("Choose what the key may do.", field="scope")
    scope = cast(Scope, visit["scope"])
    key, text = await keys.create(visit.service, visit.actor, scope, who=_person(visit), label=visit["label"])
    return visit.done(key_card(text) if text else f"@{key.member.label} has been told to collect it.")


async def revoke_key(visit: Visit) -> Response:
    return visit.done(f"Revoked {(await keys.revoke(visit.service, visit.actor, visit['key'])).id}.")


async def audit_log(visit: Visit) -> Response:
    offset = visit.number("from")
    found = await audit.entries(visit.service, visit.actor, offset=offset, limit=ENTRIES + 1)
    return visit.page(
        "owners/audit.html", entries=found[:ENTRIES], offset=offset, size=ENTRIES, older=found[ENTRIES:]
    )


ROUTES = [
    get("/owners", overview),
    post("/owners/duplicates", duplicates),
    post("/owners/policy", set_policy),
    post("/owners/cap", set_cap),
    post("/owners/handover", hand_over),
    post("/owners/quotes", quotes),
    get("/owners/people", people),
    post("/owners/role", set_role),
    get("/owners/connections", connections),
    post("/owners/keys", create_key),
    post("/owners/keys/revoke", revoke_key),
    get("/owners/audit", audit_log),
]
