from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.definition.parsing import read_spec
from automations.model.execution.results import Result
from automations.model.execution.runs import Run, TaskRun
from automations.model.items import tracking
from automations.model.items.item import Item, ItemList, Settled
from automations.model.items.update import Update
from automations.model.workspace.audiences import Reach

START = datetime(2027, 1, 4, tzinfo=UTC)
# For each run: the hours since the last, how many items it opens, and which keys it settles.
RUNS = st.lists(
    st.tuples(st.sampled_from([1, 3, 24]), st.integers(0, 2), st.sets(st.integers(1, 8))), max_size=10
)


def concluded(kept, at, update, **task):
    spec = read_spec({"name": "x", "tasks": [{"instruction": "x", **task}]}, zone="UTC", now=START).spec
    run = Run(
        id="x-1",
        automation="x",
        version=1,
        spec=spec,
        reach=Reach(),
        keeper="U1",
        timezone="UTC",
        trigger="schedule",
        due=at,
        tasks=(TaskRun(attempts=()),),
    )
    return tracking.concluded(kept, run, Result(quiet=True, update=update))


@settings(max_examples=80, derandomize=True, deadline=None)
@given(RUNS, st.sampled_from([None, 120]))
def test_an_item_is_raised_escalated_and_reported_settled_once_each_and_never_lost(runs, wait):
    kept, now, since, said = ItemList(id="x"), START, {}, []
    for hours, opened, settled in runs:
        now += timedelta(hours=hours)
        keys = {str(key) for key in settled} & since.keys()
        found = tuple(Item(key="", title=f"{now} {n}", since=now) for n in range(opened))
        since = {key: at for key, at in since.items() if key not in keys}
        since |= {str(kept.last_key + 1 + n): now for n in range(opened)}
        update = Update(opened=found, settled=dict.fromkeys(keys, Settled(at=now)), judged=True)

        kept, result = concluded(kept, now, update, raise_after_minutes=wait, escalate_after_minutes=600)

        waited = {key: (now - at) / timedelta(minutes=1) for key, at in since.items()}
        said += [(one.key, one.state) for one in result.items if one.state != "open"]
        said += [(one.key, "escalated") for one in result.items if one.escalated_at == now]
        assert {one.key for one in kept.open} == since.keys()
        assert len(said) == len(set(said))
        assert {key for key in since if (key, "new") in said} == {
            k for k in since if waited[k] >= (wait or 0)
        }
        assert {key for key in since if (key, "escalated") in said} == {k for k in since if waited[k] >= 600}
        if not result.quiet or (hours == 24 and not wait):
            assert {one.key for one in result.items if one.is_open} == {
                k for k in since if (k, "new") in said
            }


def test_past_the_limit_the_oldest_are_dropped_and_the_post_says_so():
    def opening(count, at):
        return Update(opened=tuple(Item(key="", title=f"{at} {n}", since=at) for n in range(count)))

    kept, _ = concluded(ItemList(id="x"), START, opening(tracking.MAX_OPEN, START), track="x")
    later = START + timedelta(days=1)

    kept, result = concluded(kept, later, opening(2, later), track="x")

    assert [one.key for one in kept.open] == [str(key) for key in range(3, tracking.MAX_OPEN + 3)]
    assert result.text.count("no longer followed") == 2
