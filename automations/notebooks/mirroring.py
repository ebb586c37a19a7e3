"""Mirroring a channel's notes to a canvas.

Saving a note in a channel's notebook puts a delivery in the outbox. Sending it rewrites the whole canvas from
the stored notes, so one that is late or doubled does no harm, and none can fail a run.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol, cast

from automations.model.messaging.card import Card
from automations.model.messaging.places import OPERATOR, Place, privately
from automations.model.workspace.notebooks import Mirror, Note, Notebook
from automations.model.workspace.sources import SourceRef
from automations.notebooks import notes, old_notes, removing
from automations.people import access, members
from automations.runs import noting
from automations.store import indexes, layout, note_index, outbox
from automations.store.context import Service
from automations.store.transaction import Transaction
from automations.support.errors import Failure, Invalid, NotFound
from automations.support.waiting import BACKGROUND, on_behalf_of

MAX_NOTES = 50  # the newest; a canvas is one page
SWEEP_SECONDS = 60  # Slack has no dependable event for a change of audience


class Canvases(Protocol):
    """What the messenger for canvases can do besides sending."""

    async def create(self, channel: str, title: str) -> str: ...

    async def protect(self, canvas: str, channel: str) -> None:
        """Let the channel only read it, where Slack allows that, so that nobody makes an edit that would be lost."""

    async def show(self, canvas: str, notes: Sequence[Note]) -> None:
        """Replace what it holds. `NotFound` if it was deleted."""


async def switch(service: Service, actor: str, name: str, *, on: bool) -> None:
    """Switching it on writes the canvas at once, so that a plan without canvases is heard of now."""
    notebook = await notes.writable(service, actor, name)
    if notebook.kind != "channel":
        raise Invalid('Only a channel\'s notebook can be mirrored. Name one, such as "#support".')
    mirror = await service.store.get(Mirror, notebook.id)
    if on:
        await _require_insiders(service, notebook.id)
        if not await access.in_circles(service, await members.member(service, actor), [notebook.id]):
            raise Invalid(f"You are not in {notebook.name}, so cannot add a canvas to it. Join it first.")
        canvases = cast(Canvases, service.messengers["canvas"])
        if mirror is None or not await _shown(service, canvases, mirror):
            canvas = await canvases.create(notebook.id, f"Notes of {notebook.name}")
            mirror = Mirror(id=notebook.id, canvas=canvas, by=actor)

    async def work(tx: Transaction) -> None:
        if mirror:
            tx.put(notebook)
            tx.put(mirror.but(on=on, by=actor, off_at=tx.now if mirror.on else mirror.off_at))

    await service.transact(work)
    if on and mirror:
        await canvases.protect(mirror.canvas, notebook.id)
        await _shown(service, canvases, mirror)


async def mirrored(service: Service, notebook_id: str) -> bool:
    mirror = await service.store.get(Mirror, notebook_id)
    return bool(mirror and mirror.on)


async def refresh(service: Service, canvases: Canvases, channel: str) -> None:
    """What a delivery does. A lasting refusal switches the mirror off, and tells whoever switched it on."""
    mirror = await service.store.get(Mirror, channel)
    if not (mirror and mirror.on):
        return await _correct(service, canvases, mirror) if mirror and mirror.outdated else None
    try:
        await _require_insiders(service, channel)
        if not await _shown(service, canvases, mirror):
            await _stop(service, mirror, "The canvas was deleted.")
    except Failure as failure:
        if not failure.permanent:
            raise
        await _stop(service, mirror, str(failure))
    return None


async def sweep(service: Service) -> None:
    """Have each canvas rewritten that shows what its readers may no longer see."""
    ids = list({id for _, id in await service.store.listed(indexes.NOTEBOOKS)})
    for mirror in await service.store.get_many(Mirror, ids) if service.directory else ():
        try:
            with on_behalf_of(BACKGROUND):
                if await _shows_too_much(service, mirror):
                    await service.transact(partial(_rewrite, id=mirror.id))
        except Failure as failure:  # a channel that is lost must not keep the others from their turn
            if not failure.permanent:
                raise


async def _shows_too_much(service: Service, mirror: Mirror) -> bool:
    if mirror.on and await service.slack.has_outsiders(mirror.id):
        return True
    sources = mirror.sources
    if sources is None:
        sources = tuple(one for group in await note_index.groups(service.store, mirror.id) for one in group)
    return bool(sources) and not await (await _readers(service, mirror)).may_have(sources)


async def _rewrite(tx: Transaction, id: str) -> None:
    if notebook := await tx.get(Notebook, id):
        await removing.changed(tx, notebook)


async def _correct(service: Service, canvases: Canvases, mirror: Mirror) -> None:
    """Write a canvas that is switched off once more, without what was taken back, and with nothing newer."""
    revision, until = await layout.revision(mirror.id).get(service.store), mirror.off_at
    ids = await layout.notes(mirror.id).between(service.store, high=until.timestamp()) if until else []
    shown: list[Note] = []
    try:
        readers = await _readers(service, mirror)
        shown = await notes.allowed(readers, await old_notes.wherever(service, ids[::-1][:MAX_NOTES]))
        with suppress(NotFound):
            await canvases.show(mirror.canvas, shown)
    except Failure as failure:
        if not failure.permanent:
            raise

    async def work(tx: Transaction) -> None:
        if (
            await tx.get(Mirror, mirror.id) == mirror
            and await tx.text(layout.revision(mirror.id)) == revision
        ):
            tx.put(mirror.but(outdated=False, sources=_sources(shown)))

    await service.transact(work)


async def _shown(service: Service, canvases: Canvases, mirror: Mirror) -> bool:
    shown = await notes.newest(service, await _readers(service, mirror), mirror.id, limit=MAX_NOTES)
    try:
        await canvases.show(mirror.canvas, shown)
    except NotFound:
        return False

    async def work(tx: Transaction) -> None:
        if current := await tx.get(Mirror, mirror.id):
            tx.put(current.but(sources=_sources(shown)))

    await service.transact(work)
    return True


async def _readers(service: Service, mirror: Mirror) -> access.Readers:
    return await access.readers_at(service, None, Place(kind="canvas", id=mirror.id))


def _sources(shown: Sequence[Note]) -> tuple[SourceRef, ...]:
    return tuple(dict.fromkeys(source for note in shown for source in note.sources))


async def _require_insiders(service: Service, channel: str) -> None:
    if await service.slack.has_outsiders(channel):
        raise Failure(
            "The channel has guests or another organisation in it, who would see every note.", permanent=True
        )


async def _stop(service: Service, mirror: Mirror, cause: str) -> None:
    notebook = await notes.notebook(service, OPERATOR, mirror.id)
    card = Card(
        title=f"The notes of {notebook.name} are no longer mirrored to its canvas",
        markdown=f"{cause} The notes are safe in Daybook, and the mirror can be switched on again.",
    )

    async def work(tx: Transaction) -> None:
        if await tx.get(Mirror, mirror.id) == mirror:
            tx.put(
                mirror.but(on=False, off_at=tx.now, outdated=True)
            )  # it may show what a guest must not see
            noting.changed(tx, notebook)
            outbox.post(tx, privately(mirror.by), card, private_to=(mirror.id,))

    await service.transact(work)
