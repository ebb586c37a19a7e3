"""The run's state machine, under any order of events."""

from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution import progress as p
from automations.model.execution.results import Result, Usage
from automations.model.execution.runs import Hold, Run
from automations.model.workspace.audiences import Reach
from automations.support.errors import Failure

START = datetime(2027, 1, 4, 9, tzinfo=UTC)
USED = Usage(model_calls=1)
ONWARD = [p.Claimed("token"), p.Began(Hold(credits=5, month="2027-01")), p.Done(Result(text="Hi."), USED)]
SETBACKS = [
    p.Done(Result(quiet=True), USED),
    p.Done(Result(text="Hi.", attention="Look."), USED),
    p.Erred(Failure("Down."), USED),
    p.Erred(Failure("Wait.", retry_after=30), USED),
    p.RanOut(USED, whole_run=False),
    p.HandedBack(USED),
    p.Acted(),
    p.Funded(Hold(credits=1, month="2027-01")),
    p.Checked(),
]
ENDINGS = [
    p.Barred(Failure("No.", permanent=True)),
    p.Erred(Failure("Gone.", permanent=True), USED),
    p.RanOut(USED, whole_run=True),
    p.Cancelled("Stop."),
]
STEPS = st.tuples(
    st.sampled_from(ONWARD * 8 + SETBACKS * 2 + ENDINGS), st.sampled_from([0, 1, 5] * 10 + [4_000])
)


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(tasks=st.integers(1, 3), retries=st.integers(0, 2), steps=st.lists(STEPS, min_size=15, max_size=40))
def test_credits_are_conserved_and_a_finished_run_never_changes(tasks, retries, steps):
    spec = Spec(name="A", tasks=(Task(instruction="Go.", save_to="N"),) * tasks, max_retries=retries)
    fields = {"id": "a-1", "automation": "a", "version": 1, "keeper": "k", "timezone": "UTC"}
    run = Run(**fields, spec=spec, reach=Reach(), trigger="schedule", due=START, ready_at=START)
    now, effects = START, []

    for event, seconds in [*steps, (p.Checked(), 4_000)]:
        now += timedelta(seconds=seconds)
        before, (run, new) = run, p.advance(run, event, now)
        effects += new

        assert not before.finished or (run is before and not new)
        settled = [effect for effect in effects if isinstance(effect, p.Settle)]
        reserved = sum(effect.hold.credits for effect in effects if isinstance(effect, p.Reserve))
        assert reserved - sum(one.hold.credits for one in settled) == (run.hold.credits if run.hold else 0)
        assert sum(one.hold.credits for one in settled if one.charge) == run.credits
        assert run.results[: len(before.results)] == before.results
        if before.tasks and before.tasks[-1].acted:
            assert len(run.tasks[len(before.tasks) - 1].attempts) <= len(before.tasks[-1].attempts)

    assert (run.finished, run.hold, run.token, effects.count(p.Ended())) == (True, None, None, 1)
    noted = [effect.task for effect in effects if isinstance(effect, p.SaveNote)]
    assert noted == [number for number, result in enumerate(run.results) if not result.quiet]
    assert (run.status in ("succeeded", "needs_attention")) == (len(run.results) == tasks)
    for task in run.tasks:
        assert all(attempt.ended_at for attempt in task.attempts)
        assert sum(not attempt.interrupted for attempt in task.attempts) <= retries + 1
    assert Run.model_validate_json(run.model_dump_json()) == run
