"""The one seam between the graphs and `agent.local`: how each model is asked."""

from typing import NamedTuple

from agent.chat.exchange import ChatStyle
from agent.chat.hosted import HostedChat
from agent.check.style import CheckStyle
from agent.local.chat import LocalChat
from agent.local.check import LocalCheck
from agent.local.task import LocalTask
from agent.task.style import TaskStyle
from automations.model.workspace.credits import Model


class Styles(NamedTuple):
    chat: ChatStyle
    task: TaskStyle
    check: CheckStyle


_HOSTED = Styles(HostedChat(), TaskStyle(), CheckStyle())
_LOCAL = Styles(LocalChat(), LocalTask(), LocalCheck())


def styles_of(model: Model) -> Styles:
    return _LOCAL if model.local else _HOSTED
