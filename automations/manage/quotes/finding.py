"""Going through all that is stored for what quotes something. It reads every run and note, so it takes a while."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import TypeVar

from automations.manage.quotes.subject import Subject
from automations.model.asking.questions import Question
from automations.model.execution.runs import Run
from automations.model.items.item import ItemList
from automations.model.messaging.conversations import Conversation, FeedEntry
from automations.model.messaging.deliveries import Delivery
from automations.model.workspace.audit import TakenBack
from automations.model.workspace.notebooks import Note
from automations.notebooks import old_notes
from automations.runs import archive, backlog
from automations.runs.cards.results import dated_title
from automations.store import indexes, layout, snapshot
from automations.store.context import Service
from automations.support.values import Record

R = TypeVar("R", bound=Record)

AT_ONCE = 500
_CITES_A_NOTE = b'"kind":"note"'


@dataclass
class Quotes:
    notes: list[Note] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    items: dict[str, list[str]] = field(default_factory=dict)  # their keys, by automation
    arrivals: dict[str, int] = field(default_factory=dict)  # how many wait, by automation
    answers: list[str] = field(default_factory=list)  # the ids of their questions
    conversations: list[str] = field(default_factory=list)
    # In a browser's chat: its place, and the entry.
    shown: list[tuple[str, str]] = field(default_factory=list)
    inbox: list[str] = field(default_factory=list)  # the ids of cards for the terminal

    @property
    def counts(self) -> dict[str, int]:
        return {
            "note": len(self.notes),
            "result": len(self.runs),
            "item": sum(map(len, self.items.values())),
            "waiting event": sum(self.arrivals.values()),
            "answer": len(self.answers),
            "conversation": len(self.conversations),
            "chat message": len(self.shown) + len(self.inbox),
        }

    def removed(self, by: str, at: datetime) -> TakenBack:
        return TakenBack(
            at=at,
            by=by,
            notes=tuple(note.id for note in self.notes),
            runs=tuple(run.id for run in self.runs),
            items=self.items,
            answers=tuple(self.answers),
            conversations=tuple(self.conversations),
            shown=tuple((place, FeedEntry.model_validate_json(entry).key) for place, entry in self.shown),
            inbox=tuple(self.inbox),
        )


async def restored(service: Service, removal: TakenBack) -> Quotes:
    """What a restore has brought back of an earlier removal."""
    runs = [await service.store.get(Run, id) or await archive.find(service, id) for id in removal.runs]
    shown = [
        (place, text)
        for place in {place for place, _ in removal.shown}
        for text, entry in await layout.feed(place).written(service.store)
        if (place, entry.key) in removal.shown
    ]
    return Quotes(
        notes=await old_notes.wherever(service, removal.notes),
        runs=[run for run in runs if run],
        items=removal.items,
        answers=list(removal.answers),
        conversations=list(removal.conversations),
        shown=shown,
        inbox=list(removal.inbox),
    )


async def everywhere(service: Service, subject: Subject) -> Quotes:
    """Everything that quotes the subject, whoever may see it."""
    found, store = Quotes(), service.store
    found.runs = await _runs(service, subject)
    written = {run.id for run in found.runs}
    for notebook in {id for _, id in await store.listed(indexes.NOTEBOOKS)}:
        ids = await layout.notes(notebook).between(store)
        for start in range(0, len(ids), AT_ONCE):
            some = await old_notes.wherever(service, ids[start : start + AT_ONCE])
            found.notes += [note for note in some if note.run in written or subject.in_note(note)]
    async for raw in _stored(service, ItemList):
        if subject.may_be_in(raw):
            kept = ItemList.model_validate_json(raw)
            if keys := [
                one.key for one in kept.items if subject.in_sources(kept.sources) or subject.in_item(one)
            ]:
                found.items[kept.id] = keys
    for _, id in await store.listed(indexes.TRIGGERS):
        if waiting := sum(map(subject.in_arrival, await backlog.between(service, id, 0, -1))):
            found.arrivals[id] = waiting
    async for raw in _stored(service, Question):
        if subject.may_be_in(raw) and subject.in_answer(question := Question.model_validate_json(raw)):
            found.answers.append(question.id)
    async for raw in _stored(service, Conversation):
        if subject.may_be_in(raw) and _in_conversation(
            subject, talk := Conversation.model_validate_json(raw)
        ):
            found.conversations.append(talk.id)
    for key in await snapshot.keys_from(store, start_of_feeds := layout.feed("").name):
        place = key.removeprefix(start_of_feeds)
        for text, entry in await layout.feed(place).written(store):
            if subject.in_text(entry.said) or (entry.card and subject.in_text(entry.card.markdown)):
                found.shown.append((place, text))
    for id, raw in await layout.INBOX.entries(store):
        if subject.may_be_in(raw) and not (sent := Delivery.model_validate_json(raw)).run:
            found.inbox += [id] if subject.in_text(sent.card.markdown) else []
    return found


async def _runs(service: Service, subject: Subject) -> list[Run]:
    """The runs that quote it, and in turn the runs that cite one of those or its note."""
    found: dict[str, Run] = {}
    citing: dict[str, list[str]] = {}  # runs' ids, by the title that they cite
    async for raw in _stored(service, Run):
        if subject.may_be_in(raw) or _CITES_A_NOTE in raw:
            run = Run.model_validate_json(raw)
            found |= {run.id: run} if subject.in_run(run) else {}
            for one in (one for result in run.results for one in result.cited if one.kind == "note"):
                citing.setdefault(one.label.partition(" (task ")[0], []).append(run.id)
    unfollowed = list(found.values())
    while unfollowed:
        ids = [id for id in citing.pop(dated_title(unfollowed.pop()), []) if id not in found]
        unfollowed += (more := await service.store.get_many(Run, ids))
        found |= {run.id: run for run in more}
    async for report in archive.every(service):
        found |= {report.id: report} if subject.in_run(report) else {}
    return sorted(found.values(), key=lambda run: run.due)


def _in_conversation(subject: Subject, talk: Conversation) -> bool:
    theirs = subject.person is not None and talk.requester == subject.person.id
    held_there = bool(subject.source) and talk.id.startswith(f"{subject.source}:")
    said = [talk.pending, talk.quoted, *(line.text for line in talk.lines)]
    return any(said) and (theirs or held_there or any(map(subject.in_text, said)))


async def _stored(service: Service, kind: type[R]) -> AsyncIterator[bytes]:
    keys = await snapshot.keys_from(service.store, layout.record_key(kind, ""))
    for start in range(0, len(keys), AT_ONCE):
        for raw in await service.store.strings(keys[start : start + AT_ONCE]):
            if raw:
                yield raw
