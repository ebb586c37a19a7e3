"""Who may see what, checked against Slack as it is now."""

from collections.abc import Iterable

from automations.errors import Failure
from automations.places import OPERATOR, Place, Ref
from automations.runs import Run
from automations.service import members
from automations.service.context import Service
from automations.spec import Spec
from automations.workspace.audiences import AccessLost, Audience, Reach, Widening, Width, widening
from automations.workspace.channels import Channel
from automations.workspace.members import Member
from automations.workspace.notebooks import Notebook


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


async def can_open(service: Service, member: Member, channel: Channel) -> bool:
    return (member.full and not channel.private) or await in_circles(service, member, [channel.id])


async def sees(service: Service, member: Member, source: Audience) -> bool:
    if source.private or not member.full:
        return await in_circles(service, member, [source.circle])
    return True


async def channel_audience(service: Service, channel: Channel, *, receiving: bool) -> Audience:
    """Outsiders matter only where material arrives, and finding them costs calls."""
    if receiving and await service.slack.has_outsiders(channel.id):
        width = Width.OUTSIDE
    else:
        width = Width.PRIVATE if channel.private else Width.WORKSPACE
    return Audience(id=channel.id, label=f"#{channel.name}", width=width, private=channel.private)


async def notebook_audience(service: Service, notebook: Notebook, *, receiving: bool) -> Audience:
    if notebook.kind == "shared":
        return Audience(
            id=notebook.id, label=f"the {notebook.name} notebook", width=Width.WORKSPACE, private=False
        )
    if notebook.kind == "channel" and (channel := await service.slack.channel(Ref(id=notebook.id))):
        return await channel_audience(service, channel, receiving=receiving)
    # Nobody can be shown to belong to a channel that the bot has lost sight of.
    width = Width.PERSON if notebook.kind == "person" else Width.PRIVATE
    return Audience(id=notebook.id, label=notebook.name, width=width, private=True)


def connector_audience(name: str) -> Audience:
    """An Owner registers a connector for the whole workspace, which does not include its guests."""
    id = f"connector:{name.casefold()}"
    return Audience(id=id, label=f"the {name} connector", width=Width.WORKSPACE, private=False)


async def place_audience(service: Service, place: Place) -> Audience | None:
    """None for the terminal, whose operator holds the database."""
    if place.kind == "terminal":
        return None
    if place.kind != "channel":
        return Audience(id=place.id, label=f"@{place.ref.label}", width=Width.PERSON, private=True)
    channel = await service.slack.channel(place.ref)
    if channel is None:
        raise unseen(place.ref)
    return await channel_audience(service, channel, receiving=True)


async def widenings(
    service: Service, sources: Iterable[Audience], targets: Iterable[Audience]
) -> list[Widening]:
    found = {}
    sources = list(sources)
    for target in targets:
        person = (
            await members.member(service, target.id) if sources and target.width is Width.PERSON else None
        )
        for source in sources:
            if not (person and await sees(service, person, source)) and (wider := widening(source, target)):
                found[source.id, target.id] = wider
    return list(found.values())


async def may_flow(service: Service, source: Audience, targets: Iterable[Audience], reach: Reach) -> bool:
    """Whether material from `source` may reach all these audiences, as they are or as it was approved."""
    return not reach.unapproved(await widenings(service, [source], targets))


async def check_run(service: Service, run: Run) -> tuple[str, ...]:
    """Raise unless the keeper may still do all this. Returns the circles that its sources are private to."""
    keeper = await members.member(service, run.keeper)
    if not keeper.may("run"):
        raise AccessLost(f"@{keeper.name}, whose rights it runs with, has left or is no longer an Editor.")
    sources = await _sources(service, run.spec, run.reach)
    for source in sources:
        if not await sees(service, keeper, source):
            raise AccessLost(f"@{keeper.name}, whose rights it runs with, can no longer see {source.label}.")
    if sources:
        await _require_approved(service, sources, await _saved_to(service, run), run.reach)
    return tuple(source.circle for source in sources if source.private)


async def open_to(service: Service, run: Run, notebooks: Iterable[Notebook]) -> dict[str, str | None]:
    """Those that "any notebook" may draw on in this run, by id, each with the circle that it is private to."""
    keeper = await members.member(service, run.keeper)
    targets = await _saved_to(service, run)
    for place in run.spec.destinations:
        try:
            targets += filter(None, [await place_audience(service, place)])
        except Failure as failure:  # a lost channel gets nothing now, and a resend is checked again
            if not failure.permanent:
                raise
    # With no private audience, the result's audience is everyone who can open its history.
    confined = bool(targets and run.reach.private_to)
    allowed = {}
    for notebook in notebooks:
        source = await notebook_audience(service, notebook, receiving=False)
        # No card named these notebooks, so nothing that was approved widens them.
        if (
            (confined or not source.private)
            and await sees(service, keeper, source)
            and await may_flow(service, source, targets, Reach())
        ):
            allowed[notebook.id] = source.circle if source.private else None
    return allowed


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
    sources = await _sources(service, run.spec, run.reach)
    searched = list({id for result in run.results for id in result.notebooks})
    for notebook in await service.store.get_many(Notebook, searched):
        sources.append(await notebook_audience(service, notebook, receiving=False))
    await _require_approved(service, sources, [target], run.reach)


async def fit_for(service: Service, place: Place, spec: Spec, private_to: Iterable[str]) -> bool:
    """Whether everyone at `place` may be shown an automation that the person asking there may see."""
    if place.kind != "channel":
        return True
    if set(private_to) - {place.id}:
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


async def _sources(service: Service, spec: Spec, reach: Reach) -> list[Audience]:
    sources = []
    for task in spec.tasks:
        for ref in task.channels:
            channel = await service.slack.channel(ref)
            if channel is None:
                raise unseen(ref)
            sources.append(await channel_audience(service, channel, receiving=False))
        sources += map(connector_audience, task.connectors)
        for name in task.notebooks:
            sources.append(await notebook_audience(service, reach.notebooks[name], receiving=False))
    return sources


async def _saved_to(service: Service, run: Run) -> list[Audience]:
    saved = [run.reach.notebooks[task.save_to] for task in run.spec.tasks if task.save_to]
    return [await notebook_audience(service, notebook, receiving=True) for notebook in saved]


async def _require_approved(
    service: Service, sources: list[Audience], targets: list[Audience], reach: Reach
) -> None:
    if wider := reach.unapproved(await widenings(service, sources, targets)):
        raise Failure(
            f"The audience has changed since this was approved. {wider[0].words} Edit the automation and "
            "approve that, or send it somewhere else.",
            permanent=True,
            own=True,
        )
