"""After a check has run: opening its evidence, and rendering its PDF."""

from dataclasses import dataclass

from automations.checks import check_runs, templates
from automations.checks.reports import printing
from automations.model.checks import wording
from automations.model.checks.report import EVIDENCE_KEPT, EXPIRED, Evidence, Step
from automations.model.execution.results import File
from automations.model.execution.runs import Pdf, Run
from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, privately
from automations.model.workspace.datasets import slug
from automations.people import members
from automations.runs import archive, browsing, history
from automations.runs.cards.checks import pdf_card
from automations.store import outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid, NotFound


@dataclass(frozen=True)
class Opened:
    run: Run
    step: Step
    evidence: Evidence | None  # None if the query failed, or its rows have expired

    @property
    def file_name(self) -> str:
        return f"{_stem(self.run)}-{self.step.id}.csv"

    def csv(self) -> bytes:
        if self.evidence is None:
            raise NotFound(f"{self.step.id} failed, so it has no rows." if self.step.error else EXPIRED)
        return wording.spreadsheet(self.evidence)


async def opened(service: Service, actor: str, id: str, step_id: str) -> Opened:
    run = await browsing.run(service, actor, id)
    queries = {step.id: step for step in run.trail if step.sql}
    if (step := queries.get(step_id.upper())) is None:
        raise NotFound(f"That run has no query {step_id}. It has: {', '.join(queries) or 'none'}.")
    return Opened(run, step, (await evidence_of(service, run, [step])).get(step.evidence or ""))


async def evidence_of(service: Service, run: Run, steps: list[Step]) -> dict[str, Evidence]:
    """The run's evidence that has not expired, by its id. The caller has checked access."""
    if service.clock() >= (run.ended_at or run.due) + EVIDENCE_KEPT:
        return {}
    found = await service.store.get_many(Evidence, [step.evidence for step in steps if step.evidence])
    return {one.id: one for one in found}


async def send_csv(service: Service, actor: str, id: str, step_id: str) -> Card:
    """Answers a card's CSV button in the terminal. In Slack the button is answered with the file itself."""
    step = (found := await opened(service, actor, id, step_id)).step
    found.csv()
    return Card(status=f"To save it: daybook evidence {id} {step.id} --csv {found.file_name}")


async def render(service: Service, actor: str, id: str) -> Run:
    """Render a run's PDF, unless it has one, and post it. A failure is kept in `pdf.error`, not raised."""
    run = await browsing.find_run(service, await members.allowed(service, actor, "run"), id)
    if not (run.report and run.spec.check):
        raise Invalid("Only a data check's run that reached a verdict has a report to render.")
    if not run.spec.check.template:
        raise Invalid('That run had no report template. Give the check one, such as "default".')
    made = run.pdf if run.pdf and run.pdf.files else await _rendered(service, run, run.spec.check.template)

    async def work(tx: Transaction) -> Run:
        live = await tx.get(Run, id)
        current = live or await archive.find(service, id)
        if current is None:
            history.discard(tx, made.files)
            return run.but(pdf=Pdf(error="Its automation has been deleted."))
        if current.pdf and current.pdf.files:
            history.discard(tx, set(made.files) - set(current.pdf.files))
            places = [privately(actor)] if run.pdf == current.pdf else []  # else it was a double click
        else:
            tx.put(current := current.but(pdf=made))
            if live is None:
                archive.put_away(tx, current)
            # A delivery to a thread is checked against its run, which has to be in Redis for that.
            places = ((current.threads if live else []) or [privately(actor)]) if made.files else []
        for place in places:
            if place in current.threads:
                outbox.post(tx, place, pdf_card(current), run=id)
            elif actor != OPERATOR:
                outbox.post(tx, place, pdf_card(current))
        return current

    return await service.transact(work)


async def press_render(service: Service, actor: str, id: str) -> Card:
    run = await render(service, actor, id)
    if run.pdf and run.pdf.error:
        return pdf_card(run)
    if actor == OPERATOR:
        return Card(status=f"The PDF is ready. To save it: daybook pdf {id}")
    return Card(status="The PDF is on its way: to the post's thread the first time, and otherwise to you.")


async def _rendered(service: Service, run: Run, template: str) -> Pdf:
    assert run.report
    evidence = await evidence_of(service, run, list(run.trail))
    report = printing.printable(run, run.report, evidence, await check_runs.measurements(service, run))
    files: list[File] = []
    try:
        rendered = await templates.render(service, report, template)
        pages = {f"{_stem(run)}-page-{number}.png": page for number, page in enumerate(rendered.pages, 1)}
        for name, data in {f"{_stem(run)}.pdf": rendered.pdf, **pages}.items():
            files.append(await check_runs.keep_file(service, run, name, data))
    except (Failure, NotFound) as error:
        await service.store.write(lambda tx: history.discard(tx, files))
        return Pdf(error=str(error))
    return Pdf(files=tuple(files))


def _stem(run: Run) -> str:
    return f"{slug(run.spec.name)}-{run.due.astimezone(run.zone).date().isoformat()}"
