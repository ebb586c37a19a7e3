"""Talking to an MCP server, with the SDK. It is slow to import, so `connectors` loads this module on first use.

Each operation has a session of its own: none is left open while a model thinks, or for a cancel to find.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.oauth import AuthorizationRequiredError, Challenge, OAuthError, OAuthUnavailableError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, EmbeddedResource, ResourceLink, TextContent, TextResourceContents

from automations.connections.pages import tls
from automations.model.workspace.connectors import Answer, ConnectorTool, SignInNeeded
from automations.support.errors import Failure, TokenRefused

TIMEOUT_SECONDS = 60
MAX_TOOLS = 2_000  # a gateway in front of dozens of services
MAX_QUOTED = 300  # characters of a server's own message

# A bearer token, a scheme and its value with a space between them, or a sign-in.
Credential = str | httpx2.Auth | None


async def list_tools(url: str, credential: Credential) -> list[ConnectorTool]:
    tools: list[ConnectorTool] = []
    async with _session(url, credential) as (client, tokens):
        cursor = None
        while len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=cursor)
            tools += [
                ConnectorTool(
                    name=tool.name,
                    description=_without(tokens, tool.description or ""),
                    parameters=tool.input_schema,
                    gated=not (tool.annotations and tool.annotations.read_only_hint),
                )
                for tool in page.tools
            ]
            if not (cursor := page.next_cursor):
                break
    if len(tools) > MAX_TOOLS:
        raise Failure(f"It offers more than the limit of {MAX_TOOLS:,} tools.", permanent=True, own=True)
    return tools


async def call_tool(url: str, credential: Credential, tool: str, arguments: dict[str, Any]) -> Answer:
    async with _session(url, credential) as (client, tokens):
        result = await client.call_tool(tool, arguments)
    return Answer(text=_without(tokens, _text(result)), failed=bool(result.is_error))


@asynccontextmanager
async def _session(url: str, credential: Credential) -> AsyncIterator[tuple[Client, set[str]]]:
    """With the tokens that have been sent so far."""
    last: httpx2.Response | None = None  # the SDK's errors do not say which status caused them
    tokens: set[str] = set()
    headers = {}
    if isinstance(credential, str):
        headers["Authorization"] = credential if " " in credential else f"Bearer {credential}"

    async def note(response: httpx2.Response) -> None:
        nonlocal last
        tokens.update(response.request.headers.get("Authorization", "").split()[-1:])
        if response.request.method == "POST":
            last = response

    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx2.AsyncClient(
                headers=headers,
                auth=None if isinstance(credential, str) else credential,
                timeout=None,
                verify=await asyncio.to_thread(tls),
                event_hooks={"response": [note]},
            ) as http,
            Client(streamable_http_client(url, http_client=http), validate_tool_results=False) as client,
        ):
            yield client, tokens
    except Exception as error:  # the SDK wraps whatever a server provokes in nested groups
        raise _explained(error, url, last, tokens) from None


def _explained(error: BaseException, url: str, last: httpx2.Response | None, tokens: set[str]) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return Failure(f"It did not answer within {TIMEOUT_SECONDS} s.")
    if isinstance(error, OAuthError):
        return _of_sign_in(error)
    if last is None or isinstance(error, httpx2.TransportError):
        return Failure("It could not be reached.")
    status = last.status_code
    if status == 401:
        challenge = Challenge.from_response(last, url)
        why = (
            "It refused the token. An Owner can connect it again."
            if tokens
            else "It needs a sign-in or a token."
        )
        return SignInNeeded(why, challenge.params if challenge else None)
    if status == 403:
        return TokenRefused("It refused the token for this request (HTTP 403).", permanent=True)
    if status >= 500 or status == 429:
        return Failure(f"It answered HTTP {status}.")
    if isinstance(error, MCPError) and status not in (404, 405):
        return Failure(f"It answered: {_without(tokens, str(error))[:MAX_QUOTED]}", permanent=True)
    return Failure(f"It does not answer as an MCP server (HTTP {status}). Check its URL.", permanent=True)


def _of_sign_in(error: OAuthError) -> Failure:
    if isinstance(error.__cause__, Failure):  # Redis, or the key of the stored tokens
        return error.__cause__
    if isinstance(error, OAuthUnavailableError):
        return Failure(f"Its sign-in could not be renewed just now. {error}.", retry_after=error.retry_after)
    challenge = error.challenge if isinstance(error, AuthorizationRequiredError) else None
    why = "does not allow this" if challenge and challenge.insufficient_scope else "has lapsed"
    return SignInNeeded(
        f"Its sign-in {why}. An Owner can sign in again.", challenge.params if challenge else None
    )


def _text(result: CallToolResult) -> str:
    parts = []
    for part in result.content:
        if isinstance(part, TextContent):
            parts.append(part.text)
        elif isinstance(part, EmbeddedResource) and isinstance(part.resource, TextResourceContents):
            parts.append(part.resource.text)
        elif isinstance(part, ResourceLink):
            parts.append(f"{part.name}: {part.uri}")
        else:
            parts.append(f"(Content of the type {part.type} was left out.)")
    if result.structured_content is not None and not _repeats(result.structured_content, parts):
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts)


def _repeats(structured: Any, texts: list[str]) -> bool:
    """Whether structured content only repeats the text.

    Most servers send one value in both forms, and wrap any that is not an object as its "result".
    """
    values: list[Any] = []
    for text in texts:
        values.append(text)
        with suppress(ValueError, RecursionError):
            values[-1] = json.loads(text)
    forms = [*values, *texts, values, texts] if texts else []
    return any(structured in (form, {"result": form}) for form in forms)


def _without(tokens: Iterable[str], text: str) -> str:
    """The text with secrets removed, since some servers quote the request that they were sent."""
    for token in tokens:
        text = text.replace(token, "[token]")
    return text
