"""A strict Slack on loopback: Web API, Socket Mode, signed HTTP, interactions and injected faults.

    with Slack() as slack:
        editor = slack.add_user("editor", tz="Europe/Berlin")
        support = slack.add_channel("support", [editor])
        slack.seed(editor, support, "The printer is down", at=yesterday)
        start_the_bot(slack.env)  # or slack.url and slack.bot_token; slack.deliver_to(url) for HTTP

        asked = slack.say(editor, support, f"<@{slack.bot}> digest this daily at 9")
        card = slack.wait_for(lambda: slack.replies(asked))[0]
        slack.click(editor, card, "Edit")
        assert not slack.submit(editor, {"Name": "Support digest"}).errors

        slack.fail("chat.postMessage", "drop")
        slack.click(editor, slack.current(card), "Approve")
        assert "printer" in text_of(slack.wait_for_post(support, "Support digest"))
        assert not slack.pinged() and not slack.unfurled()

Actions and waits block. When the app runs on the test's own loop, write `await slack.aio.say(...)`.
`people.py` has every action and reader; `server.py` has the settings and faults.
"""

from tests.standins.slack.blockkit import Refusal, check_blocks, check_view
from tests.standins.slack.people import Slack
from tests.standins.slack.reading import buttons_of, pings_in, text_of, unfurls_in

__all__ = [
    "Refusal",
    "Slack",
    "buttons_of",
    "check_blocks",
    "check_view",
    "pings_in",
    "text_of",
    "unfurls_in",
]
