"""Takes the `#channel` and `@file` names that were typed in an instruction as things for its task to read.

In chat the model does this. A form, a file and an MCP client have none.
"""

import re
from collections.abc import Iterator
from contextlib import suppress

from automations.connections import connectors
from automations.model.definition.fields import MAX_LISTED
from automations.model.definition.spec import Spec
from automations.model.definition.task import Reference, Task
from automations.model.messaging.places import Ref
from automations.model.workspace import vendors
from automations.notebooks import documents
from automations.store.context import Service
from automations.support.errors import Failure, Invalid, NotFound

_NAME = re.compile(r"(?<![^\s(\[,;])(#[^\W\d_][\w-]{0,79}|@\w[\w./-]{0,199})")
_LITERAL = re.compile(r"`[^`]*`|\"[^\"\n]*\"|“[^“”\n]*”|#(?=[a-fA-F]*\d)[0-9a-fA-F]{6}\b")
_EVERYONE = {"channel", "here", "everyone", "me", "daybook"}
_FILE = re.compile(r".*(\.(md|txt|pdf|docx?|pptx?|xlsx?|csv|json|html?|rtf|odt|png|jpe?g)|/)$", re.IGNORECASE)
# Each is matched against the words just before a name.
LOOK_BACK = 80
_READING = re.compile(
    r"\b(summari[sz]e|sum up|read|review|check|use|compare|(digest|summary) of)( the)? $", re.I
)
_POSTING = re.compile(
    r"\b((post|send|share|publish|say|announce)\b((?!\b(of|from|about|said|asked|new)\b)[^.#\n])*\b(to|in|into|on|with)"
    r"|\b(post|send|share|publish)\b[^\n]*(#[\w-]+|@\S+\.\w+) (to|in|into)|remind|tell|greet) $",
    re.IGNORECASE,
)
_ADDRESSING = re.compile(r"\b(to|into|for) $", re.IGNORECASE)


def names_any(spec: Spec) -> bool:
    return any(_NAME.search(task.instruction) for task in spec.tasks)


async def taken_in(service: Service, actor: str, spec: Spec, before: Spec | None) -> Spec:
    """The spec with those names as sources.

    Names that `before` already had were settled then, and resolving refuses any other that is unknown.
    """
    if spec.lane != "cloud":
        return spec
    settled = {name.casefold() for task in (before.tasks if before else ()) for name, _ in _names(task)}
    places = {f"#{place.name}".casefold() for place in spec.destinations if place.kind == "channel"}
    tasks = []
    for number, task in enumerate(spec.tasks):
        for name, lead in () if task.reminder else list(_names(task)):
            if name.casefold() in settled:
                continue
            if name.startswith("@"):
                task = await _with_named(service, actor, task, name[1:], lead)
            elif not (_POSTING.search(lead) or (name.casefold() in places and _ADDRESSING.search(lead))):
                task = _with_channel(task, name[1:])
            if max(len(task.channels), len(task.files)) > MAX_LISTED:
                message = f"A task reads at most {MAX_LISTED} channels and {MAX_LISTED} files."
                raise Invalid(message, field=f"tasks.{number}.instruction")
        tasks.append(task)
    return spec if tuple(tasks) == spec.tasks else spec.but(tasks=tuple(tasks))


def _names(task: Task) -> Iterator[tuple[str, str]]:
    """Each with the words before it. What is in quotes or backticks is only text."""
    text = _LITERAL.sub(" ", task.instruction)
    for found in _NAME.finditer(text):
        if not text.startswith(" notebook", found.end()):
            yield found[0].rstrip(".-"), text[max(found.start() - LOOK_BACK, 0) : found.start()]


def _with_channel(task: Task, name: str) -> Task:
    held = {ref.name.casefold() for ref in task.channels}
    notebooks = {notebook.casefold() for notebook in task.notebooks}
    if task.thread or task.my_channels or name.casefold() in held or f"#{name}".casefold() in notebooks:
        return task
    if task.watch_part and f"#{name}" in task.watch_part:  # a CSS selector
        return task
    return task.but(channels=(*task.channels, Ref(name=name)))


async def _with_named(service: Service, actor: str, task: Task, name: str, lead: str) -> Task:
    """`@name` may also be a person, or someone's handle elsewhere, and then it stays as words."""
    bare = name.rstrip("/").casefold()
    held = {part for one in (*task.files, *task.folders) for part in _spellings(one.name.casefold())}
    if bare in _EVERYONE or bare in held or bare in map(str.casefold, task.connectors):
        return task
    for connector in await connectors.listed(service, actor):
        if connector.name.casefold() == bare:
            return task.but(connectors=(*task.connectors, connector.name))
    if not _FILE.match(name):
        with suppress(Failure):  # without Slack there is nobody to mean
            if await service.slack.person(Ref(name=name)):
                return task
        try:
            await documents.referenced(service, actor, name)
        except NotFound:
            if task.uses_web or not _READING.search(lead):
                return task
            if vendor := vendors.named(name):  # which resolving offers to connect
                return task.but(connectors=(*task.connectors, vendor.name))
        except Invalid:
            pass  # several fit, which looking it up will say beside the field
    can_use = "documents_and_web" if task.uses_web else task.can_use
    return task.but(files=(*task.files, Reference(name=name.rstrip("/"))), can_use=can_use)


def _spellings(path: str) -> set[str]:
    file = path.rpartition("/")[2]
    return {path, file, file.rpartition(".")[0]}
