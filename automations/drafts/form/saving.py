"""Filling a form from what is stored, and saving it."""

from automations.drafts import approval, drafting
from automations.drafts.drafting import Proposal
from automations.drafts.form.state import FormState
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.definition.parsing import Reading
from automations.model.messaging.places import Place
from automations.people import members
from automations.runs import browsing
from automations.store.context import Service


async def load_latest(service: Service, actor: str, form: FormState) -> None:
    """Replace what the form holds with its automation or draft as that is now."""
    if form.purpose == "edit":
        return form.fill(await browsing.automation(service, actor, form.subject), service.clock())
    member = await members.allowed(service, actor, "ask")
    return form.fill(await drafting.find(service, member, form.subject), service.clock())


def proposal_of(form: FormState, reading: Reading) -> Proposal:
    if form.purpose != "edit":
        return Proposal(reading.spec, reading.assumed)
    return Proposal(reading.spec, reading.assumed, target=form.subject, version=form.version)


async def save(
    service: Service, actor: str, form: FormState, reading: Reading, place: Place | None = None
) -> Automation | Draft:
    """A draft stays a draft. Anything else becomes one, with its card at `place`, only if it needs approval."""
    if form.purpose == "draft":
        return await approval.edit(service, actor, form.subject, form.version, proposal_of(form, reading))
    return await approval.submit(service, actor, proposal_of(form, reading), place)
