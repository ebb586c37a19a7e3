"""Looks up everything that a spec names, and finds what stands in the way of saving it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import pairwise

from automations import schedule as schedules
from automations.checks import templates, validation
from automations.checks.probing import Reader
from automations.checks.validation import Outlook
from automations.model.definition import device_lane
from automations.model.definition.automation import Automation
from automations.model.definition.check import Check
from automations.model.definition.drafts import Problem
from automations.model.definition.spec import MAX_ROTATION, Spec
from automations.model.definition.task import Task
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import Audience, Reach, Width
from automations.model.workspace.channels import Channel
from automations.model.workspace.credits import Kind
from automations.model.workspace.datasets import BadQuery, Dataset
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Notebook
from automations.people import access, groups
from automations.schedule import Schedule
from automations.schedule.zones import tzinfo_of
from automations.sources import kinds
from automations.sources.lookup import Lookup, unique
from automations.store.context import Service
from automations.support.errors import Invalid

FIRINGS_COMPARED = 8
_MODELS: dict[str, Kind] = {"model": "chat", "image_model": "image", "vision_model": "vision"}


@dataclass(frozen=True)
class Resolved:
    spec: Spec  # with ids and current names filled in
    reach: Reach
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...] = ()  # what will not work until an operator acts, but does not stop a save
    datasets: tuple[Dataset, ...] = ()
    outlooks: tuple[Outlook, ...] = ()  # of a check's rules


async def resolve(
    service: Service, spec: Spec, people: Sequence[Member], before: Automation | None
) -> Resolved:
    """`people` all need access: the author first, then anyone else whose rights are involved."""
    return await _Resolver(service, people, before, spec.model).resolve(spec)


@dataclass
class _Resolver(Lookup):
    targets: list[Audience] = field(default_factory=list)
    outlooks: list[Outlook] = field(default_factory=list)

    async def resolve(self, spec: Spec) -> Resolved:
        if self.before and self.before.spec.lane != spec.lane:
            return Resolved(spec, self.before.reach, (Problem(field="lane", message=device_lane.FIXED),))
        if spec.lane == "device":
            self._schedule(spec)
            faults = (Problem(field=one.field or "", message=str(one)) for one in device_lane.faults(spec))
            return Resolved(spec, Reach(), (*faults, *self.problems))
        places = self.destinations = [await self._destination(place) for place in spec.destinations]
        tasks = [await self._task(task, f"tasks.{index}") for index, task in enumerate(spec.tasks)]
        spec = spec.but(
            tasks=tuple(tasks),
            destinations=unique(places),
            mentions=await self.people_or_groups(spec.mentions, "mentions"),
            rotation=await self._rotation(spec.rotation),
        )
        if spec.trigger:
            spec = spec.but(trigger=await kinds.TRIGGERS.resolve(spec.trigger, self, "trigger"))
        if spec.check:
            spec = spec.but(check=await self._check(spec.check, spec.schedule))
        self._settings(spec)
        await self._require_notebooks(spec)
        refs = kinds.refs_of(spec, self.notebooks)
        sources = [audience for ref in refs for audience in await self.audiences(ref)]
        reach = Reach(
            notebooks=self.notebooks,
            sources=refs,
            private_to=self._private_to(sources),
            widenings=tuple(await access.widenings(self.service, sources, self.targets)),
        )
        problems = tuple({problem.message: problem for problem in self.problems}.values())
        return Resolved(
            spec,
            reach,
            problems,
            unique([*self.warnings, *self._unconfigured(spec), *self._overlapping(spec)]),
            tuple(self.datasets),
            tuple(self.outlooks),
        )

    def _unconfigured(self, spec: Spec) -> Iterator[str]:
        yield from filter(None, (task.undeliverable for task in spec.tasks if spec.lane == "cloud"))
        if spec.email_result and "email" not in self.service.messengers:
            yield "Email is not set up here: an operator has to set SMTP_URL."
        if spec.email_result and (self.before.requester.id if self.before else self.people[0].id) == OPERATOR:
            yield "No email will be sent: it goes to the automation's creator, and the operator has no address."

    def _overlapping(self, spec: Spec) -> Iterator[str]:
        wait = sum((task.ask.wait for task in spec.tasks if task.ask), timedelta())
        if wait and spec.schedule and spec.if_running == "skip":
            now = self.service.clock()
            firings = schedules.upcoming(schedules.anchored(spec.schedule, now, None), now, FIRINGS_COMPARED)
            if any(later - earlier <= wait for earlier, later in pairwise(firings)):
                yield "It would still be waiting for answers when its next run is due, and skip that one."

    async def _rotation(self, named: Sequence[Ref]) -> tuple[Ref, ...]:
        """A user group stands for its members of today, so that the card shows the order."""
        refs, people = await self.people_or_groups(named, "rotation"), list[Ref]()
        with self.noting("rotation"):
            for ref in refs:
                members = await groups.reachable(self.service, [ref]) if ref.is_group else None
                people += [ref] if members is None else [Ref(id=one.id, name=one.name) for one in members]
            if refs and not 0 < len(set(people)) <= MAX_ROTATION:
                raise Invalid(
                    f"A rotation has from 1 to {MAX_ROTATION} people, and that makes {len(people):,}."
                )
            return unique(people)
        return refs

    def _schedule(self, spec: Spec) -> None:
        before = self.before.spec if self.before else None
        unchanged = before and (before.schedule, before.shortest_gap) == (spec.schedule, spec.shortest_gap)
        if spec.schedule and not unchanged:
            now = self.service.clock()
            with self.noting("schedule"):
                schedules.check(
                    schedules.anchored(spec.schedule, now, before.schedule if before else None),
                    now,
                    shortest_gap=spec.shortest_gap,
                )

    def _settings(self, spec: Spec) -> None:
        self._schedule(spec)
        before = self.before.spec if self.before else None
        for setting, kind in _MODELS.items():
            if (name := getattr(spec, setting)) and name != getattr(before, setting, None):
                with self.noting(setting):
                    self.service.catalogue.choose(name, kind)

    async def _check(self, check: Check, schedule: Schedule | None) -> Check:
        before = self.before.spec.check if self.before else None
        check = await kinds.DATASETS.resolve(check, self, "check")
        if self.datasets:
            await self._rules(check, before, schedule)
        if check.template and not (before and before.template == check.template):
            with self.noting("check.template"):
                check = check.but(template=(await templates.find(self.service, check.template)).name)
        await self._save_to(check.save_to, "check")
        return check

    async def _rules(self, check: Check, before: Check | None, schedule: Schedule | None) -> None:
        author, now = self.people[0], self.service.clock()
        self.problems += validation.unknown_names(check, before, self.datasets)
        zone = schedule.tzinfo if schedule else tzinfo_of(author.timezone)
        reader = Reader(self.service, author.id, check, self.datasets, now.astimezone(zone))
        firing = schedules.next_after(schedules.anchored(schedule, now, None), now) if schedule else None
        for index, rule in enumerate(check.rules):
            try:
                self.outlooks.append(await validation.outlook(reader, rule, firing))
            except BadQuery as error:
                if before and rule in before.rules:  # the data has changed, which must not bar other edits
                    self.warnings.append(f"The rule “{rule.name}” no longer gives a number. Test shows why.")
                else:
                    message = f"The rule “{rule.name}” cannot be used. {error}"
                    self.problems.append(Problem(field=f"check.rules.{index}.sql", message=message))

    async def _task(self, task: Task, path: str) -> Task:
        for kind in kinds.used_by(task):
            task = await kind.resolve(task, self, path)
        await self._save_to(task.save_to, path)
        return task

    async def _save_to(self, name: str | None, path: str) -> None:
        if name:
            with self.noting(f"{path}.save_to"):
                notebook = await self.notebook(name, receiving=True)
                self.targets.append(await access.notebook_audience(self.service, notebook, receiving=True))

    async def _require_notebooks(self, spec: Spec) -> None:
        """A shared notebook is made by putting something in it, so one that is not there is probably a slip."""
        saved = {self.notebooks[task.save_to].id for task in spec.tasks if task.save_to in self.notebooks}
        named = [
            (index, task, name) for index, task in enumerate(spec.tasks) for name in task.whole_notebooks
        ]
        for index, task, name in named:
            notebook, path = (
                self.notebooks.get(name),
                "notebook" if name == task.notebook else "more_notebooks",
            )
            if not notebook or notebook.kind != "shared" or notebook.id in saved:
                continue
            if await self.service.store.get(Notebook, notebook.id) is None:
                message = (
                    f'There is no notebook called "{notebook.name}". Check the name, or add a file to it.'
                )
                if (
                    self.people[0].id == OPERATOR
                ):  # who may import specs first, and add their files afterwards
                    self.warnings.append(message)
                else:
                    self.problems.append(Problem(field=f"tasks.{index}.{path}", message=message))

    async def _destination(self, place: Place) -> Place:
        if place.kind == "dm":
            person = await self.person(place.ref, "destinations")
            if person.id:
                self.targets.append(
                    Audience(id=person.id, label=f"@{person.label}", width=Width.PERSON, private=True)
                )
            return place.but(id=person.id, name=person.name)
        if place.kind == "channel":
            with self.noting("destinations"):
                channel = await self.channel(place.ref)
                place = place.but(id=channel.id, name=channel.name)
                self.targets.append(await access.channel_audience(self.service, channel, receiving=True))
                await self._can_post(channel)
        return place

    async def _can_post(self, channel: Channel) -> None:
        if channel.archived:
            raise Invalid(f"#{channel.name} is archived. Unarchive it, or choose another channel.")
        if not channel.joined:
            raise access.not_joined(channel)
        author = self.people[0]
        already = self.before and any(place.id == channel.id for place in self.before.spec.destinations)
        if not (already or await access.in_circles(self.service, author, [channel.id])):
            raise Invalid(f"@{author.name} is not in #{channel.name}, so cannot post there. Join it first.")

    def _private_to(self, sources: list[Audience]) -> tuple[str, ...]:
        circles = [source.circle for source in sources if source.private]
        circles += [
            target.circle for target in self.targets if target.private and target.width is not Width.PERSON
        ]
        if self.targets and all(target.width is Width.PERSON for target in self.targets):
            # Nothing that it does is seen in a channel, so it is its requester's own business.
            circles.append(f"@{self.before.requester.id if self.before else self.people[0].id}")
        return tuple(dict.fromkeys(circles))
