"""The tools that need a write key. None can approve a draft: that takes a person, on a card."""

from typing import Annotated, Any

from pydantic import Field, WithJsonSchema

from automations.drafts import approval, transfer
from automations.drafts.drafting import Proposal
from automations.manage import admin, breaks, controls
from automations.model.definition.automation import Automation
from automations.model.definition.fields import Name
from automations.model.definition.parsing import read_spec
from automations.model.definition.patching import patched
from automations.runs import browsing
from automations.support.errors import Invalid
from bot.json_views import AutomationView, RunView
from bot.mcp import answers
from bot.mcp.answers import Deleted, Saved
from bot.mcp.door import Door, writes
from bot.mcp.reading import Which
from bot.mcp.schema import spec_schema

TemplateName = Annotated[
    Name | None, Field(description="For a data check: the name of the workspace's template for its PDF")
]


def offer_changes(door: Door) -> None:
    service = door.service

    async def save(
        data: dict[str, Any], template: str | None, before: Automation | None, version: int | None
    ) -> Saved:
        transfer.check_shape(data)  # again, because the SDK also takes an object that is sent as JSON text
        if template:
            if not isinstance(data.get("check"), dict):
                raise Invalid("template: only a data check has a PDF report, and this spec has no check.")
            data = {**data, "check": {**data["check"], "template": template}}
        schedule = before.spec.schedule if before else None
        zone = schedule.timezone if schedule else door.holder.member.timezone
        reading = read_spec(data, zone=zone, now=service.clock())
        proposal = Proposal(reading.spec, reading.assumed, before.id if before else None, version)
        draft = await approval.prepare(service, door.actor, proposal)
        (saved,) = await approval.commit(service, door.actor, [draft])
        return answers.saved(await as_seen(saved) if isinstance(saved, Automation) else saved, draft)

    async def as_seen(changed: Automation) -> Automation:
        """The automation as this member may see it: its summary may quote a run that they may not."""
        return await browsing.automation(service, door.actor, changed.id)

    @door.offer(writes(destructive=False, idempotent=False, open_world=True))
    async def create_automation(
        spec: Annotated[dict[str, Any], WithJsonSchema(spec_schema(whole=True))],
        template: TemplateName = None,
    ) -> Saved:
        """Create an automation, which starts active. Its body is either `tasks` or a data `check`.

        Where it needs approval, a card is posted instead and nothing runs until a person approves it: see `outcome`.
        """
        return await save(spec, template, None, None)

    @door.offer(writes(destructive=True, idempotent=False, open_world=True))
    async def update_automation(
        automation: Which,
        spec: Annotated[dict[str, Any], WithJsonSchema(spec_schema(whole=False))] = {},  # noqa: B006
        template: TemplateName = None,
        version: Annotated[
            int | None, Field(ge=1, description="Refuse if it has moved on from this one")
        ] = None,
    ) -> Saved:
        """Save the next version of an automation, which then runs with your member's rights.

        Only what `spec` names changes, inside `check`, `trigger` and each task too, and null resets a field. A list
        is replaced, so give every task that is to stay: `{}` keeps the one in that place as it is. Its status and
        history are kept. Where the change needs approval, a card is posted instead: see `outcome`.
        """
        if not (spec or template):
            raise Invalid("Give the fields to change in spec, or a template.")
        before = await browsing.automation(service, door.actor, automation)
        data = patched(before.spec.written(), spec)
        return await save(data, template, before, version or before.version)

    @door.offer(writes(destructive=True, idempotent=False, open_world=True))
    async def run_automation(automation: Which) -> RunView:
        """Start a run now. It spends credits, posts its result and may act through connectors.

        It returns at once: follow it with get_automation_run. The next scheduled firing does not move.
        """
        return RunView.of(await controls.run_now(service, door.actor, automation))

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def pause_automation(
        automation: Which,
        until: Annotated[
            str | None, Field(description='When it resumes by itself: "the 15th", "two weeks"')
        ] = None,
    ) -> AutomationView:
        """Stop an automation firing, and cancel its runs in progress or waiting. It switches a built-in off."""
        if until:
            paused = (await breaks.pause_until(service, door.actor, automation, f"until {until}")).after
        else:
            paused = await controls.pause(service, door.actor, automation)
        return AutomationView.of(await as_seen(paused))

    @door.offer(writes(destructive=True, idempotent=False, open_world=False))
    async def skip_automation_runs(
        automation: Which,
        when: Annotated[
            str, Field(description='"tomorrow", "next week", "3 to 7 May". Empty: its next run')
        ] = "",
    ) -> AutomationView:
        """Leave out some scheduled runs, without changing the schedule. resume_automation takes that back."""
        return AutomationView.of(await as_seen(await breaks.skip(service, door.actor, automation, when)))

    @door.offer(writes(destructive=False, idempotent=True, open_world=True))
    async def resume_automation(automation: Which) -> AutomationView:
        """Let a paused or archived automation fire again, or switch a built-in on. Missed firings are not made up."""
        return AutomationView.of(await as_seen(await controls.resume(service, door.actor, automation)))

    @door.offer(writes(destructive=True, idempotent=True, open_world=False))
    async def delete_automation(automation: Which) -> Deleted:
        """Delete an automation for good, with its runs and versions. Its notes stay."""
        gone = await admin.delete(service, door.actor, automation)
        return Deleted(id=gone.id, name=gone.name)
