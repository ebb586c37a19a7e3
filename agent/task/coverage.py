"""What a summary has to cover, and how much of that an answer does. Code decides both, with no model."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from automations.model.definition.task import Task
from automations.sources.conversations import conversations
from automations.sources.ledger import MARKER, numbers_in, words_in
from automations.sources.material import Material, Piece
from automations.support.text import shortened

MIN_MESSAGES = 4  # a good digest may pass over a shorter exchange
MIN_SUBJECTS = 3  # of fewer, "most" says little
MAX_SENT_BACK = 12  # subjects; with more than a post has room for, choosing among them is the job
MIN_OWN_WORDS = 4  # that only one subject has, for an answer to count as drawing on it with no marker
MAX_NAMED = 4
MAX_NAME = 80
_SUMMARY = re.compile(
    r"\b(?:summar|digest|recap|overview|sums? (?:it |\S+ )?up\b|catch \w+ up\b|condense"
    r"|round-?up|rundown|brief(?:ing| me| us)"
    r"|tl;?dr|what(?:['’]s| is| was| has)? (?:new|happen|going on|discussed|been)"
    r"|r[ée]s[uú]m|synth[èe]se|zusammen|überblick|riass[ua]|riepilog|samenvat|podsumu|sammanfatt|сводк|резюм)"
    r"|要約|まとめ|总结|摘要|요약",
    re.IGNORECASE,
)
# Words that pick out a part of the material, or ask for a form other than a list.
_PARTICULAR = re.compile(
    r"\b(?:about|regarding|concerning|related|only|just|except|ignor\w+|focus\w*|mention\w*|top|most|biggest|urgent"
    r"|open|unanswered|unresolved|waiting|block\w+|risks?|complaints?|action items?|compar\w+|translat\w+"
    r"|sentences?|paragraphs?|words|one line|\w+ (?:bullets|bullet points|lines)|table|csv|email|poem|haiku"
    r"|in (?:English|French|German|Spanish|Italian|Portuguese|Dutch|Polish|Russian|Japanese|Chinese|Korean))\b",
    re.IGNORECASE,
)
_NAMES = re.compile(r"[#@][\w./-]+|[\w-]+ (?:notebook|channel|folder)\b")


@dataclass(frozen=True)
class Subject:
    """A document, a note or a conversation."""

    name: str  # a document's, or a conversation's channel
    numbers: tuple[int, ...]  # in the ledger
    piece: Piece  # that it is, or is a part of
    is_conversation: bool = False


def asks_for_all(task: Task) -> bool:
    """Whether the task asks for a plain summary of everything that it reads."""
    if task.condition or task.tracks or task.themes or (task.any_notebook and not task.only_new):
        return False
    return bool(_SUMMARY.search(task.instruction)) and not _PARTICULAR.search(
        _NAMES.sub("", task.instruction)
    )


def subjects(material: Material) -> list[Subject]:
    ledger, found = material.ledger, []
    for piece in material.pieces:
        numbers = [n for marker in MARKER.findall("\n".join(piece.lines)) for n in numbers_in(marker)]
        by_channel = defaultdict(list)
        for number in numbers:
            if number in ledger.messages:
                by_channel[ledger.messages[number][0].name].append(number)
        for channel, said in by_channel.items():
            for places in conversations([ledger.messages[number][1] for number in said]):
                found.append(Subject(f"#{channel}", tuple(said[at] for at in places), piece, True))
        first = ledger.get(numbers[0]) if numbers else None
        if first and first.kind in ("passage", "note"):
            found.append(Subject(first.label, tuple(numbers), piece))
    return found


@dataclass(frozen=True)
class Coverage:
    covered: list[Subject]
    left_out: list[Subject]

    @property
    def complaint(self) -> str | None:
        """What to tell a model whose answer draws on only a little of the material.

        An answer that draws on none of it may be right.
        """
        total = len(self.covered) + len(self.left_out)
        if not (self.covered and 3 * len(self.covered) < total <= MAX_SENT_BACK):
            return None
        markers = " ".join(f"[s{one.numbers[0]}]" for one in self.left_out)
        return (
            f"That leaves out most of the material: the {self._kinds} that begin at {markers}. Write the whole "
            "answer again, with a short, cited item for each one that has any substance."
        )

    @property
    def remarks(self) -> tuple[str, ...]:
        total = len(self.covered) + len(self.left_out)
        if total < MIN_SUBJECTS or len(self.covered) >= len(self.left_out):
            return ()
        remark = f"This covers {len(self.covered):,} of the {total:,} {self._kinds} that were read."
        if names := [shortened(one.name, MAX_NAME) for one in self.left_out if not one.is_conversation]:
            more = f" and {len(names) - MAX_NAMED:,} more" if len(names) > MAX_NAMED else ""
            remark += f" Left out: {', '.join(names[:MAX_NAMED])}{more}."
        return (remark,)

    @property
    def _kinds(self) -> str:
        kinds = {"longer conversations" if one.is_conversation else "documents" for one in self.left_out}
        kinds |= {"longer conversations" if one.is_conversation else "documents" for one in self.covered}
        return " and ".join(sorted(kinds))


def coverage(material: Material, answer: str) -> Coverage:
    """`answer` still has its markers. A task that is not a plain summary has nothing to cover."""
    result, ledger = Coverage([], []), material.ledger
    if len(ledger.sources) < MIN_SUBJECTS or not asks_for_all(material.run.task):
        return result
    wanted = [
        one
        for one in subjects(material)
        if not one.is_conversation or _news_in(material, one) >= MIN_MESSAGES
    ]
    cited = {number for marker in MARKER.findall(answer) for number in numbers_in(marker)}
    words = [words_in(" ".join(ledger.sources[n - 1].excerpt for n in one.numbers)) for one in wanted]
    spread, written = Counter(word for some in words for word in some), words_in(answer)
    for one, some in zip(wanted, words, strict=True):
        own = sum(spread[word] == 1 for word in some & written)
        drawn_on = not cited.isdisjoint(one.numbers) or own >= MIN_OWN_WORDS
        (result.covered if drawn_on else result.left_out).append(one)
    return result


def _news_in(material: Material, conversation: Subject) -> int:
    return sum(not material.ledger.messages[number][1].earlier for number in conversation.numbers)
