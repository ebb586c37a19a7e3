"""The `draft` tool: a new automation, a redraft of an open card, or a change to a saved automation."""

from dataclasses import dataclass

from agent.chat import finding, timing
from agent.chat.exchange import Exchange, Question
from agent.chat.specs import spec_for
from agent.chat.tools import DraftCall
from automations import schedule as schedules
from automations.drafts import drafting, replays
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Draft
from automations.model.definition.spec import CHECK_WHEN, Spec
from automations.runs.cards.triggers import when_words
from automations.schedule import Reading
from automations.support.errors import NotFound

MAX_DRAFTS = 10  # in one reply: somebody has to read them


@dataclass(frozen=True)
class Original:
    """The draft or the saved automation that a `draft` call changes."""

    spec: Spec
    draft: Draft | None = None  # still open
    automation: Automation | None = None


async def draft(exchange: Exchange, call: DraftCall) -> str:
    if len(exchange.state["drafts"]) >= MAX_DRAFTS:
        raise Question(f"I draft at most {MAX_DRAFTS} automations at once. Ask again for the rest.")
    original = await _original(exchange, call.changes) if call.changes else None
    before = original.spec if original else None
    reading = _schedule(exchange, call, before)
    spec, assumed = await spec_for(exchange, call, before, reading.schedule)
    replacing, saved = (original.draft, original.automation) if original else (None, None)
    if spec == before and (saved or (replacing and not replacing.problems)):
        raise Question(f"That would leave “{spec.name}” as it is. What should change?")
    # A redraft that leaves the schedule alone is still approved on the strength of what was assumed about it.
    carried = exchange.opened.conversation.doubts.get(replacing.id, ()) if replacing else ()
    same = replacing and spec.schedule == replacing.spec.schedule
    doubts = tuple(dict.fromkeys([*(carried if same else ()), *reading.assumed]))
    proposal = drafting.Proposal(
        spec,
        doubts,
        defaults=assumed,
        target=saved.id if saved else None,
        version=saved.version if saved else None,
        local_model=exchange.style.caveat,
    )
    made = await drafting.compose(
        exchange.service, exchange.actor, proposal, exchange.turn.place, replacing=replacing
    )
    made = await replays.added(exchange.service, made)
    if (run := exchange.opened.run) and before and made.target and made.target.id == run.automation:
        made = made.but(basis=None if run.set_off_by else run.id)  # what set a run off is not kept
        if (
            made.basis
            and made.previewable
            and _writing(made.spec) != _writing(before)
            and exchange.opened.member.may("run")
        ):
            exchange.update(previewed=made.id)
    if twin := next((one for one in exchange.state["drafts"].values() if one.spec == made.spec), None):
        made = twin
    exchange.update(drafts={made.id: made}, doubts={made.id: doubts}, subject=made.id)
    return f"The person will see a card for draft {made.id}. Nothing is saved until it is approved."


def _writing(spec: Spec) -> object:
    """The parts of a spec that decide what a result says."""
    tasks = [task.but(save_to=None, timeout_seconds=None, max_retries=None) for task in spec.tasks]
    return tasks, spec.model, spec.reasoning_effort


def _schedule(exchange: Exchange, call: DraftCall, before: Spec | None) -> Reading:
    when, restated = (call.when or "").strip(), (call.restated or "").strip()
    instruction = " ".join(step.instruction or "" for step in (call, *(call.add_tasks or ())))
    instruction += (call.check and call.check.goal) or ""
    if not (when or restated):
        left = timing.unused(exchange.request, exchange.copies)
        if before:
            return Reading(
                before.schedule, tuple(f"I did not take “{w}” as a change of schedule." for w in left)
            )
        if call.check:
            daily = schedules.read(
                CHECK_WHEN, zone=exchange.opened.member.timezone, now=exchange.service.clock()
            )
            unread = (f"I did not take “{words}” as its schedule." for words in left)
            return Reading(daily.schedule, (f"A new check runs {CHECK_WHEN} unless you say when.", *unread))
        if call.trigger:
            return Reading(None, tuple(f"I did not take “{words}” as a schedule." for words in left))
        name = f"“{call.name}”" if call.name else "it"
        raise Question(
            f"When should {name} run? For example “every weekday at 9”, “tomorrow at 3pm” or “on demand”."
        )
    waits = any(
        one.raise_after_minutes or one.escalate_after_minutes for one in (call, *(call.add_tasks or ()))
    )
    others = [copy for copy in exchange.copies if copy != when]
    try:
        reading = timing.schedule_for(
            timing.Phrase(when, restated, instruction, others, waits),
            exchange.request,
            zone=exchange.opened.member.timezone,
            now=exchange.service.clock(),
            before=before.schedule if before else None,
        )
    except timing.Unreadable:
        exchange.update(refused=[when])
        raise
    # A second try may get past the grammar by leaving out what it refused.
    longer = [
        copy
        for copy in exchange.state["refused"]
        if when and when != copy and when.casefold() in copy.casefold()
    ]
    notes = [f"The schedule is interpreted: I read “{copy}” as “{restated or when}”." for copy in longer]
    return Reading(reading.schedule, (*notes, *reading.assumed))


async def _original(exchange: Exchange, words: str) -> Original:
    """What the call changes. This conversation's drafts come before the workspace's automations."""
    opened = exchange.opened
    live = {one.id: one for one in opened.drafts if is_open(exchange, one)}
    wanted = opened.subject or "" if words.casefold() == finding.IT else words
    if words.casefold() == finding.IT and opened.subject is None:
        ids = [id for id in opened.conversation.subjects if id in live]
    else:
        groups = finding.likely(wanted, {id: one.spec.name for id, one in live.items()})
        ids = [wanted] if wanted in live else next(filter(None, groups), [])
    if len(ids) > 1:
        raise finding.which([f"{live[id].spec.name}: {when_words(live[id].spec)}" for id in ids])
    if ids:
        return _redrafted(exchange, live[ids[0]])
    try:
        saved = await finding.only(exchange, words)
    except NotFound:
        # One that was rejected or has expired is still a good start for a new one.
        for one in reversed(opened.drafts):
            if wanted in (one.id, one.spec.name) and not (one.automation or one.target):
                return Original(one.spec)
        raise
    for one in live.values():
        if one.target and (one.target.id, one.target.version) == (saved.id, saved.version):
            return _redrafted(exchange, one)
    return Original(saved.spec, automation=saved)


def _redrafted(exchange: Exchange, stored: Draft) -> Original:
    """Two calls that change one draft add up to one new card."""
    return Original(exchange.state["drafts"].get(stored.id, stored).spec, draft=stored)


def is_open(exchange: Exchange, one: Draft) -> bool:
    return one.status == "open" and one.expires_at > exchange.service.clock()
