"""The channels that one person shares with Daybook, as they are at each run. The result goes only to them."""

from collections.abc import Iterable, Mapping

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.messaging.card import Row
from automations.model.messaging.places import OPERATOR, Ref
from automations.model.messaging.words import counted
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.sources.channels import read_channels
from automations.sources.kind import Stage, TaskSource, notebook_refs, period_words, reads
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.support.errors import Failure, Invalid

MAX_CHANNELS = 200  # each may cost calls to Slack


class MyChannels(TaskSource):
    stage: Stage = "news"

    def used_by(self, part: Task) -> bool:
        return part.my_channels

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        with lookup.noting(f"{path}.my_channels"):
            person = lookup.destinations[0]
            if person.id and any(one.id not in (person.id, OPERATOR) for one in lookup.people):
                raise Invalid(
                    f"Only @{person.name} can create or change an automation that reads all their channels."
                )
            if person.id:  # otherwise the destination is a problem already
                own = Notebook(id=person.id, name=f"@{person.name}", kind="person")
                await lookup.notebook(own.name, receiving=False, known=own)
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        """The person's own notebook stands for these channels, so that nobody else may see or be sent a
        result.
        """
        return notebook_refs((name for name, one in notebooks.items() if one.kind == "person"), notebooks)

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        who = spec.destinations[0].ref.label
        return [reads(f"Every channel that @{who} shares with Daybook: messages {period_words(part)}")]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        slack, person = material.service.slack, material.run.spec.destinations[0]
        theirs, named = await slack.channels_of(person.id), {ref.id for ref in material.run.task.channels}
        shared = sorted(
            (one for one in await slack.joined() if one.id in theirs - named and not one.archived),
            key=lambda one: one.name,
        )
        if not (shared or named):
            why = f"@{person.name} shares no channel with me. Type /invite @Daybook in those to be read."
            raise Failure(why, permanent=True, own=True)
        if rest := shared[MAX_CHANNELS:]:
            why = f"A run reads up to {MAX_CHANNELS}."
            material.readings.miss(counted(len(rest), "more channel"), Failure(why, permanent=True))
        shared = shared[:MAX_CHANNELS]
        material.sources += [SourceRef(kind="channel", id=one.id, name=one.name) for one in shared]
        await read_channels(material, [Ref(id=one.id, name=one.name) for one in shared], naming_quiet=False)
