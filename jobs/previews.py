"""Carries out a preview: a run's tasks in order, with one try each, and none of a run's effects."""

from contextlib import suppress

from agent.meter import Meter
from agent.task.graph import TaskAgent
from automations.drafts import replays, trials
from automations.drafts.trials import Trial
from automations.model.execution import progress
from automations.model.execution.progress import Began, Done
from automations.model.execution.runs import Hold, Run
from automations.model.messaging.card import Card, Row
from automations.model.messaging.words import moment
from automations.people import access
from automations.people.charges import Bill
from automations.people.credits import CHAT
from automations.runs import tracked
from automations.runs.cards.results import result_card
from automations.store.context import Service
from automations.support.errors import Failure

UNSAVED = "A preview: nothing was posted or saved."
SENT_PRIVATELY = "The preview is in your direct messages, because it may not be shown here yet."


async def preview(service: Service, agent: TaskAgent, trial: Trial) -> tuple[Run, Card]:
    run, replay = await _performed(service, agent, trial, trial.run), None
    status = f"On the same period as the result of {moment(run.due, run.zone)}" if trial.repeats else ""
    if not trial.repeats:
        with suppress(Failure):
            replay = await replays.of_run(service, run)
    if run.quiet and not run.usage.model_calls and replay and replay.busy:
        # "Nothing new" on a Sunday would show nothing of what is being approved.
        since, due = replay.busy
        run = await _performed(service, agent, trial, trial.run.but(since=since, due=due, last_success=since))
        status = f"There is nothing new just now, so this is the run of {moment(due, run.zone)}"
    card = result_card(run)
    files = [f"It would attach {file.name}" for file in card.files]
    return run, card.but(
        status=". ".join(filter(None, [status, card.status])),
        mentions=(),
        rows=(Row(label="Replay", text=replay.words),) if replay else (),
        markdown=_silence(run) if run.quiet else card.markdown,
        files=(),
        buttons=(),
        about=None,
        footer=(*card.footer, *files, UNSAVED),
    )


async def show(service: Service, trial: Trial, card: Card) -> None:
    """A preview follows its change card into a channel only if nothing in it waits for approval or review."""
    place, aside = trial.place, None
    if place and place.kind == "channel":
        shown = False
        with suppress(Failure):
            shown = not trial.run.spec.review_before_posting and await access.needs_no_approval(
                service, trial.run, place
            )
        aside = None if shown else Card(status=SENT_PRIVATELY)
    await trials.finish(service, trial, card, charge=False, instead=aside)


async def _performed(service: Service, agent: TaskAgent, trial: Trial, run: Run) -> Run:
    run = run.but(status="running", started_at=service.clock())
    while not run.finished:
        run, _ = progress.advance(run, Began(Hold(credits=0, month="")), service.clock())
        if run.task.needs_model:
            await trials.fund(service, trial)
        meter = Meter(run.usage, Bill(service, CHAT, trial.id))
        result = tracked.previewed(run, await agent.perform(run, meter))
        await trials.settle(service, trial, charge=bool(meter.usage.model_calls), files=result.files)
        run, _ = progress.advance(run, Done(result, meter.usage), service.clock())
    return run


def _silence(run: Run) -> str:
    if run.spec.trigger and not run.usage.model_calls:
        return "It works on whatever sets it off, and a preview has nothing of that kind to give it."
    if any(task.raise_after_minutes for task in run.spec.tasks):
        return "No item from this period has waited long enough, so it would raise none yet."
    why = "Its condition is not met" if any(one.met is False for one in run.results) else "Nothing is new"
    return f"{why}, so it would {'say only that' if run.spec.say_nothing_new else 'post nothing'}."
