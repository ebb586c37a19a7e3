"""The card that asks before a connector's gated tool is used in chat. It shows every argument in full."""

import json

from automations.model.messaging.card import Button, Card, Row
from automations.model.workspace.connectors import Answer, PendingCall

MAX_ANSWER = 3_000  # characters; the answer to a change is a receipt, not a report


def call_card(call: PendingCall) -> Card:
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


def _title(call: PendingCall) -> str:
    return f"{call.connector}: {call.tool}"
