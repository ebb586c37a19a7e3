"""What the engine's tests do again and again, including playing a worker one step at a time."""

import asyncio
from datetime import timedelta

from automations.manage import controls
from automations.model.execution.progress import Done
from automations.model.execution.results import Result, Usage
from automations.model.messaging.places import OPERATOR
from automations.notebooks import notes
from automations.people import credits
from automations.runs import browsing, firing, running
from automations.store import agendas
from tests.harness import wait_for
from tests.standins.model import Reply

HOURLY = {"when": "hourly"}
NOTED = {"instruction": "Greet.", "save_to": "Digests"}


def run_now(daybook, name="Digest"):
    return daybook.call(controls.run_now, OPERATOR, name)


def ran(daybook, name="Digest"):
    """Run it now, and give the run once it has ended."""
    return ended(daybook, run_now(daybook, name))


def current(daybook, run):
    return daybook.call(browsing.run, OPERATOR, run.id)


def ended(daybook, run):
    return wait_for(lambda: (now := current(daybook, run)).finished and now)


def in_flight(daybook, model, name="Digest", text="Late."):
    """A run whose request has reached the model, and the reply that is being held back."""
    model.script(reply := Reply(text, hold=True))
    before = len(model.requests)
    run = run_now(daybook, name)
    model.wait_for(lambda: len(model.requests) > before)
    return run, reply


def fire(daybook, name="Digest", **later):
    """Move to its next firing, or some time after that, and fire it."""
    automation = daybook.show(name)
    daybook.move_to(automation.next_run + timedelta(**later))
    daybook.call(firing.fire, automation.id)
    return automation.next_run


def claim(daybook, run):
    return daybook.call(running.claim, run.id, daybook.now() + agendas.LEASE)


def done(text="Hello.", **fields):
    return Done(Result(text=text, **fields), Usage(model_calls=1))


def carry_out(daybook, run, event=None):
    daybook.call(running.report, claim(daybook, run), event or done())
    return current(daybook, run)


def together(daybook, *calls):
    async def all_of_them():
        return await asyncio.gather(*calls, return_exceptions=True)

    return daybook.run(all_of_them())


def slots(daybook, name="Digest"):
    """Oldest first."""
    return daybook.call(browsing.slots, OPERATOR, name, limit=1_000)[::-1]


def outcomes(daybook, name="Digest"):
    return [slot.outcome for slot in slots(daybook, name)]


def saved_notes(daybook):
    return [note.text for note in daybook.call(notes.notes, OPERATOR, "Digests")]


def spent(daybook):
    return daybook.call(credits.spent, [credits.TOTAL])[0]


def told(redis_server):
    """The cards that the operator's terminal has been sent, as JSON text."""
    return [fields[b"json"].decode() for _, fields in redis_server.client.xrange("daybook:inbox")]


def allow_credits(daybook, count):
    (path := daybook.folder / "models.toml").write_text(f"[plan]\nmonthly_credits = {count}\n")
    daybook.env["DAYBOOK_CATALOGUE"] = str(path)
