"""Prompts that teach the small local model by example."""

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage

from prompts import prompt


def examples(name: str) -> list[BaseMessage]:
    """A prompt's rules, then its examples as turns: lines after "> " are a person's, and the next is the answer."""
    rules, *shown = prompt(name).split("\n\n> ")
    messages: list[BaseMessage] = [SystemMessage(rules)]
    for example in shown:
        said, _, answer = example.rpartition("\n")
        messages += [HumanMessage(said.replace("\n> ", "\n")), AIMessage(answer)]
    return messages
