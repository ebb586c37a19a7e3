"""What the sources that compare an address with a stored copy have in common."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from typing import TypeVar

from automations.sources.material import Material
from automations.support.errors import Failure

T = TypeVar("T")


async def check_each(
    material: Material, urls: Sequence[str], check: Callable[[str, datetime], Awaitable[T]]
) -> list[tuple[str, T]]:
    """The outcomes for the addresses that could be read.

    `check` is told from when a change counts. An address that fails is caught up on by a later run.
    """
    run = material.run

    async def attempt(url: str) -> tuple[str, T] | None:
        since = run.behind.get(url) or run.since or run.due
        try:
            return url, await check(url, since)
        except Failure as failure:
            material.readings.miss(url, failure)
            material.behind[url] = since
            return None

    found = [one for one in await asyncio.gather(*map(attempt, dict.fromkeys(urls))) if one]
    material.readings.grounded |= bool(found)  # so one dead address does not fail the rest
    return found


def as_text(text: str) -> str:
    """For Markdown, in which it has to stay text."""
    return re.sub(r"([\\`*_\[\]<>~|]|&(?=#?\w+;))", r"\\\1", text)
