"""Telling a channel's conversations apart: by thread, and outside threads by who addresses whom and when."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import timedelta

from automations.model.workspace.channels import Message
from automations.sources.ledger import words_in

REACH = 60  # messages after which a conversation is no longer answered, unless somebody in it is addressed
NEAR = timedelta(minutes=5)  # a pause that is usual within a conversation
FAR = timedelta(minutes=45)  # one after which even the same person has usually changed the subject
AWAY = 12  # messages
RECENT = 6  # a conversation's last messages, whose words say what it is about now
COMMON = 0.08  # a word that is in this share of the messages ties none of them together
OPENING_WORDS = 9  # from this length, a question is taken to stand by itself
MIN_TIE = 1.0  # what a message needs to join a conversation
MIN_NAME = 4  # letters; inside a sentence, a shorter name is as likely to be a word
_NAME = re.compile(r"[^\s:,;!?@<>()\"]+")
_GREETING = re.compile(r"(?i)\W*(?:hi|hello|hey|good (?:morning|afternoon|evening)|fyi|heads.up|question)\b")
_ASKING = re.compile(r"(?i)\?|\b(?:any ?(?:one|body)|some ?(?:one|body)|how (?:do|can|to)|is there|help)\b")
_TO_ALL = re.compile(r"(?i)\b(?:any ?(?:one|body)|every(?:one|body)|guys|folks)\b")
_TO_SOMEONE = re.compile(r"(?i)\b(?:you|your|u|try|yes|yeah|yep|nope|ok|okay|thanks|agreed|same)\b")


@dataclass
class _Conversation:
    starter: str
    places: list[int] = field(default_factory=list)
    spoke: dict[str, int] = field(default_factory=dict)  # where each person last spoke, or was spoken to


def conversations(messages: Sequence[Message]) -> list[list[int]]:
    """The places in `messages` of each conversation, in the order in which they began."""
    threads: dict[str, list[int]] = {one.thread: [] for one in messages if one.thread}
    loose: list[int] = []
    for place, message in enumerate(messages):
        threads.get(message.thread or message.ts, loose).append(place)
    flow = _Flow([messages[place] for place in loose])
    return sorted([*threads.values(), *([loose[at] for at in one.places] for one in flow.split())])


class _Flow:
    """Messages outside threads. Each joins the conversation to which it has most ties, or starts one."""

    def __init__(self, messages: Sequence[Message]) -> None:
        self._messages = messages
        self._authors = [one.author.casefold() for one in messages]
        words = [words_in(one.text) for one in messages]
        seen = Counter(word for some in words for word in some)
        most, names = max(4, COMMON * len(messages)), set(self._authors)
        self._words = [{word for word in some if seen[word] <= most} - names for some in words]
        self._of: list[_Conversation] = []  # by place
        self._last: dict[str, int] = {}  # where each person last spoke
        self._by_id: dict[str, str] = {}

    def split(self) -> list[_Conversation]:
        found = []
        for place, author in enumerate(self._authors):
            addressed = self._addressed(place)
            chosen = self._with(author, addressed, place) if addressed else self._likeliest(author, place)
            if chosen is None:
                found.append(chosen := _Conversation(author))
            chosen.places.append(place)
            chosen.spoke |= dict.fromkeys(filter(None, (author, addressed)), place)
            self._of.append(chosen)
            self._last[author], self._by_id[self._messages[place].author_id] = place, author
        return found

    def _addressed(self, place: int) -> str | None:
        """Somebody who has spoken before, and whom this message mentions or calls by name."""
        message = self._messages[place]
        words = [word.rstrip(".") for word in _NAME.findall(message.text.casefold())]
        called = [*words[:1], *words[-1:], *(word for word in words if len(word) >= MIN_NAME)]
        for name in (*(self._by_id.get(id, "") for id in message.mentions), *called):
            if name in self._last and name != self._authors[place]:
                return name
        return None

    def _with(self, author: str, other: str, place: int) -> _Conversation | None:
        theirs = self._of[self._last[other]]
        if theirs.starter != other:  # someone who answers others is in several at once
            for one in self._recent(place):
                if author in one.spoke and (other in one.spoke or one.starter == author):
                    return one
        late = self._messages[place].at - self._messages[self._last[other]].at > FAR
        return None if late and self._opens(place) and not self._shared(theirs, place) else theirs

    def _likeliest(self, author: str, place: int) -> _Conversation | None:
        ties = [(self._tie(one, author, place), one) for one in self._recent(place)]
        best, chosen = max(ties, key=lambda tie: tie[0], default=(0.0, None))
        return chosen if best >= MIN_TIE else None

    def _tie(self, one: _Conversation, author: str, place: int) -> float:
        last, opens = one.places[-1], self._opens(place)
        tie = 0.4 * min(self._shared(one, place), 3) * self._nearness(last, place)
        long = len(self._messages[place].text.split()) >= OPENING_WORDS
        if author in one.spoke:
            if long and one.starter != author and place - one.spoke[author] > AWAY:
                return tie  # they only helped there, and have come back with something else
            tie += (2.5 if one.starter == author else 2.0) * self._nearness(one.spoke[author], place)
            return tie - (0.5 if opens and place - one.spoke[author] > 3 else 0)
        if opens:
            return tie - 0.4
        # Somebody new to it: an answer comes soon after, and most of all after a question that has had none.
        waiting = len(one.spoke) == 1 and any(
            _ASKING.search(self._messages[at].text) for at in one.places[-3:]
        )
        if long and not waiting and len(one.spoke) > 1:  # those two are talking to each other
            return 0.75 * tie
        answers = 0.3 + 0.9 * waiting + 0.7 * bool(_TO_SOMEONE.search(self._messages[place].text))
        return tie + answers * self._nearness(last, place) / math.sqrt(place - last)

    def _nearness(self, earlier: int, place: int) -> float:
        """From 1 down to 0, as time passes and as other messages come between."""
        pause = self._messages[place].at - self._messages[earlier].at
        return max(0.0, min(1.0, (FAR - pause) / (FAR - NEAR), 1 - (place - earlier - 1) / REACH))

    def _opens(self, place: int) -> bool:
        text = self._messages[place].text
        to_all = _TO_ALL.search(text) or (_ASKING.search(text) and not _TO_SOMEONE.search(text))
        asks = to_all and len(text.split()) >= OPENING_WORDS
        return bool(asks or _GREETING.match(text))

    def _shared(self, one: _Conversation, place: int) -> int:
        said = set().union(*(self._words[at] for at in (one.places[0], *one.places[-RECENT:])))
        return len(self._words[place] & said)

    def _recent(self, place: int) -> list[_Conversation]:
        """The latest first."""
        return list({id(one): one for one in reversed(self._of[max(0, place - REACH) : place])}.values())
