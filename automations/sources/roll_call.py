"""Who has not posted in a channel. Silence is news here, so such a task is never quiet."""

import asyncio
from collections.abc import Iterable, Mapping

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.messaging.card import Row
from automations.model.messaging.places import Ref
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.channels import Channel
from automations.model.workspace.notebooks import Notebook
from automations.sources.kind import Stage, TaskSource, reads
from automations.sources.ledger import defused
from automations.sources.lookup import Lookup
from automations.sources.material import Material
from automations.support.errors import Failure

MAX_MEMBERS = 100  # each silent one may cost a call to Slack


class RollCall(TaskSource):
    stage: Stage = "news"  # after the channels

    def used_by(self, part: Task) -> bool:
        return part.roll_call

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # it reads only channels that the task names

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        return [reads("Which members have not posted there, even when nobody has")]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        for ref in material.run.task.channels:
            # Of a channel that was read only in part, nobody can be said not to have posted.
            if (channel := material.channels.get(ref.id)) and ref.id not in material.incomplete:
                await _call(material, channel)


async def _call(material: Material, channel: Channel) -> None:
    slack = material.service.slack
    members = await slack.members(channel.id)
    if len(members) > MAX_MEMBERS:
        why = f"It has more than {MAX_MEMBERS} members."
        material.readings.miss(
            f"who has not posted in #{channel.name}", Failure(why, permanent=True, own=True)
        )
        return
    spoke = {
        message.author_id
        for where, message in material.ledger.messages.values()
        if where.id == channel.id and not message.earlier
    }
    people = await asyncio.gather(*(slack.person(Ref(id=id)) for id in members - spoke))
    names = sorted(one.name for one in people if one and one.standing not in ("gone", "bot"))
    period = material.words(material.period_of(channel.id))
    lines = [defused(", ".join(names)) or "Nobody: every member has posted."]
    material.add(f"The members of #{channel.name} who have not posted there, {period}", lines)
