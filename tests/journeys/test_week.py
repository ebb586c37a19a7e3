"""A team's first week: eight automations asked for in one workspace, from Monday to a month's last Friday."""

import re
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from tests.agent.chat.scripts import drafts, manages, together
from tests.automations.checks.suppliers import RULE, answer, csv
from tests.bot.slack.clicking import Clicker
from tests.bot.slack.scene import Scene, card_in
from tests.harness import wait_for
from tests.standins.model import call
from tests.standins.slack import text_of
from tests.standins.web import Site


def write(request):
    cited = "".join(re.findall(r"\[s\d+\]", request.last)[:1])
    if "conclude" in request.tools:
        return call("conclude", finding=f"Nobody answered. {cited}", met="VPN" in request.last)
    if "query" in request.tools or request.format:
        return answer("needs_attention", "Three have no VAT ID")
    attached = '\n<file name="deals.csv">Acme,12</file>' if "Total the deals" in request.last else ""
    return f"News. {cited}{attached}"


class Week(Scene):
    def __init__(self, daybook, slack, model, team):
        # A January that ends at a weekend, so that the week's Friday is its last working day.
        mondays = (datetime(year, 1, 25, 6, tzinfo=UTC) for year in count(daybook.now().year + 1))
        self.monday, self.names = next(day for day in mondays if day.weekday() == 0), []
        slack.workspace.clock = lambda: daybook.now().timestamp()
        daybook.move_to(self.monday)
        super().__init__(daybook, slack, model, team)
        model.responder = write

    def ask(self, user, channel, *wishes):
        """Ask for these in one message and approve each. Gives the cards' text."""
        self.model.script(together(*(drafts(**wish) for wish in wishes)))
        words = (" ".join([wish["name"], wish["when"], *wish.get("watch", ())]) for wish in wishes)
        asked = self.mention(", and ".join(words), user, channel)
        wait_for(lambda: len(self.slack.replies(asked)) == len(wishes))
        self.names += [wish["name"] for wish in wishes]
        return text_of([self.approve(card, user) for card in self.slack.replies(asked)])

    def share(self, user, channel, missing):
        self.model.script("Thanks.")
        file = self.slack.add_file(user, "suppliers.csv", csv(missing))
        asked = self.mention("our suppliers", user, channel, files=[file])
        wait_for(lambda: len(self.slack.replies(asked)) == 2)
        card = self.changed(self.slack.replies(asked)[0], "now has the file that you shared")
        self.told(user, card, "Use as a dataset: suppliers.csv")

    def until(self, day, hour):
        """Let every slot fire in its turn. Monday is day 0, and the hour is UTC's."""
        end = (self.monday + timedelta(days=day)).replace(hour=hour, minute=30)
        while due := [(one.next_run, one.name) for one in map(self.daybook.show, self.names) if one.next_run]:
            at, name = min(due)
            if at > end:
                break
            self.daybook.move_to(max(at, self.daybook.now()))
            wait_for(lambda at=at, name=name: self.daybook.show(name).next_run != at)
            wait_for(self._idle, 40)
        self.daybook.move_to(end)

    def _idle(self):
        return not any(one.active or one.waiting for one in map(self.daybook.show, self.names))


@pytest.fixture
def site(daybook):
    with Site() as site:
        daybook.env["DAYBOOK_ALLOWED_HOSTS"] = site.host
        yield site


def test_a_team_sets_up_its_week_and_carries_on_when_someone_leaves(daybook, slack, model, team, site):
    owner, leaver, remote, general = team.owner, team.editor, team.viewer, team.general
    eng, sales = (slack.add_channel(name, [owner, leaver, remote]) for name in ("eng", "sales"))
    pages = [site.add(f"/{number}", "It costs 10 euros.") for number in range(5)]
    week = Week(daybook, slack, model, team)

    def posted(place, words):
        return text_of(slack.wait_for_post(place, words))

    digest = {"name": "Digest", "when": "weekdays at 9", "channels": ["#support", "#eng", "#sales"]}
    update = {"name": "Update", "when": "Fridays at 4pm", "channels": ["#eng"], "review_before_posting": True}
    assert "whoever approved it see each result first" in week.ask(leaver, general, digest, update)
    watch = {"name": "Prices", "when": "Mondays and Tuesdays at 8", "watch": pages}
    assert "Only keeps a copy of each page" in week.ask(owner, eng, watch)
    sweep = {"name": "Sweep", "when": "every hour from 9 to 12 on Mondays", "channels": ["here"]}
    week.ask(owner, team.support, sweep | {"only_if": "a question has no answer", "post_to": ["me"]})
    week.share(owner, sales, missing=3)
    alert = {"name": "VAT", "when": "Tuesdays at 7am", "check": {"goal": "VAT IDs", "rules": [RULE]}}
    figures = {"name": "Figures", "when": "the last working day of the month at 5pm", "channels": ["here"]}
    week.ask(owner, sales, alert, figures | {"instruction": "Total the deals, with a CSV file."})
    handovers = (
        {"name": city, "when": f"Mondays at 5pm {city} time", "channels": ["here"]}
        for city in ("Berlin", "New York")
    )
    week.ask(remote, eng, *handovers)

    for channel in (team.support, eng, sales):
        slack.say(remote, channel, "Good morning")

    week.until(0, 9)
    footer = posted(general, "Digest — ").splitlines()[-2]
    assert re.match(r"Read \d messages in 3 channels · ", footer)
    read = week.told(owner, slack.wait_for_post(general, "Digest — "), "Details")
    assert all(re.search(rf"in #{name}, Fri .* to Mon ", read) for name in ("support", "eng", "sales"))
    slack.seed(remote, team.support, "How do I get on the VPN?")
    site.add("/1", "It costs 12 euros.")

    week.until(1, 12)
    assert "Nobody answered." in posted(owner, "Sweep — ")
    assert [run.quiet for run in daybook.runs("Sweep")] == [True, False, True, True]
    assert [daybook.runs(city)[0].due.astimezone(UTC).hour for city in ("Berlin", "New York")] == [16, 22]
    prices = week.told(owner, slack.wait_for_post(eng, "Prices — "), "Details")
    assert f"what changed in {pages[1]}" in prices and prices.count("unchanged since") == 4
    assert "Needs attention: No VAT ID came to 3" in posted(sales, "VAT — ")
    slack.change(leaver, deleted=True)
    daybook.service.slack.forget()  # in a burst it remembers people for some real seconds
    slack.seed(remote, eng, "Search has shipped")

    week.until(2, 12)
    notice = card_in(slack, owner, "Take over")
    model.script(manages("resume", "Digest"))
    week.mention("resume the digest", owner)
    assert "Press Take over" in posted(general, "who has left")
    assert "with the rights of @owner" in week.told(owner, notice, "Take over")
    assert "Active" in week.told(owner, slack.ephemerals(owner)[-1], "Resume")
    home = Clicker(slack, owner)
    home.visit("Update")
    assert "Taken over from @editor" in text_of(home.press("Take over"))

    week.until(4, 17)
    assert [run.status for run in daybook.runs()] == [*["succeeded"] * 2, "failed", *["succeeded"] * 2]
    assert not slack.posts(general, "Update — ")
    slack.click(owner, card_in(slack, owner, "Post"), "Post")
    assert "News." in posted(general, "Update — ")
    slack.wait_for(lambda: any(b"Acme,12" in file for file in slack.workspace.contents.values()))
