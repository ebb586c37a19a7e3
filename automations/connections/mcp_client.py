"""Everything about the MCP SDK. It is slow to import, so `connectors` loads this module on first use.

Each operation has a session of its own: none is left open while a model thinks, or for a cancel to find.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, EmbeddedResource, TextContent, TextResourceContents

from automations.connections.pages import tls
from automations.model.workspace.connectors import Answer, ConnectorTool
from automations.support.errors import Failure, TokenRefused

TIMEOUT_SECONDS = 60
MAX_TOOLS = 120  # OpenAI takes 128 in a request, and a task has a few of its own
MAX_QUOTED = 300  # characters of a server's own message


async def list_tools(url: str, token: str | None) -> list[ConnectorTool]:
    tools: list[ConnectorTool] = []
    async with _session(url, token) as client:
        cursor = None
        while len(tools) <= MAX_TOOLS:
            page = await client.list_tools(cursor=cursor)
            tools += [
                ConnectorTool(
                    name=tool.name,
                    description=_without(token, tool.description or ""),
                    parameters=tool.input_schema,
                    gated=not (tool.annotations and tool.annotations.read_only_hint),
                )
                for tool in page.tools
            ]
            if not (cursor := page.next_cursor):
                break
    if len(tools) > MAX_TOOLS:
        raise Failure(f"It offers more than the limit of {MAX_TOOLS} tools.", permanent=True, own=True)
    return tools


async def call_tool(url: str, token: str | None, tool: str, arguments: dict[str, Any]) -> Answer:
    async with _session(url, token) as client:
        result = await client.call_tool(tool, arguments)
    return Answer(text=_without(token, _text(result)), failed=bool(result.is_error))


@asynccontextmanager
async def _session(url: str, token: str | None) -> AsyncIterator[Client]:
    statuses: list[int] = []  # the SDK's errors do not say which status caused them

    async def note(response: httpx2.Response) -> None:
        if response.request.method == "POST":
            statuses.append(response.status_code)

    try:
        async with (
            asyncio.timeout(TIMEOUT_SECONDS),
            httpx2.AsyncClient(
                headers={"Authorization": f"Bearer {token}"} if token else {},
                timeout=None,
                verify=await asyncio.to_thread(tls),
                event_hooks={"response": [note]},
            ) as http,
            Client(streamable_http_client(url, http_client=http), validate_tool_results=False) as client,
        ):
            yield client
    except Exception as error:  # the SDK wraps whatever a server provokes in nested groups
        raise _explained(error, statuses[-1] if statuses else None, token) from None


def _explained(error: BaseException, status: int | None, token: str | None) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return Failure(f"It did not answer within {TIMEOUT_SECONDS} s.")
    if status in (401, 403):
        return TokenRefused("It refused the token. An Owner can add it again with a new one.", permanent=True)
    if status is None or isinstance(error, httpx2.TransportError):
        return Failure("It could not be reached.")
    if status >= 500 or status == 429:
        return Failure(f"It answered HTTP {status}.")
    if isinstance(error, MCPError) and status not in (404, 405):
        return Failure(f"It answered: {_without(token, str(error))[:MAX_QUOTED]}", permanent=True)
    return Failure(f"It does not answer as an MCP server (HTTP {status}). Check its URL.", permanent=True)


def _text(result: CallToolResult) -> str:
    parts = []
    for part in result.content:
        if isinstance(part, TextContent):
            parts.append(part.text)
        elif isinstance(part, EmbeddedResource) and isinstance(part.resource, TextResourceContents):
            parts.append(part.resource.text)
        else:
            parts.append(f"(Content of the type {part.type} was left out.)")
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content, ensure_ascii=False)
    return "\n".join(parts)


def _without(token: str | None, text: str) -> str:
    """Some servers quote the request that they were sent."""
    return text.replace(token, "[token]") if token else text
