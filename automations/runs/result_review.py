"""Deciding on a result that waits for review. Each decision is one commit, and only the first counts."""

from automations.model.definition import automation as rules
from automations.model.execution import evidence
from automations.model.execution.runs import Run
from automations.model.workspace.members import Member
from automations.people import audit, members
from automations.runs import browsing, engine
from automations.runs.cards.reviews import decided_card
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Forbidden, Invalid, Stale

MAX_EDITED = 50_000  # characters; at three bytes each, a Slack form still holds them


async def waiting(service: Service, actor: str, id: str) -> tuple[Member, Run]:
    member = await members.allowed(service, actor, "approve")
    run = _undecided(await browsing.find_run(service, member, id))
    if not run.reviewed_by(member.id):
        raise Forbidden("Only whoever asked for this automation or approved it can review its results.")
    return member, run


def editable(run: Run) -> str:
    """Its text with each citation as a bare number, which `post` makes a link again."""
    text = evidence.numbered(run.output or "")
    _require_size(text)
    return text


async def post(service: Service, actor: str, id: str, text: str | None = None) -> Run:
    """Save its notes and send it, with `text` in place of what the model wrote if that is given."""
    member, found = await waiting(service, actor, id)
    edited = None
    if text is not None and text.strip() != evidence.numbered(found.output or "").strip():
        if not text.strip():
            raise Invalid("The text is empty. To send nothing, use Discard.")
        _require_size(text)
        edited = evidence.linked(text.strip(), found.cited)

    async def work(tx: Transaction) -> Run:
        run = await _decided(tx, found, member, status="posted", text=edited)
        automation = await engine.stored(tx, run.automation)
        tx.put(run := engine.released(tx, run, automation))
        return run

    return await service.transact(work)


async def discard(service: Service, actor: str, id: str) -> Run:
    member, found = await waiting(service, actor, id)
    return await service.transact(lambda tx: _decided(tx, found, member, status="discarded"))


async def _decided(
    tx: Transaction, found: Run, member: Member, *, status: str, text: str | None = None
) -> Run:
    automation = await engine.stored(tx, found.automation)
    run = _undecided(await tx.get(Run, found.id) or found)
    assert run.review
    tx.put(run := run.but(review=run.review.but(status=status, by=member.ref, text=text)))
    if automation.summary == rules.summary_of(found):
        tx.put(rules.summarising(automation, run))
    what = f"{run.spec.name}, run {run.id}"
    audit.log(
        tx, member.ref, f"edited and {status}" if text else status, run.automation, what, run.reach.private_to
    )
    outbox.tell_reviewers(tx, run, decided_card(run))
    return run


def _undecided(run: Run) -> Run:
    if run.review is None:
        raise Stale("That run has no result that waits for review.")
    if not run.in_review:
        raise Stale(f"That result has been decided on: {run.review.words}. Nothing more was sent.")
    return run


def _require_size(text: str) -> None:
    if len(text) > MAX_EDITED:
        raise Invalid(f"An edited result can have {MAX_EDITED:,} characters, and this has {len(text):,}.")
