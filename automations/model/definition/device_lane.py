"""What a spec may say in the device lane, where a coding agent on someone's computer is given its one task."""

import re
from collections.abc import Iterator

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.support.errors import Invalid

AGENTS = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}
SHARED = (
    "On people's own computers, with their own coding agent. The whole workspace can see it, and it is off "
    "on each device until its owner switches it on."
)
FIXED = "An automation cannot move between the cloud and people's own computers. Ask for a new one there."
NOT_HERE = "It runs on people's own devices, not in the cloud. `daybook device` runs and switches it there."
# What has an effect on a device. A field that is not listed here is refused there.
FIELDS = frozenset(
    {"format", "lane", "name", "description", "tags", "schedule", "tasks", "model"}
    | {"timeout_seconds", "max_retries", "retry_backoff", "if_running"}
)

# It becomes an argument on a colleague's computer, so it can be neither an option nor a shell's syntax.
_MODEL = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/@\[\]-]*")


def agent_and_model(spec: Spec) -> tuple[str | None, str | None]:
    """`model` is an agent, with one of its own models if need be: "codex", or "claude/opus"."""
    agent, _, model = (spec.model or "").partition("/")
    return agent or None, model or None


def agent_words(spec: Spec) -> str:
    agent, model = agent_and_model(spec)
    name = AGENTS.get(agent, agent) if agent else "Whichever coding agent is installed"
    return f"{name}, with {model}" if model else name


def faults(spec: Spec) -> Iterator[Invalid]:
    """Why this spec cannot run on a device."""
    if len(spec.tasks) != 1 and not spec.check:
        yield Invalid("A device automation has one task: the prompt for the coding agent.", field="tasks")
    unused = _set(spec, FIELDS)
    unused += [
        f"tasks.{at}.{name}" for at, task in enumerate(spec.tasks) for name in _set(task, {"instruction"})
    ]
    for path in unused:
        yield Invalid(f"A device automation cannot use {path}. Leave it out, or use the cloud.", field=path)
    agent, model = agent_and_model(spec)
    if spec.model and (agent not in AGENTS or (model and not _MODEL.fullmatch(model))):
        yield Invalid(
            f"On a device the model is one of {', '.join(AGENTS)}, with that agent's own model after a slash "
            'if need be, as in "claude/opus".',
            field="model",
        )


def require_fit(spec: Spec) -> None:
    if found := list(faults(spec)):
        raise Invalid(" ".join(map(str, found)), field=found[0].field)


def _set(value: Spec | Task, allowed: frozenset[str] | set[str]) -> list[str]:
    fields = type(value).model_fields
    return [name for name, given in value if name not in allowed and given != fields[name].default]
