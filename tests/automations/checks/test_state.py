from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from automations.model.checks.report import Finding, Report
from automations.model.checks.state import SNOOZE, CheckState, carried, reconciled

NOW = datetime(2027, 1, 4, tzinfo=UTC)


def report(keys, **more):
    findings = tuple(Finding(key=key, title=key) for key in sorted(keys))
    return Report(verdict="needs_attention" if keys else "healthy", summary="-", findings=findings, **more)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sets(st.sampled_from("abc")), max_size=8))
def test_news_is_exactly_a_new_finding_or_a_recovery(runs):
    check_state, before = CheckState(id="x"), set()
    for keys in runs:
        check_state, told = reconciled(check_state, report(keys), NOW)
        states = {one.key: one.state for one in told.findings}
        assert states == {
            k: "resolved" if k not in keys else "open" if k in before else "new" for k in keys | before
        }
        assert told.news == bool(keys - before or (before and not keys))
        before = keys


def test_a_snoozed_finding_may_flap_in_silence_and_is_told_once_when_the_snooze_ends():
    check_state, _ = reconciled(CheckState(id="x"), report("a"), NOW)
    check_state = check_state.but(findings=(check_state.findings[0].but(snoozed_until=NOW + SNOOZE),))
    news = []
    for day, keys in [(1, ""), (2, "a"), (3, ""), (4, "a"), (8, "a"), (9, "a"), (10, "")]:
        check_state, told = reconciled(check_state, report(keys), NOW + timedelta(days=day))
        news.append(told.news)
    assert news == [True, False, False, False, True, False, True]


def test_a_run_that_did_not_look_resolves_nothing():
    check_state, _ = reconciled(CheckState(id="x"), report("ab"), NOW)
    _, told = reconciled(check_state, report("a", complete=False), NOW)
    assert [one.state for one in told.findings] == ["open", "open"]


def test_findings_from_private_data_do_not_follow_a_check_that_is_made_public():
    private = CheckState(id="x", findings=report("a").findings, datasets=("pay",), private_to=("G1",))
    assert carried(private, "x", ("pay",), ("G1",)).findings
    assert not carried(private, "x", ("pay",), ()).findings
