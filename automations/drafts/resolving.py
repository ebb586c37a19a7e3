"""Looks up everything that a spec names, and finds what stands in the way of saving it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from automations import schedule as schedules
from automations.checks import templates, validation
from automations.connections import connectors
from automations.model.checks.report import Value
from automations.model.definition import device_lane
from automations.model.definition.automation import Automation
from automations.model.definition.drafts import Problem
from automations.model.definition.spec import Check, Reference, Spec, Task
from automations.model.definition.triggers import Trigger
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import Audience, Reach, Width
from automations.model.workspace.channels import Channel
from automations.model.workspace.connectors import NEEDS_TOOLS
from automations.model.workspace.credits import Kind
from automations.model.workspace.datasets import BadQuery, Dataset
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Notebook, shared_notebook
from automations.model.workspace.web import NO_SEARCH
from automations.notebooks import documents
from automations.people import access
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

T = TypeVar("T")

_MODELS: dict[str, Kind] = {"model": "chat", "image_model": "image", "vision_model": "vision"}


@dataclass(frozen=True)
class Resolved:
    spec: Spec  # with ids and current names filled in
    reach: Reach
    problems: tuple[Problem, ...]
    warnings: tuple[str, ...] = ()  # what will not work until an operator acts, but does not stop a save
    datasets: tuple[Dataset, ...] = ()
    today: tuple[Value, ...] = ()  # what a check's rules give now


async def resolve(
    service: Service, spec: Spec, people: Sequence[Member], before: Automation | None
) -> Resolved:
    """`people` all need access: the author first, then anyone else whose rights are involved."""
    return await _Resolver(service, people, before).resolve(spec)


@dataclass
class _Resolver:
    service: Service
    people: Sequence[Member]
    before: Automation | None
    problems: list[Problem] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    sources: list[Audience] = field(default_factory=list)
    targets: list[Audience] = field(default_factory=list)
    notebooks: dict[str, Notebook] = field(default_factory=dict)
    seen: dict[str, Channel] = field(default_factory=dict)
    datasets: list[Dataset] = field(default_factory=list)
    today: list[Value] = field(default_factory=list)

    async def resolve(self, spec: Spec) -> Resolved:
        if self.before and self.before.spec.lane != spec.lane:
            return Resolved(spec, self.before.reach, (Problem(field="lane", message=device_lane.FIXED),))
        if spec.lane == "device":
            self._schedule(spec)
            faults = (Problem(field=one.field or "", message=str(one)) for one in device_lane.faults(spec))
            return Resolved(spec, Reach(), (*faults, *self.problems))
        places = [await self._destination(place) for place in spec.destinations]
        tasks = [await self._task(task, f"tasks.{index}") for index, task in enumerate(spec.tasks)]
        mentions = [await self._person(ref, "mentions") for ref in spec.mentions]
        spec = spec.but(tasks=tuple(tasks), destinations=_unique(places), mentions=_unique(mentions))
        spec = spec.but(trigger=await self._trigger(spec.trigger)) if spec.trigger else spec
        if spec.check:
            spec = spec.but(
                check=await self._check(spec.check, spec.schedule.timezone if spec.schedule else None)
            )
        self._settings(spec)
        await self._require_notebooks(spec)
        reach = Reach(
            notebooks=self.notebooks,
            private_to=self._private_to(),
            widenings=tuple(await access.widenings(self.service, self.sources, self.targets)),
        )
        problems = tuple({problem.message: problem for problem in self.problems}.values())
        return Resolved(
            spec,
            reach,
            problems,
            _unique([*self.warnings, *self._unconfigured(spec)]),
            tuple(self.datasets),
            tuple(self.today),
        )

    def _unconfigured(self, spec: Spec) -> Iterator[str]:
        for task in spec.tasks:
            if task.needs_search and not self.service.web.searchers:
                yield f"{NO_SEARCH} Until then, a task can read only pages whose addresses it gives."
        if any(task.connectors for task in spec.tasks):
            with suppress(Failure):
                if self.service.catalogue.choose(spec.model).local:
                    yield NEEDS_TOOLS
        if spec.email_result and "email" not in self.service.messengers:
            yield "Email is not set up here: an operator has to set SMTP_URL."
        if spec.email_result and (self.before.requester.id if self.before else self.people[0].id) == OPERATOR:
            yield "No email will be sent: it goes to the automation's creator, and the operator has no address."

    def _schedule(self, spec: Spec) -> None:
        before = self.before.spec if self.before else None
        unchanged = before and (before.schedule, before.shortest_gap) == (spec.schedule, spec.shortest_gap)
        if spec.schedule and not unchanged:
            now = self.service.clock()
            with self._noting("schedule"):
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
                with self._noting(setting):
                    self.service.catalogue.choose(name, kind)

    async def _source_channel(self, ref: Ref, path: str) -> Ref:
        with self._noting(path):
            channel = await self._channel(ref)
            ref = Ref(id=channel.id, name=channel.name)
            self.sources.append(await access.channel_audience(self.service, channel, receiving=False))
            if not channel.joined:
                raise access.not_joined(channel)
        return ref

    async def _trigger(self, trigger: Trigger) -> Trigger:
        if trigger.channel:
            return trigger.but(channel=await self._source_channel(trigger.channel, "trigger.channel"))
        if not trigger.notebook:
            self.sources.append(access.webhook_audience())
            return trigger
        with self._noting("trigger.notebook"):
            self.sources.append(await self._notebook(trigger.notebook, receiving=False))
            notebook = self.notebooks[trigger.notebook]
            if notebook.kind == "shared" and not await self.service.store.get(Notebook, notebook.id):
                self.warnings.append(
                    f'There is no notebook called "{notebook.name}" yet. Its first document will make it.'
                )
        return trigger

    async def _check(self, check: Check, timezone: str | None) -> Check:
        before = self.before.spec.check if self.before else None
        with self._noting("check.datasets"):
            self.datasets = await validation.datasets_for(self.service, check, self.people)
            check = check.but(datasets=tuple(one.name for one in self.datasets))
        self.sources += [source for one in self.datasets for source in access.dataset_audiences(one)]
        for index, rule in enumerate(check.rules if self.datasets else ()):
            try:
                self.today.append(
                    await validation.today(self.service, self.people[0].id, check, rule, timezone)
                )
            except BadQuery as error:
                message = f"The rule “{rule.name}” cannot be used. {error}"
                if before and rule in before.rules:  # the data has changed, which must not bar other edits
                    self.warnings.append(f"The rule “{rule.name}” no longer gives a number. Test shows why.")
                else:
                    self.problems.append(Problem(field=f"check.rules.{index}.sql", message=message))
        if check.template and not (before and before.template == check.template):
            with self._noting("check.template"):
                check = check.but(template=(await templates.find(self.service, check.template)).name)
        if check.save_to:
            with self._noting("check.save_to"):
                self.targets.append(await self._notebook(check.save_to, receiving=True))
        return check

    async def _task(self, task: Task, path: str) -> Task:
        channels = [await self._source_channel(ref, f"{path}.channels") for ref in task.channels]
        if task.thread and not self.problems:
            with self._noting(f"{path}.thread"):
                await self.service.slack.thread(channels[0].id, task.thread, self.service.clock())
        if task.notebook:
            with self._noting(f"{path}.notebook"):
                self.sources.append(await self._notebook(task.notebook, receiving=False))
        task = await self._references(task, path)
        names = []
        for name in task.connectors:
            with self._noting(f"{path}.connectors"):
                name = (await connectors.find(self.service, name)).name
                self.sources.append(access.connector_audience(name))
            names.append(name)
        if task.save_to:
            with self._noting(f"{path}.save_to"):
                self.targets.append(await self._notebook(task.save_to, receiving=True))
        return task.but(channels=_unique(channels), connectors=_unique(names))

    async def _references(self, task: Task, path: str) -> Task:
        """Each is sorted by what it turns out to be, because "@plans" does not say whether it is a folder."""
        found: dict[str, list[Reference]] = {"files": [], "folders": []}
        for kind in found:
            for reference in getattr(task, kind):
                actual = kind
                with self._noting(f"{path}.{kind}"):
                    reference = await self._reference(reference, task, folder=kind == "folders")
                    actual = "files" if reference.id else "folders"
                found[actual].append(reference)
        return task.but(**{kind: _unique(references) for kind, references in found.items()})

    async def _reference(self, reference: Reference, task: Task, *, folder: bool) -> Reference:
        name, where = f"{reference.name}/" if folder else reference.name, reference.notebook
        if where and self.before and where in self.before.reach.notebooks:
            where = self.before.reach.notebooks[where].id  # its channel may have been renamed
        # An id means nothing in another workspace, and the task's own notebook is the likeliest place.
        guesses = [(reference.id, where)] if reference.id else []
        guesses += [(name, task.notebook)] if task.notebook and not where else []
        for guess, notebook in guesses:
            with suppress(NotFound):
                found = await documents.referenced(self.service, self.people[0].id, guess, notebook)
                break
        else:
            found = await documents.referenced(self.service, self.people[0].id, name, where)
        self.sources.append(await self._notebook(found.notebook.name, receiving=False, known=found.notebook))
        return Reference(name=found.path, notebook=found.notebook.name, id=found.source)

    async def _require_notebooks(self, spec: Spec) -> None:
        """A shared notebook is made by putting something in it, so one that is not there is probably a slip."""
        saved = {self.notebooks[task.save_to].id for task in spec.tasks if task.save_to in self.notebooks}
        for index, task in enumerate(spec.tasks):
            notebook = self.notebooks.get(task.notebook or "")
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
                    self.problems.append(Problem(field=f"tasks.{index}.notebook", message=message))

    async def _destination(self, place: Place) -> Place:
        if place.kind == "dm":
            person = await self._person(place.ref, "destinations")
            if person.id:
                self.targets.append(
                    Audience(id=person.id, label=f"@{person.label}", width=Width.PERSON, private=True)
                )
            return place.but(id=person.id, name=person.name)
        if place.kind == "channel":
            with self._noting("destinations"):
                channel = await self._channel(place.ref)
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

    async def _channel(self, ref: Ref) -> Channel:
        channel = await self.service.slack.channel(ref)
        # Someone outside a private channel gets the answer that a wrong name gets.
        if channel is None or not all(
            [await access.can_open(self.service, one, channel) for one in self.people]
        ):
            raise access.unseen(ref)
        self.seen[f"#{channel.name}"] = channel
        return channel

    async def _person(self, ref: Ref, path: str) -> Ref:
        with self._noting(path):
            person = await self.service.slack.person(ref)
            if person is None or person.standing in ("gone", "bot"):
                raise Invalid(
                    f"I can't find one person called @{ref.label}. Mention them, or pick them from the list."
                )
            return Ref(id=person.id, name=person.name)
        return ref

    async def _notebook(self, name: str, *, receiving: bool, known: Notebook | None = None) -> Audience:
        notebook = known or (self.before.reach.notebooks.get(name) if self.before else None)
        if name.startswith("#"):
            ref = Ref(id=notebook.id if notebook else "", name=name[1:] or name)
            channel = (None if notebook else self.seen.get(name)) or await self._channel(ref)
            notebook = Notebook(id=channel.id, name=f"#{channel.name}", kind="channel")
        elif name.startswith("@"):
            notebook = notebook or await self._personal(name)
            if not receiving and any(one.id not in (notebook.id, OPERATOR) for one in self.people):
                raise Invalid(f"Only {name} can keep an automation that reads the {name} notebook.")
        self.notebooks[name] = notebook = notebook or shared_notebook(name)
        return await access.notebook_audience(self.service, notebook, receiving=receiving)

    async def _personal(self, name: str) -> Notebook:
        owner = next((one.id for one in self.people if f"@{one.name}" == name), None)
        if owner is None and self.people[0].id == OPERATOR:
            person = await self.service.slack.person(Ref(name=name[1:] or name))
            owner = person.id if person else None
        if owner is None:
            raise Invalid(f"The {name} notebook is that person's own. Choose another notebook.")
        return Notebook(id=owner, name=name, kind="person")

    def _private_to(self) -> tuple[str, ...]:
        circles = [source.circle for source in self.sources if source.private]
        circles += [
            target.circle for target in self.targets if target.private and target.width is not Width.PERSON
        ]
        if self.targets and all(target.width is Width.PERSON for target in self.targets):
            # Nothing that it does is seen in a channel, so it is its requester's own business.
            circles.append(f"@{self.before.requester.id if self.before else self.people[0].id}")
        return tuple(dict.fromkeys(circles))

    @contextmanager
    def _noting(self, path: str) -> Iterator[None]:
        try:
            yield
        except (Invalid, NotFound, Failure) as error:
            if isinstance(error, Failure) and not error.permanent:
                raise
            self.problems.append(Problem(field=path, message=str(error)))


def _unique(items: Sequence[T]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(items))
