"""People, their roles, and the one table of who may do what."""

from decimal import Decimal
from typing import Literal

from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.support.errors import Forbidden
from automations.support.values import Frozen, Record

Role = Literal["none", "viewer", "editor", "owner"]
Standing = Literal["admin", "member", "guest", "outsider", "bot", "gone"]
Action = Literal["view", "ask", "edit", "approve", "run", "pause", "cancel", "delete", "administer"]

OPERATORS_NOTEBOOK = "Notes"
ROLES: tuple[Role, ...] = ("none", "viewer", "editor", "owner")
_NEEDS: dict[Action, Role] = {
    "view": "viewer",
    "ask": "viewer",
    "edit": "editor",
    "approve": "editor",
    "run": "editor",
    "pause": "editor",
    "cancel": "editor",
    "delete": "owner",
    "administer": "owner",
}
_STARTS_AS: dict[Standing, Role] = {"admin": "owner", "member": "editor"}
UNCONFIRMED = (
    "Daybook has been restored from a backup, so keys and roles are off until an Owner confirms them, on the card "
    "that they were sent or with `daybook workspace confirm`."
)


class Person(Frozen):
    """Someone as Slack knows them."""

    id: str
    name: str
    standing: Standing
    timezone: str | None = None
    email: str | None = None


class Policy(Record, stored_as="policy"):
    """The choices that Owners make for the whole workspace."""

    id: str = "workspace"
    second_approver: bool = False
    approvals_channel: Place | None = None
    editors_delete: bool = False
    monthly_cap: Decimal | None = None  # US dollars
    paused: bool = False
    unconfirmed: bool = False  # a restore may have brought back keys and roles that had been withdrawn


class Grant(Record, stored_as="grant"):
    """A role that an Owner gave to the person with this id, in place of the one they started with."""

    role: Role


class Member(Frozen):
    """A person with their current role."""

    id: str
    name: str
    role: Role
    timezone: str
    full: bool = True  # a full member of the workspace, who can open any public channel
    editors_delete: bool = False
    unconfirmed: bool = False  # their role came from a backup. Only their automations still run with it

    @property
    def ref(self) -> Ref:
        return Ref(id=self.id, name=self.name)

    @property
    def own_notebook(self) -> str:
        """The name of this person's own notebook, which takes their notes unless they name another."""
        return OPERATORS_NOTEBOOK if self.id == OPERATOR else f"@{self.name}"

    def may(self, action: Action) -> bool:
        if self.unconfirmed and action not in ("view", "ask", "run"):
            return False
        return ROLES.index(self.role) >= ROLES.index(self._needs(action))

    def require(self, action: Action) -> None:
        if self.role == "none":
            raise Forbidden("You have no role in Daybook here. Ask one of its Owners for one.")
        if self.unconfirmed and not (self.full and action in ("view", "ask")):
            raise Forbidden(UNCONFIRMED)
        if not self.may(action):
            raise Forbidden(
                f"You need to be an {self._needs(action).title()} to {action} this, and your role is "
                f"{self.role.title()}. An Owner can change that."
            )

    def _needs(self, action: Action) -> Role:
        return "editor" if action == "delete" and self.editors_delete else _NEEDS[action]


def role_of(person: Person, grant: Grant | None) -> Role:
    if person.standing in ("gone", "bot"):
        return "none"
    return grant.role if grant else _STARTS_AS.get(person.standing, "none")
