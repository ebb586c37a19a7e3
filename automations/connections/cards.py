"""Connectors' cards: asking before a gated tool is used in chat, and asking an Owner to connect one."""

import json

from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.places import Ref
from automations.model.messaging.words import counted
from automations.model.workspace.connectors import Answer, Connector, ConnectorTool, PendingCall

MAX_ANSWER = 3_000  # characters; the answer to a change is a receipt, not a report


def call_card(call: PendingCall) -> Card:
    """It shows every argument in full."""
    buttons = (
        Button(action="approve_call", label="Approve", value=call.id, style="primary"),
        Button(action="reject_call", label="Reject", value=call.id, style="danger"),
    )
    return Card(
        title=_title(call),
        status=f"{call.status.title()} by @{call.decided_by.label}"
        if call.decided_by
        else "This may change something there, so it is waiting for approval",
        rows=(Row(label="With", text=json.dumps(call.arguments, ensure_ascii=False, indent=2)),),
        footer=(f"Asked by @{call.requester.label}",),
        buttons=() if call.decided_by else buttons,
    )


def answer_card(call: PendingCall, answer: Answer) -> Card:
    rest = len(answer.text) - MAX_ANSWER
    text = answer.text[:MAX_ANSWER] + (f"… and {rest:,} more characters" if rest > 0 else "")
    return Card(
        title=_title(call),
        status="It did not succeed" if answer.failed else "Done",
        rows=(Row(label="Answer", text=text, warning=answer.failed),) if text else (),
    )


def connect_button(name: str, url: str = "", *, label: str = "") -> Button:
    """`url` is that of a connector which is neither stored nor offered by name."""
    return Button(action="connect", label=label or f"Connect {name}", value=f"{name} {url}".strip())


def missing_card(name: str, *, owners_asked: bool) -> Card:
    if owners_asked:
        return Card(
            status=f"This needs the {name} connector. Only an Owner can connect it, so I have asked them."
        )
    return Card(status=f"This needs the {name} connector.", buttons=(connect_button(name),))


def asked_card(name: str, asker: Ref) -> Card:
    return Card(
        title=f"Connect {name}?",
        status=f"@{asker.label} asked for something that needs it. Only an Owner can connect it.",
        buttons=(connect_button(name),),
    )


def lapsed_card(connector: Connector) -> Card:
    if not connector.lapsed:
        why = f"A call needed more than its sign-in allows: {', '.join(connector.scopes)}."
    else:
        why = (
            "Its sign-in has lapsed." if connector.authorization else "Its server no longer lets Daybook in."
        )
        why += " Until it is connected again, no automation can read it."
    label = "Sign in again" if connector.authorization else "Connect again"
    return Card(
        title=f"{connector.name} needs you",
        status=why,
        buttons=(connect_button(connector.name, label=label),),
    )


def link_card(name: str, link: str | None) -> Card:
    """Only ever the answer to one person's press: the link signs them in, so it must not be stored."""
    if link is None:
        return Card(
            title=f"Connect {name}",
            status="That is done on Daybook's web pages, which no process is serving. Start `daybook serve` or "
            f"`daybook web`, and press again. With a token, `daybook connector add {name} --token` does it too.",
        )
    return Card(
        title=f"Connect {name}",
        markdown=f"<{link}>",
        footer=("This link signs you in to Daybook's pages. It works once. Do not pass it on.",),
    )


def added_card(connector: Connector, tools: list[ConnectorTool]) -> Card:
    gated = sum(tool.gated for tool in tools)
    return Card(
        status=f"Added {connector.name}, with {counted(len(tools), 'tool')}, {gated} of them not read-only."
    )


def _title(call: PendingCall) -> str:
    return f"{call.connector}: {call.tool}"
