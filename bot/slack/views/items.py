"""Open items in Home, each with its buttons, and the dialog for assigning one."""

from collections.abc import Iterable
from datetime import datetime, tzinfo

from automations.model.items.item import Item
from automations.model.messaging.card import Card
from automations.model.messaging.places import Ref
from automations.model.workspace.members import Member
from automations.runs import items
from automations.runs.cards import items as cards
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack.blocks import card_blocks
from bot.slack.markdown import Block
from bot.slack.views.elements import DIVIDER, actions, button, entries, field, header, modal, section
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, link, pager, pressable

PAGE = 20  # each takes two or three of a view's 100 blocks
SHOWN = 3  # on the automation's own page


async def items_section(service: Service, member: Member, route: Route) -> list[Block]:
    listing = await items.listed(service, member.id, route.id)
    if not listing.items:
        return []
    every = link(f"All {len(listing.items)} items", route.to("items", listing.id))
    return [
        DIVIDER,
        header("Open items"),
        *_listed(listing, listing.items[:SHOWN], member, service.clock()),
        *actions(every if listing.items[SHOWN:] else None),
    ]


async def items_page(service: Service, member: Member, route: Route) -> list[Block]:
    listing = await items.listed(service, member.id, route.id)
    rest = listing.items[route.offset :]
    return [
        header(f"Open items of {listing.automation.name}"),
        *(_listed(listing, rest[:PAGE], member, service.clock()) or [section("Nothing more is open.")]),
        *pager(route, PAGE, len(rest) > PAGE),
    ]


def item_blocks(item: Item, zone: tzinfo, now: datetime | None = None) -> list[Block]:
    return card_blocks(Card(rows=(cards.item_row(item, zone, now),)), "home")


def item_actions(item: Item, id: str, member: Member) -> list[Block]:
    if not (member.may("run") or member.id in (person.id for person in item.people)):
        return []
    return actions(
        *(
            button(one.label, "assign", one.value) if one.action == "assign" else pressable(one)
            for one in cards.item_buttons(f"{id}:{item.key}")
        )
    )


async def choose_assignee(interaction: Interaction) -> None:
    async def build() -> Block:
        return _assign_form(interaction.value)

    await interaction.open("Assign", build)


async def submit_assignee(interaction: Interaction) -> Outcome:
    value, person = interaction.view["private_metadata"], Ref(id=entries(interaction.view)["person"])
    id, _, key = value.partition(":")
    try:
        await items.assign(interaction.service, interaction.user, id, key, to=person)
        listing = await items.listed(interaction.service, interaction.user, id)
    except DaybookError as error:
        return refusal(_assign_form(value), error)
    page = Route(page="run" if listing.run else "items", id=id)
    return Outcome(home=page if key else None, notice="Assigned.")


def _listed(listing: items.Listing, shown: Iterable[Item], member: Member, now: datetime) -> list[Block]:
    return [
        block
        for item in shown
        for block in (*item_blocks(item, listing.zone, now), *item_actions(item, listing.id, member))
    ]


def _assign_form(value: str) -> Block:
    hint = "They are told now, and mentioned in later posts about it."
    person = field("person", "Person", {"type": "users_select", "action_id": "view:nothing"}, hint=hint)
    return modal("Assign", [person], submit="Assign", callback="assignee", state=value)
