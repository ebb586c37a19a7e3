"""App Home: draws the page that a route names, for one person, with their rights as they are now."""

from collections.abc import Awaitable, Callable, Sequence

from automations.model.execution import runs
from automations.model.workspace.members import Member
from automations.people import members
from automations.store.context import Service
from automations.support.errors import DaybookError, NotFound
from bot.slack.markdown import Block
from bot.slack.views import (
    automation,
    browser,
    builtins,
    data,
    items,
    keys,
    notebooks,
    overview,
    owners,
    report,
    run,
    spending,
)
from bot.slack.views.elements import DIVIDER, TEXT_SIZE, actions, literal, section, warning
from bot.slack.views.interactions import Interaction
from bot.slack.views.routes import Route, link

Page = Callable[[Service, Member, Route], Awaitable[list[Block]]]


async def _first_page(service: Service, member: Member, route: Route) -> list[Block]:
    return [
        *await keys.waiting_section(service, member),
        *await overview.list_page(service, member, route),
        *await builtins.home_section(service, member),
    ]


# Each page, and the one that Back leads to.
PAGES: dict[str, tuple[Page, str | None]] = {
    "list": (_first_page, None),
    "builtins": (builtins.builtins_page, "list"),
    "drafts": (overview.drafts_page, "list"),
    "draft": (automation.draft_page, "list"),
    "automation": (automation.automation_page, "list"),
    "definition": (automation.definition_page, "automation"),
    "versions": (automation.versions_page, "automation"),
    "version": (automation.version_page, "automation"),
    "items": (items.items_page, "automation"),
    "run": (run.run_page, "automation"),
    "result": (run.result_page, "run"),
    "evidence": (report.evidence_page, "run"),
    "data": (data.data_page, None),
    "notebooks": (notebooks.notebooks_page, None),
    "notebook": (notebooks.notebook_page, "notebooks"),
    "search": (notebooks.search_page, "notebooks"),
    "note": (notebooks.note_page, "notebook"),
    "owners": (owners.owners_page, None),
    "spending": (spending.spending_page, "owners"),
    "duplicates": (spending.duplicates_page, "owners"),
    "audit": (owners.audit_page, "owners"),
}


async def publish(interaction: Interaction, route: Route, notices: Sequence[Block] = ()) -> None:
    await interaction.client.views_publish(
        user_id=interaction.user, view=await view(interaction.service, interaction.user, route, notices)
    )


async def view(service: Service, user: str, route: Route, notices: Sequence[Block] = ()) -> Block:
    """A page that is gone, or no longer theirs to see, gives way to the list and says why."""
    try:
        member = await members.allowed(service, user, "view")
        try:
            blocks = await PAGES[route.page][0](service, member, route)
        except DaybookError as error:
            if not (notices and isinstance(error, NotFound)):
                notices = [warning(str(error))]
            route = _list(route)
            blocks = await _first_page(service, member, route)
        blocks = [*_navigation(service, member, route), DIVIDER, *notices, *blocks]
    except DaybookError as error:
        blocks = [warning(str(error))]
    return {"type": "home", "private_metadata": route.text, "blocks": blocks}


def done(words: str) -> list[Block]:
    return [section(f"✔️ {literal(words, TEXT_SIZE // 2)}")] if words else []


def _navigation(service: Service, member: Member, route: Route) -> list[Block]:
    parent = PAGES[route.page][1]
    back = _list(route) if parent == "list" else route.to(parent or "", route.id)
    if route.page == "run":
        back = back.but(id=runs.automation_of(route.id))
    return actions(
        link("← Back", back if PAGES[back.page][1] else back.but(id="")) if parent else None,
        link("Automations", Route()),
        link("Notebooks", Route(page="notebooks")),
        link("Data", Route(page="data")),
        link("Owners", Route(page="owners")) if member.may("administer") else None,
        browser.home_button(service, route),
    )


def _list(route: Route) -> Route:
    return route.to("list").but(offset=route.place)
