"""Redis's growth over a simulated year of a team of 40.

    python -m benchmarks.year [--months N] [--keep-notes]

Firing, finishing, notes, deliveries, chat and the scheduler's chores are the product's own code on a real Redis,
under a clock that is moved. The results are made up at a realistic size, and Slack is a messenger that always
succeeds. Redis's own clock cannot be moved, so each night a day is taken off every key's time to live.
"""

import argparse
import asyncio
import itertools
import random
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

import uvloop

from automations.drafts import approval, chat
from automations.drafts.drafting import Proposal
from automations.model.definition.parsing import read_spec
from automations.model.execution.evidence import Cited
from automations.model.execution.progress import Done
from automations.model.execution.results import Result, Usage
from automations.model.messaging.conversations import Reply, Turn
from automations.model.messaging.deliveries import Post
from automations.model.messaging.places import OPERATOR, Place
from automations.notebooks import notes, old_notes, searching
from automations.operations import backups
from automations.people.access import Readers
from automations.runs import archive, firing, history, running, sending
from automations.store import agendas
from benchmarks.rig import rigged
from tests.bot.slack.scene import as_installed
from tests.standins.slack import Slack

# How many, when, how often one has news, and the characters and citations of that news.
TEAM = {
    "digest": (20, "every weekday at 9", 1.0, 2_000, 15),
    "update": (10, "every Friday at 16:00", 1.0, 4_000, 25),
    "figures": (5, "0 8 1 * *", 1.0, 6_000, 10),
    "watch": (10, "every day at 7", 0.3, 800, 4),
    "sweep": (5, "hourly", 0.1, 600, 4),
}
CHATS_A_DAY = 60  # on weekdays, three to a thread
A_DAY_PASSES = """
for _, key in ipairs(redis.call('KEYS', 'daybook:*')) do
  local left = redis.call('PTTL', key)
  if left > 0 then redis.call('PEXPIRE', key, left - 86400000) end
end"""

chance = random.Random(1)
WORDS = ["".join(chance.choices("etaoinshrdlu", k=chance.randint(2, 9))) for _ in range(5_000)]


def prose(characters):
    return " ".join(chance.choices(WORDS, k=characters // 6))[:characters]


class Poster:
    numbers = itertools.count(1_800_000_000)

    def parts(self, delivery):
        return 1

    async def send(self, delivery):
        ts = f"{next(self.numbers)}.000100"
        return Post(
            channel=delivery.place.id, ts=ts, link=f"https://example.slack.com/archives/C0123456789/p{ts}"
        )


def result(kind, now):
    _, _, news, characters, citations = TEAM[kind]
    if chance.random() > news:
        return Result(quiet=True, read=("0 messages in #support",))
    link = "https://example.slack.com/archives/C0123456789/p1800000000000100"
    cited = tuple(
        Cited(number=n, kind="message", label="sam in #support", excerpt=prose(160), link=link, at=now)
        for n in range(1, citations + 1)
    )
    text = prose(characters) + "".join(f" {one.mark}" for one in cited)
    return Result(text=text, read=("240 messages in #support",), cited=cited)


async def an_hour(service, person, channel):
    now = service.clock()

    async def fire(id):
        if run := await firing.fire(service, id, claim=True):
            made = result(run.spec.name.split()[0], now)
            await running.report(service, run, Done(made, Usage(model_calls=not made.quiet)))

    async def talk(number):
        thread = f"{now.timestamp():.0f}.{number // 3:06}"
        place = Place(kind="channel", id=channel, name="general", thread=thread)
        turn = Turn(
            id=f"{thread}:{number}", conversation=thread, actor=person, place=place, text=prose(200), at=now
        )
        await chat.finish(service, turn, Reply(text=prose(700)))

    async def deliver(lane):
        while delivery := await sending.first_in(service, lane):
            await sending.send_part(service, delivery)

    await asyncio.gather(*map(fire, (await agendas.take(service, "due", 1_000))[0]))
    await asyncio.gather(*map(talk, range(CHATS_A_DAY if now.hour == 12 and now.weekday() < 5 else 0)))
    await asyncio.gather(*map(deliver, (await agendas.take(service, "outbox", 1_000))[0]))


def by_kind(client):
    sizes = Counter()
    for key in client.scan_iter("daybook:*", 1_000):
        sizes[key.split(b":")[1].decode()] += client.memory_usage(key, samples=0) or 0
    return sizes


async def simulate(rig, slack, options):
    person = slack.add_user("sam", "admin")
    channels = [slack.add_channel(f"team-{number}", [person]) for number in range(10)]
    async with rig.opened() as daybook:
        service, now = daybook.service, datetime.now(UTC).replace(hour=0, minute=0, second=1)
        service.clock, service.messengers["channel"] = lambda: now, Poster()
        service.messengers["canvas"] = Poster()
        service.bell.ring = lambda _: None
        for kind, (count, when, *_) in TEAM.items():
            for number in range(count):
                data = {
                    "name": f"{kind} {number}",
                    "schedule": {"when": when},
                    "destinations": [f"#team-{number % 10}"],
                }
                data["tasks"] = [{"instruction": prose(300), "save_to": f"Notebook {number % 10}"}]
                await approval.submit(service, OPERATOR, Proposal(read_spec(data, zone="UTC", now=now).spec))
        print(
            "| Month | Redis, MB | Runs | Notes | Chat | Other | File store, MB |\n|---|---|---|---|---|---|---|"
        )
        for month in range(1, options.months + 1):
            for _ in range(round(month * 365 / 12) - round((month - 1) * 365 / 12)):
                for _ in range(24):
                    now += timedelta(hours=1)
                    await an_hour(service, person, channels[0])
                for chore in (
                    archive.move,
                    history.delete_files,
                    *[old_notes.move_old][options.keep_notes :],
                ):
                    await chore(service)
                rig.redis.eval(A_DAY_PASSES, 0)
            sizes = by_kind(rig.redis)
            parts = [sizes["run"], sizes["note"] + sizes["notes"], sizes["conversation"] + sizes["turn"]]
            files = sum((await service.files.sizes()).values())
            row = [rig.redis.info()["used_memory"], *parts, sizes.total() - sum(parts), files]
            print(f"| {month} | {' | '.join(f'{size / 1e6:.1f}' for size in row)} |", flush=True)
        await afterwards(rig, service)


async def afterwards(rig, service):
    async def timed(what, work):
        began, spent = time.monotonic(), time.process_time()
        outcome = await work
        print(f"{what}: {time.monotonic() - began:.2f} s, {time.process_time() - spent:.2f} s of CPU")
        return outcome

    every = await timed("Opening all of a notebook's notes", notes.notes(service, OPERATOR, "Notebook 0"))
    oldest = every[-1]
    hits = await timed(
        "Its first search",
        searching.passages(service, Readers(service, None), oldest.text[:80], [oldest.notebook], 3),
    )
    assert hits[0].id == oldest.id
    path = rig.folder / "year.zip"
    made = (await timed("Backup", backups.back_up(service, path))).manifest
    await timed(
        "Restore, with a backup of what it replaces",
        backups.restore(service, path, keep_replaced_in=rig.folder / "was.zip"),
    )
    print(
        f"{len(every):,} notes there; {made.keys:,} keys and {made.files:,} files in {path.stat().st_size / 1e6:.0f} MB"
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--months", type=int, default=12, choices=range(1, 61), metavar="N")
    parser.add_argument("--keep-notes", action="store_true", help="leave old notes in Redis, for comparison")
    options = parser.parse_args()
    with Slack() as slack, rigged("http://127.0.0.1:9/unused", fsync="no") as rig:
        as_installed(slack)
        rig.env |= slack.env | {"DAYBOOK_EMBEDDINGS": "off"}
        uvloop.run(simulate(rig, slack, options))


if __name__ == "__main__":
    main()
