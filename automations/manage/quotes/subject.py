"""What is being looked for, and what counts as quoting it."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from automations.model.asking.questions import Question
from automations.model.execution.arrivals import Arrival
from automations.model.execution.evidence import Cited, message_of, quoted_messages
from automations.model.execution.runs import Run
from automations.model.items.item import Item
from automations.model.messaging.places import Ref
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Note
from automations.model.workspace.sources import SourceRef
from automations.notebooks import notes
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Invalid, NotFound

MIN_WORDS = 4  # characters; fewer would be found everywhere
MAX_WORDS = 1_000
HOW = (
    'A link to a message, a #channel, an @person, the name of a file, notebook, dataset or connector, or "some '
    'words" in quotation marks.'
)


@dataclass(frozen=True)
class Subject:
    label: str  # for the audit log, so it never has the words that are being removed
    needles: tuple[str, ...]  # a stored record that quotes it has one of these, in lower case
    message: tuple[str, str] | None = None
    source: str = ""  # a channel's or a notebook's id
    name: str = ""  # of a file, dataset or connector, in lower case
    person: Ref | None = None
    words: re.Pattern[str] | None = None
    private_to: tuple[str, ...] = ()

    def may_be_in(self, raw: bytes) -> bool:
        """A first test on a record's JSON, which is far quicker than validating the record."""
        text = raw.decode().casefold()
        return any(needle in text for needle in self.needles)

    def in_text(self, text: str) -> bool:
        linked = quoted_messages(text) if self.message or self.source else []
        if self.message in linked or any(channel == self.source for channel, _ in linked):
            return True
        return bool(self.words and (self.words.search(text) or self.words.search(text.replace("\\", ""))))

    def in_sources(self, sources: Iterable[SourceRef]) -> bool:
        return any(
            (self.source and one.id == self.source) or (self.name and one.name.casefold() == self.name)
            for one in sources
        )

    def in_evidence(self, cited: Cited | None) -> bool:
        return cited is not None and self.in_text(f"{cited.label}\n{cited.link or ''}\n{cited.excerpt}")

    def in_run(self, run: Run) -> bool:
        said = [result for result in run.results if not result.quiet]
        texts = [run.reason or "", run.output or "", *(result.text for result in said)]
        texts += [phrase for result in said for phrase in result.read] if self.name else []
        return (
            (bool(said or run.trail) and self.in_sources(run.sources))
            or any(map(self.in_text, texts))
            or any(self.in_evidence(one) for result in said for one in result.cited)
        )

    def in_note(self, note: Note) -> bool:
        by_them = self.person is not None and self.person.name in note.authors
        return by_them or self.in_sources(note.sources) or self.in_text(note.text)

    def in_item(self, item: Item) -> bool:
        sources = (item.source, item.settled.source if item.settled else None)
        return self.in_text(f"{item.title}\n{item.detail}") or any(map(self.in_evidence, sources))

    def in_answer(self, question: Question) -> bool:
        by_them = self.person is not None and self.person.label == question.person.label
        return any(
            one and (by_them or self.in_text(one.text)) for one in (*question.parts, question.unconfirmed)
        )

    def in_arrival(self, arrival: Arrival) -> bool:
        by_them = self.person is not None and arrival.author in (self.person.id, self.person.name)
        return by_them or self.in_text(f"{arrival.text}\n{arrival.link or ''}")


async def meant(service: Service, member: Member, what: str) -> Subject:
    what = what.strip()
    if len(what) > MAX_WORDS:
        raise Invalid(f"That is over {MAX_WORDS:,} characters long. Give a part of it.")
    if len(what) > 1 and what[0] in '"“' and what[-1] in '"”':
        return _words(what[1:-1])
    if message := message_of(what):
        channel, ts = message
        needles = (f"{channel}/p{ts.replace('.', '')}".casefold(),)
        return Subject(f"the message {channel}, {ts}", needles, message=message, private_to=(channel,))
    if what.startswith("#") and what.strip("#"):
        return await _channel(service, member, what)
    if what.startswith("@") and what.strip("@"):
        return await _person(service, what)
    if not what.strip("#@"):
        raise Invalid(f"Say what to look for. {HOW}")
    with suppress(NotFound):
        notebook = await notes.notebook(service, member.id, what)
        label = f"the {notebook.name} notebook"
        return Subject(label, _needles(notebook.id), source=notebook.id, private_to=notebook.circles)
    # What has been removed already is known only by its name. An id finds a channel that has been deleted.
    ref = Ref.model_validate(what[:255])
    if ref.id:
        return Subject(f"the channel {ref.id}", _needles(ref.id), source=ref.id)
    is_file = "." in what.strip(".")
    words = _whole(what, re.IGNORECASE) if is_file else None
    return Subject("a source", _needles(what), name=what.casefold(), words=words)


def _words(words: str) -> Subject:
    if len(words.strip()) < MIN_WORDS:
        raise Invalid(f"Give at least {MIN_WORDS} characters to look for.")
    return Subject("some words", _needles(words), words=re.compile(re.escape(words), re.IGNORECASE))


async def _channel(service: Service, member: Member, name: str) -> Subject:
    ref = Ref.model_validate(name[:255])
    channel = await service.slack.channel(ref)
    if channel is None or not await access.can_open(service, member, channel):
        raise access.unseen(ref)
    return Subject(f"#{channel.name}", _needles(channel.id), source=channel.id, private_to=(channel.id,))


async def _person(service: Service, name: str) -> Subject:
    """Someone who has left can be found only by id, so the name is then taken as it was typed."""
    ref = Ref.model_validate(name.removeprefix("@")[:255])
    if found := await service.slack.person(ref):
        ref = Ref(id=found.id, name=found.name)
    needles = (*_needles(ref.label), *(_needles(ref.id) if ref.id else ()))
    return Subject(f"@{ref.label}", needles, person=ref, words=_whole(ref.label))


def _whole(words: str, flags: int = 0) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(words)}(?!\w)", flags)


def _needles(text: str) -> tuple[str, ...]:
    """The phrase's longest word, which neither JSON nor Markdown spells differently."""
    word = max(re.findall(r"[^\W_]+", text), key=len, default="").casefold()
    return word, json.dumps(word)[1:-1]
