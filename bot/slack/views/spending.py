"""The Owners' pages for spending and duplicates, and their forms for the monthly cap and a hand-over."""

from automations.manage import admin, handover, listing, spending
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted
from automations.model.workspace.credits import WARN_AT
from automations.model.workspace.members import Member
from automations.store.context import Service
from automations.support.errors import DaybookError
from bot.slack.markdown import Block
from bot.slack.views.elements import actions, button, context, entries, field, header, literal, modal, section
from bot.slack.views.interactions import Interaction, Outcome, refusal
from bot.slack.views.routes import Route, link

BAR = 20  # cells in the credits' gauge
LINES = 8  # in each table
GROUPS = 40
NAMED = 5  # in each group


async def summary(service: Service, member: Member, route: Route) -> list[Block]:
    found = (await spending.by_month(service, member.id))[-1]
    total, allowed = found.cost.credits, service.catalogue.plan.monthly_credits
    share = min(total / allowed, 1) if allowed else 1
    gauge = ("█" * round(share * BAR)).ljust(BAR, "░")
    return [
        header("This month's credits"),
        section(f"`{gauge}`  *{total:,}* of {allowed:,} spent{' ⚠️' if share >= WARN_AT else ''}"),
        context(
            f"Automations: {total - found.chat:,}",
            f"Chat: {found.chat:,}",
            f"Paid for models: {found.cost.money}",
            "They renew on the 1st (UTC)",
        ),
        *actions(
            link("Spending", route.to("spending")),
            link("Duplicates", route.to("duplicates")),
            button("Hand over", "handover_form"),
        ),
    ]


async def spending_page(service: Service, member: Member, route: Route) -> list[Block]:
    found = await spending.statement(service, member.id, limit=LINES)
    words = (
        f"*{found.money}*\n{found.cost.credits:,} of {found.allowed:,} credits. Credits count a model's uses."
    )
    blocks = [header("This month's spending"), section(words, button("Set a cap", "cap_form"))]
    for title, lines in found.tables.items():
        rows = [
            f"{literal(name)}: {cost.money}, {counted(cost.credits, 'credit')}" for name, cost, _ in lines
        ]
        blocks.append(section("\n".join([f"*By {title.lower()}*", *(rows or ["Nothing yet."])])))
    return [*blocks, context(spending.METHOD)]


async def duplicates_page(service: Service, member: Member, route: Route) -> list[Block]:
    groups = await admin.duplicated(service, member.id)
    about = "These read the same things, and post to one place at about one time."
    blocks = [header("Duplicates"), section(about if groups else "No automation repeats another.")]
    for first, *others in groups[:GROUPS]:
        names = ", ".join(literal(one.name) for one in others[:NAMED])
        opener = link("Open the copy", route.to("automation", others[0].id))
        blocks.append(section(f"*{literal(first.name)}* is repeated by {names}", opener))
    return blocks


def cap_form() -> Block:
    hint = "In US dollars. At the cap, tasks and chat stop until the 1st. Leave it empty for no cap."
    amount = {"type": "plain_text_input", "action_id": "view:nothing"}
    blocks = [field("monthly_cap", "Each month", amount, hint=hint, optional=True)]
    return modal("Monthly cap", blocks, submit="Save", callback="cap")


def handover_form() -> Block:
    # Slack's own menu of people leaves out those who have left.
    name = {"type": "plain_text_input", "action_id": "view:nothing", "max_length": 80}
    people = {"type": "users_select", "action_id": "view:nothing"}
    blocks = [
        field("person", "From", name, hint="Their name in Slack."),
        field("successor", "To", people, hint=handover.HOW),
    ]
    return modal("Hand over automations", blocks, submit="Hand over", callback="handover")


async def submit_cap(interaction: Interaction) -> Outcome:
    amount = entries(interaction.view).get("monthly_cap") or ""
    try:
        await admin.set_policy(interaction.service, interaction.user, monthly_cap=amount)
    except DaybookError as error:
        return refusal(cap_form(), error)
    return Outcome(home=Route(page="spending"), notice="Saved.")


async def submit_handover(interaction: Interaction) -> Outcome:
    given = entries(interaction.view)
    try:
        leaver = listing.person_typed(given["person"])
        card = await handover.hand_over(
            interaction.service, interaction.user, leaver, Ref(id=given["successor"])
        )
    except DaybookError as error:
        return refusal(handover_form(), error)
    return Outcome(home=Route(page="owners"), notice=card.status)
