"""Model calls and input tokens in a simulated team week, beside LangGraph's stock tool-calling agent."""

import argparse
import asyncio
import json
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from tokenizers import Tokenizer

from agent.models import Models
from automations.drafts import approval
from automations.drafts.drafting import Proposal
from automations.model.definition.automation import Automation
from automations.model.definition.parsing import read_spec
from automations.model.execution.runs import Run
from automations.model.messaging.places import OPERATOR
from automations.runs import firing, items
from benchmarks.cost import script
from benchmarks.cost.baseline import Baseline
from benchmarks.cost.chat import Directory
from benchmarks.cost.week import CHANNELS, MONDAY, Week, automations
from bot import main
from bot.settings import Settings
from jobs.running import Agents, carry_out
from tests.standins.model import Model
from tests.standins.web import Site

SIDES = ("Daybook", "Baseline", "Baseline without links")
FRAMING = 4  # tokens around each message, in OpenAI's chat format


@dataclass(frozen=True)
class Cost:
    automation: str
    calls: tuple[int, ...]  # for each side
    tokens: tuple[int, ...]


def input_tokens(tokenizer, request):
    """Of its messages, the calls in them and its tools' schemas, counted alike for both sides."""
    calls = [made["function"] for message in request.messages for made in message.get("tool_calls") or ()]
    schemas = [tool["function"] for tool in request.body.get("tools") or ()]
    text = "\n".join([request.text, *map(json.dumps, [*calls, *schemas])])
    return len(tokenizer.encode(text).ids) + FRAMING * len(request.messages)


async def simulate(folder, tokenizer, home, days):
    async with AsyncExitStack() as stack:
        model, site = stack.enter_context(Model()), stack.enter_context(Site())
        (home / "models.toml").write_text("[plan]\nmonthly_credits = 100000\n")
        env = {
            "DAYBOOK_HOME": str(home),
            "DAYBOOK_CATALOGUE": str(home / "models.toml"),
            "DAYBOOK_MODEL": "scripted",
            "DAYBOOK_EMBEDDINGS": "off",
            "DAYBOOK_ALLOWED_HOSTS": site.host,
            "OPENAI_BASE_URL": model.url,
            "OPENAI_API_KEY": model.key,
        }
        opened = main.opened(Settings.model_validate({**env, "ENVIRONMENT": env}))
        service, models, now = (await stack.enter_async_context(opened)).service, Models(), MONDAY
        stack.push_async_callback(models.close)
        service.directory, service.clock = Directory(*CHANNELS), lambda: now
        week, agents = Week(folder, service, site), Agents(service, models)
        client = models.connection(service.catalogue.choose(None)).client
        baselines = [Baseline(service, client, links=links) for links in (True, False)]
        await week.furnish()
        ids = []
        for data in automations(site.origin):
            spec = read_spec(data, zone="UTC", now=now).spec
            ids.append((await approval.submit(service, OPERATOR, Proposal(spec))).id)

        async def metered(responder, work):
            model.responder = responder
            model.requests.clear()
            await work
            return len(model.requests), sum(input_tokens(tokenizer, request) for request in model.requests)

        costs = []
        while True:
            due = min(await service.store.get_many(Automation, ids), key=lambda one: one.next_run)
            if due.next_run > MONDAY + timedelta(days=days):
                return costs
            while week.events and week.events[0][0] <= due.next_run:
                now, happen = week.events.pop(0)
                await happen()
            now = due.next_run
            still_open = (await items.listed(service, OPERATOR, due.id)).items if due.spec.tasks else []
            run = await firing.fire(service, due.id, claim=True)
            sides = [await metered(script.for_daybook, carry_out(service, agents, run))]
            ended = await service.store.get(Run, run.id)
            assert ended.status in ("succeeded", "needs_attention"), ended.reason
            assert not any(result.gaps or result.remarks for result in ended.results), ended.results
            for baseline in baselines:
                sides.append(
                    await metered(
                        script.for_baseline(baseline.plan(run)[1]), baseline.perform(run, still_open)
                    )
                )
            costs.append(Cost(due.name, *zip(*sides, strict=True)))


def report(costs):
    def row(label, chosen):
        calls = [sum(cost.calls[side] for cost in chosen) for side in range(2)]
        tokens = [sum(cost.tokens[side] for cost in chosen) for side in range(3)]
        quiet = sum(not cost.calls[0] for cost in chosen)
        cells = [f"{number:,}" for number in (len(chosen), quiet, *calls, *tokens)]
        shares = (calls[0] / calls[1], tokens[0] / tokens[1], tokens[0] / tokens[2])
        print("|", " | ".join([label, *cells, " / ".join(f"{share:.0%}" for share in shares)]), "|")

    print("| | Runs | Quiet | Calls | Baseline's | Input tokens | Baseline's | Without links | Shares |")
    print("|---" * 9 + "|")
    for name in dict.fromkeys(cost.automation for cost in costs):
        row(name, [cost for cost in costs if cost.automation == name])
    busy = [cost for cost in costs if cost.calls[0]]
    row("**Busy runs**", busy)
    row("**Quiet runs**", [cost for cost in costs if not cost.calls[0]])
    row("**The week**", costs)
    print(
        f"\nBusy runs with more calls than the baseline: {sum(one.calls[0] > one.calls[1] for one in busy)}"
    )
    for side in (1, 2):
        shares = [(cost.tokens[0] / cost.tokens[side], cost.automation) for cost in busy]
        over = [name for share, name in shares if share > 1]
        worst, name = max(shares)
        print(
            f"Busy runs with more tokens than the {SIDES[side].lower()}: {len(over)} of {len(busy)} "
            f"{sorted(set(over))}; the highest share is {worst:.0%} ({name})"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "data", type=Path, help="the folder with ubuntu-support-*.txt, xquad.en.json and chinook.sqlite"
    )
    parser.add_argument("--tokenizer", default="HuggingFaceTB/SmolLM3-3B", help="a Hugging Face model's name")
    parser.add_argument("--days", type=float, default=7, help="stop after this many")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        report(
            asyncio.run(
                simulate(
                    options.data,
                    Tokenizer.from_pretrained(options.tokenizer).compile(),
                    Path(scratch),
                    options.days,
                )
            )
        )
