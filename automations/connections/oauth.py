"""Signing in to a connector with the MCP SDK's OAuth client. Like `mcp_client`, it is loaded on first use.

The SDK discovers the authorization server, registers with it, checks the callback and refreshes tokens, one process
at a time. This module keeps what the SDK stores in Redis, encrypted.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

import httpx2
from mcp.client.oauth import (
    AuthContext,
    Challenge,
    OAuthApp,
    OAuthError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    StoreKey,
    UserAuth,
)

from automations.connections import mcp_client
from automations.connections.pages import tls
from automations.model.workspace.connectors import (
    CALLBACK_PATH,
    Authorization,
    AuthorizationStep,
    OwnApp,
    SignInNeeded,
)
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid

TEAM = "workspace"  # the SDK's user: a connector's tokens are the whole workspace's
REVOKE_SECONDS = 5


def auth_for(service: Service, url: str, authorization: str) -> UserAuth:
    return _app(service).auth(url, user_id=TEAM, account=authorization)


async def sealed_client(service: Service, url: str, app: OwnApp) -> str:
    """An app that the team has registered, bound to the authorization server that this URL names now."""
    with _explaining():
        issuer = (await auth_for(service, url, "discovery").discover()).authorization_server.issuer
    client = RegisteredClient(issuer=issuer, client_id=app.id, client_secret=app.secret or None)
    return service.vault.seal(client.model_dump_json())


async def start(service: Service, authorization: Authorization, site: str, session: str) -> str:
    """The address of the page where the person agrees. Only their browser can finish the sign-in."""
    url, challenge = authorization.url, None
    try:
        await mcp_client.list_tools(url, None)
    except SignInNeeded as needed:  # the refusal says where to sign in, and for which scopes
        challenge = Challenge(server_url=url, params=needed.challenge)
    with _explaining():
        try:
            request = await auth_for(service, url, authorization.id).start_authorization(
                challenge,
                session_id=session,
                additional_scopes=authorization.scopes,
                redirect_uri=site + CALLBACK_PATH,
            )
        except ValueError:
            raise Invalid(
                f"A sign-in cannot return to {site}. It needs https, or localhost. Set DAYBOOK_PUBLIC_URL."
            ) from None
    return request.url


async def finish(service: Service, callback: str, session: str) -> str:
    """Exchange the callback's code for tokens. Returns the id of the authorization that holds them."""
    with _explaining():
        result = await _app(service).finish_authorization(callback, user_id=TEAM, session_id=session)
    return result.account or ""


async def revoke(service: Service, url: str, authorization: str) -> None:
    """Revoke a sign-in, if its server answers in time. The tokens are deleted here in any case."""
    with suppress(OAuthError, TimeoutError):
        async with asyncio.timeout(REVOKE_SECONDS):
            await auth_for(service, url, authorization).delete_tokens()


def _app(service: Service) -> OAuthApp:
    async def settings(context: AuthContext) -> ServerSettings | None:
        held = await service.store.get(Authorization, context.account or "")
        if not (held and held.sealed_client):
            return None
        client = RegisteredClient.model_validate_json(service.vault.unseal(held.sealed_client))
        return ServerSettings(client=client)

    return OAuthApp(
        "Daybook",
        store=_Store(service),
        server_settings=settings,
        http_client_factory=lambda: httpx2.AsyncClient(verify=tls()),
    )


@contextmanager
def _explaining() -> Iterator[None]:
    try:
        yield
    except PreRegistrationRequiredError as error:
        raise Invalid(
            f"{error.issuer} does not let Daybook register itself. Give a token, or register an OAuth app there "
            f"with the callback URL {error.redirect_uri} and give its client ID and secret."
        ) from None
    except OAuthError as error:
        why = "It was declined" if error.reason == "access_denied" else str(error).rstrip(".")
        raise Invalid(f"The sign-in did not succeed, and nothing has changed. {why}.") from None


@dataclass(frozen=True)
class _Store:
    """The SDK's `OAuthStore`. Tokens are in their `Authorization`, and go with it. The rest expires."""

    service: Service

    async def get(self, key: StoreKey, /) -> str | None:
        if id := _authorization_of(key):
            held = await self.service.store.get(Authorization, id)
            return self._opened(held.sealed_tokens if held else None)
        step = await self.service.store.get(AuthorizationStep, str(key))
        return self._opened(step.sealed if step else None)

    async def compare_and_set(
        self, key: StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        sealed = None if value is None else self.service.vault.seal(value)

        async def set_tokens(tx: Transaction) -> bool:
            held = await tx.get(Authorization, _authorization_of(key))
            if self._opened(held.sealed_tokens if held else None) != expected:
                return False
            if held is None:
                raise Failure("The connector has been removed.", permanent=True)
            tx.put(held.but(sealed_tokens=sealed), kept=held.kept)
            return True

        async def set_step(tx: Transaction) -> bool:
            step = await tx.get(AuthorizationStep, str(key))
            if self._opened(step.sealed if step else None) != expected:
                return False
            if sealed is None:
                tx.remove(AuthorizationStep, str(key))
            else:
                kept = timedelta(seconds=ttl) if ttl else None
                tx.put(AuthorizationStep(id=str(key), sealed=sealed), kept=kept)
            return True

        return await self.service.transact(set_tokens if _authorization_of(key) else set_step)

    def _opened(self, sealed: str | None) -> str | None:
        return None if sealed is None else self.service.vault.unseal(sealed)


def _authorization_of(key: StoreKey) -> str:
    return (key.context.account or "") if key.kind == "tokens" and key.context else ""
