"""Showing an Owner what quotes something, and removing it. What they may not see is counted and removed too."""

from functools import partial
from itertools import groupby

from automations.asking import polls
from automations.channels import deletions
from automations.manage.quotes import finding, subject
from automations.manage.quotes.finding import Quotes
from automations.manage.quotes.subject import Subject
from automations.model.asking.questions import Question
from automations.model.checks.report import Evidence
from automations.model.execution import provenance
from automations.model.execution.provenance import Provenance
from automations.model.execution.runs import Run
from automations.model.items.item import ItemList
from automations.model.messaging.places import OPERATOR
from automations.model.messaging.words import counted
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks import removing
from automations.people import audit, members
from automations.people.sight import Sight
from automations.runs import archive, backlog, engine, history, rewriting
from automations.runs.cards.results import dated_title
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.values import Frozen

QUESTION = "Each of those notes and results goes whole, and for good. Posts in Slack stay."


class Quote(Frozen):
    id: str
    title: str
    posts: tuple[str, ...] = ()  # links to a result's posts, which only Slack's admins can delete


class Found(Frozen):
    """`notes` and `results` list only what the Owner may see. `counts` has everything."""

    counts: dict[str, int]
    notes: tuple[Quote, ...]
    results: tuple[Quote, ...]
    removed: bool = False

    @property
    def words(self) -> str:
        return ", ".join(counted(number, noun) for noun, number in self.counts.items() if number) or "nothing"

    @property
    def unlisted(self) -> int:
        return self.counts["note"] + self.counts["result"] - len(self.notes) - len(self.results)


async def find(service: Service, actor: str, what: str) -> Found:
    """`what` is as `subject.HOW` says."""
    owner = await members.allowed(service, actor, "administer")
    sought = await subject.meant(service, owner, what)
    quotes = await finding.everywhere(service, sought)
    found = await _listed(
        service, owner, quotes, counts_all=sought.words is None or sought.person is not None
    )
    await _log(service, owner, "looked for quotes", sought, found)
    return found


async def remove(service: Service, actor: str, what: str) -> Found:
    """If it is cut short, asking again finishes it."""
    owner = await members.allowed(service, actor, "administer")
    sought = await subject.meant(service, owner, what)
    quotes = await finding.everywhere(service, sought)
    found = await _listed(service, owner, quotes, counts_all=True)
    await _log(service, owner, "removed quotes", sought, found)

    async def begin(tx: Transaction) -> None:
        audit.took_back(tx, quotes.removed(owner.name, tx.now))
        for id in quotes.arrivals:
            await backlog.withdraw(service, tx, await engine.stored(tx, id), sought.in_arrival)

    await service.transact(begin)
    await erase(service, quotes, owner.name)
    if sought.message:
        await deletions.deleted(service, *sought.message)
    return found.but(removed=True)


async def erase(service: Service, quotes: Quotes, by: str) -> None:
    """Remove all of them but those that wait for a trigger."""
    # Notes go first, because some are found only by their runs.
    for notebook, group in groupby(quotes.notes, lambda note: note.notebook):
        held = list(group)
        for start in range(0, len(held), removing.AT_ONCE):
            await service.transact(partial(_drop_notes, notebook, held[start : start + removing.AT_ONCE]))
    for run in reversed(quotes.runs):
        await _blank(service, run, rewriting.removed_by(by))
    await service.transact(partial(_drop_the_rest, quotes))
    await history.delete_files(service)


async def _listed(service: Service, owner: Member, quotes: Quotes, *, counts_all: bool) -> Found:
    """A count of some words in what they may not see would let an Owner read it by guessing."""
    sight = Sight(service)
    ids = list({note.notebook for note in quotes.notes})
    notebooks = {one.id: one for one in await service.store.get_many(Notebook, ids)}
    notes = [
        Quote(id=note.id, title=f"{note.title}, in {notebook.name}")
        for note in quotes.notes
        if (notebook := notebooks.get(note.notebook))
        and await sight.may_see(owner, Provenance((notebook.ref, *note.sources)))
    ]
    results = [
        Quote(id=run.id, title=dated_title(run), posts=tuple(one.link for one in run.deliveries if one.link))
        for run in quotes.runs
        if await sight.may_see(owner, provenance.of_run(run))
    ]
    counts = quotes.counts
    if not (counts_all or owner.id == OPERATOR):
        counts = dict.fromkeys(counts, 0) | {"note": len(notes), "result": len(results)}
    return Found(counts=counts, notes=tuple(notes), results=tuple(results))


async def _log(service: Service, owner: Member, action: str, sought: Subject, found: Found) -> None:
    async def work(tx: Transaction) -> None:
        audit.log(
            tx, owner.ref, action, detail=f"Of {sought.label}: {found.words}", private_to=sought.private_to
        )

    await service.transact(work)


async def _drop_notes(notebook_id: str, notes: list[Note], tx: Transaction) -> None:
    for note in notes:
        removing.drop(tx, await tx.get(Note, note.id) or note)
    if notebook := await tx.get(Notebook, notebook_id):
        await removing.changed(tx, notebook)


async def _blank(service: Service, found: Run, words: str) -> None:
    """Remove a run's result. The run stays in the history, with when it ran and how it ended."""

    def blanked(run: Run) -> Run:
        run = run.without_text().with_results(
            lambda one: one.but(text=words, read=(), named=(), shortfalls=(), gaps=(), attention=None)
        )
        tasks = tuple(
            task.but(trail=(), attempts=tuple(one.but(error=one.error and words) for one in task.attempts))
            for task in run.tasks
        )
        review = run.review.but(text=run.review.text and words) if run.review else None
        return run.but(tasks=tasks, review=review, reason=run.reason and words, pdf=None)

    async def work(tx: Transaction) -> bool:
        run = await tx.get(Run, found.id)
        history.discard(tx, (run or found).files)
        for id in filter(None, (step.evidence for step in found.trail)):
            tx.remove(Evidence, id)
        if run:
            await rewriting.store(service, tx, run, blanked(run))
        return run is not None

    if not await service.transact(work):
        await archive.replace(service, blanked(found))


async def _drop_the_rest(quotes: Quotes, tx: Transaction) -> None:
    for id, keys in quotes.items.items():
        if kept := await tx.get(ItemList, id):
            tx.put(kept.but(items=tuple(one for one in kept.items if one.key not in keys)))
    for id in quotes.answers:
        if question := await tx.get(Question, id):
            polls.keep(tx, question.but(parts=(), unconfirmed=None, excuse="removed"))
    for id in quotes.conversations:
        await rewriting.forget_lines(tx, id)
    for place, entry in quotes.shown:
        layout.feed(place).remove(tx, entry)
    for id in quotes.inbox:
        layout.INBOX.remove(tx, id)
