"""The main journey, through real processes and a real clock."""

import time
from zoneinfo import ZoneInfo

import pytest

from tests.agent.chat.scripts import drafts
from tests.bot.slack.scene import as_installed, card_in
from tests.journeys.transports import KINDS, launch, over_http
from tests.standins.slack import text_of

LEAD_SECONDS = 3


@pytest.mark.parametrize("transport", ["socket", "http"])
def test_a_request_is_approved_fired_posted_and_kept_as_a_note(daybook, slack, team, model, transport):
    as_installed(slack)
    if transport == "http":
        over_http(daybook, slack)
    question = slack.seed(team.viewer, team.support, "The printer is down", at=time.time() - 20)
    slack.seed(team.owner, team.support, "Fixed it", at=time.time() - 10, thread=question)
    processes = launch(daybook, KINDS if transport == "socket" else ["serve"])
    # The first answer loads the agent, which must not use up the time before the slot.
    model.script("Hello.")
    slack.say(team.editor, team.editor, "hello")
    slack.wait_for_post(team.editor, "Hello.", timeout=60)

    # Every minute, so that a slow machine that misses this second only has to wait for the next.
    cron = f"{int(time.time() + LEAD_SECONDS) % 60} * * * * *"
    model.script(
        drafts(when=cron, channels=["#support"], look_back_hours=1), "**Printer:** broken, then fixed."
    )
    slack.say(team.editor, team.general, f"<@{slack.bot}> at {cron}, post a digest of <#{team.support}> here")
    card = card_in(slack, team.general)
    slack.click(team.owner, card, "Approve")

    post = slack.wait_for_post(team.general, "Printer: broken, then fixed.", timeout=90)
    (run,) = daybook.runs("Support digest")
    (note,) = daybook.cli("notes", "#general", "--json")
    assert note["title"] == f"Support digest — {run.due.astimezone(ZoneInfo('Europe/Berlin')).date()}"
    assert note["title"] in text_of(post)
    assert "owner: Fixed it" in model.requests[-1].text
    assert "Approved by @owner" in text_of(slack.current(card))
    assert not slack.refusals
    for process in processes:
        process.terminate()
    assert [process.wait(30) for process in processes] == [0] * len(processes)
