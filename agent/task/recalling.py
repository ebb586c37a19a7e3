"""Results as material: this run's earlier tasks, this automation's earlier runs, and other automations' notes."""

from collections.abc import Sequence

from agent.task.material import Piece, Work
from automations.model.execution.evidence import Cited
from automations.model.execution.runs import Run
from automations.model.messaging.words import counted, moment
from automations.model.workspace.notebooks import Note
from automations.runs import earlier
from automations.runs.cards.results import dated_title


def earlier_tasks(work: Work) -> list[Piece]:
    """A result that cites nothing is handed on as it is."""
    pieces = []
    for number, result in enumerate(work.run.results, 1):
        title = f"The result of task {number}"
        if not result.quiet:
            work.ledger.shown.append(result.text)
            pieces.append(Piece(title, work.ledger.restored(result.text, result.cited, title).splitlines()))
    return pieces


async def earlier_runs(work: Work) -> list[Piece]:
    pieces = []
    for run in await earlier.runs_before(work.service, work.run, work.run.task.earlier_runs):
        work.notebooks += [id for result in run.results for id in result.notebooks]
        source = Cited(kind="note", label=dated_title(run), link=earlier.link_to(run), at=run.due)
        title = f"What this automation already said on {moment(run.due, work.run.zone)}"
        pieces.append(Piece(title, _lines(work, source, run.output or "", run)))
    if pieces:
        work.evidence.read.append(f"its last {counted(len(pieces), 'result')}")
    return pieces


async def note_pieces(work: Work, notes: Sequence[Note]) -> list[Piece]:
    runs, pieces = await earlier.runs_of(work.service, notes), []
    for note in notes:
        run = runs.get(note.run)
        source = Cited(kind="note", label=note.title, link=earlier.link_to(run), at=note.created_at)
        pieces.append(Piece(f"The note {note.title}", _lines(work, source, note.text, run)))
    return pieces


def _lines(work: Work, source: Cited, text: str, run: Run | None) -> list[str]:
    cited = [one for result in (run.results if run else ()) if result.text == text for one in result.cited]
    return work.ledger.marked(source, text, cited)
