"""Lays what the model asked for over a spec. Code fills in the defaults, and says which it filled in."""

from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from agent.chat import checks, people, references, triggers
from agent.chat.data import task_queries
from agent.chat.exchange import Exchange, Question
from agent.chat.tools import DraftCall, TaskFields
from automations.model.definition import device_lane
from automations.model.definition.fields import described
from automations.model.definition.parsing import explained
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.messaging.places import OPERATOR, Place
from automations.schedule import Expected, Schedule
from automations.support.errors import Invalid

NAME_WORDS = 6  # of the instruction, when the model gave no name

_PLAIN = set(DraftCall.model_fields) & set(Spec.model_fields) - {"mentions", "rotation", "check"}
_LOOKED_UP = {"channels", "notebook", "more_notebooks", "references", "thread", "save_to", "escalate_to"}
_LOOKED_UP |= {"ask", "mention_among"}
_LOOKED_UP |= {"queries"}
_PLAIN_OF_TASK = [name for name in TaskFields.model_fields if name not in _LOOKED_UP]
_ADDRESSES = [name for name, about in described(Task).items() if about.input == "addresses"]


async def spec_for(
    exchange: Exchange, call: DraftCall, before: Spec | None, schedule: Schedule | None
) -> tuple[Spec, list[str]]:
    """The spec, and what was assumed in making it."""
    builder = _Builder(exchange, call, before, schedule)
    try:
        return await builder.build(), builder.assumed
    except ValidationError as error:
        raise explained(error) from None


@dataclass
class _Builder:
    exchange: Exchange
    call: DraftCall
    before: Spec | None
    schedule: Schedule | None
    assumed: list[str] = field(default_factory=list)

    async def build(self) -> Spec:
        call = self.call
        if self.before and call.lane not in (None, self.before.lane):
            raise Question(device_lane.FIXED)
        data: dict[str, Any] = dict(self.before or ())
        data |= call.model_dump(include=_PLAIN, exclude_none=True)
        data |= {name: None for name in call.clear or () if name in _PLAIN}
        if call.trigger:
            was = self.before.trigger if self.before else None
            data["trigger"] = await triggers.trigger_for(self.exchange, call.trigger, was)
        places = self._destinations()
        tasks: list[Task] = []
        if call.check and self.before and self.before.tasks:
            raise Invalid("That automation is not a data check. Draft the check as a new one.")
        if call.check or (self.before and self.before.check):
            data["check"] = await checks.check_for(self.exchange, call, data.get("check"), self.assumed)
        else:
            tasks = await self._tasks(places)
        if tasks and (also := (call.also or "").strip()):
            at = self._index(call.task or len(tasks), tasks)
            tasks[at] = Task.model_validate(
                {**dict(tasks[at]), "instruction": f"{tasks[at].instruction}\n{also}", "numbers_only": False}
            )
        for name in ("mentions", "rotation"):
            if (names := getattr(call, name)) is not None:
                data[name] = people.named(self.exchange, names, data.get(name, ()))
        if call.rotation and not data["rotation"]:
            raise Question("Who takes turns? Name them in order, or name a user group.")
        words = tasks[0].instruction if tasks else data["check"].goal
        data["name"] = data.get("name") or " ".join(words.split()[:NAME_WORDS]).rstrip(".,")
        return Spec.model_validate(
            {**data, "schedule": self.schedule, "destinations": places, "tasks": tasks}
        )

    def _destinations(self) -> list[Place]:
        if self.call.post_to is not None:
            return [self._place(name) for name in self.call.post_to]
        if self.before is None:
            if self._on_device:
                return []
            if self._reads_own_channels:
                return [self._place("me")]
            place = self._place("here")
            self.assumed.append(Expected(f"The result comes back here, to {place.words}."))
            return [place]
        places = list(self.before.destinations)
        was_once = self.before.schedule and self.before.schedule.one_off
        if was_once and not self._one_off:
            return [place.but(thread=None) for place in places]
        return places

    @property
    def _on_device(self) -> bool:
        """The spec of a device automation.

        Its result stays there, so it gets no default place or notebook.
        """
        return (self.before.lane if self.before else self.call.lane) == "device"

    @property
    def _reads_own_channels(self) -> bool:
        return any(step.my_channels for step in (self.call, *(self.call.add_tasks or ())))

    @property
    def _one_off(self) -> bool:
        return bool(self.schedule and self.schedule.one_off)

    def _place(self, name: str) -> Place:
        exchange, word = self.exchange, name.strip().casefold()
        if word == "terminal" or (word in ("me", "@me") and exchange.actor == OPERATOR):
            return Place(kind="terminal")
        if word == "me" or word.startswith("@"):
            return Place(kind="dm", **dict(exchange.person(name)))
        if word != "here":
            return Place(kind="channel", **dict(exchange.channel(name)))
        in_thread = (self._one_off or self.call.thread == triggers.HERE) and exchange.here.kind == "channel"
        return exchange.turn.place if in_thread else exchange.here

    async def _tasks(self, places: list[Place]) -> list[Task]:
        call = self.call
        tasks = list(self.before.tasks) if self.before else []
        if not tasks:
            steps = [call] if call.instruction or call.queries or not call.add_tasks else []
            tasks = [await self._task(step, None) for step in [*steps, *(call.add_tasks or ())]]
            if not (self._on_device or call.save_to or "save_to" in (call.clear or ()) or tasks[-1].save_to):
                tasks[-1] = tasks[-1].but(
                    save_to=(notebook := self.exchange.notebook_of(places or [self.exchange.here]))
                )
                self.assumed.append(Expected(f"Each result is also saved in the {notebook} notebook."))
            return tasks
        if self._changes_a_task:
            if call.task is None and len(tasks) > 1:
                raise Invalid(f"It has {len(tasks)} tasks. Say which one to change.", field="task")
            at = self._index(call.task or 1, tasks)
            tasks[at] = await self._task(call, tasks[at])
        tasks += [await self._task(step, None) for step in call.add_tasks or ()]
        if call.task_order is not None:
            tasks = [tasks[self._index(number, tasks)] for number in call.task_order]
        return self._following(tasks, places)

    def _following(self, tasks: list[Task], places: list[Place]) -> list[Task]:
        """Notes that went to the destination's notebook go on doing so when the destination changes."""
        assert self.before
        old, new = (
            self.exchange.notebook_of(list(self.before.destinations)),
            self.exchange.notebook_of(places),
        )
        if old == new or not places or self.call.save_to or all(task.save_to != old for task in tasks):
            return tasks
        self.assumed.append(f"The notes move with the result, to the {new} notebook.")
        return [task.but(save_to=new) if task.save_to == old else task for task in tasks]

    @property
    def _changes_a_task(self) -> bool:
        given = {*self.call.model_dump(exclude_none=True), *(self.call.clear or ())}
        return bool(given & {*TaskFields.model_fields, "add_sources", "remove_sources"})

    async def _task(self, given: TaskFields, before: Task | None) -> Task:
        if before is None and not ((given.instruction or "").strip() or given.queries):
            raise Question("What should it do each time it runs?")
        data: dict[str, Any] = dict(before or ())
        for name in _PLAIN_OF_TASK:
            if (value := getattr(given, name)) is not None:
                data[name.removeprefix("task_")] = value
        for name in ("notebook", "save_to"):
            if notebook := getattr(given, name):
                data[name] = await references.notebook_named(self.exchange, notebook)
        if isinstance(given, DraftCall):
            data |= {name.removeprefix("task_"): None for name in given.clear or () if name not in _PLAIN}
        data |= await references.notebooks(self.exchange, given, data)
        if given.escalate_to is not None:
            data["escalate_to"] = people.named(self.exchange, given.escalate_to, data.get("escalate_to", ()))
        elif not data.get("escalate_after_minutes"):
            data["escalate_to"] = ()
        if given.mention_among:
            among = people.named(self.exchange, given.mention_among, data.get("mention_among", ()))
            data |= {"mention_waiting": True, "mention_among": among}
        elif given.mention_among is not None or not data.get("mention_waiting"):
            data["mention_among"] = ()
        if given.ask:
            data["ask"] = people.ask_for(self.exchange, given.ask, data.get("ask"), self.schedule)
        data |= await references.sources(self.exchange, given, before)
        if before and data["instruction"] == before.instruction:
            data["instruction"] = references.naming(before.instruction, before.channels, data["channels"])
        if given.queries is not None:
            data["queries"] = await task_queries(self.exchange, given.queries)
        if given.thread:
            data |= triggers.thread_for(self.exchange, given.thread)
        elif before and tuple(data["channels"]) != before.channels:
            data["thread"] = None  # it was in the channel that has been replaced
        for address in (
            one for name in _ADDRESSES for one in set(data.get(name, ())) - set(getattr(before, name, ()))
        ):
            # An address can carry text out, so a run fetches none that the model composed.
            if address.split("://", 1)[-1].rstrip("/") not in self.exchange.request:
                raise Question("What is the address of the page to watch?")
        # Words on how to write it would have no effect without a model.
        if (
            before
            and before.numbers_only
            and given.numbers_only is None
            and (given.instruction and not given.queries)
        ):
            data["numbers_only"] = False
        if given.reminder is None and not Task.model_validate({**data, "reminder": False}).self_contained:
            data["reminder"] = False
        task = Task.model_validate(data)
        if (why := task.undeliverable) and not (self._on_device or (before and before.undeliverable)):
            raise Invalid(why)
        return task

    @staticmethod
    def _index(number: int, tasks: list[Task]) -> int:
        if not 1 <= number <= len(tasks):
            raise Invalid(f"There is no task {number}: it has {len(tasks)}.", field="task")
        return number - 1
