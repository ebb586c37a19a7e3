"""Daybook's MCP server on loopback, and the official client."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from automations.connections.pages import tls
from automations.model.messaging.places import OPERATOR, Ref
from automations.people import keys
from bot.mcp import http
from tests.harness import wait_for


def new_key(daybook, scope, member=None):
    return daybook.call(keys.create, OPERATOR, scope, who=member and Ref(id=member))[1]


def text_of(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


class Served:
    """A context manager. It runs on the harness's loop, and so with its clock."""

    def __init__(self, daybook, **options):
        self.daybook = daybook
        self._server = http.server(daybook.service, **options)
        self._socket = http.listening(http.LOOPBACK, 0)
        self.url = http.url_of(self._socket)

    def __enter__(self):
        async def begin():
            self._task = asyncio.create_task(self._server.serve([self._socket]))

        self.daybook.run(begin())
        wait_for(lambda: self._server.started)
        return self

    def __exit__(self, *error):
        self._server.should_exit = True
        wait_for(self._task.done)

    def using(self, key, work):
        async def session():
            async with connected(self.url, key) as client:
                return await work(client)

        return asyncio.run(session())

    def tools(self, key):
        return {tool.name: tool for tool in self.using(key, lambda client: client.list_tools()).tools}

    def result(self, key, tool, /, **arguments):
        return self.using(key, lambda client: client.call_tool(tool, arguments))

    def call(self, key, tool, /, **arguments):
        """What a call that has to succeed gives."""
        result = self.result(key, tool, **arguments)
        assert not result.is_error, text_of(result)
        return result.structured_content

    def refusal(self, key, tool, /, **arguments):
        result = self.result(key, tool, **arguments)
        assert result.is_error, result.structured_content
        return text_of(result)


@asynccontextmanager
async def connected(url, key, **options):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    async with (
        httpx2.AsyncClient(headers=headers, verify=tls(), trust_env=False, timeout=30, **options) as web,
        Client(streamable_http_client(url, http_client=web)) as client,
    ):
        yield client
