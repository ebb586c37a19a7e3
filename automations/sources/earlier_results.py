"""Results as material: this run's earlier tasks, this automation's earlier runs, and other automations' notes."""

from collections.abc import Iterable, Mapping, Sequence

from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.execution.runs import Run
from automations.model.messaging.card import Row
from automations.model.messaging.words import counted, moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Note, Notebook
from automations.runs import earlier
from automations.runs.cards.results import dated_title
from automations.sources.kind import (
    Stage,
    TaskSource,
    reads,
)
from automations.sources.lookup import Lookup
from automations.sources.material import Material, Piece


class EarlierResults(TaskSource):
    stage: Stage = "memory"

    def used_by(self, part: Task) -> bool:
        return bool(part.earlier_runs)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # which results may be used is decided for each, when they are read

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        return [reads(f"Its own last {counted(part.earlier_runs, 'result')}")]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return True

    async def read(self, material: Material) -> None:
        for run in await earlier.runs_before(material.service, material.run, material.run.task.earlier_runs):
            material.sources += run.sources
            source = Cited(kind="note", label=dated_title(run), link=earlier.link_to(run), at=run.due)
            title = f"What this automation already said on {moment(run.due, material.run.zone)}"
            material.recalled.append(Piece(title, _lines(material, source, run.output or "", run)))
        if material.recalled:
            material.readings.add(f"its last {counted(len(material.recalled), 'result')}")


def earlier_tasks(material: Material) -> list[Piece]:
    """A result that cites nothing is handed on as it is."""
    pieces = []
    for number, result in enumerate(material.run.results, 1):
        title = f"The result of task {number}"
        if not result.quiet:
            material.ledger.shown.append(result.text)
            pieces.append(
                Piece(title, material.ledger.restored(result.text, result.cited, title).splitlines())
            )
    return pieces


async def note_pieces(material: Material, notes: Sequence[Note]) -> list[Piece]:
    runs, pieces = await earlier.runs_of(material.service, notes), []
    for note in notes:
        run = runs.get(note.run)
        material.sources += note.sources
        source = Cited(kind="note", label=note.title, link=earlier.link_to(run), at=note.created_at)
        pieces.append(Piece(f"The note {note.title}", _lines(material, source, note.text, run)))
    return pieces


def _lines(material: Material, source: Cited, text: str, run: Run | None) -> list[str]:
    cited = [one for result in (run.results if run else ()) if result.text == text for one in result.cited]
    return material.ledger.marked(source, text, cited)
