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
from bot.web.page_requests import PageRequest, get, post
from bot.web.pages.entrance import key_card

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


def _person(request: PageRequest) -> Ref | None:
    return Ref.model_validate(request["person"]) if request["person"].strip("@ ") else None


async def overview(request: PageRequest) -> Response:
    service = request.service
    return request.page(
        "owners/workspace.html",
        months=await spending.by_month(service, request.actor),
        statement=await spending.statement(service, request.actor, limit=COSTLIEST),
        method=spending.METHOD,
        allowed=service.catalogue.plan.monthly_credits,
        policy=await members.policy(service),
        switches=SWITCHES,
        how=subject.HOW,
        question=removal.QUESTION,
    )


async def duplicates(request: PageRequest) -> Response:
    """Only when asked, since it reads every automation."""
    groups = await admin.duplicated(request.service, request.actor)
    return request.part("owners/workspace.html#duplicates", groups=groups)


async def set_policy(request: PageRequest) -> Response:
    if request["setting"] in SWITCHES:
        await admin.set_policy(request.service, request.actor, **{request["setting"]: bool(request["on"])})
    else:
        name = request["approvals_channel"].strip("# ")
        place = Place(kind="channel", name=name) if name else None
        await admin.set_policy(request.service, request.actor, approvals_channel=place)
    return request.done("Saved.")


async def set_cap(request: PageRequest) -> Response:
    await admin.set_policy(request.service, request.actor, monthly_cap=request["monthly_cap"])
    return request.done("Saved.")


async def hand_over(request: PageRequest) -> Response:
    people = (listing.person_typed(request[name]) for name in ("person", "successor"))
    return request.done((await handover.hand_over(request.service, request.actor, *people)).status)


async def quotes(request: PageRequest) -> Response:
    found = await (removal.remove if request["remove"] else removal.find)(
        request.service, request.actor, request["what"]
    )
    return request.part("owners/workspace.html#quotes", found=found)


async def people(request: PageRequest) -> Response:
    return request.page(
        "owners/people.html",
        granted=await admin.granted(request.service, request.actor),
        sessions=(await sessions.listed(request.service, request.actor, everyone=True))[: 2 * ENTRIES],
        roles=ROLES[::-1],
        how=handover.HOW,
    )


async def set_role(request: PageRequest) -> Response:
    if (who := _person(request)) is None or request["role"] not in ROLES:
        raise Invalid("Name a person, and choose a role.", field="person")
    member = await admin.set_role(request.service, request.actor, who, request["role"])
    return request.done(f"The role of @{member.name} is now: {member.role.title()}.")


async def connections(request: PageRequest) -> Response:
    held = await keys.listed(request.service, request.actor)
    found = await connectors.listed(request.service, request.actor)
    offered = [one for one in vendors.VENDORS if all(one.name.casefold() != other.id for other in found)]
    return request.page("owners/connections.html", keys=held, connectors=found, offered=offered)


async def create_key(request: PageRequest) -> Response:
    if request["scope"] not in get_args(Scope):
        raise Invalid("Choose what the key may do.", field="scope")
    scope = cast(Scope, request["scope"])
    key, text = await keys.create(
        request.service, request.actor, scope, who=_person(request), label=request["label"]
    )
    return request.done(key_card(text) if text else f"@{key.member.label} has been told to collect it.")


async def revoke_key(request: PageRequest) -> Response:
    return request.done(f"Revoked {(await keys.revoke(request.service, request.actor, request['key'])).id}.")


async def audit_log(request: PageRequest) -> Response:
    offset = request.number("from")
    found = await audit.entries(request.service, request.actor, offset=offset, limit=ENTRIES + 1)
    return request.page(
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
