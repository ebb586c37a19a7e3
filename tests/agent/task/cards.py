"""The approval card that a spec would get."""

from automations.drafts import drafting
from automations.drafts.cards import draft_card
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR, privately


def card_rows(daybook, task, actor=OPERATOR, **fields):
    data = {"name": "Digest", "tasks": [{"instruction": "Report.", **task}], **fields}
    proposal = drafting.Proposal(read_spec(data, zone="UTC", now=daybook.now()).spec)
    draft = daybook.call(drafting.compose, actor, proposal, privately(actor))
    return {row.label: row.text for row in draft_card(draft, daybook.now()).rows}
