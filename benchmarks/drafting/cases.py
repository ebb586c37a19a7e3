"""The labelled requests, and whether a reply is what its label asks for.

A row has a kind, where it is said (#general, a DM, the terminal, or under an open card for a weekday 09:00 digest
of #support), the request, and what should come of it: "no card", "question", or cards joined by "&". A card is
`schedule | sources | destination`, with "/" between destinations that are equally right.
"""

from dataclasses import dataclass
from datetime import datetime
from itertools import permutations
from pathlib import Path
from zoneinfo import ZoneInfo

from agent.chat.finding import NOT_HERE
from automations import schedule as schedules
from automations.model.definition.drafts import Draft
from automations.model.messaging.conversations import Reply
from automations.schedule import Schedule

ZONE = "Europe/Berlin"
NOW = datetime(2027, 1, 13, 10, tzinfo=ZoneInfo(ZONE))
FIRINGS_COMPARED = 100
# The notes that cast doubt on a whole schedule. "“9” is taken as 09:00" does not count as a warning.
WARNINGS = (
    "The schedule is interpreted",
    "I did not take",
    "No time was given",
    "No day was given",
    "It runs once",
)


@dataclass(frozen=True)
class Case:
    kind: str
    where: str
    text: str
    expected: str


@dataclass(frozen=True)
class Verdict:
    right: bool
    got: str
    cards: int = 0
    right_cards: int = 0
    warned: int = 0
    wrong_schedules: int = 0
    unmarked: int = 0


def load(name: str) -> list[Case]:
    lines = Path(__file__).with_name(f"{name}.tsv").read_text(encoding="utf-8").splitlines()
    return [Case(*line.split("\t")) for line in lines if not line.startswith("#")]


def judge(case: Case, reply: Reply) -> Verdict:
    drafts = reply.drafts
    got = " & ".join(map(_words, drafts)) or " ".join([reply.text, *(card.status for card in reply.cards)])
    labels = [[part.strip() for part in card.split("|")] for card in case.expected.split("&") if "|" in card]
    wanted = [_firings(_schedule(label[0])) for label in labels]
    wrong = [draft for draft in drafts if labels and _firings(draft.spec.schedule) not in wanted]
    matched = max(sum(map(_matches, order, labels)) for order in permutations(drafts))
    if not matched and len(drafts) < len(labels):
        matched = sum(any(_matches(draft, label) for label in labels) for draft in drafts)
    right = matched == len(labels) == len(drafts) and (reply.asking or case.expected != "question")
    right &= all(card.title in ("", "Automations") for card in reply.cards)  # it acted on none
    if case.expected == "no card":
        right &= not (reply.asking and reply.cards)  # code asks only when the model tried to draft
        right &= NOT_HERE not in got  # nor did it try to act on one
    if case.where == "redraft" and drafts:
        right &= (drafts[0].revision > 1) == ("#support" in case.expected + case.text)
    unmarked = sum(not _warned(draft) for draft in wrong)
    return Verdict(right, got, len(drafts), matched, sum(map(_warned, drafts)), len(wrong), unmarked)


def _matches(draft: Draft, label: list[str]) -> bool:
    when, sources, places = label
    return (
        not draft.problems
        and _firings(draft.spec.schedule) == _firings(_schedule(when))
        and _sources(draft) == set(sources.split())
        and _destination(draft) in places.split("/")
    )


def _schedule(label: str) -> Schedule | None:
    return schedules.read(label, zone=ZONE, now=NOW).schedule


def _firings(schedule: Schedule | None) -> list[datetime]:
    return list(schedules.upcoming(schedule, NOW, FIRINGS_COMPARED)) if schedule else []


def _sources(draft: Draft) -> set[str]:
    found = set()
    for task in draft.spec.tasks:
        found |= {f"#{channel.name}" for channel in task.channels} | {*task.notebooks, *task.connectors}
        found |= {"web"} if task.uses_web else set()
    return found


def _destination(draft: Draft) -> str:
    def one(kind: str, name: str, thread: str | None) -> str:
        if kind == "channel":
            return "thread" if thread else "here" if name == "general" else f"#{name}"
        return f"@{name}" if kind == "dm" else kind

    return " ".join(one(place.kind, place.name, place.thread) for place in draft.spec.destinations)


def _warned(draft: Draft) -> bool:
    return any(note.startswith(WARNINGS) for note in draft.assumed)


def _words(draft: Draft) -> str:
    schedule = draft.spec.schedule
    parts = [schedules.describe(schedule) if schedule else "on demand", " ".join(sorted(_sources(draft)))]
    return " | ".join([*parts, _destination(draft), *(problem.message for problem in draft.problems)])
