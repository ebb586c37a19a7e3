"""What an answer may draw on: only what everyone who will read it may see."""

from agent.chat.exchange import Exchange
from agent.chat.tools import ConnectCall, SearchCall
from automations.connections import connector_offers, connectors
from automations.connections.browser import Browser
from automations.connections.connector_tools import chat_tools
from automations.model.execution.tools import Tool
from automations.model.messaging.card import Card
from automations.model.workspace import vendors
from automations.model.workspace.web import addresses
from automations.notebooks import notes, searching
from automations.notebooks.search.period import ALWAYS, separated
from automations.people import access
from automations.support.errors import NotFound

NOTHING_FOUND = "I found nothing about that in the documents and notes that can be quoted here."


async def search_documents(exchange: Exchange, call: SearchCall) -> str:
    service = exchange.service
    notebooks = await notes.notebooks(service, exchange.actor)
    # A wrong name widens the search rather than revealing whether such a notebook exists.
    wanted = (call.notebook or exchange.in_notebook).casefold().lstrip("#")
    notebooks = [one for one in notebooks if one.name.casefold().lstrip("#") == wanted] or notebooks
    readers = await access.readers_at(service, exchange.opened.member, exchange.turn.place)
    names = {one.id: one.name for one in await access.open_to(readers, notebooks)}
    zone = exchange.opened.member.timezone
    query, period = separated(call.query, zone)
    if period == ALWAYS:  # a model that restates the question may drop what the person wrote
        period = separated(exchange.turn.text, zone)[1]
    hits = await searching.passages(
        service, readers, query, list(names), exchange.style.passages, period=period
    )
    if not hits:
        raise NotFound(NOTHING_FOUND)
    exchange.update(exposed=True)
    found: list[str] = []
    first = (
        await searching.first_mention(service, readers, query, list(names))
        if period == ALWAYS and any(one.at for one in hits)
        else None
    )
    for hit in dict.fromkeys([*hits, *filter(None, [first])]):
        name = f"{hit.source} ({hit.url})" if hit.at and hit.url else hit.url or hit.source
        exchange.update(citations=[f"{name}, in {names[hit.notebook]}"])
        number = len(exchange.state["citations"]) + len(found) + 1
        earliest = " (the earliest note found with these words)" if hit == first else ""
        found.append(f"[{number}] {hit.source}{earliest}\n{hit.text}")
    return "\n\n".join(found)


async def connect(exchange: Exchange, call: ConnectCall) -> str:
    stored = await connectors.stored(exchange.service, call.name)
    if stored and not stored.lapsed:
        card = Card(status=f"{stored.name} is already connected.")
    elif wanted := stored or vendors.named(call.name):
        card = await connector_offers.offer(exchange.service, exchange.opened.member, wanted.name)
    else:
        raise NotFound(
            f"I can connect {vendors.NAMES} by name. For anything else, an Owner adds the address of its MCP "
            "server under Connectors."
        )
    exchange.update(cards=[card])
    return "The person will see a card."


async def outside_tools(exchange: Exchange) -> list[Tool]:
    """The tools for the web and the connectors. A message that could use neither pays no tokens for them."""
    service, here = exchange.service, exchange.here
    offered = []
    if service.web.searchers or addresses(exchange.request):
        offered += Browser(service.web, exchange.request, exchange.readings).tools()
    names = [one.name for one in await connectors.listed(service, exchange.actor)]
    # A connector holds the workspace's own data, which is not for guests or other organisations.
    if names and not (here.kind == "channel" and await service.slack.has_outsiders(here.id)):
        offered += chat_tools(
            service, exchange.actor, exchange.turn.place, names, exchange.readings, exchange.room
        )
    return offered
