"""Automations, runs and drafts as the commands' JSON. Times are in the automation's own zone."""

from typing import Any

from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.schedule.zones import tzinfo_of
from bot.cli.data.checks import check_json
from bot.cli.output import stamp
from bot.json_views import AutomationDetail, AutomationView, RunDetail


def automation_json(automation: Automation) -> dict[str, Any]:
    return AutomationDetail.of(automation, with_nulls=True).as_json()


def run_json(run: Run) -> dict[str, Any]:
    return RunDetail.of(run).as_json() | (check_json(run) if run.spec.check else {})


def draft_json(draft: Draft) -> dict[str, Any]:
    return {
        "id": draft.id,
        "name": draft.spec.name,
        "status": draft.status,
        "revision": draft.revision,
        "changes": draft.target.id if draft.target else None,
        "requester": draft.requester.label,
        "expires_at": stamp(draft.expires_at, tzinfo_of(draft.timezone)),
        "assumed": draft.assumed,
        "problems": [problem.model_dump() for problem in draft.problems],
        "wider": [widening.words for widening in draft.reach.widenings],
        "spec": draft.spec.written(),
    }


def saved_json(saved: Automation | Draft) -> dict[str, Any]:
    """What saving a spec came to: a version of an automation, or a draft that waits for approval."""
    if isinstance(saved, Automation):
        return AutomationView.of(saved).as_json()
    return {"id": saved.id, "name": saved.spec.name, "status": "draft", "next_run": None, "version": None}
