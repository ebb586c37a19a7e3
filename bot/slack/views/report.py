"""A data check's run in Home: its findings and trail, a query's page, and assigning a finding."""

from automations.checks import findings, reporting
from automations.model.checks import rules, wording
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import Ref
from automations.model.workspace.members import Member
from automations.runs.cards import checks as cards
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack import markdown
from bot.slack.blocks import card_blocks
from bot.slack.markdown import PAGE_SIZE, Block
from bot.slack.views.elements import DIVIDER, actions, button, entries, field, header, literal, modal, section
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, link, part_of, pressable

ROWS_SHOWN = 50
LINE_SIZE = 500


async def finding_blocks(service: Service, member: Member, run: Run) -> list[Block]:
    """Each with its own buttons for as long as it stays open."""
    if run.report is None:
        return []
    standing = await findings.as_they_stand(service, run)
    blocks = [section(literal(rules.sentence(value), LINE_SIZE)) for value in run.report.values]
    blocks += [header("Findings")] if run.report.findings else []
    for finding in run.report.findings:
        row = cards.finding_row(standing.get(finding.key, finding), run.zone)
        blocks += card_blocks(Card(rows=(row,)), "home")
        if finding.key in standing and member.may("run"):
            *plain, assign = cards.finding_buttons(f"{run.id}:{finding.key}")
            blocks += actions(*map(pressable, plain), button(assign.label, "assign", assign.value))
    return blocks


def trail_blocks(run: Run, route: Route) -> list[Block]:
    steps = [
        section(
            literal(wording.step_line(step), LINE_SIZE),
            link("Open", route.to("evidence", run.id, step.id)) if step.sql else None,
        )
        for step in run.trail
    ]
    return [DIVIDER, header("Trail"), *steps] if steps else []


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


async def choose_assignee(interaction: Interaction) -> None:
    async def build() -> Block:
        return _assign_form(interaction.value)

    await interaction.open("Assign", build)


async def submit_assignee(interaction: Interaction) -> Outcome:
    value, person = interaction.view["private_metadata"], Ref(id=entries(interaction.view)["person"])
    id, _, key = value.partition(":")
    try:
        await findings.assign(interaction.service, interaction.user, id, key, to=person)
    except DaybookError as error:
        return refusal(_assign_form(value), error)
    return Outcome(home=Route(page="run", id=id) if key else None, notice="Assigned.")


def _assign_form(value: str) -> Block:
    hint = "They are told now, and mentioned in later posts about it."
    person = field("person", "Person", {"type": "users_select", "action_id": "view:nothing"}, hint=hint)
    return modal("Assign", [person], submit="Assign", callback="assignee", state=value)
