"""A notebook as ordinary files."""

from collections.abc import AsyncIterator
from pathlib import PurePosixPath

from automations.model.workspace.documents import tidy_name
from automations.notebooks import documents, notes
from automations.notebooks.reading import formats
from automations.store.context import Service

MAX_STEM_BYTES = 200  # file systems allow 255 in a name, and a number and an ending may follow


async def files(service: Service, actor: str, notebook: str) -> AsyncIterator[tuple[str, bytes]]:
    """(relative path, content): each note as Markdown, and each document's latest version as it was added."""
    taken: dict[str, int] = {}

    def unused(wanted: str) -> str:
        path = PurePosixPath(wanted)
        stem = path.stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")
        first = free = str(path.with_name(stem + path.suffix[:20]))
        while free.casefold() in taken:
            taken[first.casefold()] += 1
            free = str(path.with_name(f"{stem} ({taken[first.casefold()]}){path.suffix[:20]}"))
        taken[free.casefold()] = 1
        return free

    for note in reversed(await notes.notes(service, actor, notebook)):
        name = tidy_name(note.title).replace(":", ".")
        yield unused(f"notes/{name}.md"), f"# {note.title}\n\n{note.text}\n".encode()
    held = await documents.listed(service, actor, notebook)
    taken |= {str(up).casefold(): 1 for one in held for up in PurePosixPath("sources", one.path).parents}
    for document in held:
        path = formats.with_ending(document.path, document.media_type)
        yield unused(f"sources/{path}"), await documents.original(service, document)
