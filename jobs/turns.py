"""Answers a conversation's turns, in order."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from automations.drafts import chat
from automations.drafts.chat import OpenTurn
from automations.manage import introductions
from automations.model.messaging.card import Card
from automations.model.messaging.conversations import Reply, Turn
from automations.people import members
from automations.store.context import Service
from automations.support.errors import DaybookError, Failure
from automations.support.waiting import PERSON

log = logging.getLogger(__name__)

Answer = Callable[[OpenTurn], Awaitable[Reply]]

RETRY_WAITS = (0.5, 1.5)  # seconds; someone is waiting, so a longer outage is reported instead
TURN_SECONDS = 900  # the local model may have to finish a run's request first
TOO_SLOW = f"I had no answer after {TURN_SECONDS // 60} minutes, so I stopped. Please ask again."


async def converse(service: Service, answer: Answer, conversation: str) -> None:
    while turn := await chat.first_in(service, conversation):
        directory = service.directory if turn.ts else None
        working = directory and asyncio.create_task(directory.show_working(turn, True))
        try:
            charge = not introductions.asks_for_help(turn)
            reply = await (_reply(service, answer, turn) if charge else _help(service, turn))
        except DaybookError as error:
            reply, charge = Reply(cards=(Card(status=str(error)),)), False
        except TimeoutError:
            reply, charge = Reply(cards=(Card(status=TOO_SLOW),)), False
        except Exception:
            log.exception("Turn %s met an unexpected error", turn.id)
            apology = "Something went wrong on my side, and I could not answer that. Please ask again."
            reply, charge = Reply(cards=(Card(status=apology),)), False
        await chat.finish(service, turn, reply, charge=charge)
        if directory and working:
            await working
            await directory.show_working(turn, False)


async def _help(service: Service, turn: Turn) -> Reply:
    await members.allowed(service, turn.actor, "ask")
    return Reply(cards=(introductions.help_card(turn.place),))


async def _reply(service: Service, answer: Answer, turn: Turn) -> Reply:
    opened = None
    waits = iter(RETRY_WAITS)
    async with asyncio.timeout(TURN_SECONDS):
        while True:
            try:
                opened = opened or await chat.begin(service, turn)
                return await answer(opened)
            except Failure as failure:
                wait = next(waits, None)
                if failure.permanent or wait is None or (failure.retry_after or 0) > PERSON.seconds:
                    raise
                await asyncio.sleep(max(wait, failure.retry_after or 0))
