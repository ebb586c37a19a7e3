"""A summary that code puts together: the small model writes a sentence or two on each document or conversation.

Asked for the whole, it copies one document out or writes a line for each message. This way it cannot leave
one out, run on, or cite the wrong one, since it never sees a marker.
"""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from langchain_core.messages import HumanMessage, SystemMessage

from agent.final import cut_off
from agent.loop import report, text_reporter
from agent.task.citing import inert
from agent.task.coverage import Subject, asks_for_all, subjects
from agent.task.fitting import divided, fenced
from agent.task.style import Ask, Summary
from automations.model.workspace.channels import Message
from automations.model.workspace.web import ADDRESS
from automations.runs.parts import condensed
from automations.sources.ledger import MARKER, defused, words_in
from automations.sources.material import Material, Piece
from automations.support.text import shortened
from prompts import prompt

MAX_CALLS = 60  # some ten minutes' work; more documents than that are condensed as for any model
SECTION_TOKENS = 1_800  # of a long document, for one call
MAX_SAID = 300  # characters of one message
MAX_CONVERSATION = 1_300  # characters: about ten seconds of reading
FEW = 10  # conversations. Among more, the briefest are only pointed to
MIN_MESSAGES = 3  # in a conversation that is summarised even then
MAX_CONVERSATIONS = 30
MAX_POINTED_TO = 8
MIN_WORDS = 4  # of four letters or more; with fewer it is a greeting or a thank-you
MANY_MESSAGES = 40  # more than it can answer from in one go
MAX_LINKS = 3
MAX_QUOTE, MAX_POINTER = 200, 70  # characters
_SENTENCE_END = re.compile(r"(?<=[^\W\d][.!?])\s+|(?<=\S\S[.!?])\s+(?=[A-Z])|(?<=[。！？])")
# The grammar keeps it from starting a heading or a list, and ends its answer with its first paragraph.
_ONE_LINE = {
    "temperature": 0,
    "extra_body": {"grammar": r'root ::= [^\n#*<>-] [^\n]* [.!?。] "\n"*'},
    "stop": ["\n"],
}
_FIGURE = re.compile(r"\d{2,}")


class _Asking(NamedTuple):
    """How the model is asked for one summary. It gets no example, which it would sometimes copy."""

    rules: str  # a prompt's name
    order: str  # follows the material, where it is heeded most
    tokens: int  # of the answer


_DOCUMENT = _Asking("summary_document", "Sum it up in two short sentences.", 90)
_CONVERSATION = _Asking("summary_conversation", "Sum it up in one sentence of under 25 words.", 56)


async def summary(material: Material, pieces: Sequence[Piece], ask: Ask) -> Summary | None:
    """None where the model is better asked for the whole result at once."""
    task = material.run.task
    if task.condition or (task.any_notebook and not task.only_new) or not (found := subjects(material)):
        return None
    used = {id(one.piece) for one in found}
    others = [piece for piece in pieces if id(piece) not in used]
    final = asks_for_all(task) and not others
    if not final and len(material.ledger.messages) <= MANY_MESSAGES:
        return None
    writer = _Writer(material, ask, final=final)
    documents = [(one, _sections(one)) for one in found if not one.is_conversation]
    summarised, pointed_to = writer.chosen([one for one in found if one.is_conversation])
    if not 0 < len(summarised) + sum(len(sections) for _, sections in documents) <= MAX_CALLS:
        return None
    for number, (document, sections) in enumerate(documents, 1):
        report(f"Reading document {number} of {len(documents)}")
        await writer.add_document(document, sections)
    headed, heading = bool(documents) or len({one.name for one in summarised}) > 1, None
    for number, conversation in enumerate(summarised, 1):
        if headed and conversation.name != heading:
            writer.lines += ["", f"**{inert(heading := conversation.name)}**"]
        report(f"Reading conversation {number} of {len(summarised)}")
        await writer.add_conversation(conversation)
    writer.point_to(pointed_to)
    return Summary("\n".join(writer.lines).strip(), final, others)


class _Writer:
    def __init__(self, material: Material, ask: Ask, *, final: bool) -> None:
        self._material, self._ask, self._final = material, ask, final
        self._written: set[str] = set()
        self.lines: list[str] = []

    def chosen(self, found: Sequence[Subject]) -> tuple[list[Subject], list[Subject]]:
        """The conversations to summarise, in their order, and those to point to, the fullest first."""
        size = {one.numbers: self._substance(one.numbers) for one in found}
        worth = [one for one in found if size[one.numbers] >= MIN_WORDS or len(one.numbers) > MIN_MESSAGES]
        worth.sort(key=lambda one: (len(one.numbers) < MIN_MESSAGES, -size[one.numbers]))
        count = min(MAX_CONVERSATIONS, max(FEW, sum(len(one.numbers) >= MIN_MESSAGES for one in worth)))
        return sorted(worth[:count], key=lambda one: one.numbers), worth[count:]

    async def add_document(self, document: Subject, sections: Sequence[Piece]) -> None:
        line = f"- **{inert(defused(document.name))}**:"
        for section in sections:
            whole = "\n".join(section.lines)
            own = [n for n in document.numbers if f"[s{n}]" in whole] or [document.numbers[0]]
            plain = Piece(
                section.title, [MARKER.sub("", one).strip() for one in section.lines if one.strip()]
            )
            text = await self._sentences(_DOCUMENT, plain, line)
            text = text or _quoted(" ".join(one.lstrip("#>-* ") for one in plain.lines), MAX_QUOTE)
            line += f" {text} {self._markers(text, own[:1], own[1:], 1 if len(own) == 1 else 2)}"
            if section is not sections[-1]:
                self.lines.append(line)
                line = "  -"
        self.lines.append(line)

    async def add_conversation(self, conversation: Subject) -> None:
        numbers = conversation.numbers
        opening = self._opening(numbers)
        said = Piece("Chat", _abridged([_line(self._message(number)) for number in numbers]))
        text = await self._sentences(_CONVERSATION, said, "-")
        rest = [number for number in numbers if number != opening]
        text = text or self._quote(opening, MAX_QUOTE)
        self.lines.append(f"- {text} {self._markers(text, [opening], rest, MAX_LINKS)}")

    def point_to(self, brief: Sequence[Subject]) -> None:
        openings = sorted(self._opening(one.numbers) for one in brief[:MAX_POINTED_TO])
        quotes = [f"{self._quote(number, MAX_POINTER)} [s{number}]" for number in openings]
        more = [f"and {len(brief) - MAX_POINTED_TO:,} more"] if brief[MAX_POINTED_TO:] else []
        if quotes:
            self.lines += ["", f"Also: {'; '.join([*quotes, *more])}"]

    async def _sentences(self, asking: _Asking, piece: Piece, lead: str) -> str:
        """Whole sentences that the text bears out and that were not written before. There may be none."""
        material, request = self._material, fenced([piece])
        if not self._final:
            request += f"\nKeep what bears on this: {shortened(material.run.task.instruction, MAX_SAID)}"

        async def write() -> str:
            messages = [SystemMessage(prompt(asking.rules)), HumanMessage(f"{request}\n{asking.order}")]
            reporter = await text_reporter()
            show = reporter and partial(self._show, reporter, lead)
            answer = await self._ask(messages, on_text=show, max_tokens=asking.tokens, **_ONE_LINE)
            sentences = [one for one in _SENTENCE_END.split(_plain(answer.text)) if one]
            if cut_off(answer) and sentences and not sentences[-1].endswith((".", "!", "?", "。")):
                sentences = sentences[:-1] or [_last_clause_dropped(sentences[0])]
            return "\n".join(sentences)

        written = await condensed(material.service, material.run, request, write)
        figures = _figures(request) | set(_FIGURE.findall(request))
        kept = [one for one in dict.fromkeys(written.splitlines()) if _figures(one) <= figures]
        text = " ".join(kept)
        if text in self._written or text.endswith(":") or not words_in(text) & words_in(request):
            return ""
        self._written.add(text)
        return text

    def _show(self, reporter: Callable[[str], None], lead: str, text: str) -> None:
        reporter(MARKER.sub("", "\n".join([*self.lines, f"{lead} {text}"])))

    def _markers(self, text: str, first: Sequence[int], rest: Sequence[int], most: int) -> str:
        """The markers to cite: `first`, then the messages that have most of the text's remaining words."""
        chosen, unexplained = list(first), words_in(text)
        sources = self._material.ledger.sources
        words = {n: words_in(f"{sources[n - 1].author} {sources[n - 1].excerpt}") for n in (*first, *rest)}
        while len(chosen) < most and (left := [number for number in rest if number not in chosen]):
            unexplained -= words[chosen[-1]]
            best = max(left, key=lambda number: len(words[number] & unexplained))
            if not words[best] & unexplained:
                break
            chosen.append(best)
        return "".join(f"[s{number}]" for number in sorted(chosen))

    def _opening(self, numbers: Sequence[int]) -> int:
        """The first message that says anything."""
        return next((number for number in numbers if self._substance([number]) >= MIN_WORDS - 1), numbers[0])

    def _quote(self, number: int, size: int) -> str:
        message = self._message(number)
        return f"{inert(defused(message.author))}: {_quoted(message.text, size)}"

    def _substance(self, numbers: Sequence[int]) -> int:
        text = " ".join(one.text for one in map(self._message, numbers) if not one.earlier)
        return len(words_in(text)) + len(re.findall(r"[\u3040-\u9fff]{3}", text))  # scripts without spaces

    def _message(self, number: int) -> Message:
        return self._material.ledger.messages[number][1]


def _sections(document: Subject) -> list[Piece]:
    return [piece for part in divided([document.piece], SECTION_TOKENS) for piece in part]


def _line(message: Message) -> str:
    when = " (earlier)" if message.earlier else ""
    text = shortened(ADDRESS.sub("(a link)", message.text), MAX_SAID)
    return defused(f"{message.author}{when}: {text}{message.reaction_words}")


def _abridged(lines: list[str]) -> list[str]:
    """A long conversation keeps how it began and how it ended, and the fullest messages between."""
    ends = {0, 1, len(lines) - 2, len(lines) - 1}
    kept, room = set(), MAX_CONVERSATION
    for at in sorted(range(len(lines)), key=lambda at: (at not in ends, -len(words_in(lines[at])))):
        if len(lines[at]) <= room:
            kept.add(at)
            room -= len(lines[at])
    return [lines[at] for at in sorted(kept)]


def _figures(text: str) -> set[str]:
    """The numbers in the text, without separators of thousands."""
    return set(_FIGURE.findall(re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)))


def _plain(answer: str) -> str:
    return re.sub(rf" ?{MARKER.pattern}", "", " ".join(answer.split())).lstrip("#>-* ")


def _last_clause_dropped(sentence: str) -> str:
    whole = re.match(r"(.{40,})(?:[,;] | and | but )", sentence)
    return f"{whole[1].rstrip(',;')}." if whole else ""


def _quoted(text: str, size: int) -> str:
    return f"“{inert(defused(shortened(ADDRESS.sub('(a link)', text), size)))}”"
