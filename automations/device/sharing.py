"""Shared device automations. Each is an ordinary automation in the device lane, which the cloud never fires."""

from typing import Any

from automations.device.messages import Offer, Published, Shared
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.definition import device_lane
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.definition.parsing import read_spec
from automations.people import members
from automations.runs import browsing
from automations.store import indexes
from automations.store.context import Service
from automations.support.errors import Invalid


async def offer(service: Service, actor: str) -> Offer:
    """The automations that this person's devices may switch on. A paused or archived one is left out."""
    member = await members.allowed(service, actor, "view")
    ids = [id for _, id in await service.store.listed(indexes.automations("device"))]
    shared = [
        Shared(
            id=one.id,
            version=one.version,
            by=one.keeper.label,
            spec=one.spec.model_dump(mode="json", exclude_defaults=True),
        )
        for one in await service.store.get_many(Automation, ids)
        if one.status == "active" and await browsing.visible(service, member, one)
    ]
    return Offer(member=member.name, automations=tuple(shared))


async def share(
    service: Service, actor: str, spec: dict[str, Any], id: str | None = None, version: int | None = None
) -> Published:
    """Save it, or offer it as a card where approval is needed. `id` and `version` name what it replaces."""
    member = await members.allowed(service, actor, "ask")
    reading = read_spec({**spec, "lane": "device"}, zone=member.timezone, now=service.clock())
    before = await _standing(service, actor, id) if id else None
    proposal = Proposal(reading.spec, reading.assumed, target=before.id if before else None, version=version)
    saved = await approval.submit(service, actor, proposal)
    if isinstance(saved, Draft):
        return Published(
            id=before.id if before else saved.id,
            version=before and before.version,
            status="waiting_for_approval",
        )
    if saved.status == "archived":
        await controls.resume(service, actor, saved.id)
    return Published(id=saved.id, version=saved.version, status="shared")


async def withdraw(service: Service, actor: str, id: str) -> Published:
    """Archive it, or reject its card if that is still open."""
    await members.allowed(service, actor, "ask")
    if before := await _standing(service, actor, id):
        await controls.archive(service, actor, before.id)
        return Published(id=before.id, version=before.version, status="withdrawn")
    if (draft := await service.store.get(Draft, id)) and draft.status == "open":
        await approval.reject(service, actor, id, draft.revision)
    return Published(id=id, version=None, status="withdrawn")


async def _standing(service: Service, actor: str, id: str) -> Automation | None:
    """What an id from `Published` has become. None if it was deleted, or never approved."""
    draft = await service.store.get(Draft, id)
    id = (draft and draft.automation) or id
    if await service.store.get(Automation, id) is None:
        return None
    found = await browsing.automation(service, actor, id)
    if found.spec.lane != "device":
        raise Invalid(f'"{found.name}" runs in the cloud. {device_lane.FIXED}')
    return found
