"""Answers one chat turn."""

from langchain_core.messages import HumanMessage

from agent.meter import Meter
from agent.models import Models
from automations.conversations import Reply
from automations.service.chat import Sitting
from automations.service.context import Service


class ChatAgent:
    def __init__(self, service: Service, models: Models) -> None:
        self._service = service
        self._models = models

    async def answer(self, sitting: Sitting) -> Reply:
        model = self._service.catalogue.choose(None)
        answer = await self._models.ask(model, [HumanMessage(sitting.turn.text)], Meter())
        return Reply(text=answer.text, local_model=model.local)
