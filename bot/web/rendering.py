"""The templates, and the words and addresses that they share. All that they print is escaped."""

import hashlib
import json
from datetime import datetime, tzinfo
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from automations.model.execution.runs import status_words
from automations.model.messaging.card import Button
from automations.model.messaging.words import counted, moment
from bot.web.markdown import to_html

FOLDER = Path(__file__).parent
# Buttons that open a page, by action. Every other one is passed to `actions.press`.
OPENS = {
    "edit": "/drafts/{}/edit",
    "edit_result": "/runs/{}/edit",
    "evidence": "/runs/{}#evidence",
    "csv": "/runs/{}/evidence/{}.csv",
}
_DAYS = {-1: "Yesterday", 0: "Today", 1: "Tomorrow"}


def render(template: str, /, **values: Any) -> str:
    return _environment().get_template(template).render(values)


def url(path: str, /, *parts: object, **query: object) -> str:
    """`parts` fill the path's gaps. Empty parameters are left out."""
    given = urlencode({name: value for name, value in query.items() if value})
    return path.format(*(quote(str(part), safe="") for part in parts)) + (f"?{given}" if given else "")


def page_of(button: Button) -> str | None:
    return url(OPENS[button.action], *button.value.split(":")) if button.action in OPENS else None


@cache
def _static(name: str) -> str:
    return f"/static/{name}?{hashlib.sha256((FOLDER / 'static' / name).read_bytes()).hexdigest()[:12]}"


@pass_context
def _when(context: Context, at: datetime) -> str:
    """In the reader's own zone, and as short as it can be said."""
    zone: tzinfo = context["zone"]
    local, today = at.astimezone(zone), context["now"].astimezone(zone).date()
    day = f"{local:%a} {local.day} {local:%b}{'' if local.year == today.year else f' {local.year}'}"
    return f"{_DAYS.get((local.date() - today).days, day)}, {local:%H:%M}"


def _size(count: int) -> str:
    return f"{count / 2**20:,.1f} MB" if count >= 2**20 else f"{max(count // 2**10, 1):,} kB"


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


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
    environment.globals |= {"url": url, "static": _static, "page_of": page_of}
    environment.filters |= {
        "markdown": to_html,
        "when": _when,
        "moment": moment,
        "counted": counted,
        "status": status_words,
        "size": _size,
        "cell": _cell,
        "figure": "{:,}".format,
    }
    return environment
