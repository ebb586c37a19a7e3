"""The tools for saved automations. What the person sees is a card made from what is stored."""

import json
import re
from typing import Any

from agent.chat import finding
from agent.chat.exchange import Exchange, Question
from agent.chat.tools import ListCall, LookUpCall, ManageCall
from automations.manage import breaks, builtins, controls
from automations.manage.cards import automations as cards
from automations.manage.cards import breaks as break_cards
from automations.manage.cards import controls as confirmations
from automations.manage.cards import explanations
from automations.model.definition.automation import Automation
from automations.model.definition.spec import Spec
from automations.model.execution.runs import Run
from automations.model.messaging.card import Button, Card
from automations.people import access, members
from automations.runs import browsing
from automations.runs.cards.triggers import when_words
from automations.schedule.stretches import LONGEST_TEXT

MAX_LISTED = 20  # a longer list is for App Home
MAX_PAGES = 10  # searched for those that may be named here
RUNS_SHOWN = 5
MAX_DETAILED = 3  # automations that the model reads in full at once
MAX_OUTPUT = 6_000  # characters of a run's result that the model reads

_CHANGES = {"pause": controls.pause, "resume": controls.resume, "archive": controls.archive}


async def manage(exchange: Exchange, call: ManageCall) -> str:
    found = await finding.only(exchange, call.automation)
    # A document may have put the idea in the model's head.
    sure = not exchange.state["exposed"] and exchange.style.means(exchange, found.name)
    sure = sure or _in_their_own_words(exchange, call, found)
    if found.builtin and call.action in ("resume", "schedule_on") and sure:
        card = await _switched_on(exchange, found, call.channel)
    else:
        card = await _done(exchange, call, found, sure=sure)
    if card not in exchange.state["cards"]:
        exchange.update(cards=[card])
    return f"The person will see a card: {card.title}. {card.status}"


def _in_their_own_words(exchange: Exchange, call: ManageCall, found: Automation) -> bool:
    """Whether a skip or a dated pause, both of which have Undo, takes nothing from what the model has read."""
    said, wanted = (
        set(re.findall(r"\w+", text.casefold())) for text in (exchange.turn.text, call.when or "")
    )
    run = exchange.opened.run
    meant = (
        run is not None and run.automation == found.id
    ) or found.name.casefold() in exchange.turn.text.casefold()
    undoable = call.action == "skip" or (call.action == "pause" and bool(wanted))
    return undoable and meant and {call.action, *wanted} <= said


async def _switched_on(exchange: Exchange, found: Automation, channel: str | None) -> Card:
    ref = exchange.channel(channel) if channel else None
    try:
        await builtins.switch(exchange.service, exchange.actor, found.id, on=True, channel=ref)
    except builtins.NeedsChannel:
        raise Question(f'Which channel should "{found.name}" read?') from None
    return confirmations.status_card(await browsing.automation(exchange.service, exchange.actor, found.id))


async def _done(exchange: Exchange, call: ManageCall, found: Automation, *, sure: bool) -> Card:
    action, when = call.action, (call.when or "").strip() if call.action in ("skip", "pause") else ""
    service, actor, member = exchange.service, exchange.actor, exchange.opened.member
    if action == "explain":
        return cards.automation_card(found, await _runs(exchange, found), member)
    if action == "history":
        return await _history(exchange, found)
    if action == "delete":
        member.require("delete")
        builtins.require_own(found, "deleted")
        return confirmations.delete_card(found)
    if not sure:
        member.require("run" if action == "run" else "pause")
        label = f"{action.replace('_', ' ').capitalize()} {when}".strip()
        button = Button(action=action, label=label, value=f"{found.id}:{when[:LONGEST_TEXT]}".rstrip(":"))
        return Card(title=found.name, status="Nothing has changed yet. Press to confirm.", buttons=(button,))
    if action == "run":
        run = await controls.run_now(
            service, actor, found.id, request=exchange.turn.id, asked_in=exchange.turn.place
        )
        return confirmations.started_card(run, found)
    if action == "skip":
        return break_cards.skipped_card(await breaks.skip(service, actor, found.id, when))
    if when:
        return break_cards.paused_card(await breaks.pause_until(service, actor, found.id, when))
    if action in _CHANGES:
        return confirmations.status_card(await _CHANGES[action](service, actor, found.id))
    switched = await controls.switch_schedule(service, actor, found.id, on=action == "schedule_on")
    return confirmations.status_card(switched)


async def list_automations(exchange: Exchange, call: ListCall) -> str:
    found, more = await _listed(exchange, f"tag:{call.tag}" if call.tag else call.view)
    footer = ["There are more in Daybook's Home tab, and in daybook list."] if more else []
    if exchange.here.kind == "channel":
        footer.append("Private automations are listed only where they are private, or in a direct message.")
    exchange.update(
        cards=[
            cards.list_card(found, filtered=bool(call.tag) or call.view != "listed").but(footer=tuple(footer))
        ]
    )
    return f"The person will see a list of: {json.dumps([one.name for one in found], ensure_ascii=False)}"


async def look_up(exchange: Exchange, call: LookUpCall) -> str:
    more = False
    if call.automation:
        found = await finding.matching(exchange, call.automation)
        if not found:
            raise await finding.missing(exchange, call.automation)
    else:
        found, more = await _listed(exchange, "listed")
    facts: list[dict[str, Any]] = []
    for one in found[:MAX_LISTED]:
        facts.append({"id": one.id, "name": one.name, "status": cards.outlook(one)})
        if call.automation and len(found) <= MAX_DETAILED:
            runs = await _runs(exchange, one)
            facts[-1] |= {**outline(one.spec), "runs": [cards.run_line(run) for run in runs]}
            if runs and runs[0].output:
                facts[-1]["latest_result"] = runs[0].output[:MAX_OUTPUT]
                exchange.update(exposed=True)
        else:
            facts[-1]["schedule"] = when_words(one.spec)
    return json.dumps({"automations": facts, "more": more or len(found) > MAX_LISTED}, ensure_ascii=False)


def outline(spec: Spec) -> dict[str, Any]:
    """A spec as the model reads it: in the words of the `draft` tool, with no ids and no defaults."""
    facts = spec.model_dump(mode="json", exclude_defaults=True, exclude={"destinations", "mentions"})
    for task, shown in zip(spec.tasks, facts.get("tasks", ()), strict=True):
        for name in {"channels", "files", "folders"} & set(shown):
            shown[name] = [("#" if name == "channels" else "") + item.name for item in getattr(task, name)]
    signs = {"channel": "#", "dm": "@"}
    facts["post_to"] = [signs.get(p.kind, "") + (p.name or p.id or p.kind) for p in spec.destinations]
    if spec.mentions:
        facts["mentions"] = [f"@{person.label}" for person in spec.mentions]
    return facts | {"schedule": when_words(spec)}


async def _listed(exchange: Exchange, view: str) -> tuple[list[Automation], bool]:
    found: list[Automation] = []
    after = None
    for _ in range(MAX_PAGES):
        page = await browsing.page(exchange.service, exchange.actor, view, after=after, limit=MAX_LISTED + 1)
        found += [one for one in page.automations if await finding.fits(exchange, one)]
        if len(found) > MAX_LISTED or not (after := page.more):
            break
    return found[:MAX_LISTED], len(found) > MAX_LISTED or bool(after)


async def _runs(exchange: Exchange, automation: Automation, limit: int = RUNS_SHOWN) -> list[Run]:
    """The runs that may be shown here. An earlier version may have been more private than this one."""
    runs = await browsing.runs(exchange.service, exchange.actor, automation.id, limit=limit)
    service, place = exchange.service, exchange.turn.place
    if place.kind != "channel":
        return runs
    return [
        run.as_published() if await access.may_show(service, run, place) else run.without_text()
        for run in runs
        if await access.fit_for(service, place, run.spec, run.reach.private_to, run.sources)
    ]


async def _history(exchange: Exchange, automation: Automation) -> Card:
    service = exchange.service
    return explanations.history_card(
        automation,
        await _runs(exchange, automation, explanations.SHOWN),
        await browsing.slots(service, exchange.actor, automation.id, limit=explanations.SHOWN),
        halted=(await members.policy(service)).paused,
        now=service.clock(),
    )
