"""What Daybook says about itself: once when it is invited or first opened, and whenever it is asked for help."""

import re
from datetime import timedelta

from automations.model.messaging.card import Card, Row
from automations.model.messaging.conversations import Conversation, Turn
from automations.model.messaging.places import Place
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction

REMEMBERED = timedelta(days=5 * 365)  # that it has introduced itself somewhere
WHAT_I_DO = "I run recurring work. Say what you want and when, and I answer with a card to approve."
_HELP = re.compile(
    r"(?:(?:hi|hey|hello|please|@?daybook)\W+)*"
    r"/?(?:help(?: me)?|what (?:can|do) you do|how do(?:es this| you) work|how do i use (?:this|you)|\?)"
    r"(?:\W+(?:please|pls|@?daybook))*\W*",
    re.IGNORECASE,
)
LONGEST_PLEA = 80
_MORE = {
    "terminal": "/help lists the commands.",
    "web": "Automations has all that you have set up.",
    "dm": "My Home tab has all that you have set up.",
    "channel": "Mention me to ask. My Home tab has all that you have set up.",
}


def asks_for_help(turn: Turn) -> bool:
    """Only when that is all that it says: "help me write a digest" is a request."""
    alone = not (turn.attachments or turn.quoted) and len(turn.text) <= LONGEST_PLEA
    return alone and bool(_HELP.fullmatch(turn.text.strip()))


def help_card(place: Place) -> Card:
    digest = "a digest of #support" if place.kind in ("channel", "dm") else "a summary of the team notebook"
    examples = {
        "Digest": f"Every weekday at 9, post {digest}",
        "Remind": "On the 1st of each month, remind me to close the books",
        "Watch": "Every morning, tell me if a page has changed (and give its address)",
        "Change": "Make it 8:30 · Skip tomorrow · Pause it until the 15th · Run it now",
        "Find out": "List my automations · Why didn't the digest post? · What did we decide about pricing?",
    }
    return Card(
        title="What I can do",
        status=WHAT_I_DO,
        rows=tuple(Row(label=label, text=text) for label, text in examples.items()),
        footer=(_MORE.get(place.kind, ""),),
    )


async def introduce(service: Service, place: Place, conversation: str = "") -> None:
    """Once in each place, and not to someone who is already talking to it in that `conversation`."""
    example = (
        "“@Daybook every weekday at 9, post a digest of this channel”"
        if place.kind == "channel"
        else "“Every Friday at 4pm, send me a digest of #general”"
    )
    card = Card(status=f"Hello, I'm Daybook. {WHAT_I_DO} Try {example}, or ask me for help.")

    async def work(tx: Transaction) -> None:
        first = await tx.once(f"introduced:{place.id}", REMEMBERED)
        if first and not (conversation and await tx.get(Conversation, conversation)):
            outbox.post(tx, place, card)

    await service.transact(work)
