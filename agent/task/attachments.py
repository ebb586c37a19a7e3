"""The files that a task makes.

The model writes a CSV or Markdown file inside its answer. A tool for it would cost a second model call, and
would put a schema in every request, which some compatible servers refuse.
"""

import asyncio
import csv
import re
from collections.abc import Callable
from io import StringIO

from agent.task.work import Attachment
from automations.model.execution.results import File
from automations.model.execution.runs import Run
from automations.store.context import Service
from automations.support.errors import Failure
from automations.support.spreadsheets import csv_of
from automations.support.values import new_id

MAX_FILES = 10  # what Slack shows in one message
MAX_STEM = 80
_OPENING = re.compile(r'^<file name="([^"\n]{1,255})\.(csv|md)">[ \t]*\n?', re.MULTILINE | re.IGNORECASE)
_FENCED = re.compile(r"```\w*\n(.*)\n```", re.DOTALL)


def named(stem: str, suffix: str) -> str:
    plain = re.sub(r"[^\w.-]+", "-", stem).strip("-.")[:MAX_STEM]
    return f"{plain or 'file'}.{suffix}"


def separated(answer: str, spelled: Callable[[str], str] = str) -> tuple[str, list[Attachment]]:
    """The answer without its files, and the files. One that is never closed stays in the text.

    `spelled` is applied to each cell of a CSV file, and to the text of any other.
    """
    kept, files, at = [], [], 0
    while (opening := _OPENING.search(answer, at)) and (end := answer.find("</file>", opening.end())) >= 0:
        body, suffix = answer[opening.end() : end].strip("\r\n"), opening[2].lower()
        if suffix == "csv":
            files.append(Attachment(named(opening[1], suffix), "text/csv", _spreadsheet(body, spelled)))
        else:
            files.append(
                Attachment(named(opening[1], suffix), "text/markdown", f"{spelled(body)}\n".encode())
            )
        kept.append(answer[at : opening.start()])
        at = end + len("</file>")
    return "".join([*kept, answer[at:]]).strip(), files


async def keep(service: Service, run: Run, attachments: list[Attachment]) -> tuple[File, ...]:
    if len(attachments) > MAX_FILES:
        raise Failure(
            f"It made {len(attachments)} files; a task can make {MAX_FILES}.", permanent=True, own=True
        )
    files = tuple(
        File(name=one.name, key=f"runs/{run.id}/{new_id()}", media_type=one.media_type, size=len(one.data))
        for one in attachments
    )
    try:
        for file, one in zip(files, attachments, strict=True):
            await service.files.put(file.key, one.data)
    except (Failure, asyncio.CancelledError):
        for file in files:  # no run will list them, so nothing else would delete them
            await service.files.delete(file.key)
        raise
    return files


def _spreadsheet(body: str, spelled: Callable[[str], str]) -> bytes:
    fenced = _FENCED.fullmatch(body)
    try:
        rows = csv.reader(StringIO(fenced[1] if fenced else body, newline=""))
        return csv_of(map(spelled, row) for row in rows)
    except csv.Error as error:
        raise Failure(f"The model wrote a CSV file that cannot be read: {error}.") from None
