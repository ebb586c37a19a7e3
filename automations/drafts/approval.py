"""Deciding on drafts, and saving from a form or a file. No model is involved, and each decision is one commit."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from automations.connections import connector_offers
from automations.drafts import drafting, references, replays, saving
from automations.drafts.drafting import Proposal
from automations.drafts.resolving import resolve
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft, Problem
from automations.model.messaging.places import Place, privately
from automations.model.workspace.members import Action, Member
from automations.people import audit, members
from automations.runs import browsing
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Forbidden, Invalid, NotFound, Stale


class Refused(Invalid):
    """A spec that cannot be saved, with each problem beside its field."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        super().__init__(" ".join(problem.message for problem in problems), field=problems[0].field)
        self.problems = problems


async def approve(service: Service, actor: str, id: str, revision: int) -> Automation:
    """Everything is checked again with the approver's own rights, because they become the keeper."""
    approver, draft = await open_draft(service, actor, id, revision, "approve")
    approver.require("approve")
    if (await members.policy(service)).second_approver and actor in (draft.requester.id, draft.author.id):
        raise Forbidden("This workspace needs a second person's approval. Ask another Editor to approve it.")
    requester = await members.member(service, draft.requester.id)
    before = await service.store.get(Automation, draft.target.id) if draft.target else None
    resolved = await resolve(service, draft.spec, [requester, approver], before)
    if resolved.problems:
        raise Refused(resolved.problems)
    current = draft.but(spec=resolved.spec, reach=resolved.reach, problems=(), warnings=resolved.warnings)
    unshown = draft.reach.unapproved(resolved.reach.widenings)

    async def work(tx: Transaction) -> Automation | None:
        await _still_current(tx, draft)
        if unshown:
            drafting.show(tx, current.but(revision=revision + 1))
            return None
        automation = await saving.install(service, tx, current, approver)
        audit.log(tx, approver.ref, "approved", id, draft.spec.name, current.private_to)
        drafting.show(tx, current.but(status="approved", decided_by=approver.ref, automation=automation.id))
        return automation

    if automation := await service.transact(work):
        return automation
    raise Stale(f"Nothing was saved, because the card did not show this: {unshown[0].words} It does now.")


async def reject(service: Service, actor: str, id: str, revision: int) -> Draft:
    member, draft = await open_draft(service, actor, id, revision, "approve")

    async def work(tx: Transaction) -> Draft:
        await _still_current(tx, draft)
        audit.log(tx, member.ref, "rejected", id, draft.spec.name, draft.private_to)
        drafting.show(tx, rejected := draft.but(status="rejected", decided_by=member.ref))
        return rejected

    return await service.transact(work)


async def edit(service: Service, actor: str, id: str, revision: int, proposal: Proposal) -> Draft:
    """Change an open draft from a form. Its card is updated, and still has to be approved."""
    member, before = await open_draft(service, actor, id, revision, "edit")
    proposal = _with_standing_defaults(proposal, before)
    proposal = replace(proposal, spec=await references.taken_in(service, actor, proposal.spec, before.spec))
    draft = await drafting.compose(service, actor, proposal, before.places[0], replacing=before)
    await _require_sound(service, draft, _undeliverable(draft, proposal, before))
    here, *elsewhere = draft.places
    added = {circle for circle in draft.private_to if not circle.startswith("@")} - {
        here.id,
        *before.private_to,
    }
    if added and here.kind == "channel":
        # What was typed in a form was not said in that channel, where not everyone may see it.
        draft = draft.but(places=(privately(actor), *elsewhere))
    draft = await replays.added(service, draft.but(card=before.card, edited_by=member.ref))
    await service.transact(lambda tx: drafting.offer(tx, draft))
    return draft


async def submit(
    service: Service, actor: str, proposal: Proposal, place: Place | None = None, *, typed: bool = True
) -> Automation | Draft:
    """Save a spec at once if the actor may, and otherwise offer it as a card at `place` (their DM by default)."""
    draft = await prepare(service, actor, proposal, place, typed=typed)
    if draft.needs_another or draft.reach.widenings:  # otherwise there is no card
        draft = await replays.added(service, draft)
    (saved,) = await commit(service, actor, [draft])
    return saved


async def prepare(
    service: Service, actor: str, proposal: Proposal, place: Place | None = None, *, typed: bool = True
) -> Draft:
    """Unless it is `typed`, it was saved before, and the names in its instructions were settled then."""
    if typed and references.names_any(proposal.spec):
        saved = await browsing.automation(service, actor, proposal.target) if proposal.target else None
        spec = await references.taken_in(service, actor, proposal.spec, saved.spec if saved else None)
        proposal = replace(proposal, spec=spec)
    draft = await drafting.compose(service, actor, proposal, place or privately(actor))
    await _require_sound(service, draft, _undeliverable(draft, proposal) if typed else ())
    return draft


async def commit(service: Service, actor: str, prepared: Sequence[Draft]) -> list[Automation | Draft]:
    """Save all of these, or none. One that needs another person, or reaches a wider audience, becomes a card."""
    member = await members.allowed(service, actor, "ask")

    async def work(tx: Transaction) -> list[Automation | Draft]:
        await tx.fetch(
            *(layout.record_key(Automation, draft.target.id) for draft in prepared if draft.target)
        )
        saved: list[Automation | Draft] = []
        for draft in prepared:
            before = await tx.get(Automation, draft.target.id) if draft.target else None
            wider = before.reach.unapproved(draft.reach.widenings) if before else draft.reach.widenings
            if draft.needs_another or wider:
                await drafting.offer(tx, draft)
                saved.append(draft)
            else:
                saved.append(await saving.install(service, tx, draft, member))
        return saved

    return await service.transact(work)


async def restore(service: Service, actor: str, name: str, number: int) -> Automation | Draft:
    """Save an earlier version's spec as the next version."""
    automation = await browsing.automation(service, actor, name)
    for version in await browsing.versions(service, actor, automation.id):
        if version.number == number:
            return await submit(service, actor, Proposal(version.spec, target=automation.id), typed=False)
    raise NotFound(f'"{automation.name}" has no version {number}.')


async def take_over(service: Service, actor: str, name: str) -> Automation | Draft:
    """Become its keeper, by saving the same spec with one's own rights."""
    automation = await browsing.find(service, await members.allowed(service, actor, "edit"), name)
    return await submit(
        service, actor, Proposal(automation.spec, target=automation.id, version=automation.version)
    )


async def open_draft(
    service: Service, actor: str, id: str, revision: int, action: Action
) -> tuple[Member, Draft]:
    """A draft that is still open at this revision. Its requester may edit or withdraw it with any role."""
    member = await members.allowed(service, actor, "ask")
    draft = await drafting.find(service, member, id)
    if actor != draft.requester.id:
        member.require(action)
    draft.require_current(revision, service.clock())
    return member, draft


async def _require_sound(service: Service, draft: Draft, more: Iterable[Problem]) -> None:
    """No card will wait for a connector that is missing, so the refusal says how it gets connected."""
    problems = [*draft.problems, *more]
    for number, problem in enumerate(problems):
        if problem.connector:
            how = await connector_offers.instead_of_card(service, draft, problem.connector)
            problems[number] = problem.but(message=how)
    if problems:
        raise Refused(problems)


def _undeliverable(draft: Draft, proposal: Proposal, before: Draft | None = None) -> Iterator[Problem]:
    """Charts and files that its instructions newly ask for in vain. Those of earlier specs are only warned of."""
    earlier = {task.undeliverable for one in (draft.target, before) if one for task in one.spec.tasks}
    for number, task in enumerate(draft.spec.tasks if draft.spec.lane == "cloud" else ()):
        # A file may have been written for release 0.1.0, which had no queries and took any instruction.
        old = proposal.from_file and not task.queries
        if (why := task.undeliverable) and why not in earlier and not old:
            yield Problem(field=f"tasks.{number}.instruction", message=why)


def _with_standing_defaults(proposal: Proposal, before: Draft) -> Proposal:
    """A card goes on saying what was assumed for as long as that part of the spec is left alone."""
    old, new = ((spec.destinations, spec.saves_to, spec.check) for spec in (before.spec, proposal.spec))
    return replace(
        proposal,
        assumed=[line for line in proposal.assumed if line not in before.defaults],
        defaults=before.defaults if old == new else (),
    )


async def _still_current(tx: Transaction, draft: Draft) -> None:
    stored = await tx.get(Draft, draft.id)
    if stored is None:
        raise NotFound(drafting.NO_DRAFT)
    stored.require_current(draft.revision, tx.now)
