"""An automation and a run as JSON, the same through every door. Times are in the automation's own zone.

MCP publishes these models as its output schemas, which is why fields have descriptions.
"""

from datetime import datetime, tzinfo
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema

from automations.model.definition import automation as automations
from automations.model.definition.automation import Automation
from automations.model.execution import runs
from automations.model.execution.results import Usage
from automations.model.execution.runs import Run, TaskRun
from automations.model.workspace.connectors import Change
from automations.runs.cards.triggers import when_words
from automations.support.text import clipped

EXCERPT = 500  # characters of a result or a note in a list

# With a numeric offset, where pydantic would write "Z".
Moment = Annotated[
    datetime,
    PlainSerializer(datetime.isoformat, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]


class View(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class AutomationView(View):
    id: str
    name: str
    status: automations.Status
    status_reason: str | None = Field(description="Why it paused itself")
    waiting: str | None = Field(description="Why a run of it is held up by an outside service")
    lane: Literal["cloud", "device"]
    kind: Literal["tasks", "check"]
    builtin: bool
    version: int
    tags: tuple[str, ...]
    keeper: str = Field(description="Whose rights it runs with")
    requester: str
    schedule_words: str
    next_run: Moment | None
    paused_until: Moment | None = None
    last_run: runs.Status | None
    summary: str

    @classmethod
    def of(cls, one: Automation, **more: Any) -> Self:
        return cls(
            id=one.id,
            name=one.name,
            status=one.status,
            status_reason=one.status_reason,
            waiting=one.waiting_for,
            lane=one.spec.lane,
            kind="check" if one.spec.check else "tasks",
            builtin=one.builtin is not None,
            version=one.version,
            tags=one.spec.tags,
            keeper=one.keeper.label,
            requester=one.requester.label,
            schedule_words=when_words(one.spec),
            next_run=_local(one.next_run, one.zone),
            paused_until=_local(one.wakes_at, one.zone),
            last_run=one.recent[-1] if one.recent else None,
            summary=one.summary,
            **more,
        )


class AutomationDetail(AutomationView):
    schedule_on: bool
    private: bool
    created_at: Moment
    recent: tuple[runs.Status, ...] = Field(description="How its latest runs ended, oldest first")
    spec: dict[str, Any]

    @classmethod
    def of(cls, one: Automation, *, with_nulls: bool = False, **more: Any) -> Self:
        return super().of(
            one,
            schedule_on=one.schedule_on,
            private=bool(one.reach.private_to),
            created_at=one.created_at.astimezone(one.zone),
            recent=one.recent,
            spec=one.spec.written(exclude_none=not with_nulls),
            **more,
        )


class CitationView(View):
    number: int
    kind: str
    label: str
    excerpt: str
    link: str | None
    at: Moment | None


class AttemptView(View):
    started_at: Moment
    ended_at: Moment | None
    error: str | None


class TaskView(View):
    status: runs.Status
    output: str | None
    read: tuple[str, ...] = Field(description="What code fetched for it")
    gaps: tuple[str, ...] = Field(description="What could not be read")
    cited: list[CitationView]
    changes: tuple[Change, ...] = Field(description="What it did through its connectors")
    condition_met: bool | None
    credits: int
    attempts: list[AttemptView]
    errors: list[str]


class FileView(View):
    name: str
    media_type: str
    size: int


class DeliveryView(View):
    id: str
    to: str
    status: str
    link: str | None
    reason: str | None


class RunView(View):
    id: str
    automation: str
    name: str
    status: runs.Status
    trigger: str
    due: Moment
    output: str | None = Field(description=f"In a list, at most {EXCERPT} characters of it")
    quiet: bool = Field(description="Its sources held nothing new")
    reason: str | None
    waiting: str | None = Field(description="Why a running one is held up by an outside service")
    credits: int

    @classmethod
    def of(cls, one: Run, *, whole: bool = False, **more: Any) -> Self:
        return cls(
            id=one.id,
            automation=one.automation,
            name=one.spec.name,
            status=one.status,
            trigger=one.trigger,
            due=one.due.astimezone(one.zone),
            output=one.output if whole or not one.output else clipped(one.output, EXCERPT),
            quiet=one.quiet,
            reason=one.reason,
            waiting=one.wait.reason if one.wait else None,
            credits=one.credits,
            **more,
        )


class RunDetail(RunView):
    version: int
    set_off_by: str | None
    since: Moment | None = Field(description="It covers the period from here to `due`")
    started_at: Moment | None
    ended_at: Moment | None
    review: Literal["waiting", "posted", "discarded"] | None
    local_model: bool = Field(description="It was written by a small local model, which makes mistakes")
    usage: Usage
    tasks: list[TaskView]
    files: list[FileView]
    deliveries: list[DeliveryView]

    @classmethod
    def of(cls, one: Run, *, whole: bool = True, **more: Any) -> Self:
        return super().of(
            one,
            whole=whole,
            version=one.version,
            set_off_by=one.set_off_by,
            since=_local(one.since, one.zone),
            started_at=_local(one.started_at, one.zone),
            ended_at=_local(one.ended_at, one.zone),
            review=one.review and one.review.status,
            local_model=any(result.local_model for result in one.results),
            usage=one.usage,
            tasks=[_task(task, one.zone) for task in one.tasks],
            files=[
                FileView(name=file.name, media_type=file.media_type, size=file.size) for file in one.files
            ],
            deliveries=[
                DeliveryView(
                    id=sent.delivery,
                    to=sent.place.words,
                    status=sent.status,
                    link=sent.link,
                    reason=sent.reason,
                )
                for sent in one.deliveries
            ],
            **more,
        )


def _task(task: TaskRun, zone: tzinfo) -> TaskView:
    result = task.result
    return TaskView(
        status=task.status,
        output=result.text if result else None,
        read=result.read if result else (),
        gaps=result.gaps if result else (),
        cited=[
            CitationView.model_validate(dict(one) | {"at": _local(one.at, zone)})
            for one in (result.cited if result else ())
        ],
        changes=task.changes,
        condition_met=result.met if result else None,
        credits=task.credits,
        attempts=[
            AttemptView(
                started_at=one.started_at.astimezone(zone),
                ended_at=_local(one.ended_at, zone),
                error=one.error,
            )
            for one in task.attempts
        ],
        errors=[attempt.error for attempt in task.attempts if attempt.error],
    )


def _local(at: datetime | None, zone: tzinfo) -> datetime | None:
    return at.astimezone(zone) if at else None
