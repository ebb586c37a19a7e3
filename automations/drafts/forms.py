"""What an open form holds. A Slack view carries 3,000 characters of state, and a spec can be far longer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from hashlib import sha256

from automations.store import layout
from automations.store.context import Service
from automations.support.errors import DaybookError, Stale

KEPT = timedelta(days=1)  # a form left open overnight still saves
KEY_LENGTH = 32


async def keep(service: Service, actor: str, text: str) -> str:
    """The key under which this person can have `text` back. Nothing kept changes, so clicks cannot race."""
    key = sha256(text.encode()).hexdigest()[:KEY_LENGTH]
    await service.store.write(lambda tx: layout.form(actor, key).set(tx, text, kept=KEPT))
    return key


async def kept(service: Service, actor: str, key: str) -> str:
    text = await layout.form(actor, key).get(service.store)
    if text is None:
        raise Stale("This form has been open for more than a day, so nothing was saved. Open it again.")
    return text


@asynccontextmanager
async def saving_once(service: Service, form: str) -> AsyncIterator[None]:
    """Slack lets a person press Save again when it missed the answer. A refused save may be tried again."""
    name = f"form:{form}"
    if not await service.transact(lambda tx: tx.once(name, KEPT)):
        raise Stale("This form has already been submitted. Close it, and look in Home for the result.")
    try:
        yield
    except DaybookError:
        await service.store.write(layout.once(name).delete)
        raise
