"""Who can see a source or a destination, and when one is wider than the other."""

from collections.abc import Iterable
from enum import IntEnum

from automations.model.workspace.channels import Channel
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.notebooks import Notebook
from automations.model.workspace.sources import SourceRef as SourceRef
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

    @property
    def is_channel(self) -> bool:
        """Slack's ids are upper case, and those of the workspace's own things are not."""
        return self.width is not Width.PERSON and self.id[:1].isupper()


class Widening(Frozen):
    """Material going to people who could not see it at its source. It needs approval on a card."""

    source: str
    target: str
    width: Width
    words: str
    private: bool = False  # the source, as the card said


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
        """What was approved for a public source does not hold once that is private."""
        approved = {(one.source, one.target): one for one in self.widenings}
        return [
            one
            for one in needed
            if (given := approved.get((one.source, one.target))) is None
            or given.width < one.width
            or (one.private and not given.private)
        ]


class AccessLost(Failure):
    """The keeper has left, or may no longer see what the automation reads. It pauses at once."""

    def __init__(self, message: str) -> None:
        super().__init__(message, permanent=True, own=True)


def of_workspace(id: str, label: str) -> Audience:
    """The workspace's full members, and not its guests."""
    return Audience(id=id, label=label, width=Width.WORKSPACE, private=False)


def of_person(id: str, name: str) -> Audience:
    return Audience(id=id, label=f"@{name}", width=Width.PERSON, private=True)


def of_channel(channel: Channel) -> Audience:
    """A channel's audience as a source.

    Where material arrives, it matters too whether there are outsiders.
    """
    width = Width.PRIVATE if channel.private else Width.WORKSPACE
    return Audience(id=channel.id, label=f"#{channel.name}", width=width, private=channel.private)


def connector_audience(name: str) -> Audience:
    return of_workspace(f"connector:{name.casefold()}", f"the {name} connector")


def dataset_audiences(dataset: Dataset) -> list[Audience]:
    """Whoever is in the private channel or DM that it came from, or else the workspace."""
    label = f"the {dataset.name} dataset"
    private = [
        Audience(
            id=circle.removeprefix("@"),
            label=label,
            width=Width.PERSON if circle.startswith("@") else Width.PRIVATE,
            private=True,
        )
        for circle in dataset.private_to
    ]
    return private or [of_workspace(f"dataset:{dataset.id}", label)]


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
    return Widening(
        source=source.id, target=target.id, width=target.width, words=words, private=source.private
    )
