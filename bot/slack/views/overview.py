"""Home's first page: drafts that are waiting, then the automations."""

from automations.drafts import drafting
from automations.manage.cards.automations import next_firing
from automations.manage.cards.controls import failure
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.messaging.words import counted, moment
from automations.model.workspace.members import Member
from automations.people import credits, members
from automations.runs import browsing
from automations.runs.cards.triggers import when_words
from automations.store.context import Service
from bot.first_steps import IDEAS
from bot.slack.markdown import Block
from bot.slack.views.elements import (
    DIVIDER,
    actions,
    button,
    context,
    excerpt,
    header,
    literal,
    modal,
    plain,
    section,
    warning,
)
from bot.slack.views.interactions import Interaction
from bot.slack.views.routes import Route, link, pager

PAGE = 20  # automations; each takes three of a view's 100 blocks
DRAFTS_SHOWN = 5  # the rest are a page away, so that they do not bury the list
TAGS_SHOWN = 5  # on one line with the badges; the definition has them all
FILTERS = {
    "listed": "All",
    "needs_attention": "Needs attention",
    "failed": "Failed",
    "paused": "Paused",
    "mine": "Mine",
    "archived": "Archived",
}
STATUS_MARKS = {"active": "🟢", "paused": "⏸️", "archived": "🗄️", "completed": "🏁"}
LANE_BADGES = {"cloud": "☁️ Cloud", "device": "💻 Device"}
RUN_MARKS = {
    "pending": "⏳",
    "running": "🔄",
    "succeeded": "✅",
    "needs_attention": "⚠️",
    "failed": "❌",
    "timed_out": "⌛",
    "cancelled": "🚫",
}
_QUOTED = "\n".join(f"> {example}" for example in IDEAS)


async def list_page(service: Service, member: Member, route: Route) -> list[Block]:
    shelf = await browsing.shelf(service, member.id, route.view, offset=route.offset, limit=PAGE)
    route = route.but(offset=shelf.offset, place=shelf.offset)
    blocks = []
    if (await members.policy(service)).paused:
        blocks.append(warning("An Owner has paused everything. Nothing runs until an Owner resumes it."))
    if waiting := await drafting.waiting_for(service, member.id, limit=DRAFTS_SHOWN + 1):
        blocks += _drafts(waiting[:DRAFTS_SHOWN], route)
        blocks += actions(link("More drafts", route.to("drafts")) if waiting[DRAFTS_SHOWN:] else None)
    create = actions(
        button("Create via chat", "chat", style="primary"),
        button("Create manually", "create"),
        button("Create a data check", "create_check"),
    )
    if not shelf.total and route.view == "listed":
        archived = await browsing.page(service, member.id, "archived", limit=1)
        return [*blocks, *_welcome(), *create, *(_filters(route) if archived.automations else [])]
    blocks += [header("Automations"), *create, *_filters(route), DIVIDER]
    spent = await credits.spent(service, [one.id for one in shelf.automations])
    for automation, spend in zip(shelf.automations, spent, strict=True):
        blocks += _row(automation, spend, route)
    if not shelf.total:
        return [*blocks, section("No automation fits this filter.")]
    end = min(shelf.offset + PAGE, shelf.total)
    count = context(f"{shelf.offset + 1:,} to {end:,} of {shelf.total:,}")
    return [*blocks, count, *pager(route, PAGE, end < shelf.total)]


async def drafts_page(service: Service, member: Member, route: Route) -> list[Block]:
    waiting = (await drafting.waiting_for(service, member.id, limit=route.offset + PAGE + 1))[route.offset :]
    if not waiting:
        return [section("No more drafts are waiting for you.")]
    return [*_drafts(waiting[:PAGE], route), *pager(route, PAGE, len(waiting) > PAGE)]


def owner_names(automation: Automation) -> str:
    return ", ".join(dict.fromkeys(f"@{one.label}" for one in (automation.requester, automation.keeper)))


def badges(automation: Automation, spend: int) -> Block:
    failing = failure(automation)
    return context(
        f"❌ {failing}" if failing else None,
        None
        if failing and automation.status == "active"
        else f"{STATUS_MARKS[automation.status]} {automation.status.title()}",
        LANE_BADGES[automation.spec.lane],
        "Built in" if automation.builtin else literal(owner_names(automation)),
        "🔒 Private" if automation.reach.private_to else None,
        "".join(RUN_MARKS[status] for status in automation.recent),
        f"⏳ Waiting. {literal(automation.waiting_for)}"
        if automation.waiting_for
        else "Running now"
        if automation.active
        else None,
        f"{counted(spend, 'credit')} this month" if spend else None,
        " ".join(f"`{literal(tag)}`" for tag in automation.spec.tags[:TAGS_SHOWN]),
    )


def timing(automation: Automation) -> str:
    words = literal(when_words(automation.spec))
    if firing := next_firing(automation):
        return f"{words}  ·  Next: {firing}"
    if automation.wakes_at:
        return f"{words}  ·  Paused until {moment(automation.wakes_at, automation.zone)}"
    if automation.spec.lane == "device":
        return f"{words}  ·  On the devices that have it switched on"
    return words if automation.schedule_on else f"{words}  ·  Switched off"


async def explain_chat(interaction: Interaction) -> None:
    async def build() -> Block:
        where = f"https://slack.com/app_redirect?app={interaction.body['api_app_id']}&team={interaction.body['team']['id']}"
        how = "Tell Daybook what to do and when, in its *Messages* tab or by mentioning it in a channel:"
        after = "It answers with a card. Nothing is saved until the card is approved."
        go = button("Open Messages", "nothing", style="primary") | {"url": where}
        return modal("Create via chat", [section(f"{how}\n{_QUOTED}"), context(after), *actions(go)])

    await interaction.open("Create via chat", build)


def _welcome() -> list[Block]:
    return [
        header("Hand Daybook your recurring work"),
        section(f"*1. Ask* in the Messages tab, or mention Daybook in a channel:\n{_QUOTED}"),
        section("*2. Approve the card.* It shows what will be read, where the result goes, and when."),
        section("*3. Read the results.* Each is posted on time and kept, and every run is listed here."),
    ]


def _filters(route: Route) -> list[Block]:
    tag = route.view.removeprefix("tag:") if route.view.startswith("tag:") else None
    tags = {
        "type": "external_select",
        "action_id": "view:tag:used_tags",
        "placeholder": plain(f"Tag: {tag}" if tag else "Tag"),
        "min_query_length": 0,
    }
    links = (
        link(f"✓ {label}" if view == route.view else label, Route(view=view))
        for view, label in FILTERS.items()
    )
    owners = {"type": "users_select", "action_id": "view:owner", "placeholder": plain("Owner")}
    if route.view.startswith("owner:"):
        owners["initial_user"] = route.view.removeprefix("owner:")
    return actions(*links, tags, owners)


def _drafts(waiting: list[Draft], route: Route) -> list[Block]:
    blocks = [header("Waiting for your approval")]
    for draft in waiting:
        what = "A change" if draft.target else "New"
        about = f"{what}, from {literal('@' + draft.author.label)}  ·  {literal(when_words(draft.spec))}"
        review = link("Review", route.to("draft", draft.id), style="primary")
        blocks.append(section(f"*{literal(draft.spec.name)}*\n{about}", review))
    return blocks


def _row(automation: Automation, spend: int, route: Route) -> list[Block]:
    lines = [f"*{literal(automation.name)}*", timing(automation)]
    if latest := automation.status_reason or automation.summary:
        lines.append(f"> {excerpt(latest)}")
    return [
        section("\n".join(lines), link("Open", route.to("automation", automation.id))),
        badges(automation, spend),
        DIVIDER,
    ]
