"""Telling the Owners that someone who owns automations has left, or may no longer run them."""

from datetime import timedelta

from automations.manage import listing
from automations.model.messaging.card import Button, Card
from automations.model.messaging.places import Place, Ref
from automations.model.messaging.words import counted
from automations.model.workspace.members import Member
from automations.people import members
from automations.store import indexes, layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.waiting import BACKGROUND, on_behalf_of

SWEEP_SECONDS = 600  # for the events that Slack drops
ANNOUNCED_KEPT = timedelta(days=1)  # each sweep renews it for as long as they own anything


async def sweep(service: Service) -> None:
    if service.directory:
        with on_behalf_of(BACKGROUND):
            for owner in await listing.owners(service):
                await announce(service, owner.id, is_keeper=owner.keeps > 0)


async def announce(service: Service, person: str, *, is_keeper: bool | None = None) -> None:
    """Tell the Owners, once. The card gives only a count, because some of the automations may be private."""
    owned = await service.store.listed(indexes.automations(f"owner:{person}"))
    if not owned or (member := await members.member(service, person)).may("run"):
        return
    gone = await has_left(service, person)
    if not gone and is_keeper is None:
        is_keeper = any(one.id == person and one.keeps for one in await listing.owners(service))
    if not (gone or is_keeper):  # a Viewer may own what an Editor has approved
        return

    async def work(tx: Transaction) -> None:
        announced = layout.leaver_announced(person)
        if not await tx.text(announced):
            outbox.post(tx, Place(kind="owners"), _card(member, len(owned), gone=gone))
        announced.set(tx, 1, kept=ANNOUNCED_KEPT)

    await service.transact(work)


async def has_left(service: Service, person: str) -> bool:
    found = await service.slack.person(Ref(id=person))
    return found is None or found.standing == "gone"


def _card(member: Member, count: int, *, gone: bool) -> Card:
    return Card(
        title=f"@{member.name} {'has left' if gone else 'is no longer an Editor'}",
        status=f"They own {counted(count, 'automation')}. Those that run with their rights pause at the next run.",
        footer=("To give them to someone else, use Hand over on the Owners' page.",),
        buttons=(Button(action="take_all", label="Take them all over", value=member.id, style="primary"),),
    )
