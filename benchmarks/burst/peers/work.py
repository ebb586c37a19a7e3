"""What a peer does for each automation: one LangGraph call and one stored note, with no other bookkeeping."""

import gc
import os
from datetime import UTC, datetime
from functools import cache
from typing import TypedDict

import httpx2
import openai
import redis
from langchain_openai import ChatOpenAI
from langgraph.graph import START, StateGraph

from benchmarks.burst.model import instruction
from prompts import prompt

GC_THRESHOLD = 1_000_000  # the worker's; importing it would add all of Daybook to a peer's memory
UNLIMITED = httpx2.Limits(max_connections=0)  # aiohttp's way to say so


class State(TypedDict):
    text: str


@cache
def store():
    return redis.Redis.from_url(os.environ["REDIS_URL"], max_connections=2_000, socket_timeout=None)


@cache
def graph(asynchronous):
    client = (
        {"http_async_client": openai.DefaultAioHttpClient(limits=UNLIMITED)}
        if asynchronous
        # The blocking pool looks through its idle connections on every request, so it keeps the default few.
        else {}
    )
    model = ChatOpenAI(model="stand-in", max_retries=0, timeout=300, **client)

    def write(state):
        return {"text": model.invoke([("system", prompt("task")), ("user", state["text"])]).text}

    async def write_async(state):
        return {"text": (await model.ainvoke([("system", prompt("task")), ("user", state["text"])])).text}

    builder = StateGraph(State)
    builder.add_node("write", write_async if asynchronous else write)
    builder.add_edge(START, "write")
    return builder.compile()


def run(number, kind="burst"):
    text = graph(False).invoke({"text": instruction(kind, number)})["text"]
    store().hset("notes" if kind == "burst" else kind, number, text)


async def run_async(number, kind="burst"):
    text = (await graph(True).ainvoke({"text": instruction(kind, number)}))["text"]
    store().hset("notes" if kind == "burst" else kind, number, text)


def ready():
    """Give the peer the same collector settings as Daybook's worker, and say that it has started."""
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
    store().rpush("ready", 1)


def save(schedule):
    """Wait for the order, then call `schedule(number, due)` for each automation."""
    due, count = map(int, store().blpop("order")[1].split())
    for number in range(count):
        schedule(number, datetime.fromtimestamp(due, UTC))
    store().set("saved", 1)
