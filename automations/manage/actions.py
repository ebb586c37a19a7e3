"""What each button on a card does, whichever door it is pressed in."""

from datetime import timedelta

from automations.checks import reporting, uploads
from automations.connections import connector_admin, connector_approval
from automations.drafts import approval, check_trials, drafting, previews
from automations.drafts.drafting import Proposal
from automations.manage import admin, breaks, controls, handover, note_actions, people_actions
from automations.manage.cards import breaks as break_cards
from automations.manage.cards import controls as cards
from automations.manage.remedies import REMEDIES, allowing
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import Place, Ref
from automations.runs import browsing, items, result_review, webhooks
from automations.runs.cards import checks, results, reviews
from automations.store.context import Service
from automations.support.errors import Invalid

DOUBLE_CLICK = timedelta(seconds=5)  # also covers a second press by someone who saw no answer yet
UNKNOWN = "That button no longer works. Ask Daybook for it in words, or use the automation's page."


def draft_and_revision(value: str) -> tuple[str, int]:
    id, _, revision = value.partition(":")
    if not revision.isdecimal():
        raise Invalid(UNKNOWN)
    return id, int(revision)


async def press(
    service: Service,
    actor: str,
    action: str,
    value: str,
    *,
    card: str | None = None,
    place: Place | None = None,
) -> Card | None:
    """Returns what to tell the person who pressed, or None where the card itself changes to say it.

    A door where buttons are clicked names the `card`, so that a double click starts one run. The outcome of a
    test or a preview goes to `place`, which has to be this person's own, or else to their direct messages.
    """
    match action:
        case "approve":
            await approval.approve(service, actor, *draft_and_revision(value))
            return None
        case "reject":
            await approval.reject(service, actor, *draft_and_revision(value))
            return None
        case "details":
            kind, _, id = value.partition(":")
            if kind == "run":
                return results.details_card(await browsing.run(service, actor, id))
            return await drafting.details(service, actor, id)
        case "approve_call":
            await connector_approval.approve_call(service, actor, value)
            return None
        case "reject_call":
            await connector_approval.reject_call(service, actor, value)
            return None
        case "connect":
            return await connector_admin.press_connect(service, actor, value)
        case "run":
            run = await controls.run_now(service, actor, value, request=card, within=DOUBLE_CLICK)
            return cards.started_card(run, await browsing.automation(service, actor, value))
        case "cancel":
            return cards.cancelled_card(await controls.cancel(service, actor, value))
        case "resend":
            id, _, delivery = value.partition(":")
            return cards.resent_card(await controls.resend(service, actor, id, delivery=delivery or None))
        case "preview":
            return await previews.start(
                service, *await approval.open_draft(service, actor, *draft_and_revision(value), "run"), place
            )
        case "post":
            return _unless_shown(await result_review.post(service, actor, value), actor)
        case "discard":
            return _unless_shown(await result_review.discard(service, actor, value), actor)
        case "review":
            return reviews.review_card((await result_review.waiting(service, actor, value))[1])
        case "remedy":
            return cards.outcome_card(await _remedied(service, actor, value))
        case "allow":
            run = await browsing.run(service, actor, value)
            proposal = Proposal(allowing(run), target=run.automation, version=run.version)
            return cards.outcome_card(await approval.submit(service, actor, proposal))
        case "confirm_restore":
            await admin.set_policy(service, actor, unconfirmed=False)
            return Card(status="Keys and roles are on again.")
        case "resume_everything":
            await admin.set_policy(service, actor, paused=False)
            return Card(status="Everything is resumed. Each automation keeps its own status.")
        case "pause":
            id, _, when = value.partition(":")
            if when:
                return break_cards.paused_card(await breaks.pause_until(service, actor, id, when))
            return cards.status_card(await controls.pause(service, actor, id))
        case "skip":
            id, _, when = value.partition(":")
            return break_cards.skipped_card(await breaks.skip(service, actor, id, when))
        case "undo_skip":
            id, _, skip = value.partition(":")
            return cards.status_card(await breaks.undo_skip(service, actor, id, skip))
        case "resume":
            return cards.status_card(await controls.resume(service, actor, value))
        case "archive":
            return cards.status_card(await controls.archive(service, actor, value))
        case "schedule_on" | "schedule_off":
            return cards.status_card(
                await controls.switch_schedule(service, actor, value, on=action == "schedule_on")
            )
        case "take_over":
            return cards.outcome_card(await approval.take_over(service, actor, value))
        case "take_all" if value:
            return await handover.hand_over(service, actor, Ref(id=value), Ref(id=actor))
        case "restore":
            return cards.outcome_card(await approval.restore(service, actor, *draft_and_revision(value)))
        case "webhook" | "rotate":
            return (await webhooks.access(service, actor, value, rotate=action == "rotate")).card
        case "delete":
            return cards.deleted_card(await admin.delete(service, actor, value))
        case "test":
            return await check_trials.of_draft(service, actor, *draft_and_revision(value), place)
        case "add_dataset":
            return await uploads.as_dataset(service, actor, value)
        case "document_as_dataset":
            return await uploads.document_as_dataset(service, actor, value)
        case "add_template":
            return await uploads.as_template(service, actor, value)
        case _ if action in note_actions.PRESSES:
            return await note_actions.PRESSES[action](service, actor, value)
        case _ if action in people_actions.PRESSES:
            return await people_actions.PRESSES[action](service, actor, value)
        case "items":
            id, _, start = value.partition(":")
            return await items.as_card(service, actor, id, int(start[:6]) if start.isdecimal() else 0)
        case _ if action in items.MARKS:
            id, _, key = value.partition(":")
            return await items.MARKS[action](service, actor, id, key)
        case _:
            id, _, part = value.partition(":")
            return await _about_a_report(service, actor, action, id, part)


async def _about_a_report(service: Service, actor: str, action: str, run: str, part: str) -> Card:
    """`part` is a step's id."""
    match action:
        case "render":
            return await reporting.press_render(service, actor, run)
        case "evidence" if part:
            opened = await reporting.opened(service, actor, run, part)
            return checks.step_card(opened.run, opened.step, opened.evidence)
        case "evidence":
            return checks.trail_card(await browsing.run(service, actor, run))
        case "csv":
            return await reporting.send_csv(service, actor, run, part)
        case _:
            raise Invalid(UNKNOWN)


def _unless_shown(run: Run, actor: str) -> Card | None:
    """The answer to a press, or None for a reviewer, whose own card changes to say it."""
    return None if run.review and actor in run.review.reviewers else reviews.decided_card(run)


async def _remedied(service: Service, actor: str, value: str) -> Automation | Draft:
    which, _, name = value.rpartition(":")
    id, version = draft_and_revision(which)
    if name not in REMEDIES:
        raise Invalid(UNKNOWN)
    spec = REMEDIES[name].changed((await browsing.automation(service, actor, id)).spec, actor)
    return await approval.submit(service, actor, Proposal(spec, target=id, version=version))
