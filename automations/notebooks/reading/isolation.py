"""Reads files off the event loop. Parsers get a process of their own, which can be stopped and may crash."""

import asyncio
import json
import sys
from dataclasses import asdict

from automations.notebooks.reading import conversion, formats
from automations.notebooks.reading.conversion import Converted
from automations.support.errors import Invalid

MAX_SECONDS = 180  # the longest ordinary file takes a fraction of this
SMALL_HTML = 100_000  # bytes; starting a process would take longer than reading the page


async def read(data: bytes, kind: str, charset: str | None = None) -> Converted:
    """As `documents.read`, within a time limit."""
    small = kind == formats.HTML and len(data) <= SMALL_HTML
    if (
        small
        or not data
        or kind in (formats.TEXT, formats.MARKDOWN, formats.CSV)
        or kind.startswith("image/")
    ):
        return await asyncio.to_thread(conversion.read, data, kind, charset)
    pipe = asyncio.subprocess.PIPE
    # -P keeps the current folder, which may be the one being added, off the import path.
    child = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, kind, json.dumps(charset), stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        async with asyncio.timeout(MAX_SECONDS):
            output, errors = await child.communicate(data)
    except TimeoutError:
        raise Invalid(f"Reading it took more than {MAX_SECONDS} s. Split it up, or save it again.") from None
    finally:
        if child.returncode is None:
            child.kill()
            await child.wait()
    if child.returncode:
        cause = errors.decode(errors="replace").strip().rpartition("\n")[2] or f"status {child.returncode}"
        raise Invalid(f"The program that reads it stopped ({cause[:120]}). Save it again.")
    answer = json.loads(output.rpartition(b"\n")[2])  # a library may have printed something before it
    if isinstance(answer, str):
        raise Invalid(answer)
    return Converted(**answer)


def _child(kind: str, charset: str) -> None:
    try:
        answer: object = asdict(conversion.read(sys.stdin.buffer.read(), kind, json.loads(charset)))
    except Invalid as error:
        answer = str(error)
    sys.stdout.write(f"\n{json.dumps(answer)}")


if __name__ == "__main__":
    _child(*sys.argv[1:])
