"""A draft: a spec that is waiting for a decision."""

from datetime import datetime, timedelta
from typing import Literal

from automations.model.checks.report import Value
from automations.model.definition.automation import Skip, Status
from automations.model.definition.spec import Spec
from automations.model.messaging.card import Row
from automations.model.messaging.places import Place, Ref
from automations.model.workspace.audiences import Reach
from automations.support.errors import Stale
from automations.support.values import Frozen, Record

LIFETIME = timedelta(days=7)  # long enough for an approver's week off
KEPT = timedelta(days=90)  # after that, its card's buttons can no longer say what happened


class Problem(Frozen):
    """Something that stops a spec from being saved, with the way to fix it."""

    field: str
    message: str
    connector: str | None = None  # the one that is offered by name and has to be connected


class Target(Frozen):
    """The automation that a draft changes, as it was when the draft was made."""

    id: str
    version: int
    spec: Spec
    private_to: tuple[str, ...] = ()
    status: Status = "active"
    skips: tuple[Skip, ...] = ()


class Start(Frozen):
    """How a new automation begins. An export carries this, so that what was stopped stays stopped."""

    status: Status = "active"
    schedule_on: bool = True


class Draft(Record, stored_as="draft"):
    revision: int = 1
    card: int = 1  # a redraft gets a new card; an edit or a decision updates the current one
    spec: Spec
    reach: Reach
    target: Target | None = None
    assumed: tuple[str, ...] = ()
    defaults: tuple[str, ...] = ()  # those of `assumed` that are not about the schedule
    expected: tuple[str, ...] = ()  # those of `assumed` that would surprise nobody
    problems: tuple[Problem, ...] = ()
    warnings: tuple[str, ...] = ()  # what will not work as things are, but does not stop it being saved
    today: tuple[Value, ...] = ()  # what a check's rules gave when it was drafted
    seen: tuple[Row, ...] = ()  # what its pages, feeds and data showed when it was drafted
    requester: Ref
    edited_by: Ref | None = None
    timezone: str
    places: tuple[Place, ...]  # where its card is shown
    needs_another: bool = False  # its author cannot approve it
    owners_to_ask: tuple[str, ...] = ()  # for a missing connector that its author cannot connect
    price: int = 0  # credits for one task
    allowance: int | None = None  # the workspace's credits for a month
    local_model: bool = False
    replay: str = ""  # what its schedule would have found in the last weeks
    basis: str | None = None  # the run whose result it was asked for under, and whose period a preview covers
    exported: bool = False  # its schedule was saved before, elsewhere, so it keeps its anchor and count
    starts: Start = Start()
    expires_at: datetime
    status: Literal["open", "approved", "rejected", "expired"] = "open"
    decided_by: Ref | None = None
    automation: str | None = None

    @property
    def author(self) -> Ref:
        return self.edited_by or self.requester

    @property
    def private_to(self) -> tuple[str, ...]:
        return (*self.reach.private_to, *(self.target.private_to if self.target else ()))

    @property
    def missing_connectors(self) -> list[str]:
        return [problem.connector for problem in self.problems if problem.connector]

    @property
    def previewable(self) -> bool:
        has_material = self.spec.schedule or not self.spec.needs_arrivals
        return self.spec.lane == "cloud" and bool(self.spec.tasks and has_material) and not self.problems

    def require_current(self, revision: int, now: datetime) -> None:
        if revision != self.revision:
            raise Stale("That card is out of date: the draft has changed since. Use its newest card.")
        if self.decided_by:
            raise Stale(
                f"This was already {self.status} by @{self.decided_by.label}. Nothing more was saved."
            )
        if self.status == "expired" or now >= self.expires_at:
            raise Stale("This draft has expired. Ask again for a new one.")
