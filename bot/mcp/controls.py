"""The tools for an automation's versions, its schedule's switch, and runs that have started."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from automations.drafts import approval
from automations.manage import controls
from automations.manage.cards.controls import outcome_card
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.runs import browsing
from bot.history_views import DueTimeView, VersionView, due_times, version_spec, versions
from bot.json_views import AutomationView, RunView
from bot.mcp.door import READS, Door, writes
from bot.mcp.reading import PAGE, Id, Limit, Which

Number = Annotated[int, Field(ge=1)]


class Versions(BaseModel):
    versions: list[VersionView]
    spec: dict[str, Any] | None = Field(description="Of the version that was named")


class DueTimes(BaseModel):
    due_times: list[DueTimeView]


class Outcome(BaseModel):
    message: str
    automation: AutomationView | None = Field(description="As saved. Null while it awaits approval")


def offer_controls(door: Door) -> None:
    service = door.service

    async def as_seen(changed: Automation) -> AutomationView:
        return AutomationView.of(await browsing.automation(service, door.actor, changed.id))

    async def outcome(saved: Automation | Draft) -> Outcome:
        shown = await as_seen(saved) if isinstance(saved, Automation) else None
        return Outcome(message=outcome_card(saved).status, automation=shown)

    @door.offer(READS)
    async def list_automation_versions(automation: Which, version: Number | None = None) -> Versions:
        """Who changed what, newest first. With `version`, also that version's spec."""
        spec = await version_spec(service, door.actor, automation, version) if version else None
        return Versions(versions=await versions(service, door.actor, automation), spec=spec)

    @door.offer(READS)
    async def list_automation_due_times(automation: Which, limit: Limit = PAGE) -> DueTimes:
        """What became of each time that it came due, newest first, including those that got no run."""
        return DueTimes(due_times=await due_times(service, door.actor, automation, limit))

    @door.offer(writes(destructive=True, idempotent=False, open_world=True))
    async def restore_automation_version(automation: Which, version: Number) -> Outcome:
        """Save an earlier version as the next one, which then runs with your member's rights."""
        return await outcome(await approval.restore(service, door.actor, automation, version))

    @door.offer(writes(destructive=True, idempotent=False, open_world=True))
    async def take_over_automation(automation: Which) -> Outcome:
        """Have an automation run with your member's rights from now on."""
        return await outcome(await approval.take_over(service, door.actor, automation))

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def archive_automation(automation: Which) -> AutomationView:
        """Stop an automation and hide it from the list. Its history stays, and resume_automation undoes it."""
        return await as_seen(await controls.archive(service, door.actor, automation))

    @door.offer(writes(destructive=True, idempotent=True, open_world=True))
    async def switch_automation_schedule(automation: Which, on: bool) -> AutomationView:
        """Stop or restart its scheduled runs. A run in progress carries on."""
        return await as_seen(await controls.switch_schedule(service, door.actor, automation, on=on))

    @door.offer(writes(destructive=True, idempotent=False, open_world=False))
    async def cancel_automation_run(run: Id) -> RunView:
        """Cancel a run that is pending or running."""
        await controls.cancel(service, door.actor, run)
        return RunView.of(await browsing.run(service, door.actor, run))

    @door.offer(writes(destructive=False, idempotent=False, open_world=True))
    async def resend_automation_run(
        run: Id,
        delivery: Annotated[Id | None, Field(description="One delivery's id, even if it arrived")] = None,
    ) -> RunView:
        """Send a run's result to wherever it was not delivered, without running anything again."""
        await controls.resend(service, door.actor, run, delivery=delivery)
        return RunView.of(await browsing.run(service, door.actor, run))
