"""Connectors, which are MCP servers, and the calls to them that wait for a person's approval."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Literal, Self

from pydantic import Field

from automations.model.messaging.places import Place, Ref
from automations.support.errors import Failure, TokenRefused
from automations.support.values import Frozen, Record

CALL_LIFETIME = timedelta(hours=24)  # after that, what the call would change has probably moved on
CALL_KEPT = timedelta(days=30)
SIGN_IN_KEPT = timedelta(hours=1)  # one that nobody finishes; the SDK gives up well before that
CONNECT_PATH = "/owners/connect"
# Each authorization server has a callback of its own, so that one cannot pass off another's code.
CALLBACK_PATH = "/connectors/{issuer_hash}/callback"
NEEDS_TOOLS = "The small local model cannot use connectors. Configure a hosted model for this task."


class Connector(Record, stored_as="connector"):
    """Its id is its name in lower case."""

    name: str
    url: str
    sealed_token: str | None = Field(None, repr=False)
    authorization: str | None = None  # the id of its sign-in, if it has one in place of a token
    scopes: tuple[str, ...] = ()  # those that its server has asked for beyond the usual ones
    lapsed: bool = False  # its server refuses it, and an Owner has been told
    added_by: Ref
    added_at: datetime

    def has_credentials_of(self, other: "Connector") -> bool:
        return all(getattr(self, name) == getattr(other, name) for name in _CREDENTIALS)


_CREDENTIALS = ("url", "sealed_token", "authorization")


class Authorization(Record, stored_as="authorization"):
    """One OAuth sign-in. It expires unless it is finished, and then goes with its connector."""

    name: str
    url: str
    scopes: tuple[str, ...] = ()
    sealed_client: str | None = Field(None, repr=False)  # the team's own app
    sealed_tokens: str | None = Field(None, repr=False)
    in_use: bool = False

    @property
    def kept(self) -> timedelta | None:
        return None if self.in_use else SIGN_IN_KEPT


class AuthorizationStep(Record, stored_as="authorizationstep"):
    """What the SDK has to remember while a person is signing in."""

    sealed: str = Field(repr=False)


@dataclass(frozen=True)
class OwnApp:
    """An OAuth app that the team has registered, for a server that does not register clients by itself."""

    id: str
    secret: str = field(repr=False)


class NotConnected(Failure):
    """A connector that is offered by name, and that no Owner has connected yet."""

    def __init__(self, name: str) -> None:
        message = f"This needs the {name} connector, which an Owner has to connect first."
        super().__init__(message, permanent=True, own=True)
        self.name = name


class SignInNeeded(TokenRefused):
    """`challenge` holds the parameters of the server's WWW-Authenticate header."""

    def __init__(self, message: str, challenge: dict[str, str] | None = None) -> None:
        super().__init__(message, permanent=True)
        self.challenge = challenge or {}

    @property
    def missing_scopes(self) -> list[str]:
        too_few = self.challenge.get("error") == "insufficient_scope"
        return self.challenge.get("scope", "").split() if too_few else []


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


class FixedCall(Frozen):
    """A spec has it as one line: `GitHub.search_issues {"query": "is:open"}`."""

    connector: str
    tool: str
    arguments: dict[str, Any]

    @classmethod
    def read(cls, written: str) -> Self:
        """Raises `ValueError`."""
        id, brace, rest = written.partition("{")
        connector, tool = tool_parts(id.strip().removeprefix("@"))
        try:
            arguments = json.loads(brace + rest or "{}")
        except (ValueError, RecursionError):
            arguments = None
        if not (connector and tool) or len(id.split()) != 1 or arguments is None:
            raise ValueError(
                'must be a tool and its arguments as JSON: GitHub.search_issues {"query": "is:open"}'
            )
        return cls(connector=connector, tool=tool, arguments=arguments)

    @property
    def written(self) -> str:
        return f"{tool_id(self.connector, self.tool)} {json.dumps(self.arguments, ensure_ascii=False)}"

    @property
    def words(self) -> str:
        return f"{self.connector}'s {self.tool}"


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
