"""Test, on a data check's card and in its form."""

from automations.drafts import approval, drafting, trials
from automations.drafts.drafting import Proposal
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import Spec
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place, privately
from automations.people import members
from automations.store.context import Service
from automations.support.errors import Invalid

STARTED = "Testing it. The result will come to you alone, and nothing is saved."


async def of_draft(service: Service, actor: str, id: str, revision: int, place: Place | None = None) -> Card:
    _, draft = await approval.open_draft(service, actor, id, revision, "edit")
    await start(service, actor, draft.spec, place)
    return Card(title=draft.spec.name, status=STARTED)


async def start(service: Service, actor: str, spec: Spec, place: Place | None = None) -> Draft:
    """It runs with the tester's own rights. Returns what was understood, with its rules' values today."""
    member = await members.allowed(service, actor, "run")
    if spec.check is None:
        raise Invalid("Only a data check can be tested.")
    # Nothing is posted or saved, so where the result would go does not matter yet.
    spec = spec.but(destinations=(), mentions=(), schedule=None, check=spec.check.but(save_to=None))
    draft = await drafting.compose(service, actor, Proposal(spec), privately(actor))
    if draft.problems:
        raise approval.Refused(draft.problems)

    trial = trials.Trial(id=actor, run=trials.unsaved_run(draft, member.id, service.clock()), place=place)
    await service.transact(lambda tx: trials.queue(tx, trial))
    return draft
