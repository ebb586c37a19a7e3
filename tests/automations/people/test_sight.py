"""Who may see what is made from a source, as people come and go and channels and automations change."""

# ruff: noqa: F811  # fixtures that other tests share

import random
import re
from contextlib import suppress

import pytest

from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import admin, controls
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.notebooks import shared_notebook
from automations.notebooks import exporting, notes, searching
from automations.runs import browsing
from automations.support.errors import NotFound
from bot.slack import limits
from bot.slack.views import home
from bot.slack.views.routes import Route
from tests.agent.chat.conftest import add_document, talks  # noqa: F401
from tests.automations.runs.conftest import brisk  # noqa: F401
from tests.bot.mcp.client import Served, new_key
from tests.bot.web.visitor import Visitor, serve
from tests.harness import wait_for
from tests.standins.model import call
from tests.standins.slack import text_of

NAMES = ("ops", "eng", "partner")
EVERYONE = "workspace"


def marks(text):
    """Whatever a place holds is marked with its name, and the model repeats every mark that it is given."""
    return set(re.findall(r"(?i)mark(ops|eng|partner|workspace)", str(text)))


class Office:
    def __init__(self, daybook, slack, model):
        self.daybook, self.slack, self.model = daybook, slack, model
        self.ann, self.bob = slack.add_user("ann", "admin"), slack.add_user("bob")
        self.guest = slack.add_user("guest", "guest")
        self.members = {"ops": {self.ann}, "eng": {self.ann, self.bob}, "partner": {self.bob}}
        self.ids = {name: slack.add_channel(name, list(people)) for name, people in self.members.items()}
        self.private = set()
        model.responder = lambda request: " ".join(f"mark{one}" for one in sorted(marks(request.text)))
        daybook.call(admin.set_role, OPERATOR, Ref(id=self.guest), "editor")
        daybook.start("worker")

    # The rules, in full. Being posted or saved somewhere counts as being made from it.
    def may_see(self, person, made_from):
        def opens(place):
            member = person in self.members.get(place, ())
            return member or (person != self.guest and place not in self.private)

        return all(map(opens, made_from))

    def may_reach(self, channel, made_from):
        guests = self.guest in self.members[channel]
        return all(place == channel or not (guests or place in self.private) for place in made_from)

    def move(self, person, name):
        (self.slack.leave if person in self.members[name] else self.slack.join)(person, self.ids[name])
        self.members[name] ^= {person}
        self.daybook.service.directory.forget()

    def convert(self, name):
        self.private ^= {name}
        self.slack.change(self.ids[name], is_private=name in self.private)
        self.daybook.service.directory.forget()

    def save(self, name, to, *, approving=False, **task):
        """Nothing is saved that would need a wider audience approved, unless the test is about that."""
        task = {
            "instruction": f"Repeat mark{to}.",
            "save_to": "Digests" if to == EVERYONE else f"#{to}",
            **task,
        }
        data = {"name": name, "tasks": [task], "destinations": [] if to == EVERYONE else [f"#{to}"]}
        target = None
        with suppress(NotFound):
            target = self.daybook.show(name)
        spec = read_spec(data, zone="UTC", now=self.daybook.now()).spec
        proposal = Proposal(spec, target=target and target.id, version=target and target.version)
        draft = self.daybook.call(approval.prepare, OPERATOR, proposal)
        if draft.reach.widenings and not approving:
            return False
        self.daybook.call(approval.commit, OPERATOR, [draft])
        if draft.reach.widenings:
            self.daybook.call(approval.approve, OPERATOR, draft.id, draft.revision)
        return True

    def run(self, name):
        for channel, id in self.ids.items():
            self.slack.seed(self.ann, id, f"News of mark{channel}")
        started = self.daybook.call(controls.run_now, OPERATOR, name)

        def ended():
            run = self.daybook.call(browsing.run, OPERATOR, started.id)
            return run.finished and all(one.status != "pending" for one in run.deliveries) and run

        return wait_for(ended)

    def gets(self, use_case, *arguments):
        try:
            return self.daybook.call(use_case, *arguments)
        except NotFound:
            return None

    def notes(self, person):
        async def every(service):
            return [
                one
                for book in await notes.notebooks(service, person)
                for one in await notes.notes(service, person, book.id)
            ]

        return self.daybook.call(every)


@pytest.fixture
def office(daybook, slack, model, brisk, monkeypatch):
    # It does a month's work in seconds, which Slack's limits would spread over minutes.
    monkeypatch.setattr(limits, "A_MINUTE", {})
    monkeypatch.setattr(limits, "TIER_4", 10**6)
    return Office(daybook, slack, model)


async def through_the_service(service, person, runs, saved):
    """Lists, search and exports, and the pages of Home."""
    shown = [
        await browsing.page(service, person, limit=9),
        await searching.search(service, person, "markops markeng markpartner"),
    ]
    for notebook in await notes.notebooks(service, person):
        shown += [file async for file in exporting.files(service, person, notebook.id)]
    routes = [Route(), *(Route(page="automation", id=id) for id in {run.automation for run in runs})]
    routes += [Route(page="result", id=run.id, item="0") for run in runs[-2:]]
    routes += [Route(page="note", id=note.notebook, item=note.id) for note in saved[:2]]
    return [*shown, *[await home.view(service, person, route) for route in routes]]


def without_instructions(shown):
    """A spec names its sources and holds nothing of them."""
    return re.sub(r"Repeat mark\w+", "", str(shown))


@pytest.mark.parametrize("seed", [1])
def test_every_door_shows_each_person_exactly_what_the_rules_allow(
    office, daybook, slack, model, talks, seed
):
    chance, people, runs = random.Random(seed), (office.ann, office.bob, office.guest), []
    places = (*NAMES, EVERYONE)
    for place in places:
        add_document(daybook, "Digests" if place == EVERYONE else f"#{place}", "a.md", f"Repeat: mark{place}")
    keys = {person: new_key(daybook, "read", person) for person in people}
    names = {
        name
        for name, to in zip("ABC", ("partner", "eng", EVERYONE), strict=True)
        if office.save(name, to, channels=["#ops"], look_back_hours=1)
    }

    serve(daybook)
    visitors = {person: Visitor(daybook, person) for person in people}

    def in_the_browser(person, done, saved):
        paths = ["/automations", "/search?q=markops+markeng+markpartner"]
        paths += [f"/runs/{one.id}" for one in done[-2:]] + [
            f"/automations/{one.automation}" for one in done[-1:]
        ]
        paths += [path for one in saved[:2] for path in (f"/notes/{one.id}", f"/notebooks/{one.notebook}")]
        pages = [visitors[person].http.get(path) for path in paths]
        assert {page.status_code for page in pages} <= {200, 404}
        return [
            page.text.replace("markops markeng markpartner", "").replace("markops+markeng+markpartner", "")
            for page in pages
        ]

    def edit(name):
        reads = chance.choice(
            [
                {
                    "channels": [f"#{one}" for one in chance.sample(NAMES, chance.randint(1, 2))],
                    "look_back_hours": 1,
                },
                {"notebook": chance.choice(["Digests", *(f"#{one}" for one in NAMES)])},
                {},  # any notebook
            ]
        )
        before = daybook.show(name).spec.destinations
        same = before[0].name if before else EVERYONE
        office.save(name, chance.choice([same, same, *places]), earlier_runs=2, **reads)

    def run(name):
        if daybook.show(name).status == "active":
            before = {channel: len(slack.posts(id)) for channel, id in office.ids.items()}
            runs.append(office.run(name))
            for channel, id in office.ids.items():
                for post in slack.posts(id)[before[channel] :]:
                    assert office.may_reach(channel, marks(text_of(post)))

    async def over_mcp(client):
        asked = [("list_automations", {}), ("search_notebooks", {"query": "markops markeng markpartner"})]
        asked += [("get_automation_run", {"run": one.id}) for one in runs[-3:]]
        return [(await client.call_tool(*one)).structured_content for one in asked]

    def read(person, served):
        saved, done = office.notes(OPERATOR), [one for one in runs if one.output]
        assert office.notes(person) == [one for one in saved if office.may_see(person, marks(one.text))]
        for one in done[-4:]:
            assert bool(office.gets(browsing.run, person, one.id)) == office.may_see(
                person, marks(one.output)
            )
        shown = [daybook.call(through_the_service, person, done, saved), served.using(keys[person], over_mcp)]
        shown += in_the_browser(person, done, saved)
        assert office.may_see(person, marks(without_instructions(shown)))

        channel = chance.choice([None, *(name for name in NAMES if person in office.members[name])])
        place = Place(kind="channel", id=office.ids[channel], name=channel, thread="1.1") if channel else None
        model.script(
            call("search", query="markops markeng markpartner"),
            call("look_up", automation=chance.choice("ABC")),
            "Done.",
        )
        talks(person, place or Place(kind="dm", id=person))("What is new?")
        given = marks(without_instructions(model.requests[-1].text))
        assert office.may_see(person, given) and (not channel or office.may_reach(channel, given))

    with Served(daybook) as served:
        for name in sorted(names):
            run(name)
        for turn in range(9):
            office.move(chance.choice([*people, office.guest]), chance.choice(NAMES))
            if chance.random() < 0.5:
                office.convert(chance.choice(NAMES))
            run(name := chance.choice(sorted(names)))
            edit(name)
            run(name)
            read(people[turn % 3], served)

    assert len({frozenset(marks(one.output)) for one in runs}) > 3


def test_a_refused_result_never_reaches_the_guest_through_a_later_run(office, slack, model):
    office.save("A", "partner", channels=["#ops", "#partner"], earlier_runs=3, save_to=None)
    office.move(office.guest, "partner")
    refused = office.run("A")
    assert "ops" in marks(refused.output) and refused.deliveries[0].status == "not_delivered"

    office.save("A", "partner", channels=["#partner"], earlier_runs=3, save_to=None)
    shown = office.daybook.call(browsing.automation, office.guest, "A")
    office.run("A")

    assert shown.summary == "" and not office.gets(browsing.run, office.guest, refused.id)
    assert [marks(text_of(post)) for post in slack.posts(office.ids["partner"])] == [{"partner"}]


def test_a_note_goes_as_far_as_a_card_approved_and_no_further(office, daybook):
    office.save("Before", EVERYONE, channels=["#eng"])
    office.convert("ops")
    office.save("Approved", EVERYONE, channels=["#ops"], approving=True)
    office.move(office.guest, "partner")
    office.save("Onward", "partner", notebook="Digests", approving=True)
    office.save("Direct", "partner", channels=["#eng"], approving=True, save_to=None)
    office.run("Before"), office.run("Approved")
    office.convert("eng")
    office.move(office.bob, "eng")

    onward, direct = office.run("Onward"), office.run("Direct")

    assert marks(onward.output) == {"ops", "workspace", "partner"} and onward.deliveries[0].status == "sent"
    assert direct.deliveries[0].status == "not_delivered"  # what was approved was a public channel
    assert {one.run for one in office.notes(office.guest)} == {onward.id}
    assert marks(office.notes(office.bob)) == {"ops", "workspace", "partner"}
    assert daybook.call(notes.size, shared_notebook("Digests"), office.bob) == (0, 1)


def test_a_long_list_costs_a_few_calls_to_slack(office, daybook, slack):
    for number in range(12):
        channel = slack.add_channel(f"room{number}", [office.guest] if number == 3 else [office.ann])
        daybook.save(
            name=f"Room {number}",
            tasks=[{"instruction": "Hi.", "channels": [channel]}],
            destinations=[channel],
        )
        slack.change(channel, is_private=number % 2 == 0)
    daybook.service.directory.forget()
    before = len(slack.log)

    shelves = [
        daybook.call(browsing.shelf, person, limit=20) for person in (office.ann, office.bob, office.guest)
    ]

    assert [(shelf.total, len(shelf.automations)) for shelf in shelves] == [(12, 12), (6, 6), (1, 1)]
    assert len(slack.log) - before <= 12
