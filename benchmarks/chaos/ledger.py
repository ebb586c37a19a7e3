"""The audit afterwards: what the schedules promised, against Redis and against what Slack shows."""

import re
from collections import Counter

from automations.model.messaging.places import OPERATOR
from automations.model.workspace.credits import month_of
from automations.notebooks import notes
from automations.people import credits
from automations.runs import browsing
from automations.store import layout
from tests.standins.slack import text_of

NOTEBOOK = "Chaos"
ANSWER = re.compile(r"Answer \d+\.")  # the model never gives the same one twice


async def audit(service, rig, slack, talk, promised):
    """`promised` has each automation's due times, by its id. Gives the tallies, and everything that is wrong."""
    tally, wrong = Counter(), []

    def same(what, expected, found):
        expected, found = Counter(expected), Counter(found)
        wrong.extend(f"{what} lost: {item}" for item in (expected - found).elements())
        wrong.extend(f"{what} doubled or stray: {item}" for item in (found - expected).elements())

    every, charges = [], {}
    for id, dues in promised.items():
        slots = await browsing.slots(service, OPERATOR, id, limit=1_000)
        runs = await browsing.runs(service, OPERATOR, id, limit=1_000)
        same("slot", [(id, due) for due in dues], [(id, slot.due) for slot in slots])
        same("run", [(slot.run, slot.due) for slot in slots if slot.run], [(run.id, run.due) for run in runs])
        tally.update(f"slots {slot.outcome}" for slot in slots)
        charges[id] = sum(not result.quiet for run in runs for result in run.results)
        written = [run for run in runs if run.status == "succeeded"]
        first = runs[-1].since  # its first run looks back one cadence
        for channel in written[0].spec.tasks[0].channels if written else ():
            read = [
                ticket
                for run in written
                if not run.quiet
                for ticket in talk.read[ANSWER.search(run.output)[0]]
            ]
            said = [ticket for ticket, at in talk.said[channel.id].items() if first < at <= written[0].due]
            same(f"message for {id}", said, read)
            tally["messages read"] += len(read)
        every += runs
    for run in every:
        tally[f"runs {run.status}"] += 1
        tally["tasks taken over"] += sum(one.interrupted for task in run.tasks for one in task.attempts)
        tally["runs that waited"] += bool(run.waited)
        if run.status != "succeeded" and run.cause != "late":
            wrong.append(f"run {run.id} is {run.status}: {run.reason}")
        wrong += [f"delivery of {run.id} is {one.status}" for one in run.deliveries if one.status != "sent"]

    stored = await notes.notes(service, OPERATOR, NOTEBOOK)
    same(
        "note",
        [(r.id, one.text) for r in every for one in r.results if not one.quiet],
        [(one.run, one.text) for one in stored],
    )
    posts = [
        (post["channel"], answer) for post in slack.posts() for answer in set(ANSWER.findall(text_of(post)))
    ]
    same(
        "post",
        [
            (place.id, ANSWER.search(r.output)[0])
            for r in every
            if r.status == "succeeded" and not r.quiet
            for place in r.spec.destinations
        ],
        posts,
    )
    charges[credits.TOTAL] = sum(charges.values())
    same("charge", charges, dict(zip(charges, await credits.spent(service, list(charges)), strict=True)))
    committed = int(rig.redis.get(f"daybook:{layout.committed_credits(month_of(service.clock())).name}"))
    if committed != charges[credits.TOTAL]:
        wrong.append(f"{committed} credits are spent or held, for {charges[credits.TOTAL]} tasks")
    tally["rq jobs left with no expiry"] = sum(rig.redis.ttl(key) == -1 for key in rig.redis.keys("rq:job:*"))
    tally.update(notes=len(stored), posts=len(posts), charges=charges[credits.TOTAL])
    return tally, wrong
