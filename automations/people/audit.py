"""The log of changes and decisions."""

from automations.model.execution.provenance import Provenance
from automations.model.messaging.places import Ref
from automations.model.workspace.audit import KEPT, Entry, TakenBack
from automations.people import members
from automations.people.sight import Sight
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


def took_back(tx: Transaction, *removals: TakenBack) -> None:
    layout.TAKEN_BACK.prepend(tx, *removals, keep=KEPT)


async def entries(service: Service, actor: str, *, offset: int = 0, limit: int = 100) -> list[Entry]:
    """Newest first. An Owner sees that a private automation changed, but not what it is."""
    owner = await members.allowed(service, actor, "administer")
    sight = Sight(service)

    async def is_open(entry: Entry) -> bool:
        theirs = owner.full or entry.private_to or entry.by.id == owner.id
        return bool(theirs) and await sight.may_see(owner, Provenance(private_to=entry.private_to))

    return [
        entry if await is_open(entry) else entry.but(detail="(private)")
        for entry in await layout.AUDIT.between(service.store, offset, offset + limit - 1)
    ]
