"""Chat turns: recorded when they arrive, taken one at a time in each conversation, and answered once."""

from dataclasses import dataclass

from automations.drafts import drafting, previews
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.model.messaging import conversations
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Conversation, FeedEntry, Line, Origin, Reply, Turn
from automations.model.messaging.words import LOCAL_MODEL
from automations.model.workspace.members import Member
from automations.people import credits, members
from automations.store import agendas, feeds, indexes, layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid, Stale

MAX_TRIES = 3  # a turn that has outlived this many workers may be what kills them


@dataclass(frozen=True)
class OpenTurn:
    """A turn that is being answered, with all that the agent may know."""

    turn: Turn
    member: Member
    conversation: Conversation
    drafts: list[Draft]  # this conversation's, oldest first, whatever their status
    run: Run | None = None  # the one whose result began this thread, or has just been shown

    @property
    def subject(self) -> str | None:
        """The id of the draft or automation that "it" means, if only one can be meant."""
        subjects = self.conversation.subjects or ((self.run.automation,) if self.run else ())
        return subjects[0] if len(subjects) == 1 else None


async def receive(service: Service, turn: Turn) -> bool:
    """Record a turn durably. False if it was recorded before."""
    if len(turn.text) > conversations.MAX_TEXT:
        raise Invalid(
            f"That message has {len(turn.text):,} characters; the limit is {conversations.MAX_TEXT:,}."
        )

    async def work(tx: Transaction) -> bool:
        if await tx.get(Turn, turn.id):
            return False
        tx.put(turn, kept=conversations.TURN_KEPT)
        tx.push("turns", turn.conversation, turn.id)
        if turn.place.kind == "web":  # Slack and a terminal show what was said by themselves
            feeds.add(tx, turn.place.id, FeedEntry(key=turn.id, said=turn.text))
        return True

    return await service.transact(work)


async def is_drafting(service: Service, conversation_id: str, actor: str) -> bool:
    """Whether this person's next post here is meant for Daybook even without a mention."""
    store = service.store
    unanswered = await layout.queue("turns", conversation_id).first(store)
    if unanswered and (turn := await store.get(Turn, unanswered)) and turn.actor == actor:
        return True
    conversation = await store.get(Conversation, conversation_id)
    if conversation is None:
        return False
    if conversation.asking and conversation.requester == actor:
        return True
    drafts = await store.get_many(Draft, conversation.drafts)
    return any(draft.status == "open" and draft.requester.id == actor for draft in drafts)


async def first_in(service: Service, conversation_id: str) -> Turn | None:
    """The oldest unanswered turn. With none, the conversation leaves the agenda."""
    return await agendas.first_in(service, "turns", conversation_id, Turn)


async def begin(service: Service, turn: Turn) -> OpenTurn:
    """Check the person's role, and set the message's price aside."""
    member = await members.allowed(service, turn.actor, "ask")

    async def work(tx: Transaction) -> Turn:
        current = await tx.get(Turn, turn.id) or turn
        if current.answered or current.tries >= MAX_TRIES:
            raise Failure("I was interrupted each time I tried to answer that. Please ask again.")
        hold = current.hold
        if hold is None:
            hold = await credits.reserve_for_chat(service, tx, None, turn.actor)
        tx.put(current := current.but(hold=hold, tries=current.tries + 1), kept=conversations.TURN_KEPT)
        return current

    turn = await service.transact(work)
    # The door leaves a channel's name out when finding it would have delayed the acknowledgement.
    if turn.place.kind == "channel" and not turn.place.name:
        channel = await service.slack.channel(turn.place.ref)
        turn = turn.but(place=turn.place.but(name=channel.name if channel else ""))
    conversation = await service.store.get(Conversation, turn.conversation) or Conversation(
        id=turn.conversation
    )
    drafts = await service.store.get_many(Draft, conversation.drafts)
    if turn.place.kind == "channel":  # a card that a form made private has left the thread
        drafts = [one for one in drafts if any(place.id == turn.place.id for place in one.places)]
    run = await _origin(service, turn, conversation)
    deciding = any(one.status == "open" and one.id in conversation.subjects for one in drafts)
    # "It" now means the result's automation, unless the result merely arrived while a card was open.
    if (
        run
        and run.id != conversation.about
        and (not deciding or (turn.place.kind == "dm" and turn.place.thread))
    ):
        conversation = conversation.but(subjects=(run.automation,))
    return OpenTurn(turn, member, conversation, drafts, run)


async def show_progress(service: Service, turn: Turn, card: Card) -> None:
    """Post a card ahead of the answer. A turn's next one replaces it."""

    async def work(tx: Transaction) -> None:
        outbox.post(tx, turn.place, card, key=f"progress:{turn.id}")

    await service.transact(work)


async def _origin(service: Service, turn: Turn, conversation: Conversation) -> Run | None:
    """The run whose result the turn is under. Whoever writes there can already read that result."""
    place = turn.place
    origin = await service.store.get(Origin, f"{place.id}:{place.thread or ''}")
    id = origin.run if origin else turn.about
    if id is None or (not place.thread and conversation.moved_on and id == conversation.about):
        return None
    return await service.store.get(Run, id)


async def automation_names(service: Service, view: str = "all") -> dict[str, str]:
    """Every automation's name in lower case, by id. For matching only: nobody's access has been checked."""
    entries = await service.store.listed(indexes.automations(view))
    return {id: entry.rpartition(indexes.SEPARATOR)[0] for entry, id in entries}


async def finish(service: Service, turn: Turn, reply: Reply, *, charge: bool = True) -> None:
    """Save the drafts, post the answer and settle the charge, unless another worker already has."""

    async def work(tx: Transaction) -> None:
        current = await tx.get(Turn, turn.id) or turn
        if current.answered:
            return
        tx.put(current.but(answered=True, hold=None, text=""), kept=conversations.TURN_KEPT)
        tx.pop("turns", turn.conversation, turn.id)
        if current.hold:
            credits.settle(tx, current.hold, charge_to=credits.CHAT if charge and not reply.free else None)
        if reply.text:
            footer = (*reply.footer, LOCAL_MODEL) if reply.local_model else reply.footer
            outbox.post(tx, turn.place, Card(markdown=reply.text, footer=footer))
        for draft in reply.drafts:
            await drafting.offer(tx, draft)
            if draft.id == reply.previewed:
                await previews.of_change(tx, draft, turn.actor, turn.place)
        for card in reply.cards:
            outbox.post(tx, turn.place, card)
        if charge:
            before = await tx.get(Conversation, turn.conversation) or Conversation(id=turn.conversation)
            tx.put(_remembered(before, turn, reply), kept=conversations.KEPT)

    try:
        await service.transact(work)
    except Stale as stale:
        refusal = Card(status=f"I could not make that change. {stale}")
        await finish(service, turn, Reply(cards=(*reply.cards, refusal)), charge=False)


async def remember(tx: Transaction, conversation_id: str, card: Card) -> None:
    """Let later turns know of a card that no turn brought about."""
    before = await tx.get(Conversation, conversation_id) or Conversation(id=conversation_id)
    lines = (*before.lines, Line(role="assistant", text=f"(Showed a card: {_outline(card)})"))
    tx.put(before.but(lines=lines[-conversations.MAX_REMEMBERED :]), kept=conversations.KEPT)


async def answered(service: Service, id: str) -> bool:
    turn = await service.store.get(Turn, id)
    return turn is None or turn.answered


def _remembered(conversation: Conversation, turn: Turn, reply: Reply) -> Conversation:
    shown = [f'(Showed a draft card for "{draft.spec.name}".)' for draft in reply.drafts]
    shown += [f"(Showed a card: {_outline(card)})" for card in reply.cards]
    lines = (
        Line(role="user", text=turn.text),
        Line(role="assistant", text=" ".join([reply.text, *shown]).strip()),
    )
    keep = -conversations.MAX_REMEMBERED
    drafts = tuple(dict.fromkeys([*conversation.drafts, *(draft.id for draft in reply.drafts)]))[keep:]
    doubts = {**conversation.doubts, **reply.doubts}
    request = f"{conversation.pending}\n{turn.text}".strip()[-conversations.MAX_TEXT :]
    return conversation.but(
        lines=(*conversation.lines, *lines)[keep:],
        drafts=drafts,
        doubts={id: doubts[id] for id in drafts if doubts.get(id)},
        subjects=reply.subjects or conversation.subjects,
        about=reply.about or conversation.about,
        moved_on=reply.moved_on if reply.about else conversation.moved_on,
        pending=request if reply.asking else "",
        channels=tuple(dict.fromkeys([*conversation.channels, *turn.channels]))[keep:],
        people=tuple(dict.fromkeys([*conversation.people, *turn.people]))[keep:],
        requester=turn.actor,
        asking=reply.asking,
        quoted=turn.quoted,
    )


def _outline(card: Card) -> str:
    """Enough of a card's text for a later turn to make sense of "the second one"."""
    return ". ".join(filter(None, [card.title, card.status or ", ".join(row.label for row in card.rows)]))
