"""Findings from run to run, and whether a run has anything to tell."""

from datetime import datetime, timedelta

from automations.model.checks.report import MAX_FINDINGS, Finding, Report, Verdict
from automations.support.values import Record

SNOOZE = timedelta(days=7)
MAX_SNOOZED_AWAY = 100  # resolved findings that are remembered because their snooze has not ended


class CheckState(Record, stored_as="watch"):
    """Where a check stands, under its automation's id."""

    told: Verdict = "healthy"  # what its readers believe; silence means Healthy
    findings: tuple[Finding, ...] = ()  # those that are open, and resolved ones that are still snoozed
    datasets: tuple[str, ...] = ()  # what the findings came from, and the circles that they are private to
    private_to: tuple[str, ...] = ()

    @property
    def open(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.state != "resolved"]

    def handled(self, key: str, now: datetime) -> bool:
        """Whether somebody has said that they know about this finding."""
        return any(one.key == key and (one.acknowledged_by or one.snoozed(now)) for one in self.findings)


def carried(
    state: CheckState | None, id: str, datasets: tuple[str, ...], private_to: tuple[str, ...]
) -> CheckState:
    """After an edit, findings follow only into a run that reads their data and is as private as they were."""
    fresh = CheckState(
        id=id, datasets=datasets, private_to=private_to, told=state.told if state else "healthy"
    )
    if state and set(state.datasets) <= set(datasets) and set(state.private_to) <= set(private_to):
        return fresh.but(findings=state.findings)
    return fresh


def reconciled(state: CheckState, report: Report, now: datetime) -> tuple[CheckState, Report]:
    """The report with each finding's state and whether it is news, and what the next run starts from."""
    known = {finding.key: finding for finding in state.findings}
    found = [_continued(finding, known.pop(finding.key, None)) for finding in report.findings]
    absent = [finding.but(evidence=()) for finding in known.values() if finding.state != "resolved"]
    unseen = [] if report.complete else [finding.but(state="open") for finding in absent]
    current = [*found, *unseen][:MAX_FINDINGS]
    resolved = [_resolved(finding) for finding in absent] if report.complete else []

    woken = [one for one in current if one.snoozed_until and not one.snoozed(now)]
    current = [one.but(snoozed_until=None) if one in woken else one for one in current]
    awake = [one for one in current if not one.snoozed(now)]
    changed = report.verdict != state.told and (report.verdict == "healthy" or bool(awake))
    news = changed or bool(woken) or any(one.state == "new" for one in awake)

    gone = [*resolved, *(one for one in known.values() if one.state == "resolved")]
    remembered = [one for one in gone if one.snoozed(now)][:MAX_SNOOZED_AWAY]
    state = state.but(told=report.verdict if news else state.told, findings=(*current, *remembered))
    return state, report.but(findings=(*current, *resolved), news=news)


def _continued(finding: Finding, before: Finding | None) -> Finding:
    if before is None:
        return finding.but(state="new")
    return finding.but(
        state="new" if before.state == "resolved" else "open",
        acknowledged_by=before.acknowledged_by,
        snoozed_until=before.snoozed_until,
        assignee=before.assignee,
    )


def _resolved(finding: Finding) -> Finding:
    """An acknowledgement is of one occurrence, and ends with it. Its detail is no longer true."""
    return finding.but(state="resolved", acknowledged_by=None, detail="")
