"""Messages and reactions that came while no bot was connected still set triggers off.

Slack sends an event again for only about five minutes. A trigger knows a message that it has had, so one that is
both read here and sent again counts once.
"""

import logging
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from itertools import takewhile

from automations.model.definition.automation import Automation
from automations.model.execution import arrivals
from automations.model.execution.arrivals import Arrival
from automations.model.workspace.channels import Message
from automations.runs import backlog
from automations.store import indexes, layout
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.waiting import BACKGROUND, on_behalf_of

log = logging.getLogger(__name__)

EVERY_SECONDS = 30
ABSENCE = timedelta(minutes=2)  # Slack's own retries make up for a shorter one
LONGEST = timedelta(days=2)  # after that, a message is no longer something that has just happened
MARK_KEPT = timedelta(days=35)


async def catch_up(service: Service) -> None:
    """For a connected bot to call again and again. After a failure, the next call covers the same time."""
    now, mark = service.clock(), await layout.HEARD_UNTIL.get(service.store)
    if mark and now - (heard := datetime.fromisoformat(mark)) > ABSENCE:
        ids = [id for _, id in await service.store.listed(indexes.TRIGGERS)]
        with on_behalf_of(BACKGROUND):
            for automation in await service.store.get_many(Automation, ids):
                await _offer_since(service, automation, heard, now)
    await service.store.write(partial(layout.HEARD_UNTIL.set, value=now.isoformat(), kept=MARK_KEPT))


async def _offer_since(service: Service, automation: Automation, heard: datetime, now: datetime) -> None:
    trigger = automation.spec.trigger
    if not (trigger and trigger.channel and automation.status == "active"):
        return
    channel, since = trigger.channel.id, max(now - LONGEST, await _trigger_set_at(service, automation))
    # Slack does not say when a reaction was added. But one to a message since then was added since then too, and
    # if it was heard at the time, the trigger still remembers that.
    since = since if trigger.on == "reaction" else max(since, heard)
    try:
        history = await service.slack.history(channel, since, now)
    except Failure as failure:
        if not failure.permanent:
            raise
        log.warning("Could not look for messages that %s missed. %s", automation.id, failure)
        return
    offer = partial(backlog.offer, service, id=automation.id, topic=arrivals.topic(trigger.on, channel))
    for message in sorted(history.messages, key=lambda message: message.at):
        for arrival in () if message.earlier else _arrivals(channel, message, now):
            if arrival.kind == trigger.on:
                await service.transact(partial(offer, arrival=arrival))


async def _trigger_set_at(service: Service, automation: Automation) -> datetime:
    versions = await layout.versions(automation.id).between(service.store)
    alike = takewhile(lambda version: version.spec.trigger == automation.spec.trigger, versions)
    return min((version.at for version in alike), default=automation.created_at)


def _arrivals(channel: str, message: Message, now: datetime) -> Iterator[Arrival]:
    yield Arrival(
        kind="message",
        key=f"{channel}:{message.ts}",
        at=now,
        subject=message.ts,
        author=message.author,
        text=message.text,
        link=message.link,
        by_app=not message.author_id,
    )
    for reaction in message.reactions:
        yield arrivals.reaction(channel, message.ts, reaction.name, message.link, now)
