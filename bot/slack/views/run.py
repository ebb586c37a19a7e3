"""A run's page, and the pages of its tasks' results and its inputs."""

from automations.drafts.spec_rows import spec_rows
from automations.manage.cards.automations import receipt_line, run_card
from automations.model.execution.runs import Receipt, Run
from automations.model.messaging.card import Card
from automations.model.workspace.members import Member
from automations.runs import browsing
from automations.runs.cards.reviews import review_buttons
from automations.store.context import Service
from bot.slack import markdown
from bot.slack.blocks import card_blocks
from bot.slack.markdown import PAGE_SIZE, Block
from bot.slack.views import report
from bot.slack.views.elements import (
    DIVIDER,
    TEXT_SIZE,
    actions,
    button,
    context,
    excerpt,
    header,
    literal,
    section,
)
from bot.slack.views.interactions import Interaction
from bot.slack.views.overview import RUN_MARKS
from bot.slack.views.routes import Route, link, part_of, parts, pressable

PREVIEW_SIZE = 200
# Drawn here, each entry with its own button.
OWN_ROWS = ("Why", "Files", "Deliveries")


async def run_page(service: Service, member: Member, route: Route) -> list[Block]:
    run = await browsing.run(service, member.id, route.id)
    card = run_card(run, member)
    deciding = [pressable(one) for one in card.buttons if one.action in ("cancel", "render")]
    deciding += map(
        pressable, review_buttons(run) if member.may("approve") and run.reviewed_by(member.id) else ()
    )
    top = [header(card.title), section(f"{RUN_MARKS[run.status]} *{literal(card.status)}*")]
    if words := run.report.summary if run.report else run.reason:
        top.append(section(literal(words, TEXT_SIZE)))
    settled = run.finished and all(receipt.status != "pending" for receipt in run.deliveries)
    top += actions(*deciding, None if settled else link("Refresh", route))
    first, *rest = text_parts(run.report.markdown if run.report else card.markdown)
    blocks = await report.finding_blocks(service, member, run)
    blocks += [DIVIDER, *first] if first else []
    if rest:
        blocks += actions(link("Read all of it", route.to("result", run.id)))
    blocks += report.trail_blocks(run, route)
    details = Card(rows=tuple(row for row in card.rows if row.label not in OWN_ROWS))
    blocks += [DIVIDER, *card_blocks(details, "home"), *_results(run, route)]
    blocks += _listed("Files", [_file(run, index) for index in range(len(run.files))])
    blocks += _listed("Deliveries", [_delivery(run, receipt, member) for receipt in run.deliveries])
    inputs = card_blocks(
        Card(rows=tuple(row for row in spec_rows(run.spec) if row.label != "Schedule")), "home"
    )
    blocks += [*_listed("Inputs", inputs), context(*map(literal, card.footer))]
    return [*top, *part_of(parts(blocks), route)]


async def result_page(service: Service, member: Member, route: Route) -> list[Block]:
    """One task's result or, with no task named, the run's output."""
    run = await browsing.run(service, member.id, route.id)
    title, text = run.spec.name, run.output
    if route.item:
        result = run.tasks[int(route.item)].result
        title, text = f"{title}: task {int(route.item) + 1}", result.text if result else None
    return [header(title), *part_of(text_parts(text or ""), route)]


async def send_file(interaction: Interaction) -> str:
    id, _, index = interaction.value.partition(":")
    file = (await browsing.run(interaction.service, interaction.user, id)).files[int(index)]
    return await interaction.send_file(file.name, await interaction.service.files.get(file.key))


def text_parts(text: str) -> list[list[Block]]:
    return markdown.pages(text, first_limit=PAGE_SIZE, surface="home") or [[]]


def _listed(title: str, blocks: list[Block]) -> list[Block]:
    return [DIVIDER, header(title), *blocks] if blocks else []


def _results(run: Run, route: Route) -> list[Block]:
    if len(run.spec.tasks) <= 1:
        return []
    results = [
        section(
            f"*Task {index + 1}*\n{excerpt(task.result.text, PREVIEW_SIZE) or 'Nothing new.'}",
            link("Read", route.to("result", run.id, str(index))) if task.result.text else None,
        )
        for index, task in enumerate(run.tasks)
        if task.result
    ]
    return _listed("Each task's result", results)


def _file(run: Run, index: int) -> Block:
    file = run.files[index]
    return section(
        f"{literal(file.name)}  ·  {file.size:,} bytes", button("Send to me", "file", f"{run.id}:{index}")
    )


def _delivery(run: Run, receipt: Receipt, member: Member) -> Block:
    mark = {"sent": "✅", "pending": "⏳", "not_delivered": "❌"}[receipt.status]
    words = f"{mark} {literal(receipt_line(receipt), TEXT_SIZE // 5)}"
    if receipt.link:
        words += f"  ·  <{receipt.link}|See the post>"
    if receipt.status == "pending" or not member.may("run"):
        return section(words)
    again = "It has been delivered once. This sends a second copy." if receipt.status == "sent" else None
    return section(words, button("Resend", "press:resend", f"{run.id}:{receipt.delivery}", ask=again))
