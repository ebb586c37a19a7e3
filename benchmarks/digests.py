"""Has the configured model write digests of slices of real chat, and prints each beside what it cites."""

import argparse
import asyncio
import tempfile
import time
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

from agent.models import Models
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.manage import controls
from automations.model.definition.parsing import read_spec
from automations.model.execution.evidence import LINKED_MARK
from automations.model.execution.runs import Run
from automations.model.messaging.places import OPERATOR
from automations.runs.cards.results import result_card
from benchmarks.cost.chat import Directory, logged
from bot import main
from bot.settings import load_catalogue, load_settings
from jobs.running import Agents, execute

PAUSE = 30  # seconds between messages
STRIDE = 211  # between the starts of slices, so that ten of them span both logs
TASKS = [
    {"instruction": "Write a digest of #support."},
    {"instruction": "List the questions in #support, and say which of them are still open."},
    {"instruction": "Summarise #support in a short paragraph."},
    {"instruction": "Report problems from #support.", "only_if": "someone has a problem with booting"},
]


async def write(options, home):
    configured = load_settings()
    apart = {"daybook_home": home, "redis_url": None, "slack_bot_token": None, "daybook_files": None}
    async with AsyncExitStack() as stack:
        daybook = await stack.enter_async_context(main.opened(configured.model_copy(update=apart)))
        daybook.service.catalogue = load_catalogue(configured)
        daybook = await stack.enter_async_context(
            main.with_local_model(replace(daybook, settings=configured))
        )
        service, models, chat = daybook.service, Models(), logged(options.logs)
        stack.push_async_callback(models.close)
        for choice in options.slices:
            number, _, task = choice.partition(":")
            said = chat[int(number) * STRIDE :][: options.messages]
            service.directory = Directory("support")
            for place, (author, text) in enumerate(said):
                service.directory.say(
                    "support", service.clock() - timedelta(seconds=PAUSE * (len(said) - place)), author, text
                )
            # As in the log, with no threads: telling its conversations apart is part of the work.
            flat = [one.but(thread=None, reactions=()) for one in service.directory.messages["support"]]
            service.directory.messages["support"] = flat
            began = time.monotonic()
            run = await digest(service, models, f"Digest {choice}", TASKS[int(task or 0)])
            card, usage = result_card(run), run.usage
            print(
                f"\n# {card.title}: {run.status} {run.reason or ''} ({usage}; {time.monotonic() - began:.0f} s)"
            )
            if options.sources:
                print(*(f"  | {author}: {text}" for author, text in said), sep="\n")
            for result in run.results:
                print(LINKED_MARK.sub(r" [\1]", result.text), f"Condition met: {result.met}", sep="\n")
                print(*(f"  [{one.number}] {one.label}: {one.excerpt}" for one in result.cited), sep="\n")
            print(*card.footer, sep="\n", flush=True)


async def digest(service, models, name, task):
    data = {"name": name, "tasks": [{**task, "channels": ["#support"]}], "max_retries": 0}
    await approval.submit(service, OPERATOR, Proposal(read_spec(data, zone="UTC", now=service.clock()).spec))
    run = await controls.run_now(service, OPERATOR, name)
    await execute(service, Agents(service, models), run.id, service.clock() + timedelta(hours=1))
    return await service.store.get(Run, run.id)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("logs", type=Path, help="the folder with ubuntu-support-*.txt")
    parser.add_argument(
        "slices", nargs="+", help=f"SLICE or SLICE:TASK, from 0 to 10 and 0 to {len(TASKS) - 1}"
    )
    parser.add_argument("--messages", type=int, default=130, help="in a slice")
    parser.add_argument("--sources", action="store_true", help="print every message of the slice")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(write(parser.parse_args(), Path(folder)))
