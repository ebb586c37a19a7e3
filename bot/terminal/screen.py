"""Draws cards with Rich. Every string goes in as `Text`, so none is read as markup or an escape sequence."""

from markdown_it import MarkdownIt
from rich.console import Console, Group, RenderableType
from rich.markdown import Markdown
from rich.padding import Padding
from rich.panel import Panel
from rich.segment import SegmentLines
from rich.status import Status
from rich.table import Table
from rich.text import Text
from rich.theme import Theme

from automations.model.execution.evidence import footnoted
from automations.model.messaging.card import Button, Card, Row
from automations.model.messaging.words import counted
from automations.runs.live import Progress
from automations.support.emoji import draw_emoji
from bot.cli.output import plain

MAX_WIDTH = 100  # longer lines are hard to read
REPLY = "Reply to ask about it or change it"
_BUTTON_STYLES = {"primary": "bold black on green", "danger": "bold white on red", None: "bold reverse"}
_THEME = Theme({"markdown.code": "cyan", "markdown.link_url": "blue", "markdown.h1": "bold underline"})


class Screen:
    def __init__(self) -> None:
        self.console = Console(markup=False, emoji=False, highlight=False, theme=_THEME)
        self._status: Status | None = None

    def say(self, text: str, style: str = "") -> None:
        self.console.print(_text(text, style), soft_wrap=True)

    def working(self, words: str) -> Status:
        """A spinner, for a `with` block. It leaves nothing behind."""
        self._status = self.console.status(words)
        return self._status

    def progress(self, progress: Progress) -> None:
        """Show progress in the spinner's place.

        Only the end of a long answer, because what scrolls away cannot be erased.
        """
        options = self.console.options.update(width=min(self.console.width, MAX_WIDTH) - 2)
        lines = self.console.render_lines(_markdown(progress.text), options) if progress.text else []
        end = SegmentLines(lines[-max(1, self.console.height - 3) :], new_lines=True)
        if self._status:
            self._status.update(Group(_text(f"{progress.step}…"), end))

    def problem(self, text: str) -> None:
        self.say(text, "red")
        self.console.line()

    def field_error(self, text: str) -> None:
        self.console.print(Padding(_text(text, "red"), (0, 2)), width=min(self.console.width, MAX_WIDTH))

    def pairs(self, pairs: list[tuple[str, str]]) -> None:
        self._draw(Padding(_rows([Row(label=label, text=text) for label, text in pairs]), (0, 2)))

    def card(self, card: Card, *, number: int | None = None, buttons: tuple[Button, ...] = ()) -> None:
        """`number` tells a card from others that offer the same buttons."""
        framed = bool(card.title or card.rows or buttons)
        parts: list[RenderableType] = []
        if card.title:
            heading = _text(card.title, "bold")
            parts.append(Group(heading, _text(card.status, "italic")) if card.status else heading)
        elif card.status:
            parts.append(_text(card.status, "" if framed else "yellow"))
        if card.rows_in_view:
            parts.append(_rows(list(card.rows_in_view)))
        if card.markdown:
            parts.append(_markdown(card.markdown))
        footer = [*(f"File: {file.name} ({counted(file.size, 'byte')})" for file in card.files), *card.footer]
        if card.about and card.markdown:
            footer.append(REPLY)
        if footer:
            parts.append(_text("\n".join(footer), "dim"))
        if buttons:
            parts.append(self._buttons(buttons))
        if not framed:
            return self._draw(Padding(Group(*parts), (0, 2)))
        spaced = [Padding(part, (1 if index else 0, 0, 0, 0)) for index, part in enumerate(parts)]
        corner = Text(f"card {number}") if number else None
        return self._draw(
            Panel(
                Group(*spaced), title=corner, title_align="right", border_style=_border(card), padding=(0, 1)
            )
        )

    def _draw(self, drawing: RenderableType) -> None:
        self.console.print(drawing, "", width=min(self.console.width, MAX_WIDTH))

    def _buttons(self, buttons: tuple[Button, ...]) -> Text:
        line = Text("Type  ", "")
        shape = " {} " if self.console.color_system else "[{}]"
        drawn = [_text(shape.format(one.label.lower()), _BUTTON_STYLES[one.style]) for one in buttons]
        return line + Text("  ").join(drawn)


def _text(text: str, style: str = "") -> Text:
    return Text(plain(text), style, overflow="fold")


def _rows(rows: list[Row]) -> Table:
    grid = Table.grid(padding=(0, 2))
    grid.add_column(max_width=24, overflow="fold")
    grid.add_column(overflow="fold")
    for row in rows:
        text = _text(row.text, "yellow" if row.warning else "green" if row.before is not None else "")
        if row.before is not None:
            text = Text("\n").join([text, _text(f"Was: {row.before}", "dim")])
        grid.add_row(_text(row.label, "bold yellow" if row.warning else "cyan"), text)
    return grid


def _markdown(source: str) -> Markdown:
    # A link shows its address. Rich's own parser would drop HTML and images' addresses without a trace.
    drawing = Markdown("", hyperlinks=False, code_theme="ansi_dark")
    parser = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
    drawing.parsed = parser.use(draw_emoji).parse(plain(footnoted(source)))
    for block in drawing.parsed:
        for token in block.children or ():
            token.content = plain(token.content)  # an entity may have spelled a control character
            if token.type == "softbreak":  # as in Slack, a line break is one
                token.type = "hardbreak"
    return drawing


def _border(card: Card) -> str:
    if any(button.action == "approve" for button in card.buttons):
        return "cyan"
    if any(row.warning for row in card.rows):
        return "yellow"
    return "green" if card.markdown else "bright_black"
