"""One check of a watched page: fetch it, render it if need be, and compare it with its copy."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from automations.connections import page_text, pages, rendering
from automations.connections.copies import Copy
from automations.connections.watching.views import Sifted, View
from automations.model.workspace.web import Web
from automations.support import children
from automations.support.errors import Failure, Invalid

# A page that has changed is asked for again, which shows whether that part differs at every request.
REREADS = 2
REREADS_IF_ROTATING = 6  # a choice among three often comes out the same
NO_BROWSER = "An operator can install Chromium, or set BROWSERBASE_API_KEY."


@dataclass(frozen=True)
class Checked:
    copy: Copy  # to be kept
    view: View | None = None  # None if the server or its bytes said that nothing had changed
    before: list[str] | None = None  # the lines to show a change from; None if there is no change
    now: Sequence[str] = ()
    ignored: Sequence[str] = ()
    newly_learned: Sequence[str] = ()


async def look(web: Web, page: pages.Page, part: str | None, before: list[str] | None = None) -> View:
    """Raises `Failure` if what came is not the page."""
    view: View = await _in_child("view", page, part, before)
    if view.needs_browser and rendering.can_render(web, page.url):
        view = await _in_child("view", await rendering.render(web, page), part, before)
        view = view.but(needs_browser=False, rendered=True)
    if view.fault:
        advice = f" It needs a browser. {NO_BROWSER}" if view.needs_browser else ""
        # Not worth a retry within the minute, and no reason to pause: a wall comes down by itself.
        raise Failure(view.fault + advice, permanent=True)
    return view


async def check(
    web: Web, url: str, part: str | None, asked: str, before: Copy | None, at: datetime
) -> Checked:
    """`asked` is the task's own words."""
    held = before.validators if before else None
    page = await pages.fetch_if_changed(url, held, allowed_hosts=web.allowed_hosts)
    if page is None:
        assert before
        return Checked(before)
    old = before.text.split("\n") if before and before.form in ("text", "values") else None
    view = await look(web, page, part, old)
    # The HTML of a page that scripts fill in stays the same while its content changes.
    validators = None if view.rendered or view.needs_browser else page.validators
    copy = Copy(at=at, text="\n".join(view.lines), form=view.form, validators=validators)
    if before is None or view.form == "feed":
        return Checked(copy, view)
    if before.form == "article":  # a copy in stored format 1, which can be compared only in its own form
        was, now = (_tidy(text) for text in (before.text, await page_text.read(page)))
        return Checked(copy, view, None if was == now else was, now)
    if old is None or (before.form == "values" and view.form != "values"):
        raise Failure("It is no longer the kind of data that it was.", permanent=True)
    if old == view.lines:
        return Checked(before.but(validators=validators), view)
    words = _task_words(view, part, asked)
    again: list[list[str]] = []
    while True:
        sifted: Sifted = await _in_child(
            "sift", old, view.lines, at - before.at, words, before.learned, again
        )
        rotates = before.learned.rotating or any(lines != view.lines for lines in again)
        most = 1 if view.rendered else REREADS_IF_ROTATING if rotates else REREADS
        if sifted.before == view.lines or words is None or len(again) >= most:
            break
        again.append(view.lines)
        with suppress(Failure):
            again[-1] = (await look(web, await pages.fetch(url, allowed_hosts=web.allowed_hosts), part)).lines
    return Checked(
        copy.but(learned=sifted.learned),
        view,
        None if sifted.before == view.lines else sifted.before,
        view.lines,
        sifted.ignored,
        sifted.newly_learned,
    )


async def ignorable(view: View, part: str | None, asked: str) -> list[str]:
    found: list[str] = await _in_child("ignorable", view.lines, _task_words(view, part, asked))
    return found


def _task_words(view: View, part: str | None, asked: str) -> str | None:
    """The task's words, or None where every counter matters: in JSON, and where only one line is watched."""
    return None if view.form == "values" or (part and len(view.lines) == 1) else f"{asked} {part or ''}"


async def differs(page: pages.Page, was: bytes | None, elapsed: timedelta) -> bool:
    """Whether more than noise has changed since this HTML. Raises `Failure` if what came is not the page."""
    return bool(await _in_child("differs", page, was, elapsed))


async def _in_child(function: str, *arguments: Any) -> Any:
    try:
        return await children.parse(f"{__package__}.reading:{function}", *arguments)
    except Invalid as error:
        raise Failure(str(error), permanent=True, own=True) from None


def _tidy(text: str) -> list[str]:
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]
