"""An automation's people in Home, and the dialogs for answering, being away and swapping turns."""

from collections.abc import Awaitable
from datetime import timedelta
from zoneinfo import ZoneInfo

from automations.asking import answering, cards, overview, rotations
from automations.model.asking.questions import MAX_ANSWER
from automations.model.messaging.card import Card
from automations.model.messaging.places import Ref
from automations.model.workspace.members import Member
from automations.people import members
from automations.runs import browsing
from automations.store.context import Service
from automations.support.errors import DaybookError
from automations.support.text import clipped
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import actions, button, context, entries, field, literal, menu, modal, section
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, pressable

NOTHING = "view:nothing"


async def people_section(service: Service, member: Member, route: Route) -> list[Block]:
    card = (await overview.of(service, member.id, route.id)).card
    buttons = (
        button(one.label, one.action, one.value) if one.action in ("swap", "answer") else pressable(one)
        for one in card.buttons
    )
    return [*card_blocks(Card(rows=card.rows), "home"), *actions(*buttons)]


async def open_answer(interaction: Interaction) -> None:
    async def build() -> Block:
        question = await answering.question_for(interaction.service, interaction.user, interaction.value)
        box: Block = {
            "type": "plain_text_input",
            "action_id": NOTHING,
            "multiline": True,
            "max_length": MAX_ANSWER,
        }
        box |= {"initial_value": clipped(question.answer, MAX_ANSWER)} if question.parts else {}
        blocks = [
            *card_blocks(Card(title=question.title, markdown=question.text), "home"),
            field("answer", "Your answer", box),
            context(literal(f"{cards.WHO_SEES}: {question.readers_words}", 2_000)),
        ]
        return modal("Answer", blocks, submit="Send", callback="answer", state=question.poll)

    await interaction.open("Answer", build)


async def submit_answer(interaction: Interaction) -> Outcome:
    poll, text = interaction.view["private_metadata"], entries(interaction.view)["answer"] or ""
    return await _told(interaction, answering.answer(interaction.service, interaction.user, poll, text))


async def open_away(interaction: Interaction) -> None:
    async def build() -> Block:
        member = await members.member(interaction.service, interaction.user)
        tomorrow = interaction.service.clock().astimezone(ZoneInfo(member.timezone)).date() + timedelta(
            days=1
        )
        day = {"type": "datepicker", "action_id": NOTHING, "initial_date": tomorrow.isoformat()}
        hint = "Until then I ask you nothing, and rotations pass over you."
        return modal("Away", [field("until", "Back on", day, hint=hint)], submit="Save", callback="away")

    await interaction.open("Away", build)


async def submit_away(interaction: Interaction) -> Outcome:
    until = entries(interaction.view)["until"]
    return await _told(interaction, answering.go_away(interaction.service, interaction.user, until))


async def open_swap(interaction: Interaction) -> None:
    async def build() -> Block:
        automation = await browsing.automation(interaction.service, interaction.user, interaction.value)
        people = {one.id: f"@{one.label}" for one in automation.spec.rotation}
        if not people:
            return modal("Swap turns", [section("It no longer has a rotation.")])
        blocks = [
            field("one", "Swap the next turn of", menu("nothing", people, interaction.user)),
            field("other", "With that of", menu("nothing", people)),
        ]
        return modal("Swap turns", blocks, submit="Swap", callback="swap", state=automation.id)

    await interaction.open("Swap turns", build)


async def submit_swap(interaction: Interaction) -> Outcome:
    id, given = interaction.view["private_metadata"], entries(interaction.view)
    one, other = Ref(id=given["one"]), Ref(id=given["other"])
    outcome = await _told(interaction, rotations.swap(interaction.service, interaction.user, id, one, other))
    return outcome if outcome.errors else Outcome(outcome.view, home=Route(page="automation", id=id))


async def _told(interaction: Interaction, work: Awaitable[Card]) -> Outcome:
    """The dialog itself says how it went, which costs none of Slack's allowance for posts."""
    view = interaction.view
    title = view["title"]["text"]
    try:
        card = await work
    except DaybookError as error:
        again = modal(
            title,
            view["blocks"],
            submit=view["submit"]["text"],
            callback=view["callback_id"],
            state=view.get("private_metadata", ""),
        )
        return refusal(again, error)
    return Outcome(modal(title, card_blocks(card.but(buttons=()), "home")))
