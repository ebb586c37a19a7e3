"""Which automation a person means, among those that may be spoken of where they are asking."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from itertools import chain, groupby

from agent.chat.exchange import Exchange, Question
from automations.drafts import chat
from automations.model.definition.automation import Automation
from automations.model.messaging.places import MAX_NAME
from automations.people import access
from automations.runs import browsing
from automations.runs.cards.triggers import when_words
from automations.support.errors import NotFound
from automations.support.near_names import did_you_mean, nearest

NOT_HERE = "I can't find an automation by that name here. If it is a private one, ask me in a direct message."
IT = "this"  # what a model calls the thing under discussion

MAX_CHOICES = 8  # in one question
MAX_CHECKED = 200  # matching names whose access is checked, each of which may cost calls to Slack
TYPO_LIKENESS = 0.8
_FILLER = {"the", "my", "our", "a", "that", "automation", "one"}
_VAGUE = {
    "list",
    "thing",
    "post",
    "message",
    "job",
    "bot",
}  # what people add to a name, and what some names have


async def fits(exchange: Exchange, automation: Automation) -> bool:
    return await access.fit_for(
        exchange.service,
        exchange.turn.place,
        automation.spec,
        automation.reach.private_to,
        automation.reach.sources,
    )


async def by_id(exchange: Exchange, id: str) -> Automation | None:
    try:
        found = await browsing.find(exchange.service, exchange.opened.member, id, suggest=False)
    except (NotFound, browsing.Ambiguous):
        return None
    return found if found.id == id and await fits(exchange, found) else None


async def matching(exchange: Exchange, words: str) -> list[Automation]:
    """By id, else by whole name, else by all the words of it that were given, else by a near spelling."""
    if words.casefold() == IT:
        draft = next((one for one in exchange.opened.drafts if one.id == exchange.opened.subject), None)
        words = exchange.opened.subject or ""
        if draft:
            words = draft.automation or (draft.target.id if draft.target else "")
    words = next(
        (one.automation for one in exchange.opened.drafts if one.id == words and one.automation), words
    )
    if found := await by_id(exchange, words):
        return [found]
    names = await chat.automation_names(exchange.service)
    builtins = await chat.automation_names(exchange.service, "builtin")  # with those that are switched off
    for ids in chain(likely(words, names), likely(words, builtins)):
        if matches := [one for id in ids[:MAX_CHECKED] if (one := await by_id(exchange, id))]:
            return [one for one in matches if one.status != "archived"] or matches
    return []


async def only(exchange: Exchange, words: str) -> Automation:
    matches = await matching(exchange, words)
    if not matches:
        raise await missing(exchange, words)
    if len(matches) > 1:
        raise which([f"{one.name}: {when_words(one.spec)}, id {one.id}" for one in matches])
    exchange.update(subject=matches[0].id)
    return matches[0]


async def missing(exchange: Exchange, words: str) -> NotFound:
    ids = nearest(words, await chat.automation_names(exchange.service))
    return NotFound(NOT_HERE + did_you_mean([one.name for id in ids if (one := await by_id(exchange, id))]))


async def named_in(exchange: Exchange, text: str) -> list[str]:
    """The stretches of this text that are part of an automation's name, or of an open draft's."""
    names = [
        *(await chat.automation_names(exchange.service)).values(),
        *(one.spec.name for one in exchange.opened.drafts),
    ]
    # A built-in that is switched off counts only when it is named in full: its words are common ones.
    builtins, said = await chat.automation_names(exchange.service, "builtin"), _stems(text)
    names += [name for name in builtins.values() if _stems(name) <= said]
    known = {stem for name in names for stem in _stems(name)}
    words = re.findall(r"[#@]?\w+", text)
    runs = groupby(words, lambda word: word[0] not in "#@" and bool(_stems(word) & known))
    return list(dict.fromkeys(" ".join(run) for named, run in runs if named))


def mentions(text: str, name: str) -> bool:
    return bool(_stems(text) & _stems(name))


def which(choices: list[str]) -> Question:
    more = [f"… and {len(choices) - MAX_CHOICES} more"] if len(choices) > MAX_CHOICES else []
    return Question("\n".join(["Which one do you mean?", *(f"• {c}" for c in choices[:MAX_CHOICES]), *more]))


def likely(words: str, names: dict[str, str]) -> Iterator[list[str]]:
    """The ids of the names that these words could mean, in groups from the best kind of match down."""
    given = " ".join(words.casefold().split())
    yield [id for id, name in names.items() if name.casefold() == given]
    if not (wanted := _stems(given[:MAX_NAME])):
        return
    stems = {id: _stems(name) for id, name in names.items()}
    yield [id for id, name in stems.items() if wanted <= name]
    known = {stem for name in stems.values() for stem in name if stem.isalpha()}
    spelt = [{one, *get_close_matches(one, known, cutoff=TYPO_LIKENESS)} for one in wanted]
    yield [id for id, name in stems.items() if all(name & spellings for spellings in spelt)]
    if wanted & _VAGUE and wanted - _VAGUE:
        yield from likely(" ".join(wanted - _VAGUE), names)


def _stems(name: str) -> set[str]:
    return {word.removesuffix("s") for word in re.findall(r"\w+", name.casefold()) if word not in _FILLER}
