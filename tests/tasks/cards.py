"""The approval card that a spec would get."""

from automations.cards.drafts import draft_card
from automations.places import OPERATOR, privately
from automations.service import drafting
from automations.spec import read_spec


def card_rows(daybook, task, actor=OPERATOR, **fields):
    data = {"name": "Digest", "tasks": [{"instruction": "Report.", **task}], **fields}
    proposal = drafting.Proposal(read_spec(data, zone="UTC", now=daybook.now()).spec)
    draft = daybook.call(drafting.compose, actor, proposal, privately(actor))
    return {row.label: row.text for row in draft_card(draft, daybook.now()).rows}
