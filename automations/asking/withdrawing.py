"""What is withdrawn after the summary leaves the run's evidence and the open items, as any deleted message does."""

import re

from automations.model.asking.questions import Poll, Question
from automations.model.execution.evidence import DELETED, Cited
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.items.item import Item, ItemList
from automations.runs import rewriting
from automations.store.transaction import Transaction


async def unquote(tx: Transaction, question: Question, before: str = "") -> None:
    """`question` is as it is now, and `before` is what its answer was.

    While some of the answer stands, an item goes only if it uses words that the answer no longer has.
    """
    poll = await tx.get(Poll, question.poll)
    if not (run := poll and await tx.get(Run, poll.run)):
        return
    due, gone = run.due, _words(before) - _words(question.answer)

    def theirs(source: Cited | None) -> bool:
        return source is not None and source.label == question.label

    def remaining(items: tuple[Item, ...]) -> tuple[Item, ...]:
        kept = []
        for item in items:
            if item.settled and item.settled.at == due and theirs(item.settled.source):
                item = item.but(settled=item.settled.but(source=None))
            if item.source and item.since == due and theirs(item.source):
                if not question.parts or gone & _words(item.title):
                    continue
                item = item.but(source=item.source.but(excerpt=""))
            kept.append(item)
        return tuple(kept)

    def without(result: Result) -> Result:
        cited = (one.but(label=DELETED, excerpt="") if theirs(one) else one for one in result.cited)
        return result.but(cited=tuple(cited), items=remaining(result.items))

    tx.put(run.with_results(without))
    await rewriting.forget_talk(tx, run)
    if known := await tx.get(ItemList, run.automation):
        tx.put(known.but(items=remaining(known.items)))


def _words(text: str) -> set[str]:
    """Without the short ones, which any two sentences share."""
    return set(re.findall(r"\w{4,}", text.casefold()))
