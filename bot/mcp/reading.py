"""The tools that any key has."""

import base64
from datetime import date
from typing import Annotated, Literal

from mcp.types import CallToolResult, TextContent
from pydantic import Field

from automations.checks.reporting import opened
from automations.manage import listing
from automations.model.definition.fields import Tag
from automations.model.messaging.places import MAX_NAME
from automations.notebooks import notes, searching
from automations.runs import archive, browsing
from automations.support.errors import Invalid
from bot.json_views import AutomationDetail, AutomationView, RunView
from bot.mcp import answers, reports
from bot.mcp.answers import (
    Automations,
    CheckedRun,
    EvidencePage,
    Identity,
    NoteAnswer,
    Notebooks,
    Notes,
    Passages,
    Runs,
)
from bot.mcp.door import READS, Door

PAGE, MAX_PAGE = 20, 100  # an answer has to fit a model's context
MAX_CURSOR = 1_000

Which = Annotated[str, Field(min_length=1, max_length=MAX_NAME, description="Its id, or its name")]
Id = Annotated[str, Field(min_length=1, max_length=MAX_NAME)]
Limit = Annotated[int, Field(ge=1, le=MAX_PAGE)]
Cursor = Annotated[str | None, Field(max_length=MAX_CURSOR, description="The last page's next_cursor")]
View = Literal["listed", "all", "mine", "paused", "failed", "needs_attention", "archived", "builtin"]


def offer_automations(door: Door) -> None:
    service = door.service

    @door.offer(READS)
    async def whoami() -> Identity:
        """The member that this key acts as, with their role now, and the key's scope."""
        member = door.holder.member
        return Identity(
            member=member.id,
            name=member.name,
            role=member.role,
            scope=door.holder.key.scope,
            timezone=member.timezone,
        )

    @door.offer(READS)
    async def list_automations(
        view: View = "listed",
        tag: Tag | None = None,
        owner: Which | None = None,
        limit: Limit = PAGE,
        cursor: Cursor = None,
    ) -> Automations:
        """Automations by name. "listed" leaves out archived ones, and built-ins that are switched off."""
        if bool(tag) + bool(owner) + (view != "listed") > 1:
            raise Invalid("Give either a view or a tag or an owner.")
        shown = f"tag:{tag}" if tag else view
        if owner:
            shown = f"owner:{await listing.owner_named(service, listing.person_typed(owner))}"
        after = _unsealed(cursor, "after") if cursor else None
        page = await browsing.page(service, door.actor, shown, after=after, limit=limit)
        return Automations(
            automations=[AutomationView.of(one) for one in page.automations],
            next_cursor=_sealed("after", page.more) if page.more else None,
        )

    @door.offer(READS)
    async def get_automation(automation: Which) -> AutomationDetail:
        """An automation in full. Its `spec` is in the form that update_automation takes."""
        return AutomationDetail.of(await browsing.automation(service, door.actor, automation))

    @door.offer(READS)
    async def list_automation_runs(automation: Which, limit: Limit = PAGE, cursor: Cursor = None) -> Runs:
        """An automation's runs, newest first. A page can be short, where some are private."""
        found = await browsing.automation(service, door.actor, automation)
        # By a run's number, so that runs which start between two pages push none onto both.
        top = min(_number(cursor, "run"), found.last_run) if cursor else found.last_run
        page = await browsing.runs(service, door.actor, found.id, limit=limit, newest=top)
        oldest = 1 if await archive.exist(service, found.id) else found.first_run
        return Runs(
            runs=[RunView.of(one) for one in page],
            next_cursor=_sealed("run", top - limit) if top - limit >= oldest else None,
        )

    @door.offer(READS)
    async def get_automation_run(run: Id, include_pdf: bool = True) -> Annotated[CallToolResult, CheckedRun]:
        """A run in full, by its id: its result, what it read, its deliveries, and a data check's findings and evidence.

        The PDF of a data check that has a template follows as an embedded resource.
        """
        found = await browsing.run(service, door.actor, run)
        detail = answers.CheckedRun.of(found, **dict(await reports.check_answer(service, found)))
        text = TextContent(type="text", text=detail.model_dump_json())
        return CallToolResult(
            content=[text, *(await reports.pdf_blocks(service, found) if include_pdf else [])],
            structured_content=detail.model_dump(mode="json"),
        )

    @door.offer(READS)
    async def get_automation_run_files(run: Id, report: bool = False) -> reports.Files:
        """A run's files in base64, for a program to save. With `report`, only a data check's PDF."""
        return await reports.files_answer(
            service, await browsing.run(service, door.actor, run), report=report
        )

    @door.offer(READS)
    async def get_automation_run_evidence(
        run: Id, step: Id, limit: Limit = MAX_PAGE, cursor: Cursor = None
    ) -> EvidencePage:
        """The rows of one of a data check's queries, by its step's id, such as E1."""
        start = _number(cursor, "row") if cursor else 0
        found = await opened(service, door.actor, run, step)
        more = found.evidence and len(found.evidence.rows) > start + limit
        return EvidencePage(
            **dict(reports.step_answer(found.step, found.evidence, slice(start, start + limit))),
            next_cursor=_sealed("row", start + limit) if more else None,
        )


def offer_notebooks(door: Door) -> None:
    service = door.service

    @door.offer(READS)
    async def list_notebooks(limit: Limit = MAX_PAGE, cursor: Cursor = None) -> Notebooks:
        """The notebooks that hold the team's documents and the notes that runs save, by name."""
        start = _number(cursor, "notebook") if cursor else 0
        rest = (await notes.notebooks(service, door.actor))[start:]
        return Notebooks(
            notebooks=rest[:limit], next_cursor=_sealed("notebook", start + limit) if rest[limit:] else None
        )

    @door.offer(READS)
    async def search_notebooks(
        query: Annotated[str, Field(min_length=1, max_length=searching.MAX_QUERY)],
        notebook: Which | None = None,
        limit: Limit = searching.DEFAULT_LIMIT,
        since: Annotated[
            date | None, Field(description="The first day on which it was saved or changed")
        ] = None,
        until: Annotated[date | None, Field(description="The last such day")] = None,
    ) -> Passages:
        """The passages of documents and notes that best fit a query, in one notebook or in all."""
        hits = await searching.search(service, door.actor, query, notebook, limit, since=since, until=until)
        return Passages(passages=hits, remark=searching.shortfall(service) or None)

    @door.offer(READS)
    async def list_notes(notebook: Which, limit: Limit = PAGE, cursor: Cursor = None) -> Notes:
        """A notebook's notes, newest first, each with its beginning. get_note gives one in full."""
        start = _number(cursor, "note") if cursor else 0
        found = await notes.notes(service, door.actor, notebook, offset=start, limit=limit + 1)
        return Notes(
            notes=[answers.note(one, whole=False) for one in found[:limit]],
            next_cursor=_sealed("note", start + limit) if found[limit:] else None,
        )

    @door.offer(READS)
    async def get_note(note: Id) -> NoteAnswer:
        """A note in full, by its id."""
        return answers.note(await notes.note(service, door.actor, note), whole=True)


def _sealed(kind: str, position: object) -> str:
    return base64.urlsafe_b64encode(f"{kind}:{position}".encode()).decode()


def _unsealed(cursor: str, kind: str) -> str:
    try:
        given, position = base64.urlsafe_b64decode(cursor).decode().split(":", 1)
    except ValueError:
        raise _BadCursor from None
    if given != kind:
        raise _BadCursor
    return position


def _number(cursor: str, kind: str) -> int:
    position = _unsealed(cursor, kind)
    if not (position.isdecimal() and int(position) < 2**31):
        raise _BadCursor
    return int(position)


class _BadCursor(Invalid):
    def __init__(self) -> None:
        super().__init__("cursor: is not a next_cursor that this tool gave. Leave it out to start again.")
