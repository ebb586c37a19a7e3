"""The one seam between the graphs and `agent.local`: how each model is asked."""

from typing import Any, NamedTuple

from langchain_core.messages import HumanMessage, convert_to_openai_messages

from agent.chat.exchange import ChatStyle
from agent.chat.hosted import HostedChat
from agent.check.style import CheckStyle
from agent.local.chat import LocalChat
from agent.local.check import LocalCheck
from agent.local.examples import examples
from agent.local.task import LocalTask
from agent.task.style import TaskStyle
from automations.model.workspace.credits import Model


class Styles(NamedTuple):
    chat: ChatStyle
    task: TaskStyle
    check: CheckStyle


_HOSTED = Styles(HostedChat(), TaskStyle(), CheckStyle())
_LOCAL = Styles(LocalChat(), LocalTask(), LocalCheck())


def local_opening() -> list[dict[str, Any]]:
    """What the local model reads before it can answer a first message."""
    return list(convert_to_openai_messages([*examples("chat_local"), HumanMessage("hello")]))


def styles_of(model: Model) -> Styles:
    return _LOCAL if model.local else _HOSTED
