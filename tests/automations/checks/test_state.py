from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.checks.report import Report
from automations.model.checks.state import reconciled
from automations.model.items.carrying import list_for
from automations.model.items.item import SNOOZE, Item, ItemList
from automations.model.workspace.audiences import Reach, SourceRef

NOW = datetime(2027, 1, 4, tzinfo=UTC)


def report(keys, **more):
    findings = tuple(Item(key=key, title=key) for key in sorted(keys))
    return Report(verdict="needs_attention" if keys else "healthy", summary="-", findings=findings, **more)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.sampled_from("abc")), max_size=8))
def test_news_is_exactly_a_new_finding_or_a_recovery(runs):
    check_state, before = ItemList(id="x"), set()
    for keys in runs:
        check_state, told = reconciled(check_state, report(keys), NOW)
        states = {one.key: one.state for one in told.findings}
        assert states == {
            k: "resolved" if k not in keys else "open" if k in before else "new" for k in keys | before
        }
        assert told.news == bool(keys - before or (before and not keys))
        before = keys


def test_a_snooze_hides_no_change_of_verdict_and_its_end_is_told_once():
    check_state, _ = reconciled(ItemList(id="x"), report("a"), NOW)
    check_state = check_state.but(items=(check_state.items[0].but(snoozed_until=NOW + SNOOZE),))
    news = []
    for day, keys in [(1, ""), (2, "a"), (3, ""), (4, "a"), (5, "a"), (8, "a"), (9, "a"), (10, "")]:
        check_state, told = reconciled(check_state, report(keys), NOW + timedelta(days=day))
        news.append(told.news)
    assert news == [True, True, True, True, False, True, False, True]


def test_a_run_that_did_not_look_resolves_nothing():
    check_state, _ = reconciled(ItemList(id="x"), report("ab"), NOW)
    _, told = reconciled(check_state, report("a", complete=False), NOW)
    assert [one.state for one in told.findings] == ["open", "open"]


def test_findings_from_private_data_do_not_follow_a_check_that_is_made_public():
    reach = Reach(sources=(SourceRef(kind="dataset", id="pay"),), private_to=("G1",))
    private = list_for(None, "x", reach, "U1").but(items=report("a").findings)
    assert list_for(private, "x", reach, "U1").items
    assert not list_for(private, "x", reach.but(private_to=()), "U1").items
    assert not list_for(private, "x", reach.but(sources=()), "U1").items
