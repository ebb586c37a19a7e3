"""Who may see what, checked against Slack as it is now."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from automations.model.definition.spec import Spec
from automations.model.execution.runs import Run
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import (
    AccessLost,
    Audience,
    Reach,
    SourceRef,
    Widening,
    Width,
    widening,
)
from automations.model.workspace.channels import Channel
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.members import Member
from automations.model.workspace.notebooks import Notebook
from automations.people import members
from automations.store.context import Service
from automations.support.errors import Failure

FEW = 3  # more channels than this are found in a list, because Slack answers about 50 lookups a minute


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


async def notebook_audiences(service: Service, notebooks: Sequence[Notebook]) -> list[Audience]:
    """Each one's audience as a source."""
    many = sum(notebook.kind == "channel" for notebook in notebooks) > FEW
    joined = {channel.id: channel for channel in await service.slack.joined()} if many else {}
    return [
        await channel_audience(service, joined[notebook.id], receiving=False)
        if notebook.id in joined
        else await notebook_audience(service, notebook, receiving=False)
        for notebook in notebooks
    ]


async def seen_notebooks(
    service: Service, member: Member, notebooks: Sequence[Notebook]
) -> list[tuple[Notebook, Audience]]:
    """Those that this person may see, each with its audience as a source."""
    pairs = list(zip(notebooks, await notebook_audiences(service, notebooks), strict=True))
    closed = {notebook.id for notebook, source in pairs if notebook.kind == "channel" and source.private}
    listed = len(closed) > FEW and member.id != OPERATOR
    theirs = await service.slack.private_channels(member.id) if listed else None
    return [
        (notebook, source)
        for notebook, source in pairs
        if (
            notebook.id in theirs
            if theirs is not None and notebook.id in closed
            else await sees(service, member, source)
        )
    ]


def connector_audience(name: str) -> Audience:
    """An Owner registers a connector for the whole workspace, which does not include its guests."""
    id = f"connector:{name.casefold()}"
    return Audience(id=id, label=f"the {name} connector", width=Width.WORKSPACE, private=False)


def webhook_audience() -> Audience:
    """What a team's own systems send is for the workspace, which does not include its guests."""
    return Audience(id="webhook", label="its webhook", width=Width.WORKSPACE, private=False)


def dataset_audiences(dataset: Dataset) -> list[Audience]:
    """Whoever is in the private channel or DM that it came from, or else the workspace without its guests."""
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
    return private or [
        Audience(id=f"dataset:{dataset.id}", label=label, width=Width.WORKSPACE, private=False)
    ]


async def may_quote(service: Service, dataset: Dataset, place: Place) -> bool:
    """Whether everyone at `place` may see its data."""
    audience = await place_audience(service, place)
    return audience is None or not await widenings(service, dataset_audiences(dataset), [audience])


async def place_audience(service: Service, place: Place) -> Audience | None:
    """None for the terminal, whose operator holds the database."""
    match place.kind:
        case "terminal":
            return None
        case "dm" | "email":
            return Audience(id=place.id, label=f"@{place.ref.label}", width=Width.PERSON, private=True)
        case "channel" | "canvas":
            return await channel_audience(service, await _channel(service, place.ref), receiving=True)
        case "owners":
            return Audience(id="owners", label=place.words, width=Width.WORKSPACE, private=False)
        case _:
            assert_never(place.kind)


async def source_audiences(service: Service, source: SourceRef) -> list[Audience]:
    """Who may see it now. Someone has to be in all of these."""
    match source.kind:
        case "channel":
            channel = await _channel(service, Ref(id=source.id, name=source.name))
            return [await channel_audience(service, channel, receiving=False)]
        case "notebook":
            return [await notebook_audience(service, source.notebook, receiving=False)]
        case "dataset":
            if (dataset := await service.store.get(Dataset, source.id)) is None:
                why = f"The dataset {source.name} has been removed. Add it again."
                raise Failure(why, permanent=True, own=True)
            return dataset_audiences(dataset)
        case "connector":
            return [connector_audience(source.name)]
        case "webhook":
            return [webhook_audience()]
        case _:
            assert_never(source.kind)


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
    sources = await _sources(service, run.reach)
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
    for notebook, source in await seen_notebooks(service, keeper, list(notebooks)):
        # No card named these notebooks, so nothing that was approved widens them.
        if (confined or not source.private) and await may_flow(service, source, targets, Reach()):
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
    sources = await _sources(service, run.reach)
    searched = list({id for result in run.results for id in result.notebooks})
    for notebook in await service.store.get_many(Notebook, searched):
        sources.append(await notebook_audience(service, notebook, receiving=False))
    await _require_approved(service, sources, [target], run.reach)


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


async def _channel(service: Service, ref: Ref) -> Channel:
    if (channel := await service.slack.channel(ref)) is None:
        raise unseen(ref)
    return channel


async def _sources(service: Service, reach: Reach) -> list[Audience]:
    return [one for source in reach.sources for one in await source_audiences(service, source)]


async def _saved_to(service: Service, run: Run) -> list[Audience]:
    saved = [run.reach.notebooks[name] for name in run.spec.saves_to if name]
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
