"""Who will see an answer. People are told this when they are asked, and the answer then goes no further."""

from dataclasses import dataclass

from automations.model.definition.automation import Automation
from automations.model.definition.spec import Spec
from automations.model.messaging.places import OPERATOR, Ref
from automations.model.workspace.audiences import Reach
from automations.model.workspace.sources import WORKSPACE, SourceRef
from automations.store.context import Service

EVERYONE = "anyone in the workspace who looks it up"


@dataclass(frozen=True)
class Reader:
    id: str
    words: str
    members: frozenset[str] | None = None  # of a private channel, whose name only they are told


async def of(service: Service, automation: Automation, spec: Spec, reach: Reach) -> list[Reader]:
    """`spec` and `reach` are those of the run, which a change to the automation does not alter."""
    notebooks = [reach.notebooks[name] for name in spec.saves_to if name]
    channels = [place.id for place in spec.destinations if place.kind == "channel"]
    channels += [one.id for one in notebooks if one.kind == "channel"]
    everyone = not reach.private_to or any(one.kind == "shared" for one in notebooks)
    readers = []
    for id in dict.fromkeys(channels):
        if channel := await service.slack.channel(Ref(id=id)):
            everyone |= not channel.private
            guests = ", which has guests" if await service.slack.has_outsiders(id) else ""
            members = await service.slack.members(id) if channel.private else None
            readers.append(Reader(id, f"#{channel.name}{guests}", members))
    people = [place.ref for place in spec.destinations if place.kind == "dm"]
    people += [Ref(id=one.id, name=one.name[1:]) for one in notebooks if one.kind == "person"]
    owners = [automation.keeper, automation.requester]
    for id, person in {one.id: one for one in (*people, *owners)}.items():
        words = "whoever operates Daybook" if id == OPERATOR else f"@{person.label}"
        readers.append(Reader(id, "" if everyone and person not in people else words))
    return [*readers, Reader(WORKSPACE, EVERYONE)] if everyone else readers


def source_of(readers: list[Reader], name: str) -> SourceRef:
    return SourceRef(kind="answers", id=" ".join(sorted(reader.id for reader in readers)), name=name)


def words_for(readers: list[Reader], person: str) -> str:
    words = (
        one.words if one.members is None or person in one.members else "a private channel" for one in readers
    )
    return "; ".join(filter(None, dict.fromkeys(words)))
