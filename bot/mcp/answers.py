"""What the tools answer with. These models are their output schemas."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from automations.manage.cards.controls import offered_card, saved_card
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.workspace.keys import Scope
from automations.model.workspace.members import Role
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks.searching import Hit
from automations.support.text import clipped
from bot.json_views import EXCERPT, AutomationDetail, AutomationView, RunDetail, RunView
from bot.mcp.reports import CheckAnswer, StepAnswer


class Identity(BaseModel):
    member: str
    name: str
    role: Role
    scope: Scope
    timezone: str


class CheckedRun(CheckAnswer, RunDetail):
    """A run in full, with what a data check adds."""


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
    automations: list[AutomationView]


class Runs(Paged):
    runs: list[RunView]


class Notebooks(Paged):
    notebooks: list[Notebook]


class Notes(Paged):
    notes: list[NoteAnswer]


class EvidencePage(Paged, StepAnswer):
    pass


class Passages(BaseModel):
    passages: list[Hit]
    remark: str | None


def saved(result: Automation | Draft, draft: Draft) -> Saved:
    done = result if isinstance(result, Automation) else None
    return Saved(
        outcome="saved" if done else "awaiting_approval",
        message=(saved_card(done) if done else offered_card(draft)).status,
        automation=AutomationDetail.of(done) if done else None,
        draft=None if done else draft.id,
        assumed=draft.assumed,
        warnings=draft.warnings,
    )


def note(one: Note, *, whole: bool) -> NoteAnswer:
    text = one.text if whole else clipped(one.text, EXCERPT)
    return NoteAnswer(
        id=one.id,
        title=one.title,
        text=text,
        complete=text == one.text,
        run=one.run,
        created_at=one.created_at,
    )
