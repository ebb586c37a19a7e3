"""Keys for MCP: the Owners' list, and collecting one's own. A secret is shown only in a modal, which Slack drops."""

from zoneinfo import ZoneInfo

from automations.model.messaging.places import Ref
from automations.model.messaging.words import moment
from automations.model.workspace.keys import MAX_LABEL
from automations.model.workspace.members import Member
from automations.people import keys
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack.markdown import Block
from bot.slack.views.elements import button, context, entries, field, header, literal, menu, modal, section
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route

SCOPES = {"read": "Read", "write": "Read and write"}
WAITING_SHOWN = 3  # the next appear as these are collected
TITLE = "Your key"


async def owners_section(service: Service, member: Member) -> list[Block]:
    about = "For MCP clients and devices. A key has its member's rights at most, and is shown once."
    blocks = [header("Keys"), section(about, button("Create a key", "key_form"))]
    for key in await keys.listed(service, member.id):
        facts = [SCOPES[key.scope], moment(key.created_at, ZoneInfo(member.timezone)), f"Id {key.id}"]
        facts += [] if key.digest else ["Not collected yet"]
        revoke = button("Revoke", "revoke_key", key.id, style="danger", ask="Whatever uses it stops at once.")
        title = f"*{literal('@' + key.member.label)}*  {literal(key.label)}"
        blocks.append(section(f"{title}\n{'  ·  '.join(facts)}", revoke))
    return blocks


async def waiting_section(service: Service, member: Member) -> list[Block]:
    return [
        section(
            f"🔑 {literal('@' + key.created_by.label)} has made you a {key.scope} key for MCP. {literal(key.label)}",
            button("Show it once", "collect_key", key.id, style="primary"),
        )
        for key in (await keys.waiting_for(service, member.id))[:WAITING_SHOWN]
    ]


def form() -> Block:
    hint = "Leave it empty for yourself. Anyone else collects the key in their own Home: you never see it."
    text = {"type": "plain_text_input", "action_id": "view:nothing", "max_length": MAX_LABEL}
    blocks = [
        field("scope", "Scope", menu("nothing", SCOPES, "read")),
        field(
            "person",
            "Acts as",
            {"type": "users_select", "action_id": "view:nothing"},
            hint=hint,
            optional=True,
        ),
        field("label", "What it is for", text, optional=True),
    ]
    return modal("Create a key", blocks, submit="Create", callback="key")


async def submit(interaction: Interaction) -> Outcome:
    given = entries(interaction.view)
    who = Ref(id=given["person"]) if given.get("person") else None
    try:
        key, text = await keys.create(
            interaction.service, interaction.user, given["scope"], who=who, label=given.get("label") or ""
        )
    except DaybookError as error:
        return refusal(form(), error)
    notice = "Created a key." if text else f"@{key.member.label} can now collect the key in their Home."
    return Outcome(_shown(text) if text else None, home=Route(page="owners"), notice=notice)


async def collect(interaction: Interaction) -> str:
    async def build() -> Block:
        return _shown(await keys.collect(interaction.service, interaction.user, interaction.value))

    await interaction.open(TITLE, build)
    return ""


async def revoke(interaction: Interaction) -> str:
    return (
        f"Revoked the key {(await keys.revoke(interaction.service, interaction.user, interaction.value)).id}."
    )


def _shown(text: str) -> Block:
    advice = "Copy it now: it is not shown again. Give it to your MCP client as its bearer token."
    return modal(TITLE, [section(f"```{text}```"), context(advice)])
