"""A device's MCP server, over stdio: four local tools, and the workspace's read-only ones when it is signed in.

Passing the workspace's tools on from here keeps the key out of the coding agent's environment and arguments.
"""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, InputRequiredResult, TextContent, Tool, ToolAnnotations
from pydantic import Field

from automations.connections import mcp_client
from automations.support.errors import DaybookError, Forbidden
from automations.support.text import clipped
from bot.device import automation_json
from jobs.device import background, managing, workspace
from jobs.device.context import Device
from jobs.device.managing import Changes
from jobs.device.unattended import runtime_above

LIST_SECONDS = 5  # Codex gives a server ten to start, and a run should go on while the workspace is away
MAX_PAGE = 100
MAX_OUTPUT = 2_000  # characters of a last result in a list, which goes into a model's context
READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
CHANGES = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)

Which = Annotated[str, Field(description="Its id or name.")]
When = Annotated[str | None, Field(description='Words or cron, such as "weekdays at 9am", or "on demand".')]
Model = Annotated[str | None, Field(description='claude, codex, gemini or auto; "claude/opus" adds a model.')]
Overlap = Literal["skip", "queue", "always"] | None


def server_for(device: Device, *, unattended: bool) -> MCPServer:
    """A run gets only the list, however this was started, and a background run gets nothing."""
    runtime = runtime_above(device)
    if runtime and runtime.startswith("background"):
        return MCPServer("daybook", log_level="WARNING")
    server = _WithWorkspace(device)
    _add_list(server, device)
    if not (unattended or runtime):
        _add_changes(server, device)
    return server


class _WithWorkspace(MCPServer):
    def __init__(self, device: Device) -> None:
        super().__init__("daybook", log_level="WARNING")
        self._device = device
        self._passed_on: set[str] = set()

    async def list_tools(self) -> list[Tool]:
        local = await super().list_tools()
        with suppress(DaybookError, TimeoutError):
            async with asyncio.timeout(LIST_SECONDS):
                return [*local, *await self._read_only()]
        return local

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Context[Any, Any] | None = None
    ) -> CallToolResult | InputRequiredResult:
        local = {tool.name: tool.input_schema["properties"] for tool in await super().list_tools()}
        if name in local and (unknown := arguments.keys() - local[name]):  # the SDK would drop it in silence
            raise ToolError(f"{name} takes no {min(unknown)}. It takes: {', '.join(local[name])}.")
        if name in local or self._device.store.preferences().sign_in is None:
            return await super().call_tool(name, arguments, context)
        with _explained():
            if name not in self._passed_on and name not in {tool.name for tool in await self._read_only()}:
                raise Forbidden(f"There is no read-only tool called {name}.")
            signed = workspace.signed_in(self._device)
            answer = await mcp_client.call_tool(signed.url, signed.key, name, arguments)
        return CallToolResult(content=[TextContent(type="text", text=answer.text)], is_error=answer.failed)

    async def _read_only(self) -> list[Tool]:
        signed = workspace.signed_in(self._device)
        tools = [
            Tool(
                name=tool.name, description=tool.description, input_schema=tool.parameters, annotations=READS
            )
            for tool in await mcp_client.list_tools(signed.url, signed.key)
            if not tool.gated
        ]
        self._passed_on = {tool.name for tool in tools}
        return tools


def _add_list(server: MCPServer, device: Device) -> None:
    @server.tool(annotations=READS)
    async def list_device_automations(
        offset: Annotated[int, Field(ge=0)] = 0, limit: Annotated[int, Field(ge=1, le=MAX_PAGE)] = 25
    ) -> dict[str, Any]:
        """List the automations on this computer by name, each with its last run and result."""
        with _explained():
            automations = managing.listed(device)
            rows = [automation_json(device, one) for one in automations[offset : offset + limit]]
        for run in (row["last_run"] for row in rows):
            if run and run["output"]:
                run["output"] = clipped(run["output"], MAX_OUTPUT)
        return {"automations": rows, "total": len(automations)}


def _add_changes(server: MCPServer, device: Device) -> None:
    """A custom command, leave to edit and a colleague's prompt are for the person to choose, in a terminal."""

    def saved(result: managing.Saved) -> dict[str, Any]:
        return {**automation_json(device, result.automation), "assumed": result.assumed}

    @server.tool(annotations=ADDS)
    async def create_device_automation(
        name: str,
        prompt: str,
        when: When = None,
        model: Model = None,
        project: str | None = None,
        description: str | None = None,
        timeout_seconds: int | None = None,
        max_retries: int | None = None,
        if_running: Overlap = None,
        on: bool = True,
    ) -> dict[str, Any]:
        """Schedule a prompt for a coding agent on this computer. It runs read-only, in a project's folder."""
        changes = Changes(
            name, prompt, when, description, model, timeout_seconds, max_retries, if_running, project
        )
        with _explained():
            result = managing.add(device, changes, on=on)
            background.wake(device)
            return saved(result)

    @server.tool(annotations=CHANGES)
    async def update_device_automation(
        automation: Which,
        name: str | None = None,
        prompt: str | None = None,
        when: When = None,
        model: Model = None,
        project: str | None = None,
        description: str | None = None,
        timeout_seconds: int | None = None,
        max_retries: int | None = None,
        if_running: Overlap = None,
        on: bool | None = None,
    ) -> dict[str, Any]:
        """Change the parts of a device automation that are given, or switch it on or off."""
        changes = Changes(
            name, prompt, when, description, model, timeout_seconds, max_retries, if_running, project
        )
        with _explained():
            with device.store.transaction():
                found = managing.find(device, automation)
                if found.origin == "shared" and (on or changes.given):
                    raise Forbidden(
                        "A shared automation is switched on with `daybook device on`, which shows it."
                    )
                result = managing.Saved(found, ())
                if changes.given or on is None:
                    result = managing.edit(device, found.id, changes)
                if on is not None:
                    found = result.automation
                    found = managing.switch_on(device, found) if on else managing.switch_off(device, found.id)
                    result = managing.Saved(found, result.assumed)
            background.wake(device)
            return saved(result)

    @server.tool(annotations=CHANGES)
    async def delete_device_automation(automation: Which) -> dict[str, Any]:
        """Delete a device automation with its runs. Its project's files stay."""
        with _explained():
            removed = managing.remove(device, automation)
        return {"id": removed.id, "name": removed.name, "deleted": True}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except DaybookError as error:
        raise ToolError(str(error)) from None
