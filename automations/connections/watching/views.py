"""What was seen at an address, and what a watch has learned of it."""

from typing import Literal

from automations.support.values import Frozen

MAX_CHARACTERS = 500_000  # copies are kept in Redis
Form = Literal["text", "values", "feed"]


class View(Frozen):
    form: Form = "text"
    lines: list[str] = []  # noqa: RUF012
    links: dict[str, str] = {}  # noqa: RUF012  # by their words
    fault: str | None = None  # why this is not a reading of the page
    needs_browser: bool = False  # scripts fill in all of it, or some
    rendered: bool = False


class Learned(Frozen):
    rises: dict[str, int] = {}  # noqa: RUF012  # by a line's shape: at how many checks in a row it went up
    rotating: tuple[str, ...] = ()  # lines that have come and gone between one request and the next


class Sifted(Frozen):
    before: list[str]  # the earlier reading with its noise brought up to date, so that only changes remain
    ignored: list[str]
    learned: Learned
    newly_learned: list[str]
