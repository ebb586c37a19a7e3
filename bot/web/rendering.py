"""The templates, and the words and addresses that they share. All that they print is escaped."""

import hashlib
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from functools import cache
from html import escape
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from automations.manage.cards import automations as automation_cards
from automations.manage.cards.controls import standing
from automations.model.checks.wording import step_line
from automations.model.definition.automation import summary_of
from automations.model.execution.runs import status_words
from automations.model.items import wording as item_wording
from automations.model.messaging.card import Button
from automations.model.messaging.words import counted, moment
from automations.runs.cards.items import item_buttons
from automations.runs.cards.triggers import when_words
from automations.support.numbers import is_number, json_text, spelled
from bot.web.markdown import to_html

FOLDER = Path(__file__).parent
# Buttons that open a page, by action. Every other one is passed to `actions.press`.
OPENS = {
    "answer": "/answer/{}",
    "away": "/away",
    "swap": "/automations/{}/swap",
    "edit": "/drafts/{}/edit",
    "edit_automation": "/automations/{}/edit",
    "edit_result": "/runs/{}/edit",
    "evidence": "/runs/{}#evidence",
    "csv": "/runs/{}/evidence/{}.csv",
}
# What the cards say, for the pages to say the same.
_PHRASES: tuple[Callable[..., Any], ...] = (
    *(automation_cards.cost_words, automation_cards.keeping, automation_cards.receipt_line),
    *(automation_cards.run_standing, automation_cards.verdict_words, standing, summary_of, when_words),
    *(item_buttons, item_wording.state_of, item_wording.detail_of, step_line),
)
LONG_CELL = 50  # characters; a longer text wraps
_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}


def render(template: str, /, **values: Any) -> str:
    """A name of the form TEMPLATE#BLOCK gives only that block, which then has to import what it uses by itself."""
    name, _, block = template.partition("#")
    found = _environment().get_template(name)
    return "".join(found.blocks[block](found.new_context(values))) if block else found.render(values)


def url(path: str, /, *parts: object, **query: object) -> str:
    """`parts` fill the path's gaps. Empty parameters are left out."""
    given = urlencode({name: value for name, value in query.items() if value})
    return path.format(*(quote(str(part), safe="") for part in parts)) + (f"?{given}" if given else "")


def page_of(button: Button) -> str | None:
    return url(OPENS[button.action], *button.value.split(":")) if button.action in OPENS else None


@cache
def static_path() -> str:
    """It changes with the files' content, so that a browser may keep them for good."""
    content = b"".join(file.read_bytes() for file in sorted((FOLDER / "static").iterdir()))
    return f"/static/{hashlib.sha256(content).hexdigest()[:12]}"


@pass_context
def _when(context: Context, at: datetime) -> str:
    """In the reader's own zone, and as short as it can be said."""
    zone: tzinfo = context["zone"]
    local, today = at.astimezone(zone), context["now"].astimezone(zone).date()
    day = f"{local:%a} {local.day} {local:%b}{'' if local.year == today.year else f' {local.year}'}"
    return f"{_DAYS.get((local.date() - today).days, day)}, {local:%H:%M}"


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MB" if count >= 2**20 else f"{max(count // 2**10, 1):,} kB"


@pass_context
def _age(context: Context, at: datetime) -> str:
    age = context["now"] - at
    lengths = {"day": age.days, "hour": age // timedelta(hours=1), "minute": age // timedelta(minutes=1)}
    return next((f"{counted(count, unit)} ago" for unit, count in lengths.items() if count > 0), "just now")


def _table_rows(rows: list[list[Any]]) -> Markup:
    """Not in a template, where ten thousand cells would take several times as long."""
    return Markup("".join(f"<tr>{''.join(map(_cell, row))}</tr>" for row in rows))


def _cell(value: Any) -> str:
    if value is None:
        return '<td class="null">NULL</td>'
    if is_number(value):
        return f'<td class="right">{spelled(value)}</td>'
    text = value if isinstance(value, str) else json_text(value, ensure_ascii=False)
    return f'<td class="long">{escape(text)}</td>' if len(text) > LONG_CELL else f"<td>{escape(text)}</td>"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FOLDER / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"url": url, "static": lambda name: f"{static_path()}/{name}", "page_of": page_of}
    environment.globals |= {one.__name__: one for one in _PHRASES}
    environment.filters |= {
        "markdown": to_html,
        "when": _when,
        "moment": moment,
        "counted": counted,
        "status": status_words,
        "size": _size,
        "age": _age,
        "table_rows": _table_rows,
        "figure": "{:,}".format,
    }
    return environment
