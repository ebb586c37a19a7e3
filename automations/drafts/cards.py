"""The approval card. What is being approved is on it in full, in view or behind Details."""

from datetime import datetime

from automations.connections.cards import connect_button
from automations.drafts.outlook import outlook_rows
from automations.drafts.spec_rows import compared, spec_rows
from automations.model.definition.drafts import Draft
from automations.model.messaging.card import Button, Card, Row, details_button
from automations.model.messaging.words import LOCAL_MODEL
from automations.runs.cards.checks import NO_RULE, today_rows
from automations.runs.cards.triggers import secret_buttons


def draft_card(draft: Draft, now: datetime) -> Card:
    rows = _only_changes(compared(draft.target.spec, draft.spec)) if draft.target else spec_rows(draft.spec)
    if draft.status in ("open", "approved"):
        rows += outlook_rows(draft, now)
        rows += [Row(label="Replay", text=draft.replay, detail=True)] if draft.replay else []
        rows += [Row(label="Wider audience", text=w.words, warning=True) for w in draft.reach.widenings]
        rows += [Row(label="Note", text="\n".join(draft.warnings), warning=True)] if draft.warnings else []
    if draft.status == "open":
        rows += today_rows(draft.today)
        rows += draft.seen
        if draft.spec.check and not draft.spec.check.rules:
            rows.append(Row(label="No threshold", text=NO_RULE, warning=True))
        rows += _assumed(draft)
        rows += [
            Row(label="Fix this first", text=problem.message, warning=True) for problem in draft.problems
        ]
        if draft.missing_connectors:
            asked = "The Owners have been asked. " if draft.owners_to_ask else ""
            rows.append(
                Row(label="Then", text=f"{asked}This card carries on once it is connected.", warning=True)
            )
    if draft.status in ("rejected", "expired"):
        rows = [row for row in rows if not row.detail]
    details = [details_button("draft", draft.id)] if any(row.detail for row in rows) else []
    footer = [f"Asked by @{draft.requester.label}"]
    if draft.edited_by:
        footer.append(f"Edited by @{draft.edited_by.label}")
    if draft.local_model:
        footer.append(LOCAL_MODEL)
    return Card(
        title=draft.spec.name,
        status=_status(draft),
        rows=tuple(rows),
        footer=tuple(footer),
        buttons=(*_buttons(draft), *details),
    )


def replaced_card(draft: Draft, by: str) -> Card:
    return Card(
        title=draft.spec.name, status=f"Out of date: @{by} asked for a change. The new card is below."
    )


def _only_changes(rows: list[Row]) -> list[Row]:
    """A warning stays in view though it has not changed, since the approver's rights are about to back it."""
    if all(row.before is None for row in rows):  # it is being taken over, so all of it is new to its keeper
        return rows
    return [row.but(detail=row.before is None and not row.warning) for row in rows]


def _assumed(draft: Draft) -> list[Row]:
    flagged = [one for one in draft.assumed if one not in draft.expected]
    rows = [
        Row(label="Assumed", text="\n".join(flagged), warning=True),
        Row(label="Filled in", text="\n".join(draft.expected), detail=True),
    ]
    return [row for row in rows if row.text]


def _status(draft: Draft) -> str:
    if draft.decided_by:
        return f"{draft.status.title()} by @{draft.decided_by.label}"
    if draft.status == "expired":
        return "Expired without a decision"
    what = "A change" if draft.target else "A new automation"
    who = f"an Editor other than @{draft.author.label} to approve it" if draft.needs_another else "approval"
    return f"{what}, waiting for {who}"


def _buttons(draft: Draft) -> tuple[Button, ...]:
    if draft.automation and draft.spec.lane == "cloud":
        return (
            Button(action="run", label="Run now", value=draft.automation),
            Button(action="edit_automation", label="Edit", value=draft.automation),
            Button(action="pause", label="Pause", value=draft.automation),
            *secret_buttons(draft.spec, draft.automation),
        )
    if draft.status != "open":
        return ()
    value = f"{draft.id}:{draft.revision}"
    return (
        Button(action="approve", label="Approve", value=value, style="primary"),
        Button(action="reject", label="Reject", value=value, style="danger"),
        Button(action="edit", label="Edit", value=value),
        *map(connect_button, draft.missing_connectors),
        *([Button(action="test", label="Test", value=value)] if draft.spec.check else []),
        *([Button(action="preview", label="Preview", value=value)] if draft.previewable else []),
    )
