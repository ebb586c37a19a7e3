"""Webhooks: showing and rotating a secret, and taking a signed call."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from automations.model.definition.automation import Automation
from automations.model.execution.arrivals import Arrival, topic
from automations.model.messaging.card import Card
from automations.model.workspace import webhooks as rules
from automations.model.workspace.webhooks import Call, GitHubCall, Hook
from automations.people import audit, members
from automations.runs import backlog, browsing, engine
from automations.runs.cards.triggers import secret_card
from automations.store import layout
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Forbidden, Invalid

TOPIC = topic("webhook")
Outcome = backlog.Fate | Literal["ping"]


@dataclass(frozen=True)
class Access:
    """What a sender has to be told."""

    automation: Automation
    secret: str
    base: str | None  # None while no process is listening

    @property
    def url(self) -> str:
        return f"{self.base or ''}{rules.PATH}{self.automation.id}"

    @property
    def card(self) -> Card:
        return secret_card(self.automation, self.url, self.secret, listening=self.base is not None)


async def access(service: Service, actor: str, name: str, *, rotate: bool = False) -> Access:
    """The address and secret, which is made when first asked for.

    Only for the keeper or an Owner, because a call runs the automation with the keeper's rights.
    """
    member = await members.allowed(service, actor, "edit")
    found = await browsing.find(service, member, name)

    async def work(tx: Transaction) -> str:
        automation = await engine.stored(tx, found.id)
        if not (automation.spec.trigger and automation.spec.trigger.on == "webhook"):
            raise Invalid(f'"{automation.name}" has no webhook trigger. Edit it to add one.')
        if not (member.id == automation.keeper.id or member.may("administer")):
            raise Forbidden(
                f"Only @{automation.keeper.label}, whose rights it runs with, or an Owner may see its secret."
            )
        action = "rotated a webhook's secret" if rotate else "saw a webhook's secret"
        audit.log(tx, member.ref, action, found.id, automation.name, automation.reach.private_to)
        if not rotate and (hook := await tx.get(Hook, found.id)):
            return _secret(service, hook)
        secret = rules.new_secret()
        tx.put(Hook(id=found.id, sealed=service.vault.seal(secret)))
        return secret

    secret, base = await service.transact(work), await address(service)
    return Access(found, secret, base)


async def receive(service: Service, id: str, call: Call | GitHubCall) -> Outcome:
    """`Forbidden` unless it is signed and fresh. Once this says "accepted", the call is stored."""
    if isinstance(call, Call):
        rules.require_fresh(call, service.clock())

    async def work(tx: Transaction) -> Outcome:
        if (hook := await tx.get(Hook, id)) is None:
            raise Forbidden(rules.UNSIGNED)
        if isinstance(call, Call):
            rules.require_signed(call, _secret(service, hook))
        else:
            rules.require_signed_by_github(call, _secret(service, hook))
            if call.event == "ping":
                return "ping"
        key = call.id if isinstance(call, Call) else call.signature
        arrival = Arrival(kind="webhook", key=key, subject=call.id, at=tx.now, text=rules.text_of(call))
        return await backlog.offer(service, tx, id, TOPIC, arrival)

    return await service.transact(work)


async def exist(service: Service) -> bool:
    return bool(await backlog.listeners(service, TOPIC))


async def served_at(service: Service, base: str, *, seconds: int) -> None:
    """Say where webhooks and the pages are being served, for whichever process is asked for an address."""
    await service.store.write(
        lambda tx: layout.WEBHOOK_ADDRESS.set(tx, base, kept=timedelta(seconds=seconds))
    )


async def no_longer_served(service: Service) -> None:
    """Another process that serves them says so again within seconds."""
    await service.store.write(layout.WEBHOOK_ADDRESS.delete)


async def address(service: Service) -> str | None:
    return await layout.WEBHOOK_ADDRESS.get(service.store)


def _secret(service: Service, hook: Hook) -> str:
    try:
        return service.vault.unseal(hook.sealed)
    except Failure:
        raise Failure(
            "This webhook's secret was encrypted with a key that this process does not have. Give every host "
            "the same DAYBOOK_SECRET_KEY, or rotate it with `daybook webhook rotate`.",
            permanent=True,
        ) from None
