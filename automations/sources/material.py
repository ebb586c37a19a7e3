"""What a task has been given to work on. Code fetches it, so what was read is a fact and not the model's claim."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from automations.checks.tables.table import Table
from automations.model.definition.queries import TaskQuery
from automations.model.execution.runs import Run
from automations.model.execution.tools import Readings, Tool
from automations.model.items.item import ItemList
from automations.model.items.update import Update
from automations.model.messaging.words import moment
from automations.model.workspace.channels import Channel
from automations.model.workspace.credits import Model
from automations.model.workspace.sources import SourceRef
from automations.sources.ledger import Ledger
from automations.store.context import Service


@dataclass(frozen=True)
class Piece:
    """Text from one source. Its lines may be read in separate parts, each under the same title."""

    title: str
    lines: list[str]


class Queried(NamedTuple):
    query: TaskQuery
    table: Table
    source: str  # its datasets, and how fresh they are
    doubts: list[str]  # that a table behind it is empty, hidden or no longer gets rows


# Bytes, because other scripts take more tokens for each character. Chat logs come to a little over 3;
# if a model finds the estimate wrong, it says so and the parts are halved.
BYTES_PER_TOKEN = 3


def tokens(text: str) -> int:
    return len(text.encode(errors="replace")) // BYTES_PER_TOKEN + 1


@dataclass(kw_only=True)
class Material(ABC):
    """Each kind of source adds to this, and records what it could and could not read."""

    service: Service
    run: Run
    model: Model
    passages: int  # how many of a search's the model is given
    readings: Readings = field(default_factory=Readings)
    ledger: Ledger = field(default_factory=Ledger)
    behind: dict[str, datetime] = field(default_factory=dict)  # sources that the next run has to catch up on
    pieces: list[Piece] = field(default_factory=list)
    # What the automation said before, which is never news.
    recalled: list[Piece] = field(default_factory=list)
    appendix: list[str] = field(default_factory=list)  # Markdown that code puts under the model's answer
    queried: list[Queried] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    can_find_more: bool = False  # with those tools
    sources: list[SourceRef] = field(default_factory=list)  # what it has drawn on that its spec does not name
    channels: dict[str, Channel] = field(default_factory=dict)  # those that were read, by id
    incomplete: set[str] = field(default_factory=set)  # the ids of those that were read only in part
    known: ItemList | None = None  # the automation's items, if this task may keep any
    update: Update = field(default_factory=Update)  # what code has seen happen to them

    @abstractmethod
    async def describe_image(self, data: bytes) -> str:
        """Ask the vision model what the picture shows."""

    @property
    def follows_silence(self) -> bool:
        """Whether there were tasks before this one, and all of them were quiet."""
        return bool(self.run.results) and all(result.quiet for result in self.run.results)

    def add(self, title: str, lines: list[str]) -> None:
        self.pieces.append(Piece(title, lines))
        self.readings.grounded = True

    def period_of(self, source: str) -> tuple[datetime, datetime]:
        """The run's period, begun earlier for a source that earlier runs could not read."""
        since, until = self.run.period
        return since if self.run.task.look_back_hours else min(
            since, self.run.behind.get(source, since)
        ), until

    def fall_behind(self, source: str) -> None:
        """Leave this source's period for the next run to cover."""
        if not self.run.task.look_back_hours:
            self.behind[source] = self.period_of(source)[0]

    def words(self, period: tuple[datetime, datetime]) -> str:
        return " to ".join(moment(at, self.run.zone) for at in period)
