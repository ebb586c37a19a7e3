"""How each coding agent is started for a run that nobody watches.

The prompt goes to standard input, where it cannot be taken for an option and other users cannot list it.
"""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from automations import device_lane
from automations.device import DeviceAutomation
from automations.errors import Failure
from automations.spec import Spec

SERVER = "daybook"  # a server that the person registered under this name is replaced for the run
PROMPT, MCP_CONFIG = "{prompt}", "{mcp_config}"  # whole arguments of a custom command


@dataclass(frozen=True)
class Request:
    model: str | None
    may_edit: bool
    tools: Sequence[str]  # the command of Daybook's local MCP server, or nothing for a run that gets no tools
    scratch: Path  # a folder that lasts as long as the run

    @property
    def model_option(self) -> list[str]:
        return ["--model", self.model] if self.model else []

    def servers_file(self, **settings: object) -> str:
        server = {"command": self.tools[0], "args": self.tools[1:], **settings} if self.tools else None
        path = self.scratch / "servers.json"
        path.write_text(json.dumps({"mcpServers": {SERVER: server} if server else {}}), encoding="utf-8")
        return str(path)


@dataclass(frozen=True)
class Launch:
    arguments: Sequence[str]
    environment: Mapping[str, str] = field(default_factory=dict)


def _claude(request: Request) -> Launch:
    # `--tools` takes the others away altogether, whatever the person's own settings allow.
    tools = "Read,Glob,Grep,Edit,Write" if request.may_edit else "Read,Glob,Grep"
    return Launch(
        [
            *("--print", "--no-session-persistence", *request.model_option),
            *("--permission-mode", "acceptEdits" if request.may_edit else "dontAsk", "--tools", tools),
            *("--strict-mcp-config", "--mcp-config", request.servers_file()),
            *(("--allowedTools", f"mcp__{SERVER}") if request.tools else ()),
        ]
    )


def _codex(request: Request) -> Launch:
    server = []
    if request.tools:
        # A JSON string or list of strings is also TOML, provided that it has no surrogate escapes.
        for key, value in (("command", request.tools[0]), ("args", request.tools[1:]), ("required", True)):
            server += ["--config", f"mcp_servers.{SERVER}.{key}={json.dumps(value, ensure_ascii=False)}"]
    return Launch(
        [
            *("exec", "--skip-git-repo-check", "--ephemeral", "--color", "never", *request.model_option),
            *("--sandbox", "workspace-write" if request.may_edit else "read-only", *server, "-"),
        ]
    )


def _gemini(request: Request) -> Launch:
    # With nobody to ask, "default" denies every tool that needs approval.
    arguments = ["--approval-mode", "auto_edit" if request.may_edit else "default", "--skip-trust"]
    arguments += ["--output-format", "text", *request.model_option, "--allowed-mcp-server-names", SERVER]
    if not request.tools:
        return Launch(arguments)
    # It has no option for a server, and this is the one layer of its settings that overrides no other.
    return Launch(arguments, {"GEMINI_CLI_SYSTEM_DEFAULTS_PATH": request.servers_file(trust=True)})


PRESETS: dict[str, Callable[[Request], Launch]] = {"claude": _claude, "codex": _codex, "gemini": _gemini}


def program(automation: DeviceAutomation, spec: Spec, search_path: str | None) -> tuple[str, str]:
    """The agent's name and where it is installed."""
    agent, _ = device_lane.agent_and_model(spec)
    names = automation.command[:1] or ([agent] if agent else list(PRESETS))
    for name in names:
        if automation.command and Path(name).name != name:
            return name, name  # a path, which may be relative to the project's folder
        if path := shutil.which(name, path=search_path):
            return name, path
    missing = " or ".join(f"`{name}`" for name in names)
    raise Failure(
        f"There is no {missing} on the PATH. Install it, or choose another.", permanent=True, own=True
    )


def launch(
    automation: DeviceAutomation, spec: Spec, search_path: str | None, tools: Sequence[str], scratch: Path
) -> Launch:
    name, path = program(automation, spec, search_path)
    request = Request(device_lane.agent_and_model(spec)[1], automation.may_edit, tools, scratch)
    if automation.command:
        filled = {PROMPT: spec.tasks[0].instruction, MCP_CONFIG: request.servers_file()}
        return Launch([path, *(filled.get(word, word) for word in automation.command[1:])])
    preset = PRESETS[name](request)
    return Launch([path, *preset.arguments], preset.environment)
