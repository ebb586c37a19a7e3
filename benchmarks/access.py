"""What checking sources costs a list: `python -m benchmarks.access [AUTOMATIONS [NOTES]]`.

Each automation reads and posts in one of 200 channels, and saves to one shared notebook. Half of the channels have
since been made private, and the newest half of the notes come from those. Times include the Slack stand-in's work.
"""

import statistics
import sys
import time
from datetime import timedelta

from automations.manage import admin
from automations.model.messaging.places import OPERATOR, Place, Ref
from automations.model.workspace.audiences import Reach, SourceRef
from automations.model.workspace.notebooks import Note, shared_notebook
from automations.notebooks import notes
from automations.runs import browsing
from automations.store import note_index
from automations.support.values import new_id
from benchmarks.workspace import using, workspace
from tests.standins.model import Model

CHANNELS = 200
REPEATS = 5
BATCH = 2_000
PAGE = 25
NOTEBOOK = shared_notebook("Digests")


def fill(daybook, channels, automations, saved):
    template, began = daybook.save(schedule={"when": "every weekday at 9am"}), daybook.now()
    refs = [SourceRef(kind="channel", id=id, name=id) for id in channels]

    def automation(tx, number):
        ref = refs[number % CHANNELS]
        spec = template.spec.but(name=f"Digest {number:06}", destinations=(Place(kind="channel", id=ref.id),))
        tx.put(template.but(id=new_id(), spec=spec, reach=Reach(sources=(ref,)), summary_sources=(ref,)))

    def note(tx, number):
        half = CHANNELS // 2
        ref = refs[number % half + half * (number >= saved // 2)]
        made = Note(
            id=f"{new_id()}-1-1",
            notebook=NOTEBOOK.id,
            title=f"Digest {number}",
            text="Words. " * 50,
            run="",
            automation="",
            created_at=began + timedelta(seconds=number),
            sources=(ref.but(via=NOTEBOOK.id),),
        )
        tx.put(made)
        note_index.add(tx, made)

    for count, add in ((automations, automation), (saved, note)):
        for start in range(0, count, BATCH):

            async def work(tx, add=add, numbers=range(start, min(start + BATCH, count))):  # noqa: B008
                tx.put(NOTEBOOK)
                for number in numbers:
                    add(tx, number)

            daybook.run(daybook.service.transact(work))


def timed(daybook, slack, label, use_case, *arguments):
    times, before = [], len(slack.log)
    for _ in range(REPEATS):
        daybook.service.directory.forget()
        began = time.perf_counter()
        daybook.call(use_case, *arguments, limit=PAGE)
        times.append((time.perf_counter() - began) * 1000)
    print(
        f"{label}: median {statistics.median(times):.0f} ms, {(len(slack.log) - before) / REPEATS:.0f} calls to Slack"
    )


def measure(automations=10_000, saved=100_000):
    with Model() as model, workspace(using(model)) as (daybook, slack):
        insider, reader, guest = (
            slack.add_user("insider"),
            slack.add_user("reader"),
            slack.add_user("guest", "guest"),
        )
        channels = [
            slack.add_channel(f"room{n}", [insider], private=n >= CHANNELS // 2) for n in range(CHANNELS)
        ]
        slack.join(guest, channels[0])
        daybook.call(admin.set_role, OPERATOR, Ref(id=guest), "viewer")
        fill(daybook, channels, automations, saved)
        for label, person in {"in every channel": insider, "in none": reader, "a guest": guest}.items():
            timed(daybook, slack, f"A page of automations, {label}", browsing.shelf, person)
        for label, person in {"in every channel": insider, "in none": reader}.items():
            timed(daybook, slack, f"A page of notes, {label}", notes.notes, person, NOTEBOOK.name)


if __name__ == "__main__":
    measure(*map(int, sys.argv[1:]))
