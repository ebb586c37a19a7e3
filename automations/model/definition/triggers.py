"""What sets an automation off besides the clock, as a spec says it."""

import re
import unicodedata
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from automations.model.definition.fields import About, is_default
from automations.model.messaging.places import MAX_NAME, Ref
from automations.model.workspace.documents import tidy_folder
from automations.support.values import Frozen

Kind = Literal["document", "message", "reaction", "webhook"]

MAX_PHRASES = 20  # an approver has to read them all
MAX_PHRASE = 100
MAX_FOLDER = 1_000
MAX_DEBOUNCE = 3_600  # anything slower is a schedule
MAX_RUNS_AN_HOUR = 60  # as often as a schedule may fire
# The settings that each kind takes. The first is required.
SETTINGS: dict[Kind, tuple[str, ...]] = {
    "document": ("notebook", "folder"),
    "message": ("channel", "containing", "from_apps"),
    "reaction": ("channel", "emoji"),
    "webhook": (),
}
PARTICULAR = frozenset(name for names in SETTINGS.values() for name in names)

# Thai, Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
_TOKEN = re.compile(rf"[^\W_{_UNSPACED}]+|\S")
_EMOJI = re.compile(r"[\w+'-]{1,100}")
_ALIASES = {"thumbsup": "+1", "thumbsdown": "-1"}  # Slack reports a reaction under one name only
_PERMALINK = re.compile(r"https://[^/\s]+/archives/([CG][A-Z0-9]+)/p(\d{10})(\d{6})(?:\?(\S*))?")
_PARENT = re.compile(r"(?:^|&)thread_ts=(\d+\.\d+)")
_TIMESTAMP = re.compile(r"[0-9]{1,12}\.[0-9]{1,9}")


def _spaced(text: str) -> str:
    """With one space around each word and sign, so that a plain search finds only whole words."""
    tokens = _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().replace("’", "'"))
    return f" {' '.join(tokens)} "


def _phrase(text: str) -> str:
    if not text.strip("* "):
        raise ValueError("needs a word to look for; leave the list empty for every message")
    return " ".join(text.split())


def emoji_name(text: str) -> str:
    """Without its colons or skin tone."""
    name = text.strip().strip(":").partition("::")[0].casefold()
    return _ALIASES.get(name, name)


def _emoji(text: str) -> str:
    if not _EMOJI.fullmatch(name := emoji_name(text)):
        raise ValueError('must be the name that Slack shows for it, such as "ticket" or ":eyes:"')
    return name


def _timestamp(text: str) -> str:
    if not _TIMESTAMP.fullmatch(text):
        raise ValueError('must be the link to a message in a channel, from Slack\'s "Copy link"')
    return text


_Notebook = Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME)]
_Emoji = Annotated[str, AfterValidator(_emoji)]
Phrase = Annotated[str, StringConstraints(max_length=MAX_PHRASE), AfterValidator(_phrase)]
Thread = Annotated[str, StringConstraints(strip_whitespace=True), AfterValidator(_timestamp)]


def linked_thread(text: object) -> tuple[str, str] | None:
    """The channel's id and the parent's timestamp, if this is a link to a message."""
    if not (isinstance(text, str) and (link := _PERMALINK.fullmatch(text.strip()))):
        return None
    parent = _PARENT.search(link[4] or "")
    return link[1], parent[1] if parent else f"{link[2]}.{link[3]}"


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


class Trigger(Frozen):
    on: Kind
    notebook: Annotated[
        _Notebook | None,
        About("In the notebook", "search", example="Choose one", options="reading", source=True),
    ] = None
    folder: Annotated[
        str,
        StringConstraints(max_length=MAX_FOLDER),
        AfterValidator(tidy_folder),
        About("Only in the folder", "line", example="contracts"),
    ] = ""
    channel: Annotated[Ref | None, About("In the channel", "channel", source=True)] = None
    containing: Annotated[
        tuple[Phrase, ...],
        Field(max_length=MAX_PHRASES),
        BeforeValidator(_listed),
        About(
            "Containing any of",
            "phrases",
            "One word or phrase to a line; outage* also finds outages. Leave it empty for every message.",
        ),
    ] = ()
    # Alerts come from other apps.
    from_apps: Annotated[bool, About("Whose messages", "switch", example="Other apps' messages too")] = True
    # None is any.
    emoji: Annotated[_Emoji | None, About("With the emoji", "line", example="ticket")] = None
    debounce_seconds: Annotated[
        int,
        About(
            "Wait for more (seconds)",
            "number",
            f"Whatever comes within this time of the last one shares its run. Up to {MAX_DEBOUNCE:,}.",
        ),
    ] = Field(30, ge=0, le=MAX_DEBOUNCE)
    max_runs_per_hour: Annotated[
        int,
        About(
            "Runs an hour, at most",
            "number",
            f"Up to {MAX_RUNS_AN_HOUR}. What comes beyond that waits for the next run.",
        ),
    ] = Field(10, ge=1, le=MAX_RUNS_AN_HOUR)

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        own = SETTINGS[self.on]
        if own and not getattr(self, own[0]):
            raise ValueError(f"a {self.on} trigger needs a {own[0]}")
        for name in sorted(PARTICULAR.difference(own)):
            if not is_default(self, name):
                raise ValueError(f'a {self.on} trigger has no "{name}"')
        return self

    def matches(self, text: str) -> bool:
        """Whether it has one of the phrases, as whole words in any case. A closing * allows any ending.

        A phrase is never a pattern, so the time grows only with the length of the text.
        """
        if not self.containing:
            return True
        said = _spaced(text)
        return any(
            (_spaced(phrase.rstrip("*"))[:-1] if phrase.endswith("*") else _spaced(phrase)) in said
            for phrase in self.containing
        )


def of_its_kind(data: dict[str, Any]) -> dict[str, Any]:
    """A trigger that is being edited, without what is left over from another kind."""
    own = SETTINGS[data["on"]]
    return {name: value for name, value in data.items() if name in own or name not in PARTICULAR}
