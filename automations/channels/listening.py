"""Since when a bot has been receiving Slack's events, which decides how far a log can be trusted."""

from datetime import timedelta
from math import inf

from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction

SILENCE = timedelta(seconds=6)  # three missed beats
REDELIVERED = timedelta(minutes=5)  # Slack tries an event again for this long
HELD_BACK = timedelta(minutes=1)  # Slack reports events that it withholds by the minute


async def beat(service: Service) -> None:
    """A bot is connected."""

    async def work(tx: Transaction) -> None:
        for key, kept in ((layout.LISTENING, SILENCE), (layout.NEVER_LONG_AWAY, REDELIVERED)):
            key.set(tx, await tx.text(key) or tx.now.timestamp(), kept=kept)

    await service.transact(work)


async def stopped(service: Service) -> None:
    """The last bot has lost its connection."""
    await service.store.write(layout.LISTENING.delete)


async def held_back(service: Service) -> None:
    """Slack is withholding events, because the app has passed its hourly cap."""

    async def work(tx: Transaction) -> None:
        layout.LISTENING.set(tx, (tx.now + HELD_BACK).timestamp(), kept=SILENCE)
        layout.NEVER_LONG_AWAY.set(tx, (tx.now + HELD_BACK).timestamp(), kept=REDELIVERED)

    await service.transact(work)


async def since(service: Service) -> float:
    """Since when a bot has been connected, in Unix seconds. Infinity while none is."""
    return float(await layout.LISTENING.get(service.store) or inf)


async def told_since(service: Service) -> float:
    """As `since`, but ignoring an absence so short that Slack sent its events again."""
    if (connected := await since(service)) == inf:
        return inf
    return float(await layout.NEVER_LONG_AWAY.get(service.store) or connected)
