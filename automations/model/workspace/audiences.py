"""Who can see a source or a destination, and when one is wider than the other."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal

from automations.model.workspace.notebooks import Notebook
from automations.support.errors import Failure
from automations.support.values import Frozen


class Width(IntEnum):
    PERSON = 0
    PRIVATE = 1
    WORKSPACE = 2
    OUTSIDE = 3  # a channel with guests or another organisation in it


class Audience(Frozen):
    id: str
    label: str
    width: Width
    private: bool

    @property
    def circle(self) -> str:
        """How `Reach.private_to` names it: a channel's id, or "@" and a person's."""
        return f"@{self.id}" if self.width is Width.PERSON else self.id


class Widening(Frozen):
    """Material going to people who could not see it at its source. It needs approval on a card."""

    source: str
    target: str
    width: Width
    words: str


class SourceRef(Frozen):
    """Something that is read, by what decides who may see it. A public web page needs none."""

    kind: Literal["channel", "notebook", "dataset", "connector", "webhook"]
    id: str = ""
    name: str = ""

    @property
    def notebook(self) -> Notebook:
        """Only a channel's notebook has a name that begins with "#", and only a person's one with "@"."""
        if self.name.startswith("#"):
            return Notebook(id=self.id, name=self.name, kind="channel")
        return Notebook(id=self.id, name=self.name, kind="person" if self.name.startswith("@") else "shared")


class Reach(Frozen):
    """What a spec touches, as it was approved."""

    notebooks: dict[str, Notebook] = {}  # noqa: RUF012  # by the name in the spec, so that renames move nothing
    sources: tuple[SourceRef, ...] = ()  # all that it names; access is checked against these
    private_to: tuple[str, ...] = ()  # only someone in all of these circles may see it
    widenings: tuple[Widening, ...] = ()

    @property
    def channels(self) -> tuple[str, ...]:
        """The private channels among its circles."""
        return tuple(circle for circle in self.private_to if not circle.startswith("@"))

    def unapproved(self, needed: Iterable[Widening]) -> list[Widening]:
        approved = {(w.source, w.target): w.width for w in self.widenings}
        return [w for w in needed if approved.get((w.source, w.target), -1) < w.width]


class AccessLost(Failure):
    """The keeper has left, or may no longer see what the automation reads. It pauses at once."""

    def __init__(self, message: str) -> None:
        super().__init__(message, permanent=True, own=True)


_WHO = {
    Width.PERSON: "who cannot see it there",
    Width.PRIVATE: "whose members may not be able to see it there",
    Width.WORKSPACE: "which the whole workspace can see",
    Width.OUTSIDE: "which has guests or another organisation in it",
}


def widening(source: Audience, target: Audience) -> Widening | None:
    """What has to be approved for `source` to flow to `target`, who is not a person that can already see it."""
    if source.id == target.id:
        return None
    if not source.private and target.width in (Width.PRIVATE, Width.WORKSPACE):
        return None
    origin = f"{source.label} (private)" if source.private else source.label
    words = f"Material from {origin} goes to {target.label}, {_WHO[target.width]}."
    return Widening(source=source.id, target=target.id, width=target.width, words=words)
