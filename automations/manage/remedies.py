"""The changes to a spec that a button can make, each for one reason that a result was not posted."""

from collections.abc import Callable
from dataclasses import dataclass

from automations.model.definition.fields import MAX_TIMEOUT
from automations.model.definition.spec import Spec
from automations.model.execution.runs import Run
from automations.model.messaging.places import privately


@dataclass(frozen=True)
class Remedy:
    label: str
    effect: str
    changed: Callable[[Spec, str], Spec]  # given the spec, and who pressed


def _more_time(spec: Spec, _: str) -> Spec:
    def doubled(seconds: int | None) -> int | None:
        return seconds and min(2 * seconds, MAX_TIMEOUT)

    tasks = tuple(task.but(timeout_seconds=doubled(task.timeout_seconds)) for task in spec.tasks)
    return spec.but(timeout_seconds=doubled(spec.timeout_seconds), tasks=tasks)


def allowing(run: Run) -> Spec:
    """Its spec, with each task allowed the tools that it asked for."""
    tasks = list(run.spec.tasks)
    for at, result in enumerate(run.results):
        tasks[at] = tasks[at].but(may_change=(*tasks[at].may_change, *result.wanted))
    return run.spec.but(tasks=tuple(tasks))


REMEDIES = {
    "queue": Remedy(
        "Queue overlaps",
        "A run that comes due during another will wait for it.",
        lambda spec, _: spec.but(if_running="queue"),
    ),
    "more_time": Remedy("Double the time limit", "Its runs and tasks may take twice as long.", _more_time),
    "always_post": Remedy(
        "Post even when quiet",
        "It will post a short line when it has nothing to say.",
        lambda spec, _: spec.but(say_nothing_new=True),
    ),
    "to_me": Remedy(
        "Send results to me",
        "Each result will be sent to you.",
        lambda spec, actor: spec.but(destinations=(privately(actor),)),
    ),
}
