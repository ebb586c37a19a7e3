"""Daybook against llama.cpp's own server, as an ordinary provider: a base URL, a key and a model name.

    python -m benchmarks.crosschecks.llama_cpp [--server PATH] [--model FILE.gguf]

By default that is the build which Daybook installs for its local model; `--server` names a `llama-server` instead.
The default model is SmolLM2-1.7B, a 3.4 GB download that is converted once.
It checks the protocol and not the model's judgement, and takes a few minutes on two cores.
"""

import argparse
import asyncio
import json
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import platformdirs
from langchain_core.messages import HumanMessage

from agent.checkup import REQUEST, TOOL
from agent.meter import Meter
from agent.models import Models
from agent.provider_errors import TooLong
from automations.model.messaging.places import OPERATOR
from automations.runs import live
from benchmarks.workspace import workspace
from jobs.embedded.model_files import model_file
from jobs.embedded.model_server import local_model
from tests.harness import wait_for
from tests.journeys.transports import launch
from tests.standins.slack import buttons_of, text_of
from tests.standins.web import Site

TEMPLATE = (
    Path(__file__).parents[2] / "jobs/embedded/chat_template.jinja"
)  # the SmolLM models' own has no tools
CACHE = platformdirs.user_cache_path("daybook")
CONTEXT = 8_192
PATIENCE_SECONDS = 900


@contextmanager
def bundled(choice):
    with tempfile.TemporaryDirectory() as home, local_model(Path(home), CACHE, choice=choice) as local:
        yield {
            "OPENAI_BASE_URL": local.base_url,
            "OPENAI_API_KEY": local.api_key,
            "DAYBOOK_MODEL": local.name,
        }


@contextmanager
def served(program, choice):
    model = model_file(CACHE, choice)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    key = secrets.token_hex(16)
    options = {"model": model.path, "host": "127.0.0.1", "port": port, "api-key": key, "ctx-size": CONTEXT}
    options |= {"parallel": 1, "temp": 0, "n-predict": 200, "verbosity": 1}
    if model.recipe:
        thinks = json.dumps({"thinks": model.recipe.thinks})
        options |= {"chat-template-file": TEMPLATE, "chat-template-kwargs": thinks}
    arguments = [str(part) for name, value in options.items() for part in (f"--{name}", value)]

    def ready():
        assert server.poll() is None, "llama-server ended while starting"
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    with subprocess.Popen([program, "--jinja", *arguments]) as server:
        try:
            wait_for(ready, 120)
            yield {
                "OPENAI_BASE_URL": f"http://127.0.0.1:{port}/v1",
                "OPENAI_API_KEY": key,
                "DAYBOOK_MODEL": model.name,
            }
        finally:
            server.kill()


def followed(daybook, name):
    """The run, once it has ended. Its steps are printed meanwhile, from this other process."""

    async def follow(id):
        step = None
        async for progress in live.of_run(daybook.service, OPERATOR, id):
            if step != (step := progress.step):
                print(f"  {step}", flush=True)

    (run,) = wait_for(lambda: daybook.runs(name))
    asyncio.run_coroutine_threadsafe(follow(run.id), daybook._loop).result(PATIENCE_SECONDS)
    return daybook.runs(name)[0]


def doctor(daybook, _slack):
    (found,) = (
        one
        for one in json.loads(daybook.invoke("doctor", "--json").stdout)["checks"]
        if one["check"] == "model"
    )
    assert found["status"] == "ok", found["detail"]
    return found["detail"]


def streams_and_overflow(daybook, _slack):
    async def ask():
        models, model, shown = Models(), daybook.service.catalogue.choose(None), []
        try:
            counted = await models.ask(
                model,
                [HumanMessage("What is the capital of France? Answer in one sentence.")],
                Meter(),
                on_text=shown.append,
            )
            assert len(shown) > 1 and counted.text.startswith(shown[0]), shown
            asked = await models.ask(
                model, [HumanMessage(REQUEST)], Meter(), on_text=print, tools=[TOOL.schema]
            )
            assert [call["name"] for call in asked.tool_calls] == [TOOL.name], asked
            with suppress(TooLong):
                await models.ask(model, [HumanMessage("word " * 2 * CONTEXT)], Meter())
                raise AssertionError("An overflow was not recognised.")
            return (
                f"Text came in {len(shown)} steps, a streamed call was whole, and an overflow was recognised."
            )
        finally:
            await models.close()

    return asyncio.run(ask())


def tool_step(daybook, slack):
    """The task names one page, which code fetches. Only a tool call reaches the page that it points to."""
    channel = slack.add_channel("status")
    with Site() as site:
        details = site.add("/details", "The printer on the third floor is out of toner.")
        index = site.add("/status", f'One thing is broken. <a href="{details}">Details</a>')
        instruction = f"Call the read_page tool on the Details link of {index}, then say what is broken."
        task = {"instruction": instruction, "can_use": "web"}
        daybook.save(
            name="Status",
            tasks=[task],
            destinations=["#status"],
            timeout_seconds=PATIENCE_SECONDS,
            max_retries=0,
        )
        daybook.cli("run", "Status")
        run = followed(daybook, "Status")
    assert run.output and run.usage.tool_calls, (run.status, run.reason, run.output, run.usage)
    return f"{run.usage.tool_calls} tool calls, {run.status}. Posted: {text_of(slack.wait_for_post(channel, ''))}"


def words_to_post(daybook, slack):
    admin = slack.add_user("Admin", "admin")
    channel = slack.add_channel("general", [admin])
    request = "Call the draft tool with name Hello, when every day at 9am, and instruction Say hello."
    asked = slack.say(admin, channel, f"<@{slack.bot}> {request}")
    card = slack.wait_for(lambda: slack.replies(asked), "an answer", timeout=PATIENCE_SECONDS)[-1]
    assert "Approve" in buttons_of(card), text_of(card)
    slack.click(admin, card, "Approve")
    slack.wait_for(lambda: "Run now" in buttons_of(slack.current(card)), "the approval")
    slack.click(admin, slack.current(card), "Run now")
    run = followed(daybook, text_of(card).splitlines()[0])  # whatever the model named it
    assert run.status == "succeeded", run.reason
    return f"Drafted, approved and run, in {run.usage.model_calls} model calls: {run.output}"


def main():
    checks = {check.__name__: check for check in (doctor, streams_and_overflow, tool_step, words_to_post)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--server")
    parser.add_argument("--model", default="SmolLM2-1.7B-Instruct", help="as for DAYBOOK_LOCAL_MODEL")
    parser.add_argument("--only", nargs="+", choices=checks, default=list(checks))
    options = parser.parse_args()
    server, failed = (
        served(options.server, options.model) if options.server else bundled(options.model),
        False,
    )
    more = {
        "DAYBOOK_ALLOWED_HOSTS": "127.0.0.1",
        "DAYBOOK_EMBEDDINGS": "off",
        "PORT": "0",
        "DAYBOOK_HEALTH_PORT": "0",
    }
    with server as settings, workspace(settings | more) as (daybook, slack):
        launch(daybook)
        for name in options.only:
            began = time.monotonic()
            try:
                outcome = f"passed: {checks[name](daybook, slack)}"
            except AssertionError as error:
                outcome, failed = f"FAILED: {error}", True
            print(f"{name} ({time.monotonic() - began:.0f} s) {outcome}", flush=True)
    sys.exit(failed)


if __name__ == "__main__":
    main()
