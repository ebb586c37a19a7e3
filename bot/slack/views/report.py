"""A data check's run in Home: its findings and trail, and a query's page."""

from automations.checks import reporting
from automations.model.checks import rules, wording
from automations.model.execution.runs import Run
from automations.model.workspace.members import Member
from automations.runs import items
from automations.runs.cards import checks as cards
from automations.store.context import Service
from bot.slack import markdown
from bot.slack.markdown import PAGE_SIZE, Block
from bot.slack.views.elements import DIVIDER, button, header, literal, modal, section
from bot.slack.views.interactions import Interaction
from bot.slack.views.items import item_actions, item_blocks
from bot.slack.views.routes import Route, link, part_of

ROWS_SHOWN = 50
FINDINGS_SHOWN = 20  # each takes two of a page's hundred blocks
LINE_SIZE = 500


async def finding_blocks(service: Service, member: Member, run: Run) -> list[Block]:
    """Each with its own buttons for as long as it stays open."""
    if run.report is None:
        return []
    standing = await items.as_they_stand(service, run)
    lines = [rules.sentence(value) for value in run.report.values if not value.tripped]
    blocks = [
        section(literal(line, LINE_SIZE)) for line in [*lines, f"Data · {wording.data_line(run.report)}"]
    ]
    blocks += [header("Findings")] if run.report.findings else []
    for finding in run.report.findings[:FINDINGS_SHOWN]:
        blocks += item_blocks(standing.get(finding.key, finding), run.zone)
        blocks += item_actions(standing[finding.key], run.id, member) if finding.key in standing else []
    if more := len(run.report.findings[FINDINGS_SHOWN:]) + run.report.more:
        blocks.append(section(literal(wording.more_findings(more), LINE_SIZE)))
    return blocks


def trail_blocks(run: Run, route: Route) -> list[Block]:
    steps = [
        section(
            literal(wording.step_line(step), LINE_SIZE),
            link("Open", route.to("evidence", run.id, step.id)) if step.sql else None,
        )
        for step in run.trail
    ]
    return [DIVIDER, header("Queries and steps"), *steps] if steps else []


async def evidence_page(service: Service, member: Member, route: Route) -> list[Block]:
    opened = await reporting.opened(service, member.id, route.id, route.item)
    text = cards.step_markdown(opened.step, opened.evidence, ROWS_SHOWN)
    save = button("Save as CSV", "csv", f"{route.id}:{route.item}") if opened.evidence else None
    return [
        header(f"{opened.run.spec.name}: {opened.step.id}"),
        section(literal(wording.step_line(opened.step), LINE_SIZE), save),
        *part_of(markdown.pages(text, first_limit=PAGE_SIZE, surface="home"), route),
    ]


async def send_csv(interaction: Interaction) -> None:
    async def build() -> Block:
        id, _, step = interaction.value.partition(":")
        opened = await reporting.opened(interaction.service, interaction.user, id, step)
        return modal(
            "Save as CSV", [section(literal(await interaction.send_file(opened.file_name, opened.csv())))]
        )

    await interaction.open("Save as CSV", build)
