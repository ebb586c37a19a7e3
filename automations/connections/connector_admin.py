"""Adding connectors, signing in to them and removing them. The agent cannot import this module."""

import re
from base64 import b64encode
from urllib.parse import urlencode, urlsplit

from automations.connections import connector_offers, connectors
from automations.connections.cards import connect_button, link_card
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Card
from automations.model.messaging.places import privately
from automations.model.workspace import vendors
from automations.model.workspace.connectors import (
    CONNECT_PATH,
    Authorization,
    Connector,
    ConnectorTool,
    OwnApp,
    SignInNeeded,
)
from automations.model.workspace.members import Member
from automations.people import audit, members, sessions
from automations.runs import webhooks
from automations.store import layout, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Invalid, NotFound, Stale
from automations.support.values import new_id

# Short and plain, because it is typed after an "@" and becomes part of its tools' names.
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,29}")
_TOKEN = re.compile(r"(?:([A-Za-z][\w-]{0,49}) +)?([!-~]{1,8000})", re.ASCII)  # what a header can carry

Added = tuple[Connector, list[ConnectorTool]]


async def register(service: Service, actor: str, name: str, url: str | None, token: str | None) -> Added:
    """Add a connector, or replace the one of this name, once it has answered with its tools.

    One that is stored or offered by name needs no URL. Raises `SignInNeeded` if it does not let Daybook in.
    """
    owner = await members.allowed(service, actor, "administer")
    token, by_name = (token or "").strip(), not (url or "").strip()
    name, url = await located(service, name, url)
    if not token and (by_name or vendors.serving(url)):
        raise SignInNeeded(f"{name} needs a sign-in or a token.")
    sealed = service.vault.seal(_credential(token, url)) if token else None
    return await _add(service, owner, name, url, sealed_token=sealed)


async def located(service: Service, name: str, url: str | None) -> tuple[str, str]:
    """The name and the URL that a connector would be added with."""
    if not _NAME.fullmatch(name := name.strip()):
        raise Invalid("A connector's name is up to 30 letters, digits, dashes or underscores.", field="name")
    if url and url.strip():
        return name, _checked(url.strip())
    if stored := await connectors.stored(service, name):
        return stored.name, stored.url
    if vendor := vendors.named(name):
        return vendor.name, vendor.address()
    raise Invalid(f"Give its URL. These need none: {vendors.NAMES}.", field="url")


def page_of(name: str, url: str | None = None) -> str:
    """The path of the page on which an Owner connects it."""
    return f"{CONNECT_PATH}?{urlencode({'name': name} | ({'url': url} if url else {}))}"


async def link_to(service: Service, actor: str, name: str, url: str | None = None) -> str | None:
    """A link that signs this Owner in to that page. None while no process serves the pages."""
    await members.allowed(service, actor, "administer")
    site = await webhooks.address(service)
    return site and site + await sessions.link(service, actor, to=page_of(name, url))


async def send_button(service: Service, actor: str, name: str, url: str | None) -> None:
    """For a door that cannot keep a link to this Owner alone."""
    await members.allowed(service, actor, "administer")
    name, url = await located(service, name, url)

    async def work(tx: Transaction) -> None:
        outbox.post(
            tx,
            privately(actor),
            Card(status=f"{name} needs a sign-in.", buttons=(connect_button(name, url),)),
        )

    await service.transact(work)


async def press_connect(service: Service, actor: str, value: str) -> Card:
    member = await members.allowed(service, actor, "ask")
    name, _, url = value.partition(" ")
    name, _ = await located(service, name, url)
    if not member.may("administer"):
        return await connector_offers.offer(service, member, name)
    return link_card(name, await link_to(service, actor, name, url))


async def start_sign_in(
    service: Service, actor: str, name: str, url: str, app: OwnApp | None, *, site: str, session: str
) -> str:
    """The address at which the Owner agrees. Until they come back, a connector of this name stays as it is."""
    await members.allowed(service, actor, "administer")
    await connectors.load_sdk()
    from automations.connections import oauth

    name, url = await located(service, name, url)
    begun = Authorization(id=new_id(), name=name, url=url)
    stored = await service.store.get(Connector, name.casefold())
    if (
        stored
        and stored.url == url
        and (last := await service.store.get(Authorization, stored.authorization or ""))
    ):
        begun = begun.but(scopes=stored.scopes, sealed_client=last.sealed_client)
    if app:
        begun = begun.but(sealed_client=await oauth.sealed_client(service, url, app))

    async def work(tx: Transaction) -> None:
        tx.put(begun, kept=begun.kept)

    await service.transact(work)
    return await oauth.start(service, begun, site, session)


async def finish_sign_in(service: Service, actor: str, callback: str, *, session: str) -> Added:
    owner = await members.allowed(service, actor, "administer")
    await connectors.load_sdk()
    from automations.connections import oauth

    granted = await service.store.get(Authorization, await oauth.finish(service, callback, session))
    if granted is None:
        raise Stale("That sign-in has since been replaced or removed.")
    return await _add(service, owner, granted.name, granted.url, granted=granted)


async def remove(service: Service, actor: str, name: str) -> Connector:
    owner = await members.allowed(service, actor, "administer")
    found = await connectors.stored(service, name)
    if found and found.authorization:
        await connectors.load_sdk()
        from automations.connections import oauth

        await oauth.revoke(service, found.url, found.authorization)

    async def work(tx: Transaction) -> Connector:
        connector = await tx.get(Connector, found.id) if found else None
        if connector is None:
            raise NotFound(f'There is no connector called "{name}".')
        tx.remove(Connector, connector.id)
        if connector.authorization:
            tx.remove(Authorization, connector.authorization)
        layout.CONNECTORS.remove(tx, connector.id)
        audit.log(tx, owner.ref, "removed a connector", connector.id, connector.name)
        return connector.but(sealed_token=None)

    return await service.transact(work)


async def _add(
    service: Service,
    owner: Member,
    name: str,
    url: str,
    *,
    sealed_token: str | None = None,
    granted: Authorization | None = None,
) -> Added:
    connector = Connector(
        id=name.casefold(),
        name=name,
        url=url,
        sealed_token=sealed_token,
        authorization=granted.id if granted else None,
        scopes=granted.scopes if granted else (),
        added_by=owner.ref,
        added_at=service.clock(),
    )
    tools = await connectors.tools(service, connector)
    drafts = await service.store.get_many(Draft, await layout.agenda("drafts").highest(service.store))

    async def work(tx: Transaction) -> None:
        before = await tx.get(Connector, connector.id)
        if before and before.authorization:
            if before.authorization == connector.authorization:  # the callback's page was loaded again
                return
            tx.remove(Authorization, before.authorization)
        if granted and (current := await tx.get(Authorization, granted.id)):
            tx.put(current.but(in_use=True))
        tx.put(connector)
        layout.CONNECTORS.add(tx, connector.id)
        audit.log(tx, owner.ref, f"{'replaced' if before else 'added'} a connector", connector.id, name)
        for draft in drafts:
            if draft.missing_connectors:
                tx.plan("drafts", draft.id, tx.now)

    await service.transact(work)
    return connector.but(sealed_token=None), tools


def _credential(token: str, url: str) -> str:
    """The value of the Authorization header."""
    if not (parts := _TOKEN.fullmatch(token)):
        raise Invalid(
            'A token is ASCII characters without spaces, after its scheme if that is not Bearer: "Basic …".',
            field="token",
        )
    scheme, value = parts.groups()
    if scheme is None and (vendor := vendors.serving(url)):
        scheme = "Basic" if re.fullmatch(r"[^@:]+@[^@:]+:.+", value) else vendor.token_scheme
    scheme = scheme or "Bearer"
    if scheme.casefold() == "basic" and ":" in value:
        value = b64encode(value.encode()).decode()
    return f"{scheme} {value}"


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise Invalid("A connector's URL starts with https:// or http://, and names a host.", field="url")
    if parts.username or parts.password:
        raise Invalid("Give the secret as the token, which is encrypted, and not in the URL.", field="url")
    return url
