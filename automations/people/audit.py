"""The log of changes and decisions."""

from automations.model.messaging.places import Ref
from automations.model.workspace.audit import KEPT, Entry
from automations.people import access, members
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction


def log(
    tx: Transaction,
    by: Ref,
    action: str,
    subject: str = "",
    detail: str = "",
    private_to: tuple[str, ...] = (),
) -> None:
    entry = Entry(at=tx.now, by=by, action=action, subject=subject, detail=detail, private_to=private_to)
    layout.AUDIT.prepend(tx, entry, keep=KEPT)


async def entries(service: Service, actor: str, *, offset: int = 0, limit: int = 100) -> list[Entry]:
    """Newest first. An Owner sees that a private automation changed, but not what it is."""
    owner = await members.allowed(service, actor, "administer")
    return [
        entry if await access.in_circles(service, owner, entry.private_to) else entry.but(detail="(private)")
        for entry in await layout.AUDIT.between(service.store, offset, offset + limit - 1)
    ]
