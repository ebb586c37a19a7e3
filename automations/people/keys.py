"""Creating, collecting and revoking keys, and finding whom one stands for."""

from dataclasses import dataclass

from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Ref, privately
from automations.model.workspace import keys as rules
from automations.model.workspace.keys import MAX_LABEL, Key, Scope
from automations.model.workspace.members import UNCONFIRMED, Member
from automations.people import audit, members
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Forbidden, Invalid, NotFound
from automations.support.values import new_id

NO_KEY = "There is no key with that id. It may have been revoked."
NOT_VALID = "That key is not valid: it is mistyped or revoked, or its member has no role any more."


class BadKey(Forbidden):
    def __init__(self, why: str = NOT_VALID) -> None:
        super().__init__(why)


@dataclass(frozen=True)
class Holder:
    key: Key
    member: Member  # as they are now


async def create(
    service: Service, actor: str, scope: Scope, *, who: Ref | None = None, label: str = ""
) -> tuple[Key, str | None]:
    """The key and its text, which is None where another person has to collect it.

    An Owner never sees a colleague's key, because it opens that person's private channels.
    """
    member = owner = await members.allowed(service, actor, "administer")
    if who:
        person = await service.slack.person(who)
        if person is None:
            raise Invalid(f"I can't find one person called @{who.label}.", field="person")
        member = await members.member(service, person.id)
    if member.role == "none":
        raise Invalid(
            f"@{member.name} has no role, so a key would open nothing. Set one first.", field="person"
        )
    if len(label := " ".join(label.split())) > MAX_LABEL:
        raise Invalid(f"A label can be up to {MAX_LABEL} characters long.", field="label")
    key = Key(
        id=new_id(),
        scope=scope,
        member=member.ref,
        label=label,
        created_by=owner.ref,
        created_at=service.clock(),
    )
    key, text = rules.minted(key) if actor in (OPERATOR, member.id) else (key, None)

    async def work(tx: Transaction) -> None:
        tx.put(key)
        layout.KEYS.add(tx, key.id)
        audit.log(tx, owner.ref, "created a key", key.id, _words(key))
        if text is None:
            status = f"@{owner.name} has made you a {scope} key. Collect it in Daybook's Home tab."
            outbox.post(tx, privately(member.id), Card(title="A key for MCP", status=status))

    await service.transact(work)
    return key, text


async def waiting_for(service: Service, actor: str) -> list[Key]:
    return [key for key in await _every(service) if key.member.id == actor and key.digest is None]


async def collect(service: Service, actor: str, id: str) -> str:
    """The text of a key that an Owner made for this person. It can be had once."""
    member = await members.allowed(service, actor, "view")

    async def work(tx: Transaction) -> str:
        key = await tx.get(Key, id)
        if key is None or key.member.id != actor or key.digest:
            raise NotFound("That key has already been shown, or has been revoked. Ask an Owner for another.")
        key, text = rules.minted(key)
        tx.put(key)
        audit.log(tx, member.ref, "collected a key", id, _words(key))
        return text

    return await service.transact(work)


async def listed(service: Service, actor: str) -> list[Key]:
    """Oldest first."""
    await members.allowed(service, actor, "administer")
    return await _every(service)


async def revoke(service: Service, actor: str, id: str) -> Key:
    """By its id, or by the key itself, which is what one has after a leak."""
    owner = await members.allowed(service, actor, "administer")

    async def work(tx: Transaction) -> Key:
        key = await tx.get(Key, rules.id_in(id) or id)
        if key is None:
            raise NotFound(NO_KEY)
        tx.remove(Key, key.id)
        layout.KEYS.remove(tx, key.id)
        audit.log(tx, owner.ref, "revoked a key", key.id, _words(key))
        return key

    return await service.transact(work)


async def holder(service: Service, text: str) -> Holder:
    """`BadKey` if it opens nothing. A `Failure` means only that this could not be found out."""
    id = rules.id_in(text)
    key = await service.store.get(Key, id) if id else None
    if key is None or not rules.opens(key, text):
        raise BadKey
    if (await members.policy(service)).unconfirmed:
        raise BadKey(UNCONFIRMED)
    member = await members.member(service, key.member.id)
    if member.role == "none":
        raise BadKey
    return Holder(key, member)


async def _every(service: Service) -> list[Key]:
    ids = await layout.KEYS.members(service.store)
    return sorted(await service.store.get_many(Key, ids), key=lambda key: key.created_at)


def _words(key: Key) -> str:
    return f"{key.scope}, as @{key.member.label}" + (f": {key.label}" if key.label else "")
