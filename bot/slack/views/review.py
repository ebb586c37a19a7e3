"""Editing a result that waits for review, and posting it."""

from collections.abc import Mapping

from automations.model.execution.runs import Run
from automations.runs import result_review
from automations.runs.cards.reviews import bound_for
from automations.support.errors import DaybookError
from bot.slack.markdown import Block
from bot.slack.views.elements import TEXT_SIZE, context, entries, field, literal, modal
from bot.slack.views.form.long_text import pieces_of
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, route_in

CALLBACK = "result"
TITLE = "Edit the result"
HINT = "Markdown. A number such as [1] links to the same source as before."


async def edit(interaction: Interaction) -> None:
    async def build() -> Block:
        _, run = await result_review.waiting(interaction.service, interaction.user, interaction.value)
        from_home = interaction.view.get("type") == "home"
        return _form(run, Route(page="run" if from_home else "", id=run.id))

    await interaction.open(TITLE, build)


async def submit(interaction: Interaction) -> Outcome:
    route, typed = route_in(interaction.view["private_metadata"]), entries(interaction.view)
    try:
        _, run = await result_review.waiting(interaction.service, interaction.user, route.id)
        text = typed_text(result_review.editable(run), typed)
        await result_review.post(interaction.service, interaction.user, run.id, text)
    except DaybookError as error:
        view = modal(TITLE, interaction.view["blocks"], submit="Post", callback=CALLBACK, state=route.text)
        return refusal(view, error)
    return Outcome(home=route if route.page else None, notice="Posted.")


def text_inputs(text: str) -> list[Block]:
    """As many inputs as it takes to hold a text that cites its sources by number."""
    blocks = []
    for index, (_, piece) in enumerate(_pieces(text)):
        box = {"type": "plain_text_input", "action_id": "text", "multiline": True}
        box |= {"initial_value": piece} if piece else {}
        label = f"Text, part {index + 1}" if index else "Text"
        blocks.append(field(f"text/{index}", label, box, hint="" if index else HINT, optional=True))
    return blocks


def typed_text(before: str, typed: Mapping[str, str | None]) -> str:
    """What `text_inputs(before)` now hold."""
    parts = [(gap, typed.get(f"text/{index}")) for index, (gap, _) in enumerate(_pieces(before))]
    return "".join(gap + piece for gap, piece in parts if piece)


def _pieces(text: str) -> list[tuple[str, str]]:
    """With an empty one at the end, if the others leave little room to write."""
    pieces = pieces_of(text)
    return [*pieces, ("\n", "")] if len(pieces[-1][1]) > TEXT_SIZE // 2 else pieces


def _form(run: Run, route: Route) -> Block:
    blocks = [
        context(f"Post sends it to {literal(bound_for(run))}."),
        *text_inputs(result_review.editable(run)),
    ]
    return modal(TITLE, blocks, submit="Post", callback=CALLBACK, state=route.text)
