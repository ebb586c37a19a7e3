"""The dialogs for editing a note, and for finding and removing what quotes something."""

from automations.drafts import forms
from automations.manage.quotes import removal, subject
from automations.model.workspace.notebooks import Note
from automations.notebooks import removing
from automations.people import members
from automations.support.errors import DaybookError, Invalid
from bot.slack.markdown import Block
from bot.slack.views.elements import context, entries, field, literal, modal, section, warning
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.review import text_inputs, typed_text
from bot.slack.views.routes import Route, route_in

EDIT, FIND = "Edit the note", "Remove quotes"
MAX_IN_FORM = 50_000  # characters; at three bytes each, a form still holds them
LISTED = 40  # a dialog holds 100 blocks


async def edit_note(interaction: Interaction) -> None:
    async def build() -> Block:
        _, note = await removing.changeable(interaction.service, interaction.user, interaction.value)
        # The route's offset carries the revision that is being edited.
        route = interaction.route.to("note", note.notebook, note.id).but(offset=note.revision)
        return modal(EDIT, text_inputs(_text(note)), submit="Save", callback="note", state=route.text)

    await interaction.open(EDIT, build)


async def submit_note(interaction: Interaction) -> Outcome:
    service, route = interaction.service, route_in(interaction.view["private_metadata"])
    try:
        _, note = await removing.changeable(service, interaction.user, route.item)
        text = typed_text(_text(note), entries(interaction.view))
        await removing.edit_note(service, interaction.user, note.id, text, route.offset)
    except DaybookError as error:
        view = modal(EDIT, interaction.view["blocks"], submit="Save", callback="note", state=route.text)
        return refusal(view, error)
    return Outcome(home=route.but(offset=0), notice="The note is saved.")


async def ask_what(interaction: Interaction) -> None:
    async def build() -> Block:
        await members.allowed(interaction.service, interaction.user, "administer")
        return _question()

    await interaction.open(FIND, build)


async def submit_what(interaction: Interaction) -> Outcome:
    what = entries(interaction.view).get("what") or ""
    try:
        found = await removal.find(interaction.service, interaction.user, what)
    except DaybookError as error:
        return refusal(_question(), error)
    kept = await forms.keep(interaction.service, interaction.user, what)
    blocks = [*_listed(found, "Found"), context(removal.QUESTION)]
    return Outcome(modal(FIND, blocks, submit="Remove", callback="remove_quotes", state=kept))


async def submit_removal(interaction: Interaction) -> Outcome:
    service, user = interaction.service, interaction.user
    try:
        found = await removal.remove(
            service, user, await forms.kept(service, user, interaction.view["private_metadata"])
        )
    except DaybookError as error:
        return Outcome(modal(FIND, [warning(str(error))]))
    return Outcome(modal(FIND, _listed(found, "Removed")), home=Route(page="owners"))


def _text(note: Note) -> str:
    if len(text := removing.editable(note)) > MAX_IN_FORM:
        raise Invalid(
            f"It is over {MAX_IN_FORM:,} characters long. Tell Daybook in chat what to change in it."
        )
    return text


def _question() -> Block:
    box = {"type": "plain_text_input", "action_id": "what", "max_length": subject.MAX_WORDS}
    return modal(
        FIND, [field("what", "Look for", box, hint=subject.HOW)], submit="Find", callback="find_quotes"
    )


def _listed(found: removal.Found, verb: str) -> list[Block]:
    lines = [f"Note: {literal(one.title)}" for one in found.notes]
    lines += [
        " ".join([f"Result: {literal(one.title)}", *(f"<{link}|Its post>" for link in one.posts[:3])])
        for one in found.results
    ]
    more = [f"… and {len(lines) - LISTED:,} more"] if len(lines) > LISTED else []
    more += [f"{found.unlisted:,} of them are private to others."] if found.unlisted else []
    return [section(f"*{verb} {found.words}.*"), *map(context, [*lines[:LISTED], *more])]
