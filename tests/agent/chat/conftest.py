import itertools

import pytest

from agent.chat.graph import ChatAgent
from agent.models import Models
from automations.drafts import chat
from automations.manage import actions
from automations.model.definition.drafts import Draft
from automations.model.messaging.conversations import Turn
from automations.model.messaging.deliveries import Delivery
from automations.model.messaging.places import OPERATOR, Place
from automations.notebooks import documents
from automations.support.values import new_id
from jobs.turns import converse


class Talk:
    """One conversation, entered where the doors enter. Saying something gives the cards that answer it."""

    def __init__(self, daybook, agent, actor=OPERATOR, place=None):
        self.daybook, self.agent, self.actor, self.id = daybook, agent, actor, new_id()
        self.place = place or Place(kind="terminal", id=self.id)

    def __call__(self, text, **fields):
        daybook, before = self.daybook, len(self.cards())
        usual = {"id": new_id(), "conversation": self.id, "actor": self.actor, "place": self.place}
        daybook.call(chat.receive, Turn(**usual | fields, text=text, at=daybook.now()))
        daybook.call(converse, self.agent.answer, self.id)
        return self.cards()[before:]

    def cards(self):
        """With no worker running, what is meant for Slack stays in the outbox."""
        store, run = self.daybook.service.store, self.daybook.run
        if self.place.kind == "terminal":
            entries = run(store.call("XRANGE", "inbox", "-", "+"))
            sent = [Delivery.model_validate_json(fields[b"json"]) for _, fields in entries]
        else:
            lane = f"lane:outbox:{self.place.kind}:{self.place.id}:{self.place.thread or ''}"
            sent = run(
                store.get_many(Delivery, [id.decode() for id in run(store.call("LRANGE", lane, 0, -1))])
            )
        return [delivery.card for delivery in sent if delivery.place == self.place]

    def draft(self, card):
        return self.daybook.run(self.daybook.service.store.get(Draft, card.buttons[0].value.split(":")[0]))

    def press(self, card, index=0, actor=None):
        button = card.buttons[index]
        return self.daybook.call(actions.press, actor or self.actor, button.action, button.value)


@pytest.fixture
def daybook(daybook):
    daybook.env["DAYBOOK_EMBEDDINGS"] = "off"
    return daybook


def rows(card):
    return {row.label: row.text for row in card.rows}


@pytest.fixture
def talks(daybook):
    async def made():
        return Models()

    models = daybook.run(made())
    yield lambda *who: Talk(daybook, ChatAgent(daybook.service, models), *who)
    daybook.run(models.close())


@pytest.fixture
def say(talks):
    return talks()


@pytest.fixture
def inside(talks, team):
    """A conversation in a channel's thread, or in a DM if no channel is named."""

    def talk(channel=None, actor=team.editor):
        if channel is None:
            return talks(actor, Place(kind="dm", id=actor))
        thread = f"1.{next(threads)}"
        return talks(actor, Place(kind="channel", id=getattr(team, channel), name=channel, thread=thread))

    threads = itertools.count(1)
    return talk


def add_document(daybook, notebook, path, text, actor=OPERATOR):
    folder, _, name = path.rpartition("/")
    daybook.call(documents.add, actor, notebook, [documents.Incoming(path, name, folder, text.encode())])
