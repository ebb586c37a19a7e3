"""The built-in automations in Home, with their switches."""

from automations.manage import builtins
from automations.manage.builtins import Listing
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted
from automations.model.workspace.members import Member
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack.markdown import Block
from bot.slack.views.elements import (
    DIVIDER,
    TEXT_SIZE,
    actions,
    button,
    context,
    entries,
    field,
    header,
    literal,
    modal,
    section,
    warning,
)
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.overview import timing
from bot.slack.views.routes import Route, link, part_of, parts

PAGE = Route(page="builtins")
TITLE = "Switch on"
NAMES_SHOWN = 3


async def home_section(service: Service, member: Member) -> list[Block]:
    every = await builtins.listed(service, member.id)
    names = [f"{literal(one.name)}: {'on' if one.on else 'off'}" for one in every[:NAMES_SHOWN]]
    if rest := every[NAMES_SHOWN:]:
        names.append(f"And {counted(len(rest), 'other')}")
    return [DIVIDER, section("\n".join(["*Built in*", *names]), link("Built-ins", PAGE))] if every else []


async def builtins_page(service: Service, member: Member, route: Route) -> list[Block]:
    blocks = [header("Built-ins"), context("Ready-made automations. They can be switched, but not edited.")]
    for one in await builtins.listed(service, member.id):
        words = f"*{literal(one.name)}*\n{literal(one.description, TEXT_SIZE // 5)}"
        blocks += [DIVIDER, section(words, _switch(one)), context(*_facts(one))]
        if automation := one.automation:
            blocks += [warning(automation.status_reason)] if automation.status_reason else []
            ran = automation.last_run or one.on
            blocks += actions(link("Runs", route.to("automation", automation.id)) if ran else None)
    return part_of(parts(blocks), route)


async def switch(interaction: Interaction) -> str:
    return _now(
        await builtins.switch(
            interaction.service, interaction.user, interaction.value, on=interaction.argument == "on"
        )
    )


async def ask_channel(interaction: Interaction) -> None:
    async def build() -> Block:
        return _form(interaction.value, needed=interaction.argument == "needed")

    await interaction.open(TITLE, build)


async def submit(interaction: Interaction) -> Outcome:
    id, chosen = interaction.view["private_metadata"], entries(interaction.view).get("channel")
    try:
        channel = Ref(id=chosen) if chosen else None
        switched = await builtins.switch(
            interaction.service, interaction.user, id, on=True, channel=channel, anew=True
        )
    except DaybookError as error:
        asked = next(block for block in interaction.view["blocks"] if block["type"] == "input")
        return refusal(_form(id, needed=not asked.get("optional")), error)
    return Outcome(home=PAGE, notice=_now(switched))


def _form(id: str, *, needed: bool) -> Block:
    chooser = {
        "type": "conversations_select",
        "action_id": "view:nothing",
        "filter": {"include": ["public", "private"]},
    }
    hint = (
        "It reads this channel, with your rights."
        if needed
        else "It posts here. Leave it empty to get it yourself."
    )
    blocks = [field("channel", "Channel", chooser, hint=hint, optional=not needed)]
    return modal(TITLE, blocks, submit=TITLE, callback="builtin", state=id)


def _switch(one: Listing) -> Block | None:
    declaration = one.declaration
    if not one.may_switch:
        return None
    if one.on:
        return button("Switch off", "builtin:off", declaration.id)
    asking = f"builtin_form:{'needed' if declaration.needs_channel else 'optional'}"
    return button(
        TITLE, asking if declaration.takes_channel else "builtin:on", declaration.id, style="primary"
    )


def _facts(one: Listing) -> list[str | None]:
    automation = one.automation
    places = [place.words for place in automation.spec.destinations] if automation and one.on else []
    return [
        "🟢 On" if one.on else "⚪ Off",
        timing(automation) if automation else "🔒 In a private channel" if one.on else None,
        literal(f"Goes to {', '.join(places)}") if places else None,
        "For Owners" if one.declaration.to_owners else None,
        None if one.declaration.switchable else "Only an operator can switch it",
    ]


def _now(one: Listing) -> str:
    return f"{one.name} is {'on' if one.on else 'off'}."
