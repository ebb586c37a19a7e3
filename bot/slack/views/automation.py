"""The pages about one automation: itself, its definition, its versions, and a draft of it."""

from collections.abc import Sequence

from automations.drafts import drafting
from automations.drafts.cards import draft_card
from automations.drafts.spec_rows import compared, spec_rows
from automations.manage.cards.automations import automation_buttons, run_standing, verdict_words
from automations.manage.cards.breaks import skip_buttons, skipping
from automations.model.definition.automation import Automation, Version
from automations.model.execution.runs import Run
from automations.model.execution.slots import Slot
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import counted, moment
from automations.model.workspace.members import Member
from automations.people import credits
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import NotFound
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import DIVIDER, actions, button, context, header, literal, section, warning
from bot.slack.views.items import items_section
from bot.slack.views.overview import RUN_MARKS, badges, timing
from bot.slack.views.people import people_section
from bot.slack.views.routes import Route, link, pager, part_of, parts, pressable

RUNS = 20
VERSIONS = 20
VERSIONS_SHOWN = 3  # on the automation's own page
DEFINITION_BLOCKS = 12  # likewise
SLOTS_READ, SLOTS_SHOWN = 200, 10
CHANGES_SHOWN, CHANGE_SIZE = 4, 60  # a version's own page has all of them, in full
NOT_STARTED = {
    "skipped": "Skipped: the run before it was still going",
    "paused": "Not started: it was paused",
    "missed": "Missed: Daybook was down, or too busy to start it in time",
}


async def automation_page(service: Service, member: Member, route: Route) -> list[Block]:
    automation = await browsing.automation(service, member.id, route.id)
    (spend,) = await credits.spent(service, [automation.id])
    editable = member.may("edit") and not automation.builtin
    edit = button("Edit", "edit", automation.id, style="primary") if editable else None
    blocks = [header(automation.name), badges(automation, spend)]
    if automation.status_reason:
        blocks.append(warning(automation.status_reason))
    if automation.verdict:
        blocks.append(section(f"*Last verdict*\n{verdict_words(automation)}"))
    blocks += actions(edit, *map(pressable, automation_buttons(automation, member)))
    blocks.append(section(f"*Schedule*\n{timing(automation)}", _switch(automation, member)))
    if skips := skipping(automation, service.clock()):
        blocks.append(context(literal(skips)))
    blocks += actions(*map(pressable, skip_buttons(automation, member, service.clock())))
    rows = [row for row in spec_rows(automation.spec) if row.label != "Schedule"]
    first, *rest = parts(_rows(rows), DEFINITION_BLOCKS)
    blocks += [
        *first,
        *actions(link("Whole definition", route.to("definition", automation.id)) if rest else None),
    ]
    keeper, requester = (literal(f"@{person.label}") for person in (automation.keeper, automation.requester))
    blocks.append(
        context(
            f"Shared by {keeper}"
            if automation.spec.lane == "device"
            else f"Runs with the rights of {keeper}",
            f"Asked by {requester}" if requester != keeper else None,
            f"Id {automation.id}",
        )
    )
    blocks += await people_section(service, member, route)
    blocks += await items_section(service, member, route)
    blocks += await _runs(service, member, automation, route)
    blocks += _unrun(automation, await browsing.slots(service, member.id, automation.id, limit=SLOTS_READ))
    if automation.builtin:
        return blocks
    versions = await browsing.versions(service, member.id, automation.id)
    blocks += [DIVIDER, header("Versions"), *_versions(automation, versions, 0, VERSIONS_SHOWN, route)]
    older = link("All versions", route.to("versions", automation.id)) if versions[VERSIONS_SHOWN:] else None
    return [*blocks, *actions(older)]


async def definition_page(service: Service, member: Member, route: Route) -> list[Block]:
    automation = await browsing.automation(service, member.id, route.id)
    return [header(automation.name), *part_of(parts(_rows(spec_rows(automation.spec))), route)]


async def versions_page(service: Service, member: Member, route: Route) -> list[Block]:
    automation = await browsing.automation(service, member.id, route.id)
    versions = await browsing.versions(service, member.id, route.id)
    return [
        header(f"Versions of {automation.name}"),
        *_versions(automation, versions, route.offset, VERSIONS, route),
        *pager(route, VERSIONS, len(versions) > route.offset + VERSIONS, ("Newer", "Older")),
    ]


async def version_page(service: Service, member: Member, route: Route) -> list[Block]:
    automation = await browsing.automation(service, member.id, route.id)
    versions = {one.number: one for one in await browsing.versions(service, member.id, route.id)}
    if (version := versions.get(int(route.item))) is None:
        raise NotFound(f'"{automation.name}" has no version {route.item}.')
    before = versions.get(version.number - 1)
    rows = compared(before.spec, version.spec) if before else spec_rows(version.spec)
    back = Button(
        action="restore",
        label="Go back to this version",
        value=f"{automation.id}:{version.number}",
        confirm="It is saved as a new version, which runs with your rights. The others stay in the history.",
    )
    may = member.may("edit") and version.number != automation.version
    return [
        header(version.spec.name),
        section(_signed(automation, version), pressable(back) if may else None),
        *part_of(parts(_rows(rows)), route),
    ]


async def draft_page(service: Service, member: Member, route: Route) -> list[Block]:
    """Its buttons come after the last part, so that nobody approves what they have not been shown."""
    draft = await drafting.find(service, member, route.id)
    card = draft_card(draft, service.clock()).unfolded()
    own = member.id in (draft.requester.id, draft.author.id)
    allowed = {
        "approve": member.may("approve") and not (own and draft.needs_another),
        "run": member.may("run"),
        "pause": member.may("pause"),
        "edit_automation": member.may("edit"),
    }
    buttons = [one for one in card.buttons if allowed.get(one.action, own or member.may("edit"))]
    blocks = card_blocks(card.but(buttons=()), "home")
    return part_of(parts(blocks), route, ending=actions(*map(pressable, buttons)))


def _rows(rows: Sequence[Row]) -> list[Block]:
    return card_blocks(Card(rows=tuple(rows)), "home")


def _switch(automation: Automation, member: Member) -> Block | None:
    has_one = automation.spec.schedule and automation.spec.lane == "cloud" and not automation.builtin
    if not (has_one and member.may("pause")):
        return None
    state = "off" if automation.schedule_on else "on"
    return button(f"Switch {state}", f"press:schedule_{state}", automation.id)


async def _runs(service: Service, member: Member, automation: Automation, route: Route) -> list[Block]:
    runs = await browsing.runs(service, member.id, automation.id, offset=route.offset, limit=RUNS)
    more = automation.last_run - route.offset - RUNS >= (1 if automation.verdict else automation.first_run)
    rows = [section(_run_words(run), link("Open", route.to("run", run.id))) for run in runs]
    paging = pager(route, RUNS, more, ("Newer runs", "Older runs"))
    none = "Its runs stay on each device." if automation.spec.lane == "device" else "No runs to show yet."
    return [DIVIDER, header("Runs"), *(rows or [context(none)]), *paging]


def _run_words(run: Run) -> str:
    facts = [f"{RUN_MARKS[run.status]} *{run_standing(run)}*", moment(run.due, run.zone)]
    if run.started_by:
        facts.append("by hand")
    if run.credits:
        facts.append(counted(run.credits, "credit"))
    words = run.report.summary if run.report else run.reason
    return "  ·  ".join(facts) + (f"\n{literal(words)}" if words else "")


def _unrun(automation: Automation, slots: Sequence[Slot]) -> list[Block]:
    """The times at which it came due and was given no run."""
    zone, lines = automation.zone, []
    for slot in slots:
        if slot.run is None:
            through = f" to {moment(slot.through, zone)}" if slot.through else ""
            lines.append(
                f"{moment(slot.due, zone)}{through}  ·  {NOT_STARTED.get(slot.outcome, 'Not started')}"
            )
    if earlier := lines[SLOTS_SHOWN:]:
        lines[SLOTS_SHOWN:] = [f"And at least {len(earlier)} before those."]
    return [section("\n".join(["*Due, but not run*", *lines]))] if lines else []


def _versions(
    automation: Automation, every: Sequence[Version], start: int, count: int, route: Route
) -> list[Block]:
    by_number = {version.number: version for version in every}
    return [
        section(
            f"{_signed(automation, version)}\n{_changes(by_number.get(version.number - 1), version)}",
            link("View", route.to("version", automation.id, str(version.number))),
        )
        for version in every[start : start + count]
    ]


def _signed(automation: Automation, version: Version) -> str:
    title = f"*Version {version.number}*" + (" (current)" if version.number == automation.version else "")
    return f"{title}  ·  {literal('@' + version.by.label)}  ·  {moment(version.at, automation.zone)}"


def _changes(before: Version | None, version: Version) -> str:
    if before is None:
        return "Created" if version.number == 1 else "The version before it is not on show."
    changed = [row for row in compared(before.spec, version.spec) if row.before is not None]
    lines = [
        f"{row.label}: {literal(row.before or '', CHANGE_SIZE)} → {literal(row.text, CHANGE_SIZE)}"
        for row in changed[:CHANGES_SHOWN]
    ]
    if rest := changed[CHANGES_SHOWN:]:
        lines.append(f"And {counted(len(rest), 'other change')}")
    if not lines and version.by.id != before.by.id:
        return f"Taken over from {literal('@' + before.by.label)}"
    return "\n".join(lines) or "Saved unchanged"
