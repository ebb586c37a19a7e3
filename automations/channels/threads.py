"""Which old threads have had new replies, which a channel's history by date leaves out."""

from datetime import timedelta

from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction

OLD = timedelta(days=7)  # a younger parent is found by reading that far back, even if the bot was away
KEPT = timedelta(days=400)  # past the longest period
MAX_THREADS = 5_000  # for each channel; each one in a period costs a call to Slack


async def replied(service: Service, channel: str, parent: str, ts: str) -> None:
    """`parent` and `ts` are Slack's timestamps. Nothing that anyone wrote is stored."""

    async def work(tx: Transaction) -> None:
        threads = layout.replied_threads(channel)
        threads.put(tx, parent, float(ts), only="higher")
        threads.keep_highest(tx, MAX_THREADS)
        threads.expire(tx, KEPT)

    if float(ts) - float(parent) >= OLD.total_seconds():
        await service.transact(work)


async def revived(service: Service, channel: str, since: float) -> list[str]:
    """The parents of old threads whose latest reply came after `since`."""
    return await layout.replied_threads(channel).between(service.store, since)
