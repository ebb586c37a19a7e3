"""What each button on a card does, whichever door it is pressed in."""

from automations.automation import Automation
from automations.cards import controls as cards
from automations.cards.card import Card
from automations.drafts import Draft
from automations.errors import Invalid
from automations.service import admin, approval, browsing, connector_admin, controls
from automations.service.context import Service

UNKNOWN = "That button is not one that Daybook knows."


def draft_and_revision(value: str) -> tuple[str, int]:
    id, _, revision = value.partition(":")
    if not revision.isdecimal():
        raise Invalid(UNKNOWN)
    return id, int(revision)


async def press(service: Service, actor: str, action: str, value: str) -> Card | None:
    """Returns what to tell the person who pressed, or None where the card itself changes to say it."""
    match action:
        case "approve":
            await approval.approve(service, actor, *draft_and_revision(value))
            return None
        case "reject":
            await approval.reject(service, actor, *draft_and_revision(value))
            return None
        case "approve_call":
            await connector_admin.approve_call(service, actor, value)
            return None
        case "reject_call":
            await connector_admin.reject_call(service, actor, value)
            return None
        case "run":
            run = await controls.run_now(service, actor, value)
            return cards.started_card(run, await browsing.automation(service, actor, value))
        case "cancel":
            return cards.cancelled_card(await controls.cancel(service, actor, value))
        case "resend":
            id, _, delivery = value.partition(":")
            return cards.resent_card(await controls.resend(service, actor, id, delivery=delivery or None))
        case "pause":
            return cards.status_card(await controls.pause(service, actor, value))
        case "resume":
            return cards.status_card(await controls.resume(service, actor, value))
        case "archive":
            return cards.status_card(await controls.archive(service, actor, value))
        case "schedule_on" | "schedule_off":
            return cards.status_card(
                await controls.switch_schedule(service, actor, value, on=action == "schedule_on")
            )
        case "take_over":
            return _saved(await approval.take_over(service, actor, value))
        case "restore":
            return _saved(await approval.restore(service, actor, *draft_and_revision(value)))
        case "delete":
            return cards.deleted_card(await admin.delete(service, actor, value))
        case _:
            raise Invalid(UNKNOWN)


def _saved(saved: Automation | Draft) -> Card:
    return cards.saved_card(saved) if isinstance(saved, Automation) else cards.offered_card(saved)
