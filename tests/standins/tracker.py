"""A real MCP server, on the official SDK, for a small ticket tracker behind a bearer token."""

import asyncio
import socket
import threading

import uvicorn
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from tests.harness import wait_for

READ_ONLY = ToolAnnotations(read_only_hint=True)


class Tracker:
    token = "tracker-secret-token"

    def __init__(self):
        self.tickets, self.closed, self.errors = "T-1: the printer is down", [], 0
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._socket.getsockname()[1]}/mcp"

    async def verify_token(self, token):
        return AccessToken(token=token, client_id="daybook", scopes=[]) if token == self.token else None

    def __enter__(self):
        auth = AuthSettings(issuer_url=self.url, resource_server_url=self.url, validate_token_resource=False)
        server = MCPServer("tracker", token_verifier=self, auth=auth, log_level="ERROR")

        @server.tool(annotations=READ_ONLY)
        def list_tickets() -> str:
            """List the open tickets."""
            if self.errors:
                self.errors -= 1
                raise ToolError("The database is busy.")
            return self.tickets

        @server.tool()
        def close_ticket(id: str) -> str:
            """Close a ticket."""
            self.closed.append(id)
            return f"Closed {id}."

        config = uvicorn.Config(server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=1)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._server.serve([self._socket])), daemon=True
        )
        self._thread.start()
        wait_for(lambda: self._server.started)
        return self

    def __exit__(self, *error):
        self._server.should_exit = True
        self._thread.join()
