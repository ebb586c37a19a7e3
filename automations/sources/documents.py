"""Notebooks, folders and files as a source. `library` does the reading."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from weakref import WeakKeyDictionary

from automations.model.definition.spec import Spec
from automations.model.definition.task import Reference, Task
from automations.model.execution.runs import Run
from automations.model.messaging.card import Row
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.notebooks import documents, notes
from automations.people import access
from automations.sources.kind import PastNews, Stage, TaskSource, notebook_refs, period_words, reads
from automations.sources.library import Library
from automations.sources.lookup import Lookup, unique
from automations.sources.material import Material
from automations.store.context import Service
from automations.store.database import Store
from automations.support.errors import NotFound

MAX_NOTES_REPLAYED = 500  # of one notebook; the replay starts at the oldest of them

# When each workspace was last seen to have no documents at all.
_EMPTY_AT: WeakKeyDictionary[Store, datetime] = WeakKeyDictionary()


class NamedDocuments(TaskSource):
    stage: Stage = "documents"

    def used_by(self, part: Task) -> bool:
        return bool(part.whole_notebooks or part.files or part.folders)

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        for name in part.whole_notebooks:
            with lookup.noting(f"{path}.{'notebook' if name == part.notebook else 'more_notebooks'}"):
                await lookup.notebook(name, receiving=False)
        # Each is sorted by what it turns out to be, because "@plans" does not say whether it is a folder.
        found: dict[str, list[Reference]] = {"files": [], "folders": []}
        for kind in found:
            for reference in getattr(part, kind):
                actual = kind
                with lookup.noting(f"{path}.{kind}"):
                    reference = await _resolved(reference, part, lookup, folder=kind == "folders")
                    actual = "files" if reference.id else "folders"
                found[actual].append(reference)
        return part.but(**{kind: unique(references) for kind, references in found.items()})

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return notebook_refs(part.notebooks, notebooks)

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        which = _new_words(part) if part.only_new else "all its documents"
        changed = f", if changed {period_words(part)}" if part.only_new else ""
        for name in part.whole_notebooks:
            yield reads(f"The {name} notebook: {which}, with other automations' notes")
        yield from (reads(f"The folder {_located(folder)}: {which}") for folder in part.folders)
        yield from (reads(f"The file {_located(file)}{changed}") for file in part.files)

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return task.only_new

    async def past_news(self, service: Service, run: Run, task: Task, since: datetime) -> list[PastNews]:
        notebooks = run.reach.notebooks
        scopes = [(notebooks[folder.notebook or ""].id, folder.name) for folder in task.folders]
        scopes += [(notebooks[name].id, "") for name in task.whole_notebooks]
        found = [await _changes(service, task, scopes, since)]
        for name in task.whole_notebooks:
            readers = await access.readers_of(service, run)
            saved = await notes.newest(service, readers, notebooks[name].id, limit=MAX_NOTES_REPLAYED)
            times = [note.created_at for note in saved if note.automation != run.automation]
            known_from = saved[-1].created_at if len(saved) == MAX_NOTES_REPLAYED else since
            found.append(PastNews("note", times, known_from, task.look_back_hours))
        return found

    async def read(self, material: Material) -> None:
        await Library(material).read_named()


class AnyNotebook(TaskSource):
    """For a task that names nothing to read."""

    stage: Stage = "documents"

    def used_by(self, part: Task) -> bool:
        return part.any_notebook

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        return part

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        return ()  # each run chooses its notebooks by its audience, and records them in its result

    def card_rows(self, part: Task, spec: Spec) -> Iterable[Row]:
        which = _new_words(part) if part.only_new else "passages that bear on the task, if there are any"
        return [reads(f"Any notebook that its readers may see: {which}")]

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return task.only_new or not first  # a later task works on an earlier one's result

    async def past_news(self, service: Service, run: Run, task: Task, since: datetime) -> list[PastNews]:
        if not task.only_new:
            return []
        readers = await access.readers_of(service, run, named=False)
        allowed = await access.open_to(readers, await documents.stocked(service))
        return [await _changes(service, task, [(one.id, "") for one in allowed], since)]

    async def read(self, material: Material) -> None:
        wanted = material.run.task.only_new or not material.follows_silence
        if wanted and await _has_documents(material.service, material.run):
            await Library(material).read_any()


async def _has_documents(service: Service, run: Run) -> bool:
    """Runs due at the same instant share one check for documents."""
    if (empty_at := _EMPTY_AT.get(service.store)) and empty_at > run.due:
        return False
    now = service.clock()
    if not (found := await documents.exist(service)):
        _EMPTY_AT[service.store] = now
    return found


async def _resolved(reference: Reference, task: Task, lookup: Lookup, *, folder: bool) -> Reference:
    service, author, before = lookup.service, lookup.people[0].id, lookup.before
    name, where = f"{reference.name}/" if folder else reference.name, reference.notebook
    if where and before and where in before.reach.notebooks:
        where = before.reach.notebooks[where].id  # its channel may have been renamed
    # An id means nothing in another workspace, and the task's own notebook is the likeliest place.
    guesses = [(reference.id, where)] if reference.id else []
    guesses += [(name, task.notebook)] if task.notebook and not where else []
    for guess, notebook in guesses:
        with suppress(NotFound):
            found = await documents.referenced(service, author, guess, notebook)
            break
    else:
        found = await documents.referenced(service, author, name, where)
    await lookup.notebook(found.notebook.name, receiving=False, known=found.notebook)
    return Reference(name=found.path, notebook=found.notebook.name, id=found.document)


async def _changes(
    service: Service, task: Task, scopes: Sequence[tuple[str, str]], since: datetime
) -> PastNews:
    """When the task's files changed, and the documents in these (notebook, folder) pairs."""
    held = [await documents.get(service, file.id) for file in task.files]
    for id, folder in scopes:
        held += await documents.switched_on(service, id, folder=folder, period=(since, service.clock()))
    times = [
        version.at
        for document in {one.id: one for one in held if one and one.on}.values()
        for before, version in zip((None, *document.versions), document.versions, strict=False)
        if document.image or not (before and before.content == version.content)
    ]
    return PastNews("document", times, since, task.look_back_hours)


def _new_words(task: Task) -> str:
    return f"documents added or changed {period_words(task)}"


def _located(reference: Reference) -> str:
    return f"{reference.name} ({reference.notebook})" if reference.notebook else reference.name
