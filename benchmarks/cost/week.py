"""The team's week: its ten automations, and what happens in their sources and when."""

import json
import random
from datetime import UTC, datetime, timedelta

from automations.checks import dataset_admin
from automations.model.messaging.places import OPERATOR
from automations.notebooks import documents
from benchmarks.cost.chat import logged

MONDAY = datetime(2027, 1, 11, tzinfo=UTC)
SEED = 1
CHANNELS = {"support": 1_200, "engineering": 600, "incidents": 120}  # messages in the week
INCIDENTS = 4  # each takes two hours, at any time of the week
PAGE_CHANGES = {"pricing": 1, "status": 4}
DOCUMENT_DAYS = (0, 1, 3)
BAD_DAY = 3  # on which payments fail
FAILED = "SELECT count(*) FROM payments WHERE status = 'failed'"


def automations(origin):
    def tasks(name, when, instruction, **task):
        return {"name": name, "schedule": {"when": when}, "tasks": [{"instruction": instruction, **task}]}

    def check(name, when, goal, **body):
        return {"name": name, "schedule": {"when": when}, "check": {"goal": goal, **body}}

    daily, digest = "every weekday at 17:00", "Write a digest: what was asked, solved and is still open."
    unanswered = "questions that nobody has answered"
    rule = {"name": "Failed payments", "sql": FAILED, "comparison": ">", "limit": 5}
    return [
        tasks("Support digest", daily, digest, channels=["#support"], save_to="Digests", track=unanswered),
        tasks(
            "Engineering digest",
            daily,
            digest,
            channels=["#engineering"],
            save_to="Digests",
            track=unanswered,
        ),
        tasks(
            "Support sweep",
            "0 9-17 * * 1-5",
            "List urgent requests.",
            channels=["#support"],
            only_if="a request is urgent",
        ),
        tasks(
            "Incident sweep",
            "hourly",
            "Report outages.",
            channels=["#incidents"],
            only_if="something is down",
        ),
        tasks("Pricing watch", "daily at 08:00", "Say what changed.", watch=[f"{origin}/pricing"]),
        tasks("Status watch", "hourly", "Say what changed.", watch=[f"{origin}/status"]),
        tasks("New documents", daily, "Summarise each new document.", notebook="Research", only_new=True),
        tasks(
            "Week in review",
            "every Friday at 18:00",
            "Sum up this week's digests.",
            notebook="Digests",
            only_new=True,
        ),
        check(
            "Payments check", "daily at 08:00", "Are payments failing?", datasets=["payments"], rules=[rule]
        ),
        check(
            "Sales review", "every Monday at 08:00", "Is any country's revenue unusual?", datasets=["chinook"]
        ),
    ]


class Week:
    """`events` holds (time, coroutine function) pairs, soonest first. Pages and documents are XQuAD's articles."""

    def __init__(self, folder, service, site):
        self._folder, self._service, self._site = folder, service, site
        self._random = random.Random(SEED)
        articles = json.loads((folder / "xquad.en.json").read_text())["data"]
        self._articles = ([one["context"] for one in article["paragraphs"]] for article in articles)
        self.events = []
        self._chat()
        self._pages()
        for day in DOCUMENT_DAYS:
            self._at(MONDAY + timedelta(days=day, hours=11), self._document, f"Paper {day}.md")
        for day in range(7):
            self._at(MONDAY + timedelta(days=day, hours=6), self._payments, 20 if day == BAD_DAY else 2)
        self.events.sort(key=lambda event: event[0])

    async def furnish(self):
        await self._payments(2)
        file = self._folder / "chinook.sqlite"
        await dataset_admin.add(self._service, OPERATOR, file.name, file.read_bytes(), name="chinook")

    def _at(self, at, action, *arguments):
        self.events.append((at, lambda: action(*arguments)))

    def _within(self, start, hours):
        return start + timedelta(hours=self._random.uniform(0, hours))

    def _chat(self):
        """Two channels talk in working hours, and the third only during incidents."""
        chat = iter(logged(self._folder))
        days = [(MONDAY + timedelta(days=day, hours=8), 9) for day in range(5)]
        incidents = [(self._within(MONDAY, 6 * 24), 2) for _ in range(INCIDENTS)]
        for channel, count in CHANNELS.items():
            spells = incidents if channel == "incidents" else days
            for at in sorted(self._within(*spells[n % len(spells)]) for n in range(count)):
                self._service.directory.say(channel, at, *next(chat))

    def _pages(self):
        async def publish(path, paragraphs):
            self._site.add(path, "</p><p>".join(paragraphs))

        for name, count in PAGE_CHANGES.items():
            paragraphs, spare = next(self._articles), next(self._articles)
            self._at(MONDAY, publish, f"/{name}", paragraphs)
            for n, at in enumerate(
                sorted(self._within(MONDAY + timedelta(days=1), 5 * 24) for _ in range(count))
            ):
                paragraphs = [*paragraphs[:n], spare[n], *paragraphs[n + 1 :]]
                self._at(at, publish, f"/{name}", paragraphs)

    async def _document(self, name):
        data = "\n\n".join(next(self._articles)).encode()
        await documents.add(self._service, OPERATOR, "Research", [documents.Incoming(name, name, "", data)])

    async def _payments(self, failed):
        rows = (f"{n},{10 + n % 90},{'failed' if n < failed else 'paid'}" for n in range(200))
        data = "\n".join(["id,amount,status", *rows]).encode()
        await dataset_admin.add(self._service, OPERATOR, "payments.csv", data, name="payments")
