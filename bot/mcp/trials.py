"""The tool that tries a spec on real data, with nothing saved or posted."""

from typing import Annotated, Any

from pydantic import Field

from automations.drafts import check_trials, transfer
from automations.model.definition.parsing import read_spec
from automations.operations import presence
from automations.runs import browsing
from automations.support.errors import Invalid
from bot.data_views import TrialView
from bot.mcp.door import Door, writes
from bot.mcp.reading import Which


def offer_trials(door: Door) -> None:
    service = door.service

    @door.offer(writes(destructive=False, idempotent=False, open_world=True))
    async def test_automation(
        automation: Which | None = None,
        spec: Annotated[dict[str, Any] | None, Field(description="As create_automation takes it")] = None,
    ) -> TrialView:
        """Test a data check, or preview tasks, and wait for the outcome. Give a saved automation or a spec.

        Nothing is posted, saved or changed. A model that it asks is charged for.
        """
        if spec is not None and automation is None:
            transfer.check_shape(spec)
            tried = read_spec(spec, zone=door.holder.member.timezone, now=service.clock()).spec
        elif automation is not None and spec is None:
            tried = (await browsing.automation(service, door.actor, automation)).spec
        else:
            raise Invalid("Give either automation or spec.")

        async def carry_out() -> None:
            if not await presence.alive(service, "worker"):
                from jobs.one_trial import work_on  # it imports the agent, which other tools do without

                await work_on(service, door.actor)

        return TrialView.of(await check_trials.outcome(service, door.actor, tried, carry_out))
