"""Turns many coroutines' single requests into one round trip."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

Request = TypeVar("Request")
Answer = TypeVar("Answer")


class Batcher(Generic[Request, Answer]):
    """Requests made in one turn of the event loop are sent together. A lone request waits for nothing."""

    def __init__(self, send: Callable[[list[Request]], Awaitable[Sequence[Answer]]]) -> None:
        self._send = send
        self._waiting: list[tuple[Request, asyncio.Future[Answer]]] = []
        self._flushes: set[asyncio.Task[None]] = set()

    def submit(self, request: Request) -> asyncio.Future[Answer]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            flush = loop.create_task(self._flush())
            self._flushes.add(flush)
            flush.add_done_callback(self._flushes.discard)
        answer: asyncio.Future[Answer] = loop.create_future()
        self._waiting.append((request, answer))
        return answer

    async def close(self) -> None:
        for flush in self._flushes:
            flush.cancel()
        await asyncio.gather(*self._flushes, return_exceptions=True)

    async def _flush(self) -> None:
        batch, self._waiting = self._waiting, []
        try:
            answers = await self._send([request for request, _ in batch])
        except Exception as error:  # it belongs to those who asked
            for _, future in batch:
                if not future.done():
                    future.set_exception(error)
            return
        for (_, future), answer in zip(batch, answers, strict=True):
            if not future.done():
                future.set_result(answer)
