"""Looking up what a spec names, with the rights of everyone who is involved in saving it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Problem
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import Audience, SourceRef
from automations.model.workspace.channels import Channel
from automations.model.workspace.connectors import NotConnected
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.members import Member, Person
from automations.model.workspace.notebooks import Notebook, shared_notebook
from automations.people import access
from automations.people.groups import REACHABLE
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

T = TypeVar("T")


@dataclass
class Lookup:
    service: Service
    people: Sequence[Member]  # the author first
    before: Automation | None  # the automation that the spec changes
    model: str | None  # the spec's
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # what will not work yet, but does not stop a save
    destinations: list[Place] = field(default_factory=list)  # the spec's, which are looked up first
    channels: dict[str, Channel] = field(default_factory=dict)  # by id
    notebooks: dict[str, Notebook] = field(default_factory=dict)  # by the name in the spec
    datasets: list[Dataset] = field(default_factory=list)

    @contextmanager
    def noting(self, path: str) -> Iterator[None]:
        """An error in the block becomes a problem with the field at this path."""
        try:
            yield
        except (Invalid, NotFound, Failure) as error:
            if isinstance(error, Failure) and not error.permanent:
                raise
            missing = error.name if isinstance(error, NotConnected) else None
            self.problems.append(Problem(field=path, message=str(error), connector=missing))

    async def audiences(self, source: SourceRef) -> list[Audience]:
        """None for what these people were refused, so that a card never says what it is."""
        if source.kind == "channel" and (channel := self.channels.get(source.id)):
            return [await access.channel_audience(self.service, channel, receiving=False)]
        hidden = source.kind == "channel" or (
            source.kind == "dataset" and all(one.id != source.id for one in self.datasets)
        )
        return [] if hidden and self.problems else await access.source_audiences(self.service, source)

    async def channel(self, ref: Ref) -> Channel:
        channel = await self.service.slack.channel(ref)
        # Someone outside a private channel gets the answer that a wrong name gets.
        if channel is None or not all(
            [await access.can_open(self.service, one, channel) for one in self.people]
        ):
            raise access.unseen(ref)
        self.channels[channel.id] = channel
        return channel

    async def readable_channel(self, ref: Ref, path: str) -> Ref:
        with self.noting(path):
            channel = await self.channel(ref)
            ref = Ref(id=channel.id, name=channel.name)
            if not channel.joined:
                raise access.not_joined(channel)
        return ref

    async def person(self, ref: Ref, path: str) -> Ref:
        with self.noting(path):
            return _found(ref, await self.service.slack.person(ref))
        return ref

    async def people_or_groups(
        self, refs: Sequence[Ref], path: str, *, reachable: bool = False
    ) -> tuple[Ref, ...]:
        """With `reachable`, only people whom Daybook can write to."""
        found: dict[Ref, Ref] = {}
        with self.noting(path):
            singles = [ref for ref in refs if not ref.is_group]
            people = (
                dict(zip(singles, await self.service.slack.people(singles), strict=True)) if singles else {}
            )
            for ref in refs:
                with self.noting(path):
                    person = people.get(ref)
                    found[ref] = (not person and await self._group(ref)) or _found(ref, person)
                    if reachable and person and person.standing not in REACHABLE:
                        raise Invalid(
                            f"@{person.name} is from another organisation, so I cannot write to them."
                        )
        return unique(found.get(ref, ref) for ref in refs)

    async def _group(self, ref: Ref) -> Ref | None:
        try:
            group = await self.service.slack.group(ref)
        except Failure as failure:  # a mistyped name is not about the app's scope for user groups
            if ref.is_group or not failure.permanent:
                raise
            return None
        return Ref(id=group.id, name=group.name) if group else None

    async def notebook(self, name: str, *, receiving: bool, known: Notebook | None = None) -> Notebook:
        notebook = known or (self.before.reach.notebooks.get(name) if self.before else None)
        if name.startswith("#"):
            ref = Ref(id=notebook.id if notebook else "", name=name[1:] or name)
            seen = (one for one in self.channels.values() if not notebook and one.name == ref.name)
            channel = next(seen, None) or await self.channel(ref)
            notebook = Notebook(id=channel.id, name=f"#{channel.name}", kind="channel")
        elif name.startswith("@"):
            notebook = notebook or await self._personal(name)
            if not receiving and any(one.id not in (notebook.id, OPERATOR) for one in self.people):
                raise Invalid(
                    f"Only {name} can create or change an automation that reads the {name} notebook."
                )
        self.notebooks[name] = notebook = notebook or shared_notebook(name)
        return notebook

    async def _personal(self, name: str) -> Notebook:
        owner = next((one.id for one in self.people if f"@{one.name}" == name), None)
        if owner is None and self.people[0].id == OPERATOR:
            person = await self.service.slack.person(Ref(name=name[1:] or name))
            owner = person.id if person else None
        if owner is None:
            raise Invalid(f"The {name} notebook is that person's own. Choose another notebook.")
        return Notebook(id=owner, name=name, kind="person")


def _found(ref: Ref, person: Person | None) -> Ref:
    if person is None or person.standing in ("gone", "bot"):
        raise Invalid(
            f"I can't find one person called @{ref.label}. Mention them, or pick them from the list."
        )
    return Ref(id=person.id, name=person.name)


def unique(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
