"""What every kind of source has to say for itself. mypy refuses a kind that leaves any of it out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Generic, Literal, TypeVar

from automations.model.definition.check import Check
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.definition.triggers import Trigger
from automations.model.execution.runs import Run
from automations.model.messaging.card import Row
from automations.model.messaging.words import span
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.store.context import Service

Part = TypeVar("Part", Task, Check, Trigger)

# The order in which a task's sources are read.
Stage = Literal[
    "news",  # whatever came in the period
    "watched",  # compared with a copy. If nothing has changed, the task is quiet
    "documents",
    "outside",  # the model is asked even if nothing has been found so far
    "memory",  # read only once there is something to say
]
READS = "Reads"


@dataclass(frozen=True)
class PastNews:
    """When one source gained something. Nothing is known of the time before `known_from`."""

    noun: str
    times: Sequence[datetime]
    known_from: datetime
    look_back_hours: int | None = None


class SourceKind(ABC, Generic[Part]):
    """`Part` is the part of a spec that names such a source: a task, a data check or a trigger."""

    @abstractmethod
    def used_by(self, part: Part) -> bool:
        """Nothing else is called unless this is true."""

    @abstractmethod
    async def resolve(self, part: Part, lookup: Lookup, path: str) -> Part:
        """With ids and current names filled in. What stands in the way goes to `lookup.noting`."""

    @abstractmethod
    def refs(self, part: Part, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        """What decides who may see it. Saving, every run and every delivery are checked against these."""

    @abstractmethod
    def card_rows(self, part: Part, spec: Spec) -> Iterable[Row]:
        """What an approver is told. A task's rows with the label `READS` are shown as one."""


class TaskSource(SourceKind[Task]):
    @property
    @abstractmethod
    def stage(self) -> Stage: ...

    @abstractmethod
    def can_replay(self, task: Task, *, first: bool) -> bool:
        """Whether `past_news` can tell which past runs it would have given something to say."""

    async def past_news(self, service: Service, run: Run, task: Task, since: datetime) -> list[PastNews]:
        """For the replay on a card. It has to be cheap: it reads no text."""
        return []

    def addresses(self, task: Task) -> Sequence[str]:
        """Those for which a card shows `today`."""
        return ()

    async def today(self, service: Service, task: Task, url: str) -> Row:
        """What is at the address now. Raises `Failure` if it cannot be read."""
        raise NotImplementedError

    @abstractmethod
    async def read(self, material: Material) -> None:
        """Add what is new in it, or the tools with which the model can look."""


def reads(text: str) -> Row:
    return Row(label=READS, text=text)


def period_words(task: Task) -> str:
    hours = task.look_back_hours
    return f"over the last {span(hours)}" if hours else "since the last successful run"


def notebook_refs(names: Iterable[str], notebooks: Mapping[str, Notebook]) -> list[SourceRef]:
    """A name that was not found is a problem on its draft, and has no notebook."""
    found = (notebooks[name] for name in names if name in notebooks)
    return [SourceRef(kind="notebook", id=notebook.id, name=notebook.name) for notebook in found]
