"""The rules for runs, deliveries and chat, each of which asks `Sight` who may see what."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from automations.model.definition.spec import Spec
from automations.model.execution.provenance import Provenance
from automations.model.execution.runs import Run
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import (
    AccessLost,
    Audience,
    Reach,
    SourceRef,
    Widening,
    Width,
    dataset_audiences,
    of_channel,
    of_person,
    of_workspace,
)
from automations.model.workspace.audiences import connector_audience as connector_audience
from automations.model.workspace.channels import Channel
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Notebook
from automations.people import members
from automations.people.sight import Sight
from automations.store.context import Service
from automations.support.errors import Failure


async def in_circles(service: Service, member: Member, circles: Iterable[str], *, keeper: str = "") -> bool:
    """Whether someone may see a thing that is private to these circles.

    Whoever approves a person's private automation becomes its `keeper`, and so sees it too.
    """
    if member.id == OPERATOR:
        return True
    for circle in circles:
        if circle.startswith("@"):
            if member.id not in (circle[1:], keeper):
                return False
        elif member.id not in await service.slack.members(circle):
            return False
    return True


async def may_see(service: Service, member: Member, made: Provenance) -> bool:
    """Whether the member may see one thing. For a list, share one `Sight`."""
    return await Sight(service).may_see(member, made)


async def can_open(service: Service, member: Member, channel: Channel) -> bool:
    return await sees(service, member, of_channel(channel))


async def sees(service: Service, member: Member, source: Audience) -> bool:
    return await Sight(service).is_in(member, source)


async def seen_datasets(service: Service, member: Member, datasets: Iterable[Dataset]) -> list[Dataset]:
    sight = Sight(service)
    return [
        dataset
        for dataset in datasets
        if all([await sight.is_in(member, audience) for audience in dataset_audiences(dataset)])
    ]


async def seen_notebooks(sight: Sight, member: Member, notebooks: Sequence[Notebook]) -> list[Notebook]:
    made = [Provenance((notebook.ref,)) for notebook in notebooks]
    sight.expect(made)
    return [
        notebook for notebook, one in zip(notebooks, made, strict=True) if await sight.may_see(member, one)
    ]


async def channel_audience(service: Service, channel: Channel, *, receiving: bool) -> Audience:
    """Outsiders matter only where material arrives, and finding them costs calls."""
    outside = receiving and await service.slack.has_outsiders(channel.id)
    return of_channel(channel).but(width=Width.OUTSIDE) if outside else of_channel(channel)


async def notebook_audience(service: Service, notebook: Notebook, *, receiving: bool) -> Audience:
    if notebook.kind == "channel" and (channel := await service.slack.channel(Ref(id=notebook.id))):
        return await channel_audience(service, channel, receiving=receiving)
    return (await Sight(service).audiences(notebook.ref))[0]


async def may_quote(service: Service, dataset: Dataset, place: Place) -> bool:
    """Whether everyone at `place` may see its data."""
    audience = await place_audience(service, place)
    return audience is None or not await widenings(service, dataset_audiences(dataset), [audience])


async def place_audience(service: Service, place: Place) -> Audience | None:
    """None for the terminal, whose operator holds the database."""
    match place.kind:
        case "terminal":
            return None
        case "web":
            member = await members.member(service, place.person)
            return None if member.id == OPERATOR else of_person(member.id, member.name)
        case "dm" | "email":
            return of_person(place.id, place.ref.label)
        case "channel" | "canvas":
            return await channel_audience(service, await _channel(service, place.ref), receiving=True)
        case "owners":
            return of_workspace("owners", place.words)
        case _:
            assert_never(place.kind)


async def source_audiences(service: Service, source: SourceRef) -> list[Audience]:
    """Who may see something that is about to be read, and so has to be there."""
    if source.kind == "channel":
        return [of_channel(await _channel(service, Ref(id=source.id, name=source.name)))]
    if source.kind == "dataset" and await service.store.get(Dataset, source.id) is None:
        raise Failure(f"The dataset {source.name} has been removed. Add it again.", permanent=True, own=True)
    return await Sight(service).audiences(source)


async def widenings(
    service: Service, sources: Iterable[Audience], targets: Iterable[Audience]
) -> list[Widening]:
    sight, sources = Sight(service), list(sources)
    found = [await sight.widening(source, target) for target in targets for source in sources]
    return list({(one.source, one.target): one for one in found if one}.values())


async def may_flow(service: Service, source: Audience, targets: Iterable[Audience], reach: Reach) -> bool:
    """Whether material from `source` may reach all these audiences, as they are or as it was approved."""
    return not reach.unapproved(await widenings(service, [source], targets))


async def check_run(service: Service, run: Run) -> tuple[str, ...]:
    """Raise unless the keeper may still do all this. Returns the circles that its sources are private to."""
    keeper = await members.member(service, run.keeper)
    if not keeper.may("run"):
        raise AccessLost(f"@{keeper.name}, whose rights it runs with, has left or is no longer an Editor.")
    sources = await _sources(service, run.reach)
    for source in sources:
        if not await sees(service, keeper, source):
            raise AccessLost(f"@{keeper.name}, whose rights it runs with, can no longer see {source.label}.")
    for target in await _saved_to(service, run) if run.sources else ():
        await _require_approved(service, run, target)
    return tuple(source.circle for source in sources if source.private)


class Readers:
    """Everyone whom some material will reach: the person whose rights are used, and each audience."""

    def __init__(
        self,
        service: Service,
        member: Member | None,
        targets: Iterable[Audience] = (),
        approved: Reach | None = None,
    ) -> None:
        self.sight = Sight(service)
        self.member = member
        self._targets = list(targets)
        self._approved = approved or Reach()

    async def may_have(self, sources: Iterable[SourceRef]) -> bool:
        """Whether something made from these sources may be given to them all."""
        made = Provenance(tuple(sources))
        if self.member and not await self.sight.may_see(self.member, made):
            return False
        return not any([await self.sight.barred(made.sources, one, self._approved) for one in self._targets])


async def readers_at(service: Service, member: Member | None, place: Place) -> Readers:
    """Everyone who will read a chat answer, or a canvas, at this place."""
    return Readers(service, member, filter(None, [await place_audience(service, place)]))


async def readers_of(service: Service, run: Run, *, named: bool = True) -> Readers:
    """Everyone who will read what a run writes.

    What its card approved holds only for material that the card `named`.
    """
    targets = await _saved_to(service, run)
    for place in run.spec.destinations:
        try:
            targets += filter(None, [await place_audience(service, place)])
        except Failure as failure:  # a lost channel gets nothing now, and a resend is checked again
            if not failure.permanent:
                raise
    # With no private audience, the result's audience is everyone who can open its history.
    if not (named or (targets and run.reach.private_to)):
        targets.append(of_workspace("history", "its history"))
    return Readers(service, await members.member(service, run.keeper), targets, run.reach if named else None)


async def open_to(readers: Readers, notebooks: Sequence[Notebook]) -> list[Notebook]:
    readers.sight.expect(Provenance((notebook.ref,)) for notebook in notebooks)
    return [notebook for notebook in notebooks if await readers.may_have([notebook.ref])]


async def check_delivery(service: Service, run: Run, place: Place) -> None:
    """Raise unless this run's result may go to this place now."""
    target = await place_audience(service, place)
    if target is None:
        return
    if target.width is not Width.PERSON and target.private:
        keeper = await members.member(service, run.keeper)
        if not await in_circles(service, keeper, [target.id]):
            raise Failure(
                f"@{keeper.name}, whose rights it runs with, has left {target.label}.", permanent=True
            )
    await _sources(service, run.reach)  # they all have to be there
    await _require_approved(service, run, target)


async def may_show(service: Service, run: Run, place: Place) -> bool:
    """Whether the run's result may be quoted at this place now."""
    target = await place_audience(service, place)
    return target is None or not await Sight(service).barred(run.sources, target, run.reach)


async def needs_no_approval(service: Service, run: Run, place: Place) -> bool:
    """Whether everyone at `place` can see all that this run draws on, with nothing approved to help."""
    if place.kind == "channel" and set(run.reach.private_to) - {place.id}:
        return False
    try:
        await check_delivery(service, run.but(reach=run.reach.but(widenings=())), place)
    except Failure as failure:
        if not failure.permanent:
            raise
        return False
    return True


async def fit_for(
    service: Service, place: Place, spec: Spec, private_to: Iterable[str], sources: Iterable[SourceRef] = ()
) -> bool:
    """Whether everyone at `place` may be shown an automation that the person asking there may see."""
    if place.kind != "channel":
        return True
    if set(private_to) - {place.id}:
        return False
    sight = Sight(service)
    named = [one.id for one in sources if one.is_channel]
    for id in {*named, *(one.id for one in spec.destinations if one.kind == "channel" and one.id)} - {
        place.id
    }:
        if (channel := await sight.channel(id)) and channel.private:
            return False
    posts_here = any(other.id == place.id for other in spec.destinations)
    return posts_here or not await service.slack.has_outsiders(place.id)


def unseen(channel: Ref) -> Failure:
    return Failure(
        f"I can't find #{channel.label}. Check the name; if it is private, you and I both have to be in it "
        "(type /invite @Daybook there).",
        permanent=True,
        own=True,
    )


def not_joined(channel: Channel) -> Failure:
    return Failure(f"I'm not in #{channel.name}. Type /invite @Daybook there.", permanent=True, own=True)


async def _channel(service: Service, ref: Ref) -> Channel:
    if (channel := await service.slack.channel(ref)) is None:
        raise unseen(ref)
    return channel


async def _sources(service: Service, reach: Reach) -> list[Audience]:
    return [one for source in reach.sources for one in await source_audiences(service, source)]


async def _saved_to(service: Service, run: Run) -> list[Audience]:
    saved = [run.reach.notebooks[name] for name in run.spec.saves_to if name]
    return [await notebook_audience(service, notebook, receiving=True) for notebook in saved]


async def _require_approved(service: Service, run: Run, target: Audience) -> None:
    if wider := await Sight(service).barred(run.sources, target, run.reach):
        raise Failure(
            f"Who can see the result has changed since this was approved. {wider[0].words} Edit the automation and "
            "approve that, or send it somewhere else.",
            permanent=True,
            own=True,
        )
