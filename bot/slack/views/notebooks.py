"""Browsing, searching and exporting notebooks."""

import asyncio
import io
import zipfile
from zoneinfo import ZoneInfo

from automations.model.messaging.words import counted, moment
from automations.model.workspace.documents import Document, tidy_name
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Notebook
from automations.notebooks import documents, exporting, mirroring, notes, removing, searching
from automations.notebooks.search import period
from automations.store.context import Service
from automations.support.errors import Invalid
from bot.slack.markdown import Block
from bot.slack.views.elements import (
    DIVIDER,
    actions,
    button,
    context,
    excerpt,
    field,
    header,
    literal,
    plain,
    section,
)
from bot.slack.views.interactions import Interaction
from bot.slack.views.routes import Route, link, pager, part_of
from bot.slack.views.run import text_parts

PAGE = 25
QUERY_SIZE = 200  # it travels in the route, which has to fit a button's value
PASSAGE_SIZE = 400
MAX_EXPORT_BYTES = 200 * 2**20  # the bot builds the archive in memory


async def notebooks_page(service: Service, member: Member, route: Route) -> list[Block]:
    every = await notes.notebooks(service, member.id)
    blocks = [header("Notebooks")]
    if not every:
        how = "There are none yet. Share a file with Daybook, or have an automation save its results."
        return [*blocks, section(how)]
    blocks.append(_search_box("Search all notebooks"))
    for notebook in every[route.offset : route.offset + PAGE]:
        words = f"*{literal(notebook.name)}*\n{await _contents(service, member, notebook)}"
        blocks.append(section(words, link("Open", route.to("notebook", notebook.id))))
    return [*blocks, *pager(route, PAGE, len(every) > route.offset + PAGE)]


async def notebook_page(service: Service, member: Member, route: Route) -> list[Block]:
    """A notebook's notes and its documents, a page of each."""
    notebook = await notes.notebook(service, member.id, route.id)
    dated = await notes.notes(service, member.id, route.id, offset=route.offset, limit=PAGE + 1)
    held = (await documents.listed(service, member.id, route.id))[route.offset :]
    blocks = [
        header(notebook.name),
        section(await _contents(service, member, notebook), button("Export", "export", notebook.id)),
    ]
    if notebook.kind == "channel":
        blocks.append(_mirror(notebook, member, on=await mirroring.mirrored(service, notebook.id)))
    if removing.may_delete_notebook(member, notebook):
        ask = removing.NOTEBOOK_QUESTION
        blocks += actions(
            button("Delete notebook", "press:delete_notebook", notebook.id, style="danger", ask=ask)
        )
    blocks.append(_search_box("Search this notebook"))
    if dated:
        blocks += [DIVIDER, header("Notes")]
        blocks += [
            section(literal(one.title), link("Read", route.to("note", route.id, one.id)))
            for one in dated[:PAGE]
        ]
    if held:
        blocks += [DIVIDER, header("Sources"), *(_document(one, member) for one in held[:PAGE])]
    return [*blocks, *pager(route, PAGE, max(len(dated), len(held)) > PAGE)]


async def note_page(service: Service, member: Member, route: Route) -> list[Block]:
    note = await notes.note(service, member.id, route.item)
    saved = context(
        f"Saved {moment(note.created_at, ZoneInfo(member.timezone))}",
        f"Run {note.run}",
        "Edited" if note.revision else None,
    )
    changes = actions(
        button("Edit", "edit_note", note.id),
        button("Delete", "press:delete_note", note.id, style="danger", ask=removing.NOTE_QUESTION),
    )
    changes = changes if removing.may_change_note(member, note) else []
    return [header(note.title), saved, *changes, *part_of(text_parts(note.text), route)]


async def search_page(service: Service, member: Member, route: Route) -> list[Block]:
    hits = await searching.search(service, member.id, route.item, route.id or None)
    blocks = [header(f"Results for “{route.item}”"), _search_box("Search again"), context(period.HINT)]
    for hit in hits:
        target = (
            route.to("note", hit.notebook, hit.id)
            if hit.kind == "note"
            else route.to("notebook", hit.notebook)
        )
        words = f"*{literal(hit.source)}*\n> {excerpt(hit.text, PASSAGE_SIZE)}"
        blocks.append(section(words, link("Read" if hit.kind == "note" else "Its notebook", target)))
    if not hits:
        return [*blocks, section("Nothing was found in the notes and the sources that are switched on.")]
    return [*blocks, *([context(literal(remark))] if (remark := searching.shortfall(service)) else [])]


async def switch_source(interaction: Interaction) -> str:
    notebook, _, id = interaction.value.partition(":")
    (document,) = await documents.switch(
        interaction.service, interaction.user, notebook, id, on=interaction.argument == "on"
    )
    return f"{document.path} is switched {interaction.argument}."


async def switch_mirror(interaction: Interaction) -> str:
    await mirroring.switch(
        interaction.service, interaction.user, interaction.value, on=interaction.argument == "on"
    )
    return f"Mirroring to the channel's canvas is switched {interaction.argument}."


async def export(interaction: Interaction) -> str:
    notebook = await notes.notebook(interaction.service, interaction.user, interaction.value)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        async for path, content in exporting.files(interaction.service, interaction.user, notebook.id):
            await asyncio.to_thread(archive.writestr, path, content)
            if packed.tell() > MAX_EXPORT_BYTES:
                raise Invalid(
                    f"It is over {MAX_EXPORT_BYTES >> 20} MB. An operator can use: daybook notebook export."
                )
    return await interaction.send_file(f"{tidy_name(notebook.name.lstrip('#@'))}.zip", packed.getvalue())


async def _contents(service: Service, member: Member, notebook: Notebook) -> str:
    held, dated = await notes.size(service, notebook, member.id)
    return f"{counted(held, 'source')}  ·  {counted(dated, 'note')}"


def _mirror(notebook: Notebook, member: Member, *, on: bool) -> Block:
    state, other = ("on", "off") if on else ("off", "on")
    words = f"*Mirror to the channel's canvas: {state}*\nKeeps its newest notes in a canvas, if Slack's plan has them."
    return section(
        words, button(f"Turn {other}", f"mirror:{other}", notebook.id) if member.may("edit") else None
    )


def _search_box(label: str) -> Block:
    element = {
        "type": "plain_text_input",
        "action_id": "view:search",
        "max_length": QUERY_SIZE,
        "placeholder": plain("Words or a question, then Enter"),
    }
    return field(label, label, element) | {"dispatch_action": True}


def _document(document: Document, member: Member) -> Block:
    changed = moment(document.version.at, ZoneInfo(member.timezone))
    state, other = ("🟢 On", "off") if document.on else ("⚪ Off", "on")
    words = f"*{literal(document.path)}*\n{state}  ·  Version {document.version.number}  ·  {changed}"
    switch = button(f"Switch {other}", f"source:{other}", f"{document.notebook}:{document.id}")
    return section(words, switch if member.may("edit") else None)
