"""Starting the bot, and its HTTP door."""

import urllib.error
import urllib.request

import pytest

from automations.support.errors import DaybookError
from tests.journeys.transports import over_http


@pytest.mark.parametrize(
    ("changed", "words"),
    [
        ({"SLACK_BOT_TOKEN": "xoxb-wrong"}, "refuses SLACK_BOT_TOKEN"),
        ({"SLACK_APP_TOKEN": "xapp-wrong"}, "refuses SLACK_APP_TOKEN"),
        ({"SLACK_APP_TOKEN": "xoxb-stand-in"}, "app-level token"),
        ({"SLACK_APP_TOKEN": None}, "SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET"),
    ],
)
def test_a_missing_or_wrong_token_is_named(daybook, slack, changed, words):
    daybook.env = {name: value for name, value in (daybook.env | changed).items() if value}

    with pytest.raises(DaybookError, match=words):
        daybook.start("bot")
    with pytest.raises(DaybookError):
        daybook.stop()


def test_http_takes_only_what_slack_signed(daybook, slack, team):
    over_http(daybook, slack)
    daybook.start("bot")
    assert slack.say(team.editor, team.editor, "hello").acks[0].ok

    slack.signing_secret = "another"
    assert not slack.say(team.editor, team.editor, "hello").acks[0].ok
    for body in (b"{", b"\xff", b"[]", b"{}"):
        request = urllib.request.Request(slack.request_url, body, {"Content-Type": "application/json"})
        with pytest.raises(urllib.error.HTTPError, match="401") as refusal:
            urllib.request.urlopen(request)
        refusal.value.close()
