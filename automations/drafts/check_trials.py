"""Test, on a data check's card and in its form, and of any spec for a caller who waits for the outcome."""

import asyncio
from collections.abc import Awaitable, Callable

from automations.drafts import approval, drafting, previews, trials
from automations.drafts.drafting import Proposal
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import Spec
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place, privately
from automations.people import members
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid

POLL_SECONDS = 0.1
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
    draft = await _unposted(service, actor, spec)
    trial = trials.Trial(id=actor, run=trials.unsaved_run(draft, member.id, service.clock()), place=place)
    await service.transact(lambda tx: trials.queue(tx, trial))
    return draft


async def outcome(service: Service, actor: str, spec: Spec, carry_out: Callable[[], Awaitable[None]]) -> Card:
    """Of a check's Test or a preview of tasks. `carry_out` is called once the trial is queued."""
    member = await members.allowed(service, actor, "run")
    if spec.lane != "cloud":
        raise Invalid("Only what runs in the cloud can be tested here.")
    draft = await _unposted(service, actor, spec)

    async def work(tx: Transaction) -> str:
        trial = (await previews.trial_of(tx, draft, member.id)).but(awaited=True)
        await trials.queue(tx, trial)
        return trial.run.id

    id = await service.transact(work)
    await carry_out()
    while (waiting := await service.store.get(trials.Trial, member.id)) and waiting.run.id == id:  # noqa: ASYNC110
        await asyncio.sleep(POLL_SECONDS)
    if (found := await service.store.get(trials.Outcome, id)) is None:
        raise Failure(
            "Nothing is running that could carry out the test. Start `daybook serve`, and try again."
        )
    return found.card


async def _unposted(service: Service, actor: str, spec: Spec) -> Draft:
    """The spec as a trial runs it. Nothing is posted or saved, so its destinations do not matter yet."""
    spec = spec.but(destinations=(), mentions=(), tasks=tuple(task.but(save_to=None) for task in spec.tasks))
    if spec.check:
        spec = spec.but(schedule=None, check=spec.check.but(save_to=None))
    draft = await drafting.compose(service, actor, Proposal(spec), privately(actor))
    if draft.problems:
        raise approval.Refused(draft.problems)
    return draft
