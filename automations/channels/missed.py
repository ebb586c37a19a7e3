"""Messages that came while no bot was connected still set triggers off.

Slack sends an event again for only about five minutes. A trigger knows a message that it has had, so one that is
both read here and sent again counts once.
"""

import logging
from datetime import datetime, timedelta
from functools import partial

from automations.model.definition.automation import Automation
from automations.model.execution import arrivals
from automations.model.execution.arrivals import Arrival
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
                await _offer_since(service, automation, max(heard, now - LONGEST, automation.created_at), now)
    await service.store.write(partial(layout.HEARD_UNTIL.set, value=now.isoformat(), kept=MARK_KEPT))


async def _offer_since(service: Service, automation: Automation, since: datetime, now: datetime) -> None:
    trigger = automation.spec.trigger
    if not (trigger and trigger.on == "message" and trigger.channel and automation.status == "active"):
        return
    channel = trigger.channel.id
    try:
        history = await service.slack.history(channel, since, now)
    except Failure as failure:
        if not failure.permanent:
            raise
        log.warning("Could not look for messages that %s missed. %s", automation.id, failure)
        return
    offer = partial(backlog.offer, service, id=automation.id, topic=arrivals.topic("message", channel))
    for message in sorted(history.messages, key=lambda message: message.at):
        if not message.earlier:
            arrival = Arrival(
                kind="message",
                key=f"{channel}:{message.ts}",
                at=now,
                subject=message.ts,
                author=message.author,
                text=message.text,
                link=message.link,
                by_app=not message.author_id,
            )
            await service.transact(partial(offer, arrival=arrival))
