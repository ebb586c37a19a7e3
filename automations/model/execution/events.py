"""What a commit has brought about, for the log and the metrics. They are told only once it has succeeded."""

from typing import NamedTuple

from automations.model.execution.runs import Run
from automations.model.messaging.deliveries import Delivery


class RunMoved(NamedTuple):
    """It has started, or ended."""

    run: Run


class SlotPassed(NamedTuple):
    outcome: str


class DeliveryEnded(NamedTuple):
    delivery: Delivery
    sent: bool


class Charged(NamedTuple):
    credits: int
    chat: bool


Committed = RunMoved | SlotPassed | DeliveryEnded | Charged
