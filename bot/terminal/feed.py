"""Shows what comes back: answers, cards and results, each as it arrives."""

import asyncio
from collections import deque
from contextlib import suppress

from automations.drafts import drafting
from automations.drafts.cards import draft_card
from automations.model.definition.drafts import Draft
from automations.model.execution.runs import Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Place
from automations.people import members
from automations.runs import browsing, one_run
from automations.runs.cards import results, reviews
from automations.store import outbox
from automations.store.context import Service
from automations.support.errors import NotFound
from automations.support.values import new_id
from bot.terminal.offers import Offers
from bot.terminal.screen import Screen

MARK_SECONDS = 5  # a mark goes unread only if another terminal passed it before this one had begun
REMEMBERED = 50
# Other buttons open a page in Slack, and have commands of their own here.
TYPED = {"approve", "reject", "edit", "run", "cancel", "resend", "pause", "resume", "archive", "delete"}
TYPED |= {"schedule_on", "schedule_off", "take_over", "restore", "webhook", "rotate"}
TYPED |= {"test", "acknowledge", "snooze", "evidence", "csv", "render"}
TYPED |= {"preview", "review", "post", "edit_result", "discard", "remedy", "allow", "resume_everything"}
TYPED |= {"details", "edit_automation", "skip", "undo_skip"}
TYPED |= {"edit_note", "save_note", "delete_note", "delete_notebook"}


class Feed:
    def __init__(self, service: Service, screen: Screen, place: Place) -> None:
        self.offers = Offers()
        self.running: dict[str, str] = {}  # the runs that were started here, with their names
        self.about: str | None = None  # the run whose result was shown last
        self._service = service
        self._screen = screen
        self._place = place
        self._marked = asyncio.Event()
        self._shown: deque[tuple[str, str]] = deque(maxlen=REMEMBERED)
        self._borrowed: dict[str, Draft] = {}
        self._checking = asyncio.Lock()

    async def follow(self) -> None:
        async for delivery in outbox.inbox(self._service):
            if delivery.card == Card():
                if delivery.place == self._place:
                    self._marked.set()
            elif delivery.run or self._hears(delivery.place):
                self.show(delivery.card, delivery.key)

    def show(self, card: Card, key: str | None = None) -> None:
        buttons = tuple(button for button in card.buttons if button.action in TYPED)
        self.running |= {button.value: card.title for button in buttons if button.action == "cancel"}
        self.about = card.about or self.about
        self._shown.append((card.title, card.status))
        self._screen.card(card, number=self.offers.put(key or new_id(), buttons), buttons=buttons)

    def show_draft(self, draft: Draft) -> None:
        """Show a draft wherever it was asked for, in place of any card that it has here."""
        card = draft_card(draft, self._service.clock())
        for button in card.buttons:
            self.offers.withdraw(button.action, button.value)
        self.show(card, draft.id)
        if draft.status == "open" and not any(self._hears(place) for place in draft.places):
            self._borrowed[draft.id] = draft

    async def check_drafts(self) -> None:
        """A draft from another conversation has its card updated there, so changes are looked for."""
        member = await members.member(self._service, OPERATOR)
        for id, shown in list(self._borrowed.items()):
            if (current := await drafting.find(self._service, member, id)) != shown:
                del self._borrowed[id]
                self.show_draft(current)

    async def catch_up(self) -> None:
        """Return once everything that has been posted so far is on the screen."""
        async with self._checking:
            await self._read_to_end()

    async def check_runs(self) -> None:
        """Report the runs that were started here and have ended, wherever else their results went."""
        async with self._checking:
            for id in list(self.running):
                with suppress(NotFound):
                    run = await browsing.run(self._service, OPERATOR, id)
                    if not run.finished:
                        continue
                    await self._read_to_end()
                    self._report(run)
                del self.running[id]
                self.offers.withdraw("cancel", id)

    def _hears(self, place: Place) -> bool:
        return place.kind == "terminal" and place.id in ("", self._place.id)

    def _report(self, run: Run) -> None:
        if any(receipt.place.kind == "terminal" for receipt in run.deliveries):
            return None
        if run.review:
            return None if OPERATOR in run.review.reviewers else self.show(reviews.review_card(run))
        if run.status in ("succeeded", "needs_attention"):
            return self.show(results.result_card(run))
        card = results.ending_card(run)
        told = {(card.title, card.status), (card.title, run.reason)}  # by its notice, or by a cancel
        return None if told & set(self._shown) else self.show(card)

    async def _read_to_end(self) -> None:
        self._marked.clear()
        await one_run.mark_inbox(self._service, self._place)
        with suppress(TimeoutError):
            await asyncio.wait_for(self._marked.wait(), MARK_SECONDS)
