"""Automations, runs and drafts as the commands' JSON. Times are in the automation's own zone."""

from typing import Any

from automations.manage.cards.controls import zone_of
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run, TaskRun
from automations.runs.cards.triggers import when_words
from automations.schedule.zones import tzinfo_of
from bot.cli.checks import check_json
from bot.cli.output import stamp


def automation_head(automation: Automation) -> dict[str, Any]:
    return {
        "id": automation.id,
        "name": automation.name,
        "status": automation.status,
        "next_run": stamp(automation.next_run, zone_of(automation)),
        "version": automation.version,
    }


def automation_json(automation: Automation) -> dict[str, Any]:
    return {
        **automation_head(automation),
        "status_reason": automation.status_reason,
        "schedule_words": when_words(automation.spec),
        "schedule_on": automation.schedule_on,
        "keeper": automation.keeper.label,
        "requester": automation.requester.label,
        "created_at": stamp(automation.created_at, zone_of(automation)),
        "recent": automation.recent,
        "summary": automation.summary,
        "spec": automation.spec.written(),
    }


def run_json(run: Run) -> dict[str, Any]:
    return {
        "id": run.id,
        "automation": run.automation,
        "name": run.spec.name,
        "version": run.version,
        "status": run.status,
        "trigger": run.trigger,
        "set_off_by": run.set_off_by,
        "due": stamp(run.due, run.zone),
        "since": stamp(run.since, run.zone),
        "started_at": stamp(run.started_at, run.zone),
        "ended_at": stamp(run.ended_at, run.zone),
        "output": run.output,
        "quiet": run.quiet,
        "review": run.review and run.review.status,
        "local_model": any(result.local_model for result in run.results),
        **(check_json(run) if run.spec.check else {}),
        "reason": run.reason,
        "credits": run.credits,
        "usage": run.usage.model_dump(),
        "tasks": [_task_json(run, task) for task in run.tasks],
        "files": [file.model_dump(exclude={"key"}) for file in run.files],
        "deliveries": [
            {
                "id": one.delivery,
                "to": one.place.words,
                "status": one.status,
                "link": one.link,
                "reason": one.reason,
            }
            for one in run.deliveries
        ],
    }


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
        return automation_head(saved)
    return {"id": saved.id, "name": saved.spec.name, "status": "draft", "next_run": None, "version": None}


def _task_json(run: Run, task: TaskRun) -> dict[str, Any]:
    result = task.result
    return {
        "status": task.status,
        "output": result.text if result else None,
        "read": result.read if result else (),
        "gaps": result.gaps if result else (),
        "changes": [change.model_dump() for change in task.changes],
        "cited": [
            one.model_dump() | {"at": stamp(one.at, run.zone)} for one in (result.cited if result else ())
        ],
        "condition_met": result.met if result else None,
        "credits": task.credits,
        "attempts": [
            {
                "started_at": stamp(attempt.started_at, run.zone),
                "ended_at": stamp(attempt.ended_at, run.zone),
                "error": attempt.error,
            }
            for attempt in task.attempts
        ],
    }
