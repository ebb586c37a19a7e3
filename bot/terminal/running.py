"""What the runs that were started in this terminal are doing, for the lines above the prompt."""

import asyncio
from contextlib import suppress

from automations.model.messaging.places import OPERATOR
from automations.runs import live
from automations.runs.live import Progress
from automations.store.context import Service
from automations.support.errors import DaybookError
from automations.support.text import clipped

MAX_LINES = 5


class Running:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._names: dict[str, str] = {}
        self._followers: dict[str, asyncio.Task[None]] = {}
        self._latest: dict[str, Progress] = {}

    def follow(self, names: dict[str, str]) -> None:
        """These runs, by id, and no others."""
        self._names = dict(names)
        for id in self._followers.keys() - names.keys():
            self._followers.pop(id).cancel()
            self._latest.pop(id, None)
        for id in names.keys() - self._followers.keys():
            self._followers[id] = asyncio.create_task(self._follow(id))

    def lines(self, width: int) -> list[str]:
        """Each ends with the newest words of its answer, or else with its step."""
        lines = []
        for id, name in list(self._names.items())[-MAX_LINES:]:
            line = f"Running {name}"
            if progress := self._latest.get(id):
                room = max(1, width - len(line) - 2)
                line += f": {' '.join(progress.text.split())[-room:] or f'{progress.step}…'}"
            lines.append(clipped(line, width))
        return lines

    async def _follow(self, id: str) -> None:
        with suppress(DaybookError):  # the feed reports how it ended
            async for progress in live.of_run(self._service, OPERATOR, id):
                self._latest[id] = progress
