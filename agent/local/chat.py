"""How the small local model is asked: examples, and one short JSON answer that can only name what is there.

Its answer becomes the tool calls that a capable model would have made, so all that follows is shared.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolCall, ToolMessage

from agent.chat import checks, finding, results
from agent.chat.exchange import Exchange
from agent.chat.timing import Unreadable
from agent.chat.tools import ListCall, ManageCall
from agent.check.relevance import likeliest
from agent.final import cut_off
from agent.local import chat_checks, replies
from agent.local.examples import examples
from agent.local.questions import exactly
from agent.loop import text_reporter
from automations.model.definition.check import Check
from automations.model.execution.runs import Run
from automations.model.workspace.datasets import Dataset
from automations.model.workspace.web import addresses, sites
from automations.notebooks import notes
from automations.support.errors import Failure, Invalid
from automations.support.values import new_id
from prompts import prompt

MAX_REQUEST = 4_000  # characters: about half a minute of reading
MAX_WRITTEN = 400  # tokens: three drafts, or a short answer
MAX_PHRASE = 40  # tokens of a restated schedule
MAX_CREATED = 3  # in one turn; a small model that goes on is repeating itself


_NOTEBOOK = " notebook"
_HERE, _WEB, _SAVED = "this channel", "web", "saved results"
# As the examples teach it to word one.
_REMINDER = re.compile(r"Write a reminder (.+)|Remind (.+)", re.DOTALL)
_WHEN = re.compile(
    r"\b(until|till|for (a|an|one|two|three|four|\d+|the rest)"
    r"|today|tonight|tomorrow|(next|this) (\d|week|month|\w+day)"
    r"|(mon|tues|wednes|thurs|fri|satur|sun)day|the \d|\d)[^'’.!?]*",
    re.IGNORECASE,
)
_TEXT = {"type": "string"}
_VIEWS = [view for view in get_args(ListCall.model_fields["view"].annotation) if view != "builtin"]
_ACTIONS = get_args(ManageCall.model_fields["action"].annotation)


@dataclass(frozen=True)
class _Names:
    """What the request names. Which part each of them plays is for the model to say."""

    sources: list[str]
    people: list[str]
    # A channel or notebook with the word before it, which shows its part: "to #board".
    destinations: dict[str, str]
    changeable: list[str]
    pages: list[str]
    conditions: list[str]

    @property
    def targets(self) -> list[str]:
        return ["here", "me", *self.people, *self.destinations]

    @property
    def prompts(self) -> list[BaseMessage]:
        """Each further example takes a second to read, so a request that cannot use them goes without."""
        further = self.pages or self.conditions or _SAVED in self.sources
        return [*examples("chat_local"), *(examples("chat_local_watch")[1:] if further else [])]


class LocalChat:
    caveat = True
    max_read = 3_000  # about twenty seconds of reading
    passages = 3  # each takes several seconds to read
    copes_with_errors = False  # told that there is nothing to read, it makes something up

    async def ask(self, exchange: Exchange, steps: Sequence[BaseMessage]) -> AIMessage:
        return await _ask(exchange, steps)

    def recall(self, exchange: Exchange, run: Run) -> None:
        """The local model reads slowly, so it gets the result only once it has taken the message for a
        question.
        """

    def means(self, exchange: Exchange, name: str) -> bool:
        """Only if the request mentions it: the local model can take "nice one" for an order."""
        return finding.mentions(exchange.request, name)

    def changed_goal(self, exchange: Exchange, before: str, given: str) -> str:
        """The local model gives only the words of a change, such as a new threshold, and not the whole goal."""
        return f"{before}\n{exchange.request}"

    async def with_rules(
        self, exchange: Exchange, check: Check, chosen: list[Dataset], assumed: list[str]
    ) -> Check:
        return await chat_checks.with_pinned_rule(exchange, check, likeliest(chosen, check.goal), assumed)


async def _ask(exchange: Exchange, steps: Sequence[BaseMessage]) -> AIMessage:
    if len(exchange.turn.text) > MAX_REQUEST:
        raise Invalid(f"The local model reads messages of up to {MAX_REQUEST:,} characters. Shorten it.")

    async def written(messages: list[BaseMessage], most: int, schema: Any = None) -> AIMessage:
        # As `response_format`, the client would parse the answer itself, and raise if it was cut off.
        shape = schema and {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}}
        return await exchange.models.ask(
            exchange.model,
            messages,
            exchange.meter,
            on_text=None if schema else await text_reporter(),
            temperature=0,
            max_tokens=most,
            extra_body=shape,
        )

    async def answered(material: str, rules: str = "chat_local_answer") -> AIMessage:
        question = f"<material>\n{material}\n</material>\n\n{exchange.request[-MAX_REQUEST:]}"
        return await written([SystemMessage(prompt(rules)), HumanMessage(question)], MAX_WRITTEN)

    run = exchange.opened.run
    if run and not (steps or exchange.turn.attachments or exchange.opened.conversation.asking):
        asked = [*examples("chat_local_reply"), HumanMessage(" ".join(exchange.turn.text.split()))]
        reply = _parsed(await written(asked, MAX_PHRASE, replies.SORTED))
        if reply["kind"] == "question":
            material = await replies.material_for(exchange, run, reply["item"])
            exchange.update(behind_item=(cited := results.behind_item(exchange, run, reply["item"])))
            return await answered(material, "chat_local_item" if cited else "chat_local_answer")
        if wanted := await replies.call_for(exchange, run, reply["kind"]):
            return AIMessage("", tool_calls=[_call(wanted[0], **wanted[1])])
        exchange.update(moved_on=True)
    if not steps:
        names = await _names(exchange)
        if tables := checks.table_names(exchange):
            # Asked apart, because among the examples of tasks it takes a check for one more of them.
            request = HumanMessage(f"Tables: {tables}\n{' '.join(exchange.request[-MAX_REQUEST:].split())}")
            said = _parsed(
                await written([*examples("chat_local_check"), request], MAX_WRITTEN, _kinds(names))
            )
            if said.get("kind") == "check":
                check = {"goal": chat_checks.goal_in(exchange.request, said["when"])}
                return AIMessage("", tool_calls=[_call("draft", **_fields(said, names), check=check)])
        answer = await written(
            [*names.prompts, HumanMessage(_request(exchange))], MAX_WRITTEN, _schema(names)
        )
        calls = [_with_its_when(call, exchange.request) for call in _calls(_parsed(answer), names)]
        if exchange.state["background"] and [call["name"] for call in calls] in (["search"], ["say"]):
            return await answered("\n".join(exchange.state["background"]))
        return AIMessage("", tool_calls=calls)
    made = {call["id"]: call for step in steps if isinstance(step, AIMessage) for call in step.tool_calls}
    outcomes = [step for step in steps if isinstance(step, ToolMessage)]
    if not (failed := [result for result in outcomes if result.status == "error"]):
        return await answered("\n".join(result.text for result in outcomes))
    again = []
    for result in failed:
        call = made[result.tool_call_id]
        arguments = dict(call["args"])
        if isinstance(result.artifact, Unreadable):
            phrase = await written(
                [*examples("chat_local_when"), HumanMessage(arguments["when"])], MAX_PHRASE
            )
            arguments["restated"] = phrase.text.strip().partition("\n")[0]
        again.append(_call(call["name"], **arguments))  # if it fails again, the person is told why
    return AIMessage("", tool_calls=again)


def _has_subject(exchange: Exchange) -> bool:
    return bool(exchange.opened.conversation.subjects or exchange.opened.subject)


def _request(exchange: Exchange) -> str:
    text = " ".join(exchange.request[-MAX_REQUEST:].split())
    return f"(A card is open.)\n{text}" if _has_subject(exchange) else text


async def _names(exchange: Exchange) -> _Names:
    text, talk = exchange.request[-MAX_REQUEST:], exchange.opened.conversation
    lowered = text.casefold()
    channels = [f"#{ref.name}" for ref in (*talk.channels, *exchange.turn.channels)]
    people = [f"@{ref.name}" for ref in (*talk.people, *exchange.turn.people)]
    people = [name for name in people if name.casefold() in lowered]
    channels = [name for name in channels if name.casefold() in lowered]
    channels += re.findall(r"(?<!\w)#[^\W\d][\w-]*", text)
    channels += [f"#{name}" for name in re.findall(r"(?i)\b(?:the|our) ([\w-]+) channel\b", text)]
    notebooks = re.findall(r"(?i)(?<![\w#@-])(?!(?:the|a|my|our|this|any) )([\w-]+) notebook\b", text)
    for notebook in await notes.notebooks(exchange.service, exchange.actor):
        found = re.search(rf"(?i)(?<![\w#@-]){re.escape(notebook.name)}(?!\w)", text)
        if found and notebook.kind == "shared" and (" " in notebook.name or not notebooks):
            notebooks.append(found[0])
    references = re.findall(r"(?<![\w@])@[\w./-]*[\w/]", text)
    references = [name for name in references if not any(person.startswith(name) for person in people)]
    notebooks = [name + _NOTEBOOK for name in notebooks]
    destinations = {
        " ".join(found[0].split()): name
        for name in (*channels, *notebooks)
        for found in re.finditer(
            rf"(?i)(?:\S+\s+(?:the\s+|our\s+)?)?#?(?<![\w-]){re.escape(name.lstrip('#'))}(?![\w-])", text
        )
    }
    changeable = [*([finding.IT] if _has_subject(exchange) else []), *await finding.named_in(exchange, text)]
    sources = [
        *channels,
        *notebooks,
        *references,
        *([_HERE] if exchange.here.kind == "channel" else []),
        _WEB,
    ]
    sources += [_SAVED] if re.search(r"\b(?:digests|summaries|recaps|notes|results)\b", lowered) else []
    pages = [*addresses(text), *(site.removeprefix("https://") for site in sites(text))]
    conditions = re.findall(r"(?i)\b(?:if|whenever) (?:[^.,;!?\n]|[.,](?=\S))+", text)
    return _Names(
        list(dict.fromkeys(sources)), list(dict.fromkeys(people)), destinations, changeable, pages, conditions
    )


def _kinds(names: _Names) -> dict[str, Any]:
    check = {"kind": {"const": "check"}, "when": _TEXT, "to": {"enum": names.targets}, "name": _TEXT}
    return {"anyOf": [exactly(check), exactly({"kind": {"const": "other"}})]}


def _schema(names: _Names) -> dict[str, Any]:
    def shape(required: dict[str, Any], **optional: Any) -> dict[str, Any]:
        properties = required | {name: kind for name, kind in optional.items() if kind}
        return {
            "type": "object",
            "properties": properties,
            "required": [*required],
            "additionalProperties": False,
        }

    def some(choices: list[str]) -> dict[str, Any]:
        return {"type": "array", "items": {"enum": choices}, "maxItems": len(choices)}

    sources = some(names.sources)
    to = {"enum": names.targets}
    ping = some(["me", *names.people])
    watching = {
        "watch": names.pages and some(names.pages),
        "only": names.conditions and {"enum": names.conditions},
    }
    new = shape(
        {"when": _TEXT, "task": _TEXT, "to": to, "read": sources, "name": _TEXT},
        ping=ping,
        new={"const": True},
        **watching,
    )
    change = shape(
        {"change": {"enum": names.changeable}},
        when=_TEXT,
        task=_TEXT,
        add=sources,
        remove=sources,
        to=to,
        name=_TEXT,
        ping=ping,
        **watching,
    )
    return {
        "anyOf": [
            shape({"create": {"type": "array", "items": new, "minItems": 1, "maxItems": MAX_CREATED}}),
            *([change] if names.changeable else []),
            shape({"list": {"enum": _VIEWS}}),
            *(shape({action: _TEXT}) for action in (*_ACTIONS, "search", "answer", "ask")),
        ]
    }


def _parsed(answer: AIMessage) -> dict[str, Any]:
    try:
        return dict(json.loads(answer.text))
    except (ValueError, TypeError):
        why = "ran on for too long" if cut_off(answer) else "could not be read"
        raise Failure(
            f"The local model's answer {why}. Try fewer or plainer words.", permanent=True
        ) from None


def _with_its_when(call: ToolCall, request: str) -> ToolCall:
    """The model names only the action and the automation, so the words for when are taken from the request."""
    action = call["args"].get("action")
    if call["name"] != "manage" or action not in ("skip", "pause", "schedule_off"):
        return call
    action = "skip" if re.search(r"\bskip\b", request, re.IGNORECASE) else action
    name = call["args"]["automation"]
    found = _WHEN.search(request if name in ("", "it", finding.IT) else request.replace(name, " "))
    when = found[0].strip() if found else None
    return _call("manage", **call["args"] | {"action": action, "when": when})


def _calls(answer: dict[str, Any], names: _Names) -> list[ToolCall]:
    match answer:
        case {"create": list(drafts)}:
            return [_call("draft", **_fields(draft, names)) for draft in drafts]
        case {"change": str(what)}:
            return [_call("draft", changes=what, **_fields(answer, names))]
        case {"list": view}:
            return [_call("list", view=view)]
        case {"search": query}:
            return [_call("search", query=query)]
        case {"answer": text} | {"ask": text}:
            return [_call("say", text=text, needs_answer="ask" in answer)]
    return [_call("manage", action=action, automation=what) for action, what in answer.items()]


def _fields(given: dict[str, Any], names: _Names) -> dict[str, Any]:
    def plain(read: list[str]) -> list[str]:
        return ["here" if name == _HERE else name for name in read if name not in (_WEB, _SAVED)]

    fields: dict[str, Any] = {
        "when": given.get("when"),
        "instruction": given.get("task"),
        "name": given.get("name"),
    }
    fields |= {"mentions": given.get("ping"), "only_new": given.get("new")}
    read = [*given.get("read", ()), *given.get("add", ())]
    to = names.destinations.get(given.get("to", ""), given.get("to", ""))
    if len(read) > 1 and [*names.destinations.values()].count(to) == 1:  # named once, it has one part
        read = [name for name in read if name != to]
    fields["notebook"] = next((name for name in read if name.endswith(_NOTEBOOK)), None)
    fields["add_sources"] = plain([name for name in read if not name.endswith(_NOTEBOOK)])
    fields["remove_sources"] = plain(given.get("remove", []))
    fields |= {"watch": given.get("watch"), "only_if": given.get("only", "").partition(" ")[2]}
    if _SAVED in read:  # a channel named with them says whose they are, and its history leaves them out
        fields["notebook"] = fields["notebook"] or next(iter(fields.pop("add_sources")), "here")
        fields["only_new"] = True
    reads = any(fields.get(name) for name in ("notebook", "add_sources", "watch", "only_if", "only_new"))
    if (wording := _REMINDER.fullmatch(given.get("task", ""))) and not (reads or _WEB in read):
        fields |= {"reminder": True, "instruction": f"Reminder {wording[1] or f'for {wording[2]}'}"}
    if _WEB in read and not fields["watch"]:
        fields["can_use"] = "web" if read == [_WEB] and "read" in given else "documents_and_web"
    if not fields["notebook"] and any(name.endswith(_NOTEBOOK) for name in fields["remove_sources"]):
        fields["clear"] = ["notebook"]
    if to.endswith(_NOTEBOOK):
        fields["save_to"] = to
    elif to and (to != "here" or "change" in given):
        fields["post_to"] = [to]
    return {name: value for name, value in fields.items() if value}


def _call(tool: str, /, **arguments: Any) -> ToolCall:
    return ToolCall(name=tool, args=arguments, id=new_id())
