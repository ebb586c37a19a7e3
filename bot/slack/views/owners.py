"""The Owners' page: the workspace's choices, roles, credits, connectors, keys and the audit log."""

from zoneinfo import ZoneInfo

from automations.connections import connector_admin, connectors
from automations.connections.cards import added_card
from automations.manage import admin
from automations.model.messaging.places import Place, Ref
from automations.model.messaging.words import moment
from automations.model.workspace import vendors
from automations.model.workspace.connectors import SignInNeeded
from automations.model.workspace.members import Member, Policy
from automations.people import audit, members
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack.markdown import Block
from bot.slack.views import keys, spending
from bot.slack.views.elements import (
    DIVIDER,
    button,
    context,
    entries,
    field,
    header,
    literal,
    menu,
    modal,
    plain,
    section,
)
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, link, pager, part_of, parts

ENTRIES = 40
ROLES = {"owner": "Owner", "editor": "Editor", "viewer": "Viewer", "none": "No role"}
SWITCHES = {
    "second_approver": ("Second approval", "When on, nobody can approve their own automation or change."),
    "editors_delete": ("Editors can delete", "When off, only Owners can."),
}
PAUSE_QUESTION = "Every run in progress is cancelled, and nothing starts until an Owner resumes."


async def owners_page(service: Service, member: Member, route: Route) -> list[Block]:
    granted = await admin.granted(service, member.id)
    policy = await members.policy(service)
    blocks = [
        header("Workspace"),
        *_policy(policy),
        DIVIDER,
        *await spending.summary(service, member, route),
        DIVIDER,
    ]
    starts = (
        "Slack's owners and admins start as Owners and other full members as Editors. Guests have no role."
    )
    blocks += [header("Roles"), section(starts, button("Set a role", "role_form"))]
    for one in granted:
        # A role changed elsewhere has to replace what Slack remembers as chosen.
        row = section(literal(f"@{one.name}"), menu(f"role:{one.id}", ROLES, one.role))
        blocks.append(row | {"block_id": f"{one.id}:{one.role}:{service.clock().timestamp()}"})
    about = "MCP servers that tasks and chat can use. Tokens are encrypted, and never shown again."
    blocks += [DIVIDER, header("Connectors"), section(about, button("Add a connector", "connector_form"))]
    for connector in await connectors.listed(service, member.id):
        question = "Automations that name it fail until it is added again."
        remove = button("Remove", "remove_connector", connector.name, style="danger", ask=question)
        blocks.append(
            section(
                f"*{literal(connector.name)}*\n{literal(connector.url)}{' · Lapsed' * connector.lapsed}",
                remove,
            )
        )
    blocks += [DIVIDER, *await keys.owners_section(service, member)]
    log = section("*Audit log*\nEvery change and decision, newest first.", link("Read it", route.to("audit")))
    about = "*Remove quotes*\nFind everything that quotes a message, a source or a person, and remove it."
    return part_of(
        parts([*blocks, DIVIDER, section(about, button("Find quotes", "quotes_form")), log]), route
    )


async def audit_page(service: Service, member: Member, route: Route) -> list[Block]:
    found = await audit.entries(service, member.id, offset=route.offset, limit=ENTRIES + 1)
    zone = ZoneInfo(member.timezone)
    lines = [
        context(moment(one.at, zone), f"*{literal('@' + one.by.label)}* {one.action}", literal(one.detail))
        for one in found[:ENTRIES]
    ]
    paging = pager(route, ENTRIES, len(found) > ENTRIES, ("Newer", "Older"))
    return [header("Audit log"), *(lines or [context("Nothing has happened yet.")]), *paging]


async def set_policy(interaction: Interaction) -> str:
    value: object = interaction.value == "on"
    if interaction.argument == "approvals_channel":
        value = Place(kind="channel", id=interaction.value) if interaction.value != "off" else None
    await admin.set_policy(interaction.service, interaction.user, **{interaction.argument: value})
    return "Saved."


async def set_role(interaction: Interaction) -> str:
    return _now_has(
        await admin.set_role(
            interaction.service, interaction.user, Ref(id=interaction.argument), interaction.value
        )
    )


async def remove_connector(interaction: Interaction) -> str:
    return f"Removed {(await connector_admin.remove(interaction.service, interaction.user, interaction.value)).name}."


async def open_form(interaction: Interaction, view: Block) -> None:
    async def build() -> Block:
        await members.allowed(interaction.service, interaction.user, "administer")
        return view

    await interaction.open(view["title"]["text"], build)


def role_form() -> Block:
    hint = (
        "Viewers see and ask. Editors also create, edit, run, pause and cancel. Owners delete and administer."
    )
    blocks = [
        field("person", "Person", {"type": "users_select", "action_id": "view:nothing"}),
        field("role", "Role", menu("nothing", ROLES, "viewer"), hint=hint),
    ]
    return modal("Set a role", blocks, submit="Save", callback="role")


def connector_form() -> Block:
    text = {"type": "plain_text_input", "action_id": "view:nothing"}
    hint = "Leave it empty to sign in. It passes through Slack. To avoid that, use the command: daybook connector add."
    blocks = [
        field("name", "Name", text, hint="People write it after an @. An existing one is replaced."),
        field(
            "url",
            "URL",
            text | {"placeholder": plain("https://mcp.example.com/mcp")},
            hint=f"These need none: {vendors.NAMES}.",
            optional=True,
        ),
        field("token", "Token", text, hint=hint, optional=True),
    ]
    return modal("Add a connector", blocks, submit="Add", callback="connector")


async def submit_role(interaction: Interaction) -> Outcome:
    given = entries(interaction.view)
    try:
        member = await admin.set_role(
            interaction.service, interaction.user, Ref(id=given["person"]), given["role"]
        )
    except DaybookError as error:
        return refusal(role_form(), error)
    return Outcome(home=Route(page="owners"), notice=_now_has(member))


async def submit_connector(interaction: Interaction) -> Outcome:
    given = entries(interaction.view)
    service, actor, name, url = interaction.service, interaction.user, given["name"], given.get("url")
    try:
        notice = added_card(
            *await connector_admin.register(service, actor, name, url, given.get("token"))
        ).status
    except DaybookError as error:
        if given.get("token") or not isinstance(error, SignInNeeded):
            return refusal(connector_form(), error, otherwise="url")
        await connector_admin.send_button(service, actor, name, url)
        notice = "It needs a sign-in. The button for that is in your messages from Daybook."
    return Outcome(home=Route(page="owners"), notice=notice)


def _now_has(member: Member) -> str:
    return f"The role of @{member.name} is now: {ROLES[member.role]}."


def _policy(policy: Policy) -> list[Block]:
    if policy.paused:
        resume = button("Resume everything", "policy:paused", "off", style="primary")
        blocks = [section("⏸️ *Everything is paused*\nNothing runs, by schedule or by hand.", resume)]
    else:
        pause = button("Pause everything", "policy:paused", "on", style="danger", ask=PAUSE_QUESTION)
        blocks = [section("*Automations are running*\nEach keeps its own status through a pause.", pause)]
    for name, (title, about) in SWITCHES.items():
        now, other = ("on", "off") if getattr(policy, name) else ("off", "on")
        blocks.append(section(f"*{title}: {now}*\n{about}", button(f"Turn {other}", f"policy:{name}", other)))
    approvals = policy.approvals_channel
    chooser = {
        "type": "conversations_select",
        "action_id": "view:policy:approvals_channel",
        "placeholder": plain("Choose a channel"),
        "filter": {"include": ["public", "private"]},
    }
    words = f"*Approvals channel: {literal(approvals.words) if approvals else 'none'}*"
    words += "\nCards that need another person are also posted there, unless they are private."
    return [
        *blocks,
        section(words, button("Use none", "policy:approvals_channel", "off") if approvals else chooser),
    ]
