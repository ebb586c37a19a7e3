"""Opening the form, answering its buttons, and saving it."""

from collections.abc import Sequence
from typing import Literal

from automations.drafts import approval, check_trials, forms
from automations.drafts.approval import Refused
from automations.drafts.form import saving
from automations.manage import actions
from automations.manage.cards.controls import offered_card, saved_card
from automations.model.definition.drafts import Draft, Problem
from automations.model.definition.parsing import Reading
from automations.model.messaging.card import Card
from automations.people import members
from automations.runs.cards.checks import today_rows
from automations.support.errors import DaybookError, Invalid, Stale
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import button, context, literal, modal, section, warning
from bot.slack.views.form import check, document, drawing, queries, tasks
from bot.slack.views.form.drawing import TITLES, draw
from bot.slack.views.form.state import Form
from bot.slack.views.interactions import Interaction, Outcome


async def create(interaction: Interaction, *, as_check: bool = False) -> None:
    async def build() -> Block:
        member = await members.allowed(interaction.service, interaction.user, "ask")
        form = Form.blank(member, as_check=as_check)
        form.origin = interaction.route
        return await draw(interaction, form)

    await interaction.open(TITLES["create"], build)


async def edit(interaction: Interaction) -> None:
    async def build() -> Block:
        form = _empty(interaction, "edit", interaction.value)
        await saving.load_latest(interaction.service, interaction.user, form)
        return await draw(interaction, form)

    await interaction.open(TITLES["edit"], build)


async def edit_draft(interaction: Interaction) -> None:
    async def build() -> Block:
        id, revision = actions.draft_and_revision(interaction.value)
        _, draft = await approval.open_draft(interaction.service, interaction.user, id, revision, "edit")
        form = _empty(interaction, "draft", id)
        form.fill(draft, interaction.service.clock())
        return await draw(interaction, form, draft.problems)

    await interaction.open(TITLES["draft"], build)


async def act(interaction: Interaction) -> None:
    """Any click inside the form: take in what has been entered, do what was asked, and draw it again."""
    try:
        form = await drawing.gather(interaction)
    except Stale as error:
        await interaction.update(_ended(interaction, error), interaction.view)
        return
    try:
        view = await draw(interaction, form, top=await _do(interaction, form))
    except Refused as refused:
        _unfold(form, refused.problems)
        view = await draw(interaction, form, refused.problems)
    except DaybookError as error:
        view = await draw(interaction, form, top=[warning(str(error))])
    await interaction.update(view, interaction.view)


async def submit(interaction: Interaction) -> Outcome:
    try:
        form = await drawing.gather(interaction)
    except Stale as error:
        return Outcome(_ended(interaction, error))
    try:
        reading = await _read_json(interaction, form) or form.read(interaction.service.clock())
        async with forms.saving_once(interaction.service, form.id):
            return await _save(interaction, form, reading)
    except Refused as refused:
        return await _refuse(interaction, form, refused.problems)
    except Invalid as error:
        return await _refuse(interaction, form, [Problem(field="", message=str(error))])
    except DaybookError as error:
        top = warning(str(error))
        if isinstance(error, Stale) and form.purpose != "create":
            question = "What you have entered here is replaced. To keep a copy, use Edit as JSON first."
            top["accessory"] = button("Load the latest", "form:latest", ask=question)
        return Outcome(await draw(interaction, form, top=[top]))


async def _do(interaction: Interaction, form: Form) -> list[Block]:
    """Returns anything that there is to say about it."""
    match interaction.argument:
        case "task":
            tasks.rearrange(form, interaction.value)
        case "query":
            check.rearrange(form, interaction.value)
        case "task_query":
            queries.rearrange(form, interaction.value)
        case "test":
            draft = await check_trials.start(
                interaction.service, interaction.user, form.read(interaction.service.clock()).spec
            )
            return card_blocks(Card(status=check_trials.STARTED, rows=tuple(today_rows(draft.today))), "home")
        case "more":
            form.brief = False
        case "room":
            form.spare += 1
        case "json":
            form.json_text, form.spare = form.as_json, 0
        case "fields":
            form.leave_json(await _read_json(interaction, form), interaction.service.clock())
            form.spare = 0
        case "download":
            return [
                context(
                    literal(await interaction.send_file("automation.json", (form.json_text or "").encode()))
                )
            ]
        case "latest":
            await saving.load_latest(interaction.service, interaction.user, form)
    return []


async def _read_json(interaction: Interaction, form: Form) -> Reading | None:
    """None unless the spec has been changed as JSON."""
    now = interaction.service.clock()
    for file in drawing.uploaded(interaction, form, document.FILE):
        content = await interaction.service.slack.download(file, max_bytes=document.MAX_FILE_BYTES)
        return form.read_json(now, content)
    return form.read_json(now)


async def _save(interaction: Interaction, form: Form, reading: Reading) -> Outcome:
    saved, origin = await saving.save(interaction.service, interaction.user, form, reading), form.origin
    if form.purpose == "draft":
        return Outcome(home=origin, notice="The draft is changed. It still has to be approved.")
    if isinstance(saved, Draft):
        return Outcome(
            modal("Sent for approval", [section(literal(offered_card(saved).status, 1_000))]), home=origin
        )
    notice = " ".join([f"{saved_card(saved).status}.", *reading.assumed])
    return Outcome(home=origin and origin.to("automation", saved.id), notice=notice)


async def _refuse(interaction: Interaction, form: Form, problems: Sequence[Problem]) -> Outcome:
    beside, elsewhere = drawing.place(interaction.service, form, problems)
    faulty = [task for problem in problems if (task := drawing.task_of(problem)) is not None]
    if faulty and form.task not in faulty and form.json_text is None:
        form.task, form.spare = faulty[0], 0
    _unfold(form, problems)
    return Outcome(await draw(interaction, form, problems), None if elsewhere else beside)


def _unfold(form: Form, problems: Sequence[Problem]) -> None:
    """Show a rule or a starting query that is at fault."""
    paths = (problem.field.split(".") for problem in problems if problem.field.startswith("check."))
    faulty = [".".join(path[1:3]) for path in paths if path[3:]]
    if faulty and form.query not in faulty and form.json_text is None:
        form.query, form.spare = faulty[0], 0


def _empty(interaction: Interaction, purpose: Literal["edit", "draft"], subject: str) -> Form:
    form = Form.unfilled(purpose, subject)
    form.origin = interaction.route if interaction.view.get("type") == "home" else None
    return form


def _ended(interaction: Interaction, error: DaybookError) -> Block:
    return modal(interaction.view["title"]["text"], [warning(str(error))])
