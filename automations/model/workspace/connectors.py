"""Connectors, which are MCP servers, and the calls to them that wait for a person's approval."""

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
