"""The tool loop that chat, tasks and data checks share: the model thinks, and code makes its calls in order.

A graph reports its progress on LangGraph's custom stream, which `run` passes on to whichever door follows it.
"""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypedDict, TypeVar

from langchain_core.messages import AIMessage, BaseMessage
from langgraph.config import get_config, get_stream_writer
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from automations.model.execution.tools import Arguments, Tool
from automations.runs.live import Broadcast, Progress
from automations.support.errors import Invalid

THINK, ACT = "think", "act"
MAX_STEPS = 10_000  # never reached: the meter ends a graph first, with a reason


class Talk(TypedDict, total=False):
    talk: list[BaseMessage]  # the model's tool calls and their answers


@dataclass(frozen=True)
class Call:
    id: str
    name: str
    arguments: Arguments | None  # None if they were not a JSON object


S = TypeVar("S", bound=Talk)
C = TypeVar("C")
Node = Callable[[S, C], Awaitable[Command[str]]]


class ToolLoop(Generic[S, C]):
    """`think` goes to `ACT` with the model's calls at the end of the talk. `use` adds the answer to one of them,
    and `after` names the node that follows the last. The first of `nodes` is where the graph starts.
    """

    def __init__(
        self,
        state: type[S],
        nodes: dict[str, Node[S, C]],
        use: Callable[[S, C, Call], Awaitable[Command[str]]],
        after: Callable[[S, C], str] = lambda *_: THINK,
    ) -> None:
        async def act(state: S, context: C) -> Command[str]:
            """One call to a step, because a later one may rely on what an earlier one changed."""
            calls, answers = last_round(state["talk"])
            return await use(state, context, calls[len(answers)])

        def onward(state: Any, runtime: Runtime[Any]) -> str:
            calls, answers = last_round(state["talk"])
            return ACT if len(answers) < len(calls) else after(state, runtime.context)

        graph: StateGraph[Any, Any, Any, Any] = StateGraph(state)
        for name, node in {**nodes, ACT: act}.items():
            graph.add_node(name, _with_context(node))
        graph.add_edge(START, next(iter(nodes)))
        graph.add_conditional_edges(ACT, onward)
        self._graph = graph.compile()

    async def run(self, start: S, context: C, broadcast: Broadcast, *, latest: S | None = None) -> S:
        """The final state. `latest` is kept up to date, for a caller that needs what was done before a failure."""
        state: Any = start.copy() if latest is None else latest
        config: Any = {"recursion_limit": MAX_STEPS, "configurable": {"broadcast": broadcast}}
        try:
            async for _, news in self._graph.astream(
                start, config, context=context, stream_mode=["values", "custom"]
            ):
                if isinstance(news, Progress):
                    broadcast.show(news)
                else:
                    state.update(news)
        finally:
            await broadcast.close()
        final: S = state
        return final


def _with_context(node: Node[S, C]) -> Any:
    async def run(state: Any, runtime: Runtime[Any]) -> Any:
        return await node(state, runtime.context)

    return run


def calls_in(message: BaseMessage) -> list[Call]:
    if not isinstance(message, AIMessage):
        return []
    made: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    return [
        Call(one["id"] or "", one["name"] or "", one["args"] if isinstance(one["args"], dict) else None)
        for one in made
    ]


def last_round(talk: Sequence[BaseMessage]) -> tuple[list[Call], Sequence[BaseMessage]]:
    """The model's latest calls, and the answers that they have had so far."""
    asked = max(index for index, message in enumerate(talk) if isinstance(message, AIMessage))
    return calls_in(talk[asked]), talk[asked + 1 :]


async def use_tool(tools: Iterable[Tool], call: Call) -> str:
    """Raises `Invalid` for what the model should be told and may mend."""
    named = {tool.name: tool for tool in tools}
    if call.name not in named:
        raise Invalid(f"There is no such tool in this task. The tools are: {', '.join(named) or 'none'}.")
    if call.arguments is None:
        raise Invalid("The arguments were not a JSON object.")
    report(f"Using {call.name.replace('_', ' ')}")
    return await named[call.name].use(call.arguments)


def report(step: str) -> None:
    get_stream_writer()(Progress(step=step))


async def text_reporter() -> Callable[[str], None] | None:
    """The callback that `Models.ask` gives a growing answer to, or None if nobody is reading along."""
    if not await get_config()["configurable"]["broadcast"].followed():
        return None
    write = get_stream_writer()
    return lambda text: write(Progress(step="Writing", text=text))
