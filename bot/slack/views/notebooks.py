"""Browsing, searching and exporting notebooks."""

import asyncio
import io
import zipfile
from zoneinfo import ZoneInfo

from automations.cards.words import counted, moment
from automations.errors import Invalid
from automations.service import browsing, exporting, mirroring, notes, search, sources
from automations.service.context import Service
from automations.workspace.members import Member
from automations.workspace.notebooks import Notebook
from automations.workspace.sources import Source, tidy_name
from bot.slack.markdown import Block
from bot.slack.views.elements import DIVIDER, button, context, excerpt, field, header, literal, plain, section
from bot.slack.views.routes import Route, link, pager, part_of
from bot.slack.views.run import text_parts
from bot.slack.views.visits import Visit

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
        words = f"*{literal(notebook.name)}*\n{await _contents(service, notebook)}"
        blocks.append(section(words, link("Open", route.to("notebook", notebook.id))))
    return [*blocks, *pager(route, PAGE, len(every) > route.offset + PAGE)]


async def notebook_page(service: Service, member: Member, route: Route) -> list[Block]:
    """Its notes and its sources, a page of each."""
    notebook = await notes.notebook(service, member.id, route.id)
    dated = await notes.notes(service, member.id, route.id, offset=route.offset, limit=PAGE + 1)
    held = (await sources.listed(service, member.id, route.id))[route.offset :]
    blocks = [
        header(notebook.name),
        section(await _contents(service, notebook), button("Export", "export", notebook.id)),
    ]
    if notebook.kind == "channel":
        blocks.append(_mirror(notebook, member, on=await mirroring.mirrored(service, notebook.id)))
    blocks.append(_search_box("Search this notebook"))
    if dated:
        blocks += [DIVIDER, header("Notes")]
        blocks += [
            section(literal(one.title), link("Read", route.to("note", route.id, one.id)))
            for one in dated[:PAGE]
        ]
    if held:
        blocks += [DIVIDER, header("Sources"), *(_source(one, member) for one in held[:PAGE])]
    return [*blocks, *pager(route, PAGE, max(len(dated), len(held)) > PAGE)]


async def note_page(service: Service, member: Member, route: Route) -> list[Block]:
    note = await browsing.note(service, member.id, route.item)
    saved = context(f"Saved {moment(note.created_at, ZoneInfo(member.timezone))}", f"Run {note.run}")
    return [header(note.title), saved, *part_of(text_parts(note.text), route)]


async def search_page(service: Service, member: Member, route: Route) -> list[Block]:
    hits = await search.search(service, member.id, route.item, route.id or None)
    blocks = [header(f"Results for “{route.item}”"), _search_box("Search again")]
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
    return [*blocks, *([context(literal(remark))] if (remark := search.shortfall(service)) else [])]


async def switch_source(visit: Visit) -> str:
    notebook, _, id = visit.value.partition(":")
    (source,) = await sources.switch(visit.service, visit.user, notebook, id, on=visit.argument == "on")
    return f"{source.path} is switched {visit.argument}."


async def switch_mirror(visit: Visit) -> str:
    await mirroring.switch(visit.service, visit.user, visit.value, on=visit.argument == "on")
    return f"Mirroring to the channel's canvas is switched {visit.argument}."


async def export(visit: Visit) -> str:
    notebook = await notes.notebook(visit.service, visit.user, visit.value)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        async for path, content in exporting.files(visit.service, visit.user, notebook.id):
            await asyncio.to_thread(archive.writestr, path, content)
            if packed.tell() > MAX_EXPORT_BYTES:
                raise Invalid(
                    f"It is over {MAX_EXPORT_BYTES >> 20} MB. An operator can use: daybook notebook export."
                )
    return await visit.send_file(f"{tidy_name(notebook.name.lstrip('#@'))}.zip", packed.getvalue())


async def _contents(service: Service, notebook: Notebook) -> str:
    held, dated = await notes.size(service, notebook)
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


def _source(source: Source, member: Member) -> Block:
    changed = moment(source.version.at, ZoneInfo(member.timezone))
    state, other = ("🟢 On", "off") if source.on else ("⚪ Off", "on")
    words = f"*{literal(source.path)}*\n{state}  ·  Version {source.version.number}  ·  {changed}"
    switch = button(f"Switch {other}", f"source:{other}", f"{source.notebook}:{source.id}")
    return section(words, switch if member.may("edit") else None)
