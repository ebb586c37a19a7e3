"""How long each web page takes in a large workspace: `python -m benchmarks.pages [AUTOMATIONS NOTES]`.

A real `daybook web --only` process answers a member of a stand-in Slack. The time runs from sending the request to
having the whole answer. The showcase's automations supply the runs and the texts.
"""

import statistics
import sys
import time
from datetime import timedelta
from functools import partial

import psutil

from automations import schedule as schedules
from automations.model.workspace.notebooks import shared_notebook
from automations.notebooks import notes
from automations.runs import engine, noting, webhooks
from automations.store import note_index
from automations.support.values import new_id
from benchmarks import pictures, showcase
from benchmarks.workspace import using, workspace
from tests.bot.web.visitor import Visitor
from tests.harness import wait_for
from tests.standins.model import Model

REPEATS = 15
BATCH = 1_000
NOTEBOOKS = 200  # half of the notes are spread over these, and the other half are in the one that is opened


def grow(daybook, lead, automations, dated):
    digest, now = daybook.show("Support digest"), daybook.now()
    (note,) = daybook.call(notes.notes, lead, "#support", limit=1)
    others = [shared_notebook(f"Team {number}") for number in range(NOTEBOOKS)]
    times = [schedules.read(f"every weekday at 9:{n:02}", zone="UTC", now=now).schedule for n in range(60)]

    async def add_automations(tx, numbers):
        for n in numbers:
            spec = digest.spec.but(name=f"Digest {n:05}", tags=(f"team {n % 200}",), schedule=times[n % 60])
            due = schedules.next_after(spec.schedule, now)
            engine.arm(tx, digest.but(id=new_id(), spec=spec, next_run=due, last_run=0))

    async def add_notes(tx, numbers):
        for n in numbers:
            notebook = others[n // 2 % NOTEBOOKS].id if n % 2 else note.notebook
            text, at = f"{note.text}\n\nTicket {n}.", note.created_at - timedelta(minutes=10 * n + 1)
            tx.put(made := note.but(id=f"{new_id()}-1-1", notebook=notebook, text=text, created_at=at))
            note_index.add(tx, made)
        for one in others:
            tx.put(one)
            noting.touch(tx, one.id)
        noting.touch(tx, note.notebook)

    for work, count in ((add_automations, automations), (add_notes, dated)):
        for start in range(0, count, BATCH):
            daybook.run(
                daybook.service.transact(partial(work, numbers=range(start, min(start + BATCH, count))))
            )


def timed(visitor, path):
    began = time.perf_counter()
    assert visitor.http.get(path, timeout=600).status_code == 200, path
    return (time.perf_counter() - began) * 1000


def cpu_of(process):
    return sum(psutil.Process(process.pid).cpu_times()[:2]) * 1000


def main(automations=10_000, dated=100_000):
    with (
        Model() as model,
        workspace(using(model) | {"PORT": "0", "DAYBOOK_EMBEDDINGS": "off"}) as (daybook, slack),
    ):
        daybook.offset = -timedelta(days=len(showcase.MISSING))
        daybook.start("scheduler", "worker")
        lead = showcase.fill(daybook, slack, model)
        pages = pictures.paths(daybook, lead)
        daybook.stop()
        daybook.offset = timedelta()
        grow(daybook, lead, automations, dated)
        server = daybook.spawn("web", "--only", env={"DAYBOOK_HEALTH_PORT": "0"})
        wait_for(lambda: daybook.call(webhooks.address), 60)
        visitor = Visitor(daybook, lead)
        pages |= {
            "name search": "/automations?q=digest+99",
            "last page": f"/automations?from={automations}",
            "an old day": f"{pages['notes']}?day={daybook.now() - timedelta(days=300):%Y-%m-%d}",
            "search": pages.pop("search"),
        }
        print(f"{automations:,} automations and {dated:,} notes, in milliseconds")
        print(f"{'page':14}{'first':>9}{'median':>9}{'slowest':>9}{'its CPU':>9}")
        for name, path in pages.items():
            first, before = timed(visitor, path), cpu_of(server)
            rest = [timed(visitor, path) for _ in range(REPEATS)]
            figures = (first, statistics.median(rest), max(rest), (cpu_of(server) - before) / REPEATS)
            print(f"{name:14}{''.join(f'{one:9.0f}' for one in figures)}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
