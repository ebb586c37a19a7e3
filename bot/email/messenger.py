"""Delivers a card as one email, to the address in a person's Slack profile."""

import asyncio
from email.headerregistry import Address

from automations.model.execution.results import File
from automations.model.messaging.card import Card
from automations.model.messaging.deliveries import Delivery, Post
from automations.people import members
from automations.store.context import Service
from automations.support.errors import Failure, NotFound
from bot.email.server import Server, address

MAX_ATTACHED = 15 * 2**20  # encoded, that is just over 20 MB, and the large providers stop at 25


class EmailMessenger:
    def __init__(self, smtp_url: str, service: Service) -> None:
        self._server = Server.named_by(smtp_url)
        self._service = service

    def parts(self, delivery: Delivery) -> int:
        return 1

    async def send(self, delivery: Delivery) -> Post:
        from bot.email.letter import letter  # every command builds the messenger, and few send

        recipient, sender = await self._recipient(delivery), self._server.sender
        message = await asyncio.to_thread(letter, *await self._with_files(delivery.card))
        id = f"<{delivery.id}.daybook@{sender.domain}>"
        message["From"] = Address("Daybook", sender.username, sender.domain)
        message["To"] = recipient
        message["Date"] = delivery.created_at
        message["Message-ID"] = id
        message["Auto-Submitted"] = "auto-generated"  # so that out-of-office replies stay away
        await self._server.send(message)
        return Post(channel=delivery.place.id, ts=id)

    async def find(self, delivery: Delivery) -> Post | None:
        """SMTP cannot be asked what arrived. A second try has the same Message-ID, by which it is known."""
        return None

    async def replace(self, delivery: Delivery, posts: tuple[Post, ...]) -> bool:
        return False

    async def retract(self, post: Post) -> None:
        """An email cannot be taken back."""

    async def _recipient(self, delivery: Delivery) -> Address:
        place = delivery.place
        if not (await members.member(self._service, place.id)).may("view"):
            raise Failure(f"@{place.ref.label} has left, or no longer has a role in Daybook.", permanent=True)
        person = await self._service.slack.person(place.ref)
        if found := address(person.email) if person and person.email else None:
            return found
        raise Failure(
            f"Slack gives no usable email address for @{place.ref.label}. Check their profile, and that the "
            "app has the users:read.email scope.",
            permanent=True,
        )

    async def _with_files(self, card: Card) -> tuple[Card, list[tuple[File, bytes]]]:
        """The files that fit, and the card saying which did not."""
        attached, notes, room = [], [], MAX_ATTACHED
        for file in card.files:
            if file.size > room:
                notes.append(f"{file.name} is too large to attach. It is on the run's page.")
                continue
            try:
                attached.append((file, await self._service.files.get(file.key)))
                room -= file.size
            except NotFound:
                notes.append(f"{file.name} is no longer in the file store.")
        return card.but(footer=(*card.footer, *notes)), attached
