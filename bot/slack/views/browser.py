"""Open in browser. The link signs in whoever has it, so it is shown in a dialog, which only they see."""

from automations.people import sessions
from automations.store.context import Service
from bot.slack.markdown import Block
from bot.slack.views.elements import actions, button, context, modal, section
from bot.slack.views.interactions import Interaction
from bot.slack.views.routes import Route

LABEL = "Open in browser"
# For each page of Home, with a gap for its route's id. Any other leads to the list.
PATHS = {
    "automation": "/automations/{}",
    "definition": "/automations/{}",
    "versions": "/automations/{}/versions",
    "draft": "/drafts/{}",
    "run": "/runs/{}",
    "result": "/runs/{}",
    "evidence": "/runs/{}",
    "builtins": "/automations/builtins",
    "notebooks": "/notebooks",
    "notebook": "/notebooks/{}",
    "note": "/notebooks/{}",
    "data": "/data",
    "owners": "/owners",
    "audit": "/owners/audit",
}


def home_button(service: Service, route: Route) -> Block | None:
    path = PATHS.get(route.page, "/automations").format(route.id)
    return button(LABEL, "browser", path) if service.public_url else None


async def show_link(interaction: Interaction) -> None:
    async def build() -> Block:
        service = interaction.service
        path = await sessions.link(service, interaction.user, to=interaction.value)
        go = button("Open Daybook", "nothing", style="primary") | {"url": f"{service.public_url}{path}"}
        minutes = sessions.LINK_LASTS.seconds // 60
        warning = context(f"It works once, within {minutes} minutes. Do not pass it on.")
        return modal(LABEL, [section("This link signs you in."), *actions(go), warning])

    await interaction.open(LABEL, build)
