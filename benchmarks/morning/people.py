"""Someone who asks to be caught up, and approves a card, while the digests are being written."""

import time

from tests.standins.slack import buttons_of, text_of

ASKS_AT = (1, 8, 45, 200, 600)  # seconds after the slot
PATIENCE_SECONDS = 90


class Person:
    def __init__(self, office):
        self._slack, self._user, self._place = office.slack, office.admin, office.general
        self._cards, self.answers, self.approvals = [], [], []

    def draft(self):
        for number in range(len(ASKS_AT)):
            _, card = self._ask(f"every Sunday at 3am, digest #design as Design-{number}")
            assert "Approve" in buttons_of(card), text_of(card)
            self._cards.append(card)

    def interrupt(self, slot, over):
        """Until `over` is set. Each answer is kept as (seconds, its text)."""
        for seconds, card in zip(ASKS_AT, self._cards, strict=True):
            if over.wait(slot + seconds - time.time()):
                return
            took, answer = self._ask("Catch me up on #eng")
            self.answers.append((took, text_of(answer)))
            self.approvals.append(self._approve(card))

    def _ask(self, text):
        slack = self._slack
        slack.drop_events(0)  # a dropped request is asked again, which is not what is being timed
        asked = slack.say(self._user, self._place, f"<@{slack.bot}> {text}")
        answer = slack.wait_for(lambda: slack.replies(asked), f"an answer to {text!r}", PATIENCE_SECONDS)[0]
        return float(answer["ts"]) - float(asked["ts"]), answer

    def _approve(self, card):
        slack, began = self._slack, time.time()
        slack.click(self._user, card, "Approve")
        slack.wait_for(lambda: "Run now" in buttons_of(slack.current(card)), "the approval", PATIENCE_SECONDS)
        return time.time() - began
