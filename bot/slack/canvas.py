"""A channel's notes as a canvas. Notes are a model's words, so they are written out again as inert Markdown."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from urllib.parse import quote

from automations.model.messaging.deliveries import Delivery, Post
from automations.model.workspace.notebooks import Note
from automations.notebooks import mirroring
from automations.store.context import Service
from automations.support.errors import Failure, NotFound
from bot.slack.api import Api, Refused
from bot.slack.outline import Line, Part, Span, outline

MAX_BYTES = 900_000  # Slack takes 1 MiB in a change
MAX_CELLS = 300  # in one of Slack's tables
PREFACE = "Daybook keeps the newest notes here, and overwrites edits. Older notes are in its Home tab."
TOO_LONG = "This note is too long for a canvas. It is in Daybook's Home tab."

_MARKUP = re.compile(r"[\\`*_~\[\]<>|#!&]")
_MENTION = re.compile(r"@(?=\w)|!(?=\[|$)")  # a canvas mentions people with the syntax of an image
_MARKS = {"code": "`", "bold": "**", "italic": "_", "strike": "~~"}
_NO_CANVASES = "This workspace's plan or settings do not allow the canvas. The notes stay in Daybook."
_EXPLAINED = {
    "canvas_disabled_user_team": _NO_CANVASES,
    "free_teams_cannot_create_standalone_canvases": _NO_CANVASES,
    "free_teams_cannot_edit_standalone_canvases": _NO_CANVASES,
    "restricted_action": _NO_CANVASES,
    "free_team_canvas_tab_already_exists": "On Slack's free plan a channel has one canvas, and this one has "
    "it already. Remove that canvas from the channel first.",
}


class CanvasMessenger:
    """Rewriting a canvas twice is the same as doing it once, so there is never a message to look for."""

    def __init__(self, api: Api, service: Service) -> None:
        self._api = api
        self._service = service

    async def create(self, channel: str, title: str) -> str:
        with _explained():
            return str(
                (await self._api.write("canvases.create", title=title, channel_id=channel))["canvas_id"]
            )

    async def protect(self, canvas: str, channel: str) -> None:
        with suppress(Refused):  # the free plan has no such setting, and the preface warns of that
            await self._api.write(
                "canvases.access.set", canvas_id=canvas, access_level="read", channel_ids=[channel]
            )

    async def show(self, canvas: str, notes: Sequence[Note]) -> None:
        change = {"operation": "replace", "document_content": {"type": "markdown", "markdown": page(notes)}}
        with _explained():
            await self._api.write("canvases.edit", canvas_id=canvas, changes=[change])

    def parts(self, delivery: Delivery) -> int:
        return 1

    async def send(self, delivery: Delivery) -> Post:
        await mirroring.refresh(self._service, self, delivery.place.id)
        return Post(channel=delivery.place.id, ts="")

    async def find(self, delivery: Delivery) -> Post | None:
        return None

    async def replace(self, delivery: Delivery, posts: tuple[Post, ...]) -> bool:
        return False

    async def retract(self, post: Post) -> None:
        return None


def page(notes: Sequence[Note]) -> str:
    sections, room = [PREFACE], MAX_BYTES
    for note in notes:
        body = "\n\n".join(map(_part, outline(note.text)))
        if len(body.encode()) > MAX_BYTES // 2:
            body = TOO_LONG
        section = f"## {_escaped(note.title)}\n\n{body}"
        if (room := room - len(section.encode())) < 0:
            break
        sections.append(section)
    return "\n\n".join(sections)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        if refusal.code in ("canvas_not_found", "canvas_deleted"):
            raise NotFound("The canvas was deleted.") from None
        if refusal.code == "canvas_editing_locked":
            raise Failure("Someone else is changing the canvas. Try again in a moment.") from None
        raise Failure(_EXPLAINED.get(refusal.code, str(refusal)), permanent=True) from None


def _part(part: Part) -> str:
    if part.kind == "rule":
        return "---"
    if part.kind == "code":
        code = "\n".join("".join(span.text for span in line.cells[0]) for line in part.lines)
        fence = "`" * (max(map(len, re.findall("`+", code)), default=0) + 3)
        return f"{fence}\n{_unmentioned(code)}\n{fence}"
    lines = [_line(line) for line in part.lines]
    if part.kind == "table":
        if sum(len(line.cells) for line in part.lines) > MAX_CELLS:
            return "\n".join(f"- {line}" for line in lines)
        rule = " | ".join(["---"] * len(part.lines[0].cells))
        return "\n".join(f"| {line} |" for line in [lines[0], rule, *lines[1:]])
    if part.kind == "list":
        marks = [
            "    " * one.indent + ("-" if one.number is None else f"{one.number}.") for one in part.lines
        ]
        return "\n".join(f"{mark} {line}" for mark, line in zip(marks, lines, strict=True))
    mark = {"heading": "### ", "quote": "> "}.get(part.kind, "")
    return "\n\n".join(mark + line for line in lines if line)


def _line(line: Line) -> str:
    return " | ".join("".join(map(_span, cell)) for cell in line.cells)


def _span(span: Span) -> str:
    words = span.text.strip()
    if not words:
        return " " if span.text else ""
    literal = "code" in span.styles and not re.search(r"[`|\n]", words)
    text = _unmentioned(words) if literal else _escaped(words)
    for style, mark in _MARKS.items():
        if style in span.styles and (literal or style != "code"):
            text = f"{mark}{text}{mark}"
    if span.url:
        text = f"[{text}]({quote(span.url, safe=':/?#@&=+,;%')})"
    return f"{' ' * span.text[0].isspace()}{text}{' ' * span.text[-1].isspace()}"


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _unmentioned(" ".join(text.split())))


def _unmentioned(text: str) -> str:
    return _MENTION.sub("\\g<0>\N{WORD JOINER}", text)
