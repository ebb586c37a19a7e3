"""What the tools answer with. These models are their output schemas. Times are in the automation's own zone."""

from datetime import datetime, tzinfo
from typing import Any, Literal

from pydantic import BaseModel, Field

from automations.manage.cards.controls import offered_card, saved_card, zone_of
from automations.model.definition import automation as automations
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.execution import runs
from automations.model.execution.runs import Run, TaskRun, Usage
from automations.model.workspace.keys import Scope
from automations.model.workspace.members import Role
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks.searching import Hit
from automations.runs.cards.triggers import when_words
from bot.mcp.reports import CheckAnswer, StepAnswer

EXCERPT = 500  # characters of a result or a note in a list


class Identity(BaseModel):
    member: str
    name: str
    role: Role
    scope: Scope
    timezone: str


class AutomationAnswer(BaseModel):
    id: str
    name: str
    status: automations.Status
    status_reason: str | None = Field(description="Why it paused itself")
    lane: Literal["cloud", "device"]
    kind: Literal["tasks", "check"]
    builtin: bool
    version: int
    tags: tuple[str, ...]
    schedule_words: str
    next_run: datetime | None
    last_run: runs.Status | None
    summary: str


class AutomationDetail(AutomationAnswer):
    schedule_on: bool
    keeper: str = Field(description="Whose rights it runs with")
    requester: str
    private: bool
    spec: dict[str, Any]


class RunAnswer(BaseModel):
    id: str
    automation: str
    name: str
    status: runs.Status
    trigger: str
    due: datetime
    output: str | None = Field(description=f"In a list, its first {EXCERPT} characters and then …")
    quiet: bool = Field(description="Its sources held nothing new")
    reason: str | None
    credits: int


class TaskAnswer(BaseModel):
    status: runs.Status
    output: str | None
    read: tuple[str, ...] = Field(description="What code fetched for it")
    gaps: tuple[str, ...] = Field(description="What could not be read")
    changes: list[str] = Field(description="What it did through its connectors")
    errors: list[str]


class FileAnswer(BaseModel):
    name: str
    media_type: str
    size: int


class DeliveryAnswer(BaseModel):
    to: str
    status: str
    link: str | None
    reason: str | None


class RunDetail(CheckAnswer, RunAnswer):
    version: int
    since: datetime | None = Field(description="It covers the period from here to `due`")
    started_at: datetime | None
    ended_at: datetime | None
    local_model: bool = Field(description="It was written by a small local model, which makes mistakes")
    usage: Usage
    tasks: list[TaskAnswer]
    files: list[FileAnswer]
    deliveries: list[DeliveryAnswer]


class NoteAnswer(BaseModel):
    id: str
    title: str
    text: str
    complete: bool = Field(description="False if `text` is only its beginning")
    run: str
    created_at: datetime


class Saved(BaseModel):
    outcome: Literal["saved", "awaiting_approval"]
    message: str
    automation: AutomationDetail | None = Field(description="As saved. Null while it awaits approval")
    draft: str | None = Field(description="The id of the draft whose card awaits approval")
    assumed: tuple[str, ...] = Field(description="How unclear words in the schedule were read")
    warnings: tuple[str, ...]


class Deleted(BaseModel):
    id: str
    name: str
    deleted: Literal[True] = True


class Paged(BaseModel):
    next_cursor: str | None = Field(description="Null on the last page")


class Automations(Paged):
    automations: list[AutomationAnswer]


class Runs(Paged):
    runs: list[RunAnswer]


class Notebooks(Paged):
    notebooks: list[Notebook]


class Notes(Paged):
    notes: list[NoteAnswer]


class EvidencePage(Paged, StepAnswer):
    pass


class Passages(BaseModel):
    passages: list[Hit]
    remark: str | None


def automation(one: Automation) -> AutomationAnswer:
    return AutomationAnswer(
        id=one.id,
        name=one.name,
        status=one.status,
        status_reason=one.status_reason,
        lane=one.spec.lane,
        kind="check" if one.spec.check else "tasks",
        builtin=one.builtin is not None,
        version=one.version,
        tags=one.spec.tags,
        schedule_words=when_words(one.spec),
        next_run=_local(one.next_run, zone_of(one)),
        last_run=one.recent[-1] if one.recent else None,
        summary=one.summary,
    )


def automation_detail(one: Automation) -> AutomationDetail:
    return AutomationDetail(
        **dict(automation(one)),
        schedule_on=one.schedule_on,
        keeper=one.keeper.label,
        requester=one.requester.label,
        private=bool(one.reach.private_to),
        spec=one.spec.written(exclude_none=True),
    )


def saved(result: Automation | Draft, draft: Draft) -> Saved:
    done = result if isinstance(result, Automation) else None
    return Saved(
        outcome="saved" if done else "awaiting_approval",
        message=(saved_card(done) if done else offered_card(draft)).status,
        automation=automation_detail(done) if done else None,
        draft=None if done else draft.id,
        assumed=draft.assumed,
        warnings=draft.warnings,
    )


def run(one: Run) -> RunAnswer:
    return RunAnswer(
        id=one.id,
        automation=one.automation,
        name=one.spec.name,
        status=one.status,
        trigger=one.trigger,
        due=one.due.astimezone(one.zone),
        output=one.output and _excerpt(one.output),
        quiet=one.quiet,
        reason=one.reason,
        credits=one.credits,
    )


def run_detail(one: Run, check: CheckAnswer) -> RunDetail:
    return RunDetail(
        **dict(run(one)) | {"output": one.output},
        **dict(check),
        version=one.version,
        since=_local(one.since, one.zone),
        started_at=_local(one.started_at, one.zone),
        ended_at=_local(one.ended_at, one.zone),
        local_model=any(result.local_model for result in one.results),
        usage=one.usage,
        tasks=[_task(task) for task in one.tasks],
        files=[FileAnswer(name=file.name, media_type=file.media_type, size=file.size) for file in one.files],
        deliveries=[
            DeliveryAnswer(to=sent.place.words, status=sent.status, link=sent.link, reason=sent.reason)
            for sent in one.deliveries
        ],
    )


def note(one: Note, *, whole: bool) -> NoteAnswer:
    text = one.text if whole else _excerpt(one.text)
    return NoteAnswer(
        id=one.id,
        title=one.title,
        text=text,
        complete=text == one.text,
        run=one.run,
        created_at=one.created_at,
    )


def _task(task: TaskRun) -> TaskAnswer:
    result = task.result
    return TaskAnswer(
        status=task.status,
        output=result.text if result else None,
        read=result.read if result else (),
        gaps=result.gaps if result else (),
        changes=[change.words for change in task.changes],
        errors=[attempt.error for attempt in task.attempts if attempt.error],
    )


def _excerpt(text: str) -> str:
    return text if len(text) <= EXCERPT else f"{text[:EXCERPT]}…"


def _local(at: datetime | None, zone: tzinfo) -> datetime | None:
    return at.astimezone(zone) if at else None
