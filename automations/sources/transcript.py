"""Messages as a model reads them, each under a marker, in a run and in chat alike."""

from collections.abc import Iterable, Iterator
from datetime import tzinfo

from automations.model.execution.evidence import Cited
from automations.model.workspace.channels import Channel, Message
from automations.sources.ledger import Ledger, defused

NOT_SHOWN = "(a message that is not shown, or has been deleted)"


def transcript(ledger: Ledger, messages: Iterable[Message], channel: Channel, zone: tzinfo) -> Iterator[str]:
    day = parent = None
    for message in messages:
        if message.thread not in (None, parent):
            yield NOT_SHOWN
        parent = message.thread or message.ts
        label, at = f"{message.author} in #{channel.name}", message.at.astimezone(zone)
        marker = ledger.enter(
            Cited(kind="message", label=label, excerpt=message.text, link=message.link, at=message.at)
        )
        ledger.messages[len(ledger.sources)] = channel, message
        ledger.shown.append(message.text)
        when = f"{at:%H:%M}" if at.date() == day else f"{at:%a} {at.day} {at:%b %H:%M}"
        when += _context_words(message)
        day = at.date()
        # Indenting a message's later lines stops them from passing as someone else's message.
        said = defused(f"{message.author}: {message.text}").replace("\n", "\n    ")
        yield f"{'  ↳ ' if message.thread else ''}{marker} {when} {said}{message.reaction_words}"


def _context_words(message: Message) -> str:
    if message.own:
        return " (your own post, only as context)"
    return " (before the period)" if message.earlier else ""
