import time

import pytest

from automations.model.workspace.credits import LOCAL
from tests.agent.chat.conftest import (
    inside,  # noqa: F401
    say,  # noqa: F401
    talks,  # noqa: F401
)
from tests.bot.slack.conftest import scene  # noqa: F401
from tests.standins.slack import text_of

MESSAGES = ["The printer is down", "Bumped lodash to 4.17.22", "Refunds take 9 days, says Priya"]
DIGEST = "- The printer is down. [s1]\n- Lodash was bumped. [s2]\n- Refunds are slow. [s3]"


def save_digest(scene, source="#support", **fields):  # noqa: F811
    """A digest in #general, and three messages for it to read."""
    channel = getattr(scene.team, source[1:])
    for number, text in enumerate(MESSAGES):
        scene.slack.seed(scene.team.editor, channel, text, at=time.time() - 60 + number)
    task = {"instruction": "Write a digest.", "channels": [source], "save_to": "#general"}
    usual = {"tasks": [task], "destinations": ["#general"], "schedule": {"when": "daily at 9am"}}
    return scene.daybook.save(scene.team.editor, **usual | fields)


def run_digest(scene, place=None):  # noqa: F811
    """Run it now, and give the post that shows its result."""
    scene.model.script(DIGEST)
    scene.daybook.cli("run", "Digest")
    post = scene.slack.wait_for_post(place or scene.team.general, "Refunds are slow")
    scene.settle() if place is None else None
    return post


def reply(scene, post, text, containing, user=None):  # noqa: F811
    """Write to Daybook under a post in #general, and give the answer that has these words."""
    scene.mention(text, user, thread=post["ts"])

    def answer():
        return next(
            (one for one in scene.slack.replies(post) if containing in text_of(one) and "bot_id" in one), None
        )

    return scene.slack.wait_for(answer, containing)


@pytest.fixture
def local(daybook):
    """The local model's way of being asked, with the scripted server answering in its place."""
    catalogue = daybook.service.catalogue
    daybook.service.catalogue = catalogue.but(models=(catalogue.models[0].but(name=LOCAL),))
