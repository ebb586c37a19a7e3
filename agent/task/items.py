"""What the model is told about open items and themes, and what it reports about them.

It reports in a block of lines after its text. A tool or a response format would cost a call or shut out plain
servers, and this way a model that ignores the rule has still written a digest.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from agent.task.citing import excerpted
from agent.task.fitting import fenced
from agent.task.work import Work
from automations.model.definition.task import MAX_WAIT_MINUTES
from automations.model.execution.evidence import Cited
from automations.model.items import wording
from automations.model.items.item import Item, Settled
from automations.model.items.tracking import MAX_LISTED
from automations.model.items.update import Theme, Update
from automations.model.messaging.places import MAX_NAME, Ref
from automations.model.messaging.words import moment
from automations.model.workspace.audiences import SourceRef
from automations.model.workspace.web import ADDRESS
from automations.sources.ledger import MARKER, defused, numbers_in
from automations.sources.material import Piece
from automations.sources.open_items import anchor_of
from automations.support.text import clipped
from prompts import prompt

MAX_TITLE = 240
MAX_THEME = 60
MAX_WAITED_ON = 5
BLOCKERS = "a blocker, which someone says is holding up their work"
EXAMPLES = 3  # of a theme's messages

# One that is never closed ends with the answer, which may have been cut off. A digest may quote the tag, so it
# counts only where a line of a report, or its own end, comes next.
_BLOCK = re.compile(
    r"(?:^```\w*\n)?<items>(?=[\s|*`-]{0,20}(?:(?:open|settled|waits|after|theme)[ *`]{0,3}\||</items>)|\s*\Z)"
    r"(.*?)(?:</items>(?:\n```$)?|\Z)",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_RANGE = re.compile(r"s(\d{1,6})\s?[–-]\s?s?(\d{1,6})")
_NOBODY = re.compile(
    r"[-–—?]*|(no ?body|no[ -]one|(any|some)(one|body))\b.*|none|n/a|tbd|unknown|unclear|unassigned",
    re.IGNORECASE,
)
_LINK = re.compile(r"\[([^\[\]]{1,200})\]\(([^\s()]{0,2000})\)")


def separated(answer: str) -> tuple[str, list[list[str]] | None]:
    """The answer without its block, and the cells of each line of that. None if it has no block."""
    if not (blocks := _BLOCK.findall(answer)):
        return answer, None
    lines = (line.strip(" \t|-*`") for block in blocks for line in block.splitlines())
    return _BLOCK.sub("", answer).strip(), [
        [cell.strip(" \t*`") if at == 0 else cell.strip() for at, cell in enumerate(line.split("|"))]
        for line in lines
        if line
    ]


def rules(work: Work) -> list[str]:
    """For the end of the request. The open items go here, where condensing cannot lose one."""
    task, known = work.run.task, work.known
    if known is None or not work.style.keeps_items:
        return []
    parts = [fenced([Piece("The open items", lines)])] if (lines := list(_listed(work))) else []
    if over := list(_already_settled(work)):
        parts.append(fenced([Piece("Settled items, which only a later message can bring back", over)]))
    if task.tracks or task.ask or lines:
        what = task.track or (BLOCKERS if task.ask else "whatever the task asks about that stays open")
        parts.append(prompt("task_items", what=what))
    elif not task.themes:
        parts.append(prompt("task_items_offer"))
    if task.raise_after_minutes:
        parts.append(prompt("task_items_sweep"))
    elif lines and not task.tracks:
        parts.append(prompt("task_items_wait"))
    if task.themes:
        parts.append(prompt("task_themes_counted") if work.themed is not None else theme_rule(work))
    return parts


def theme_rule(work: Work) -> str:
    names = [*(work.known.themes if work.known else ()), *(cells[1] for cells in work.themed or ())]
    known = [fenced([Piece("The themes so far", list(dict.fromkeys(names)))])] if names else []
    return "\n\n".join([*known, prompt("task_themes", what=work.run.task.themes)])


def notes_rule(work: Work, *, counting: bool) -> str:
    """For notes on a part of the material. A theme's messages are taken from each part as it is first read."""
    if work.known is None or not work.style.keeps_items:
        return ""
    parts = [fenced([Piece("The open items", lines)])] if (lines := list(_listed(work))) else []
    parts += [prompt("task_items_notes")] if lines or work.run.task.tracks or work.run.task.ask else []
    parts += [theme_rule(work)] if counting else []
    return "".join(f"\n\n{part}" for part in parts)


def noted(work: Work, notes: str, *, counting: bool) -> str:
    """The notes on a part, without the themes, which are kept aside."""
    if not counting or work.themed is None:
        return notes
    text, lines = separated(notes)
    work.themed += _theme_lines(lines or ())
    work.uncounted |= lines is None
    return text


def _theme_lines(lines: Sequence[list[str]]) -> list[list[str]]:
    return [cells for cells in lines if cells[0].casefold() == "theme" and len(cells) > 2]


async def update_of(work: Work, lines: Sequence[list[str]] | None, *, asked: bool) -> Update | None:
    """What code saw, with what the model reported. A line that rests on nothing that was read is left out."""
    task, known = work.run.task, work.known
    if known is None:
        return None
    update, keys = work.update, {one.key: one for one in known.open}
    settled, waits_on, wait = dict[str, Settled](), dict[str, tuple[Ref, ...]](), None
    raised = list[tuple[list[int], str, str]]()
    for verb, *cells in lines or ():
        key = re.sub(r"\D", "", cells[0]) if cells and not MARKER.search(cells[0]) else ""
        numbers = [n for n in _numbers(" ".join(cells)) if work.ledger.get(n)]
        match verb.casefold():
            case "open" if numbers and len(cells) > 1:
                who, *words = cells[1:] if len(cells) > 2 else ("", *cells[1:])
                raised.append((numbers, who, " | ".join(words)))
            case "settled" if numbers and key in keys:
                how = _plain(work, " ".join(cells[1:]), MAX_TITLE)
                settled[key] = Settled(at=work.run.due, how=how, source=_source(work, numbers[0], how))
            case "waits" if key in keys:
                anchor = keys[key].anchor
                waits_on[key] = await _people(work, " ".join(cells[1:]), anchor.channel if anchor else None)
            case "after" if key and len(key) < 7:
                wait = min(int(key), MAX_WAIT_MINUTES) or None
    opened = list[Item]()
    for numbers, who, title in raised:
        number = _raised_by(work, numbers, {*settled, *update.settled})
        opened += filter(None, [await _opened(work, number, who, title)])
    themes = None
    if task.themes and work.style.keeps_items and not (work.behind or work.incomplete or work.uncounted):
        counted = work.themed if work.themed is not None else None if lines is None else _theme_lines(lines)
        themes = _themes(work, counted) if counted is not None else None if asked else ()
    if not (opened or known.items or update.lost or task.tracks or task.themes):
        return None
    return update.but(
        opened=tuple(one.but(raise_after_minutes=None if task.tracks else wait) for one in opened),
        settled=settled | update.settled,
        waits_on=waits_on,
        # What a model that gave no report was shown may have settled any of them.
        unread=tuple(keys) if asked and lines is None else update.unread,
        judged=lines is not None,
        themes=themes,
    )


def remarks(work: Work, update: Update | None) -> list[str]:
    """The remarks on items and themes, for a run that asked a model."""
    task, said = work.run.task, []
    if update and not update.judged and (task.tracks or update.unread):
        said.append("The model did not say what is open or settled, so the list of items was not updated.")
    if update and task.themes and update.themes is None:
        said.append("Nothing was counted by theme.")
    return said


def _listed(work: Work) -> Iterator[str]:
    markers = {item.key: f" [s{number}]" for number, item in _anchored(work)}
    gone = {*work.update.settled, *work.update.lost}
    still = [item for item in (work.known.open if work.known else ()) if item.key not in gone]
    for at, item in enumerate(still):
        marker = markers.get(item.key, "")
        if marker or at >= len(still) - MAX_LISTED:  # an older one only when its thread is in the material
            facts = [item.source.label] if item.source else []
            facts += [moment(item.since, work.run.zone)] if item.since else []
            facts += wording.marks_of(item, work.run.zone)
            yield f"Item {item.key}{marker}: {defused(item.title)} ({defused('; '.join(facts))})"


def _anchored(work: Work) -> Iterator[tuple[int, Item]]:
    """The known items whose own messages are in the material, each with that message's number."""
    numbers = {(channel.id, message.ts): n for n, (channel, message) in work.ledger.messages.items()}
    for item in work.known.items if work.known else ():
        if item.anchor and (number := numbers.get((item.anchor.channel, item.anchor.ts))):
            yield number, item


def _already_settled(work: Work) -> Iterator[str]:
    """Pressing Done leaves no trace in a thread, which would otherwise look as open as ever."""
    for number, item in _anchored(work):
        if item.settled:
            yield f"[s{number}] {defused(item.title)} (settled {moment(item.settled.at, work.run.zone)})"


def _raised_by(work: Work, numbers: Sequence[int], settling: Collection[str]) -> int:
    """Which of the sources that are cited for a new item it dates from.

    What comes up again in an old thread is often cited with the thread's start. Dating it from there would
    escalate it early, or have it taken for the item that was settled.
    """
    if numbers[0] not in work.ledger.messages or _is_news(work, numbers[0]):
        return numbers[0]
    before = [(n, item) for n, item in _anchored(work) if n in numbers and item.key not in settling]
    for number in numbers:
        if _is_news(work, number):
            said = work.ledger.messages[number][1].at
            # An item that was still open when this was said is the same one.
            return next((n for n, item in before if not item.settled or item.settled.at >= said), number)
    return numbers[0]


async def _opened(work: Work, number: int, who: str, words: str) -> Item | None:
    if not (title := _plain(work, words, MAX_TITLE)):
        return None
    source, run = _source(work, number, title), work.run
    channel, message = work.ledger.messages.get(number, (None, None))
    item = Item(key="", title=title, source=source, since=run.due)
    if channel and message and channel.id in work.channels and not message.own:
        return item.but(
            since=message.at,
            anchor=anchor_of(work, channel, message),
            sources=(SourceRef(kind="channel", id=channel.id, name=channel.name),),
            waits_on=await _people(work, who, channel.id),
        )
    sources = tuple(dict.fromkeys([*run.sources, *work.sources]))
    return item.but(sources=sources, waits_on=await _people(work, who, None))


async def _people(work: Work, names: str, channel: str | None) -> tuple[Ref, ...]:
    """A name that is not that of one person in the channel, such as "legal", stays a name and mentions nobody."""
    slack, found = work.service.slack, list[Ref]()
    authors = {
        one.author.casefold(): one.author_id for _, one in work.ledger.messages.values() if one.author_id
    }
    for given in re.split(r",|;| and |&", _plain(work, names, MAX_NAME))[:MAX_WAITED_ON]:
        if _NOBODY.fullmatch(name := given.strip().lstrip("@")):
            continue
        id = authors.get(name.casefold())
        person = await slack.person(Ref(id=id) if id else Ref(name=name))
        there = person and (channel is None or person.id in await slack.members(channel))
        found.append(Ref(id=person.id, name=person.name) if person and there else Ref(name=name))
    return tuple(dict.fromkeys(found))


def _themes(work: Work, lines: Sequence[list[str]]) -> tuple[Theme, ...]:
    """Each new message counts once under a theme, however often the model lists it."""
    spelled = {name.casefold(): name for name in (work.known.themes if work.known else ())}
    numbers: dict[str, dict[int, None]] = defaultdict(dict)
    for _, given, *markers in lines:
        if name := _plain(work, given, MAX_THEME):
            name = spelled.setdefault(name.casefold(), name)
            numbers[name] |= dict.fromkeys(n for n in _numbers(" ".join(markers)) if _is_news(work, n))
    themes = (
        Theme(
            name=name,
            count=len(found),
            examples=tuple(_source(work, n, name) for n in list(found)[:EXAMPLES]),
        )
        for name, found in numbers.items()
        if found
    )
    return tuple(sorted(themes, key=lambda theme: -theme.count))


def _is_news(work: Work, number: int) -> bool:
    channel, message = work.ledger.messages.get(number, (None, None))
    return bool(channel and message and channel.id in work.channels and not (message.earlier or message.own))


def _numbers(text: str) -> list[int]:
    """The messages' numbers. Here a range stands for all of its messages, since they are counted."""
    markers = " ".join(MARKER.findall(text))
    spans = (range(int(first), min(int(last), int(first) + 1_000)) for first, last in _RANGE.findall(markers))
    return list(dict.fromkeys([*numbers_in(markers), *(number for span in spans for number in span)]))


def _source(work: Work, number: int, claim: str) -> Cited:
    source = work.ledger.get(number)
    assert source
    return excerpted(source, claim)


def _plain(work: Work, text: str, size: int) -> str:
    """One line, without markers or Markdown, and without any address that the model made up."""

    def checked(address: re.Match[str]) -> str:
        return address[0] if any(address[0].rstrip(".,;:!?") in shown for shown in work.ledger.shown) else ""

    words = ADDRESS.sub(checked, MARKER.sub("", text).replace("**", "").replace("`", ""))
    words = _LINK.sub(lambda link: f"{link[1]} ({link[2]})" if link[2] else link[1], words)
    return clipped(" ".join(words.encode(errors="replace").decode().split()), size)
