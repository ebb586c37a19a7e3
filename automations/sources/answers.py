"""People's answers as a source. The run has asked for them and waited by the time that this reads them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from automations.asking import polls
from automations.model.asking.questions import Question, poll_of
from automations.model.checks.wording import escaped
from automations.model.definition.ask import MAX_ASKED
from automations.model.definition.spec import Spec
from automations.model.definition.task import Task
from automations.model.execution.evidence import Cited
from automations.model.messaging.card import Row
from automations.model.messaging.words import counted, minutes_span
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.notebooks import Notebook
from automations.people import access, groups
from automations.sources.kind import Stage, TaskSource, reads
from automations.sources.ledger import defused
from automations.sources.lookup import Lookup, unique
from automations.sources.material import Material
from automations.support.errors import Invalid

WITHHELD = "Left out, because they were told that fewer people would see it"


class Answers(TaskSource):
    stage: Stage = "news"

    def used_by(self, part: Task) -> bool:
        return part.ask is not None

    async def resolve(self, part: Task, lookup: Lookup, path: str) -> Task:
        assert part.ask
        problems, path = len(lookup.problems), f"{path}.ask"
        people = await lookup.people_or_groups(part.ask.people, f"{path}.people", reachable=True)
        channels = [await lookup.readable_channel(ref, f"{path}.channels") for ref in part.ask.channels]
        if len(lookup.problems) == problems:
            with lookup.noting(f"{path}.people"):
                if (count := len(await groups.ids_of(lookup.service, people, channels))) > MAX_ASKED:
                    raise Invalid(f"That is {count:,} people, and it can ask {MAX_ASKED:,}.")
        return part.but(ask=part.ask.but(people=people, channels=unique(channels)))

    def refs(self, part: Task, notebooks: Mapping[str, Notebook]) -> Iterable[SourceRef]:
        """The summary names a channel's members. Each answer brings a source of its own when it is read."""
        return (
            [SourceRef(kind="channel", id=one.id, name=one.name) for one in part.ask.channels]
            if part.ask
            else []
        )

    def card_rows(self, part: Task, spec: Spec) -> Iterator[Row]:
        ask = part.ask
        assert ask
        when = ", each at that time in their own time zone" if ask.local_time else ""
        wait = f"{minutes_span(ask.minutes)} after {'the last is asked' if ask.local_time else 'asking'}"
        nudge = "Those who have not answered are reminded once" if ask.nudge else "Nobody is reminded"
        yield Row(label="Asks", text=f"Privately{when}: {ask.words}")
        yield Row(label="Summary", text=f"{wait}. {nudge}")
        places = [f"@{one.ref.label}" if one.kind == "dm" else one.words for one in spec.destinations]
        places += [f"the {name} notebook" for name in spec.saves_to if name and name not in places]
        readers = ", ".join(one if one[0] == "@" else f"whoever can see {one}" for one in places)
        readers = f"{readers[0].upper()}{readers[1:]}" if readers else "Whoever can see its history"
        yield Row(label="Who sees answers", text=f"{readers}. Each person is told so when asked")
        yield reads(f"The answers. {ask.report}" if ask.report else "The answers")

    def can_replay(self, task: Task, *, first: bool) -> bool:
        return False

    async def read(self, material: Material) -> None:
        service, run = material.service, material.run
        assert run.task.ask
        if run.is_trial:
            people = await groups.reachable(service, run.task.ask.people, run.task.ask.channels)
            material.readings.add("no answers: a preview asks nobody")
            material.appendix.append(f"Today it would ask {_names(one.name for one in people)}.")
            return
        questions = await polls.close(service, poll_of(run, len(run.tasks) - 1))
        absent = await polls.by_standing(service, questions)
        readers = await access.readers_of(service, run)
        allowed = [one for one in unique(one.readers for one in questions) if await readers.may_have([one])]
        answers = [one for one in questions if one.parts and one.readers in allowed]
        if withheld := [one for one in questions if one.parts and one.readers not in allowed]:
            absent[WITHHELD] = withheld
        material.sources += allowed
        material.readings.add(counted(len(answers), "answer"))
        material.readings.grounded = True
        material.appendix.append(_roll(len(answers), len(questions), absent))
        material.update = material.update.but(asked=tuple(one.person.id for one in questions))
        if answers:
            material.add("The answers", [_line(material, one) for one in answers])


def _line(material: Material, question: Question) -> str:
    text = question.answer
    marker = material.ledger.enter(
        Cited(kind="message", label=question.label, excerpt=text, at=question.parts[-1].at)
    )
    material.ledger.shown.append(text)
    # Indenting an answer's later lines stops them from passing as someone else's.
    return f"{marker} " + defused(f"{question.person.label}: {text}").replace("\n", "\n    ")


def _roll(answered: int, asked: int, absent: Mapping[str, Sequence[Question]]) -> str:
    groups = (f"{why}: {_names(one.person.label for one in some)}." for why, some in absent.items())
    return " ".join([f"**{answered:,} of {asked:,} answered.**", *groups])


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(escaped, sorted(names, key=str.casefold))) or "nobody"
