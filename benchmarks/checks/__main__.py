"""Drafts checks in chat, approves and runs them, and scores them: `python -m benchmarks.checks --help`.

A case has a request, its verdict, and a query that gives its true value. They are model-written, over the
Chinook sample database (github.com/lerocha/chinook-database).
"""

import argparse
import asyncio
import csv
import math
import tempfile
from collections import Counter
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from agent.chat.graph import ChatAgent
from automations.checks import dataset_admin, datasets, reporting
from automations.drafts import approval, chat
from automations.manage import controls
from automations.model.execution.runs import Run
from automations.model.messaging.conversations import Turn
from automations.model.messaging.places import OPERATOR, Place
from automations.runs import browsing
from automations.store import agendas
from automations.store.context import Service
from automations.support.errors import DaybookError
from automations.support.values import new_id
from benchmarks.drafting.recording import NotRecorded, Recorded
from bot import main
from bot.settings import load_catalogue, load_settings
from jobs.running import Agents, execute

NOW = datetime(2027, 1, 6, 12, tzinfo=UTC)  # it is in the prompts, whose replies are recorded


class Watched(Recorded):
    """A run turns any error into its outcome, so running out of time has to be noticed here."""

    over = False

    async def ask(self, *arguments, **options):
        try:
            return await super().ask(*arguments, **options)
        except NotRecorded:
            self.over = True
            raise DaybookError("The time for asking the model is over.") from None


async def drafted_and_run(service: Service, models: Recorded, request: str) -> Run:
    place = Place(kind="terminal", id=new_id())
    turn = Turn(id=new_id(), conversation=place.id, actor=OPERATOR, place=place, text=request, at=NOW)
    await chat.receive(service, turn)
    reply = await ChatAgent(service, models).answer(await chat.begin(service, turn))
    await chat.finish(service, turn, reply)
    if not (reply.drafts and reply.drafts[0].spec.check):
        said = [reply.text, *(card.status for card in reply.cards), *(d.spec.name for d in reply.drafts)]
        raise DaybookError(f"No check was drafted: {' '.join(said)}")
    saved = await approval.approve(service, OPERATOR, reply.drafts[0].id, reply.drafts[0].revision)
    run = await controls.run_now(service, OPERATOR, saved.id)
    await execute(service, Agents(service, models), run.id, NOW + agendas.LEASE)
    return await browsing.run(service, OPERATOR, run.id)


async def scored(service: Service, models: Watched, case: dict[str, str], pdfs: Path | None) -> Counter[str]:
    truth = (await datasets.query(service, OPERATOR, case["sql"])).number()
    try:
        run = await drafted_and_run(service, models, case["request"])
    except DaybookError as error:
        if not models.over:
            print(f"NO VERDICT: {case['request']}\n    {error}", flush=True)
        return Counter(cases=1)
    if models.over:
        return Counter()
    report = run.report
    verdict, values = report and report.verdict, [value.number for value in report.values] if report else []
    right = verdict == case["verdict"]
    exact = right and len(values) == 1 and values[0] is not None and math.isclose(values[0], truth)
    print(f"{'right' if exact else 'RIGHT VERDICT, OTHER VALUE' if right else 'WRONG'}: {case['request']}")
    print(f"    wanted {case['verdict']} at {truth}; got {report.headline if report else run.reason}")
    for line in [*(f"{step.sql} {step.error or ''}" for step in run.trail), report and report.markdown[:200]]:
        print(f"    {' '.join((line or '').split())}", flush=True)
    if pdfs and report and (pdf := (await reporting.render(service, OPERATOR, run.id)).pdf):
        for file in pdf.files:
            await asyncio.to_thread(pdfs.mkdir, parents=True, exist_ok=True)
            await asyncio.to_thread((pdfs / file.name).write_bytes, await service.files.get(file.key))
    return Counter(cases=1, right=right, exact=exact, false_healthy=verdict == "healthy" and not right)


async def evaluate(options: argparse.Namespace, home: Path, cases: list[dict[str, str]], data: bytes) -> None:
    configured = load_settings()
    own = {"daybook_home": home, "redis_url": None, "slack_bot_token": None, "daybook_files": None}
    async with AsyncExitStack() as stack:
        daybook = await stack.enter_async_context(main.opened(configured.model_copy(update=own)))
        daybook.service.catalogue = load_catalogue(configured)
        if options.seconds:
            daybook = await stack.enter_async_context(
                main.with_local_model(replace(daybook, settings=configured))
            )
        service = replace(daybook.service, timezone="UTC", clock=lambda: NOW)
        models = Watched(options.replies or home / "replies.jsonl", options.seconds)
        stack.push_async_callback(models.close)
        await dataset_admin.add(service, OPERATOR, "chinook.sqlite", data)
        total = Counter[str]()
        for case in cases:
            score = await scored(service, models, case, options.pdfs)
            if models.over:
                break
            total += score
    print(f"\n{total['cases']} of the {len(cases)} {options.set} checks were drafted and run")
    print(f"Right verdict: {total['right']}; with the right value too: {total['exact']}")
    print(f"False Healthy: {total['false_healthy']}")
    print(f"{models.usage.model_calls} model calls, in {models.seconds:.0f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Score data checks from the configured model.")
    parser.add_argument("database", type=Path, help="Chinook, as a SQLite file")
    parser.add_argument("--set", choices=["evaluation", "development"], default="evaluation")
    parser.add_argument("--seconds", type=float, default=3_600, help="stop asking the model after this long")
    parser.add_argument(
        "--replies", type=Path, help="a file that keeps its replies, so that a pass can resume"
    )
    parser.add_argument("--pdfs", type=Path, help="a folder for each run's PDF")
    given = parser.parse_args()
    lines = Path(__file__).with_name(f"{given.set}.tsv").read_text(encoding="utf-8").splitlines()
    with tempfile.TemporaryDirectory() as folder:
        cases = list(csv.DictReader(lines, delimiter="\t"))
        asyncio.run(evaluate(given, Path(folder), cases, given.database.read_bytes()))
