"""An entry in the log of changes and decisions."""

from datetime import datetime

from automations.model.messaging.places import Ref
from automations.support.values import Frozen

KEPT = 100_000  # years of a busy workspace, in about 25 MB
DAYBOOK = Ref(id="daybook", name="Daybook")  # the actor when it pauses or expires something by itself


class Entry(Frozen):
    at: datetime
    by: Ref
    action: str
    subject: str = ""  # the id of the automation, draft, run or person
    detail: str = ""
    private_to: tuple[str, ...] = ()
