"""One table of who may do what, tried through every door and judged by what is stored afterwards.

In Slack the page or form is opened as an Owner and the role is changed before the last click, so that what is
tested is the rule, and not whether a button was drawn.
"""

import json
from contextlib import suppress
from itertools import count

import pytest
from mcp.shared.exceptions import MCPError

from automations.drafts import approval, drafting
from automations.drafts.drafting import Proposal
from automations.manage import admin, builtins, controls
from automations.model.definition.parsing import read_spec
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.people import members
from automations.support.errors import Forbidden, NotFound
from bot import main
from tests.agent.chat.conftest import talks  # noqa: F401
from tests.agent.chat.scripts import changes, drafts, manages
from tests.bot.mcp.client import Served, new_key, text_of
from tests.bot.slack.clicking import cast
from tests.bot.web.visitor import Visitor, serve
from tests.standins import slack as standin

ROLES = ("owner", "editor", "viewer", "none")
YES, CARD, NO = "done", "a card for someone else to approve", "nothing"
TABLE = {
    "view": (YES, YES, YES, NO),
    "create": (YES, YES, CARD, NO),
    "edit": (YES, YES, CARD, NO),
    "approve": (YES, YES, NO, NO),
    "run": (YES, YES, NO, NO),
    "cancel": (YES, YES, NO, NO),
    "pause": (YES, YES, NO, NO),
    "resume": (YES, YES, NO, NO),
    "archive": (YES, YES, NO, NO),
    "switch a built-in": (YES, YES, NO, NO),
    "switch the Owners' built-in": (YES, NO, NO, NO),
    "delete": (YES, NO, NO, NO),
    "administer": (YES, NO, NO, NO),
}
# The rows that differ with a second approval required, and with deleting opened to Editors.
OTHER_POLICY = {
    "create": (CARD, CARD, CARD, NO),
    "edit": (CARD, CARD, CARD, NO),
    "delete": (YES, YES, NO, NO),
}
BUILTINS = {
    "switch a built-in": "What is new in the documents",
    "switch the Owners' built-in": "Weekly health and spend report",
}
OLD, NEW = "Say hello.", "Say goodbye."


def spec_of(name, instruction=NEW):
    return {"name": name, "tasks": [{"instruction": instruction}]}


class Trial:
    """One action on an automation of its own."""

    numbers = count(1)

    def __init__(self, daybook, action):
        self.daybook, self.action, self.seen = daybook, action, ""
        self.name = BUILTINS.get(action, f"Digest {next(self.numbers)}")
        if action in BUILTINS:
            daybook.call(builtins.switch, OPERATOR, self.name, on=True)
        elif action == "approve":
            spec = read_spec(spec_of(self.name), zone="UTC", now=daybook.now()).spec
            self.draft = daybook.call(drafting.compose, OPERATOR, Proposal(spec), Place(kind="terminal"))
            daybook.run(daybook.service.transact(lambda tx: drafting.offer(tx, self.draft)))
        elif action not in ("create", "administer"):
            daybook.save(name=self.name)
        if action == "resume":
            daybook.call(controls.pause, OPERATOR, self.name)
        if action == "cancel":
            self.run = daybook.call(controls.run_now, OPERATOR, self.name).id

    def outcome(self):
        """It also clears up, so that the next trial starts alike."""
        daybook, found = self.daybook, None
        with suppress(NotFound):
            found = daybook.show(self.name)
        store = daybook.service.store
        waiting = [id.decode() for id in daybook.run(store.call("ZRANGE", "agenda:drafts", 0, -1))]
        done = {
            "view": lambda: OLD in self.seen,
            "run": lambda: found.last_run,
            "cancel": lambda: daybook.runs(self.name)[0].status == "cancelled",
            "resume": lambda: found.status == "active",
            "archive": lambda: found.status == "archived",
            "delete": lambda: found is None,
            "administer": lambda: daybook.call(members.policy).paused,
            **dict.fromkeys(
                ["create", "edit", "approve"], lambda: found and found.spec.tasks[0].instruction == NEW
            ),
        }.get(self.action, lambda: found.status == "paused")()
        for id in waiting:
            daybook.call(approval.reject, OPERATOR, id, 1)
        if found and not found.builtin:
            daybook.call(admin.delete, OPERATOR, found.id)
        daybook.call(admin.set_policy, OPERATOR, paused=False)
        return YES if done else CARD if waiting and self.action != "approve" else NO


@pytest.fixture
def holds(daybook, team):
    """Check a door against the table. `attempt(trial, take_role)` calls `take_role` just before it acts."""

    def give(role):
        daybook.call(admin.set_role, OPERATOR, Ref(id=team.viewer), role)

    def check(attempt, *, lacks=(), roles=ROLES):
        daybook.run(main.stage_builtins(daybook.opened))
        for table, switched in ((TABLE, False), (OTHER_POLICY, True)):
            expected = {action: row[: len(roles)] for action, row in table.items() if action not in lacks}
            found = dict.fromkeys(expected, ())
            for action in expected:
                for role in roles:
                    daybook.call(admin.set_policy, OPERATOR, second_approver=False)
                    trial = Trial(daybook, action)
                    daybook.call(
                        admin.set_policy, OPERATOR, second_approver=switched, editors_delete=switched
                    )
                    give("owner")
                    attempt(trial, lambda role=role: give(role))
                    found[action] += (trial.outcome(),)
            assert found == expected

    return check


def test_the_table_holds_for_slacks_buttons_and_form(daybook, slack, team, holds):
    person = cast(daybook, slack, team, "bot")[2]

    def attempt(trial, take_role):
        action, fields = trial.action, {"Name": trial.name, "Instruction": NEW}
        person.open_home()
        person.press("Automations")
        if action not in ("create", "approve", "administer", "view", *BUILTINS):
            person.press("Open", beside=trial.name)
        first = {"create": "Create manually", "edit": "Edit", "approve": "Review", "cancel": "Open"}
        first |= {"administer": "Owners", **dict.fromkeys(BUILTINS, "Built-ins")}
        if action in first:
            person.press(first[action])
        take_role()
        if action in ("create", "edit"):
            before = person.home["hash"]
            person.submit(fields)
            if person.modal is None or "Sent for approval" in person.sees:
                slack.wait_for(lambda: person.home["hash"] != before)
            if person.modal:
                slack.close(team.viewer)
        elif action in ("view", *BUILTINS):
            trial.seen = standin.text_of(
                person.press("Open" if action == "view" else "Switch off", beside=trial.name)
            )
        else:
            person.press({"run": "Run now", "administer": "Pause everything"}.get(action, action.title()))

    holds(attempt)


def test_the_table_holds_in_the_browser(daybook, team, holds):
    serve(daybook)
    person = Visitor(daybook, "@viewer")

    def attempt(trial, take_role):
        action = trial.action
        if action in ("create", "administer", *BUILTINS):
            person.open(
                {"create": "/automations/new", "administer": "/owners"}.get(action, "/automations/builtins")
            )
        elif action in ("approve", "cancel"):
            person.open(f"/drafts/{trial.draft.id}" if action == "approve" else f"/runs/{trial.run}")
        else:
            person.open(f"/automations/{daybook.show(trial.name).id}{'/edit' * (action == 'edit')}")
        take_role()
        if action in ("create", "edit"):
            person.enter(name=trial.name, tasks__0__instruction=NEW).press("Save")
        elif action == "view":
            trial.seen = person.http.get(person.path).text
        else:
            labels = {"run": "Run now", "administer": "Pause everything", **BUILTINS}
            person.press(labels.get(action, action.title()))

    holds(attempt)


def test_the_table_holds_in_chat(daybook, model, team, talks, holds):  # noqa: F811
    def attempt(trial, take_role):
        action, say = trial.action, talks(team.viewer, Place(kind="dm", id=team.viewer))
        reply = {
            "view": manages("explain", trial.name),
            "create": drafts(name=trial.name, instruction=NEW),
            "edit": changes(trial.name, instruction=NEW),
        }.get(action) or manages("pause" if action in BUILTINS else action, trial.name)
        model.responder = lambda request: reply if request.messages[-1]["role"] == "user" else "Done."
        take_role()
        with suppress(Forbidden):
            cards = say(f"{action} {trial.name}, every weekday at 9")
            trial.seen = repr(cards)
            for card in cards:  # they press whatever they are offered
                if card.buttons and card.buttons[0].action in ("approve", "delete"):
                    say.press(card)

    holds(attempt, lacks=("approve", "cancel", "administer"))


def test_the_table_holds_over_mcp(daybook, team, holds):
    key = new_key(daybook, "write", team.viewer)

    def attempt(trial, take_role):
        which = {"automation": trial.name}
        tool, arguments = {
            "view": ("get", which),
            "create": ("create", {"spec": spec_of(trial.name)}),
            "edit": ("update", {**which, "spec": spec_of(trial.name)}),
        }.get(trial.action, ("pause" if trial.action in BUILTINS else trial.action, which))

        async def call(client):
            take_role()
            with suppress(MCPError):  # someone with no role is turned away before any tool
                trial.seen = text_of(await client.call_tool(f"{tool}_automation", arguments))

        served.using(key, call)

    with Served(daybook) as served:
        holds(attempt, lacks=("approve", "cancel", "archive", "administer"))


def test_the_operator_is_an_owner_at_the_command_line(daybook, holds):
    def attempt(trial, take_role):
        action = trial.action
        command = {
            "view": lambda: ["show", trial.name],
            "create": lambda: ["import", "-"],
            "edit": lambda: ["import", "-"],
            "approve": lambda: ["draft", "approve", trial.draft.id],
            "cancel": lambda: ["cancel", trial.run],
            "administer": lambda: ["workspace", "pause"],
            **dict.fromkeys(BUILTINS, lambda: ["builtin", "off", trial.name]),
        }.get(action, lambda: [action, trial.name])()
        trial.seen = daybook.cli(*command, input=json.dumps(spec_of(trial.name)))

    holds(attempt, roles=("owner",))
