"""What a form in Slack holds besides the spec: the part that is unfolded, and where it came from."""

from datetime import datetime

from automations.drafts.form.state import FormState
from automations.model.definition.spec import Spec
from bot.slack.views.routes import Route


class Form(FormState):
    origin: Route | None = None  # the page of Home that it was opened from
    brief: bool = True  # it shows only the fields that nearly every automation needs
    task: int = 0  # the one that is unfolded
    query: str = ""  # likewise for a check: "rules.0" or "queries.3"
    spare: int = 0  # empty inputs added to its instruction, or to the JSON
    # In every block's id. Slack would otherwise keep what was typed in a block whose meaning has changed.
    drawing: int = 0

    def load(self, spec: Spec, now: datetime) -> None:
        super().load(spec, now)
        self.task = max(min(self.task, len(spec.tasks) - 1), 0)
