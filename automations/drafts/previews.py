"""Preview: a trial of a draft's tasks on real material, with the rights of whoever asked for it."""

from automations.drafts import trials
from automations.drafts.trials import Trial
from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.model.workspace.members import Member
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid

STARTED = "Running a preview. It will come to you alone, and nothing is posted or saved."


async def start(service: Service, member: Member, draft: Draft, place: Place | None = None) -> Card:
    """`place` is this person's own, and by default their direct messages."""
    member.require("run")
    if not draft.previewable:
        faults = " ".join(problem.message for problem in draft.problems)
        raise Invalid(faults or "Only tasks that run in the cloud can be previewed.")

    async def work(tx: Transaction) -> None:
        await trials.queue(tx, (await trial_of(tx, draft, member.id)).but(place=place))

    await service.transact(work)
    return Card(title=draft.spec.name, status=STARTED)


async def of_change(tx: Transaction, draft: Draft, actor: str, place: Place) -> None:
    """Follow a change card with its preview, unless this person is still waiting for another preview."""
    if await tx.get(Trial, actor) is None:
        await trials.queue(tx, (await trial_of(tx, draft, actor)).but(place=place))


async def trial_of(tx: Transaction, draft: Draft, actor: str) -> Trial:
    run = trials.unsaved_run(draft, actor, tx.now)
    if saved := draft.target and await tx.get(Automation, draft.target.id):
        run = run.but(requester=saved.requester)  # who "me" is in its instructions, whoever changes them
    # Nobody has approved anything yet, so a tool that changes things is refused.
    run = run if run.spec.check else run.but(spec=run.spec.but(run_without_approvals=False))
    if basis := draft.basis and await tx.get(Run, draft.basis):
        period = {name: getattr(basis, name) for name in ("since", "due", "behind", "last_success")}
        return Trial(id=actor, run=run.but(**period), repeats=True)
    since = rules.first_period_start(run)
    return Trial(id=actor, run=run.but(since=since, last_success=since))
