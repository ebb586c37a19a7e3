"""An automation's versions and due times as JSON, for the CLI and MCP."""

from typing import Any

from automations.drafts.spec_rows import compared
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import NotFound
from bot.json_views import Moment, View


class VersionView(View):
    version: int
    at: Moment
    by: str
    changed: list[str]


class DueTimeView(View):
    due: Moment
    through: Moment | None
    outcome: str
    run: str | None


async def versions(service: Service, actor: str, name: str) -> list[VersionView]:
    automation = await browsing.automation(service, actor, name)
    every = await browsing.versions(service, actor, automation.id)
    return [
        VersionView(
            version=one.number,
            at=one.at.astimezone(automation.zone),
            by=one.by.label,
            changed=[row.label for row in compared(before.spec, one.spec) if row.before is not None]
            if before
            else [],
        )
        for one, before in zip(every, [*every[1:], None], strict=False)
    ]


async def version_spec(service: Service, actor: str, name: str, number: int) -> dict[str, Any]:
    for one in await browsing.versions(service, actor, name):
        if one.number == number:
            return one.spec.written(exclude_none=True)
    raise NotFound(f"It has no version {number}. `daybook version list` shows those that are kept.")


async def due_times(service: Service, actor: str, name: str, limit: int) -> list[DueTimeView]:
    automation = await browsing.automation(service, actor, name)
    return [
        DueTimeView(
            due=one.due.astimezone(automation.zone),
            through=one.through and one.through.astimezone(automation.zone),
            outcome=one.outcome,
            run=one.run,
        )
        for one in await browsing.slots(service, actor, automation.id, limit=limit)
    ]
