"""What a thing was made from and for, which is all that decides who may see it."""

from collections.abc import Iterable
from typing import NamedTuple

from automations.model.definition.automation import Automation, Version
from automations.model.definition.spec import Spec
from automations.model.execution.runs import Run
from automations.model.workspace.audiences import Reach, SourceRef, Width


class Provenance(NamedTuple):
    """What something was made from, and whom it is for.

    A "circle" is a group of people: a channel's members, named by the channel's id, or one person, named by
    "@" and their id.
    """

    sources: tuple[SourceRef, ...] = ()
    # The circles that it is posted or saved to, if it is an automation's.
    homes: tuple[str, ...] | None = None
    private_to: tuple[str, ...] = ()  # the circles that it was private to when it was made
    keeper: str = ""  # who approved it, and so sees it even if it is another person's own
    owners: tuple[str, ...] = ()  # those whom it belongs to
    quotes: bool = True  # false for a spec, which names its sources and holds nothing of them


def of_spec(spec: Spec, reach: Reach, keeper: str, owners: Iterable[str]) -> Provenance:
    return Provenance(
        reach.sources, homes(spec, reach), reach.private_to, keeper, tuple(owners), quotes=False
    )


def of_automation(automation: Automation) -> Provenance:
    return of_spec(automation.spec, automation.reach, automation.keeper.id, automation.owners)


def of_summary(automation: Automation) -> Provenance:
    """The provenance of an automation's summary, whose run may have read more than the spec now names."""
    return Provenance(
        automation.summary_sources, homes(automation.spec, automation.reach), owners=tuple(automation.owners)
    )


def of_version(version: Version, automation: Automation) -> Provenance:
    """Its sources are the channels that it names: a version keeps no more of its reach than `private_to`."""
    named = [channel for task in version.spec.tasks for channel in task.channels]
    named += filter(None, [version.spec.trigger.channel] if version.spec.trigger else [])
    sources = tuple(SourceRef(kind="channel", id=one.id, name=one.name) for one in named)
    reach = automation.reach.but(sources=sources, private_to=version.private_to)
    return of_spec(version.spec, reach, version.by.id, [version.by.id])


def of_run(run: Run) -> Provenance:
    made = of_spec(run.spec, run.reach, run.keeper, [run.keeper])
    return made._replace(sources=run.sources, quotes=bool(run.results or run.trail))


def homes(spec: Spec, reach: Reach) -> tuple[str, ...]:
    saved = (reach.notebooks.get(name or "") for name in spec.saves_to)
    circles = [
        f"@{one.id}" if one.kind == "person" else one.id for one in saved if one and one.kind != "shared"
    ]
    circles += [f"@{one.id}" if one.kind == "dm" else one.id for one in spec.destinations if one.id]
    return tuple(dict.fromkeys(circles))


def circles_of(made: Provenance) -> set[str]:
    """Every circle that has a say in who sees it."""
    read = (source.id for source in made.sources if source.is_channel)
    return {*read, *(made.homes or ()), *made.private_to}


def saved_in(notebook: str, sources: Iterable[SourceRef], reach: Reach) -> tuple[SourceRef, ...]:
    """A run's sources as its note carries them, each with what was approved for that notebook."""
    approved = [one for one in reach.widenings if one.target == notebook]
    outsiders = any(one.width is Width.OUTSIDE for one in approved)
    private = {one.source for one in approved if one.private}

    def saved(source: SourceRef) -> SourceRef:
        # A private dataset is approved under the circle that it came from.
        named = source.id in private or (source.kind == "dataset" and bool(private))
        # A source that was only drawn on is covered by an approval of the notebook that it came through.
        covered = source in reach.sources or any(one.source == source.via for one in approved)
        if source.via == notebook:
            return source
        return source.but(
            via=notebook,
            private_approved=source.private_approved or named or (source.id == notebook),
            outsiders_approved=(outsiders and covered) or source.id == notebook,
        )

    return tuple(dict.fromkeys(map(saved, sources)))
