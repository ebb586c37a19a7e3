"""Whether a model answers. Only a real request proves its address, key, name and quota together."""

from langchain_core.messages import HumanMessage

from agent.meter import Meter
from agent.models import Models
from automations.model.workspace.credits import Model


async def answers(model: Model) -> None:
    """Raises the `Failure` that a run would meet."""
    models = Models()
    try:
        await models.ask(model, [HumanMessage("Reply with the one word: ready")], Meter())
    finally:
        await models.close()
