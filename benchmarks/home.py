"""How long App Home takes with many automations: `python -m benchmarks.home [COUNT]`.

The time runs from the stand-in's event or click to its receiving `views.publish`. It includes the
stand-in's own work on loopback, so it is an upper bound on Daybook's.
"""

import statistics
import sys
import time

from automations.model.definition import automation as rules
from automations.model.messaging.places import Ref
from automations.model.workspace.audiences import Reach
from automations.support.values import new_id
from benchmarks.workspace import using, workspace
from tests.standins.model import Model
from tests.standins.slack import text_of

REPEATS = 20
BATCH = 500
OTHERS = 500  # people, and as many private channels, that the private automations are spread over
SHARES = {"all visible": 0, "99.7% private to others": 0.997}


def fill(daybook, template, count, private, circles):
    """The private ones sort first, which is the worst case for a list by name."""

    def made(number):
        keeper, circle = circles[number % len(circles)]
        hidden = number < count * private
        return template.but(
            id=new_id(),
            spec=template.spec.but(name=f"Digest {number:06}", tags=(f"team {number % 200}",)),
            keeper=Ref(id=keeper),
            reach=Reach(private_to=(circle,) if hidden else ()),
            recent=("succeeded",) * rules.RECENT,
            summary="Words. " * 20,
        )

    for start in range(0, count, BATCH):

        async def work(tx, start=start):
            for number in range(start, min(start + BATCH, count)):
                tx.put(made(number))

        daybook.run(daybook.service.transact(work))


def timed(slack, user, action):
    before, began, cpu = (slack.home(user) or {}).get("hash"), time.perf_counter(), time.process_time()
    action()
    slack.wait_for(lambda: (slack.home(user) or {}).get("hash") != before)
    return (time.perf_counter() - began) * 1000, (time.process_time() - cpu) * 1000


def measure(count, label, private):
    with Model() as model, workspace(using(model)) as (daybook, slack):
        reader, circles = slack.add_user("reader"), []
        for number in range(OTHERS):
            person = slack.add_user(f"person{number}")
            channel = slack.add_channel(f"private{number}", [person], private=True)
            circles += [(person, f"@{person}"), (person, channel)]
        fill(daybook, daybook.save(schedule={"when": "every weekday at 9am"}), count, private, circles)
        daybook.start("bot")
        steps = {
            "open Home": lambda: slack.open_home(reader),
            "next page": lambda: slack.click(reader, first, "Next"),
            "an automation": lambda: slack.click(reader, first, "Open", nth=1),
        }
        for step, action in steps.items():
            wall, cpu = zip(*(timed(slack, reader, action) for _ in range(REPEATS)), strict=True)
            if step == "open Home":
                first = slack.home(reader)
                assert f"of {round(count * (1 - private)) + 1:,}" in text_of(first)
            print(
                f"{label}, {step}: median {statistics.median(wall):.0f} ms, worst {max(wall):.0f} ms, "
                f"median CPU {statistics.median(cpu):.0f} ms"
            )


if __name__ == "__main__":
    for label, private in SHARES.items():
        measure(int(sys.argv[1]) if sys.argv[1:] else 10_000, label, private)
