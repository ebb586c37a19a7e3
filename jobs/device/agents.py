"""How each coding agent is started for an unattended run.

The prompt goes to standard input, where it cannot be taken for an option and other users cannot list it.
"""

import json
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from automations.device.records import DeviceAutomation
from automations.model.definition import device_lane
from automations.model.definition.spec import Spec
from automations.support.errors import Failure

SERVER = "daybook"  # what an agent calls Daybook's local MCP server
PROMPT, MCP_CONFIG = "{prompt}", "{mcp_config}"  # whole arguments of a custom command


@dataclass(frozen=True)
class Request:
    model: str | None
    may_edit: bool
    tools: Sequence[str]  # the command of Daybook's local MCP server, or nothing for a run that gets no tools
    scratch: Path  # a folder that lasts as long as the run
    environment: Mapping[str, str]

    @property
    def model_option(self) -> list[str]:
        return ["--model", self.model] if self.model else []

    def servers_file(self) -> str:
        server = {"command": self.tools[0], "args": self.tools[1:]} if self.tools else None
        path = self.scratch / "servers.json"
        path.write_text(json.dumps({"mcpServers": {SERVER: server} if server else {}}), encoding="utf-8")
        return str(path)


def _claude(request: Request) -> list[str]:
    # `--tools` takes the others away altogether, whatever the person's own settings allow.
    tools = "Read,Glob,Grep,Edit,Write" if request.may_edit else "Read,Glob,Grep"
    return [
        *("--print", "--no-session-persistence", *request.model_option),
        *("--permission-mode", "acceptEdits" if request.may_edit else "dontAsk", "--tools", tools),
        *("--strict-mcp-config", "--mcp-config", request.servers_file()),
        *(("--allowedTools", f"mcp__{SERVER}") if request.tools else ()),
    ]


def _codex(request: Request) -> list[str]:
    server = []
    if request.tools:
        # A JSON string or list of strings is also TOML, provided that it has no surrogate escapes.
        for key, value in (("command", request.tools[0]), ("args", request.tools[1:]), ("required", True)):
            server += ["--config", f"mcp_servers.{SERVER}.{key}={json.dumps(value, ensure_ascii=False)}"]
    return [
        *("exec", "--skip-git-repo-check", "--ephemeral", "--color", "never", *request.model_option),
        *("--sandbox", "workspace-write" if request.may_edit else "read-only", *server, "-"),
    ]


def _gemini(request: Request) -> list[str]:
    """Gemini CLI has no option for adding a server, so it gets Daybook's tools only if the person has
    registered them.
    """
    # With nobody to ask, it approves its own way into plan mode, and leaves that with every tool allowed.
    denied = ["enter_plan_mode", "exit_plan_mode", "run_shell_command"]
    denied += [] if request.may_edit else ["write_file", "replace"]
    policy = request.scratch / "policy.toml"
    policy.write_text(
        f'[[rule]]\ntoolName = {json.dumps(denied)}\ndecision = "deny"\npriority = 999\n\n'
        f'[[rule]]\nmcpName = "{SERVER}"\ntoolName = "*"\npriority = 0\n'
        f'decision = "{"allow" if request.tools else "deny"}"\n',
        encoding="utf-8",
    )
    if "," in str(policy):
        raise Failure("Gemini CLI splits a path at its commas. Move DAYBOOK_HOME.", permanent=True, own=True)
    # Naming any policy stops it loading the person's own, unless they are named too.
    own = Path(request.environment.get("GEMINI_CLI_HOME") or Path.home()) / ".gemini" / "policies"
    return [
        *("--approval-mode", "auto_edit" if request.may_edit else "default", "--skip-trust"),
        *("--policy", str(policy), "--policy", str(own), "--allowed-mcp-server-names", SERVER),
        *("--output-format", "text", *request.model_option),
    ]


PRESETS: dict[str, Callable[[Request], list[str]]] = {"claude": _claude, "codex": _codex, "gemini": _gemini}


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


def command(
    automation: DeviceAutomation,
    spec: Spec,
    environment: Mapping[str, str],
    tools: Sequence[str],
    scratch: Path,
) -> list[str]:
    name, path = program(automation, spec, environment.get("PATH"))
    request = Request(device_lane.agent_and_model(spec)[1], automation.may_edit, tools, scratch, environment)
    if automation.command:
        filled = {PROMPT: spec.tasks[0].instruction, MCP_CONFIG: request.servers_file()}
        return [path, *(filled.get(word, word) for word in automation.command[1:])]
    return [path, *PRESETS[name](request)]
