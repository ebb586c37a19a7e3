"""Runs a data check. Pinned rules are decided here, and a model is asked only when there is more to find out."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import timedelta
from functools import cached_property, partial

from agent.check import answer as answers
from agent.check.answer import Answer
from agent.check.case import Case
from agent.check.graph import Context, Investigation
from agent.meter import Meter
from agent.models import Models
from agent.styles import styles_of
from automations.checks import check_runs, datasets
from automations.model.checks import rules, wording
from automations.model.checks.report import MAX_FINDINGS, NoVerdict, Report
from automations.model.execution.runs import Result, Run
from automations.model.workspace.datasets import named
from automations.people import access
from automations.runs import running
from automations.store.context import Service
from automations.support.errors import Failure, NotFound

# A tripped rule is a verdict already, so its investigation is given up in time to deliver that.
RESERVE = timedelta(seconds=45)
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
            used = [named(visible, name) for name in check.datasets]
        except NotFound:
            raise Failure("One of its datasets has been removed.", permanent=True, own=True) from None
        return Case(service, run, check, used, await check_runs.state_of(service, run), fund, run.started_at)

    async def decided(self, case: Case, meter: Meter) -> Result:
        """Stores nothing. Raises `Failure` when there is no verdict."""
        for rule in case.check.rules:
            await case.measure(rule)
        broken = [value for value in case.values if value.number is None]
        if any(value.tripped for value in case.values):
            return await self._tripped(case, meter)
        if case.values and not broken:
            summary = rules.summary(case.values)
            about = "Every pinned rule holds. Code decided this, and no model was asked."
            return _result(case, Report(verdict="healthy", summary=summary, markdown=about))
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
        report = Report(
            verdict=answer.verdict,
            summary=answer.summary,
            findings=tuple(answers.findings(answer, case)),
            markdown=answer.report,
        )
        return _result(case, report, asked=True)

    async def _tripped(self, case: Case, meter: Meter) -> Result:
        found = [rules.finding(value) for value in case.values if value.tripped]
        summary, now = rules.summary(case.values), self._service.clock()
        report = Report(verdict="needs_attention", summary=summary, findings=tuple(found), complete=False)
        if all(case.state.handled(finding.key, now) for finding in found):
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
            findings=(*found, *answers.findings(answer, case))[:MAX_FINDINGS],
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


def _result(case: Case, report: Report, *, asked: bool = False, gap: str = "") -> Result:
    broken = [value for value in case.values if value.number is None]
    report = report.but(
        trail=tuple(case.trail), values=tuple(case.values), complete=report.complete and not broken
    )
    return Result(
        report=report,
        attention=report.summary if report.verdict == "needs_attention" else None,
        read=(f"the datasets {', '.join(case.check.datasets)}",),
        gaps=(*map(rules.sentence, broken), *filter(None, [gap])),
        free=not asked,
        local_model=asked and case.run.local_model,
    )
