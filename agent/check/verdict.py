"""Runs a data check. Pinned rules are decided here, and a model is asked only when there is more to find out."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from functools import cached_property, partial

from agent.check import answer as answers
from agent.check.answer import Answer
from agent.check.case import Case
from agent.check.graph import Context, Investigation
from agent.meter import Meter
from agent.models import Models
from agent.styles import styles_of
from automations.checks import check_runs, datasets, refreshing
from automations.model.checks import rules, state, wording
from automations.model.checks.report import Measurement, NoVerdict, Report, Value
from automations.model.execution.results import Result
from automations.model.execution.runs import Run
from automations.model.workspace.datasets import named
from automations.people import access
from automations.runs import running
from automations.store.context import Service
from automations.support.errors import Failure, NotFound

# A tripped rule is a verdict already, so its investigation is given up in time to deliver that.
RESERVE = timedelta(seconds=45)
HOLDS = "Every rule is met, so no model was asked."
LEARNING = "Nothing has needed attention so far. What is usual is known after about two weeks of daily runs."
BLIND = "Nothing was found wrong in the rows that could be seen, but they are not enough to call it Healthy."
HANDLED = "Not investigated again, because it is acknowledged or snoozed."


class CheckAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models

    async def perform(self, run: Run, meter: Meter) -> Result:
        service = self._service
        circles = await access.check_run(service, run)
        run = run.but(reach=run.reach.but(private_to=tuple(dict.fromkeys([*run.reach.private_to, *circles]))))
        case = await self.opened(run, partial(running.fund, service, run))
        try:
            result = await self.decided(case, meter)
        except Failure as failure:
            await check_runs.keep_evidence(service, case.evidence.values())
            raise NoVerdict(failure, tuple(case.trail)) from failure
        await check_runs.keep_evidence(service, case.evidence.values())
        return await check_runs.with_trends(service, run, result.but(private_to=circles), service.clock())

    async def opened(self, run: Run, fund: Callable[[], Awaitable[None]]) -> Case:
        service, check = self._service, run.spec.check
        assert check and run.started_at
        visible = await datasets.listed(service, run.keeper)
        try:
            used = [await refreshing.for_run(service, named(visible, name)) for name in check.datasets]
        except NotFound:
            raise Failure("One of its datasets has been removed.", permanent=True, own=True) from None
        return Case(service, run, check, used, await check_runs.state_of(service, run), fund, run.started_at)

    async def decided(self, case: Case, meter: Meter) -> Result:
        """Stores nothing. Raises `Failure` when there is no verdict."""
        await case.measure()
        values = case.values
        broken = [value for value in values if value.error]
        if any(value.tripped for value in values):
            return await self._tripped(case, meter)
        if _problems(case):
            return _result(
                case, Report(verdict="needs_attention", summary="", markdown=BLIND, complete=False)
            )
        if values and not broken:
            learning = any(value.learning for value in values)
            report = Report(
                verdict="learning" if learning else "healthy",
                summary=rules.summary(values),
                markdown=LEARNING if learning else HOLDS,
            )
            return _result(case, report)
        if case.outage:
            raise case.outage
        why = " ".join(f"The rule “{value.name}” gave no number: {value.error}" for value in broken)
        try:
            answer = await self._investigated(case, meter)
        except Failure as failure:
            failure.args = (f"{why} {failure}".strip(),)
            raise
        if broken and answer.verdict == "healthy":
            raise Failure(
                f"{why} Without it the check cannot be Healthy. Mend the rule or the data.", permanent=True
            )
        await case.probe(answer.evidence)
        if answer.verdict == "healthy" and _problems(case):
            report = Report(verdict="needs_attention", summary="", markdown=BLIND, complete=False)
        else:
            report = Report(
                verdict=answer.verdict,
                summary=answer.summary,
                findings=tuple(answers.findings(answer, case)),
                markdown=answer.report,
            )
        return _result(case, report, asked=True)

    async def _tripped(self, case: Case, meter: Meter) -> Result:
        now, values = self._service.clock(), _by_urgency(case)
        found = [rules.finding(value) for value in values if value.tripped]
        found += [
            rules.overflow(one.judged.values[0], one.judged.rest) for one in case.measured if one.judged.rest
        ]
        leading = min(
            sum(value.tripped and _is_news(case, value) for value in values) or rules.LEADING, rules.LEADING
        )
        report = Report(
            verdict="needs_attention",
            summary=rules.summary(values, leading),
            findings=tuple(found),
            complete=False,
        )
        known = {one.key: one for one in case.state.items}
        handled = {key for key, one in known.items() if one.acknowledged_by or one.snoozed(now)}
        worse = any(state.much_worse(value, known.get(rules.finding_key(value))) for value in values)
        if not worse and all(finding.key in handled for finding in found):
            return _result(case, report, gap=HANDLED)
        try:
            async with asyncio.timeout((case.run.deadline - RESERVE - now).total_seconds()):
                answer = await self._investigated(case, meter)
        except TimeoutError:
            return _result(case, report, gap="Not investigated: the model ran out of time.")
        except Failure as failure:
            return _result(case, report, gap=f"Not investigated: {failure}")
        if answer.verdict == "healthy":
            return _result(
                case, report, gap="The model's report is left out, because it contradicts the rule."
            )
        report = report.but(
            findings=(*found, *answers.findings(answer, case)),
            markdown=f"{wording.escaped(answer.summary)}\n\n{answer.report}".strip(),
            complete=True,
        )
        return _result(case, report, asked=True)

    async def _investigated(self, case: Case, meter: Meter) -> Answer:
        model = self._models.sized(self._service.catalogue.choose(case.run.spec.model))
        await case.fund()
        style = styles_of(model).check
        await style.prepare(case, model)
        return await self._investigation.answer(Context(case, self._models, model, meter, style))

    @cached_property
    def _investigation(self) -> Investigation:
        return Investigation()


def _problems(case: Case) -> list[str]:
    return [one.sentence for one in case.data.values() if one.problem]


def _is_news(case: Case, value: Value) -> bool:
    before = case.open.get(rules.finding_key(value))
    return before is None or state.much_worse(value, before)


def _by_urgency(case: Case) -> list[Value]:
    """What is new or much worse leads, then what was already known, then what is well."""
    return sorted(case.values, key=lambda value: (not value.tripped, not _is_news(case, value)))


def _cleared(case: Case) -> tuple[str, ...]:
    """The open findings that this run would have found again. A rule that is gone takes its own with it."""
    unsure = {rules.rule_key(one.judged.values[0]) for one in case.measured if not one.whole}
    unsure |= {rules.DATA} if len(case.read) < len(case.measured) else set()
    pinned = {rules.rule_key(value) for value in case.values}
    return tuple(
        one.key
        for one in case.state.open
        if (one.rule or one.key in pinned) and (one.rule or one.key) not in unsure
    )


def _points(case: Case) -> tuple[Measurement, ...]:
    """One for each past day that a rule was run for, and this run's."""
    points: dict[datetime, dict[str, float | None]] = {}
    for one in case.measured:
        for at, numbers in [*((day.at, day.values) for day in one.past), (case.run.due, one.judged.numbers)]:
            points.setdefault(at, {}).update(numbers)
    return tuple(Measurement(at=at, values=points[at]) for at in sorted(points))


def _result(case: Case, report: Report, *, asked: bool = False, gap: str = "") -> Result:
    broken = [value for value in case.values if value.error]
    report = report.but(
        summary=" ".join([*_problems(case)[: rules.LEADING], report.summary]).strip(),
        findings=(*case.data_findings(), *report.findings),
        trail=tuple(case.trail),
        values=tuple(_by_urgency(case)),
        data=tuple(case.data.values()),
        complete=report.complete and not broken,
        cleared=_cleared(case),
        points=_points(case),
    )
    return Result(
        report=report,
        attention=report.summary if report.verdict == "needs_attention" else None,
        read=(f"the datasets {', '.join(case.check.datasets)}",),
        gaps=(*map(rules.sentence, broken), *filter(None, [gap])),
        free=not asked,
        local_model=asked and case.run.local_model,
    )
