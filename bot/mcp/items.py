"""The tools for an automation's open items."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from automations.model.items.item import SNOOZE, Item
from automations.model.messaging.places import Ref
from automations.runs import items
from automations.support.errors import Invalid
from bot.mcp.door import READS, Door, writes
from bot.mcp.reading import Id, Which


class Items(BaseModel):
    items: list[Item] = Field(description="All that are open")


def offer_items(door: Door) -> None:
    service = door.service

    @door.offer(READS)
    async def list_automation_items(automation: Which) -> Items:
        """What an automation has open: unanswered questions, blockers, or a data check's findings."""
        return Items(items=(await items.listed(service, door.actor, automation)).items)

    @door.offer(writes(destructive=False, idempotent=False, open_world=True))
    async def update_automation_item(
        automation: Which,
        key: Id,
        action: Literal["done", "reopen", "acknowledge", "snooze", "assign"],
        assignee: Annotated[
            Id | None, Field(description="For assign: a name or an id. They are told")
        ] = None,
        days: Annotated[int | None, Field(description=f"For snooze. {SNOOZE.days} by default")] = None,
    ) -> Items:
        """Mark one item done, reopen, acknowledge, snooze or assign it."""
        if (action == "assign") != bool(assignee and assignee.lstrip("@#").strip()):
            raise Invalid("assignee: names the person for assign, and is only for that.")
        if days is not None and action != "snooze":
            raise Invalid("days: is only for snooze.")
        if assignee:
            await items.assign(service, door.actor, automation, key, to=Ref.model_validate(assignee))
        elif days is not None:
            await items.snooze(service, door.actor, automation, key, days=days)
        else:
            await items.MARKS[action](service, door.actor, automation, key)
        return Items(items=(await items.listed(service, door.actor, automation)).items)
