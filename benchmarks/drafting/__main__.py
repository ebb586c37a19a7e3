"""Scores whole cards from the configured model: `python -m benchmarks.drafting --help`."""

import argparse
import asyncio
import re
import tempfile
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from agent.chat.graph import ChatAgent
from benchmarks.drafting import cases, workspace
from benchmarks.drafting.recording import NotRecorded, Recorded
from bot import main
from bot.settings import load_catalogue, load_settings
from jobs.embedded.model_files import DEFAULT_MODEL


async def evaluate(options: argparse.Namespace, home: Path) -> None:
    configured = load_settings()
    # A Redis of its own, no Slack and no second model, whatever the environment says.
    settings = configured.model_copy(
        update={
            "daybook_home": home,
            "redis_url": None,
            "slack_bot_token": None,
            "daybook_files": None,
            "daybook_embeddings": "off",
        }
    )
    async with AsyncExitStack() as stack:
        daybook = await stack.enter_async_context(main.opened(settings))
        daybook.service.catalogue = load_catalogue(configured)
        model = daybook.service.catalogue.choose(None)
        if options.seconds:
            daybook = await stack.enter_async_context(
                main.with_local_model(replace(daybook, settings=configured))
            )
        directory = cast(Any, workspace.Directory())
        service = replace(daybook.service, directory=directory, timezone=cases.ZONE, clock=lambda: cases.NOW)
        name = Path(settings.daybook_local_model or DEFAULT_MODEL).name if model.local else model.name
        file = options.replies / (re.sub(r"[^\w.-]", "-", f"{name}-{options.set}") + ".jsonl")
        file.parent.mkdir(parents=True, exist_ok=True)
        models = Recorded(file, options.seconds)
        stack.push_async_callback(models.close)
        agent, every = ChatAgent(service, models), cases.load(options.set)
        await workspace.furnish(service)
        verdicts = []
        for case in every:
            try:
                reply = await workspace.said(service, agent, case)
            except NotRecorded:
                continue
            verdict = cases.judge(case, reply)
            verdicts.append(
                (case, verdict := replace(verdict, right=verdict.right and reply.footer != ("failed",)))
            )
            if options.verbose or not verdict.right:
                mark = "right" if verdict.right else "WRONG, UNMARKED" if verdict.unmarked else "WRONG"
                print(
                    f"{mark}: {case.text}\n    wanted {case.expected}\n    got    {verdict.got}", flush=True
                )
        print(f"\n{name}, {len(verdicts)} of the {len(every)} {options.set} requests")
        if verdicts:
            report(verdicts, models)


def report(verdicts: list[tuple[cases.Case, cases.Verdict]], models: Recorded) -> None:
    def total(field: str) -> int:
        return sum(getattr(verdict, field) for _, verdict in verdicts)

    count, usage = len(verdicts), models.usage
    kinds = Counter(case.kind for case, _ in verdicts)
    right = Counter(case.kind for case, verdict in verdicts if verdict.right)
    print(f"Requests wholly right: {total('right')} ({total('right') / count:.0%})")
    print("    " + ", ".join(f"{kind} {right[kind]}/{number}" for kind, number in kinds.items()))
    print(
        f"Cards wholly right: {total('right_cards')} of {total('cards')}; {total('warned')} warn of their schedule"
    )
    print(f"Wrong schedules: {total('wrong_schedules')}, of which unmarked: {total('unmarked')}")
    print(
        f"A request takes {usage.model_calls / count:.2f} model calls, {usage.input_tokens / count:.0f} tokens in "
        f"({models.cached_tokens / count:.0f} cached), {usage.output_tokens / count:.0f} out "
        f"and {models.seconds / count:.1f} s"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score the chat agent's cards against labelled requests.")
    parser.add_argument("--set", choices=["evaluation", "development"], default="evaluation")
    parser.add_argument(
        "--seconds", type=float, default=3_600, help="stop asking the model after this long; 0 only rescores"
    )
    parser.add_argument(
        "--replies", type=Path, default=Path(__file__).with_name("replies"), help="their folder"
    )
    parser.add_argument("--verbose", action="store_true", help="show right answers too")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(evaluate(parser.parse_args(), Path(folder)))
