"""Asking an Owner to connect something, or to sign in to it again."""

from collections.abc import Iterable
from datetime import timedelta

from automations.connections.cards import asked_card, lapsed_card, missing_card
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Card
from automations.model.messaging.places import Ref, privately
from automations.model.workspace.connectors import Connector, SignInNeeded
from automations.model.workspace.members import Member
from automations.people import members
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction

ASKED_WITHIN = timedelta(days=1)  # Owners hear of each missing connector once in this time


async def owners_for(service: Service, member: Member) -> tuple[str, ...]:
    """Who has to be asked on this person's behalf: nobody, if they can connect it themselves."""
    return () if member.may("administer") else tuple(await members.owners(service))


async def ask_owners(tx: Transaction, owners: Iterable[str], name: str, asker: Ref) -> None:
    """Ask the Owners to connect it. The card does not say what it is for, since that may be private."""
    if (owners := list(owners)) and await tx.once(f"connect:{name.casefold()}", ASKED_WITHIN):
        for owner in owners:
            outbox.post(tx, privately(owner), asked_card(name, asker))


async def offer(service: Service, member: Member, name: str) -> Card:
    owners = await owners_for(service, member)
    await service.transact(lambda tx: ask_owners(tx, owners, name, member.ref))
    return missing_card(name, owners_asked=bool(owners))


async def instead_of_card(service: Service, draft: Draft, name: str) -> str:
    """Ask the Owners as the draft's card would, and give what a form or an import says in place of its button."""
    await service.transact(lambda tx: ask_owners(tx, draft.owners_to_ask, name, draft.author))
    if draft.owners_to_ask:
        return (
            f"This needs the {name} connector, which only an Owner can connect. I have asked them, with a "
            f"Connect {name} button. Save this again once one has pressed it and signed in."
        )
    return (
        f'This needs the {name} connector. To connect it, say "connect {name}" to Daybook, open Owners, '
        f"Connections on its web pages, or run `daybook connector add {name}`. Then save this again."
    )


async def note_refusal(service: Service, used: Connector, refusal: SignInNeeded) -> None:
    """Tell whoever added it, or all Owners if that person no longer is one. However many runs meet it, once."""
    owners = await members.owners(service)
    owners = [used.added_by.id] if used.added_by.id in owners else owners

    async def work(tx: Transaction) -> None:
        stored = await tx.get(Connector, used.id)
        if stored is None or not stored.has_credentials_of(used):
            return
        if refusal.missing_scopes:
            noted = stored.but(scopes=tuple(dict.fromkeys([*stored.scopes, *refusal.missing_scopes])))
        else:
            noted = stored.but(lapsed=True)
        if noted != stored:
            tx.put(noted)
            for owner in owners:
                outbox.post(tx, privately(owner), lapsed_card(noted))

    await service.transact(work)


async def note_recovery(service: Service, used: Connector) -> None:
    async def work(tx: Transaction) -> None:
        if (stored := await tx.get(Connector, used.id)) and stored.has_credentials_of(used):
            tx.put(stored.but(lapsed=False))

    await service.transact(work)
