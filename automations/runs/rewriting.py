"""Changing what a finished run said, because someone has taken it back. Daybook's other copies of it follow."""

from automations.model.definition import automation as rules
from automations.model.definition.automation import Automation
from automations.model.execution.evidence import message_of
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.messaging import conversations
from automations.model.messaging.conversations import Conversation
from automations.model.messaging.deliveries import Delivery
from automations.runs.cards.results import result_card
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction


def removed_by(name: str) -> str:
    return f"Removed by @{name}."


def with_text(run: Run, task: int, text: str, remark: str = "") -> Run:
    """With other words for one task's result, and only the evidence that those still cite."""
    before = run.tasks[task].result
    if run.review and run.review.text and all(one.quiet for one in run.results[task + 1 :]):
        run = run.but(review=run.review.but(text=text))

    def change(result: Result) -> Result:
        if result is not before:
            return result
        cited = tuple(one for one in result.cited if f"[{one.number}]" in text)
        items = tuple(one for one in result.items if f"Item {one.key}:" in text and one.title in text)
        return result.but(text=text, cited=cited, items=items, remarks=(remark,) if remark else ())

    return run.with_results(change)


async def store(service: Service, tx: Transaction, before: Run, after: Run) -> None:
    """`before` was read in this transaction. What is already in Slack or in a mailbox stays as it is."""
    tx.put(after)
    await forget_talk(tx, before)
    automation = await tx.get(Automation, before.automation)
    if automation and before.finished and automation.summary == rules.summary_of(before):
        tx.put(rules.summarising(automation, after))
    for receipt in before.deliveries:
        delivery = await tx.get(Delivery, receipt.delivery)
        if delivery and not (delivery.finished or delivery.posts or delivery.sending_since):
            tx.put(delivery.but(card=result_card(after)))
    if before.review or any(receipt.place.kind == "terminal" for receipt in before.deliveries):
        for id, raw in await layout.INBOX.entries(service.store):
            if before.id.encode() in raw:
                shown = Delivery.model_validate_json(raw)
                if before.id in (shown.run, shown.card.about):
                    layout.INBOX.remove(tx, id)


async def forget_talk(tx: Transaction, run: Run) -> None:
    """What was said in chat under its result may quote it, and would be given to the model again."""
    for receipt in run.deliveries:
        place = receipt.place
        if place.kind == "channel" and receipt.ts:
            await forget_lines(tx, f"{place.id}:{place.thread or receipt.ts}")
        elif place.kind == "dm" and (post := message_of(receipt.link)):  # a DM is one conversation
            await forget_lines(tx, post[0])


async def forget_lines(tx: Transaction, conversation_id: str) -> None:
    """Its open drafts stay, since each carries its own state."""
    if (found := await tx.get(Conversation, conversation_id)) and (found.lines or found.pending):
        tx.put(found.but(lines=(), pending="", quoted=""), kept=conversations.KEPT)
