"""The tools for an automation's rotation, answers and direct messages."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from automations.asking import overview, recipients, rotations
from automations.asking.recipients import Choice
from bot.mcp.door import READS, Door, writes
from bot.mcp.reading import Id, Which
from bot.people_views import answers_json, rotation_json


class People(BaseModel):
    rotation: dict[str, Any] | None = Field(description="Whose turn it is, and the coming turns")
    answers: list[dict[str, Any]] = Field(description="To its latest question, with those who gave none")
    subscribed: bool
    opted_out: bool


def offer_people(door: Door) -> None:
    service = door.service

    async def shown(automation: str) -> People:
        found = await overview.of(service, door.actor, automation)
        return People(
            rotation=rotation_json(found.automation) if found.automation.spec.rotation else None,
            answers=answers_json(found),
            subscribed=door.actor in found.automation.subscribers,
            opted_out=door.actor in found.automation.opted_out,
        )

    @door.offer(READS)
    async def get_automation_people(automation: Which) -> People:
        """Its rotation, the answers to its latest question, and whether you get its direct messages."""
        return await shown(automation)

    @door.offer(writes(destructive=False, idempotent=False, open_world=True))
    async def update_automation_rotation(
        automation: Which,
        action: rotations.Action,
        people: Annotated[
            tuple[Id, ...], Field(description="Two for swap. Otherwise one, or none for whoever is next")
        ] = (),
    ) -> People:
        """Skip someone's next turn, swap two people's next turns, or hand over the present turn."""
        await rotations.act(service, door.actor, automation, action, rotations.named(people))
        return await shown(automation)

    @door.offer(writes(destructive=False, idempotent=True, open_world=False))
    async def set_automation_messages(automation: Which, choice: Choice) -> People:
        """Subscribe to its results as direct messages, or opt out of all of its direct messages."""
        await recipients.choose(service, door.actor, automation, choice)
        return await shown(automation)
