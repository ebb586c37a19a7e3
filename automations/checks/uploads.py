"""Making a dataset or a template of a file that was shared in chat."""

from pathlib import PurePath

from automations.checks import dataset_admin, templates
from automations.checks.reports.report import MAX_TEMPLATE_BYTES
from automations.model.messaging.card import Card, Row
from automations.model.messaging.conversations import Attachment, Turn
from automations.model.messaging.places import Place
from automations.model.messaging.words import counted
from automations.model.workspace.datasets import MAX_FILE_BYTES, Dataset
from automations.model.workspace.members import Action
from automations.notebooks import documents, notes
from automations.people import access, members
from automations.store.context import Service
from automations.support.errors import NotFound

GONE = "That file was shared too long ago, or where you cannot see it. Share it again."


async def as_dataset(service: Service, actor: str, value: str) -> Card:
    """It is private to wherever it was shared. `value` is a turn's id, ":" and the file's."""
    file, circles = await _shared(service, actor, value, "edit")
    data = await service.slack.download(file.id, max_bytes=MAX_FILE_BYTES)
    return added_card(await dataset_admin.add(service, actor, file.name, data, private_to=circles))


async def document_as_dataset(service: Service, actor: str, id: str) -> Card:
    """For a file that was dropped into a chat in the browser. It is as private as its notebook."""
    if (source := await documents.get(service, id)) is None:
        raise NotFound(GONE)
    notebook = await notes.notebook(service, actor, source.notebook)
    audience = await access.notebook_audience(service, notebook, receiving=False)
    circles, data = (audience.circle,) if audience.private else (), await documents.original(service, source)
    return added_card(await dataset_admin.add(service, actor, source.name, data, private_to=circles))


async def as_template(service: Service, actor: str, value: str) -> Card:
    file, _ = await _shared(service, actor, value, "administer")
    data = await service.slack.download(file.id, max_bytes=MAX_TEMPLATE_BYTES)
    template, _ = await templates.add(service, actor, PurePath(file.name).stem, data)
    return Card(status=f"The whole workspace can now use the report template {template.name}.")


def added_card(dataset: Dataset) -> Card:
    rows = (Row(label="Note", text=remark, warning=True) for remark in dataset.remarks)
    return Card(status=added_words(dataset), rows=tuple(rows))


def added_words(dataset: Dataset) -> str:
    size = f"{counted(len(dataset.tables), 'table')} and {counted(sum(t.rows or 0 for t in dataset.tables), 'row')}"
    who = "It is private." if dataset.private_to else "The whole workspace can query it."
    kept = " It is brought up to date before each run that reads it." if dataset.origin else ""
    return f"The dataset {dataset.name} has {size}. {who}{kept}"


async def circles_of(service: Service, place: Place) -> tuple[str, ...]:
    if place.kind == "dm":
        return (f"@{place.id}",)
    channel = await service.slack.channel(place.ref)
    if channel is None:
        raise access.unseen(place.ref)
    return (channel.id,) if channel.private else ()


async def _shared(
    service: Service, actor: str, value: str, action: Action
) -> tuple[Attachment, tuple[str, ...]]:
    member = await members.allowed(service, actor, action)
    id, _, file_id = value.rpartition(":")
    if turn := await service.store.get(Turn, id):
        circles = await circles_of(service, turn.place)
        for file in turn.attachments:
            if file.id == file_id and await access.in_circles(service, member, circles):
                return file, circles
    raise NotFound(GONE)
