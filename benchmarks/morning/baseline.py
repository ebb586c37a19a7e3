"""The same morning for LangGraph's stock agent, which reads Slack at run time with the SDK's retries.

Each choice favours it: digests of one channel share a single reading, it looks nobody up, and it retries for ever.
"""

import asyncio
import time
import warnings
from functools import cache

import aiohttp
from langchain_core.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.prebuilt import create_react_agent
from slack_sdk.http_retry.builtin_async_handlers import AsyncRateLimitErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient

from benchmarks.morning.measuring import Morning, await_posts
from benchmarks.morning.office import Office, respond
from tests.standins.model import call
from tests.standins.rationed import Rationed
from tests.standins.slack import Slack


def morning(scenario):
    def reads_first(request):
        if request.messages[-1]["role"] == "tool":
            return respond(request)
        return call("read_channel", channel=request.last.split()[-1])

    with Rationed(responder=reads_first) as model, Slack(tiers=True) as slack:
        office = Office(slack, scenario)
        office.talk(0)
        slot = time.time()
        asyncio.run(asyncio.wait_for(_write_all(office, model), scenario.patience_seconds))
        return Morning.of(scenario, office, model, slot, await_posts(slack, scenario, slot))


async def _write_all(office, model):
    async with aiohttp.ClientSession() as session:
        retries = [AsyncRateLimitErrorRetryHandler(max_retry_count=10_000)]
        slack = AsyncWebClient(
            office.slack.bot_token, office.slack.url, session=session, retry_handlers=retries
        )

        async def read(channel):
            lines = []
            for parent in (await slack.conversations_history(channel=channel, limit=999))["messages"]:
                thread = await slack.conversations_replies(channel=channel, ts=parent["ts"], limit=999)
                lines += [f"{one['user']}: {one['text']}" for one in thread["messages"]]
            return "\n".join(lines)

        shared = cache(lambda channel: asyncio.create_task(read(channel)))

        @tool
        async def read_channel(channel: str):
            """Read a channel's messages, with their replies."""
            return await shared(channel)

        with warnings.catch_warnings(action="ignore"):  # it points to LangChain's wrapper of the same loop
            agent = create_react_agent(
                ChatOpenAI(base_url=model.url, api_key=model.key, model="any"), [read_channel]
            )

        async def write(number, _, channel, destination):
            state = await agent.ainvoke(
                {"messages": [("user", f"Write morning digest {number}. Read {channel}")]}
            )
            await slack.chat_postMessage(channel=destination, text=state["messages"][-1].text)

        await asyncio.gather(*(write(*digest) for digest in office.digests()))
