"""Carries out a trial. All of a check's Test is shown, since none of it can be opened later."""

import asyncio
import logging
from functools import partial

from agent.check.case import Case
from agent.meter import Meter
from automations.drafts import trials
from automations.model.checks import wording
from automations.model.execution.results import Result
from automations.model.messaging.card import Card
from automations.model.messaging.words import LOCAL_MODEL
from automations.people.charges import Bill
from automations.people.credits import CHAT
from automations.runs.cards import checks as cards
from automations.runs.cards.items import item_row
from automations.store.context import Service
from automations.support.errors import DaybookError, Failure
from jobs import previews
from jobs.running import Agents

log = logging.getLogger(__name__)

ROWS_SHOWN = 10


async def try_out(service: Service, agents: Agents, id: str) -> None:
    if (trial := await trials.take(service, id)) is None:
        return
    run = trial.run.but(
        started_at=service.clock(), local_model=service.catalogue.is_local(trial.run.spec.model)
    )
    case, result, previewed, why = None, None, None, ""
    try:
        if trial.tries > trials.MAX_TRIES:
            raise Failure("Daybook was interrupted each time that it tried. Try again.")
        async with asyncio.timeout(run.limit.total_seconds()):
            if run.spec.check is None:
                previewed = await previews.preview(service, agents.tasks, trial.but(run=run))
            else:
                case = await agents.checks.opened(run, partial(trials.fund, service, trial))
                result = await agents.checks.decided(case, Meter(bill=Bill(service, CHAT, trial.id)))
    except DaybookError as error:
        why = str(error)
    except TimeoutError:
        why = f"It reached the limit of {run.limit.total_seconds():.0f} s."
    except Exception:
        log.exception("The test %s met an unexpected error", trial.id)
        why = "Daybook met an unexpected error. The worker's log has the details."
    if run.spec.check is None:
        run, card = previewed or (run, Card(status=f"There is no preview. {why}"))
        await previews.show(service, trial.but(run=run), card.but(title=f"Preview: {run.spec.name}"))
        return
    card = _card(case, result, why).but(title=f"Test: {run.spec.name}")
    await trials.finish(service, trial, card, charge=bool(result and not result.free))


def _card(case: Case | None, result: Result | None, why: str) -> Card:
    trail = [
        f"**{wording.escaped(wording.step_line(step))}**\n\n"
        + (cards.step_markdown(step, case.evidence.get(step.id), ROWS_SHOWN) if step.sql else "")
        for step in (case.trail if case else ())
        if case
    ]
    footer = ("Nothing was saved.",)
    if not (case and result and result.report):
        return Card(status=f"There is no verdict. {why}", markdown="\n\n".join(trail), footer=footer)
    return Card(
        status=result.report.headline,
        rows=tuple(item_row(finding, case.run.zone) for finding in result.report.findings),
        markdown="\n\n".join([result.report.markdown, "### Trail", *trail]).strip(),
        footer=(*result.gaps, *([LOCAL_MODEL] if result.local_model else []), *footer),
    )
