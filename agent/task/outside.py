"""What a task reaches beyond the workspace: the web, its connectors, and the image model."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from agent.task.attachments import MAX_FILES, named
from agent.task.material import Attachment, Piece, Work
from agent.task.watching import page
from agent.tools import connectors, images
from agent.tools.tool import Arguments, Tool, takes, text_of
from agent.tools.web import SEARCH, Browser, address_key
from automations.model.execution.evidence import Cited
from automations.model.workspace.connectors import NEEDS_TOOLS
from automations.model.workspace.web import addresses, sites
from automations.support.errors import Failure, Invalid

MAX_IMAGES = MAX_FILES // 2  # each costs far more than the task's own call
OUTSIDE = "outside"  # the web and the connectors, as one source with one period


async def open_outside(work: Work) -> bool:
    """Read what the instruction points at, and add the tools. False if the model has no way to find more."""
    task, evidence = work.run.task, work.evidence
    if task.connectors and work.model.local:
        raise Failure(NEEDS_TOOLS, permanent=True, own=True)
    theirs = await connectors.run_tools(work.service, work.run, evidence)
    work.tools += [_citable(work, tool) for tool in theirs]
    if not task.condition:
        work.tools.append(_nothing_new(work))
    if not task.uses_web:
        return bool(theirs)
    web = work.service.web

    def marked(url: str, text: str) -> str:
        return "\n".join(work.ledger.marked(Cited(kind="page", label=url, link=url), text))

    browser = Browser(web, " ".join([task.instruction, *task.watch]), evidence, marked)
    work.tools += browser.tools()
    # An address beside a connector is usually an argument for it, such as a private repository's.
    given = [] if task.connectors else addresses(task.instruction)
    if work.model.local:
        given = given or sites(task.instruction)
    given = [url for url in given if address_key(url) not in map(address_key, task.watch)]
    for url, text in zip(given, await asyncio.gather(*(page(browser, url) for url in given)), strict=True):
        if text:
            work.add(f"The page {url}", marked(url, text).splitlines())
    if task.needs_search and (work.model.local or not web.searchers):
        with suppress(Invalid):  # the evidence has the reason
            work.pieces.append(
                Piece(f"A search of {SEARCH}", (await browser.search(task.instruction)).splitlines())
            )
    return not work.model.local and bool(theirs or web.searchers or sites(task.instruction))


def image_tool(work: Work) -> Tool:
    async def make_image(arguments: Arguments) -> str:
        if len(work.attachments) >= MAX_IMAGES:
            raise Invalid(f"A task can make {MAX_IMAGES} images, and this one has.")
        model = work.service.catalogue.choose(work.run.spec.image_model, "image")
        data, kind = await images.generate(
            model, work.meter, work.service.web, text_of(arguments, "description")
        )
        name = named(f"{work.run.spec.name}-{len(work.attachments) + 1}", kind)
        work.attachments.append(Attachment(name, f"image/{kind}", data))
        return f"{name} is attached to your answer. Do not link to it."

    return Tool(
        "make_image", "Make an image, only if the task asks for one.", takes("description"), make_image
    )


def _nothing_new(work: Work) -> Tool:
    async def nothing_new(_: Arguments) -> str:
        evidence = work.evidence
        if not evidence.outside:
            raise Invalid("You have not checked anything yet.")
        if evidence.refused or work.attachments or any(miss.matters for miss in evidence.missed.values()):
            raise Invalid("Something failed or was made, so write an answer that says so.")
        if evidence.acted:
            raise Invalid("You have changed something, so write an answer that says what.")
        work.quiet = True
        return ""

    about = (
        "End without a post, if the task asks to hear only when something is so and you found that it is not."
    )
    return Tool("nothing_new", about, takes(), nothing_new)


def _citable(work: Work, tool: Tool) -> Tool:
    source = Cited(kind="answer", label=tool.name.replace("__", "'s ", 1))

    async def use(arguments: Arguments) -> str:
        return "\n".join(work.ledger.marked(source, await tool.use(arguments)))

    return replace(tool, use=use)
