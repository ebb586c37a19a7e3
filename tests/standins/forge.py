"""A code host's MCP server behind the SDK's own OAuth authorization server. Its people always agree."""

import asyncio
import json
import secrets
import socket
import threading
import time

import uvicorn
from mcp.server.auth.provider import AccessToken, AuthorizationCode, RefreshToken, construct_redirect_uri
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.server.mcpserver import MCPServer
from mcp.shared.auth import OAuthToken
from mcp.types import CallToolResult, TextContent, Tool

from tests.harness import wait_for
from tests.standins.tracker import READ_ONLY

SCOPES = ["read"]
BY_NUMBER_OR_BRANCH = {
    "oneOf": [
        {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]},
        {"$ref": "#/$defs/branch"},
    ],
    "type": "object",
    "$defs": {
        "branch": {"type": "object", "properties": {"branch": {"type": "string"}}, "required": ["branch"]}
    },
}


class Forge:
    """A refresh token works once, as most vendors' do."""

    def __init__(self, *, registers=True):
        self.registers = registers
        self._socket = socket.create_server(("127.0.0.1", 0))
        self.origin = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.url = f"{self.origin}/mcp"
        self.reset()

    def reset(self):
        self.clients, self.codes, self.access, self.refresh = {}, {}, {}, {}
        self.pulls = [{"id": 7, "title": "Fix the login"}]
        self.declines, self.refreshes, self.more_tools, self.header = False, 0, 0, None

    async def get_client(self, client_id):
        return self.clients.get(client_id)

    async def register_client(self, client_info):
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client, params):
        if self.declines:
            return construct_redirect_uri(str(params.redirect_uri), error="access_denied", state=params.state)
        code = secrets.token_hex()
        given = params.model_dump(exclude={"state", "scopes"})
        self.codes[code] = AuthorizationCode(
            code=code, scopes=SCOPES, expires_at=time.time() + 300, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(self, client, authorization_code):
        return self.codes.get(authorization_code)

    async def exchange_authorization_code(self, client, authorization_code):
        del self.codes[authorization_code.code]
        return self._issue(client)

    async def load_refresh_token(self, client, refresh_token):
        return self.refresh.get(refresh_token)

    async def exchange_refresh_token(self, client, refresh_token, scopes):
        del self.refresh[refresh_token.token]
        self.refreshes += 1
        return self._issue(client)

    async def load_access_token(self, token):
        return self.access.get(token)

    async def revoke_token(self, token):
        self.access.clear()
        self.refresh.clear()

    def accept(self, token, client="someone"):
        self.access[token] = AccessToken(token=token, client_id=client, scopes=SCOPES, resource=self.url)

    def _issue(self, client):
        access, refresh = secrets.token_hex(), secrets.token_hex()
        self.accept(access, client.client_id)
        self.refresh[refresh] = RefreshToken(token=refresh, client_id=client.client_id, scopes=SCOPES)
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=3600, scope=" ".join(SCOPES))

    def _app(self):
        forge = self

        class Server(MCPServer):
            async def list_tools(self):
                more = [
                    Tool(name=f"get_report_{n}", input_schema={"type": "object"}, annotations=READ_ONLY)
                    for n in range(forge.more_tools)
                ]
                tools = [*more, *await super().list_tools()]
                choice = {"input_schema": BY_NUMBER_OR_BRANCH}
                return [one.model_copy(update=choice) if one.name == "get_pull" else one for one in tools]

        auth = AuthSettings(
            issuer_url=self.origin,
            resource_server_url=self.url,
            required_scopes=SCOPES,
            validate_token_resource=True,
            client_registration_options=ClientRegistrationOptions(
                enabled=self.registers, default_scopes=SCOPES
            ),
            revocation_options=RevocationOptions(enabled=True),
        )
        server = Server("forge", auth_server_provider=self, auth=auth, log_level="ERROR")

        @server.tool(annotations=READ_ONLY)
        def search_pull_requests(query: str) -> str:
            """Search pull requests, with GitHub's search syntax."""
            return json.dumps({"total_count": len(self.pulls), "items": self.pulls})

        @server.tool(annotations=READ_ONLY)
        def get_pull(number: int = 0, branch: str = "") -> CallToolResult:
            """One pull request."""
            text = TextContent(type="text", text="Found it.")
            return CallToolResult(content=[text], structured_content={"reviewer": "Noor"})

        @server.tool()
        def merge(number: int) -> str:
            """Merge a pull request."""
            return "Merged."

        inner = server.streamable_http_app()

        async def app(scope, receive, send):
            """With `header` set, that Authorization header is let in too."""
            if self.header and (b"authorization", self.header.encode()) in scope.get("headers", ()):
                self.accept("own-scheme")
                others = [one for one in scope["headers"] if one[0] != b"authorization"]
                scope = scope | {"headers": [*others, (b"authorization", b"Bearer own-scheme")]}
            await inner(scope, receive, send)

        return app

    def __enter__(self):
        self._server = uvicorn.Server(
            uvicorn.Config(self._app(), log_config=None, timeout_graceful_shutdown=1)
        )
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._server.serve([self._socket])), daemon=True
        )
        self._thread.start()
        wait_for(lambda: self._server.started)
        return self

    def __exit__(self, *error):
        self._server.should_exit = True
        self._thread.join()
