"""One attempt at a task: its material, the model that it is given to, and what that has made so far."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from agent import images
from agent.meter import Meter
from agent.models import Models
from agent.task.style import TaskStyle
from automations.sources.material import Material


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes


@dataclass(kw_only=True)
class Work(Material):
    models: Models
    meter: Meter
    style: TaskStyle
    attachments: list[Attachment] = field(default_factory=list)
    quiet: bool = False
    uncounted: bool = False  # a part's notes came without its themes
    themed: list[list[str]] | None = None  # the lines on themes from each part, if the material was condensed

    async def ask(self, messages: Sequence[BaseMessage], **options: Any) -> AIMessage:
        return await self.models.ask(self.model, messages, self.meter, **options)

    async def describe_image(self, data: bytes) -> str:
        model = self.service.catalogue.choose(self.run.spec.vision_model, "vision")
        return await images.describe(self.models, model, self.meter, data, self.run.task.instruction)
