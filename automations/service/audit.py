"""The log of changes and decisions."""

from automations.places import Ref
from automations.service import access, members
from automations.service.context import Service
from automations.store.transaction import Transaction
from automations.workspace.audit import KEPT, Entry


def log(
    tx: Transaction,
    by: Ref,
    action: str,
    subject: str = "",
    detail: str = "",
    private_to: tuple[str, ...] = (),
) -> None:
    entry = Entry(at=tx.now, by=by, action=action, subject=subject, detail=detail, private_to=private_to)
    tx.do("LPUSH", "audit", entry.model_dump_json())
    tx.do("LTRIM", "audit", 0, KEPT - 1)


async def entries(service: Service, actor: str, *, offset: int = 0, limit: int = 100) -> list[Entry]:
    """Newest first. An Owner sees that a private automation changed, but not what it is."""
    owner = await members.allowed(service, actor, "administer")
    raws = await service.store.call("LRANGE", "audit", offset, offset + limit - 1)
    return [
        entry if await access.in_circles(service, owner, entry.private_to) else entry.but(detail="(private)")
        for entry in map(Entry.model_validate_json, raws)
    ]
