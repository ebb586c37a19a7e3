"""A person at App Home and its modals. Each step waits for Daybook's answer and returns the new view."""

from automations.manage import admin
from automations.model.messaging.places import Ref
from tests.bot.slack.scene import as_installed
from tests.harness import wait_for
from tests.standins.slack import buttons_of, forms, text_of


class Clicker:
    def __init__(self, slack, user):
        self.slack, self.user = slack, user

    @property
    def home(self):
        return self.slack.home(self.user)

    @property
    def modal(self):
        return self.slack.modal(self.user)

    @property
    def sees(self):
        return text_of(self.modal or self.home)

    @property
    def buttons(self):
        return buttons_of(self.modal or self.home)

    def open_home(self):
        return self._redrawn(lambda: self.home, lambda: self.slack.open_home(self.user))

    def visit(self, name):
        """From the list, open the automation with this name."""
        self.open_home()
        self.press("Automations")
        return self.press("Open", beside=name)

    def press(self, label, *, beside=None, nth=None, on=None, unfold=True):
        """A button of the open modal or else of Home; `on` is a view as it was earlier. A form is unfolded."""
        view = on or self.modal or self.home
        if beside:
            rows = [
                block for block, one in forms.controls(view["blocks"]) if forms.label_of(block, one) == label
            ]
            nth = next(n for n, row in enumerate(rows) if beside in text_of(row))
        drawn = self._redrawn(self._top, lambda: self.slack.click(self.user, view, label, nth=nth))
        return self.press("More options") if unfold and "More options" in buttons_of(drawn) else drawn

    def choose(self, label, value, *, nth=None):
        """Set a control that acts at once."""
        return self._redrawn(
            self._top, lambda: self.slack.choose(self.user, self._top(), label, value, nth=nth)
        )

    def fill(self, changes):
        self.slack.fill(self.user, changes)

    def offered(self, label, query=""):
        options = self.slack.suggest(self.user, self._top(), label, query).payload["options"]
        return [option["text"]["text"] for option in options]

    def pick(self, label, query):
        """The first option that typing this brings up."""
        return self.slack.suggest(self.user, self._top(), label, query).payload["options"][0]

    def submit(self, changes=None):
        """The errors, by the label of the field that each is beside."""
        self.fill(changes or {})
        labels = {block["block_id"]: text_of(block.get("label")) for block in self.modal["blocks"]}
        ack = self.slack.submit(self.user)
        assert ack.ok
        return {labels[id]: message for id, message in (ack.errors or {}).items()}

    def save(self, changes=None):
        """Submit a form that was opened from Home and has to be accepted."""
        before = self.home["hash"]
        assert not self.submit(changes)
        assert self.modal is None, self.sees
        wait_for(lambda: self.home["hash"] != before)

    def value(self, label):
        block, element = forms.find(self.modal, label)
        value = self.modal["state"]["values"][block["block_id"]][element["action_id"]][
            forms.state_key(element)
        ]
        return value["text"]["text"] if isinstance(value, dict) else value

    def _top(self):
        return self.modal or self.home

    def _redrawn(self, current, action):
        def drawn():
            view = current()
            return view and view["hash"] != before and "One moment" not in text_of(view) and view

        before = (current() or {}).get("hash")
        assert action().ok
        return wait_for(drawn, 10)


def cast(daybook, slack, team, *kinds):
    """Start Daybook, and give the Owner, the Editor and the Viewer at their Homes."""
    as_installed(slack)
    daybook.start(*kinds)
    daybook.call(admin.set_role, team.owner, Ref(id=team.viewer), "viewer")
    return [Clicker(slack, user) for user in (team.owner, team.editor, team.viewer)]
