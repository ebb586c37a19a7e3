"""Connectors, which are MCP servers, and the calls to them that wait for a person's approval."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import Field

from automations.model.messaging.places import Place, Ref
from automations.support.values import Frozen, Record

CALL_LIFETIME = timedelta(hours=24)  # after that, what the call would change has probably moved on
CALL_KEPT = timedelta(days=30)
NEEDS_TOOLS = "The small local model cannot use connectors. Configure a hosted model for this task."


class Connector(Record, stored_as="connector"):
    """Its id is its name in lower case."""

    name: str
    url: str
    sealed_token: str | None = Field(None, repr=False)
    added_by: Ref
    added_at: datetime


class ConnectorTool(Frozen):
    name: str
    description: str
    parameters: dict[str, Any]
    gated: bool  # its server does not mark it read-only


class Change(Frozen):
    """One call that a run made to a gated tool."""

    tool: str  # as `tool_id` spells it
    arguments: str  # JSON, clipped
    outcome: Literal["unknown", "done", "failed"] = "unknown"  # until the connector has answered

    @property
    def words(self) -> str:
        verb = {"done": "Changed", "failed": "Failed to change", "unknown": "May have changed"}[self.outcome]
        connector, tool = tool_parts(self.tool)
        return f"{verb} {connector}: {tool} {self.arguments}"


def tool_id(connector: str, tool: str) -> str:
    """How a task's `may_change` names a tool. A connector's name has no dot, though a tool's may."""
    return f"{connector}.{tool}"


def tool_parts(id: str) -> tuple[str, str]:
    connector, _, tool = id.partition(".")
    return connector, tool


def tool_words(ids: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys("{}'s {}".format(*tool_parts(id)) for id in ids))


class Answer(Frozen):
    text: str
    failed: bool = False


class PendingCall(Record, stored_as="pendingcall"):
    connector: str
    url: str  # a connector that has since been pointed elsewhere is not the one that was asked about
    tool: str
    arguments: dict[str, Any]
    requester: Ref
    place: Place
    expires_at: datetime
    status: Literal["open", "approved", "rejected"] = "open"
    decided_by: Ref | None = None
