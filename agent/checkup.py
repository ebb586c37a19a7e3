"""Whether a model can do Daybook's work. Only a real tool call and its answer prove the address, key, name and API."""

from langchain_core.messages import BaseMessage, HumanMessage, ToolMessage

from agent.final import WRITTEN_CALL, is_written_call
from agent.loop import calls_in
from agent.meter import Meter
from agent.models import Models
from automations.model.execution.tools import Arguments, Tool, takes
from automations.model.workspace.credits import Model
from automations.support.errors import Failure

REQUEST = "Use the tool to look up the weather in Lisbon, then say what it is."
WEATHER = "17 degrees, with fog"


async def _weather(_: Arguments) -> str:
    return WEATHER


TOOL = Tool("get_weather", "Look up the weather in a city.", takes("city"), _weather)


async def round_trip(model: Model) -> str:
    """The provider's name for the model that answered. Raises the `Failure` that a run would meet."""
    models, meter = Models(), Meter()
    talk: list[BaseMessage] = [HumanMessage(REQUEST)]
    try:
        talk.append(asked := await models.ask(model, talk, meter, tools=[TOOL.schema]))
        if not (calls := calls_in(asked)):
            why = (
                WRITTEN_CALL
                if is_written_call(asked.text)
                else "Chat and outside sources need one that does."
            )
            raise Failure(f'The model "{model.name}" answers, but did not call a tool. {why}')
        talk += [ToolMessage(await TOOL.use({}), tool_call_id=call.id) for call in calls]
        answer = await models.ask(model, talk, meter, tools=[TOOL.schema])
        if not (answer.text.strip() or calls_in(answer)):
            raise Failure(f'The model "{model.name}" called a tool, but then gave no answer.')
        return models.connection(model).way.name
    finally:
        await models.close()
