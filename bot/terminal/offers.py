"""The buttons that can still be pressed, and which one a typed line means."""

import itertools
from dataclasses import dataclass

from automations.model.messaging.card import Button
from automations.support.errors import Invalid

MAX_CARDS = 200  # older ones have long scrolled away


@dataclass(frozen=True)
class Offer:
    number: int
    buttons: tuple[Button, ...]


class Offers:
    def __init__(self) -> None:
        self._cards: dict[str, Offer] = {}  # by the card's key, oldest first
        self._numbers = itertools.count(1)

    def put(self, key: str, buttons: tuple[Button, ...]) -> int | None:
        """Take in a card, in place of the one with its key. Returns its number, if it has buttons."""
        before = self._cards.pop(key, None)
        if not buttons:
            return None
        self._cards[key] = Offer(before.number if before else next(self._numbers), buttons)
        if len(self._cards) > MAX_CARDS:
            del self._cards[next(iter(self._cards))]
        return self._cards[key].number

    def withdraw(self, action: str, value: str) -> None:
        for key, offer in self._cards.items():
            left = tuple(one for one in offer.buttons if (one.action, one.value) != (action, value))
            self._cards[key] = Offer(offer.number, left)

    def words(self) -> list[str]:
        return sorted({button.label.lower() for offer in self._cards.values() for button in offer.buttons})

    def meant(self, line: str) -> Button | None:
        """The button that "approve" or "/approve 2" names: the newest card's, unless it gives a number."""
        words = line.removeprefix("/").rstrip(".!").casefold().replace("-", " ").split()
        number = words.pop() if words and words[-1].isdecimal() else None
        found = [
            (offer, button)
            for offer in reversed(self._cards.values())
            for button in offer.buttons
            if " ".join(words) in (button.label.casefold(), button.action)
        ]
        for offer, button in found:
            if number in (None, str(offer.number)):
                return button
        if found:
            raise Invalid(f"Card {number} does not offer that. Card {found[0][0].number} does.")
        return None
