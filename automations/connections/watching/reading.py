"""A fetched page as the lines that a watch compares. These functions run in a child process."""

from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlsplit

from automations.connections.pages import Page
from automations.connections.watching import noise, parts, unreadable, values, visible
from automations.connections.watching.views import MAX_CHARACTERS, Form, Learned, View
from automations.notebooks.reading import formats
from automations.support.errors import Invalid

# A child serves one module, so they are called through this one.
sift, ignorable = (
    noise.sift,
    noise.ignorable,
)
_FRAME = "//nav | //footer | //header[not(ancestor::main | ancestor::article)]"
_FEED_SIGNS = (b"<rss", b"<feed", b":feed ", b"<rdf:rdf", b"jsonfeed.org")


def view(page: Page, part: str | None, before: list[str] | None) -> View:
    """`before` is the last good reading."""
    opening = page.data[:2_000].lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    is_html = opening.startswith((b"<!doctype html", b"<html"))
    if not is_html and opening.startswith((b"<", b"{")) and any(sign in opening for sign in _FEED_SIGNS):
        return View(form="feed", fault=part and "It is a feed, which has no parts. Use a condition instead.")
    is_json = page.media_type.endswith("json")
    if (is_json or opening.startswith((b"{", b"["))) and (lines := values.lines(page.data)):
        seen = _of_lines(lines, part, form="values")
        if all(line.startswith(("error", "message:", "code:")) for line in lines) and before != lines:
            is_error = any(line.startswith("error") and '"' in line for line in lines)
            seen = View(fault=f"It answered with an error: {' '.join(lines)[:100]}") if is_error else seen
    elif is_html or page.media_type in (formats.HTML, "application/xhtml+xml"):
        seen = _of_html(page, part, set(before or ()))
    elif is_json:
        return View(fault="It is not valid JSON, and may have been cut off.")
    else:
        seen = _of_lines(_document_lines(page), part, form="text")
    if sum(map(len, seen.lines)) > MAX_CHARACTERS:
        raise Invalid(
            f"It has more than {MAX_CHARACTERS:,} characters, the limit for a watched page. Watch a part of it."
        )
    if before and not (part or seen.fault or seen.needs_browser or seen.form == "values"):
        gone = unreadable.collapse(before, seen.lines)
        return seen.but(
            fault=gone and f"{gone} If that is now the page, watch its part “body” to start afresh."
        )
    return seen


def differs(page: Page, was: bytes | None, elapsed: timedelta) -> bool:
    before = _of_html(replace(page, data=was), None, set()) if was else View()
    now = _of_html(page, None, set(before.lines))
    if before.fault:  # someone added it as it was, so it is the page
        return True
    if fault := now.fault or unreadable.collapse(before.lines, now.lines):
        raise Invalid(fault)
    return sift(before.lines, now.lines, elapsed, "", Learned()).before != now.lines


def _of_html(page: Page, part: str | None, before: set[str]) -> View:
    root = visible.parsed(page.data, page.charset)
    markup = unreadable.Markup.of(root)
    visible.strip_unseen(root)
    lines = visible.lines([root])
    frame = set(visible.lines(root.xpath(_FRAME)))
    content = [line for line in lines if line not in frame]
    # A notice above what was there before is a change to the page, and not another page in its place.
    stands = sum(len(line) for line in content if line in before) > max(sum(map(len, content)) / 2, 100)
    if not stands and (fault := unreadable.why_not_the_page(root, markup, content)):
        return View(fault=fault)
    if unreadable.is_shell(root, markup, content):
        return View(needs_browser=True, fault="It is an empty shell until JavaScript fills it.")
    if not lines:
        return View(fault="It has no text.")
    has_gaps = unreadable.has_gaps(root, markup, content)
    if part and not (lines := visible.lines(parts.of_page(root, part))):
        return View(needs_browser=markup.scripts is not None, fault=_no_match(part))
    return View(lines=lines, links=visible.links(root, page.url), needs_browser=has_gaps)


def _of_lines(lines: list[str], part: str | None, *, form: Form) -> View:
    if part and not (lines := parts.of_lines(lines, part)):
        return View(fault=_no_match(part))
    return View(form=form, lines=lines)


def _document_lines(page: Page) -> list[str]:
    from automations.notebooks.reading import conversion

    kind = formats.media_type(urlsplit(page.url).path, page.media_type)
    if not (text := conversion.read(page.data, kind, page.charset).text):
        raise Invalid("It is an image, and has no text.")
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def _no_match(part: str) -> str:
    return f"Nothing on it matches “{part}”."
