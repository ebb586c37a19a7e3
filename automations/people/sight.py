"""The one check of who may see or be sent something: against its sources' audiences, as they are now."""

from collections.abc import Iterable
from typing import assert_never

from automations.model.execution.provenance import Provenance, circles_of
from automations.model.messaging.places import OPERATOR, Ref
from automations.model.workspace.audiences import (
    Audience,
    Reach,
    SourceRef,
    Widening,
    Width,
    connector_audience,
    dataset_audiences,
    of_channel,
    of_person,
    of_workspace,
    widening,
)
from automations.model.workspace.channels import Channel
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.members import Member
from automations.model.workspace.sources import WORKSPACE
from automations.people import members
from automations.store.context import Service

FEW = 3  # more channels than this are found in a list, because Slack answers about 50 lookups a minute
_NOTHING_APPROVED = Reach()


class Sight:
    """Answers who may see what.

    It remembers Slack's answers, so that a long list costs a few calls. Make one for each request or send.
    """

    def __init__(self, service: Service) -> None:
        self.service = service
        self._asked: set[str] = set()  # channels
        self._channels: dict[str, Channel | None] = {}
        self._listed = False
        self._rosters: dict[str, frozenset[str]] = {}
        self._joined: dict[str, frozenset[str]] = {}  # by person
        self._people: dict[str, Member] = {}
        self._audiences: dict[SourceRef, list[Audience]] = {}
        self._answers: dict[tuple[str, Provenance], bool] = {}

    def expect(self, made: Iterable[Provenance]) -> None:
        """Say what will be asked about, so that many channels are looked up together from the start."""
        self._asked.update(circle for one in made for circle in circles_of(one) if circle[:1] != "@")

    async def barred(
        self, sources: Iterable[SourceRef], target: Audience, approved: Reach = _NOTHING_APPROVED
    ) -> list[Widening]:
        """What stands in the way of showing `target` something made from these sources. Empty if nothing does."""
        found = []
        for source in sources:
            if source.kind == "answers":  # no approval widens these: the people who gave them were not asked
                if not await self._was_named(target, source.id.split()):
                    words = (
                        f"Those who answered {source.name} were not told that {target.label} would see it."
                    )
                    found.append(
                        Widening(source=source.id, target=target.id, width=target.width, words=words)
                    )
                continue
            for audience in await self.audiences(source):
                wider = await self.widening(audience, target)
                needed = approved.unapproved([wider] if wider else [])
                if needed and not await self._let_through(source, audience, target, approved):
                    found += needed
        return found

    async def may_see(self, member: Member, made: Provenance) -> bool:
        if member.id == OPERATOR:
            return True
        if (member.id, made) not in self._answers:
            self._people[member.id] = member
            self.expect([made])
            self._answers[member.id, made] = await self._may_see(member, made)
        return self._answers[member.id, made]

    async def widening(self, source: Audience, target: Audience) -> Widening | None:
        """What would have to be approved for material to go from one to the other."""
        if target.width is Width.PERSON and await self.is_in(await self._member(target.id), source):
            return None
        return widening(source, target)

    async def is_in(self, member: Member, audience: Audience) -> bool:
        if member.id == OPERATOR or (member.full and not audience.private):
            return True
        if audience.width is Width.PERSON:
            return member.id == audience.id
        return audience.is_channel and await self._belongs(member, audience.id)

    async def audiences(self, source: SourceRef) -> list[Audience]:
        """The audiences that a reader has to be in, all at once.

        A source that is gone has one too, because what was made from it remains.
        """
        if source not in self._audiences:
            self._audiences[source] = await self._audiences_of(source)
        return self._audiences[source]

    async def channel(self, id: str) -> Channel | None:
        self._asked.add(id)
        if self.service.directory is None or not id:  # a draft may name one that was never found
            return None
        if id not in self._channels and len(self._asked) > FEW and not self._listed:
            self._listed = True
            self._channels |= {channel.id: channel for channel in await self.service.slack.joined()}
        if id not in self._channels:
            self._channels[id] = await self.service.slack.channel(Ref(id=id))
        return self._channels[id]

    async def _may_see(self, member: Member, made: Provenance) -> bool:
        for circle in made.private_to:
            if circle.startswith("@"):
                if member.id not in (circle[1:], made.keeper):
                    return False
            elif not await self.is_in(member, await self._of_circle(circle)):
                return False
        owner = member.id in made.owners
        if owner and not made.quotes:  # they have to be able to mend it
            return True
        homes = [await self._of_circle(circle) for circle in await self._in_sight(made.homes or ())]
        for home in homes:
            if home.width is Width.PRIVATE and not await self.is_in(member, home):
                return False
        held = member.full or owner or made.homes is None
        if not (held or any([await self.is_in(member, home) for home in homes])):
            return False
        sources = made.sources
        if member.full and not made.quotes:
            sources = tuple([one for one in sources if not one.is_channel or await self.channel(one.id)])
        return not await self.barred(sources, of_person(member.id, member.name))

    async def _was_named(self, target: Audience, readers: list[str]) -> bool:
        if target.id in readers:
            return True
        if target.width is not Width.PERSON:
            return WORKSPACE in readers and target.width is not Width.OUTSIDE
        member = await self._member(target.id)
        if member.id == OPERATOR or (member.full and WORKSPACE in readers):
            return True
        return any([await self._belongs(member, id) for id in readers if id.startswith(("C", "G"))])

    async def _let_through(
        self, source: SourceRef, audience: Audience, target: Audience, approved: Reach
    ) -> bool:
        """Whether the source's material may be shown as part of a note.

        The note's notebook is then a source too, and is checked by itself.
        """
        if not source.via or (audience.private and not source.private_approved):
            return False
        person = await self._member(target.id) if target.width is Width.PERSON else None
        if source.outsiders_approved or (person.full if person else target.width is not Width.OUTSIDE):
            return True
        return any(
            (one.source, one.target) == (source.via, target.id) and one.width >= target.width
            for one in approved.widenings
        )

    async def _audiences_of(self, source: SourceRef) -> list[Audience]:
        match source.kind:
            case "channel" | "notebook" if source.is_channel:
                return [await self._of_circle(source.id, f"#{source.name.removeprefix('#')}")]
            case "channel" | "notebook":
                if source.name.startswith("@"):
                    return [of_person(source.id, source.name[1:])]
                return [of_workspace(source.id, f"the {source.name} notebook")]
            case "dataset":
                dataset = await self.service.store.get(Dataset, source.id)
                gone = of_workspace(f"dataset:{source.id}", f"the {source.name} dataset")
                return dataset_audiences(dataset) if dataset else [gone]
            case "connector":
                return [connector_audience(source.name)]
            case "answers":  # `barred` has the rule for them
                return []
            case "webhook":
                return [of_workspace("webhook", "its webhook")]
            case _:
                assert_never(source.kind)

    async def _of_circle(self, circle: str, label: str = "") -> Audience:
        if circle.startswith("@"):
            return of_person(circle[1:], label)
        if channel := await self.channel(circle):
            return of_channel(channel)
        # Nobody can be shown to belong to a channel that the bot has lost sight of.
        return Audience(id=circle, label=label, width=Width.PRIVATE, private=True)

    async def _in_sight(self, circles: Iterable[str]) -> list[str]:
        return [circle for circle in circles if circle.startswith("@") or await self.channel(circle)]

    async def channels_of(self, member: Member) -> frozenset[str]:
        if member.id not in self._joined:
            self._joined[member.id] = await self.service.slack.channels_of(member.id)
        return self._joined[member.id]

    async def _belongs(self, member: Member, channel: str) -> bool:
        self._asked.add(channel)
        if channel not in self._rosters and len(self._asked) > FEW:
            return channel in await self.channels_of(member)
        if channel not in self._rosters:
            self._rosters[channel] = await self.service.slack.members(channel)
        return member.id in self._rosters[channel]

    async def _member(self, id: str) -> Member:
        if id not in self._people:
            self._people[id] = await members.member(self.service, id)
        return self._people[id]
