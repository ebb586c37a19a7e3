"""A task's documents: the notebook, folders and files that it names, or a search of any notebook."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import count

from automations.connections import rereading
from automations.model.definition.task import Reference
from automations.model.execution.evidence import Cited
from automations.model.execution.runs import MAX_TOKENS
from automations.model.execution.tools import Arguments, Tool, takes, text_of
from automations.model.messaging.words import counted
from automations.model.workspace.documents import Document
from automations.model.workspace.notebooks import Note, Notebook
from automations.notebooks import documents, notes, searching
from automations.people import access
from automations.sources.changes import CHANGES, changes
from automations.sources.earlier_results import note_pieces
from automations.sources.material import Material, Piece, tokens
from automations.support.errors import Failure, NotFound

MAX_IMAGES = 20  # each is a model call
IMAGE_TRIED_FOR = timedelta(days=8)  # by later runs, of which a weekly automation then has one
NOTES_A_PAGE = 200
MAX_FILES_NAMED = 3  # in the evidence of a search


def _image_key(image: Document) -> str:
    """Its name among the sources that a run is behind on."""
    return f"image {image.id}"


class Library:
    def __init__(self, material: Material) -> None:
        self._material = material
        self._task = material.run.task
        self._named = self._words = self._when = ""
        self._period: tuple[datetime, datetime] | None = None
        self._seen: set[str] = set()
        self._owed: list[Document] = []  # images that earlier runs could not describe
        self._images = self._tokens = 0

    def _begin_on(self, named: str, *, refreshed: bool = False) -> None:
        """Set the period for one thing that the task names.

        Each has its own, in case earlier runs could not read it.
        """
        material, run = self._material, self._material.run
        self._named = named
        self._period = None
        if self._task.only_new:
            since, until = material.period_of(named)
            if not self._task.look_back_hours:
                # A change is dated when it is found, which is after the due time. So this period runs on
                # until now, and the next one starts there.
                since = run.behind.get(named, since)
                until = max(since, material.service.clock() if refreshed else until)
                if until > run.due:
                    material.behind[named] = until
            elif refreshed:
                until = material.service.clock()
            self._period = (since, until)
        self._words = self._material.words(self._period) if self._period else ""
        self._when = f" added or changed {self._words}" if self._period else ""

    async def _refresh(self, named: str, held: Sequence[Document]) -> None:
        """Read again the documents that came from an address or a disk, and set their period."""
        material, readings = self._material, self._material.readings
        found = await rereading.reread(material.service, held, material.run.due)
        self._begin_on(named, refreshed=any(map(rereading.is_followed, held)))
        self._owed = [one for one in held if one.image and _image_key(one) in material.run.behind]
        if self._task.any_notebook and not self._task.only_new:
            return  # a search claims nothing about what it did not find
        faults = [stale for stale in found if stale.is_fault]
        for stale in faults:
            why = f"{stale.why} The version that was last read is kept."
            readings.miss(f"the latest of {stale.name}", Failure(why, permanent=True))
            material.fall_behind(f"latest {stale.document}")
        readings.grounded |= 0 < len(faults) < len(held)  # so one dead address does not fail the rest
        if others := [f"{one.name} ({one.why.rstrip('.')})" for one in found if not one.is_fault]:
            more = f" and {len(others) - MAX_FILES_NAMED} more" if len(others) > MAX_FILES_NAMED else ""
            readings.fell_short(f"no newer version of {', '.join(others[:MAX_FILES_NAMED])}{more}")

    async def read_named(self) -> None:
        task, notebooks = self._task, self._material.run.reach.notebooks
        service = self._material.service
        for file in task.files:
            held = await documents.get(service, file.id)
            await self._refresh(file.id, [held] if held and held.on else [])
            await self._file(file)
        for folder in task.folders:
            notebook = notebooks[folder.notebook or ""]
            inside = await documents.switched_on(service, notebook.id, folder=folder.name)
            await self._refresh(f"{notebook.id}/{folder.name}", inside)
            await self._folder(notebook, folder.name)
        for name in task.whole_notebooks:
            id = notebooks[name].id
            await self._refresh(f"{id}/", await documents.switched_on(service, id))
            await self._notebook(name, notebooks[name])

    async def read_any(self) -> None:
        """What is new in, or bears on the task from, every notebook that all of its audience may see."""
        material = self._material
        readers = await access.readers_of(material.service, material.run, named=False)
        allowed = {
            one.id: one for one in await access.open_to(readers, await documents.stocked(material.service))
        }
        if not allowed:
            return
        await self._refresh(
            "", [one for id in allowed for one in await documents.switched_on(material.service, id)]
        )
        if self._period:
            found = 0
            for id in allowed:
                if new := await self._documents(await self._held(id)):
                    await self._draw_on(allowed[id], readers)
                    found += new
            material.readings.add(
                f"{counted(found, 'document')} in any notebook{self._when}", counted(found, "document")
            )
            return

        async def search_documents(arguments: Arguments) -> str:
            pieces = await self._search(text_of(arguments, "query"), allowed, readers)
            return (
                "\n\n".join("\n".join([f"{one.title}:", *one.lines]) for one in pieces)
                or "Nothing was found."
            )

        if not material.run.results:  # a later task usually works on an earlier one's result
            material.pieces += await self._search(self._task.instruction, allowed, readers)
        material.tools.append(
            Tool("search_documents", "Search the team's documents.", takes("query"), search_documents)
        )

    async def _search(self, query: str, allowed: dict[str, Notebook], readers: access.Readers) -> list[Piece]:
        material = self._material
        hits = await searching.passages(
            material.service,
            readers,
            query,
            list(allowed),
            material.passages,
            without_automation=material.run.automation,
        )
        for hit in hits:
            await self._draw_on(allowed[hit.notebook], readers)
            material.sources += hit.sources
        # Passages that a search happened to find do not make up for a page or a connector that could not be
        # read.
        material.readings.grounded |= bool(hits) and self._task.needs_search
        if names := list(dict.fromkeys(hit.source for hit in hits)):
            more = f" and {len(names) - MAX_FILES_NAMED} more" if len(names) > MAX_FILES_NAMED else ""
            what = counted(len(hits), "passage")
            material.readings.got("", f"{what} of {', '.join(names[:MAX_FILES_NAMED])}{more}", what)
        return [
            Piece(
                f"A passage of {hit.source}, which may not be relevant",
                material.ledger.marked(
                    Cited(kind="note" if hit.kind == "note" else "passage", label=hit.source, link=hit.url),
                    hit.text,
                    () if hit.kind == "note" else None,
                ),
            )
            for hit in hits
        ]

    async def _draw_on(self, notebook: Notebook, readers: access.Readers) -> None:
        self._material.sources.append(notebook.ref)
        audiences = await readers.sight.audiences(notebook.ref)
        self._material.readings.circles += [one.circle for one in audiences if one.private]

    async def _notebook(self, name: str, notebook: Notebook) -> None:
        material = self._material
        try:
            await notes.notebook(material.service, material.run.keeper, notebook.id)
        except NotFound:
            # A channel's or a person's is only empty, and so is one that this automation will start.
            if notebook.kind == "shared" and all(t.save_to != name for t in material.run.spec.tasks):
                self._gone(f"the {notebook.name} notebook", "It does not exist.")
                return
            saved = 0
        else:
            saved = await self._notes(notebook)
        held = await self._documents(await self._held(notebook.id))
        what = counted(held, "document") + (f" and {counted(saved, 'note')}" if saved else "")
        material.readings.add(f"{what} in the {notebook.name} notebook{self._when}", what)

    async def _notes(self, notebook: Notebook) -> int:
        """Other automations' notes, oldest first. Its own would only feed it its own words."""
        material, found = self._material, list[Note]()
        since, until = self._period or (None, None)
        readers = await access.readers_of(material.service, material.run)
        for offset in count(0, NOTES_A_PAGE):
            page = await notes.newest(
                material.service, readers, notebook.id, offset=offset, limit=NOTES_A_PAGE
            )
            page = [note for note in page if not since or note.created_at > since]
            for note in page:
                if note.automation != material.run.automation and not (until and note.created_at > until):
                    self._count(note.text)
                    found.append(note)
            if len(page) < NOTES_A_PAGE:
                break
        for piece in await note_pieces(material, found[::-1]):
            material.add(piece.title, piece.lines)
        return len(found)

    async def _folder(self, notebook: Notebook, folder: str) -> None:
        service = self._material.service
        held = await documents.switched_on(service, notebook.id, folder=folder)
        if not held:
            self._gone(f"the folder {folder}", "It has been removed, or all its files are switched off.")
            return
        if self._period:
            held = await self._held(notebook.id, folder)
        read = await self._documents(held)
        what = counted(read, "document")
        self._material.readings.add(f"{what} in the folder {folder}{self._when}", what)

    async def _file(self, file: Reference) -> None:
        source = await documents.get(self._material.service, file.id)
        if source is None or not source.on:
            self._gone(file.name, "It is switched off." if source else "It has been removed.")
            return
        if self._period:
            source = source.as_of(self._period[1])
        if source and await self._documents([source]):
            self._material.readings.add(source.path, source.name)
        elif self._period:
            self._material.readings.add(f"{file.name}, unchanged {self._words}", file.name)

    async def _held(self, notebook_id: str, folder: str = "") -> list[Document]:
        """The period's documents, and then the images that are owed from before it."""
        service = self._material.service
        found = await documents.switched_on(service, notebook_id, folder=folder, period=self._period)
        return [*found, *(one for one in self._owed if one.notebook == notebook_id)]

    def _is_old(self, source: Document) -> bool:
        return self._period is not None and source.version.at <= self._period[0]

    async def _documents(self, held: Sequence[Document]) -> int:
        """How many of these were read and had something to give."""
        found = 0
        for source in held:
            owed = source.image and _image_key(source) in self._material.run.behind
            if source.id in self._seen or (self._is_old(source) and not owed):
                continue
            self._seen.add(source.id)
            try:
                found += await (self._image(source) if source.image else self._text(source))
            except NotFound as error:
                self._gone(source.path, str(error))
        return found

    async def _text(self, source: Document) -> bool:
        service = self._material.service
        text = await documents.text(service, source)
        before = await documents.previous_text(service, source, self._period[0]) if self._period else None
        if before is None:
            self._add(f"The {'new ' if self._period else ''}document {source.path}", source, text)
            return True
        if changed := await changes(before, text):
            self._add(f"What changed in {source.path} ({CHANGES})", source, changed)
        return bool(changed)

    async def _image(self, source: Document) -> bool:
        material = self._material
        self._images += 1
        try:
            if self._images > MAX_IMAGES:
                raise Failure(f"A task reads up to {MAX_IMAGES} images.", permanent=True, own=True)
            seen = await material.describe_image(await documents.original(material.service, source))
        except Failure as failure:
            if not failure.permanent:
                raise
            if not self._is_old(source):  # it is named once, so that a bad image cannot fail every later run
                material.readings.miss(f"the image {source.path}", failure)
            untried = self._images > MAX_IMAGES
            if self._period and (untried or material.run.due - source.version.at < IMAGE_TRIED_FOR):
                material.behind[_image_key(source)] = source.version.at
            return False
        self._add(f"A description of the image {source.path}", source, seen)
        return True

    def _add(self, title: str, source: Document, text: str) -> None:
        self._count(text)
        cited = Cited(kind="passage", label=source.path, link=source.origin, at=source.version.at)
        cited = cited if source.origin.startswith(("http://", "https://")) else cited.but(link=None)
        self._material.add(title, self._material.ledger.marked(cited, text))

    def _count(self, text: str) -> None:
        self._tokens += tokens(text)
        if self._tokens > MAX_TOKENS:  # refuse now, before holding more of it or paying to read any
            raise Failure(
                f"Its documents come to more than the limit of {MAX_TOKENS:,} tokens for one run. Name a folder "
                "or some files, read only what is new, or name no notebook so that they are searched.",
                permanent=True,
                own=True,
            )

    def _gone(self, what: str, why: str) -> None:
        self._material.readings.miss(what, Failure(why, permanent=True, own=True))
        if self._period:
            self._material.fall_behind(self._named)
