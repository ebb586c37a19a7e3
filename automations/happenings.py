"""What a commit has brought about, for the log and the metrics. They are told only once it has succeeded."""

from typing import NamedTuple

from automations.deliveries import Delivery
from automations.runs import Run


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


Happening = RunMoved | SlotPassed | DeliveryEnded | Charged
