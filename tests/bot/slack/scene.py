"""What the tests of Slack's door do over and over."""

from pathlib import Path

import yaml

from automations.model.messaging.card import Card
from automations.model.messaging.places import Place
from automations.store import outbox
from tests.agent.chat.scripts import drafts
from tests.standins.slack import buttons_of, text_of

MANIFEST = yaml.safe_load((Path(__file__).parents[3] / "slack-manifest.yaml").read_text())
REQUEST = "every weekday at 9, post a digest of {} here"


def as_installed(slack):
    """Grant only what the manifest asks for."""
    slack.scopes = MANIFEST["oauth_config"]["scopes"]["bot"]
    slack.events = MANIFEST["settings"]["event_subscriptions"]["bot_events"]


def card_in(slack, place, button="Approve", count=1):
    """The newest post with this button, once there are `count`."""

    def found():
        cards = [post for post in slack.posts(place) if button in buttons_of(post)]
        return len(cards) >= count and cards[-1]

    return slack.wait_for(found, f"a card with {button}")


class Scene:
    """A running Daybook in a workspace that installed it from the manifest."""

    def __init__(self, daybook, slack, model, team):
        self.daybook, self.slack, self.model, self.team = daybook, slack, model, team
        as_installed(slack)
        model.responder = lambda request: "The printer is down."
        daybook.start()

    def mention(self, text, user=None, channel=None, **options):
        team = self.team
        return self.slack.say(
            user or team.editor, channel or team.general, f"<@{self.slack.bot}> {text}", **options
        )

    def draft(self, user=None, channel=None, source=None, **fields):
        """Ask for a digest, and give its card."""
        source = source or self.team.support
        name = self.slack.workspace.channels[source].info["name"]
        self.model.script(drafts(**{"channels": [f"#{name}"], **fields}))
        asked = self.mention(REQUEST.format(f"<#{source}>"), user, channel)
        return self.slack.wait_for(lambda: self.slack.replies(asked))[-1]

    def approve(self, card, user=None):
        self.slack.click(user or self.team.editor, card, "Approve")
        return self.changed(card, "Approved by")

    def changed(self, card, words):
        self.slack.wait_for(lambda: words in text_of(self.slack.current(card)), words)
        return self.slack.current(card)

    def told(self, user, card, button):
        """Press a button, and give what only that person is told."""
        before = len(self.slack.ephemerals(user))
        assert self.slack.click(user, card, button).ok
        return text_of(self.slack.wait_for(lambda: self.slack.ephemerals(user)[before:])[0])

    def fire(self, name="Support digest", source=None):
        """Give its source something new, and let its next slot come."""
        due, before = self.daybook.show(name).next_run, len(self.daybook.runs(name))
        self.slack.seed(self.team.editor, source or self.team.support, "Paper jam", at=due.timestamp() - 60)
        self.daybook.move_to(due)
        return self.daybook.wait_for_run(name, before + 1)

    def post(self, card, channel=None, *, key=None, thread=None):
        """Put a card in the outbox."""
        place = Place(kind="channel", id=channel or self.team.general, thread=thread)

        async def work(tx):
            return outbox.post(tx, place, card, key=key)

        self.daybook.run(self.daybook.service.transact(work))

    def settle(self, channel=None, thread=None):
        """Wait until all that was sent there before has been delivered, and give the posts."""
        channel = channel or self.team.general
        word = f"sentinel-{len(self.slack.log)}"
        self.post(Card(status=word), channel, thread=thread)
        self.slack.wait_for_post(channel, word)
        return [post for post in self.slack.posts(channel) if "sentinel-" not in text_of(post)]
